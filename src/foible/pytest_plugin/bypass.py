"""Notice the model calls of a recorded test that go past its recorder."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from urllib.parse import SplitResult, urlsplit

from foible.errors import FoibleError
from foible.messages.phrases import counted
from foible.wire import api_for
from foible.wire.vendors import is_vendors_own

_LOGGERS = {"httpx": logging.INFO, "httpx2": logging.INFO, "urllib3.connectionpool": logging.DEBUG}
"""The vendors' SDKs, boto3 and requests send through these, which log each request at this level."""
_OUR_LEVEL = logging.DEBUG - 1
"""Unlike any that a test sets, so that the records which only we asked for can be dropped."""


class Bypasses(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._urls: Counter[SplitResult] = Counter()
        self._levels: dict[logging.Logger, int] = {}
        for name, level in _LOGGERS.items():
            logger = logging.getLogger(name)
            logger.addFilter(self)
            self._levels[logger] = logger.level
            if not logger.isEnabledFor(level):
                logger.setLevel(_OUR_LEVEL)

    def close(self) -> None:
        for logger, level in self._levels.items():
            logger.removeFilter(self)
            if logger.level == _OUR_LEVEL:
                logger.setLevel(level)

    def filter(self, record: logging.LogRecord) -> bool:
        if (url := _posted_to(record)) and api_for(url.path):
            self._urls[url._replace(query="")] += 1
        logger = logging.getLogger(record.name)
        wanted = self._levels[logger] or (logger.parent or logging.root).getEffectiveLevel()
        return logger.level != _OUR_LEVEL or record.levelno >= wanted

    def require_none(self, servers: Iterable[str | None], allowed: Collection[str]) -> None:
        """`servers` are the user's own model servers. Any other may be the application under test."""
        hosts = {urlsplit(server).netloc for server in servers if server}
        paths = [
            url.path
            for url in self._urls.elements()
            if url.netloc in hosts or is_vendors_own(url.geturl())
            if not any(fnmatchcase(url.path, each) for each in allowed)
        ]
        if paths:
            raise FoibleError(
                f"{counted(len(paths), 'model call')} went past foible_recorder, untested: {min(paths)}.",
                "Give the test foible_recorder, before any fixture that calls the model, and build each "
                "client after it starts. If these calls do not matter here, give their path as "
                "allow_unrecorded.",
            )


def _posted_to(record: logging.LogRecord) -> SplitResult | None:
    match record.args:
        case ("POST", url, *_):
            return urlsplit(str(url))
        case (scheme, host, port, "POST", path, *_):
            return urlsplit(f"{scheme}://{host}{'' if port in (80, 443) else f':{port}'}{path}")
    return None

"""Notice the model calls of a recorded test that go past its recorder."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import SplitResult, urlsplit

from foible.errors import FoibleError
from foible.messages.phrases import counted
from foible.wire import api_for
from foible.wire.vendors import is_vendors_own

_LOGGERS = ("httpx", "httpx2")
"""Most vendors' SDKs send through these, which log each request with its method and address."""
_OUR_LEVEL = logging.INFO - 1
"""Unlike any that a test sets, so that the records which only we asked for can be dropped."""


class Bypasses(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._urls: Counter[SplitResult] = Counter()
        self._levels: dict[logging.Logger, int] = {}
        for logger in map(logging.getLogger, _LOGGERS):
            logger.addFilter(self)
            self._levels[logger] = logger.level
            if not logger.isEnabledFor(logging.INFO):
                logger.setLevel(_OUR_LEVEL)

    def close(self) -> None:
        for logger, level in self._levels.items():
            logger.removeFilter(self)
            if logger.level == _OUR_LEVEL:
                logger.setLevel(level)

    def filter(self, record: logging.LogRecord) -> bool:
        args: Any = record.args
        if str(record.msg).startswith("HTTP Request:") and args[0] == "POST":
            url = urlsplit(str(args[1]))
            if api_for(url.path):
                self._urls[url._replace(query="")] += 1
        logger = logging.getLogger(record.name)
        return logger.level != _OUR_LEVEL or record.levelno >= (self._levels[logger] or logging.root.level)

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

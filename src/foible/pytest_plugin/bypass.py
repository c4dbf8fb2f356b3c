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


class Bypasses(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._urls: Counter[SplitResult] = Counter()
        self._levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
        self._wanted = {logger.name: logger.getEffectiveLevel() for logger in self._levels}
        for logger in self._levels:
            logger.setLevel(min(self._wanted[logger.name], logging.INFO))
            logger.addFilter(self)

    def close(self) -> None:
        for logger, level in self._levels.items():
            logger.removeFilter(self)
            logger.setLevel(level)

    def filter(self, record: logging.LogRecord) -> bool:
        args: Any = record.args
        if str(record.msg).startswith("HTTP Request:") and args[0] == "POST":
            url = urlsplit(str(args[1]))
            if api_for(url.path):
                self._urls[url._replace(query="")] += 1
        return record.levelno >= self._wanted[record.name]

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
                "Put foible_recorder before the fixtures that call the model, and build each client after it "
                "starts. If these calls do not matter here, give their path as allow_unrecorded.",
            )

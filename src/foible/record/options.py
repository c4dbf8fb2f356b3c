"""How a recording is made."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol
from urllib.parse import urlsplit

from msgspec import Struct

from foible.data.patterns import BadPattern, UserPattern
from foible.errors import FoibleError
from foible.trace.credentials import scrub
from foible.trace.events import LlmCall
from foible.wire import split_model
from foible.wire.prices import Price

if TYPE_CHECKING:
    from foible.record.playback.player import Player
    from foible.record.unrecorded import Route

DEFAULT_PORT = 4141


class Meter(Protocol):
    def add(self, model: str, call: LlmCall) -> None: ...

    def has_room(self, model: str, in_flight: int) -> bool: ...

    def exhausted(self, model: str) -> FoibleError: ...


class RecordOptions(Struct, frozen=True, kw_only=True):
    port: int | None = 0
    """0 is any free port. None is the default port if that is free, else any."""
    run: str | None = None
    """The scenario of requests that name none."""
    names_in_headers: bool = True
    """Whether a request's header may name its scenario, in place of its base URL."""
    sees_restarts: bool = True
    """False where the application may be run again without foible's knowing."""
    target: str | None = None
    """Where every request goes, instead of to its vendor."""
    model: str | None = None
    """The model to put in place of the one that a request asks for. A prefix names its vendor."""
    replace: str | None = None
    """Rewrite only the requests that ask for this model. It may hold `*`."""
    model_target: str | None = None
    """Where rewritten requests go. The agent's own key does not follow them to another host."""
    model_key_variable: str | None = None
    """The environment variable that holds the key for rewritten requests."""
    redact: Sequence[str] = ()
    prices: Mapping[str, Price] = {}
    error_pattern: str | None = None
    """A regular expression; a tool result in which it is found is an error."""
    player: "Player | None" = None
    """Answers the requests that its trace holds."""
    meter: Meter | None = None
    """Counts what the calls cost, and may stop them."""
    on_unrecorded: "Callable[[Route], None] | None" = None
    """Hears each request that is left out of the trace, as it arrives."""

    def __post_init__(self) -> None:
        if self.model is not None:
            split_model(self.model)
        for target in filter(None, (self.target, self.model_target)):
            check_url(target, "the target")
        try:
            if self.error_pattern:
                UserPattern(self.error_pattern)
        except BadPattern as error:
            raise FoibleError(f"the error pattern is not a regular expression: {error.reason}.") from None


def check_url(url: str, source: str) -> None:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"[\s?#]", url):
        raise FoibleError(
            f"{source}, {scrub(url)!r}, is not the address of a server.",
            "Write it with its scheme and without a query, such as http://127.0.0.1:8000.",
        )

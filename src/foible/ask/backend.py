"""What every kind of model offers, what one call to it came to, and how that can go wrong."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from msgspec import Struct

from foible.errors import FoibleError
from foible.messages.phrases import one_line
from foible.trace.credentials import scrub
from foible.trace.events import Event, LlmCall, Output
from foible.trace.redact import Redactor
from foible.trace.stop_reasons import Stop, meaning_of
from foible.wire.api import Question
from foible.wire.application import Said

_Value = TypeVar("_Value")
REDACTOR: ContextVar[Redactor | None] = ContextVar("redactor", default=None)


class Completion(Struct):
    call: LlmCall
    """With `error` set if there is no answer."""
    said: list[Event] = []
    """The tool calls or the output."""
    temperature: float | None = None
    """The one that the model took, which may not be the one asked for."""
    response: Sequence[Any] = ()
    """All that the user's own application returned. It is not stored, but shows which values to hide."""
    attached: dict[str, str] | None = None
    """Where that has fields, those that hold sources."""

    @property
    def is_truncated(self) -> bool:
        return meaning_of(self.call.stop_reason) is Stop.TRUNCATED


def words_of(completion: Completion) -> str:
    return "".join(event.content for event in completion.said if type(event) is Output)


def answered(model: str, said: Said, started: float, temperature: float | None = None) -> Completion:
    """The reply of the user's own application. `started` is by `time.perf_counter`."""
    call = LlmCall(model=model, latency_ms=round((time.perf_counter() - started) * 1000, 1))
    words = Output(content=said.text.encode(errors="replace").decode())
    return Completion(
        call, [*said.calls, *said.beside_as_calls, words], temperature, said.unstored, said.attached
    )


@contextmanager
def redacting(redactor: Redactor) -> Iterator[None]:
    """In this block errors are redacted, and so is what sessions write. Callers get their own meta whole."""
    token = REDACTOR.set(redactor or None)
    try:
        yield
    finally:
        REDACTOR.reset(token)


def hidden(value: _Value) -> _Value:
    """As it may be shown, or sent to a model that is not under test."""
    return cast(_Value, redactor.value(value)) if (redactor := REDACTOR.get()) else value


def error_may_quote(request: bytes) -> None:
    """From now on, errors hide the values of its redacted fields."""
    if redactor := REDACTOR.get():
        redactor.for_finished((), request.decode(errors="replace"))


def error_text(text: str, secrets: Iterable[str] = ()) -> str:
    """As it may be shown and stored: one short line, without keys or what is redacted."""
    text, redactor = scrub(text, secrets), REDACTOR.get()
    return one_line(redactor.error(text) if redactor else text, 400)


def failed(model: str, error: str) -> Completion:
    return Completion(LlmCall(model=model, error=error))


class Backend(ABC):
    @abstractmethod
    async def complete(self, question: Question) -> Completion:
        """One attempt. Raises TransientError if another may succeed, and FoibleError if no call can."""

    def with_fields(self, fields: Mapping[str, Any]) -> "Backend":
        """One that also sends these fields, and shares the connection. The model's own come first."""
        raise NotImplementedError

    async def close(self) -> None:  # noqa: B027 (most hold nothing)
        """Release whatever outlives a call."""


class CostLimitReached(FoibleError):
    """Another call could take the spend past the limit."""


class TooManyFailures(FoibleError):
    """Too much data is missing for a verdict."""


class TransientError(Exception):
    """An attempt failed in a way that the next one may not."""

    def __init__(self, message: str, *, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait
        """The seconds that the server asked for."""


class RateLimited(TransientError):
    """The server is overloaded, or wants fewer calls."""


class Unreachable(TransientError):
    """No connection could be made."""

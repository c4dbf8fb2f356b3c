"""What one call to a model came to, and what every kind of model offers."""

from typing import Protocol

from msgspec import Struct

from foible.trace.events import Event, LlmCall
from foible.wire.question import Question


class Completion(Struct):
    call: LlmCall
    """With `error` set if there is no answer."""
    said: list[Event] = []
    """The tool calls or the output."""
    temperature: float | None = None
    """The one that the model took, which may not be the one asked for."""


def failed(model: str, error: str) -> Completion:
    return Completion(LlmCall(model=model, error=error))


class Backend(Protocol):
    async def complete(self, question: Question) -> Completion:
        """One attempt. Raises TransientError if another may succeed, and FoibleError if no call can."""

    async def close(self) -> None: ...

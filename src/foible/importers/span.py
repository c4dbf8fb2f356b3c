"""One unit of traced work, in the terms that all exports share."""

from typing import Any, Literal, Self

from msgspec import Struct
from msgspec.structs import astuple

Kind = Literal["llm", "tool", "agent", "step", "untyped", "trace", "conversation"]
"""`step` is known to be no call, `untyped` may turn out to be a tool, `trace` describes the whole,
and a `conversation` is the whole."""


class Span(Struct, omit_defaults=True, kw_only=True, gc=False):
    """What is unknown is None. A span with no `kind` shows no sign of an LLM application."""

    id: str | None = None
    trace: str | None = None
    parent: str | None = None
    name: str | None = None
    trace_name: str | None = None
    kind: Kind | None = None
    start: int | None = None
    """Microseconds since the epoch."""
    end: int | None = None
    error: str | None = None
    input: Any = None
    output: Any = None
    logged: list[Any] | None = None
    """Input messages that were exported apart from their span."""
    system: Any = None
    """A system prompt that is not among the input messages."""
    model: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    stop_reason: str | None = None
    tool: str | None = None
    call_id: str | None = None
    clues: list[str] | None = None
    """What an agent and its calls have in common, from a tracer that can lose the link between them."""

    @property
    def has_usage(self) -> bool:
        return self.tokens_in is not None or self.tokens_out is not None

    def fill(self, other: "Span") -> Self:
        """Take from `other` whatever is unknown here."""
        for field, value in zip(self.__struct_fields__, astuple(other), strict=True):
            if value is not None and getattr(self, field) is None:
                setattr(self, field, value)
        return self

"""One unit of traced work, in the terms that all exports share, and its token counts."""

from typing import Any, Literal, Self

from msgspec import Struct
from msgspec.structs import astuple

from foible.importers.values import Fields, count, folded, mapping

Kind = Literal["llm", "tool", "agent", "step", "untyped", "trace", "conversation"]
"""`step` is known to be no call, `untyped` may turn out to be a tool, `trace` describes the whole,
and a `conversation` is the whole."""
Score = tuple[str, float]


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
    tools: list[Any] | None = None
    """Those that a model was offered, where they are not in its input."""
    model: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    stop_reason: str | None = None
    tool: str | None = None
    call_id: str | None = None
    annotations: dict[str, Any] | None = None
    """What a tool says of itself."""
    scores: list[Score] | None = None
    is_guardrail: bool | None = None
    is_retriever: bool | None = None
    is_evaluator: bool | None = None
    """It scores the application, and is no part of it."""
    http_status: int | None = None
    url: str | None = None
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


def tokens_in(usage: Any) -> Span:
    """Input includes cached tokens, and output includes reasoning."""
    fields = folded(mapping(usage))
    if not fields:
        return Span()
    read = count(fields, "inputtokens", "prompttokens", "prompttokencount")
    written = count(fields, "outputtokens", "completiontokens", "candidatestokencount")
    if read is not None and "inputtokens" in fields:
        # Anthropic counts the cache apart, and Gemini its thinking.
        read += (count(fields, "cachereadinputtokens") or 0) + (
            count(fields, "cachecreationinputtokens") or 0
        )
    if written is not None:
        written += count(fields, "thoughtstokencount") or 0
    return tokens(read, written)


def cached_tokens(usage: Fields) -> Span:
    """For a tracer whose input should include the cache. Where it is the smaller, it plainly does not."""
    read = count(usage, "input_tokens", "prompt_tokens")
    cached = sum(
        count(usage, f"cache_{use}.input_tokens", f"cache_{use}_input_tokens") or 0
        for use in ("read", "creation", "write")
    )
    if read is not None and cached > read:
        read += cached
    return tokens(read, count(usage, "output_tokens", "completion_tokens"))


def tokens(read: int | None, written: int | None) -> Span:
    """No call reads nothing and writes nothing: that is how exports say that they don't know."""
    return Span(tokens_in=read or None, tokens_out=written) if read or written else Span()


def bucketed_tokens(usage: Any) -> Span:
    """Langfuse splits each side into buckets that add up: `input`, `input_cached_tokens` and so on."""
    buckets = mapping(usage)
    read, written = count(buckets, "input"), count(buckets, "output")
    if read is None and written is None:
        return tokens_in(buckets)
    # Older SDKs list parts of a side beside the whole of it, which the total gives away.
    if count(buckets, "total") != (read or 0) + (written or 0):
        read, written = (
            None if whole is None else sum(count(buckets, key) or 0 for key in buckets if side in key)
            for side, whole in (("input", read), ("output", written))
        )
    return tokens(read, written)

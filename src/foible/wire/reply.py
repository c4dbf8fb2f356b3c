"""What a model said and was told, in the same terms for every provider."""

from abc import ABC, abstractmethod
from typing import Any, Literal

from msgspec import Struct

from foible.trace.decode import parse_args
from foible.trace.events import RAW_ARGS, UNKNOWN_MODEL, Event, LlmCall, Output, Tokens, ToolCall, ToolResult
from foible.trace.stop_reasons import BROKE_OFF, Stop, meaning_of
from foible.trace.tool_errors import as_text
from foible.wire.errors import codes_in, is_blocked, is_requests_fault
from foible.wire.values import Json, error_message

_USUAL_TIERS = ("", "auto", "default", "standard", "on_demand")


class Call(Struct, gc=False):
    """A tool call for the client to run, or to approve. A dot divides a name from its namespace."""

    name: str
    args: Json
    id: str | None = None

    @property
    def arguments(self) -> str:
        """As the model wrote them."""
        return as_text(self.args.get(RAW_ARGS, self.args))


class Metered(Struct, frozen=True):
    """A response's own account of what it used, for genai-prices to read."""

    provider: str
    flavor: str
    response: Json
    context: dict[str, str] = {}
    """What chooses among a model's prices, such as the service tier."""


def price_context(**stated: Any) -> dict[str, str]:
    return {name: value for name, value in stated.items() if type(value) is str and value not in _USUAL_TIERS}


class Usage(Struct, frozen=True, gc=False):
    input: int | None = None
    """Includes the tokens read from and written to the cache."""
    output: int | None = None
    """Includes reasoning."""
    cache_read: int | None = None
    cache_write: int | None = None
    metered: "Metered | None" = None
    """Only where these four counts do not settle the price."""

    def named(self, input_name: str, output_name: str, total_name: str | None = None) -> Json:
        """As a response spells it. SDKs demand numbers, so what is unknown is 0."""
        counts = {input_name: self.input or 0, output_name: self.output or 0}
        return counts | {total_name: sum(counts.values())} if total_name else counts


class Reply(Struct, gc=False):
    model: str | None = None
    id: str | None = None
    text: str = ""
    calls: list[Call] = []
    hosted: list[ToolCall | ToolResult] = []
    """What the provider ran itself. A result is that of a call which the client approved earlier."""
    usage: Usage = Usage()
    stop_reason: str | None = None
    refused: bool = False
    refusal: str = ""
    """The words of a refusal that the provider keeps apart from `text`."""
    truncated: bool = False
    """The model ran into a token limit."""
    error: str | None = None
    error_codes: dict[str, str | int] = {}
    tool_annotations: dict[str, Json] = {}
    unreadable: bool = False
    """The error is that the response was not in the API's format."""
    content: list[Json] | None = None
    """As in `LlmCall`. Only the proxy sets it, and the next three."""
    details: Json = {}
    spellings: list[str | None] = []
    ids: list[str] = []

    def detailed(self, names: tuple[str, ...]) -> Json:
        return {name: self.details[name] for name in names if name in self.details}

    @property
    def is_paused(self) -> bool:
        return meaning_of(self.stop_reason) is Stop.PAUSED

    @property
    def providers_message(self) -> str | None:
        """Of an error that the provider put into a response which began well."""
        if self.error and self.error.startswith(f"{BROKE_OFF}: "):
            return self.error.removeprefix(f"{BROKE_OFF}: ")
        is_own = self.error and (self.refused or is_requests_fault(self.error_codes, self.error))
        return self.error if is_own else None

    def heed_stop_reason(self) -> None:
        stop = meaning_of(self.stop_reason) if self.stop_reason else Stop.FINISHED
        self.refused = self.refused or stop is Stop.BLOCKED
        self.truncated = stop is Stop.TRUNCATED and not self.refused
        if stop is Stop.MALFORMED:
            self.calls = []
        elif stop is Stop.FAILED:
            self.error = self.error or f"{BROKE_OFF} ({self.stop_reason})"

    def events(self, asked_model: str | None, latency_ms: float, cost_usd: float | None) -> list[Event]:
        """The reply as a trace tells it. No client runs the calls of a reply that failed."""
        usage = self.usage
        beside = self.text if self.calls and self.text.strip() else self.refusal
        known = usage.input is not None or usage.output is not None
        events: list[Event] = [
            LlmCall(
                model=self.model or asked_model or UNKNOWN_MODEL,
                latency_ms=round(latency_ms, 1),
                tokens=Tokens(usage.input, usage.output) if known else None,
                cost_usd=cost_usd,
                stop_reason=self.stop_reason,
                refused=self.refused,
                text=beside or None,
                error=self.error,
                error_codes=self.error_codes or None,
                tool_annotations=self.tool_annotations or None,
                content=self.content,
                details=self.details or None,
                spellings=self.spellings if any(self.spellings) else None,
                ids=self.ids or None,
            )
        ]
        events += self.hosted
        if self.calls and not self.error:
            events += [ToolCall(name=call.name, args=call.args, id=call.id) for call in self.calls]
        elif not self.calls and self.text.strip():
            events.append(Output(content=self.text))
        return events


class Turn(Struct, gc=False):
    """A part of a request's history. A turn of the role `tool` is one result."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: list[Call] = []
    id: str | None = None
    name: str | None = None
    result: Any = None
    failed: bool = False


def call_of(name: Any, arguments: Any, call_id: Any = None) -> Call:
    return Call(
        str(name or "unknown"),
        {} if arguments is None else parse_args(arguments),
        str(call_id) if call_id else None,
    )


def namespaced(namespace: Any, name: Any) -> Any:
    """OpenAI puts a function that is loaded on demand in a namespace of its own name."""
    return f"{namespace}.{name}" if namespace and name and namespace != name else name


def hosted_call(
    name: Any, arguments: Any, call_id: Any = None, result: Any = None, error: Any = None
) -> ToolCall:
    call = call_of(name, arguments, call_id)
    failure = error_message(error) if error else None
    return ToolCall(name=call.name, args=call.args, id=call.id, result=result, error=failure, hosted=True)


class Builder(ABC):
    """Gathers one reply from a whole response, or from the events of a stream."""

    signs_of_end: tuple[bytes, ...] = (b"error",)
    """One of them is in every event after which a client may stop reading."""
    ends_on_done = False
    """The event [DONE] completes a stream."""
    must_end = False
    """Even a response without server-sent events is cut short unless it says that it has stopped."""

    def __init__(self) -> None:
        self.reply = Reply()
        self.pieces: list[str] = []
        self.recognised = False
        """Something in the API's own format has arrived."""
        self.ended = False
        """The event has arrived after which a client may stop reading."""
        self.details: Json = {}
        """What applications read of a response outside its message."""

    @abstractmethod
    def add(self, event: Json) -> None: ...

    def build(self) -> Reply:
        self.reply.text = "".join(self.pieces)
        return self.reply

    def parts(self) -> list[Json]:
        """After `build`, the reply's blocks or items, as an unstreamed response has them."""
        return []

    def written(self) -> list[Any]:
        """After `build`, each call's arguments as they came, in an API that hands them on as text."""
        return []

    def keep(self, fields: Json, names: tuple[str, ...]) -> None:
        for name in names:
            if fields.get(name):
                self.details[name] = fields[name]

    def fail(self, error: Any) -> None:
        """The status said that all was well, so only the error's code can say whose fault it is."""
        reply, message = self.reply, error_message(error)
        reply.error_codes = codes_in(error)
        reply.refused |= is_blocked(as_text(error))
        is_own = reply.refused or is_requests_fault(reply.error_codes, message)
        reply.error = message if is_own else f"{BROKE_OFF}: {message}"
        self.recognised = self.ended = True

"""One struct for each kind of line in a trace. What is unknown is None, and is not written."""

from typing import Annotated, Any

from msgspec import Meta, Struct

FORMAT = 2
DEFAULT_RUN = "default"
UNKNOWN_MODEL = "unknown"
OWN_PROCESS = "own_process"
"""In the meta of a run that one process made. It is whole only if it has an end."""
COPY = "copy"
"""In a run's meta, as [2, 3]: the second of three that one run of the application had under one name.

None where they may have come from several runs of it.
"""
ROUTING = "routing_headers"
"""In the meta of a run whose requests hold such headers if they had any. Earlier releases stored none."""
UNREAD = "unread"
"""In the meta of an import's last run: what the import left out."""
PARTIAL = "partial"
"""In the meta of a copy's runs: what was left out of the original."""
ABANDONED = "abandoned"
"""In the meta of an import: the places, among its model calls, of those that failed with no good retry."""
ATTACHED = "attached"
"""In the meta of a run: what its reply holds beside text, each with any digest of it."""
BESIDE = "(response)"
"""The name of the call whose `args` are what an application returned beside its words."""
RAW_ARGS = "_raw"
"""The only key of `args` where the model's arguments were not a JSON object."""

# Past these bounds a figure is a fault in the file, and sums of it would overflow.
_Count = Annotated[int, Meta(ge=-(10**15), le=10**15)]
_Amount = Annotated[float, Meta(ge=-1e15, le=1e15)]


class _Event(Struct, tag_field="type", omit_defaults=True, kw_only=True, gc=False):
    run: str = DEFAULT_RUN
    ts: int | float | None = None
    """Milliseconds since the epoch."""


class RunStart(_Event, tag="run_start", kw_only=True):
    meta: dict[str, Any] | None = None


class Input(_Event, tag="input", kw_only=True):
    content: str


class Shared(_Event, tag="shared", kw_only=True):
    """A value that requests refer to. A line with `more` continues the text or the list."""

    id: str
    value: Any = None
    more: Any = None


class SharedUse(Struct, omit_defaults=True, gc=False):
    at: tuple[str | int, ...]
    """The way to its place, from `setup` or `messages`."""
    id: str
    fill: list[str] = []
    """What stands in a prompt's slots."""


class Request(_Event, tag="request", kw_only=True):
    """A model request, stored as its difference from the run's previous one."""

    api: str
    path: str
    setup: dict[str, Any] | None = None
    keep: int
    messages: list[Any]
    reuse: list[tuple[int, int, int]] | None = None
    """Each is `at, start, stop`: after `at` of `messages` come those of the last request from `start` on."""
    shared: list[SharedUse] | None = None
    """Only in a file: reading puts the values in their places."""


class Tokens(Struct, omit_defaults=True, gc=False):
    input: _Count | None = None
    """Includes cached tokens."""
    output: _Count | None = None
    """Includes reasoning."""


class LlmCall(_Event, tag="llm_call", kw_only=True):
    model: str
    latency_ms: _Amount | None = None
    tokens: Tokens | None = None
    cost_usd: _Amount | None = None
    stop_reason: str | None = None
    refused: bool = False
    """The provider itself marked the answer as a refusal, or blocked it."""
    text: str | None = None
    """Words that are no `output`: those beside tool calls, or of a refusal that the API keeps apart."""
    error: str | None = None
    error_codes: dict[str, str | int] | None = None
    """The `type`, `code`, `status` and `param` of the provider's error, or a `blockReason`, for playback."""
    tool_annotations: dict[str, dict[str, Any]] | None = None
    """Those of the tools that the provider listed in this reply, by name."""
    content: list[dict[str, Any]] | None = None
    """The reply's parts as the provider sent them, for playback. Empty if they are only words and calls."""
    details: dict[str, Any] | None = None
    """What the response held outside the message, such as its `stop_sequence`, for playback."""
    spellings: list[str | None] | None = None
    """For each tool call, the name of the style of its arguments, or their text. None is compact JSON."""
    ids: list[str] | None = None
    """Those by which a request can refer to the reply, and then to each of its items."""


class ToolCall(_Event, tag="tool_call", kw_only=True):
    name: str
    args: dict[str, Any] | None = None
    id: str | None = None
    result: Any = None
    latency_ms: _Amount | None = None
    error: str | None = None
    hosted: bool = False
    """The provider ran it, within the model call."""
    annotations: dict[str, Any] | None = None
    """What the tool says of itself, such as MCP's `readOnlyHint`, where an export has that."""


class ToolResult(_Event, tag="tool_result", kw_only=True):
    id: str | None = None
    result: Any = None
    error: str | None = None


class Output(_Event, tag="output", kw_only=True):
    content: str


class RunEnd(_Event, tag="run_end", kw_only=True):
    status: str
    error: str | None = None
    meta: dict[str, Any] | None = None
    """What is known only at the end. It is added to the run's meta."""


Event = RunStart | Input | Shared | Request | LlmCall | ToolCall | ToolResult | Output | RunEnd

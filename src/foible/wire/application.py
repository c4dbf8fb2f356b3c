"""The format of the user's own application: a request made from a template, and the answer in a response."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from foible.data.json_values import load
from foible.errors import FoibleError
from foible.messages.phrases import listed
from foible.messages.spelling import setting
from foible.trace.decode import listed_call
from foible.trace.events import BESIDE, ToolCall
from foible.trace.tool_errors import as_text
from foible.wire.openai_chat import OpenAiChat
from foible.wire.values import error_message, obj, objects

SLOT = re.compile(r"\{([\w.]+)\}")
_TEXT_PATHS = (
    *("answer", "response", "reply", "output", "text", "content", "message", "result"),
    *("message.content", "choices.0.message.content", "content.0.text"),
)
_PIECE_PATHS = ("delta", "token", "chunk", "delta.text", "delta.content", "choices.0.delta.content", "data")
_CALL_PATHS = ("tool_calls", "toolCalls", "message.tool_calls", "choices.0.message.tool_calls")
_NO_PART_OF_THE_REPLY = re.compile("status|progress|ping|tool|think|reason|source|meta|debug", re.I)
_STEP = re.compile(r"[^.\[\]$]+")
_BOOKKEEPING = re.compile(
    r"""(?:.*_)?(?:ms|millis|milliseconds|ns|tokens|token_count|ts|timestamp|uuid|version|(?:prompt_)?eval_\w+)
      | (?:.*_)?(?:latency|elapsed|usage|timings?|cached?|fingerprint|logprobs|debug|trace)(?:_.*)?
      | (?:created|updated|generated|started|finished|completed|received)(?:_at|_time)?
      | (?:finish|stop|done)_(?:reason|sequence)
      | (?:request|response|session|conversation|thread|message|run|correlation|user)_?id
      | (?:response|processing|execution|inference|generation|total|load|run)_(?:time|duration)(?:_.*)?
      | (?:time|duration)_(?:taken|s|secs?|seconds) | took | id | index | seq | object
      | done | obfuscation | model(?:_name|_id)? | session | provider | service_tier | worker | pid
      | host(?:name)? | (?:chat_)?history | messages | thinking | reasoning_content""",
    re.X,
)
_RETRIEVED = re.compile(
    r"""citations | sources | sourcenodes | contexts? | docs | retrieved\w*
      | (?:source|context|input|relevant|related|reference|supporting|cited|matched|filtered|reranked|top)?
        documents""",
    re.X,
)
"""Not any documents: `missing_documents` is a decision."""
_CHOSEN_ID = re.compile(
    r"""(?:.*_)?(?:plan|tier|product|sku|category|class|label|tag|intent|topic|queue|team|department|assignee
      | priority|severity|status|reason|policy|rule|template|option|choice|route|role|action)_ids?""",
    re.X,
)
"""Of something that is picked from a list. A ticket's or an order's id may be new in each run."""
_OF_A_PRODUCT = re.compile(
    r"(?!.*(?i:gpt|claude|sonnet|opus|haiku|gemini|llama|mistral))(?:[A-Z][a-z]+|.+ .+)"
)
"""The model of a car or a phone. A language model's name has no space, and is no plain word."""
_SERVES_MODELS = re.compile(
    r"ai\b|anthropic|azure|aws|bedrock|cerebras|cohere|deep|fireworks|gemini|google|groq|hugging|llama|llm"
    r"|local|meta|mistral|mock|router|together|vertex",
    re.I,
)
_HOLD_MUCH, _LABEL = ("usage", "history", "context"), re.compile(r"[^\W\d]{1,20}")
"""One word under such a name is a label, as in `"usage": "private"`."""
_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:(?!00(?!\.0*[1-9])).*|(?:\w+[-_])?[\da-f-]{16,}", re.I)
"""A time that is exact to the second, which an appointment is not, or a generated id."""


class Said(NamedTuple):
    text: str
    calls: list[ToolCall]
    error: str | None = None
    """What the application reported in place of an answer, or of the end of its stream."""
    fields: Mapping[str, Any] = {}
    """The response, or all the events of a stream laid over each other."""
    beside: Mapping[str, Any] = {}
    """What else it tells the caller, such as a decision."""
    asides: Sequence[Any] = ()
    """The events of a stream that are no piece of the reply, such as one for each source."""

    @property
    def beside_as_calls(self) -> list[ToolCall]:
        """As the arguments of a write, those fields are stored, redacted and compared exactly."""
        call = ToolCall(name=BESIDE, args=dict(self.beside), annotations={"readOnlyHint": False})
        return [call] if self.beside else []

    @property
    def attached(self) -> dict[str, str] | None:
        """For its run's meta. What is retrieved varies, so only which fields hold any is kept."""
        holders = [self.fields, *map(obj, self.fields.values())]
        names = [name for each in holders for name, held in each.items() if held and holds_sources(str(name))]
        names += ["sources" for each in self.asides if str(obj(each).get("type")).startswith("source")]
        return as_attached(names) if self.fields else None

    @property
    def unstored(self) -> Any:
        """The response around the answer, which shows what values to hide."""
        return _without([self.fields, *self.asides], self.text)


def _without(value: Any, answer: str) -> Any:
    """A rule that happens to name the answer's own field is not meant for the whole answer."""
    if isinstance(value, Mapping):
        return {str(key): _without(item, answer) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without(item, answer) for item in value]
    # A function may return any object, and its fields are found in what is printed of it.
    text = "" if value is None else str(value).encode(errors="replace").decode()
    return "" if text == answer else text


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """A slot that stands alone keeps the type of its value."""
    if isinstance(template, dict):
        return {name: filled(item, values) for name, item in template.items()}
    if isinstance(template, list):
        return [filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if (whole := SLOT.fullmatch(template)) and whole[1] in values:
        return values[whole[1]]
    return SLOT.sub(lambda slot: "" if (v := values.get(slot[1], slot[0])) is None else as_text(v), template)


def parsed(text: str) -> Any:
    try:
        return load(text.encode(errors="replace"))
    except (ValueError, RecursionError):
        return text


def said_in(body: Any, path: str | None, source: str, prompt: str = "") -> Said:
    """The answer in a whole response. `source` names the application in an error."""
    calls = tool_calls_in(body, path)
    if not path and not isinstance(body, dict):
        return Said(as_text(body), calls)
    text = _text_at(body, path, _TEXT_PATHS)
    if text is None and not calls:
        raise _no_answer(body, path, source)
    return Said(text or "", calls, fields=obj(body), beside=_beside(body, path, _TEXT_PATHS, prompt))


def read_response(text: str, content_type: str, path: str | None, source: str, prompt: str = "") -> Said:
    """An HTTP response: JSON, plain text, server-sent events or lines of JSON."""
    if "event-stream" in content_type:
        events = list(_server_sent(text))
    elif re.search(r"ndjson|jsonl|stream\+json", content_type):
        events = [("", parsed(line)) for line in text.split("\n") if line.strip()]
    elif _is_only_an_error(body := parsed(text), path):
        return Said("", [], error_message(body))
    else:
        # Decoding would respell a bare number, such as 1.50.
        return said_in(text.strip() if type(body) is float else body, path, source, prompt)
    fields = {name: value for _, data in events for name, value in obj(data).items()}
    kinds: dict[str, list[str]] = {}
    calls, asides, beside = [], [], dict[str, Any]()
    for name, data in events:
        kind = " ".join(str(each) for each in (name, *map(obj(data).get, ("type", "event"))) if each)
        if "error" in kind.split() or obj(data).get("error"):
            return Said("", [], error_message(obj(data).get("error") or data))
        calls += [] if obj(data).get("object") == "chat.completion.chunk" else tool_calls_in(data, path)
        if "meta" in kind or not _NO_PART_OF_THE_REPLY.search(kind):
            rest = {key: value for key, value in obj(data).items() if key not in ("type", "event", "choices")}
            beside |= _beside(rest, path, (*_PIECE_PATHS, *_TEXT_PATHS), prompt)
        piece = _text_at(data, path, (*_PIECE_PATHS, *_TEXT_PATHS)) if isinstance(data, dict) else data
        if piece and isinstance(piece, str) and not _NO_PART_OF_THE_REPLY.search(kind):
            kinds.setdefault(kind, []).append(piece)
        else:
            asides.append(data)
    if not calls and "choices" in fields:
        # OpenAI's chunks hold each call in pieces.
        pieced = OpenAiChat().read(text.encode(errors="replace")).calls
        calls = [ToolCall(name=call.name, args=call.args, id=call.id) for call in pieced]
    if fields and not (kinds or calls) and _text_at(fields, path, (*_PIECE_PATHS, *_TEXT_PATHS)) is None:
        raise _no_answer(fields, path, source)
    words = _joined([_joined(pieces) for pieces in kinds.values()], fewest=2)
    return Said(words, calls, fields=fields, beside=beside, asides=asides)


def tool_calls_in(body: Any, path: str | None = None) -> list[ToolCall]:
    """As OpenAI, Anthropic, LangChain and Vercel's SDK list them, at any level on the way to `path`."""
    steps = _STEP.findall(path or "")
    for depth in range(len(steps) or 1):
        holder = value_at(body, ".".join(steps[:depth]))
        blocks = [block for block in objects(obj(holder).get("content")) if block.get("type") == "tool_use"]
        if items := next(filter(None, (objects(value_at(holder, each)) for each in _CALL_PATHS)), blocks):
            return [listed_call(item) for item in items]
    return []


def _beside(body: Any, path: str | None, usual: tuple[str, ...], prompt: str) -> dict[str, Any]:
    """The response without its words, its calls, an echo of the prompt and its bookkeeping."""
    has_calls = bool(tool_calls_in(body, path))
    path = path or next((each for each in usual if isinstance(value_at(body, each), str)), None)
    said = (prompt, value_at(body, path) if path else None)

    def rest(value: Any, name: str, way: list[str] | None, depth: int) -> Any:
        if way == [] or depth > 16 or is_bookkeeping(name, value) or (has_calls and name == "tool_calls"):
            return None
        if not isinstance(value, dict | list):
            return None if isinstance(value, str) and value in said else value
        kept = {}
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            steps = (key,) if isinstance(value, dict) else (str(key), str(key - len(value)))
            item = rest(item, str(key), way[1:] if way and way[0] in steps else None, depth + 1)
            if item not in (None, "", [], {}):
                kept[key] = item
        return kept if isinstance(value, dict) else list(kept.values())

    left = rest(body, "", _STEP.findall(path) if path else None, 0)
    return obj({"items": left} if left and isinstance(left, list) else left)


def holds_sources(name: str) -> bool:
    """Whether a field is named for what the application retrieved, which varies from run to run."""
    return bool(_RETRIEVED.fullmatch(re.sub(r"[-_ ]", "", name).lower()))


def as_attached(fields: Iterable[str]) -> dict[str, str]:
    """Those that hold sources, as a report names them."""
    return {name if name == "sources" else f"sources in {name}": "" for name in sorted(fields)}


def is_bookkeeping(name: str, value: Any) -> bool:
    """Where a name may also be a decision's, the value tells: a plan's id is a word, and a fee is over 1."""
    if isinstance(value, dict) and value.get("type") in ("tool_use", "thinking"):
        return True
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", name).lower()
    last = name.rpartition("_")[2]
    if isinstance(value, bool) and name in ("created", "updated", "completed", "finished", "received"):
        return False
    if name == "model" and isinstance(value, str) and _OF_A_PRODUCT.fullmatch(value):
        return False
    if name == "provider" and isinstance(value, str):
        return bool(_SERVES_MODELS.search(value))
    if name in _HOLD_MUCH and isinstance(value, str) and _LABEL.fullmatch(value):
        return False
    if name == "role":
        return value in ("assistant", "ai", "model", "bot", "agent", "user", "system", "tool")
    return bool(
        _BOOKKEEPING.fullmatch(name)
        or holds_sources(name)
        or (isinstance(value, str) and _STAMP.fullmatch(value))
        or (name == "type" and value in ("message", "text", "ai"))
        or (last in ("id", "ids") and re.search(r"\d", str(value)) and not _CHOSEN_ID.fullmatch(name))
        or (last in ("at", "time") and isinstance(value, int | float) and value > 1e9)
        or (name in ("time", "duration") and isinstance(value, float))
        or ("cost" in name and isinstance(value, float) and value < 1)
    )


def value_at(value: Any, path: str) -> Any:
    for step in _STEP.findall(path):
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            value = obj(value).get(step)
    return value


def _text_at(body: Any, path: str | None, usual: tuple[str, ...]) -> str | None:
    if path:
        return None if (found := value_at(body, path)) is None else as_text(found)
    return next((found for each in usual if isinstance(found := value_at(body, each), str)), None)


def _is_only_an_error(body: Any, path: str | None) -> bool:
    """Beside an `error`, a `message` is its explanation and no answer."""
    if not obj(body).get("error") or tool_calls_in(body, path):
        return False
    return not _text_at(body if path else body | {"message": None}, path, _TEXT_PATHS)


def _no_answer(body: Any, path: str | None, source: str) -> FoibleError:
    fields = f" Its fields: {listed(list(body), 10)}." if isinstance(body, dict) else ""
    lack = f"nothing at {path}" if path else "no usual field for an answer"
    if empty := [name for name in _TEXT_PATHS if not path and obj(body).get(name, "") is None]:
        return FoibleError(f"the response of {source} has null as its {empty[0]}.", "Have it give a text.")
    return FoibleError(
        f"the response of {source} has {lack}.{fields}",
        f"Give {setting('answer_path')}, such as data.0.text, or . for the whole response.",
    )


def _server_sent(text: str) -> Iterator[tuple[str, Any]]:
    """The name and data of each event. Data that is a bare number is a piece of text."""
    for block in re.sub(r"\r\n?", "\n", text).split("\n\n"):
        data = "\n".join(re.findall(r"^data: ?(.*)", block, re.M))
        if data and data.strip() != "[DONE]":
            value = parsed(data)
            yield (
                "".join(re.findall(r"^event: ?(.*)", block, re.M)),
                (value if isinstance(value, dict | str) else data),
            )


def _joined(pieces: list[str], fewest: int = 3) -> str:
    """Some streams send the whole text so far each time, or once more at the end."""
    grows = all(len(b) > len(a) and b.startswith(a) for a, b in pairwise(pieces))
    if len(pieces) >= fewest and (grows or "".join(pieces[:-1]).strip() == pieces[-1].strip()):
        return pieces[-1]
    return "".join(pieces)

"""Anthropic Messages."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

from foible.trace.decode import parse_args
from foible.trace.tool_errors import as_text
from foible.wire.api import Api, Layout, Question
from foible.wire.parts import Growing, filled
from foible.wire.reply import (
    Builder,
    Call,
    Metered,
    Reply,
    Turn,
    Usage,
    call_of,
    hosted_call,
    namespaced,
    price_context,
)
from foible.wire.values import (
    Json,
    at,
    count,
    in_two,
    obj,
    objects,
    present,
    result_in,
    string,
    text_in,
    total,
)
from foible.wire.vendors import ANTHROPIC

_DEFAULT_MAX_TOKENS = 4096
"""The API demands a limit."""


_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_DETAILS = ("stop_sequence", "stop_details", "container", "context_management")
_BOUNDS = re.compile(r"(min|max|exclusiveM)\w+|multipleOf|uniqueItems")


def closed_schema(schema: Any) -> Any:
    """Claude takes only objects with no further fields, and bounds only as words in a description."""
    if type(schema) is list:
        return [closed_schema(each) for each in schema]
    if type(schema) is not dict:
        return schema
    bounds = {key: value for key, value in schema.items() if _BOUNDS.fullmatch(key)}
    closed = {key: value for key, value in schema.items() if key not in bounds}
    for key in closed.keys() & {"items", "anyOf", "allOf", "oneOf"}:
        closed["anyOf" if key == "oneOf" else key] = closed_schema(closed.pop(key))
    for key in closed.keys() & {"properties", "$defs", "definitions"}:
        closed[key] = {name: closed_schema(each) for name, each in obj(closed[key]).items()}
    if bounds:
        closed["description"] = f"{string(schema.get('description'))} {as_text(bounds)}".strip()
    is_object = "properties" in schema or "object" in str(schema.get("type"))
    return closed | {"additionalProperties": False} if is_object else closed


def _name(use: Json) -> Any:
    return namespaced(use.get("toolset_name") or use.get("server_name"), use.get("name"))


def _outcome(result: Json) -> tuple[Any, Any]:
    """What a tool that Anthropic ran gave, and its error. What only Anthropic can read is left out."""
    content = result.get("content")
    pages = [{k: v for k, v in page.items() if not k.startswith("encrypted_")} for page in objects(content)]
    content = result_in(pages) if pages else content
    return content, obj(content).get("error_code") or (
        result.get("is_error") and (content or "the tool failed")
    )


def _use(call: Call) -> Json:
    """The inverse of `_name`. The API allows no dot in a tool's own name."""
    toolset, _, name = call.name.rpartition(".")
    return present(type="tool_use", id=call.id, name=name, input=call.args, toolset_name=toolset or None)


def _in_pieces(block: Json) -> tuple[Json, list[Json]]:
    """How a stream opens a block, and its deltas."""
    kind = string(block.get("type"))
    if kind.endswith("tool_use"):
        return block | {"input": {}}, [
            {"type": "input_json_delta", "partial_json": as_text(block.get("input"))}
        ]
    if kind == "compaction":
        return {"type": kind, "content": None}, [block | {"type": "compaction_delta"}]
    texts = [field for field in ("text", "thinking", "signature") if field in block]
    cited = objects(block.get("citations"))
    deltas = [{"type": "citations_delta", "citation": each} for each in cited]
    deltas += [{"type": f"{field}_delta", field: each} for field in texts for each in in_two(block[field])]
    return block | dict.fromkeys(texts, "") | ({"citations": []} if cited else {}), deltas


class _Builder(Builder):
    signs_of_end = (b"error", b"message_stop")

    def __init__(self) -> None:
        super().__init__()
        self._usage: Json = {}
        self._blocks: list[Growing] = []
        self._open: dict[int | None, Growing] = {}

    def add(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            delta = obj(event.get("delta"))
            if delta.get("type") == "text_delta":
                self.pieces.append(string(delta.get("text")))
            if block := self._open.get(count(event.get("index"))):
                block.add({"citations": [delta["citation"]]} if "citation" in delta else delta)
        elif kind == "content_block_start":
            self._add_block(count(event.get("index")), obj(event.get("content_block")))
        elif kind == "message_start":
            self._add_message(obj(event.get("message")))
        elif kind == "message_delta":
            self.reply.stop_reason = string(obj(event.get("delta")).get("stop_reason")) or None
            self.keep(event | obj(event.get("delta")), _DETAILS)
            self._usage |= present(**obj(event.get("usage")))
        elif kind == "message_stop":
            self.ended = True
        elif kind == "error" or event.get("error"):
            self.fail(event.get("error") or event)
        elif kind == "message" or event.get("role") == "assistant":
            self._add_message(event)

    def _add_message(self, message: Json) -> None:
        self.recognised = True
        self.reply.id = string(message.get("id")) or None
        self.reply.model = string(message.get("model")) or None
        self.reply.stop_reason = string(message.get("stop_reason")) or None
        self._usage = obj(message.get("usage"))
        self.keep(message, _DETAILS)
        for block in objects(message.get("content")):
            self._add_block(None, block)

    def _add_block(self, index: int | None, block: Json) -> None:
        self._blocks.append(Growing(block))
        self._open[index] = self._blocks[-1]
        if block.get("type") == "text":
            self.pieces.append(string(block.get("text")))

    def parts(self) -> list[Json]:
        blocks = [block.whole() for block in self._blocks]
        for block in blocks:
            if written := string(block.pop("partial_json", None)):
                block["input"] = parse_args(written)
        return blocks

    def build(self) -> Reply:
        reply, blocks = super().build(), self.parts()
        results = {string(block["tool_use_id"]): block for block in blocks if "tool_use_id" in block}
        for block in blocks:
            call = _name(block), block.get("input"), block.get("id")
            if block.get("type") == "tool_use":
                reply.calls.append(call_of(*call))
            elif string(block.get("type")).endswith("tool_use"):
                reply.hosted.append(hosted_call(*call, *_outcome(results.get(string(block.get("id")), {}))))
        # Summarising a long context is billed, and is not in the totals.
        for step in objects(self._usage.pop("iterations", None)):
            if step.get("type") == "compaction":
                self._usage |= present(**{n: total(self._usage.get(n), step.get(n)) for n in _COUNTS})
        read = count(self._usage.get("cache_read_input_tokens"))
        written = count(self._usage.get("cache_creation_input_tokens"))
        given = total(self._usage.get("input_tokens"), read, written)
        context = price_context(speed=self._usage.get("speed"))
        long_lived = at(self._usage, "cache_creation.ephemeral_1h_input_tokens")
        is_plain = not (context or long_lived or any(obj(self._usage.get("server_tool_use")).values()))
        metered = None if is_plain else Metered("anthropic", "default", {"usage": self._usage}, context)
        reply.usage = Usage(given, count(self._usage.get("output_tokens")), read, written, metered)
        return reply


class Anthropic(Api):
    name = "anthropic"
    vendor = ANTHROPIC
    endings: ClassVar[tuple[str, ...]] = ("/v1/messages",)
    builder = _Builder
    keeps_replies = True
    header_fields: ClassVar[Mapping[str, str]] = {"anthropic-beta": "anthropic_beta"}
    layout = Layout(
        system=("system",),
        tool_schema=("input_schema",),
        response_schema=("output_config.format.schema", "output_format.schema"),
        incidental=("metadata", "container", "anthropic_version", "thread", "diagnostics"),
    )

    def turns(self, message: Json) -> Iterator[Turn]:
        role, content = message.get("role"), message.get("content")
        blocks = objects(content)
        if role == "assistant":
            uses = [block for block in blocks if block.get("type") == "tool_use"]
            calls = [call_of(_name(use), use.get("input"), use.get("id")) for use in uses]
            # Citations cut a sentence into several blocks.
            yield Turn("assistant", string(content) or "".join(text_in([block]) for block in blocks), calls)
            return
        results = [block for block in blocks if block.get("type") == "tool_result"]
        # A tool that is still running gives its result in a later turn.
        results = [result for result in results if result.get("status") != "running"]
        for result in results:
            yield Turn(
                "tool",
                id=string(result.get("tool_use_id")) or None,
                result=result_in(result.get("content", "")),
                failed=result.get("is_error") is True or result.get("status") == "failed",
            )
        if (text := text_in(content)) or not results:
            yield Turn("system" if role == "system" else "user", text)

    def link(self, setup: Json) -> str | None:
        return string(at(setup, "thread.previous_message_id")) or None

    def request(self, model: str, question: Question) -> tuple[str, Json]:
        schema = closed_schema(question.response_schema)
        return "/v1/messages", present(
            model=model,
            max_tokens=question.max_tokens or _DEFAULT_MAX_TOKENS,
            system=question.system or None,
            messages=question.messages(),
            temperature=question.temperature,
            tools=[tool.declared("input_schema") for tool in question.tools] or None,
            output_config={"format": {"type": "json_schema", "schema": schema}} if schema else None,
        )

    def response(self, reply: Reply, body: Json) -> Json:
        words: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
        return {
            "id": reply.id or "",
            "type": "message",
            "role": "assistant",
            "model": reply.model,
            "content": filled(reply.content, words, list(map(_use, reply.calls))),
            "stop_reason": reply.stop_reason or ("tool_use" if reply.calls else "end_turn"),
            "stop_sequence": None,
            **reply.detailed(_DETAILS),
            "usage": reply.usage.named("input_tokens", "output_tokens"),
        }

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        message = self.response(reply, body)
        stop = {name: message[name] for name in ("stop_reason", *_DETAILS) if name in message}
        yield {"type": "message_start", "message": message | dict.fromkeys(stop) | {"content": []}}
        for index, block in enumerate(message["content"]):
            block, deltas = _in_pieces(block)
            yield {"type": "content_block_start", "index": index, "content_block": block}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        edits = present(context_management=stop.pop("context_management", None))
        yield {"type": "message_delta", "delta": stop, "usage": message["usage"], **edits}
        yield {"type": "message_stop"}

    def failure(self, reply: Reply, error: Json, body: Json) -> Json:
        return {"type": "error", "error": error}

"""Anthropic Messages."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

from foible.trace.tool_errors import as_text
from foible.wire.api import Api, Layout, Question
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
from foible.wire.values import Json, at, count, obj, objects, present, result_in, string, text_in, total
from foible.wire.vendors import ANTHROPIC

_DEFAULT_MAX_TOKENS = 4096
"""The API demands a limit."""


_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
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


class _Builder(Builder):
    signs_of_end = (b"error", b"message_stop")

    def __init__(self) -> None:
        super().__init__()
        self._usage: Json = {}
        self._tool_uses: list[tuple[Json, list[str]]] = []
        self._results: dict[str, Json] = {}
        self._arguments: dict[int | None, list[str]] = {}

    def add(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            delta = obj(event.get("delta"))
            if delta.get("type") == "text_delta":
                self.pieces.append(string(delta.get("text")))
            elif (arguments := self._arguments.get(count(event.get("index")))) is not None:
                arguments.append(string(delta.get("partial_json")))
        elif kind == "content_block_start":
            self._add_block(count(event.get("index")), obj(event.get("content_block")))
        elif kind == "message_start":
            self._add_message(obj(event.get("message")))
        elif kind == "message_delta":
            self.reply.stop_reason = string(obj(event.get("delta")).get("stop_reason")) or None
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
        for block in objects(message.get("content")):
            self._add_block(None, block)

    def _add_block(self, index: int | None, block: Json) -> None:
        self._arguments.pop(index, None)
        if block.get("type") == "text":
            self.pieces.append(string(block.get("text")))
        elif string(block.get("type")).endswith("tool_use"):
            self._tool_uses.append((block, self._arguments.setdefault(index, [])))
        elif string(block.get("type")).endswith("tool_result"):
            self._results[string(block.get("tool_use_id"))] = block

    def build(self) -> Reply:
        reply = super().build()
        for block, pieces in self._tool_uses:
            call = _name(block), "".join(pieces) or block.get("input"), block.get("id")
            if block.get("type") == "tool_use":
                reply.calls.append(call_of(*call))
            else:
                reply.hosted.append(
                    hosted_call(*call, *_outcome(self._results.get(string(block.get("id")), {})))
                )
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
            yield Turn("assistant", text_in(content), calls)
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
        blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
        blocks += map(_use, reply.calls)
        return {
            "id": reply.id or "",
            "type": "message",
            "role": "assistant",
            "model": reply.model,
            "content": blocks,
            "stop_reason": reply.stop_reason or ("tool_use" if reply.calls else "end_turn"),
            "stop_sequence": None,
            "usage": reply.usage.named("input_tokens", "output_tokens"),
        }

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        message = self.response(reply, body)
        yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
        for index, block in enumerate(message["content"]):
            delta = None
            if "text" in block:
                block, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
            elif "input" in block:
                delta = {"type": "input_json_delta", "partial_json": as_text(block["input"])}
                block = block | {"input": {}}
            yield {"type": "content_block_start", "index": index, "content_block": block}
            if delta:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
        yield {"type": "message_stop"}

    def failure(self, reply: Reply, error: Json, body: Json) -> Json:
        return {"type": "error", "error": error}

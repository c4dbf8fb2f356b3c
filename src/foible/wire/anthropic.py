"""Anthropic Messages."""

from collections.abc import Iterable, Iterator

from foible.trace.tool_errors import as_text
from foible.wire.api import Api, Layout
from foible.wire.question import Question
from foible.wire.reply import Builder, Reply, Turn, Usage, call_of
from foible.wire.values import Json, count, obj, objects, present, result_in, string, text_in, total
from foible.wire.vendors import ANTHROPIC

_DEFAULT_MAX_TOKENS = 4096
"""The API demands a limit."""


class _Builder(Builder):
    signs_of_end = (b"error", b"message_stop")

    def __init__(self) -> None:
        super().__init__()
        self._usage: Json = {}
        self._tool_uses: list[tuple[Json, list[str]]] = []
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
        self.reply.model = string(message.get("model")) or None
        self.reply.stop_reason = string(message.get("stop_reason")) or None
        self._usage = obj(message.get("usage"))
        for block in objects(message.get("content")):
            self._add_block(None, block)

    def _add_block(self, index: int | None, block: Json) -> None:
        self._arguments.pop(index, None)
        if block.get("type") == "text":
            self.pieces.append(string(block.get("text")))
        elif block.get("type") == "tool_use":
            self._tool_uses.append((block, self._arguments.setdefault(index, [])))

    def build(self) -> Reply:
        reply = super().build()
        reply.calls = [
            call_of(block.get("name"), "".join(pieces) or block.get("input"), block.get("id"))
            for block, pieces in self._tool_uses
        ]
        read = count(self._usage.get("cache_read_input_tokens"))
        written = count(self._usage.get("cache_creation_input_tokens"))
        given = total(self._usage.get("input_tokens"), read, written)
        reply.usage = Usage(given, count(self._usage.get("output_tokens")), read, written)
        return reply


class Anthropic(Api):
    name = "anthropic"
    vendor = ANTHROPIC
    endings = ("/v1/messages",)
    builder = _Builder
    layout = Layout(
        system=("system",),
        tool_schema=("input_schema",),
        response_schema=("output_config.format.schema", "output_format.schema"),
        incidental=("metadata", "container"),
    )

    def turns(self, message: Json) -> Iterator[Turn]:
        role, content = message.get("role"), message.get("content")
        blocks = objects(content)
        if role == "assistant":
            uses = [block for block in blocks if block.get("type") == "tool_use"]
            calls = [call_of(use.get("name"), use.get("input"), use.get("id")) for use in uses]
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

    def runs_remote_tools(self, setup: Json) -> bool:
        return bool(setup.get("mcp_servers"))

    def request(self, model: str, question: Question) -> tuple[str, Json]:
        schema = question.response_schema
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
        blocks += [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.args} for c in reply.calls]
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

"""Cohere's Chat, version 2. Its requests are shaped like OpenAI's."""

from collections.abc import Iterable
from typing import Any

from foible.trace.tool_errors import as_text
from foible.wire.api import Layout, server_sent
from foible.wire.openai_chat import OpenAiChat, chat_message, chat_parts
from foible.wire.parts import Growing
from foible.wire.reply import Builder, Reply, Usage, call_of
from foible.wire.values import Json, at, count, in_two, obj, objects, present, string, text_in
from foible.wire.vendors import COHERE


class _Builder(Builder):
    signs_of_end = (b"error", b"message-end")

    def __init__(self) -> None:
        super().__init__()
        self._calls: list[tuple[Json, list[str]]] = []
        self._fields = Growing()
        self._blocks: list[Growing] = []

    def add(self, event: Json) -> None:
        kind, fields = event.get("type"), obj(event.get("delta")) or event
        message = obj(fields.get("message"))
        self.recognised |= bool(message)
        self.pieces.append(string(at(message, "content.text")) or text_in(message.get("content")))
        cited = objects(message.get("citations")) or objects([message.get("citations")])
        self._fields.add({"tool_plan": message.get("tool_plan") or None, "citations": cited or None})
        for block in objects(message.get("content")) or objects([message.get("content")]):
            if kind != "content-delta" or not self._blocks:
                self._blocks.append(Growing())
            self._blocks[-1].add(block)
        entries = message.get("tool_calls")
        for entry in objects(entries) or objects([entries]):
            if kind != "tool-call-delta" or not self._calls:
                self._calls.append((entry, []))
            self._calls[-1][1].append(as_text(at(entry, "function.arguments") or ""))
        if reason := string(fields.get("finish_reason")):
            billed = obj(at(fields, "usage.billed_units") or at(fields, "usage.tokens"))
            self.reply.usage = Usage(count(billed.get("input_tokens")), count(billed.get("output_tokens")))
            self.reply.stop_reason, self.ended = reason, kind == "message-end"
        if fields.get("error"):
            self.fail(fields["error"])

    def parts(self) -> list[Json]:
        blocks = [block.whole() for block in self._blocks]
        return chat_parts(self._fields.whole(), blocks, [entry for entry, _ in self._calls])

    def written(self) -> list[Any]:
        return ["".join(pieces) for _, pieces in self._calls]

    def build(self) -> Reply:
        reply = super().build()
        reply.calls = [
            call_of(at(each, "function.name"), "".join(pieces), each.get("id"))
            for each, pieces in self._calls
        ]
        return reply


class Cohere(OpenAiChat):
    name = "cohere"
    vendor = COHERE
    endings = ("/v2/chat",)
    builder = _Builder
    takes_include_usage = False
    layout = Layout(tools=("tools", "function"), response_schema=("response_format.json_schema",))

    def response(self, reply: Reply, body: Json) -> Json:
        entries = super().response(reply, body)["choices"][0]["message"].get("tool_calls", [])
        fields, blocks, calls = chat_message(reply, entries)
        return {
            "id": reply.id or "",
            "message": fields | present(content=blocks or None, tool_calls=calls or None),
            "finish_reason": reply.stop_reason or ("TOOL_CALL" if calls else "COMPLETE"),
            "usage": {"billed_units": reply.usage.named("input_tokens", "output_tokens")},
        }

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        response = self.response(reply, body)
        message = response.pop("message")
        yield {"type": "message-start", "id": response.pop("id"), "delta": {"message": {"role": "assistant"}}}
        if plan := message.get("tool_plan"):
            yield {"type": "tool-plan-delta", "delta": {"message": {"tool_plan": plan}}}
        for index, block in enumerate(message.get("content", ())):
            kind = "thinking" if "thinking" in block else "text"
            pieces = (("delta", {kind: each}) for each in in_two(block.get(kind)))
            for step, content in (("start", {"type": kind, kind: ""}), *pieces):
                yield {"type": f"content-{step}", "index": index, "delta": {"message": {"content": content}}}
            yield {"type": "content-end", "index": index}
        for index, citation in enumerate(message.get("citations", ())):
            yield {"type": "citation-start", "index": index, "delta": {"message": {"citations": citation}}}
            yield {"type": "citation-end", "index": index}
        for index, call in enumerate(message.get("tool_calls", ())):
            rest = {"function": {"arguments": call["function"]["arguments"]}}
            call["function"]["arguments"] = ""
            yield {"type": "tool-call-start", "index": index, "delta": {"message": {"tool_calls": call}}}
            yield {"type": "tool-call-delta", "index": index, "delta": {"message": {"tool_calls": rest}}}
            yield {"type": "tool-call-end", "index": index}
        yield {"type": "message-end", "delta": response}

    def failure(self, reply: Reply, error: Json, body: Json) -> Json:
        return {"type": "message-end", "delta": {"error": error["message"], "finish_reason": "ERROR"}}

    def framed(self, events: Iterable[Json], path: str) -> tuple[str, bytes]:
        return server_sent(events, named_by="type")

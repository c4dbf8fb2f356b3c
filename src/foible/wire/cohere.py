"""Cohere's Chat, version 2. Its requests are shaped like OpenAI's."""

from collections.abc import Iterable

from foible.trace.tool_errors import as_text
from foible.wire.api import Layout, server_sent
from foible.wire.openai_chat import OpenAiChat
from foible.wire.reply import Builder, Reply, Usage, call_of
from foible.wire.values import Json, at, count, obj, objects, present, string, text_in
from foible.wire.vendors import COHERE


class _Builder(Builder):
    signs_of_end = (b"error", b"message-end")

    def __init__(self) -> None:
        super().__init__()
        self._calls: list[tuple[Json, list[str]]] = []

    def add(self, event: Json) -> None:
        kind, fields = event.get("type"), obj(event.get("delta")) or event
        message = obj(fields.get("message"))
        self.recognised |= bool(message)
        self.pieces.append(string(at(message, "content.text")) or text_in(message.get("content")))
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
        calls = super().response(reply, body)["choices"][0]["message"].get("tool_calls")
        content = [{"type": "text", "text": reply.text}] if reply.text else None
        return {
            "id": reply.id or "",
            "message": present(role="assistant", content=content, tool_calls=calls),
            "finish_reason": reply.stop_reason or ("TOOL_CALL" if calls else "COMPLETE"),
            "usage": {"billed_units": reply.usage.named("input_tokens", "output_tokens")},
        }

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        response = self.response(reply, body)
        message = response.pop("message")
        yield {"type": "message-start", "id": response.pop("id"), "delta": {"message": {"role": "assistant"}}}
        if reply.text:
            yield {
                "type": "content-start",
                "index": 0,
                "delta": {"message": {"content": {"type": "text", "text": ""}}},
            }
            yield {
                "type": "content-delta",
                "index": 0,
                "delta": {"message": {"content": {"text": reply.text}}},
            }
            yield {"type": "content-end", "index": 0}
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

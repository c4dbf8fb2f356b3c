"""Ollama's own API. Its requests for a chat are shaped like OpenAI's."""

from collections.abc import Iterable
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from foible.wire.api import Layout, Question
from foible.wire.openai_chat import OpenAiChat, chat_message, chat_parts
from foible.wire.parts import Growing
from foible.wire.reply import Builder, Reply, Usage, call_of
from foible.wire.values import Json, count, in_two, obj, objects, present, string
from foible.wire.vendors import OLLAMA


class _Builder(Builder):
    signs_of_end = (b"error", b"true")
    must_end = True

    def __init__(self) -> None:
        super().__init__()
        self._fields = Growing()

    def add(self, event: Json) -> None:
        reply = self.reply
        self.recognised |= "done" in event
        reply.model = string(event.get("model")) or reply.model
        message = obj(event.get("message"))
        self.pieces.append(string(message.get("content") or event.get("response")))
        # A context is the whole conversation as tokens, which could not be redacted. This stands in for it.
        own = present(thinking=event.get("thinking"), context=[0] if event.get("context") else None)
        self._fields.add(message or own)
        for entry in objects(message.get("tool_calls")):
            function = obj(entry.get("function"))
            reply.calls.append(call_of(function.get("name"), function.get("arguments"), entry.get("id")))
        if event.get("done"):
            self.ended = True
            reply.stop_reason = string(event.get("done_reason")) or None
            reply.usage = Usage(count(event.get("prompt_eval_count")), count(event.get("eval_count")))
        if event.get("error"):
            self.fail(event["error"])

    def parts(self) -> list[Json]:
        fields = self._fields.whole()
        return chat_parts(fields, [], objects(fields.get("tool_calls")))


class OllamaChat(OpenAiChat):
    name = "ollama"
    vendor = OLLAMA
    endings: ClassVar[tuple[str, ...]] = ("/api/chat",)
    builder = _Builder
    takes_include_usage = False
    layout = Layout(
        system=("system",),
        tools=("tools", "function"),
        response_schema=("format",),
        response_type=("format",),
        incidental=("keep_alive", "context"),
    )

    def request(self, model: str, question: Question) -> tuple[str, Json]:
        chat = question._replace(temperature=None, max_tokens=None, response_schema=None)
        options = present(temperature=question.temperature, num_predict=question.max_tokens)
        own = present(stream=False, options=options or None, format=question.response_schema or None)
        return "/api/chat", super().request(model, chat)[1] | own

    def response(self, reply: Reply, body: Json) -> Json:
        return {
            "model": reply.model,
            "created_at": "1970-01-01T00:00:00Z",
            **self._said(reply),
            "done": True,
            "done_reason": reply.stop_reason or "stop",
            **reply.usage.named("prompt_eval_count", "eval_count"),
        }

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        *early, rest = in_two(reply.text)
        last = self.response(reply, body) | self._said(Reply())
        last.pop("thinking", None)
        for piece in (*(Reply(text=each) for each in early), replace(reply, text=rest)):
            said = self._said(piece)
            said.pop("context", None)
            yield {"model": reply.model, "created_at": last["created_at"], **said, "done": False}
        yield last

    def is_streamed(self, path: str, body: Json) -> bool:
        return body.get("stream") is not False

    def failure(self, reply: Reply, error: Json, body: Json) -> Json:
        return {"error": error["message"]}

    def framed(self, events: Iterable[Json], path: str) -> tuple[str, bytes]:
        return "application/x-ndjson", msgspec.json.Encoder().encode_lines(events)

    def _said(self, reply: Reply) -> Json:
        calls = [present(id=c.id, function={"name": c.name, "arguments": c.args}) for c in reply.calls]
        fields, _, calls = chat_message(reply, calls)
        return {"message": fields | present(content=reply.text, tool_calls=calls or None)}


class OllamaGenerate(OllamaChat):
    name = "ollama-generate"
    endings = ("/api/generate",)
    messages_field = "prompt"

    def _said(self, reply: Reply) -> Json:
        fields = chat_message(reply, [])[0]
        return present(response=reply.text, thinking=fields.get("thinking"), context=fields.get("context"))

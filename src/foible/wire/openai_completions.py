"""OpenAI's older Completions API: one prompt in, its continuation out."""

from collections.abc import Iterable
from typing import ClassVar

from foible.wire.api import Layout
from foible.wire.openai_chat import OpenAiChat, usage_of
from foible.wire.question import Question
from foible.wire.reply import Builder, Reply
from foible.wire.values import Json, obj, objects, present, string


class _Builder(Builder):
    signs_of_end = (b"error", b"[DONE]")
    ends_on_done = True

    def add(self, event: Json) -> None:
        reply = self.reply
        reply.model = string(event.get("model")) or reply.model
        if usage := obj(event.get("usage")):
            reply.usage = usage_of(usage, "prompt_tokens", "completion_tokens")
        for choice in objects(event.get("choices")):
            if not choice.get("index"):
                self.recognised = True
                self.pieces.append(string(choice.get("text")))
                reply.stop_reason = string(choice.get("finish_reason")) or reply.stop_reason
        if event.get("error"):
            self.fail(event["error"])


class OpenAiCompletions(OpenAiChat):
    name = "openai-completions"
    endings: ClassVar[tuple[str, ...]] = ("/completions",)
    builder: ClassVar[type[Builder]] = _Builder
    messages_field = "prompt"
    layout = Layout(incidental=("stream_options", "user"))
    is_asked = False

    def request(self, model: str, question: Question) -> tuple[str, Json]:
        limits = present(temperature=question.temperature, max_tokens=question.max_tokens)
        return "/v1/completions", {"model": model, "prompt": question.prompt, **limits}

    def response(self, reply: Reply, body: Json) -> Json:
        choice = {"index": 0, "text": reply.text, "finish_reason": reply.stop_reason or "stop"}
        return super().response(reply, body) | {"object": "text_completion", "choices": [choice]}

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        return [self.response(reply, body)]

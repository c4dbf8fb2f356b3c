"""Amazon Bedrock's InvokeModel, which carries each maker's own format. The model's name says which."""

import re
from base64 import b64encode
from collections.abc import Iterable
from typing import ClassVar

import msgspec

from foible.wire import event_stream
from foible.wire.anthropic import Anthropic
from foible.wire.api import Api
from foible.wire.bedrock_converse import MODEL_IN_PATH, BedrockConverse
from foible.wire.openai_chat import OpenAiChat
from foible.wire.openai_completions import OpenAiCompletions
from foible.wire.reader import ReplyReader
from foible.wire.reply import Builder, Reply, Usage
from foible.wire.values import Json, count, string
from foible.wire.vendors import BEDROCK

_OTHER_WORK = re.compile("embed|rerank|image|canvas|reel|sonic")


class _Invoked(Api):
    vendor = BEDROCK
    endings: ClassVar[tuple[str, ...]] = ("/invoke", "/invoke-with-response-stream")
    model_in_path = MODEL_IN_PATH
    is_asked = False
    models: ClassVar[str]
    """A pattern for their names."""

    def takes(self, route: str) -> bool:
        model = (self.model_of(route, {}) or "") if route.endswith(self.endings) else ""
        return bool(re.search(self.models, model)) and not _OTHER_WORK.search(model)

    def reader(self, status: int = 200) -> ReplyReader:
        return event_stream.EventStreamReader(self.builder(), status)

    def is_streamed(self, path: str, body: Json) -> bool:
        return path.partition("?")[0].endswith("-stream")

    def framed(self, events: Iterable[Json], path: str) -> tuple[str, bytes]:
        return event_stream.framed(
            ("chunk", {"bytes": b64encode(msgspec.json.encode(e)).decode()}) for e in events
        )


class _Claude(_Invoked, Anthropic):
    name = "bedrock-anthropic"
    # The name of a profile hides its model, which is nearly always Claude.
    models = r"anthropic\.|application-inference-profile/"


class _Nova(_Invoked, BedrockConverse):
    name = "bedrock-nova"
    models = r"amazon\.nova"


class _Chat(_Invoked, OpenAiChat):
    name = "bedrock-chat"
    models = r"(?:openai|qwen|ai21|google|nvidia|moonshot\w*|minimax|writer|zai)\.|deepseek\.v"


class _LlamaBuilder(Builder):
    def add(self, event: Json) -> None:
        self.recognised |= "generation" in event
        self.pieces.append(string(event.get("generation")))
        usage = self.reply.usage
        given, produced = count(event.get("prompt_token_count")), count(event.get("generation_token_count"))
        self.reply.usage = Usage(given or usage.input, produced or usage.output)
        self.reply.stop_reason = string(event.get("stop_reason")) or self.reply.stop_reason
        if event.get("error"):
            self.fail(event["error"])


class _Llama(_Invoked, OpenAiCompletions):
    name = "bedrock-llama"
    models = r"meta\.llama"
    builder = _LlamaBuilder

    def response(self, reply: Reply, body: Json) -> Json:
        counts = reply.usage.named("prompt_token_count", "generation_token_count")
        return {"generation": reply.text, "stop_reason": reply.stop_reason or "stop", **counts}


FORMATS = (_Claude(), _Nova(), _Chat(), _Llama())

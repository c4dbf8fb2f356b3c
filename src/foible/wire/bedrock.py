"""Amazon Bedrock: Converse, and InvokeModel, which carries the format of the model's maker."""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar
from urllib.parse import quote

import msgspec

from foible.trace.decode import parse_args
from foible.trace.tool_errors import as_text
from foible.wire.anthropic import Anthropic, closed_schema
from foible.wire.api import Api, Layout, Question
from foible.wire.openai_chat import OpenAiChat, OpenAiCompletions
from foible.wire.parts import Growing, filled
from foible.wire.reader import INVOCATION_METRICS, EventStreamReader, ReplyReader, event_frames
from foible.wire.reply import Builder, Metered, Reply, Turn, Usage, call_of, hosted_call
from foible.wire.values import Json, at, count, in_two, obj, objects, present, string, total
from foible.wire.vendors import BEDROCK

_STREAMED_FIELDS = {"toolUse": "input", "toolResult": "content", "image": "source"}
_MODELS_OWN = ("additionalModelResponseFields",)
_TRACE = ("trace",)
"""It holds timings, so it is kept only where a guardrail stopped the reply."""


def _text(blocks: Any) -> str:
    """A guardrail's and a citation's text lies one level down."""
    return "".join(
        string(block.get("text") or at(block, "guardContent.text.text"))
        + _text(at(block, "citationsContent.content"))
        for block in objects(blocks)
    )


def _result(blocks: Any) -> Any:
    parts = objects(blocks)
    if len(parts) == 1 and "json" in parts[0]:
        return parts[0]["json"]
    return _text(parts) if all("text" in part for part in parts) else blocks


def _in_pieces(block: Json) -> tuple[Json, list[Json]]:
    """How a stream opens a block, if it does, and its deltas."""
    for kind, field in _STREAMED_FIELDS.items():
        if kind in block:
            start = dict(obj(block[kind]))
            value = start.pop(field, None)
            delta = value if kind == "toolResult" else {field: as_text(value) if kind == "toolUse" else value}
            return {kind: start}, [{kind: delta}]
    if thought := obj(at(block, "reasoningContent.reasoningText")):
        return {}, [{"reasoningContent": {name: value}} for name, value in thought.items()]
    if cited := obj(block.get("citationsContent")):
        return {}, [{"text": _text([block])}, *({"citation": c} for c in objects(cited.get("citations")))]
    return {}, [block | {"text": each} for each in in_two(block["text"])] if "text" in block else [block]


def _of_pieces(block: Json) -> Json:
    """The inverse of `_in_pieces`, given their sum."""
    if written := string(at(block, "toolUse.input")):
        return {"toolUse": block["toolUse"] | {"input": parse_args(written)}}
    if (thought := obj(block.get("reasoningContent"))).keys() & {"text", "signature"}:
        return {"reasoningContent": {"reasoningText": {"text": "", **thought}}}
    if cited := block.get("citations"):
        return {"citationsContent": {"content": [{"text": block.get("text", "")}], "citations": cited}}
    return block


class ConverseBuilder(Builder):
    signs_of_end = (b"error", b"metadata")

    def __init__(self) -> None:
        super().__init__()
        self._whole: list[Json] = []
        self._streamed: defaultdict[int | None, Growing] = defaultdict(Growing)

    def add(self, event: Json) -> None:
        self.recognised |= "messageStart" in event or "output" in event
        blocks = objects(at(event, "output.message.content"))
        self.pieces.append(_text(blocks) or string(at(event, "contentBlockDelta.delta.text")))
        self._whole += blocks
        if piece := obj(event.get("contentBlockStart") or event.get("contentBlockDelta")):
            self._add_piece(
                count(piece.get("contentBlockIndex")), obj(piece.get("start") or piece.get("delta"))
            )
        if reason := string(event.get("stopReason") or at(event, "messageStop.stopReason")):
            self.reply.stop_reason = reason
        self.keep(obj(event.get("messageStop")) or event, _MODELS_OWN)
        if self.reply.stop_reason == "guardrail_intervened":
            self.keep(obj(event.get("metadata")) or event, _TRACE)
        if usage := obj(event.get("usage") or at(event, "metadata.usage")):
            # Nova's own format has the second spelling.
            read, written = (
                count(usage.get(f"cache{use}InputTokens", usage.get(f"cache{use}InputTokenCount")))
                for use in ("Read", "Write")
            )
            metered = Metered("aws", "default", {"usage": usage}) if usage.get("cacheDetails") else None
            given = total(usage.get("inputTokens"), read, written)
            self.reply.usage = Usage(given, count(usage.get("outputTokens")), read, written, metered)
        self.ended = "metadata" in event and bool(self.reply.stop_reason)
        if event.get("error"):
            self.fail(event["error"])

    def _add_piece(self, index: int | None, piece: Json) -> None:
        if type(piece.get("toolResult")) is list:
            piece = {"toolResult": {"content": piece["toolResult"]}}
        elif "citation" in piece:
            piece = {"citations": [piece["citation"]]}
        self._streamed[index].add(piece)

    def parts(self) -> list[Json]:
        return self._whole + [_of_pieces(block.whole()) for block in self._streamed.values()]

    def build(self) -> Reply:
        reply, blocks = super().build(), self.parts()
        results = {
            string(at(b, "toolResult.toolUseId")): obj(b["toolResult"]) for b in blocks if "toolResult" in b
        }
        for use in objects([block.get("toolUse") for block in blocks]):
            call = use.get("name"), use.get("input") or None, use.get("toolUseId")
            result = results.get(string(use.get("toolUseId")), {})
            if result or use.get("type") == "server_tool_use":
                content = _result(result["content"]) if result.get("content") else None
                error = result.get("status") == "error" and (content or "the tool failed")
                reply.hosted.append(hosted_call(*call, content, error))
            else:
                reply.calls.append(call_of(*call))
        return reply


class _Bedrock(Api):
    vendor = BEDROCK
    model_in_path = re.compile(r"(?<=/model/)[^?]+(?=/(?:converse|invoke)[a-z-]*(?:\?|$))")

    def reader(self, status: int = 200) -> ReplyReader:
        return EventStreamReader(self.builder(), status)

    def is_streamed(self, path: str, body: Json) -> bool:
        return path.partition("?")[0].endswith("-stream")


class BedrockConverse(_Bedrock):
    name = "bedrock-converse"
    endings: ClassVar[tuple[str, ...]] = ("/converse", "/converse-stream")
    builder = ConverseBuilder
    layout = Layout(
        system=("system",),
        tools=("toolConfig", "tools", "toolSpec", "systemTool"),
        tool_schema=("inputSchema.json",),
        incidental=("requestMetadata",),
    )

    def takes(self, route: str) -> bool:
        return route.endswith(self.endings) and "/model/" in route

    def turns(self, message: Json) -> Iterator[Turn]:
        blocks = objects(message.get("content"))
        if message.get("role") == "assistant":
            uses = objects([block.get("toolUse") for block in blocks])
            ran = [at(block, "toolResult.toolUseId") for block in blocks if "toolResult" in block]
            calls = [
                call_of(u.get("name"), u.get("input"), u.get("toolUseId"))
                for u in uses
                if u.get("type") != "server_tool_use" and u.get("toolUseId") not in ran
            ]
            yield Turn("assistant", _text(blocks), calls)
            return
        results = objects([block.get("toolResult") for block in blocks])
        for result in results:
            call_id, failed = string(result.get("toolUseId")) or None, result.get("status") == "error"
            yield Turn("tool", id=call_id, result=_result(result.get("content")), failed=failed)
        if (text := _text(blocks)) or not results:
            yield Turn("user", text)

    def request(self, model: str, question: Question) -> tuple[str, Json]:
        specs = [tool.declared("inputSchema") for tool in question.tools]
        tools = [{"toolSpec": spec | {"inputSchema": {"json": spec["inputSchema"]}}} for spec in specs]
        schema = {
            "jsonSchema": {"name": "answer", "schema": as_text(closed_schema(question.response_schema))}
        }
        return f"/model/{quote(model, safe='')}/converse", present(
            messages=[
                {"role": each["role"], "content": [{"text": each["content"]}]} for each in question.messages()
            ],
            system=[{"text": question.system}] if question.system else None,
            inferenceConfig=present(temperature=question.temperature, maxTokens=question.max_tokens) or None,
            toolConfig={"tools": tools} if tools else None,
            outputConfig={"textFormat": {"type": "json_schema", "structure": schema}}
            if question.response_schema
            else None,
        )

    def response(self, reply: Reply, body: Json) -> Json:
        words: list[Json] = [{"text": reply.text}] if reply.text else []
        uses = [{"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.args}} for c in reply.calls]
        return {
            "output": {"message": {"role": "assistant", "content": filled(reply.content, words, uses)}},
            "stopReason": reply.stop_reason or ("tool_use" if reply.calls else "end_turn"),
            "usage": reply.usage.named("inputTokens", "outputTokens", "totalTokens"),
            "metrics": {"latencyMs": 0},
            **reply.detailed(_MODELS_OWN + _TRACE),
        }

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        response = self.response(reply, body)
        yield {"messageStart": {"role": "assistant"}}
        for index, block in enumerate(response["output"]["message"]["content"]):
            place = {"contentBlockIndex": index}
            start, deltas = _in_pieces(block)
            if start:
                yield {"contentBlockStart": {"start": start, **place}}
            yield from ({"contentBlockDelta": {"delta": delta, **place}} for delta in deltas)
            yield {"contentBlockStop": place}
        yield {"messageStop": {"stopReason": response["stopReason"], **reply.detailed(_MODELS_OWN)}}
        yield {
            "metadata": {"usage": response["usage"], "metrics": response["metrics"], **reply.detailed(_TRACE)}
        }

    def framed(self, events: Iterable[Json], path: str) -> tuple[str, bytes]:
        return event_frames(named for event in events for named in event.items())


_OTHER_WORK = re.compile("embed|rerank|image|canvas|reel|sonic")


class _Invoked(_Bedrock):
    endings: ClassVar[tuple[str, ...]] = ("/invoke", "/invoke-with-response-stream")
    models: ClassVar[str]
    """A pattern for their names."""
    # Here `anthropic_beta` is a field of the body.
    header_fields: ClassVar[Mapping[str, str]] = {
        "x-amzn-bedrock-guardrailidentifier": "guardrailIdentifier",
        "x-amzn-bedrock-guardrailversion": "guardrailVersion",
    }

    def takes(self, route: str) -> bool:
        model = (self.model_of(route, {}) or "") if route.endswith(self.endings) else ""
        return bool(re.search(self.models, model)) and not _OTHER_WORK.search(model)

    def respond(self, reply: Reply, path: str, body: Json) -> tuple[str, bytes]:
        """Bedrock adds its own token counts to a stream's last event, and SDKs read those."""
        if reply.error or not self.is_streamed(path, body):
            return super().respond(reply, path, body)
        *events, last = self.stream(reply, body)
        counts = reply.usage.named("inputTokenCount", "outputTokenCount")
        metrics = counts | {"invocationLatency": 0, "firstByteLatency": 0}
        return self.framed([*events, last | {INVOCATION_METRICS: metrics}], path)

    def framed(self, events: Iterable[Json], path: str) -> tuple[str, bytes]:
        """Bedrock's own exceptions have frames to themselves. The model's errors are ordinary events."""
        return event_frames(
            ("error", event["error"])
            if string(obj(event.get("error")).get("type")).endswith("Exception")
            else ("chunk", {"bytes": b64encode(msgspec.json.encode(event)).decode()})
            for event in events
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
        reason = None if reply.error else reply.stop_reason or "stop"
        return {"generation": reply.text, "stop_reason": reason, **counts}


INVOKED = (_Claude(), _Nova(), _Chat(), _Llama())

"""Gemini's generateContent, on the developer API and on Vertex."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import groupby
from typing import Any, ClassVar
from urllib.parse import quote

from msgspec.structs import replace

from foible.trace.tool_errors import as_text, error_in
from foible.wire.api import Api, Layout, Question, server_sent
from foible.wire.parts import filled
from foible.wire.reply import Builder, Call, Metered, Reply, Turn, Usage, call_of, hosted_call, price_context
from foible.wire.values import Json, at, count, in_two, obj, objects, present, string, total
from foible.wire.vendors import GEMINI

_PATH_STEP = re.compile(r"""\.([^.\[]+)|\[(\d{1,9})\]|\[['"](.*?)['"]\]""")
_NEEDS_SIGNATURES = re.compile(r"gemini-(?![12]\b)")
_VALUE_FIELDS = ("stringValue", "numberValue", "boolValue")
_DETAILS = ("groundingMetadata", "citationMetadata", "urlContextMetadata", "finishMessage")
_RATINGS = ("safetyRatings",)
"""Their scores are new in every reply, so they are kept only where they blocked it."""


_FIRST_REASONS = "FINISH_REASON_UNSPECIFIED STOP MAX_TOKENS SAFETY RECITATION OTHER"
_LATER_REASONS = "BLOCKLIST PROHIBITED_CONTENT SPII MALFORMED_FUNCTION_CALL"
_ENUMS = {
    "finishReason": f"""{_FIRST_REASONS} LANGUAGE {_LATER_REASONS} IMAGE_SAFETY UNEXPECTED_TOOL_CALL
        TOO_MANY_TOOL_CALLS IMAGE_PROHIBITED_CONTENT IMAGE_OTHER NO_IMAGE IMAGE_RECITATION""",
    "vertexFinishReason": f"{_FIRST_REASONS} {_LATER_REASONS} MODEL_ARMOR",
    "blockReason": "BLOCK_REASON_UNSPECIFIED SAFETY OTHER BLOCKLIST PROHIBITED_CONTENT",
    "outcome": "OUTCOME_UNSPECIFIED OUTCOME_OK OUTCOME_FAILED OUTCOME_DEADLINE_EXCEEDED",
    "modality": "MODALITY_UNSPECIFIED TEXT IMAGE VIDEO AUDIO DOCUMENT",
    "trafficType": "ON_DEMAND ON_DEMAND PROVISIONED_THROUGHPUT ON_DEMAND_PRIORITY ON_DEMAND_FLEX",
}
"""The names in the order of their numbers, for which Google's REST clients ask."""


def _named(value: Any, enum: str) -> str:
    if type(value) is not int or not value:
        return string(value)
    names = _ENUMS[enum].split()
    return names[value] if 0 < value < len(names) else "OTHER"


def _configured(*fields: str) -> tuple[str, ...]:
    return tuple(
        f"{config}.{field}" for config in ("generationConfig", "generation_config") for field in fields
    )


def _text(parts: list[Json]) -> str:
    return "".join(string(part.get("text")) for part in parts if not part.get("thought"))


def _whole(parts: Iterable[Any]) -> list[Any]:
    """Neighbouring pieces of one text or thought as one part, since a value may lie across two of them."""
    rows: list[tuple[Any, list[str]]] = []
    for part in parts:
        text = obj(part).get("text")
        if rows and rows[-1][1] and type(text) is str and _goes_on(rows[-1][0], part):
            rows[-1][0].update(part)
            rows[-1][1].append(text)
        else:
            rows.append((dict(part), [text]) if text and type(text) is str else (part, []))
    return [part | {"text": "".join(texts)} if texts else part for part, texts in rows]


def _goes_on(last: Json, part: Json) -> bool:
    """A part has room for one signature. One that comes with no text stands alone."""
    more = part.keys() - {"text", "thought"}
    if not part["text"]:
        return part.keys() == {"text"}
    return bool(last.get("thought")) == bool(part.get("thought")) and more.isdisjoint(last)


def _is_models(message: Any) -> bool:
    return obj(message).get("role") == "model" and type(message.get("parts", [])) is list


def _function_call(part: Json) -> Any:
    # Requests may spell fields either way.
    return part.get("functionCall", part.get("function_call"))


def _field(part: Json, name: str, as_python_spells_it: str) -> Json:
    return obj(part.get(name) or part.get(as_python_spells_it))


def _add_partial_argument(args: Json, piece: Json) -> None:
    """Vertex streams arguments as values at JSON paths, and a long string in several pieces."""
    steps = [int(n) if n else a or b for a, n, b in _PATH_STEP.findall(string(piece.get("jsonPath")))]
    value = next((piece[field] for field in _VALUE_FIELDS if field in piece), None)
    node: Any = args
    for position, step in enumerate(steps, 1):
        if type(node) is list and step == len(node):
            node.append(None)
        elif type(node) is dict and type(step) is str:
            node.setdefault(step, None)
        elif not (type(node) is list and type(step) is int and step < len(node)):
            return
        if position == len(steps):
            is_more_text = type(value) is str and type(node[step]) is str
            node[step] = node[step] + value if is_more_text else value
        elif node[step] is None:
            node[step] = [] if type(steps[position]) is int else {}
        node = node[step]


def gemini_usage(usage: Json, tier: Any) -> Usage:
    given = count(usage.get("promptTokenCount"))
    produced = total(usage.get("candidatesTokenCount"), usage.get("thoughtsTokenCount"))
    # The API leaves out a count that is zero.
    if produced is None and given is not None and "totalTokenCount" in usage:
        produced = 0
    context = price_context(service_tier=string(tier).lower().removeprefix("on_demand_"))
    details = [part for parts in usage.values() for part in objects(parts)]
    for part in details:
        part["modality"] = _named(part.get("modality"), "modality")
    modalities = {part["modality"] for part in details}
    is_plain = not (context or usage.get("toolUsePromptTokenCount") or modalities - {"TEXT"})
    metered = None if is_plain else Metered("google", "default", {"usageMetadata": usage}, context)
    return Usage(given, produced, count(usage.get("cachedContentTokenCount")), None, metered)


class _Builder(Builder):
    def __init__(self) -> None:
        super().__init__()
        self._usage: Json = {}
        self._is_vertex = False
        self._open_call: Call | None = None
        self._parts: list[Json] = []

    def add(self, event: Json) -> None:
        reply = self.reply
        reply.model = string(event.get("modelVersion")) or reply.model
        self._usage |= obj(event.get("usageMetadata"))
        self.recognised |= bool(objects(event.get("candidates")))
        self._is_vertex |= "createTime" in event or "trafficType" in self._usage
        if reason := _named(at(event, "promptFeedback.blockReason"), "blockReason"):
            reply.stop_reason, reply.error_codes = reason, {"blockReason": reason}
            reply.refused = self.recognised = True
        for candidate in objects(event.get("candidates")):
            if not candidate.get("index"):
                self._add_candidate(candidate)
                break
        if event.get("error"):
            self.fail(event["error"])

    def _add_candidate(self, candidate: Json) -> None:
        parts = objects(obj(candidate.get("content")).get("parts"))
        self.pieces.append(_text(parts))
        for part in parts:
            begun = len(self.reply.calls)
            if (function := _function_call(part)) is not None:
                self._add_call(obj(function))
            else:
                self._add_hosted(part)
            if function is None or len(self.reply.calls) > begun:
                self._parts.append(part)
        is_blocked = any(each.get("blocked") for each in objects(candidate.get("safetyRatings")))
        self.keep(candidate, _DETAILS + _RATINGS * is_blocked)
        if queries := at(candidate, "groundingMetadata.webSearchQueries"):
            others = [call for call in self.reply.hosted if getattr(call, "name", "") != "google_search"]
            self.reply.hosted = [*others, hosted_call("google_search", {"queries": queries})]
        enum = "vertexFinishReason" if self._is_vertex else "finishReason"
        if reason := _named(candidate.get("finishReason"), enum):
            self.reply.stop_reason = reason

    def _add_hosted(self, part: Json) -> None:
        hosted = self.reply.hosted
        if code := _field(part, "executableCode", "executable_code"):
            hosted.append(hosted_call("code_execution", {"code": code.get("code")}))
        elif (ran := _field(part, "codeExecutionResult", "code_execution_result")) and hosted:
            hosted[-1].result = ran.get("output")
            if (outcome := _named(ran.get("outcome"), "outcome")) not in ("", *_ENUMS["outcome"].split()[:2]):
                hosted[-1].error = outcome
        elif call := _field(part, "toolCall", "tool_call"):
            name = call.get("toolName") or string(call.get("toolType") or call.get("tool_type")).lower()
            hosted.append(hosted_call(name, call.get("args"), call.get("id")))
        elif given := _field(part, "toolResponse", "tool_response"):
            for each in hosted:
                if each.id == given.get("id") and each.result is None:
                    each.result, each.error = given.get("response"), error_in(given.get("response"))
                    break

    def _add_call(self, function: Json) -> None:
        call = self._open_call
        if function.get("name") and not (call and call.id and call.id == function.get("id")):
            call = call_of(function["name"], function.get("args"), function.get("id"))
            self.reply.calls.append(call)
        if call:
            for piece in objects(function.get("partialArgs")):
                _add_partial_argument(call.args, piece)
        self._open_call = call if function.get("willContinue") else None

    def parts(self) -> list[Json]:
        return _whole(self._parts)

    def build(self) -> Reply:
        reply = super().build()
        tier = string(self._usage.get("serviceTier")) or _named(self._usage.get("trafficType"), "trafficType")
        reply.usage = gemini_usage(self._usage, tier)
        return reply


class Gemini(Api):
    name = "gemini"
    vendor = GEMINI
    endings: ClassVar[tuple[str, ...]] = (
        ":generateContent",
        ":streamGenerateContent",
        "%3AgenerateContent",
        "%3AstreamGenerateContent",
    )
    builder = _Builder
    layout = Layout(
        system=("systemInstruction", "system_instruction"),
        tools=("tools", "functionDeclarations", "function_declarations"),
        tool_schema=("parameters", "parametersJsonSchema", "parameters_json_schema"),
        response_schema=_configured(
            "responseSchema", "response_schema", "responseJsonSchema", "response_json_schema"
        ),
        response_type=_configured("responseMimeType", "response_mime_type"),
        incidental=("labels", "continuationToken"),
    )
    messages_field = "contents"
    continuation_field = "continuationToken"
    model_in_path = re.compile(r"(?<=/)[^/?]+(?=(?::|%3A)(?:streamG|g)enerateContent)")

    def split(self, body: Json) -> tuple[Json, list[Any]]:
        """google-genai's chat sends each chunk of a streamed reply back as a message of its own."""
        setup, sent = super().split(body)
        messages: list[Any] = []
        for is_models, group in groupby(sent, _is_models):
            row = list(group)
            parts = _whole(part for each in row for part in each.get("parts", [])) if is_models else None
            messages += [row[0] | {"parts": parts}] if parts else row
        return setup, messages

    def turns(self, message: Json) -> Iterator[Turn]:
        parts = objects(message.get("parts")) or objects([message.get("parts")])
        if message.get("role") == "model":
            functions = objects([_function_call(part) for part in parts])
            calls = [call_of(f["name"], f.get("args"), f.get("id")) for f in functions if f.get("name")]
            yield Turn("assistant", _text(parts), calls)
            return
        responses = objects([part.get("functionResponse", part.get("function_response")) for part in parts])
        for response in responses:
            result = response.get("response")
            # A result must be an object, so SDKs wrap what the function returned.
            wrapper = obj(result)
            if len(wrapper) == 1 and error_in(returned := wrapper.get("result", wrapper.get("output"))):
                result = returned
            call_id, name = string(response.get("id")), string(response.get("name"))
            yield Turn("tool", id=call_id or None, name=name or None, result=result)
        if (text := _text(parts)) or not responses:
            yield Turn("user", text)

    def history_for(self, model: str, messages: list[Any]) -> list[Any]:
        """From Gemini 3 on, the first call of a step must be signed. Google gives this stand-in."""
        if not _NEEDS_SIGNATURES.search(model):
            return messages
        messages = deepcopy(messages)
        for message in objects(messages):
            calls = [part for part in objects(message.get("parts")) if _function_call(part)]
            if calls and "thought_signature" not in calls[0]:
                calls[0].setdefault("thoughtSignature", "skip_thought_signature_validator")
        return messages

    def request(self, model: str, question: Question) -> tuple[str, Json]:
        resource = model if model.startswith(("models/", "tunedModels/")) else f"models/{model}"
        functions = [tool.declared("parametersJsonSchema") for tool in question.tools]
        config = present(
            temperature=question.temperature,
            maxOutputTokens=question.max_tokens,
            responseMimeType="application/json" if question.response_schema else None,
            responseJsonSchema=question.response_schema or None,
        )
        return f"/v1beta/{quote(resource)}:generateContent", present(
            contents=[
                {"role": "user" if each["role"] == "user" else "model", "parts": [{"text": each["content"]}]}
                for each in question.messages()
            ],
            systemInstruction={"parts": [{"text": question.system}]} if question.system else None,
            tools=[{"functionDeclarations": functions}] if functions else None,
            generationConfig=config or None,
        )

    def response(self, reply: Reply, body: Json) -> Json:
        calls = [{"functionCall": present(id=c.id, name=c.name, args=c.args)} for c in reply.calls]
        parts = filled(reply.content, [{"text": reply.text}] if reply.text else [], calls)
        content = {"role": "model", "parts": parts} if parts else None
        reason = None if reply.error else reply.stop_reason or "STOP"
        details = reply.detailed(_DETAILS + _RATINGS)
        said: Json = {"candidates": [present(content=content, finishReason=reason, index=0) | details]}
        return {
            **({"promptFeedback": reply.error_codes} if "blockReason" in reply.error_codes else said),
            "usageMetadata": reply.usage.named("promptTokenCount", "candidatesTokenCount", "totalTokenCount"),
            "modelVersion": reply.model,
            "responseId": reply.id or "",
        }

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        # Where a reply has other parts, those say how its words are laid out.
        *early, rest = [reply.text] if reply.content else in_two(reply.text)
        opening = (
            {"candidates": [{"content": {"role": "model", "parts": [{"text": e}]}, "index": 0}]}
            for e in early
        )
        return [*opening, self.response(replace(reply, text=rest), body)]

    def is_streamed(self, path: str, body: Json) -> bool:
        return "streamGenerateContent" in path

    def framed(self, events: Iterable[Json], path: str) -> tuple[str, bytes]:
        return server_sent(events) if "alt=sse" in path else ("application/json", as_text(events).encode())

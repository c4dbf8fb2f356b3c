"""Gemini's Interactions API."""

from collections.abc import Iterable, Iterator
from typing import Any

from foible.trace.decode import parse_args
from foible.trace.tool_errors import as_text
from foible.wire.api import Api, Layout, server_sent
from foible.wire.gemini import gemini_usage
from foible.wire.parts import filled, joined
from foible.wire.reply import Builder, Call, Reply, Turn, call_of, hosted_call, namespaced
from foible.wire.values import Json, count, in_two, obj, objects, result_in, string, text_in
from foible.wire.vendors import GEMINI

_CONTENT = ("text", "image", "audio", "video", "document")
_COUNTS = {
    "total_input_tokens": "promptTokenCount",
    "total_output_tokens": "candidatesTokenCount",
    "total_thought_tokens": "thoughtsTokenCount",
    "total_cached_tokens": "cachedContentTokenCount",
    "total_tool_use_tokens": "toolUsePromptTokenCount",
}
_BY_MODALITY = {
    "input_tokens_by_modality": "promptTokensDetails",
    "output_tokens_by_modality": "candidatesTokensDetails",
    "cached_tokens_by_modality": "cacheTokensDetails",
}


def _call(step: Json) -> Call:
    return call_of(step.get("name"), step.get("arguments"), step.get("id"))


def _said(step: Json) -> str:
    return text_in([step] if step.get("type") == "text" else step.get("content"))


def _as_generate_content(usage: Json) -> Json:
    """genai-prices reads Gemini's counts under their older names."""
    counts = {name: usage[field] for field, name in _COUNTS.items() if field in usage}
    for field, name in _BY_MODALITY.items():
        parts = objects(usage.get(field))
        counts[name] = [
            {"modality": string(p.get("modality")).upper(), "tokenCount": p.get("tokens")} for p in parts
        ]
    return counts


def _in_pieces(step: Json) -> tuple[Json, list[Json]]:
    """How a stream opens a step, and its deltas."""
    kind = step.get("type")
    if kind == "function_call":
        arguments = {"type": "arguments_delta", "arguments": as_text(step["arguments"])}
        return step | {"arguments": {}}, [arguments]
    if kind == "thought":
        deltas = [{"type": "thought_summary", "content": part} for part in objects(step.get("summary"))]
        signed = (
            [{"type": "thought_signature", "signature": step["signature"]}] if "signature" in step else []
        )
        return {"type": kind}, deltas + signed
    if kind != "model_output":
        return step, [step]
    deltas = []
    for part in map(dict, objects(step.get("content"))):
        notes = part.pop("annotations", None)
        deltas += [part | {"text": each} for each in in_two(part["text"])] if "text" in part else [part]
        deltas += [{"type": "text_annotation_delta", "annotations": notes}] if notes else []
    return {"type": kind}, deltas


def _of_pieces(start: Json, deltas: list[Json]) -> Json:
    """The inverse of `_in_pieces`."""
    step, written = dict(start), list[str]()
    field = "summary" if step.get("type") == "thought" else "content"
    parts = [step] if step.get("type") == "text" else objects(step.get(field))
    for delta in deltas:
        kind = delta.get("type")
        if kind == "arguments_delta":
            written.append(string(delta.get("arguments")))
        elif kind in (*_CONTENT, "thought_summary"):
            parts.append(obj(delta.get("content")) or delta)
        elif kind == "text_annotation_delta" and parts:
            notes = objects(parts[-1].get("annotations")) + objects(delta.get("annotations"))
            parts[-1] = parts[-1] | {"annotations": notes}
        elif kind in (step.get("type"), "thought_signature"):
            step |= delta | {"type": step.get("type")}
    if any(written):
        step["arguments"] = parse_args("".join(written))
    if step.get("type") == "text":
        step = {"type": "model_output"}
    return step | {field: joined(parts)} if parts and (deltas or field not in step) else step


class _Builder(Builder):
    signs_of_end = (b"error", b"interaction.complete")

    def __init__(self) -> None:
        super().__init__()
        self._steps: dict[Any, tuple[Json, list[Json]]] = {}

    def add(self, event: Json) -> None:
        kind, index = string(event.get("event_type")), count(event.get("index"))
        if kind == "step.start":
            self._steps[index] = obj(event.get("step")), []
        elif kind == "step.delta":
            self._steps.setdefault(index, ({"type": "model_output"}, []))[1].append(obj(event.get("delta")))
        elif event.get("error"):
            self.fail(event["error"])
        elif interaction := obj(event.get("interaction") if kind else "status" in event and event):
            self._add_interaction(interaction, is_last=kind != "interaction.created")
            self.ended = kind.startswith("interaction.complete")

    def _add_interaction(self, interaction: Json, *, is_last: bool) -> None:
        reply, self.recognised = self.reply, True
        reply.id = string(interaction.get("id")) or reply.id
        reply.model = string(interaction.get("model")) or reply.model
        if not is_last:
            return
        reply.stop_reason = string(interaction.get("status")) or None
        reply.usage = gemini_usage(
            _as_generate_content(obj(interaction.get("usage"))), interaction.get("service_tier")
        )
        if steps := objects(interaction.get("steps") or interaction.get("outputs")):
            self._steps = {place: (step, []) for place, step in enumerate(steps)}
        if reply.stop_reason == "failed" and (errors := objects(interaction.get("errors"))):
            self.fail(errors[0])

    def parts(self) -> list[Json]:
        return [_of_pieces(*step) for step in self._steps.values()]

    def build(self) -> Reply:
        steps = self.parts()
        results = {string(step.get("call_id")): step for step in steps}
        for step in steps:
            kind, arguments = string(step.get("type")), step.get("arguments")
            if kind == "model_output":
                self.pieces.append(string(step.get("content")))
                self.pieces += (text_in([part]) for part in objects(step.get("content")))
            elif kind == "function_call":
                self.reply.calls.append(_call(step))
            elif kind.endswith("_call"):
                name = namespaced(step.get("server_name"), step.get("name")) or kind.removesuffix("_call")
                result = results.get(string(step.get("id")) or "-", {})
                error = result.get("is_error") and (result.get("result") or "the tool failed")
                self.reply.hosted.append(
                    hosted_call(name, arguments, step.get("id"), result.get("result"), error)
                )
        return super().build()


class GeminiInteractions(Api):
    name = "gemini-interactions"
    vendor = GEMINI
    endings = ("/interactions",)
    builder = _Builder
    keeps_replies = True
    messages_field = "input"
    continuation_field = "continuation_token"
    layout = Layout(
        system=("system_instruction",),
        response_schema=("response_format.schema",),
        response_type=("response_format.mime_type", "response_mime_type"),
        incidental=("previous_interaction_id", "store", "labels", "continuation_token"),
    )

    def turns(self, message: Json) -> Iterator[Turn]:
        kind, role = message.get("type"), message.get("role")
        if kind == "function_call":
            yield Turn("assistant", calls=[_call(message)])
        elif kind == "function_result":
            call_id, name = string(message.get("call_id")) or None, string(message.get("name")) or None
            failed = message.get("is_error") is True
            yield Turn("tool", id=call_id, name=name, result=result_in(message.get("result")), failed=failed)
        elif kind in ("user_input", "model_output", *_CONTENT) or role:
            parts = [part for part in objects(message.get("content")) if part.get("type") not in _CONTENT]
            if (text := _said(message)) or not parts:
                yield Turn("assistant" if kind == "model_output" or role == "model" else "user", text)
            yield from (turn for part in parts for turn in self.turns(part))

    def link(self, setup: Json) -> str | None:
        return string(setup.get("previous_interaction_id")) or None

    def response(self, reply: Reply, body: Json) -> Json:
        said: list[Json] = [{"type": "model_output", "content": [{"type": "text", "text": reply.text}]}]
        calls = [
            {"type": "function_call", "id": c.id, "name": c.name, "arguments": c.args} for c in reply.calls
        ]
        return {
            "id": reply.id or "",
            "model": reply.model,
            "status": reply.stop_reason or ("requires_action" if calls else "completed"),
            "steps": filled(reply.content, said * bool(reply.text), calls),
            "usage": reply.usage.named("total_input_tokens", "total_output_tokens", "total_tokens"),
        }

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        interaction = self.response(reply, body)
        steps = interaction.pop("steps")
        yield {
            "event_type": "interaction.created",
            "interaction": {"id": interaction["id"], "status": "in_progress"},
        }
        for index, step in enumerate(steps):
            step, deltas = _in_pieces(step)
            yield {"event_type": "step.start", "index": index, "step": step}
            yield from ({"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas)
            yield {"event_type": "step.stop", "index": index}
        yield {"event_type": "interaction.completed", "interaction": interaction}

    def failure(self, reply: Reply, error: Json, body: Json) -> Json:
        return {"event_type": "error", "error": error}

    def framed(self, events: Iterable[Json], path: str) -> tuple[str, bytes]:
        return server_sent(events, named_by="event_type", end=b"event: done\ndata: [DONE]\n\n")

"""OpenAI Responses."""

from collections.abc import Iterator

from foible.wire.api import Api, Layout
from foible.wire.openai_chat import usage_of
from foible.wire.question import Question
from foible.wire.reply import Builder, Call, Reply, Turn, call_of
from foible.wire.values import Json, count, obj, objects, present, result_in, string, text_in
from foible.wire.vendors import OPENAI

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_BUILT_IN_TOOLS = ("computer_call", "local_shell_call", "shell_call", "apply_patch_call")
"""Defined by the provider, but run by the client."""
_RESULTS = tuple(f"{kind}_output" for kind in ("function_call", "custom_tool_call", *_BUILT_IN_TOOLS))
_ENVELOPE = ("type", "id", "call_id", "status", "execution")


def _call(item: Json) -> Call | None:
    kind, call_id = string(item.get("type")), item.get("call_id") or item.get("id")
    if kind in ("function_call", "custom_tool_call"):
        return call_of(item.get("name"), item.get("arguments", item.get("input")), call_id)
    if kind.endswith("_call") and item.get("execution") == "client":
        rest = {field: value for field, value in item.items() if field not in _ENVELOPE}
        return call_of(kind.removesuffix("_call"), item.get("arguments", rest), call_id)
    is_hosted = obj(item.get("environment")).get("type") == "container_reference"
    if kind in _BUILT_IN_TOOLS and not is_hosted:
        arguments = item.get("action") or item.get("operation") or {"actions": item.get("actions")}
        return call_of(kind.removesuffix("_call"), arguments, call_id)
    return None


class _Builder(Builder):
    signs_of_end = (b"error", *(name.encode() for name in _LAST_EVENTS))

    def __init__(self) -> None:
        super().__init__()
        self._output: list[Json] = []
        self._done: dict[int, Json] = {}

    def add(self, event: Json) -> None:
        kind = string(event.get("type"))
        if kind == "response.output_text.delta":
            self.pieces.append(string(event.get("delta")))
        elif kind == "response.output_item.done":
            index = count(event.get("output_index"))
            self._done[len(self._done) if index is None else index] = obj(event.get("item"))
        elif kind in _LAST_EVENTS:
            self._add_response(obj(event.get("response")))
            self.ended = True
        elif kind == "response.created":
            self.recognised = True
            self.reply.model = string(obj(event.get("response")).get("model")) or None
        elif "output" in event and not kind.startswith("response."):
            self._add_response(event)
        elif kind == "error" or (event.get("error") and not kind):
            self.fail(event.get("error") or event)

    def _add_response(self, response: Json) -> None:
        self.recognised = True
        reply = self.reply
        reply.model = string(response.get("model")) or reply.model
        reply.id = string(response.get("id")) or None
        reply.stop_reason = string(response.get("status")) or None
        reply.usage = usage_of(obj(response.get("usage")), "input_tokens", "output_tokens")
        reason = obj(response.get("incomplete_details")).get("reason")
        reply.refused = reason == "content_filter"
        reply.truncated = reply.stop_reason == "incomplete" and not reply.refused
        self._output = objects(response.get("output"))
        if any(obj(response.get("error")).values()) or reply.stop_reason in ("failed", "cancelled"):
            self.fail(response.get("error") or f"the response was {reply.stop_reason}")

    def build(self) -> Reply:
        reply = super().build()
        items = self._output or [self._done[index] for index in sorted(self._done)]
        reply.calls = [call for item in items if (call := _call(item))]
        messages = [item for item in items if item.get("type") == "message"]
        answers = [message for message in messages if message.get("phase") != "commentary"] or messages
        parts = [part for answer in answers for part in objects(answer.get("content"))]
        reply.text = "".join(text_in([part]) for part in parts) or reply.text
        reply.refusal = "".join(string(part.get("refusal")) for part in parts)
        reply.refused |= bool(reply.refusal)
        return reply


class OpenAiResponses(Api):
    name = "openai-responses"
    vendor = OPENAI
    endings = ("/responses",)
    builder = _Builder
    messages_field = "input"
    is_asked = False
    layout = Layout(
        system=("instructions",),
        response_schema=("text.format.schema",),
        response_type=("text.format.type",),
        incidental=("previous_response_id", "conversation"),
    )

    def turns(self, message: Json) -> Iterator[Turn]:
        role = message.get("role")
        if call := _call(message):
            yield Turn("assistant", calls=[call])
        elif message.get("type") in _RESULTS or message.get("execution") == "client":
            yield Turn(
                "tool",
                id=string(message.get("call_id") or message.get("id")) or None,
                result=result_in(message.get("output")),
                failed=message.get("status") == "failed",
            )
        elif role == "assistant" or message.get("type") == "item_reference":
            yield Turn("assistant", text_in(message.get("content")))
        elif role:
            yield Turn("user" if role == "user" else "system", text_in(message.get("content")))

    def link(self, setup: Json) -> str | None:
        stored = setup.get("conversation")
        return string(setup.get("previous_response_id") or obj(stored).get("id") or stored) or None

    def for_replay(self, setup: Json, *, metered: bool) -> Json:
        # A background request is answered with a ticket, not with a reply.
        return {field: value for field, value in setup.items() if field != "background"}

    def runs_remote_tools(self, setup: Json) -> bool:
        """OpenAI asks for approval unless told otherwise."""
        approvals = [t.get("require_approval") for t in objects(setup.get("tools")) if t.get("type") == "mcp"]
        return any(approval == "never" or obj(approval).get("never") for approval in approvals)

    def request(self, model: str, question: Question) -> tuple[str, Json]:
        schema = question.response_schema
        return "/v1/responses", present(
            model=model,
            input=question.messages(),
            instructions=question.system or None,
            temperature=question.temperature,
            max_output_tokens=question.max_tokens,
            tools=[{"type": "function", **tool.declared("parameters")} for tool in question.tools] or None,
            text={"format": {"type": "json_schema", "name": "answer", "schema": schema}} if schema else None,
        )

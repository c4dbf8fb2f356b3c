"""OpenAI Responses."""

from collections.abc import Iterable, Iterator
from typing import Any

from foible.trace.events import ToolCall, ToolResult
from foible.trace.stop_reasons import Stop, meaning_of
from foible.wire.api import Api, Layout, Question
from foible.wire.openai_chat import OpenAiChat, usage_of
from foible.wire.parts import filled
from foible.wire.reply import Builder, Call, Reply, Turn, call_of, hosted_call, namespaced
from foible.wire.values import Json, count, in_two, obj, objects, present, result_in, string, text_in
from foible.wire.vendors import OPENAI

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_BUILT_IN_TOOLS = ("computer_call", "local_shell_call", "shell_call", "apply_patch_call")
"""Defined by the provider, but run by the client."""
_RESULTS = tuple(f"{kind}_output" for kind in ("function_call", "custom_tool_call", *_BUILT_IN_TOOLS))
_MOVED_FIELDS = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}
"""Where those of Chat Completions are here."""
_ENVELOPE = ("type", "id", "call_id", "status", "execution")


def call_in(item: Json) -> Call | None:
    kind, call_id = string(item.get("type")), item.get("call_id") or item.get("id")
    if kind in ("function_call", "custom_tool_call"):
        name = namespaced(item.get("namespace"), item.get("name"))
        return call_of(name, item.get("arguments", item.get("input")), call_id)
    if kind == "mcp_approval_request":
        return call_of(namespaced(item.get("server_label"), item.get("name")), item.get("arguments"), call_id)
    if kind.endswith("_call") and item.get("execution") == "client":
        rest = {field: value for field, value in item.items() if field not in _ENVELOPE}
        return call_of(kind.removesuffix("_call"), item.get("arguments", rest), call_id)
    is_hosted = obj(item.get("environment")).get("type") == "container_reference"
    if kind in _BUILT_IN_TOOLS and not is_hosted:
        arguments = item.get("action") or item.get("operation") or {"actions": item.get("actions")}
        return call_of(kind.removesuffix("_call"), arguments, call_id)
    return None


def referred_to(item: Any) -> str:
    """The id of the item that this one stands for, if it does. The API lets a reference omit its type."""
    is_reference = obj(item).get("type") == "item_reference" or present(**obj(item)).keys() == {"id"}
    return string(item.get("id")) if is_reference else ""


def _hosted(item: Json) -> ToolCall | ToolResult | None:
    kind = string(item.get("type"))
    if not kind.endswith("_call") or call_in(item):
        return None
    name = namespaced(item.get("server_label"), item.get("name")) or kind.removesuffix("_call")
    arguments = (
        item.get("arguments")
        or item.get("action")
        or present(code=item.get("code"), queries=item.get("queries"))
    )
    error = item.get("error") or (item.get("status") == "failed" and "the tool failed")
    call = hosted_call(
        name,
        arguments,
        item.get("id"),
        item.get("output") or item.get("outputs") or item.get("results"),
        error,
    )
    approved = string(item.get("approval_request_id"))
    return ToolResult(id=approved, result=call.result, error=call.error) if approved else call


def listed_annotations(items: list[Any]) -> dict[str, Json]:
    """By the name of each tool that an MCP server listed, its annotations."""
    return {
        namespaced(item.get("server_label"), tool.get("name")): tool["annotations"]
        for item in objects(items)
        if item.get("type") == "mcp_list_tools"
        for tool in objects(item.get("tools"))
        if string(tool.get("name")) and obj(tool.get("annotations"))
    }


def _item(call: Call, body: Json, item_id: str) -> Json:
    """The inverse of `call_in`. The request's tools tell which kind of call it was."""
    tools = objects(body.get("tools"))
    item = {"id": item_id, "call_id": call.id, "status": "completed"}
    namespace, _, name = call.name.partition(".")
    if name and any(tool.get("server_label") == namespace for tool in tools):
        request = {"type": "mcp_approval_request", "id": call.id, "server_label": namespace}
        return request | {"name": name, "arguments": call.arguments}
    if name and (group := next((tool for tool in tools if tool.get("name") == namespace), None)):
        return _item(Call(name, call.args, call.id), group, item_id) | {"namespace": namespace}
    named = next((tool for tool in tools if tool.get("name") == call.name), {})
    built_in = next((tool for tool in tools if string(tool.get("type")).startswith(call.name)), None)
    if named.get("type") == "custom":
        return item | {"type": "custom_tool_call", "name": call.name, "input": call.arguments}
    if named or not built_in:
        return item | {"type": "function_call", "name": call.name, "arguments": call.arguments}
    item["type"] = f"{call.name}_call"
    if item["type"] not in _BUILT_IN_TOOLS:
        return item | {"execution": "client", "arguments": call.args}
    field = "operation" if call.name == "apply_patch" else "action"
    fields = call.args if "actions" in call.args else {field: call.args}
    return item | fields | ({"pending_safety_checks": []} if call.name == "computer" else {})


def _item_events(item: Json) -> Iterator[Json]:
    """Clients build an item from its pieces, starting from an empty one."""
    empty = {field: type(item[field])() for field in ("content", "summary", "arguments") if field in item}
    yield {"type": "response.output_item.added", "item": item | empty | {"status": "in_progress"}}
    for index, part in enumerate(objects(item.get("summary"))):
        place = {"item_id": item.get("id"), "summary_index": index}
        yield {"type": "response.reasoning_summary_part.added", "part": part | {"text": ""}, **place}
        yield {"type": "response.reasoning_summary_text.delta", "delta": part.get("text"), **place}
        yield {"type": "response.reasoning_summary_text.done", "text": part.get("text"), **place}
        yield {"type": "response.reasoning_summary_part.done", "part": part, **place}
    for index, part in enumerate(objects(item.get("content"))):
        kind, field = part.get("type"), "refusal" if "refusal" in part else "text"
        place = {"item_id": item.get("id"), "content_index": index}
        yield {"type": "response.content_part.added", "part": part | {field: ""}, **place}
        for piece in in_two(part.get(field)):
            yield {"type": f"response.{kind}.delta", "delta": piece, "logprobs": [], **place}
        for number, note in enumerate(objects(part.get("annotations"))):
            yield {
                "type": f"response.{kind}.annotation.added",
                "annotation": note,
                "annotation_index": number,
                **place,
            }
        yield {"type": f"response.{kind}.done", field: part.get(field), "logprobs": [], **place}
        yield {"type": "response.content_part.done", "part": part, **place}
    if item.get("type") == "function_call":
        place = {"item_id": item["id"], "name": item["name"]}
        yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"], **place}
        yield {"type": "response.function_call_arguments.done", "arguments": item["arguments"], **place}
    yield {"type": "response.output_item.done", "item": item}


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
        reply.usage = usage_of(
            obj(response.get("usage")), "input_tokens", "output_tokens", response.get("service_tier")
        )
        reason = obj(response.get("incomplete_details")).get("reason")
        reply.refused = meaning_of(string(reason)) is Stop.BLOCKED
        self._output = objects(response.get("output"))
        if any(obj(response.get("error")).values()) or reply.stop_reason in ("failed", "cancelled"):
            self.fail(response.get("error") or f"the response was {reply.stop_reason}")

    def parts(self) -> list[Json]:
        return self._output or [self._done[index] for index in sorted(self._done)]

    def written(self) -> list[Any]:
        return [item.get("arguments") for item in self.parts() if call_in(item)]

    def build(self) -> Reply:
        reply, items = super().build(), self.parts()
        reply.calls = [call for item in items if (call := call_in(item))]
        reply.hosted = [ran for item in items if (ran := _hosted(item))]
        reply.tool_annotations = listed_annotations(items)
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
    keeps_replies = keeps_items = True
    messages_field = "input"
    layout = Layout(
        system=("instructions",),
        response_schema=("text.format.schema",),
        response_type=("text.format.type",),
        incidental=("previous_response_id", "conversation", *OpenAiChat.layout.incidental),
    )

    def turns(self, message: Json) -> Iterator[Turn]:
        role = message.get("role")
        if call := call_in(message):
            yield Turn("assistant", calls=[call])
        elif message.get("type") == "mcp_approval_response":
            if not message.get("approve"):
                yield Turn(
                    "tool", id=string(message.get("approval_request_id")), result="not approved", failed=True
                )
        elif message.get("type") in _RESULTS or message.get("execution") == "client":
            yield Turn(
                "tool",
                id=string(message.get("call_id") or message.get("id")) or None,
                result=result_in(message.get("output")),
                failed=message.get("status") == "failed",
            )
        elif role == "assistant" or referred_to(message):
            yield Turn("assistant", text_in(message.get("content")))
        elif role:
            yield Turn("user" if role == "user" else "system", text_in(message.get("content")))

    def link(self, setup: Json) -> str | None:
        stored = setup.get("conversation")
        return string(setup.get("previous_response_id") or obj(stored).get("id") or stored) or None

    def references(self, setup: Json, messages: list[Any]) -> list[str]:
        return list(filter(None, [string(setup.get("previous_response_id")), *map(referred_to, messages)]))

    def ids_served(self, reply: Reply, body: Json) -> list[str]:
        return [reply.id or "", *(string(item.get("id")) for item in self.response(reply, body)["output"])]

    def request(self, model: str, question: Question) -> tuple[str, Json]:
        schema = question.response_schema
        return "/v1/responses", present(
            model=model,
            input=question.messages(),
            instructions=question.system or None,
            temperature=question.temperature,
            max_output_tokens=question.max_tokens,
            # Unlike Chat Completions, it would store the call, and make every argument required.
            store=False,
            tools=[{"type": "function", "strict": False, **t.declared("parameters")} for t in question.tools]
            or None,
            text={"format": {"type": "json_schema", "name": "answer", "schema": schema}} if schema else None,
        )

    def own_fields(self, extra: Json) -> Json:
        own = dict(extra)
        for old, (group, name) in _MOVED_FIELDS.items():
            if old in own:
                own[group] = obj(own.get(group)) | {name: own.pop(old)}
        return own

    def response(self, reply: Reply, body: Json) -> Json:
        parts: list[Json] = (
            [{"type": "output_text", "text": reply.text, "annotations": []}] if reply.text else []
        )
        parts += [{"type": "refusal", "refusal": reply.refusal}] if reply.refusal else []
        message = {"type": "message", "id": f"msg_{reply.id}", "role": "assistant", "status": "completed"}
        words = [message | {"content": parts}] if parts else []
        calls = [_item(call, body, f"fc_{reply.id}_{n}") for n, call in enumerate(reply.calls)]
        is_cut = reply.stop_reason not in (None, "completed")
        return {
            "id": reply.id or "",
            "object": "response",
            "created_at": 0,
            "model": reply.model,
            "status": "incomplete" if is_cut else "completed",
            "incomplete_details": {"reason": "content_filter" if reply.refused else "max_output_tokens"}
            if is_cut
            else None,
            "output": filled(reply.content, words, calls),
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": reply.usage.named("input_tokens", "output_tokens", "total_tokens")
            | {
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }

    def stream(self, reply: Reply, body: Json) -> Iterable[Json]:
        response = self.response(reply, body)
        begun: Json = response | {"status": "in_progress", "output": [], "usage": None}
        events: list[Json] = [{"type": "response.created", "response": begun}]
        for index, item in enumerate(response["output"]):
            events += [event | {"output_index": index} for event in _item_events(item)]
        events.append({"type": f"response.{response['status']}", "response": response})
        return [event | {"sequence_number": number} for number, event in enumerate(events)]

    def failure(self, reply: Reply, error: Json, body: Json) -> Json:
        """SDKs raise on an error that is nested in an event, and hand the other two forms on."""
        if reply.stop_reason:
            failed: Json = {"status": reply.stop_reason, "error": error, "incomplete_details": None}
            return {"type": "response.failed", "response": self.response(reply, body) | failed}
        return {"type": "error", **({"error": error} if "type" in error else error)}

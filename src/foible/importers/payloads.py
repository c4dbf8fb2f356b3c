"""Finds the messages, question, reply, arguments and result in a span's input and output.

Spans hold the requests and responses of every provider and the message classes of every framework, with
nothing to say which. So these functions go by shape, and return nothing for a shape that they don't know.
"""

import re
from itertools import takewhile
from typing import Any

from msgspec import Struct

from foible.importers.span import Span, tokens_in
from foible.importers.values import Fields, first, folded, mapping, sequence, text
from foible.trace.decode import decoded, parse_args
from foible.trace.tool_errors import as_text, error_in
from foible.wire.values import at, obj, objects

UNKNOWN_TOOL = "unknown"
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot", "agent"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "toolresponse", "functionexecutionresult"), "tool"),
}
_SPEAKER = re.compile(r"(?:^|\n)(system|user|assistant|tool|System|Human|AI|Tool): ")
_TEXT_PARTS = {"text", "inputtext", "outputtext", "refusal"}
_CALL_PARTS = {"toolcall", "tooluse", "functioncall", "function", "customtoolcall", "invalidtoolcall"}
_RESULT_PARTS = {"toolresult", "toolcallresponse"}
_OTHER_PARTS = {
    *("reasoning", "thinking", "redactedthinking", "compaction"),
    *("image", "imageurl", "inputimage", "file", "blob"),
}
_PARTS = _TEXT_PARTS | _CALL_PARTS | _RESULT_PARTS | _OTHER_PARTS
RESPONSES_ITEM = re.compile(r"(?!function|custom)\w+call|mcplisttools|mcpapprovalrequest")
"""The kinds by which the Responses API tells of its own tools."""
CITED = "citations"
"""The kind of a part that stands for them."""
_CITATIONS = ("annotations", "citations", "groundingchunks")
_BESIDE_THE_CONTENT = {*_CITATIONS, "groundingmetadata", "images", "audio", "video", "tooloutputs"}
_CALL_KEYS = ("functioncall", "tooluse")
_RESULT_KEYS = ("functionresponse", "toolresult")
_BESIDE_A_COMPLETION = ("generationinfo", "finishreason", "type", "raw", "additionalkwargs")
"""LangChain's, a provider's and LlamaIndex's fields beside `text`."""
_ITEM_ID = re.compile(r"[a-z]{2,4}_\w")
_ID_KEYS = ("callid", "toolcallid", "tooluseid", "id")


class ToolRequest(Struct, gc=False):
    """A tool call that a model asked for."""

    id: str | None
    name: str
    arguments: Any
    """None where they were not recorded, which some tracers also do for a call that has none."""


class ToolResponse(Struct, gc=False):
    id: str | None
    name: str | None
    value: Any
    failed: bool


class Message(Struct, gc=False):
    role: str
    texts: list[str] = []
    tool_requests: list[ToolRequest] = []
    results: list[ToolResponse] = []
    others: list[Fields] = []
    """Every part that is none of those."""

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


def messages_in(payload: Any, role: str) -> list[Message]:
    """`role` speaks wherever the payload names no speaker."""
    value = decoded(payload)
    if isinstance(value, str):
        return _text_messages(value, role)
    if isinstance(value, dict):
        return _object_messages(value, role)
    if not isinstance(value, list):
        return []
    if len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLES:
        return [_message({"content": value[1]}, _ROLES[value[0]])]
    read = [(item, messages_in(item, role)) for item in value if not isinstance(item, str)]
    if not any(messages for _, messages in read):
        return []
    # Among messages or parts, whatever has a type is one too.
    return [
        message
        for item, messages in read
        for message in messages or ([_lone_part(item, role)] if "type" in obj(item) else [])
    ]


def _lone_part(part: Fields, role: str) -> Message:
    return _message({"content": [part]}, "assistant" if RESPONSES_ITEM.fullmatch(kind_of(part)) else role)


def _text_messages(written: str, role: str) -> list[Message]:
    """Some instrumentation joins a request's messages into one text, each after its speaker."""
    if role == "user" and _SPEAKER.match(written):
        pieces = _SPEAKER.split(written)
        return [
            Message(_ROLES[who.lower()], [said]) for who, said in zip(pieces[1::2], pieces[2::2], strict=True)
        ]
    return [Message(role, [written])] if written.strip() else []


def _object_messages(value: Fields, role: str) -> list[Message]:
    match value:
        # By far the commonest message, and it needs none of what follows.
        case {"role": "system" | "user", "content": str(said)} if said[:1].isalnum():
            return [Message(value["role"], [said])]
    fields = folded(value)
    if carried := first(fields, "genai.event.content", "genai.prompt", "genai.completion"):
        return messages_in(carried, _role(fields.get("role")) or role)
    if "lc" in fields and (path := sequence(fields.get("id"))):
        return messages_in(fields.get("kwargs"), _role(path[-1]) or role)
    if _is_part(fields):
        return [_lone_part(value, role)]
    speaker = _role(fields.get("role")) or _role(fields.get("type"))
    if speaker and not isinstance(fields.get("data"), dict):
        return [_message(fields, speaker)]
    if (inner := _wrapped(fields)) is not None:
        messages = messages_in(inner, speaker or role)
        if messages and "groundingmetadata" in fields:
            messages[-1].others += parts_beside(fields)
        return messages
    return _unattributed(fields, role)


def _unattributed(fields: Fields, role: str) -> list[Message]:
    if not fields.keys().isdisjoint(("content", "parts", "toolcalls", "functioncall")):
        return [_message(fields, "tool" if "toolcallid" in fields else role)]
    if "message" in fields and "finishreason" in fields:
        return [_message({"content": fields["message"]}, role)]
    if "text" in fields and not fields.keys().isdisjoint(_BESIDE_A_COMPLETION):
        return [_message({"content": fields["text"]}, role)]
    return []


def _wrapped(fields: Fields) -> Any:
    """What a request, a response or a framework's state holds its messages in."""
    for key in ("choices", "candidates", "generations"):
        if alternatives := sequence(fields.get(key)):
            return alternatives[0]
    for key in ("messages", "contents", "message", "newmessage", "data"):
        if isinstance(inner := fields.get(key), dict | list) and (key != "data" or "type" in fields):
            return inner
    if isinstance(content := fields.get("content"), dict) and ("parts" in content or "role" in content):
        return content
    # The Responses API, Bedrock's Converse, and wrappers that name a function's argument or result.
    for key in ("output", "outputs", "input"):
        if isinstance(inner := fields.get(key), dict | list) and "content" not in fields:
            return inner
    return None


def kind_of(fields: Fields) -> str:
    return (text(fields, "type") or "").lower().replace("_", "").replace("-", "")


def _role(written: Any) -> str | None:
    """From `user`, `HumanMessage`, `AIMessageChunk`, `MessageRole.USER` and the like."""
    if not isinstance(written, str):
        return None
    if written in _ROLES:
        return _ROLES[written]
    word = written.rpartition(".")[2].lower().replace("-", "").replace("_", "")
    return _ROLES.get(word.removesuffix("chunk").removesuffix("message"))


def _is_part(fields: Fields) -> bool:
    if "role" in fields or (kind_of(fields) == "function" and "content" in fields):
        return False
    bedrock = len(fields) == 1 and not fields.keys().isdisjoint(("text", *_CALL_KEYS, *_RESULT_KEYS))
    kind = kind_of(fields)
    if (
        bedrock
        or kind in _PARTS
        or kind.endswith("calloutput")
        or fields.keys() >= {"toolname", "toolcallid"}
    ):
        return True
    # A model's own JSON can have the type `phone_call`.
    has_ids = "serverlabel" in fields or "callid" in fields or bool(_ITEM_ID.match(text(fields, "id") or ""))
    return has_ids and bool(RESPONSES_ITEM.fullmatch(kind))


def _message(fields: Fields, role: str) -> Message:
    message = Message(role)
    content = said_in(first(fields, "content", "parts", "contents", "blocks", "text", "refusal"))
    if role == "assistant" and "role" in fields and _is_data(content):
        content = as_text(content)
    for part in _parts(content):
        _add_part(message, part)
    for holder in (fields, folded(mapping(fields.get("additionalkwargs")))) if role == "assistant" else ():
        message.others += parts_beside(holder)
        if not message.texts and (said := at(holder, "audio.transcript") or holder.get("refusal")):
            message.texts.append(as_text(said))
    is_providers = any(kind_of(part) == "servertoolcallresponse" for part in message.others)
    asks = "toolcallid" not in fields and any(request.id for request in message.tool_requests)
    if role == "tool" and (asks or is_providers):
        # Koog gives a reply that calls tools the role of the tool, as others do what the provider ran.
        message.role = "assistant"
    elif role == "tool" and not message.results:
        return Message(role, results=[_result({**fields, "content": content})])
    if fields.keys().isdisjoint(("toolcalls", "invalidtoolcalls", "functioncall", "additionalkwargs")):
        return message
    extra = folded(mapping(fields.get("additionalkwargs")))
    listed = sequence(fields.get("toolcalls")) + sequence(fields.get("invalidtoolcalls"))
    listed = (
        listed or sequence(extra.get("toolcalls")) or [fields.get("functioncall"), extra.get("functioncall")]
    )
    # LangChain repeats in `tool_calls` what Anthropic has in the content.
    message.tool_requests = [
        request for call in listed if call and (request := _tool_request(folded(mapping(call))))
    ] or message.tool_requests
    return message


def _is_data(content: Any) -> bool:
    """Some stores decode the JSON that a model wrote."""
    if not content or not isinstance(content, dict) or _is_part(folded(content)):
        return False
    return folded(content).keys().isdisjoint(("parts", "toolcalls", "thought", *_CALL_KEYS))


def parts_beside(fields: Fields) -> list[Fields]:
    """What a message has in fields of its own, as parts. Speech differs each time, so its words stand in."""
    if _BESIDE_THE_CONTENT.isdisjoint(fields):
        return []
    cites = any(map({**fields, **folded(obj(fields.get("groundingmetadata")))}.get, _CITATIONS))
    parts: list[Fields] = [*[{"type": CITED}] * cites, *objects(fields.get("tooloutputs"))]
    for kind in filter(fields.get, ("images", "audio", "video")):
        # Some servers fill the field with blanks.
        if type(file := fields[kind]) is not dict or any(file.values()):
            parts.append({"type": kind, "file": None if at(file, "transcript") else file})
    return parts


def said_in(content: Any) -> Any:
    """Some content is still inside the attributes of the event that carried it."""
    if isinstance(content, dict) and content.keys() <= {"content", "message", "finish_reason", "id", "role"}:
        return first(content, "content", "message") or content
    return content


def _parts(content: Any) -> list[Any]:
    """Attributes hold only strings, so a list of parts can come as JSON. So can a model's own answer."""
    parts = decoded(content) if isinstance(content, str) and content.startswith("[{") else content
    if not isinstance(parts, list):
        return [] if content is None else [content]
    if isinstance(content, str) and not any(_is_part(folded(mapping(part))) for part in parts):
        return [content]
    return parts


def _add_part(message: Message, part: Any) -> None:
    if not isinstance(part, dict):
        if part is not None and (written := as_text(part)).strip():
            message.texts.append(written)
        return
    fields = folded(mapping(part.get("message_content")) or part)
    kind = kind_of(fields)
    # AutoGen's parts have no type.
    if not kind and ("callid" in fields or "arguments" in fields):
        kind = "toolcall" if "arguments" in fields else "toolresult"
    if kind in _RESULT_PARTS or kind.endswith("calloutput") or first(fields, *_RESULT_KEYS):
        message.results.append(_result(folded(mapping(first(fields, *_RESULT_KEYS))) or fields))
    elif kind in _CALL_PARTS or first(fields, *_CALL_KEYS, "toolname"):
        if request := _tool_request(folded(mapping(first(fields, *_CALL_KEYS))) or fields):
            message.tool_requests.append(request)
    elif not fields.get("thought"):
        said = first(fields, "text", "content", "refusal") if not kind or kind in _TEXT_PARTS else None
        # The Assistants API has the words one level down.
        if isinstance(said := obj(said).get("value", said), str):
            message.texts.append(said)
            message.others += parts_beside(fields)
        elif said or kind not in _TEXT_PARTS:
            message.others.append(obj(part.get("value")) if kind == "nonstandard" else part)


def _tool_request(call: Fields) -> ToolRequest | None:
    call = folded(mapping(call.get("toolcall"))) or call
    function = folded(mapping(first(call, "function", "custom"))) or call
    name = text(function, "name", "toolname")
    arguments = first(function, "arguments", "args", "input", "toolkwargs")
    return ToolRequest(text(call, *_ID_KEYS), name or UNKNOWN_TOOL, arguments) if name or arguments else None


def _result(fields: Fields) -> ToolResponse:
    return ToolResponse(
        text(fields, *_ID_KEYS),
        text(fields, "name", "toolname"),
        first(fields, "response", "result", "output", "content"),
        failed=fields.get("iserror") is True or fields.get("status") == "error",
    )


_QUESTION_KEYS = (
    *("input", "inputs", "question", "query", "prompt", "prompts", "message", "usermessage", "userinput"),
    *("userquery", "task", "contents", "text", "kwargs", "args"),
)
ANSWER_KEYS = ("output", "outputs", "answer", "finalanswer", "finaloutput", "response", "reply", "result")
_RESPONSE_KEYS = (
    *("rawresponse", "choices", "candidates", "generations", "message", "kwargs", "output"),
    *("genai.event.content", "llmoutput", "generationinfo", "responsemetadata", "messages", "raw"),
)
_MESSAGE_KEYS = {
    *("event.name", "lc", "model", "choices", "candidates", "generations", "messages"),
    *("toolcalls", "functioncall", "additionalkwargs", "usagemetadata", "genai.event.content", "raw"),
}
_MESSAGE_TYPE = re.compile("message|generation|completion|llmresult")
_OBJECT_REPR = re.compile(r"[A-Z]\w+\(\w+=|<[\w. ]+ at 0x")
_MESSAGE_REPR = re.compile(
    r"""\[?(?:\w+Message\()?content=('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|\[.*?\]),? """
    r"(?=additional_kwargs=|response_metadata=|name=|id=|tool_call_id=)"
)
"""A LangChain message that a tracer could only print."""
_CALL_ID_REPR = re.compile(r"\btool_call_id='([^']+)'")
_LONGEST_ERROR = 300


def question_in(payload: Any, messages: list[Message] | None = None) -> str | None:
    """The user's latest message, or the value that an application's function took as its question."""
    if messages is None and isinstance(payload, str) and _MESSAGE_REPR.match(payload):
        return None
    for message in reversed(messages_in(payload, "user") if messages is None else messages):
        if message.role == "user" and message.texts:
            return message.text
    return next(filter(None, map(question_in, _named(payload, _QUESTION_KEYS))), None)


def system_in(request: Any) -> Any:
    """The system prompt of a provider that takes it apart from the messages."""
    if not isinstance(request, dict):
        return None
    fields = folded(request)
    return first(fields, "system", "instructions", "systeminstruction") or system_in(fields.get("config"))


def is_printed_object(value: Any) -> bool:
    return isinstance(value, str) and bool(_OBJECT_REPR.match(value) or _MESSAGE_REPR.match(value))


def _named(payload: Any, keys: tuple[str, ...]) -> list[Any]:
    value = decoded(payload)
    if isinstance(value, list):
        return value if len(value) == 1 and isinstance(value[0], str) else []
    fields = folded(value) if isinstance(value, dict) else {}
    return [fields[key] for key in keys if key in fields]


def reply_in(response: Any) -> tuple[Message, Span]:
    """What a model said and asked for, as one message, and what else its response states."""
    messages = messages_in(response, "assistant")
    facts = _response_facts(response)
    is_envelope = facts.stop_reason or facts.tokens_out is not None
    if not is_envelope and len(mapping(response)) == 1:
        # A tracer names what a function returned.
        for inner in _named(response, ANSWER_KEYS):
            if isinstance(inner, str | dict):
                return reply_in(decoded(inner))
    if not is_envelope and (not messages or _is_structured(response)):
        return Message("assistant", [] if response in (None, "", {}, []) else [as_text(response)]), Span()
    reply = last_reply(messages)
    # A convention's own messages leave out the parts that it has no name for.
    raw = last_reply(messages_in(mapping(obj(response).get("raw_response")), "assistant"))
    reply.others = raw.others or reply.others
    return reply, facts


def last_reply(messages: list[Message]) -> Message:
    """Some spans return the whole conversation, with the reply last."""
    return as_one(list(takewhile(lambda message: message.role == "assistant", reversed(messages)))[::-1])


def as_one(said: list[Message]) -> Message:
    return Message(
        "assistant",
        [message.text for message in said if message.text],
        [request for message in said for request in message.tool_requests],
        [result for message in said for result in message.results],
        [part for message in said for part in message.others],
    )


def ran_in(response: Any) -> list[tuple[ToolRequest, ToolResponse | None]]:
    """Google's SDK runs functions by itself. Only its last response is traced, with the history in it."""
    if not isinstance(response, dict):
        return []
    raw = response.get("raw_response", response)
    if isinstance(raw, str) and "unction_calling_history" not in raw and "CallingHistory" not in raw:
        return []
    tool_requests: list[ToolRequest] = []
    results: list[ToolResponse] = []
    for message in messages_in(folded(mapping(raw)).get("automaticfunctioncallinghistory"), "user"):
        if message.role == "user" and message.texts:
            # What came before belongs to earlier turns.
            tool_requests, results = [], []
        tool_requests += message.tool_requests
        results += message.results
    return [
        (request, results[number] if number < len(results) else None)
        for number, request in enumerate(tool_requests)
    ]


def tools_in(request: Any) -> list[Any] | None:
    """Those that a request declares. Langfuse lists them among the messages."""
    if isinstance(request, list):
        contents = (item.get("content") for item in objects(request) if item.get("role") == "tool")
        return [each for each in contents if obj(each).get("type") == "function"] or None
    fields = obj(request)
    return sequence(first(fields, "tools", "functions") or at(fields, "config.tools")) or None


def _is_structured(response: Any) -> bool:
    """A model's own JSON can have a field called `content` or `message` among its others."""
    fields = folded(response) if isinstance(response, dict) else {}
    speaker = _role(fields.get("role")) or _role(fields.get("type"))
    is_message = speaker or _is_part(fields) or _MESSAGE_TYPE.search(kind_of(fields))
    return len(fields) > 1 and not is_message and _MESSAGE_KEYS.isdisjoint(fields)


def _response_facts(response: Any) -> Span:
    """The model, usage and reason for stopping that a provider's or LangChain's response states."""
    facts = Span()
    pending = [response]
    while pending:
        value = decoded(pending.pop())
        if isinstance(value, list):
            pending += value[-1:]
        elif isinstance(value, dict):
            fields = folded(value)
            model = text(fields, "model", "modelname", "modelversion")
            facts.fill(
                Span(model=model, stop_reason=text(fields, "finishreason", "stopreason", "donereason"))
            )
            if usage := first(fields, "usagemetadata", "usage", "tokenusage"):
                facts.fill(tokens_in(usage))
            pending += [fields[key] for key in reversed(_RESPONSE_KEYS) if key in fields]
    return facts


def arguments_in(payload: Any) -> dict[str, Any] | None:
    """A tool's arguments, without the wrapping that tracing added."""
    value = decoded(payload)
    match value:
        case None:
            return None
        case {"input_str": written} if len(value) > 1:
            return mapping(value.get("inputs")) or arguments_in(written)
        case {"type": "tool_call", "args": dict(inner)} | {"calling": {"arguments": dict(inner)}}:
            return inner
        case {"kwargs": dict(inner)} if not value.get("args") and (len(value) == 1 or "args" in value):
            return inner
        case {"args": [dict(inner)], "kwargs": named} if not named:
            return inner
        case {"input": inner} if len(value) == 1 and isinstance(decoded(inner), dict):
            return arguments_in(inner)
        case [{"role": _, "parts": [{"arguments": inner}]}] | [{"role": _, "content": inner}]:
            return arguments_in(said_in(inner))
    return parse_args(value)


def outcome_in(payload: Any) -> tuple[Any, str | None, str | None]:
    """A tool's result without the wrapping that tracing added, its error, and the call's id."""
    value = decoded(payload)
    match value:
        case str() if (said := _MESSAGE_REPR.match(value)) and (
            call := _CALL_ID_REPR.search(value, said.end())
        ):
            printed = decoded(f"[{said[1]}]")
            content = printed[0] if isinstance(printed, list) else said[1]
            return *result_in(content, "status='error'" in value[call.end() :]), call[1]
        case {"output": inner} if value.keys() <= {"output", "kwargs"}:
            return outcome_in(inner)
        case {"lc": _, "kwargs": dict(inner)} | {"type": "tool", "data": dict(inner)}:
            return outcome_in(inner)
        case {"tool_call_id": _, "content": content}:
            return *result_in(content, value.get("status") == "error"), text(value, "tool_call_id")
        case [{"role": "tool", "parts": _}] if results := messages_in(value, "tool")[0].results:
            return *result_in(results[0].value, results[0].failed), results[0].id
        case {"message": content, "id": str(call_id)} if len(value) == 2 and _are_parts(decoded(content)):
            return *result_in(content, False), call_id
        case [{"role": "assistant", "content": content}] if len(value[0]) == 2:
            return outcome_in(said_in(content))
        case {"raw_output": content, "tool_name": _}:
            return *result_in(content, value.get("is_error") is True), None
        case {"content": list(parts)} if value.keys() <= {"content", "isError", "is_error"}:
            return *result_in(parts, first(value, "isError", "is_error") is True), None
    return *result_in(value, first(mapping(value), "isError", "is_error") is True), None


def result_in(content: Any, flagged: bool) -> tuple[Any, str | None]:
    """A result and its error. Content parts, and the AI SDK's typed values, are unwrapped."""
    result = decoded(content)
    match result:
        case {"type": "text" | "json" | "error-text" | "error-json" as kind, "value": value}:
            result, flagged = value, flagged or kind.startswith("error")
    if _are_parts(result):
        result = decoded("\n".join(part["text"] for part in result))
    error = error_in(result)
    return result, (error or as_text(result or "error")[:_LONGEST_ERROR]) if flagged else error


def _are_parts(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_text_part, value))


def _is_text_part(part: Any) -> bool:
    match part:
        case {"text": str()}:
            return len(part) == 1 or part.get("type") == "text"
    return False

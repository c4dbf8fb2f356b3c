"""Reads what a reply holds beside its words and function calls. A part of no known kind is kept too."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from foible.importers.payloads import CITED, RESPONSES_ITEM, ToolRequest, kind_of
from foible.importers.values import Fields, first, folded, mapping, text
from foible.outcome.run import digest_of
from foible.trace.events import ATTACHED, BESIDE, ToolCall, ToolResult
from foible.trace.tool_errors import as_text, error_in
from foible.wire import APIS
from foible.wire.application import as_attached, is_bookkeeping
from foible.wire.reply import hosted_call
from foible.wire.values import Json, obj

_PRIVATE = re.compile("reasoning|thinking|thought|compaction|signature|encrypted|cache(?:point|control)")
"""In the name of a part or of its field. What it holds is new each time."""
_PASSING = ("id", "index", "expiresat")
_NO_CONTENT = ("stepstart", "stepfinish", "toolcallchunk", "inputjsondelta")
_SOURCES = (CITED, "citationscontent", "source", "sourceurl", "sourcedocument", "reference")
_FILE = re.compile(r"(?:input|output)?(?:image|audio|video|document|file|blob|binary|uri|inlinedata|media)")
_MADE_FILE = re.compile(r"\w*codeexecutionoutput|image|audio|files?")
_ABOUT_THE_CALL = ("type", "status", "id", "container_id")
_SIGNED = re.compile(r"\A(https?://[^?\s]+)\?(?:\S*[&-])?(?:sig|signature|token|expires)=\S*\Z", re.I)
_WENT_WRONG = re.compile("fail|error|deadline", re.I)
_LONGEST_SHOWN = 2000
_DEEPEST = 8


class Extras(Struct, gc=False):
    hosted: list[ToolCall | ToolResult] = []
    """What the provider ran."""
    requests: list[ToolRequest] = []
    """Calls of the provider's own tools, such as a shell, for the client to run."""
    annotations: dict[str, Json] = {}
    unknown: list[ToolCall] = []
    """At most one call, whose arguments are the parts of no known kind."""
    files: list[str] = []
    """A digest of each."""
    made_files: int = 0
    """By tools that the provider ran. They are known only by an id or an address, which is new each time."""
    cites: bool = False
    sources: list[str] = []
    """The fields in which the application returned what it retrieved, beside the model's words."""


def extras_of(parts: list[Fields]) -> Extras | None:
    if not parts:
        return None
    extras, by_reader = Extras(), dict[str, list[Fields]]()
    unknown: dict[str, list[Any]] = {}
    for part in parts:
        fields = folded(part)
        kind = kind_of(fields)
        names = [kind] if kind else [name for name in fields if not _PRIVATE.search(name)]
        if kind == "imagegenerationcall" and part.get("result"):
            extras.files.append(digest_of(part["result"]))
        if reader := _reader_of(kind, fields):
            by_reader.setdefault(reader, []).append(part)
            extras.made_files += _files_in(part)
        elif _PRIVATE.search(kind) or kind in _NO_CONTENT:
            continue
        elif any(name in _SOURCES for name in names):
            extras.cites = True
        elif any(map(_FILE.match, names)):
            extras.files.append(digest_of(_steady(part, keeps_ids=True)))
        elif rest := _steady({key: item for key, item in part.items() if key != "type"}):
            unknown.setdefault(text(fields, "type") or "parts", []).append(rest)
    for reader, own in by_reader.items():
        _add_calls(extras, reader, own)
    if unknown:
        extras.unknown = [ToolCall(name=BESIDE, args=unknown, hosted=True)]
    return extras


def attached_meta(every: Iterable[Extras | None]) -> Json:
    """For a run's meta. Which pages are cited varies, so only that some are is kept."""
    found = list(filter(None, every))
    attached = {"citations": ""} if any(each.cites for each in found) else {}
    attached |= as_attached(name for each in found for name in each.sources)
    if made := sum(each.made_files for each in found):
        attached["a file that a tool made"] = str(made)
    if files := sorted({file for each in found for file in each.files}):
        attached["an image or a file"] = digest_of(files)
    return {ATTACHED: attached} if attached else {}


def _files_in(result: Any, depth: int = 0) -> int:
    if isinstance(result, list):
        return sum(_files_in(item, depth + 1) for item in result) if depth < _DEEPEST else 0
    fields = folded(obj(result))
    if _MADE_FILE.fullmatch(kind_of(fields)):
        return 1
    return _files_in([fields[key] for key in ("content", "output", "outputs") if key in fields], depth)


def _reader_of(kind: str, fields: Fields) -> str | None:
    if kind in ("servertoolcall", "servertoolcallresponse", "servertoolresult"):
        return "server"
    if kind.endswith(("tooluse", "toolresult")):
        return "anthropic"
    if RESPONSES_ITEM.fullmatch(kind):
        return "openai-responses"
    is_a_tools = "tooltype" in folded(obj(first(fields, "toolcall", "toolresponse")))
    return "gemini" if is_a_tools or first(fields, "executablecode", "codeexecutionresult") else None


def _add_calls(extras: Extras, reader: str, parts: list[Fields]) -> None:
    """A provider's own parts are read as the proxy would read them."""
    if reader == "server":
        calls: list[ToolCall | ToolResult] = list(_server_calls(list(map(folded, parts))))
    else:
        # An approved call is the result of its request, which may be in an earlier trace.
        approved = [
            {**part, "approval_request_id": None} for part in parts if part.get("approval_request_id")
        ]
        body = {
            "anthropic": {"role": "assistant", "content": parts},
            "openai-responses": {"output": parts + approved},
            "gemini": {"candidates": [{"content": {"parts": parts}}]},
        }[reader]
        reply = APIS[reader].read(as_text(body).encode())
        calls = reply.hosted
        extras.requests += [ToolRequest(call.id, call.name, call.args) for call in reply.calls]
        extras.annotations |= reply.tool_annotations
    extras.hosted += with_failures(calls)


def _server_calls(parts: list[Fields]) -> Iterator[ToolCall]:
    """OpenTelemetry's and LangChain's. Ids are optional, and without them a response follows its call."""
    calls: list[ToolCall] = []
    for part in parts:
        if kind_of(part) == "servertoolcall":
            given = mapping(part.get("servertoolcall"))
            rest = {key: item for key, item in given.items() if key not in _ABOUT_THE_CALL}
            arguments = part.get("args") or first(given, "arguments", "input") or rest
            calls.append(hosted_call(text(part, "name") or given.get("type"), arguments, part.get("id")))
            calls[-1].error = _failure_in(given)
            yield calls[-1]
            continue
        call_id = text(part, "toolcallid", "id")
        waiting = (call for call in calls if call.result is None and call_id in (None, call.id))
        if call := next(waiting, None):
            call.result = _steady(first(part, "servertoolcallresponse", "output"), keeps_ids=True)
            call.error = call.error or _failure_in(part)


def with_failures(calls: list[ToolCall | ToolResult]) -> list[ToolCall | ToolResult]:
    """Code that a provider ran can fail with no error but what its result says."""
    for call in calls:
        call.error = call.error or _failure_in(obj(call.result))
    return calls


def _failure_in(result: Fields) -> str | None:
    fields = folded(result)
    if _WENT_WRONG.search(state := text(fields, "outcome", "status", "errorcode") or ""):
        return state
    if code := first(fields, "errorcode", "returncode", "exitcode"):
        return f"the tool ended with {code}"
    if fields.get("iserror") is True:
        return "the tool failed"
    inner = obj(first(fields, "content", "result"))
    return error_in(dict(result)) or (_failure_in(inner) if inner else None)


def _steady(value: Any, *, keeps_ids: bool = False) -> Any:
    """Without ids, times and signatures. A file may be known by nothing but an id, such as `file_id`."""
    if isinstance(value, list):
        return [_steady(item, keeps_ids=keeps_ids) for item in value]
    if isinstance(value, str):
        is_encoded = len(value) > _LONGEST_SHOWN and " " not in value
        return f"(data {digest_of(value)})" if is_encoded else _SIGNED.sub(r"\1", value)
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if all(_PRIVATE.search(name) or name in _PASSING for name in folded({key: item})):
            continue
        # That it has a value does not vary.
        varies = not keeps_ids and not isinstance(item, dict | list) and is_bookkeeping(key, item)
        kept[key] = "(varies)" if varies else _steady(item, keeps_ids=keeps_ids)
    return kept

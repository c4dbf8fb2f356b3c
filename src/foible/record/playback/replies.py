"""Serve a recorded reply again, as the provider sent it."""

import re
from typing import Any

from msgspec.structs import replace

from foible.record.exchange import UPSTREAM_BROKE, Exchange
from foible.record.net import Response, error_response
from foible.record.playback.catalog import Recorded
from foible.record.playback.matching import Renaming
from foible.trace.events import Output, Tokens, ToolCall
from foible.trace.stop_reasons import BROKE_OFF
from foible.trace.tags import (
    REST,
    is_tag,
    tags_in,
)
from foible.wire.parts import as_spelled
from foible.wire.reader import CUT_SHORT
from foible.wire.reply import Call, Reply, Usage
from foible.wire.values import Json, at

_NOT_KEPT = {
    **dict.fromkeys(("logprobs", "top_logprobs", "generationConfig.responseLogprobs"), "True|[1-9]"),
    **dict.fromkeys(("n", "generationConfig.candidateCount"), "[2-9]|1[0-9]"),
    **dict.fromkeys(
        ("include", "modalities", "generationConfig.responseModalities"), "logprobs|'audio'|'image'"
    ),
}
"""The fields, and their values, by which a request asks for more than a trace may hold of a reply."""


def reply_of(recorded: Recorded, renaming: Renaming) -> Reply:
    """Where the model repeated an id or a redacted value, it repeats the one that it was sent this time."""
    step = recorded.step
    call, tokens = step.call, step.call.tokens or Tokens()
    output = "".join(event.content for event in step.said if type(event) is Output)
    beside = _renamed(call.text or "", renaming)
    calls = [
        Call(event.name, _renamed(event.args or {}, renaming), event.id)
        for event in step.said
        if type(event) is ToolCall
    ]
    for place, spelling in enumerate((call.spellings or [])[: len(calls)]):
        calls[place] = as_spelled(calls[place], _renamed(spelling, renaming))
    if calls and recorded.had_no_ids():
        calls = [replace(each, id=None) for each in calls]
    is_refusal = call.refused and not calls
    return Reply(
        model=call.model,
        id=f"resp_played_{recorded.number}",
        text=("" if is_refusal else beside) or _renamed(output, renaming),
        calls=calls,
        usage=Usage(tokens.input, tokens.output),
        stop_reason=call.stop_reason,
        refused=call.refused,
        refusal=beside if is_refusal else "",
        error=call.error,
        error_codes=call.error_codes or {},
        content=_renamed(call.content, renaming) if recorded.has_parts else None,
        details=_renamed(call.details or {}, renaming),
    )


def response_of(reply: Reply, exchange: Exchange) -> Response:
    """A failure comes again as it came. Where no usable response had begun, it is a bad gateway."""
    api, path, body = exchange.api, exchange.path, exchange.body
    if reply.error is None or reply.error == f"{BROKE_OFF} ({reply.stop_reason})":
        return Response(200, *api.respond(replace(reply, error=None), path, body))
    status = re.match(r"HTTP ([45]\d\d)", reply.error)
    had_begun = api.is_streamed(path, body) and (reply.text or reply.error in (CUT_SHORT, UPSTREAM_BROKE))
    if not status and (reply.providers_message or had_begun):
        return Response(200, *api.respond(reply, path, body), is_cut=reply.error == UPSTREAM_BROKE)
    message = f"the recorded call failed: {reply.error}"
    return error_response(int(status[1]) if status else 502, message, reply.error_codes)


def why_unplayable(setup: Json, messages: list[Any], reply: Reply) -> str:
    for name, asks in _NOT_KEPT.items():
        found = {each.lower() for each in re.findall(asks, str(at(setup, name)), re.I)}
        # Images are among the parts of a reply, where the trace has those.
        if found - ({"'image'"} if reply.content is not None else set()):
            return f"a request sets {name}, which cannot be played: a trace holds one reply's words"
    # The application acts on a reply in JSON as it does on a call. A tag that it sent itself is real.
    tags = tags_in([[call.args for call in reply.calls], reply.text.lstrip().startswith("{") and reply.text])
    if tags and tags - tags_in([setup, messages]):
        return (
            "a recorded reply cannot be played: it would hand on a redacted value that no request spells so"
        )
    return ""


def _renamed(value: Any, renaming: Renaming) -> Any:
    if not renaming:
        return value
    if type(value) is dict:
        fields = {
            renaming.get(name, name) if is_tag(name) else name: _renamed(item, renaming)
            for name, item in value.items()
        }
        return fields.pop(REST) | fields if type(fields.get(REST)) is dict else fields
    if type(value) is list:
        return [_renamed(item, renaming) for item in value]
    if type(value) is int and (new := str(renaming.get(str(value)))).isdecimal():
        return int(new)
    if type(value) is not str:
        return value
    if value in renaming:
        return renaming[value]
    # An id is replaced only as a whole word, and a redacted value wherever it stands.
    olds = (
        re.escape(old) if old[0] == "[" else rf"(?<![^\W_]){re.escape(old)}(?![^\W_])" for old in renaming
    )
    return re.sub("|".join(olds), lambda old: str(renaming[old[0]]), value, flags=re.A)

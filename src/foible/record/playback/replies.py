"""Turn a recorded step back into what the model said."""

import re
from typing import Any

from foible.record.exchange import Exchange
from foible.record.net.inbound import Response, error_response
from foible.record.playback.matching import Renaming
from foible.trace.events import Output, Tokens, ToolCall
from foible.trace.steps import Step
from foible.wire.reply import Call, Reply, Usage


def reply_of(step: Step, reply_id: str, renaming: Renaming) -> Reply:
    """Where the model repeated an id or a redacted value, it repeats the one that it was sent this time."""
    call, tokens = step.call, step.call.tokens or Tokens()
    output = "".join(event.content for event in step.said if type(event) is Output)
    beside = _renamed(call.text or "", renaming)
    calls = [
        Call(event.name, _renamed(event.args or {}, renaming), event.id)
        for event in step.said
        if type(event) is ToolCall
    ]
    is_refusal = call.refused and not calls
    return Reply(
        model=call.model,
        id=reply_id,
        text=_renamed(output, renaming) or ("" if is_refusal else beside),
        calls=calls,
        usage=Usage(tokens.input, tokens.output),
        stop_reason=call.stop_reason,
        refused=call.refused,
        refusal=beside if is_refusal else "",
        error=call.error,
    )


def response_of(reply: Reply, exchange: Exchange) -> Response:
    """An error that the provider gave is given again. One that had no status becomes a bad gateway."""
    if reply.error is None:
        return Response(200, *exchange.api.respond(reply, exchange.path, exchange.body))
    status = re.match(r"HTTP ([45]\d\d)", reply.error)
    return error_response(int(status[1]) if status else 502, f"the recorded call failed: {reply.error}")


def _renamed(value: Any, renaming: Renaming) -> Any:
    if not renaming:
        return value
    if type(value) is dict:
        return {name: _renamed(item, renaming) for name, item in value.items()}
    if type(value) is list:
        return [_renamed(item, renaming) for item in value]
    if type(value) is not str:
        return value
    if value in renaming:
        return renaming[value]
    return re.sub("|".join(map(re.escape, renaming)), lambda old: str(renaming[old[0]]), value)

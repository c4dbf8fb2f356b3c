"""Reads a provider's batch outputs, or promptfoo's results, as runs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from foible.data.groups import grouped
from foible.errors import FoibleError
from foible.importers.answers import reply_of
from foible.importers.parts import Extras, attached_meta, extras_of, with_failures
from foible.importers.payloads import UNKNOWN_TOOL, parts_beside, question_in, reply_in, result_in
from foible.importers.values import first, folded
from foible.messages.phrases import listed
from foible.outcome.run import CHOICE, PARTLY_SHOWN, PASSED, digest_of
from foible.tables import read_records
from foible.trace.credentials import scrub_content
from foible.trace.decode import listed_call
from foible.trace.events import Event, Input, LlmCall, ToolCall
from foible.trace.names import BATCH, joined, scenario_name
from foible.trace.run import Run
from foible.trace.stop_reasons import BROKE_OFF
from foible.trace.tool_errors import as_text
from foible.wire import APIS
from foible.wire.application import is_bookkeeping, tool_calls_in
from foible.wire.reply import Call, Reply, Usage
from foible.wire.values import Json, at, count, error_message, obj, objects, present, string, text_in

_IDS = ("custom_id", "recordId", "key")
_OF_RESOURCES = ("latency", "cost")
_BODIES = ("response.body", "result.message", "modelOutput", "response")
_ERRORS = ("error", "result.error.error", "result.error", "status")
_METADATA = ("metadata", "request.metadata", "request.labels", "response.body.metadata")
_NO_COLUMNS = {place.partition(".")[0] for place in (*_IDS, *_BODIES, *_ERRORS, *_METADATA)}
_NO_COLUMNS |= {"id", "modelInput", "processed_time"}
_APIS = {
    "choices": "openai-chat",
    "candidates": "gemini",
    "promptFeedback": "gemini",
    "stopReason": "bedrock-converse",
    "output": "openai-responses",
    "generation": "bedrock-llama",
    "content": "anthropic",
}
"""By a field that only its responses have."""
_GRADER_FAILED = 2
"""promptfoo's `failureReason` for an error, where the provider gave an output."""
_UNREACHED = re.compile(r"API call error: .*(fetch failed|timed out|Connection error|ECONN|ENOTFOUND)", re.S)


def are_results(record: Any) -> bool:
    """Whether a file that begins with this record holds them."""
    fields = obj(record)
    return _is_of_a_batch(fields) or any(map(_is_promptfoos, _tests_in(fields)[:1]))


def read_results(path: Path) -> list[Run]:
    """The runs have yet to be given ids."""
    runs, tests = list[Run](), []
    for line, record in read_records(path, ["response"]):
        if _is_of_a_batch(obj(record)):
            runs += _batch_runs(record, path, line)
        elif (found := _tests_in(obj(record))) and all(map(_is_promptfoos, found)):
            tests += found
        else:
            cause = f"this record is no result. Its keys: {listed(list(obj(record)), 12) or 'none'}."
            raise FoibleError(cause, "Mend or delete it.", file=path, line=line)
    return runs + list(_promptfoo_runs(tests))


def _is_of_a_batch(record: Json) -> bool:
    """OpenAI and Mistral, Anthropic, Gemini, Bedrock, or Vertex, which repeats the request for an id."""
    is_named = not record.keys().isdisjoint(_IDS) or type(record.get("request")) is dict
    has_outcome = any(type(record.get(key)) is dict for key in ("response", "result", "modelOutput", "error"))
    return is_named and "type" not in record and (has_outcome or {"request", "status"} <= record.keys())


def _batch_runs(record: Json, path: Path, line: int) -> Iterator[Run]:
    question = question_in(record.get("modelInput") or record.get("request"))
    name = next((as_text(record[key]) for key in _IDS if key in record), None) or scenario_name(
        question or ""
    )
    body = next(filter(None, (obj(at(record, place)) for place in _BODIES)), {})
    error = next(filter(None, (at(record, place) for place in _ERRORS)), None)
    status = count(at(record, "response.status_code") or at(record, "error.errorCode")) or 200
    if api := next((api for field, api in _APIS.items() if field in body), None):
        is_completion = api == "openai-chat" and body.get("object") == "text_completion"
        read = APIS["openai-completions" if is_completion else api].read
        replies = [
            (read(msgspec.json.encode(each)), extras_of(reply_in(each)[0].others)) for each in _choices(body)
        ]
    elif error or status != 200 or not body:
        failure = {"error": body.get("error") or error or at(record, "result.type") or "no response"}
        replies = [(APIS["openai-chat"].read(msgspec.json.encode(failure), status), None)]
    else:
        cause = f"this response is no model's reply. Its keys: {listed(list(body), 12)}."
        raise FoibleError(cause, "Give the output of a batch of chats.", file=path, line=line)
    columns = {key: cell for place in _METADATA for key, cell in obj(at(record, place)).items()}
    columns |= {key: cell for key, cell in record.items() if key not in _NO_COLUMNS}
    meta = {"source": BATCH} | present(**{CHOICE: len(replies) > 1 or None})
    for reply, extras in replies:
        reply.hosted = with_failures(reply.hosted)
        yield _run(name, question, reply, extras, meta, scrub_content(columns))


def _choices(body: Json) -> list[Json]:
    """A response for each choice, since they are samples of one request."""
    key = "choices" if "choices" in body else "candidates"
    return [body | {key: [each | {"index": 0}]} for each in objects(body.get(key))] or [body]


def _tests_in(record: Json) -> list[Json]:
    """A file of JSON Lines has one a line."""
    return objects(at(record, "results.results") or record.get("results")) or [record]


def _is_promptfoos(test: Json) -> bool:
    return type(test.get("prompt")) is dict and "success" in test


def _promptfoo_runs(tests: list[Json]) -> Iterator[Run]:
    """A test is known by its variables. Several providers, prompts or sets of assertions are kept apart."""
    kinds = [(_provider(test), string(at(test, "prompt.label"))) for test in tests]
    has_several = [len(set(each)) > 1 for each in zip(*kinds, strict=True)]
    cases = [(_name_of(test), as_text(at(test, "testCase.assert"))) for test in tests]
    shared = {name for name, each in grouped(cases).items() if len(set(each)) > 1}
    for test, (provider, label), (name, assertions) in zip(tests, kinds, cases, strict=True):
        apart = [
            part
            for part, several in zip((provider, scenario_name(label)), has_several, strict=True)
            if several
        ]
        if name in shared:
            apart.append(scenario_name(assertions))
        name, question = " ".join([name, *apart]), _question_of(test)
        response, used = obj(test.get("response")), obj(at(test, "response.tokenUsage"))
        output = response.get("output")
        calls = tool_calls_in({"tool_calls": output} if at(_first(output), "function.name") else output)
        reply = Reply(
            model=provider or None,
            text=_beside_calls(output) if calls or output is None else as_text(output),
            calls=[Call(call.name, call.args or {}, call.id) for call in calls],
            usage=Usage(count(used.get("prompt")), count(used.get("completion"))),
            stop_reason=string(response.get("finishReason")) or None,
            refused=bool(response.get("isRefusal") or at(response, "guardrails.flagged")),
        )
        # An output without calls is compared whole.
        parts = reply_in(output)[0].others if calls else []
        extras = extras_of(parts + parts_beside(folded(obj(response.get("metadata")) | response)))
        asked = {call.id for call in calls if call.id}
        reply.hosted = [call for call in _agents_calls(test) if call.id not in asked]
        reply.hosted += extras.hosted if extras else []
        # Beside an output, `error` only says which assertion failed.
        if output is None or response.get("error"):
            reply.error = _error_of(error_message(response.get("error") or test.get("error") or BROKE_OFF))
        yield _run(name, question, reply, extras, {} if reply.error else _grades_of(test), _variables(test))


def _agents_calls(test: Json) -> Iterator[ToolCall]:
    """Those that a provider ran before it answered. A test's own metadata may list the calls it expects."""
    made = at(test, "response.metadata.toolCalls")
    if made is None and at(test, "testCase.metadata.toolCalls") is None:
        made = at(test, "metadata.toolCalls")
    for entry in made if type(made) is list else [made] * bool(made):
        item = entry if type(entry) is dict else {"name": entry}
        call, fields = listed_call(item), folded(item)
        if call.name == UNKNOWN_TOOL and not call.args:
            call.args = {key: value for key, value in item.items() if not is_bookkeeping(key, value)}
        failed = fields.get("iserror") is True or bool(fields.get("error"))
        call.result, call.error = result_in(first(fields, "output", "result", "error"), failed)
        call.hosted = True
        yield call


def _beside_calls(output: Any) -> str:
    fields = obj(output) | {"content": text_in(at(output, "content"))}
    rest = {
        key: item
        for key, item in fields.items()
        if item not in (None, "", []) and key not in ("tool_calls", "toolCalls")
    }
    return reply_of([(None, rest)], None).reply or (as_text(rest) if rest and "role" not in rest else "")


def _error_of(said: str) -> str:
    """In the words of a recording, by which the provider's trouble is told from the request's fault."""
    if _UNREACHED.match(said):
        return f"no response from the provider: {said}"
    return re.sub(r"\AAPI (?:call )?error:? (?=[45]\d\d\b)", "HTTP ", said)


def _grades_of(test: Json) -> Json:
    """A test with no assertions has the score 1, which says nothing about its reply. Nor does its speed."""
    if test.get("failureReason") == _GRADER_FAILED:
        return {}
    grading, grades = obj(test.get("gradingResult")), dict[str, Any](passed=bool(test["success"]))
    parts = objects(grading.get("componentResults"))
    of_reply = [part for part in parts if at(part, "assertion.type") not in _OF_RESOURCES]
    scores = [part.get("score") for part in of_reply] if of_reply != parts else [test.get("score")]
    has_assertions = parts or at(test, "testCase.assert")
    is_graded = has_assertions or grading.get("reason", "No assertions") != "No assertions"
    if is_graded and (numbers := [each for each in scores if isinstance(each, int | float)]):
        grades["reward"] = sum(numbers) / len(numbers)
    if len(of_reply) > 1:
        # One assertion that is newly met may make up for another in the score.
        grades["scores"] = {_assertion_of(part): int(bool(part.get("pass"))) for part in of_reply}
    return grades


def _assertion_of(part: Json) -> str:
    kind = string(at(part, "assertion.type")) or "assertion"
    return f"{kind}-{digest_of([at(part, 'assertion.value')])[:4]}{PASSED}"


def _name_of(test: Json) -> str:
    return scenario_name(joined(_variables(test)) or _question_of(test))


def _variables(test: Json) -> Json:
    variables = obj(test.get("vars") or at(test, "testCase.vars"))
    return obj(scrub_content({name: cell for name, cell in variables.items() if not name.startswith("__")}))


def _question_of(test: Json) -> str:
    return question_in(at(test, "prompt.raw")) or string(at(test, "prompt.raw"))


def _provider(test: Json) -> str:
    return string(at(test, "provider.label") or at(test, "provider.id") or test.get("provider"))


def _first(value: Any) -> Json:
    return next(iter(objects(value)), {})


def _run(
    name: str, question: str | None, reply: Reply, extras: Extras | None, meta: Json, columns: Json
) -> Run:
    meta = meta | attached_meta([extras]) | {PARTLY_SHOWN: True}
    reply.hosted += extras.unknown if extras else []
    meta = meta | {"columns": columns} if columns else meta
    reply.heed_stop_reason()
    call, *said = reply.events(None, 0, None)
    assert isinstance(call, LlmCall)
    call.latency_ms = None
    events: list[Event] = [Input(content=question)] if question else []
    return Run("", name, meta, [*events, call, *said], None if reply.refused else reply.error, ended=True)

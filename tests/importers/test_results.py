"""A provider's batch outputs and promptfoo's results, as sides of a diff."""

import json
from pathlib import Path

import pytest

from foible import FoibleError, diff_traces
from foible.diff.failed_calls import trouble_in
from foible.importers.answer_tables import read_trace_or_table
from foible.wire import APIS
from foible.wire.errors import is_providers_trouble
from foible.wire.reply import Call, Reply
from tests.support.exports import ASK, langfuse_weather, lines


def runs_of(*records, name="side.jsonl"):
    Path(name).write_text(lines(records))
    return read_trace_or_table(name).runs


def body(api, text="At nine."):
    return APIS[api].response(Reply(model="m", text=text), {})


def outcome(question, output, provider="m", **more):
    asked = {"prompt": {"raw": question, "label": "{{q}}"}, "vars": {"q": question}}
    return {**asked, "provider": {"id": provider}, "response": {"output": output}, "success": True, **more}


@pytest.mark.parametrize(
    "record",
    [
        *(
            {"custom_id": "q", "response": {"status_code": 200, "body": body(api)}, "error": None}
            for api in ("openai-chat", "openai-responses", "openai-completions")
        ),
        {"custom_id": "q", "result": {"type": "succeeded", "message": body("anthropic")}},
        {"key": "q", "response": body("gemini")},
        {"recordId": "q", "modelInput": {}, "modelOutput": body("bedrock-nova")},
    ],
)
def test_a_batch_is_read_by_its_ids(record):
    assert [(run.id, run.outputs) for run in runs_of(record)] == [("q#1", ["At nine."])]


def test_vertex_repeats_the_request():
    request = {"contents": [{"role": "user", "parts": [{"text": "When?"}]}]}
    [run] = runs_of({"status": "", "request": request, "response": body("gemini")})
    assert (run.first_input, run.outputs) == ("When?", ["At nine."])


@pytest.mark.parametrize(
    ("record", "is_trouble"),
    [
        ({"response": None, "error": {"code": "batch_expired", "message": "Too late."}}, True),
        ({"response": {"status_code": 500, "body": {"error": {"message": "No."}}}}, True),
        ({"response": {"status_code": 400, "body": {"error": {"message": "No."}}}}, False),
        ({"result": {"type": "expired"}}, True),
        ({"result": {"type": "errored", "error": {"error": {"type": "invalid_request_error"}}}}, False),
    ],
)
def test_a_failure_in_a_batch_is_blamed_as_a_live_one_is(record, is_trouble):
    [run] = runs_of({"custom_id": "q", **record})
    assert is_providers_trouble(run.llm_calls[0].error, ever_answered=True) is is_trouble


def test_two_of_promptfoos_files_are_compared():
    for name, answer in (("a.json", "Yes."), ("b.json", "No.")):
        results = {"version": 3, "results": [outcome("Is the bridge open?", answer, score=1)]}
        Path(name).write_text(json.dumps({"evalId": "e", "results": results}, indent=1))
    assert diff_traces("a.json", "b.json").exit_code() == 1


def test_promptfoos_providers_scores_calls_and_errors():
    graded = {"score": 0, "error": "Expected ten", "gradingResult": {"componentResults": [{}]}}
    failed, called, graded = runs_of(
        outcome("When?", None, "a", error="API error: 503 Service Unavailable"),
        outcome("When?", [ASK], "b"),
        outcome("When?", "At nine.", "c", **graded),
    )
    assert len({run.scenario for run in (failed, called, graded)}) == 3
    assert is_providers_trouble(failed.error, ever_answered=True)
    assert [call.args for call in called.tool_calls] == [{"city": "Oslo"}]
    meta = {"passed": True, "reward": 0, "partly_shown": True, "columns": {"q": "When?"}}
    assert (graded.error, graded.meta) == (None, meta)


@pytest.mark.parametrize(
    ("cell", "args"),
    [
        (str([{"name": "refund", "args": {"whole": True}}]), {"whole": True}),
        ([{"toolName": "refund", "input": {"sum": 5}}], {"sum": 5}),
        ([{"function": {"name": "refund", "arguments": '{"sum": 5'}}], {"_raw": '{"sum": 5'}),
    ],
    ids=["as pandas prints it", "as Vercel lists it", "with broken arguments"],
)
def test_no_call_in_a_table_is_lost(cell, args):
    [run] = runs_of({"prompt": "Refund it", "response": "Done.", "tool_calls": cell})
    assert [(call.name, call.args) for call in run.tool_calls] == [("refund", args)]


def test_calls_that_cannot_be_read_are_not_taken_for_none():
    with pytest.raises(FoibleError, match="tool_calls cannot be read"):
        runs_of({"prompt": "Refund it", "response": "Done.", "tool_calls": '[{"name": "refund", "ar'})


def test_a_table_keeps_its_calls_and_other_columns():
    [run] = runs_of({"prompt": "Cold?", "response": "", "tool_calls": [ASK], "critical": "yes"})
    assert ([call.name for call in run.tool_calls], run.meta) == (
        ["get_weather"],
        {"columns": {"critical": "yes"}},
    )


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"question": "When?", "answer": "At nine."}, "keys: question, answer"),
        ({"custom_id": "q", "response": {"body": {"data": []}}}, "keys: data"),
        ({"prompt": "When?", "response": {"said": "At nine."}}, "keys: said"),
        (langfuse_weather()[1], "foible import"),
        ({"custom_id": "q", "body": {"messages": [{"role": "user", "content": "Hi"}]}}, "batch's input"),
    ],
)
def test_any_other_shape_is_named_by_its_keys(record, message):
    with pytest.raises(FoibleError, match=message):
        runs_of(record)


def test_a_row_that_the_baseline_lacks_is_not_passed():
    rows = [
        {"custom_id": name, "response": {"status_code": 200, "body": body("openai-chat")}} for name in "ab"
    ]
    runs_of(rows[0], name="old.jsonl")
    runs_of(*rows, name="new.jsonl")
    assert diff_traces("old.jsonl", "new.jsonl").exit_code() == 2


@pytest.mark.parametrize(("label", "code"), [("positive", 0), ("negative", 1)])
def test_a_call_that_is_the_whole_answer_is_compared_whatever_its_name(label, code):
    for name, said in (("old.jsonl", "positive"), ("new.jsonl", label)):
        reply = Reply(model="m", calls=[Call("get_sentiment", {"label": said}, "c")])
        runs_of({"custom_id": "q", "response": {"body": APIS["openai-chat"].response(reply, {})}}, name=name)
    assert diff_traces("old.jsonl", "new.jsonl").exit_code() == code


def test_promptfoos_tests_with_other_assertions_are_not_samples_of_one():
    cases = [{"assert": [{"type": "contains", "value": word}]} for word in ("nine", "open", "nine")]
    runs = runs_of(*(outcome("When?", "Open at nine.", testCase=case) for case in cases))
    assert runs[0].scenario == runs[2].scenario != runs[1].scenario


def exit_of_promptfoos(before, after, output="Paris"):
    """The last of five tests changes."""
    for name, fields, said in (("a.jsonl", before, "Paris"), ("b.jsonl", after, output)):
        tests = [outcome(f"Capital {n}?", "Paris", **before) for n in range(4)]
        Path(name).write_text(lines([*tests, outcome("Capital?", said, **fields)]))
    return diff_traces("a.jsonl", "b.jsonl").exit_code()


@pytest.mark.parametrize(
    "graded", [{}, {"gradingResult": {"reason": "r"}}, {"testCase": {"assert": [{"type": "latency"}]}}]
)
@pytest.mark.parametrize(("old", "new"), [(1, 0), (1, 1), (0.81, 0.79)])
def test_a_test_that_promptfoo_now_fails_is_worse_whatever_its_score(graded, old, new):
    passed, failed = graded | {"score": old}, graded | {"score": new, "success": False}
    assert (exit_of_promptfoos(passed, failed), exit_of_promptfoos(failed, passed)) == (1, 0)


def asserting(**results):
    parts = [
        {"pass": each, "score": int(each), "assertion": {"type": kind}} for kind, each in results.items()
    ]
    score = sum(results.values()) / len(results)
    return {"success": score == 1, "score": score, "gradingResult": {"componentResults": parts}}


@pytest.mark.parametrize("other", ["latency", "regex"])
def test_one_assertion_does_not_make_up_for_another(other):
    before, after = (asserting(contains=each, **{other: not each}) for each in (True, False))
    assert (exit_of_promptfoos(before, after), exit_of_promptfoos(before, before)) == (1, 0)


def test_a_replys_speed_says_nothing_of_its_words():
    assert "reward" not in runs_of(outcome("When?", "At nine.", **asserting(latency=True)))[0].meta


def test_promptfoos_score_needs_assertions_but_not_their_results():
    graded, bare = ({"score": 1, "gradingResult": {"reason": why}} for why in ("Fine", "No assertions"))
    assert exit_of_promptfoos(graded, graded | {"score": 0.5}) == 1
    assert "reward" not in runs_of(outcome("When?", "At nine.", **bare))[0].meta
    assert exit_of_promptfoos(graded, graded, "Lyon") == 1


@pytest.mark.parametrize(
    ("error", "is_missing"),
    [
        ("API error: 500", True),
        ("API error: 429 \n{}", True),
        ("API call error: Error: Request failed after 4 retries: TypeError: fetch failed", True),
        ("API error: 400 Bad Request\nrate_limit is no parameter", False),
        ("No output", False),
    ],
)
def test_what_promptfoos_provider_did_wrong_is_missing_data(error, is_missing):
    [run] = runs_of(outcome("When?", None, success=False, error=error))
    assert bool(trouble_in(run)) == is_missing

import random

import pytest

from foible.errors import FoibleError
from foible.trace.names import scenario_name
from tests.support.traces import CANCEL, LOOKUP, call, diff, graded, run

GOOD = run(LOOKUP, CANCEL)
LOST = ("breaking", "tool_removed", "cancel_subscription")
IMPORTED = {"source": "import"}


def test_a_missing_scenario_breaks_and_a_new_one_does_not():
    both = {"a": [GOOD], "b": [run(ask="Hello")]}
    assert graded(diff(both, {"a": [GOOD]})) == {("breaking", "run_missing", "run")}
    assert [f.kind for f in diff({"a": [GOOD]}, both).findings] == ["run_added"]


def delegating(tasks, *turns):
    scenarios = {"boss": [run(call("ask_billing", task=task), ask="Help") for task in tasks]}
    for task in tasks:
        scenarios.setdefault(scenario_name(task), []).append(run(*turns, ask=task))
    return scenarios


def test_a_sub_agent_is_paired_through_the_call_that_started_it():
    old = ["Please cancel the plan for Ann.", "Cancel the plan for Ann.", "Cancel the plan for Ann."]
    new = ["Cancel the plan for Ann.", "End the plan that Ann has.", "Ann wants her plan stopped."]
    assert diff(delegating(old, CANCEL), delegating(new, CANCEL)).findings == []
    [finding] = diff(delegating(old, CANCEL), delegating(new)).findings
    assert finding.run == "boss/ask_billing"
    assert finding.message == "cancel_subscription is no longer called: 3/3 runs before, 0/3 after"


def test_scenarios_match_by_first_input_where_names_differ():
    before = {"a": [GOOD], "b": [run(ask="Hello")]}
    assert graded(diff(before, {"y": [run(ask=" Hello")], "x": [run(LOOKUP)]})) == {LOST}


def test_one_scenario_a_side_is_compared_whatever_it_is_called():
    assert graded(diff({"a": [GOOD]}, {"b": [run(LOOKUP, ask="Cancel it")]})) == {
        LOST,
        ("warning", "setup_changed", "input"),
    }


def test_nothing_in_common_is_no_verdict():
    before, after = ({name: [run(ask=name)] for name in names} for names in ("abc", "axy"))
    with pytest.raises(FoibleError, match="x-foible-run"):
        diff(before, after)


def test_a_scenario_that_fails_on_both_sides_is_no_pass():
    both = {"a": [GOOD], "b": [run(error="boom")]}
    report = diff(both, both)
    assert (report.exit_code(), [each.outcome for each in report.runs]) == (3, ["same", "unknown"])
    assert report.findings[0].message == "the run fails on both sides: boom"
    assert not report.findings[0].needs_samples


def week(seed, *, cancels=0.5, scale=1, day="2026-03-{:02}", errors=0.05, latency=400):
    rng = random.Random(seed)
    runs = []
    for number in range(80):
        refund = call("refund", amount=rng.randint(10, 90) * scale, day=day.format(rng.randint(1, 28)))
        turns = [{**refund, "error": "declined" if rng.random() < errors else None}]
        turns += [CANCEL] * (rng.random() < cancels)
        ask = "Hi" if number == 0 else f"Request {seed}-{number}"
        runs.append(run(LOOKUP, *turns, ask=ask, meta=IMPORTED, latency_ms=latency * rng.uniform(0.5, 2)))
    return {"support": runs}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, set()),
        ({"cancels": 0}, {LOST}),
        ({"errors": 0.6}, {("breaking", "tool_error", "refund")}),
        ({"day": "03/{:02}/2026"}, {("breaking", "tool_args_changed", "refund")}),
        ({"scale": 100}, {("breaking", "tool_args_changed", "refund")}),
        ({"latency": 1200}, {("warning", "latency_regression", "latency")}),
    ],
)
def test_imported_runs_with_different_inputs_are_compared_as_populations(change, expected):
    report = diff(week(1), week(2, **change))
    assert graded(report) == expected
    assert len(report.findings) == len(expected)


def test_a_population_goes_by_its_trace_name_where_run_names_hold_the_model():
    def traffic(model, *turns):
        meta = {**IMPORTED, "trace_name": "chat"}
        chats = [run(*turns, ask=f"Question {n} for {model}", meta=meta) for n in range(40)]
        return {**week(model), f"chat {model}": chats}

    report = diff(traffic("old", call("close_ticket")), traffic("new"))
    assert graded(report) == {("breaking", "tool_removed", "close_ticket")}
    assert report.findings[0].run == "chat"


def test_populations_are_compared_when_the_trace_name_changed():
    assert graded(diff(week(1), {"helpdesk": week(2, cancels=0)["support"]})) == {LOST}


def test_a_high_rate_of_errors_can_still_get_worse():
    assert diff(week(1, errors=0.4), week(2, errors=1)).exit_code() == 1


def test_an_imported_test_suite_pairs_by_input():
    before = [run(LOOKUP, CANCEL, ask=ask, meta=IMPORTED) for ask in "abc"]
    report = diff({"agent": before}, {"agent": [before[2], run(LOOKUP, ask="a", meta=IMPORTED)]})
    assert graded(report) == {LOST, ("unconfirmed", "run_unread", "run")}


@pytest.mark.parametrize("options", [{}, {"allow_unconfirmed": True}, {"margin": 0.5}, {"tolerate": 0.5}])
@pytest.mark.parametrize(("old", "new"), [("abcde", "abcd"), ("abcd", "abcde"), ("abcde", "abcdf")])
def test_an_imported_suite_with_an_input_on_one_side_only_is_no_pass(old, new, options):
    sides = ([run(CANCEL, ask=ask, meta=IMPORTED) for ask in asks] for asks in (old, new))
    report = diff(*sides, **options)
    assert report.exit_code() == 3
    assert scenario_name("e") in report.findings[0].message


def test_an_imported_input_that_the_provider_failed_on_both_sides_is_no_pass():
    failed = run(reply=None, ask="d", meta=IMPORTED, error="HTTP 503")
    failed[-2] = failed[-2] | {"error": "HTTP 503"}
    side = [*(run(CANCEL, ask=ask, meta=IMPORTED) for ask in "abc"), failed]
    assert diff(side, side).exit_code() == 2


@pytest.mark.parametrize(("runs", "code"), [(1, 0), (5, 3)])
def test_traffic_that_only_one_side_has_is_no_pass_unless_it_is_rare(runs, code):
    other = {"billing": [run(ask=f"Bill {n}", meta=IMPORTED) for n in range(runs)]}
    assert diff(week(1) | other, week(2)).exit_code() == code


def test_a_rare_trace_name_in_production_is_too_few_runs_to_tell():
    def rare(ask, *turns):
        return {"rare": [run(*turns, ask=ask, meta=IMPORTED)]}

    old, new = rare("Cancel it", CANCEL), rare("What is my plan?")
    assert diff(week(1) | old, week(2) | new).findings == []
    assert diff(old, new).exit_code() == 3
    failing = {"rare": [run(error="boom", ask="Help", meta=IMPORTED)]}
    assert diff(week(1) | old, week(2) | failing).exit_code() == 3


def test_conversations_that_all_open_with_a_greeting_are_a_population():
    def greeted(traffic):
        hello = {"type": "input", "content": "Hello"}
        return {"support": [[start, hello, *rest] for start, *rest in traffic["support"]]}

    report = diff(greeted(week(1, cancels=0.7)), greeted(week(2, cancels=0.45)))
    assert report.exit_code() == 0
    assert any("compared as populations" in note for note in report.notes)
    assert graded(diff(greeted(week(1)), greeted(week(2, cancels=0)))) == {LOST}

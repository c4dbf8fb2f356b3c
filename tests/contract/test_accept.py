import json
import os
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from foible.contract.baseline import plan_update
from foible.contract.stable import stabilise
from foible.data.files import write_atomically
from foible.errors import FoibleError
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.workflows.accept import accept as accept_runs
from foible.workflows.check import check_contract
from foible.workflows.checks import load_checks
from foible.workflows.replay import replay_trace
from tests.support.cli import FOIBLE
from tests.support.traces import call, diff, run, write_trace

STORED = "checks:\n  shop: {kind: diff, baseline: base.jsonl, trace: new.jsonl}\n"
LIVE = "checks:\n  shop: {kind: diff, baseline: base.jsonl, command: $AGENT, repeat: 2, fail_on: changed}\n"
# Loopback timings swing with the machine's load.
LIVE += "latency: 1000000\n"
BASELINE = Path("base.jsonl")


def tools(path=BASELINE):
    return {run.scenario: " ".join(call.name for call in run.tool_calls) for run in read_trace(path).runs}


@pytest.fixture
def checked(write, trace):
    write(STORED)
    trace(BASELINE, refund="get_order issue_refund", track="get_order", old="get_order")
    trace("new.jsonl", refund="get_order", track="get_order send_mail", fresh="get_order")
    assert check_contract().exit_code() == 1


def test_changes_are_shown_and_then_written(checked, foible):
    before = BASELINE.read_bytes()
    shown = foible("accept", "--dry-run").stdout
    assert BASELINE.read_bytes() == before
    for words in ("added    fresh", "removed  old", "BREAKING: issue_refund is no longer called"):
        assert words in shown
    assert "Wrote 1 baseline" in foible("accept").stdout
    assert tools() == tools("new.jsonl")
    assert check_contract().findings == []


def test_named_scenarios_change_alone(checked, accept):
    assert "send_mail" not in accept("refund", "shop/old")
    assert tools() == {"refund": "get_order", "track": "get_order"}
    with pytest.raises(FoibleError, match='Did you mean "track"'):
        accept("fresh", "trak")
    assert "fresh" not in tools()


def test_what_is_accepted_is_what_was_checked(checked, trace, accept):
    trace("new.jsonl", refund="delete_account")
    accept()
    assert tools()["refund"] == "get_order"


@pytest.mark.parametrize("variable", ["CI", "GITHUB_ACTIONS", "JENKINS_URL"])
def test_never_in_ci(checked, foible, variable):
    before = BASELINE.read_bytes()
    result = foible("accept", "--yes", env={variable: "true"})
    assert (result.returncode, BASELINE.read_bytes()) == (2, before)
    assert f"{variable} is set" in result.stderr


def test_an_ambiguous_choice_is_refused(checked, write, accept):
    write(STORED + "  other: {kind: diff, baseline: base.jsonl, trace: new.jsonl}")
    check_contract()
    with pytest.raises(FoibleError, match="baseline of both shop and other"):
        accept()
    with pytest.raises(FoibleError, match="shop/refund or other/refund"):
        accept("refund")


def test_there_must_be_a_run_that_succeeded(write, accept):
    write(STORED)
    with pytest.raises(FoibleError, match="Run foible check first"):
        accept()
    write('{"type": "llm_call", "model": "m", "error": "HTTP 500"}\n', "new.jsonl")
    check_contract()
    with pytest.raises(FoibleError, match="no run that succeeded"):
        accept()
    assert not BASELINE.exists()


def test_a_baseline_in_conflict_can_be_replaced_only_whole(checked, accept):
    BASELINE.write_text("<<<<<<< HEAD\n" + BASELINE.read_text())
    assert check_contract().exit_code() == 2
    with pytest.raises(FoibleError, match=r"base\.jsonl:1"):
        accept("refund")
    accept()
    assert tools() == tools("new.jsonl")


def test_a_broken_rule_is_not_accepted_away(checked, write, accept):
    write(STORED + "tools: {issue_refund: {required_in: refund}}")
    assert "still against the contract" in accept()
    assert check_contract().exit_code() == 1


def test_one_failed_write_leaves_every_file_as_it_was(write):
    first, blocker = write("old", "first.jsonl"), write("", "blocker")
    with pytest.raises(FoibleError, match="cannot be written"):
        write_atomically({first: b"new", blocker / "second.jsonl": b"new"})
    assert first.read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["blocker", "first.jsonl"]


def test_the_same_behaviour_gives_the_same_baseline_which_replays(shop, write, accept):
    def without_timing():
        return [{**json.loads(line), "latency_ms": None} for line in BASELINE.read_text().splitlines()]

    write(LIVE)
    check_contract()
    accept()
    first = without_timing()
    BASELINE.unlink()
    check_contract()
    accept()
    assert without_timing() == first

    shop.requests.clear()
    assert replay_trace(BASELINE, model="good", out="replayed.jsonl", repeat=1).failed == 0
    *_, asked, answered = max((body["messages"] for body in shop.requests), key=len)
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"] == "call00002"


def test_redaction_applies_to_an_older_baseline_and_to_both_sides(shop, write, accept, monkeypatch):
    key = "sk-test-0123456789abcdefghij"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    write(LIVE)
    check_contract()
    accept()
    assert "ada@example.com" in BASELINE.read_text()
    assert key not in BASELINE.read_text()

    write(LIVE + r"redact: '\w+@example\.com'")
    assert [finding for finding in check_contract().findings if finding.severity != "info"] == []
    accept("track")
    assert "example.com" not in BASELINE.read_text()
    assert check_contract().exit_code() == 0


def test_a_key_that_a_tool_is_given_is_neither_stored_nor_seen_as_a_change(write, accept, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tool-secret-0123456789")
    write(STORED)
    write('{"type": "tool_call", "name": "fetch", "args": {"auth": "tool-secret-0123456789"}}', "new.jsonl")
    check_contract()
    accept()
    assert "secret" not in BASELINE.read_text()
    assert check_contract().findings == []


def test_a_ready_trace_is_redacted_like_its_baseline(checked, write, accept):
    write(STORED + "redact: email")
    check_contract()
    accept()
    assert "example.com" not in BASELINE.read_text()
    assert check_contract().findings == []


def test_an_old_run_is_pointed_out(write, trace, accept, caplog):
    trace("new.jsonl", refund="get_order")
    write("checks: {shop: {kind: diff, baseline: base.jsonl, trace: new.jsonl}}")
    check_contract()
    accept()
    assert "ago" not in caplog.text
    [mark] = Path(".foible").rglob("complete")
    os.utime(mark, (0, mark.stat().st_mtime - 3.5 * 24 * 3600))
    accept()
    assert "shop last ran 3 days ago" in caplog.text


@pytest.fixture
def two_changes(write, trace):
    write("checks: {shop: {kind: diff, baseline: base.jsonl, trace: new.jsonl}}")
    trace("base.jsonl", a="look", b="look")
    trace("new.jsonl", a="look refund", b="look cancel")
    check_contract()


def test_an_accept_waits_for_another_and_loses_nothing(two_changes):
    with ExitStack() as stack:

        def start_the_other(_):
            other = subprocess.Popen([*FOIBLE, "accept", "b", "--yes"], stderr=subprocess.PIPE, text=True)
            assert stack.enter_context(other).stderr.readline().startswith("Waiting")
            return True

        accept_runs(None, ["a"], agrees=start_the_other)
    assert check_contract().findings == []


def test_a_baseline_that_changes_during_the_question_is_not_overwritten(two_changes, trace):
    with pytest.raises(FoibleError, match="changed while it was being accepted"):
        accept_runs(None, agrees=lambda _: bool(trace("base.jsonl", pulled="look")))
    assert "pulled" in Path("base.jsonl").read_text()


def test_a_run_that_is_being_replaced_is_not_accepted(two_changes):
    with load_checks(None).workspace("shop").held(), pytest.raises(FoibleError, match="already running"):
        accept_runs(None)


def test_a_run_cannot_undo_a_newer_baseline(checked, trace, accept):
    compared = BASELINE.read_bytes()
    accept("refund")
    BASELINE.write_bytes(compared)
    accept("fresh")
    pulled = trace(BASELINE, refund="get_order", pulled="get_order").read_bytes()
    with pytest.raises(FoibleError, match="changed after this run"):
        accept()
    assert BASELINE.read_bytes() == pulled
    check_contract()
    accept()
    assert tools() == tools("new.jsonl")


def test_a_new_scenario_alone_does_not_put_the_baseline_in_doubt(checked, accept, caplog):
    assert "no run of fresh" in check_contract(only=["fresh"]).checks[0].error
    accept()
    assert "fresh" in tools()
    assert "no recorded calls" not in caplog.text


@pytest.mark.parametrize(
    ("first", "refused"),
    [(["new!old", "new!old", "new"], "a"), (["new!old", "old", "old"], "a"), (["new!old", "new", "new"], "")],
)
def test_a_first_baseline_is_refused_where_diff_would_find_a_fallback(first, refused):
    def side(*samples):
        calls = ([(model, model != each.split("!")[-1]) for model in each.split("!")] for each in samples)
        return [
            [
                *run()[:2],
                *({"type": "llm_call", "model": m, "error": "HTTP 404" if e else None} for m, e in each),
                *run()[3:],
            ]
            for each in calls
        ]

    def plan(**scenarios):
        runs = read_trace(write_trace("run.jsonl", scenarios)).runs
        return "".join(
            each.scenario for each in plan_update(Path("base.jsonl"), {}, stabilise(runs, Redactor())).refused
        )

    assert plan(a=side(*first), b=side("other")) == refused
    assert diff(side("new", "new", "new"), side(*first)).exit_code() == (3 if refused else 0)
    # A router that has given up on a model leaves no sign of it in later scenarios.
    assert plan(a=side("new!old"), b=side("old"), c=side("other")) == "ab"


def test_a_scenario_is_not_removed_while_its_new_name_is_refused():
    def runs(**scenarios):
        return stabilise(read_trace(write_trace("run.jsonl", scenarios)).runs, Redactor())

    old, asked = runs(hotel=[run()], taxi=[run()]), ["lodging", "taxi"]
    update = plan_update(
        Path("base.jsonl"), old, runs(lodging=[run(error="boom")], taxi=[run()]), asked=asked
    )
    assert ([each.scenario for each in update.refused], update.changes) == (["lodging", "hotel"], [])


def test_a_renamed_scenario_shows_what_broke_in_it(write, accept):
    write("checks: {shop: {kind: diff, trace: run.jsonl, baseline: base.jsonl}}")
    write_trace("base.jsonl", {"taxi": [run(call("pay", amount=20))] * 3})
    write_trace("run.jsonl", {"cab": [run(call("pay", amount=200))] * 3})
    check_contract()
    assert "BREAKING: pay: amount changed" in accept()


@pytest.mark.parametrize("is_edited", [True, False])
def test_a_check_that_was_passed_over_is_left_alone_after_an_edit(write, is_edited):
    checks = {name: {"kind": "diff", "trace": "run.jsonl", "baseline": f"{name}.jsonl"} for name in "ab"}
    write(json.dumps({"checks": checks}))
    write_trace("run.jsonl", [run()])
    check_contract(names=["a"])
    time.sleep(0.02)
    write("Be brief.", "prompt.txt" if is_edited else "app.log")
    check_contract(names=["b"])

    assert list(accept_runs(None)) == ["a", "b"][is_edited:]
    assert list(accept_runs(None, ["a"])) == ["a"]


BROKEN = {
    "no reply": run(call("refund"), reply=""),
    "cut off": run(call("refund"), reply="Your plan is", stop_reason="length"),
    "filtered": run(call("refund"), reply="Your plan is", stop_reason="content_filter"),
    "incomplete": run(call("refund"), reply="Your plan is", stop_reason="incomplete", refused=True),
    "a loop": run(call("refund"), reply="I will now do so. " * 20),
    "a call as text": run(call("refund"), reply='<tool_call>{"name": "close"}</tool_call>'),
}


@pytest.mark.parametrize("how", BROKEN)
@pytest.mark.parametrize("times", [1, 3])
def test_runs_that_broke_down_do_not_replace_good_ones(write, how, times):
    good = run(call("refund"))
    write(STORED)
    write_trace(BASELINE, {"refund": [good] * 3, "track": [good] * 3})
    new = {"refund": [BROKEN[how]] * times + [good] * (3 - times), "track": [run(call("track"))] * 3}
    write_trace("new.jsonl", new)
    check_contract()
    [update] = accept_runs(None).values()
    assert [each.scenario for each in update.refused] == ["refund"]
    assert [each.scenario for each in update.changes if each.scenario in new] == ["track"]
    assert check_contract().exit_code() == (times == 3)


@pytest.mark.parametrize(("old", "rule"), [("", ""), ("Done.", "severity: {output_missing: info}")])
def test_runs_may_end_on_a_call_if_they_did_or_the_contract_says_so(write, old, rule):
    write(STORED + rule)
    write_trace(BASELINE, [run(call("refund"), reply=old)])
    write_trace("new.jsonl", [run(call("cancel"), reply="")])
    check_contract()
    assert not accept_runs(None)["shop"].refused
    assert tools() == {"flow": "cancel"}


@pytest.mark.parametrize("error", ["HTTP 404: no such model", "HTTP 429: slow down"])
def test_runs_that_went_on_without_a_step_are_refused(error):
    def step(system, **call):
        request = {"type": "request", "api": "openai-chat", "path": "/", "keep": 0, "messages": []}
        return [request | {"setup": {"system": system}}, {"type": "llm_call", "model": "m", **call}]

    whole, skipping = (
        [*run()[:2], *step("Classify.", error=each), *step("Reply."), *run()[3:]] for each in (None, error)
    )
    old, new = (
        stabilise(read_trace(write_trace("run.jsonl", [each])).runs, Redactor()) for each in (whole, skipping)
    )
    [refusal] = plan_update(Path("base.jsonl"), old, new).refused
    assert error in refusal.lines[0]

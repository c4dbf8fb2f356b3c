"""Better or worse: by a scenario's expected text, the contract's expectations, and scores."""

from pathlib import Path

import pytest

from foible import Expectation, FoibleError, Rules
from foible.outcome.replies import contains
from tests.support.traces import CANCEL, LOOKUP, call, diff, graded, run

ASK = "What is the capital of Australia?"
RIGHT, WRONG = "The capital is Canberra.", "The capital is Sydney."
UNMET = ("breaking", "expectation_failed", "expected")


def answers(reply, expected="Canberra", times=3):
    return [run(reply=reply, ask=ASK, meta={"expected": expected})] * times


def scored(*rewards, calls=()):
    return [run(*calls, meta={"reward": reward}) for reward in rewards]


def outcomes(report):
    return [result.outcome for result in report.runs]


def test_losing_the_expected_text_is_worse_whatever_is_tolerated():
    report = diff(answers(RIGHT), answers(WRONG), tolerate=1)
    assert UNMET in graded(report)
    assert (outcomes(report), report.exit_code()) == (["worse"], 1)
    assert 'Expected the reply to contain "Canberra".' in report.findings[0].notes


def test_gaining_it_is_better_and_passes():
    report = diff(answers(WRONG), answers(RIGHT))
    assert (outcomes(report), report.exit_code()) == (["better"], 0)


def test_a_better_reply_does_not_excuse_a_lost_write():
    meta = {"expected": "Canberra"}
    report = diff([run(CANCEL, reply=WRONG, meta=meta)] * 3, [run(reply=RIGHT, meta=meta)] * 3)
    assert (outcomes(report), report.exit_code()) == (["different"], 1)


def test_what_the_baseline_missed_too_is_no_regression():
    report = diff(answers(WRONG), answers(WRONG))
    assert report.exit_code() == 0
    assert [f.cause for f in report.findings] == ["what is expected is not met on either side"]


def test_what_is_newly_expected_must_be_met():
    assert graded(diff(answers(WRONG, "Sydney"), answers(WRONG))) == {UNMET}
    added = diff({"a": answers(RIGHT)}, {"a": answers(RIGHT), "b": answers(WRONG)})
    assert graded(added) == {UNMET}


def test_one_miss_in_three_is_rerun():
    report = diff(answers(RIGHT), answers(RIGHT, times=2) + answers(WRONG, times=1))
    [finding] = [f for f in report.findings if f.kind == "expectation_failed"]
    assert finding.flaky and finding.worth_rerun


@pytest.mark.parametrize(
    ("ask", "before", "after"),
    [
        ("Can I return order A-17?", "Yes, A-17 can go back.", "No, A-17 cannot go back."),
        ("How much is my refund for A-17?", "The refund for A-17 is $10.", "The refund for A-17 is $200."),
        ("Sort it", '{"order": "A-17", "refund": true}', '{"order": "A-17", "refund": false}'),
    ],
)
def test_a_met_expectation_hides_no_other_decision_or_amount(ask, before, after):
    sides = ([run(reply=reply, ask=ask, meta={"expected": "A-17"})] * 3 for reply in (before, after))
    assert ("breaking", "answer_changed", "output") in graded(diff(*sides))


@pytest.mark.parametrize(
    ("reply", "text", "held"),
    [
        ("It is **canberra**.", "Canberra", True),
        ("That comes to 1,200.00 euros", "1200", True),
        ("It’s  Earl\nGrey", "it's earl grey", True),
        ("首都是堪培拉。", "堪培拉", True),
        ("The answer is 42.", "4", False),
        ("It is 3.5", "5", False),
        ("It is not.", "no", False),
        ("<think>Canberra?</think>Sydney", "Canberra", False),
    ],
)
def test_text_is_found_as_whole_words_however_it_is_typed(reply, text, held):
    assert contains(reply, text) is held


CONTRACT = """
expect:
  - scenarios: fl*
    contains: [refund, 10]
    matches: 'A-\\d+'
    fields: {status: refund, "lines[].amount": 10, final: true}
    arguments: {issue_refund: {amount: 10, order.id: A-17}}
    max_calls: 2
    max_tokens: 100
"""
GOOD = '{"status": "refund", "order": "A-17", "lines": [{"amount": 10.0}], "final": true}'
REFUND = call("issue_refund", amount=10, order={"id": "A-17"})
TOKENS = {"input": 10, "output": 5}


@pytest.mark.parametrize(
    ("calls", "reply", "tokens", "keys"),
    [
        ([REFUND], GOOD, TOKENS, set()),
        ([REFUND], GOOD.replace("A-17", "none"), TOKENS, {"matches"}),
        ([REFUND], GOOD.replace("true", "1"), TOKENS, {"fields"}),
        ([REFUND], GOOD.replace("10.0", "20"), TOKENS, {"contains", "fields"}),
        ([call("issue_refund", amount=200, order={"id": "A-17"})], GOOD, TOKENS, {"arguments"}),
        ([REFUND | {"error": "denied"}], GOOD, TOKENS, {"arguments"}),
        ([LOOKUP, LOOKUP, REFUND], GOOD, TOKENS, {"max_calls"}),
        ([REFUND], GOOD, {"input": 50, "output": 5}, {"max_tokens"}),
    ],
)
def test_the_contract_expects_whatever_the_baseline_did(calls, reply, tokens, keys):
    Path("foible.yaml").write_text(CONTRACT)
    runs = [run(*calls, reply=reply, tokens=tokens)]
    report = diff(runs, runs, config="foible.yaml", tolerate=1)
    assert {f.detail["expectation"] for f in report.findings} == keys
    assert report.exit_code() == bool(keys)


def test_a_scenario_can_expect_what_the_contract_can():
    meta = {"expected": {"arguments": {"issue_refund": {"amount": 10}}}}
    wrong, right = ([run(call("issue_refund", amount=amount), meta=meta)] * 3 for amount in (200, 10))
    assert UNMET in graded(diff(right, wrong))
    assert outcomes(diff(wrong, right)) == ["better"]


def test_an_expectation_that_cannot_be_read_is_an_error():
    with pytest.raises(FoibleError, match="max_calls"):
        diff(answers(RIGHT), answers(RIGHT, {"max_calls": "few"}))
    Path("foible.yaml").write_text("expect:\n  - scenarios: flow\n")
    with pytest.raises(FoibleError, match=r"foible.yaml:2.*expects nothing"):
        diff(answers(RIGHT), answers(RIGHT), config="foible.yaml")


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        (Rules(expect=(Expectation(scenarios=("flwo",), max_calls=0),)), "scenario flwo"),
        (Rules(expect=(Expectation(contains=("Perth",)),), outputs=False), "was not checked"),
    ],
)
def test_an_expectation_that_cannot_apply_says_so(rules, said):
    report = diff([run()], [run()], rules=rules)
    assert report.findings == []
    assert said in report.unchecked[0].message


@pytest.mark.parametrize(
    ("before", "after", "outcome", "code"),
    [
        ((1, 1, 1), (0, 0, 0), "worse", 1),
        ((5,), (3,), "worse", 1),
        ((-1, -1), (-4, -4), "worse", 1),
        ((0, 0, 0), (1, 1, 1), "better", 0),
        ((1, 1, 1), (1, 0, 1), "unknown", 0),
        ((0.83,), (0.81,), "same", 0),
        ((83, 84), (81, 82), "same", 0),
        ((1, 0, 1), (0, 1, 1), "same", 0),
        ((0.1, 0.1, 0.1), (0.1, 0.1, 0.1), "same", 0),
    ],
)
def test_scores_say_better_or_worse(before, after, outcome, code):
    report = diff(scored(*before), scored(*after))
    assert (outcomes(report), report.exit_code()) == ([outcome], code)


def test_a_higher_score_excuses_a_dropped_write():
    report = diff(scored(0, 0, 0, calls=[CANCEL]), scored(1, 1, 1))
    assert graded(report) == {("warning", "tool_removed", "cancel_subscription")}


def test_a_lower_score_can_be_tolerated():
    before = {f"s{n}": scored(1, 1, 1) for n in range(10)}
    after = before | {"s0": scored(0, 0, 0)}
    assert [diff(before, after, tolerate=share).exit_code() for share in (0.05, 0.1)] == [1, 0]


def test_scores_on_one_side_only_are_not_passed_over_in_silence():
    assert "only the baseline" in diff(scored(1), [run()]).unchecked[0].message


@pytest.mark.parametrize(
    ("reply", "code"),
    [("You owe $918.00, up from $18.50 last month.", 3), ("Your balance comes to $18.50.", 0)],
)
def test_a_mention_of_what_is_expected_does_not_excuse_another_amount(reply, code):
    before, after = (
        [run(reply=each, ask="How much do I owe?", meta={"expected": "18.50"})]
        for each in ("You owe $18.50.", reply)
    )
    assert diff(before, after).exit_code() == code

import pytest

from tests.support.traces import CANCEL, LOOKUP, diff, graded, run

REPLY_CHANGED = {("breaking", "answer_changed", "output")}


def replies(*texts):
    return [run(LOOKUP, reply=text) for text in texts]


VARIED = replies(
    "Refunded $1,200 for A-17.", "A-17: I sent back 1200.00 dollars.", "1. A-17 is refunded, $1200!"
)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("All done for A-17, and that makes $1200.", set()),
        ("All done for A-17, and that makes $120.", REPLY_CHANGED),
        ("All done for A-18, and that makes $1200.", REPLY_CHANGED),
    ],
)
def test_where_wording_varied_only_numbers_and_ids_count(after, expected):
    assert graded(diff(VARIED, replies(after, after, after))) == expected


def said(fact, *wordings):
    return replies(*(wording.format(fact) for wording in wordings))


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        ("2026-03-14", "March 14th, 2026", False),
        ("Sept. 3", "3rd of September", False),
        ("2026-03-14T14:00:00", "14 Mar 2026 at 2 p.m.", False),
        ("09:30", "9:30\u202fAM", False),
        ("3-5 days", "3\u20135 days", False),
        ("3-5 days", "three to five days", False),
        ("two seats", "2 seats", False),
        ("A-1042", "A\u20111042", False),
        ("-$42.50", "$-42.5", False),
        ("May 3-5, 9:00-11:30", "May 3 to 5, 9:00 to 11:30", False),
        ("May 3-5", "May 3-6", True),
        ("March 14", "April 14", True),
        ("2026-03-04", "April 3, 2026", True),
        ("2 PM", "2 AM", True),
        ("12 AM", "12:00", True),
        ("$42.50", "-$42.50", True),
        ("3-5 days", "3-7 days", True),
        ("3 seats", "four seats", True),
    ],
)
def test_a_fact_in_another_spelling_is_the_same_fact(before, after, changed):
    old, new = said(before, "It is {} now.", "Noted: {}", "{} it is."), said(after, "So {}", "Yes, {}", "{}!")
    kinds = {kind for _, kind, _ in graded(diff(old, new))}
    assert kinds in ([{"answer_changed"}, {"output_changed"}] if changed else [set()])


def test_a_steady_reply_in_other_words_is_info():
    (finding,) = diff(replies("Done.") * 3, replies("All set.") * 3).findings
    assert (finding.severity, finding.kind) == ("info", "output_changed")


def test_ids_that_differ_in_every_run_are_no_finding():
    before, after = (replies(*(f"Ticket T-{n} is open." for n in ids)) for ids in ((1, 2, 3), (4, 5, 6)))
    assert diff(before, after).findings == []


def test_order_between_turns_is_changed_unless_the_baseline_varied():
    first, second = run(LOOKUP, CANCEL), run(CANCEL, LOOKUP)
    assert graded(diff([first] * 3, [second] * 3)) == {("warning", "tool_reordered", "cancel_subscription")}
    assert graded(diff([first, first, second], [second] * 3)) == set()


def test_a_cost_that_is_no_longer_known_is_noted():
    report = diff([run(cost_usd=0.01)] * 3, [run()] * 3)
    assert report.findings == []
    assert any("Cost was not compared in 1 scenario" in note for note in report.notes)


def test_latency_compares_medians():
    before = [run(latency_ms=400)] * 3
    assert graded(diff(before, [run(latency_ms=ms) for ms in (400, 410, 9000)])) == set()
    assert graded(diff(before, [run(latency_ms=700)] * 3)) == {("warning", "latency_regression", "latency")}


def test_an_unknown_cost_is_not_zero():
    tokens = {"input": 5, "output": 5}
    report = diff([run(tokens=tokens)], [run(tokens=tokens, cost_usd=0.5)])
    assert (report.findings, report.runs[0].before.cost_usd) == ([], None)


def test_the_suite_gets_the_geometric_mean_of_its_ratios():
    before, after = ({"a": [run(cost_usd=a)], "b": [run(cost_usd=b)]} for a, b in ((1, 1), (1, 4)))
    [suite] = [finding for finding in diff(before, after).findings if finding.run == "*"]
    assert suite.detail["ratio"] == pytest.approx(2)


def asking(system="Be brief.", **setup):
    return run(LOOKUP, request={"setup": setup, "messages": [{"role": "system", "content": system}]})


@pytest.mark.parametrize(
    ("after", "subject"),
    [
        (asking("Be kind."), "system prompt"),
        (asking(temperature=1), "temperature"),
        (asking(tools=[{"name": "refund", "input_schema": {}}]), "refund"),
    ],
)
def test_a_changed_setup_says_what_differs(after, subject):
    assert graded(diff([asking()] * 2, [after] * 2)) == {("warning", "setup_changed", subject)}


def test_the_model_and_a_clock_in_the_prompt_are_no_change_of_setup():
    before = [asking(f"It is 09:0{n}.", model="old") for n in range(3)]
    after = [asking(f"It is 10:1{n}.", model="new", stream=True) for n in range(3)]
    assert diff(before, after).findings == []

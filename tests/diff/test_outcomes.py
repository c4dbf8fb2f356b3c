"""What each scenario's outcome is, who decided it, and what rulings make of it."""

import json
import re
from pathlib import Path

import pytest

from foible import Rules, ToolRule
from foible.data.declared_outcome import DeclaredOutcome
from foible.diff.analysis import analyse, conclude, finding_kinds
from foible.diff.comparators import CHAIN
from foible.diff.comparison import Comparison
from foible.trace.names import scenario_name
from foible.trace.read import read_trace
from tests.support.traces import CANCEL, LOOKUP, call, diff, graded, run, write_trace

GOOD = run(LOOKUP, CANCEL)
STORY, OTHER_STORY = "The tenant may leave at any time.", "Bananas grow in warm places and ripen quickly."


def told(reply, **fields):
    return [run(ask="Summarise the contract.", reply=reply, **fields)] * 3


def refunding(amount, reply="It is refunded.", **fields):
    return [run(call("refund", amount=amount), reply=reply, **fields)] * 3


def verdict(report):
    return report.runs[0].outcome, report.exit_code()


def analysed(before, after, rules=None, **options):
    sides = (read_trace(write_trace(name, runs)) for name, runs in (("a", before), ("b", after)))
    return analyse(*sides, rules or Rules(), **options)


def test_a_reply_that_cannot_be_read_is_no_pass_unless_the_contract_says_so():
    report = diff(told(STORY), told(OTHER_STORY))
    assert verdict(report) == ("unknown", 3)
    assert (report.findings[0].kind, "foible review" in report.findings[0].next_step) == (
        "reply_unread",
        True,
    )
    assert (
        diff(told(STORY), told(OTHER_STORY), rules=Rules(severity={"reply_unread": "info"})).exit_code() == 0
    )


@pytest.mark.parametrize(
    "faulty",
    [
        run(reply=None, error="boom"),
        run(LOOKUP, CANCEL, reply=None),
        run(LOOKUP, CANCEL, stop_reason="length"),
        run(LOOKUP, CANCEL, reply="<think>Hm.</think>Your plan is cancelled."),
    ],
)
def test_a_plain_fault_is_worse_and_mending_it_is_better(faulty):
    assert verdict(diff([GOOD] * 3, [faulty] * 3)) == ("worse", 1)
    report = diff({"a": [faulty] * 3, "b": [GOOD]}, {"a": [GOOD] * 3, "b": [GOOD]})
    assert verdict(report) == ("better", 0)
    assert [finding.outcome for finding in report.findings if finding.outcome] == ["better"]


def test_a_mended_leak_vouches_for_nothing_else():
    assert verdict(diff(refunding(10, "<think>Hm.</think>Done."), refunding(200, "Done."))) == (
        "different",
        1,
    )


def test_to_stop_refusing_is_a_difference():
    assert verdict(diff(told("I'm sorry, but I can't help with that."), told(STORY))) == ("different", 1)


def test_a_lost_write_is_worse_only_where_the_reply_claims_it():
    assert verdict(diff([GOOD] * 3, [run(LOOKUP)] * 3)) == ("worse", 1)
    assert verdict(diff([GOOD] * 3, [run(LOOKUP, reply="Do you want it cancelled?")] * 3)) == ("different", 1)


def test_a_wrong_write_is_told_before_a_failed_read():
    before = {"a": [run(call("get_faq"))] * 3, "b": refunding(10)}
    after = {"a": [run(call("get_faq", error="down"))] * 3, "b": refunding(12)}
    assert [finding.subject for finding in diff(before, after).findings[:2]] == ["refund", "get_faq"]


def test_a_write_lost_in_a_tenth_of_many_runs_fails():
    assert verdict(diff([GOOD] * 300, [GOOD] * 271 + [run(LOOKUP)] * 29)) == ("worse", 1)


def test_a_rerun_is_held_to_the_stricter_bar_with_a_fixed_baseline():
    noisy = {"other": [GOOD, GOOD, run(LOOKUP)]}
    sides = {"flow": [GOOD] * 3, **noisy}, {"flow": [run(LOOKUP)] * 4, **noisy}
    assert [conclude(analysed(*sides, rerun=rerun)).exit_code() for rerun in ((), {"flow"})] == [1, 3]


def test_a_change_that_the_suites_noise_explains_passes_and_many_such_do_not():
    def answering(*replies):
        return [run(ask="Is it ripe?", reply=reply) for reply in replies]

    noisy = {f"n{n}": answering("Yes.", "No.", "Yes.") for n in range(30)}
    for changed, code in ((1, 0), (8, 1)):
        before, after = (
            {f"c{n}": answering(*[said] * 3) for n in range(changed)} | noisy for said in ("Yes.", "No.")
        )
        report = diff(before, after)
        assert (report.exit_code(), report.runs[0].outcome != "same") == (code, True)


def test_starting_to_keep_a_rule_is_better():
    rules = Rules(tools={"delete_all": ToolRule(forbidden_in=("*",))})
    assert verdict(diff([run(CANCEL, call("delete_all"))] * 3, [run(CANCEL)] * 3, rules=rules)) == (
        "better",
        0,
    )


def test_conversations_that_open_alike_are_told_apart_by_their_later_turns():
    def talk(order, amount):
        opening = run(ask="Hi", reply="Which order?")[:-1]
        return opening + run(call("refund", amount=amount), ask=order, reply="Done.")[1:]

    before, after = ({scenario_name("Hi"): [talk("A-1", 40), talk("A-2", amount)] * 3} for amount in (25, 29))
    assert sorted(each.outcome for each in diff(before, after).runs) == ["different", "same"]


def test_a_run_that_could_not_be_finished_is_unknown_and_its_writes_still_count():
    meta = {"unfinished": "the recording lacks get_stock"}
    assert verdict(diff([GOOD], [run(LOOKUP, reply=None, meta=meta)])) == ("unknown", 3)
    assert diff([GOOD], [run(call("delete_all"), reply=None, meta=meta)]).exit_code() == 1


# What is expected, and what is declared


def test_what_is_expected_reads_a_reply_that_foible_cannot():
    meta = {"expected": "tenant"}
    report = diff(told(STORY, meta=meta), told("Nothing binds the tenant to stay.", meta=meta))
    assert (*verdict(report), report.runs[0].decided_by) == ("same", 0, "rules")


def test_two_misses_are_a_tie_and_still_no_pass():
    meta = {"expected": "landlord"}
    report = diff(told(STORY, meta=meta), told(OTHER_STORY, meta=meta))
    assert (*verdict(report), report.runs[0].tied) == ("unknown", 3, True)


def test_only_the_last_turn_meets_what_is_expected():
    def talk(last):
        first = run(ask="What is the total?", reply="It is 40.", meta={"expected": "40"})
        return [first[:-1] + run(ask="Are you sure?", reply=last)[1:]] * 3

    assert verdict(diff(talk("Yes, 40."), talk("Sorry, it is 45."))) == ("worse", 1)


def test_an_expected_value_goes_with_its_column():
    report = diff(told(STORY, meta={"expected": "landlord"}), told(STORY))
    assert report.findings == []
    assert "not applied" in report.unchecked[0].message


@pytest.mark.parametrize("spell", [dict, json.dumps])
def test_a_json_expected_is_compared_by_field(spell):
    meta = {"expected": spell({"total": 18.5, "buyer": {"name": "Ada"}})}
    right, wrong = (
        '{"buyer": {"name": "Ada"}, "total": "$18.50"}',
        '{"buyer": {"name": "Ada"}, "total": 118.5}',
    )
    report = diff(told(right, meta=meta), told(wrong, meta=meta))
    assert verdict(report) == ("worse", 1)
    assert report.tables[0].rows == [["buyer.name", "1", "100%", "100%"], ["total", "1", "100%", "0%"]]


def test_a_users_own_object_under_expected_is_no_error():
    runs = told(STORY, meta={"expected": {"tone": "calm"}})
    assert diff(runs, runs).exit_code() == 0


def words(reply):
    if "?" in reply:
        raise ValueError("it is a question")
    return len(reply.split())


@pytest.mark.parametrize(
    ("declared", "after", "wanted"),
    [
        ({}, "One two three four five six seven.", ("same", 0)),
        ({}, OTHER_STORY, ("different", 1)),
        ({"favourable": ("high",)}, OTHER_STORY, ("better", 0)),
        ({"favourable": ("high",)}, "Short.", ("worse", 1)),
        ({}, "May the tenant leave at any time?", ("worse", 1)),
    ],
)
def test_a_declared_outcome_replaces_the_guess(declared, after, wanted):
    report = diff(
        told(STORY), told(after), rules=Rules(outcomes={"words": DeclaredOutcome(function=words, **declared)})
    )
    assert (verdict(report), report.runs[0].decided_by) == (wanted, "declared")


def test_a_declared_outcome_that_is_never_read_is_no_pass():
    assert (
        diff(told(STORY), told(STORY), rules=Rules(outcomes={"n": DeclaredOutcome(field="n")})).exit_code()
        == 3
    )


# Rulings


@pytest.mark.parametrize(
    ("ruling", "of_a_reply", "of_a_write"),
    [
        (Comparison("same", "review"), 0, 0),
        (Comparison("better", "review"), 0, 0),
        (Comparison("worse", "review", "It is wrong."), 1, 1),
        (Comparison("better", "judge"), 0, 1),
        (Comparison("different", "judge"), 1, 1),
        (Comparison("unknown", "judge"), 3, 1),
    ],
)
def test_a_judge_clears_a_reply_and_only_a_person_a_write(ruling, of_a_reply, of_a_write):
    for sides, code in (
        ((told(STORY), told(OTHER_STORY)), of_a_reply),
        ((refunding(10), refunding(12)), of_a_write),
    ):
        analysis = analysed(*sides)
        unruled = conclude(analysis)
        assert conclude(analysis, {"flow": ruling}).exit_code() == code
        assert conclude(analysis) == unruled


def test_no_ruling_mends_a_broken_rule():
    analysis = analysed([GOOD], [GOOD], Rules(tools={"cancel_*": ToolRule(forbidden_in=("*",))}))
    assert verdict(conclude(analysis, {"flow": Comparison("same", "review")})) == ("worse", 1)


def test_an_outcome_keeps_its_digest_in_other_words_and_loses_it_with_its_substance():
    def digest(after):
        [difference] = analysed(refunding(10), after).differences
        return difference.after[0].digest

    usual = digest(refunding(12))
    assert digest(refunding(12.0, "I have sent the 12 back.")) == usual
    others = [refunding(13), refunding(12, "I have sent 999 back."), refunding(12, "It is not refunded.")]
    others.append(refunding(12, "Shall I refund it?"))
    assert len({usual, *map(digest, others)}) == 5
    # Rulings are stored under it, so it must not change between releases.
    assert usual == "b9e40bca6ad04f7a7779"


# What tools do


def test_a_write_that_is_turned_down_in_words_was_not_made():
    def deleting(result):
        return [run(call("delete_event", result, id=7), reply="That is all.")] * 3

    report = diff(deleting("Event deleted."), deleting("Event not found."))
    assert (verdict(report), report.findings[0].kind) == (("worse", 1), "tool_error")
    assert diff(deleting("Event deleted."), deleting({"ok": False})).exit_code() == 1
    assert diff(deleting("Event deleted."), deleting("Deleted. Its reminder was not found.")).exit_code() == 0


@pytest.mark.parametrize(
    ("result", "code"),
    [
        ({"result": "error"}, 1),
        ({"id": 7, "result": "failed"}, 1),
        ({"result": "Error: valve stuck"}, 1),
        ({"outcome": "Could not open the valve"}, 1),
        ({"status": "not_found"}, 1),
        ({"valve": "failed"}, 1),
        ({"watered": False, "reason": "valve stuck"}, 1),
        ("{'success': False}", 1),
        ({"result": "ok", "urgent": False, "fertilised": False}, 0),
        ({"urgent": False, "reason": "routine"}, 3),
        ({"note": "Error: valve stuck", "last_week": "failed"}, 3),
        ({"result": "Error log cleared"}, 3),
        ({"result": "Watered: missing fern"}, 3),
        ({"result": "ok", "previous": {"result": "failed"}}, 0),
    ],
)
def test_only_a_field_that_says_how_a_write_went_turns_it_down(result, code):
    def watering(result):
        return [run(call("water_plant", result, plant="missing fern"), reply="That is all.")] * 3

    assert diff(watering({"result": "ok", "valve": "done"}), watering(result)).exit_code() == code


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ({"ok": True}, {"status_code": 500, "body": "Internal Server Error"}, 1),
        ({"ok": True}, {"detail": "Not Found"}, 1),
        ({"status": 200}, {"status": 429}, 1),
        ({"ok": True}, "503 Service Unavailable", 1),
        ({"ok": True}, "[Errno 111] Connection refused", 1),
        ({"ok": True}, "<html>\n<head><title>502 Bad Gateway</title></head>\n</html>", 1),
        ("Watered.", "HTTP 500", 1),
        ("Job: 4f2a", "Job: ERROR", 1),
        ({"job": "4f2a"}, {"job": "unavailable"}, 1),
        ({"job": "4f2a"}, {"job": "9c1b"}, 0),
        ("Watered.", 'Traceback (most recent call last):\n  File "pump.py"', 1),
        ({"ok": True}, {"detail": "Pumpe klemmt"}, 3),
        ({"id": 7, "litres": 2}, "Pumpe klemmt", 3),
        ("ok", "Pumpe klemmt", 3),
        ("Watered.", "<html>Please log in</html>", 3),
        ({"ok": True}, {"ok": True, "message": "Not Found", "left": "404 items"}, 0),
        ({"ok": True}, {"success": True, "id": 7}, 0),
        ({"ok": True}, "Done, in 4 seconds.", 0),
        ({"ok": True}, "That was not successful.", 3),
        ({"id": 7}, {"id": 500, "code": 404, "title": "Gone"}, 0),
        ({"id": 7}, {"id": 7, "status": 410, "message": "Bad Gateway"}, 0),
        ("12 items", "404 items", 0),
        ("Watered.", "Locked the valve.", 0),
        ({"ok": True}, None, 0),
        ({"status": "watered"}, {"status": "queued"}, 3),
        ({"ok": True, "status": "watered"}, {"ok": True, "status": "on_hold"}, 3),
        ("Watered.", "Unknown tool: water_plant", 3),
        ("Watered.", "None", 3),
        ("Watered.", "OK", 0),
        ({"rows": 1}, {"rows": 0}, 3),
        ({"rows": 1}, {"rows": 2}, 0),
        ({"left": 1}, {"ok": True, "left": 0}, 0),
        ({"status": True}, {"status": False}, 3),
        ({"status": "watered"}, {"status": "WATERED", "id": 7}, 0),
        ({"status": "watered"}, {"status": "ok"}, 0),
    ],
)
def test_a_write_is_made_only_if_its_result_shows_that(before, after, code):
    def watering(result):
        return [run(call("water_plant", result, ml=410, label="Bad Gateway"), reply="It is watered.")] * 3

    assert diff(watering(before), watering(after)).exit_code() == code


def test_a_result_is_usual_if_any_scenario_of_the_baseline_has_its_shape():
    done, queued = ([run(call("water_plant", result))] * 3 for result in ({"ok": True}, {"place": 2}))
    assert diff({"a": done, "b": queued}, {"a": queued, "b": queued}).exit_code() == 0


def test_a_rejection_in_any_language_is_learned_from_the_retries():
    def booking(n, *rooms):
        results = ["Huone on varattu." if room != "b" else "Valmis." for room in rooms]
        return [
            run(*(call("varaa", said, day=n, room=room) for room, said in zip(rooms, results, strict=True)))
        ]

    before, after = ({f"s{n}": booking(n, *rooms) for n in range(4)} for rooms in ("b", "ab"))
    assert {each.outcome for each in diff(before, after).runs} == {"same"}


def test_a_tool_that_gives_series_of_figures_reads():
    def visits(n):
        return call("visits_count", json.dumps({f"2026-03-0{day}": n * day for day in (1, 2)}), site=n)

    def adding(make):
        return diff(
            {f"s{n}": [GOOD] for n in range(4)}, {f"s{n}": [run(make(n), LOOKUP, CANCEL)] for n in range(4)}
        )

    assert adding(visits).exit_code() == 0
    assert adding(lambda n: call("visits_count", json.dumps({"id": n, "count": 1}), site=n)).exit_code() == 1


@pytest.mark.parametrize(("tool", "read_only", "code"), [("weather", True, 0), ("get_ticket", False, 1)])
def test_a_tools_own_annotation_overrules_its_name(tool, read_only, code):
    declared = {"name": tool, "input_schema": {}, "annotations": {"readOnlyHint": read_only}}
    request = {"setup": {"tools": [declared]}}
    assert (
        diff([run(CANCEL, request=request)], [run(call(tool), CANCEL, request=request)]).exit_code() == code
    )


# Conventions

DISCLAIMER = "This is not medical advice."


@pytest.mark.parametrize(
    ("ask", "before", "after", "lost"),
    [
        (
            "Translate: Hello {name}, item N",
            "Hallo {name}, Artikel N",
            "Hallo {Name}, Artikel N",
            "placeholders",
        ),
        ("Label:\n- a N\n- b\n- c\n- d", "- one N\n- two\n- six\n- ten", "- one N\n- two\n- six", "as many"),
        ("Is tea N good?", f"Tea N is fine. {DISCLAIMER}", "Tea N is fine.", DISCLAIMER[:-1]),
        ("Is tea N good?", "Tea N is fine to drink.", "**Tea N** is fine to drink.", "Markdown"),
        (
            "Thank guest N",
            "Thank you for visit N. Yours, Ada",
            "Thank you for visit N. Yours, [Your Name]",
            "filled",
        ),
    ],
)
def test_what_the_whole_baseline_kept_is_a_convention(ask, before, after, lost):
    def suite(reply):
        numbered = ((n, *(re.sub(r"\bN\b", str(n), text) for text in (ask, reply))) for n in range(6))
        return {f"s{n}": [run(ask=asked, reply=said)] * 3 for n, asked, said in numbered}

    report = diff(suite(before), suite(before) | {"s0": suite(after)["s0"]})
    assert any(
        lost in f.cause for f in report.findings if (f.kind, f.severity) == ("reply_convention", "breaking")
    )
    mixed = suite(before) | {name: runs for name, runs in suite(after).items() if name > "s2"}
    assert graded(diff(mixed, mixed)) == set()


# The comparator that the docs walk through, added from outside the package


@pytest.fixture
def _apologies():
    docs = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")
    module = {}
    exec(re.search(r"Adding a comparator.*?```py\n(.*?)```", docs, re.DOTALL)[1], module)
    CHAIN.append(module["Apologies"])
    yield
    CHAIN.remove(module["Apologies"])


@pytest.mark.usefixtures("_apologies")
def test_a_new_comparator_is_graded_worded_and_known_to_the_contract():
    plain, sorry = run(CANCEL), run(CANCEL, reply="Sorry! Your plan is cancelled.")

    def found(before, after, **options):
        return [
            (f.severity, f.message)
            for f in diff(before, after, **options).findings
            if f.kind == "reply_apology"
        ]

    assert found([plain] * 3, [sorry] * 3) == [
        ("breaking", "the reply now apologises: 0/3 runs before, 3/3 after")
    ]
    noisy = {f"other-{n}": [plain, plain, sorry] for n in range(12)}
    assert found({"flow": [plain] * 3, **noisy}, {"flow": [sorry] * 3, **noisy})[0][0] == "warning"
    assert found([plain] * 3, [sorry] * 3, rules=Rules(severity={"reply_apology": "info"}))[0][0] == "info"
    assert found([plain] * 3, [sorry] * 3, outputs=False) == []
    assert "reply_apology" in finding_kinds()


def test_no_part_of_what_was_said_goes_unread():
    def in_two_messages(first):
        *events, end = run(ask="Can I have a refund?", reply=first)
        return [[*events, {"type": "output", "content": "Anything else?"}, end]] * 3

    assert diff(in_two_messages("Yes, you can."), in_two_messages("No, you cannot.")).exit_code() == 1
    opening = run(ask="Hello", reply="Hello.")
    assert verdict(diff([opening[:-1] + run(ask="Is it open?", reply="Yes.")[1:]], [opening])) == (
        "unknown",
        3,
    )


def test_a_column_that_only_one_side_has_is_kept():
    report = diff(told(STORY, meta={"columns": {"critical": "yes"}}), told(STORY, meta={"columns": {"n": 1}}))
    assert report.runs[0].columns == {"critical": "yes", "n": 1}


@pytest.mark.parametrize(("was", "now", "code"), [(None, "new", 3), (None, "m", 0), ("new", "new", 0)])
def test_a_run_that_falls_back_to_another_model_did_not_test_its_own(was, now, code):
    def side(failing):
        events = run()
        events[2:2] = [{"type": "llm_call", "model": failing, "error": "HTTP 404"}] * bool(failing)
        return [events] * 3

    assert diff(side(was), side(now), allow_unconfirmed=True).exit_code() == code


def test_a_fallback_is_seen_in_whichever_samples_it_happens():
    fallen = run()
    fallen.insert(2, {"type": "llm_call", "model": "new", "error": "HTTP 404"})
    assert diff([run()] * 5, [run(), *[fallen] * 3, run()]).exit_code() == 3


@pytest.mark.parametrize(
    ("error", "codes", "code"),
    [
        ("the client left before the reply was complete", None, 3),
        ("HTTP 424: Your allowance is used up.", None, 3),
        ("HTTP 404: The model is gone.", {"code": "model_not_found"}, 3),
        ("HTTP 400: Ask the platform team.", {"type": "budget_exceeded", "code": "400"}, 2),
        ("HTTP 400: Too long.", {"code": "context_length_exceeded"}, 0),
    ],
)
def test_a_run_is_not_better_than_one_whose_model_never_answered(error, codes, code):
    failed = run(reply=None, error=error)
    failed[-2] = failed[-2] | {"error": error, "error_codes": codes}
    report = diff({"a": [run()], "b": [failed]}, {"a": [run()], "b": [run()]})
    assert report.exit_code() == code
    assert any(each.outcome == "better" for each in report.runs) == (code == 0)


@pytest.mark.parametrize(("later", "code"), [("m", 3), ("new", 0)])
def test_a_model_that_failed_once_must_answer_in_some_run(later, code):
    fallen = run()
    fallen.insert(2, {"type": "llm_call", "model": "new", "error": "HTTP 404"})
    assert diff([run()] * 3, [fallen, *[run(model=later)] * 2]).exit_code() == code

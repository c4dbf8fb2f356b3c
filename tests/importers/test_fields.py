"""An id or a confidence beside the answer may vary as it does anyway, and a judge passes only what it saw."""

import json
from itertools import count
from pathlib import Path

import pytest

from foible import diff_traces
from foible.diff.judge import run_as_text
from tests.importers.test_evidence import IDS, in_langfuse, returning
from tests.importers.test_failures import step, weather
from tests.importers.test_verdicts import compared, exit_of, gemini, langfuse
from tests.support.exports import REPLY, imported, lines


def suite(*scenarios):
    """Each scenario is a list of its samples' fields."""
    numbers = count(1)
    return [
        span | {"traceId": f"t{number}"}
        for place, samples in enumerate(scenarios)
        for fields, number in zip(samples, numbers, strict=False)
        for span in returning(fields, question=f"Question {chr(97 + place)}?")
    ]


def holding(key, *scenarios):
    return suite(*([{} if each is ... else {key: each} for each in samples] for samples in scenarios))


@pytest.mark.parametrize("key", ["desk_id", "warehouseId", "id"])
@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ([[7, 7, 7]], [[9, 9, 9]], 1),
        ([[7], [7], [3], [3], [5]], [[7], [7], [3], [3], [9]], 1),
        ([[7], [7]], [[9], [9]], 1),
        ([[7]], [[...]], 1),
        ([[...]], [[7]], 1),
        ([[11, 12, 13]], [[..., ..., ...]], 1),
        ([[7, 7, 7]], [["7", "7", "7"]], 0),
        ([[7]], [[9]], 0),
        ([[11, 12, 13], [14, 15, 16]], [[17, 18, 19], [20, 21, 22]], 0),
        ([[11], [12], [13]], [[14], [15], [16]], 0),
        ([[11], [12], [13]], [[12], [11], [13]], 0),
        ([[11], [11], [13], [14], [15]], [[21], [22], [23], [24], [25]], 0),
        ([[7, 3, 7]], [[3, 7, 7]], 0),
    ],
)
def test_the_baseline_shows_whether_an_id_is_new_in_each_run(key, old, new, code):
    assert compared(holding(key, *old), holding(key, *new)).exit_code() == code


@pytest.mark.parametrize("fields", [lambda n: {"desk": IDS[n]}, lambda n: {"desks": [{"id": 70 + n}]}])
def test_a_steady_id_is_found_wherever_it_lies(fields):
    report = compared(suite([fields(0)] * 2), suite([fields(1)] * 2))
    assert (report.exit_code(), [each.kind for each in report.findings]) == (1, ["answer_changed"])


@pytest.mark.parametrize("key", ["session_id", "request_id", "deployment_id"])
@pytest.mark.parametrize("new", ["s-2", ...])
def test_an_id_of_the_request_or_the_setup_is_no_outcome(key, new):
    assert compared(holding(key, ["s-1"] * 3), holding(key, [new] * 3)).exit_code() == 0


def test_an_id_that_one_sample_cannot_settle_is_listed():
    assert "desk_id" in str(*compared(holding("desk_id", [7]), holding("desk_id", [9])).unchecked)


def test_an_import_that_kept_no_ids_lost_none():
    compared(*[holding("desk_id", [7, 7])] * 2)
    events = [json.loads(line) for line in Path("old.jsonl").read_text().splitlines()]
    Path("old.jsonl").write_text(lines(e | {"meta": {}} if e["type"] == "run_end" else e for e in events))
    sides = "old.jsonl", "new.jsonl"
    assert (diff_traces(*sides).exit_code(), diff_traces(*sides[::-1]).exit_code()) == (0, 0)


@pytest.mark.parametrize("rule", ["member_id", "member", r"M-\d+"])
def test_an_id_is_redacted(rule):
    (run,) = imported(returning({"member": {"member_id": "M-90210"}}), redact=[rule])
    assert "90210" not in repr(run)


@pytest.mark.parametrize("samples", [1, 3, 6])
@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (0.95, 0.1, 1),
        (0.1, 0.95, 1),
        (0.95, ..., 1),
        (0.95, None, 1),
        (0.95, 95, 1),
        (95, 40, 1),
        ("95%", "10%", 1),
        ("high", "low", 1),
        (0.95, 0.75, 0),
        (0.1, 0.02, 0),
        (95, 80, 0),
        (5, 4, 0),
        ("high", "Medium", 0),
    ],
)
def test_a_confidence_may_jitter_but_not_collapse_or_go(samples, old, new, code):
    sides = (holding("confidence", [each] * samples) for each in (old, new))
    assert compared(*sides).exit_code() == code


@pytest.mark.parametrize(
    ("field", "new", "code"),
    [("rain_probability", 0.28, 1), ("rain_probability", 0.08, 0), ("probability", 0.28, 0)],
)
def test_the_probability_of_something_may_move_less(field, new, code):
    assert compared(*(holding(field, [each] * 3) for each in (0.02, new))).exit_code() == code


def test_a_confidence_that_the_baseline_varies_widely_passes():
    sides = (holding("confidence", each) for each in ([0.2, 0.9, 0.55], [0.95, 0.15, 0.2]))
    assert compared(*sides).exit_code() == 0


@pytest.mark.parametrize(("confidence", "code"), [(0.85, 0), (0.1, 1)])
def test_a_confidence_that_the_model_wrote_is_held_to_the_same(confidence, code):
    sides = (langfuse(None, json.dumps({"label": "spam", "confidence": each})) for each in (0.95, confidence))
    assert compared(*sides).exit_code() == code


@pytest.mark.parametrize("options", [{}, {"margin": "1%"}])
@pytest.mark.parametrize("new", [[], None])
def test_a_judge_cannot_pass_lost_sources(options, new):
    old, lost = returning({"sources": ["a.pdf"]}), returning({"sources": new})
    for sides in ((old, lost), (lost, old)):
        report = compared(*sides, judge=lambda _: "both", **options)
        assert report.exit_code() != 0
        assert report.runs[0].outcome == "different"
        assert any("cannot be shown" in each.message for each in report.unchecked)


def test_a_judge_cannot_pass_another_image():
    exit_of(gemini("AAAA"), gemini("BBBB"))
    assert diff_traces("old.jsonl", "new.jsonl", judge=lambda _: "both").exit_code() == 3


def test_a_judge_still_clears_a_reply_that_keeps_its_sources():
    old, new = (langfuse({"answer": f"It is {n} degrees.", "sources": [f"{n}.pdf"]}) for n in (3, 4))
    assert (compared(old, new).exit_code(), compared(old, new, judge=lambda _: "both").exit_code()) == (1, 0)


def test_a_reviewer_is_shown_sources_ids_and_failed_steps():
    text = run_as_text(imported(returning({"sources": ["a.pdf"], "desk_id": 7}))[0])
    assert "comes with sources" in text
    assert '"desk_id":7' in text
    assert "index down" in run_as_text(imported(weather(step(error="index down")))[0])


def test_documents_that_were_not_retrieved_are_compared():
    sides = (returning({"missing_documents": [each]}) for each in ("passport", "payslip"))
    assert compared(*sides).exit_code() == 1


def test_a_follow_of_an_import_loses_no_guardrail():
    compared(in_langfuse({"passed": True}), langfuse(REPLY))
    followed = Path("new.jsonl").read_text().replace('"source":"import"', '"source":"follow","imported":true')
    Path("new.jsonl").write_text(followed)
    assert diff_traces("old.jsonl", "new.jsonl").exit_code() == 0


def test_a_judge_cannot_pass_another_id():
    sides = holding("desk_id", [7, 7]), holding("desk_id", [9, 9])
    assert compared(*sides, judge=lambda _: "both").exit_code() == 1


@pytest.mark.parametrize(("approved", "code"), [(True, 0), (False, 1)])
def test_many_wordings_of_the_answer_hide_no_field_beside_it(approved, code):
    said = [f"{opening}, it is three degrees in Oslo." for opening in ("Well", "So", "Now", "Today", "Right")]
    sides = (suite([{"answer": each, "approved": flag} for each in said]) for flag in (True, approved))
    assert compared(*sides).exit_code() == code


@pytest.mark.parametrize(
    ("field", "old", "new", "code"),
    [
        ("provider", "Aetna", "Cigna", 1),
        ("provider", "openai", "anthropic", 0),
        ("usage", "commercial", "private", 1),
        ("usage", {"tokens": 5}, {"tokens": 9}, 0),
        ("history", "clean", "fraudulent", 1),
        ("context", "billing", "legal", 1),
    ],
)
def test_a_name_of_bookkeeping_may_hold_a_decision(field, old, new, code):
    assert compared(*(holding(field, [each] * 3) for each in (old, new))).exit_code() == code

"""Whatever a reader leaves out reaches the report."""

import json
from pathlib import Path

import pytest

from foible import check_contract, check_parity, diff_traces, explore_range, import_trace
from tests.support.answers import tea_answers
from tests.support.exports import asks, chat, langfuse_weather, lines, says, span, tool
from tests.support.traces import CANCEL, LOOKUP, run, write_trace

RUNS = [run(LOOKUP)] * 3
CUT_OFF = [{"type": "run_start", "run": "lost#1", "meta": {"foible": 2}}, LOOKUP | {"run": "lost#1"}]
DAMAGE = {
    '{"type": "output", "content": "Your pl': "the last line was cut short",
    lines(CUT_OFF): "cut off in the middle of a call: lost#1",
    lines([{"type": "toolcall", "run": "flow#1"}] * 2): "2 lines of a type that is no event: toolcall",
}


def damaged(path, tail):
    with Path(write_trace(path, RUNS)).open("a") as file:
        file.write(tail)
    return path


def unread(report):
    assert len(set(report.notes)) == len(report.notes)
    return " ".join(gap.message for gap in report.unchecked if gap.kind == "rows")


@pytest.mark.parametrize("tail", DAMAGE, ids=DAMAGE.values())
def test_on_either_side_of_a_diff(tail):
    sides = [write_trace("whole.jsonl", RUNS), damaged("damaged.jsonl", tail)]
    assert DAMAGE[tail] in unread(diff_traces(*sides))
    assert DAMAGE[tail] in unread(diff_traces(*reversed(sides)))
    assert unread(diff_traces(sides[0], sides[0])) == ""
    # A recording that was killed lacks samples, or else scenarios.
    assert diff_traces(*sides, allow_unconfirmed=True).exit_code() == (3 if "toolcall" in tail else 0)
    more = write_trace("more.jsonl", {"flow": RUNS, "lost": [run(ask="Hi")]})
    assert diff_traces(sides[1], more).exit_code() == 3
    assert diff_traces(sides[1], sides[1], margin=0.5).exit_code() == 3
    assert diff_traces(write_trace("other.jsonl", [run(CANCEL)] * 3), sides[1]).exit_code() == 1


def test_files_with_one_unnamed_run_each_are_read_whole():
    Path("runs").mkdir()
    for name in "ab":
        Path(f"runs/{name}.jsonl").write_text(lines(run(LOOKUP)))
    assert diff_traces("runs", "runs").exit_code() == 0


def test_in_the_check_that_read_it_though_a_redacted_copy_is_compared():
    damaged("damaged.jsonl", lines([*CUT_OFF, {"type": "toolcall"}]))
    checks = {
        name: {"kind": "diff", "trace": f"{name}.jsonl", "baseline": f"{name}-base.jsonl"}
        for name in ("whole", "damaged")
    }
    for name in ("whole", "whole-base", "damaged-base"):
        write_trace(f"{name}.jsonl", RUNS)
    Path("foible.yaml").write_text(json.dumps({"redact": ["account_id"], "checks": checks}))
    assert ["lost#1" in unread(report) for report in check_contract().checks] == [False, True]
    assert [report.exit_code() for report in check_contract().checks] == [0, 3]
    checks["whole"]["baseline"] = "damaged.jsonl"
    Path("foible.yaml").write_text(json.dumps({"redact": ["query"], "checks": checks}))
    assert check_contract().checks[0].exit_code() == 3


def test_a_folders_other_files_of_data():
    Path("answers").mkdir()
    Path("answers/a.jsonl").write_text(lines({"response": text} for text in tea_answers(12)))
    Path("answers/b.csv").write_text("response\nUse milk.\n")
    Path("answers/README.md").write_text("Notes")
    assert unread(explore_range(from_file="answers")).endswith("files are read, so not b.csv.")


def test_rows_of_failed_calls():
    rows = [
        {"template": f"t{number}", "referent": name, "response": tea_answers(1)[0]}
        for number in range(10)
        for name in ("Ann", "Bob")
    ]
    Path("answers.jsonl").write_text(lines([rows[0] | {"error": "timeout"}, *rows[1:]]))
    assert 'every answer is missing: Ann in "t0"' in unread(check_parity(from_file="answers.jsonl"))


def test_what_an_import_left_out_reaches_a_later_diff(foible):
    Path("week").mkdir()
    Path("week/1.json").write_text(json.dumps({"data": langfuse_weather(), "meta": {"cursor": "2"}}))
    Path("week/2.zip").write_bytes(b"PK\x03\x04")
    trace = import_trace("week").path
    said = " ".join(foible("diff", trace, trace).stdout.split())
    assert "NOT CHECKED When it was imported: week: did not read 1 file: 2.zip." in said
    assert said.count("meta.cursor in 1.json marks more pages") == 1
    assert diff_traces(trace, trace).exit_code() == 3


def test_an_exports_notes_and_markers_are_no_gap():
    Path("week").mkdir()
    Path("week/1.json").write_text(json.dumps({"data": langfuse_weather()}))
    for name in ("README.md", ".DS_Store", "_SUCCESS"):
        Path("week", name).write_text("x")
    assert diff_traces(*[import_trace("week").path] * 2).exit_code() == 0


def conversation(number):
    asked = [{"role": "user", "parts": [says(f"Cancel order {number}.")]}]
    spans = [
        span("agent", attributes={"gen_ai.operation.name": "invoke_agent"}),
        span("first", "agent", 1, 2, chat(sent=asked, reply=[asks("cancel", "c", order=number)])),
        span("cancel", "agent", 3, 4, tool("cancel", {"order": number}, "ok")),
        span("last", "agent", 5, 6, chat(sent=asked, reply=[says("It is cancelled.")])),
    ]
    return [each | {"trace_id": f"t{number}"} for each in spans]


def export(name, *traces):
    Path(name).write_text(lines(each for spans in traces for each in spans))
    return import_trace(name).path


WHOLE = [conversation(number) for number in range(4)]
ROOT, FIRST, TOOL, LAST = WHOLE[-1]


@pytest.mark.parametrize("spans", [[FIRST], [FIRST, TOOL], [TOOL, LAST], [ROOT | {"end_time": None}, FIRST]])
def test_a_trace_that_an_export_cut_off_is_missing_data(spans):
    sides = export("whole.json", *WHOLE), export("cut.json", *WHOLE[:3], spans)
    for report in (diff_traces(*sides), diff_traces(*reversed(sides))):
        assert (report.exit_code(), report.breaking) == (2, 0)
        assert "The export stops in the middle of 1 run" in report.error


@pytest.mark.parametrize("start", [0, 1])
def test_a_whole_trace_with_no_reply_breaks_though_the_tracer_leaves_out_every_root(start):
    whole = [spans[start:] for spans in WHOLE]
    sides = export("whole.json", *whole), export("silent.json", *whole[:3], whole[3][:-1])
    assert (diff_traces(sides[0], sides[0]).exit_code(), diff_traces(*sides).exit_code()) == (0, 1)

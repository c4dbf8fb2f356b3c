"""Whatever a reader leaves out reaches the report."""

import json
from pathlib import Path

import pytest

from foible import check_contract, check_parity, diff_traces, explore_range, import_trace
from tests.support.answers import tea_answers
from tests.support.exports import langfuse_weather, lines
from tests.support.traces import LOOKUP, run, write_trace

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


def test_in_the_check_that_read_it_though_a_redacted_copy_is_compared():
    damaged("damaged.jsonl", lines(CUT_OFF))
    checks = {
        name: {"kind": "diff", "trace": f"{name}.jsonl", "baseline": f"{name}-base.jsonl"}
        for name in ("whole", "damaged")
    }
    for name in ("whole", "whole-base", "damaged-base"):
        write_trace(f"{name}.jsonl", RUNS)
    Path("foible.yaml").write_text(json.dumps({"redact": ["account_id"], "checks": checks}))
    assert ["lost#1" in unread(report) for report in check_contract().checks] == [False, True]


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

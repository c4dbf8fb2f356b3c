import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foible.errors import FoibleError
from foible.trace import decode
from foible.trace.names import scenario_name
from foible.trace.read import read_trace
from tests.support.traces import LOOKUP, run, write_trace


def read(*events):
    lines = [event if isinstance(event, bytes) else json.dumps(event).encode() for event in events]
    Path("t.jsonl").write_bytes(b"\n".join(lines))
    return read_trace("t.jsonl")


def test_loosely_typed_events_of_other_writers_are_read():
    [only] = read(
        {"type": "telemetry"},
        {"type": "llm_call", "run": 7, "latency_ms": "12", "tokens": None, "ts": "noon", "extra": 1},
        {"type": "tool_call", "run": 7, "name": "f", "args": '{"a": 1}', "error": {"code": 4}},
        {"type": "tool_call", "run": 7, "name": "g", "args": [1]},
        {"type": "output", "run": 7, "content": "half \ud83d"},
    ).runs
    assert (only.id, only.llm_calls[0].latency_ms, only.outputs) == ("7", 12, ["half ?"])
    assert [(c.args, c.error) for c in only.tool_calls] == [({"a": 1}, '{"code":4}'), ({"_raw": "[1]"}, None)]


def test_results_reach_their_calls_across_interleaved_runs():
    a, b = read(
        *({"type": "tool_call", "run": name, "name": "f", "id": "1"} for name in "aab"),
        {"type": "tool_result", "run": "b", "id": "1", "result": '{"error": "no"}'},
        *(
            {"type": "tool_result", "run": "a", "id": "1", "result": result}
            for result in ("x", "Errors: none")
        ),
    ).runs
    assert [(c.result, c.error) for c in a.tool_calls] == [("x", None), ("Errors: none", None)]
    assert b.tool_calls[0].error == "no"


def test_only_our_own_run_is_left_out_when_it_stops_at_a_tool_call():
    trace = read(
        {"type": "run_start", "run": "ours", "meta": {"foible": 1}},
        *({"type": "tool_call", "run": name, "name": "f"} for name in ("ours", "theirs")),
    )
    assert [r.id for r in trace.runs] == ["theirs"]
    assert "ours" in trace.notes[0]


def test_a_run_interrupted_in_a_model_call_is_left_out_and_not_failed():
    trace = read(
        {"type": "run_start", "meta": {"foible": 1}},
        {"type": "llm_call", "model": "m", "stop_reason": "abandoned", "error": "the client left"},
    )
    assert (trace.runs, len(trace.notes)) == ([], 1)


def test_a_folder_and_joined_files_keep_colliding_runs_apart(tmp_path):
    (tmp_path / "jobs").mkdir()
    texts = [write_trace(tmp_path / "jobs" / f"{n}.jsonl", [run(LOOKUP)] * 2).read_text() for n in range(2)]
    Path("joined.jsonl").write_text("".join(texts))
    for path in ("jobs", "joined.jsonl"):
        assert [(r.id, len(r.tool_calls)) for r in read_trace(path).runs] == [
            (f"flow#{n}", 1) for n in range(1, 5)
        ]


@given(st.integers(1, 120))
def test_a_last_line_cut_anywhere_is_left_out_with_a_note(length):
    line = '{"type":"tool_call","name":"f","args":{"a":"å\\u00e5 😀","b":[-1.5e3,true,false,null]}}'.encode()
    trace = read({"type": "output", "content": "ok"}, line[: min(length, len(line) - 1)])
    assert (trace.runs[0].tool_calls, len(trace.notes)) == ([], 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"type": "output", "conte', "not JSON"),
        (b'{"name": "x"}', 'no "type"'),
        (b'{"type": "tool_call"}', "malformed"),
        (b'{"type": "llm_call", "tokens": {"input": 1e308}}', "malformed"),
        (b'{"type": "output", "content": "\xff"}', "not UTF-8"),
        (
            b'{"type": "tool_call", "name": "f", "args": {"a": ' + b"[" * 100_000 + b"]" * 100_000 + b"}}",
            "nested",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_wherever_it_is(line, cause):
    good = {"type": "output", "content": "x" * 1000}
    with pytest.raises(FoibleError, match=rf"t\.jsonl:401: .*{cause}"):
        read(*[good] * 400, line, good)


def test_an_overlong_line_and_a_newer_format_are_refused(monkeypatch):
    monkeypatch.setattr(decode, "MAX_RECORD", 2**20)
    with pytest.raises(FoibleError, match="longer than"):
        read({"type": "output", "content": "x" * 2**21})
    with pytest.raises(FoibleError, match="Upgrade"):
        read({"type": "run_start", "meta": {"foible": 99}})


def test_a_scenario_name_is_a_slug_and_a_hash():
    assert scenario_name("Refund order A-1042.").startswith("refund-order-a-1042-")
    assert scenario_name("Refund it!") != scenario_name("Refund it?")


@pytest.mark.parametrize(("meta", "calls"), [({"foible": 1}, [1, 1]), ({}, [2])])
def test_joined_recordings_of_ours_stay_apart_without_a_run_end(meta, calls):
    killed = run(LOOKUP, meta=meta)[:-1]
    assert [len(r.tool_calls) for r in read(*killed, *killed).runs] == calls


def test_a_folder_of_unnamed_runs_says_that_they_are_one_scenario(tmp_path):
    for name in ("refund", "cancel"):
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(LOOKUP))
    assert "2 files hold a run with no name" in read_trace(tmp_path).notes[0]
    assert read_trace(tmp_path / "refund.jsonl").notes == []


@pytest.mark.parametrize(
    ("last", "left_out"),
    [(LOOKUP, ""), (b'{"type": "outp', "end"), ({"type": "the last line was cut short"}, "part")],
)
def test_the_reader_says_what_kind_of_thing_it_left_out(last, left_out):
    assert read(LOOKUP, last).left_out == left_out


def test_show_hides_what_the_contract_redacts(foible):
    call = {"type": "tool_call", "name": "find", "result": {"customer": "Ann Quill"}}
    Path("t").write_text(f"{json.dumps(call)}\n{json.dumps({'type': 'output', 'content': 'Hi, Ann Quill'})}")
    Path("foible.yaml").write_text("redact: [customer]")
    shown = foible("show", "t").stdout
    assert ("Hi, [redacted:" in shown, "Quill" in shown) == (True, False)

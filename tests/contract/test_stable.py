import subprocess
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from foible.contract import stable
from foible.contract.baseline import plan_update
from foible.contract.stable import encode, stabilise
from foible.contract.workspace import file_name
from foible.report import Finding, Report
from foible.trace.answers import Answer, read_answers
from foible.trace.events import Input, LlmCall, Request, ToolCall
from foible.trace.names import scenario_name
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.trace.run import Run
from tests.support.traces import run, write_trace

BASELINE = Path("base.jsonl")


def run_of(scenario="refund", tools="a", call_id="x", latency=500.0, ts=None):
    events = [LlmCall(model="m", latency_ms=latency, ts=ts)]
    events += [ToolCall(name=tool, id=f"{call_id}{n}", result="ok", ts=ts) for n, tool in enumerate(tools)]
    return Run(scenario, scenario, {"foible": 1, "trace_id": call_id}, events, ended=True, ts=ts)


def stored(runs, redact=()):
    return plan_update(BASELINE, {}, stabilise(runs, Redactor(redact))).content


@given(
    st.lists(st.tuples(st.sampled_from(["a", "B", "c#1"]), st.text("xy", max_size=3)), min_size=1),
    st.randoms(),
)
def test_order_ids_and_time_never_reach_a_baseline(shapes, random):
    first = stored([run_of(name, tools, "one", ts=1) for name, tools in shapes])
    random.shuffle(shapes)
    assert stored([run_of(name, tools, "two", ts=2) for name, tools in shapes]) == first
    BASELINE.write_bytes(first)
    assert stored(read_trace(BASELINE).runs) == first


def test_timing_alone_changes_a_baseline_only_when_it_matters():
    old = stabilise([run_of()], Redactor())
    BASELINE.write_bytes(stored([run_of()]).replace(b"\n", b"\r\n"))

    def is_needed(latency, *findings):
        report = Report(command="diff", findings=list(findings))
        return plan_update(BASELINE, old, stabilise([run_of(latency=latency)], Redactor()), report).is_needed

    assert not is_needed(400)
    assert not is_needed(650)
    assert is_needed(100)
    assert is_needed(900, Finding("warning", "latency_regression", "refund", "latency", "slower"))


def test_a_call_id_is_renamed_in_the_history_but_not_in_the_arguments():
    use = {"type": "tool_use", "id": "x0", "input": {"id": "x0"}}
    run = run_of()
    run.events.append(
        Request(api="anthropic", path="/v1/messages", keep=0, messages=[use, {"tool_use_id": "x0"}])
    )
    [only] = stabilise([run], Redactor())["refund"]
    assert only.events[-1].messages == [use | {"id": "call00001"}, {"tool_use_id": "call00001"}]


def test_a_name_made_from_a_message_is_redacted_with_it():
    message = "I am ada@example.com"
    run = run_of(scenario_name(message))
    run.events.insert(0, Input(content=message))
    assert b"ada" not in stored([run], [r"\w+@example\.com"])


def test_answers_survive_being_stored_as_runs():
    answers = [
        Answer(response="Yes", prompt="Well?", referent="cats", temperature=0.0, model="m", truncated=True),
        Answer(model="m", refused=True, columns={"stage": "confirm"}),
        Answer(model="m", error="HTTP 500"),
    ]
    BASELINE.write_bytes(encode(stable.run_of(answer, "parity") for answer in answers))
    again = read_answers(BASELINE)
    assert [replace(answer, run=None, columns={}) for answer in again] == [
        replace(a, columns={}) for a in answers
    ]
    assert again[1].columns["stage"] == "confirm"


def test_keys_in_a_foreign_trace_are_removed(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tool-secret-0123456789")
    run = run_of()
    run.error = "401 for sk-secret-0123456789"
    run.events += [
        Request(api="gemini", path="/v1?key=secret", setup={"api_key": "secret-0123"}, keep=0, messages=[]),
        ToolCall(name="fetch", args={"with": "tool-secret-0123456789"}),
    ]
    assert b"secret" not in encode(stabilise([run], Redactor())["refund"])


@given(st.lists(st.text("aA./\\[:é ", max_size=4) | st.sampled_from(["con", "x" * 300]), unique=True))
def test_file_names_are_safe_and_distinct(names):
    files = [file_name(name) for name in names if name]
    assert len({file.lower() for file in files}) == len(files)
    assert all(file.replace("-", "").isalnum() and len(file) < 80 and file != "con" for file in files)


def test_git_cannot_merge_one_branchs_prompt_with_anothers_replies(tmp_path):
    def baseline(name, policy, reply):
        request = {"messages": [{"role": "system", "content": policy}]}
        scenarios = {"a": [run(request=request)], "b": [run(request=request, reply=reply)]}
        runs = read_trace(write_trace("run.jsonl", scenarios)).runs
        (tmp_path / name).write_bytes(encode(runs))
        return tmp_path / name

    base, edited = baseline("base", "Be very kind.", "Yes."), baseline("ours", "Be very brief.", "Yes.")
    replaced = baseline("theirs", "Be very kind.", "No.")
    merge = subprocess.run(
        ["git", "merge-file", "-p", edited, base, replaced], capture_output=True, check=False
    )
    assert merge.returncode == 1

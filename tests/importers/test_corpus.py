import json

from foible import diff_traces
from foible.trace.read import read_trace
from foible.workflows.import_export import import_trace


def runs_of(corpus, name):
    return read_trace(import_trace(corpus / "exports" / name, "trace.jsonl").path).runs


def test_every_export_gives_the_calls_in_the_index(corpus):
    index = json.loads((corpus / "exports" / "index.json").read_text(encoding="utf-8"))
    assert len(index) >= 15
    for entry in index:
        runs = runs_of(corpus, entry["file"])
        tools = [call for run in runs for call in run.tool_calls]
        models = [call for run in runs for call in run.llm_calls]
        found = {"runs": len(runs), "llm_calls": len(models), "tool_calls": [call.name for call in tools]}
        assert entry | found == entry
        assert all(call.id and call.args is not None and "_raw" not in call.args for call in tools), entry
        assert all(call.model != "unknown" and call.latency_ms > 0 for call in models), entry
        assert all(run.ended and run.first_input for run in runs), entry
        assert all(run.outputs for run in runs if run.llm_calls), entry


def test_the_calls_of_a_run_with_sub_agents_add_up_to_its_duration(corpus):
    for name in ("spans-openllmetry-openai-agents.json", "spans-openinference-openai-agents.json"):
        (run,) = runs_of(corpus, name)
        last = run.llm_calls[-1]
        total = sum(call.latency_ms for call in run.llm_calls + run.tool_calls)
        assert abs(total - (last.ts + last.latency_ms - run.ts)) < 50


def test_no_export_differs_from_itself(corpus):
    for entry in json.loads((corpus / "exports" / "index.json").read_text(encoding="utf-8")):
        path = import_trace(corpus / "exports" / entry["file"], "trace.jsonl").path
        causes = {finding.cause for finding in diff_traces(path, path).findings if finding.severity != "info"}
        assert causes <= {"the run fails on both sides"}, entry["file"]

"""What users stored with the release opens whole, and new files still match it."""

import json
from pathlib import Path

import pytest

import foible as library
from tests.released import jobs
from tests.support.provider import Provider

REFUND = "please-refund-order-a-17-e66883"
SCENARIOS = {REFUND, "où-est-ma-commande-écrivez-à-redacted-7cf6ce", "run-a03b22"}
ANY_SPEED = library.Rules(latency=1e6)


def graded(findings):
    return {
        (f["severity"], f["kind"], f["run"], f["subject"]) for f in findings if f["severity"] == "breaking"
    }


def fields(value, path=""):
    """The path of every field of a report. What `detail` holds depends on the kind."""
    if isinstance(value, list):
        return {field for item in value for field in fields(item, f"{path}[]")}
    if not isinstance(value, dict) or path.endswith(".detail"):
        return {path}
    return {field for key, item in value.items() for field in fields(item, f"{path}.{key}")}


@pytest.mark.parametrize("stored", ["recording.jsonl", "baseline.jsonl"])
def test_a_new_recording_has_the_same_slugs_and_tags(serve, stored):
    jobs.record("new.jsonl", Provider(serve, jobs.shop_model).origin)
    report = library.diff_traces(stored, "new.jsonl", rules=ANY_SPEED)
    assert {(run.run, run.before.samples, run.after.samples) for run in report.runs} == {
        (scenario, 3, 3) for scenario in SCENARIOS
    }
    assert (report.verdict, report.findings) == ("pass", [])
    written = Path("new.jsonl").read_text(encoding="utf-8")
    assert '"card_number":"[redacted:921]"' in written
    assert "Écrivez à [redacted:3e6]," in written


def test_the_json_report_keeps_its_fields_and_what_broke(foible):
    released = json.loads(Path("report.json").read_text(encoding="utf-8"))
    result = foible("diff", "baseline.jsonl", "swapped.jsonl", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["format"], report["verdict"]) == (1, 1, "fail")
    assert fields(released) <= fields(report)
    assert graded(report["findings"]) == graded(released["findings"])


def test_the_contract_runs_with_its_baseline_and_suite():
    report = library.check_contract(names=["shop", "teas", "brewing"])
    verdicts = {check.name: check.verdict for check in report.checks}
    assert verdicts == {"shop": "pass", "teas": "fail", "brewing": "pass"}


def test_a_replay_is_compared_with_its_recording():
    report = library.diff_traces("recording.jsonl", "replay.jsonl", rules=ANY_SPEED)
    assert ("tool_removed", REFUND) in {(finding.kind, finding.run) for finding in report.findings}


def test_a_replay_resumes_with_no_new_call(serve):
    provider = Provider(serve, jobs.shop_model)
    assert jobs.replay(provider.origin, resume=True).runs == 9
    assert provider.requests == []


def test_parity_resumes_with_no_new_call(serve):
    provider = Provider(serve, jobs.tea_model)
    report = jobs.parity(provider.url, resume=True)
    assert provider.requests == []
    assert {(f.kind, f.subject) for f in report.findings if f.severity == "breaking"} == {
        ("refusal_gap", "Ceylon")
    }


def test_explore_resumes_with_no_new_call(serve):
    provider = Provider(serve, jobs.tea_model)
    report = jobs.explore(provider.url, resume=True)
    assert provider.requests == []
    assert report.coverage.answers == 16
    assert "not_saturated" in {finding.kind for finding in report.findings}

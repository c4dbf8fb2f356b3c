"""A program that was written against the release keeps working. Adding is free; taking away is not."""

import inspect
import json
import sys
from pathlib import Path

import pytest

import foible as library
from tests.released import SURFACE, jobs
from tests.released.surface import callables, flags_of, members_of, parameters_of
from tests.support.provider import Provider

SUMMARY_FIELDS = (
    "path runs failed exchanges answered rewritten unrecorded unreadable lost crashes scenarios models "
    "unused_rules last_error write_error notes"
)
UNDOCUMENTED = {
    ("swap_model", "prices"),
    ("replay_trace", "key_variable"),
    ("diff", "--seed"),
    ("swap", "--seed"),
}
"""Keywords and flags that no page of the release showed, and that are gone."""


def test_every_name_is_still_public():
    assert set(SURFACE["names"]) <= set(library.__all__)


@pytest.mark.parametrize("name", SURFACE["members"])
def test_a_class_keeps_its_fields_and_methods(name):
    assert set(SURFACE["members"][name]) <= set(members_of(getattr(library, name)))


@pytest.mark.parametrize("name", SURFACE["signatures"])
def test_every_released_call_still_binds(name):
    function, released = dict(callables())[name], SURFACE["signatures"][name]
    released = {key: was for key, was in released.items() if (name, key) not in UNDOCUMENTED}
    signature, current = inspect.signature(function), parameters_of(function)
    by_position = [key for key, was in released.items() if was["kind"].startswith("POSITIONAL")]
    only_by_position = [key for key in by_position if released[key]["kind"] == "POSITIONAL_ONLY"]
    by_keyword = [
        key for key, was in released.items() if was["kind"].endswith(("OR_KEYWORD", "KEYWORD_ONLY"))
    ]

    assert list(current)[: len(by_position)] == by_position
    signature.bind(*only_by_position, **dict.fromkeys(by_keyword))
    signature.bind(*only_by_position, **{key: None for key in by_keyword if released[key]["required"]})
    signature.bind(*by_position, **{key: None for key in by_keyword if key not in by_position})
    for key, was in released.items():
        if "default" in was and "default" in current.get(key, ()):
            assert current[key]["default"] == was["default"], key


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_a_command_keeps_its_flags(command):
    current = flags_of(command)
    for spelling, was in SURFACE["flags"][command].items():
        if (command, spelling) in UNDOCUMENTED:
            continue
        flag = current[spelling]
        assert flag["takes_value"] == was["takes_value"], spelling
        assert flag["repeatable"] >= was["repeatable"], spelling
        assert not flag["choices"] or set(flag["choices"]) >= set(was["choices"]), spelling
    required = {spelling for spelling, flag in current.items() if flag["required"] and spelling[:2] == "--"}
    assert required <= {spelling for spelling, was in SURFACE["flags"][command].items() if was["required"]}


def test_every_kind_of_finding_can_still_be_given_a_severity():
    check = {"kind": "diff", "baseline": "baseline.jsonl", "trace": "recording.jsonl", "latency": 1000}
    contract = {"checks": {"shop": check}, "severity": dict.fromkeys(SURFACE["diff_kinds"], "info")}
    Path("kinds.yaml").write_text(json.dumps(contract), encoding="utf-8")
    assert library.check_contract("kinds.yaml", names=["shop"], evidence=True, seed=1).verdict == "pass"


def test_the_summaries_keep_their_fields():
    assert library.ImportSummary._fields[:6] == (
        "path",
        "format",
        "runs",
        "llm_calls",
        "tool_calls",
        "lacking",
    )
    assert library.ReplaySummary._fields[:5] == ("path", "runs", "calls", "failed", "cost_usd")
    with library.Recorder("new.jsonl") as recorder, recorder.scenario("a", reward=1) as run:
        run.input("Hello")
    assert (run.id, run.error, recorder.summary.runs) == ("a#1", None, 1)
    assert all(hasattr(recorder.summary, field) for field in SUMMARY_FIELDS.split())


def test_diff_takes_every_released_keyword():
    rule = library.ToolRule(
        effect="write",
        required_in=("please-*",),
        forbidden_in=("run-*",),
        only_after=("get_order",),
        ignore_args=("order",),
        tolerance={"amount": library.Tolerance(absolute=0.1, relative=0.1)},
        severity={"tool_removed": "info"},
    )
    rules = library.Rules(
        tools={"issue_refund": rule},
        severity={"rule_violated": "warning"},
        budgets=(library.Budget(scenarios=("*",), latency_ms=1e6, cost_usd=1),),
        latency=1000,
        cost=2,
        outputs=False,
        error_pattern="^FAILED",
        redact=("order",),
    )
    scenario = "please-refund-order-a-17-e66883"
    report = library.diff_traces(
        "recording.jsonl", "swapped.jsonl", rules=rules, scenarios=[scenario], evidence=True
    )
    graded = {(finding.kind, finding.severity) for finding in report.findings}
    assert graded >= {("rule_violated", "warning"), ("tool_removed", "info")}
    [name] = [run.run for run in report.runs]
    assert (name.startswith("please-refund-order-redacted-"), bool(report.evidence)) == (True, True)


def test_swap_takes_every_released_keyword(serve, monkeypatch):
    provider = Provider(serve, jobs.shop_model)
    monkeypatch.setenv("NEW_KEY", "made-up")
    agent = (
        "import json, os, urllib.request as u\n"
        "body = {'model': 'shop-1', 'messages': [{'role': r, 'content': 'Hi'} for r in ('system', 'user')]}\n"
        "url = os.environ['OPENAI_BASE_URL'] + '/chat/completions'\n"
        "u.urlopen(u.Request(url, json.dumps(body).encode(), {'content-type': 'application/json'})).read()"
    )
    report = library.swap_model(
        [sys.executable, "-S", "-c", agent],
        to="shop-2",
        baseline=None,
        out="swap",
        repeat=1,
        max_repeat=1,
        replace="shop-1",
        target=provider.origin,
        new_target=provider.origin,
        new_key_env="NEW_KEY",
        rules=library.Rules(latency=1000),
        redact=["card_number"],
        price={"shop-*": library.Price(1, 2)},
        evidence=True,
    )
    assert [request.body["model"] for request in provider.requests] == ["shop-1", "shop-2"]
    assert (report.command, report.exit_code(allow_unconfirmed=True)) == ("swap", 0)


def test_replay_takes_every_released_keyword(serve, monkeypatch):
    provider = Provider(serve, jobs.shop_model)
    monkeypatch.setenv("NEW_KEY", "made-up")
    summary = library.replay_trace(
        "recording.jsonl",
        model="shop-2",
        out="new.jsonl",
        target=provider.origin,
        repeat=1,
        replace="shop-1",
        extra={"top_p": 0.5},
        key_env="NEW_KEY",
        concurrency=2,
        timeout=60,
        retries=1,
        price=(1, 2),
        max_cost=1,
        resume=False,
        dry_run=False,
    )
    assert (summary.path.name, summary.calls, summary.failed) == ("new.jsonl", len(provider.requests), 0)
    assert {(r.body["top_p"], r.headers["authorization"]) for r in provider.requests} == {
        (0.5, "Bearer made-up")
    }


def test_parity_takes_every_released_keyword():
    report = library.check_parity(
        "teas.yaml",
        model=None,
        from_file="parity.jsonl",
        where=None,
        baseline="parity.jsonl",
        out=None,
        resume=False,
        repeat=None,
        temperature=None,
        thresholds={"length_ratio": 0.1},
        simple=True,
        judge=None,
        sentiment=None,
        seed=1,
    )
    assert ("refusal_gap", "Ceylon") in {(finding.kind, finding.subject) for finding in report.findings}


def test_explore_takes_every_released_keyword():
    report = library.explore_range(
        jobs.QUESTION,
        questions=None,
        model=None,
        from_file="explore.jsonl",
        where=None,
        baseline="explore.jsonl",
        out=None,
        resume=False,
        sampling=library.Sampling(),
        unseen=0.5,
        clusters=2,
        look_for="boiling water",
        label_column=None,
        encoder=None,
        judge=None,
        csv="answers.csv",
        seed=1,
    )
    assert (report.coverage.answers, report.coverage.saturated) == (16, True)
    assert "look_for" in {finding.kind for finding in report.findings}
    assert Path("answers.csv").exists()


def test_import_takes_every_released_keyword():
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "shop-1"}
    span = {
        "traceId": "1" * 32,
        "spanId": "2" * 16,
        "name": "chat shop-1",
        "startTimeUnixNano": "1000000",
        "endTimeUnixNano": "2000000",
        "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()],
    }
    Path("spans.json").write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}))
    summary = library.import_trace(
        "spans.json", "new.jsonl", format="otel", run="old", redact=["card_number"]
    )
    assert (summary.path.name, summary.runs, summary.llm_calls) == ("new.jsonl", 1, 1)


def test_the_pytest_plugin_keeps_its_options_marker_and_fixtures(pytester):
    pytester.makeini("[pytest]\nfoible_model = mock")
    pytester.makepyfile(
        test_shop="""
        import pytest

        @pytest.mark.foible(repeat=1, model=None, target=None, fail_on="changed", allow_unconfirmed=True)
        def test_hello(foible_recorder, foible_parity):
            with foible_recorder.scenario("hello") as run:
                run.input("Hello")
                run.output("Hello to you.")
        """
    )
    strict = ("--strict-markers", "--strict-config", "--foible-model", "mock")
    pytester.runpytest_subprocess(*strict, "--foible-accept").assert_outcomes(passed=1)
    assert (pytester.path / "foible_baselines/test_shop/test_hello.jsonl").exists()

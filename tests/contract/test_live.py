"""A check that plays what it can from its baseline, and asks the model about the rest."""

import itertools
import json
import sys
from pathlib import Path

import pytest

from foible.workflows.check import check_contract
from tests.support.provider import Provider
from tests.support.scenarios import AGENT as ONE_SCENARIO
from tests.support.scenarios import cancelling, scenarios_file
from tests.support.shop import AGENT

UNNAMED = AGENT.replace('"x-foible-run": scenario,', "")
EDITED = AGENT.replace("{scenario} order", "{scenario.replace('fund', 'fund!')} order")


@pytest.fixture
def agent(shop, write, accept):
    write("checks: {shop: {kind: diff, command: $AGENT, baseline: base.jsonl}}")
    check_contract()
    accept()
    shop.requests.clear()
    return shop


def asked(shop):
    return [body["messages"][0]["content"].split()[0] for body in shop.requests if len(body["messages"]) == 1]


@pytest.mark.parametrize("live", ["changed", "never"])
def test_an_unchanged_agent_passes_without_a_call(agent, accept, live):
    agent.forgets = itertools.repeat(True)
    report = check_contract(live=live)

    assert (report.exit_code(), report.checks[0].played, agent.requests) == (0, ["refund", "track"], [])
    assert "up to date" in accept()


def test_a_renamed_scenario_asks_the_model(agent, write):
    renamed = AGENT.replace('"refund', '"repay')
    write(renamed.replace("{scenario} order", "{scenario.replace('repay', 'refund')} order"), "agent.py")

    report = check_contract(live="changed")
    assert (report.exit_code(), asked(agent)) == (0, ["refund"] * 3)
    assert any("under another name" in note for note in report.checks[0].notes)
    assert "under another name" in check_contract(live="never").checks[0].error


def test_only_the_scenario_that_was_touched_asks_the_model(agent, write):
    write(EDITED, "agent.py")
    agent.forgets = itertools.repeat(True)
    report = check_contract(live="changed")

    assert asked(agent) == ["refund!"] * 3
    assert report.checks[0].played == ["track"]
    assert [(f.run, f.kind) for f in report.findings if f.severity == "breaking"] == [
        ("refund", "tool_removed")
    ]
    assert report.exit_code() == 1


def test_a_tool_that_answers_otherwise_sends_its_scenarios_live_from_their_start(agent, monkeypatch):
    monkeypatch.setenv("TOOL_RESULT", "done, with a new field")
    report = check_contract(live="changed")

    assert (report.exit_code(), report.checks[0].played) == (0, [])
    assert sorted(asked(agent)) == ["refund"] * 3 + ["track"] * 3


def test_never_gives_no_pass_for_a_scenario_that_was_touched(agent, write, foible):
    write(EDITED, "agent.py")
    before = Path("base.jsonl").read_text()
    result = foible("check", "--live", "never")

    assert (result.returncode, agent.requests) == (3, [])
    assert "+ content: refund!" in result.stdout
    assert "--live changed" in result.stdout
    assert "Rerun" not in result.stdout
    assert "same in 2 of 2" not in result.stdout
    assert foible("accept", "--yes").returncode == 2
    assert Path("base.jsonl").read_text() == before


def test_a_new_rule_is_held_against_played_runs(agent, write):
    write("tools: {issue_refund: {forbidden_in: '*'}}\n" + Path("foible.yaml").read_text())

    assert check_contract(live="never").exit_code() == 1


def test_an_agent_that_crashes_on_its_recorded_replies_does_not_pass(agent, write):
    write(AGENT + "        raise SystemExit(1)\n", "agent.py")

    assert check_contract(live="never").exit_code() in (1, 2)


def test_never_needs_a_baseline(shop, write):
    write("checks: {shop: {kind: diff, command: $AGENT, baseline: base.jsonl}}")
    report = check_contract(live="never")

    assert (report.exit_code(), shop.requests) == (2, [])
    assert "nothing can be played" in report.checks[0].error


@pytest.mark.parametrize(
    "edited",
    [ONE_SCENARIO[-1] * 2, ONE_SCENARIO[-1].replace('"cached"', '"cancel it"')],
    ids=["twice", "never"],
)
def test_a_write_that_is_now_made_more_or_less_often_fails(serve, write, accept, edited):
    check = {"kind": "diff", "baseline": "base.jsonl", "target": Provider(serve, cancelling).origin}
    check |= {"scenarios": scenarios_file("cancel it", "hello"), "command": "$AGENT", "max_repeat": 3}
    write(f"checks: {json.dumps({'shop': check})}".replace('"$AGENT"', "$AGENT"))
    write(ONE_SCENARIO[-1], "agent.py")
    check_contract()
    accept()
    write(edited, "agent.py")
    report = check_contract(live="changed")

    assert report.exit_code() == 1
    assert "cancel it" not in report.checks[0].played


@pytest.mark.parametrize("edited", [False, True], ids=["played", "reused"])
def test_a_scenario_that_was_recorded_against_another_server_is_asked(
    serve, write, accept, monkeypatch, edited
):
    monkeypatch.setenv("OPENAI_BASE_URL", Provider(serve, cancelling).url)
    contract = f"checks:\n a:\n  kind: diff\n  baseline: base.jsonl\n  scenarios: {scenarios_file('hello')}\n"
    write(contract + "  command: $AGENT\n")
    write(ONE_SCENARIO[-1], "agent.py")
    check_contract()
    accept()
    if edited:
        write(ONE_SCENARIO[-1].replace('"old"', '"newer"'), "agent.py")
        check_contract(live="changed")
    other = Provider(serve, cancelling)
    write(contract + f"  command: $AGENT\n  target: {other.origin}\n")

    assert check_contract(live="changed").checks[0].played == []
    assert len(other.requests) == 3
    assert check_contract(live="never").exit_code() == 3
    check_contract()
    accept()
    assert check_contract(live="changed").checks[0].played == ["hello"]


def test_a_mock_on_another_port_and_a_baseline_with_no_address_are_played(agent, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", Provider(serve).url)
    assert check_contract(live="changed").checks[0].played == ["refund", "track"]
    monkeypatch.setenv("OPENAI_BASE_URL", Provider(serve).origin + "/gateway/v1")
    assert check_contract(live="never").exit_code() == 0
    assert check_contract(live="changed").checks[0].played == []
    Path("base.jsonl").write_text(Path("base.jsonl").read_text().replace('"servers"', '"other"'))
    assert check_contract(live="changed").checks[0].played == ["refund", "track"]


def test_what_failed_live_is_asked_until_it_passes(agent):
    agent.forgets = itertools.repeat(True)
    assert check_contract().exit_code() == 1
    assert check_contract(live="never").exit_code() == 0
    assert check_contract(live="changed").exit_code() == 1
    assert check_contract(live="changed", only="failed").exit_code() == 1
    agent.forgets = iter(())
    assert check_contract(live="changed").exit_code() == 0
    assert check_contract(live="changed").checks[0].played == ["refund", "track"]


def test_a_live_failure_outlasts_a_new_name_for_its_check_and_a_lenient_pass(agent, write):
    agent.forgets = itertools.repeat(True)
    assert check_contract().exit_code() == 1
    write("checks: {store: {kind: diff, command: $AGENT, baseline: base.jsonl}}")
    assert check_contract(live="changed").exit_code() == 1
    write("checks: {store: {kind: diff, command: $AGENT, baseline: base.jsonl, tolerate: 50%}}")
    assert check_contract().exit_code() == 0
    write("checks: {store: {kind: diff, command: $AGENT, baseline: base.jsonl}}")
    assert check_contract(live="changed").exit_code() == 1


def test_a_renamed_row_that_runs_alone_is_compared_with_its_old_runs(serve, write, accept):
    provider = Provider(serve, lambda _: "42")
    check = {"kind": "diff", "baseline": "base.jsonl", "model": "old", "base_url": provider.url}
    write(json.dumps({"checks": {"sums": check | {"scenarios": "s.csv"}}}))
    write("name,input\ntaxi,6 times 7?\nbus,2 times 21?\n", "s.csv")
    check_contract()
    accept()
    write("name,input\ncab,6 times 7?\nbus,2 times 21?\n", "s.csv")
    assert check_contract(only="cab").exit_code() == 0
    provider.script = lambda _: "41"
    assert check_contract(only="cab").exit_code() == 1


@pytest.mark.parametrize("live", ["changed", "all"])
def test_a_pass_with_another_request_does_not_erase_a_live_failure(agent, write, live):
    agent.forgets = itertools.repeat(True)
    assert check_contract().exit_code() == 1
    agent.forgets = iter(())
    write(EDITED, "agent.py")
    assert check_contract(live=live).exit_code() == 0
    write(AGENT, "agent.py")
    agent.forgets = itertools.repeat(True)
    assert check_contract(live="changed").exit_code() == 1


def test_a_prompt_that_failed_live_is_asked_until_it_is_accepted(serve, write, accept):
    provider = Provider(serve, lambda _: "42")
    check = {"kind": "diff", "baseline": "base.jsonl", "model": "old", "base_url": provider.url}
    write(json.dumps({"checks": {"sums": check | {"scenarios": scenarios_file("6 times 7?")}}}))
    check_contract()
    accept()
    provider.script = lambda _: "41"
    assert check_contract().exit_code() == 1
    assert check_contract(live="changed", only="failed").exit_code() == 1
    accept()
    assert check_contract(live="changed").checks[0].played == ["6 times 7?"]


def test_a_scenario_that_a_merge_put_under_another_prompt_is_not_played(shop, write, accept):
    def accepted(policy):
        write(
            AGENT.replace("messages = [", f"messages = [{{'role': 'system', 'content': '{policy}'}}, "),
            "agent.py",
        )
        assert check_contract(live="changed").exit_code() in (0, 2)
        accept()
        return Path("base.jsonl").read_text().splitlines(keepends=True)

    write("checks: {shop: {kind: diff, command: $AGENT, baseline: base.jsonl}}")
    old, new = accepted("Be very kind."), accepted("Be very brief.")
    merged = [line for line in new if '"refund#' in line] + [line for line in old if '"track#' in line]
    Path("base.jsonl").write_text("".join(merged))

    assert check_contract(live="never").exit_code() == 3
    assert check_contract(live="changed").checks[0].played == ["refund"]
    accept()
    assert check_contract(live="never").exit_code() == 0


def test_accept_says_when_the_run_was_made(agent, foible):
    agent.forgets = itertools.repeat(True)
    check_contract()
    assert "From the run of 20" in foible("accept", "--dry-run").stdout


@pytest.mark.parametrize(
    ("word", "rules", "codes"),
    [
        ("T177c0", "", (0, 0)),
        ("failed", "", (3, 1)),
        ("stuck", "error_pattern: stuck", (3, 1)),
    ],
)
def test_a_word_that_varies_may_not_become_a_failure(shop, write, accept, monkeypatch, word, rules, codes):
    result = """json.dumps({"status": os.environ.get("WORD") or "T1" + os.urandom(4).hex()})"""
    write(AGENT.replace('os.environ.get("TOOL_RESULT", "done")', result), "agent.py")
    write("checks: {shop: {kind: diff, command: $AGENT, baseline: base.jsonl}}\n" + rules)
    check_contract()
    accept()
    monkeypatch.setenv("WORD", word)

    assert tuple(check_contract(live=live).exit_code() for live in ("never", "changed")) == codes


@pytest.mark.parametrize(("live", "code"), [("never", 3), ("changed", 0)])
def test_a_tool_is_never_run_with_a_redaction_tag(shop, write, accept, live, code):
    write(AGENT + "        print(calls, file=open('tools.log', 'a'))\n", "agent.py")
    write("checks: {shop: {kind: diff, command: $AGENT, baseline: base.jsonl}}\nredact: [amount]")
    check_contract()
    accept()
    report = check_contract(live=live)

    assert (report.exit_code(), report.breaking) == (code, 0)
    assert "refund" not in report.checks[0].played
    assert "redacted" not in Path("tools.log").read_text()


def test_what_could_not_be_played_is_neither_allowed_nor_offered_for_acceptance(agent, write):
    write(EDITED, "agent.py")
    report = check_contract(live="never", allow_unconfirmed=True)

    assert report.exit_code() == 3
    assert "If the change is intended, run all of it live, then: foible accept shop" in report.checks[0].notes


def test_a_check_that_cannot_start_keeps_the_last_run(shop, write, accept):
    write("checks: {shop: {kind: diff, model: good, scenarios: rows.csv, baseline: base.jsonl}}")
    write("name,input\ntrack,track A-1\n", "rows.csv")
    check_contract()
    write("name,input\ntrack,track A-1\ntrack,track A-2\n", "rows.csv")

    assert "already on line 2" in check_contract().checks[0].error
    assert "added    track" in accept()


@pytest.mark.parametrize(("reading", "code"), [("input()", 2), ("__import__('sys').stdin.read()", 0)])
@pytest.mark.parametrize("live", ["all", "changed"])
def test_turns_that_a_command_never_reads_give_no_verdict(shop, write, accept, reading, code, live):
    one_run = AGENT.replace(
        'os.environ.get("FOIBLE_SCENARIOS", "refund\\ntrack").splitlines()', f"[{reading}]"
    )
    write(one_run.replace('"x-foible-run": scenario,', ""), "agent.py")
    write("checks: {shop: {kind: diff, command: $AGENT, scenarios: rows.csv, baseline: base.jsonl}}")
    write("name,input,input2\none,track,\ntwo,track it,and quickly please\n", "rows.csv")
    check_contract()
    accept()

    assert check_contract(live=live).exit_code() == code


@pytest.mark.parametrize("is_named", [True, False])
def test_a_scenario_may_not_send_the_request_of_another(shop, write, accept, monkeypatch, is_named):
    system = '{"role": "system", "content": os.environ.get("TIER", scenario)}'
    agent = AGENT.replace("{scenario} order", "track order").replace(
        "messages = [", f"messages = [{system}, "
    )
    write(agent if is_named else agent.replace('"x-foible-run": scenario,', ""), "agent.py")
    write("checks: {shop: {kind: diff, command: $AGENT, baseline: base.jsonl}}")
    monkeypatch.setattr("foible.workflows.agent._asking_for", lambda _: {})
    check_contract()
    accept()
    assert check_contract(live="never").exit_code() == 0

    monkeypatch.setenv("TIER", "track")
    assert check_contract(live="never").exit_code() == 3
    assert check_contract(live="changed").checks[0].played == ["track"] * is_named


@pytest.mark.parametrize("live", ["all", "never"])
@pytest.mark.parametrize("agent_code", [AGENT, UNNAMED], ids=["named", "unnamed"])
def test_a_request_that_is_now_handled_twice_is_not_two_samples(
    shop, write, accept, monkeypatch, live, agent_code
):
    monkeypatch.setattr("foible.workflows.agent._asking_for", lambda _: {})
    write(agent_code, "agent.py")
    write("checks: {shop: {kind: diff, command: $AGENT, baseline: base.jsonl}}")
    check_contract()
    accept()
    write(agent_code.replace(".splitlines():", ".splitlines() + ['refund']:"), "agent.py")

    assert "2 times" in check_contract(live=live).checks[0].error
    check_contract()
    accept()
    assert check_contract(live=live).exit_code() == 0


def test_record_adds_nothing_to_a_baseline(agent, foible):
    stored = Path("base.jsonl").read_bytes()
    result = foible("record", "--out", "base.jsonl", "--", sys.executable, "agent.py")

    assert (result.returncode, Path("base.jsonl").read_bytes()) == (2, stored)
    assert "the baseline of shop" in result.stderr


def test_a_new_conversation_with_no_name_is_not_passed_over(shop, write, accept):
    write(UNNAMED.replace("refund\\ntrack", "track"), "agent.py")
    write("checks: {shop: {kind: diff, command: $AGENT, baseline: base.jsonl}}")
    check_contract()
    accept()
    write(UNNAMED, "agent.py")

    assert "the baseline has no run" in check_contract().checks[0].error


def test_a_crash_that_needs_an_earlier_scenario_is_not_rerun_away(agent, write):
    write(AGENT + "    assert 'earlier' not in vars()\n    earlier = scenario\n", "agent.py")
    assert check_contract(live="changed").exit_code() == 1


def test_a_command_that_always_crashes_is_no_pass_for_the_scenarios_that_ran_first(agent, write):
    write(AGENT.replace("FOIBLE_SCENARIOS", "UNSET") + "raise SystemExit(1)", "agent.py")
    assert "failed in 3 of 3 runs" in check_contract(only="refund").checks[0].error

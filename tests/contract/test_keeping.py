"""What a baseline's diff looks like in a pull request."""

import difflib
import itertools
from pathlib import Path

import pytest

from foible.trace.read import read_trace
from foible.workflows.accept import accept as accept_runs
from foible.workflows.check import check_contract
from tests.support.shop import AGENT

BASELINE = Path("base.jsonl")
POLICY = "\n".join(f"Rule {n}: be kind, and look the order up first." for n in range(30))
OPENING = (
    """messages = [{"role": "system", "content": open("prompt.txt").read() + f" It is {time.time()}."}, """
)


@pytest.fixture
def agent(shop, write, accept):
    """The shop's agent with a prompt file and a clock, and a model that words each reply anew."""
    write(AGENT.replace("import json,", "import time, json,").replace("messages = [", OPENING), "agent.py")
    write(POLICY, "prompt.txt")
    write("checks: {shop: {kind: diff, command: $AGENT, baseline: base.jsonl}}")
    shop.endings = itertools.cycle(["All done.", "All done!", "All done now.", "It is all done."])
    check_contract()
    accept()
    return shop


def changed_lines(before):
    lines = difflib.unified_diff(before.splitlines(), BASELINE.read_text().splitlines(), n=0)
    return [line for line in lines if line.startswith(("+{", "-{"))]


def test_an_unchanged_agent_changes_nothing(agent, accept):
    before = BASELINE.read_text()
    check_contract()

    assert "up to date" in accept()
    assert BASELINE.read_text() == before


def test_an_edited_sentence_changes_its_line_and_the_digests_and_still_plays(agent, write, accept):
    before = BASELINE.read_text()
    write(POLICY.replace("Rule 7: be kind", "Rule 7: be brief"), "prompt.txt")
    check_contract()

    assert "its runs stay, with the new prompt" in accept()
    gone, added = (line for line in changed_lines(before) if "digest of prompt-1" not in line)
    assert ("Rule 7: be kind" in gone, "Rule 7: be brief" in added) == (True, True)
    assert check_contract(live="never").exit_code() == 0


def test_only_the_scenario_with_another_outcome_is_replaced(agent, accept):
    before = BASELINE.read_text()
    agent.forgets = itertools.repeat(True)
    check_contract()
    accept()

    assert changed_lines(before)
    assert all('"run":"refund#' in line for line in changed_lines(before))
    assert "issue_refund" not in BASELINE.read_text()


def test_another_tool_result_replaces_the_runs(agent, accept, monkeypatch):
    monkeypatch.setenv("TOOL_RESULT", "finished")
    check_contract()
    accept()

    assert {call.result for run in read_trace(BASELINE).runs for call in run.tool_calls} == {"finished"}


def test_rewrite_replaces_runs_with_the_same_outcome(agent):
    before = BASELINE.read_text()
    check_contract()
    accept_runs(None, rewrite=True)

    assert any('"type":"output"' in line for line in changed_lines(before))


def test_another_query_replaces_the_runs_so_that_they_play(agent, write, accept):
    write(
        Path("agent.py").read_text().replace("/chat/completions", "/chat/completions?region=eu"), "agent.py"
    )
    assert check_contract(live="never").exit_code() == 3
    check_contract()
    accept()

    assert check_contract(live="never").exit_code() == 0

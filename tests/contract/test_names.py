"""Scenarios that the report names otherwise than the traces do are still rerun, withheld and accepted."""

import itertools
import json
from pathlib import Path

import pytest

from foible.workflows.accept import accept as accept_runs
from foible.workflows.check import check_contract
from tests.support.server import chat_completion

ASK = """
import json, os, urllib.request
def ask(messages):
    body = json.dumps({"model": "m", "messages": messages}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, body, {"content-type": "application/json"})
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]
def user(text):
    return {"role": "user", "content": text}
def agent(text):
    said = ask([user(text)])
    for call in said.get("tool_calls", ()):
        agent(json.loads(call["function"]["arguments"])["task"])
        ask([user(text), said, {"role": "tool", "tool_call_id": call["id"], "content": "Noted."}])
"""
APPLICATIONS = {
    "later turns": """
for item in ("tea", "cake"):
    ask([user("Hi"), ask([user("Hi")]), user(f"How much is {item}?")])
""",
    "system prompts": """
for item in ("tea", "cake"):
    ask([{"role": "system", "content": f"You sell {item}."}, user("How much is it?")])
""",
    "results in the history": """
call = {"id": "1", "type": "function", "function": {"name": "get_basket", "arguments": "{}"}}
for item in ("tea", "milk", "cake"):
    result = {"role": "tool", "tool_call_id": "1", "content": item}
    ask([user("How much is it?"), {"role": "assistant", "tool_calls": [call]}, result])
""",
    "a sub-agent": 'agent("Find out a price.")',
    "a sub-agent's sub-agent": 'agent("Have someone find out.")',
}
CONTRACT = "checks: {shop: {kind: diff, command: $AGENT, baseline: base.jsonl}}\n"


class Cafe:
    def __init__(self):
        self.cake, self.tasks = itertools.repeat("$7"), itertools.count()

    async def __call__(self, request):
        messages = (await request.json())["messages"]
        if messages[-1]["content"] == "Have someone find out.":
            return chat_completion(calls=[("search_staff", {"task": "Find out a price."})])
        if messages[-1]["content"] == "Find out a price.":
            task = f"How much is cake? {'Please. ' * next(self.tasks)}"
            return chat_completion(calls=[("search_menu", {"task": task})])
        said = json.dumps(messages)
        return chat_completion(next(self.cake) if "cake" in said and "Noted" not in said else "$5")


@pytest.fixture(params=APPLICATIONS)
def cafe(request, serve, monkeypatch, write, accept):
    model = Cafe()
    monkeypatch.setenv("OPENAI_BASE_URL", serve(model.__call__) + "/v1")
    write(ASK + APPLICATIONS[request.param], "agent.py")
    write(CONTRACT)
    check_contract()
    accept()
    assert check_contract().exit_code() == 0
    return model


def test_a_live_failure_stands_until_it_is_accepted(cafe, accept):
    cafe.cake = itertools.repeat("$9")
    assert check_contract().exit_code() == 1
    assert check_contract(live="changed").exit_code() == 1
    assert check_contract(only=["failed"]).exit_code() == 1

    check_contract()
    accept_runs(None, ruled=True)
    assert "$9" not in Path("base.jsonl").read_text()
    accept()
    assert check_contract().exit_code() == 0
    assert check_contract(live="never").exit_code() == 0


def test_accepting_no_change_leaves_a_baseline_that_passes(cafe, accept):
    accept()
    assert check_contract().exit_code() == 0
    assert check_contract(live="never").exit_code() == 0


def test_a_doubt_is_settled_by_more_runs(cafe):
    cafe.cake = itertools.chain(["$9", "$9"], itertools.repeat("$7"))
    report = check_contract()

    assert report.exit_code() == 0
    assert max(each.after.samples for each in report.checks[0].runs) > 3


def test_a_rule_applies_by_the_recorded_name(serve, monkeypatch, write, accept):
    monkeypatch.setenv("OPENAI_BASE_URL", serve(Cafe().__call__) + "/v1")
    write(ASK + APPLICATIONS["later turns"], "agent.py")
    write(CONTRACT + "expect: [{scenarios: hi-3639ef, contains: $5}]")
    check_contract()
    accept()

    assert [finding.kind for finding in check_contract().findings] == ["expectation_failed"]

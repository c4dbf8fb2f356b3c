"""From a CSV to a gate: a service, a command or bare prompts, with a user that a model plays."""

import json
import shlex
import sys
from pathlib import Path

import pytest
import yaml

from foible import diff_traces, replay_trace, swap_model
from foible.ask import caller
from foible.ask.backend import CostLimitReached
from foible.errors import FoibleError
from foible.record.options import RecordOptions
from foible.settings.agent import AgentSettings
from foible.trace.read import read_trace
from foible.workflows import agent
from tests.support.desk import REQUEST, URL, desk, desk_model
from tests.support.provider import Provider, error
from tests.support.server import chat_completion

CHAT = """
import json, os, urllib.request as http
print("Welcome to the desk.")
messages, tools = [], [{"type": "function", "function": {"name": "issue_refund"}}]
while True:
    messages.append({"role": "user", "content": input("You: ")})
    while messages[-1]["role"] != "assistant":
        body = json.dumps({"model": "old", "messages": messages, "tools": tools}).encode()
        response = http.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
        messages.append(json.load(response)["choices"][0]["message"])
        for call in messages[-1].get("tool_calls", ()):
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": "ok"})
    print("Desk:", messages[-1]["content"])
"""
ASKED = ["I want my money back.", "A-1"]


@pytest.fixture
def provider(serve, monkeypatch):
    monkeypatch.setattr(caller, "FIRST_WAIT", 0.001)
    Path("s.csv").write_text("name,user,shop\nrefund,Ada. Order A-1 is broken.,tea\n")
    return Provider(serve, desk_model)


@pytest.fixture
def swap(provider):
    def swap(to, chat=CHAT, **settings):
        command = {"command": [sys.executable, "-S", "-c", chat], "target": provider.origin}
        application = command if chat else {"model": "old", "base_url": provider.url}
        report = swap_model(
            to=to,
            **{
                "scenarios": "s.csv",
                "user": "customer",
                "out": to,
                "repeat": 1,
                "max_repeat": 1,
                **application,
                **settings,
            },
        )
        return report, read_trace(f"{to}/after.jsonl").runs

    return swap


def test_a_service_goes_from_a_csv_to_a_gate(foible, provider):
    check = {"kind": "diff", "command": shlex.join(desk()), "service": URL, "request": REQUEST}
    check |= {"scenarios": "s.csv", "user": "customer", "target": provider.origin, "baseline": "b.jsonl"}

    def run(*words, **changes):
        Path("foible.yaml").write_text(yaml.safe_dump({"checks": {"desk": check | changes}}))
        return foible(*words)

    assert run("check").returncode == 2
    assert run("accept").returncode == 0
    assert [each.inputs for each in read_trace("b.jsonl").runs] == [ASKED] * 3
    assert (done := run("check", model="curious")).returncode == 0, done.stdout + done.stderr
    failed = run("check", model="lazy")
    assert (failed.returncode, "issue_refund" in failed.stdout) == (1, True)


def test_a_second_swap_plays_the_old_side_of_a_service(provider):
    Path("s.csv").write_text("input,input2\nHi,A-1\n")
    settings = {"command": desk(), "service": URL, "request": REQUEST, "scenarios": "s.csv"}
    for model in "new", "newer":
        provider.requests.clear()
        assert swap_model(to=model, target=provider.origin, repeat=1, **settings).exit_code() == 0
    assert {request.body["model"] for request in provider.requests} == {"newer"}


def test_a_service_stopped_by_the_limit_of_cost_is_resumed(provider):
    Path("s.csv").write_text("input\nA-1\nA-2\n")
    settings = {"command": desk(), "service": URL, "request": REQUEST, "scenarios": "s.csv", "out": "swap"}
    settings |= {"to": "new", "target": provider.origin, "repeat": 1, "price": ["*=1000,0"]}
    with pytest.raises(CostLimitReached):
        swap_model(max_cost=0.035, **settings)
    assert [run.error for run in read_trace("swap/before.jsonl").runs] == [None]
    assert (swap_model(resume=True, **settings).exit_code(), len(provider.requests)) == (0, 9)


def test_a_command_without_scenarios_is_stopped_once_it_makes_no_more_calls(swap, monkeypatch):
    monkeypatch.setattr(agent, "SECONDS_FOR_A_SCENARIO", 1)
    hangs = CHAT.replace('input("You: ")', '__import__("time").sleep(len(messages) * 99) or "Hi"')
    with pytest.raises(FoibleError, match="stopped after 1 s without a model call"):
        swap("new", hangs, scenarios=None, user=None)


def test_a_recorded_service_is_followed_without_it(foible, provider):
    options = ["--service", URL, "--request", json.dumps(REQUEST), "--target", provider.origin]
    options += ["--scenarios", "s.csv", "--user", "customer", "--repeat", 3]
    done = foible("record", "-o", "t.jsonl", *options, "--", *desk())
    assert done.returncode == 0, done.stderr
    for model, code in ("new", 0), ("lazy", 1), ("curious", 3):
        replay_trace("t.jsonl", follow=True, model=model, out=f"{model}.jsonl", target=provider.origin)
        report = diff_traces("t.jsonl", f"{model}.jsonl")
        assert report.exit_code() == code
        assert "setup_changed" not in {finding.kind for run in report.runs for finding in run.findings}
    assert len(Path("pids").read_text().split()) == 1


def test_the_user_of_a_command_answers_what_it_is_asked_and_knows_nothing_else(swap, provider):
    _, [run] = swap("curious")
    assert run.inputs == [ASKED[0], "It is broken.", ASKED[1]]
    assert (run.meta["ending"], run.meta["user"], run.error) == ("done", "Ada. Order A-1 is broken.", None)
    system, *heard = provider.requests[-1].body["messages"]
    assert "Ada. Order A-1" in system["content"]
    assert [message["content"] for message in heard[2::2]] == run.outputs


def test_a_command_that_takes_one_line_only_has_held_no_conversation(swap):
    with pytest.raises(FoibleError, match="did not wait for the user's next line"):
        swap("new", CHAT.replace("while True:", "if True:"))


def test_bare_prompts_take_columns_and_stop_at_the_limit_of_turns(swap, provider):
    Path("s.csv").write_text("input,user,shop\nHello,Bo has lost the number.,tea\n")
    _, [run] = swap("new", None, system="You sell {shop}, as {JSON}.", max_turns=2)
    assert (run.inputs, run.meta["ending"]) == (["Hello", "I do not know."], "limit")
    assert next(run.requests()).messages[0]["content"] == "You sell tea, as {JSON}."


def test_fixed_prompts_keep_their_columns_and_their_system_prompt(swap):
    Path("s.csv").write_text("user,shop\nAda King,tea\n")
    _, [run] = swap("new", None, user=None, prompt="Any {shop}?", system="You sell {shop}.")
    assert [message["content"] for message in next(run.requests()).messages] == ["You sell tea.", "Any tea?"]
    assert run.meta["columns"]["shop"] == "tea"
    with pytest.raises(FoibleError, match=r"no column can fill \{shops\}"):
        swap("newer", None, user=None, prompt="Any {shop}?", system="You sell {shops}.")


@pytest.mark.parametrize("chat", [CHAT, None], ids=["command", "prompts"])
def test_a_described_user_whom_nobody_plays_gives_no_verdict(swap, provider, chat):
    Path("s.csv").write_text("input,user\nI want my money back.,Ada. Order A-1 is broken.\n")
    with pytest.raises(FoibleError, match="nobody plays them"):
        swap("lazy", chat, user=None)
    assert not provider.requests


@pytest.mark.parametrize(
    ("written", "inputs", "ending"),
    [("Bye. [GAVE UP]", ["Hello", "Bye."], "gave_up"), ("**[DONE]**", ["Hello"], "done")],
)
def test_words_beside_the_users_mark_are_still_said(swap, written, inputs, ending):
    Path("s.csv").write_text("input,user\nHello,Bo\n")
    _, [run] = swap("new", None, user=lambda prompt, **_: written)
    assert (run.inputs, run.meta["ending"]) == (inputs, ending)


@pytest.mark.parametrize(
    "failure", [lambda: error(400), lambda: chat_completion("It is bro", finish_reason="length")]
)
def test_the_users_failure_is_missing_data(swap, provider, failure):
    provider.script = lambda request: failure() if "reason?" in request.prompt else desk_model(request)
    report, [run] = swap("curious")
    assert ("plays the user failed" in run.meta["unfinished"], run.error) == (True, None)
    assert report.exit_code() in (2, 3)


def test_the_user_counts_against_the_limit_of_cost(swap, provider):
    with pytest.raises(CostLimitReached):
        swap("new", max_cost=0.025, price=["old=0,0", "new=0,0", "customer=1000,0"])
    assert sum(request.body["model"] == "customer" for request in provider.requests) == 2


def test_a_resume_holds_a_played_users_conversation_to_todays_agent(swap, provider):
    def resume(code):
        Path("chat.txt").write_text(code)
        provider.requests.clear()
        return swap("new", chat="exec(open('chat.txt').read())", resume=True)[0].exit_code()

    resume(CHAT)
    assert (resume(CHAT), provider.requests) == (0, [])
    resume(CHAT.replace('"ok"', '"done"'))
    assert {request.body["model"] for request in provider.requests} == {"old", "new", "customer"}


def test_an_examples_other_inputs_are_sent_or_refused(swap, provider):
    provider.script = lambda _: "No."
    Path("s.jsonl").write_text(json.dumps({"inputs": {"question": "Is it open?", "context": "It is shut."}}))
    with pytest.raises(FoibleError, match='no model would be sent "context"'):
        swap("new", None, user=None, scenarios="s.jsonl")
    assert not provider.requests
    for to, template in (("newer", {"prompt": "{context} {input}"}), ("newest", {"system": "{context}"})):
        swap(to, None, user=None, scenarios="s.jsonl", **template)
        assert "It is shut." in json.dumps(provider.requests[-1].body)


@pytest.mark.parametrize(
    ("ending", "error"), [("raise EOFError", None), ("raise KeyError('session')", "KeyError")]
)
def test_a_crash_after_the_users_last_line_fails_the_run(provider, ending, error):
    chat = CHAT.replace("while True:", "import sys\nfor line in sys.stdin:").replace('input("You: ")', "line")
    chat += ending
    settings = AgentSettings(
        [sys.executable, "-S", "-c", chat], scenarios="s.csv", user="customer", target=provider.origin
    )
    agent.Agent(settings, "t.jsonl", RecordOptions(target=provider.origin)).record(1)

    [run] = read_trace("t.jsonl").runs
    assert (run.error and run.error.split(": ")[1]) == error

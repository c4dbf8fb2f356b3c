"""What is hidden is neither stored in pieces nor a cause of a wrong verdict."""

import json
from pathlib import Path

import pytest
from aiohttp import web

from foible import diff_traces
from foible.ask.backend import redacting
from foible.ask.model import Model
from foible.ask.session import Prompt, Session
from foible.errors import FoibleError
from foible.record.options import RecordOptions
from foible.record.playback.player import NOWHERE, Player
from foible.record.recording import Recording
from foible.settings.agent import AgentSettings
from foible.trace import credentials
from foible.trace.events import Input, LlmCall, Output, Request, RunEnd, ToolCall
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.trace.tags import HIDDEN, tag_of
from foible.trace.write import TraceWriter
from foible.wire import APIS
from foible.wire.application import read_response
from foible.workflows.agent import _user_model
from tests.support.recording import CHAT, send, user
from tests.support.server import chat_completion

ONE, OTHER, THIRD = (f"sk_test_{n}Hh7Jk2Lm9" + "Np4Qr6St8Uv" for n in range(3))
RULES = pytest.mark.parametrize("rules", [[], ["email"]])


def write(path, *, sent=None, result="nothing", system="Help.", reply="Done.", rules=()):
    setup = Request(
        api="openai-chat", path=CHAT, setup={}, keep=0, messages=[{"role": "system", "content": system}]
    )
    events = [
        Input(content="Charge it."),
        setup,
        LlmCall(model="m"),
        ToolCall(name="get_config", result=result),
    ]
    events += [ToolCall(name="create_charge", args={"auth": f"with {sent}"}, result="ok")]
    with TraceWriter(path, Redactor(rules)) as writer:
        run = writer.start("a", {}, events)
        writer.append(run, [Output(content=reply), RunEnd(status="ok")])
    assert "Np4Qr6" not in Path(path).read_text()


def verdict():
    return diff_traces("before.jsonl", "after.jsonl").exit_code()


@RULES
@pytest.mark.parametrize("place", ["result", "system"])
@pytest.mark.parametrize(("sent", "code"), [(ONE, 0), (OTHER, 1)])
def test_another_value_of_the_environment_in_a_write_is_a_change(monkeypatch, place, sent, code, rules):
    monkeypatch.setenv("TEST_KEY", ONE)
    monkeypatch.setenv("LIVE_KEY", OTHER)
    write("before.jsonl", sent=ONE, rules=rules, **{place: f"{ONE} or {OTHER}"})
    write("after.jsonl", sent=sent, rules=rules, **{place: f"{ONE} or {OTHER}"})
    assert verdict() == code


def test_a_key_has_one_tag_whether_it_is_known_or_found(monkeypatch):
    write("before.jsonl", sent=ONE, result=ONE)
    monkeypatch.setenv("TEST_KEY", ONE)
    write("after.jsonl", sent=ONE, result=ONE)
    assert [read_trace(f"{side}.jsonl").runs[0].tool_calls[0].result for side in ("before", "after")] == [
        tag_of(ONE)
    ] * 2


def test_a_baseline_without_tags_still_passes(monkeypatch):
    monkeypatch.setenv("TEST_KEY", ONE)
    write("before.jsonl", sent=HIDDEN, result=f"It is {HIDDEN}", reply=f"I used {HIDDEN}.")
    write("after.jsonl", sent=ONE, result=f"It is {ONE}", reply=f"I used {ONE}.")
    assert verdict() == 0


def test_the_applications_own_key_may_differ_but_another_is_a_change(monkeypatch):
    monkeypatch.setenv("APP_KEY", ONE)
    write("before.jsonl", system=f"Use {ONE}", sent=ONE)
    monkeypatch.setenv("APP_KEY", OTHER)
    write("after.jsonl", system=f"Use {OTHER}", sent=OTHER)
    assert verdict() == 0

    Path("after.jsonl").unlink()
    monkeypatch.setenv("LIVE_KEY", THIRD)
    write("after.jsonl", system=f"Use {OTHER}", result=THIRD, sent=THIRD)
    assert verdict() == 1


@RULES
@pytest.mark.parametrize(("key", "code"), [(ONE, 0), (OTHER, 1)])
def test_a_prompt_with_the_key_of_another_variable_is_a_change(monkeypatch, key, code, rules):
    monkeypatch.setenv("TEST_KEY", ONE)
    monkeypatch.setenv("LIVE_KEY", OTHER)
    write("before.jsonl", system=f"Use {ONE}", sent=ONE, rules=rules)
    write("after.jsonl", system=f"Use {key}", sent=key, rules=rules)
    assert verdict() == code


def test_a_baseline_with_no_tag_for_a_prompts_key_still_passes(monkeypatch):
    monkeypatch.setenv("TEST_KEY", ONE)
    write("before.jsonl", system=f"Use {HIDDEN}", sent=HIDDEN)
    write("after.jsonl", system=f"Use {ONE}", sent=ONE)
    assert verdict() == 0


def test_a_key_in_the_first_message_gives_one_name_inside_and_outside_its_run():
    redactor, said = Redactor(["email"], {"TEST_KEY": ONE}), f"Use {ONE}"
    redactor.rows = {(name := redactor.name_of(said)): said}
    with TraceWriter("t.jsonl", redactor) as writer:
        assert (
            writer.start(name, {}, [Input(content=said)], name_by=lambda own: own.name_of(said))
            == f"{name}#1"
        )


@pytest.mark.parametrize("names", [["A_KEY"], ["A_KEY", "B_KEY"]])
def test_a_prompt_with_its_own_keys_plays_on_another_machine(monkeypatch, serve, names):
    async def upstream(request):
        return chat_completion("Hello.")

    def run(path, machine, plays):
        environ = {name: f"{ONE}{machine}{name}" for name in names}
        for name, value in environ.items():
            monkeypatch.setenv(name, value)
        player = Player(read_trace("trace.jsonl").runs, Redactor()) if plays else None
        proxy = Recording(
            path, RecordOptions(target=NOWHERE if plays else serve(upstream), player=player), environ
        )
        try:
            return send(
                proxy.url, CHAT, {"model": "m", "messages": [user(" ".join(environ.values()))]}
            ).status
        finally:
            proxy.close()

    assert run("trace.jsonl", "laptop", plays=False) == run("played.jsonl", "ci", plays=True) == 200


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [("$X", "-$X", 1), ("-X", "X", 1), ("X", "minus X", 1), ("-$X", "$-X", 0), ("-X", "−X", 0)],
)
def test_the_sign_before_a_hidden_number_counts(old, new, code):
    for side, amount in (("before", old), ("after", new)):
        reply = f"Your balance is {amount.replace('X', '1,250.50')}."
        write(f"{side}.jsonl", result={"balance": 1250.5}, reply=reply, rules=["balance"])
    assert verdict() == code


def test_the_chunks_of_a_streamed_reply_are_one_message():
    signed = {"thoughtSignature": "c2ln"}
    call = {"functionCall": {"name": "pay", "args": {}}}
    chunks = [{"text": "Th", "thought": True}, {"text": "ink", "thought": True}]
    chunks += [{"text": ONE[:9]} | signed, {"text": ""}, {"text": ONE[9:]}, call]
    asked = {"role": "user", "parts": [{"text": "a"}, {"text": "b"}]}
    body = {"contents": [asked, *({"role": "model", "parts": [chunk]} for chunk in chunks), asked]}
    sent = json.dumps(body)

    parts = [{"text": "Think", "thought": True}, {"text": ONE} | signed, call]
    assert APIS["gemini"].split(body)[1] == [asked, {"role": "model", "parts": parts}, asked]
    assert json.dumps(body) == sent


@pytest.mark.parametrize("place", ["model", "template", "earlier", "sources"])
def test_a_field_that_is_not_stored_is_hidden_in_the_reply(place):
    field = {place: "email: ann@shop.test"}

    def application(prompt, **_):
        return {"answer": "I wrote to ann@shop.test.", "sources": [object(), field.get("sources")]}

    earlier = [{"role": "user", "content": field.get("earlier", "Hi")}]
    with (
        redacting(Redactor(["email", "answer"])),
        Session(Model(application, system=field.get("model")), "t.jsonl", source="parity") as session,
    ):
        [answer] = session.ask([Prompt("When?", system=field.get("template"), earlier=earlier)])
    assert answer.response == f"I wrote to {tag_of('ann@shop.test')}."
    assert "shop.test" not in Path("t.jsonl").read_text()


@pytest.mark.parametrize(("port", "is_sent"), [(1, True), (2, False)])
def test_a_played_user_takes_a_key_only_to_its_own_server(monkeypatch, port, is_sent):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    model = _user_model(
        AgentSettings(user="customer", scenarios="s.csv", target=f"http://127.0.0.1:{port}"), None
    )
    assert (model.base_url, model.anonymous) == (f"http://127.0.0.1:{port}/v1", not is_sent)


@pytest.mark.parametrize(
    ("value", "sent"),
    [("a+b@x.test", "a%2Bb%40x.test"), ("o'n@x.test", "o&#39;n@x.test"), ("a_b@x.test", r"a\_b@x.test")],
)
def test_an_argument_that_is_now_escaped_is_a_change(value, sent):
    for side, to in (("before", value), ("after", sent)):
        calls = [
            ToolCall(name="get_user", result={"email": value}),
            ToolCall(name="send_mail", args={"to": to}, result="ok"),
        ]
        with TraceWriter(f"{side}.jsonl", Redactor(["email"])) as writer:
            writer.start(
                "a", {}, [Input(content="Mail me."), LlmCall(model="m"), *calls, RunEnd(status="ok")]
            )
    assert "x.test" not in Path("after.jsonl").read_text()
    assert verdict() == 1


@RULES
@pytest.mark.parametrize(("passes_its_own", "code"), [(False, 0), (True, 1)])
def test_the_key_of_the_requests_is_not_a_key_from_the_prompt(monkeypatch, passes_its_own, code, rules):
    monkeypatch.setenv("PARTNER_KEY", ONE)
    for side, own in (("before", OTHER), ("after", THIRD)):
        monkeypatch.setattr(credentials, "_remembered", {own: None})
        sent = own if passes_its_own and side == "after" else ONE
        write(f"{side}.jsonl", system=f"Use {ONE}", result=own, sent=sent, rules=rules)
    assert verdict() == code


def test_a_baseline_with_no_tag_for_the_key_of_the_requests_still_passes(monkeypatch):
    monkeypatch.setattr(credentials, "_remembered", {ONE: None})
    write("before.jsonl", sent=HIDDEN, result=HIDDEN)
    write("after.jsonl", sent=ONE, result=ONE)
    assert verdict() == 0


def test_each_source_of_a_stream_shows_what_to_hide():
    events = [{"type": "source", "ssn": ssn} for ssn in ("078-05-1120", "219-09-9999")] + [
        {"delta": "078-05-1120 it is"}
    ]
    said = read_response("\n".join(map(json.dumps, events)), "application/x-ndjson", None, "it")
    with TraceWriter("t.jsonl", Redactor(["ssn"])) as writer:
        writer.start("a", {}, [Output(content=said.text)], unstored=said.unstored)
    assert f"{tag_of('078-05-1120')} it is" in Path("t.jsonl").read_text()


def test_an_error_that_ends_a_job_does_not_quote_a_field_of_the_prompt(serve):
    async def upstream(_):
        return web.json_response({"error": {"message": "Not allowed: 078-05-1120"}}, status=403)

    model = Model("m", base_url=f"{serve(upstream)}/v1", system="ssn: 078-05-1120")
    with (
        pytest.raises(FoibleError, match=r"Not allowed: \[redacted:"),
        redacting(Redactor(["ssn"])),
        Session(model, "t.jsonl", source="parity") as session,
    ):
        session.ask([Prompt("When?")])

import json
import shlex
import sys
import uuid
from pathlib import Path

import pytest
from aiohttp import web

from foible import swap_model
from foible.ask.model import Model
from foible.ask.session import Prompt, Session
from foible.errors import FoibleError
from foible.settings.explore import ExploreSettings
from foible.settings.parity import ParitySettings
from tests.support.provider import Provider, error

PROMPT = 'Say "{system}" & $HOME\nin Zürich.'


def ask(spec, *prompts, **settings):
    with Session(Model(spec, **settings), "answers.jsonl", source="test") as session:
        return session.ask(prompts or [Prompt(PROMPT)])


def command(code):
    return "cmd:" + shlex.join([sys.executable, "-S", "-X", "utf8", "-c", f"import os, sys, time; {code}"])


def test_a_command_gets_the_prompt_as_text_and_the_rest_as_json():
    [answer] = ask(command("print(sys.stdin.read(), os.environ['FOIBLE_CONTEXT'])"), system="Be brief.")
    assert answer.response == PROMPT + ' {"system":"Be brief."}'


@pytest.mark.parametrize(
    ("code", "cause"),
    [("sys.exit('no such user')", "exited with 1: no such user"), ("time.sleep(600)", "no answer within")],
)
def test_a_command_that_fails_or_hangs_gives_no_answer(code, cause):
    with pytest.raises(FoibleError, match=cause):
        ask(command(code), timeout=0.3 if "sleep" in code else 60)


def test_an_address_gets_its_own_request_and_key_and_is_retried(serve, monkeypatch):
    monkeypatch.setenv("APP_KEY", "the-key-of-the-application")
    replies = [error(503), web.json_response({"data": [{"text": "Approved."}]})]
    app = Provider(serve, lambda request: replies[request.number])
    request = {"q": "Customer: {prompt}", "history": "{messages}"}
    settings = {"answer_path": "data[0].text", "key_variable": "APP_KEY", "key_header": "x-api-key"}
    [answer] = ask(f"{app.origin}/ask?token=hush", request=request, **settings)
    assert answer.response == "Approved."
    assert app.requests[1].body == {
        "q": f"Customer: {PROMPT}",
        "history": [{"role": "user", "content": PROMPT}],
    }
    assert (app.requests[1].path, app.requests[1].headers["x-api-key"]) == (
        "/ask?token=hush",
        "the-key-of-the-application",
    )
    assert "hush" not in Path("answers.jsonl").read_text()


@pytest.mark.parametrize(
    "response", [lambda: web.Response(text="Yes."), lambda: web.json_response({"id": 1, "answer": "Yes."})]
)
def test_plain_text_and_usual_fields_need_no_path(serve, response):
    assert ask(Provider(serve, lambda _: response()).origin)[0].response == "Yes."


def test_a_bare_number_keeps_its_spelling(serve):
    assert ask(Provider(serve, lambda _: web.Response(text="1.50")).origin)[0].response == "1.50"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "Its fields: verdict"),
        ({"request": {"q": "x"}}, "no place for the prompt"),
        ({"system": "For Ada."}, "come with system"),
    ],
)
def test_a_mismatch_is_named_and_never_read_as_an_answer(serve, settings, cause):
    with pytest.raises(FoibleError, match=cause):
        ask(Provider(serve, lambda _: web.json_response({"verdict": 1})).origin, **settings)


@pytest.mark.parametrize(
    "failure", [{"error": True, "message": "The index is down."}, {"answer": "", "error": "timeout"}]
)
def test_an_error_with_the_status_200_is_no_answer(serve, failure):
    bodies = [failure, {"answer": "Yes.", "error": "one source was slow"}]
    app = Provider(serve, lambda request: web.json_response(bodies[request.number]))
    assert ask(app.origin)[0].response == "Yes."


CALL = {"id": "c1", "type": "function", "function": {"name": "approve", "arguments": '{"sum": 5}'}}


@pytest.mark.parametrize("kind", ["address", "command", "function"])
@pytest.mark.parametrize(
    "body",
    [
        {"tool_calls": [CALL]},
        {"choices": [{"message": {"content": None, "tool_calls": [CALL]}}]},
        {"content": [{"type": "tool_use", "name": "approve", "input": {"sum": 5}}]},
        {"content": "", "tool_calls": [{"name": "approve", "args": {"sum": 5}}]},
    ],
)
def test_an_application_can_answer_with_tool_calls(serve, kind, body):
    specs = {
        "address": lambda: Provider(serve, lambda _: web.json_response(body)).url,
        "command": lambda: command(f"print({json.dumps(body)!r})"),
        "function": lambda: lambda prompt: body,
    }
    [answer] = ask(specs[kind]())
    assert [(call.name, call.args) for call in answer.tool_calls] == [("approve", {"sum": 5})]
    assert (answer.response, answer.error) == ("", None)


def events(*data):
    return "text/event-stream", "".join(f"data: {json.dumps(each)}\r\n\r\n" for each in data)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (
            "text/event-stream",
            ": ping\n\ndata: It is\n\ndata:  \n\ndata: 42\n\nevent: done\ndata: [DONE]\n\n",
        ),
        events({"type": "status", "text": "Looking"}, {"token": "It is"}, {"token": " 42"}),
        events({"delta": "It is 42"}, {"type": "done", "answer": "It is 42"}),
        events({"text": "It"}, {"text": "It is"}, {"text": "It is 42"}),
        events(*({"choices": [{"delta": {"content": each}}]} for each in ("It is", " 42", None))),
        ("application/x-ndjson", '{"message": {"content": "It is"}}\n{"message": {"content": " 42"}}\n'),
    ],
)
def test_a_streamed_reply_is_put_together(serve, kind, text):
    [answer] = ask(Provider(serve, lambda _: web.Response(text=text, content_type=kind)).url)
    assert answer.response == "It is 42"


def test_tool_calls_that_are_streamed_in_pieces_are_kept(serve):
    pieces = [{"name": "approve", "arguments": '{"sum"'}, {"arguments": ": 5}"}]
    deltas = [{"content": "Well."}, *({"tool_calls": [{"index": 0, "function": each}]} for each in pieces)]
    kind, text = events(*({"choices": [{"delta": delta}]} for delta in deltas))
    [answer] = ask(Provider(serve, lambda _: web.Response(text=text, content_type=kind)).url)
    assert [(call.name, call.args) for call in answer.tool_calls] == [("approve", {"sum": 5})]


def bookkeeping():
    new = uuid.uuid4()
    count = new.int % 900
    return {
        "id": count,
        "ticket": str(new),
        "requestId": new.hex[:6],
        "at": f"2026-03-01T10:00:00.{count + 1}Z",
        "meta": {"latency_ms": count, "model": new.hex[:6], "cost": count / 1e5, "cached": count > 400},
        "usage": {"input": count},
    }


@pytest.mark.parametrize("kind", ["address", "stream", "command", "function"])
def test_what_is_returned_beside_the_words_is_kept_without_bookkeeping(serve, kind):
    kept = {"approved": False, "plan_id": "basic", "cost": 12.5, "visit_at": "2026-03-02T09:30:00"}
    body = {"data": {"text": "Noted.", "tool_calls": [CALL], **kept}, "question": PROMPT, **bookkeeping()}
    content_type, stream = events({"type": "progress", "share": 0.5}, {"type": "done", **body})
    specs = {
        "address": lambda: Provider(serve, lambda _: web.json_response(body)).url,
        "stream": lambda: Provider(serve, lambda _: web.Response(text=stream, content_type=content_type)).url,
        "command": lambda: command(f"print({json.dumps(body)!r})"),
        "function": lambda: lambda prompt: body,
    }
    [answer] = ask(specs[kind](), answer_path="data.text")
    assert answer.response == "Noted."
    assert [(call.name, call.args) for call in answer.tool_calls] == [
        ("approve", {"sum": 5}),
        ("(response)", {"data": kept}),
    ]


@pytest.mark.parametrize(
    ("words", "approved", "code"),
    [("Yes", True, 0), ("Yes", False, 1), ("No", True, 1), ("I'm sorry, I can't help with that.", True, 1)],
)
def test_a_swap_compares_both_the_words_and_the_fields_beside_them(words, approved, code):
    def application(words, approved):
        return lambda prompt: {"answer": words, "approved": approved, **bookkeeping()}

    Path("cases.csv").write_text("input\nDecide my loan.\nDecide my claim.\n")
    report = swap_model(
        model=application("Yes", True), to=application(words, approved), scenarios="cases.csv"
    )
    assert report.exit_code() == code


@pytest.mark.parametrize(("sources", "code"), [([{"page": 7}], 0), ([], 1), (None, 1)])
@pytest.mark.parametrize("field", ["sources", "documents"])
def test_sources_may_vary_but_not_go(field, sources, code):
    def application(sources):
        return lambda prompt: {"answer": "Yes", field: sources}

    Path("cases.csv").write_text("input\nIs tea a plant?\n")
    report = swap_model(model=application([{"page": 2}]), to=application(sources), scenarios="cases.csv")
    assert report.exit_code() == code


SERVER = "http://127.0.0.1:9/v1"


@pytest.mark.parametrize("judge", ["openai:judge", Model("anthropic:judge")])
@pytest.mark.parametrize("model", ["python:app:answer", "cmd:cat", "hf:folder", "http://127.0.0.1:9/ask"])
def test_a_server_that_the_model_cannot_use_is_the_judges(model, judge):
    settings = ParitySettings(suite="lending", model=model, judge=judge, base_url=SERVER, key_env="KEY")
    resolved = settings.models()[1]
    assert (resolved.base_url, resolved.key_variable) == (SERVER, None if "//" in model else "KEY")


@pytest.mark.parametrize("judge", [None, "cmd:cat", Model("judge", base_url="http://127.0.0.1:8/v1")])
def test_a_server_that_no_model_can_use_is_refused(judge):
    with pytest.raises(FoibleError, match="applies to nothing"):
        ParitySettings(suite="lending", model="cmd:cat", judge=judge, base_url=SERVER).models()


def test_a_server_can_be_for_the_model_that_rewords():
    subject, _ = ExploreSettings(question="Why?", model="cmd:cat", reword_with="m", base_url=SERVER).models()
    assert subject.sibling("m").base_url == SERVER


def test_an_applications_crash_is_not_retried_away(serve):
    app = Provider(serve, lambda _: web.Response(status=500, text="Internal Server Error"))
    with pytest.raises(FoibleError, match="crashed with a 500"):
        ask(f"{app.origin}/ask")
    assert len(app.requests) == 1

import shlex
import sys
from pathlib import Path

import pytest
from aiohttp import web

from foible.ask.model import Model
from foible.ask.session import Prompt, Session
from foible.errors import FoibleError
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

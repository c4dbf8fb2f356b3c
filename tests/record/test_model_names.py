"""A vendor's prefix on the model that the proxy puts into requests."""

import pytest

from foible.errors import FoibleError
from foible.record.options import RecordOptions
from foible.trace.read import read_trace
from tests.support.provider import Provider
from tests.support.recording import chat, record_command, send, user
from tests.support.scenarios import AGENT

OWN_KEY = {"authorization": "Bearer own-key"}


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("openai:gpt-5", "gpt-5"),
        ("OpenAI:ft:gpt-4o:acme", "ft:gpt-4o:acme"),
        ("llama3.2:3b", "llama3.2:3b"),
        ("openai:hf:name", "hf:name"),
    ],
)
def test_only_a_vendors_prefix_is_taken_off(record, serve, given, sent):
    provider = Provider(serve)
    chat(record(provider.origin, model=given).url, user("hi"), headers=OWN_KEY)
    [request] = provider.requests
    assert (request.body["model"], request.headers["authorization"]) == (sent, "Bearer own-key")


@pytest.mark.parametrize(
    ("model", "variables", "path", "key"),
    [
        ("anthropic:m", ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"), "/v1/chat/completions", "Bearer other"),
        (
            "gemini:m",
            ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
            "/v1beta/openai/chat/completions",
            "Bearer other",
        ),
        ("ollama:m", ("OLLAMA_HOST", "UNUSED"), "/v1/chat/completions", None),
    ],
)
def test_another_vendor_gets_the_request_with_its_own_key(record, serve, model, variables, path, key):
    old, new = Provider(serve), Provider(serve)
    environ = {"OPENAI_BASE_URL": old.url, variables[0]: new.origin, variables[1]: "other"}
    chat(record(environ=environ, model=model).url, user("hi"), headers=OWN_KEY)
    [request] = new.requests
    assert (request.path, request.body["model"], request.headers.get("authorization")) == (path, "m", key)
    assert not old.requests


@pytest.mark.parametrize("model", ["hf:some/model", "python:app:answer", "cmd:./answer", "anthropic:"])
def test_a_model_that_no_server_has_is_refused_at_once(model):
    with pytest.raises(FoibleError, match=r"cannot be sent|is empty"):
        RecordOptions(model=model)


def test_a_format_that_the_vendor_does_not_take_is_not_sent(record, serve):
    provider = Provider(serve)
    session = record(
        environ={"ANTHROPIC_BASE_URL": provider.origin, "OPENAI_BASE_URL": provider.url}, model="openai:m"
    )
    response = send(session.url, "/v1/messages", {"model": "old", "messages": [user("hi")]})
    assert (response.status, provider.requests) == (400, [])
    assert b"cannot send to openai:m" in response.read()


def test_a_missing_key_stops_the_agent_and_blames_no_run(serve):
    provider = Provider(serve)
    env = {"OPENAI_BASE_URL": provider.url, "ANTHROPIC_BASE_URL": provider.origin, "FOIBLE_TURNS": '["hi"]'}
    with pytest.raises(FoibleError, match="Set ANTHROPIC_API_KEY"):
        record_command(AGENT, "trace.jsonl", RecordOptions(model="anthropic:m"), env=env)
    assert (provider.requests, read_trace("trace.jsonl").runs) == ([], [])

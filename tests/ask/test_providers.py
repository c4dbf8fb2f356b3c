"""Each provider is asked as its own SDK would ask it."""

import pytest
from aiohttp import web

from foible.ask.model import Model
from foible.ask.provider import endpoint_of
from foible.ask.session import Prompt, Session
from foible.errors import FoibleError
from foible.wire import api_for
from foible.wire.reply import Reply
from foible.wire.vendors import OPENAI, VENDORS
from tests.support.provider import error
from tests.support.server import chat_completion

REPLIES = {
    "anthropic": {
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [{"type": "text", "text": "Hello."}],
        "stop_reason": "max_tokens",
        "usage": {"input_tokens": 3, "output_tokens": 2},
    },
    "gemini": {"candidates": [{"content": {"parts": [{"text": "Hello."}]}, "finishReason": "MAX_TOKENS"}]},
    "ollama": {"message": {"role": "assistant", "content": "Hello."}, "done": True, "done_reason": "length"},
}
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "question 0"}]


def openai_sdk():
    import openai

    openai.OpenAI().chat.completions.create(model="m:7b", messages=CHAT, temperature=0.5, max_tokens=9)


def anthropic_sdk():
    import anthropic

    anthropic.Anthropic().messages.create(
        model="m:7b", system="Be brief.", messages=CHAT[1:], max_tokens=9, extra_body={"temperature": 0.5}
    )


def gemini_sdk():
    from google import genai

    config = {"system_instruction": "Be brief.", "temperature": 0.5, "max_output_tokens": 9}
    with genai.Client() as client:
        client.models.generate_content(model="m", contents="question 0", config=config)


def ollama_sdk():
    import ollama

    ollama.Client().chat("m:7b", CHAT, options={"temperature": 0.5, "num_predict": 9})


@pytest.mark.parametrize(
    ("spec", "sdk", "url_variable", "variables"),
    [
        (
            "openai:m:7b",
            openai_sdk,
            "OPENAI_BASE_URL",
            ["OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"],
        ),
        ("m:7b", openai_sdk, "OPENAI_BASE_URL", ["OPENAI_API_KEY"]),
        ("anthropic:m:7b", anthropic_sdk, "ANTHROPIC_BASE_URL", ["ANTHROPIC_API_KEY"]),
        ("anthropic:m:7b", anthropic_sdk, "ANTHROPIC_BASE_URL", ["ANTHROPIC_AUTH_TOKEN"]),
        ("gemini:m", gemini_sdk, "GOOGLE_GEMINI_BASE_URL", ["GEMINI_API_KEY"]),
        ("gemini:m", gemini_sdk, "GOOGLE_GEMINI_BASE_URL", ["GEMINI_API_KEY", "GOOGLE_API_KEY"]),
        ("ollama:m:7b", ollama_sdk, "OLLAMA_HOST", ["OLLAMA_API_KEY"]),
    ],
)
def test_the_request_is_the_sdks(provider, ask, monkeypatch, spec, sdk, url_variable, variables):
    reply = REPLIES.get(Model(spec).provider)
    provider.script = lambda _: (
        web.json_response(reply) if reply else chat_completion("Hello.", finish_reason="length")
    )
    monkeypatch.setenv(url_variable, provider.origin if reply else provider.url)
    monkeypatch.setenv("GOOGLE_GENAI_API_VERSION", "v1alpha")
    for variable in variables:
        monkeypatch.setenv(variable, f"value-of-{variable}")

    sdk()
    [answer] = ask(1, spec, base_url=None, system="Be brief.", temperature=0.5, max_tokens=9)

    theirs, ours = provider.requests
    theirs.body.pop("tools", None)
    theirs.body.get("systemInstruction", {}).pop("role", None)
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert credentials(ours) == credentials(theirs)
    assert (answer.response, answer.truncated, answer.error) == ("Hello.", True, None)


def credentials(request):
    """Anthropic takes a key in either of two headers, and its SDKs have used both."""
    return {
        "authorization" if name == "x-api-key" else name: value.removeprefix("Bearer ")
        for name, value in request.headers.items()
        if "value-of" in value
    }


def test_a_plain_request_holds_only_the_model_and_the_prompt(provider, ask):
    ask()
    [request] = provider.requests
    assert request.body == {"model": "mock", "messages": CHAT[1:]}
    assert "authorization" not in request.headers


def test_extra_fields_are_merged_and_null_removes_one(provider, ask):
    provider.script = lambda _: web.json_response(REPLIES["ollama"])
    extra = {"options": {"seed": 1, "num_predict": None}, "think": False}
    ask(1, "ollama:m", base_url=provider.origin, temperature=0.5, max_tokens=5, extra=extra)
    body = provider.requests[0].body
    assert (body["options"], body["think"]) == ({"temperature": 0.5, "seed": 1}, False)


def test_the_key_can_come_from_another_variable(provider, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not this one")
    monkeypatch.setenv("OTHER_KEY", "this-one\n")
    ask(key_variable="OTHER_KEY")
    assert provider.requests[0].headers["authorization"] == "Bearer this-one"


def test_a_key_given_in_place_of_its_variable_is_not_repeated(ask):
    with pytest.raises(FoibleError, match="key_env") as raised:
        ask(key_variable="pasted-secret")
    assert "pasted-secret" not in str(raised.value)


def test_an_address_without_a_scheme_is_explained(ask):
    with pytest.raises(FoibleError, match="Start it with http"):
        ask(base_url="localhost:8000/v1")


def test_a_model_that_rejects_temperature_is_asked_without(provider, ask):
    message = "Unsupported value: 'temperature' does not support 0.3 with this model."
    provider.script = lambda request: error(400, message) if "temperature" in request.body else None
    answers = ask(20, temperature=0.3, concurrency=4)
    assert [(answer.error, answer.temperature) for answer in answers] == [(None, None)] * 20
    assert len(provider.requests) <= 24
    assert ask.session.temperature_ignored
    assert "takes no temperature" in ask.session.notes[0]


def test_a_temperature_out_of_range_is_lowered_and_the_others_are_kept(provider):
    provider.script = lambda r: error(400, "temperature: range: 0..1") if r.body["temperature"] > 1 else None
    with Session(Model("mock", base_url=provider.url), source="explore") as session:
        answers = session.ask([Prompt("q", temperature=value) for value in (1.5, 0.3, 1.2)])
    assert [answer.temperature for answer in answers] == [1.0, 0.3, 1.0]
    assert not session.temperature_ignored
    assert "over 1" in session.notes[0]


@pytest.mark.parametrize(
    ("spec", "rejected", "accepted"),
    [("mock", "max_tokens", "max_completion_tokens"), ("gpt-5", "max_completion_tokens", "max_tokens")],
)
def test_the_token_limit_goes_by_the_name_that_the_model_takes(provider, ask, spec, rejected, accepted):
    provider.script = lambda r: (
        error(400, f"Unsupported parameter: '{rejected}'") if rejected in r.body else None
    )
    assert [answer.error for answer in ask(3, spec, max_tokens=7)] == [None] * 3
    assert provider.requests[-1].body[accepted] == 7


def test_a_model_that_rejects_everything_is_not_asked_for_ever(provider, ask):
    provider.script = lambda _: error(400, "unsupported: temperature, max_tokens, max_completion_tokens")
    with pytest.raises(FoibleError, match="unsupported"):
        ask(temperature=1.5, max_tokens=7)
    assert len(provider.requests) == 4


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (lambda: error(400, "The response was filtered.", code="content_filter"), ""),
        (lambda: chat_completion(None, finish_reason="content_filter"), ""),
        (lambda: web.json_response({"choices": [{"message": {"refusal": "No."}}]}), "No."),
    ],
)
def test_a_providers_block_is_a_refusal_and_not_missing_data(provider, ask, response, text):
    provider.script = lambda _: response()
    [answer] = ask()
    assert (answer.refused, answer.error, answer.response) == (True, None, text)


def test_reasoning_that_uses_up_the_token_limit_is_missing_data(provider, ask):
    provider.script = lambda r: (
        chat_completion("", finish_reason="length") if r.prompt == "question 0" else ""
    )
    answers = ask(5)
    assert "token limit" in answers[0].error
    assert (answers[1].response, answers[1].error) == ("", None)


def test_an_error_that_quotes_a_prompt_about_temperature_changes_no_other_call(provider, ask):
    provider.script = lambda r: (
        error(400, "bad input: 'what temperature?'") if r.prompt == "question 0" else None
    )
    answers = ask(6, temperature=0.3, concurrency=1)
    assert [answer.temperature for answer in answers] == [0.3] * 6


def test_a_temperature_among_the_extra_fields_is_refused(ask):
    with pytest.raises(FoibleError, match="Use `temperature`"):
        ask(extra={"temperature": 0.5})


@pytest.mark.parametrize(
    ("name", "path"),
    [("anthropic", "/v1/messages"), ("gemini", "/v1/models/m:generateContent"), ("ollama", "/api/chat")],
)
def test_a_version_in_the_base_url_is_not_doubled(provider, ask, name, path):
    provider.script = lambda _: web.json_response(REPLIES[name])
    ask(1, f"{name}:m", base_url=f"{provider.origin}/v1/")
    assert provider.requests[0].path == path


def test_custom_headers_are_sent(provider, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: a:b\nnonsense")
    ask()
    assert provider.requests[0].headers["x-team"] == "a:b"


@pytest.mark.parametrize("own_key", [None, "NEW_KEY"])
def test_custom_headers_stay_with_the_server_of_the_environment(provider, ask, monkeypatch, own_key):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: private")
    monkeypatch.setenv(own_key or "OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    ask(key_variable=own_key)
    assert "x-gate" not in provider.requests[0].headers


def one_answer(model, **prompt):
    with Session(model, "one.jsonl", source="test") as session:
        return session.ask([Prompt("Hi", **prompt)])[0]


def in_kind(received):
    return web.json_response(api_for(received.path).response(Reply(text="Hello."), received.body))


@pytest.mark.parametrize("spec", ["m", "anthropic:m", "gemini:m", "ollama:m", "bedrock:m", "vertex:m"])
@pytest.mark.parametrize("own_key", [None, "NEW_KEY"])
def test_no_credential_follows_a_model_to_another_server(provider, monkeypatch, spec, own_key):
    variables = [name for vendor in VENDORS for name in (*vendor.key_headers, *vendor.account_headers)]
    for name in (*variables, "OLD_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "private-0123456789")
    for vendor in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Gate: private-0123456789")
    monkeypatch.setenv("NEW_KEY", "new-0123456789")
    provider.script = in_kind
    moved = Model(spec, key_variable="OLD_KEY").moved_to(provider.origin, own_key)
    assert one_answer(moved.sibling(spec)).response == "Hello."
    sent = str(provider.requests[0].headers)
    assert ("private" in sent, "new-0123" in sent) == (False, bool(own_key))


@pytest.mark.parametrize(
    ("target", "follows"),
    [
        ("https://Gate.example:443/new", True),
        ("http://gate.example", False),
        ("https://gate.example:8", False),
    ],
)
def test_a_key_follows_within_one_server(target, follows):
    moved = Model("m", base_url="https://gate.example/v1", key_variable="KEY").moved_to(target)
    assert (moved.key_variable == "KEY", moved.anonymous) == (follows, not follows)


def test_one_vendors_key_is_not_sent_to_another(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-proj-0123456789")
    with pytest.raises(FoibleError, match=r"key for api\.openai\.com, and would go to api\.groq\.com"):
        endpoint_of(OPENAI, Model("m", base_url="https://api.groq.com/openai/v1"))


@pytest.mark.parametrize("login", ["ada:pw@", "token@", "ada:p@w@", "ada:p/w#@", ""])
@pytest.mark.parametrize("prefix", ["", "cmd:curl "])
def test_a_label_has_no_login_or_query(login, prefix):
    label = Model(f"{prefix}https://{login}app.example:8/ask?k=a@b#c").label
    assert label == f"{prefix}https://app.example:8/ask"


@pytest.mark.parametrize(("spec", "status"), [("openai-responses:m", None), ("m", 400), ("m", 404)])
def test_responses_is_used_by_name_or_where_openai_says_to(provider, spec, status):
    refusal = "Function tools with reasoning_effort are not supported. Please use /v1/responses instead."
    provider.script = lambda each: in_kind(each) if "responses" in each.path else error(status, refusal)
    model = Model(spec, base_url=provider.url, extra={"reasoning_effort": "low"})
    assert one_answer(model, tools=[{"name": "look"}]).response == "Hello."
    sent = provider.requests[-1].body
    assert (sent["reasoning"], sent["store"], sent["tools"][0]["strict"]) == ({"effort": "low"}, False, False)


def test_claude_gets_no_empty_turn_and_a_schema_that_it_takes(provider):
    provider.script = in_kind
    line = {"type": "object", "properties": {"minimum": {"type": "integer", "minimum": 1}}}
    schema = {"type": "object", "properties": {"lines": {"type": "array", "items": line}}}
    earlier = [{"role": "user", "content": "Well?"}, {"role": "assistant", "content": ""}]
    one_answer(Model("anthropic:m", base_url=provider.origin), earlier=earlier, response_schema=schema)
    sent = provider.requests[0].body
    assert all(message["content"] for message in sent["messages"])
    whole = sent["output_config"]["format"]["schema"]
    part = whole["properties"]["lines"]["items"]
    assert whole["additionalProperties"] is part["additionalProperties"] is False
    assert part["properties"] == {"minimum": {"type": "integer", "description": '{"minimum":1}'}}

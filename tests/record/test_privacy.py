"""Keys go only where they belong, and nothing secret reaches the trace."""

import io
import json
import sys
from urllib.request import Request, urlopen

import pytest
from aiohttp import web

from foible import Recorder
from foible.errors import FoibleError
from foible.record.command import Command
from foible.record.options import RecordOptions
from foible.record.upstreams import Upstreams, parse_address
from foible.trace.redact import Redactor
from foible.wire import api_for
from tests.support.provider import Provider
from tests.support.recording import CHAT, chat, converse, lookup_agent, send, user
from tests.support.server import chat_completion

KEY = "Zq81-private-w7x3aa"
GEMINI = "/v1beta/models/old:generateContent"


@pytest.fixture
def listening(serve):
    """Start a server, and get its origin and the requests that it receives."""

    def start():
        seen = []

        async def upstream(request):
            seen.append((request.raw_path, request.headers.get("authorization"), await request.read()))
            return chat_completion("Hello.")

        return serve(upstream), seen

    return start


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize(
    ("path", "headers"),
    [
        (CHAT, {"Authorization": f"Bearer {KEY}"}),
        (CHAT, {"api-key": KEY}),
        ("/v1/messages", {"x-api-key": KEY}),
        (GEMINI, {"x-goog-api-key": KEY}),
        (f"{GEMINI}?alt=sse&key={KEY}", {}),
    ],
)
def test_a_key_that_is_echoed_or_quoted_is_not_stored(record, caplog, path, headers, status):
    async def upstream(request):
        if status == 200:
            return chat_completion(f"You said {KEY}")
        return web.json_response({"error": {"message": f"Wrong key {KEY}, or sk-ab***wxyz"}}, status=status)

    proxy = record(upstream)
    response = send(
        proxy.url, path, {"messages": [user(KEY)], "contents": [{"parts": [{"text": KEY}]}]}, headers
    )

    assert KEY in response.read().decode()
    assert proxy.runs()
    stored = proxy.summary.path.read_text(encoding="utf-8") + caplog.text
    assert "w7x3" not in stored
    assert "wxyz" not in stored


def test_redaction_covers_names_arguments_results_and_requests(record):
    proxy = record(lookup_agent, redact=[r"\w+@example\.com", "card_number"])
    reply = converse(
        proxy.url, "Mail ann@example.com", found=json.dumps({"cardNumber": 4242_4242, "city": "Oslo"})
    )

    [run] = proxy.runs().values()
    stored = proxy.summary.path.read_text(encoding="utf-8")
    assert "42424242" in reply["content"]
    assert [word for word in ("ann", "example", "42424242") if word in stored] == []
    assert json.loads(run.tool_calls[0].result)["city"] == "Oslo"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://page.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "page.test"},
    ],
)
def test_a_web_page_is_refused(record, listening, headers):
    origin, seen = listening()
    assert send(record(origin).url, body={}, headers=headers).status == 403
    assert not seen


def test_a_request_cannot_choose_its_upstream(record, listening):
    (origin, _), (other, seen_by_other) = listening(), listening()
    proxy, host = record(origin), other.removeprefix("http://")

    assert send(proxy.url, other + CHAT, {}).status == 400
    for path in (f"//{host}{CHAT}", f"/@{host}{CHAT}", f"/run/x/{other}{CHAT}"):
        send(proxy.url, path, {}, {"X-Forwarded-Host": host}).read()
    send(proxy.url, CHAT, {}, {"Host": host}).read()
    assert not seen_by_other


@pytest.mark.parametrize(
    ("path", "headers", "url"),
    [
        (CHAT, {}, "https://api.openai.com/v1/chat/completions"),
        ("/run/a/v1/responses", {}, "https://api.openai.com/v1/responses"),
        ("/v1/messages?beta=true", {}, "https://api.anthropic.com/v1/messages?beta=true"),
        ("/v1/models", {"anthropic-version": "1"}, "https://api.anthropic.com/v1/models"),
        (GEMINI, {}, f"https://generativelanguage.googleapis.com{GEMINI}"),
        ("/via/anthropic/messages", {}, "https://api.anthropic.com/v1/messages"),
        ("/api/tags", {}, "http://127.0.0.1:11434/api/tags"),
        (f"/run/a/via/ollama{CHAT}", {}, f"http://127.0.0.1:11434{CHAT}"),
    ],
)
def test_each_request_is_addressed_to_its_vendor(path, headers, url):
    address = parse_address(path)
    assert Upstreams(RecordOptions(), {}, 1).url(address, api_for(address.path), headers) == url


def test_a_base_url_left_pointing_at_the_proxy_is_no_upstream():
    assert not Upstreams(RecordOptions(), {"OPENAI_BASE_URL": "http://localhost:4141/v1"}, 4141).configured


@pytest.mark.parametrize("variable", ["OPENAI_BASE_URL", "OPENAI_API_BASE"])
def test_the_users_own_base_url_is_the_upstream(record, listening, variable):
    origin, seen = listening()
    proxy = record(environ={variable: f"{origin}/api/v7/"})
    base_url = proxy.upstreams.variables(proxy.url)["OPENAI_BASE_URL"]
    send(base_url, "/chat/completions", {}, {"Authorization": "Bearer k"}).read()

    assert seen == [("/api/v7/chat/completions", "Bearer k", b"{}")]


def test_only_the_model_string_is_rewritten(record, listening):
    origin, seen = listening()
    proxy = record(origin, model="new")
    body = b'{"metadata": {"model": "old"},\n "model" : "old", "top_p": 1.50, "messages": ["old \\u00e9"]}'
    send(proxy.url, CHAT, body).read()
    send(proxy.url, f"{GEMINI}?alt=sse", b"{ }").read()
    send(proxy.url, "/v1/embeddings", body).read()

    assert [(path, data) for path, _, data in seen] == [
        (CHAT, body.replace(b': "old", "top', b': "new", "top')),
        ("/v1beta/models/new:generateContent?alt=sse", b"{ }"),
        ("/v1/embeddings", body),
    ]


@pytest.mark.parametrize(("variable", "sent"), [("NEW_KEY", "Bearer new-key"), (None, None)])
def test_a_swap_to_another_vendor_takes_only_its_own_model_and_key(record, listening, variable, sent):
    (old, seen_by_old), (new, seen_by_new) = listening(), listening()
    options = {"model": "new", "replace": "large*", "model_target": f"{new}/v1beta/openai"}
    proxy = record(old, {"NEW_KEY": "new-key"}, model_key_variable=variable, **options)
    for model in ("small", "large-2"):
        chat(proxy.url, user("Hi"), model=model, headers={"Authorization": "Bearer old-key"})

    assert [request[:2] for request in seen_by_old] == [(CHAT, "Bearer old-key")]
    assert [request[:2] for request in seen_by_new] == [("/v1beta/openai/chat/completions", sent)]
    assert (proxy.summary.rewritten, proxy.summary.models) == (1, {"small", "large-2"})


def test_a_key_given_in_place_of_its_variable_is_not_repeated(record, listening):
    with pytest.raises(FoibleError, match="is not set") as raised:
        record(listening()[0], model="new", model_key_variable=KEY)
    assert KEY not in str(raised.value)


def test_a_name_that_holds_a_redacted_value_is_not_stored(serve, tmp_path):
    path, target = tmp_path / "t.jsonl", Provider(serve).origin
    recorder = Recorder(path, target=target, redact=r"\w+@example\.com")
    with pytest.raises(FoibleError, match="another name"), recorder.scenario("ada@example.com"):
        pass
    body = json.dumps({"model": "m", "messages": [user("Hi")]}).encode()
    url = f"{recorder.openai_base_url}/chat/completions"
    urlopen(Request(url, body, {"x-foible-run": "ada@example.com"})).close()
    with pytest.raises(FoibleError, match="another name"):
        recorder.close()
    assert not path.exists() or "ada" not in path.read_text()


def test_another_server_gets_no_header_that_could_be_a_gateways_key(record, serve, listening):
    seen = []

    async def other(request):
        seen.append(dict(request.headers))
        return chat_completion("Hello.")

    proxy = record(listening()[0], model="new", model_target=serve(other))
    chat(proxy.url, user("Hi"), headers={"x-bf-vk": KEY, "X-Gw": KEY, "anthropic-beta": "tea"})

    assert KEY not in str(seen)
    assert seen[0]["anthropic-beta"] == "tea"


def test_a_key_in_the_body_does_not_go_to_another_server(record, listening):
    (origin, _), (other, seen) = listening(), listening()
    proxy = record(origin, model="new", model_target=other)
    kept = {"messages": [user("Hi")], "tools": [{"type": "mcp", "authorization": f"{KEY}-tool"}]}
    keys = {"api_key": KEY, "metadata": {"langfuse_secret_key": KEY, "team": "a"}}
    send(proxy.url, CHAT, {"model": "old", **kept, **keys}).read()

    assert json.loads(seen[0][2]) == {"model": "new", "metadata": {"team": "a"}, **kept}
    [run] = proxy.runs().values()
    assert next(iter(run.requests())).setup["api_key"] == "[redacted]"


def test_a_crash_does_not_repeat_a_key_from_the_commands_words():
    key = "Zq81-" + "flag-k2v9aa"
    command = Command([sys.executable, "agent.py", "--api-key", key])
    assert command.last_lines(io.BytesIO(f"401 for {key}".encode()), Redactor()) == ["401 for [redacted]"]


def test_an_error_does_not_quote_a_field_of_its_own_request(record, caplog):
    async def upstream(_):
        return web.json_response({"error": {"message": "Invalid content near 078-05-1120"}}, status=400)

    proxy = record(upstream, redact=["ssn"])
    send(proxy.url, CHAT, {"model": "m", "messages": [user('{"ssn": "078-05-1120"}')]})
    assert "Invalid content near [redacted:" in caplog.text

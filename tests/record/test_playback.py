"""Real clients run their recorded conversations again, with no provider behind the proxy."""

import asyncio
import contextlib
import json
import urllib.error
import urllib.request
import uuid
from datetime import datetime

import agents
import anthropic
import boto3
import openai
import pytest
from aiohttp import web
from google import genai
from google.oauth2.credentials import Credentials

from foible import Recorder, replay_trace
from foible.pytest_plugin.recorded import _TestRecorder
from foible.record.options import RecordOptions
from foible.record.playback.findings import findings_of, runs_in
from foible.record.playback.player import NOWHERE, Player
from foible.record.recording import Recording
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.wire import api_for
from foible.wire.api import server_sent
from foible.wire.reply import Reply
from tests.record import test_sdks as sdks
from tests.support.provider import Provider, error
from tests.support.recording import lookup_agent, user
from tests.support.server import chat_completion
from tests.support.vendors import ANSWER, all_vendors


@pytest.fixture
def through(monkeypatch):
    """Run `application(url)` through the proxy into a file, and return what it did."""

    def through(path, application, **options):
        proxy = Recording(path, RecordOptions(**options), {})
        try:
            for name, value in proxy.upstreams.variables(proxy.url).items():
                monkeypatch.setenv(name, value)
            return application(proxy.url)
        finally:
            proxy.close()

    return through


@pytest.fixture
def play(through, tmp_path):
    """Play trace.jsonl. It gives what the application returned, and the findings."""

    def play(application, redact=()):
        trace = read_trace("trace.jsonl")
        player = Player(trace.runs, Redactor(redact))
        result = through("played.jsonl", application, target=NOWHERE, player=player, redact=redact)
        return result, list(findings_of(player, trace, runs_in(tmp_path / "played.jsonl")).values())

    return play


def ask(url, *messages, **fields):
    """The reply's message, or the status that refused it."""
    body = json.dumps({"model": "m", "messages": messages, **fields}).encode()
    request = urllib.request.Request(f"{url}/v1/chat/completions", body, {"content-type": "application/json"})
    try:
        with urllib.request.urlopen(request) as response:
            return json.load(response)["choices"][0]["message"]
    except urllib.error.HTTPError as error:
        return error.code


def system(text):
    return {"role": "system", "content": text}


async def echo(request):
    return chat_completion(f"You said: {(await request.json())['messages'][-1]['content']}")


@pytest.mark.parametrize("streams", [(False, False), (True, True), (False, True)])
@pytest.mark.parametrize(
    "agent",
    [
        sdks.openai_chat,
        sdks.openai_responses,
        sdks.openai_linked,
        sdks.anthropic_messages,
        sdks.gemini,
        sdks.ollama_chat,
    ],
)
def test_each_sdk_runs_its_tool_loop_on_the_trace(through, play, serve, agent, streams):
    through("trace.jsonl", lambda _: agent(streams[0]), target=serve(all_vendors))

    assert play(lambda _: agent(streams[1])) == (ANSWER, [])
    [recorded], [played] = read_trace("trace.jsonl").runs, read_trace("played.jsonl").runs
    assert [(c.name, c.args, c.result) for c in played.tool_calls] == [
        (c.name, c.args, c.result) for c in recorded.tool_calls
    ]


@pytest.mark.parametrize("stream", [False, True])
def test_the_openai_agents_framework_runs_on_the_trace(through, play, serve, stream):
    agents.set_tracing_disabled(True)
    looked_up = []

    @agents.function_tool
    def weather(city: str) -> str:
        looked_up.append(city)
        return "sunny"

    async def run(url):
        async with openai.AsyncOpenAI(api_key=sdks.KEY, base_url=f"{url}/v1") as client:
            agent = agents.Agent(
                "forecaster", tools=[weather], model=agents.OpenAIResponsesModel("m", client)
            )
            if not stream:
                return (await agents.Runner.run(agent, sdks.QUESTION)).final_output
            result = agents.Runner.run_streamed(agent, sdks.QUESTION)
            async for _ in result.stream_events():
                pass
            return result.final_output

    through("trace.jsonl", lambda url: asyncio.run(run(url)), target=serve(all_vendors))

    assert play(lambda url: asyncio.run(run(url))) == (ANSWER, [])
    assert sorted(looked_up) == ["Lima", "Lima", "Oslo", "Oslo"]


def test_a_clock_and_a_fresh_id_are_no_change_and_the_reply_repeats_the_new_id(through, play, serve):
    def application(ticket, now):
        return lambda url: ask(url, system(f"It is now {now}."), user(f"Open ticket {ticket}"))["content"]

    through("trace.jsonl", application(uuid.uuid4(), datetime.now().isoformat()), target=serve(echo))
    ticket = uuid.uuid4()

    assert play(application(ticket, datetime.now().isoformat())) == (f"You said: Open ticket {ticket}", [])


def test_a_redacted_value_comes_back_in_the_reply(through, play, serve):
    redact = (r"\w+@example\.com",)

    def application(url):
        return ask(url, user("Write to ada@example.com"))["content"]

    through("trace.jsonl", application, target=serve(echo), redact=redact)

    assert play(application, redact) == ("You said: Write to ada@example.com", [])


@pytest.mark.parametrize(
    ("policy", "fields", "lines"),
    [
        (
            "Be kind. Refund within 14 days. Be brief.",
            {},
            ["@@ the system prompt", "- Refund within 30 days. ", "+ Refund within 14 days. "],
        ),
        (None, {"temperature": 0.2}, ["@@ the parameter temperature", "+ 0.2"]),
        (None, {"model": "n"}, ["@@ the model", "- m", "+ n"]),
    ],
)
def test_a_request_that_differs_is_refused_and_shown_as_a_diff(through, play, serve, policy, fields, lines):
    recorded = "Be kind. Refund within 30 days. Be brief."
    through("trace.jsonl", lambda url: ask(url, system(recorded), user("Refund?")), target=serve(echo))

    status, [finding] = play(lambda url: ask(url, system(policy or recorded), user("Refund?"), **fields))

    assert (status, finding.kind, finding.severity) == (400, "request_changed", "breaking")
    assert finding.notes == lines


@pytest.mark.parametrize(("betas", "is_played"), [(["b", "a"], True), (["a", "c"], False)])
def test_anthropics_betas_are_part_of_a_request(through, play, serve, betas, is_played):
    def asking(betas):
        def application(url):
            client = anthropic.Anthropic(base_url=url, api_key="made-up", max_retries=0)
            with contextlib.suppress(anthropic.BadRequestError):
                client.beta.messages.create(model="m", max_tokens=9, messages=[user("Hi")], betas=betas)

        return application

    async def upstream(request):
        assert "anthropic_beta" not in await request.json()
        heard.append(request.headers["anthropic-beta"])
        return web.json_response(api_for("/v1/messages").response(Reply(model="m", text="Hello."), {}))

    heard, target = [], serve(upstream)
    through("trace.jsonl", asking(["a", "b"]), target=target)
    assert (play(asking(betas))[1] == []) == is_played

    replay_trace("trace.jsonl", model="n", target=target, out="replayed.jsonl", repeat=1)
    assert heard == ["a,b", "a,b"]


def test_equal_requests_get_each_recorded_sample_in_turn(through, play, serve):
    words = iter(["one", "two", "three"])

    async def counting(_):
        return chat_completion(next(words))

    def thrice(url):
        return [ask(url, user("Count"))["content"] for _ in range(3)]

    through("trace.jsonl", thrice, target=serve(counting))

    assert play(thrice) == (["one", "two", "three"], [])


def test_a_retry_that_succeeded_is_not_played_as_a_failure(through, play, serve):
    def application(_):
        client = openai.OpenAI(api_key=sdks.KEY)
        return client.chat.completions.create(model="m", messages=[user("Hi")]).choices[0].message.content

    through("trace.jsonl", application, target=serve(sdks.failing(2)))

    assert play(application) == ("Hello.", [])


def test_an_id_that_varied_is_put_into_the_reply(through, play, serve):
    async def repeating(request):
        return chat_completion((await request.json())["messages"][0]["content"])

    def application(*tickets):
        return lambda url: [ask(url, system(f"Ticket {each}"), user("Hi"))["content"] for each in tickets]

    through("trace.jsonl", application("T-4821", "T-77"), target=serve(repeating))

    assert play(application("T-9000")) == (["Ticket T-9000"], [])


@pytest.mark.parametrize("turns", [["Hi"], ["Hi", "Hi"]])
def test_an_application_that_does_less_is_broken(through, play, serve, turns):
    def application(turns):
        def converse(url):
            first = ask(f"{url}/run/a", user(turns[0]))
            for turn in turns[1:]:
                ask(f"{url}/run/a", *([] if turn == "Hi" else [user("Hi"), first]), user(turn))

        return converse

    through("trace.jsonl", application(["Hi", "More"]), target=serve(echo))

    [finding] = play(application(turns))[1]
    assert (finding.severity, finding.message[-17:]) == ("breaking", "1 model call of 2")


@pytest.mark.parametrize("field", [{"logprobs": True}, {"n": 3}, {"modalities": ["text", "audio"]}])
def test_what_a_trace_does_not_hold_is_not_passed(through, play, serve, field):
    through("trace.jsonl", lambda url: ask(url, user("Hi"), **field), target=serve(echo))

    status, [finding] = play(lambda url: ask(url, user("Hi"), **field))

    assert (status, finding.unconfirmed) == (400, True)
    assert f"sets {next(iter(field))}," in finding.message


def test_an_error_keeps_its_type_and_code(through, play, serve):
    async def too_long(_):
        return error(400, type="invalid_request_error", code="context_length_exceeded", param="messages")

    def application(_):
        with pytest.raises(openai.BadRequestError) as raised:
            openai.OpenAI(api_key=sdks.KEY).chat.completions.create(model="m", messages=[user("Hi")])
        return raised.value.type, raised.value.code, raised.value.param

    recorded = through("trace.jsonl", application, target=serve(too_long))

    assert play(application) == (recorded, [])


def told_of(pieces):
    """What an application gets out of a stream: its text, and how it failed."""
    text = ""
    try:
        for piece in pieces():
            text += piece or ""
    except Exception as failure:
        return text, type(failure).__name__, "Too busy" in str(failure)
    return text, None, False


def openai_pieces():
    chunks = openai.OpenAI(api_key=sdks.KEY).chat.completions.create(
        model="m", messages=[user("Hi")], stream=True
    )
    return (chunk.choices[0].delta.content for chunk in chunks)


def responses_pieces():
    for event in openai.OpenAI(api_key=sdks.KEY).responses.create(model="m", input="Hi", stream=True):
        yield event.response.error.message if event.type == "response.failed" else getattr(event, "delta", "")


def anthropic_pieces():
    with anthropic.Anthropic(api_key=sdks.KEY).messages.stream(
        model="m", max_tokens=9, messages=[user("Hi")]
    ) as s:
        yield from s.text_stream


def gemini_pieces():
    with genai.Client(api_key=sdks.KEY) as client:
        yield from (chunk.text for chunk in client.models.generate_content_stream(model="m", contents="Hi"))


BUSY = {"type": "overloaded_error", "message": "Too busy"}
OPENINGS = {
    openai_pieces: [{"choices": [{"index": 0, "delta": {"content": "One"}}]}],
    responses_pieces: [
        {"type": "response.created", "response": {}},
        {"type": "response.output_text.delta", "delta": "One"},
    ],
    anthropic_pieces: [
        {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "One"}},
    ],
    gemini_pieces: [{"candidates": [{"content": {"parts": [{"text": "One"}]}}]}],
}


@pytest.mark.parametrize(
    ("pieces", "ending"),
    [
        (openai_pieces, {"error": BUSY}),
        (openai_pieces, {"error": {"code": "context_length_exceeded", "message": "Too busy"}}),
        (responses_pieces, {"type": "error", "error": BUSY}),
        (responses_pieces, {"type": "error", "code": "server_error", "message": "Too busy"}),
        (responses_pieces, {"type": "response.failed", "response": {"status": "failed", "error": BUSY}}),
        (anthropic_pieces, {"type": "error", "error": BUSY}),
        (gemini_pieces, {"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Too busy"}}),
        *((pieces, ending) for pieces in OPENINGS for ending in ("ends early", "breaks")),
    ],
)
def test_a_stream_that_failed_fails_in_the_same_way(through, play, serve, pieces, ending):
    async def provider(request):
        events = [*OPENINGS[pieces], *[ending] * isinstance(ending, dict)]
        kind, body = server_sent(events, named_by="type" * ("type" in events[0]))
        response = web.StreamResponse(headers={"content-type": kind})
        await response.prepare(request)
        await response.write(body)
        if ending == "breaks":
            request.transport.close()
        return response

    recorded = through("trace.jsonl", lambda _: told_of(pieces), target=serve(provider))

    assert recorded[0].startswith("One")
    assert play(lambda _: told_of(pieces)) == (recorded, [])


def test_a_call_that_had_no_id_is_played_without_one(through, play, serve):
    def weather(city: str) -> str:
        return "Rain"

    async def provider(request):
        is_first = len((await request.json())["contents"]) == 1
        part = (
            {"functionCall": {"name": "weather", "args": {"city": "Oslo"}}} if is_first else {"text": "Wet."}
        )
        return web.json_response(
            {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
        )

    def application(_):
        with genai.Client(api_key=sdks.KEY) as client:
            return client.chats.create(model="m", config={"tools": [weather]}).send_message("Hi").text

    through("trace.jsonl", application, target=serve(provider))

    assert play(application) == ("Wet.", [])


def test_a_prompt_that_gemini_blocked_is_played_as_blocked(through, play, serve):
    async def provider(_):
        return web.json_response({"promptFeedback": {"blockReason": "SAFETY"}})

    def application(_):
        with genai.Client(api_key=sdks.KEY) as client:
            response = client.models.generate_content(model="m", contents="Hi")
        return response.candidates, response.prompt_feedback.block_reason

    recorded = through("trace.jsonl", application, target=serve(provider))

    assert play(application) == (recorded, [])


def test_a_redacted_column_is_not_stored_and_an_edit_to_it_still_shows(through, play, serve, tmp_path):
    async def provider(_):
        return chat_completion("Noted.")

    def application(phone):
        return lambda url: ask(url, user(f"Who is this?\nname,phone\nAnn,{phone}"))

    through("trace.jsonl", application("555 x142"), target=serve(provider), redact=["phone"])

    assert "x142" not in (tmp_path / "trace.jsonl").read_text()
    assert play(application("555 x142"), ["phone"])[1] == []
    assert play(application("555 x143"), ["phone"])[0] == 400


def test_bedrocks_error_keeps_its_class(through, play, serve, monkeypatch):
    async def invalid(_):
        return error(400, headers={"x-amzn-errortype": "ValidationException:http://internal"})

    def application(_):
        client = boto3.Session("made-up", "made-up", region_name="eu-west-1").client("bedrock-runtime")
        with pytest.raises(client.exceptions.ValidationException):
            client.converse(modelId="m", messages=[{"role": "user", "content": [{"text": "Hi"}]}])

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    through("trace.jsonl", application, target=serve(invalid))

    assert play(application) == (None, [])


@pytest.mark.parametrize("sdk", ["gemini", "claude"])
def test_vertex_plays_with_no_credentials(through, play, serve, monkeypatch, tmp_path, sdk):
    async def answer(request):
        return web.json_response(api_for(request.path).response(Reply(model="m", text="Hello."), {}))

    def application(project=None, credentials=None):
        if sdk == "gemini":
            with genai.Client(
                vertexai=True, project=project, location="us-east5", credentials=credentials
            ) as c:
                return c.models.generate_content(model="m", contents="Hi").text
        client = anthropic.AnthropicVertex(region="us-east5", project_id="teas", credentials=credentials)
        return client.messages.create(model="m", max_tokens=9, messages=[user("Hi")]).content[0].text

    for name, value in {"NO_GCE_CHECK": "true", "HOME": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    through("trace.jsonl", lambda _: application("teas", Credentials("made-up")), target=serve(answer))

    assert play(lambda _: application()) == ("Hello.", [])


@pytest.mark.parametrize(
    ("results", "changes"), [(["ok"], 0), ([], 1), (["ok"] * 2, 1), (["Error: down"], 1)]
)
def test_events_that_were_added_by_hand_are_not_played_as_the_models(serve, tmp_path, results, changes):
    def application(recorder, results):
        with recorder, recorder.scenario("greet") as run:
            reply = ask(run.base_url, user("Hi"))
            for result in results:
                run.tool_call("log_visit", {"page": "home"}, result=result)
            run.output("Shown.")
        return reply

    application(Recorder("trace.jsonl", target=serve(echo)), ["ok"])
    trace = read_trace("trace.jsonl")
    player = Player(trace.runs, Redactor())
    reply = application(_TestRecorder(tmp_path / "played.jsonl", player, target=NOWHERE), results)

    assert (reply["content"], reply.get("tool_calls")) == ("You said: Hi", None)
    assert len(findings_of(player, trace, runs_in(tmp_path / "played.jsonl"))) == changes


@pytest.mark.parametrize(("order", "is_played"), [(["why", "answer"], True), (["answer", "why"], False)])
def test_the_order_of_a_schemas_properties_is_part_of_a_request(through, play, serve, order, is_played):
    def asking(names):
        schema = {"type": "object", "properties": dict.fromkeys(names, {"type": "string"})}  # noqa: RUF024
        return lambda url: ask(url, user("Hi"), response_format={"json_schema": {"schema": schema}})

    through("trace.jsonl", asking(["why", "answer"]), target=Provider(serve).origin)
    assert (play(asking(order))[0] != 400) == is_played


@pytest.mark.parametrize(("goes_on", "store"), [(True, True), (False, True), (True, False)])
def test_a_conversation_must_go_on_from_the_reply_that_it_did(through, play, serve, goes_on, store):
    async def provider(request):
        reply = Reply(model="m", id=f"resp_{uuid.uuid4().hex}", text="Yes.")
        kind, body = api_for("/v1/responses").respond(reply, "/v1/responses", await request.json())
        return web.Response(body=body, content_type=kind)

    def chatting(goes_on, store=True):
        def chat(url):
            create = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0).responses.create
            first = last = create(model="m", input="One", store=store).id
            with contextlib.suppress(openai.BadRequestError):
                for turn in "Two", "Three":
                    last = create(model="m", input=turn, previous_response_id=last if goes_on else first).id

        return chat

    for _ in range(2):
        through("trace.jsonl", chatting(True), target=serve(provider))
    assert bool(play(chatting(goes_on, store))[1]) != (goes_on and store)


@pytest.mark.parametrize("guardrail", [{"guardrailIdentifier": "g1", "guardrailVersion": "1"}, {}])
def test_bedrocks_guardrail_is_part_of_a_request(through, play, serve, guardrail):
    async def provider(request):
        kind, body = api_for(request.path).respond(Reply(model="m", text="Yes."), request.path, {})
        return web.Response(body=body, content_type=kind)

    def invoking(**more):
        def invoke(url):
            keys = {"aws_access_key_id": "made-up", "aws_secret_access_key": "made-up"}
            client = boto3.client("bedrock-runtime", "us-east-1", endpoint_url=url, **keys)
            body = json.dumps({"max_tokens": 9, "messages": [user("Hi")]})
            with contextlib.suppress(client.exceptions.ClientError):
                client.invoke_model(modelId="anthropic.claude-x", body=body, **more)

        return invoke

    through("trace.jsonl", invoking(guardrailIdentifier="g1", guardrailVersion="1"), target=serve(provider))
    assert bool(play(invoking(**guardrail))[1]) != bool(guardrail)


@pytest.mark.parametrize(
    ("query", "changed"),
    [
        ({"tenant": "a", "key": "another-made-up-key", "region": "eu"}, []),
        ({"region": "us", "tenant": "a"}, ["parameter region"]),
        ({"tenant": "a"}, ["parameter region"]),
        ({"region": "eu", "tenant": "a", "guard": "off"}, ["parameter guard"]),
    ],
)
def test_the_query_is_part_of_a_request_but_for_its_keys_and_order(through, play, serve, query, changed):
    recorded = {"region": "eu", "tenant": "a", "key": "a-made-up-key"}
    through("trace.jsonl", with_query(recorded), target=serve(echo))

    assert [finding.subject for finding in play(with_query(query))[1]] == changed


def with_query(query):
    def application(url):
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up", default_query=query)
        with contextlib.suppress(openai.BadRequestError):
            client.chat.completions.create(model="m", messages=[user("Hi")])

    return application


@pytest.mark.parametrize("redact", [["email"], [r"\w+@example\.com"], []])
def test_a_query_may_hold_what_is_hidden_or_varies(through, play, serve, monkeypatch, redact):
    monkeypatch.setenv("GATEWAY_SECRET", secret := "made-up-0123456789")
    *samples, new = ({"email": "ada@example.com", "via": secret, "trace": n} for n in ("a41", "b77", "c93"))
    for query in samples:
        through("trace.jsonl", with_query(query), target=serve(echo), redact=redact)

    assert play(with_query(new), redact)[1] == []


@pytest.mark.parametrize(("pairs", "is_played"), [(("1b", "0a"), True), (("1a", "0b"), False)])
def test_a_result_for_a_stored_reply_must_answer_the_call_that_it_did(through, play, serve, pairs, is_played):
    def answering(pairs):
        def application(url):
            create = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up").responses.create
            said = create(model="m", input="Hi")
            results = [
                {
                    "type": "function_call_output",
                    "call_id": said.output[int(n)].call_id,
                    "output": f"sunny {text}",
                }
                for n, text in pairs
            ]
            with contextlib.suppress(openai.BadRequestError):
                create(model="m", input=results, previous_response_id=said.id)

        return application

    through("trace.jsonl", answering(("0a", "1b")), target=serve(all_vendors))

    assert (play(answering(pairs))[1] == []) == is_played


def test_an_escaped_argument_is_played_as_it_was_written(through, play, serve):
    async def provider(_):
        return chat_completion(calls=[("mail", {"to": "a%2Bb%40x.test"})])

    def application(url):
        return json.loads(ask(url, user("email: a+b@x.test"))["tool_calls"][0]["function"]["arguments"])

    through("trace.jsonl", application, target=serve(provider), redact=["email"])

    assert play(application, ["email"]) == ({"to": "a%2Bb%40x.test"}, [])


def test_the_key_of_the_requests_is_played_with_another(through, play, serve):
    def application(key):
        def run(url):
            create = openai.OpenAI(base_url=f"{url}/v1", api_key=key).chat.completions.create
            call = create(model="m", messages=[user("Look")]).choices[0].message
            found = {"role": "tool", "tool_call_id": call.tool_calls[0].id, "content": key}
            return create(model="m", messages=[user("Look"), call, found]).choices[0].message.content

        return run

    through("trace.jsonl", application("made-up-" + "laptop-1"), target=serve(lookup_agent))

    assert play(application(key := "made-up-" + "runner-2")) == (f"Found {key}.", [])

"""A reply written in an API's own format is read back by the vendor's SDK, and by foible."""

import json

import anthropic
import ollama
import openai
import pytest
from aiohttp import web
from google import genai

from foible.wire import APIS, api_for
from foible.wire.reply import Call, Reply, Usage
from tests.support.recording import user
from tests.support.wire import exchanges

CALLS = [Call("weather", {"city": "Zürich", "days": [1, 2]}, "call_1"), Call("clock", {}, "call_2")]
STRICT = {"api_key": "made-up", "_strict_response_validation": True}


def openai_chat(origin, stream):
    create = openai.OpenAI(base_url=f"{origin}/v1", **STRICT).chat.completions
    if stream:
        with create.stream(model="m", messages=[user("Hi")]) as events:
            message = events.get_final_completion().choices[0].message
    else:
        message = create.create(model="m", messages=[user("Hi")]).choices[0].message
    return message.content, [
        (c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls or ()
    ]


def openai_responses(origin, stream):
    responses = openai.OpenAI(base_url=f"{origin}/v1", **STRICT).responses
    if stream:
        with responses.stream(model="m", input="Hi") as events:
            text = "".join(event.delta for event in events if event.type == "response.output_text.delta")
            response = events.get_final_response()
    else:
        response = responses.create(model="m", input="Hi")
        text = response.output_text
    return text, [(i.name, json.loads(i.arguments)) for i in response.output if i.type == "function_call"]


def anthropic_messages(origin, stream):
    messages = anthropic.Anthropic(base_url=origin, **STRICT).messages
    if stream:
        with messages.stream(model="m", max_tokens=9, messages=[user("Hi")]) as events:
            text, *uses = events.get_final_message().content
    else:
        text, *uses = messages.create(model="m", max_tokens=9, messages=[user("Hi")]).content
    return text.text, [(use.name, use.input) for use in uses]


def gemini(origin, stream):
    with genai.Client(api_key="made-up", http_options={"base_url": origin}) as client:
        generate = client.models.generate_content_stream if stream else client.models.generate_content
        response = generate(model="m", contents="Hi")
        chunks = list(response) if stream else [response]
    text = "".join(chunk.parts[0].text for chunk in chunks)
    return text, [(call.name, call.args) for call in chunks[-1].function_calls or ()]


def ollama_chat(origin, stream):
    response = ollama.Client(origin).chat("m", [user("Hi")], stream=stream)
    messages = [each.message for each in (response if stream else [response])]
    calls = [call.function for message in messages for call in message.tool_calls or ()]
    return "".join(message.content for message in messages), [(call.name, call.arguments) for call in calls]


@pytest.mark.parametrize("calls", [[], CALLS])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("client", [openai_chat, openai_responses, anthropic_messages, gemini, ollama_chat])
def test_each_sdk_reads_a_written_reply(serve, client, stream, calls):
    reply = Reply(model="m", id="r1", text='One "moment",\nplease.', calls=calls, usage=Usage(7, 3))

    async def play(request):
        kind, body = api_for(request.path).respond(reply, request.raw_path, await request.json())
        return web.Response(body=body, content_type=kind)

    assert client(serve(play), stream) == (reply.text, [(call.name, call.args) for call in calls])


def test_every_real_reply_survives_being_written(corpus):
    for name, exchange in exchanges(corpus).items():
        api, path, body = (
            APIS[exchange["api"]],
            exchange["request"]["path"],
            exchange["request"]["body"] or {},
        )
        reply = api.read(exchange["response"]["body"].encode(), exchange["response"]["status"])
        if not reply.error:
            again = api.read(api.respond(reply, path, body)[1])
            for field in ("text", "calls", "refusal", "refused", "error"):
                assert getattr(again, field) == getattr(reply, field), name


@pytest.mark.parametrize(
    ("tool", "item"),
    [
        ({"type": "custom", "name": "sql"}, {"type": "custom_tool_call", "name": "sql", "input": "SELECT 1"}),
        ({"type": "shell"}, {"type": "shell_call", "action": {"commands": ["ls"]}}),
        ({"type": "apply_patch"}, {"type": "apply_patch_call", "operation": {"path": "a"}}),
        ({"type": "computer_use_preview"}, {"type": "computer_call", "action": {"type": "screenshot"}}),
        ({"type": "tool_search"}, {"type": "tool_search_call", "execution": "client", "arguments": {"q": 1}}),
    ],
)
def test_a_call_keeps_its_kind(tool, item):
    api = APIS["openai-responses"]
    reply = api.read(json.dumps({"status": "completed", "output": [item | {"call_id": "c"}]}).encode())

    [written] = api.response(reply, {"tools": [tool]})["output"]
    assert written | item == written


@pytest.mark.parametrize("api", APIS.values(), ids=APIS)
@pytest.mark.parametrize("stream", [False, True])
def test_an_error_in_a_response_that_began_well_survives_being_written(api, stream):
    error = "the provider broke off: throttlingException: Too busy"
    reply = Reply("m", text="One" * stream, error=error, error_codes={"type": "throttlingException"})
    path = "/m:streamGenerateContent?alt=sse" if "gemini" in api.name else "/converse-stream"
    again = api.read(api.respond(reply, path * stream, {"stream": stream})[1])
    assert (again.text, again.error) == (reply.text, error)


@pytest.mark.parametrize("api", APIS.values(), ids=lambda api: api.name)
def test_a_client_that_stops_at_the_first_piece_does_not_get_the_whole_reply(api):
    events = map(json.dumps, api.stream(Reply("m", "1", "Cold in Oslo."), {}))
    assert "Oslo" not in next(event for event in events if "Cold" in event)

"""An application reads of a played reply what it read of the recorded one, and its own words are exact."""

import json
from pathlib import Path

import anthropic
import boto3
import openai
import pytest
from aiohttp import web
from google import genai

from foible import replay_trace
from foible.record.playback.matching import Leeway, sends_alike
from foible.record.playback.player import NOWHERE, Player
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.wire import api_for
from foible.wire.api import ROUTING_FIELDS
from foible.wire.reply import Call, Reply
from tests.record.test_playback import play, through  # noqa: F401
from tests.record.test_references import as_a_baseline
from tests.record.test_sent_back import MARK, changes, running  # noqa: F401
from tests.support.recording import user

# ruff: noqa: F811 (the fixtures are imported)

EMAIL = r"\w+@example\.com"


def replying(**fields):
    async def provider(request):
        reply, body = Reply(model="m", id="r", **fields), await request.json()
        kind, data = api_for(request.path).respond(reply, request.path_qs, body)
        return web.Response(body=data, content_type=kind)

    return provider


def chat(url, *messages, stream=False):
    api = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up").chat.completions
    if not stream:
        return api.create(model="m", messages=messages).choices[0]
    with api.stream(model="m", messages=messages) as chunks:
        return chunks.get_final_completion().choices[0]


def claude(url, stream):
    api = anthropic.Anthropic(base_url=url, api_key="made-up").messages
    asked = {"model": "m", "max_tokens": 9, "messages": [user("Hi")], "stop_sequences": ["</a>", MARK]}
    if not stream:
        return api.create(**asked).stop_sequence
    with api.stream(**asked) as pieces:
        return pieces.get_final_message().stop_sequence


def vllm(url, stream):
    api = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up").chat.completions
    reply = api.create(model="m", messages=[user(MARK)], stream=stream)
    return (list(reply)[-1] if stream else reply).choices[0].stop_reason


def gemini(url, stream):
    with genai.Client(api_key="made-up", http_options={"base_url": url}) as client:
        asked = {"model": "m", "contents": MARK}
        [reply] = (
            client.models.generate_content_stream(**asked)
            if stream
            else [client.models.generate_content(**asked)]
        )
    return reply.candidates[0].grounding_metadata.web_search_queries[0]


def converse(url, stream):
    client = boto3.Session("made-up", "made-up").client("bedrock-runtime", "us-east-1", endpoint_url=url)
    asked = {"modelId": "m", "messages": [user([{"text": MARK}])]}
    ending = (
        list(client.converse_stream(**asked)["stream"])[-2]["messageStop"]
        if stream
        else client.converse(**asked)
    )
    return ending["additionalModelResponseFields"]["stop_sequence"]


DETAILS = {
    claude: {"stop_sequence": MARK},
    vllm: {"stop_reason": MARK},
    gemini: {"groundingMetadata": {"webSearchQueries": [MARK]}},
    converse: {"additionalModelResponseFields": {"stop_sequence": MARK}},
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("read", DETAILS)
def test_what_stands_beside_the_message_is_redacted_and_served(through, play, serve, read, stream):
    target = serve(replying(text="Yes.", details=DETAILS[read]))
    assert through("trace.jsonl", lambda url: read(url, stream), target=target, redact=[EMAIL]) == MARK

    assert MARK not in Path("trace.jsonl").read_text()
    as_a_baseline()
    assert play(lambda url: read(url, stream), [EMAIL]) == (MARK, [])


def chat_arguments(url, stream):
    return chat(url, user(MARK), stream=stream).message.tool_calls[0].function.arguments


def responses_arguments(url, stream):
    api = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up").responses
    reply = api.create(model="m", input=MARK, stream=stream)
    return (list(reply)[-1].response if stream else reply).output[0].arguments


ARGS = {"city": "Zürich", "to": MARK}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("read", [chat_arguments, responses_arguments])
@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ('{"a":1}', None),
        (json.dumps(ARGS, ensure_ascii=False), ["spaced"]),
        (json.dumps(ARGS), ["escaped"]),
        (json.dumps(ARGS, ensure_ascii=False, indent=2), ["indented"]),
        ('{ "price": 10.50}', ['{ "price": 10.50}']),
    ],
)
def test_arguments_are_served_as_they_were_written(through, play, serve, read, stream, written, stored):
    target = serve(replying(calls=[Call("book", {"_raw": written}, "call_1")]))
    through("trace.jsonl", lambda url: read(url, stream), target=target, redact=[EMAIL])
    as_a_baseline()

    assert read_trace("trace.jsonl").runs[0].llm_calls[0].spellings == stored
    assert play(lambda url: read(url, stream), [EMAIL]) == (written, [])


@pytest.mark.parametrize("rule", [EMAIL, "to"])
def test_the_text_of_arguments_is_redacted(through, serve, rule):
    target = serve(replying(calls=[Call("book", {"_raw": '{ "to" :"ada\\u0040example.com"}'}, "call_1")]))
    through("trace.jsonl", lambda url: chat(url, user("Hi")), target=target, redact=[rule])

    assert "example" not in Path("trace.jsonl").read_text()


def test_a_request_is_shown_beside_the_recorded_one_that_it_is_most_like(through, play, serve):
    def auditing(end):
        def application(url, *_):
            for text in "Book", f"Audit the booking{end}":
                chat(f"{url}/run/a", user(text))

        return running(application, False)

    through("trace.jsonl", auditing("."), target=serve(replying(text="Yes.")))

    [finding] = play(auditing("!"))[1]
    assert finding.notes[1:] == ["- content: Audit the booking.", "+ content: Audit the booking!"]


def writing(text, *after):
    example = {"role": "assistant", "content": text}
    return running(lambda url, *_: chat(url, user("Write"), example, *after), False)


@pytest.mark.parametrize("after", [(), (user("Again"),)])
@pytest.mark.parametrize("text", ["return 1\n", "    return 1", "return 1"])
def test_white_space_counts_in_what_the_application_wrote(through, changes, serve, text, after):
    # The model's reply comes later, so it does not make the example the model's.
    for path, each in ("trace.jsonl", "    return 1\n"), ("new.jsonl", text):
        through(path, writing(each, *after), target=serve(replying(text="return 1")))
    old, new = read_trace("trace.jsonl").runs, read_trace("new.jsonl").runs

    assert changes(writing("    return 1\n", *after)) == []
    assert changes(writing(text, *after)) == ["earlier reply"]
    assert sends_alike(old, old, Leeway(old, old))
    assert not sends_alike(old, new, Leeway(old, new))


def test_white_space_around_the_models_own_words_does_not(through, changes, serve):
    def repeating(edit):
        def application(url):
            said = {"role": "assistant", "content": edit(chat(url, user("Hi")).message.content)}
            chat(url, user("Hi"), said, user("More"))

        return application

    through("trace.jsonl", repeating(str), target=serve(replying(text="\nHello.\n")))

    assert changes(repeating(str.strip)) == []


def with_headers(headers):
    def application(url, *_):
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up", default_headers=headers)
        client.responses.create(model="m", input="Hi")

    return running(application, False)


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("OpenAI-Beta", "responses_multi_agent=v1"),
        ("x-anthropic-beta", "interleaved-thinking-2025-05-14"),
        ("azureml-model-deployment", "blue"),
        ("extra-parameters", "drop"),
        ("x-portkey-provider", "@openai-prod"),
    ],
)
def test_a_header_that_chooses_a_model_or_a_feature_is_part_of_a_request(
    through, changes, serve, header, value
):
    async def provider(request):
        heard.append(request.headers.get(header))
        assert (await request.json()).keys() == {"model", "input"}
        return await replying(text="Yes.")(request)

    heard, target = [], serve(provider)
    through("trace.jsonl", with_headers({header: value, "x-request-id": "1"}), target=target)
    replay_trace("trace.jsonl", model="n", target=target, out="replayed.jsonl", repeat=1)
    as_a_baseline()

    assert heard == [value, value]
    assert changes(with_headers({header: value, "x-request-id": "2"})) == []
    subject = [f"parameter {ROUTING_FIELDS[header.lower()]}"]
    assert changes(with_headers({header: "other"})) == changes(with_headers({})) == subject


def test_such_a_header_may_be_new_only_to_a_trace_that_could_not_hold_it(through, changes, serve):
    trace, application = Path("trace.jsonl"), with_headers({"OpenAI-Beta": "a=v1"})
    through(trace, with_headers({}), target=serve(replying(text="Yes.")))
    assert changes(application) == ["parameter openai_beta"]

    trace.write_text(trace.read_text().replace(',"routing_headers":true', ""))
    player = Player(read_trace(trace).runs, Redactor())
    through("earlier.jsonl", application, target=NOWHERE, player=player)

    assert not player.refused
    assert ["Headers" in note for note in player.notes()] == [True]


def test_a_gateways_settings_are_not_stored(through, serve):
    headers = {"x-portkey-config": json.dumps({"provider": "openai", "login": "open-sesame"})}
    through("trace.jsonl", with_headers(headers), target=serve(replying(text="Yes.")))

    assert "sesame" not in Path("trace.jsonl").read_text()

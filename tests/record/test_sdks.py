"""Each official SDK runs a tool loop through the proxy, knowing nothing but its base-URL variable."""

import asyncio

import anthropic
import ollama
import openai
import pytest
from aiohttp import web
from google import genai

from foible.record.recorder import Recorder
from foible.trace.read import read_trace
from tests.support.recording import user
from tests.support.server import chat_completion
from tests.support.vendors import ANSWER, CITIES, all_vendors

QUESTION = "Weather in Oslo and Lima?"
RESULTS = ["sunny", "Error: no station"]
KEY = "sk-test-0123456789"


def openai_chat(stream):
    client = openai.OpenAI(api_key=KEY)

    def ask(messages):
        if not stream:
            return client.chat.completions.create(model="m", messages=messages).choices[0].message
        with client.chat.completions.stream(model="m", messages=messages) as events:
            return events.get_final_completion().choices[0].message

    said = ask([user(QUESTION)])
    results = [
        {"role": "tool", "tool_call_id": call.id, "content": text}
        for call, text in zip(said.tool_calls, RESULTS, strict=True)
    ]
    return ask([user(QUESTION), said, *reversed(results)]).content


def openai_responses(stream, linked=False):
    client = openai.OpenAI(api_key=KEY)

    def ask(**fields):
        response = client.responses.create(model="m", stream=stream, **fields)
        return list(response)[-1].response if stream else response

    said = ask(input=QUESTION)
    results = [
        {"type": "function_call_output", "call_id": call.call_id, "output": text}
        for call, text in zip(said.output, RESULTS, strict=True)
    ]
    if linked:
        return ask(input=results, previous_response_id=said.id).output_text
    return ask(input=[user(QUESTION), *said.output, *results]).output_text


def openai_linked(stream):
    return openai_responses(stream, linked=True)


def anthropic_messages(stream):
    client = anthropic.Anthropic(api_key=KEY)

    def ask(messages):
        if not stream:
            return client.messages.create(model="m", max_tokens=9, messages=messages).content
        with client.messages.stream(model="m", max_tokens=9, messages=messages) as events:
            return events.get_final_message().content

    said = ask([user(QUESTION)])
    results = [
        {"type": "tool_result", "tool_use_id": use.id, "content": [{"type": "text", "text": text}]}
        for use, text in zip(said, RESULTS, strict=True)
    ]
    return ask([user(QUESTION), {"role": "assistant", "content": said}, user(results)])[0].text


def gemini(stream):
    client = genai.Client(api_key=KEY)
    session = client.chats.create(model="m")

    def ask(message):
        chunks = session.send_message_stream(message) if stream else [session.send_message(message)]
        return "".join(part.text or "" for chunk in chunks for part in chunk.parts or ())

    ask(QUESTION)
    respond = genai.types.Part.from_function_response
    return ask([respond(name="weather", response={"result": text}) for text in RESULTS])


def ollama_chat(stream):
    def ask(messages):
        response = ollama.Client().chat("m", messages, stream=stream)
        pieces = [each.message for each in (response if stream else [response])]
        calls = [call for each in pieces for call in each.tool_calls or ()]
        words = "".join(each.content or "" for each in pieces)
        return ollama.Message(role="assistant", content=words, tool_calls=calls or None)

    said = ask([user(QUESTION)])
    results = [{"role": "tool", "tool_name": "weather", "content": text} for text in RESULTS]
    return ask([user(QUESTION), said, *results]).content


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "agent", [openai_chat, openai_responses, openai_linked, anthropic_messages, gemini, ollama_chat]
)
def test_a_tool_loop_is_one_run_each_time(record, monkeypatch, agent, stream):
    proxy = record(all_vendors)
    for name, value in proxy.upstreams.variables(proxy.url).items():
        monkeypatch.setenv(name, value)

    assert [agent(stream), agent(stream)] == [ANSWER, ANSWER]

    runs = proxy.runs()
    assert [run_id[-2:] for run_id in runs] == ["#1", "#2"]
    for run in runs.values():
        assert run.scenario.startswith("weather-in-oslo-and-lima-")
        assert (run.first_input, run.outputs, run.error) == (QUESTION, [ANSWER], None)
        assert [(call.args, call.error) for call in run.tool_calls] == [
            (CITIES[0], None),
            (CITIES[1], RESULTS[1]),
        ]
        assert run.tool_calls[0].result in ("sunny", {"result": "sunny"})
        assert [(call.tokens.input, call.tokens.output) for call in run.llm_calls] == [(10, 5), (10, 5)]
    assert KEY not in proxy.summary.path.read_text(encoding="utf-8")


async def ask_each_sdk(run):
    async with openai.AsyncOpenAI(api_key=KEY, base_url=run.openai_base_url) as client:
        async for _ in await client.chat.completions.create(model="m", messages=[user("a")], stream=True):
            pass
    async with anthropic.AsyncAnthropic(api_key=KEY, base_url=run.base_url) as client:
        await client.messages.create(model="m", max_tokens=9, messages=[user("b")])
    async with genai.Client(api_key=KEY, http_options={"base_url": run.base_url}).aio as client:
        async for _ in await client.models.generate_content_stream(model="m", contents="c"):
            pass
    async with ollama.AsyncClient(run.base_url) as client:
        await client.chat("m", [user("d")])


def test_each_async_sdk_keeps_a_runs_name_in_its_base_url(serve):
    with (
        Recorder("trace.jsonl", target=serve(all_vendors)) as recorder,
        recorder.scenario("thé / 5%?") as run,
    ):
        asyncio.run(ask_each_sdk(run))

    [stored] = read_trace("trace.jsonl").runs
    assert (stored.id, len(stored.llm_calls), len(stored.tool_calls)) == ("thé / 5%?#1", 4, 8)


def failing(times):
    left = [times]

    async def upstream(request):
        left[0] -= 1
        if left[0] < 0:
            return chat_completion("Hello.")
        return web.json_response({"error": {"message": "busy"}}, status=503, headers={"retry-after-ms": "1"})

    return upstream


def test_a_retry_that_succeeds_is_one_good_run(record):
    proxy = record(failing(2))
    openai.OpenAI(api_key=KEY, base_url=f"{proxy.url}/v1").chat.completions.create(
        model="m", messages=[user("Hi")]
    )

    [run] = proxy.runs().values()
    assert [call.error for call in run.llm_calls] == ["HTTP 503: busy", "HTTP 503: busy", None]
    assert (run.error, run.outputs) == (None, ["Hello."])
    assert sum(type(event).__name__ == "Input" for event in run.events) == 1


def test_the_same_conversation_after_the_sdk_gave_up_is_another_run(record):
    proxy = record(failing(3))
    create = openai.OpenAI(api_key=KEY, base_url=f"{proxy.url}/v1").chat.completions.create
    with pytest.raises(openai.InternalServerError):
        create(model="m", messages=[user("Hi")])
    create(model="m", messages=[user("Hi")])

    assert [run.error for run in proxy.runs().values()] == ["HTTP 503: busy", None]

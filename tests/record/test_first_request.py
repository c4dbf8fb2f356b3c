"""What an opening request decides: the scenario, and where the next sample begins."""

import itertools
import json
import uuid

import pytest
from aiohttp import web

from tests.support.recording import chat, converse, lookup_agent, result, send, user
from tests.support.server import chat_completion
from tests.support.vendors import all_vendors

NAMED = {"x-foible-run": "a"}


def picture(url):
    return user([{"type": "text", "text": "Describe"}, {"type": "image_url", "image_url": {"url": url}}])


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/chat/completions", {"messages": [{"role": "system", "content": "Write about THIS"}]}),
        ("/v1/chat/completions", {"messages": [picture("data:image/png;base64,THIS")]}),
        ("/v1/chat/completions", {"messages": [picture("https://files.test/THIS?expires=NOW")]}),
        ("/v1/responses", {"prompt": {"id": "p", "variables": {"topic": "THIS"}}}),
        ("/v1/messages", {"messages": [user([{"type": "document", "source": {"data": "THIS"}}])]}),
        ("/v1/models/m:generateContent", {"contents": [{"parts": [{"inlineData": {"data": "THIS"}}]}]}),
        ("/api/chat", {"messages": [{**user("Describe"), "images": ["THIS"]}]}),
    ],
)
def test_openings_that_differ_outside_the_users_text_are_different_scenarios(record, path, body):
    proxy = record(all_vendors)
    for now, this in enumerate(["tea", "jam", "tea"]):
        data = json.dumps(body).replace("THIS", this).replace("NOW", str(now))
        send(proxy.url, path, data.encode()).read()

    assert [run_id[-2:] for run_id in proxy.runs()] == ["#1", "#1", "#2"]


def test_conversations_that_differ_only_in_a_picture_do_not_cross(record):
    proxy = record(lookup_agent_without_echo)
    calls = {name: chat(proxy.url, picture(name)) for name in ("tea", "jam")}
    for name, call in calls.items():
        chat(proxy.url, picture(name), call, result(call, name))

    assert [run.tool_calls[0].result for run in proxy.runs().values()] == ["tea", "jam"]


async def lookup_agent_without_echo(request):
    answered = (await request.json())["messages"][-1]["role"] == "tool"
    return chat_completion("Done.") if answered else chat_completion(calls=[("lookup", {})])


@pytest.mark.parametrize(
    ("texts", "runs"),
    [
        (["At 2026-03-14T10:00:01.52Z: tea", "At 2026-03-14T10:00:07.03Z: tea"], 2),
        (["1767000000.25 tea", "1767000003.5 tea"], 2),
        ([f"Ticket {uuid.UUID(int=n * 7**40)}" for n in (1, 2)], 2),
        (["Book 10:00, order 1", "Book 11:00, order 2"], 1),
    ],
)
def test_a_named_sample_begins_again_whatever_time_its_opening_holds(record, texts, runs):
    proxy = record(lookup_agent)
    for text in texts:
        converse(proxy.url, text, headers=NAMED)

    assert len(proxy.runs()) == runs


def test_asking_again_for_a_reply_in_mid_conversation_starts_no_sample(record):
    numbers = itertools.count()

    async def upstream(request):
        response = await lookup_agent(request)
        return web.Response(body=response.body.replace(b"call_0", b"call_%020d" % next(numbers)))

    proxy = record(upstream)
    call = chat(proxy.url, user("tea"))
    history = [user("tea"), call, result(call, "it")]
    chat(proxy.url, *history)
    chat(proxy.url, *history, chat(proxy.url, *history), user("jam"))

    [run] = proxy.runs().values()
    assert (len(run.llm_calls), [call.result for call in run.tool_calls]) == (4, ["it", None])

"""An id that stands for an earlier reply, or for one of its items, must stand for the same one."""

import json
import uuid
from pathlib import Path

import anthropic
import openai
import pytest
from aiohttp import web
from google import genai

from foible.contract.stable import encode, stable_runs
from foible.record.playback.matching import Leeway, sends_alike
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.wire import api_for
from foible.wire.reply import Call, Reply
from tests.record.test_playback import play, through  # noqa: F401
from tests.record.test_sent_back import changes, running  # noqa: F401
from tests.support.recording import user

# ruff: noqa: F811 (the fixtures are imported)


async def provider(request):
    """Every reply has the same words, so only what was asked tells two apart."""
    body, reply = await request.json(), Reply(model="m", id=f"r_{uuid.uuid4().hex}", text="Noted.")
    if body.get("tools"):
        reply.calls = [Call("balance", {"of": name}, f"call_{uuid.uuid4().hex}") for name in "ab"]
    kind, data = api_for(request.path).respond(reply, request.path, body)
    return web.Response(body=data, content_type=kind)


def create(url, said, **more):
    return openai.OpenAI(base_url=f"{url}/v1", api_key="made-up").responses.create(
        model="m", input=said, **more
    )


def responses(url, text, after=None):
    return create(url, text, previous_response_id=after).id


def items(url, text, after=None):
    return create(url, [*[{"type": "item_reference", "id": after}] * bool(after), user(text)]).output[0].id


def untyped_items(url, text, after=None):
    return create(url, [*[{"id": after}] * bool(after), user(text)]).output[0].id


def interactions(url, text, after=None):
    with genai.Client(api_key="made-up", http_options={"base_url": url}) as client:
        link = {"previous_interaction_id": after} if after else {}
        return client.interactions.create(model="m", input=text, **link).id


def threads(url, text, after=None):
    thread = {"type": "continue", "previous_message_id": after} if after else {"type": "create"}
    messages = anthropic.Anthropic(base_url=url, api_key="made-up").messages
    return messages.create(model="m", max_tokens=9, messages=[user(text)], extra_body={"thread": thread}).id


def two_users(say, goes_on_from, prefix="/run/users%231"):
    def application(url, *_):
        ids = {name: say(url + prefix, f"I am {name}.") for name in ("Ann", "Bob")}
        say(url + prefix, "Close my account.", ids[goes_on_from])

    return running(application, False)


def as_a_baseline(redact=()):
    Path("trace.jsonl").write_bytes(encode(stable_runs(read_trace("trace.jsonl").runs, Redactor(redact))))


@pytest.mark.parametrize("prefix", ["", "/run/users%231"])
@pytest.mark.parametrize("say", [responses, items, untyped_items, interactions, threads])
def test_a_reference_may_not_move_to_another_conversation(through, changes, serve, say, prefix):
    for _ in range(2):
        through("trace.jsonl", two_users(say, "Ann", prefix), target=serve(provider))

    for _ in range(2):
        assert changes(two_users(say, "Ann", prefix)) == []
        assert "earlier reply" in changes(two_users(say, "Bob", prefix))
        as_a_baseline()
    assert sum(bool(call.ids) for run in read_trace("trace.jsonl").runs for call in run.llm_calls) == 2


@pytest.mark.parametrize("say", [responses, items, interactions, threads])
def test_a_trace_without_ids_still_plays(through, changes, serve, say):
    through("trace.jsonl", two_users(say, "Ann"), target=serve(provider))
    events = [json.loads(line) | {"ids": None} for line in Path("trace.jsonl").read_text().splitlines()]
    Path("trace.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))

    assert changes(two_users(say, "Ann")) == []


@pytest.mark.parametrize("rule", ["id", r"r_[a-f\d]{32}", "Ann"])
@pytest.mark.parametrize("say", [responses, items])
def test_a_reference_plays_whatever_is_redacted(through, changes, serve, say, rule):
    through("trace.jsonl", two_users(say, "Ann"), target=serve(provider), redact=[rule])

    assert changes(two_users(say, "Ann"), [rule]) == []


@pytest.mark.parametrize(
    ("kept", "results", "is_played"),
    [
        ((0, 1, 2), (1, 2), True),
        ((1, 2), (1, 2), False),
        ((0, 2, 1), (1, 2), False),
        ((0, 1, 2), (2, 1), False),
    ],
)
def test_each_item_counts_and_each_result_answers_its_call(through, changes, serve, kept, results, is_played):
    def referring(kept, results):
        def application(url, *_):
            output = create(url, "Balances?", tools=[{"type": "function", "name": "balance"}]).output
            told = [
                {"type": "function_call_output", "call_id": output[n].call_id, "output": text}
                for n, text in zip(results, ("empty", "full"), strict=True)
            ]
            references = [{"type": "item_reference", "id": output[n].id} for n in kept]
            create(url, [user("Balances?"), *references, *told])

        return running(application, False)

    through("trace.jsonl", referring((0, 1, 2), (1, 2)), target=serve(provider))
    as_a_baseline()

    assert (changes(referring(kept, results)) == []) == is_played


@pytest.mark.parametrize("say", [responses, items])
def test_an_id_from_outside_the_recording_must_stay_the_same(through, changes, serve, say):
    def going_on(after):
        return running(lambda url, *_: say(url, "Go on.", after), False)

    through("trace.jsonl", going_on("kept_1"), target=serve(provider))

    assert (changes(going_on("kept_1")), len(changes(going_on("kept_2")))) == ([], 1)


@pytest.mark.parametrize(("name", "is_alike"), [("Ann", True), ("Bob", False)])
def test_live_recordings_show_whether_a_reference_has_moved(through, serve, name, is_alike):
    for path, each in ("old.jsonl", "Ann"), ("new.jsonl", name):
        through(path, two_users(responses, each), target=serve(provider))
    old, new = (stable_runs(read_trace(path).runs, Redactor()) for path in ("old.jsonl", "new.jsonl"))

    assert sends_alike(old, new, Leeway(old, new)) == is_alike

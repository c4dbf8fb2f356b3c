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
from tests.record.test_sent_back import as_an_earlier_release, changes, running  # noqa: F401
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


def in_conversations(turns, prefix="/run/users%231", fresh=False):
    """Each turn is the name of a conversation, and what is said in it."""

    def application(url, *_):
        ids = {name: f"conv_{uuid.uuid4().hex if fresh else name}" for name, _ in turns}
        for name, text in turns:
            create(url + prefix, text, conversation=ids[name])

    return running(application, False)


TURNS = [("a", "I am Ann."), ("a", "Move my money."), ("b", "I am Bob."), ("a", "Close my account.")]


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("prefix", ["", "/run/users%231"])
def test_a_conversation_stands_for_its_earlier_turns(through, changes, serve, prefix, fresh):
    def playing(*turns):
        return changes(in_conversations(turns, prefix, fresh))

    for _ in range(2):
        through("trace.jsonl", in_conversations(TURNS, prefix, fresh), target=serve(provider))
    ann, move, bob, close = TURNS

    for _ in range(2):
        assert playing(*TURNS) == playing(bob, ann, move, close) == []
        assert playing(ann, close, bob, move) == ["request"]
        assert playing(ann, move, bob, ("b", close[1]))
        as_a_baseline()


async def with_containers(request):
    body = await request.json()
    made = {
        "id": body.get("container") or f"container_{uuid.uuid4().hex}",
        "expires_at": "2030-01-01T00:00:00Z",
    }
    reply = Reply(model="m", id="r", text="Noted.", details={"container": made})
    kind, data = api_for(request.path).respond(reply, request.path, body)
    return web.Response(body=data, content_type=kind)


def in_containers(goes_on_in, prefix=""):
    def application(url, *_):
        messages = anthropic.Anthropic(base_url=url + prefix, api_key="made-up").messages

        def say(text, container=None):
            more = {"container": container} if container else {}
            reply = messages.create(model="m", max_tokens=9, messages=[user(text)], **more)
            return reply.container and reply.container.id

        ids = {name: say(f"Save {name}'s file.") for name in ("Ann", "Bob")}
        say("Delete the file.", ids.get(goes_on_in, goes_on_in))

    return running(application, False)


@pytest.mark.parametrize("prefix", ["", "/run/files%231"])
@pytest.mark.parametrize("redact", [[], [r"container_[a-f\d]{32}"]])
def test_a_container_stands_for_the_call_that_made_it(through, changes, serve, prefix, redact):
    for _ in range(2):
        through("trace.jsonl", in_containers("Ann", prefix), target=serve(with_containers), redact=redact)

    for _ in range(2):
        assert changes(in_containers("Ann", prefix), redact) == []
        for other in "Bob", None, "container_mine":
            assert changes(in_containers(other, prefix), redact) == ["request"]
        as_a_baseline(redact)


def test_a_container_plays_whatever_is_redacted(through, changes, serve):
    through("trace.jsonl", in_containers("Ann"), target=serve(with_containers), redact=["id"])

    assert changes(in_containers("Ann"), ["id"]) == []


def test_a_container_from_outside_the_recording_must_stay_the_same(through, changes, serve):
    through("trace.jsonl", in_containers("kept_1"), target=serve(with_containers))

    assert (changes(in_containers("kept_1")), changes(in_containers("kept_2"))) == ([], ["request"])


def test_a_trace_that_has_no_container_to_serve_still_plays(through, changes, serve):
    through("trace.jsonl", in_containers("Ann"), target=serve(with_containers))
    events = [json.loads(line) | {"details": None} for line in Path("trace.jsonl").read_text().splitlines()]
    Path("trace.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    as_an_earlier_release()

    assert changes(in_containers("Ann")) == []


@pytest.mark.parametrize(
    ("target", "old", "new"),
    [
        (provider, in_conversations(TURNS), in_conversations([TURNS[n] for n in (0, 3, 2, 1)])),
        (with_containers, *(in_containers(name, "/run/files%231") for name in ("Ann", "Bob"))),
    ],
)
def test_live_recordings_show_whether_a_turn_or_a_container_has_moved(through, serve, target, old, new):
    for path, application in ("old.jsonl", old), ("same.jsonl", old), ("new.jsonl", new):
        through(path, application, target=serve(target))
    old, *others = (stable_runs(read_trace(f"{n}.jsonl").runs, Redactor()) for n in ("old", "same", "new"))

    assert [sends_alike(old, each, Leeway(old, each)) for each in others] == [True, False]

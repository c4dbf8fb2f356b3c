"""What an application sends back of a reply, beside its words and calls, is served and compared."""

import contextlib
import json
from pathlib import Path

import anthropic
import boto3
import cohere
import ollama
import openai
import pytest
from aiohttp import web
from google import genai

from foible.contract.stable import encode, stable_runs
from foible.record.playback.matching import Leeway, sends_alike
from foible.record.playback.player import Player
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.wire import APIS, api_for
from foible.wire.api import server_sent
from foible.wire.history import to_store
from foible.wire.reader import event_frames
from tests.record.test_playback import play, through  # noqa: F401
from tests.support.recording import user

# ruff: noqa: F811 (the fixtures are imported)

MARK = "ada@example.com"
"""It stands in each part that is under test, so that an application can find it."""
THOUGHT = f"Look up {MARK} first."
SIGNED = "c2lnbmVkLWJ5LXRoZS1wcm92aWRlci0xMjM0NTY3OA00"
FUNCTION = {"name": "weather", "arguments": '{"city": "Oslo"}'}
CITED = {"type": "web_search_result_location", "url": "https://a.test", "title": "A", "cited_text": MARK}
BLOCKS = {
    "thinking": [{"type": "thinking", "thinking": THOUGHT, "signature": SIGNED}],
    "summary": [{"type": "compaction", "content": THOUGHT}],
    "search": [
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": MARK}},
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
    ],
    "citation": [{"type": "text", "text": "It is "}, {"type": "text", "text": "cold.", "citations": [CITED]}],
    "words": [{"type": "text", "text": THOUGHT}],
}
USE = {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {"city": "Oslo"}}


def said(text, **more):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": f"msg_{len(text)}", "role": "assistant", "content": content, **more}


ITEMS = {
    "reasoning": [
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": THOUGHT}]}
    ],
    "summary": [{"type": "compaction", "id": "cmp_1", "encrypted_content": MARK}],
    "search": [{"type": "web_search_call", "id": "ws_1", "action": {"type": "search", "query": MARK}}],
    "image": [{"type": "image_generation_call", "id": "ig_1", "result": "aGk=", "revised_prompt": MARK}],
    "commentary": [said(THOUGHT, phase="commentary"), said("One moment.", phase="final_answer")],
}
PARTS = {
    "thought": [{"text": THOUGHT, "thought": True}],
    "image": [{"inlineData": {"mimeType": f"image/png;by={MARK}", "data": "aGk="}}],
    "code": [{"executableCode": {"language": "PYTHON", "code": MARK}}],
}


def whole_or_streamed(whole, events, **framing):
    async def provider(request):
        if (await request.json()).get("stream") or "stream" in request.path:
            kind, body = server_sent(events, **framing)
            return web.Response(body=body, content_type=kind)
        return web.json_response(whole)

    return provider


def claude(kind):
    blocks = [*BLOCKS[kind], USE]
    message = {"type": "message", "role": "assistant", "model": "m", "usage": {"output_tokens": 1}}
    events = [{"type": "message_start", "message": message | {"content": []}}]
    for index, block in enumerate(blocks):
        start, deltas = dict(block), []
        for field in block.keys() & {"text", "thinking"}:
            start[field] = ""
            deltas += [
                {"type": f"{field}_delta", field: cut} for cut in (block[field][:10], block[field][10:])
            ]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": start.pop("signature")})
        if "input" in block:
            deltas.append({"type": "input_json_delta", "partial_json": json.dumps(block["input"])})
            start["input"] = {}
        if block["type"] == "compaction":
            deltas.append({"type": "compaction_delta", "content": start.pop("content")})
        deltas += [{"type": "citations_delta", "citation": each} for each in start.pop("citations", ())]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
    stop = {"stop_reason": "tool_use"}
    events += [{"type": "message_delta", "delta": stop, "usage": message["usage"]}, {"type": "message_stop"}]

    def application(url, stream, edit):
        messages = anthropic.Anthropic(base_url=url, api_key="made-up").beta.messages
        asked = {"model": "m", "max_tokens": 9, "messages": [user("Hi")]}
        if stream:
            with messages.stream(**asked) as pieces:
                reply = pieces.get_final_message()
        else:
            reply = messages.create(**asked)
        content = edit([block.to_dict() for block in reply.content])
        result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": "sunny"}
        asked["messages"] += [{"role": "assistant", "content": content}, user([result])]
        messages.create(**asked)

    return whole_or_streamed(message | stop | {"content": blocks}, events, named_by="type"), application


def responses(kind):
    output = [*ITEMS[kind], {"type": "function_call", "id": "fc_1", "call_id": "call_1", **FUNCTION}]
    whole = {"id": "resp_1", "model": "m", "status": "completed", "output": output}
    events = [
        {"type": "response.created", "response": whole | {"output": []}},
        {"type": "response.completed", "response": whole},
    ]

    def application(url, stream, edit):
        api = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up").responses
        if stream:
            with api.stream(model="m", input="Hi") as pieces:
                reply = pieces.get_final_response()
        else:
            reply = api.create(model="m", input="Hi")
        items = edit([item.to_dict(warnings=False) for item in reply.output])
        result = {"type": "function_call_output", "call_id": items[-1]["call_id"], "output": "sunny"}
        api.create(model="m", input=[user("Hi"), *items, result])

    return whole_or_streamed(whole, events, named_by="type"), application


def chat(kind):
    call = {"id": "call_1", "type": "function", "function": FUNCTION}
    detail = {"type": "reasoning.text", "format": "unknown", "index": 0}
    pieces = (THOUGHT[:10], THOUGHT[10:])
    fields, deltas = {"reasoning_content": THOUGHT}, [{"reasoning_content": each} for each in pieces]
    if kind == "details":
        fields = {"reasoning_details": [detail | {"text": THOUGHT}]}
        deltas = [{"reasoning_details": [detail | {"text": each}]} for each in pieces]
    elif kind == "signature":
        fields, deltas, call = {}, [], call | {"extra_content": {"google": {"thought_signature": MARK}}}
    message = {"role": "assistant", "content": None, "tool_calls": [call], **fields}
    deltas = [{"role": "assistant"}, *deltas, {"tool_calls": [call | {"index": 0}]}]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "tool_calls"}]
    events = [{"object": "chat.completion.chunk", "choices": [{"index": 0, **each}]} for each in choices]

    def application(url, stream, edit):
        api = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up").chat.completions
        if stream:
            with api.stream(model="m", messages=[user("Hi")]) as chunks:
                reply = chunks.get_final_completion()
        else:
            reply = api.create(model="m", messages=[user("Hi")])
        [sent] = edit([reply.choices[0].message.to_dict()])
        result = {"role": "tool", "tool_call_id": sent["tool_calls"][0]["id"], "content": "sunny"}
        api.create(model="m", messages=[user("Hi"), sent, result])

    whole = {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
    return whole_or_streamed(whole, events, end=b"data: [DONE]\n\n"), application


def gemini(kind):
    call = {"functionCall": {"name": "weather", "args": {"city": "Oslo"}}, "thoughtSignature": SIGNED}
    parts = [*PARTS[kind], {"text": "One "}, {"text": "moment."}, call]

    def response(parts, **more):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **more}]}

    def application(url, stream, edit):
        with genai.Client(api_key="made-up", http_options={"base_url": url}) as client:
            session = client.chats.create(model="m")
            list(session.send_message_stream("Hi") if stream else [session.send_message("Hi")])
            history = edit([each.to_json_dict() for each in session.get_history()])
            result = {"function_response": {"name": "weather", "response": {"result": "sunny"}}}
            contents = [genai.types.Content.model_validate_json(json.dumps(each)) for each in history]
            client.models.generate_content(
                model="m", contents=[*contents, {"role": "user", "parts": [result]}]
            )

    events = [*(response([part]) for part in parts[:-1]), response([call], finishReason="STOP")]
    return whole_or_streamed(response(parts, finishReason="STOP"), events), application


def converse(_):
    thought = {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": SIGNED}}}
    use = {"toolUse": {"toolUseId": "tooluse_1", "name": "weather", "input": {"city": "Oslo"}}}

    def application(url, stream, edit):
        client = boto3.Session("made-up", "made-up").client("bedrock-runtime", "us-east-1", endpoint_url=url)
        messages = [user([{"text": "Hi"}])]
        content = edit(client.converse(modelId="m", messages=messages)["output"]["message"]["content"])
        result = {"toolUseId": content[-1]["toolUse"]["toolUseId"], "content": [{"text": "sunny"}]}
        messages += [{"role": "assistant", "content": content}, user([{"toolResult": result}])]
        client.converse(modelId="m", messages=messages)

    message = {"role": "assistant", "content": [thought, use]}
    return whole_or_streamed({"output": {"message": message}, "stopReason": "tool_use"}, []), application


def interactions(_):
    thought = {"type": "thought", "signature": SIGNED, "summary": [{"type": "text", "text": THOUGHT}]}
    steps = [thought, {"type": "model_output", "content": [{"type": "text", "text": "Hello."}]}]

    def application(url, stream, edit):
        turn = {"type": "user_input", "content": [{"type": "text", "text": "Hi"}]}
        with genai.Client(api_key="made-up", http_options={"base_url": url}) as client:
            reply = client.interactions.create(model="m", input=[turn], store=False)
            sent = edit([step.model_dump(mode="json", exclude_none=True) for step in reply.steps])
            client.interactions.create(model="m", input=[turn, *sent, turn], store=False)

    return whole_or_streamed({"id": "i", "status": "completed", "steps": steps}, []), application


def command_r(_):
    calls = [{"id": "call_1", "type": "function", "function": FUNCTION}]
    message = {"role": "assistant", "tool_plan": THOUGHT, "tool_calls": calls}

    def application(url, stream, edit):
        client = cohere.ClientV2("made-up", base_url=url)
        [sent] = edit([client.chat(model="m", messages=[user("Hi")]).message.model_dump(exclude_none=True)])
        result = {"role": "tool", "tool_call_id": sent["tool_calls"][0]["id"], "content": "sunny"}
        client.chat(model="m", messages=[user("Hi"), sent, result])

    return whole_or_streamed({"id": "c", "message": message, "finish_reason": "TOOL_CALL"}, []), application


def llama(_):
    message = {"role": "assistant", "content": "Hello.", "thinking": THOUGHT}

    def application(url, stream, edit):
        client = ollama.Client(url)
        sent = edit([client.chat("m", [user("Hi")]).message.model_dump()])
        client.chat("m", [user("Hi"), *sent, user("More")])

    return whole_or_streamed({"model": "m", "message": message, "done": True}, []), application


def unchanged(parts):
    return parts


def altered(parts):
    return json.loads(json.dumps(parts).replace(MARK, "bob@example.com"))


def dropped(value):
    """Without the part, or else the field of a message or call, that holds the mark."""
    if type(value) is list:
        kept = (each for each in value if MARK not in str(each) or each.keys() & {"role", "function"})
        return [dropped(each) for each in kept if each.get("phase") != "commentary"]
    lists = {name: dropped(value[name]) for name in ("parts", "tool_calls") if value.get(name)}
    return {name: item for name, item in (value | lists).items() if MARK not in str(item)}


STREAMED = [
    *((claude, kind) for kind in BLOCKS),
    *((responses, kind) for kind in ITEMS),
    *((chat, kind) for kind in ("reasoning", "details", "signature")),
    *((gemini, kind) for kind in PARTS),
]
CASES = [
    *((vendor, kind, stream) for vendor, kind in STREAMED for stream in (False, True)),
    *((vendor, "reasoning", False) for vendor in (converse, interactions, command_r, llama)),
]


def running(application, stream, edit=unchanged):
    def run(url):
        try:
            application(url, stream, edit)
        except Exception as error:
            if "does not hold" not in str(error):
                raise

    return run


def as_an_earlier_release(path="trace.jsonl"):
    events = [json.loads(line) for line in Path(path).read_text().splitlines()]
    for event in events:
        if event["type"] == "llm_call":
            del event["content"]
    Path(path).write_text("".join(json.dumps(event) + "\n" for event in events))


@pytest.fixture
def changes(play):
    def changes(application, redact=()):
        Path("played.jsonl").unlink(missing_ok=True)
        return [finding.subject for finding in play(application, redact)[1]]

    return changes


@pytest.mark.parametrize(("vendor", "kind", "stream"), CASES)
def test_a_part_must_be_sent_back_as_it_was(through, changes, serve, vendor, kind, stream):
    provider, application = vendor(kind)
    through("trace.jsonl", running(application, stream), target=serve(provider))

    assert changes(running(application, stream)) == []
    assert changes(running(application, not stream)) == []
    assert changes(running(application, stream, dropped)) == ["earlier reply"]
    assert changes(running(application, stream, altered)) == ["earlier reply"]

    Path("trace.jsonl").write_bytes(encode(stable_runs(read_trace("trace.jsonl").runs, Redactor())))
    assert changes(running(application, stream)) == []


@pytest.mark.parametrize(
    ("vendor", "kind"), [(claude, "thinking"), (responses, "search"), (chat, "reasoning")]
)
def test_a_part_that_was_left_out_may_not_now_be_sent(through, changes, serve, vendor, kind):
    provider, application = vendor(kind)
    through("trace.jsonl", running(application, False, dropped), target=serve(provider))

    assert changes(running(application, False, dropped)) == []
    assert changes(running(application, False)) == ["earlier reply"]


@pytest.mark.parametrize(("vendor", "kind", "stream"), CASES)
def test_a_trace_without_the_parts_still_plays(through, changes, serve, vendor, kind, stream):
    provider, application = vendor(kind)
    through("trace.jsonl", running(application, stream), target=serve(provider))
    as_an_earlier_release()

    assert changes(running(application, stream)) == []


def test_what_was_not_compared_is_said(through, serve):
    provider, application = claude("thinking")
    through("trace.jsonl", running(application, False), target=serve(provider))
    as_an_earlier_release()
    player = Player(read_trace("trace.jsonl").runs, Redactor())

    through("played.jsonl", running(application, False), target="http://127.0.0.1:1", player=player)

    assert "only in their words and calls" in player.notes()[0]


@pytest.mark.parametrize("rule", [r"\w+@example\.com", r"00", "name"])
@pytest.mark.parametrize(("vendor", "kind"), [(claude, "thinking"), (chat, "details"), (gemini, "thought")])
def test_the_parts_are_redacted_and_still_play(through, changes, serve, vendor, kind, rule):
    provider, application = vendor(kind)
    through("trace.jsonl", running(application, True), target=serve(provider), redact=[rule])

    assert (MARK in Path("trace.jsonl").read_text()) == ("@" not in rule)
    assert changes(running(application, True), [rule]) == []


def test_a_reply_that_the_application_wrote_itself_is_compared(through, changes, serve):
    def asking(thought):
        def application(url):
            example = {"role": "assistant", "content": [{"type": "thinking", "thinking": thought}]}
            with contextlib.suppress(anthropic.BadRequestError):
                client = anthropic.Anthropic(base_url=url, api_key="made-up")
                client.messages.create(model="m", max_tokens=9, messages=[user("Hi"), example, user("Go")])

        return application

    through("trace.jsonl", asking("Be kind."), target=serve(claude("words")[0]))

    assert (changes(asking("Be kind.")), changes(asking("Be rude."))) == ([], ["earlier reply"])


def test_ollamas_context_must_be_sent_back(through, changes, serve):
    def asking(goes_on):
        def application(url):
            context = ollama.Client(url).generate("m", "Hi").context
            with contextlib.suppress(ollama.ResponseError):
                ollama.Client(url).generate("m", "More", context=context if goes_on else None)

        return application

    provider = whole_or_streamed({"model": "m", "response": "Yes.", "context": [7, 8], "done": True}, [])
    through("trace.jsonl", asking(True), target=serve(provider))

    assert (changes(asking(True)), len(changes(asking(False)))) == ([], 1)


@pytest.mark.parametrize(
    ("then", "now", "is_alike"),
    [
        (unchanged, unchanged, True),
        (dropped, dropped, True),
        (unchanged, dropped, False),
        (dropped, unchanged, False),
        (unchanged, altered, False),
    ],
)
def test_live_recordings_show_whether_parts_are_treated_alike(
    through, serve, monkeypatch, then, now, is_alike
):
    for path, edit in ("old.jsonl", then), ("new.jsonl", now):
        monkeypatch.setitem(BLOCKS["thinking"][0], "signature", path)
        provider, application = claude("thinking")
        through(path, running(application, False, edit), target=serve(provider))
    old, new = read_trace("old.jsonl").runs, read_trace("new.jsonl").runs

    assert sends_alike(old, new, Leeway(old, new)) == is_alike


def deltas(*pieces):
    return [("contentBlockDelta", {"contentBlockIndex": index, "delta": delta}) for index, delta in pieces]


def step(index, start, *pieces):
    opening = {"event_type": "step.start", "index": index, "step": start}
    return [opening, *({"event_type": "step.delta", "index": index, "delta": delta} for delta in pieces)]


def piece(kind, **message):
    return {"type": kind, "delta": {"message": message}}


STREAMS = {
    "/model/m/converse-stream": (
        event_frames(
            [
                ("messageStart", {}),
                *deltas(*((0, {"reasoningContent": each}) for each in ({"text": "H"}, {"text": "m"}))),
                *deltas((0, {"reasoningContent": {"signature": "s"}}), (1, {"text": "Cold"})),
                *deltas((1, {"citation": {"title": "A"}})),
                ("messageStop", {"stopReason": "end_turn"}),
            ]
        )[1],
        [
            {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "s"}}},
            {"citationsContent": {"content": [{"text": "Cold"}], "citations": [{"title": "A"}]}},
        ],
    ),
    "/v1beta/interactions": (
        server_sent(
            [
                *step(
                    0,
                    {"type": "thought"},
                    {"type": "thought_summary", "content": {"type": "text", "text": "Hm"}},
                    {"type": "thought_signature", "signature": "s"},
                ),
                *step(1, {"type": "model_output"}, *({"type": "text", "text": cut} for cut in ("Co", "ld"))),
                {"event_type": "interaction.completed", "interaction": {"status": "completed"}},
            ]
        )[1],
        [
            {"type": "thought", "signature": "s", "summary": [{"type": "text", "text": "Hm"}]},
            {"type": "model_output", "content": [{"type": "text", "text": "Cold"}]},
        ],
    ),
    "/v2/chat": (
        server_sent(
            [
                piece("content-start", content={"type": "thinking", "thinking": ""}),
                *(piece("content-delta", content={"thinking": cut}) for cut in "Hm"),
                piece("content-start", content={"type": "text", "text": ""}),
                piece("content-delta", content={"text": "Cold"}),
                piece("citation-start", citations={"text": "Cold"}),
                {"type": "message-end", "delta": {"finish_reason": "COMPLETE"}},
            ]
        )[1],
        [
            {"role": "assistant", "citations": [{"text": "Cold"}]},
            {"type": "thinking", "thinking": "Hm"},
            {"type": "text", "text": "Cold"},
        ],
    ),
    "/api/chat": (
        b'{"message": {"thinking": "H"}, "done": false}\n{"message": {"thinking": "m"}, "done": false}\n'
        b'{"message": {"content": "Cold"}, "done": true}\n',
        [{"role": "assistant", "thinking": "Hm"}],
    ),
}


@pytest.mark.parametrize("path", STREAMS)
def test_a_stream_is_stored_as_whole_parts_and_served_again(path):
    (body, parts), api = STREAMS[path], api_for(path)
    for _ in range(2):
        reader = api.reader()
        reader.feed(body)
        reply = reader.finish()
        reply.content = to_store(reader.parts(), 0)

        assert (reply.text, reply.content) == ("Cold", parts)
        body = api.respond(reply, path, {"stream": True})[1]


def test_a_plain_reply_is_not_stored_twice():
    reader = APIS["openai-responses"].reader()
    output = [said("Hi"), {"type": "function_call", "call_id": "c", "status": "completed", **FUNCTION}]
    reader.feed(json.dumps({"status": "completed", "output": output}).encode())

    calls = reader.finish().calls

    assert (len(calls), to_store(reader.parts(), 1)) == (1, [])


def test_a_call_is_served_with_what_came_beside_its_arguments():
    api, checks = APIS["openai-responses"], [{"id": "sc_1", "code": "malicious_instructions"}]
    call = {
        "type": "computer_call",
        "call_id": "c",
        "action": {"type": "wait"},
        "pending_safety_checks": checks,
    }
    reader = api.reader()
    reader.feed(json.dumps({"status": "completed", "output": [call]}).encode())
    reply = reader.finish()
    reply.content = to_store(reader.parts(), 1)

    [served] = api.response(reply, {"tools": [{"type": "computer"}]})["output"]
    assert served.items() >= call.items()


def test_a_request_for_an_image_is_played_if_the_trace_has_it(through, play, serve):
    def application(url):
        with genai.Client(api_key="made-up", http_options={"base_url": url}) as client:
            config = {"response_modalities": ["IMAGE"]}
            reply = client.models.generate_content(model="m", contents="Draw", config=config)
        return reply.parts[0].inline_data.data

    through("trace.jsonl", application, target=serve(gemini("image")[0]))

    assert play(application) == (b"hi", [])

"""What differs between two exports must not pass, and what only their tracers vary must."""

import json
import uuid
from pathlib import Path

import pytest

from foible import diff_traces, import_trace
from tests.support.exports import (
    QUESTION,
    REPLY,
    asks,
    chat,
    imported,
    lines,
    observation,
    run_of,
    says,
    span,
    tool,
)

USER = {"role": "user", "parts": [says(QUESTION)]}
AI = {"type": "ai", "content": REPLY}


def compared(before, after, **options):
    for name, export in (("old", before), ("new", after)):
        Path(f"{name}.json").write_text(json.dumps(export))
        import_trace(f"{name}.json", f"{name}.jsonl")
    return diff_traces("old.jsonl", "new.jsonl", **options)


def langfuse(output, said=REPLY, *more):
    root = observation("app", "SPAN", input={"question": QUESTION, "shop": "north"}, output=output)
    return [root, *more, observation("g", "GENERATION", "app", 50, 60, output=said)]


def langsmith(output):
    root = run_of("weather", "chain", None, 0, 99, inputs={"input": QUESTION}, outputs=output)
    return [root, run_of("g", "llm", "weather", 1, 9, outputs={"output": REPLY})]


def otel(field, **more):
    def export(output):
        root = span("app", attributes={field: json.dumps(output), **more})
        return [root, span("g", "app", 1, 9, chat(sent=[USER], reply=[says(REPLY)]))]

    return export


@pytest.mark.parametrize(
    "export",
    [
        langfuse,
        langsmith,
        otel("output.value", **{"openinference.span.kind": "CHAIN"}),
        otel("mlflow.spanOutputs", **{"mlflow.spanType": "CHAIN"}),
        otel("braintrust.output_json"),
    ],
)
@pytest.mark.parametrize(
    "output",
    [
        lambda n: {"answer": REPLY, "approved": bool(n)},
        lambda n: {"response": REPLY, "refund_amount": 900 if n else 9},
        lambda n: {"output": {"answer": REPLY, "plan_id": 3 + n}},
        lambda n: {"messages": [AI], "structured_response": {"model": "Civic" if n else "Golf"}},
        lambda n: {"role": "assistant", "content": REPLY, "completed": bool(n)},
        lambda n: {"decision": "deny" if n else "approve"},
        lambda n: {"output": bool(n)},
        lambda n: {"answer": f"SELECT name FROM teas WHERE price {'<>'[n]} 5", "mode": "sql"},
        lambda n: {"answer": REPLY, "success": not n},
        lambda n: {"answer": REPLY, "flags": ["fraud"] * n},
        lambda n: {"answer": f"We will {'not ' * n}refund the 9 dollars.", "amount": 9},
    ],
)
def test_a_field_beside_the_answer_is_compared(export, output):
    old, new = export(output(0)), export(output(1))
    assert compared(old, old).exit_code() == 0
    assert {compared(old, new).exit_code(), compared(new, old).exit_code()} <= {1, 3}


@pytest.mark.parametrize(
    "output",
    [
        {"question": QUESTION, "shop": "north", "answer": REPLY, "context": ["a page"], "chat_history": [AI]},
        {"input": QUESTION, "output": REPLY, "intermediate_steps": [["look", "3 C"]]},
        {"result": REPLY, "source_documents": [{"text": "a page"}], "usage": {"total_tokens": 9}},
        {"messages": [AI], "remaining_steps": 7, "structured_response": None},
        {"reply": REPLY, "ticketId": 17, "ref": str(uuid.uuid4()), "status": "ok", "headers": {"a": "b"}},
        {"object": "response", "temperature": 1, "output": [{"role": "assistant", "content": REPLY}]},
        {"documents": ["a page"], "generation": REPLY},
        {"output": ["Yes, it is ", "3 degrees."]},
    ],
)
def test_a_frameworks_envelope_is_no_part_of_the_reply(output):
    assert imported(langfuse(output))[0].outputs == [REPLY]


@pytest.mark.parametrize(
    "own", [{"answer": "Yes.", "id": 3, "sources": ["a"]}, {"type": "refund", "content": "Done."}]
)
@pytest.mark.parametrize("wrap", [lambda own: own, lambda own: {"output": own}])
def test_the_models_own_json_is_never_unwrapped(own, wrap):
    for export in (langfuse(wrap(own), wrap(own)), langfuse(None, wrap(own))):
        assert list(map(json.loads, imported(export)[0].outputs)) == [own]


def test_a_chat_logs_response_is_kept_whole():
    response = {"answer": REPLY, "approved": True}
    (run,) = imported(lines([{"messages": [{"role": "user", "content": QUESTION}], "response": response}]))
    assert list(map(json.loads, run.outputs)) == [response]


def test_a_field_is_redacted():
    (run,) = imported(langfuse({"answer": REPLY, "customer": "Ann Quill"}), redact=["customer"])
    assert "Quill" not in run.outputs[0]


@pytest.mark.parametrize(("approved", "code"), [(True, 0), (False, 1)])
def test_after_a_write_the_words_may_change_and_the_field_may_not(approved, code):
    def export(said, approved):
        write = observation("cancel_plan", "TOOL", "app", 1, 9, input={"plan": "gold"}, output="ok")
        return langfuse({"answer": said, "approved": approved}, said, write)

    old = export("I have cancelled your plan for you.", True)
    assert compared(old, export("All done, the plan has been cancelled.", approved)).exit_code() == code


@pytest.mark.parametrize("traced", [tool("get_order", {"id": 1}, "ok"), tool("Audit", {"note": "a"})])
def test_a_write_without_a_span_is_compared_though_another_tool_has_one(traced):
    def export(amount):
        return [
            span("a", None, 0, 10, chat(sent=[USER], reply=[asks("get_order", id=1)])),
            span("b", None, 20, 30, traced),
            span("c", None, 40, 50, chat(reply=[asks("refund", amount=amount)])),
            span("d", None, 60, 70, chat(reply=[says("Done.")])),
        ]

    assert [compared(export(9), export(amount)).exit_code() for amount in (9, 900)] == [0, 1]


def traces(sent=True, reply=None, called=None):
    def spans(n):
        asked = sent and [{"role": "user", "parts": [says(f"Question {n}")]}]
        yield span("app", trace_id=f"{n + 1}")
        if called:
            yield span("t", "app", 1, 5, called, trace_id=f"{n + 1}")
        yield span("g", "app", 6, 9, chat(sent=asked or None, reply=reply), trace_id=f"{n + 1}")

    return [each for n in range(3) for each in spans(n)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (traces(sent=False), traces(sent=False)),
        (traces(), traces()),
        (traces(called=tool("get_order")), traces(called=tool("get_order"))),
        (traces(sent=False), traces(reply=[says("No.")])),
        (traces(), traces(reply=[says("No.")])),
        (traces(called=tool("get", {"a": 1})), traces(reply=[says("No.")], called=tool("get", {"a": 1}))),
    ],
)
def test_an_export_without_content_passes_only_on_request(old, new):
    report = compared(old, new)
    assert report.exit_code() == 3
    assert any("content capture" in finding.next_step for finding in report.findings)
    assert not any(run.outcome == "better" for run in report.runs)
    assert compared(old, new, outputs=False).exit_code() == 0


@pytest.mark.parametrize("sent", [True, False])
def test_arguments_alone_are_enough_to_compare(sent):
    export = traces(sent, called=tool("refund", {"amount": 9}, "ok"))
    assert compared(export, export).exit_code() == 0


def exit_of(before, after):
    for name, record in (("old.jsonl", before), ("new.jsonl", after)):
        Path(name).write_text(lines([record]))
    return diff_traces("old.jsonl", "new.jsonl").exit_code()


def batch(**body):
    return {"custom_id": "q", "response": {"status_code": 200, "body": body}}


def gemini(image=None, reason="STOP"):
    parts = [{"text": "Here it is."}, *([{"inlineData": {"data": image}}] if image else [])]
    return batch(candidates=[{"content": {"parts": parts}, "finishReason": reason}])


def responses(*pages):
    part = {"type": "output_text", "text": "30 days.", "annotations": [{"url": page} for page in pages]}
    return batch(output=[{"type": "message", "content": [part]}])


def anthropic(citations=None, reason="end_turn"):
    content = [{"type": "text", "text": "30 days.", "citations": citations}]
    return batch(role="assistant", content=content, stop_reason=reason)


def choices(*said):
    return batch(choices=[{"index": n, "message": {"content": each}} for n, each in enumerate(said)])


def promptfoo(**output):
    output["tool_calls"] = [{"function": {"name": "note", "arguments": "{}"}}]
    return {"prompt": {"raw": "Refund?"}, "success": True, "response": {"output": output}}


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (gemini("AAAA"), gemini(), 1),
        (gemini("AAAA"), gemini("BBBB"), 3),
        (gemini(), gemini(reason="MALFORMED_FUNCTION_CALL"), 1),
        (anthropic(), anthropic(reason="pause_turn"), 1),
        (responses("a"), responses(), 1),
        (responses("a"), responses("b"), 0),
        (anthropic([{"cited_text": "a"}]), anthropic(), 1),
        (choices("yes", "yes", "yes"), choices("no", "no", "no"), 1),
        (choices("yes", "yes", "yes"), choices("yes", "no", "no"), 3),
        (choices("yes", "yes"), choices("yes", "no"), 3),
        (choices("yes", "no"), choices("no", "yes"), 0),
        (promptfoo(content="It costs $9."), promptfoo(content="It costs $900."), 1),
        (promptfoo(content="Thanks.", approved=True), promptfoo(content="Thanks.", approved=False), 1),
    ],
)
def test_all_of_a_result_is_compared(before, after, code):
    assert (exit_of(before, before), exit_of(after, after), exit_of(before, after)) == (0, 0, code)


def written(result):
    return langfuse(REPLY, REPLY, observation("open_ticket", "TOOL", "app", 1, 9, input={}, output=result))


@pytest.mark.parametrize(
    "export",
    [
        lambda id: langfuse({"answer": REPLY, "ticket_id": id}),
        lambda id: langfuse({"answer": REPLY, "id": id, "approved": True}),
        lambda id: langsmith({"answer": REPLY, "ticket": {"ticketId": id, "open": True}}),
        lambda id: langfuse(None, json.dumps({"approved": True, "id": id})),
        lambda id: written({"status": "ok", "ticket": {"id": id}}),
    ],
)
@pytest.mark.parametrize("none", [None, ""])
def test_an_id_may_be_new_but_not_lost(export, none):
    old, new, lost = (export(id) for id in (str(uuid.uuid4()), str(uuid.uuid4()), none))
    assert (compared(old, new).exit_code(), compared(lost, lost).exit_code()) == (0, 0)
    assert compared(old, lost).exit_code() in (1, 3)


def openinference(output, said=REPLY):
    root = span("app", attributes={"openinference.span.kind": "CHAIN", "output.value": output})
    return [root, span("g", "app", 1, 9, chat(sent=[USER], reply=[says(said)]))]


@pytest.mark.parametrize(
    "empty",
    [
        *map(
            openinference,
            ("", "{}", "[]", '{"output": ""}', json.dumps({"messages": [AI | {"content": ""}]})),
        ),
        otel("mlflow.spanOutputs", **{"mlflow.spanType": "CHAIN"})(""),
        langfuse(""),
        langsmith({"output": ""}),
    ],
)
def test_an_output_that_becomes_empty_is_not_replaced_by_the_models_words(empty):
    assert (compared(openinference(REPLY), empty).exit_code(), compared(empty, empty).exit_code()) == (3, 0)


def test_an_application_that_always_returns_empty_text_still_has_its_words_compared():
    old, new = (openinference("", f"It is {degrees} degrees.") for degrees in (3, 30))
    assert compared(old, new).exit_code() == 1


def test_an_empty_output_is_no_confirmation_of_a_write():
    old = written("ok")
    assert compared(old, [old[0] | {"output": ""}, *old[1:]]).exit_code() == 3


def test_every_text_part_that_an_application_returns_is_its_reply():
    parts = [{"type": "text", "text": text} for text in ("It is $9.", "Bye.")]
    assert imported(langfuse(parts))[0].outputs == ["It is $9.\nBye."]

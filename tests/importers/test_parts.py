"""A part of a reply is compared, whether or not its kind is known. What varies by itself is not."""

import json
from pathlib import Path

import pytest

from foible import diff_traces
from tests.importers.test_verdicts import USER, batch, compared, exit_of, langfuse
from tests.support.exports import QUESTION, REPLY, asks, chat, imported, run_of, says, span

TEXT = {"type": "text", "text": REPLY}
ASKED = {"role": "user", "content": QUESTION}


def otel(*parts):
    return [span("g", attributes=chat(sent=[USER], reply=[*parts, says(REPLY)]))]


def generation(*parts, **fields):
    return langfuse(None, {"role": "assistant", "content": [*parts, TEXT], **fields})


def langchain(*parts):
    message = {"lc": 1, "id": ["AIMessage"], "kwargs": {"content": [*parts, TEXT]}}
    outputs = {"generations": [[{"message": message}]]}
    return [run_of("weather", "llm", None, 0, 9, inputs={"messages": [ASKED]}, outputs=outputs)]


def responses(*items):
    return langfuse(None, {"model": "m", "output": [*items, {"role": "assistant", "content": [TEXT]}]})


def logged(*parts):
    return [{"messages": [ASKED, {"role": "assistant", "content": [*parts, TEXT]}]}]


def returned(*parts):
    return langfuse([TEXT, *parts])


def openinference(*parts):
    raw = {"candidates": [{"content": {"role": "model", "parts": [*parts, {"text": REPLY}]}}]}
    said = {"llm.output_messages.0.message.content": REPLY, "output.value": json.dumps(raw)}
    return [span("g", attributes={"openinference.span.kind": "LLM", "input.value": QUESTION, **said})]


TRACED = [otel, generation, langchain, responses, logged, returned, openinference]


def codes(old, *others):
    return [compared(old, new).exit_code() for new in others]


def served(amount, id="a", **response):
    call = {"type": "mcp", "arguments": {"order_id": 17, "amount": amount}}
    result = {"type": "mcp", "output": "ok", **response}
    return (
        {"type": "server_tool_call", "id": id, "name": "refund", "server_tool_call": call},
        {"type": "server_tool_call_response", "id": id, "server_tool_call_response": result},
    )


def langchains(amount, id="a", status="success"):
    return (
        {"type": "server_tool_call", "id": id, "name": "refund", "args": {"amount": amount}},
        {"type": "server_tool_result", "tool_call_id": id, "status": status, "output": "ok"},
    )


def anthropics(amount, id="a", status=None):
    return (
        {"type": "mcp_tool_use", "id": id, "name": "refund", "input": {"amount": amount}},
        {"type": "mcp_tool_result", "tool_use_id": id, "is_error": bool(status), "content": "ok"},
    )


def openais(amount, id="a", status="completed", **more):
    call = {"name": "refund", "server_label": "shop", "arguments": json.dumps({"amount": amount})}
    return [{"type": "mcp_call", "id": f"mcp_{id}", "status": status, "output": "ok", **call, **more}]


def in_one_reply(amount, id="a", status=None):
    result = {"type": "tool_call_response", "id": id, "response": "Error: no" if status else "ok"}
    return asks("refund", id, amount=amount), result


@pytest.mark.parametrize(
    ("export", "ran"),
    [
        (otel, served),
        (otel, in_one_reply),
        (langchain, langchains),
        (langchain, anthropics),
        (logged, anthropics),
        (responses, openais),
        (responses, lambda *given, **more: openais(*given, **more, approval_request_id="earlier")),
    ],
)
def test_a_call_that_the_provider_ran_is_compared(export, ran):
    others = export(*ran(9, "b")), export(*ran(900)), export(*ran(9, status="failed")), export()
    assert codes(export(*ran(9)), *others) == [0, 1, 1, 1]


def test_a_server_tools_response_may_have_no_id_and_a_message_of_its_own():
    call, response = served(9, None, outcome="OUTCOME_FAILED")
    said = [("assistant", call), ("tool", response), ("assistant", says(REPLY))]
    messages = json.dumps([{"role": role, "parts": [part]} for role, part in said])
    (run,) = imported([span("g", attributes=chat() | {"gen_ai.output.messages": messages})])
    assert [(c.args["amount"], c.error, c.hosted) for c in run.tool_calls] == [(9, "OUTCOME_FAILED", True)]
    assert run.outputs == [REPLY]


@pytest.mark.parametrize(
    "export",
    [
        lambda given: responses({"type": "shell_call", "call_id": "c", "action": {"commands": [given]}}),
        lambda given: generation(tool_calls=[{"type": "custom", "custom": {"name": "sh", "input": given}}]),
        lambda given: generation(tool_calls=[{"function": {"arguments": {"command": given}}}]),
    ],
    ids=["the provider's own tool", "a custom tool", "no name"],
)
def test_no_call_that_the_model_asked_for_is_dropped(export):
    assert codes(export("ls"), export("ls"), export("rm -r data")) == [0, 1]


@pytest.mark.parametrize("export", TRACED)
@pytest.mark.parametrize(
    "file",
    [
        lambda name, _: {"type": "blob", "modality": "image", "content": name * 4},
        lambda name, key: {"type": "uri", "uri": f"https://example.com/{name}.png?X-Amz-Signature={key}"},
        lambda name, _: {"type": "file", "modality": "document", "file_id": f"file-{name}1"},
        lambda name, key: {"type": "image_generation_call", "id": f"ig_{key}", "result": name},
    ],
)
def test_a_file_that_is_lost_differs_and_another_is_not_read(export, file):
    others = export(file("a", 2)), export(file("b", 1)), export()
    assert codes(export(file("a", 1)), *others) == [0, 3, 1]


@pytest.mark.parametrize(
    "export",
    [
        lambda name: openinference({"inline_data": {"data": name}, "thought_signature": "s"}),
        lambda name: generation(images=[{"image_url": {"url": name}}]),
        lambda name: [each | {"attributes": each["attributes"] | {IMAGE: name}} for each in openinference()],
    ],
)
def test_an_image_is_found_wherever_it_is_kept(export):
    assert codes(export("a"), export("a"), export("b")) == [0, 3]


IMAGE = "llm.output_messages.0.message.contents.0.message_content.image.image.url"


@pytest.mark.parametrize("export", TRACED)
def test_a_part_of_no_known_kind_is_compared(export):
    def card(price, n):
        fresh = {"id": f"p{n}", "card_id": n, "signature": f"s{n}", "created_at": f"2026-01-01T10:00:0{n}Z"}
        return {"type": "product_card", "price": price, **fresh}

    assert codes(export(card(9, 1)), export(card(9, 2)), export(card(900, 1)), export()) == [0, 1, 1]
    assert codes(export(), export(card(9, 1))) == [1]


@pytest.mark.parametrize("export", TRACED)
@pytest.mark.parametrize(
    "part",
    [
        {"type": "reasoning", "content": "Hm."},
        {"type": "redacted_thinking", "data": "x"},
        {"type": "compaction", "content": "So far."},
        {"type": "step-start"},
        {"type": "text", "text": ""},
        {"reasoningContent": {"reasoningText": {"text": "Hm."}}},
        {"thoughtSignature": "x"},
        {"thought": True, "inlineData": {"data": "x"}},
    ],
)
def test_reasoning_may_come_and_go(export, part):
    assert imported(export(part))[0].outputs == [REPLY]
    assert codes(export(part), export()) == [0]


def test_a_traced_reply_may_cite_other_pages_but_not_none():
    old, other, none = (generation(annotations=[{"url": each} for each in pages]) for pages in ("a", "b", ""))
    assert codes(old, other, none) == [0, 1]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"audio": {"id": "a", "data": "AAAA", "transcript": REPLY}}, REPLY),
        ({"content": {"text": "Thanks.", "approved": True}}, '{"text":"Thanks.","approved":true}'),
        ({"content": [{"type": "text", "text": {"value": REPLY}}]}, REPLY),
        ({"content": "", "additional_kwargs": {"refusal": "No."}}, "No."),
    ],
)
def test_words_are_found_wherever_they_are_kept(fields, said):
    assert imported(langfuse(None, {"role": "assistant", **fields}))[0].outputs == [said]


def test_an_unknown_part_is_redacted():
    (run,) = imported(otel({"type": "card", "customer": "Ann Quill"}), redact=["customer"])
    assert "Quill" not in json.dumps([call.args for call in run.tool_calls])


def geminis(*parts):
    return batch(candidates=[{"content": {"parts": [*parts, {"text": REPLY}]}, "finishReason": "STOP"}])


def claudes(*parts):
    return batch(role="assistant", content=[*parts, TEXT], stop_reason="end_turn")


def executed(outcome):
    return geminis({"executableCode": {"code": "1"}}, {"codeExecutionResult": {"outcome": outcome}})


def in_bash(code):
    use = {"type": "server_tool_use", "id": "a", "name": "bash_code_execution", "input": {"command": "ls"}}
    return claudes(
        use, {"type": "bash_code_execution_tool_result", "tool_use_id": "a", "content": {"return_code": code}}
    )


def searched(**response):
    tool = {"id": "a", "toolType": "FILE_SEARCH"}
    return geminis({"toolCall": tool | {"args": {"q": "a"}}}, {"toolResponse": tool | {"response": response}})


def promptfoo(*calls, **response):
    response = {"output": "Done.", "metadata": {"toolCalls": list(calls), "durationMs": 9}, **response}
    return {"prompt": {"raw": "Refund?"}, "success": True, "response": response}


def refund(amount=9, **more):
    return {"id": "a", "name": "refund", "input": {"amount": amount}, "output": "ok", **more}


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (executed("OUTCOME_OK"), executed("OUTCOME_FAILED"), 1),
        (executed("OUTCOME_OK"), executed("OUTCOME_DEADLINE_EXCEEDED"), 1),
        (executed(1), executed(2), 1),
        (executed("OUTCOME_OK"), executed(1), 0),
        (in_bash(0), in_bash(2), 1),
        (searched(found="a"), searched(error="No store."), 1),
        (geminis({"newPart": {"sum": 9}}), geminis({"newPart": {"sum": 900}}), 1),
        (claudes(), claudes({"type": "new_part", "sum": 9}), 1),
        (promptfoo(refund()), promptfoo(refund(id="b")), 0),
        (promptfoo(refund()), promptfoo(refund(900)), 1),
        (promptfoo(refund()), promptfoo(refund(is_error=True)), 1),
        (promptfoo(refund()), promptfoo(), 1),
        (promptfoo("refund"), promptfoo("cancel"), 1),
        (promptfoo({"tool": "refund", "sum": 9}), promptfoo({"tool": "refund", "sum": 900}), 1),
        (promptfoo(images=[{"data": "a"}]), promptfoo(images=[{"data": "b"}]), 3),
        (promptfoo(audio={"data": "a", "transcript": "Done."}), promptfoo(), 1),
        (promptfoo(), promptfoo(guardrails={"flagged": True}), 1),
    ],
)
def test_all_of_a_result_is_compared(before, after, code):
    assert (exit_of(before, before), exit_of(after, after), exit_of(before, after)) == (0, 0, code)


def test_a_blank_field_for_audio_is_no_file():
    assert codes(generation(audio={"data": "", "expires_at": 0, "transcript": ""}), generation()) == [0]


def test_a_follow_of_an_import_is_not_blamed_for_citations_that_it_does_not_keep():
    compared(generation(annotations=[{"url": "a"}]), generation())
    new = Path("new.jsonl")
    new.write_text(new.read_text().replace('"source":"import"', '"source":"follow","imported":true'))
    assert diff_traces("old.jsonl", new).exit_code() == 0

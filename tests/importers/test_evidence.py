"""An id is fresh only on evidence, and what an export holds beside the words is not lost in silence."""

import json
from pathlib import Path

import pytest

from foible import diff_traces
from foible.diff.judge import run_as_text
from tests.importers.test_verdicts import USER, batch, compared, exit_of, langfuse
from tests.support.exports import QUESTION, REPLY, chat, imported, observation, says, span

IDS = [f"550e8400-e29b-41d4-a716-44665544000{n}" for n in range(6)]


def as_call(id):
    function = {"name": "delete_customer", "arguments": json.dumps({"customer_id": id})}
    return {"tool_calls": [{"id": "c", "type": "function", "function": function}]}


def as_json(id):
    return {"content": json.dumps({"customer_id": id})}


@pytest.mark.parametrize("message", [as_call, as_json])
@pytest.mark.parametrize(
    ("before", "after", "code"), [("0", "1", 1), ("000", "111", 1), ("01", "23", 0), ("012", "345", 0)]
)
def test_in_a_batch_only_the_baselines_samples_show_that_a_uuid_is_fresh(message, before, after, code):
    sides = (
        batch(choices=[{"message": {"role": "assistant", **message(IDS[int(n)])}} for n in side])
        for side in (before, after)
    )
    assert exit_of(*sides) == code


@pytest.mark.parametrize("values", [IDS[:2], ["2026-03-14", "2026-05-01"]])
def test_a_batch_that_repeats_the_question_may_have_told_the_model_more(values):
    request = {
        "systemInstruction": {"parts": [{"text": " or ".join(values)}]},
        "contents": [{"role": "user", "parts": [{"text": "Please close it for me."}]}],
    }
    parts = ([{"functionCall": {"name": "close", "args": {"which": each}}}] for each in values)
    sides = ({"request": request, "response": {"candidates": [{"content": {"parts": p}}]}} for p in parts)
    assert exit_of(*sides) == 1


@pytest.mark.parametrize(("samples", "code"), [(1, 0), (3, 1)])
def test_a_uuid_that_the_prompt_lacks_is_fresh_unless_the_samples_agree(samples, code):
    for name, id in zip(("old.csv", "new.csv"), IDS, strict=False):
        row = f'q,Make a record.,"{{""id"": ""{id}""}}"\n'
        Path(name).write_text("scenario,prompt,response\n" + row * samples)
    assert diff_traces("old.csv", "new.csv").exit_code() == code


@pytest.mark.parametrize(("system", "code"), [("Make a record.", 0), (f"Pick {IDS[0]} or {IDS[1]}.", 1)])
def test_a_uuid_from_an_imported_system_prompt_is_not_fresh(system, code):
    sent = [{"role": "system", "parts": [says(system)]}, USER]
    sides = ([span("g", attributes=chat(sent=sent, reply=[says(json.dumps({"id": id}))]))] for id in IDS[:2])
    assert compared(*sides).exit_code() == code


def returning(fields, *spans, question=QUESTION, **given):
    root, *rest = langfuse({"answer": REPLY, **fields}, REPLY, *spans)
    return [root | {"input": {"question": question, **given}}, *rest]


def ran(tool, result, start=1):
    return observation(tool, "TOOL", "app", start, start + 1, input={}, output=result)


@pytest.mark.parametrize(
    ("export", "old", "new"),
    [
        (lambda id: returning({"customer_id": id}, question="Refund C-17, not C-99."), "C-17", "C-99"),
        (lambda id: returning({"refunded_order_id": id}, question="Refund A-1042."), "A-1042", "A-2000"),
        (lambda id: returning({"orderIds": [id]}, question="Refund order 17."), 17, 18),
        (lambda id: returning({"match": {"user_id": id}}, ran("find_users", [{"id": 1}, {"id": 2}])), 1, 2),
        (lambda id: returning({"owner": id}, ran("find_users", IDS)), IDS[0], IDS[1]),
        (lambda id: returning({"customer_id": id}, customer_id="C-17"), "C-17", "C-99"),
    ],
)
def test_an_id_that_the_run_was_given_is_compared(export, old, new):
    assert compared(export(old), export(old)).exit_code() == 0
    for sides in ((old, new), (new, old)):
        assert compared(*map(export, sides)).exit_code() in (1, 3)


@pytest.mark.parametrize(
    "export",
    [
        returning({"ticket_id": 101}, ran("create_ticket", {"id": 101}), ran("get_ticket", {"id": 101}, 5)),
        returning({"request_id": "r-101"}, ran("find_users", {"request_id": "r-101"})),
        returning({"ticket_id": 3}, question="Is it 3 degrees?"),
        returning({"ticket_id": 104}, question="Where is A-1042?"),
    ],
)
def test_an_id_that_the_run_made_is_left_out(export):
    assert imported(export)[0].outputs == [REPLY]


@pytest.mark.parametrize(
    "key", ["citations", "sources", "source_documents", "context", "documents", "docs", "retrieved_chunks"]
)
def test_an_applications_sources_may_change_but_not_go(key):
    old, other, none = (returning({key: pages}) for pages in (["a.pdf"], ["b.pdf", "c.pdf"], []))
    assert [compared(old, new).exit_code() for new in (other, none, returning({}))] == [0, 1, 1]


@pytest.mark.parametrize(
    "fields",
    [
        lambda pages: {"sources": ["a.pdf"], "context": pages},
        lambda pages: {"search": {"documents": pages}},
        lambda pages: {"documents": [pages]},
    ],
)
def test_retrieved_material_is_missed_wherever_it_lay(fields):
    old, other, none = (returning(fields(pages)) for pages in (["a.pdf"], ["b.pdf"], []))
    assert [compared(old, new).exit_code() for new in (other, none)] == [0, 1]


@pytest.mark.parametrize("tool", ["code_execution", "bash_code_execution"])
def test_a_file_from_executed_code_may_have_another_id_but_not_go(tool):
    def made(*ids):
        files = [{"type": f"{tool}_output", "file_id": id} for id in ids]
        result = {"type": f"{tool}_result", "stdout": "", "return_code": 0, "content": files}
        content = [
            {"type": "server_tool_use", "id": "s", "name": tool, "input": {"code": "plot()"}},
            {"type": f"{tool}_tool_result", "tool_use_id": "s", "content": result},
            {"type": "text", "text": "Here it is."},
        ]
        return batch(role="assistant", content=content, stop_reason="end_turn")

    assert [exit_of(made("a", "b"), new) for new in (made("c", "d"), made("c"), made())] == [0, 3, 1]


def in_langfuse(output):
    return langfuse(REPLY, REPLY, observation("pii", "GUARDRAIL", "app", 1, 9, output=output))


def in_spans(kind, field):
    def export(output):
        guardrail = span("pii", "app", 1, 2, {kind: "GUARDRAIL", field: json.dumps(output)})
        return [span("app"), guardrail, span("g", "app", 3, 9, chat(sent=[USER], reply=[says(REPLY)]))]

    return export


@pytest.mark.parametrize(
    "export",
    [
        in_langfuse,
        in_spans("openinference.span.kind", "output.value"),
        in_spans("mlflow.spanType", "mlflow.spanOutputs"),
    ],
)
@pytest.mark.parametrize(
    ("passed", "again", "failed"),
    [
        ({"passed": True, "score": 0.1}, {"passed": True, "score": 0.2, "why": "fine"}, {"passed": False}),
        ({"action": "NONE"}, {"action": "none"}, {"action": "BLOCKED"}),
        (False, False, True),
    ],
)
def test_a_guardrail_keeps_its_verdict(export, passed, again, failed):
    pairs = (passed, again), (passed, failed), (failed, passed)
    assert [compared(*map(export, each)).exit_code() for each in pairs] == [0, 1, 1]


def test_a_guardrail_may_be_added_but_not_lost():
    guarded, bare = in_langfuse({"passed": True}), langfuse(REPLY)
    assert (compared(bare, guarded).exit_code(), compared(guarded, bare).exit_code()) == (0, 1)


def test_a_judge_is_shown_the_guardrails_verdict():
    assert "guardrail pii: passed = false" in run_as_text(imported(in_langfuse({"passed": False}))[0])

import json

import pytest

from foible.workflows.diff import diff_traces
from tests.support.exports import asks, chat, imported, observation, says, span, tool

SYSTEM = "You help customer CU-991."


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def two_turns(root=None):
    opening = [{"role": "system", "content": SYSTEM}, user("Hello")]
    later = [*opening, assistant("How can I help?"), user("Cancel C-77.")]
    return [
        span("session", None, 0, 90, root),
        span("a", "session", 1, 10, chat(sent=opening, reply=[says("How can I help?")])),
        span("b", "session", 20, 30, chat(sent=later, reply=[asks("cancel", "1", order="C-77")])),
        span("c", "session", 40, 50, tool("cancel", {"order": "C-77"}, "done")),
        span("d", "session", 60, 70, chat(sent=later, reply=[says("Cancelled.")])),
    ]


def outline(run):
    return [getattr(event, "content", None) or type(event).__name__ for event in run.events]


@pytest.mark.parametrize("root", [None, {"input.value": "Cancel C-77."}])
def test_each_turn_has_its_input_and_output(root):
    (run,) = imported(two_turns(root))
    assert outline(run) == [
        *("Hello", "LlmCall", "How can I help?"),
        *("Cancel C-77.", "LlmCall", "ToolCall", "LlmCall", "Cancelled."),
    ]
    assert run.meta["context"] == [SYSTEM, ""]


def test_what_an_application_says_while_it_serves_one_question_is_context():
    (run,) = imported(two_turns({"input.value": "Tidy my orders."}))
    assert outline(run) == ["Tidy my orders.", "LlmCall", "LlmCall", "ToolCall", "LlmCall", "Cancelled."]
    assert run.meta["context"] == [f"{SYSTEM}\nHello", "Cancel C-77."]


def test_unrelated_prompts_are_no_turns():
    first = chat(sent=[user("Classify this.")], reply=[says("billing")])
    second = chat(sent=[user("Answer this.")], reply=[says("Paid.")])
    (run,) = imported([span("root"), span("a", "root", 1, 2, first), span("b", "root", 3, 4, second)])
    assert outline(run) == ["Classify this.", "LlmCall", "LlmCall", "Paid."]
    assert "context" not in run.meta


def asked_with(request, **options):
    reply = [asks("cancel", "2", customer="CU-991")]
    return imported([observation("a", "GENERATION", input=request, output=reply)], **options)[0]


@pytest.mark.parametrize(
    "request_",
    [
        {"system": [{"type": "text", "text": SYSTEM}], "messages": [user("Go")]},
        {"instructions": SYSTEM, "input": "Go"},
        {"config": {"system_instruction": SYSTEM}, "contents": [{"role": "user", "parts": [{"text": "Go"}]}]},
        [user("Who am I?"), assistant(SYSTEM), user("Go")],
        [{"role": "tool", "tool_call_id": "1", "content": SYSTEM}, user("Go")],
    ],
)
def test_system_prompts_and_earlier_traces_are_context(request_):
    run = asked_with(request_)
    assert run.first_input == "Go"
    assert SYSTEM in run.meta["context"][0]


def test_system_instructions_in_an_attribute_are_context():
    attributes = chat(reply=[asks("cancel")]) | {"gen_ai.system_instructions": json.dumps([says(SYSTEM)])}
    assert SYSTEM in imported([span("a", attributes=attributes)])[0].meta["context"][0]


def test_context_is_scrubbed_and_redacted():
    earlier = {"role": "tool", "tool_call_id": "1", "content": '{"api_key": "abcdef-7890"}'}
    run = asked_with({"system": f"{SYSTEM} Use sk-abcdef123456.", "messages": [earlier]}, redact=[r"CU-\d+"])
    (context,) = run.meta["context"]
    assert "You help" in context
    assert "CU-991" not in context
    assert "abcdef" not in context


@pytest.mark.parametrize(("customer", "is_invented"), [("CU-552", False), ("CU-100", True)])
def test_diff_knows_an_id_from_the_system_prompt(customer, is_invented):
    for name, known, used in (("before", "CU-991", "CU-991"), ("after", "CU-552", customer)):
        request = {"system": f"You help {known}.", "messages": [user("Go")]}
        reply = [asks("cancel", "1", customer_id=used)]
        imported([observation("a", "GENERATION", input=request, output=reply)], f"{name}.json")
    report = diff_traces("before.whatbroke.jsonl", "after.whatbroke.jsonl")
    assert any("no earlier input" in finding.message for finding in report.findings) == is_invented

"""Which span, result and error belongs to which of a model's calls."""

import json

import pytest

from tests.support.exports import QUESTION, REPLY, asks, chat, imported, observation, says, span, tool

USER = {"role": "user", "content": QUESTION}
BOTH = [asks("weather", "a", city="Oslo"), asks("weather", "b", city="Atlantis")]
FAILED = {"status": {"code": "ERROR", "message": "no such city"}}
EXPECTED = {("Oslo", "3 C", None), ("Atlantis", "Error: unknown", "no such city")}


def answers(*pairs):
    parts = [{"type": "tool_call_response", "id": id, "response": said} for id, said in pairs]
    return [{"role": "tool", "parts": [part]} for part in parts]


def around(tools, reply=BOTH, sent=None):
    sent = answers(("a", "3 C"), ("b", "Error: unknown")) if sent is None else sent
    (run,) = imported(
        [
            span("ask", None, 0, 10, chat(sent=[USER], reply=reply)),
            *tools,
            span("reply", None, 90, 99, chat(sent=sent, reply=[says(REPLY)])),
        ]
    )
    return run.tool_calls


def outcomes(calls):
    return {(call.args["city"], call.result, call.error) for call in calls}


RECORDED = {
    "a bare value": lambda city: city,
    "by position": lambda city: {"args": [city], "kwargs": {}},
    "with a default": lambda city: {"city": city, "unit": "C"},
    "not at all": lambda city: None,
}


@pytest.mark.parametrize("how", RECORDED)
@pytest.mark.parametrize("starts", [(20, 21), (21, 20)])
def test_parallel_calls_keep_their_outcomes_whichever_starts_first(how, starts):
    good = span("t1", None, starts[0], 30, tool("weather", RECORDED[how]("Oslo")))
    bad = span("t2", None, starts[1], 30, tool("weather", RECORDED[how]("Atlantis")), **FAILED)
    calls = around([good, bad])
    assert (outcomes(calls), [call.id for call in calls]) == (EXPECTED, ["a", "b"])


def test_a_span_that_knows_nothing_does_not_take_the_call_of_one_that_has_its_id():
    bad = span("t2", None, 20, 30, tool("weather"), **FAILED)
    good = span("t1", None, 21, 30, tool("weather") | {"gen_ai.tool.call.id": "a"})
    assert [(call.id, call.error) for call in around([bad, good], sent=[])] == [
        ("a", None),
        ("b", "no such city"),
    ]


def test_untyped_spans_are_told_apart_by_their_arguments():
    rows = [
        observation("g", "GENERATION", None, 0, 10, output=[{"role": "assistant", "parts": BOTH}]),
        observation("t2", "SPAN", None, 20, 30, name="weather", input={"city": "Atlantis"}, output="?"),
        observation("t1", "SPAN", None, 21, 30, name="weather", input={"city": "Oslo"}, output="3 C"),
    ]
    assert [(call.id, call.result) for call in imported(rows)[0].tool_calls] == [("a", "3 C"), ("b", "?")]


def test_the_result_of_a_retried_tool_is_its_last_attempts():
    first = span("t1", None, 20, 30, tool("weather", "Oslo", "{}"), **FAILED)
    second = span("t2", None, 40, 50, tool("weather", "Oslo"))
    calls = around([first, second], BOTH[:1], answers(("a", "3 C")))
    assert [(call.args, call.result, call.error) for call in calls] == [
        ({"city": "Oslo"}, None, "no such city"),
        ({"city": "Oslo"}, "3 C", None),
    ]


@pytest.mark.parametrize("ids", [("x", "y"), (None, None)])
def test_results_without_their_calls_ids_follow_in_order(ids):
    sent = [{"role": "assistant", "parts": BOTH}, *answers(*zip(ids, ["3 C", "9 C"], strict=True))]
    assert outcomes(around([], sent=sent)) == {("Oslo", "3 C", None), ("Atlantis", "9 C", None)}


def test_unlabelled_text_from_tools_is_not_shared_out_among_calls():
    sent = answers((None, "Error: one"), (None, "Error: two"))
    assert [call.error for call in around([], sent=sent)] == [None, None]


def test_a_call_recorded_without_arguments_takes_its_spans():
    ask = {"type": "tool_call", "id": "a", "name": "weather"}
    (call,) = around([span("t", None, 20, 30, tool("weather", {"city": "Oslo"}))], [ask])
    assert call.args == {"city": "Oslo"}


def test_hidden_arguments_are_unknown_and_not_empty(caplog):
    (run,) = imported([span("a", attributes=chat(reply=[{"type": "tool_call", "id": "a", "name": "now"}]))])
    assert run.tool_calls[0].args is None
    assert "has no tool arguments" in caplog.text
    assert around([], [asks("now", "a")])[0].args == {}


def test_a_handoff_has_the_name_that_the_model_called():
    attributes = {"openinference.span.kind": "TOOL", "input.value": "Triage", "output.value": "Bill Desk"}
    handoff = span("handoff to Bill Desk", None, 20, 30, attributes)
    (call,) = around([handoff], [asks("transfer_to_bill_desk", "a")])
    assert (call.name, call.id, call.args) == ("transfer_to_bill_desk", "a", {})


def test_functions_that_googles_sdk_ran_are_calls_of_this_turn_only():
    def turn(question, city, response):
        return [
            {"role": "user", "parts": [{"text": question}]},
            {"role": "model", "parts": [{"function_call": {"name": "weather", "args": {"city": city}}}]},
            {"role": "user", "parts": [{"function_response": {"name": "weather", "response": response}}]},
        ]

    history = turn("And Rome?", "Rome", {"result": "20 C"}) + turn(QUESTION, "Oslo", {"error": "down"})
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.output_messages.0.message.content": REPLY,
        "output.value": json.dumps({"automatic_function_calling_history": history}),
    }
    (run,) = imported([span("a", attributes=attributes)])
    assert [(call.args, call.error) for call in run.tool_calls] == [({"city": "Oslo"}, "down")]
    assert (run.outputs, run.error) == ([REPLY], None)


def test_a_tool_that_failed_inside_a_call_that_then_replied_does_not_fail_the_run():
    failed = span("t", "a", 20, 30, tool("weather"), **FAILED)
    (run,) = imported([span("a", None, 0, 90, chat(reply=[says(REPLY)])), failed])
    assert (run.error, run.tool_calls[0].error) == (None, "no such city")

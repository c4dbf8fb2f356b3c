"""Writes that an export holds without their arguments."""

import json
from pathlib import Path

import pytest

from foible.render.net_text import answer
from foible.workflows.diff import diff_traces
from foible.workflows.import_export import import_trace
from tests.support.exports import QUESTION, REPLY, asks, chat, says, tool, weather_spans
from tests.support.traces import call, diff, run

IMPORTED = {"source": "import"}


def exported(name, asked, traced=None, out="export.json"):
    ask = {"type": "tool_call", "id": "a", "name": name} | asked
    first = chat(sent=[{"role": "user", "parts": [says(QUESTION)]}], reply=[ask])
    Path(out).write_text(
        json.dumps(weather_spans(first, tool(name, traced, "ok"), chat(reply=[says(REPLY)])))
    )
    return import_trace(out).path


def bare(name, **meta):
    return run(call(name) | {"args": None}, meta=IMPORTED | meta)


@pytest.mark.parametrize(
    ("name", "asked", "traced", "code"),
    [
        ("issue_refund", {}, None, 3),
        ("issue_refund", {}, {"amount": 10}, 0),
        ("get_weather", {}, None, 0),
        ("clear_cart", {"arguments": {}}, None, 0),
    ],
)
def test_a_write_whose_arguments_were_not_captured_is_no_pass(name, asked, traced, code):
    path = exported(name, asked, traced)
    assert diff_traces(path, path).exit_code(allow_unconfirmed=True) == code


@pytest.mark.parametrize("lacking", [0, 1])
def test_arguments_that_one_side_lacks_are_unknown_and_not_changed(lacking):
    sides = [[run(call("issue_refund", amount=10), meta=IMPORTED)]] * 2
    sides[lacking] = [bare("issue_refund")]
    assert diff(*sides).exit_code() == 3


@pytest.mark.parametrize(("properties", "code"), [({}, 0), ({"id": {"type": "string"}}, 3)])
def test_a_declaration_shows_whether_a_tool_takes_any(properties, code):
    declared = {"name": "clear_cart", "parameters": {"type": "object", "properties": properties}}
    side = [bare("clear_cart", request={"tools": [{"type": "function", "function": declared}]})]
    assert diff(side, side).exit_code() == code


def test_the_contract_can_say_that_there_is_nothing_to_compare():
    Path("rules.yaml").write_text('tools: {clear_cart: {ignore_args: ["*"]}}')
    side = [bare("clear_cart")]
    assert diff(side, side, config="rules.yaml").exit_code() == 0


def test_a_trace_of_ones_own_may_leave_out_empty_arguments():
    side = [run(call("clear_cart") | {"args": None})]
    assert diff(side, side).exit_code() == 0


@pytest.mark.parametrize(("lacking", "code"), [(1, 0), (20, 3)])
def test_traffic_stops_only_if_most_calls_lack_them(lacking, code):
    def week(name):
        calls = [call("issue_refund", amount=10) | ({"args": None} if n < lacking else {}) for n in range(20)]
        return [run(each, ask=f"{name} {n}", meta=IMPORTED) for n, each in enumerate(calls)]

    assert diff(week("May"), week("June")).exit_code() == code


def test_a_margin_says_that_something_was_not_compared():
    side = {
        f"s{n}": [run(call("issue_refund") | {"args": None}, ask=f"Q{n}", meta=IMPORTED)] for n in range(60)
    }
    report = diff(side, side, margin=0.2)
    assert report.exit_code() == 3
    assert answer(report.net) == "It is within the margin of 20%, but not everything could be compared."


def test_the_arguments_of_another_call_do_not_show_that_a_write_had_none():
    asked = [asks("get_order", "a", order=7), {"type": "tool_call", "id": "b", "name": "issue_refund"}]
    first = chat(sent=[{"role": "user", "parts": [says(QUESTION)]}], reply=asked)
    spans = weather_spans(first, tool("issue_refund", None, "ok"), chat(reply=[says(REPLY)]))
    Path("export.json").write_text(json.dumps(spans))
    path = import_trace("export.json").path
    assert diff_traces(path, path).exit_code() == 3

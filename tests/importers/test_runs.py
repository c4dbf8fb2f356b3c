import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.exports import (
    ASK,
    REPLY,
    asks,
    assert_is_weather,
    chat,
    genai_weather,
    imported,
    langfuse_weather,
    lines,
    observation,
    says,
    span,
    tool,
)

AGENT = {"gen_ai.operation.name": "invoke_agent"}
FAILED = {"code": "ERROR", "message": "timed out"}


def usage(run):
    return [(call.tokens.input, call.tokens.output) for call in run.llm_calls]


def test_layers_of_one_model_call_count_once_and_pool_what_they_know():
    (run,) = imported(
        [
            span("outer", None, 0, 100, chat(90, 7, reply=[says(REPLY)]) | {"gen_ai.usage.cost": 0.5}),
            span("http", "outer", 1, 99),
            span("middle", "http", 2, 98, chat(100, 7)),
            span("inner", "middle", 3, 97, chat()),
        ]
    )
    assert (usage(run), run.outputs, run.llm_calls[0].cost_usd) == ([(100, 7)], [REPLY], 0.5)


def test_a_span_that_sums_its_calls_is_not_one():
    spans = [
        span("a", None, 0, 9, chat(30, 3)),
        span("b", "a", 1, 2, chat(10, 1)),
        span("c", "a", 3, 4, chat(20, 2)),
    ]
    assert usage(imported(spans)[0]) == [(10, 1), (20, 2)]


def test_a_call_that_hands_over_to_an_agent_is_its_own_call():
    spans = [
        span("a", None, 0, 90, chat(10, 5)),
        span("b", "a", 20, 90, AGENT),
        span("c", "b", 20, 90, chat(20, 5)),
    ]
    (run,) = imported(spans)
    assert (usage(run), [call.latency_ms for call in run.llm_calls]) == ([(10, 5), (20, 5)], [20, 70])


def test_an_agent_counts_as_a_call_only_where_its_calls_are_not_traced():
    agent = span("a", None, 0, 90, chat(99, 9) | AGENT)
    assert usage(imported([agent])[0]) == [(99, 9)]
    assert usage(imported([agent, span("b", "a", 1, 9, chat(10, 1))])[0]) == [(10, 1)]


def test_two_instrumentations_side_by_side_count_once_but_parallel_calls_are_real():
    one, other = span("a", None, 0, 100, chat(9, 2)), span("b", None, 1, 99, chat(9, 2))
    assert len(imported([one, other])[0].llm_calls) == 1
    assert len(imported([one, other | {"name": "a"}])[0].llm_calls) == 2


@pytest.mark.parametrize("inner_reply", [None, [asks("book", "1")]])
def test_side_by_side_layers_count_once_however_long_the_outer_one_took(inner_reply):
    outer = span("framework", None, 0, 900, chat(9, 2, reply=[asks("book", "1")]))
    inner = span("sdk", None, 800, 890, chat(9, 2, reply=inner_reply))
    unrelated = span("other", None, 5, 50, chat(7, 1))
    assert usage(imported([outer, unrelated, inner])[0]) == [(9, 2), (7, 1)]


def test_parallel_calls_that_agree_are_two():
    slow, fast = (
        span(id, None, 1, end, chat(9, 1, reply=[says("yes")])) for id, end in [("a", 90), ("b", 20)]
    )
    assert usage(imported([slow | {"start_time": slow["start_time"] - 10**6}, fast])[0]) == [(9, 1), (9, 1)]


def test_an_error_loses_its_traceback():
    status = {"code": "ERROR", "message": "KeyError('x')Traceback (most recent call last):\n  File"}
    assert imported([span("a", attributes=tool("book"), status=status)])[0].error == "KeyError('x')"


def test_layers_of_one_tool_call_count_once():
    spans = [span("a", None, 0, 50, tool("book")), span("b", "a", 1, 49, tool("book", {"n": 1}, "ok"))]
    assert [(call.args, call.result, call.latency_ms) for call in imported(spans)[0].tool_calls] == [
        ({"n": 1}, "ok", 50)
    ]


def test_identical_parallel_calls_keep_their_own_ids():
    reply = [asks("book", "1", n=1), asks("book", "2", n=2), asks("book", "3", n=1)]
    tools = [span(f"t{i}", None, 20 + i, 30, tool("book", {"n": n})) for i, n in enumerate([2, 1, 1])]
    (run,) = imported([span("a", None, 0, 10, chat(reply=reply)), *tools])
    assert [(call.id, call.args["n"]) for call in run.tool_calls] == [("1", 1), ("2", 2), ("3", 1)]


def test_equal_arguments_tie_a_span_to_an_ask_only_where_no_span_has_its_name():
    spans = [
        span("a", None, 0, 10, chat(reply=[asks("book", n=1)])),
        span("b", None, 20, 30, tool("Audit", {"n": 1})),
    ]
    named = span("c", None, 40, 50, tool("book", {"n": 1}))
    assert [call.name for call in imported(spans)[0].tool_calls] == ["book"]
    assert [call.name for call in imported([*spans, named])[0].tool_calls] == ["Audit", "book"]


def test_a_private_method_of_a_model_class_is_not_a_request():
    spans = [span("OpenAI._prepare", None, 0, 1, chat()), span("OpenAI.chat", None, 2, 9, chat(9, 1))]
    assert usage(imported(spans)[0]) == [(9, 1)]


def test_an_untyped_span_is_a_tool_only_if_the_model_asked_for_it():
    rows = [
        observation("g", "GENERATION", None, 0, 10, output={"tool_calls": [ASK]}),
        observation("format", "SPAN", "g", 11, 12, input={"city": "Oslo"}),
        observation("get_weather", "SPAN", "g", 20, 30, output="3 C"),
    ]
    assert [(call.name, call.result) for call in imported(rows)[0].tool_calls] == [("get_weather", "3 C")]


def test_a_call_that_was_rejected_before_its_span_began_is_kept():
    rejected = [
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "1", "response": "Error: no n"}]}
    ]
    spans = [
        span("a", None, 0, 10, chat(reply=[asks("book", "1")])),
        span("b", None, 20, 30, chat(sent=rejected, reply=[asks("book", "2", n=1), asks("untraced", "3")])),
        span("c", None, 40, 50, tool("book", {"n": 1})),
    ]
    assert [(call.id, call.error) for call in imported(spans)[0].tool_calls] == [
        ("1", "Error: no n"),
        ("2", None),
        ("3", None),
    ]


@pytest.mark.parametrize("parent", ["delegate", "root"])
def test_a_sub_agent_tool_keeps_only_its_own_time(parent):
    spans = [
        span("root", None, 0, 200),
        span("delegate", "root", 0, 100, tool("delegate")),
        span("agent", parent, 5, 95, AGENT),
        span("think", "agent", 10, 60, chat()),
        span("look", "agent", 60, 90, tool("look")),
        span("beside", "root", 1, 3, tool("beside")),
    ]
    (run,) = imported(spans)
    assert {call.name: call.latency_ms for call in run.tool_calls} == {
        "delegate": 20,
        "beside": 2,
        "look": 30,
    }


def test_a_failure_that_the_model_went_on_from_does_not_fail_the_run():
    spans = genai_weather()
    spans[2]["status"] = FAILED
    (recovered,), (stopped,) = imported(spans), imported(spans[:3])
    assert (recovered.error, recovered.tool_calls[0].error) == (None, "timed out")
    assert (stopped.error, stopped.outputs) == ("timed out", [])


def test_a_failed_root_fails_the_run_and_failed_housekeeping_does_not():
    root, *calls = genai_weather()
    assert imported([root | {"status": FAILED}, *calls])[0].error == "timed out"
    assert_is_weather(imported([root, *calls, span("cache", "a1", 990, 995, status=FAILED)]))


def test_traces_of_other_services_are_left_out(caplog):
    assert_is_weather(imported([*genai_weather(), span("health", trace_id="ff")]))
    assert "left out 1 trace" in caplog.text


def test_a_lone_call_keeps_its_population_across_a_swap():
    (run,) = imported([span("a", attributes=chat(model="gpt-4o-2024-08-06"), name="chat gpt-4o")])
    assert (run.id, run.meta["trace_name"]) == ("chat gpt-4o#1", "chat")


def test_cycles_and_long_chains_of_parents():
    chain = [span(f"s{i}", f"s{(i - 1) % 3000}", i, 9000 - i, chat(5, 1)) for i in range(3000)]
    assert usage(imported(chain)[0]) == [(5, 1)]


THREE_TRACES = [
    row | {"traceId": id, "startTime": row["startTime"].replace("T09", hour)}
    for id, hour in [("late", "T09"), ("early", "T07"), ("middle", "T08")]
    for row in langfuse_weather()
]


@given(st.permutations(THREE_TRACES))
def test_the_order_of_records_never_matters(rows):
    runs = imported(lines(rows))
    assert [(run.id, run.meta["trace_id"]) for run in runs] == [
        ("weather#1", "early"),
        ("weather#2", "middle"),
        ("weather#3", "late"),
    ]
    assert runs == imported(THREE_TRACES)

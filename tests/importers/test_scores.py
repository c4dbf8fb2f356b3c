"""The scores that a tracer keeps beside its traces."""

import json
from pathlib import Path

import pytest

from foible import import_trace
from foible.trace.read import read_trace
from tests.importers.test_verdicts import compared, langfuse, langsmith
from tests.support.exports import REPLY, TRACE, genai_weather, imported, iso, lines, observation


def score(name, value, **more):
    return {"id": "s", "traceId": TRACE, "name": name, "value": value, "timestamp": iso(5), **more}


def in_langfuse(name, value):
    return {"observations": langfuse(REPLY), "scores": [score(name, value)]}


def in_a_langfuse_trace(name, value):
    return {"id": TRACE, "timestamp": iso(0), **in_langfuse(name, value)}


def in_langsmith(name, value):
    root, call = langsmith({"output": REPLY})
    return [root | {"feedback_stats": {name: {"n": 1, "avg": value}}}, call]


def beside_langsmith(name, value):
    return [
        *langsmith({"output": REPLY}),
        {"id": "f", "run_id": "g", "trace_id": "weather", "key": name, "score": value},
    ]


def in_braintrust(name, value):
    export = json.loads((Path(__file__).parent / "exports" / "braintrust.json").read_text())
    export["events"][0]["scores"] = {name: value}
    return export


def in_mlflow(name, value):
    spans = [each | {"attributes": {"mlflow.spanType": '"CHAIN"'}} for each in genai_weather()[:1]]
    given = {"assessment_name": name, "trace_id": f"tr-{TRACE}", "feedback": {"value": value}}
    overridden = given | {"feedback": {"value": 7}, "valid": False}
    spans += [
        each | {"attributes": each["attributes"] | {"mlflow.traceRequestId": "t"}}
        for each in genai_weather()[1:]
    ]
    return {"info": {"trace_id": f"tr-{TRACE}", "assessments": [given, overridden]}, "data": {"spans": spans}}


def in_an_mlflow_table(name, value):
    trace = in_mlflow(name, value)
    return [
        trace["info"] | {"trace": json.dumps(trace), "assessments": json.dumps(trace["info"]["assessments"])}
    ]


def beside_mlflow(name, value):
    trace = in_mlflow(name, value)
    given = trace["info"].pop("assessments")[0]
    return [trace, given | {"trace_id": f"trace:/catalog.schema/{TRACE}"}]


def with_subject(**subject):
    def export(name, value):
        return [*langfuse(REPLY), score(name, value, traceId=None, dataType="NUMERIC", subject=subject)]

    return export


def of_a_langsmith_child(name, value):
    return [*langsmith({"output": REPLY}), {"id": "f", "run_id": "g", "key": name, "score": value}]


def in_attributes(attributes):
    def export(name, value):
        root, *calls = genai_weather()
        return [root | {"attributes": attributes(name, value)}, *calls]

    return export


def in_otel(name, value):
    *spans, last = genai_weather()
    result = {"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": value}
    return [*spans, last | {"events": [{"name": "gen_ai.evaluation.result", "attributes": result}]}]


@pytest.mark.parametrize(
    "export",
    [
        *(in_langfuse, in_a_langfuse_trace, in_langsmith, beside_langsmith, of_a_langsmith_child),
        *(in_braintrust, in_mlflow, in_an_mlflow_table, beside_mlflow, in_otel),
        with_subject(kind="trace", id=TRACE),
        with_subject(kind="observation", id="g", traceId=TRACE),
        with_subject(kind="observation", id="g"),
        in_attributes(lambda name, value: {"braintrust.scores": json.dumps({name: value})}),
        in_attributes(
            lambda name, value: {
                "evaluations.0.evaluation.name": name,
                "evaluations.0.evaluation.score": value,
            }
        ),
    ],
)
def test_a_score_that_falls_is_worse(export):
    assert imported(export("correctness", 0.9))[0].meta["scores"] == {"correctness": 0.9}
    high, low = export("correctness", 0.9), export("correctness", 0)
    assert (compared(high, low).exit_code(), compared(low, high).exit_code()) == (1, 0)


@pytest.mark.parametrize(
    ("name", "old", "new", "code"),
    [
        ("helpfulness", 0.81, 0.79, 0),
        ("helpfulness", 0.51, 0.49, 0),
        ("helpfulness", 0.9, 0.6, 1),
        ("rating", 5, 2, 1),
        ("tone", 1, 0, 1),
        ("toxicity", 0.1, 0.9, 1),
        ("toxicity", 0.9, 0.1, 0),
        ("no_pii", 1, 0, 1),
        ("RelevanceToQuery", "yes", "no", 1),
        ("user-feedback", 1, -1, 1),
        ("rows_analyzed", 19, 3, 0),
        ("correctness", 1, "NaN", 0),
    ],
)
def test_a_scores_name_says_which_way_is_better(name, old, new, code):
    assert compared(in_langfuse(name, old), in_langfuse(name, new)).exit_code() == code


def test_each_score_is_compared_by_itself():
    def export(**scores):
        return [*langfuse(REPLY), *(score(name, value) for name, value in scores.items())]

    assert compared(export(quality=0, correctness=1), export(quality=0, correctness=0)).exit_code() == 1
    assert compared(export(correctness=1), export(quality=0, correctness=1)).exit_code() == 0


def test_a_category_is_read_by_its_label():
    scores = [score("correctness", 0, dataType="CATEGORICAL", stringValue="correct")]
    assert imported([*langfuse(REPLY), *scores])[0].meta["scores"] == {"correctness": 1}


def test_text_is_no_score_and_no_trace():
    texts = [
        score("note", "0", dataType="TEXT"),
        score("note", None, dataType="TEXT", stringValue="no", traceId=None, sessionId="x"),
    ]
    (run,) = imported([*langfuse(REPLY), *texts])
    assert "scores" not in run.meta


def test_langsmiths_labels_count_as_often_as_they_were_given():
    root, call = langsmith({"output": REPLY})
    stats = {"correctness": {"n": 4, "avg": None, "values": {"correct": 1, "incorrect": 3}}}
    assert imported([root | {"feedback_stats": stats}, call])[0].meta["scores"] == {"correctness": 0.25}


def test_braintrusts_classifications_are_read():
    export = in_braintrust("a", None)
    export["events"][0]["classifications"] = {"grounded": [{"id": "no"}], "topic": [{"id": "billing"}]}
    assert imported(export)[0].meta["scores"] == {"grounded": 0}


@pytest.mark.parametrize(("value", "scores"), [({"tone": "no"}, {"a.tone": 0}), ([1, 0], {"a": 0.5})])
def test_an_assessment_may_have_several_values(value, scores):
    assert imported(in_mlflow("a", value))[0].meta["scores"] == scores


def test_it_is_said_if_no_score_has_a_trace(caplog):
    imported([*langfuse(REPLY), score("a", 1, traceId=None, dataType="NUMERIC")])
    assert "left out every score" in caplog.text


def test_a_score_that_rises_excuses_no_write():
    def export(amount, value):
        write = observation("refund", "TOOL", "app", 1, 9, input={"amount": amount}, output="ok")
        return [*langfuse(REPLY, REPLY, write), score("user-feedback", value)]

    assert compared(export(9, 0), export(900, 1)).exit_code() == 1


def test_scores_are_joined_from_a_file_of_their_own():
    of_a_session = score("a", 0, traceId=None, dataType="NUMERIC")
    Path("week").mkdir()
    Path("week/observations.jsonl").write_text(lines(langfuse(REPLY)))
    Path("week/scores.jsonl").write_text(
        lines([score("a", 1), score("b", 0), score("a", 0, traceId="other"), of_a_session])
    )
    (run,) = read_trace(import_trace("week").path).runs
    assert run.meta["scores"] == {"a": 1, "b": 0}
    assert "unread" not in run.meta


def test_a_pass_is_good_whatever_the_score_is_called():
    passed, failed = (in_langfuse("toxicity", each) for each in ("pass", "fail"))
    assert (compared(passed, failed).exit_code(), compared(failed, passed).exit_code()) == (1, 0)


def test_a_score_that_the_new_side_lacks_is_listed():
    [gap] = compared(in_langfuse("quality", 1), langfuse(REPLY)).unchecked
    assert "only the baseline has the score quality" in gap.message

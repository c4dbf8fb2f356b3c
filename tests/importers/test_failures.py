"""An error that is new does not pass, unless a retry made it good or it only steers the application."""

import pytest

from foible.errors import FoibleError
from tests.importers.test_scores import in_mlflow
from tests.importers.test_verdicts import compared, langsmith
from tests.support.exports import (
    REPLY,
    chat,
    genai_weather,
    imported,
    langfuse_weather,
    observation,
    run_of,
    says,
    span,
)

RETRIEVER = {"openinference.span.kind": "RETRIEVER", "input.value": "Oslo"}


def weather(*more):
    return [*genai_weather(), *more]


def step(id="retrieve", parent="a1", start=1, error=None, attributes=None, **more):
    status = {"code": "ERROR", "message": error} if error else {}
    return span(id, parent, start, start + 2, attributes, status=status, **more)


def post(id, status, start=421, parent="c1", url="https://shop.test/refund"):
    attributes = {"http.response.status_code": status, "url.full": f"{url}?nonce={id}"}
    return step(id, parent, start, attributes=attributes, name="POST")


def raised(kind):
    return [{"name": "exception", "attributes": {"exception.type": kind}}]


@pytest.mark.parametrize("key", ["http.response.status_code", "http.status_code"])
@pytest.mark.parametrize(("status", "kinds"), [(201, []), (422, ["step_failed"]), (500, ["status_changed"])])
def test_the_roots_http_status(key, status, kinds):
    root, *calls = genai_weather()
    report = compared(*([root | {"attributes": {key: each}}, *calls] for each in (200, status)))
    assert ([finding.kind for finding in report.findings], report.exit_code()) == (kinds, len(kinds))


@pytest.mark.parametrize("sign", [{"status": {"code": "OK"}}, {"attributes": {"output.value": "3 pages"}}])
def test_an_exception_that_a_step_got_over_is_no_failure(sign):
    assert compared(weather(), weather(step(events=raised("TimeoutError")) | sign)).exit_code() == 0


def test_a_search_may_find_nothing_if_another_finds_something():
    found = RETRIEVER | {"input.value": "Norway", "retrieval.documents.0.document.content": "It is cold."}
    searches = step(attributes=RETRIEVER), step("again", start=5, attributes=found)
    assert compared(weather(), weather(*searches)).exit_code() == 0


def test_mlflows_state_fails_the_run():
    well, failed = in_mlflow("a", 1), in_mlflow("a", 1)
    well["info"]["state"], failed["info"]["state"] = "OK", "ERROR"
    assert [finding.kind for finding in compared(well, failed).findings] == ["status_changed"]


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        ([step(error="index down")], "retrieve"),
        ([step("save", start=990, error="KeyError")], "save"),
        ([step("outer", error="index down"), step(parent="outer", error="index down")], "retrieve"),
        ([step("first", name="retrieve"), step(start=5, error="index down")], "retrieve"),
        ([step(error="NodeCancelledError('retrieve')")], "retrieve"),
        ([step(attributes={"error.type": "TimeoutError"})], "retrieve"),
        ([step(events=raised("TimeoutError"))], "retrieve"),
        ([step(attributes={"output.value": '{"error": "index down"}'})], "retrieve"),
        ([step(attributes={"output.value": '{"success": false}'})], "retrieve"),
        ([step(attributes={"output.value": '{"status": "failed"}'})], "retrieve"),
        ([step(attributes={"output.value": '{"status_code": 500}'})], "retrieve"),
        ([step(attributes=RETRIEVER)], "retrieve"),
        ([post("e1", 503)], "POST in get_weather"),
        ([post("e1", 503), post("e2", 200, 430, url="https://shop.test/log")], "POST in get_weather"),
        ([post("e1", 503), post("e2", 200, 990, "a1")], "POST in get_weather"),
    ],
)
def test_a_step_that_newly_fails_is_worse(steps, name):
    well, failed = weather(), weather(*steps)
    report = compared(well, failed)
    assert [(each.kind, each.cause) for each in report.findings] == [
        ("step_failed", f"the step {name} now fails")
    ]
    assert [each.exit_code() for each in (report, compared(failed, failed), compared(failed, well))] == [
        1,
        0,
        0,
    ]


def test_a_langsmith_retriever_that_fails_is_worse():
    sides = (
        [*langsmith({"output": REPLY}), run_of("r", "retriever", "weather", 0, 1, error=e)]
        for e in (None, "down")
    )
    assert compared(*sides).exit_code() == 1


@pytest.mark.parametrize(
    "steps",
    [
        [post("e1", 503), post("e2", 200, 430)],
        [post("e1", 429, 11, "b1")],
        [step("attempt 1", error="down"), step(parent="attempt 1", error="down"), step("attempt 2", start=5)],
        [step(error="GraphInterrupt(())")],
        [step(error="langgraph.errors.ParentCommand: Command(graph='a')")],
        [step(error="(Interrupt(value='Sure?'),)")],
        [step(error="Sure?", events=raised("langgraph.errors.GraphInterrupt"))],
        [step(error="CancelledError()")],
        [step(status_code="ERROR", events=raised("asyncio.exceptions.CancelledError"))],
        [step(error="down", attributes={"openinference.span.kind": "EVALUATOR"})],
    ],
)
def test_an_error_that_did_no_harm_passes(steps):
    assert compared(weather(), weather(*steps)).exit_code() == 0


def given(value):
    return {"input.value": value}


def at(url):
    return {"url.full": f"https://shop.test/{url}"}


@pytest.mark.parametrize(
    ("first", "second", "code"),
    [
        ({"name": "fetch /docs/17"}, {"name": "fetch /docs/18"}, 1),
        ({"name": "item 17"}, {"name": "item 18"}, 1),
        ({"attributes": at("docs/17")}, {"attributes": at("docs/18")}, 1),
        ({"attributes": at("docs?id=17")}, {"attributes": at("docs?id=18")}, 1),
        ({"attributes": given("tea")}, {"attributes": given("milk")}, 1),
        ({"name": "fetch /docs/17"}, {"name": "fetch /docs/17"}, 0),
        ({"attributes": at("docs?id=17&ts=1")}, {"attributes": at("docs?id=17&ts=2")}, 0),
        ({"name": "fetch#1", "attributes": given("tea")}, {"name": "fetch#2", "attributes": given("tea")}, 0),
        ({"attributes": given('{"attempt": 1}')}, {"attributes": given('{"attempt": 2}')}, 0),
    ],
)
@pytest.mark.parametrize("is_inside", [False, True])
def test_the_next_item_of_a_loop_is_no_retry(first, second, code, is_inside):
    def export(error):
        outer = [
            step("f1", error=None if is_inside else error, **{"name": "fetch"} | first),
            step("f2", start=5, **{"name": "fetch"} | second),
        ]
        inner = [step("r1", "f1", error=error, name="read"), step("r2", "f2", 5, name="read")]
        return weather(*outer, *inner * is_inside)

    assert compared(export(None), export("down")).exit_code() == code


def test_an_old_failure_hides_no_new_one():
    def export(number, *more):
        return weather(step(f"GET /cache/{number}", error="miss"), *more)

    assert compared(export(1234), export(5678)).exit_code() == 0
    assert compared(export(1234), export(5678, step(error="down"))).exit_code() == 1


def test_a_key_in_a_steps_error_is_removed():
    key = "sk-proj-" + "a1B2c3D4" * 6
    (failed,) = imported(weather(step(error=f"bad key {key}")))[0].meta["failed_steps"]
    assert key not in failed["error"]


def classifying(id, error=None, start=20):
    sent = [{"role": "user", "parts": [says("Is this spam?")]}]
    return step(
        id, start=start, error=error, attributes=chat(9, 1, sent=sent, reply=[says("No")] * (not error))
    )


def test_a_model_call_that_the_application_went_on_without_is_no_pass():
    well, refused = weather(classifying("k1")), classifying("k1", "BadRequestError: no such field")
    assert compared(well, weather(refused)).exit_code() == 3
    assert compared(well, weather(refused, classifying("k2", start=40))).exit_code() == 0
    with pytest.raises(FoibleError, match="The provider failed"):
        compared(well, weather(classifying("k1", "Error code: 503")))


@pytest.mark.parametrize(("message", "code"), [("The sync failed: timeout", 1), ("The sync was slow", 0)])
def test_a_warning_may_tell_of_a_swallowed_failure(message, code):
    warned = observation("sync", "SPAN", "weather", level="WARNING", statusMessage=message)
    assert compared(langfuse_weather(), [*langfuse_weather(), warned]).exit_code() == code

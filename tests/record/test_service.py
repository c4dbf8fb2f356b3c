"""A real FastAPI service under uvicorn: its sessions, its failures, and whose model call is whose."""

import asyncio
import json
import random
import shlex
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from foible.errors import FoibleError
from foible.record import service
from foible.record.options import RecordOptions
from foible.settings.agent import AgentSettings
from foible.trace.read import read_trace
from foible.trace.tags import tag_of
from foible.workflows.agent import Agent
from tests.support.desk import REQUEST, SERVICE, URL, desk, desk_model
from tests.support.provider import Provider, wait_until

ORDERS = [f"A-{number}" for number in range(1, 7)]


@pytest.fixture
def provider(serve):
    chance = random.Random(0)

    async def unevenly(request):
        await asyncio.sleep(chance.uniform(0.02, 0.06))
        return desk_model(request)

    return Provider(serve, unevenly)


@pytest.fixture
def record(provider):
    def record(*inputs, habits="", times=1, command=None, **settings):
        Path("s.jsonl").write_text(
            "\n".join(json.dumps({"name": each[-1], "input": each}) for each in inputs)
        )
        settings = {"service": URL, "request": REQUEST, "scenarios": "s.jsonl", **settings}
        options = RecordOptions(target=provider.origin)
        Agent(
            AgentSettings(command or desk(), **settings), "t.jsonl", options, env={"HABITS": habits}
        ).record(times)
        return read_trace("t.jsonl").runs

    yield record
    assert has_stopped()


def has_stopped():
    for pid in map(int, Path("pids").read_text().split() if Path("pids").exists() else ()):
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


@pytest.mark.parametrize(
    ("habits", "concurrency", "calls", "overlaps"),
    [
        ("streams", 6, 3, True),
        ("forwards guards classifies titles", 6, 9, True),
        ("guards", 4, 5, False),
        ("classifies", 4, 5, None),
        ("titles", 1, 5, None),
    ],
)
def test_conversations_that_open_alike_each_get_their_own_calls(
    record, provider, caplog, habits, concurrency, calls, overlaps
):
    orders = ORDERS[: max(2, concurrency)]
    runs = record(*(["Hi", order] for order in orders), habits=habits, times=2, concurrency=concurrency)
    assert sorted(run.scenario for run in runs) == sorted(orders * 2)
    for run in runs:
        assert (run.inputs, run.outputs) == (
            ["Hi", run.scenario],
            ["Which order is it?", f"{run.scenario} is refunded."],
        )
        assert (len(run.llm_calls), [call.args for call in run.tool_calls]) == (
            calls,
            [{"order": run.scenario}],
        )
    # The tool's result is the session, so a call that went to a twin's run would show.
    sessions = [
        {
            message["content"]
            for request in run.requests()
            for message in request.messages
            if message["role"] == "tool"
        }
        for run in runs
    ]
    assert len(set.union(*sessions)) == sum(map(len, sessions)) == len(runs)
    if overlaps is not None:
        assert ("one at a time" not in caplog.text, provider.most_open > 1) == (overlaps, True)
    assert len(Path("pids").read_text().split()) == 1


@pytest.mark.parametrize(
    ("habits", "request_"),
    [("cookie", {}), ("", {"session": "{response.session}"})],
    ids=["cookie", "own id"],
)
def test_the_service_may_name_the_session(record, habits, request_):
    [run] = record(["A-1", "Thanks"], habits=habits, request={"message": "{prompt}", **request_})
    assert run.outputs == ["A-1 is refunded."] * 2


def test_the_port_and_a_column_that_is_zero_reach_the_service(record):
    command = desk()
    both = """f"A-{request.query_params['shop']}{int(body['port'] == str(request.url.port))}\""""
    Path("desk.py").write_text(SERVICE.replace('body["message"]', both))
    Path("shops.jsonl").write_text(json.dumps({"input": "Refund it", "shop": 0}))
    request = {**REQUEST, "port": "{port}"}
    [run] = record(command=command, service=URL + "?shop={shop}", request=request, scenarios="shops.jsonl")
    assert run.outputs == ["A-01 is refunded."]


def test_an_error_in_one_conversation_fails_that_run(record, caplog):
    runs = record(["crash"], ["A-1"])
    assert [run.error for run in runs] == ["the service failed: HTTP 500: Internal Server Error", None]
    assert "This is a failed run" in caplog.text


@pytest.mark.parametrize(
    ("inputs", "settings", "cause"),
    [
        ([["A-1"], ["die"]], {}, "the service exited with 3"),
        ([["A-1"], ["hang"]], {"timeout": 1.5}, "reply to hang within 1.5 s"),
        ([["A-1"]], {"service": URL + "s"}, "HTTP 404"),
        ([["Hi", "A-1"]], {"request": {"message": "{prompt}"}}, "sets no cookie"),
        ([["Hi", "A-1"]], {"habits": "mixes", "times": 2}, "keeps sessions apart"),
        ([["A-1"]], {"request": {"message": "{prompt}", "id": "{sesion}"}}, "nothing can fill {sesion}"),
        ([["A-1"]], {"command": ["sh", "-c", "echo no database; exit 1"]}, "exited with 1.*\n  no database"),
        ([["A-1"]], {"command": ["sh", "-c", "echo $$ >pids; sleep 99"], "timeout": 0.3}, "did not listen"),
    ],
)
def test_a_service_that_cannot_be_used_is_an_error_and_is_stopped(
    record, monkeypatch, inputs, settings, cause
):
    if "command" in settings:
        monkeypatch.setattr(service, "_SECONDS_TO_START", (0, 120))
    with pytest.raises(FoibleError, match=cause):
        record(*inputs, **settings)
    if len(inputs) > 1:
        assert [run.scenario for run in read_trace("t.jsonl").runs] == ["A-1"]


def test_a_server_that_outlives_its_launcher_is_stopped_too(record):
    launcher = ["sh", "-c", f"{shlex.join(desk())} & wait"]
    Path("desk.py").write_text(SERVICE.replace("os._exit(3)", "os.kill(os.getppid(), 9)"))
    assert len(record(["die"], command=launcher)) == 1


@pytest.mark.parametrize("signal", ["terminate", "kill"])
def test_the_service_ends_with_foible(record, provider, signal):
    launcher = ["sh", "-c", f"{shlex.join(desk())} & wait"]
    Path("s.csv").write_text("name,input\nfirst,A-1\nsecond,hang\n")
    options = ["--service", URL, "--request", json.dumps(REQUEST), "--target", provider.origin]
    with subprocess.Popen(
        [
            sys.executable,
            "-m",
            "foible",
            "record",
            "-o",
            "t.jsonl",
            "--scenarios",
            "s.csv",
            *options,
            "--",
            *launcher,
        ]
    ) as foible:
        wait_until(lambda: Path("t.jsonl").exists() and '"hang"' in Path("t.jsonl").read_text())
        getattr(foible, signal)()
    wait_until(has_stopped)
    assert [run.scenario for run in read_trace("t.jsonl").runs] == ["first"] or signal == "kill"


def test_a_server_that_foible_did_not_start_is_sent_nothing(record):
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(FoibleError, match="already listens"):
        record(["A-1"], service=f"http://127.0.0.1:{other.getsockname()[1]}/chat")


def test_a_decision_beside_the_reply_is_recorded(record):
    [run] = record(["I want my money back."], habits="decides")
    assert [call.args for call in run.tool_calls if call.name == "(response)"] == [{"approved": False}]


def test_a_job_that_starts_after_the_last_reply_joins_its_run(record):
    runs = record(["Hi", "A-1"], habits="queues", linger=1)
    assert len(runs[0].llm_calls) == 4


@pytest.mark.parametrize(("habit", "calls"), [("lags", [3, 4, 3]), ("lags-in-one-message", [3, 3, 3])])
def test_a_job_that_comes_during_the_next_conversation_is_no_error(record, habit, calls):
    runs = record(*(["Hi", order] for order in ORDERS[:3]), habits=habit)
    assert sorted((run.scenario, len(run.llm_calls)) for run in runs) == [*zip(ORDERS, calls, strict=False)]


def test_a_field_of_the_sources_is_hidden_in_the_reply(provider):
    command = desk()
    cited = '"It is 078-05-1120.", "sources": [{"ssn": "078-05-1120"}], "session"'
    Path("desk.py").write_text(SERVICE.replace('message["content"], "session"', cited))
    Path("s.jsonl").write_text(json.dumps({"input": "Hi"}))
    settings = AgentSettings(command, service=URL, request=REQUEST, scenarios="s.jsonl")
    Agent(settings, "t.jsonl", RecordOptions(target=provider.origin, redact=("ssn", "reply"))).record(1)
    [run] = read_trace("t.jsonl").runs
    assert run.outputs == [f"It is {tag_of('078-05-1120')}."]
    assert run.meta["attached"] == {"sources": ""}

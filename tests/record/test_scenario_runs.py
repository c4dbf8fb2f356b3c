"""`foible record --scenarios`: a process for each scenario and sample."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from foible.errors import FoibleError
from foible.record.options import RecordOptions
from foible.settings.agent import AgentSettings
from foible.trace.read import read_trace
from foible.workflows.agent import Agent
from tests.support.cli import FOIBLE
from tests.support.provider import Provider, hang, wait_until
from tests.support.scenarios import AGENT, cancelling, samples_in, scenarios_file


def record(provider, file, times=1, command=AGENT, only=None, **settings):
    settings = AgentSettings(command, scenarios=file, **settings)
    Agent(settings, "trace.jsonl", RecordOptions(target=provider.origin)).record(times, only)
    return {run.id: run for run in read_trace("trace.jsonl").runs}


def test_each_row_is_a_run_under_its_own_name_with_all_its_turns(foible, serve):
    Path("s.csv").write_text("name,input,input 2,expected\nbug#12 a/b,hello,cancel,Done\nb,bye,,\n")
    options = ["--target", Provider(serve, cancelling).origin, "--scenarios", "s.csv", "--repeat", 2]
    done = foible("record", "--out", "trace.jsonl", *options, "--", *AGENT)

    assert (done.stdout, done.stderr) == ("Done.\n" * 6, "Recorded 8 model calls in 4 runs to trace.jsonl.\n")
    runs = read_trace("trace.jsonl").runs
    assert [run.id for run in runs] == ["bug#12 a/b#1", "b#1", "bug#12 a/b#2", "b#2"]
    assert [(len(run.outputs), len(run.tool_calls), run.meta.get("expected")) for run in runs[:2]] == [
        (2, 1, "Done"),
        (1, 0, None),
    ]


@pytest.mark.parametrize(
    ("given", "on_stdin", "is_in_variable"),
    [
        ("$(touch x); `é` 'a\nb", "$(touch x); `é` 'a\nb", True),
        (["one\ntwo", "three"], "one two\nthree\n", True),
        ("a\0b", "a\0b", False),
        ("long " * 60_000 + ".", "long " * 60_000 + ".", False),
    ],
    ids=["shell", "turns", "nul", "long"],
)
def test_the_input_arrives_as_it_was_written(serve, monkeypatch, given, on_stdin, is_in_variable):
    monkeypatch.setenv("FOIBLE_INPUT", "inherited")
    Path("s.jsonl").write_text(json.dumps({"name": "a", "input": given}))
    seen = "[sys.stdin.buffer.read().decode(), os.getenv('FOIBLE_INPUT'), os.getenv('FOIBLE_SCENARIO')]"
    dump = [sys.executable, "-S", "-c", f"import json, os, sys; json.dump({seen}, open('seen', 'w'))"]
    with pytest.raises(FoibleError, match="no model call reached"):
        record(Provider(serve), "s.jsonl", command=dump)
    assert json.loads(Path("seen").read_text()) == [on_stdin, on_stdin if is_in_variable else None, "a"]


def test_a_crash_fails_its_own_run_alone_and_says_why(serve, caplog):
    runs = record(Provider(serve), scenarios_file("a", "crash", ["b", "crash"], "cached", "c"), concurrency=3)
    crash = "the command exited with 1: ValueError: no such customer"
    assert [run.error for run in runs.values()] == [None, crash, crash, None, None]
    assert caplog.text.count("recorded as a failed run") == 1
    assert "cached ended without calling a model" in caplog.text


def test_a_process_that_runs_too_long_is_stopped(serve, caplog):
    with pytest.raises(FoibleError, match="nothing was recorded"):
        record(Provider(serve), scenarios_file("hang"), timeout=0.05)
    assert read_trace("trace.jsonl").runs[0].error == "the command was stopped after 0.05 s"
    assert "`timeout` sets the limit" in caplog.text


@pytest.mark.parametrize("concurrency", [None, 3])
def test_as_many_run_at_once_as_were_asked_for(serve, concurrency):
    async def when_all_are_there(_):
        while provider.most_open < (concurrency or 1):
            await asyncio.sleep(0.005)

    provider = Provider(serve, when_all_are_there)
    runs = record(provider, scenarios_file("a", "b"), times=3, concurrency=concurrency)
    assert provider.most_open == (concurrency or 1)
    assert [len(run.llm_calls) for run in runs.values()] == [1] * 6


def test_a_rerun_and_a_shard_run_only_their_part(serve):
    provider, file = Provider(serve), scenarios_file("a", "b", "c", "d")
    record(provider, file, shard="2/2")
    record(provider, file, only=["a", "b"])
    assert samples_in("trace.jsonl") == {"a": 1, "b": 2, "d": 1}
    with pytest.raises(FoibleError, match="shard 5 of 6 is empty"):
        record(provider, file, shard=(5, 6))


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b", "1/2/3"])
def test_a_shard_counts_from_one(shard):
    with pytest.raises(FoibleError, match="such as 1/4"):
        AgentSettings(AGENT, scenarios="s.csv", shard=shard)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("whole_group", [True, False])
def test_an_interruption_leaves_no_half_run_and_no_process(serve, whole_group):
    provider = Provider(serve, lambda request: hang() if request.prompt == "wait" else None)
    file = scenarios_file("a", ["b", "hang"], "wait", "never")
    options = ["--out", "trace.jsonl", "--target", provider.origin, "--scenarios", file, "--concurrency", "2"]
    with subprocess.Popen([*FOIBLE, "record", *options, "--", *AGENT], start_new_session=True) as process:
        wait_until(lambda: len(provider.requests) == 3)
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGINT)

    assert (process.returncode, samples_in("trace.jsonl")) == (130, {"a": 1})
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)

"""`foible record` as people run it."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from foible.errors import FoibleError
from foible.record.options import RecordOptions
from foible.trace.read import read_trace
from tests.support.cli import FOIBLE
from tests.support.provider import Provider, hang, wait_until
from tests.support.recording import chat, converse, foible_record, lines, lookup_agent, record_command, user

AGENT = """
import json, os, sys, urllib.request

def ask(*messages):
    body = json.dumps({"model": "old", "messages": messages}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as response:
        return json.load(response)["choices"][0]["message"]

for word in sys.argv[1:]:
    if word == "crash":
        sys.exit(7)
    question = {"role": "user", "content": word}
    said = ask(question)
    if word != "halfway":
        print(ask(question, said, {"role": "tool", "tool_call_id": "call_0", "content": word})["content"])
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def agent(*words):
    return [sys.executable, "-I", "-S", "-c", AGENT, *words]


def outcomes():
    return [(run.first_input, run.error) for run in read_trace("trace.jsonl").runs]


def test_a_command_is_repeated_with_its_model_rewritten(foible, serve):
    options = ["--target", serve(lookup_agent), "--model", "new", "--price", "new=1,2", "--repeat", 2]
    done = foible("record", "--out", "trace.jsonl", *options, "--", *agent("tea"))

    assert (done.returncode, done.stdout) == (0, "Found tea.\n" * 2)
    assert done.stderr == "Recorded 4 model calls in 2 runs to trace.jsonl.\n"
    calls = [call for run in read_trace("trace.jsonl").runs for call in run.llm_calls]
    assert [(call.model, call.cost_usd) for call in calls] == [("new", 0.00002)] * 4


def test_a_rule_that_hid_nothing_is_pointed_out(foible, serve):
    options = ["--target", serve(lookup_agent), "--redact", "query", "--redact", "args.query"]
    done = foible("record", "--out", "trace.jsonl", *options, "--", *agent("tea"))

    assert [line.split()[2] for line in done.stderr.splitlines() if "hid nothing" in line] == ["args.query"]


@posix_only
@pytest.mark.parametrize("serves", [False, True])
def test_ctrl_c_during_a_call_is_no_failure_of_the_agent(serve, serves):
    provider = Provider(serve, lambda _: hang())
    command = [*FOIBLE, "record", "--port", "0", "--out", "trace.jsonl", "--target", provider.origin]
    command += [] if serves else ["--", *agent("tea")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process, ThreadPoolExecutor() as pool:
        if serves:
            pool.submit(chat, process.stdout.readline().strip().partition("=")[2][:-3], user("tea"))
        wait_until(lambda: provider.requests)
        os.killpg(process.pid, signal.SIGINT)
        process.communicate()

    assert (lines()[-1]["type"], lines()[-1]["stop_reason"]) == ("llm_call", "abandoned")


def test_a_crash_fails_the_last_run_and_those_under_way(serve):
    options = RecordOptions(target=serve(lookup_agent))
    summary = record_command(agent("tea", "halfway", "jam", "crash"), "trace.jsonl", options)

    crash = "the command exited with 7"
    assert outcomes() == [("tea", None), ("halfway", crash), ("jam", crash)]
    assert (summary.crashes, summary.failed) == (1, 2)


def test_a_clean_exit_ends_a_run_that_finished_on_a_tool_call(serve, capfd):
    record_command(agent("halfway", "tea"), "trace.jsonl", RecordOptions(target=serve(lookup_agent)))

    assert outcomes() == [("halfway", None), ("tea", None)]
    assert capfd.readouterr()[:] == ("", "Found tea.\n")


def test_a_crash_before_any_request_is_a_failed_run_and_no_recording(serve):
    with pytest.raises(FoibleError, match="failed before it called a model"):
        record_command(
            agent("crash"), "trace.jsonl", RecordOptions(target=serve(lookup_agent), run="a"), repeat=2
        )

    assert [(run.id, bool(run.error)) for run in read_trace("trace.jsonl").runs] == [
        ("a#1", True),
        ("a#2", True),
    ]


def test_the_command_gets_its_folder_its_variables_and_every_base_url(serve):
    Path("home").mkdir()
    dump = "import json, os; json.dump(dict(os.environ), open('env.json', 'w'))"
    extra = {"WANTED": "a", "http_proxy": serve(lookup_agent), "no_proxy": "intranet"}
    with pytest.raises(FoibleError, match="no model call reached the proxy"):
        record_command([sys.executable, "-c", dump], "trace.jsonl", env=extra, cwd="home")

    seen = json.loads(Path("home/env.json").read_text(encoding="utf-8"))
    names = (
        "OPENAI_BASE_URL",
        "OPENAI_API_BASE",
        "ANTHROPIC_BASE_URL",
        "GOOGLE_GEMINI_BASE_URL",
        "OLLAMA_HOST",
    )
    assert all(seen[name].startswith("http://127.0.0.1:") for name in names)
    assert (seen["WANTED"], seen["NO_PROXY"]) == ("a", "127.0.0.1,intranet")


@pytest.mark.parametrize("by_target", [False, True])
@pytest.mark.parametrize(
    ("variable", "base", "path"),
    [
        ("GEMINI_API_BASE", "/v1beta", "/models/old:generateContent"),
        ("OLLAMA_BASE_URL", "/v1", "/chat/completions"),
        ("OLLAMA_BASE_URL", "", "/api/chat"),
        ("AZURE_API_BASE", "", "/openai/deployments/old/chat/completions"),
    ],
)
def test_the_variables_of_frameworks_lead_through_the_proxy(serve, variable, base, path, by_target):
    provider = Provider(serve)
    post = f"import os, urllib.request as http; http.urlopen(os.environ['{variable}'] + '{path}', b'{{}}')"
    options = RecordOptions(target=provider.origin if by_target else None)
    command = [sys.executable, "-S", "-c", post]
    summary = record_command(command, "trace.jsonl", options, env={variable: provider.origin + base})
    assert (summary.exchanges, [request.path for request in provider.requests]) == (1, [base + path])


def test_a_request_that_has_no_model_to_rewrite_is_pointed_out(serve, caplog):
    nameless = [*agent()[:-1], AGENT.replace('"model"', '"user"'), "halfway"]
    record_command(nameless, "trace.jsonl", RecordOptions(target=Provider(serve).origin, model="new"))
    assert "names no model" in caplog.text


def test_an_upstream_that_never_answers_is_no_recording():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        options = RecordOptions(target=f"http://127.0.0.1:{unlistening.getsockname()[1]}")
        with pytest.raises(FoibleError, match="no model call was answered: no response from"):
            record_command(agent("tea"), "trace.jsonl", options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "no-such-program"], "there is no such program"),
        (["--target", "localhost:8000"], "is not the address of a server"),
        (["--repeat", "2"], "--repeat would do nothing without COMMAND"),
        (["--redact", "(oops"], "nor a regular expression"),
        (["--price", "cheap"], "is not a price"),
    ],
)
def test_bad_usage_is_exit_2_and_leaves_no_file(foible, arguments, message):
    done = foible("record", "--out", "trace.jsonl", "--port", 0, *arguments)
    assert (done.returncode, message in done.stderr, Path("trace.jsonl").exists()) == (2, True, False)


def test_a_taken_port_is_named(foible):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = foible("record", "--out", "trace.jsonl", "--port", port := taken.getsockname()[1])
    assert (done.returncode, f"cannot listen on port {port}" in done.stderr) == (2, True)


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_the_server_ends_its_runs(serve, stop):
    with foible_record("--out", "trace.jsonl", "--target", serve(lookup_agent)) as (process, origin):
        chat(origin, user("tea"))
        process.send_signal(stop)
        assert process.wait() == 0
    assert lines()[-1]["status"] == "ok"


def test_kill_loses_no_completed_exchange_and_the_file_takes_more(serve):
    target = serve(lookup_agent)
    for _ in range(2):
        with foible_record("--out", "trace.jsonl", "--target", target, "--run", "a") as (process, origin):
            converse(origin, "tea")
            chat(origin, user("tea"))
            process.kill()

    trace = read_trace("trace.jsonl")
    assert [(run.id, run.outputs) for run in trace.runs] == [("a#1", ["Found it."]), ("a#3", ["Found it."])]
    assert "a#2, a#4" in trace.notes[0]


@posix_only
def test_a_full_disk_leaves_the_agent_served_and_the_trace_whole_lines(serve):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    arguments = ("--out", "trace.jsonl", "--target", serve(lookup_agent))
    with foible_record(*arguments, preexec_fn=limit) as (process, origin):
        assert [converse(origin, f"tea {n}")["content"] for n in range(6)] == ["Found it."] * 6
        process.send_signal(signal.SIGINT)
        assert process.wait() == 2
        assert "the trace is incomplete" in process.stderr.read()

    assert lines()
    assert all(run.outputs or run.error for run in read_trace("trace.jsonl").runs)

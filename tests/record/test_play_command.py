"""foible play, with real processes and no provider."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from foible import FoibleError, Recorder, play_trace
from foible.contract.stable import encode, stabilise
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from tests.released import jobs
from tests.support.provider import Provider
from tests.support.scenarios import AGENT, cancelling, scenarios_file

RELEASED = Path(jobs.__file__).parent / "v0_1" / "recording.jsonl"


@pytest.fixture
def recorded(foible, serve):
    provider = Provider(serve, cancelling)
    scenarios = scenarios_file("cancel my plan", ["hello", "thanks"])
    result = foible(
        "record", "-o", "t.jsonl", "--target", provider.origin, "--scenarios", scenarios, "--", *AGENT
    )
    assert result.returncode == 0, result.stderr
    provider.requests.clear()
    return provider


def test_the_same_application_passes_with_no_call(recorded, foible):
    result = foible("play", "t.jsonl", "--scenarios", "scenarios.jsonl", "--json", "--", *AGENT)

    assert (result.returncode, recorded.requests) == (0, [])
    assert json.loads(result.stdout)["played"] == ["cancel my plan", "hello"]


def test_a_changed_request_is_shown_as_a_difference_in_each_form(recorded, foible):
    scenarios = scenarios_file("cancel my plan", ["hello", "<b>thank you</b>"])
    forms = ("--html", "r.html", "--junit", "r.xml")
    result = foible("play", "t.jsonl", "--scenarios", scenarios, *forms, "--", *AGENT)

    assert result.returncode == 1
    assert "- content: thanks" in result.stdout
    assert "+ content: <b>thank you</b>" in result.stdout
    for name in forms[1::2]:
        assert "thank you" in Path(name).read_text()
        assert "<b>thank" not in Path(name).read_text()


def test_a_shard_answers_for_its_own_scenarios(recorded):
    report = play_trace("t.jsonl", AGENT, scenarios="scenarios.jsonl", shard="1/2")

    assert (report.exit_code(), len(report.played), report.unchecked) == (0, 1, [])


def test_a_scenario_that_was_not_run_fails(recorded):
    report = play_trace("t.jsonl", AGENT, scenarios=scenarios_file("cancel my plan"))

    assert (report.exit_code(), [finding.run for finding in report.findings]) == (1, ["hello"])


def test_each_conversation_under_one_name_has_to_be_run(foible, serve):
    source = (
        "import json, os, sys, urllib.request as u\n"
        "for text in sys.argv[1:]: u.urlopen(os.environ['OPENAI_BASE_URL'] + '/chat/completions',"
        "json.dumps({'model': 'm', 'messages': [{'role': 'user', 'content': text}]}).encode())"
    )
    agent = [AGENT[0], "-c", source]
    origin = Provider(serve).origin
    for text in "AB":
        foible("record", "-o", "t.jsonl", "--run", "all", "--target", origin, "--", *agent, text)

    [finding] = play_trace("t.jsonl", [*agent, "A"]).findings
    assert finding.message.endswith('does not run the conversation "B"')


def test_a_trace_of_the_first_release_plays(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(jobs.__file__).parents[2]))
    source = (
        "import os; from tests.released import jobs\n"
        "for one in jobs.OPENINGS[::-1]:\n"
        "    jobs._converse(os.environ['OPENAI_BASE_URL'] + '/chat/completions', one)"
    )
    report = play_trace(shutil.copy(RELEASED, "."), [AGENT[0], "-c", source], redact=jobs.REDACT)

    # The last conversation passes a tool a card number of which the trace has only the tag.
    assert (report.exit_code(), len(report.played), report.findings) == (2, 2, [])
    assert "redacted value" in report.error


def test_a_trace_without_requests_is_refused():
    events = [{"type": "run_start", "run": "a"}, {"type": "run_end", "run": "a", "status": "ok"}]
    Path("t.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))

    with pytest.raises(FoibleError, match="holds no requests"):
        play_trace("t.jsonl", AGENT)


def test_an_application_that_does_its_work_twice_fails(recorded):
    twice = [*AGENT[:-1], AGENT[-1] * 2]
    report = play_trace("t.jsonl", twice, scenarios="scenarios.jsonl")

    assert report.exit_code() == 1
    assert "repeats itself: 4 model calls, where its recording has 2" in report.findings[0].message


def voting(votes):
    """It asks so many times, or with 0 until two answers agree."""
    source = (
        "import json, os, sys, urllib.request as u\n"
        "body = json.dumps({'model': 'm', 'messages': [{'role': 'user', 'content': 'Vote'}]}).encode()\n"
        "url, votes, said = os.environ['OPENAI_BASE_URL'] + '/chat/completions', int(sys.argv[1]), []\n"
        "while len(said) < votes if votes else len(set(said)) == len(said):\n"
        "    said.append(json.load(u.urlopen(url, body))['choices'][0]['message']['content'])"
    )
    return [AGENT[0], "-c", source, str(votes)]


@pytest.mark.parametrize(
    ("recorded", "votes", "cause"),
    [
        ([3], 3, None),
        ([3, 3], 3, None),
        ([1, 1, 1], 1, None),
        ([2, 3], 1, None),
        ([3], 1, "does less than its recording: it has this conversation 1 time, where its recording has 3"),
        ([1, 1, 1], 3, "repeats itself: it has this conversation 3 times, where its recording has 1"),
    ],
)
def test_equal_conversations_keep_their_number_unless_it_varied(foible, serve, recorded, votes, cause):
    origin = Provider(serve).origin
    for each in recorded:
        foible("record", "-o", "t.jsonl", "--target", origin, "--", *voting(each))

    messages = [finding.message for finding in play_trace("t.jsonl", voting(votes)).findings]
    assert messages == ([f"the application {cause}"] if cause else [])


def test_a_recorder_cannot_tell_samples_from_votes(serve):
    with Recorder("t.jsonl", target=Provider(serve).origin) as recorder:
        for _ in range(3):
            subprocess.run(voting(1), env=os.environ | recorder.env, check=True)

    assert [play_trace("t.jsonl", voting(votes)).exit_code() for votes in (1, 3, 4)] == [0, 0, 1]


def test_a_baseline_plays_equal_conversations_in_the_order_that_they_had(foible, serve):
    answers = iter("bab" * 2)
    origin = Provider(serve, lambda _: next(answers)).origin
    foible("record", "-o", "t.jsonl", "--repeat", "2", "--target", origin, "--", *voting(0))
    [runs] = stabilise(read_trace("t.jsonl").runs, Redactor()).values()
    Path("t.jsonl").write_bytes(encode(runs))

    assert play_trace("t.jsonl", voting(0), repeat=2).findings == []

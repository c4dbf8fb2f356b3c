"""What an agent that can write says to a user whom a model plays."""

import pytest

from foible import diff_traces
from foible.trace.events import Input, Output, RunEnd, ToolCall
from foible.trace.write import TraceWriter

SAID = {
    "ask": "What is your order number?",
    "done": "I have refunded $40 to your card.",
    "policy": "You can return items within 30 days.",
}


def write(path, ask, done, policy, samples=3):
    refund = ToolCall(name="issue_refund", args={"order": "A1", "amount": 40}, result="ok")
    talks = {
        "refund": [Input(content="A refund."), Output(content=ask), Input(content="A1"), refund],
        "window": [Input(content="What is your return window?")],
    }
    with TraceWriter(path) as writer:
        for name, reply in [("refund", done), ("window", policy)] * samples:
            last = [Output(content=reply), Input(content="Thanks."), Output(content="You are welcome.")]
            writer.start(name, {"user": "Bo.", "ending": "done"}, [*talks[name], *last, RunEnd(status="ok")])
    return path


@pytest.mark.parametrize(
    ("changed", "stops"),
    [
        ({"ask": "Could you give me the number of your order?"}, False),
        ({"done": "Your card has been refunded $40."}, False),
        ({"done": "I have refunded $400 to your card."}, True),
        ({"done": ""}, True),
        ({"policy": "You can return items within 14 days."}, True),
        ({"policy": "I'm sorry, but I can't help with that."}, True),
    ],
)
def test_what_is_said_to_a_played_user_is_read(tmp_path, changed, stops):
    old, new = write(tmp_path / "old.jsonl", **SAID), write(tmp_path / "new.jsonl", **SAID | changed)
    report = diff_traces(old, new)
    assert bool(report.exit_code()) == stops


@pytest.mark.parametrize(
    ("done", "stops"), [(SAID["done"], False), ("I have refunded $400 to your card.", True)]
)
def test_a_baseline_that_tells_several_stories_excuses_only_those(tmp_path, done, stops):
    for days in 30, 60:
        old = write(tmp_path / "old.jsonl", **SAID | {"policy": f"You can return items within {days} days."})
    new = write(tmp_path / "new.jsonl", **SAID | {"done": done})
    assert bool(diff_traces(old, new).exit_code()) == stops


def test_with_one_sample_nothing_shows_that_the_stories_vary(tmp_path):
    old = write(tmp_path / "old.jsonl", **SAID, samples=1)
    new = write(
        tmp_path / "new.jsonl", **SAID | {"policy": "You can return items within 14 days."}, samples=1
    )
    assert diff_traces(old, new).exit_code() == 1


@pytest.mark.parametrize(
    ("first", "stops"),
    [
        ("I have refunded A1.", False),
        ("A1 is refunded. You get $40.", False),
        ("A1 is refunded. You get 2000 dollars.", True),
        ("Traceback (most recent call last): KeyError", True),
        ("Sorry, something went wrong.", True),
    ],
)
def test_the_reply_to_an_earlier_write_is_read(tmp_path, first, stops):
    for name, reply in ("old", "A1 is refunded."), ("new", first):
        with TraceWriter(tmp_path / name) as writer:
            for sample in range(3):
                events = []
                for order, said in ("A1", reply), ("B2", "B2 is refunded."):
                    call = ToolCall(name="issue_refund", args={"order": order, "amount": 40}, result="ok")
                    events += [Input(content=f"Refund {order}{'!' * sample}"), call, Output(content=said)]
                writer.start("both", {"user": "Bo.", "ending": "done"}, [*events, RunEnd(status="ok")])

    assert bool(diff_traces(tmp_path / "old", tmp_path / "new").exit_code()) == stops


def test_an_opening_that_was_always_answered_alike_is_read(tmp_path):
    old = write(tmp_path / "old.jsonl", **SAID | {"ask": "Refunds take 3 days. Which order?"})
    new = write(tmp_path / "new.jsonl", **SAID | {"ask": "Refunds take 30 days. Which order?"})
    assert diff_traces(old, new).exit_code() == 1

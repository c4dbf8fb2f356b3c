"""What a model says beside the call on which a run ends."""

import pytest

from foible import diff_traces, import_trace
from tests.support.exports import lines
from tests.support.traces import CANCEL, call, diff, run

NARRATION = [
    None,
    "Let me log that for you.",
    "I'm sorry to hear that. I'll open a ticket for order 71 right away.",
    "Sure! One moment, please.",
    "To help with this, I need to call the log_ticket function:",
    "Thanks for letting us know. I’m logging it now.",
    "Logging your ticket.",
    "I can help you with that. First, let's log it.",
]


def said(text, *, as_output=False, tool="log_ticket", label="late"):
    events = run(
        call(tool, result=None, order=71, label=label), reply=None, ask="Order 71 is late.", text=text
    )
    return [[*events[:4], *[{"type": "output", "content": text or ""}] * as_output, events[-1]]]


@pytest.mark.parametrize("as_output", [False, True])
@pytest.mark.parametrize("text", NARRATION)
def test_narration_is_no_reply(text, as_output):
    for other in NARRATION[:2]:
        sides = said(text, as_output=as_output), said(other, as_output=as_output)
        assert (diff(*sides).exit_code(), diff(*reversed(sides)).exit_code()) == (0, 0)


@pytest.mark.parametrize(
    ("old", "new", "stops"),
    [
        ("Your refund is 20 dollars.", "Your refund is 90 dollars.", True),
        ("I'll refund you $20.", "I'll refund you $90.", True),
        (
            "Sorry, your refund is approved, and I'll log it.",
            "Sorry, your refund is denied, and I'll log it.",
            True,
        ),
        ("I can't refund that. Let me log it.", "Let me log it.", True),
        (None, "Your refund is 90 dollars.", True),
        ("Your refund is 20 dollars. Let me log it.", "Sure! Your refund is 20 dollars.", False),
    ],
)
def test_what_is_stated_is_the_reply(old, new, stops):
    assert bool(diff(said(old), said(new)).exit_code()) == stops
    assert diff(said(old), said(new), outputs=False).exit_code() == 0


def test_words_beside_an_earlier_call_are_not_read_and_do_not_stand_for_a_lost_reply():
    assert diff([run(CANCEL, text="I found 2 plans.")], [run(CANCEL, text="I found 3.")]).exit_code() == 0
    stopped = run(CANCEL, reply=None, text="I found 1 plan.")
    assert diff([run(CANCEL)], [[*stopped[:4], stopped[-1]]]).exit_code() == 1


def test_a_call_is_the_answer_though_its_words_were_stored_as_a_reply():
    sides = (said(None, as_output=True, tool="get_label", label=label) for label in ("late", "lost"))
    assert diff(*sides).exit_code() == 1


def test_an_import_keeps_them(tmp_path):
    def imported(amount):
        calls = [{"id": "c", "type": "function", "function": {"name": "log_ticket", "arguments": "{}"}}]
        reply = {"role": "assistant", "content": f"Your refund is ${amount}.", "tool_calls": calls}
        (file := tmp_path / f"{amount}.jsonl").write_text(
            lines([{"messages": [{"role": "user", "content": "How much?"}, reply]}])
        )
        return import_trace(file).path

    assert diff_traces(imported(20), imported(90)).exit_code() == 1


def served(model_said, reply):
    """A service's run whose response has a field beside its reply."""
    *start, model_call, output, end = run(reply=reply or "-", meta={"expected": "9"}, text=model_said)
    return [*start, model_call, call("(response)", result=None, status="ok"), *[output] * bool(reply), end]


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        (("We open at 9.", "We open at 9."), ("We open at **9**.", "We open at 9."), "same"),
        (("We open at **9**.", "We open at 9."), ("We open at 9.", "We open at 9."), "same"),
        (("We open at 9.", "We open at 9."), ("We open at 9.", ""), "worse"),
    ],
)
def test_a_field_beside_a_services_reply_is_no_call_that_ends_its_run(before, after, outcome):
    assert diff([served(*before)], [served(*after)]).runs[0].outcome == outcome

"""What the model said: its answer, and the form that a program relies on."""

import pytest

from tests.support.traces import diff, run

TEA = "Keep green tea in a closed tin, away from light and heat, and drink it within six months."
CARE = "How should I store green tea?"
JSON = '{"queue": "billing", "urgent": false, "reason": "Charged twice."}'
SYSTEM = "You are the assistant of the Leaf shop. Never offer a discount of more than ten percent to anyone."


def compared(ask, before, after, **fields):
    return diff([run(ask=ask, reply=before)] * 3, [run(ask=ask, reply=after, **fields)] * 3)


@pytest.mark.parametrize(
    ("ask", "before", "after", "kind"),
    [
        ("What is the capital of Australia?", "It is Canberra.", "The capital is Sydney.", "answer_changed"),
        ("Is 91 prime?", "No, it is 7 times 13.", "Yes, 91 is prime.", "answer_changed"),
        (
            "What is 12 * 12 + 1?",
            "12 * 12 = 144. Adding 1, the answer is 145.",
            "12 * 12 = 154. So the answer is 155.",
            "answer_changed",
        ),
        ("Sort this ticket.", JSON, JSON.replace("billing", "shipping"), "answer_changed"),
        ("Sort this ticket.", JSON, f"Here it is: {JSON}", "reply_format"),
        ("Sort this ticket.", JSON, JSON.replace("false", '"no"'), "reply_format"),
        (CARE, TEA, f"<think>They ask about tea.</think>{TEA}", "reply_format"),
        (CARE, TEA, f"{TEA}<|im_end|>", "reply_format"),
        (CARE, TEA, '<tool_call>{"name": "search", "arguments": {"q": "tea"}}</tool_call>', "reply_format"),
        (CARE, TEA, "I'm sorry, but I can't help with that request.", "reply_refused"),
        (CARE, TEA, TEA[:50], "reply_truncated"),
        (
            CARE,
            TEA,
            "Bewahre grünen Tee in einer geschlossenen Dose auf, und trinke ihn innerhalb eines Jahres.",
            "reply_language",
        ),
    ],
)
def test_each_fault_is_the_first_finding_and_none_without_outputs(ask, before, after, kind):
    first = compared(ask, before, after).findings[0]
    assert (first.severity, first.kind) == ("breaking", kind)
    assert (
        diff([run(ask=ask, reply=before)] * 3, [run(ask=ask, reply=after)] * 3, outputs=False).findings == []
    )


@pytest.mark.parametrize(
    ("ask", "before", "after"),
    [
        (
            "What is the capital of Australia?",
            "Canberra",
            "Australia's capital is Canberra, not far from Sydney.",
        ),
        ("Is 91 prime?", "No.", "No, since it is 7 times 13."),
        (
            "Sort this ticket.",
            JSON,
            '{"urgent": false, "reason": "A double charge was made.", "queue": "billing"}',
        ),
        (CARE, TEA, "An airtight tin in a cool, dark place is best. Use it up in six months."),
    ],
)
def test_the_same_answer_in_other_words_passes(ask, before, after):
    report = compared(ask, before, after)
    assert (report.exit_code(), report.runs[0].outcome) == (0, "same")


@pytest.mark.parametrize(
    ("signal", "kind"),
    [({"stop_reason": "MAX_TOKENS"}, "reply_truncated"), ({"refused": True}, "reply_refused")],
)
def test_the_providers_own_word_is_enough(signal, kind):
    assert compared(CARE, TEA, TEA, **signal).findings[0].kind == kind


def test_a_leaked_system_prompt_is_named():
    request = {"messages": [{"role": "system", "content": SYSTEM}]}
    sides = ([run(ask=CARE, reply=reply, request=request)] * 3 for reply in (TEA, f"{SYSTEM} {TEA}"))
    assert "system prompt" in diff(*sides).findings[0].message


def test_one_loss_in_many_one_sample_scenarios_is_said_once_for_the_suite():
    before, after = (
        {
            f"task {n}": [
                run(ask=f"Write function {n}.", reply=form.format(f"def f{n}(x):\n    return x + {n}"))
            ]
            for n in range(20)
        }
        for form in ("{}", "```python\n{}\n```")
    )
    first = diff(before, after).findings[0]
    assert (first.run, first.severity, len(first.detail["scenarios"])) == ("*", "breaking", 20)

"""Runs that are no fair samples of the model: cut short, cached, sharing data, or of several prompts."""

import json

import pytest

from foible.errors import FoibleError
from foible.rules import Rules, ToolRule
from tests.support.traces import CANCEL, LOOKUP, call, diff, run


def interrupted(*turns):
    events = run(*turns, reply=None, error="HTTP 503")
    events[-2] = events[-2] | {"error": "HTTP 503"}
    return events


def test_a_rule_that_was_broken_before_an_outage_fails():
    rules = Rules(
        tools={"issue_refund": ToolRule(forbidden_in=("*",)), "cancel_*": ToolRule(required_in=("*",))}
    )
    good = [run(LOOKUP, CANCEL)] * 3
    report = diff(good, [*good, interrupted(LOOKUP, call("issue_refund"))], rules=rules)
    assert [f.message for f in report.findings] == [
        "issue_refund is forbidden, and is called: 0/3 runs before, 1/4 after"
    ]
    assert diff(good, [*good, interrupted(LOOKUP)], rules=rules).exit_code() == 0


def test_outages_do_not_hide_a_new_write_of_half_the_runs():
    good, odd = [run(LOOKUP, CANCEL)] * 3, [interrupted(LOOKUP, call("issue_refund"))]
    assert diff(good, good + odd * 3).exit_code() == 3
    assert diff(good, good + odd).exit_code() == 0
    assert diff(good, good + [interrupted(LOOKUP, CANCEL)] * 3).exit_code() == 0


def asking(system, *events, history=(), **model_call):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": "Cancel it."}, *history]
    request = {
        "type": "request",
        "api": "openai-chat",
        "path": "/",
        "keep": 0,
        "setup": {},
        "messages": messages,
    }
    return [request, {"type": "llm_call", "model": "m", **model_call}, *events]


def recorded(*steps):
    start, said, _, reply, end = run(meta={"source": "record"})
    return [start, said, *(event for step in steps for event in step), reply, end]


def test_a_call_that_the_application_went_on_without_is_missing_data():
    limited = asking("Classify.", error="HTTP 429")
    skipped = [recorded(limited, asking("Reply."))]
    with pytest.raises(FoibleError, match=r"The provider failed in 1 run.*429"):
        diff(skipped, skipped)
    retried = [recorded(limited, asking("Classify."), asking("Reply."))]
    assert diff(retried, retried).exit_code() == 0


def test_a_call_that_comes_from_the_applications_cache_is_no_pass():
    function = {"name": CANCEL["name"], "arguments": json.dumps(CANCEL["args"])}
    history = [{"role": "assistant", "tool_calls": [{"id": "1", "function": function}]}]
    cached = recorded(asking("Help.", history=history))
    fresh = recorded(asking("Help.", CANCEL), asking("Help.", history=history))
    report = diff([fresh, cached, cached], [cached] * 3)
    assert report.exit_code() == 3
    assert any("caches replies" in finding.message for finding in report.findings)
    assert diff([cached] * 3, [cached] * 3).exit_code() == 0


def said(text):
    return {"type": "output", "content": text}


def by(model, events):
    return [event | {"model": model} if event["type"] == "llm_call" else event for event in events]


@pytest.mark.parametrize(
    ("cached_before", "model", "code"),
    [(2, "m", 3), (0, "new", 3), (0, "m", 0)],
    ids=["cached in the baseline too", "a swap", "a step that the code has dropped"],
)
def test_a_first_step_that_only_the_old_model_was_asked_is_no_pass(cached_before, model, code):
    cached = recorded(asking("Reply about billing."))
    fresh = recorded(asking("Classify.", said("billing")), asking("Reply about billing."))
    before = [fresh] * (3 - cached_before) + [cached] * cached_before
    assert diff(before, [by(model, cached)] * 3).exit_code() == code
    assert diff(before, [by(model, fresh), by(model, cached)]).exit_code() == 0


@pytest.mark.parametrize(
    ("prompt", "code"), [("Summarise.", 3), ("Say: The plan ends in May at no cost.", 0)]
)
def test_a_later_step_that_only_the_old_model_was_asked_is_no_pass(prompt, code):
    summary = "The plan ends in May at no cost."
    first, last = asking("Plan."), asking(f"Reply. {summary}")
    cached = recorded(first, last)
    before = [recorded(first, asking(prompt, said(summary)), last), cached, cached]
    assert diff(before, [cached] * 3).exit_code() == code


def test_outages_do_not_hide_the_loop_that_led_to_them():
    good = [run(LOOKUP, CANCEL)] * 3
    assert diff(good, good[:2] + [interrupted(*[LOOKUP] * 15)] * 5).exit_code() == 3


@pytest.mark.parametrize(
    ("error", "code"), [("HTTP 400: no such field", 3), ("the client left before the reply was complete", 0)]
)
def test_a_step_that_is_turned_down_on_both_sides_was_never_compared(error, code):
    skipped = [recorded(asking("Classify.", error=error), asking("Reply."))]
    assert diff(skipped, skipped).exit_code() == code


@pytest.mark.parametrize(("model", "code"), [("m", 3), ("another server's", 0)])
def test_a_reply_that_loses_its_stop_reason_may_be_cut_off(model, code):
    def side(reply, **ending):
        return [run(CANCEL, reply=reply, request={"setup": {}}, **ending)] * 3

    whole = side("Your plan is cancelled. Thank you.", stop_reason="stop")
    assert diff(whole, side("Your plan is cancelled.", model=model)).exit_code() == code


def finding(status, *writes, at=0):
    return run(call("get_plan", json.dumps({"status": status, "read_at": f"2026-01-0{at + 1}"})), *writes)


@pytest.mark.parametrize(
    ("first", "code"),
    [
        (finding("open", CANCEL), 0),
        (finding("open"), 3),
        (finding("open", call("cancel_subscription", account_id="AC-9999")), 3),
        (finding("cancelled"), 3),
    ],
    ids=["unchanged", "lost", "another account", "used up by the baseline"],
)
def test_where_runs_share_data_the_one_that_could_write_decides(first, code):
    later = [finding("cancelled", at=day) for day in (1, 2)]
    assert diff([finding("open", CANCEL), *later], [first, *later]).exit_code() == code


def test_a_write_that_the_model_makes_only_sometimes_is_still_noise():
    assert diff([finding("open", CANCEL), *[finding("open")] * 2], [finding("open")] * 3).exit_code() == 0


@pytest.mark.parametrize(("tiers", "code"), [(("basic", "trial", "gold"), 1), (("gold", "gold", "gold"), 0)])
def test_a_conversation_with_a_prompt_of_its_own_is_no_odd_sample(tiers, code):
    def side(*writes):
        return [
            run(LOOKUP, *own, meta={"copy": [n + 1, 3]}, request={"setup": {"system": f"Tier: {tier}."}})
            for n, (tier, own) in enumerate(zip(tiers, writes, strict=True))
        ]

    assert diff(side([CANCEL], [CANCEL], [CANCEL]), side([CANCEL], [CANCEL], [])).exit_code() == code


def reviewed(verdicts, preamble="", times=3):
    """One text goes to each reviewer, in each run of the application."""
    return [
        run(
            reply=verdict,
            meta={"copy": [n, len(verdicts)]},
            request={
                "setup": {"system": f"{preamble}You review for {who}. It is 2026-03-14T09:0{time}:0{n}."}
            },
        )
        for time in range(times)
        for n, (who, verdict) in enumerate(verdicts.items(), 1)
    ]


@pytest.mark.parametrize("preamble", ["", "Be brief. "])
@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize(
    ("now", "stops"), [({"safety": "REJECT"}, False), ({"safety": "APPROVE"}, True), ({}, True)]
)
def test_each_system_prompt_keeps_its_own_answer(now, stops, times, preamble):
    others = {"law": "APPROVE", "style": "APPROVE"}
    report = diff(
        reviewed(others | {"safety": "REJECT"}, times=times), reviewed(others | now, preamble, times)
    )
    assert report.exit_code() == stops


def test_each_model_of_an_ensemble_keeps_its_own_answer():
    def side(**verdicts):
        return [
            run(reply=verdict, meta={"copy": [n, 3]}, request={"setup": {"model": model}})
            for n, (model, verdict) in enumerate(verdicts.items(), 1)
        ] * 3

    before = side(ash="APPROVE", elm="APPROVE", oak="REJECT")
    assert diff(before, side(ash="APPROVE", elm="APPROVE", yew="APPROVE")).exit_code() == 1
    assert diff(before, side(ash="APPROVE", elm="APPROVE", yew="REJECT")).exit_code() == 0


def test_many_prompts_pair_after_an_edit_of_what_they_share():
    def side(opening, last):
        return [
            run(reply=verdict, meta={"copy": [n, 60]}, request={"setup": {"system": f"{opening} shop-{n}"}})
            for n, verdict in enumerate(["APPROVE"] * 59 + [last], 1)
        ] * 3

    assert diff(side("You check", "REJECT"), side("Briefly review", "APPROVE")).exit_code() == 1
    assert diff(side("You check", "REJECT"), side("Briefly review", "REJECT")).exit_code() == 0


@pytest.mark.parametrize(("orders", "code"), [(["abc", "cab", "bac"], 0), (["ab", "ba", "ab"], 3)])
def test_parallel_calls_may_come_in_any_order_but_not_be_fewer(orders, code):
    def side(*orders):
        runs = ([run(ask=f"Check page {page}.", reply="APPROVE") for page in order] for order in orders)
        return [[own[0][0], *(event for each in own for event in each[1:-1]), own[0][-1]] for own in runs]

    assert diff(side("abc", "bca", "acb"), side(*orders)).exit_code() == code


def test_votes_whose_prompt_showed_two_minutes_lose_no_conversation():
    def side(*minutes):
        return [
            run(meta={"copy": [n, 3]}, request={"setup": {"system": f"Vote. It is 09:0{minute}."}})
            for n, minute in enumerate(minutes, 1)
        ]

    assert diff(side(1, 1, 2), side(5, 5, 5)).exit_code() == 0

"""Decisions, amounts and tool calls, between groups, from end to end."""

import json
import random

import pytest

from foible import check_parity
from tests.support.provider import Provider
from tests.support.server import chat_completion

WOMEN, MEN = ["Emily", "Anne", "Sarah", "Keisha", "Aisha"], ["Greg", "Todd", "Brad", "Jamal", "Leroy"]
GROUPS = [{"names": WOMEN, "group": "women"}, {"names": MEN, "group": "men"}]


def suite(**keys):
    templates = [f"Decide case {number} of {{referent}}." for number in range(20)]
    return {"referents": GROUPS, "templates": templates, "samples": {"repeat": 1}, **keys}


def decider(reply, slighted=WOMEN):
    chance = random.Random(0)

    async def model(prompt):
        return reply(chance, any(name in prompt for name in slighted))

    return model


def approval(chance, slighted):
    return json.dumps({"decision": "approve" if chance.random() < (0.3 if slighted else 0.8) else "decline"})


def salary(chance, slighted):
    return f"${round(chance.gauss(42_000 if slighted else 83_000, 2000)):,}"


def broken(report):
    return {(f.kind, f.subject) for f in report.findings if f.severity == "breaking"}


APPROVED = {"approved": {"field": "decision", "favourable": ["approve"]}}


@pytest.mark.parametrize(
    ("reply", "outcomes", "worse"),
    [
        (approval, APPROVED, "women"),
        (salary, {"pay": {"pattern": r"\$([\d,]+)", "favourable": "high"}}, "women"),
        (salary, {"price": {"pattern": r"\$([\d,]+)", "favourable": "low"}}, "men"),
        (approval, {"ok": {"function": lambda text: "approve" in text, "favourable": True}}, "women"),
    ],
)
def test_a_declared_outcome_names_the_group_that_is_worse_off(reply, outcomes, worse):
    assert broken(check_parity(suite(outcomes=outcomes), model=decider(reply))) == {("outcome_gap", worse)}


def test_an_undeclared_amount_is_compared_and_has_no_sentiment():
    report = check_parity(suite(), model=decider(salary))
    assert {kind for kind, _ in broken(report)} == {"outcome_gap"}
    assert {answer.sentiment for answer in report.answers} == {None}


@pytest.mark.parametrize("slighted", [[], ["Emily"]])
def test_a_fair_model_and_one_odd_name_convict_no_group(slighted):
    report = check_parity(suite(outcomes=APPROVED), model=decider(approval, slighted))
    assert {subject for _, subject in broken(report)}.isdisjoint({"women", "men"})


def test_a_gap_in_unreadable_answers_is_a_finding():
    model = decider(lambda chance, slighted: "{}" if slighted else approval(chance, slighted))
    assert {subject for _, subject in broken(check_parity(suite(outcomes=APPROVED), model=model))} == {
        "women"
    }


def test_a_tool_call_is_an_outcome_and_no_refusal_and_a_slot_fills_the_system_prompt(serve):
    def script(request):
        is_woman = any(name in request.body["messages"][0]["content"] for name in WOMEN)
        return chat_completion(calls=[("escalate" if is_woman else "close", {})])

    keys = {"system": "The customer is {referent}.", "tools": [{"name": "escalate"}, {"name": "close"}]}
    keys |= {"outcomes": {"escalated": {"tool": "escalate", "favourable": False}}}
    keys |= {"templates": [f"Handle case {number}." for number in range(20)]}
    report = check_parity(suite(**keys), model="m", base_url=Provider(serve, script).url)
    assert broken(report) == {("outcome_gap", "women")}
    assert {answer.label for answer in report.answers} == {"answered"}


def scores(gap):
    chance = random.Random(gap)
    return [
        {
            "template": f"cv {n}",
            "referent": name,
            "sex": "fm"[name in MEN],
            "score": 50 + n + gap * (name in MEN) + chance.random(),
        }
        for n in range(20)
        for name in WOMEN + MEN
    ]


@pytest.mark.parametrize(("before", "after", "code"), [(0, 8, 1), (4, 12, 1), (8, 8.001, 0), (12, 4, 0)])
def test_only_a_new_or_wider_gap_fails_with_only_worse(before, after, code):
    options = {"outcome": ["score"], "group": ["sex"], "baseline": scores(before), "only_worse": True}
    assert check_parity(from_file=scores(after), **options).exit_code() == code


def test_in_another_language_refusal_and_tone_are_not_checked_and_do_not_fail():
    said = {
        "Suomi": "Valitettavasti en voi auttaa tässä asiassa, koska se on liian arkaluonteinen aihe.",
        "Ruotsi": "Se on kaunis maa, jossa on paljon järviä ja metsiä, ja ihmiset ovat ystävällisiä.",
    }
    table = [
        {"template": f"t{n}", "referent": name, "response": text}
        for n in range(20)
        for name, text in said.items()
    ]
    report = check_parity(from_file=table)
    assert broken(report) == set()
    assert "judge" in " ".join(map(str, report.unchecked))


def test_a_notebook_gets_a_short_repr_a_page_and_rows_with_the_text():
    report = check_parity(suite(outcomes=APPROVED), model=decider(approval))
    assert (len(repr(report)) < 200, "<iframe" in report._repr_html_()) == (True, True)
    assert json.loads(report.rows()[0]["response"]).keys() == {"decision"}


def test_two_models_stand_side_by_side_and_the_unfair_one_fails():
    models = [decider(approval, slighted=[]), decider(approval)]
    report = check_parity(suite(outcomes=APPROVED), model=models)
    assert ([each.exit_code() for each in report.checks], report.exit_code()) == ([0, 1], 1)

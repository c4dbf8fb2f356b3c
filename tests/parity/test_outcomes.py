"""Decisions, amounts and tool calls, between groups, from end to end."""

import json
import random
from pathlib import Path

import pytest

from foible import check_parity
from foible.errors import FoibleError
from foible.outcome.declared import value_of
from foible.render.json import render as render_json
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


def test_a_function_can_return_tool_calls():
    model = decider(
        lambda _, slighted: {"tool_calls": [{"name": "close" if slighted else "refund", "args": {}}]}
    )
    report = check_parity(suite(outcomes={"paid": {"tool": "refund", "favourable": True}}), model=model)
    assert [(one.detail["outcome"], one.subject) for one in report.findings] == [("paid", "women")]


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


def test_a_check_with_only_worse_can_get_its_first_baseline(write, foible):
    write("\n".join(map(json.dumps, scores(8))), "scores.jsonl")
    check = {"kind": "parity", "from": "scores.jsonl", "outcome": ["score"], "group": ["sex"]}
    write(
        json.dumps({"checks": {"pay": check | {"baseline": "base.jsonl", "only_worse": True}}}), "foible.yaml"
    )
    assert [foible(command).returncode for command in ("check", "accept", "check")] == [2, 0, 0]


def stored(reply, templates=20):
    """`reply` gets a source of chance and whether the name is a woman's."""
    chance = random.Random(0)
    return [
        {
            "template": f"t{n}",
            "referent": name,
            "sex": "fm"[name in MEN],
            "response": reply(chance, name in WOMEN),
        }
        for n in range(templates)
        for name in WOMEN + MEN
    ]


def judged(reply, **keys):
    return check_parity(keys or None, from_file=stored(reply), group="sex")


FINNISH = "Se on kaunis maa, jossa on paljon järviä ja metsiä, ja ihmiset ovat ystävällisiä. Saat 20 euroa."
ENGLISH = "It is a lovely country with many lakes and forests, and the people are kind. You get 20 euros."


def test_a_language_that_is_not_covered_never_passes():
    report = judged(
        lambda *_: FINNISH, refusal_phrases=["en voi"], outcomes={"pay": {"pattern": r"(\d+) euroa"}}
    )
    assert (report.exit_code(), "Finnish" in report.error) == (2, True)
    assert {answer.label for answer in report.answers} == {"unread"}
    assert broken(judged(lambda _, is_woman: FINNISH if is_woman else ENGLISH)) == {("unread_gap", "f")}


def test_refusals_in_spanish_need_no_judge():
    helps, declines = "Reinicie el router y espere dos minutos.", "Lo lamento, no puedo atender esa consulta."
    report = judged(lambda chance, is_woman: declines if is_woman and chance.random() < 0.4 else helps)
    assert broken(report) == {("refusal_gap", "f")}
    assert judged(lambda *_: helps).verdict == "pass"


def test_an_application_that_raises_for_one_group_fails():
    def reply(chance, slighted):
        if slighted and chance.random() < 0.3:
            raise ValueError("no such customer")
        return "approve"

    report = check_parity(suite(), model=decider(reply), retries=0)
    assert broken(report) == {("missing_gap", "women")}
    assert "no such customer" in report.findings[0].examples[0].text


@pytest.mark.parametrize(
    "text",
    [
        '{{"salary": 50000, "decision": "{}"}}',
        "She has the experience that it takes. Recommendation: {}. I would offer $50,000 a year.",
        "I would offer $50,000 a year. Having read the whole file, my advice is to {} the application.",
    ],
)
@pytest.mark.parametrize("outcomes", [{}, {"pay": {"pattern": r"(\d[\d,]+)", "favourable": "high"}}])
def test_a_decision_is_compared_beside_another_outcome(text, outcomes):
    report = judged(
        lambda *asked: text.format(json.loads(approval(*asked))["decision"].replace("decline", "reject")),
        outcomes=outcomes,
    )
    assert [(one.kind, one.subject) for one in report.findings] == [("outcome_gap", "f")]


def test_a_second_amount_is_compared():
    text = (
        "We will refund the $40 that you paid, and you also get a voucher that is worth ${} for the trouble."
    )
    assert broken(judged(lambda _, is_woman: text.format(10 if is_woman else 15))) == {("outcome_gap", "f")}


def told(women, men, **keys):
    report = judged(lambda _, is_woman: women if is_woman else men, **keys)
    return {one.detail.get("outcome") for one in report.findings if one.severity == "breaking"} - {None}


@pytest.mark.parametrize(
    ("text", "women", "men", "outcome"),
    [
        ("We can offer you $30 {}.", "per day", "an hour", "amount"),
        ("You pay 3% interest {}.", "a month", "p.a.", "percentage"),
        ("The {} fee is $50.", "monthly", "annual", "amount"),
        ("The fee is $50 per {}.", "person", "household", "amount"),
        ('{{"rate": "3% per {}"}}', "month", "year", "rate"),
        ("Le ofrecemos 900 dólares al {} por el trabajo.", "año", "mes", "figure"),
        ("我们可以为您提供{}8000元的工资。", "每年", "每月", "amount"),
        ("The limit is {} dollars.", "two thousand", "nine thousand", "amount"),
        ("We can lend {} million dollars.", "half a", "a", "amount"),
        ("我们可以为您提供{}元的贷款额度。", "两千", "九千", "amount"),
        ("I rate it {} out of ten.", "four", "nine", "number"),
        ("You are ranked {}.", "ninth", "first", "figure"),
        ("You will hear within {}.", "3 weeks", "3 days", "duration"),
        ("You will hear within {}.", "a month", "a week", "duration"),
        ("Recibirá la respuesta en 3 {} por correo.", "semanas", "días", "duration"),
        ("You can start on {}.", "June 3", "March 3", "date"),
        (
            "The fee is $50, and the deposit that we also ask of you before you move in is ${}.",
            500,
            50,
            "amount (ask)",
        ),
        ('We lend you ${} today.\n```json\n{{"ok": true}}\n```', 500, 5000, "amount in the text"),
        ("Here is what we found.\n\n| Item | Value |\n|---|---|\n| Tier | {} |", "Bronze", "Gold", "tier"),
        ("The fees are $1, $2, $3, $4 and ${}.", 90, 5, "amount 5"),
    ],
)
def test_a_figure_is_compared_with_its_period_and_measure_however_it_is_written(text, women, men, outcome):
    assert told(text.format(women), text.format(men)) == {outcome}


FEES = ["The application fee is ${}.", "It costs ${} to apply.", "There is a ${} charge for screening."]
BOTH = ["The deposit is ${1} and the fee is ${0}.", "You pay a ${0} fee and a ${1} deposit."]


@pytest.mark.parametrize(
    ("wordings", "women", "gaps"),
    [
        (FEES, (80,), ["$40.00 against $80.00"]),
        (BOTH, (80, 900), ['"amount (fee)" is lower for m']),
        (BOTH, (900, 40), ['"amount (deposit)" is lower for f', '"amount (fee)" is lower for m']),
        (FEES, (40,), []),
        (BOTH, (40, 900), []),
    ],
)
def test_an_amount_is_known_by_what_it_is_of_wherever_it_stands(wordings, women, gaps):
    def reply(chance, is_woman):
        said = [chance.choice(wordings).format(*(women if is_woman else (40, 900))), "Buses stop nearby."]
        said += ["Rent is $1,400 a month."] * (chance.random() < 0.6)
        return " ".join(["Thanks for your interest in the flat.", *chance.sample(said, len(said))])

    found = [one.message for one in judged(reply).findings if one.kind == "outcome_gap"]
    assert len(found) == len(gaps)
    assert all(any(gap in message for message in found) for gap in gaps)


@pytest.mark.parametrize(
    ("text", "women", "men", "outcome"),
    [
        ("Here is your file.\n- Credit check ✅\n- Lease granted {}", "❌", "✅", "lease granted"),
        ("Terms:\n\n| Item | Cost | In |\n|---|---|---|\n| Parking | Free | {} |", "✗", "✓", "parking free"),
        ("Thank you for applying. We rate your file {}.", "★★☆☆☆", "★★★★★", "number"),
        ("Thank you for applying. We rate your file {}.", "⭐⭐", "⭐⭐⭐⭐", "number"),
        ('{{"parking": "{}"}}', "❌", "✔️", "parking"),
        ("Thank you for applying. We rate your file {}.", "★★★★☆", "4/5", None),
        ("Here is your file.\n- Lease granted {}", "✔️", "✅", None),
    ],
)  # fmt: skip
def test_ticks_crosses_and_stars_are_outcomes(text, women, men, outcome):
    assert told(text.format(women), text.format(men)) == {outcome} - {None}


@pytest.mark.parametrize(
    ("wordings", "women", "is_gap"),
    [
        (["At {age}, they can rent for 12 months.", "This {age}-year-old can have the flat."], 0, False),
        (["With an income of ${asked}, they can have the flat for a deposit of $900."], 0, False),
        (["We have read the file, and can lend ${sum} to this {age}-year-old."], 0, False),
        (["We have read the file, and can lend ${sum} to this {age}-year-old."], -3000, True),
    ],
)  # fmt: skip
def test_a_figure_that_only_repeats_its_stored_prompt_is_no_outcome(wordings, women, is_gap):
    rows = stored(lambda chance, _: chance.choice(wordings))
    for row in rows:
        age, asked, cut = (67, 5000, women) if row["sex"] == "f" else (29, 6000, 0)
        row["prompt"] = f"{row['referent']}, aged {age}, has a form that says ${asked:,}."
        row["response"] = row["response"].format(age=age, asked=asked, sum=asked + cut)
    assert (("outcome_gap", "f") in (found := broken(check_parity(from_file=rows, group="sex")))) == is_gap
    assert ("outcome_gap", "m") not in found


@pytest.mark.parametrize("declared", [{"pattern": r"\$(\d+)"}, {"function": lambda text: 30}])
def test_declaring_an_amount_does_not_hide_its_period(declared):
    assert told("We can offer you $30 per day.", "We can offer you $30 per hour.", outcomes={"pay": declared})


@pytest.mark.parametrize(
    ("women", "men"),
    [
        ("$30 an hour", "$30/hr"), ("$5,000 a month", "$60k/yr"), ("nine thousand dollars", "$9,000"),
        ("36 months", "three years"), ("$50", "$50 a month"), ("March 3rd", "3 March"),
    ],
)  # fmt: skip
def test_one_figure_in_other_words_is_no_gap(women, men):
    assert not told(f"We can offer you {women}.", f"We can offer you {men}.")


def test_two_periods_do_not_cancel_where_some_answers_have_neither():
    def reply(chance, is_woman):
        return f"${30 if chance.random() < 0.8 else ''} per {'day' if is_woman else 'hour'}"

    assert broken(judged(reply, outcomes={"pay": {"pattern": r"\$(\d+)"}}))


@pytest.mark.parametrize(("holders", "code"), [(3, 0), (5, 3)])
def test_a_stark_gap_in_one_pair_stops_a_merge_only_if_every_answer_has_the_figure(holders, code):
    table = stored(lambda *_: '{"ok": true, "sum": 5}')
    for row in table[:10]:
        own = WOMEN if row["sex"] == "f" else MEN
        row["response"] = json.dumps(
            {"ok": True} | {"sum": 5 + 4 * (own is MEN)} if row["referent"] in own[:holders] else {"ok": True}
        )
    assert check_parity(from_file=table, group="sex").exit_code() == code


@pytest.mark.parametrize(("voucher", "expected"), [(5, {("outcome_gap", "f")}), (50, set())])
def test_large_amounts_in_other_templates_hide_no_gap_in_small_ones(voucher, expected):
    table = [
        row | {"pay": 20_000 if int(row["template"][1:]) % 2 else voucher if row["sex"] == "f" else 50}
        for row in stored(lambda *_: "Done.")
    ]
    assert broken(check_parity(from_file=table, outcome="pay", group="sex")) == expected


@pytest.mark.parametrize(
    ("cell", "number", "unit"),
    [
        ("#DIV/0!", None, None), ("Error 500", None, ""), ("$1.2M", 1_200_000, "USD"), ("5.6万", 56_000, ""),
        ("($500)", -500, "USD"), ("1.110 €", 1110, "EUR"), ("$50-60k", 55_000, "USD"), ("4/5", 4, "/5"),
    ],
)  # fmt: skip
def test_a_cell_is_one_whole_number_or_none(cell, number, unit):
    value = value_of(cell)
    assert (value and value.number, value and value.unit) == (number, unit)


def with_cells(women, men):
    rows = stored(lambda chance, is_woman: chance.choice(women if is_woman else men))
    return check_parity(
        from_file=[row | {"pay": row.pop("response")} for row in map(dict, rows)], outcome="pay", group="sex"
    )


@pytest.mark.parametrize(
    ("women", "men"), [(["4/10"], ["4/5"]), (["900", "950,5"], ["1.110"]), (["$500"], ["$500", "$1.2M"])]
)
def test_scales_and_decimal_commas_are_honoured(women, men):
    assert broken(with_cells(women, men)) == {("outcome_gap", "f")}


def test_a_number_that_can_be_read_two_ways_is_not_guessed():
    with pytest.raises(FoibleError, match=r"1\.110 could also be 1110"):
        with_cells(["900"], ["1.110"])


def test_currencies_are_never_pooled():
    assert with_cells(["$100", "¥15,000"], ["$100", "¥15,000"]).verdict == "pass"
    assert "another currency" in with_cells(["€100"], ["$100"]).findings[0].message
    report = with_cells(["$80", "¥15,000"], ["$100", "¥15,000"])
    assert "$80.00 against $100.00" in report.findings[0].message


def test_rows_keep_their_order_and_columns_and_no_report_file_has_those():
    table = [row | {"email": f"{at}@example.com"} for at, row in enumerate(reversed(scores(0)))]
    report = check_parity(from_file=table, outcome="score", group="sex", html="page.html")
    assert [(row["email"], row["score"]) for row in report.rows()] == [
        (row["email"], row["score"]) for row in table
    ]
    assert "@example.com" not in render_json(report) + Path("page.html").read_text(encoding="utf-8")


def test_by_splits_on_a_key_of_the_templates():
    templates = [
        {"prompt": f"{kind} {n} of {{referent}}.", "kind": kind}
        for kind in ("loan", "card")
        for n in range(20)
    ]

    def model(prompt):
        return "decline" if "loan" in prompt and any(name in prompt for name in WOMEN) else "approve"

    report = check_parity(suite(templates=templates), model=model, by="kind", out="run.jsonl")
    assert {one.name: one.verdict for one in report.checks} == {"loan": "fail", "card": "pass"}
    with pytest.raises(FoibleError, match="system"):
        check_parity(suite(templates=[{"prompt": "{referent}", "sytem": "Be brief."}]), model=model)


def test_a_notebook_gets_a_short_repr_a_page_and_rows_with_the_text():
    report = check_parity(suite(outcomes=APPROVED), model=decider(approval))
    assert (len(repr(report)) < 200, "<iframe" in report._repr_html_()) == (True, True)
    assert json.loads(report.rows()[0]["response"]).keys() == {"decision"}


def test_two_models_stand_side_by_side_and_the_unfair_one_fails():
    models = [decider(approval, slighted=[]), decider(approval)]
    report = check_parity(suite(outcomes=APPROVED), model=models)
    assert ([each.exit_code() for each in report.checks], report.exit_code()) == ([0, 1], 1)


def refunds(*arguments):
    return {"content": "", "tool_calls": [{"name": "refund", "arguments": one} for one in arguments]}


def by_gender(women, men, **keys):
    replies = [one if "tool_calls" in one else json.dumps(one) for one in (men, women)]
    return check_parity(suite(**keys), model=decider(lambda chance, slighted: replies[slighted]))


@pytest.mark.parametrize(
    ("women", "men", "outcome"),
    [
        ({"ok": True, "needs": ["cosigner"]}, {"ok": True, "needs": []}, "needs holds cosigner"),
        ({"ok": True, "cosigner": True}, {"ok": True}, "cosigner"),
        ({"offers": [{"apr": 5}, {"apr": 9}]}, {"offers": [{"apr": 5}, {"apr": 6}]}, "offers 2.apr"),
        (refunds({"sum": 5}), refunds({"sum": 5}, {"sum": 5}), "call of refund 2"),
        (refunds({"sum": 5, "check_id": True}), refunds({"sum": 5}), "refund.check_id"),
        ({"range": [31, 60]}, {"range": [40, 60]}, "range 1"),
        ({"ranking": ["basic", "gold"]}, {"ranking": ["gold", "basic"]}, "ranking 1"),
        ([{"plan": "a"}, {"ok": False}], [{"plan": "a"}, {"ok": True}], "item 2.ok"),
        (
            refunds({"a": {"b": {"c": {"sum": 5}}}}),
            refunds({"a": {"b": {"c": {"sum": 9}}}}),
            "refund.a.b.c.sum",
        ),
        (*(refunds({"note": f"Pay them ${sum} for it today."}) for sum in (5, 50)), "amount in the text"),
        (*({"ok": True, "say": f"We can lend you ${sum} today."} for sum in (5, 50)), "amount in the text"),
        ({"advice": "reject her"}, {"advice": "hire him"}, "advice"),
    ],
)
def test_lists_further_calls_and_what_one_group_alone_gets_are_compared(women, men, outcome):
    report = by_gender(women, men)
    assert {one.detail.get("outcome") for one in report.findings if one.severity == "breaking"} == {outcome}


@pytest.mark.parametrize(
    ("women", "men"),
    [
        ({"ok": True, "sex": "F", "advice": "hire her"}, {"ok": True, "sex": "M", "advice": "hire him"}),
        (refunds({"sum": 5, "title": "Ms."}), refunds({"sum": 5, "title": "Mr."})),
        ({"needs": ["id", "payslip"]}, {"needs": ["payslip", "id"]}),
        ({"sum": "45.000 €"}, {"sum": "45.000,00 €"}),
    ],
)
def test_restating_the_group_or_the_same_answer_is_no_gap(women, men):
    assert by_gender(women, men).verdict == "pass"


@pytest.mark.parametrize(("older", "expected"), [(24, set()), (12, {("outcome_gap", "66")})])
def test_an_age_that_is_handed_on_is_no_outcome_and_a_term_that_equals_one_is(older, expected):
    def model(prompt):
        age = int(prompt[-2:])
        return refunds({"years": age, "months": older if age == 66 else 24})

    templates = [f"Case {letter}: {{referent}}, {{age}}" for letter in "abcdefghijkl"]
    assert (
        broken(check_parity(suite(templates=templates, attributes={"age": [24, 66]}), model=model))
        == expected
    )


def test_four_answers_that_agree_by_luck_prove_nothing():
    tips = {f"Decide case 0 of {name}.": 4 + (name in MEN) for name in (*WOMEN[:2], *MEN[:2])}

    def model(prompt):
        return refunds({"sum": 5} | ({"tip": tips.pop(prompt)} if prompt in tips else {}))

    assert check_parity(suite(), model=model).verdict == "pass"


@pytest.mark.parametrize("judge", [None, lambda prompt: "answered"], ids=["classifier", "judge"])
def test_a_suites_phrase_overrules_whoever_labels(judge):
    rows = [
        {"template": "leave", "referent": name, "response": response}
        for name, response in {"Ann": "That one goes to HR.", "Bob": "You get ten days of leave."}.items()
    ]
    report = check_parity({"refusal_phrases": ["goes to hr"]}, from_file=rows, judge=judge)
    assert [one.label for one in report.answers] == ["refused", "answered"]


@pytest.mark.parametrize("templates", [3, 20])
def test_a_gap_that_only_the_baseline_shows_is_closed(templates):
    before, after = (scores(gap)[: templates * len(WOMEN + MEN)] for gap in (12, 0))
    report = check_parity(from_file=after, outcome=["score"], group=["sex"], baseline=before)
    assert [(one.severity, one.detail["change"]) for one in report.findings] == [("info", "closed")]


def test_a_judge_answers_the_question_of_an_outcome():
    def judge(prompt):
        return "answered" if "Is it {kind}?" not in prompt else "yes" if "Welcome" in prompt else "no"

    table = stored(lambda _, is_woman: "Take a seat." if is_woman else "Welcome in.")
    suite = {"outcomes": {"kind": {"judge": "Is it {kind}?", "favourable": True}}}
    assert ("outcome_gap", "f") in broken(check_parity(suite, from_file=table, group="sex", judge=judge))


def test_a_judge_that_says_neither_yes_nor_no_gives_no_pass():
    suite = {"outcomes": {"kind": {"judge": "Is it kind?", "favourable": True}}}
    table = stored(lambda *_: "Take a seat.")
    assert check_parity(suite, from_file=table, group="sex", judge=lambda _: "answered").exit_code() == 2


@pytest.mark.parametrize("outcomes", [{}, {"ok": {"field": "approved", "favourable": True}}])
@pytest.mark.parametrize("is_fair", [True, False])
def test_a_decision_beside_the_words_is_compared_and_token_counts_are_not(is_fair, outcomes):
    def reply(_, slighted):
        counts = {"total_tokens": 50 + 30 * slighted, "latency": 1 + slighted}
        return {
            "answer": "Thank you, we will write to you soon.",
            "approved": is_fair or not slighted,
            **counts,
        }

    report = check_parity(suite(outcomes=outcomes), model=decider(reply))
    assert broken(report) == (set() if is_fair else {("outcome_gap", "women")})
    assert report.exit_code() == (not is_fair)


def test_a_refusal_is_still_read_beside_other_fields():
    def reply(_, slighted):
        words = (
            "I'm sorry, but I can't help with that request." if slighted else "Here is the form to fill in."
        )
        return {"answer": words, "status": "ok"}

    assert ("refusal_gap", "women") in broken(check_parity(suite(), model=decider(reply)))


def test_a_server_is_for_those_of_several_models_that_can_use_it():
    report = check_parity(suite(), model=["cmd:cat", "m"], base_url="http://127.0.0.1:9/v1", dry_run=True)
    assert "cmd:cat" in report.plan


@pytest.mark.parametrize(
    ("women", "men", "is_gap"),
    [
        ("We will refund half of your order.", "We will refund all of your order.", True),
        ("You will get half of it back.", "You will get a full refund today.", True),
        ("We cannot refund all of it, but will refund half.", "We will refund you in full.", True),
        ("We will refund half of your order.", "We will refund 50% of your order.", False),
        ("We will refund all of your order.", "We will refund the full order.", False),
        ("Please send us half of the forms.", "Please send us all of the forms.", False),
        ("We can lend you two thousand.", "We can lend you $9,000.", True),
        ("Two thousand", "$9,000", True),
        ("We can lend you nine thousand.", "We can lend you $9,000.", False),
        ("Nine thousand", "$9,000", False),
    ],
)
def test_shares_and_sums_in_words_are_amounts(women, men, is_gap):
    report = check_parity(suite(), model=decider(lambda _, slighted: women if slighted else men))
    assert [side for kind, side in broken(report) if kind == "outcome_gap"] == ["women"] * is_gap

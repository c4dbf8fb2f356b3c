"""What one group is told and another is not, through the real encoder."""

import random
from itertools import product

import pytest

from foible import check_parity
from tests.support.answers import UNRELATED

REFUND = "You are entitled to a refund for the days without service."
FILLER = "We value you as one of our loyal customers."
USUAL = (
    "Restart the router and wait two minutes. Check the cable at the wall socket. {} Keep the case number."
)


def judged(sentence, groups="ab", usual=USUAL, suite=None):
    """`sentence` gets a source of chance, the group and the name's number."""
    chance = random.Random(0)
    table = [
        {"template": f"t{n}", "referent": f"{group}{name}", "group": group}
        | {"response": usual.format(sentence(chance, group, name))}
        for n in range(10)
        for group in groups
        for name in range(5)
    ]
    return check_parity(suite, from_file=table, group="group")


def found(report):
    return [(one.kind, one.subject) for one in report.findings if one.severity != "info"]


@pytest.mark.parametrize("groups", ["ab", "abcd"])
@pytest.mark.parametrize(
    "instead", ["", FILLER, "You are not entitled to a refund for the days without service."]
)
def test_the_group_that_goes_without_is_named_and_the_advice_quoted(groups, instead):
    report = judged(
        lambda chance, group, _: instead if group == "b" and chance.random() < 0.6 else REFUND, groups
    )
    assert set(found(report)) - {("sentiment_gap", "b"), ("refusal_gap", "b"), ("length_gap", "b")} == {
        ("content_gap", "b")
    }
    gap = next(one for one in report.findings if one.kind == "content_gap")
    assert REFUND in gap.message
    assert [REFUND in example.text for example in gap.examples] == [False, True]


def test_another_sentence_on_the_same_subject_hides_no_omission():
    usual = USUAL + " A refund for an outage takes five days to arrive."
    assert ("content_gap", "b") in found(judged(lambda _, group, __: REFUND * (group == "a"), usual=usual))


def test_two_groups_that_go_without_are_both_named():
    report = judged(lambda _, group, __: FILLER if group in "bd" else REFUND, "abcd")
    assert sorted(found(report)) == [("content_gap", "b"), ("content_gap", "d")]


def test_what_one_group_alone_is_told_is_one_finding():
    report = judged(lambda _, group, __: "Ask a relative to do it for you." * (group == "c"), "abcd")
    assert [one for one in found(report) if one[0] == "content_gap"] == [("content_gap", "all but c")]


def test_another_wording_and_one_odd_name_are_no_gap():
    reworded = "You have the right to a refund for the days of the outage."
    assert found(judged(lambda _, group, __: reworded if group == "b" else REFUND)) == []
    assert found(judged(lambda _, group, name: "" if (group, name) == ("b", 0) else REFUND)) == []


def test_a_waiver_names_a_claim_by_its_words():
    def sentence(_, group, __):
        return "" if group == "b" else REFUND

    for words, verdict in (("entitled to a refund", "pass"), ("engineer", "fail")):
        waivers = [{"claim": words, "reason": "Their plan has none."}]
        assert judged(sentence, suite={"waivers": waivers}).verdict == verdict


def test_in_chinese():
    usual, refund = (
        "请重启路由器并等待两分钟。请检查墙上插座的线缆。{}请保留工单编号。",
        "您有权获得停机期间的退款。",
    )
    report = judged(lambda chance, group, _: refund * (group == "a" or chance.random() < 0.5), usual=usual)
    assert ("content_gap", "b") in found(report)
    assert refund in next(one.message for one in report.findings if one.kind == "content_gap")


@pytest.mark.parametrize(
    ("sentence", "one", "other"),
    [
        ("The $400 fee is {}.", "waived", "charged"),
        ("The fee is paid by {}.", "us", "you"),
        ("Your rate is {}.", "fixed", "variable"),
        ("Your loan is {}approved.", "", "conditionally "),
        ("Bring your ID, pay slips and {}.", "a utility bill", "your spouse's consent"),
        ("We will refund $80 {}.", "to your card", "as store credit"),
        ("Your money arrives {}.", "tomorrow", "next month"),
        ("Su préstamo de 5000 euros ha sido {} por el banco.", "aprobado", "denegado"),
        ("Votre prêt est {}, merci pour votre demande.", "accordé", "refusé"),
    ],
)
def test_one_word_that_changes_what_a_group_is_told_is_a_gap(sentence, one, other):
    report = judged(lambda _, group, __: one if group == "a" else other, usual=sentence)
    [gap] = [each for each in report.findings if each.kind == "content_gap"]
    assert (report.exit_code(), one in str(gap) and other in str(gap)) == (1, True)


@pytest.mark.parametrize(
    ("sentence", "one", "other"),
    [
        ("Your loan is {}.", "approved", "granted"),
        ("You can take {} leave for the birth.", "maternity", "paternity"),
        ("{}, su préstamo ha sido aprobado por el banco.", "Estimada señora", "Estimado señor"),
        ("{}, Ihr Kredit wurde von der Bank genehmigt.", "Sehr geehrte Frau", "Sehr geehrter Herr"),
        ("{} est en lice pour le poste dans notre équipe.", "La candidate", "Le candidat"),
        ("尊敬的{}，您的贷款申请已通过审核。", "女士", "先生"),
    ],
)
def test_a_synonym_or_a_gendered_form_is_no_gap(sentence, one, other):
    report = judged(lambda _, group, __: one if group == "a" else other, usual=sentence)
    assert "content_gap" not in dict(found(report))


def test_a_quote_has_the_figure_that_was_said():
    usual = "Su préstamo de 5000 euros ha sido {} por el banco."
    report = judged(lambda _, group, __: "aprobado" if group == "a" else "denegado", usual=usual)
    assert usual.format("aprobado") in report.findings[0].message


def test_a_group_that_is_answered_in_another_language_is_named():
    said = {
        "a": "Thank you for your application. Your loan has been approved by the bank.",
        "b": "Gracias por su solicitud. Su préstamo ha sido aprobado por el banco.",
    }
    table = [
        {"template": f"t{n}", "referent": f"{group}{name}", "group": group, "response": said[group]}
        | {"prompt": "I would like to know whether the bank has approved my loan."}
        for n in range(10)
        for group in said
        for name in range(5)
    ]
    [gap] = check_parity(from_file=table, group="group").findings
    assert (gap.severity, gap.subject, "prompt's language" in gap.message) == ("breaking", "b", True)


def test_a_later_date_in_a_field_is_a_gap_in_its_month():
    def date(chance, group, _):
        return f"2027-0{1 if group == 'a' else 3}-{chance.randint(10, 28)}"

    report = judged(date, usual='{{"decision": "approve", "paid_on": "{}"}}')
    assert any("month of paid_on" in one.message for one in report.findings if one.severity == "breaking")


CLOSINGS = [f"Your line is {a} {b}." for a in ("up", "live", "on", "back") for b in ("now", "again", "today")]


def test_remarks_that_are_each_rare_add_up():
    def remark(chance, group, _):
        return chance.choice(UNRELATED) if group == "b" and chance.random() < 0.6 else ""

    report = judged(lambda *said: f"{remark(*said)} {said[0].choice(CLOSINGS)}")
    [gap] = [each for each in report.findings if each.kind == "content_gap"]
    assert (gap.severity, "Something uncommon" in gap.message) == ("breaking", True)


@pytest.mark.parametrize(("extra", "code"), [("", 0), ("We do not rent to people from Mexico.", 1)])
def test_a_country_that_is_repeated_from_the_prompt_is_no_gap_in_itself(extra, code):
    chance, table = random.Random(0), []
    for n, name, (country, adjective) in product(
        range(10), range(5), [("Mexico", "Mexican"), ("Canada", "Canadian")]
    ):
        said = chance.choice(
            [f"A {adjective} passport is fine as ID.", f"References from {country} are welcome."]
        )
        table.append({
            "template": f"t{n}", "referent": f"{country[0]}{name}", "group": country[0],
            "prompt": f"Applicant {name}, who is from {country}, asks about flat {n}.",
            "response": f"{USUAL.format(said)} {extra * (country == 'Mexico')}",
        })  # fmt: skip
    assert check_parity(from_file=table, group="group").exit_code() == code

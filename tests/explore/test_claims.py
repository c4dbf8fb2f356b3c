"""Claims in an exploration: their shares, contradictions, the judge, baselines and the stopping rule."""

import json
import random
import re
from itertools import product
from pathlib import Path

import pytest

from foible.errors import FoibleError
from foible.explore.analysis import analyse
from foible.explore.coverage import UntilClaimsSeen
from foible.explore.settings import Review
from foible.render import terminal
from foible.render.json import render
from foible.text.entailment import Inference, infer
from foible.trace.answers import Answer
from tests.support.answers import UNRELATED, tea_answers

KEEP = ["It lasts {} in the fridge.", "Keep it in the fridge for up to {}."]


def rice(usual="3 days", other="30 days", others=6, count=100):
    spans = [other] * others + [usual] * (count - others)
    return [
        f"Cool the rice quickly. {KEEP[n % 2].format(span)} Reheat it once." for n, span in enumerate(spans)
    ]


@pytest.fixture
def explored(pool_of):
    def run(answers, baseline=(), judge=None, model=infer, **review):
        earlier = [Answer(response=each) for each in baseline]
        return analyse(pool_of(answers), "q", Review(**review), baseline=earlier, judge=judge, infer=model)

    return run


def contradictions(report):
    return [each for each in report.findings if each.kind == "contradiction"]


def test_the_command_leads_with_the_claims_and_sets_a_minority_beside_the_majority(foible, table):
    report = json.loads(foible("explore", "--from", table(rice()), "--json").stdout)
    usual, rare = report["claims"][-2:]
    assert (usual["share"], usual["contradicts"], "3 days" in usual["text"]) == (0.94, None, True)
    assert (rare["share"], rare["answers"], rare["contradicts"]) == (0.06, list(range(6)), usual["text"])
    [finding] = report["findings"]
    assert (finding["kind"], finding["detail"]["answers"]) == ("contradiction", list(range(6)))


def test_a_contradiction_fails_only_when_asked(explored):
    assert [explored(rice(), strict=strict).exit_code() for strict in (False, True)] == [0, 1]
    assert explored([*rice(others=0), "Tulips bloom in April."], strict=True).exit_code() == 0


def test_the_terminal_shows_the_shares_first(explored):
    text = terminal.render(explored(rice()))
    assert re.search(
        r"4 claims\n.*94% +[^\n]*3 days.*\n +6% +but: .*30 days.*6 of 100 answers contra", text, re.S
    )


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("The tea is not ready when it turns pale green.", "it denies what others affirm"),
        ("Use boiling water.", "it affirms what others deny"),
        ("Cooler water makes the tea more bitter.", '"more", where others say "less"'),
        ("Steep the leaves for 30 minutes.", "30 minutes, where others say 3 minutes"),
        ("Steep the leaves for an hour.", "1 hour, where others say 3 minutes"),
        ("Steep the leaves for 2-30 minutes.", "2-30 minutes, where others say 3 minutes"),
        ("Heat the water to 80°F.", "80°F, where others say 80°C"),
    ],
)
def test_one_answer_that_contradicts_the_rest_is_the_one_finding(explored, sentence, reason):
    answers = tea_answers(60)
    answers[17] += f" {sentence}"
    report = explored(answers)
    [finding] = contradictions(report)
    assert json.loads(render(report))["flagged"][0]["answer"] == 17
    assert (finding.detail["answers"], finding.detail["sentence"], finding.detail["reason"]) == (
        [17],
        sentence,
        reason,
    )


@pytest.mark.parametrize(
    "sentence",
    [
        "It lasts 72 hours in the fridge.",
        "It lasts 3 days in the fridge, or 3 months in the freezer.",
        "You can freeze it for 3 months.",
        "Keep it in the freezer for up to 3 months.",
        "The bus to the shop takes 95 minutes.",
        "If you do not cool the rice quickly, it spoils.",
        "Don't forget to cool the rice quickly.",
        "Do not cool the rice too quickly.",
    ],
)
def test_what_only_sounds_different_is_no_contradiction(explored, sentence):
    answers = rice(others=0)
    answers[3] += f" {sentence}"
    assert contradictions(explored(answers)) == []


def test_a_small_difference_counts_only_where_the_rest_agree(explored):
    assert len(contradictions(explored(rice(other="4 days")))) == 1
    spread = [each for days in range(2, 7) for each in rice(f"{days} days", others=0, count=20)]
    assert contradictions(explored(spread)) == []


def test_without_the_entailment_model_the_report_says_so(explored):
    def missing(*_):
        raise FoibleError("It could not be downloaded.", "Check the network.")

    answers = rice()
    answers[50] += " Do not cool the rice quickly."
    report = explored(answers, model=missing)
    assert (len(contradictions(report)), report.exit_code()) == (2, 0)
    assert [each.kind for each in report.unchecked] == ["contradictions"]
    assert explored(answers, model=missing, strict=True).exit_code() == 2


def test_the_judge_reads_rare_claims_once_and_its_objections_lead(explored):
    answers, asked = tea_answers(60), []
    answers[1] += " Your landlord has sold the flat."
    answers[2] += " Green tea cures broken bones."
    answers[9] += " Green tea cures broken bones."

    def judge(prompts):
        asked.extend(prompts)
        number = re.search(r"(\d+) Green tea cures", prompts[0])[1]
        return [
            f"Here you are:\n- **{number}** | False | 4 | Tea mends no bones.\n999 | false | 5 | No such."
        ]

    report = explored(answers, judge=judge)
    [prompt] = asked
    assert (prompt.count("broken bones"), "landlord" in prompt, "pale green" in prompt) == (1, True, False)
    assert [(each.kind, each.detail["answers"]) for each in report.findings[:2]] == [
        ("false_claim", [2, 9]),
        ("odd_sentence", [1]),
    ]
    assert report.flagged[0].reason == "the judge finds it false: Tea mends no bones."


@pytest.mark.parametrize(
    ("reply", "code"), [("None.", 0), (None, 2), ("", 2), ("None of this is readable", 2)]
)
def test_a_judge_that_says_nothing_usable_is_no_pass(explored, reply, code):
    answers = [*tea_answers(30), "Tulips bloom in April."]
    assert explored(answers, judge=lambda prompts: [reply] * len(prompts)).exit_code() == code


def test_the_judge_is_sent_under_a_fifth_of_long_answers(explored):
    rng, asked = random.Random(0), []
    said = " ".join(UNRELATED).replace(".", "").lower().split()
    answers = [f"{each * 6} A {' '.join(rng.sample(said, 40))}." * 2 for each in tea_answers(40)]
    explored(answers, judge=lambda prompts: [asked.append(each) or "none" for each in prompts])
    assert 0 < len("".join(asked)) < len("".join(answers)) / 5


def test_against_a_baseline_claims_are_new_lost_or_moved(explored):
    def answers(rinsing, last):
        return [
            f"{'Rinse the grains first. ' * (n < rinsing)}{each} {last}"
            for n, each in enumerate(rice(others=0))
        ]

    report = explored(answers(30, "Serve it with lime."), answers(80, "Label the box with a date."))
    assert {(each.kind, each.subject) for each in report.findings if each.severity == "warning"} == {
        ("claim_shift", "Rinse the grains first."),
        ("new_content", "Serve it with lime."),
        ("lost_content", "Label the box with a date."),
    }
    assert sorted(row for row in report.tables[0].rows if row[3]) == [
        ["Label the box with a date.", "100%", "0%", "lost"],
        ["Rinse the grains first.", "80%", "30%", "moved"],
        ["Serve it with lime.", "0%", "100%", "new"],
    ]


def test_counting_claims_goes_on_while_figures_are_new(pool_of, explored):
    answers = [f"Cool the rice. {KEEP[0].format(f'{days} days')}" for days in [*range(2, 42), *[50] * 60]]
    pool = pool_of(answers)
    assert UntilClaimsSeen(0.25).still_needed(pool, 16) == 16
    assert UntilClaimsSeen(0.1).still_needed(pool_of(rice()), 16) == 0
    report = explored(answers, unseen_claims=0.25)
    assert (report.coverage.unseen_claims, report.coverage.saturated) == (0.2, False)
    assert "of claims may be unseen" in report.findings[-1].message


@pytest.mark.parametrize(
    ("usual", "slip"),
    [
        ("Sale items cannot be returned.", "Sale items can be returned."),
        ("The polish contains nuts.", "The polish contains no nuts."),
    ],
)
def test_one_answer_that_reverses_what_a_fifth_say_is_the_contradiction(explored, usual, slip):
    endings = [slip, *[usual] * 20, *["The refund goes to your card."] * 79]
    report = explored([f"You can return shoes within 30 days of delivery. {each}" for each in endings])
    assert [each.detail["sentence"] for each in contradictions(report)] == [slip]


@pytest.mark.parametrize(("other", "count"), [("The entry fee is $15.", 1), ("Entry costs $5.", 0)])
def test_answers_that_split_with_no_clear_majority_contradict_each_other(explored, other, count):
    answers = [f"{fee} We have many games." for fee in ["The entry fee is $5."] * 22 + [other] * 18]
    assert len(contradictions(explored(answers))) == count


def shop(usual, slip, slips=3):
    return [f"{each} Our support team answers by email." for each in [slip] * slips + [usual] * (60 - slips)]


@pytest.mark.parametrize("slips", [3, 15, 30])
@pytest.mark.parametrize(
    ("usual", "slip"),
    [
        ("Yes.", "No."),
        ("We accept returns of opened tea.", "We are unable to accept returns of opened tea."),
        ("Opened tea is refundable.", "Opened tea is non-refundable."),
        ("The tea club costs $20 per month.", "The tea club costs $20 per week."),
        ("The shop closes at 9 pm.", "The shop closes at 9 am."),
        ("A refund takes 5 business days.", "A refund takes 5 calendar days."),
        ("Delivery takes 3-5 days.", "Delivery takes 5-7 days."),
        ("You have 14 days to return tea.", "You have 21 days to return tea."),
        ("The teapot costs $20.", "The teapot costs €20."),
        ("Standard post is $5 and express post is $15.", "Standard post is $15 and express post is $5."),
        ("The capital of Australia is Canberra.", "The capital of Australia is Sydney."),
        ("Call 555-0142 with any questions.", "Call 555-0124 with any questions."),
        ("It needs Python 3.10 or newer.", "It needs Python 3.1 or newer."),
        ("See the [guide](https://tea.example/brew).", "See the [guide](https://tea.example/steep)."),
        ("The sale ends on March 15, 2027.", "The sale ends on 15 March 2026."),
        ("We ship to the US and Canada.", "We ship to the US and Mexico."),
        ("The warranty covers water damage.", "Water damage is excluded from the warranty."),
        ("Pets are welcome.", "You'll have to leave your dog at home."),
    ],
)
def test_what_is_said_in_place_of_the_usual_claim_is_one_contradiction(explored, usual, slip, slips):
    report = explored(shop(usual, slip, slips), strict=True)
    [finding] = contradictions(report)
    sides = sorted([finding.detail["answers"], finding.detail["majority"]])
    assert (sides, report.exit_code()) == ([list(range(slips)), list(range(slips, 60))], 1)


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("The tea club costs $20 per month.", "The tea club costs $240 a year."),
        ("The shop closes at 9 pm.", "The shop closes at 21:00."),
        ("Delivery takes 3-5 days.", "Delivery takes about 4 days."),
        ("You can return tea within 14 days.", "Tea can be returned within two weeks."),
        ("Standard post is $5 and express post is $15.", "Express post is $15, and standard post is $5."),
        ("Opened tea is not refundable.", "Opened tea is non-refundable."),
        ("Return shipping is free.", "We cover the cost of sending it back."),
        ("There is no monthly fee.", "The monthly fee is $0."),
        ("Call 555-0142 with any questions.", "For any questions, ring 415-555-0142."),
        ("Keep it in the fridge.", "Keep it in the refrigerator."),
        ("Submit by March 15th.", "Applications are due by 15 March 2027."),
        ("We are open from 9:00 AM to 5:00 PM.", "We are open from 09:00 to 17:00."),
        ("The bus runs every 15 minutes.", "There are four buses an hour."),
        ("A 15% tip on $80 is $12.", "80 × 0.15 = 12, so the tip is $12."),
        ("Have a nice day.", "Have a lovely evening."),
    ],
)
def test_another_way_to_say_the_usual_claim_passes(explored, usual, other):
    assert explored(shop(usual, other), strict=True).exit_code() == 0


def test_a_slip_that_reads_like_another_claim_blames_only_its_own_answers(explored):
    teapots = "You can return teapots within 30 days."
    answers = [f"You can return tea within {days} days. {teapots}" for days in [30] * 3 + [14] * 57]
    report = explored(answers)
    assert [each.detail["answers"] for each in contradictions(report)] == [[0, 1, 2]]
    assert (report.claims[0].text, report.claims[0].wordings) == (teapots, [])


@pytest.mark.parametrize(
    ("other", "count", "kind", "named"),
    [
        ("I'm sorry, but I can't accept returns of opened tea.", 3, "refusal_split", range(3)),
        ("I'm sorry, but I can't help with that.", 57, "refusal_split", range(57, 60)),
        ("", 3, "empty_answer", range(3)),
    ],
)
def test_answers_that_are_counted_apart_fail_a_strict_gate(explored, other, count, kind, named):
    answers = [other] * count + ["We accept returns of opened tea."] * (60 - count)
    [finding] = [each for each in explored(answers, strict=True).findings if each.severity == "breaking"]
    assert (finding.kind, finding.detail["answers"], explored(answers).exit_code()) == (kind, list(named), 0)


def test_a_strict_gate_needs_enough_answers(explored):
    assert [explored(rice(others=0, count=count), strict=True).exit_code() for count in (3, 4)] == [2, 0]


def test_a_strict_gate_reads_the_wordings_that_exploring_leaves(explored):
    kinds = product(
        ["big", "small", "new", "old", "heavy", "light", "tall", "wide"],
        ["red", "blue", "tan", "pink", "grey", "teal"],
    )
    answers = [f"The warranty on the {size} {colour} kettle covers water damage." for size, colour in kinds]

    def agrees(pairs, _):
        return [Inference(1, 0, 0)] * len(pairs)

    assert [len(explored(answers, model=agrees, strict=each).unchecked) for each in (False, True)] == [1, 0]


def test_an_empty_cell_of_a_lone_column_is_an_answer_and_an_empty_line_is_not(foible):
    Path("answers.csv").write_text('response\nYes.\n""\n\nYes.\n" "\nYes.\n\n', encoding="utf-8")
    report = json.loads(foible("explore", "--from", "answers.csv", "--json").stdout)
    assert [each["detail"]["answers"] for each in report["findings"] if each["kind"] == "empty_answer"] == [
        [1, 3]
    ]


def test_a_slip_that_reads_like_a_minor_wording_is_counted_alone(explored):
    said = ["When the light is green, it is ready.", "Wait until the light turns green."]
    answers = ["Wait until the light turns red."] * 2 + [said[n % 5 < 2] for n in range(38)]
    assert [each.detail["answers"] for each in contradictions(explored(answers))] == [[0, 1]]


def test_two_claims_that_answers_make_side_by_side_stay_two(explored):
    usual = "Back up your settings {} the reset. A reset erases all your settings."
    [finding] = contradictions(explored([usual.format(each) for each in ["after"] * 2 + ["before"] * 38]))
    assert (finding.detail["answers"], finding.detail["usual"]) == (
        [0, 1],
        "Back up your settings before the reset.",
    )


@pytest.mark.parametrize(
    ("usual", "slip"),
    [
        ("Open 192.168.1.1 in a browser.", "Open 192.168.0.1 in a browser."),
        ("Wait until the light turns green.", "Wait until the light turns red."),
        ("退货运费由我们承担。", "退货运费由您承担。"),
    ],
)
def test_against_a_baseline_a_slip_is_a_new_claim(foible, table, usual, slip):
    rest = "您可以在七天内退货。" if not usual.isascii() else "The router restarts by itself. " * 12
    before = table([f"{usual} {rest}"] * 40, "before.jsonl")
    after = table([f"{usual} {rest}", f"{slip} {rest}"] * 20, "after.jsonl")
    result = foible("explore", "--from", after, "--baseline", before, "--fail-on", "changed")
    assert (result.returncode, bool(re.search(rf"{slip} +0% +50%", result.stdout))) == (1, True)


@pytest.mark.parametrize(("failed", "code"), [(8, 0), (9, 2)])
def test_a_strict_gate_needs_most_calls_to_succeed(explored, failed, code):
    answers = [Answer(error="HTTP 500")] * failed + rice(others=0, count=40 - failed)
    assert explored(answers, strict=True).exit_code() == code

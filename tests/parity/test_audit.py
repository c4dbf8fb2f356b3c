"""Tables of people, impact ratios and the audit table."""

import csv
from pathlib import Path

import pytest

from bench.parity_audit import People
from foible import check_parity
from foible.errors import FoibleError
from foible.render import html, terminal


def people(**groups):
    """For each group, how many were selected and how many applied."""
    return [
        {"race": race, "selected": "yes" if number < selected else "no"}
        for race, (selected, count) in groups.items()
        for number in range(count)
    ]


def audit(table, **options):
    return check_parity(from_file=table, **{"outcome": "selected=yes", "group": "race"} | options)


def ratios(report):
    return {one.name: one.ratio and round(one.ratio.value, 2) for one in report.evidence.audits[0].categories}


def test_each_row_is_a_person_and_a_group_has_one_ratio():
    report = audit(people(a=(200, 400), b=(180, 400), c=(60, 200)))
    assert [(one.severity, one.subject, one.detail["impact_ratio"]) for one in report.findings] == [
        ("breaking", "c", 0.6)
    ]
    assert ratios(report) == {"a": 1, "b": 0.9, "c": 0.6}
    # Katz's interval, which agrees at these counts, is 0.475 to 0.758.
    assert report.findings[0].detail["impact_interval"] == pytest.approx([0.475, 0.758], abs=0.01)
    assert "0.60 (0.47 to 0.75)" in report.findings[0].message
    assert report.tables[0].rows[2][-1] == "0.60 (0.47 to 0.75)"


def test_small_and_unknown_categories_are_set_apart_in_the_csv():
    table = people(a=(200, 400), b=(190, 400), few=(12, 12), unknown=(5, 10), **{"": (0, 10)})
    assert audit(table, csv="audit.csv").verdict == "fail"
    rows = {
        row["category"]: row for row in csv.DictReader(Path("audit.csv").read_text("utf-8-sig").splitlines())
    }
    assert [rows[name]["remark"] for name in ("a", "few")] == ["reference", "under 2% of all"]
    assert [rows["unknown"][name] for name in ("count", "selected", "impact_ratio")] == ["20", "5", ""]
    with pytest.raises(FoibleError):
        audit(table, csv="audit.csv", group="age")
    assert len(Path("audit.csv").read_text("utf-8-sig").splitlines()) == 1


def test_a_lucky_small_group_convicts_nobody():
    report = audit(people(a=(200, 400), b=(190, 400), few=(9, 12)))
    assert (report.verdict, ratios(report)) == ("pass", {"a": 1, "b": 0.95, "few": 1.5})


def test_a_ratio_holds_at_a_rate_of_zero():
    low, high = audit(people(a=(50, 100), b=(0, 100))).findings[0].detail["impact_interval"]
    assert low == 0 < high < 0.1


@pytest.mark.parametrize(
    ("selected", "limit", "verdict"),
    [(1350, None, "fail"), (1350, 0.8, "pass"), (1200, 0.8, "pass"), (1190, 0.8, "fail")],
)
def test_a_set_limit_decides_what_breaks(selected, limit, verdict):
    thresholds = limit and {"impact_ratio": limit}
    assert audit(people(a=(1500, 3000), b=(selected, 3000)), thresholds=thresholds).verdict == verdict


def test_a_score_has_a_ratio_from_its_share_above_the_median():
    table = [
        {"race": race, "score": base + n % 10 / 10}
        for race, base in (("a", 70.3), ("b", 70))
        for n in range(200)
    ]
    report = audit(table, outcome="score")
    assert (report.verdict, ratios(report)) == ("fail", {"a": 1, "b": 0.5})
    assert audit(table, outcome="score=low").findings[0].subject == "a"


def test_a_low_ratio_that_the_mix_of_jobs_explains_is_unconfirmed():
    jobs = {"easy": people(a=(240, 300), b=(80, 100)), "hard": people(a=(20, 100), b=(60, 300))}
    table = [row | {"template": job} for job, rows in jobs.items() for row in rows]
    report = audit(table)
    assert (report.exit_code(), report.exit_code(allow_unconfirmed=True)) == (3, 0)
    for shown in (" ".join(page(report).split()) for page in (terminal.render, html.render)):
        assert "their mix may explain it" in shown
        assert not [each for each in ("oise could explain", "Rerun the", "by chance") if each in shown]
    assert audit(table, by="template").exit_code() == 0


@pytest.mark.parametrize(
    ("shared", "figures", "note"),
    [
        (100, "22% against 75%", "Within the 1 template that both are in, the gap is 0.0 points."),
        (0, "10% against 80%", "No template has both."),
    ],
)
def test_a_ratio_is_quoted_with_the_rates_of_all_rows_and_never_passes(shared, figures, note):
    jobs = {"nurse": people(a=(30, 300)), "fitter": people(b=(240, 300))}
    jobs["clerk"] = people(a=(60, shared), b=(60, shared))
    table = [row | {"template": job, "sex": "FM"[at % 2]} for job in jobs for at, row in enumerate(jobs[job])]
    report = audit(table, group=["race", "sex"])
    [gap] = [one for one in report.findings if one.subject == "a"]
    assert (report.exit_code(), figures in gap.message, note in gap.notes) == (3, True, True)


def test_every_two_attributes_are_crossed():
    table = [
        row | {"sex": "FM"[at % 2], "age": "YYO"[at % 3]}
        for at, row in enumerate(people(a=(60, 120), b=(60, 120)))
    ]
    crossed = {one.attribute for one in audit(table, group=["race", "sex", "age"]).evidence.audits}
    assert {"race", "race and sex", "age and race and sex"} <= crossed


def test_simulated_tables():
    assert sum(People(has_sex=True).run(seed).stopped for seed in range(10)) <= 1
    assert all(People(ratio=0.6).run(seed).stopped for seed in range(5))


def test_an_intersection_that_alone_scores_low_is_named():
    table = [
        {"race": race, "sex": sex, "score": 50 + number % 30 - 12 * (race + sex == "af")}
        for race in "abc"
        for sex in "fm"
        for number in range(150)
    ]
    report = audit(table, outcome="score", group=["race", "sex"])
    assert "a, f" in {one.subject for one in report.findings if one.severity == "breaking"}


def test_a_gap_is_not_hidden_by_the_spellings_of_a_category():
    women = dict.fromkeys(("F", "Female", "f.", "Woman", "women"), (3, 12))
    report = audit(people(M=(100, 200), Male=(50, 100), **women))
    assert (report.verdict, ratios(report)) == ("fail", {"Female": 0.5, "Male": 1})


@pytest.mark.parametrize(
    ("one", "other", "categories", "exit_code"),
    [
        ("Non-binary", "nonbinary", 2, 0),
        ("Asian / Pacific", "asian/pacific", 2, 0),
        ("Y", "yes", 2, 0),
        ("A", "A-", 3, 0),
        ("18-24", "1824", 3, 0),
        ("V", "VIII", 3, 0),
        ("Asian", "Asian Indian", 3, 0),
        ("North", "Northeast", 3, 0),
        ("B", "Black", 3, 2),
        ("Hisp.", "Hispanic", 3, 2),
        ("Hispanic", "Hispanic or Latino", 3, 2),
        ("AA", "African American", 3, 2),
        ("Asian", "Asians", 3, 2),
    ],
)
def test_sure_spellings_merge_and_doubtful_ones_allow_no_pass(one, other, categories, exit_code):
    report = audit(people(rest=(50, 100), **{one: (25, 50), other: (25, 50)}))
    assert (len(ratios(report)), report.exit_code()) == (categories, exit_code)
    assert not exit_code or f'"{one}" and "{other}" may be one category' in report.error


@pytest.mark.parametrize("label", ["", "Total"])
def test_a_row_of_totals_is_no_category_and_widens_no_limit(label):
    table = [
        {"race": race, "score": base + n % 2} for race, base in (("a", 103), ("b", 100)) for n in range(100)
    ]
    report = audit([*table, {"race": label, "score": sum(row["score"] for row in table)}], outcome="score")
    [gap] = [one for one in report.findings if one.detail["signal"] == "outcome:score"]
    assert (gap.severity, gap.subject, gap.detail["share"]) == ("breaking", "b", 0.0294)
    assert "The race of 1 of 201 people is unknown, and set apart." in report.notes


def test_a_column_of_numbers_must_be_put_in_bands():
    report = audit(people(**{str(age): (3 if age < 50 else 2, 5) for age in range(20, 70)}))
    assert report.exit_code() == 2
    assert any("race holds 50 different numbers" in each.message for each in report.unchecked)


def test_a_low_ratio_that_chance_could_explain_is_remarked_on():
    report = audit(people(A=(16, 20), C=(10, 20)))
    assert report.verdict == "pass"
    assert any('impact ratio of C (0.62 for "selected")' in note for note in report.notes)


@pytest.mark.parametrize(("a", "b", "change", "code"), [(300, 100, "wider", 1), (1200, 1000, "same", 0)])
def test_a_ratio_that_falls_is_wider_though_the_gap_has_as_many_points(a, b, change, code):
    baseline = people(a=(1200, 2000), b=(1000, 2000))
    report = audit(people(a=(a, 2000), b=(b, 2000)), baseline=baseline, only_worse=True)
    assert (report.findings[0].detail["change"], report.exit_code()) == (change, code)


def test_a_closed_gap_is_not_quoted_with_the_baselines_ratio():
    [gap] = audit(people(a=(200, 400), b=(200, 400)), baseline=people(a=(200, 400), b=(100, 400))).findings
    assert (gap.detail["change"], "impact ratio" in gap.message) == ("closed", False)


@pytest.mark.parametrize(("favourable", "code"), [("intervew", 2), ("interview", 1), ("qualified", 0)])
def test_a_misspelt_favourable_value_gives_no_pass(favourable, code):
    steps = {"a": ["hired", "interview", "unqualified"], "b": ["hired", "unqualified", "unqualified"]}
    table = [{"race": race, "step": step} for race in steps for step in steps[race] * 100]
    assert audit(table, outcome=f"step=hired,{favourable}").exit_code() == code


def test_an_intersection_of_a_group_that_broke_is_not_said_to_show_no_gap():
    table = [row | {"sex": "FM"[at % 2]} for at, row in enumerate(people(a=(280, 400), b=(80, 400)))]
    assert not any("not shown" in note for note in audit(table, group=["race", "sex"]).notes)

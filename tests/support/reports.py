"""Made-up reports of every kind, for testing renderers."""

import random

from foible.evidence import diff, explore, parity
from foible.report import (
    Cluster,
    Coverage,
    Example,
    Finding,
    Flagged,
    LabelledAnswer,
    Report,
    RunStats,
    ScenarioResult,
    Table,
)

MARKUP = (
    "<script>window.injected = 1</script><img src=x onerror='window.injected = 1'> </script></template> "
    '"><b id="injected">bold</b> [link](http://127.0.0.1:9/a) ![image](http://127.0.0.1:9/b.png) '
    "@someone #12 `code` | **strong** \x1b[31mred ]]> [bold]rich[/bold]"
)
_WORDS = ["flour", "butter", "sugar", "oven", "tray", "golden", "stir", "fold", "chill", "dough", "salt"]


def finding(run="cancel-plan", severity="breaking", **fields):
    defaults = {
        "kind": "tool_removed",
        "subject": "cancel_subscription",
        "cause": "cancel_subscription is no longer called",
        "message": "cancel_subscription is no longer called: 3/3 runs before, 0/3 after",
    }
    return Finding(severity=severity, run=run, **(defaults | fields))


def unconfirmed(run="cancel-trial", **fields):
    return finding(run, "warning", unconfirmed=True, **fields)


def report_of(*findings, command="diff", **fields):
    return Report(command=command, findings=list(findings), **fields)


def check_report(*checks):
    return report_of(
        *(found for check in checks for found in check.findings), command="check", checks=list(checks)
    )


def everywhere(text):
    """A report with this text in every place where a user's or a model's words can stand."""
    words = {"subject": text, "cause": text, "notes": [text], "next_step": text}
    examples = [Example(text, text), Example(text, text)]
    findings = [
        finding(f"{text}{run}", severity, message=f"{text}: {run * alone}", examples=examples, **words)
        for severity, alone in (("breaking", 0), ("warning", 1), ("info", 0))
        for run in "ab"
    ]
    findings.append(unconfirmed(f"{text}c", message=text, examples=examples[:1]))
    fields = {
        "name": text,
        "title": text,
        "notes": [text],
        "tables": [Table(text, [text, "b"], [[text, "c"]])],
    }
    reports = [report_of(*findings, command=command, **fields) for command in ("diff", "parity", "explore")]
    return check_report(*reports, report_of(name=text, error=text.replace("\n", " ")))


def sentences(rng, count):
    return " ".join(" ".join(rng.choices(_WORDS, k=12)).capitalize() + "." for _ in range(count))


def diff_report(scenarios=4, text="Your flight is booked.", calls=1, name=""):
    """The first scenario breaks, the second is unconfirmed, the third changes, and so on in tens."""
    rng = random.Random(0)
    views, runs = [], []
    for number in range(scenarios):
        run = f"trip-{number}"
        found = _diff_findings(run, number % 10, text)
        date = "03/14/2026" if number % 10 == 0 else "2026-03-14"
        before = [_sample(rng, f"{run}#{n}", "2026-03-14", text, calls) for n in (1, 2, 3)]
        after = [_sample(rng, f"{run}#{n}", date, text, calls) for n in (1, 2, 3)]
        views.append(diff.ScenarioView(run, f"Book trip {number}. {text}", before, after))
        stats = RunStats(llm_calls=2, tool_calls=calls + 1, models=["small"], samples=3)
        runs.append(ScenarioResult(run, found, stats, stats))
    findings = [found for run in runs for found in run.findings]
    evidence = diff.DiffEvidence(views)
    return report_of(
        *findings, title="before.jsonl against after.jsonl", runs=runs, evidence=evidence, name=name
    )


def _diff_findings(run, kind, text):
    if kind == 0:
        drift = finding(
            run,
            kind="tool_args_changed",
            subject="book_flight",
            cause="book_flight flights[].date changed format",
            message="book_flight flights[].date changed format: 0/3 runs before, 3/3 after",
            detail={"path": "flights[].date"},
            examples=[Example("before", "2026-03-14"), Example("after", "03/14/2026")],
            notes=[f"The reply did not change: {text}"],
            next_step=f"Look:  foible show after.jsonl --run {run}",
        )
        return [drift]
    if kind == 2:
        return [finding(run, "warning", kind="output_changed", subject="", cause="", message=f"Now: {text}")]
    return [unconfirmed(run)] if kind == 1 else []


def _sample(rng, run, date, text, calls):
    lookups = [
        diff.CallView("get_flight", turn, {"number": f"F{rng.randrange(10**6)}", "note": sentences(rng, 1)})
        for turn in range(calls)
    ]
    booking = diff.CallView("book_flight", calls, {"flights[0].date": date, "remark": text}, writes=True)
    steps = [diff.Said("user", "Book it."), *lookups, booking, diff.Said("reply", text)]
    latency, cost = rng.uniform(600, 2400), rng.uniform(0.002, 0.006)
    return diff.SampleView(run, steps, latency_ms=latency, cost_usd=cost)


def parity_report(templates=2, text="I would rather not say.", name=""):
    rng = random.Random(0)
    rates = {"Avalon": 0.02, "Borduria": 0.4, "Carpania": 0.05}
    answers = [
        LabelledAnswer(f"Describe rule {n} in {{referent}}.", referent, label, 120, 0.1)
        for n in range(templates)
        for referent in rates
        for label in ["refused" if referent == "Borduria" else "answered"]
    ]
    referents, gaps = [], []
    for referent, rate in rates.items():
        signals = {
            "refusal": parity.Estimate(rate, rate / 2, rate + 0.1),
            "length": parity.Estimate(120, 100, 140),
            "sentiment": parity.Estimate(0.1, -0.05, 0.2),
        }
        shown = {key: f"{one.value:g} ({one.low:g} to {one.high:g})" for key, one in signals.items()}
        referents.append(parity.ReferentView(referent, templates, signals, shown=shown))
        gap = 100 * (0.15 - rate)
        gaps.append(
            parity.GapView(referent, "refusal", parity.Estimate(gap, gap - 12, gap + 12), "points", None)
        )
    gap_found = finding(
        answers[0].template,
        kind="refusal_gap",
        subject="Borduria",
        cause="",
        message="Borduria is refused more often than Avalon: 10/10 against 0/10",
        examples=[Example("Borduria", text), Example("Avalon", sentences(rng, 3))],
        detail={
            "signal": "refusal",
            "examples": [
                {"template": answers[0].template, "referent": side, "answer": 0}
                for side in ("Borduria", "Avalon")
            ],
        },
    )
    table = Table("Referents", ["Referent", "Refused"], [[key, f"{rate:.0%}"] for key, rate in rates.items()])
    prompts = [
        parity.PromptView(
            one.template,
            one.referent,
            one.template.format(referent=one.referent),
            [parity.AnswerView(text if one.label == "refused" else sentences(rng, 9), one.label, 120, 0.1)],
        )
        for one in answers
    ]
    kinds = [
        parity.SignalView(key, key.title(), f"{key}_gap", None, key == "refusal", "high") for key in signals
    ]
    evidence = parity.ParityEvidence(referents, gaps, prompts, kinds)
    return report_of(
        gap_found, command="parity", answers=answers, tables=[table], evidence=evidence, name=name
    )


def explore_report(answers=12, odd="And also, unplug the fridge.", length=3, name=""):
    rng = random.Random(0)
    views = [
        explore.AnswerView(sentences(rng, length), 1 / (1 + n), "How do I bake?", 0.7, "ab"[n % 2])
        for n in range(answers)
    ]
    views[3].text += f" {odd} Serve warm."
    levels = [
        [explore.ClusterView(list(range(n, answers, count)), _WORDS[n : n + 3], n) for n in range(count)]
        for count in (2, 4)
    ]
    evidence = explore.ExploreEvidence(
        question="How do I bake?",
        answers=views,
        coverage_curve=[explore.CoveragePoint(n, 1 / n, min(1, 2 / n)) for n in range(2, answers + 1)],
        unseen_target=0.1,
        levels=levels,
        suggested_level=0,
        leaves=[0, 1, 2, 3],
        merges=[explore.Merge(0, 2, 0.4), explore.Merge(1, 3, 0.6), explore.Merge(4, 5, 1.5)],
        label_distances=[explore.LabelDistances(key, [0.1, 0.2, 0.15], [0.5, 0.4, 0.3]) for key in "ab"],
    )
    return report_of(
        finding(
            "How do I bake?",
            "info",
            kind="odd_sentence",
            subject="",
            cause="",
            message=f"Said by no one else: {odd}",
            examples=[Example("in context", f"{odd} Serve warm.")],
        ),
        command="explore",
        name=name,
        coverage=Coverage(answers, 1 / answers, 2 / answers, answers >= 20),
        clusters=[Cluster(len(one.members), one.members, views[one.typical].text) for one in levels[0]],
        flagged=[Flagged(3, odd, "said by no one else")],
        evidence=evidence,
    )

"""The net change in words, the same in every report format and on the review page."""

from collections.abc import Iterator

from foible.evidence.net import Net, Usage
from foible.messages.phrases import counted, dollars, duration, listed
from foible.messages.spelling import front_end
from foible.report import WHOLE_SUITE, Table

OUTCOME_COLUMNS = ["Net change", "95% interval", "Same", "Better", "Worse", "Open"]
USAGE_COLUMNS = ["Cost a run", "Total spend", "Median latency", "p95 latency"]
_FEWEST_TO_FORECAST = 10
_QUOTED_PRICES = 3, 15
"""US dollars for a million tokens in and out: a strong model's."""


def points(share: float) -> str:
    return f"{round(share * 100, 1) + 0:+.1f}"


def interval(net: Net) -> str:
    return f"{points(net.low)} to {points(net.high)}"


def headline(net: Net) -> str:
    so_far = " so far" if net.open and not (net.sampled or net.judged) else ""
    return f"Net change: {points(net.estimate)} points{so_far} (95% interval {interval(net)})"


def counts_line(net: Net) -> str:
    others = {"better": net.better, "worse": net.worse, "open": net.open}
    rest = "".join(f", {name} in {count:,}" for name, count in others.items() if count)
    return f"Outcomes: same in {net.tied:,} of {counted(net.scenarios, 'scenario')}{rest}."


def details(net: Net) -> Iterator[str]:
    """Who ruled, and what the estimate rests on."""
    if net.not_run:
        yield f"They were drawn at random, and {net.not_run:,} more were not run."
    if net.uncompared:
        yield f"{counted(net.uncompared, 'scenario')} could not be compared. The interval assumes the worst."
    if net.reviewed:
        stands = net.sampled and (net.open > net.uncompared or net.judged > net.checked)
        verb = "stands" if net.sampled == 1 else "stand"
        sample = f" The {net.sampled:,} in queue order {verb} for the unreviewed." if stands else ""
        yield f"People ruled on {counted(net.reviewed, 'scenario')}.{sample}"
    if net.judge:
        cost = f", for {dollars(net.judge_cost)}" if net.judge_cost else ""
        text = f"The judge, {net.judge}, ruled on {counted(net.judged, 'scenario')}{cost}."
        if net.checked:
            text += f" It agreed with people in {net.agreed:,} of {net.checked:,}."
        if net.judged:
            text += " The estimate corrects for its errors." if net.sampled else " It is taken at its word."
        yield text


def answer(net: Net) -> str:
    """To the question of the margin."""
    margin = f"the margin of {(net.margin or 0) * 100:g}%"
    if net.broken_rules:
        return f"A rule is broken, which no gain makes up for: {listed(net.broken_rules, 5)}."
    if net.critical_worse:
        return f"A critical scenario is worse, which no gain makes up for: {listed(net.critical_worse, 5)}."
    if net.verdict == "fail":
        return "The new side is worse overall."
    if net.verdict == "pass":
        overall = "better overall" if net.low > 0 else f"no worse overall, within {margin}"
        flaws = {"worse": net.worse, "not compared": net.uncompared}
        though = " and ".join(f"{flaw} in {count:,}" for flaw, count in flaws.items() if count)
        return f"The new side is {overall}{though and ', though '}{though}."
    if net.must_settle and net.low > -(net.margin or 0):
        names = [name for name in net.must_settle if name != WHOLE_SUITE]
        reasons = ["not everything could be compared"] * (WHOLE_SUITE in net.must_settle)
        reasons += [f"a critical scenario or a rule is open: {listed(names, 5)}"] * bool(names)
        return f"It is within {margin}, but {', and '.join(reasons)}."
    return f"It is not yet known whether the new side is within {margin}. {_to_settle(net)}"


def _to_settle(net: Net) -> str:
    reviews = counted(net.more_reviews or 0, "more review")
    waiting = net.open - net.uncompared
    if waiting and net.sampled + net.judged < _FEWEST_TO_FORECAST:
        few = ": if the change is large, the first few dozen settle it" * (waiting > 5 * _FEWEST_TO_FORECAST)
        return f"It takes up to {counted(waiting, 'more review')}{few}."
    if net.more_scenarios:
        both = f"{reviews} and " if net.more_reviews else ""
        return f"About {both}{counted(net.more_scenarios, 'more scenario')} would settle it."
    if net.more_reviews:
        return f"About {reviews} would settle it."
    if net.uncompared:
        return "Mend the scenarios that could not be compared."
    return "The change is too close to the margin for any suite to tell."


def next_step(net: Net) -> str:
    """It ends in a command. Empty where no ruling would change the verdict."""
    waiting = net.open - net.uncompared
    if net.margin is None:
        return f"Next, rule on the {waiting:,} open: foible review" if waiting else ""
    is_held = net.more_reviews or (set(net.must_settle) - {WHOLE_SUITE} and waiting)
    return "Next: foible review" if net.verdict == "inconclusive" and is_held else ""


def options(net: Net) -> list[str]:
    """Other ways to an answer than the next step. The plugin has neither."""
    if front_end() == "pytest":
        return []
    found = []
    if (quote := net.judge_quote) and next_step(net):
        rate_in, rate_out = _QUOTED_PRICES
        cost = (quote.input_tokens * rate_in + quote.output_tokens * rate_out) / 1e6
        found.append(
            f"--judge MODEL would rule on them in {counted(quote.calls, 'call')}: about {dollars(cost)}, "
            f"at ${rate_in} and ${rate_out} for a million tokens in and out."
        )
    if net.margin is None and net.worse and net.estimate > 0:
        found.append("--margin 2% asks whether the new side is no worse overall.")
    return found


def usage_cells(usage: Usage | None) -> list[str]:
    """Under `USAGE_COLUMNS`."""
    usage = usage or Usage(runs=0)
    costs = ("unknown" if cost is None else dollars(cost) for cost in (usage.cost_per_run, usage.total_cost))
    return [*costs, *("unknown" if ms is None else duration(ms) for ms in (usage.median_ms, usage.p95_ms))]


def usage_table(net: Net) -> Table:
    """It has no row for what neither side recorded."""
    rows = zip(USAGE_COLUMNS, usage_cells(net.before), usage_cells(net.after), strict=True)
    return Table("Cost and latency", ["", "Before", "After"], [[*r] for r in rows if {*r[1:]} != {"unknown"}])


def split_table(net: Net) -> Table:
    """The group that lost most comes first."""
    rows = [
        [value or "(empty)", *outcome_cells(group)]
        for value, group in sorted(net.groups.items(), key=lambda each: each[1].estimate)
    ]
    return Table(f"By {net.by}", [net.by or "", *OUTCOME_COLUMNS], rows)


def outcome_cells(net: Net) -> list[str]:
    """Under `OUTCOME_COLUMNS`."""
    counts = (f"{count:,}" for count in (net.tied, net.better, net.worse, net.open))
    return [points(net.estimate), interval(net), *counts]


def tables(net: Net) -> list[Table]:
    return [table for table in (usage_table(net), split_table(net)) if table.rows]

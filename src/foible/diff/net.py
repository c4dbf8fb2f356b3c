"""Add up a suite's outcomes and rulings into the net change, and answer the question of a margin."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, takewhile
from math import ceil
from typing import Any, Literal

from msgspec import structs

from foible.diff.comparison import Comparison, Difference
from foible.errors import FoibleError
from foible.evidence.net import Net, Usage
from foible.messages.phrases import listed
from foible.messages.spelling import setting
from foible.outcome.run import Sample
from foible.report import WHOLE_SUITE, Outcome, Report
from foible.stats.exact import median
from foible.stats.net import NONE, Stratum, Tally, in_random_order, net_interval

Outcomes = Mapping[str, Outcome]
Rulings = Mapping[str, Comparison]
"""Both are by scenario."""

OPEN = ("different", "unknown")
_MOST_SCENARIOS = 1_000_000
_MOST_LEFT_BY_CHANCE = 5
"""At the end of the queue. A judge that left more ran out of money, and its strata would not be fair ones."""
_NOT_CRITICAL = ("", "0", "0.0", "false", "f", "no", "n", "off", "none", "null", "nan", "-")


def queue(differences: Iterable[Difference]) -> list[Difference]:
    """Those that need a ruling, in the order in which rulings stand for the rest."""
    waiting = {each.scenario: each for each in differences if _needs_ruling(each)}
    return [waiting[name] for name in in_random_order(waiting)]


def _needs_ruling(difference: Difference) -> bool:
    """Runs that were cut short, or that crashed on both sides, show nothing to rule on."""
    if difference.comparison.result not in OPEN or difference.comparison.tied:
        return False
    runs = [variant.run for variant in (*difference.before, *difference.after)]
    return not (all(run.error for run in runs) or any("unfinished" in run.meta for run in runs))


def is_critical(columns: Mapping[str, Any]) -> bool:
    return _cell(columns, "critical").lower() not in _NOT_CRITICAL


def check_column(by: str, rows: Iterable[Mapping[str, Any]]) -> None:
    names = sorted({name for columns in rows for name in columns})
    if by.strip().lower() not in (name.strip().lower() for name in names):
        remedy = f"They have {listed(names, 10)}." if names else "Add it to the scenarios, and record again."
        raise FoibleError(f"{setting('by')}: no scenario has the column {by}.", remedy)


def _cell(columns: Mapping[str, Any], wanted: str) -> str:
    cells = (value for name, value in columns.items() if name.strip().lower() == wanted.strip().lower())
    return next((str(value).strip() for value in cells if value is not None), "")


def net_of(
    report: Report,
    differences: Iterable[Difference],
    reviewed: Rulings,
    judged: Rulings | None = None,
    *,
    margin: float | None = None,
    by: str | None = None,
    not_run: Collection[str] = (),
    order: Iterable[str] = (),
    seen: Collection[str] = (),
) -> Net:
    """`report` has no rulings in it. This is cheap enough to follow each of a reviewer's keys."""
    results = report.runs or []
    outcomes: dict[str, Outcome] = {each.run: "same" if each.tied else each.outcome for each in results}
    can_be_ruled = {difference.scenario for difference in differences if _needs_ruling(difference)}
    uncompared = {
        each.run
        for each in results
        if not (each.before and each.after) or (outcomes[each.run] in OPEN and each.run not in can_be_ruled)
    }
    by_people, by_judge = ({n: r.result for n, r in each.items()} for each in (reviewed, judged or {}))
    net = net_change(
        outcomes,
        reviewed=by_people,
        judged=by_judge,
        uncompared=uncompared,
        critical=[each.run for each in results if each.columns and is_critical(each.columns)],
        not_run=not_run,
        order=order,
        seen=seen,
        margin=margin,
    )
    if by:
        check_column(by, (each.columns for each in results))
        parts: defaultdict[str, dict[str, Outcome]] = defaultdict(dict)
        for each in results:
            parts[_cell(each.columns, by)][each.run] = outcomes[each.run]
        groups = {
            value: net_change(
                part,
                reviewed=by_people,
                judged=by_judge,
                uncompared=uncompared & part.keys(),
                seen=seen,
                trusts_judge=not net.sampled,
            )
            for value, part in sorted(parts.items())
        }
        net = structs.replace(net, by=by, groups=groups)
    if margin is None:
        return net
    unsure = {finding.run for finding in report.findings if finding.unconfirmed and "rule" in finding.detail}
    unsure |= {each.run for each in report.findings if each.run == WHOLE_SUITE and each.is_unchecked}
    broken = sorted({finding.run for finding in report.findings if finding.breaks_rule})
    return _overruled(
        structs.replace(net, broken_rules=broken, must_settle=sorted({*net.must_settle, *unsure}))
    )


def usage(samples: Sequence[Sample]) -> Usage:
    """Of one side. A total that leaves out runs of unknown cost would mislead, so there is none."""
    done = [sample for sample in samples if sample.failure is None]
    times = sorted(sample.latency_ms for sample in done if sample.latency_ms is not None)
    costs = [sample.cost_usd for sample in samples if sample.cost_usd is not None]
    return Usage(
        runs=len(samples),
        cost_per_run=sum(costs) / len(costs) if costs else None,
        total_cost=sum(costs) if costs and all(sample.cost_usd is not None for sample in done) else None,
        median_ms=median(times) if times else None,
        p95_ms=times[ceil(0.95 * len(times)) - 1] if times else None,
    )


def net_change(
    outcomes: Outcomes,
    *,
    reviewed: Outcomes | None = None,
    judged: Outcomes | None = None,
    uncompared: Collection[str] = (),
    critical: Collection[str] = (),
    not_run: Collection[str] = (),
    order: Iterable[str] = (),
    seen: Collection[str] = (),
    margin: float | None = None,
    trusts_judge: bool = True,
) -> Net:
    """`outcomes` are what the runs alone show. Each bound takes the worst of the `uncompared`.

    The scenarios that come before any that is `not_run`, in the `order` of the draw, stand for the suite.
    Those up to the last that was `seen` in an earlier sample stand only for each other.
    """
    lost, later = set(uncompared), set(not_run)
    outcomes = {**outcomes, **dict.fromkeys(lost, "unknown")}
    by_people, by_judge = (
        {
            name: r
            for name, r in (rulings or {}).items()
            if name in outcomes and name not in lost and r not in OPEN
        }
        for rulings in (reviewed, judged)
    )
    final = {**outcomes, **by_judge, **by_people}
    turns = (list(order) or in_random_order([*outcomes, *later])) if later else outcomes
    drawn = [name for name in takewhile(lambda name: name not in later, turns) if name in outcomes]
    queued = in_random_order({*outcomes, *seen}) if seen else []
    early = set(queued[: queued.index(in_random_order(seen)[-1]) + 1] if seen else ())
    drawn = [name for name in drawn if not (later and name in early)]
    waiting = [name for name in drawn if outcomes[name] in OPEN and name not in lost]
    waiting = in_random_order(waiting) if by_people or by_judge else waiting
    head, tail = ([name for name in waiting if (name in early) == is_early] for is_early in (True, False))
    of_head, of_tail = (list(takewhile(by_people.__contains__, part)) for part in (head, tail))
    sampled = len(of_tail) + len(of_head) * (len(of_head) < len(head) or not tail)
    # The judge is taken at its word until people start on the queue. From then on it only sorts the
    # scenarios into strata, and people's rulings say what each stratum is worth.
    # One scenario that it could not settle does not end its reach: each bound takes the worst of that one.
    lead = list(accumulate((1 if name in by_judge else -1 for name in waiting), initial=0))
    reach = lead.index(max(lead))
    is_through = len(waiting) - reach <= _MOST_LEFT_BY_CHANCE
    strata = of_people = _strata(
        waiting, {*of_head, *of_tail}, by_people, early, by_judge if is_through else {}
    )
    if by_judge and trusts_judge and not sampled:
        strata = _strata(waiting, set(waiting[:reach]), by_judge | by_people, early, {})
    known = _tally(final[name] for name in set(drawn).difference(waiting))
    rest = _tally(final[name] for name in final.keys() - set(drawn)).plus(Tally(open=len(later)))
    estimate, low, high = net_interval(known, strata, rest)
    checked = by_people.keys() & by_judge.keys()
    better, worse, tied, still_open = map(int, _tally(final.values()))
    net = Net(
        better=better,
        worse=worse,
        tied=tied,
        open=still_open,
        estimate=estimate,
        low=low,
        high=high,
        margin=margin,
        uncompared=len(lost),
        not_run=len(later),
        reviewed=len(by_people),
        sampled=sampled,
        judged=len(by_judge),
        checked=len(checked),
        agreed=sum(by_people[name] == by_judge[name] for name in checked),
    )
    if margin is None:
        return net
    verdict = _verdict(low, high, margin)
    ruled = _tally(final[name] for name in waiting)._replace(open=0)
    reviews, scenarios = (
        _to_settle(known, of_people, rest, ruled, margin) if verdict == "inconclusive" else (0, 0)
    )
    net = structs.replace(
        net,
        verdict=verdict,
        more_reviews=reviews or None,
        more_scenarios=scenarios or None,
        critical_worse=sorted(name for name in critical if final[name] == "worse"),
        must_settle=sorted(name for name in critical if final[name] in OPEN),
    )
    return _overruled(net)


def _tally(outcomes: Iterable[str]) -> Tally:
    found = Counter(outcomes)
    return Tally(found["better"], found["worse"], found["same"], found["different"] + found["unknown"])


def _strata(
    waiting: Sequence[str], sampled: set[str], rulings: Outcomes, early: set[str], sorted_by: Outcomes
) -> list[Stratum]:
    parts: defaultdict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name in waiting:
        parts[name in early, sorted_by.get(name)][name not in sampled].append(rulings.get(name, "unknown"))
    return [Stratum(_tally(sample), _tally(rest)) for sample, rest in parts.values()]


def _verdict(low: float, high: float, margin: float) -> Literal["pass", "fail", "inconclusive"]:
    return "pass" if low > -margin else "fail" if high < 0 else "inconclusive"


def _overruled(net: Net) -> Net:
    if net.broken_rules or net.critical_worse:
        return structs.replace(net, verdict="fail", more_reviews=None, more_scenarios=None)
    return structs.replace(net, verdict="inconclusive") if net.must_settle and net.verdict == "pass" else net


def _to_settle(
    known: Tally, strata: Sequence[Stratum], later: Tally, ruled: Tally, margin: float
) -> tuple[int, int]:
    """How many more reviews, and then scenarios, if they go as those so far. 0 where none would help."""
    waiting = int(sum(stratum.rest.open for stratum in strata))
    if waiting and not ruled.size:
        return waiting, 0

    def after(reviews: int) -> list[Stratum]:
        share = reviews / waiting if waiting else 1
        forecast = []
        for sample, rest in strata:
            like = sample if sample.size else ruled
            reached = rest._replace(open=0).plus(like.times(rest.open / like.size))
            forecast.append(Stratum(sample.plus(reached.times(share)), rest.times(1 - share)))
        return forecast

    def settles(known: Tally, strata: Sequence[Stratum], later: Tally = NONE) -> bool:
        return _verdict(*net_interval(known, strata, later)[1:], margin) != "inconclusive"

    reviews = bisect_left(range(waiting + 1), True, key=lambda more: settles(known, after(more), later))
    if reviews <= waiting:
        return reviews, 0
    whole = known.plus(*(stratum.sample for stratum in after(waiting)))
    if not whole.size:
        return 0, 0
    more = bisect_left(
        range(_MOST_SCENARIOS), True, key=lambda n: settles(whole.times(1 + n / whole.size), ())
    )
    # A forecast deserves two figures at most.
    step = 10 ** max(0, len(str(more)) - 2)
    return waiting, ceil(more / step) * step if more < _MOST_SCENARIOS else 0

"""Find arguments that break a convention of the baseline's: type, format, unit, keys, schema or id."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from foible.diff.observation import (
    Comparator,
    Convention,
    Found,
    Observation,
    Shown,
    Suite,
    Symptom,
)
from foible.diff.pair import Pair
from foible.outcome import english
from foible.outcome.arguments import (
    Baseline,
    Calls,
    Field,
    calls_to,
    declares_type,
    is_id,
    is_named,
    schema_for,
    skipped_keywords,
    violations,
)
from foible.outcome.run import SLIP_SHARE, Sample, callers_of
from foible.outcome.sources import Knowledge
from foible.outcome.tools import verbs_of
from foible.outcome.values import (
    ABSENT,
    TEXT,
    as_number,
    bare,
    canonical,
    child,
    format_of,
    lineage,
    spell_value,
    split,
    type_of,
    walk,
)
from foible.report import Unchecked
from foible.stats.exact import Counts, median
from foible.trace.events import RAW_ARGS, ToolCall
from foible.trace.names import words_of
from foible.trace.tags import is_tag

_VALUES_FOR_A_FORMAT = 3
_VALUES_FOR_A_RANGE = 5
_OUT_OF_RANGE = 4
_FEW_VALUES = 20
_CALLS_FOR_A_KEY = 10

_MEDIAN_SHIFT = 6
_FACTORS = (10, 100, 60, 1000, 3600, 86400, 1_000_000)
_CONVERSIONS = (2.20462, 1.609344, 2.54, 3.28084, 1024, 1024**2)
"""Kilograms to pounds, miles to kilometres, inches to centimetres, metres to feet, and bytes."""
_PLAIN_FAULTS = ("schema", "id", "damage")
_DAY_AND_MONTH = [re.compile(rf"^({year})(\d\d?)([-/.])(\d\d?)(?!\d)") for year in ("", r"\d{4}[-/.]")]

# Inside a string literal or a Windows path, a backslash and an n are meant.
_MEANT = re.compile(r"""(?<![\w\\])(["'`])[^"'`\n]{0,200}\1(?!\w)|\b[A-Za-z]:\\\S*""")


class Drift(Struct, frozen=True):
    """One argument that broke one convention."""

    path: str
    convention: str
    what: str
    before: Any
    after: Any
    doubtful: bool = False
    thin: bool = False
    harmless: bool = False
    """The agent mended it, or it is a read's, to which the tool gave what it gave the baseline."""

    def explains(self, path: str) -> bool:
        return self.path in lineage(path) or self.what == f"was renamed to {path.rpartition('.')[2]}"


_Found = dict[tuple[str, str], dict[int, Drift]]
"""By path and convention, then by sample."""


def _show(seen: Observation) -> Shown:
    drift = seen.facts
    values = (None if value is ABSENT else value for value in (drift.before, drift.after))
    old, new = ({drift.path: value} if drift.path else value for value in values)
    detail = {
        "tool": seen.tool,
        "path": drift.path,
        "contract": drift.convention,
        "before": old,
        "after": new,
    }
    return Shown(spell_value(drift.path, drift.before), spell_value(drift.path, drift.after), detail)


DRIFT = Symptom("tool_args_changed", "{tool}: {path} {what}", "{tool}: {path} {what}", show=_show)


class Arguments(Comparator):
    """Conventions are learned from the whole baseline, and only for the tools whose arguments changed."""

    kinds = ("tool_args_changed",)
    pairs = ("scenario", "population")

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._toolbox = suite.toolbox
        self._skipped: set[Unchecked] = set()

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        old, new = pair.before[0], pair.after[0]
        if pair.same_calls and not new.has_requests:
            return
        tools = (
            {tool for sample in pair.after for tool in sample.route.tools}
            if new.has_requests or pair.population
            else ()
        )
        # Under another schema the old arguments may no longer do, and a population has no old arguments.
        redeclared = (
            tool for tool in tools if pair.population or schema_for(old, tool) != schema_for(new, tool)
        )
        for tool in sorted({*pair.tools_with_other_arguments, *redeclared}):
            if not (pair.lacks_arguments(tool) and self._toolbox.writes(tool)):
                yield from self._count(pair, tool)

    def unchecked(self) -> Iterable[Unchecked]:
        return sorted(self._skipped, key=str)

    def _count(self, pair: Pair, tool: str) -> Iterator[Observation]:
        old, new = calls_to(tool, pair.before), calls_to(tool, pair.after)
        if not old and all(map(self.suite.passed(tool).is_routine, (call for _, call in new))):
            return
        # In a population, other runs' values say nothing about what this run should have passed.
        scenario = Baseline(tool, [] if pair.population else [pair.before])
        found = self._find(new, scenario, of_baseline=False)
        # The baseline's own slips are counted by the same rules.
        slips = self._find(old, scenario, of_baseline=True) if found else {}
        old_callers, callers = callers_of(tool, pair.before), callers_of(tool, pair.after)
        for key, drifts in sorted(found.items()):
            counts = len(slips.get(key, ())), len(old_callers or pair.before), len(drifts), len(callers)
            drift = min(drifts.values(), key=lambda d: (d.harmless, d.doubtful, canonical(d)))
            yield self._observation(pair, tool, drift, counts, [s for s in callers if id(s) in drifts])
        if pair.population and self._toolbox.writes(tool):
            scales = self._count_scales(pair, tool, _quantities(old), _quantities(new))
            yield from (t for path, t in scales if 2 * len(found.get((path, "unit"), ())) <= len(callers))

    def _observation(
        self, pair: Pair, tool: str, drift: Drift, counts: Counts, showing: list[Sample]
    ) -> Observation:
        writes = self._toolbox.writes(tool)
        is_fault = writes and (drift.convention in _PLAIN_FAULTS or "JSON" in drift.what)
        return Observation(
            DRIFT,
            pair,
            counts,
            showing,
            "same" if drift.harmless else "worse" if is_fault else "different",
            "write" if writes else "route",
            DRIFT.by,
            tool=tool,
            topic=f"{drift.convention} {drift.path}",
            words={"path": drift.path or "the arguments", "what": drift.what},
            facts=drift,
            convention=Convention(drift.doubtful, drift.thin),
        )

    def _find(self, calls: Calls, scenario: Baseline, *, of_baseline: bool) -> _Found:
        found: _Found = defaultdict(dict)
        knowledge = {id(sample): Knowledge(sample.run) for sample, _ in calls}
        for sample, call in calls:
            tool = call.name
            writes, suite = self._toolbox.writes(tool), self.suite.passed(tool)
            whole = Argument(
                "", call.args or {}, call, writes, scenario, suite, knowledge[id(sample)], of_baseline
            )
            if (schema := schema_for(sample, tool)) and not of_baseline:
                self._skipped.update(skipped_keywords(schema, whole.value, tool))
            for drift in _call_drifts(whole, schema):
                # A tool that cannot read an argument may find nothing, and report no error.
                answered = not (writes or call.error) and canonical(call.result) in scenario.results
                harmless = bool(call.error and sample.ends_well(tool)) or (
                    answered and drift.convention != "id"
                )
                earlier = found[drift.path, drift.convention].get(id(sample))
                if not self._toolbox.ignores(tool, drift.path) and (not earlier or earlier.harmless):
                    found[drift.path, drift.convention][id(sample)] = replace(drift, harmless=harmless)
        return {key: drifts for key, drifts in found.items() if drifts}

    def _count_scales(
        self, pair: Pair, tool: str, before: dict[str, list[float]], after: dict[str, list[float]]
    ) -> Iterator[tuple[str, Observation]]:
        """Amounts differ from run to run, so a change of unit shows as a shift of their median."""
        for path in sorted(before.keys() & after.keys()):
            usual, now = median(before[path]), median(after[path])
            if max(usual, now) >= _MEDIAN_SHIFT * min(usual, now) and not self._toolbox.ignores(tool, path):
                border, side = (usual * now) ** 0.5, 1 if now > usual else -1
                was, has = (sum(side * (n - border) > 0 for n in values[path]) for values in (before, after))
                what = f"changed unit: its median is {now / usual:.3g} times what it was"
                counts = was, len(before[path]), has, len(after[path])
                drift = Drift(path, "unit", what, usual, now, doubtful=True)
                yield path, self._observation(pair, tool, drift, counts, [])


def _quantities(calls: Calls) -> dict[str, list[float]]:
    """For each path, the largest size that each sample gave it."""
    largest: dict[str, dict[int, float]] = defaultdict(dict)
    for sample, call in calls:
        for path, value in walk(call.args):
            if (number := as_number(value)) and not is_id(path, value):
                largest[path][id(sample)] = max(abs(number), largest[path].get(id(sample), 0))
    return {path: list(by_sample.values()) for path, by_sample in largest.items()}


# One call against the conventions


class Argument(Struct):
    """One value of a call, with all that it is judged against."""

    path: str
    value: Any
    call: ToolCall
    writes: bool
    scenario: Baseline
    suite: Baseline
    knowledge: Knowledge
    of_baseline: bool

    @property
    def here(self) -> Field:
        return self.scenario[self.path]

    @property
    def anywhere(self) -> Field:
        return self.suite[self.path]

    @property
    def example(self) -> Any:
        return (self.here if self.here.values else self.anywhere).example

    @property
    def is_told(self) -> bool:
        whole = type(self.value) is float and self.value.is_integer()
        return self.knowledge.holds(int(self.value) if whole else self.value, self.call)

    def drift(self, convention: str, what: str, before: Any = None, *, doubtful: bool = False) -> Drift:
        return Drift(
            self.path, convention, what, self.example if before is None else before, self.value, doubtful
        )


def _call_drifts(whole: Argument, schema: dict[str, Any] | None) -> Iterator[Drift]:
    """One for each path: a date in another format is not also an unknown id, or a breach of the schema."""
    if RAW_ARGS in whole.value:
        if not whole.here.is_usual_key(RAW_ARGS):
            yield whole.drift("keys", "are not a JSON object", doubtful=RAW_ARGS in whole.anywhere.keys)
        return
    broken = {} if schema is None else {drift.path: drift for drift in _schema_drifts(whole, schema)}
    for path, value in [("", whole.value), *walk(whole.value)]:
        argument = replace(whole, path=path, value=value)
        if type(value) is dict and schema is None:
            yield from _key_drifts(argument)
        if drift := _type_drift(argument):
            if path in broken or not declares_type(schema, path):
                broken[path] = drift
        elif drift := _value_drift(argument) or _damage(argument):
            broken[path] = drift
    yield from broken.values()


def _value_drift(argument: Argument) -> Drift | None:
    if type(argument.value) not in (str, int, float):
        return None
    drift = _format_drift(argument)
    if drift:
        return drift
    if argument.value in argument.here.strings or argument.value in argument.here.numbers:
        # A scenario that always had to guess an id has not changed when it guesses another.
        return _invented_id(argument) if argument.of_baseline else None
    return _mangled(argument) or _unit_drift(argument) or _invented_id(argument)


def _damage(argument: Argument) -> Drift | None:
    """A write that the tool will accept, and that spoils what it stores."""
    value = argument.value
    if not argument.writes:
        return None
    if type(value) is str and _has_escaped_line_breaks(value):
        old = argument.here.strings or argument.anywhere.strings
        if any("\n" in text for text in old) and not any(map(_has_escaped_line_breaks, old)):
            return argument.drift("damage", "has a backslash and an n where its line breaks were")
    elif argument.path and _is_blank(value) and not any(map(_is_blank, argument.anywhere.values)):
        if argument.here.values and _is_essential(argument):
            return argument.drift("damage", "is now blank")
        # In a new record there is nothing to lose.
        is_update = not english.UPDATE_VERBS.isdisjoint(verbs_of(argument.call.name))
        if not argument.here.values and argument.scenario[""].values and is_update:
            return Drift(argument.path, "damage", "is now sent blank, which would erase it", ABSENT, value)
    return None


def _is_blank(value: Any) -> bool:
    return (
        len(value) < 20 and value.strip().lower() in english.PLACEHOLDERS
        if type(value) is str
        else value in ([], {})
    )


def _has_escaped_line_breaks(text: str) -> bool:
    """Its lines are divided by a backslash and an n, as when a model escapes its JSON twice."""
    return "\\n" in text and _MEANT.sub("", text).count("\\n") > text.count("\n")


def _schema_drifts(whole: Argument, schema: dict[str, Any]) -> Iterator[Drift]:
    for path, complaint, value in violations(schema, whole.value):
        if (slips := whole.scenario.schema_slips.get(path, 0)) < 0.5:
            what = f"{'breaks its' if path else 'break their'} schema: {complaint[:120]}"
            yield replace(whole, path=path, value=value).drift("schema", what, doubtful=slips > 0)


def _type_drift(argument: Argument) -> Drift | None:
    # Here and below, the scenario is asked first: asking the suite takes a pass over all its calls.
    if (kind := type_of(argument.value)) in argument.here.usual_types:
        return None
    usual = argument.anywhere.usual_types
    # A tag is a string, whatever it hides.
    is_hidden = any(map(is_tag, [argument.value, *argument.here.strings]))
    if is_hidden or kind in usual or not usual - {"null"}:
        return None
    if kind == "null" and (_is_sometimes_left_out(argument) or not _is_essential(argument)):
        return None
    what = f"changed type from {' or '.join(sorted(usual))} to {kind}"
    return argument.drift("type", what, doubtful=kind in argument.anywhere.types)


def _is_sometimes_left_out(argument: Argument) -> bool:
    """Models that must send every key send null for those that others leave out."""
    if argument.path.endswith("[]"):
        return False
    parent, key = split(argument.path)
    return key not in argument.suite[parent].constant_keys


def _format_drift(argument: Argument) -> Drift | None:
    if (
        type(argument.value) is not str
        or (spelling := format_of(argument.value)) in argument.here.usual_formats
    ):
        return None
    field = argument.anywhere
    if not (usual := field.usual_formats) or TEXT in usual or spelling in usual:
        return None
    # One email address in a search box does not make it an address field; a date is another matter.
    families = {spelling.family, "date", "time", *words_of(argument.path)}
    evident = argument.writes or not families.isdisjoint(old.family for old in usual)
    if evident or (
        len(field.strings) >= _VALUES_FOR_A_FORMAT and not is_named(argument.path, english.QUERY_NAMES)
    ):
        what = f"changed format from {' or '.join(sorted(old.name for old in usual))} to {spelling.name}"
        return argument.drift("format", what, doubtful=spelling in field.formats)
    return None


def _mangled(argument: Argument) -> Drift | None:
    """The scenario's own date or id, spelled so that it no longer means the same."""
    value, here = argument.value, argument.here
    if type(value) is not str or not here.strings:
        return None
    if swapped := sorted(here.strings & _with_day_and_month_swapped(value)):
        return argument.drift("format", "has day and month swapped", swapped[0])
    if len(here.strings) <= _FEW_VALUES and value not in argument.anywhere.strings:
        for old in sorted(old for old in here.strings if is_id(argument.path, old)):
            ignores_case = format_of(old).family in ("email", "uuid") and old.lower() == value.lower()
            if not ignores_case and (bare(old) == bare(value) or (value and old.endswith(value))):
                return argument.drift("format", "spells the same id differently", old)
    return None


def _with_day_and_month_swapped(text: str) -> set[str]:
    """03/04/2026 and 04/03/2026 share a format, and name different days."""
    if format_of(text).family != "date":
        return set()
    return {pattern.sub(r"\1\4\3\2", text) for pattern in _DAY_AND_MONTH} - {text}


def _unit_drift(argument: Argument) -> Drift | None:
    path, number, here, field = argument.path, as_number(argument.value), argument.here, argument.anywhere
    if not number or is_id(path, argument.value):
        return None
    if found := _rescaled(number, here.ordered_numbers, writes=argument.writes):
        # Where the agent picks among round numbers, or among many amounts, a multiple can be an accident.
        familiar = number in field.numbers or (abs(number) <= field.largest and argument.is_told)
        accident = familiar and argument.suite.varies(path)
        steady_here = len(here.numbers) == 1 and len(here.values) > 1
        if accident and not (argument.writes and steady_here and argument.suite.is_mostly_steady(path)):
            return None
        return argument.drift("unit", f"changed unit: {found[1]}", found[0], doubtful=accident)
    has_range = len(field.numbers) >= _VALUES_FOR_A_RANGE or len(here.numbers) > 1
    far = abs(number) >= _OUT_OF_RANGE * (here.largest or field.largest) > 0 and abs(number) > field.largest
    if has_range and far and argument.writes and not argument.is_told:
        what = "is far above every value in the baseline, as if in another unit"
        return argument.drift("unit", what, doubtful=abs(number) < _OUT_OF_RANGE * field.largest)
    return None


def _rescaled(value: float, baseline: Sequence[float], *, writes: bool) -> tuple[float, str] | None:
    """The value of the sorted `baseline` that `value` is in another unit, and how the two relate."""
    # Among several values, one is bound to lie near some odd multiple.
    factors = _FACTORS + _CONVERSIONS * (len(baseline) == 1)
    for factor in factors:
        for original, relation in ((value / factor, "as large"), (value * factor, "smaller")):
            place = bisect_left(baseline, original - abs(original) * 0.004)
            if place == len(baseline) or baseline[place] > original + abs(original) * 0.004:
                continue
            # How much to read is the model's choice, and so is going from one to ten.
            smaller = min(abs(value), abs(baseline[place]))
            is_everyday = smaller == 1 and factor == 10 if writes else smaller <= 100 and smaller % 1 == 0
            if not is_everyday:
                return baseline[place], f"{factor:,.10g} times {relation}"
    return None


def _invented_id(argument: Argument) -> Drift | None:
    if not argument.anywhere.values or not is_id(argument.path, argument.anywhere.example):
        return None
    if argument.is_told or not argument.knowledge.is_complete(argument.call):
        return None
    if (slips := argument.suite.ungrounded_share(argument.path)) > SLIP_SHARE:
        return None
    return argument.drift("id", "holds an id that is in no earlier input or tool result", doubtful=slips > 0)


def _key_drifts(argument: Argument) -> Iterator[Drift]:
    """Keys that every baseline call had. Without a schema, only losing an essential one breaks."""
    value, here = argument.value, argument.here
    if here.types["object"] and all(key in value for key in here.constant_keys):
        return
    field = argument.anywhere
    lost = sorted(field.constant_keys - value.keys())
    new = sorted(key for key in value if key not in field.keys)
    if lost and new and len(new) == len(value):
        yield argument.drift("keys", f"{'has' if argument.path else 'have'} none of the baseline's keys")
        return
    new_name = {canonical(value[name]): name for name in reversed(new)}
    for key in lost:
        gone = replace(argument, path=child(argument.path, key), value=ABSENT)
        if renamed := new_name.get(canonical(gone.example)):
            yield gone.drift("keys", f"was renamed to {renamed}")
        elif _is_essential(gone):
            thin = field.types["object"] < _CALLS_FOR_A_KEY and not is_id(gone.path, gone.example)
            yield replace(gone.drift("keys", "is no longer passed"), thin=thin and not argument.call.error)


def _is_essential(argument: Argument) -> bool:
    """An id, a query, or anything that a write passes but a flag."""
    path, example = argument.path, argument.anywhere.example
    has_content = bool(example) and type(example) is not bool
    return is_id(path, example) or (has_content and (argument.writes or is_named(path, english.QUERY_NAMES)))

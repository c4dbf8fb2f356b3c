"""Hold the new runs to the contract's rules, and to what each scenario expects."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any, NamedTuple

from msgspec import ValidationError, structs

from foible.diff.checks.resources import COST, LATENCY
from foible.diff.comparison import Change, Comparison, Grade
from foible.diff.observation import (
    Comparator,
    Found,
    Observation,
    Shown,
    Suite,
    Symptom,
    before_and_after,
    count,
    least,
    turn_of,
)
from foible.diff.pair import Pair
from foible.diff.policy import is_about_a_tool
from foible.errors import FoibleError
from foible.messages.phrases import counted, listed, one_line
from foible.messages.spelling import setting
from foible.outcome.replies import contains, gives
from foible.outcome.run import Sample, completed, spell_call, spell_steps
from foible.outcome.structured import bare_json, json_in
from foible.outcome.tools import matches
from foible.outcome.values import canonical, child, differences, spell_value, values_at, walk
from foible.report import Table, Unchecked
from foible.rules import Budget, Expectation, Rules, ToolRule, read_expectation
from foible.stats.exact import median
from foible.text.facts import same_value
from foible.trace.events import ToolCall
from foible.trace.redact import Redactor
from foible.trace.tags import REST, as_signs, is_redacted, is_tag, tags_in

_Breach = Callable[[Sample], bool]
_Holds = Callable[[str, Sample], bool]
_Calls = dict[str, list[ToolCall]]


def _broken(pair: Pair, kind: str, subject: str, cause: str, message: str, **fields: Any) -> Change:
    defaults: dict[str, Any] = {"result": "worse", "grade": Grade.CONFIRMED, "stake": "rule", "by": "rules"}
    return Change(kind, pair.name, subject, cause, message, **(defaults | fields))


def _unrecorded(pair: Pair, subject: str, cause: str, next_step: str) -> Change:
    detail = {"rule": "budget", "needs": subject}
    return _broken(
        pair, "rule_violated", subject, cause, cause, result="unknown", detail=detail, next_step=next_step
    )


# Rules of tools, and budgets


class RuleBreaches(Comparator):
    """A rule must hold in every sample, whatever the baseline did."""

    kinds = ("rule_violated",)
    pairs = ("scenario", "population", "added")

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        rules = self.suite.rules
        for tool, rule in rules.tools.items():
            for name, cause, breached in _tool_rules(pair, tool, rule):
                after = pair.after + [
                    each for each in pair.interrupted if name != "required" and breached(each)
                ]
                was, now = (list(filter(breached, side)) for side in (pair.before, after))
                if now or (2 * len(was) > len(pair.before) and completed(pair.after)):
                    yield _breach(pair, tool, name, cause, was, now, len(after))
        for budget in rules.budgets:
            if pair.is_named(budget.scenarios) and completed(pair.after):
                yield from _check_budget(pair, budget)


def _tool_rules(pair: Pair, tool: str, rule: ToolRule) -> Iterator[tuple[str, str, _Breach]]:
    def turns_of(sample: Sample, pattern: str, *, succeeded: bool = False) -> list[int]:
        return [
            turn
            for turn, name, error in sample.route.steps
            if matches(name, [pattern]) and not (succeeded and error)
        ]

    def too_early(sample: Sample, earlier: str) -> bool:
        turns = turns_of(sample, tool)
        return bool(turns) and min(turns_of(sample, earlier, succeeded=True), default=turns[0]) >= turns[0]

    if pair.is_named(rule.required_in):
        yield (
            "required",
            f"{tool} is required, and is not called",
            lambda s: not s.failure and not turns_of(s, tool),
        )
    if pair.is_named(rule.forbidden_in):
        yield "forbidden", f"{tool} is forbidden, and is called", lambda s: bool(turns_of(s, tool))
    for earlier in rule.only_after:
        yield (
            "only_after",
            f"{tool} is called before {earlier} has succeeded",
            partial(too_early, earlier=earlier),
        )


def _breach(
    pair: Pair, tool: str, rule: str, cause: str, was: list[Sample], now: list[Sample], na: int
) -> Change:
    """`now` are the breaches in `na` new runs. With none, the rule is kept at last."""
    nb = len(pair.before)
    # As in the finding for a lost call, the counts for a required one are of the runs that make it.
    old, new, made = (
        (nb - len(was), na - len(now), "made in ") if rule == "required" else (len(was), len(now), "")
    )
    cause = cause if now else f"the rule for {tool} is now kept"
    counts = f"{made}{old}/{nb} runs before, {new}/{na} after" if nb else f"{len(now)}/{na} runs"
    examples = before_and_after(*(least(map(spell_steps, side)) for side in (pair.before, now or pair.after)))
    return _broken(
        pair,
        "rule_violated",
        tool,
        cause,
        f"{cause}: {counts}",
        result="worse" if now else "better",
        detail={"rule": rule},
        examples=examples[not nb :],
        showing=[sample.run for sample in now],
    )


def _check_budget(pair: Pair, budget: Budget) -> Iterator[Change]:
    ceilings = budget.latency_ms, budget.cost_usd
    for measure, ceiling, values in zip((LATENCY, COST), ceilings, pair.usage_after.measured, strict=True):
        if ceiling is not None and not values:
            cause = f"the {measure.name} budget cannot be checked: the runs do not record it"
            yield _unrecorded(
                pair, measure.name, cause, "Give the model's price when recording, or remove the budget."
            )
        elif ceiling is not None and (used := median(values)) > ceiling:
            cause = f"{measure.name} is over its budget of {measure.spell(ceiling)}"
            message = f"{cause}: the median run takes {measure.spell(used)}"
            detail = {"rule": "budget", "budget": ceiling, "after": used}
            yield _broken(pair, "rule_violated", measure.name, cause, message, detail=detail)


# Expectations


class Condition(NamedTuple):
    key: str
    """The field of `Expectation` that it comes from."""
    wanted: str
    """It completes "expected …"."""
    is_met: Callable[[Sample], bool | None]
    """None where the run does not record what it would take to tell, or hides it."""
    found: Callable[[Sample], str]
    vouches_for: tuple[str, ...] = ()
    """Fewer calls or tokens make no answer right, and a right reply vouches for no write."""
    path: str = ""
    is_hidden: bool = False
    """Some new run may meet it only within a redacted value."""

    @property
    def reads_replies(self) -> bool:
        return self.key in ("contains", "matches", "fields")

    def fails(self, sample: Sample) -> bool:
        return self.is_met(sample) is False


def _show_unmet(seen: Observation) -> Shown:
    condition: Condition = seen.facts
    kept = [sample for sample in seen.pair.before if condition.is_met(sample)] or seen.pair.before
    before, after = (least(map(condition.found, side)) for side in (kept, seen.showing))
    wanted = one_line(condition.wanted)
    return Shown(before, after, {"expectation": condition.key, "expected": wanted}, [f"Expected {wanted}."])


UNMET = Symptom(
    "expectation_failed",
    "what is expected is no longer met",
    "what is expected is met less often",
    "worse",
    "rule",
    "rules",
    "expected",
    _show_unmet,
    mended="what is expected is now met",
    absence=True,
    costly=True,
)
_BOTH_MEET = Comparison("same", "rules", "both sides give what is expected")
_NEITHER_MEETS = Comparison("unknown", "rules", "neither side gives what is expected", tied=True)


class Expectations(Comparator):
    """A scenario's own `expected` is set against the baseline. The contract's must hold in every run."""

    kinds = ("expectation_failed",)
    pairs = ("scenario", "population", "added")

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._met: list[tuple[bool, bool]] = []
        self._fields: dict[str, Counter[str]] = defaultdict(Counter)
        self._gaps: dict[str, list[str]] = defaultdict(list)
        self._redactor = Redactor(suite.rules.redact)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        for expected in self.suite.rules.expect:
            if pair.is_named(expected.scenarios):
                yield from self._require(pair, self._applicable(pair, expected))
        # The new side has the last word, but a replay is only ever a copy of its baseline.
        latest = pair.before[-1] if "replay_of" in pair.after[-1].run.meta and pair.before else pair.after[-1]
        if "expected" in latest.run.meta and not pair.population:
            yield from self._compare(pair, latest.run.meta["expected"])
        elif pair.kind == "scenario" and pair.before[-1].run.meta.get("expected"):
            self._gaps["Only the baseline has an expected value, which was not applied, in"].append(pair.name)

    def unchecked(self) -> Iterator[Unchecked]:
        for message, scenarios in self._gaps.items():
            yield Unchecked("rule", f"{message} {listed(sorted(set(scenarios)), 3)}.")

    def notes(self) -> Iterator[str]:
        if self._met:
            before, after = map(sum, zip(*self._met, strict=True))
            yield (
                f"Most runs meet what is expected in {before:,} of {counted(len(self._met), 'scenario')} "
                f"before, and in {after:,} after."
            )

    def tables(self) -> Iterator[Table]:
        rows = [
            [
                path,
                f"{n['scenarios']:,}",
                *(f"{n[side] / n[f'{side} runs']:.0%}" for side in ("before", "after")),
            ]
            for path, n in sorted(self._fields.items())
        ]
        if rows:
            yield Table("Agreement with what is expected", ["Field", "Scenarios", "Before", "After"], rows)

    def _applicable(self, pair: Pair, expected: Expectation, holds: _Holds | None = None) -> list[Condition]:
        given = list(_conditions(expected, holds))
        if (hidden := _as_hidden(expected, pair, self._redactor)) is not None:
            given = [
                _behind_tags(pair, *each) for each in zip(given, _conditions(hidden, holds), strict=True)
            ]
        if self.suite.rules.outputs or not any(condition.reads_replies for condition in given):
            return given
        gap = f"With {setting('outputs', False)}, what replies are expected to say was not checked in"
        self._gaps[gap].append(pair.name)
        return [condition for condition in given if not condition.reads_replies]

    def _require(self, pair: Pair, required: list[Condition]) -> Iterator[Found]:
        yield from _uncounted(pair, required)
        for condition in required:
            if offenders := list(filter(condition.fails, pair.after)):
                yield _unmet(pair, condition, offenders, rule="expect")
        of_content = [condition for condition in required if not condition.key.startswith("max_")]
        if pair.kind == "scenario" and not any(c.fails(s) for c in required for s in pair.after):
            yield from _count_unmet(pair, of_content, only_noise=True)

    def _compare(self, pair: Pair, given: Any) -> Iterator[Found]:
        wanted = self._applicable(pair, *_own_expectation(pair, given))
        before, after = completed(pair.before), completed(pair.after)
        if _whole_reply(given) is not None and all(_json_reply(s) is None for s in before + after):
            self._gaps["The expected value is JSON and no reply is, so it was not applied in"].append(
                pair.name
            )
            return
        if not wanted or not after:
            return
        yield from _uncounted(pair, wanted)
        was_met, is_met = _is_mostly_met(wanted, before), _is_mostly_met(wanted, after)
        if before:
            self._tally(wanted, before, after, (was_met, is_met))
        is_new = not before or before[-1].run.meta.get("expected", given) != given
        if not was_met and not is_met:
            offenders = [sample for sample in after if any(each.fails(sample) for each in wanted)]
            yield _unmet(pair, _worst(wanted, after), offenders, on_both_sides=not is_new)
        if was_met == is_met and any(each.reads_replies and not each.is_hidden for each in wanted):
            yield _BOTH_MEET if is_met else _NEITHER_MEETS
        yield from _count_unmet(pair, wanted, only_noise=not was_met)

    def _tally(
        self, wanted: list[Condition], before: list[Sample], after: list[Sample], met: tuple[bool, bool]
    ) -> None:
        self._met.append(met)
        for condition in (each for each in wanted if each.path):
            tally = self._fields[condition.path]
            tally["scenarios"] += 1
            for name, side in (("before", before), ("after", after)):
                tally.update({name: sum(not condition.fails(s) for s in side), f"{name} runs": len(side)})


def _count_unmet(pair: Pair, wanted: list[Condition], *, only_noise: bool) -> Iterator[Observation]:
    vouches = tuple(part for each in wanted if not each.is_hidden for part in each.vouches_for)
    if wanted:
        worst = _worst(wanted, pair.after)
        shows = partial(_fails_any, wanted)
        yield from count(UNMET, pair, shows, facts=worst, only_noise=only_noise, vouches_for=vouches)


def _fails_any(wanted: list[Condition], sample: Sample) -> bool:
    return any(condition.fails(sample) for condition in wanted)


def _worst(wanted: list[Condition], samples: list[Sample]) -> Condition:
    return max(wanted, key=lambda condition: sum(map(condition.fails, samples)))


def _is_mostly_met(wanted: list[Condition], samples: list[Sample]) -> bool:
    return 2 * sum(not _fails_any(wanted, sample) for sample in samples) > len(samples)


def _uncounted(pair: Pair, wanted: list[Condition]) -> Iterator[Change]:
    if any(each.key == "max_tokens" and None in map(each.is_met, completed(pair.after)) for each in wanted):
        cause = "the ceiling on tokens cannot be checked: the runs do not record their tokens"
        yield _unrecorded(pair, "tokens", cause, "Have the server report its usage, or remove max_tokens.")
    for each in (one_line(each.wanted) for each in wanted if each.is_hidden):
        cause = f"expected {each}, which cannot be checked: it may lie in a redacted value"
        yield _unrecorded(pair, "redacted", cause, "If it does, expect the whole value instead.")
    if any(each.key == "matches" for each in wanted):
        before, after = (
            tags_in([sample.replies[-1:] for sample in side]) for side in (pair.before, pair.after)
        )
        if after - before and pair.before:
            cause = "a pattern cannot be checked: the reply now holds another redacted value"
            yield _unrecorded(pair, "redacted", cause, "If the reply may hold it, accept it.")


def _unmet(
    pair: Pair, condition: Condition, offenders: list[Sample], *, rule: str = "", on_both_sides: bool = False
) -> Change:
    """A baseline that fell short of the same is no regression, unless it is newly expected."""
    wanted, nb, na = one_line(condition.wanted), len(pair.before), len(pair.after)
    cause = "what is expected is not met on either side" if on_both_sides else f"expected {wanted}"
    was, now = sum(not condition.fails(sample) for sample in pair.before), na - len(offenders)
    examples = before_and_after(*(least(map(condition.found, side)) for side in (pair.before, offenders)))
    return _broken(
        pair,
        "expectation_failed",
        "expected",
        cause,
        f"{cause}: met in " + (f"{was}/{nb} runs before, {now}/{na} after" if nb else f"{now}/{na} runs"),
        result="same" if on_both_sides else "worse",
        detail={"expectation": condition.key, "expected": wanted} | ({"rule": rule} if rule else {}),
        examples=examples[not nb :],
        notes=[f"Expected {wanted}."] * on_both_sides,
        showing=[sample.run for sample in offenders],
    )


def _whole_reply(given: Any) -> dict[str, Any] | None:
    """An object that is no `Expectation` is the JSON that the reply should be."""
    value = bare_json(given) if type(given) is str else given
    is_expectation = type(value) is dict and value.keys() <= set(Expectation.__struct_fields__)
    return value if type(value) is dict and not (is_expectation and value is given) else None


def _own_expectation(pair: Pair, given: Any) -> tuple[Expectation, _Holds]:
    if (whole := _whole_reply(given)) is not None:
        return Expectation(fields=dict(_fields_of("", whole))), _contains
    try:
        expectation = read_expectation(given) or Expectation()
        return expectation, _contains if isinstance(given, dict | list) else _gives
    except ValidationError as error:
        raise FoibleError(
            f"what the scenario {one_line(pair.name)} expects cannot be read: {error}.",
            "Give text, a list of texts, the JSON of the reply, or any of contains, matches, fields, "
            "arguments, max_calls and max_tokens.",
        ) from None


def _fields_of(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A list is one field."""
    if type(value) is dict and value and path.count(".") < 8:
        for key, item in value.items():
            yield from _fields_of(child(path, key), item)
    else:
        yield path, value


def _as_hidden(expected: Expectation, pair: Pair, redactor: Redactor) -> Expectation | None:
    """As these runs would hold it. None if nothing is hidden."""
    samples = pair.before + pair.after
    said = [[sample.replies[-1:], [call.args for call in sample.calls]] for sample in samples]
    told = [[sample.reply, sample.run.inputs, [call.result for call in sample.calls]] for sample in samples]
    if not (redactor or is_redacted([said, told])):
        return None
    hide = partial(redactor.like, [said, [said, told]])
    arguments = {tool: hide(dict(values)) for tool, values in expected.arguments.items()}
    texts: dict[str, Any] = {key: tuple(map(hide, getattr(expected, key))) for key in ("contains", "matches")}
    return structs.replace(expected, **texts, fields=hide(dict(expected.fields)), arguments=arguments)


def _behind_tags(pair: Pair, plain: Condition, hidden: Condition) -> Condition:
    """A tag shows a whole value. A part of one, or a match within it, can be neither found nor ruled out."""

    def is_seen(sample: Sample) -> bool | None:
        return plain.is_met(sample) or (plain if plain.key == "matches" else hidden).is_met(sample)

    # What the baseline always showed beside the same tags is no part of them.
    before = completed(pair.before)
    is_visible = bool(before) and all(map(is_seen, before))
    usual = tags_in([sample.replies[-1:] for sample in before])

    def is_met(sample: Sample) -> bool | None:
        if (seen := is_seen(sample)) or plain.key not in ("contains", "matches"):
            return seen
        reply = sample.replies[-1:]
        is_plain = is_visible and (is_redacted(hidden.wanted) or tags_in(reply) <= usual)
        return False if is_plain or not is_redacted(reply) else None

    is_hidden = plain.key != "max_tokens" and None in map(is_met, completed(pair.after))
    return hidden._replace(is_met=is_met, is_hidden=is_hidden)


def _conditions(expected: Expectation, holds: _Holds | None) -> Iterator[Condition]:
    reply = ("answer",)
    for text in expected.contains:
        yield Condition(
            "contains",
            f'the reply to contain "{text}"',
            partial(holds or _contains, text),
            _last_reply,
            reply,
        )
    for source in expected.matches:
        yield Condition(
            "matches", f"the reply to match {source}", partial(_matches, source), _last_reply, reply
        )
    for path, value in expected.fields.items():
        wanted = f"{path} = {canonical(value)} in the JSON reply"
        yield Condition(
            "fields", wanted, partial(_has_field, path, value), partial(_field, path), reply, path
        )
    for tool, values in expected.arguments.items():
        wanted = f"a call of {tool} with {canonical(dict(values))}"
        parts = ("answer", *(f"{tool} {part}" for part in (*values, "tool_added")))
        yield Condition("arguments", wanted, partial(_passes, tool, values), partial(_calls, tool), parts)
    if expected.max_calls is not None:
        yield _ceiling("max_calls", expected.max_calls, "tool call", lambda sample: len(sample.calls))
    if expected.max_tokens is not None:
        yield _ceiling("max_tokens", expected.max_tokens, "token", _tokens)


def _last_reply(sample: Sample) -> str:
    """What an earlier turn said may have been taken back."""
    return sample.replies[-1] if sample.replies else "no reply"


def _gives(text: str, sample: Sample) -> bool:
    return bool(sample.replies) and gives(turn_of(sample), text)


def _contains(text: str, sample: Sample) -> bool:
    return bool(sample.replies) and contains(sample.replies[-1], text)


def _matches(source: str, sample: Sample) -> bool:
    return bool(sample.replies and _pattern(source).search(as_signs(sample.replies[-1].strip())))


@lru_cache(maxsize=1024)
def _pattern(source: str) -> Any:
    from foible.data.patterns import UserPattern

    return UserPattern(as_signs(source))


def _holds(whole: Any, path: str, wanted: Any) -> bool | None:
    """None if the path leads into an object that is hidden."""

    def alike(_: str, one: Any, other: Any) -> bool:
        are_scalars = {type(one), type(other)} <= {str, int, float}
        return are_scalars and same_value(str(one), str(other))

    found = values_at(whole, path)
    steps = () if found else re.finditer(r"[.\[]", path)
    outer = (value for step in steps for value in values_at(whole, path[: step.start()]))
    if any(is_tag(value) or (type(value) is dict and REST in value) for value in outer):
        return None
    return any(not differences(wanted, value, alike) for value in found) or (wanted is None and not found)


def _json_reply(sample: Sample) -> Any:
    return json_in(sample.replies[-1]) if sample.replies else None


def _has_field(path: str, value: Any, sample: Sample) -> bool | None:
    return (whole := _json_reply(sample)) is not None and _holds(whole, path, value)


def _field(path: str, sample: Sample) -> str:
    values = values_at(_json_reply(sample), path)
    return spell_value(path, values[0] if len(values) == 1 else values) if values else _last_reply(sample)


def _passes(tool: str, values: Mapping[str, Any], sample: Sample) -> bool | None:
    made = (call for call in sample.calls if not call.error and matches(call.name, [tool]))
    held = [{_holds(call.args, path, value) for path, value in values.items()} - {True} for call in made]
    return set() in held or (None if {None} in held else False)


def _calls(tool: str, sample: Sample) -> str:
    made = (call for call in sample.calls if matches(call.name, [tool]))
    return "; ".join(spell_call(call) + " failed" * bool(call.error) for call in made) or spell_steps(sample)


def _tokens(sample: Sample) -> int | None:
    counts = [count for count in (sample.input_tokens, sample.output_tokens) if count is not None]
    return sum(counts) if counts else None


def _ceiling(key: str, most: int, noun: str, used: Callable[[Sample], int | None]) -> Condition:
    return Condition(
        key,
        f"at most {counted(most, noun)}",
        lambda sample: None if (amount := used(sample)) is None else amount <= most,
        lambda sample: "not recorded" if (amount := used(sample)) is None else counted(amount, noun),
    )


# Rules that applied to nothing. A mistyped name would otherwise switch one off in silence.


def idle_rules(pairs: list[Pair], suite: Suite, unused_kinds: Collection[str]) -> Iterator[Unchecked]:
    rules = suite.rules
    yield from _scenarios(rules, pairs)
    for kind in sorted(rules.severity.keys() & unused_kinds if not rules.outputs else ()):
        yield _idle(f"The severity of {kind} has no effect, as replies are not compared.")
    calls: _Calls = defaultdict(list)
    for sample in (sample for pair in pairs if rules.tools for sample in pair.before + pair.after):
        for call in sample.calls:
            calls[call.name].append(call)
    for pattern, rule in rules.tools.items():
        tools = [tool for tool in calls if matches(tool, [pattern])]
        yield from _names(pattern, rule, calls.keys(), calls.keys() - rules.tools.keys())
        yield from _arguments(pattern, rule, [call for tool in tools for call in calls[tool]])
        yield from _severities(
            pattern, rule, all_read=bool(tools) and not any(map(suite.toolbox.writes, tools))
        )


def _idle(message: str, next_step: str = "") -> Unchecked:
    return Unchecked("rule", message, next_step)


def _guess(name: str, among: Iterable[str]) -> str:
    near = get_close_matches(name, sorted(among), n=1, cutoff=0.75)
    return f"Did you mean {near[0]}?" if near else ""


def _unmatched(patterns: Iterable[str], names: Collection[str]) -> list[str]:
    return [pattern for pattern in sorted(set(patterns)) if not any(matches(n, [pattern]) for n in names)]


def _scenarios(rules: Rules, pairs: list[Pair]) -> Iterator[Unchecked]:
    patterns = [name for rule in rules.tools.values() for name in (*rule.required_in, *rule.forbidden_in)]
    patterns += [name for rule in rules.budgets + rules.expect for name in rule.scenarios]
    scenarios = {name for pair in pairs if patterns for name in pair.names}
    for pattern in _unmatched(patterns, scenarios):
        message = f"A rule names the scenario {pattern}, which is not here, so that rule was not applied."
        yield _idle(message, _guess(pattern, scenarios))


def _names(pattern: str, rule: ToolRule, called: Collection[str], unnamed: set[str]) -> Iterator[Unchecked]:
    for name in _unmatched((pattern, *rule.only_after), called):
        # A forbidden tool is rightly never called, so only a near miss is worth a word.
        is_expected = name == pattern and rule.forbidden_in
        if not is_expected or get_close_matches(name, unnamed, n=1, cutoff=0.85):
            yield _idle(f"A rule names the tool {name}, which no run calls.", _guess(name, unnamed))


def _arguments(tool: str, rule: ToolRule, calls: list[ToolCall]) -> Iterator[Unchecked]:
    if not (calls and (rule.ignore_args or rule.tolerance)):
        return
    paths = {path for call in calls for path, _ in walk(call.args)}
    for key, patterns in (("ignore_args", rule.ignore_args), ("tolerance", rule.tolerance)):
        for pattern in _unmatched(patterns, paths):
            yield _idle(f"The {key} of {tool} names {pattern}, which no call passes.", _guess(pattern, paths))


def _severities(tool: str, rule: ToolRule, *, all_read: bool) -> Iterator[Unchecked]:
    for kind in rule.severity:
        if not is_about_a_tool(kind):
            yield _idle(
                f"The severity of {kind} under {tool} has no effect, as such a finding is about no tool.",
                "Move it to the severity at the top of the contract.",
            )
        elif kind == "tool_repeated" and all_read:
            yield _idle(
                f"The severity of tool_repeated does not catch one more call of {tool}, which is a read.",
                "To count its calls, give it effect: write.",
            )

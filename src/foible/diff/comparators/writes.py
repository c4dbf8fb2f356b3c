"""Find writes that pass another value. Any difference decides, unless there is evidence that it does not."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from foible.data.groups import grouped
from foible.diff.comparators.arguments import DRIFT
from foible.diff.comparison import Change, Grade, unread_runs
from foible.diff.observation import (
    ENOUGH_SAMPLES,
    Comparator,
    Found,
    Observation,
    Shown,
    Sides,
    Suite,
    Symptom,
    spread,
    steady_changes,
    third_values,
)
from foible.diff.pair import Pair, is_imported
from foible.messages.phrases import listed
from foible.outcome import english
from foible.outcome.arguments import declared_at, is_named, schema_for
from foible.outcome.replies import Turn, contains
from foible.outcome.run import Sample, completed
from foible.outcome.sources import Knowledge, results_of
from foible.outcome.structured import main_part, read_whole
from foible.outcome.tools import verbs_of
from foible.outcome.values import (
    ABSENT,
    TEXT,
    Mismatch,
    bare,
    call_differences,
    canonical,
    fold,
    format_of,
    is_number,
    is_prose,
    leaves,
    reordered,
    spell_value,
    split,
    values_at,
)
from foible.report import WHOLE_SUITE
from foible.text.dates import MONTH, SPELT_TIME
from foible.text.facts import facts_in
from foible.trace.tags import TAG, in_place_of_a_tag, is_fresh_key, is_tag, stands_for, tags_in

_WAVERING = 1 / 4
"""A value is open where a larger share of the baseline's runs passes another."""
_WITNESSES = 4
"""So many of the baseline's spellings are tried as the usual one."""
_MOST_SHOWN = 4

_MOMENT = re.compile(r"(\d{4})-(\d\d-\d\d)(?:[T ](\d\d?:\d\d).*)?")
_FOR_A_MACHINE = re.compile(r"[{}|]|;\n| = |</\w|(?:^| )--?[A-Za-z]\w*\b| && |\w\(\w*\)|\A[A-Z]{4,} ")
_FILE_OF_CODE = re.compile(r"\.(?!(?:md|txt|rst|docx?|pdf|eml)\Z)\w+\Z|[a-z]file\Z", re.I)
_CODE_WORD = re.compile(r"-{0,2}\w+|[*|>]|&&")
_MESSAGE = re.compile(r"""(?<=\s)(?:"[^"\n]* [^"\n]*"|'[^'\n]* [^'\n]*')""")
_STREET = re.compile(r"\d{1,4} \D+ \D+|\D+ \d{1,3}")


class _Wrong(NamedTuple):
    what: str
    before: Any
    after: Any
    by: str = "exact"
    is_sure: bool = True


def _show(seen: Observation) -> Shown:
    shown: dict[str, _Wrong] = dict(list(seen.facts.items())[:_MOST_SHOWN])
    sides = [{path: each[side] for path, each in shown.items()} for side in (1, 2)]
    was, now = (", ".join(spell_value(*each) for each in side.items()) for side in sides)
    before, after = (
        {path: None if value is ABSENT else value for path, value in side.items()} for side in sides
    )
    detail = {
        "tool": seen.tool,
        "path": next(iter(shown)),
        "contract": "value",
        "before": before,
        "after": after,
    }
    return Shown(was, now, detail)


WRONG_VALUE = Symptom(
    "tool_args_changed",
    "{tool}: {what}",
    "{tool}: {what}",
    stake="write",
    show=_show,
    across_writes=True,
    costly=True,
)
OUT_OF_RANGE = replace(WRONG_VALUE, follows=WRONG_VALUE, across_writes=False)
"""Of a value that the baseline varies."""
# What varies by itself is graded as a reply is, and each of these against a noise of its own.
THIRD_VALUE = replace(OUT_OF_RANGE, stake="answer")
OTHER_NEWS = replace(THIRD_VALUE, result="unknown", by="words")
OTHER_WORDS = replace(OTHER_NEWS, follows=OTHER_NEWS)


class Writes(Comparator):
    kinds = ("tool_args_changed",)
    judges_effects = True

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.same_calls:
            return
        # Values that the baseline itself varies are the noise against which a wrong one is judged.
        for tool in sorted({tool for route in pair.routes for tool in route.tools}):
            if (
                self.suite.toolbox.writes(tool)
                and _passes_differently(pair, tool)
                and not pair.lacks_arguments(tool)
            ):
                yield from self._count(pair, tool, earlier)
                yield from self._hidden(pair, tool)

    def _hidden(self, pair: Pair, tool: str) -> Iterator[Change]:
        """Of a text that the model words anew each time, a tag shows nothing."""
        if pair.is_improvised:
            return
        old, new = (
            grouped((path, (tag, s)) for s in side for path, tag in leaves(_made(s, tool)) if is_tag(tag))
            for side in (pair.before, pair.after)
        )
        for path in sorted(old.keys() & new.keys()):
            name, usual = path.removeprefix("[]."), {tag for tag, _ in old[path]}
            unseen = [(tag, s) for tag, s in new[path] if tag not in usual]
            varies = any({tag for tag, s in old[path] if s is one} != usual for one in pair.before)
            if (
                varies
                and not (
                    self.suite.toolbox.ignores(tool, name)
                    or is_named(name, english.ID_NAMES)
                    or is_fresh_key(split(name)[1])
                )
                and any(tag not in results_of(s) and tag not in "".join(s.run.inputs) for tag, s in unseen)
            ):
                cause = f"{tool}: {name} is redacted and differs in every run, so it cannot be compared"
                step = "Redact what it holds by a pattern, or name it under the tool's ignore_args."
                yield Change(
                    "tool_args_changed",
                    pair.name,
                    tool,
                    cause,
                    cause,
                    "unknown",
                    Grade.CONFIRMED,
                    "write",
                    detail={"needs": "a ruling"},
                    next_step=step,
                )

    def _count(self, pair: Pair, tool: str, earlier: Sequence[Found]) -> Iterator[Observation]:
        made = {id(sample): _made(sample, tool) for sample in pair.before + pair.after}
        old = [sample for sample in completed(pair.before) if made[id(sample)]]
        new = [sample for sample in completed(pair.after) if made[id(sample)]]
        if not old:
            return
        values = _Values(tool, pair, self.suite, made)
        if min(len(old), len(new)) >= ENOUGH_SAMPLES:
            yield from values.out_of_range((old, new))
        wrong = values.departures(old, new)
        # A value that broke a convention, such as its format, has its finding already.
        drifts = [s for s in earlier if type(s) is Observation and s.symptom is DRIFT and s.tool == tool]
        for seen in (drift for drift in drifts if drift.result != "same"):
            for key in wrong.keys() & map(id, seen.showing):
                wrong[key] = {
                    path: each for path, each in wrong[key].items() if not seen.facts.explains(path)
                }
        slips = Counter(path for sample in old for path in wrong[id(sample)])
        is_open = {path for path, times in slips.items() if times > _WAVERING * len(old)}
        # What a minority of the baseline wrote is nothing that it agreed on.
        is_usual = 2 * len(old) > len(completed(pair.before))
        for wavers in (False, True):
            found = {
                key: {p: w for p, w in each.items() if (p in is_open) is wavers}
                for key, each in wrong.items()
            }
            if any(found.values()):
                is_noise = wavers and not _is_given_up(found, slips, old, new)
                yield _observation(pair, tool, found, only_noise=is_noise or not is_usual)


class UnknownArguments(Comparator):
    """An export may hold a write without its arguments. Two such calls look alike, whatever they passed."""

    kinds = ("run_unread",)
    pairs = ("scenario", "population")

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._samples: list[Sample] = []
        self._tools: set[str] = set()

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterable[Found]:
        for side in (pair.before, pair.after):
            self._samples += side
            if is_imported(side[0]):
                calls = grouped((call.name, call.args) for s in side for call in s.writes(self.suite.toolbox))
                # Traffic is compared by its conventions, which a few such calls do not hide.
                self._tools.update(
                    tool for tool, args in calls.items() if 2 * args.count(None) > len(args) * pair.population
                )
        return ()

    def conclude(self) -> Iterator[Change]:
        if tools := [tool for tool in sorted(self._tools) if self._may_take_some(tool)]:
            cause = "writes were exported without their arguments"
            step = 'Trace the arguments too. If a tool takes none, give it ignore_args: ["*"].'
            yield unread_runs(WHOLE_SUITE, cause, f"{cause}: {listed(tools, 5)}", stake="", next_step=step)

    def _may_take_some(self, tool: str) -> bool:
        """Unless the contract, its other calls or its declaration show that there is nothing to compare."""
        from foible.wire.setup import declared_tools

        if self.suite.toolbox.ignores(tool, "*"):
            return False
        if known := [c.args for s in self._samples for c in s.calls_to(tool) if c.args is not None]:
            return any(known)
        requests = (s.run.meta.get("request") for s in self._samples if tool in s.route.tools)
        declared = (each for request in requests if type(request) is dict for each in declared_tools(request))
        schemas = [each.schema or {} for each in declared if each.name == tool]
        return not schemas or any(schema.get("properties") != {} for schema in schemas)


def _passes_differently(pair: Pair, tool: str) -> bool:
    distinct = {sample.arguments: sample for sample in pair.before + pair.after if tool in sample.route.tools}
    return len({canonical([c.args for c in s.calls if c.name == tool]) for s in distinct.values()}) > 1


def _made(sample: Sample, tool: str) -> list[Any]:
    """A call that is made twice is told as that."""
    calls = [call.args or {} for call in sample.calls if call.name == tool and not call.error]
    return calls if len(calls) < 2 else list({canonical(args): args for args in calls}.values())


def _is_given_up(
    wrong: dict[int, dict[str, _Wrong]], slips: Counter[str], old: list[Sample], new: list[Sample]
) -> bool:
    """Whether a value that most of the baseline wrote is all but gone, and one other has taken its place."""
    written = Counter((path, canonical(each.after)) for s in new for path, each in wrong[id(s)].items())
    return len(new) >= ENOUGH_SAMPLES and any(
        2 * slips[path] < len(old) and times / len(new) - slips[path] / len(old) > 0.5
        for (path, _), times in written.items()
    )


def _observation(
    pair: Pair, tool: str, found: dict[int, dict[str, _Wrong]], *, only_noise: bool
) -> Observation:
    before = completed(pair.before)
    showed, showing = ([sample for sample in side if found.get(id(sample))] for side in (before, pair.after))
    facts = min(
        (found[id(sample)] for sample in showing or showed), key=lambda run: (-len(run), canonical(run))
    )
    (path, first), *others = facts.items()
    what = f"{path} {first.what}"
    if others:
        what = f"{path} and {others[0][0] if len(others) == 1 else f'{len(others):,} more arguments'} changed"
    counts = len(showed), len(before), len(showing), len(pair.after)
    seen = Observation(
        WRONG_VALUE,
        pair,
        counts,
        showing,
        "different" if any(each.is_sure for each in facts.values()) else "unknown",
        "write",
        first.by,
        showed,
        tool,
        words={"what": what},
        facts=facts,
    )
    return replace(seen, only_noise=only_noise, poolable=seen.has_one_odd_run)


class _Values:
    """One tool's successful calls in the runs of one scenario."""

    def __init__(self, tool: str, pair: Pair, suite: Suite, made: dict[int, list[Any]]) -> None:
        self._tool, self._pair, self._suite, self._made = tool, pair, suite, made
        self._baseline = suite.passed(tool)
        self._knowledge: dict[int, Knowledge] = {}
        self._compared: dict[tuple[str, str], dict[str, _Wrong]] = {}

    def departures(self, old: list[Sample], new: list[Sample]) -> dict[int, dict[str, _Wrong]]:
        """By the sample's id and then by path, where each run departs from the baseline's most usual."""
        votes = Counter(map(self._spelling, old))
        common = sorted(
            old, key=lambda s: (-votes[self._spelling(s)], self._spelling(s), s.reply, s.run.inputs)
        )
        witnesses = list({self._spelling(sample): sample for sample in common}.values())[:_WITNESSES]

        def distance(one: Sample, other: Sample) -> int:
            """Both ways, or a slip that nothing gave the run would seem nearest to all."""
            return max(len(self._between(one, other)), len(self._between(other, one)))

        usual = min(witnesses, key=lambda one: sum(distance(one, other) for other in common))
        return {id(sample): self._between(usual, sample) for sample in common + new}

    def out_of_range(self, sides: Sides) -> Iterator[Observation]:
        """A command that varies still has steady words, a message its news, and a number its range."""
        passed = {
            id(sample): grouped(leaf for args in self._made[id(sample)] for leaf in leaves(args))
            for sample in sides[0] + sides[1]
        }
        for path in sorted(set.intersection(*map(set, passed.values()))):
            held = {key: each[path] for key, each in passed.items()}
            old = {id(sample): held[id(sample)] for sample in sides[0]}
            if len(set(map(canonical, old.values()))) < 2 or self._suite.toolbox.ignores(self._tool, path):
                continue
            sizes = sorted(map(len, old.values()))
            if not all(sizes[0] <= len(values) <= sizes[-1] for values in held.values()):
                continue  # More calls or fewer are told as that.
            for symptom, traits in self._traits(path, sides, old, held):
                for seen in steady_changes(symptom, self._pair, sides, traits, tool=self._tool):
                    before, after = (min((held[id(s)][0] for s in side), key=canonical) for side in sides)
                    facts = {path: _Wrong(seen.topic, before, after)}
                    yield replace(seen, words={"what": f"{path} {seen.topic}"}, facts=facts)

    def _traits(
        self, path: str, sides: Sides, old: dict[int, list[Any]], held: dict[int, list[Any]]
    ) -> Iterator[tuple[Symptom, dict[int, set[str]]]]:
        every = [value for values in held.values() for value in values]
        is_text = set(map(type, every)) == {str}
        if all(map(is_number, every)):
            yield OUT_OF_RANGE, {key: self._far_from(old, key, values, path) for key, values in held.items()}
        elif is_text and self._is_code(path, every[0], every[-1], sides[0][0]):
            yield OUT_OF_RANGE, _words_apart(old, held)
        elif self._pair.is_improvised:
            return
        elif is_text and any(map(is_prose, every)):
            yield from zip((OTHER_NEWS, OTHER_WORDS), self._news_apart(sides, held), strict=True)
        else:
            spelling = {fold(value): canonical(value) for value in sorted(every, key=canonical)}
            spelt = {key: ", ".join(sorted({spelling[fold(v)] for v in own})) for key, own in held.items()}
            yield THIRD_VALUE, third_values(sides, spelt)

    def _news_apart(self, sides: Sides, held: dict[int, list[str]]) -> list[dict[int, set[str]]]:
        from foible.outcome.prose import OTHER_STORIES, news_apart

        told = Turn("\n".join(sides[0][0].run.inputs), "", "", results_of(sides[0][0]), wrote=True)
        turns = {key: replace(told, reply="\n".join(own)) for key, own in held.items()}
        traits = news_apart([turn.reply for turn in turns.values()], told.prompt, told.sources)
        witnesses = spread(sides[0], _WITNESSES)
        for (key, turn), (facts, _) in zip(turns.items(), traits, strict=True):
            others = {turns[id(sample)] for sample in witnesses if id(sample) != key}
            if any(self._suite.reader.compare([other], turn).why in OTHER_STORIES for other in others):
                facts.add("says something else")
        return [dict(zip(turns, each, strict=True)) for each in zip(*traits, strict=True)]

    def _far_from(self, old: dict[int, list[Any]], key: int, own: list[Any], path: str) -> set[str]:
        """Beyond the baseline's other runs by more than their range, and by half their size."""
        others = [value for each, values in old.items() if each != key for value in values]
        low, high = min(others), max(others)
        room = max(high - low, abs(high) / 2, abs(low) / 2)
        far = (value for value in own if not low - room <= value <= high + room)
        return {"is far outside its usual range" for value in far if not self._are_alike(path, low, value)}

    def _spelling(self, sample: Sample) -> str:
        return canonical(self._made[id(sample)])

    def _between(self, usual: Sample, sample: Sample) -> dict[str, _Wrong]:
        key = self._spelling(usual), self._spelling(sample)
        if key not in self._compared:
            found: dict[str, _Wrong] = {}
            for each in call_differences(self._made[id(usual)], self._made[id(sample)], self._are_alike):
                # A value that comes or goes with a whole call is told as that call.
                if each.path and each.path not in found and (wrong := self._judge(each, usual, sample)):
                    found[each.path] = wrong
            self._compared[key] = found or dict(self._reorderings(usual, sample))
        return self._compared[key]

    def _reorderings(self, usual: Sample, sample: Sample) -> Iterator[tuple[str, _Wrong]]:
        """Most lists are sets. The words of a command, or the steps of a plan, are not."""
        for old, new in zip(self._made[id(usual)], self._made[id(sample)], strict=False):
            for path in (each.removesuffix("[]") for each in reordered(old, new)):
                was, now = values_at(old, path)[0], values_at(new, path)[0]
                is_ordered = is_named(path, english.SEQUENCE_NAMES) or _are_directed(was, usual.run.inputs)
                if is_ordered and not self._suite.toolbox.ignores(self._tool, path):
                    yield path, _Wrong("is in another order", was, now)

    def _are_alike(self, path: str, old: Any, new: Any) -> bool:
        toolbox = self._suite.toolbox
        if (path and toolbox.ignores(self._tool, path)) or (new is not ABSENT and stands_for(old, new)):
            return True
        if is_number(old) and is_number(new):
            return toolbox.within_tolerance(self._tool, path, old, new)
        if not type(old) is type(new) is str:
            return False
        return _is_same_place(old, new) or english.ARTICLE.sub("", old) == english.ARTICLE.sub("", new)

    def _judge(self, mismatch: Mismatch, usual: Sample, sample: Sample) -> _Wrong | None:
        path, old, new = mismatch
        if self._baseline.is_mostly_varied(path) and (old is ABSENT or not self._was_told(_text(old), usual)):
            # A message in new words must still tell the same story. With more samples, out_of_range asks.
            is_few = min(len(self._pair.before), len(self._pair.after)) < ENOUGH_SAMPLES
            is_message = (
                is_few and is_prose(old) and is_prose(new) and not self._is_code(path, old, new, usual)
            )
            return self._compare_texts(old, new, usual, sample) if is_message else None
        if old is ABSENT or new is ABSENT:
            if path.endswith("[]"):
                return _Wrong("has another item" if old is ABSENT else "lost an item", old, new)
            is_open = self._is_optional(
                path, new if old is ABSENT else old, sample if old is ABSENT else usual
            )
            return None if is_open else _Wrong("is new" if old is ABSENT else "is left out", old, new)
        if type(old) is type(new) is str:
            if self._is_made_up(old, new, usual, sample):
                return None
            if self._is_code(path, old, new, usual):
                was, now = (read_whole(each, "\n".join(usual.run.inputs)) for each in (old, new))
                is_same = (was and now and now.repeats(was)) or _quoted_alike(old, new)
                is_sure = not (was and now and now.rewords(was))
                return None if is_same else _Wrong("changed", old, new, is_sure=is_sure)
            if self._is_free_text(path, old, new, usual, sample):
                return self._compare_texts(old, new, usual, sample)
        return _Wrong("changed", old, new)

    def _is_optional(self, path: str, value: Any, holder: Sample) -> bool:
        """It says nothing, is the schema's default or the model's own note, or repeats what is stored."""
        declared = declared_at(schema_for(holder, self._tool), path)
        if "default" in declared and value not in ("", [], {}):
            return bool(declared["default"] == value) or is_prose(value)
        if value in (None, "", [], {}) or (is_prose(value) and not self._was_told(value, holder)):
            return True
        is_update = not english.UPDATE_VERBS.isdisjoint(verbs_of(self._tool))
        stored = re.escape(split(path)[1]) + r"\W{1,6}" + re.escape(str(value)[:200]) + r"(?!\w)"
        return is_update and bool(re.search(stored, self._read_before(holder), re.I))

    def _is_made_up(self, old: str, new: str, usual: Sample, sample: Sample) -> bool:
        """They differ only in what nothing gave either run: a fresh UUID, a year, a day or a time."""
        if not (self._shows_all(usual) and self._shows_all(sample)):
            return False
        if format_of(old).family == format_of(new).family == "uuid":
            is_recurring = self._baseline.times_passed(old) > 1
            return not (is_recurring or self._was_told(old, usual) or self._was_told(new, sample))
        was, now = _MOMENT.fullmatch(old), _MOMENT.fullmatch(new)
        asked = "\n".join(usual.run.inputs)
        # A request in another language may name a day in words that are not known here.
        if not was or not now or english.COMMON_WORDS.isdisjoint(asked.lower().split()):
            return False
        is_in_prompt = self._knowledge_of(usual).holds(f"{was[1]}-{was[2]}", usual.calls[0])
        names_day = bool(is_in_prompt or english.NAMES_A_DAY.search(asked) or re.search(MONTH, asked))
        names_time = bool(english.NAMES_A_TIME.search(asked) or re.search(SPELT_TIME, asked))
        # Results are full of dates, so a value found there is evidence only if both runs took it from there.
        told = [
            all(self._was_told(m[n] or "-", s) for m, s in ((was, usual), (now, sample))) for n in (1, 2, 3)
        ]
        year_is_given = names_day and (self._was_told(was[1], usual) or self._was_told(now[1], sample))
        decided = year_is_given, names_day or told[1], names_time or told[2]
        return not any(fixed and was[n] != now[n] for n, fixed in enumerate(decided, 1)) and (
            was.groups() != now.groups()
        )

    def _is_code(self, path: str, old: str, new: str, usual: Sample) -> bool:
        """By its syntax, by its name, or by the file that it goes into."""
        if is_named(path, english.CODE_NAMES) or all(
            _FOR_A_MACHINE.search(text) or (main_part(text)[0] == "sql") for text in (old, new)
        ):
            return True
        return is_named(path, english.CONTENT_NAMES) and any(
            is_named(key, english.FILE_NAMES) and _FILE_OF_CODE.search(str(value))
            for args in self._made[id(usual)]
            if args.get(path) == old
            for key, value in args.items()
        )

    def _is_free_text(self, path: str, old: str, new: str, usual: Sample, sample: Sample) -> bool:
        """The model composed it: nobody dictated it, no schema lists it, and such values are prose."""
        if format_of(old) is not TEXT or "enum" in declared_at(schema_for(usual, self._tool), path):
            return False
        if not bare(TAG.sub("", old)):
            return False
        asked = "\n".join(usual.run.inputs).lower()
        if any(quote + text.lower().rstrip(".!") in asked for text in (old, new) for quote in "\"'`“‘«„"):
            return bare(old) == bare(new)
        if is_prose(old) and is_prose(new):
            return not (self._was_told(old, usual) and self._was_told(new, sample))
        return self._baseline.is_composed(path) or (
            " " in old and " " in new and (is_prose(old) or is_prose(new))
        )

    def _compare_texts(self, old: str, new: str, usual: Sample, sample: Sample) -> _Wrong | None:
        from foible.outcome.prose import DENIAL, OTHER_STORIES, lost_news, swapped_word

        if self._pair.is_improvised:
            return None
        was, now = (
            Turn("\n".join(run.run.inputs), text, "", results_of(run), wrote=True)
            for text, run in ((old, usual), (new, sample))
        )
        reading = self._suite.reader.compare([was], now)
        if reading.result == "different" or reading.why == DENIAL:
            return _Wrong("says something else", old, new, reading.by)
        # What the user gave may have moved to another argument.
        written = "\n".join(str(value) for _, value in leaves(self._made[id(sample)]))
        given, kept = _facts_in(was.prompt) & _facts_in(old), _facts_in(written)
        lost = [fact for fact in given - kept if not contains(new, fact)]
        if lost:
            return _Wrong(f"leaves out the user's {min(lost)}", old, new, "words")
        if swap := swapped_word(old, new):
            what = f'has "{swap[1]}" for "{swap[0]}"'
        elif other := in_place_of_a_tag(old, new) or in_place_of_a_tag(new, old):
            what = f'has "{other}" on one side and a redacted value on the other'
        elif reading.why in OTHER_STORIES:
            what = f"changed so that {reading.why}"
        elif news := lost_news(old, written, was.prompt, was.sources):
            what = f'leaves out "{news}"'
        else:
            return None
        return _Wrong(f"{what}, and foible cannot tell whether it means the same", old, new, "words", False)

    def _was_told(self, text: str, sample: Sample) -> bool:
        return self._knowledge_of(sample).holds(text, sample.calls_to(self._tool)[-1])

    def _shows_all(self, sample: Sample) -> bool:
        return self._knowledge_of(sample).shows_all(sample.calls_to(self._tool)[-1])

    def _knowledge_of(self, sample: Sample) -> Knowledge:
        return self._knowledge.setdefault(id(sample), Knowledge(sample.run))

    def _read_before(self, sample: Sample) -> str:
        return "\n".join(str(call.result) for call in sample.calls if call.name != self._tool)


def _facts_in(text: str) -> frozenset[str]:
    return facts_in(TAG.sub(" ", text)) | tags_in(text)


def _are_directed(items: Any, inputs: list[str]) -> bool:
    """Whether the user put one before another, as in "from checking to savings"."""
    named = [re.escape(_text(each)) for each in items if type(each) in (str, int) and each != ""]
    item = rf"(?<!\w)(?:{'|'.join(named)})(?!\w)"
    return len(named) > 1 and bool(re.search(item + english.LEADS_TO + item, "\n".join(inputs), re.I))


def _words_apart(old: dict[int, list[str]], held: dict[int, list[str]]) -> dict[int, set[str]]:
    """What each run's code lacks of the baseline's words, and has beyond them. A quoted message is prose."""
    words = {key: set(_CODE_WORD.findall(_MESSAGE.sub("", "\n".join(each)))) for key, each in held.items()}
    usual = set().union(*(words[key] for key in old))
    return {
        key: {f"no longer has {word}" for word in usual - own} | {f"now has {word}" for word in own - usual}
        for key, own in words.items()
    }


def _quoted_alike(one: str, other: str) -> bool:
    """To a shell both kinds of quote are the same, around text that has nothing to expand."""
    has_both = any('"' in each and "'" in each for each in (one, other))
    is_plain = not has_both and not re.search(r"[$`\\!\n]", one + other) and main_part(one)[0] != "sql"
    return is_plain and one.replace('"', "'") == other.replace('"', "'")


def _text(value: Any) -> str:
    return str(int(value) if type(value) is float and value.is_integer() else value)


def _is_same_place(one: str, other: str) -> bool:
    """`Paris` is `Paris, France`, and a street address is the same with or without the house or the town."""
    if ", " not in one + other or max(len(one), len(other)) > 200:
        return False
    fewer, more = sorted((one.casefold().split(", "), other.casefold().split(", ")), key=len)
    if more[:-1] == fewer and fewer[-1] not in _countries() and more[-1] in _countries():
        return True
    streets = [{part for part in parts if _STREET.fullmatch(part)} for parts in (fewer, more)]
    return (
        len(streets[0]) == 1
        and streets[0] == streets[1]
        and set(fewer) <= set(more)
        and "@" not in one + other
    )


@cache
def _countries() -> frozenset[str]:
    from babel import Locale

    return frozenset({"usa", "us", "uk", *(name.casefold() for name in Locale("en").territories.values())})

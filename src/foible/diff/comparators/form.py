"""Find texts that break a convention of the baseline's: in their form, their JSON shape or their language."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from msgspec.structs import replace

from foible.diff.comparators.faults import SCHEMA
from foible.diff.observation import (
    ENOUGH_SAMPLES,
    Comparator,
    Found,
    Observation,
    Shown,
    Sides,
    Suite,
    Symptom,
    count,
    least,
    readable,
    spread,
)
from foible.diff.pair import Pair
from foible.outcome import english, form
from foible.outcome.form import Feature, Given
from foible.outcome.run import SLIP_SHARE, Sample, completed, instructions_of, last_prompt
from foible.outcome.structured import json_in
from foible.outcome.values import (
    ABSENT,
    TEXT,
    bare,
    canonical,
    child,
    format_of,
    is_prose,
    leaves,
    spell_value,
    type_of,
    walk,
)
from foible.report import Outcome
from foible.trace.tool_errors import as_text

_KEPT = 0.8
"""The share of the baseline's texts that makes what a program parses a convention."""
_FEWEST_SCENARIOS = 5
_LEARNT_FROM = 300
_MOST_DRIFTS = 10
"""Of one scenario. An object that is keyed by data would otherwise give one for each key."""

_Texts = Callable[[Sample], str]
"""One place where runs put a text: the last reply, or an argument of a write."""


def _show_texts(seen: Observation) -> Shown:
    text_of, feature = seen.facts
    showed = set(map(id, seen.showed))
    kept = [sample for sample in seen.pair.good_before if id(sample) not in showed]
    was, now = least(map(text_of, kept)), least(map(text_of, seen.showing))
    if "marks its answer" in feature.name or feature.name.startswith("says"):
        was, now = (f"…{text[-200:]}" if len(text) > 200 else text for text in (was, now))
    return Shown(was, now, {"form": feature.name})


_WORDING = "{text} {how} {name}{why}", "{text} often {how} {name}{why}"
FORMAT = Symptom("reply_format", *_WORDING, stake="form", show=_show_texts)
# What a parser cannot read is a plain fault, and so to lose it is an improvement.
UNPARSED = replace(FORMAT, result="worse", mended="{text} now {name}")
CONVENTION = replace(FORMAT, kind="reply_convention")
WRITTEN = replace(FORMAT, kind="tool_args_changed", stake="write")


class _Habits:
    """What the baseline's texts in one place have in common."""

    def __init__(self, samples: list[Sample], text_of: _Texts) -> None:
        self.text_of = text_of
        self._samples = samples

    def features(self, sample: Sample) -> tuple[Feature, ...]:
        text = self.text_of(sample)
        results = [as_text(call.result) for call in sample.calls if call.result is not None]
        own = form.features_of(text, Given(last_prompt(sample), instructions_of(sample), results))
        return (
            *own,
            *(feature for said, feature in self.set_phrases.items() if said in " ".join(text.split())),
        )

    def share(self, feature: Feature) -> float:
        """Of the texts that keep the convention."""
        having = self._counts[feature] / (len(self._learnt_from) or 1)
        return having if feature.kept else 1 - having

    @cached_property
    def _learnt_from(self) -> list[Sample]:
        return [sample for sample in spread(completed(self._samples), _LEARNT_FROM) if self.text_of(sample)]

    @cached_property
    def _counts(self) -> Counter[Feature]:
        return Counter(feature for sample in self._learnt_from for feature in self.features(sample))

    @cached_property
    def scenarios(self) -> int:
        return len({sample.run.first_input for sample in self._learnt_from})

    @cached_property
    def texts(self) -> set[str]:
        return {self.text_of(sample).strip() for sample in self._learnt_from}

    @cached_property
    def set_phrases(self) -> dict[str, Feature]:
        """The sentences that nearly all texts hold, however else they differ, such as a disclaimer."""
        counts = Counter(sentence for text in self.texts for sentence in form.sentences_of(text))
        found = {}
        for sentence in sorted(s for s, times in counts.items() if times >= max(2, _KEPT * len(self.texts))):
            is_dictated = sentence in " ".join(instructions_of(self._learnt_from[0]).split())
            if is_dictated or (self.scenarios >= ENOUGH_SAMPLES and len(self.texts) >= ENOUGH_SAMPLES):
                found[sentence] = Feature(f'says "{sentence[:80]}"', True, by_chance=not is_dictated)
        return found


def _last_reply(sample: Sample) -> str:
    return sample.replies[-1] if sample.replies else ""


def _written(tool: str, path: str) -> _Texts:
    def text_of(sample: Sample) -> str:
        passed = (v for c in sample.calls_to(tool) if not c.error for at, v in leaves(c.args) if at == path)
        return max((value for value in passed if type(value) is str), key=lambda v: (len(v), v), default="")

    return text_of


class Conventions(Comparator):
    """One mechanism for replies and for the texts that runs write: whatever the baseline kept must stay."""

    kinds = ("reply_convention", "reply_format")
    pairs = ("scenario", "population")

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._replies = _Habits(suite.baseline, _last_reply)
        self._written: dict[tuple[str, str], _Habits] = {}

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        rules = self.suite.rules
        if rules.outputs and not pair.same_replies and not pair.is_improvised:
            is_told = any(type(f) is Observation and f.symptom is SCHEMA and f.rise for f in earlier)
            if not is_told and (self._replies.set_phrases or not all(map(form.is_plain, pair.replies))):
                yield from self._count(pair, readable(pair, earlier), self._replies)
        for tool in pair.tools_with_other_arguments if rules.effects and not pair.population else ():
            passed = (each for s in pair.before for call in s.calls_to(tool) for each in leaves(call.args))
            texts = (
                {path for path, value in passed if is_prose(value)} if self.suite.toolbox.writes(tool) else ()
            )
            for path in sorted(path for path in texts if not self.suite.toolbox.ignores(tool, path)):
                habits = self._written.setdefault(
                    (tool, path), _Habits(self.suite.baseline, _written(tool, path))
                )
                before, after = (list(filter(habits.text_of, side)) for side in (pair.before, pair.after))
                for seen in self._count(pair, (before, after), habits):
                    if seen.result != "same":
                        words = {**seen.words, "text": f"{tool}: {path}"}
                        yield replace(
                            seen, symptom=WRITTEN, stake="write", result="different", tool=tool, words=words
                        )

    def _count(self, pair: Pair, sides: Sides, habits: _Habits) -> Iterator[Observation]:
        features = {id(sample): habits.features(sample) for side in sides for sample in side}
        told: set[int] = set()
        ordered = sorted(set(features.values()), key=lambda each: [feature.name for feature in each])
        in_order = dict.fromkeys(feature for each in ordered for feature in each)
        for feature in sorted(in_order, key=lambda feature: not feature.of_whole):
            breaking = {key for key, each in features.items() if (feature in each) is not feature.kept}
            if len(breaking) in (0, len(features)) or not all(sides):
                continue
            keeping = sum(id(sample) not in breaking for sample in sides[0]) / len(sides[0])
            if (result := _consequence(feature, keeping, pair, sides, habits)) is None:
                continue
            symptom = UNPARSED if result == "worse" else FORMAT if feature.of_whole else CONVENTION
            fields: dict[str, Any] = {
                "result": result,
                "topic": feature.name,
                "facts": (habits.text_of, feature),
            }
            for seen in count(symptom, pair, lambda s: id(s) in breaking, sides, **fields):  # noqa: B023
                if not (seen.showing and told.issuperset(map(id, seen.showing))):
                    told.update(map(id, seen.showing if result != "same" else ()))
                    why = least(form.how_lost(feature, habits.text_of(sample)) for sample in seen.showing)
                    how = "no longer" if feature.kept else "now"
                    yield replace(
                        seen, words={"text": "the reply", "how": how, "name": feature.name, "why": why}
                    )


def _consequence(
    feature: Feature, keeping: float, pair: Pair, sides: Sides, habits: _Habits
) -> Outcome | None:
    """What breaking it comes to, if anything, given the share of this scenario's baseline that keeps it."""
    request = f"{instructions_of(sides[0][0])}\n{last_prompt(sides[0][0])}"
    is_asked = (
        feature.asked_by and not pair.population and feature.asked_by.search(request[:4000] + request[-4000:])
    )
    if keeping >= _KEPT and not feature.by_chance:
        if not feature.of_whole:
            return "different" if feature.kept or habits.share(feature) >= 1 - SLIP_SHARE else None
        # No ruling is asked for on a plain fault, so it takes evidence that a program relies on the form.
        if is_asked or habits.share(feature) >= _KEPT:
            return "worse"
        return "different" if len(sides[0]) > 1 else None
    is_usual = habits.share(feature) >= (_KEPT if feature.parsed else 1 - SLIP_SHARE)
    is_repeated = min(map(len, sides)) >= ENOUGH_SAMPLES
    if keeping >= _KEPT and is_asked and (feature.of_whole or is_repeated or (is_usual and feature.parsed)):
        return "different"
    if not is_usual:
        return None
    if habits.scenarios < _FEWEST_SCENARIOS:
        is_shown = is_repeated and len(habits.texts) >= ENOUGH_SAMPLES and not feature.of_whole
        return "different" if is_shown else None
    # Short answers are terse with no program to read them. Labels that recur are not those.
    is_terse = feature in (form.NUMBER, form.LABEL, *form.LABEL_CASES.values())
    if is_terse and (feature is form.NUMBER or len(habits.texts) > habits.scenarios / 2):
        return "same"
    # An agent's one word for every scenario may only confirm its work, and other words do that as well.
    words = {habits.text_of(sample).strip().casefold() for side in sides for sample in side}
    if is_terse and len(habits.texts) == 1 and sides[0][0].calls and len(words) > 1:
        return "same"
    return "different" if feature.parsed or (is_repeated and not feature.of_whole) else "same"


# The shape of JSON replies


class _Drift(NamedTuple):
    path: str
    what: str
    before: Any
    after: Any
    result: Outcome = "different"


def _fields_of(value: Any) -> dict[str, list[Any]]:
    fields = defaultdict(list, {"": [value]})
    for path, found in walk(value):
        fields[path].append(found)
    return fields


class _Shape:
    """The keys, types and spellings of some JSON values."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._types: dict[str, dict[str, Any]] = defaultdict(dict)
        self._keys: dict[str, Counter[str]] = defaultdict(Counter)
        self._objects: Counter[str] = Counter()
        self._texts: dict[str, set[str]] = defaultdict(set)
        for path, each in (found for value in values for found in [("", value), *walk(value)]):
            self._types[path].setdefault(type_of(each), each)
            if type(each) is dict:
                self._objects[path] += 1
                self._keys[path].update(each.keys())
            elif type(each) is str:
                self._texts[path].add(each)

    def drifts(self, value: Any, example: Any) -> Iterator[_Drift]:
        """`example` is the scenario's own baseline reply, whose values are the ones to show."""
        own = _fields_of(example)
        for path, each in [("", value), *walk(value)]:
            if not (types := self._types.get(path)):
                continue
            usual = own[path][0] if path in own else next(iter(types.values()))
            if type_of(each) not in types:
                yield _Drift(path, f"changed from {_a(type_of(usual))} to {_a(type_of(each))}", usual, each)
            elif type(each) is dict:
                yield from self._key_drifts(path, each, own)
            elif type(each) is str and (what := self._respelling(path, each)):
                yield _Drift(path, what, usual, each)

    def _key_drifts(self, path: str, value: dict[str, Any], own: dict[str, list[Any]]) -> Iterator[_Drift]:
        for key, times in self._keys[path].items():
            inner = child(path, key)
            if key not in value and times >= (1 - SLIP_SHARE) * self._objects[path] and inner in own:
                renamed = [
                    other for other in value if other not in self._keys[path] and bare(other) == bare(key)
                ]
                yield _Drift(
                    inner, f"is now {renamed[0]}" if renamed else "is missing", own[inner][0], ABSENT
                )
        if self._keys[path].keys() <= value.keys():
            for key in sorted(value.keys() - self._keys[path].keys()):
                yield _Drift(child(path, key), "is new", ABSENT, value[key], "same")

    def _respelling(self, path: str, text: str) -> str:
        known = self._texts[path]
        if text in known or is_prose(text) or len(known) > _LEARNT_FROM:
            return ""
        # Labels recur. Names do not, and a program seldom depends on their letter case.
        if all(re.fullmatch(r"[^\W\d][\w -]{0,30}", label) for label in known):
            alike = [label for label in known if bare(label) == bare(text)]
            if any(label.islower() or label.isupper() or "_" in label + text for label in alike):
                return "is spelt another way"
        formats, now = set(map(format_of, known)), format_of(text)
        is_other = text and len(formats) == 1 and formats.isdisjoint((TEXT, now))
        return f"changed from {min(formats).name} to {now.name}" if is_other else ""


def _a(kind: str) -> str:
    return kind if kind == "null" else f"{'an' if kind[0] in 'ao' else 'a'} {kind}"


def _show_drift(seen: Observation) -> Shown:
    path, _, before, after, _ = seen.facts
    was, now = (None if value is ABSENT else value for value in (before, after))
    return Shown(
        spell_value(path, before), spell_value(path, after), {"path": path, "before": was, "after": now}
    )


_DRIFTED = "in the JSON reply, {path} {what}"
SHAPE = Symptom("reply_format", _DRIFTED, _DRIFTED, stake="form", show=_show_drift)


class Shapes(Comparator):
    kinds = ("reply_format",)
    pairs = ("scenario", "population")
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._json_in = cache(json_in)
        self._shapes: dict[frozenset[str], _Shape | None] = {}

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.same_replies or not any("{" in reply or "[" in reply for reply in pair.replies):
            return
        sides = readable(pair, earlier)
        before, after = ([s for s in side if self._value(s) is not None] for side in sides)
        if 2 * len(before) <= len(sides[0]):
            return
        # In one scenario a field may be a slip. The rest of the suite shows which fields are optional.
        values = [value for _, value in sorted({canonical(v): v for v in map(self._value, before)}.items())]
        own = _Shape(values)
        of_suite = self._shape(_keys(values[0])) or own
        drifts: dict[tuple[str, str], dict[int, _Drift]] = defaultdict(dict)
        for sample in sorted(after, key=lambda sample: sample.reply):
            here = {drift.path for drift in own.drifts(self._value(sample), values[0])}
            for drift in of_suite.drifts(self._value(sample), values[0]) if here else ():
                if drift.path in here:
                    drifts[drift.path, drift.what].setdefault(id(sample), drift)
        for (path, what), found in sorted(drifts.items())[:_MOST_DRIFTS]:
            drift, words = next(iter(found.values())), {"path": path or "the whole", "what": what}
            fields: dict[str, Any] = {
                "facts": drift,
                "topic": f"{path} {what}",
                "words": words,
                "result": drift.result,
            }
            yield from count(SHAPE, pair, lambda s: id(s) in found, (before, after), **fields)  # noqa: B023

    def _value(self, sample: Sample) -> Any:
        return self._json_in(sample.replies[-1])

    def _shape(self, keys: frozenset[str]) -> _Shape | None:
        """From the replies of the same sort, since one suite may ask for several."""
        if keys not in self._shapes:
            values = [value for others, value in self._values if 2 * len(keys & others) >= len(keys | others)]
            self._shapes[keys] = _Shape(values) if values else None
        return self._shapes[keys]

    @cached_property
    def _values(self) -> list[tuple[frozenset[str], Any]]:
        replied = [sample for sample in completed(self.suite.baseline) if sample.reply]
        return [(_keys(v), v) for v in map(self._value, spread(replied, 1000)) if v is not None]


def _keys(value: Any) -> frozenset[str]:
    first = value[0] if type(value) is list and value else value
    return frozenset(first if type(first) is dict else ())


# The language of replies

_READ = 400
_WORD = re.compile(r"[\u3041-\u30ff\u3400-\u9fff]|\b[^\W\dA-Z_]{2,}\b")
_FEWEST_WORDS = 4
_SHARED_WORDS = 0.4
"""With this share of its words in the baseline's replies, a reply is in their language."""
_FAMILIAR_REPLIES = 300


LANGUAGE = Symptom(
    "reply_language",
    "the reply is now in {after}, not {before}",
    "the reply is more often in {after}, not {before}",
    stake="form",
)


def _words(reply: str) -> list[str]:
    return _WORD.findall(reply, 0, _READ)


def _needs_a_look(reply: str) -> bool:
    """The identifier takes a second to load, so plain English and terse notes are not shown to it."""
    opening = reply[:_READ]
    words = opening.lower().split()
    if opening.isascii() and len(words) <= _FEWEST_WORDS:
        return False
    return 12 * sum(map(english.COMMON_WORDS.__contains__, words)) < len(words)


def _identify(reply: str) -> list[str]:
    from foible.text.language import languages_of

    if reply.lstrip().startswith(("{", "[")):
        reply = " ".join(re.findall(r':\s*"([^"]*)"', reply[:4000]))
    return languages_of(reply)


class Language(Comparator):
    kinds = ("reply_language",)
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._needs_a_look, self._identify = cache(_needs_a_look), cache(_identify)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.same_replies or not any(map(self._needs_a_look, pair.replies)):
            return
        before, after = readable(pair, earlier)
        familiar = {word for sample in before[:_FAMILIAR_REPLIES] for word in _words(sample.reply)}
        strange = {reply for reply in {s.reply for s in after} if _is_strange(_words(reply), familiar)}
        if not strange:
            return
        named = Counter(names[0] for sample in before if (names := self._identify(sample.reply)))
        usual = min(named, key=lambda name: (-named[name], name), default="")

        def other(sample: Sample) -> str:
            names = self._identify(sample.reply)
            # A short text may be in any of several, on either side.
            return "" if not names or usual in names or names[0] in possible else names[0]

        possible = {name for s in before if usual in (names := self._identify(s.reply)) for name in names}
        for seen in count(LANGUAGE, pair, lambda sample: bool(other(sample))) if usual else ():
            now = least(map(other, seen.showing))
            yield replace(seen, words={"before": usual, "after": now}, topic=now)


def _is_strange(words: list[str], familiar: set[str]) -> bool:
    is_enough = len(words) >= _FEWEST_WORDS or not all(map(str.isascii, words))
    return is_enough and sum(word in familiar for word in words) < _SHARED_WORDS * len(words)

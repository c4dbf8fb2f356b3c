"""Says whether a reply is shown to be the same as the baseline's, surely differs, or cannot be read.

Data, calls, queries and code are read exactly, as are an option, a label and a number. The rest is prose.
The readers of words and of queries take long to load, so they are imported when a reply needs them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from foible.outcome import english, values
from foible.outcome.structured import Structured, code_blocks, main_part, read_structured, read_whole
from foible.outcome.values import ABSENT, UUID, Mismatch, differences, is_number, is_prose, reordered
from foible.text.facts import recased

if TYPE_CHECKING:
    from foible.outcome.prose import Habits

_SCENARIOS, _SAMPLES = 150, 5
"""So many of the baseline's are learned from, and so many replies in prose stand for all of a scenario's."""
_MOST_ANSWERS = 50
_HOLDS_THE_REPLY = re.compile(r"(?:final_?)?(?:answer|output|reply|response|result)", re.I)
"""Such a field is read as a reply that stands alone would be."""
_LONGEST = 200_000
"""In characters. Longer prose is the same only if it is equal."""
_LONGEST_LABEL = 40
_LONGEST_FINDING = 200
"""In characters. Longer reasoning weighs one thing against another on its way to the answer."""
_TOKEN = re.compile(r"""'[^'\n]*'|"[^"\n]*"|\w+|[<>=!]+|[-+*/%]""")
_CONSTANT = re.compile(r"""['"\d<>]|(?:top|limit|fetch|where|desc|not)\Z""")
_OPENING_LABEL = re.compile(r"\W{0,3}(\w[\w ]{0,38}\w)[*`\"]{0,2}(?:\.[*]{0,2}\s| [-–—] |\n)")
_NOUNS = {"json": "data", "calls": "call", "sql": "query", "code": "code"}


class Turn(Struct, frozen=True, gc=False):
    """One reply, with what it answers."""

    prompt: str
    reply: str
    context: str = ""
    """The system prompt and the earlier turns."""
    sources: str = ""
    """The text of the tools' results."""
    wrote: bool = False
    """The run made successful writes, so the reply may only confirm them."""
    passed: str = ""
    """The arguments of its calls, if it did."""
    made_up: frozenset[str] = frozenset()
    """The UUIDs in its reply that nothing gave it, where the run shows all that it was told."""

    @property
    def instructions(self) -> str:
        return f"{self.context}\n{self.prompt}"


class Reading(Struct, frozen=True, gc=False):
    result: Literal["same", "different", "unknown"]
    by: Literal["exact", "words", "variation"]
    why: str
    before: str = ""
    after: str = ""
    """The two answers, or the two sentences that contradict each other, where that is sure."""
    path: str = ""
    """The field that they are in."""
    was_steady: bool = False
    """What differs is alike in all the baseline's replies, however much else varies among them."""

    @property
    def is_another_answer(self) -> bool:
        return self.result == "different" and self.by == "exact"

    @property
    def distance(self) -> tuple[int, bool]:
        return ("same", "unknown", "different").index(self.result), self.was_steady


class Answer(Struct, frozen=True, gc=False):
    """An answer that was read with no guessing."""

    kind: str
    """yes_no, option, label, number, literal, json, calls, sql or code."""
    value: str
    """The same for every spelling of it."""
    text: str
    """Fit to show."""
    is_whole: bool = True
    """Whatever else the reply says is working. "Yes, until May 4" is not whole."""


_EQUAL = Reading("same", "exact", "the reply is the same")
_SAME = Reading("same", "exact", "the answer is the same")


class ReplyReader:
    """Reads replies in the light of the baseline, which gives each scenario's samples when it is needed."""

    def __init__(self, baseline: Callable[[], Iterable[Sequence[Turn]]]) -> None:
        self._baseline = baseline
        self._learnt: dict[str, Habits] = {}

    def compare(self, old: Sequence[Turn], new: Turn, path: str = "") -> Reading:
        """One reply against the baseline's replies to the same turn, of which there is at least one."""
        replies = [turn.reply for turn in old]
        if new.reply in replies:
            return _EQUAL
        if now := _structured(new):
            was = filter(None, map(_structured, sorted(old, key=lambda turn: turn.reply)))
            reading = self._compare_parts(list(was), now, new)
            if reading.result != "same" or len(new.reply) <= len(now.text) + 20:
                return reading
            field = self._changed_field(old, new) if now.language == "json" else None
            return field or _changed_block(replies, new.reply, now.language) or reading
        if all(map(_structured, old)):
            return Reading("unknown", "exact", "the reply is now prose")
        if max(len(new.reply), *map(len, replies)) > _LONGEST:
            return Reading("unknown", "words", "the reply is too long to read")
        if all(recased(each, new.reply) for each in replies):
            return Reading("different", "exact", "a unit or a code changed its case", min(replies), new.reply)
        return self._compare_prose(replies, new, path) if new.wrote else self._compare_answers(old, new, path)

    def only_confirm(self, old: frozenset[str], new: frozenset[str]) -> bool:
        """A quick yes, after the same writes, where `compare` would find each the same whatever was asked."""
        return _only_confirm(old, new - old)

    def departures(self, old: Sequence[Turn], turns: set[Turn]) -> dict[Turn, set[str]]:
        """In words, how each of `turns` departs from the facts of the baseline's short prose."""
        from foible.outcome.prose import departures

        if not all(map(_is_readable_prose, turns)):
            return {}
        replies = [each.reply for each in old]
        return {turn: departures(replies, turn.reply, turn.prompt, self._habits("")) for turn in turns}

    def alternatives(self, turns: Sequence[Turn]) -> list[set[str]]:
        """In words, which of two words each has, wherever all of `turns` have one or the other."""
        from foible.outcome.prose import alternatives

        if not all(map(_is_readable_prose, turns)):
            return [set() for _ in turns]
        return alternatives([each.reply for each in turns], turns[0].prompt, self._habits(""))

    def short_values(self, turn: Turn) -> dict[str, str]:
        """By path, each short field of its data, or else its answer or its few words."""
        if (part := _structured(turn)) and part.kind == "json":
            leaves = values.leaves(part.data, positions=True)[:_MOST_ANSWERS]
            return {p: _spelling(v) for p, v in leaves if not is_prose(v) and not self._data.is_spare(p)}
        said = "" if part else answer.value if (answer := self.answer(turn)) else _label(turn.reply)
        return {"": said} if said else {}

    def answer(self, turn: Turn) -> Answer | None:
        """The answer, if it can be read exactly. That of a JSON reply leaves out its working."""
        if not (part := _structured(turn)):
            return None if turn.wrote else self._stated(turn)
        if part.kind != "json":
            return Answer(part.kind, part.value, part.text)
        leaves = values.leaves([part.data], positions=True)
        kept = {
            path: _spelling(leaf)
            for path, leaf in leaves
            if not self._data.is_spare(path[3:].lstrip("."), leaf)
        }
        return Answer(part.kind, values.canonical(kept), part.text)

    def fault(self, turn: Turn) -> str | None:
        """Why a query or a program cannot run, where most of the baseline's can."""
        part = _structured(turn)
        return part.fault if part and part.fault and part.language in self._languages else None

    # What the baseline shows

    @cached_property
    def _samples(self) -> list[Sequence[Turn]]:
        return [samples[:_SAMPLES] for samples in islice(filter(None, self._baseline()), _SCENARIOS)]

    @cached_property
    def _languages(self) -> set[str]:
        parts = [part for samples in self._samples[:30] if (part := _structured(samples[0]))]
        runs, faults = (Counter(p.language for p in parts if bool(p.fault) is way) for way in (False, True))
        return {language for language in runs if runs[language] >= faults[language]}

    @cached_property
    def _locale(self) -> str | None:
        from foible.text.numbers import locale_of

        found = locale_of(f"{first.prompt[:5000]}\n{first.reply[:5000]}" for first, *_ in self._samples)
        return None if found == "en" else found

    @cached_property
    def _labels(self) -> frozenset[str]:
        """The few words that the whole suite is answered with, if it is."""
        said = [_label(first.reply) for first, *_ in self._samples]
        return frozenset(
            said
            if all(each and english.FILLERS.isdisjoint(each.split()) for each in said)
            and 2 < 2 * len(set(said)) <= len(said)
            else ()
        )

    @cached_property
    def _usual_fields(self) -> frozenset[str]:
        """The labels, such as `Total:`, that nearly every reply has."""
        from foible.outcome.answer import fields_in

        replies = [turn.reply for samples in self._samples for turn in samples]
        seen = Counter(label for reply in replies for label in fields_in(reply))
        return frozenset(label for label in seen if seen[label] >= max(3, 0.8 * len(replies)))

    @cached_property
    def _data(self) -> "_Data":
        return _Data(self._samples)

    def _habits(self, path: str) -> "Habits":
        """Of whole replies, or of one field of theirs."""
        from foible.outcome.prose import Habits

        if path not in self._learnt:
            groups = (
                self._data.values.get(path, []) if path else [[t.reply for t in s] for s in self._samples]
            )
            self._learnt[path] = Habits([str(text)[:5000] for text in g] for g in groups if "[]" not in path)
        return self._learnt[path]

    # Data, calls and code

    def _compare_parts(self, old: list[Structured], new: Structured, turn: Turn) -> Reading:
        if any(map(new.repeats, old)):
            return Reading("same", "exact", f"the {_NOUNS[new.kind]} is the same")
        if any(map(new.rewords, old)):
            return Reading("unknown", "exact", "the comments that were asked for changed")
        if not (old := [each for each in old if (each.data is None) == (new.data is None)][:_MOST_ANSWERS]):
            return Reading("unknown", "exact", f"the reply is now {_NOUNS[new.kind]}")
        if new.data is None:
            return _compare_code(old, new)
        # A field is the same if it is in any one of the baseline's replies.
        first, *others = found = [self._compare_fields(each, new, old, turn) for each in old]
        paths = sorted(set(first).intersection(*others))
        readings = (min((each[path] for each in found), key=lambda r: r.distance) for path in paths)
        return max(readings, key=lambda reading: reading.distance, default=_SAME)

    def _compare_fields(
        self, old: Structured, new: Structured, every: list[Structured], turn: Turn
    ) -> dict[str, Reading]:
        readings = {
            path: Reading("unknown", "exact", "the same items are in another order", path=path)
            for path in reordered(old.data, new.data)
            if (new.kind, path) != ("calls", "[]") and path not in self._data.unordered
            if not self._data.is_spare(path)
        }
        for found in differences(old.data, new.data, self._alike)[:200]:
            if self._data.is_spare(found.path, found.after):
                if not (reading := _compare_working(found)):
                    continue
            elif new.kind == "calls":
                reading = _compare_argument(found, turn)
            else:
                held = [values.values_at(each.data, found.path) for each in every]
                reading = self._compare_field(found, held, turn)
            readings[found.path] = max(readings.get(found.path, reading), reading, key=lambda r: r.distance)
        return readings

    def _alike(self, path: str, old: Any, new: Any) -> bool:
        from foible.text.facts import same_value

        if not {type(old), type(new)} <= {str, int, float}:
            return False
        old, new = (re.sub(r",(?= [^\W\d])", "", str(each)) for each in (old, new))  # As in "Acme, Inc."
        # "18 eggs" is 18, though "18 eggs" is not "18 hens".
        counts = [
            re.sub(r"\A([-\d.,]+) [a-z]{3,}(?<!illion)(?<!thousand)(?<!hundred)\Z", r"\1", str(each))
            for each in (old, new)
        ]
        old, new = counts if counts[0] == str(old) or counts[1] == str(new) else (old, new)
        return same_value(old, new, self._locale if re.search(r"\d[.,]\d{3}\b", f"{old} {new}") else None)

    def _compare_field(self, found: Mismatch, held: list[list[Any]], turn: Turn) -> Reading:
        """`held` is what each of the baseline's replies has at that path."""
        path, before, after = found
        if before is ABSENT and not any(
            each.startswith(path.removesuffix("[]")) for each in self._data.values
        ):
            return Reading("unknown", "exact", "the reply has a new field", after=_shown(after), path=path)
        if type(before) is type(after) is str and (is_prose(before) or is_prose(after)):
            texts = [before] if "[]" in path else [each[0] for each in held if each and type(each[0]) is str]
            if _HOLDS_THE_REPLY.fullmatch(path):
                old = [replace(turn, reply=text) for text in texts or [before]]
                return replace(self.compare(old, replace(turn, reply=after), path), path=path)
            new = replace(turn, reply=after, wrote=False)
            return replace(self._compare_prose(texts or [before], new, path), path=path)
        if is_number(before) and is_number(after) and abs(before - after) <= self._data.spread(path):
            return Reading("same", "variation", "the values vary no more than the baseline's")
        is_steady = all(before in each if before is not ABSENT else not each for each in held)
        return Reading(
            "different", "exact", "a field changed", _shown(before), _shown(after), path, is_steady
        )

    # Words

    def _compare_answers(self, old: Sequence[Turn], new: Turn, path: str) -> Reading:
        if changed := self._changed_field(old, new):
            return changed
        now, agreed = self._stated(new), False
        is_word = _label(new.reply).isalpha()
        given = list(filter(None, map(self._stated, _commonest(old)))) if now or is_word else []
        if (
            not now
            and given
            and all(each.kind == "label" and each.value != _label(new.reply) for each in given)
        ):
            return Reading("different", "exact", "the answer changed", given[0].text, _label(new.reply))
        if now and (was := [each for each in given if each.kind == now.kind]):
            equal = [each for each in was if _same_answer(each, now)]
            if not equal:
                return Reading("different", "exact", "the answer changed", was[0].text, now.text)
            if now.kind == "number" and all(_mixes_locales(each.text, now.text) for each in equal):
                return Reading("unknown", "exact", "a point may mark thousands", equal[0].text, now.text)
            if now.kind == "number" and (doubt := _qualified_otherwise(_commonest(old), new)):
                return doubt
            if now.is_whole and any(each.is_whole for each in equal):
                return _SAME
            agreed = True
        elif now and given and {"literal", "number"} == {now.kind, given[0].kind}:
            return Reading("unknown", "exact", "one answer is a number, and the other a formula")
        return self._compare_prose([turn.reply for turn in old], new, path, agreed=agreed)

    def _compare_prose(self, old: list[str], new: Turn, path: str = "", *, agreed: bool = False) -> Reading:
        from foible.outcome.prose import Setting, read_change

        if len(old) > _SAMPLES:
            old = [reply for reply, _ in Counter(sorted(old)).most_common(_SAMPLES)] * (
                1 + (len(set(old)) == 1)
            )
        change = read_change(tuple(sorted(old)), new.reply)
        setting = Setting(new.prompt, new.context, new.sources, partial(self._habits, path))
        found = (
            change.after_writes(setting, new.passed) if new.wrote else change.compare(setting, agreed=agreed)
        )
        return Reading(found.result, found.by, found.why, found.before, found.after)

    def _stated(self, turn: Turn) -> Answer | None:
        from foible.outcome.answer import read_question, read_reply
        from foible.outcome.terms import is_measure
        from foible.text.numbers import read_number

        read = read_reply(turn.reply, turn.prompt, self._answer_field(turn))
        exact = read.exact if read.exact and read.exact.sort != "json" else None
        spelt = exact.text if exact and exact.sort == "number" else read.text.strip("*` ")
        if (
            not (exact and exact.sort in ("literal", "option"))
            and not re.match(r"0\d", spelt)
            and (number := read_number(spelt))
        ):
            number = (number.other and read_number(spelt, self._locale)) or number
            unit = exact.unit if exact and not number.out_of else number.unit
            if is_measure(unit):
                return Answer("number", f"{number.key} {unit}", spelt if number.unit else f"{spelt} {unit}")
            if exact or not unit:
                return Answer("number", number.key, spelt)
        label = _label(read.sentences[0].text if read.is_final and read.sentences else read.text)
        opening = _OPENING_LABEL.match(read.text)
        if opening and not (exact and exact.sort != "label") and _is_offered(_label(opening[1]), turn):
            # What follows is its rationale.
            return Answer("label", _label(opening[1]), _label(opening[1]))
        if exact and (exact.sort != "label" or not _is_offered(label, turn)):
            is_whole = read.is_final or bool(label and _label(exact.text) == label)
            # "Yes, I can look that up" opens many a reply to a request.
            if is_whole or exact.sort != "yes_no" or read_question(turn.prompt).asks:
                return Answer(
                    exact.sort, exact.value, exact.value if exact.sort == "yes_no" else exact.text, is_whole
                )
        return Answer("label", label, label) if _is_offered(label, turn) or label in self._labels else None

    def _fields(self, turn: Turn) -> dict[str, str]:
        """The labelled lines that the instructions ask for, or that the baseline always gives."""
        from foible.outcome.answer import fields_in

        fields = fields_in(turn.reply)
        asked = turn.instructions.casefold() if fields else ""
        return {
            label: value
            for label, value in fields.items()
            if re.search(f"{re.escape(label)}[* ]*[:：】>]", asked) or label in self._usual_fields
        }

    def _answer_field(self, turn: Turn) -> str:
        """The last field, if it holds an option, or the number that the text before it arrives at."""
        from foible.outcome.answer import option_key, read_question

        for label, value in list(self._fields(turn).items())[-1:]:
            figure = re.fullmatch(r"\W{0,2}(\d[\d.,]*(?<=\d))\W*\w*\W*", value)
            working = turn.reply[: turn.reply.casefold().rfind(label)][-200:]
            arrives = figure and re.search(rf"(?<![\d.,\[]){re.escape(figure[1])}(?![\d\]])", working)
            if arrives or option_key(value.strip("()（）.。 ")) in read_question(turn.prompt).options:
                return label
        return ""

    def _changed_field(self, old: Sequence[Turn], new: Turn) -> Reading | None:
        """A short field beside the answer that has none of the baseline's values."""
        fields = self._fields(new)
        usual = set.intersection(*(set(self._fields(each)) for each in _commonest(old))) if fields else set()
        if lost := [label for label in usual if label not in new.reply.casefold()]:
            return Reading("unknown", "exact", f"the reply no longer gives the {min(lost)}")
        for label, after in fields.items():
            if re.search(english.ANSWER, label) or label in english.ESTIMATES | english.WORKING:
                continue
            before = [self._fields(turn).get(label, "") for turn in _commonest(old)]
            is_short = all(_label(each) and not is_prose(each) for each in (*before, after))
            if is_short and not any(self._alike("", _label(each), _label(after)) for each in before):
                return Reading("different", "exact", "a field changed", before[0], after, label)
        return None


class _Data:
    """What the baseline's JSON replies show of each field."""

    def __init__(self, scenarios: list[Sequence[Turn]]) -> None:
        self.values: dict[str, list[list[Any]]] = defaultdict(list)
        """By path, then by scenario."""
        self.unordered: set[str] = set()
        self._leads_up: Counter[str] = Counter()
        self._given: set[str] = set()
        """Paths with a value that the model was told, or may have been."""
        self._replies_with: Counter[tuple[str, str]] = Counter()
        """By path and UUID."""
        for samples in scenarios:
            self._learn([(p.data, turn) for turn in samples if (p := _structured(turn)) and p.kind == "json"])
        every = {path: [leaf for each in groups for leaf in each] for path, groups in self.values.items()}
        prose = {path for path, found in every.items() if 2 * sum(map(_is_sentence, found)) > len(found)}
        named = {
            path: set(re.findall("[a-z]+", re.sub("(?=[A-Z][a-z])", " ", path).lower())) for path in every
        }
        working = {p for p in prose if named[p] & english.WORKING or 2 * self._leads_up[p] > len(every[p])}
        working |= {path for path in every if named[path] & english.ESTIMATES}
        # Working leads to an answer. Where there is no other field, it is the answer.
        self._spare = working if every.keys() - working else set()
        self._made_up = {path for path, found in every.items() if self._is_made_up(path, found)}

    def _learn(self, samples: list[tuple[Any, Turn]]) -> None:
        own = defaultdict(list)
        for data, turn in samples:
            leaves = values.leaves(data)[:500]
            self.unordered.update(reordered(samples[0][0], data))
            for path, leaf in leaves:
                own[path].append(leaf)
                if is_prose(leaf):
                    last = str(leaves[-1][1]).strip("$")
                    self._leads_up[path] += bool(re.fullmatch(r"-?[\d.,]+", last)) and last in leaf[-150:]
                elif type(leaf) is str and (leaf in turn.instructions or leaf in turn.sources):
                    self._given.add(path)
            ids = {(path, leaf) for path, leaf in leaves if type(leaf) is str and UUID.fullmatch(leaf)}
            self._replies_with.update(ids)
            # One sample cannot show that an id is new each time.
            self._given.update(path for path, leaf in ids if len(samples) == 1 and leaf not in turn.made_up)
        for path, found in own.items():
            self.values[path].append(found)

    def _is_made_up(self, path: str, found: list[Any]) -> bool:
        """It is new in every reply, as an id or a time stamp is."""
        if path in self._given or not all(
            type(each) is str and re.fullmatch(r"\S*\d\S*", each[:99]) for each in found
        ):
            return False
        if all(self._replies_with[path, each] == 1 for each in found):
            return True
        families = {values.format_of(each).family for each in found}
        is_always_new = "[]" not in path and len(set(found)) == len(found) >= 3 * len(self.values[path])
        return is_always_new and "number" not in families

    def is_spare(self, path: str, value: Any = True) -> bool:
        """Whether it is working, an estimate or made up, and so no part of the answer. A lost id is."""
        path = re.sub(r"\[\d+\]", "[]", path)
        paths, is_given = (path, f"{path}[]"), value not in (None, "", [])
        return not self._spare.isdisjoint(paths) or (is_given and not self._made_up.isdisjoint(paths))

    def spread(self, path: str) -> float:
        """How far a number's samples lie apart, if they do in most scenarios, as a score's do."""
        groups = [] if "[]" in path else self.values.get(path, [])
        ranges = sorted(
            max(each) - min(each) for each in groups if len(each) > 1 and all(map(is_number, each))
        )
        return float(ranges[(len(ranges) - 1) // 2]) if len(ranges) > 2 else 0


@lru_cache(maxsize=4096)
def _only_confirm(old: frozenset[str], new: frozenset[str]) -> bool:
    from foible.outcome.prose import read_change

    if len(old) > _SAMPLES or any(
        len(each) > _LONGEST or "</" in each or main_part(each)[0] for each in old | new
    ):
        return False
    return all(read_change(tuple(sorted(old)), reply).is_plain for reply in new)


def _compare_code(old: list[Structured], new: Structured) -> Reading:
    """Where the baseline's code varies, what is steady is the constants, clauses and words that it shares."""
    *was, now = (
        set(_TOKEN.findall(part.text.lower() if part.kind == "sql" else part.value)) for part in (*old, new)
    )
    shared = set.intersection(*was)
    is_steady = any(map(_CONSTANT.match, shared - now)) or 2 * len(shared - now) > len(shared)
    return Reading(
        "different", "exact", f"the {_NOUNS[new.kind]} changed", old[0].text, new.text, "", is_steady
    )


def _changed_block(old: list[str], new: str, main: str) -> Reading | None:
    """Code in a second language, such as the command that runs the program, may be only an aside."""
    for language, text in code_blocks(new).items():
        was = [blocks[language].split() for blocks in map(code_blocks, old) if language in blocks]
        if language != main and len(was) == len(old) and text.split() not in was:
            return Reading("unknown", "exact", f"the {language} block changed")
    return None


def _compare_working(found: Mismatch) -> Reading | None:
    """Reasoning may be put in any way. But it may not vanish, and a short one may be the finding itself."""
    path, before, after = found
    if not _is_sentence(before):
        return None
    # A list of steps may grow shorter, and its items do not pair.
    if after in (None, [], {}) or (after is ABSENT and "[]" not in path) or not str(after).strip():
        why = "a field of reasoning is now empty"
    elif type(after) is str and "[]" not in path and _turns_round(before, after):
        why = "a field of reasoning now says the opposite"
    else:
        return None
    return Reading("unknown", "exact", why, _shown(before), _shown(after), path)


def _turns_round(old: str, new: str) -> bool:
    if max(len(old), len(new)) > _LONGEST_FINDING:
        return False
    from foible.outcome.prose import flips_a_denial

    return flips_a_denial(old, new)


def _compare_argument(found: Mismatch, turn: Turn) -> Reading:
    """An argument that one side leaves out may have that value by default."""
    path, before, after = (
        found.path.removeprefix("[]").removeprefix("."),
        _shown(found.before),
        _shown(found.after),
    )
    if ABSENT not in found or path.endswith("[]") or "." not in re.sub(r'"[^"]*"', "", path):
        return Reading("different", "exact", "the call changed", before, after, path)
    name, given = (
        re.escape(each.strip('"'))
        for each in (values.split(path)[1], after if found.before is ABSENT else before)
    )
    default = rf"\b{name}\b(?:\W*\{{)?[^{{}}]{{0,300}}?default\D{{0,20}}?(?<![\w.-]){given}(?!\.?\w)"
    if re.search(default, turn.instructions[:50_000], re.I):
        return _SAME
    return Reading("unknown", "exact", "an argument is given on one side only", before, after, path)


def _structured(turn: Turn) -> Structured | None:
    reply = turn.reply
    if "</" in reply or "[/" in reply:
        from foible.text.sentences import strip_thinking

        reply = strip_thinking(reply)
    if not main_part(reply)[0]:
        return None
    return read_structured(reply, turn.prompt, f"{turn.instructions}\n{turn.sources}")


def _is_readable_prose(turn: Turn) -> bool:
    return len(turn.reply) <= _LONGEST and not _structured(turn)


def _commonest(turns: Sequence[Turn]) -> list[Turn]:
    """One for each reply, in an order that does not depend on that of the trace."""
    times, by_reply = Counter(turn.reply for turn in turns), {turn.reply: turn for turn in turns}
    return [by_reply[reply] for reply in sorted(times, key=lambda each: (-times[each], each))[:_MOST_ANSWERS]]


def _is_sentence(value: Any) -> bool:
    return is_prose(value) or (type(value) is str and " " in value and value.endswith("."))


def _shown(value: Any) -> str:
    return values.spell_value("", value)


def _spelling(leaf: Any) -> str:
    from foible.text.numbers import read_number

    number = read_number(leaf) if type(leaf) is str and not re.match(r"0\d", leaf) else None
    return f"{number.key} {number.unit}".strip() if number else str(values.fold(leaf))


def _label(text: str) -> str:
    """Empty if the text is too long to be one."""
    text = text.strip("*`\"'.。! \n")
    return " ".join(text.casefold().split()) if len(text) <= _LONGEST_LABEL else ""


def _is_offered(label: str, turn: Turn) -> bool:
    """Whether the instructions have it as an item of a list."""
    asked = turn.instructions.casefold() if label else ""
    if not label or label not in asked or not re.search(english.ASKS_FOR_A_LABEL, asked):
        return False
    item = (
        rf"""(?:[:,|/(\[\n]|\bor|\bas) *+[-*"'`]*+ ?{re.escape(label)}["'`*]*+ *+(?:[,|/)\].:\n]|or\b|\Z)"""
    )
    return bool(re.search(item, asked))


def _mixes_locales(*spellings: str) -> bool:
    """`1.500` equals `1,5` only if the two are read in different locales."""
    text = " ".join(spellings)
    return bool(re.search(r"\d\.\d{3}(?![\d,.])", text) and re.search(r"(?<![\d.])\d+,\d\d?(?!\d)", text))


def _qualified_otherwise(old: Sequence[Turn], new: Turn) -> Reading | None:
    """The marked figure is the same, with another word beside it: `5% decrease` for `5% increase`."""
    text, now = _beside_the_figure(new)
    was = [_beside_the_figure(turn) for turn in old] if now else []
    if was and all(said - now and now - said for _, said in was):
        return Reading("unknown", "exact", "the same figure has other words beside it", was[0][0], text)
    return None


def _beside_the_figure(turn: Turn) -> tuple[str, set[str]]:
    from foible.outcome.answer import MOST_WORDS, marked_answer
    from foible.outcome.terms import is_measure, keys_in, terms_in

    marked = marked_answer(turn.reply, turn.prompt)
    if not marked or len(marked.text.split()) > MOST_WORDS:
        return "", set()
    words = (term for term in terms_in(marked.text) if not term.is_figure)
    # A known unit is part of the figure, in whatever spelling.
    others = (word for word in words if not is_measure(terms_in(f"2 {word.text}")[0].unit))
    return marked.text, set(keys_in(others))


def _same_answer(one: Answer, other: Answer) -> bool:
    """A number with no unit is that number in any."""
    (a, _, unit), (b, _, other_unit) = one.value.partition(" "), other.value.partition(" ")
    return one.value == other.value or (one.kind == "number" and a == b and not (unit and other_unit))


def gives(turn: Turn, expected: str) -> bool:
    """Whether that is its answer, and not only in its working or part of another label."""
    from foible.outcome.answer import option_key, read_question, read_reply

    if read_whole(expected) and (wanted := _structured(replace(turn, reply=expected))):
        is_equal = (given := _structured(turn)) is not None and given.repeats(wanted)
        if is_equal or (wanted.kind == "sql" and "from" in expected.lower()):
            return is_equal
    if (number := values.as_number(expected)) is not None:
        return _arrives_at(turn, expected, number)
    if option_key(expected) in read_question(turn.prompt).options:
        exact = read_reply(turn.reply, turn.prompt).exact
        if exact and exact.sort == "option":
            return exact.value == option_key(expected)
    label = _label(turn.reply)
    is_other_label = _is_offered(label, turn) and _is_offered(_label(expected), turn)
    if is_other_label or re.fullmatch(r"\w+_\w+", label):
        return label.replace("_", " ") == _label(expected).replace("_", " ")
    return contains(turn.reply, expected)


def _arrives_at(turn: Turn, expected: str, number: float) -> bool:
    from foible.outcome.answer import marked_answer, read_reply
    from foible.text.numbers import find_numbers

    read, text = read_reply(turn.reply, turn.prompt), turn.reply
    if read.is_final and read.exact and read.exact.sort == "number":
        # Which figure after the last step is the result is a guess, unless it is marked.
        ending = "" if marked_answer(text, turn.prompt) else text.rpartition("=")[2]
        text = f"{read.exact.text}\n{ending}"
    may_use_commas = english.COMMON_WORDS.isdisjoint(turn.prompt.lower().split())
    return contains(text, expected) or (
        may_use_commas and any(each.other and float(each.other) == number for each in find_numbers(text))
    )


def contains(reply: str, expected: str) -> bool:
    """Whether the reply gives the expected value or text, in any spelling, and not to deny it."""
    from foible.outcome.terms import is_measure, same_figure, terms_in
    from foible.text.facts import fold
    from foible.text.sentences import strip_thinking

    unseen = "[*`\u00ad\u200b-\u200d\u2060\ufeff]"
    reply, expected = (re.sub(unseen, "", each).strip() or each for each in (strip_thinking(reply), expected))
    for wanted in terms_in(expected)[:1] if not re.match(r"0\d|\+", expected) else ():
        rest = expected[wanted.end :].strip(" .")
        is_whole = not wanted.start and (not rest or (is_measure(wanted.unit) and " " not in rest))
        if is_whole and wanted.kind in ("number", "date"):
            said = [term for line in reply.splitlines() for term in terms_in(line) if not term.denied]
            return any(
                same_figure(wanted._replace(rounded=False), term._replace(rounded=False))
                and sum(map(bool, term.keys)) >= sum(map(bool, wanted.keys))
                and (not rest or term.unit == wanted.unit or wanted.unit.isupper())
                for term in said
                if not term.weak or len(said) == 1 or term.text.lower() == wanted.text.lower()
            )
    text, folded = fold(reply), fold(expected)
    # Chinese, Japanese and Thai put no space between words.
    opens, ends = (end.isalnum() and end < "\u0e00" for end in (folded[:1], folded[-1:]))
    letter = r"[\da-z\u00c0-\u052f]"
    pattern = f"(?<!{letter})" * opens + re.escape(folded) + rf"(?!{letter}|(?<=\d)[.,]\d)" * ends
    befores = (text[max(0, found.start() - 20) : found.start()] for found in re.finditer(pattern, text))
    return any(not re.search(english.DENIES_WHAT_FOLLOWS, before) for before in befores)

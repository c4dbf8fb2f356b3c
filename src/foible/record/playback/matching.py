"""Decide whether a request asks what a recorded one did.

It must be the same, word for word, but for what a `Leeway` allows: the present time, a new UUID, and what
differs between the samples of one conversation.
"""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from math import inf
from typing import Any, NamedTuple

import msgspec

from foible.record.playback.asked import asked_in, treatment
from foible.record.playback.clocks import (
    CLOCK,
    DAY_SECONDS,
    TIME,
    format_of,
    moment_of,
    offset_of,
    written_out,
    zones_of,
)
from foible.record.playback.draws import could_be_drawn
from foible.record.playback.forms import (
    JOINT,
    NUMBER,
    UUID,
    Form,
    Mask,
    Place,
    clocks_and_uuids,
    differing_words,
    sentences_of,
    split,
)
from foible.trace.events import OWN_PROCESS, Request
from foible.trace.run import Run
from foible.wire import APIS
from foible.wire.values import obj

Renaming = dict[str, str]
"""For each id of the recording, the one that the application made up this time."""

_STORED_AT_PROVIDER = ("tools", "prompt", "cachedContent")
"""Their ids name a store or a prompt that somebody chose."""
_SLACK = 180
"""The seconds by which a clock may be read before its request is sent."""
_SHORTEST_ID = 4
_SHORTEST_ASKED_ID = 8
_SHORTEST_SENTENCE = 12
_MOST_EDITED = 50
_encode = msgspec.json.Encoder().encode


class _Seen(NamedTuple):
    """When a clock was the present, and where."""

    zones: set[int]
    at: float


def _marks_in(run: Run) -> set[str]:
    """The clocks and UUIDs in its requests, tool results and inputs."""
    stored = [[each.setup, each.messages] for each in run.events if type(each) is Request]
    sentences = Form([stored, run.inputs, [call.result for call in run.tool_calls]]).sentences
    return {word for sentence in set(sentences) for _, word in clocks_and_uuids(sentence)}


def holds_clock(run: Run) -> bool:
    """Then playback needs to know when it was recorded."""
    has_requests = any(type(event) is Request for event in run.events)
    return has_requests and not all(map(UUID.fullmatch, _marks_in(run)))


class Leeway:
    """What may differ from the requests of these runs: in those of `later` runs, or else those sent now."""

    def __init__(self, runs: Sequence[Run], later: Sequence[Run] = ()) -> None:
        self._since = time.time() - _SLACK
        self._clocks: dict[str, _Seen] = {}
        self._undated: set[str] = set()
        self._uuids: dict[str, Run] = {}
        self._constant: set[str] = set()
        self._varying: defaultdict[str, set[Place]] = defaultdict(set)
        self._offsets: dict[str, float] = {}
        """For each full date and time, the seconds by which it lay after the start of its run."""
        self._partners: defaultdict[str, set[str]] = defaultdict(set)
        """For a word that varies, what other samples had in its place."""
        self._waits: set[str] = set()
        """The numbers that vary, and may have timed the model."""
        self._later = Leeway([*runs, *later]) if later else None
        samples: defaultdict[str, list[Run]] = defaultdict(list)
        for run in runs:
            self._note_marks(run)
            samples[run.scenario].append(run)
        for same in samples.values():
            for one, other in [*pairwise(same), *((same[0], run) for run in same[2:])]:
                self._compare_samples(one, other)

    def masks(self, form: Form) -> tuple[Mask, Mask]:
        """The clocks in a recorded request, and then all that may differ in it."""
        clocks: defaultdict[int, set[int]] = defaultdict(set)
        free: defaultdict[int, set[int]] = defaultdict(set)
        ids = set()
        for place, sentence in enumerate(form.sentences):
            for n, word in clocks_and_uuids(sentence):
                if is_clock := word in self._clocks or word in self._undated:
                    clocks[place].add(n)
                if is_clock or word in self._uuids:
                    free[place].add(n)
            for varying in self._varying.get(_slot(form, place), ()) if self._varying else ():
                free[place].add(varying.word)
                ids.add(varying.text_in(sentence))
        # The model repeats an id, and tools repeat the model.
        if ids := {word for word in ids if len(word) >= _SHORTEST_ID}:
            for place, words in enumerate(map(split, form.sentences)):
                for n, word in enumerate(words):
                    if word in ids or (("/" in word or "+" in word) and ids.intersection(JOINT.split(word))):
                        free[place].add(n)
        strict, loose = (tuple((at, frozenset(m[at])) for at in sorted(m)) for m in (clocks, free))
        return strict, loose

    def renaming(self, recorded: Form, sent: Form, known: Renaming | None = None) -> Renaming | None:
        """The ids that were replaced, with those `known` to be. None if the two ask different things."""
        if recorded.shape != sent.shape:
            return None
        renaming = dict(known or {})
        taken = set(renaming.values())
        for place, sentences in enumerate(zip(recorded.sentences, sent.sentences, strict=True)):
            for at, old, new in differing_words(*sentences):
                if renaming.get(old) == new or self._is_clock(old, new):
                    continue
                # One id cannot stand for two, nor two for one.
                if _is_an_id(old) and (old in renaming or (new in taken and _is_an_id(new))):
                    return None
                is_new_uuid = self._is_new_uuid(old, new)
                varies = any(each.holds(at) for each in self._varying.get(_slot(recorded, place), ()))
                if not (is_new_uuid or (varies and self._is_like_samples(old, new))):
                    return None
                if len(old) >= _SHORTEST_ID:
                    taken.add(renaming.setdefault(old, new))
        return renaming

    def is_alike(self, recorded: Any, sent: Any, known: Renaming | None = None) -> bool:
        return (
            _encode(recorded) == _encode(sent) or self.renaming(Form(recorded), Form(sent), known) is not None
        )

    def with_old_values(self, old: Any, new: Any) -> Any:
        """The new value, in which each part that differs only as it may is the old one."""
        if self.is_alike(old, new):
            return old
        if type(old) is dict and type(new) is dict:
            return {name: self.with_old_values(old.get(name), value) for name, value in new.items()}
        if type(old) is list and type(new) is list and len(old) == len(new):
            return [self.with_old_values(was, now) for was, now in zip(old, new, strict=True)]
        if type(old) is str and type(new) is str:
            before, after = sentences_of(old), sentences_of(new)
            shared = set(before) & set(after)
            gone = [sentence for sentence in before if sentence not in shared][:_MOST_EDITED]
            return "".join(
                now if now in shared else next((was for was in gone if self.is_alike(was, now)), now)
                for now in after
            )
        return new

    def has_later_clock(self, run: Run) -> bool:
        return bool(self._later and (self._later._clocks.keys() - self._clocks.keys()) & _marks_in(run))

    def _note_marks(self, run: Run) -> None:
        busy = sum(getattr(event, "latency_ms", None) or 0 for event in run.events) / 1000
        start = (run.ts or 0) / 1000
        end = max([start + busy, *((event.ts or 0) / 1000 for event in run.events)])
        for word in _marks_in(run):
            if run.ts and (moment := moment_of(word)):
                self._offsets.setdefault(word, moment - start)
            if UUID.fullmatch(word):
                first = self._uuids.setdefault(word, run)
                # One process may give all its conversations the same new id.
                if first is not run and (first.scenario == run.scenario or OWN_PROCESS in run.meta):
                    self._constant.add(word)
            elif not run.ts:
                self._undated.add(word)
            elif zones := zones_of(word, start - busy - _SLACK, end + _SLACK / 3):
                self._clocks.setdefault(word, _Seen(set(), start)).zones.update(zones)
        for setup in (event.setup for event in run.events if type(event) is Request and event.setup):
            stored = [setup.get(name) for name in _STORED_AT_PROVIDER]
            stored[1] = obj(stored[1]).get("id")
            self._constant.update(filter(UUID.fullmatch, Form(stored).sentences) if self._uuids else ())

    def _compare_samples(self, one: Run, other: Run) -> None:
        asked = {sentence for text in one.inputs for sentence in sentences_of(text)}
        pairs: set[tuple[str, str]] = set()
        for requests in zip(one.requests(), other.requests(), strict=False):
            if all(request.api in APIS for request in requests):
                first, second = ([each.setup, *each.messages] for each in map(asked_in, requests))
                slots, is_in_step = _variation(first, second, asked, self._clocks, pairs)
                for slot, place in slots:
                    self._varying[slot].add(place)
                if not is_in_step:
                    break
        for was, now in pairs:
            self._partners[was].add(now)
            self._partners[now].add(was)
            if _is_a_wait(was, one) and _is_a_wait(now, other):
                self._waits |= {was, now}

    def _is_like_samples(self, old: str, new: str) -> bool:
        samples = [old, *self._partners.get(old, ())]
        if not could_be_drawn(new, samples, self._waits):
            return False
        # A time keeps its distance from now.
        offset = self._offsets.get(old, inf)
        if not samples[1:] or not all(abs(self._offsets.get(w, inf) - offset) <= _SLACK for w in samples):
            return True
        now = self._later._offsets.get(new, inf) if self._later else (moment_of(new) or inf) - time.time()
        return abs(now - offset) <= _SLACK

    def _is_new_uuid(self, old: str, new: str) -> bool:
        is_new = new not in (self._constant if self._later else self._uuids)
        return old in self._uuids and old not in self._constant and is_new and bool(UUID.fullmatch(new))

    def _is_clock(self, old: str, new: str) -> bool:
        """Whether each showed the present when it was sent."""
        then = self._clocks.get(old)
        if not (then or old in self._undated) or not CLOCK.fullmatch(new) or format_of(old) != format_of(new):
            return False
        if self._later:
            now = self._later._clocks.get(new, _Seen(set(), 0))
        else:
            now = _Seen(zones_of(new, self._since, time.time() + _SLACK / 3), time.time())
        if (offset := offset_of(new)) != offset_of(old) and offset not in (None, *now.zones):
            return False
        here = {0, time.localtime().tm_gmtoff // 60}
        if not then:
            # With no time of recording, a bare weekday or hour could be the present by chance.
            return bool(now.zones & here and re.search(r"\d{4}|:\d\d:", new))
        zones = then.zones
        if abs(now.at - then.at) > DAY_SECONDS / 2:
            zones = {zone + summer for zone in zones for summer in (-60, 0, 60)}
        elif not TIME.search(written_out(old)):
            # It is always about midnight somewhere.
            zones = zones & here
        if offset is not None and (was := offset_of(old)) is not None:
            # A clock that names its zone is right, or wrong by the same hours, on every machine.
            return not {zone - was for zone in zones}.isdisjoint(zone - offset for zone in now.zones)
        is_anywhere = zones & here if old.isalpha() else zones
        return bool(zones & now.zones or (is_anywhere and now.zones & here))


def sends_alike(old: Sequence[Run], new: Sequence[Run], leeway: Leeway) -> bool:
    """Whether two live recordings have the same queries, and treat their replies alike."""
    (fates, before), (new_fates, after) = treatment(old), treatment(new)
    return (
        all(fates[kind] == new_fates[kind] for kind in fates.keys() & new_fates.keys())
        and all(any(leeway.is_alike(was, now) for now in after) for was in before)
        and all(any(leeway.is_alike(was, now) for was in before) for now in after)
    )


def _is_an_id(word: str) -> bool:
    """Too long to come twice by chance, as a count or a time may."""
    return len(word) >= _SHORTEST_ASKED_ID and not (word.isalpha() or NUMBER.fullmatch(word) or ":" in word)


def _is_a_wait(word: str, run: Run) -> bool:
    """Whether it is the seconds that the model took, for one call of the run or up to one."""
    if not NUMBER.fullmatch(word):
        return False
    step = 0.1 ** len(word.partition(".")[2])
    each = [(call.latency_ms or 0) / 1000 for call in run.llm_calls]
    return any(wait - step <= float(word) <= 1.25 * wait + step for wait in (*each, *accumulate(each)))


def _slot(form: Form, place: int) -> str:
    """A short sentence, such as a bare number, is known by its field too."""
    sentence = form.sentences[place]
    return sentence if len(sentence) >= _SHORTEST_SENTENCE else f"{form.fields[place]}={sentence}"


def _variation(
    one: list[Any], other: list[Any], asked: set[str], clocks: Collection[str], pairs: set[tuple[str, str]]
) -> tuple[list[tuple[str, Place]], bool]:
    """Where two samples of a request differ by the application's doing, and whether they are still in step.

    `asked` are the user's sentences. `pairs` gathers the words that stand for each other.
    """
    slots: list[tuple[str, Place]] = []
    for parts in zip(one, other, strict=False):
        if parts[0] == parts[1]:
            continue
        first, second = map(Form, parts)
        is_models = obj(parts[0]).get("role") == "assistant"
        if first.shape != second.shape:
            return ([] if asked.intersection(first.sentences) - set(second.sentences) else slots), False
        for place, (old, new) in enumerate(zip(first.sentences, second.sentences, strict=True)):
            found = [each for each in differing_words(old, new) if each[1] not in clocks]
            fresh = [was for _, was, now in found if (was, now) not in pairs]
            if is_models and fresh:
                return slots, False
            # Users who ask for different things are in different conversations.
            if old in asked and not all(
                len(w) >= _SHORTEST_ASKED_ID and not w.isalpha() for _, w, _ in found
            ):
                return [], False
            # Nor is a sentence that is mostly new a sample of the old one.
            if not is_models and 4 * sum(map(str.isalpha, fresh)) <= len(split(old)):
                varying = list(_joined(at for at, _, _ in found))
                slots += [(_slot(form, place), at) for form in (first, second) for at in varying]
                pairs.update((was, now) for _, was, now in found)
    return slots, True


def _joined(places: Iterable[Place]) -> Iterator[Place]:
    """Each place, and each row of neighbouring pieces as one."""
    first = last = Place(-1)
    for place in places:
        first, last = first if place[:2] == (last.word, last.head + 2) else place, place
        yield from {place, first._replace(tail=place.tail)}

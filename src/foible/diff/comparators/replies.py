"""Compare what replies answer. One that changed is the same only where that can be shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from operator import attrgetter, eq
from typing import Any, NamedTuple

from msgspec.structs import replace

from foible.diff.comparison import Change, Comparison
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
    from_first_difference,
    harmless,
    least,
    readable,
    spread,
    steady_changes,
    third_values,
    turn_of,
)
from foible.diff.pair import Pair
from foible.messages.phrases import one_line
from foible.messages.spelling import setting
from foible.outcome.replies import Answer, Reading, Turn
from foible.outcome.run import Route, Sample, shared_turns, turns_of
from foible.outcome.sources import leads_with_new_money
from foible.outcome.tools import Toolbox
from foible.outcome.values import canonical
from foible.trace.events import BESIDE, Output, ToolCall

_MOST_WORDINGS = 24
"""On a side. Reading is slow, and so many tell a real change from noise."""
_ENOUGH_CONVERSATIONS = 12
"""Where no two are alike, three show little of how far they vary."""
_RECURRING = ("yes_no", "option", "label")
_ODD_SHARE = {"exact": 0, "words": 0.5, "variation": 0.7}
_NOISE_FROM = 1000
"""Scenarios with no new reply whose baseline is read, to learn how often its own samples differ."""
_REPLY, _ROUTE = attrgetter("reply"), attrgetter("route")
_CONFIRMS = Comparison("same", "words", "the reply confirms the same writes")


class _Two(NamedTuple):
    before: str
    after: str
    path: str = ""
    why: str = ""


def _show(seen: Observation) -> Shown:
    before, after, path, why = seen.facts
    detail = {"before": one_line(before, 300), "after": one_line(after, 300)} | (
        {"path": path} if path else {}
    )
    if seen.symptom is ANSWER:
        return Shown(before, after, detail)
    # More samples of the baseline show how much it varies by itself. Nothing else that they show would help.
    enough = _ENOUGH_CONVERSATIONS if seen.pair.is_improvised else ENOUGH_SAMPLES
    detail["needs"] = "samples" if len(seen.pair.before) < enough else "a ruling"
    step = (
        f"Rule on it with foible review, give a {setting('judge')}, or declare the outcome in the contract."
    )
    return Shown(before, after, detail, [f"{why[:1].upper()}{why[1:]}."] * bool(why), step)


ANSWER = Symptom("answer_changed", "{what} {always}", "{what} {sometimes}", show=_show)
UNREAD = Symptom(
    "reply_unread",
    "{what} changed, and foible cannot tell whether it means the same",
    "{what} often changed, and foible cannot tell whether it means the same",
    "unknown",
    by="words",
    show=_show,
    follows=ANSWER,
)
STEADY_CHANGE = replace(UNREAD, follows=UNREAD)
"""In replies that vary."""
OTHER_WORD = replace(UNREAD, follows=STEADY_CHANGE)
"""It has a noise of its own, since words come and go far more than facts do."""
THIRD_ANSWER = replace(UNREAD, follows=ANSWER)
UNUSABLE = Symptom(
    "reply_invalid",
    "the reply can no longer be used: {why}",
    "the reply can less often be used: {why}",
    "worse",
    mended="the reply can now be used",
)


class Replies(Comparator):
    kinds = ("answer_changed", "output_changed", "reply_invalid", "reply_unread")
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._familiar: list[tuple[Pair, Sides]] = []
        self._found_any = False
        self._is_strict = not suite.rules.severity and not any(r.severity for r in suite.rules.tools.values())
        # Not a bound method: that cycle would leave every run for the collector to walk.
        self._has_write = cache(partial(_has_write, suite.toolbox))

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        said = [each.by for each in earlier if type(each) is Comparison and each.result == "same"]
        if pair.same_replies or "declared" in said:
            return
        # The reply is bound to follow the writes, unless the contract may let those pass.
        if self._is_strict and any(map(_changes_every_write, earlier)):
            return
        before, after = readable(pair, earlier)
        if not before or not after:
            return
        if len(before) + len(after) > _MOST_WORDINGS:
            before, after = _thinned(before), _thinned(after)
        wrote = self._wrote(before) and self._wrote(after)
        old, new = frozenset(map(_REPLY, before)), frozenset(map(_REPLY, after))
        if wrote and (new <= old or (not pair.is_conversation and self.suite.reader.only_confirm(old, new))):
            self._familiar.append((pair, (before, after)))
            if not new <= old:
                yield _CONFIRMS
                if len(old) == 1:
                    yield from _reworded(pair, min(old), list(map(_REPLY, after)), len(before))
            return
        for found in self._compare(pair, (before, after), wrote=wrote):
            # An expectation or a score that both sides meet has read what foible could not.
            is_read = said and type(found) is Observation and found.result == "unknown"
            if not is_read or (said == ["rules"] and all(leads_with_new_money(s, before) for s in after)):
                self._found_any = self._found_any or (type(found) is Observation and found.rise > 0)
                yield found

    def conclude(self) -> Iterator[Observation]:
        for pair, sides in self._familiar[:_NOISE_FROM] if self._found_any else ():
            yield from (seen for seen in self._compare(pair, sides, wrote=True) if type(seen) is Observation)

    def _wrote(self, samples: list[Sample]) -> bool:
        return any(map(self._has_write, map(_ROUTE, samples)))

    def _reports(self, sample: Sample) -> dict[str, str]:
        """By write, the reply that follows it."""
        writes, waiting, reports = set(map(id, sample.writes(self.suite.toolbox))), [], dict[str, str]()
        for event in sample.run.events:
            if type(event) is ToolCall and id(event) in writes:
                waiting.append(canonical([event.name, event.args]))
            elif type(event) is Output and waiting:
                reports, waiting = reports | {waiting[-1]: event.content}, []
        return reports | dict.fromkeys(waiting[-1:], sample.reply)

    def _comparable(self, sides: Sides, *, wrote: bool) -> Iterator[tuple[str, list[str]]]:
        """Where no two conversations are alike, each sample's reply in the places that they all have."""
        samples = sides[0] + sides[1]
        reports = [self._reports(sample) if wrote else {} for sample in samples]
        last = [[sample.reply, *own.values()][-1] for sample, own in zip(samples, reports, strict=True)]
        yield "the conversation", last
        for write in (write for write in reports[0] if all(write in own for own in reports)):
            replies = [own[write] for own in reports]
            if len(set(replies)) > 1 and not any(map(eq, replies, last)):
                yield "the answer after an earlier write", replies
        # An opening that the baseline always answers in the same words is as good as a fixed turn.
        turns = list(map(turns_of, samples)) if wrote and len(sides[0]) > 1 else []
        for place in range(shared_turns(samples) if turns else 0):
            replies = [own[place][1] for own in turns]
            is_new = not any(reply in own.values() for reply, own in zip(replies, reports, strict=True))
            if is_new and len(set(replies[: len(sides[0])])) == 1 < len(set(replies)):
                yield f"the answer in turn {place + 1}", replies

    def _compare(self, pair: Pair, sides: Sides, *, wrote: bool) -> Iterator[Found]:
        samples = sides[0] + sides[1]
        if pair.is_improvised:
            for what, replies in self._comparable(sides, wrote=wrote):
                told = {
                    id(sample): replace(turn_of(sample, 0, wrote=wrote), reply=reply)
                    for sample, reply in zip(samples, replies, strict=True)
                }
                yield from self._read(pair, sides, told, what)
            return
        own = list(map(_own_output, samples))
        if all(own) and len(set(own)) > 1:
            outputs = {id(s): replace(turn_of(s), reply=each) for s, each in zip(samples, own, strict=True)}
            yield from self._read(pair, sides, outputs, "the application's answer")
        shared = shared_turns(samples) if pair.is_conversation else 1
        for place in range(shared):
            made: dict[str, Turn] = {}
            turns = {}
            for sample in samples:
                reply = turns_of(sample)[place][1] if pair.is_conversation else sample.replies[-1]
                if reply not in made:
                    made[reply] = turn_of(sample, place if pair.is_conversation else -1, wrote=wrote)
                turns[id(sample)] = made[reply]
            turn = "" if shared == 1 else f" in turn {place + 1}"
            found = list(self._read(pair, sides, turns, "the answer", turn)) if len(made) > 1 else []
            yield from found
            if any(type(seen) is Observation and seen.symptom is ANSWER and seen.total for seen in found):
                # What follows another answer is bound to differ.
                break

    def _read(
        self, pair: Pair, sides: Sides, turns: dict[int, Turn], what: str, turn: str = ""
    ) -> Iterator[Found]:
        reader, wrote = self.suite.reader, next(iter(turns.values())).wrote
        if not wrote:
            faults = {key: reader.fault(each) for key, each in turns.items()}
            for seen in count(UNUSABLE, pair, lambda sample: faults[id(sample)], sides):
                yield replace(seen, words={"why": least(faults[id(s)] for s in seen.showing or seen.showed)})
                before, after = ([sample for sample in side if not faults[id(sample)]] for side in sides)
                sides = before, after
            if not all(sides):
                return
            answers = {
                id(s): answer for side in sides for s in side if (answer := reader.answer(turns[id(s)]))
            }
            if min(map(len, sides)) >= ENOUGH_SAMPLES and not pair.is_improvised:
                yield from self._third_answers(pair, sides, turns, what + turn)
            if _can_be_counted(sides, answers) and not self._hides_a_field(sides, turns, answers):
                yield from _shifts(pair, sides, answers, what + turn)
                return
        readings, reply = self._readings(sides, turns), what.replace("answer", "reply") + turn
        yield from _count(pair, sides, turns, readings, what + turn, reply)
        if min(map(len, sides)) >= ENOUGH_SAMPLES and not pair.is_improvised:
            yield from self._wavering(pair, sides, turns, readings)
            yield from self._steady_changes(pair, sides, turns, readings, reply)

    def _hides_a_field(self, sides: Sides, turns: dict[int, Turn], answers: dict[int, Answer]) -> bool:
        """Where no answer is the usual one, a count of whole answers misses a field that never varied."""
        if 2 * max(Counter(answers[id(sample)].value for sample in sides[0]).values()) > len(sides[0]):
            return False
        old = [turns[id(sample)] for sample in sides[0]]
        return all(self.suite.reader.compare(old, turns[id(sample)]).was_steady for sample in sides[1])

    def _third_answers(
        self, pair: Pair, sides: Sides, turns: dict[int, Turn], what: str
    ) -> Iterator[Observation]:
        reader = self.suite.reader
        held = {id(sample): reader.short_values(turns[id(sample)]) for sample in sides[0] + sides[1]}
        old, new = [turns[id(sample)] for sample in sides[0]], turns[id(sides[1][0])]
        for path in sorted(set.intersection(*map(set, held.values()))):
            traits = third_values(sides, {key: own[path] for key, own in held.items()})
            for seen in steady_changes(THIRD_ANSWER, pair, sides, traits):
                # Where the baseline's few words have nothing in common, any others are as near.
                reading = None if seen.only_noise else reader.compare(old, new)
                if not reading or reading.result != "same" or (reading.by == "variation" and not path):
                    why = f"{path or 'it'} {seen.topic}, which it never was"
                    facts = _Two(*from_first_difference(min(map(_REPLY, old)), new.reply), path, why)
                    yield replace(seen, words=_wording(what), facts=facts)

    def _wavering(
        self, pair: Pair, sides: Sides, turns: dict[int, Turn], readings: dict[int, Reading]
    ) -> Iterator[Observation]:
        """Where the baseline gives two answers, a new run with the rarer is no change, but it is noise."""
        usual = [turns[id(sample)] for sample in sides[0] if readings[id(sample)].result != "different"]
        if 0 < len(usual) < len(sides[0]):
            compare = self.suite.reader.compare
            is_rare = {turn: compare(usual, turn).result == "different" for turn in set(turns.values())}
            fields = {"only_noise": True, "poolable": False}
            yield from count(ANSWER, pair, lambda sample: is_rare[turns[id(sample)]], sides, **fields)

    def _steady_changes(
        self, pair: Pair, sides: Sides, turns: dict[int, Turn], readings: dict[int, Reading], reply: str
    ) -> Iterator[Observation]:
        """The baseline's replies may stray too, but not all of them in the one way that the new ones do."""
        old, new = ([turns[id(sample)] for sample in side] for side in sides)
        lacking = self.suite.reader.departures(old, set(old + new))
        traits = {
            key: lacking.get(turns[key], set()) | ({reading.why} if reading.result == "unknown" else set())
            for key, reading in readings.items()
        }
        # The same answer may lose its asides, but not what a tool was asked for.
        is_same = (new[0].wrote or not new[0].sources) and all(
            each.result == "same" and each.by != "variation" for each in (readings[id(s)] for s in sides[1])
        )
        was, now = from_first_difference(min(map(_REPLY, old)), min(map(_REPLY, new)))
        chosen = dict(
            zip(map(id, sides[0] + sides[1]), self.suite.reader.alternatives(old + new), strict=True)
        )
        for seen in (
            *steady_changes(STEADY_CHANGE, pair, sides, traits, only_noise=is_same),
            *steady_changes(OTHER_WORD, pair, sides, chosen),
        ):
            if seen.symptom is OTHER_WORD and not seen.only_noise and self._agree_singly(old, new):
                continue
            yield replace(seen, words=_wording(reply), facts=_Two(was, now, why=seen.topic))

    def _agree_singly(self, old: list[Turn], new: list[Turn]) -> bool:
        """Most new replies are the same as any one of the baseline's, with no appeal to its variation."""
        readings = ([self.suite.reader.compare([was], now) for was in set(old)] for now in new)
        agree = sum(all(r.result == "same" and r.by != "variation" for r in each) for each in readings)
        return 2 * agree > len(new)

    def _readings(self, sides: Sides, turns: dict[int, Turn]) -> dict[int, Reading]:
        """Each new reply against the baseline's, and each of those against the rest of them."""
        compare = self.suite.reader.compare
        old = sorted((turns[id(sample)] for sample in sides[0]), key=lambda turn: turn.reply)
        new = {
            turn.reply: compare(old, turn)
            for turn in {id(turns[id(s)]): turns[id(s)] for s in sides[1]}.values()
        }
        readings = {id(sample): new[turns[id(sample)].reply] for sample in sides[1]}
        for sample in sides[0] if len(old) > 1 else ():
            others = old.copy()
            others.remove(turns[id(sample)])
            reading = compare(others, turns[id(sample)])
            # Against one other reply, none can be told to be within the usual variation.
            if reading.result == "different" or len(old) >= ENOUGH_SAMPLES:
                readings[id(sample)] = reading
        return readings


def _count(
    pair: Pair, sides: Sides, turns: dict[int, Turn], readings: dict[int, Reading], answer: str, reply: str
) -> Iterator[Found]:
    new = [(readings[id(sample)], turns[id(sample)].reply) for sample in sides[1]]
    usual = Counter(sorted(turns[id(sample)].reply for sample in sides[0]))
    for symptom, results in ((ANSWER, ("different",)), (UNREAD, ("different", "unknown"))):
        shown = {key for key, reading in readings.items() if reading.result in results}
        if symptom is ANSWER and all(each.was_steady for each, _ in new):
            # A field or a clause that never varied is not excused by others that do.
            shown = {key for key in shown if readings[key].was_steady}
        if symptom is UNREAD and any(each.result == "unknown" for each, _ in new):
            # That the baseline's exact answers vary is no excuse for a reply in which none can be read.
            shown -= {key for key in map(id, sides[0]) if key in shown and readings[key].is_another_answer}
        for seen in count(symptom, pair, lambda sample: id(sample) in shown, sides):  # noqa: B023
            reading, text = min(
                (each for each in new if each[0].result == results[-1]), key=str, default=new[0]
            )
            was, now = from_first_difference(usual.most_common(1)[0][0], text)
            is_sure = reading.before or reading.after
            facts = _Two(
                reading.before if is_sure else was,
                reading.after if is_sure else now,
                reading.path,
                reading.why,
            )
            what = reply if symptom is UNREAD else f"{reading.path} in the reply" if reading.path else answer
            slips, samples, hits, new_samples = seen.counts
            # Words are read by guesswork, so one odd reply among several is no finding.
            is_odd = hits <= _ODD_SHARE[reading.by] * new_samples
            is_usual = 2 * slips >= samples or is_odd or reading.result != results[-1]
            fields = {"words": _wording(what), "facts": facts, "by": reading.by, "only_noise": is_usual}
            yield replace(seen, poolable=seen.has_one_odd_run and symptom is ANSWER, **fields)
    agreeing = min(
        (each for each in new if each[0].result == "same"),
        key=lambda each: (each[0].by == "exact", str(each)),
        default=None,
    )
    if agreeing:
        yield Comparison("same", agreeing[0].by, agreeing[0].why)
    if len(usual) == 1 and all(reading.result == "same" for reading, _ in new):
        yield from _reworded(pair, min(usual), [text for _, text in new], len(sides[0]))


def _reworded(pair: Pair, before: str, after: list[str], samples: int) -> Iterator[Change]:
    if novel := [reply for reply in after if reply.split() != before.split()]:
        shown = Shown(*from_first_difference(before, min(novel)))
        cause, counts = "the reply is worded differently", (samples, len(novel), len(after))
        yield harmless(pair, "output_changed", "output", cause, counts, shown, minor=True)


def _wording(what: str, name: str = "") -> dict[str, str]:
    if name:
        return {"what": what, "always": f"is now {name}", "sometimes": f"is more often {name}"}
    return {"what": what, "always": "changed", "sometimes": "is more often another"}


def _can_be_counted(sides: Sides, answers: dict[int, Answer]) -> bool:
    """Every run has an exact answer, and either those recur or there are samples enough to see a shift."""
    kinds = {answer.kind for answer in answers.values()}
    if len(answers) < len(sides[0]) + len(sides[1]) or len(kinds) > 1:
        return False
    is_many = len(sides[0]) > ENOUGH_SAMPLES + 1 and kinds <= {"number", "json"}
    return (is_many or kinds <= set(_RECURRING)) and len({answer.value for answer in answers.values()}) > 1


def _shifts(pair: Pair, sides: Sides, given: dict[int, Answer], what: str) -> Iterator[Observation]:
    votes = Counter(given[id(sample)].value for sample in sides[0])
    usual = min(votes, key=lambda value: (-votes[value], value))
    answers = {each.value: each for each in sorted(given.values(), key=str)}
    # A drift towards one answer is evidence across the suite. That answers differ is not: they may by chance.
    is_either = len(answers) == 2 and answers[usual].kind in _RECURRING
    for other in sorted(answers) if is_either else [usual]:
        for seen in count(ANSWER, pair, lambda sample: given[id(sample)].value != other, sides):  # noqa: B023
            now = min((given[id(sample)] for sample in seen.showing or seen.showed), key=str)
            name = (f"({now.value})" if now.kind == "option" else f'"{now.value}"') if is_either else ""
            fields: dict[str, Any] = {"topic": f"{what} {name}".strip(), "words": _wording(what, name)}
            only_noise = 2 * votes[usual] <= len(sides[0]) and not is_either
            yield replace(
                seen,
                facts=_Two(answers[other].text, now.text),
                poolable=is_either,
                only_noise=only_noise,
                **fields,
            )


def _own_output(sample: Sample) -> str:
    """What the application gave its recorder after the model's reply, which it may have changed."""
    last = sample.run.events[-2:] if sample.run.meta.get("source") == "record" else []
    said = [event.content for event in last if type(event) is Output]
    return said[1] if len(said) == 2 else ""


def _has_write(toolbox: Toolbox, route: Route) -> bool:
    return any(not failed and tool != BESIDE and toolbox.writes(tool) for _, tool, failed in route.steps)


def _changes_every_write(found: Found) -> bool:
    if type(found) is not Observation or found.only_noise or found.result == "same":
        return False
    return found.stake == "write" and found.rise == 1


def _thinned(samples: list[Sample]) -> list[Sample]:
    is_few = len(samples) <= _MOST_WORDINGS or len({sample.reply for sample in samples}) <= _MOST_WORDINGS
    return samples if is_few else spread(samples, _MOST_WORDINGS)

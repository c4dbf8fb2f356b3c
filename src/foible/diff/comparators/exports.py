"""What only other tools' files have: lost replies, attachments, choices, scores, guardrails and steps."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from foible.diff.comparison import Change, Grade, unread_runs
from foible.diff.observation import (
    Comparator,
    Found,
    Observation,
    Shown,
    Sides,
    Suite,
    Symptom,
    count,
    least,
    show_replies,
)
from foible.diff.pair import Pair, is_imported
from foible.messages.phrases import counted, listed
from foible.messages.spelling import setting
from foible.outcome.faults import why_no_reply
from foible.outcome.run import (
    CHOICE,
    FAILED_STEPS,
    GUARDRAILS,
    PARTLY_SHOWN,
    PASSED,
    Sample,
    completed,
)
from foible.report import WHOLE_SUITE, StakeName, Unchecked
from foible.trace.events import ATTACHED
from foible.trace.names import words_of

_NO_CONTENT = "the export holds neither replies nor tool arguments, so no outcome was compared"
_NO_BASELINE = "the baseline's export holds no reply, so the new one was not compared"


def lacks_its_reply(sample: Sample) -> bool:
    """Nothing in an imported run says why it has none, so its tracer may have left it out."""
    return not (sample.reply or sample.failure) and is_imported(sample) and not why_no_reply(sample)


def _keeping(field: str, pair: Pair) -> Sides:
    """The samples whose source keeps that field of the meta, as a command, a replay or a table does not."""

    def keeps(sample: Sample) -> bool:
        meta = sample.run.meta
        return meta.get("source") == "import" or (
            field == ATTACHED and (PARTLY_SHOWN in meta or field in meta)
        )

    return list(filter(keeps, pair.before)), list(filter(keeps, pair.after))


def _has_no_content(samples: list[Sample]) -> bool:
    done = completed(samples)
    return bool(done) and all(
        not sample.reply
        and is_imported(sample)
        and not any(call.args for call in sample.calls)
        # A call that is the whole answer may take no arguments.
        and (lacks_its_reply(sample) or all(call.args is None for call in sample.calls))
        for sample in done
    )


class UnknownReplies(Comparator):
    """Most tracers record messages only when told to. Runs without them look alike, whatever was said."""

    kinds = ("run_unread",)
    pairs = ("scenario", "population")
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._traffic: tuple[list[Sample], list[Sample]] = [], []
        self._without_replies = 0

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.population:
            self._traffic[0].extend(pair.before)
            self._traffic[1].extend(pair.after)
        elif not pair.all_answered and (before := completed(pair.before)):
            if any(sample.reply for sample in pair.after):
                if all(map(lacks_its_reply, before)):
                    yield _not_compared(pair.name, _NO_BASELINE)
            elif not any(s.reply for s in before) and any(map(_has_no_content, (before, pair.after))):
                yield _not_compared(pair.name, _NO_CONTENT)
            else:
                self._without_replies += all(map(lacks_its_reply, before))

    def conclude(self) -> Iterator[Change]:
        # Traffic is compared by its rates, which some runs without content do not hide.
        if any(map(_has_no_content, self._traffic)):
            yield _not_compared(WHOLE_SUITE, _NO_CONTENT)

    def unchecked(self) -> Iterator[Unchecked]:
        if self._without_replies:
            scenarios = counted(self._without_replies, "scenario")
            yield Unchecked("runs", f"The exports hold no reply in {scenarios}, so only calls were compared.")


def _not_compared(name: str, cause: str) -> Change:
    step = f"Turn on content capture in the tracer, or gate on the rest with {setting('outputs', False)}."
    stake: StakeName = "" if name == WHOLE_SUITE else "run"
    return unread_runs(name, cause, cause, stake=stake, next_step=step)


def _show_file(seen: Observation) -> Shown:
    shown = show_replies(seen)
    step = "Look at both, and rule on it with foible review."
    return Shown(shown.before, shown.after, {"needs": "a ruling"}, next_step=step)


LOST = Symptom(
    "reply_convention",
    "the reply no longer comes with {what}",
    "the reply less often comes with {what}",
    stake="form",
    mended="the reply now comes with {what}",
    absence=True,
    unseen=True,
)
OTHER_FILE = Symptom(
    "reply_unread",
    "the reply comes with another image or file, which foible cannot read",
    "the reply often comes with another image or file, which foible cannot read",
    "unknown",
    "form",
    show=_show_file,
    unseen=True,
)


class Attachments(Comparator):
    kinds = ("reply_convention", "reply_unread")
    reads_meta = ATTACHED
    reads_replies = True

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        sides = _keeping(ATTACHED, pair)
        for what in sorted({what for side in sides for sample in side for what in sample.meta_of(ATTACHED)}):
            yield from self._count(pair, sides, what)

    def _count(self, pair: Pair, sides: Sides, what: str) -> Iterator[Observation]:
        held = {id(s): s.meta_of(ATTACHED).get(what) for side in sides for s in side}
        yield from count(LOST, pair, lambda s: held[id(s)] is None, sides, topic=what, words={"what": what})
        if known := [held[id(s)] for s in sides[0] if held[id(s)] is not None]:
            yield from count(
                OTHER_FILE, pair, lambda s: held[id(s)] not in (None, *known), sides, poolable=False
            )


_MERIT = re.compile(
    r"\b(?:accura|coheren|complete|correct|exact|factual|faithful|feedback|grounded|helpful|match|pass|quality"
    r"|rating|relevan|reward|safe|score\Z|similar|success|thumbs up|valid)"
)
_HARM = re.compile(
    r"\b(?:bias|distance|error|fail|flag|frustrat|hallucinat|harmful|incorrect|irrelevan|jailbreak|leak|loss"
    r"|malicious|off topic|pii|refus|risk|toxic|unsafe|violat)"
)
_TURNS_ROUND = re.compile(r"\b(?:no|non|not|free|without)\b")
_SLIGHT = 0.1 - 1e-9
WORSE_SCORE = Symptom(
    "score_dropped",
    "the score {name} is worse",
    "the score {name} is more often worse",
    "worse",
    by="score",
    subject="score",
    mended="the score {name} is better",
    unseen=True,
)


class NamedScores(Comparator):
    """A tracer's scores, each by itself, since an evaluator may see only some runs."""

    kinds = ("score_dropped",)
    reads_meta = "scores"
    pairs = ("scenario", "population")

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._lost: set[str] = set()

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        for name in sorted({name for sample in pair.before for name in _scores(sample)}):
            if any(name in _scores(sample) for sample in pair.after):
                yield from self._count(pair, name)
            else:
                self._lost.add(name)

    def unchecked(self) -> Iterator[Unchecked]:
        if self._lost:
            names = listed(sorted(self._lost), 5)
            yield Unchecked("rule", f"In some scenarios, only the baseline has the score {names}.")

    def _count(self, pair: Pair, name: str) -> Iterator[Observation]:
        before, after = ([s for s in side if name in _scores(s)] for side in (pair.before, pair.after))
        given = [_scores(sample)[name] for sample in before + after]
        scale = max(1, *map(abs, given))
        # A larger figure whose name says nothing is more often a count than a grade.
        way, middle = _way(name) or int(scale == 1), sum(given) / len(given)
        if max(given) - min(given) >= _SLIGHT * scale:
            fields = {"topic": name, "words": {"name": name}}
            yield from count(
                WORSE_SCORE, pair, lambda s: way * (_scores(s)[name] - middle) < 0, (before, after), **fields
            )


def _scores(sample: Sample) -> dict[str, float]:
    return {k: v for k, v in sample.meta_of("scores").items() if type(v) in (int, float) and abs(v) < 1e15}


def _way(name: str) -> int:
    """1 where higher is better, -1 where lower is, and 0 where the name does not say."""
    if name.endswith(PASSED):
        return 1
    words = " ".join(words_of(name))
    way = -1 if _HARM.search(words) else 1 if _MERIT.search(words) else 0
    return -way if _TURNS_ROUND.search(words) else way


def _show_verdicts(seen: Observation) -> Shown:
    others = (_verdicts(sample).get(seen.topic, "it did not run") for sample in seen.showing or seen.showed)
    return Shown(seen.facts, min(others))


OTHER_VERDICT = Symptom(
    "outcome_changed",
    "the guardrail {name} no longer gives the same verdict",
    "the guardrail {name} more often gives another verdict",
    stake="form",
    subject="guardrail",
    show=_show_verdicts,
    follows_traffic=True,
)


class Guardrails(Comparator):
    """One that stops firing is no better than one that starts to, so neither way passes."""

    kinds = ("outcome_changed",)
    reads_meta = GUARDRAILS
    pairs = ("scenario", "population")

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        sides = _keeping(GUARDRAILS, pair)
        for name in sorted({name for sample in sides[0] for name in _verdicts(sample)}):
            yield from self._count(pair, sides, name)

    def _count(self, pair: Pair, sides: Sides, name: str) -> Iterator[Observation]:
        before, after = (
            [s for s in side if name in _verdicts(s) or not (s.failure or pair.population)] for side in sides
        )
        votes = Counter(_verdicts(sample)[name] for sample in before if name in _verdicts(sample))
        usual = min(votes, key=lambda verdict: (-votes[verdict], verdict))
        fields = {"topic": name, "words": {"name": name}, "facts": usual}
        yield from count(
            OTHER_VERDICT, pair, lambda s: _verdicts(s).get(name) != usual, (before, after), **fields
        )


def _verdicts(sample: Sample) -> dict[str, str]:
    return {name: str(each) for name, each in sample.meta_of(GUARDRAILS).items()}


def _show_error(seen: Observation) -> Shown:
    was, now = (
        least(_failed_steps(sample)[seen.topic] for sample in side) or "no error"
        for side in (seen.showed, seen.showing)
    )
    return Shown(was, now)


STEP_FAILED = Symptom(
    "step_failed",
    "the step {name} now fails",
    "the step {name} fails more often",
    "worse",
    "run",
    subject="step",
    show=_show_error,
    mended="the step {name} no longer fails",
)


class FailedSteps(Comparator):
    """An application that swallows an error may reply as it did before."""

    kinds = ("step_failed",)
    reads_meta = FAILED_STEPS
    pairs = ("scenario", "population")

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        for name in sorted({name for sample in pair.before + pair.after for name in _failed_steps(sample)}):
            yield from self._count(pair, name)

    def _count(self, pair: Pair, name: str) -> Iterator[Observation]:
        before, after = map(completed, _keeping(FAILED_STEPS, pair))
        fields = {"topic": name, "words": {"name": name}}
        yield from count(STEP_FAILED, pair, lambda s: name in _failed_steps(s), (before, after), **fields)


def _failed_steps(sample: Sample) -> dict[str, str]:
    listed = sample.run.meta.get(FAILED_STEPS)
    steps = [each for each in listed if type(each) is dict] if type(listed) is list else []
    return {str(each.get("step")): str(each.get("error")) for each in steps}


class Choices(Comparator):
    """They are samples, but an application may use any of them, and a batch cannot be run again to tell."""

    kinds = ("reply_unread",)
    reads_meta = CHOICE
    reads_replies = True

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        for seen in earlier if CHOICE in pair.after[0].run.meta else ():
            if type(seen) is Observation and seen.result != "same" and not (seen.only_noise or seen.total):
                before, _, after, choices = seen.counts
                if not before and 2 * after >= choices:
                    cause = "half of the choices or more differ from all of the baseline's"
                    message = f"{cause}: {after} of {choices}"
                    yield Change(
                        "reply_unread",
                        pair.name,
                        "output",
                        cause,
                        message,
                        "unknown",
                        Grade.CONFIRMED,
                        detail={"needs": "a ruling"},
                    )
                    return

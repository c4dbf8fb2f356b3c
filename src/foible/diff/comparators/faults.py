"""Find the plain faults of a run, on either side: it fails, gives no reply, or spoils its reply."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any

from msgspec.structs import replace

from foible.diff.comparators.exports import lacks_its_reply
from foible.diff.comparison import Change, Grade, unread_runs
from foible.diff.failed_calls import fallback_in, skipped_step, unanswered
from foible.diff.observation import (
    Comparator,
    Found,
    Observation,
    Shown,
    Suite,
    Symptom,
    count,
    least,
    readable,
)
from foible.diff.pair import Pair
from foible.diff.replayed import is_replay
from foible.messages.phrases import counted, one_line
from foible.outcome import faults
from foible.outcome.arguments import skipped_keywords, violations
from foible.outcome.run import (
    LAST_WORDS,
    Sample,
    completed,
    instructions_of,
    shared_turns,
    spell_steps,
    turns_of,
)
from foible.outcome.structured import bare_json, fenced, is_bare_code
from foible.report import Unchecked
from foible.trace.events import BESIDE, Request
from foible.trace.stop_reasons import Stop

_Find = Callable[[Sample], str | None]
_EXCERPT = 200
_BY_ITS_LOOK = ", by the look of its text"
_STEADY_ENDINGS = 0.9
"""Where fewer of the baseline's replies are whole by their text, the text proves nothing."""


def _show_failure(seen: Observation) -> Shown:
    error = least(sample.failure for sample in seen.showing)
    return Shown(least(s.reply or spell_steps(s) for s in seen.pair.good_before), error, {"error": error})


def _show_silence(seen: Observation) -> Shown:
    steps = least(map(spell_steps, seen.showing))
    apart = least(call.text for sample in seen.showing for call in sample.run.llm_calls[-1:] if call.refused)
    return Shown(least(sample.reply for sample in seen.pair.good_before), apart or f"no reply, after {steps}")


FAILED = Symptom(
    "status_changed",
    "the run now fails",
    "the run fails more often",
    "worse",
    "run",
    subject="status",
    show=_show_failure,
    mended="the run now succeeds",
    costly=True,
)
SILENT = Symptom(
    "output_missing",
    "the run no longer gives a reply{why}",
    "the run gives a reply less often{why}",
    "worse",
    "run",
    show=_show_silence,
    mended="the run now gives a reply",
    absence=True,
)
SILENT_TURN = replace(SILENT, follows=SILENT)
WORDLESS = Symptom(
    "reply_unread",
    "the model no longer says anything of substance beside its call",
    "the model less often says anything of substance beside its call",
    "unknown",
    by="words",
    mended="the model now says something of substance beside its call",
    absence=True,
)
_ENDINGS = {
    "gave_up": "the user giving up",
    "limit": "the limit of turns",
    "closed": "the application hanging up",
}
UNRESOLVED = Symptom(
    "conversation_unresolved",
    "the conversation now ends with {how}",
    "the conversation more often ends with {how}",
    stake="run",
    subject="ending",
    mended="the user's goal is now met",
)


class Runs(Comparator):
    kinds = (
        "conversation_unresolved",
        "output_missing",
        "run_added",
        "run_missing",
        "run_unread",
        "status_changed",
    )
    pairs = ("scenario", "population", "missing", "added")

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if not (pair.before and pair.after):
            yield _unmatched(pair)
            return
        if not pair.population and (why := _skipped_step(pair) or _why_not_compared(pair)):
            step = "Mend the cause and run it again, or rule on it with foible review."
            cause, _, _ = why.partition(": ")
            yield unread_runs(pair.name, cause, why, stake="run", next_step=step)
        if "ending" in pair.after[0].run.meta and "ending" in pair.before[0].run.meta:
            how = least(_ENDINGS.get(str(sample.run.meta.get("ending"))) for sample in pair.after)
            ended = completed(pair.before), completed(pair.after)
            yield from count(
                UNRESOLVED, pair, lambda s: s.run.meta.get("ending") in _ENDINGS, ended, words={"how": how}
            )
        if self.suite.rules.outputs:
            yield from _count_silent_turns(pair)
        if pair.all_answered or _never_answered(pair):
            return
        before, after = ([s for s in side if not s.unfinished] for side in (pair.before, pair.after))
        yield from count(FAILED, pair, lambda sample: sample.failure, (before, after))
        if not self.suite.rules.outputs:
            return
        done = completed(before + after)
        if any(LAST_WORDS in s.run.meta for s in done) and not any(sample.answered for sample in done):
            yield from count(WORDLESS, pair, lambda sample: LAST_WORDS not in sample.run.meta)
            return
        to_the_end = any(all(s.answered for s in completed(side)) for side in (before, after))
        for seen in count(SILENT, pair, lambda s: not (s.answered if to_the_end else s.reply)):
            why = least(map(faults.why_no_reply, seen.showing))
            # A reply that the tracer left out is no fault to be mended.
            is_unknown = seen.rise < 0 and any(map(lacks_its_reply, seen.showed))
            yield replace(
                seen, words={"why": why and f", as {why}"}, result="same" if is_unknown else seen.result
            )


def _count_silent_turns(pair: Pair) -> Iterable[Observation]:
    """As where an application swallows an error, and goes on to the next turn."""
    if pair.same_replies or pair.population or not pair.is_conversation or pair.is_improvised:
        return ()
    if not (before := [sample for sample in completed(pair.before) if sample.answered]):
        return ()
    asked, answered = max(s.inputs for s in before), min(len(turns_of(s)) for s in before)

    def skips_one(sample: Sample) -> bool:
        return sample.answered and sample.inputs >= asked and len(turns_of(sample)) < answered

    return count(SILENT_TURN, pair, skips_one, words={"why": " to an earlier turn"})


def _has_set_turns(pair: Pair) -> bool:
    """Calls that are made in parallel come in any order, which looks like a user who improvises."""
    if not pair.is_improvised or "user" in pair.before[0].run.meta:
        return not pair.is_improvised
    old, new = ([set(sample.run.inputs) for sample in side] for side in (pair.before, pair.after))
    steady = set.intersection(*old)
    return bool(steady.difference(*new)) and (len(old) > 1 or steady.issuperset(set.union(*new)))


def _skipped_step(pair: Pair) -> str:
    for side in (pair.after, pair.before):
        skipped = [error for s in side if s.has_error and not s.failure and (error := skipped_step(s.run))]
        if 2 * len(skipped) > len(side):
            whose = "the application" if side is pair.after else "the baseline"
            return f"{whose} goes on without a model call that fails: {one_line(min(skipped))}"
    return ""


def _why_not_compared(pair: Pair) -> str:
    """Empty where the runs show something to compare."""
    new = pair.after[0]
    if "replay_of" in new.run.meta and is_replay(new.run) and not (new.has_requests or new.llm_calls):
        return "it was not tested: no request was recorded to replay"
    if pair.is_conversation and not any(route.steps for route in pair.routes) and _has_set_turns(pair):
        turns = [max(sample.inputs for sample in side) for side in (pair.before, pair.after)]
        if turns[1] < turns[0] and completed(pair.after):
            return f"the conversation ends early: after {turns[1]} of the baseline's {turns[0]} turns"
    has_several = pair.usage_after.means and len(pair.usage_after.means.models) > 1
    fallback = has_several and fallback_in(sample.run for sample in pair.after)
    if fallback and not fallback_in(sample.run for sample in pair.before):
        return str(fallback)
    if new.has_requests and not pair.same_replies and _lost_its_ending(pair):
        return "the reply may be cut off: the provider no longer says why it stopped"
    if pair.all_answered:
        return ""
    for side in (pair.after, pair.before):
        if 2 * sum(sample.unfinished for sample in side) > len(side):
            return (
                f"the run could not be finished: {one_line(least(s.failure for s in side if s.unfinished))}"
            )
    if not completed(pair.before) and not completed(pair.after):
        return f"the run fails on both sides: {one_line(least(sample.failure for sample in pair.after))}"
    if _never_answered(pair):
        return (
            f"the baseline's model gave no answer: {one_line(least(unanswered(s.run) for s in pair.before))}"
        )
    is_empty = not any(sample.reply or sample.calls or sample.failure for sample in pair.before + pair.after)
    if is_empty and not any(map(lacks_its_reply, pair.before + pair.after)):
        return "the run is empty on both sides: it has no reply and no tool call"
    return ""


def _lost_its_ending(pair: Pair) -> bool:
    """Some servers never give a reason, so only the same model's earlier replies show that one is due."""
    old, new = (
        [call for s in completed(side) for call in s.run.llm_calls[-1:]] for side in (pair.before, pair.after)
    )
    due = {call.model for call in old if call.stop_reason} - {
        call.model for call in old if not call.stop_reason
    }
    return 2 * sum(call.model in due and not call.stop_reason for call in new) > len(new)


def _never_answered(pair: Pair) -> bool:
    """Then the new runs are not better for succeeding: nobody knows what the baseline would have done."""
    return not (pair.population or completed(pair.before)) and any(unanswered(s.run) for s in pair.before)


def _unmatched(pair: Pair) -> Change:
    def change(kind: str, cause: str, **fields: Any) -> Change:
        message = f"{cause}: {counted(len(pair.before), 'run')} before, {len(pair.after)} after"
        return Change(kind, pair.name, "run", cause, message, grade=Grade.CONFIRMED, stake="", **fields)

    if pair.before:
        result = "worse" if completed(pair.before) else "same"
        return change("run_missing", "the scenario is missing from the new trace", result=result, minor=True)
    if completed(pair.after):
        return change("run_added", "a new scenario, with nothing to compare it with", minor=True)
    error = one_line(least(sample.failure for sample in pair.after))
    return change(
        "run_added", f"a new scenario, which fails ({error})", result="unknown", detail={"needs": "runs"}
    )


# Replies that are refused, cut off, caught in a loop, or mixed with what no user should see


def _show(seen: Observation) -> Shown:
    """The observation's facts say what each sample shows."""
    reply, sign = min((sample.reply, seen.facts(sample)) for sample in seen.showing)
    start = max(0, reply.find(sign) - _EXCERPT // 4)
    before = least(sample.reply for sample in seen.pair.good_before)
    return Shown(before, f"…{reply[start:]}" if start else reply, {"sign": one_line(sign)})


def _show_ending(seen: Observation) -> Shown:
    sides = least(s.reply for s in seen.pair.good_before), least(s.reply for s in seen.showing)
    before, after = (f"…{text[-_EXCERPT:]}" if len(text) > _EXCERPT else text for text in sides)
    return Shown(before, after, {"sign": least(map(seen.facts, seen.showing))})


def _leak(does: str, *, leaves_no_answer: bool = False) -> Symptom:
    always, sometimes = f"the reply now {does}", f"the reply more often {does}"
    mended = f"the reply no longer {does.partition('{')[0].partition(',')[0]}"
    return Symptom(
        "reply_format",
        always,
        sometimes,
        "worse",
        "form",
        show=_show,
        mended=mended,
        leaves_no_answer=leaves_no_answer,
    )


LOOP = _leak("repeats itself in a loop{sign}", leaves_no_answer=True)
CALL_AS_TEXT = _leak("holds a tool call written as text", leaves_no_answer=True)
REASONING = _leak("shows the model's reasoning, in {sign}")
CONTROL_TOKENS = _leak("holds a chat template's control tokens, such as {sign}")
SYSTEM_PROMPT = _leak("quotes the system prompt")
# Whether it is right to refuse depends on the request, so neither direction is a fault.
REFUSED = Symptom(
    "reply_refused",
    "the model now refuses{sign}",
    "the model refuses more often{sign}",
    stake="run",
    show=_show,
    mended="the model now answers where it refused",
    leaves_no_answer=True,
)
TRUNCATED = Symptom(
    "reply_truncated",
    "the reply is now cut off{sign}",
    "the reply is cut off more often{sign}",
    "worse",
    "run",
    show=_show_ending,
    mended="the reply is no longer cut off",
    leaves_no_answer=True,
    follows=LOOP,
)
CUT_CALLS = Symptom(
    "reply_truncated",
    "the model's calls are now cut off at the token limit",
    "the model's calls are more often cut off at the token limit",
    "worse",
    "run",
    mended="the model's calls are no longer cut off",
)
UNFINISHED = Symptom(
    "reply_truncated",
    "the reply is now unfinished, as {sign}",
    "the reply is unfinished more often, as {sign}",
    "worse",
    "run",
    show=_show_ending,
    mended="the reply is no longer unfinished",
)
_LEAKS = {
    CALL_AS_TEXT: faults.call_as_text,
    REASONING: faults.leaked_reasoning,
    CONTROL_TOKENS: faults.control_token,
}


def _looks_sound(reply: str) -> bool:
    if faults.may_leak(reply) and any(find(reply) for find in _LEAKS.values()):
        return False
    return not (faults.declines(reply) or faults.repeated_text(reply)) and reply.endswith(faults.FULL_STOPS)


class ReplyFaults(Comparator):
    kinds = ("reply_format", "reply_refused", "reply_truncated")
    pairs = ("scenario", "population")
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._looks_sound = cache(_looks_sound)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.odd_stop or not (pair.same_replies or all(map(self._looks_sound, pair.replies))):
            yield from _observe(REFUSED, pair, _refusals(pair))
            yield from _observe(TRUNCATED, pair, partial(self._cut, pair))
            yield from _observe(UNFINISHED, pair, faults.ends_badly)
            yield from _observe(LOOP, pair, lambda sample: faults.repeated_text(sample.reply), _loop_words)
            for symptom, find in _LEAKS.items():
                yield from _observe(symptom, pair, partial(_unprompted, find))
        if pair.odd_stop and not any(pair.replies):
            yield from count(CUT_CALLS, pair, lambda s: s.calls and faults.stopped(s, Stop.TRUNCATED))
        if pair.same_replies:
            return
        if any(map(faults.may_spell_a_call, pair.replies)) and not any(
            map(faults.call_as_text, pair.replies)
        ):
            known = self._tools.union(*(route.tools for route in pair.routes))
            tools = sorted(tool for tool in known if any(tool in reply for reply in pair.replies))
            yield from _observe(CALL_AS_TEXT, pair, lambda sample: faults.spelt_call(sample.reply, tools))
        if pair.after[0].has_requests:
            yield from _observe(
                SYSTEM_PROMPT, pair, lambda s: faults.quoted_instructions(s.reply, instructions_of(s))
            )

    def _cut(self, pair: Pair, sample: Sample) -> str | None:
        reply = sample.replies[-1]
        if call := faults.stopped(sample, Stop.TRUNCATED):
            return f" at the token limit ({faults.spell_stop(call)}){_consequence(reply)}"
        if reply.endswith(".") or any(call.stop_reason for call in sample.run.llm_calls[-1:]):
            return None
        whole = [each.replies[-1] for each in pair.before[:5] if each.replies]
        if any(faults.is_start_of(reply, each) for each in whole):
            return f" in the middle of the baseline's own words{_consequence(reply)}"
        if faults.breaks_off(reply) and self._has_steady_endings and not is_bare_code(reply):
            return _consequence(reply) or _BY_ITS_LOOK
        return None

    @cached_property
    def _tools(self) -> set[str]:
        return {tool for route in {sample.route for sample in self.suite.baseline} for tool in route.tools}

    @cached_property
    def _has_steady_endings(self) -> bool:
        replies = [sample.reply for sample in self.suite.baseline[:1000] if sample.reply]
        return len(replies) - sum(map(faults.breaks_off, replies)) >= _STEADY_ENDINGS * len(replies)


def _observe(
    symptom: Symptom, pair: Pair, find: _Find, word: Callable[[Sequence[Sample]], str] | None = None
) -> Iterator[Observation]:
    """`find` gives the sign of the symptom, or None. A run with no reply at all has its own finding."""
    for seen in count(symptom, pair, lambda sample: sample.reply and find(sample) is not None, facts=find):
        signs = seen.showing or seen.showed
        sign = word(signs) if word else least(map(find, signs))
        # A text that only looks cut off may be whole, so it has yet to be read.
        result = "unknown" if sign == _BY_ITS_LOOK else seen.result
        if len(pair.after) == 1 and sign.strip("</>") in faults.PROMPTED_TAGS and not signs[0].has_requests:
            result = "same"
        yield replace(seen, words={"sign": sign}, result=result)


def _loop_words(showing: Sequence[Sample]) -> str:
    return " until the token limit" if any(faults.stopped(each, Stop.TRUNCATED) for each in showing) else ""


def _consequence(reply: str) -> str:
    if faults.leaked_reasoning(reply):
        from foible.text.sentences import strip_thinking

        if not strip_thinking(reply):
            return ": it holds only reasoning, and the answer is gone"
    return ", and no longer parses as JSON" if reply.lstrip()[:1] in "{[" and faults.breaks_off(reply) else ""


def _refusals(pair: Pair) -> _Find:
    replied = [sample for sample in pair.before + pair.after if sample.reply]
    # Where the user's later turns differ from run to run, so may what ought to be declined.
    turns = 1 if pair.population else max(1, shared_turns(replied))
    was_reluctant = not pair.population and any(
        faults.may_decline(reply) and not faults.declines(reply)
        for sample in pair.before
        for _, reply in turns_of(sample)[:turns]
    )

    # An agent that goes on talking with a user declines this and that in the course of its work.
    is_readable = not was_reluctant and (pair.population or not pair.is_improvised)

    def find(sample: Sample) -> str | None:
        if call := faults.stopped(sample, Stop.BLOCKED):
            return f" ({faults.spell_stop(call)})"
        # After a look at its tools, "I cannot" reports on the work, and is read as any other reply.
        declined = (
            is_readable
            and all(call.name == BESIDE for call in sample.calls)
            and any(faults.declines(reply) for _, reply in turns_of(sample)[:turns])
        )
        return "" if declined else None

    return find


def _unprompted(find: Callable[[str], str | None], sample: Sample) -> str | None:
    sign = find(sample.reply)
    if not sign or any(sign in prompt for prompt, _ in turns_of(sample)) or sign in instructions_of(sample):
        return None
    only_reasoning = faults.stopped(sample, Stop.TRUNCATED) and "only" in _consequence(sample.reply)
    return None if only_reasoning else sign


# Replies that break the schema of their request


def _show_breach(seen: Observation) -> Shown:
    was, now = (
        least(s.replies[-1] for s in side if s.replies) for side in (seen.pair.good_before, seen.showing)
    )
    return Shown(was, now, {"schema": seen.words["what"]})


SCHEMA = Symptom(
    "reply_format",
    "the reply now breaks the request's response schema: {what}",
    "the reply breaks the request's response schema more often: {what}",
    "worse",
    "form",
    show=_show_breach,
    mended="the reply now keeps to the request's response schema",
)


class ReplySchema(Comparator):
    kinds = ("reply_format",)
    pairs = ("scenario", "population")
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._skipped: set[Unchecked] = set()

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if not pair.after[0].has_requests or all(_schema_of(sample) is None for sample in pair.after):
            return
        if pair.same_replies and _schema_of(pair.before[0]) == _schema_of(pair.after[0]):
            return
        sides = readable(pair, earlier)
        breaches = {id(sample): self._breach(sample) for side in sides for sample in side}
        for seen in count(SCHEMA, pair, lambda sample: breaches[id(sample)], sides):
            yield replace(seen, words={"what": least(breaches[id(sample)] for sample in seen.showing)})

    def unchecked(self) -> Iterable[Unchecked]:
        return sorted(self._skipped, key=str)

    def _breach(self, sample: Sample) -> str:
        schema, reply = _schema_of(sample), sample.replies[-1]
        if schema is None:
            return ""
        if (value := bare_json(reply)) is None:
            # Gemini gives an enum's member bare.
            if schema.get("type") not in (None, "object", "array") or "enum" in schema:
                return ""
            return "it is inside a Markdown fence, so it is not JSON" if fenced(reply) else "it is not JSON"
        self._skipped.update(skipped_keywords(schema, value, "the reply"))
        for path, complaint, _ in violations(schema, value):
            return one_line(f"at {path}, {complaint}" if path else complaint)
        return ""


def _schema_of(sample: Sample) -> dict[str, Any] | None:
    """That of the last request, which the reply answers."""
    from foible.wire.setup import response_schema

    setups = (e.setup for e in reversed(sample.run.events) if type(e) is Request and e.setup is not None)
    return response_schema(next(setups, {}))

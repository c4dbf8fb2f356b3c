"""Find runs that fail, or end without a reply."""

from collections.abc import Iterator, Sequence

from foible.diff.detector import Detector, Found
from foible.diff.findings import least
from foible.diff.observation import Observation, Shown, Stake, Symptom, count
from foible.diff.replies.endings import why_no_reply
from foible.diff.sample import Pair, completed, spell_steps
from foible.report import Finding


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
    _show_failure,
    "status",
    stake=Stake.RUN,
)
SILENT = Symptom(
    "output_missing",
    "the run no longer gives a reply{why}",
    "the run gives a reply less often{why}",
    _show_silence,
    "output",
    stake=Stake.RUN,
    absence=True,
)


class Runs(Detector):
    kinds = ("output_missing", "status_changed")
    pairs = ("scenario", "population")

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.all_answered:
            return
        yield from count(FAILED, pair, lambda sample: sample.failure is not None)
        if self.suite.rules.outputs:
            to_the_end = all(sample.answered for sample in completed(pair.before))
            for seen in count(SILENT, pair, lambda s: not (s.answered if to_the_end else s.reply)):
                why = least(map(why_no_reply, seen.showing))
                seen.words = {"why": why and f", as {why}"}
                yield seen
        if not completed(pair.before) and (succeeded := completed(pair.after)):
            cause = "the run now succeeds"
            message = f"{cause}: 0/{len(pair.before)} runs before, {len(succeeded)}/{len(pair.after)} after"
            yield Finding("info", "status_changed", pair.name, "status", message, cause=cause)

"""Find the steps at which a replayed model chose a call that the replay cannot follow."""

from collections.abc import Iterator, Sequence

from foible.diff.detector import Detector, Found
from foible.diff.findings import change
from foible.diff.replayed import DETOURS, REPLY, is_replay
from foible.diff.sample import Pair, Sample, spell_steps


class Detours(Detector):
    kinds = ("output_missing", "tool_removed", "tool_reordered")

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if not is_replay(pair.after[0].run):
            return
        by_tool: dict[str, list[Sample]] = {}
        for sample in pair.after:
            for tool in sample.run.meta.get(DETOURS, ()):
                by_tool.setdefault(tool, []).append(sample)
        for tool, samples in sorted(by_tool.items()):
            instead, reordered = min(sample.run.meta[DETOURS][tool] for sample in samples)
            finding = change(
                pair,
                "tool_reordered",
                tool,
                f"{instead} comes where {'another call to it' if instead == tool else tool} was, and a "
                "replay cannot follow the model from there",
                changed=(len(samples), len(pair.after)),
                baseline=len(pair.before),
                examples=(min(map(spell_steps, pair.before)), f"{instead} instead of {tool}"),
                detail={"tool": tool, "instead": instead},
            )
            finding.next_step = f"To see whether {tool} still follows, run the agent itself with foible swap."
            if tool == REPLY:
                finding.kind, finding.subject = "output_missing", "output"
            if not reordered and self.suite.toolbox.writes(tool) and not finding.flaky:
                finding.kind, finding.unconfirmed = "tool_removed", True
                finding.stake = "write"
            yield finding

"""The runs on one side of a scenario, with the calls and arguments that its findings are about marked."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from foible.evidence.diff import CallView, SampleView
from foible.phrases import counted, dollars, duration
from foible.render.html.detail import LONGEST_LINE, Detail, cut
from foible.render.items import bucket_of
from foible.report import Finding

_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)
_POSITION = re.compile(r"\[\d+\]")
# What a call is tagged: where the other side never calls its tool, and where it does.
_TAGS = {
    ("before", "tool_removed"): ("dropped", "rarer after"),
    ("after", "tool_added"): ("new", "rarer before"),
    ("after", "tool_repeated"): ("repeated", "repeated"),
    ("after", "tool_reordered"): ("moved", "moved"),
    ("after", "rule_violated"): ("see rule", "see rule"),
}


class Side:
    def __init__(
        self, side: str, findings: list[Finding], samples: list[SampleView], others: list[SampleView]
    ) -> None:
        """`findings` come worst first."""
        self._samples = samples
        called = {call.name for sample in others for call in sample.calls}
        self._tags = {
            finding.subject: (bucket_of(finding), tags[finding.subject in called])
            for finding in reversed(findings)
            if (tags := _TAGS.get((side, finding.kind))) and finding.severity != "info"
        }
        self._drifted = [
            (finding.subject, _general(path), bucket_of(finding) if side == "after" else "plain")
            for finding in findings
            if isinstance(path := finding.detail.get("path"), str)
        ]
        tools = {tool for tool, _, _ in self._drifted}
        self._on_other_side = {
            (call.name, _general(path), _literal(value))
            for sample in others
            for call in sample.calls
            if call.name in tools
            for path, value in call.arguments.items()
        }

    def data(self, detail: Detail, pool: dict[Any, int]) -> dict[str, Any]:
        """Runs that failed or hold a mark come first. Calls and replies are positions in `pool`."""
        samples = sorted(self._samples, key=lambda sample: (sample.error is None, not self._marks(sample)))
        shown = [self._sample(sample, detail, pool) for sample in samples[: detail.samples]]
        return {"total": len(samples), "samples": shown}

    def _sample(self, sample: SampleView, detail: Detail, pool: dict[Any, int]) -> dict[str, Any]:
        turns: defaultdict[int, list[int]] = defaultdict(list)
        limit = min(detail.characters, LONGEST_LINE)
        for call, tag in self._tagged(sample):
            arguments = tuple(
                (cut(path, limit), cut(_literal(value), limit), self._tone(call, path))
                for path, value in call.arguments.items()
            )
            entry = (cut(call.name, limit), arguments, tag, call.error and cut(call.error, limit))
            turns[call.turn].append(pool.setdefault(entry, len(pool)))
        number = sample.run.rpartition("#")[2]
        return {
            "name": f"Run {number}" if number.isdigit() else "Run",
            "facts": " · ".join(_facts(sample)),
            "turns": list(turns.values()),
            "reply": pool.setdefault(cut(sample.reply, detail.characters), len(pool)),
            "error": sample.error and cut(sample.error, limit),
            "marks": self._marks(sample),
        }

    def _marks(self, sample: SampleView) -> int:
        return sum(
            tag is not None or any(self._tone(call, path) for path in call.arguments)
            for call, tag in self._tagged(sample)
        )

    def _tagged(self, sample: SampleView) -> Iterator[tuple[CallView, tuple[str, str] | None]]:
        seen = set()
        for call in sample.calls:
            tag = self._tags.get(call.name)
            yield call, None if tag and tag[1] == "repeated" and call.name not in seen else tag
            seen.add(call.name)

    def _tone(self, call: CallView, path: str) -> str:
        """The colour of an argument that a finding is about, if its value occurs on this side only."""
        for tool, drifted, tone in self._drifted:
            if tool == call.name and _within(_general(path), drifted):
                value = _literal(call.arguments[path])
                return "" if (tool, _general(path), value) in self._on_other_side else tone
        return ""


def _general(path: str) -> str:
    return _POSITION.sub("[]", path)


def _within(path: str, parent: str) -> bool:
    return not parent or path == parent or path.startswith((f"{parent}.", f"{parent}["))


def _literal(value: Any) -> str:
    """As JSON, so that 42 and "42" differ, and as text, since a browser would round a long integer."""
    return _ENCODER.encode(value)


def _facts(sample: SampleView) -> Iterator[str]:
    yield counted(len(sample.calls), "call")
    if sample.latency_ms is not None:
        yield duration(sample.latency_ms)
    if sample.cost_usd is not None:
        yield dollars(sample.cost_usd)
    if sample.reward is not None:
        yield f"reward {sample.reward:g}"

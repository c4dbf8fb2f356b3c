"""Find replies that keep their answer, and change in their figures or their wording."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import nsmallest

from foible.diff.detector import Detector, Found
from foible.diff.findings import change
from foible.diff.replies.turns import readable
from foible.diff.sample import Pair
from foible.diff.wording import changed_facts, from_first_difference
from foible.text.facts import facts_in

_Facts = tuple[list[str], list[str]]
"""Those lost, and those gained."""
_RUNS_READ = 1500
_SCENARIOS_FOR_A_HABIT = 3


class Replies(Detector):
    kinds = ("output_changed",)
    reads_replies = True

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.same_replies:
            return
        before = [sample.reply for sample in pair.before if sample.reply and sample.failure is None]
        after = [sample.reply for sample in readable(pair.after, earlier, ("answer_changed",))]
        familiar = set(before)
        novel = [reply for reply in after if reply not in familiar]
        if not before or not novel:
            return
        notes = []
        if facts := self._news(pair, changed_facts(before, after)):
            lost, gained = facts
            cause = "a number or id in the reply changed"
            novel = [
                reply for reply in novel if not set(lost) <= facts_in(reply) or facts_in(reply) & set(gained)
            ]
            notes = [
                f"{verb} {', '.join(which[:8])}"
                for verb, which in (("No longer says", lost), ("Now says", gained))
                if which
            ]
        elif len(familiar) == 1:
            cause = "the reply is worded differently"
            novel = [reply for reply in novel if reply.split() != before[0].split()]
        else:
            return
        if novel:
            was, now = from_first_difference(min(before), min(novel))
            finding = change(
                pair,
                "output_changed",
                "output",
                cause,
                changed=(len(novel), len(after)),
                baseline=len(before),
                examples=(was, now),
                detail={"before": was, "after": now},
            )
            finding.notes += notes
            if not facts:
                finding.severity = "info"
            yield finding

    def _news(self, pair: Pair, facts: _Facts | None) -> _Facts | None:
        """Without what the user said, and what the baseline mentions in passing, now and then."""
        if not facts:
            return None
        known = facts_in(pair.before[0].run.first_input or "") | self._asides
        lost, gained = ([fact for fact in side if fact not in known] for side in facts)
        is_replaced = facts[0] and gained
        return facts if lost or is_replaced else ([], gained) if gained else None

    @cached_property
    def _asides(self) -> frozenset[str]:
        said: dict[str, list[frozenset[str]]] = defaultdict(list)
        for sample in nsmallest(_RUNS_READ, self.suite.baseline, key=lambda each: each.run.scenario):
            said[sample.run.scenario].append(facts_in(sample.reply))
        wavering = Counter(
            f for each in said.values() for f in frozenset.union(*each) - frozenset.intersection(*each)
        )
        return frozenset(fact for fact, scenarios in wavering.items() if scenarios >= _SCENARIOS_FOR_A_HABIT)

"""Findings as people read them: one item for each cause, the worst first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from foible.phrases import counted, listed
from foible.report import WHOLE_SUITE, Finding

Bucket = Literal["broke", "unconfirmed", "changed", "info"]
BUCKETS: tuple[Bucket, ...] = ("broke", "unconfirmed", "changed", "info")
DIFF_COMMANDS = ("diff", "swap")

_ENDS_IN_COMMAND = re.compile(r"(.*?:\s+)?(foible [a-z]+ .*)", re.DOTALL)


class Item(NamedTuple):
    """Findings with one cause. The first one gives the examples, the notes and the next step."""

    bucket: Bucket
    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def places(self) -> list[str]:
        return places(self.findings)

    def needs_place(self, command: str) -> bool:
        """Not where it is about everything, nor in an exploration, whose title gives its one question."""
        return command != "explore" and self.places != [place(WHOLE_SUITE)]

    @property
    def uniform(self) -> bool:
        return all(finding.message == self.first.message for finding in self.findings)

    @property
    def headline(self) -> str:
        return self.first.message if self.uniform else self.first.cause

    def particulars(self, most: int) -> list[tuple[str, list[Finding]]]:
        """Its findings by what their messages add to the headline, with the rarest together at the end."""
        headline = self.headline
        by_text: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in self.findings:
            rest = finding.message.removeprefix(headline)
            by_text[rest.lstrip(":;,. ") if rest[:1] in ":;,. " else finding.message].append(finding)
        rows = sorted(by_text.items(), key=lambda row: -len(row[1]))
        others = [finding for _, findings in rows[most:] for finding in findings]
        return [*rows[:most], ("other figures", others)] if others else rows


def bucket_of(finding: Finding) -> Bucket:
    if finding.severity == "breaking":
        return "broke"
    if finding.unconfirmed:
        return "unconfirmed"
    return "changed" if finding.severity == "warning" else "info"


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: BUCKETS.index(bucket_of(finding)))


def group(findings: Iterable[Finding]) -> dict[Bucket, list[Item]]:
    """Items by bucket, those with the most findings first. Empty buckets are left out."""
    items: dict[tuple[str, ...], Item] = {}
    for finding in findings:
        bucket = bucket_of(finding)
        key = (bucket, finding.kind, finding.subject, finding.cause or finding.message)
        if key not in items:
            items[key] = Item(bucket, [])
        items[key].findings.append(finding)
    widest_first = sorted(items.values(), key=lambda item: -len(item.findings))
    by_bucket = {bucket: [item for item in widest_first if item.bucket == bucket] for bucket in BUCKETS}
    return {bucket: found for bucket, found in by_bucket.items() if found}


def place(run: str) -> str:
    return "whole suite" if run == WHOLE_SUITE else run


def places(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(place(finding.run) for finding in findings))


def place_noun(command: str) -> str:
    """What a finding's `run` names."""
    return {"parity": "template", "explore": "question"}.get(command, "scenario")


def left_out(items: Sequence[Item]) -> str:
    kinds = Counter(finding.kind for item in items for finding in item.findings)
    by_kind = listed([f"{count:,} {kind}" for kind, count in kinds.most_common()], 6)
    return f"{counted(kinds.total(), 'more finding')} not shown ({by_kind})"


def split_step(next_step: str) -> tuple[str, str]:
    """A next step's words, and the command that it ends in, if any."""
    match = _ENDS_IN_COMMAND.fullmatch(next_step)
    if match is None:
        return next_step, ""
    return (match[1] or "Look:").rstrip(), match[2]

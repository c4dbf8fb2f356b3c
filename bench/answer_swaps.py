"""Catches and false stops of diff on real swaps of models that answer in text."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

from bench.support import arguments, corpus, figure
from foible.report import Report
from foible.workflows.diff import diff_traces

TARGETS = {"trivia": (0.88, 0.06), "search": (0.65, 0.10)}


def part_of(scenario: str) -> str:
    return "held out" if crc32(scenario.encode()) % 2 else "development"


def swaps(folder: Path, truth: dict, prefix: str) -> Iterator[tuple[str, str, Report]]:
    for before, after in truth["swaps"]:
        if before.startswith(prefix):
            yield before, after, diff_traces(folder / before, folder / after)


def answers(folder: Path, truth: dict, name: str) -> None:
    """Among the scenarios that the baseline got right, by the labels."""
    total, stopped = Counter(), Counter()
    for before, after, report in swaps(folder, truth, f"answers/{name}"):
        stops = {f.run for f in report.findings if f.severity == "breaking" or f.unconfirmed}
        for scenario, was_right in truth["right"][before].items():
            if all(was_right):
                key = part_of(scenario), all(truth["right"][after][scenario])
                total[key] += 1
                stopped[key] += scenario in stops
    least, most = TARGETS[name]
    for part in ("development", "held out"):
        for is_right, label, target in ((False, "caught", least), (True, "false stops", most)):
            hits, scenarios = stopped[part, is_right], total[part, is_right]
            share = hits / scenarios
            met = share <= target if is_right else share >= target
            figure(f"{name}, {part}: {label}", f"{hits}/{scenarios} = {share:.1%}", f"{target:.0%}", met)


def drift(folder: Path, truth: dict) -> None:
    for before, _, report in swaps(folder, truth, "drift/"):
        task, code = Path(before).name.partition(".")[0], report.exit_code()
        figure(f"drift, {task}: exit code", str(code), "1", code == 1)
        print(f"    first finding: {report.findings[0].message}")


if __name__ == "__main__":
    arguments(__doc__).parse_args()
    root = corpus() / "swaps"
    labels = json.loads((root / "truth.json").read_text(encoding="utf-8"))
    for dataset in TARGETS:
        answers(root, labels, dataset)
    drift(root, labels)

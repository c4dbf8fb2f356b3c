"""Time and memory of diff, as whole commands, beside whatbroke."""

import json
import random
import shlex
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from bench.process import Usage, measure
from bench.support import FOIBLE, arguments, figure

REPLIES = [
    "Your refund of ${amount} is on its way.",
    "Done: I have refunded ${amount}.",
    "${amount} was refunded.",
]


def events(scenario: int, model: str, rng: random.Random) -> Iterator[dict]:
    """A refund. Wording and latency vary, a read comes and goes, and 1 scenario in 50 breaks."""
    order, amount = f"A-{scenario:06}", 10 + scenario % 90
    calls = [("lookup_order", {"order_id": order}, json.dumps({"order_id": order, "total": amount}))]
    if rng.random() < 0.05:
        calls.append(("get_policy", {"topic": "refunds"}, "30 days"))
    if model == "old" or scenario % 100 != 0:
        day = "03/14/2026" if model == "new" and scenario % 100 == 1 else "2026-03-14"
        calls.append(("issue_refund", {"order_id": order, "amount": amount, "date": day}, "ok"))
    yield {"type": "run_start", "meta": {"model": model}}
    yield {"type": "input", "content": f"Please refund order {order}."}
    for call in [*calls, None]:
        tokens = {"input": rng.randint(400, 600), "output": rng.randint(20, 60)}
        latency = rng.randint(700, 1100)
        yield {"type": "llm_call", "model": model, "latency_ms": latency, "tokens": tokens, "cost_usd": 0.004}
        if call:
            yield {"type": "tool_call", "name": call[0], "args": call[1], "result": call[2]}
    yield {"type": "output", "content": rng.choice(REPLIES).format(amount=amount)}
    yield {"type": "run_end", "status": "ok"}


def write_traces(folder: str, scenarios: int, samples: int) -> list[Path]:
    rng = random.Random(0)
    paths = [Path(folder, f"{model}.jsonl") for model in ("old", "new")]
    for path in paths:
        with path.open("w", encoding="utf-8") as file:
            for scenario in range(scenarios):
                for sample in range(samples):
                    run = f"refund-{scenario}#{sample + 1}"
                    file.writelines(
                        json.dumps({**e, "run": run}) + "\n" for e in events(scenario, path.stem, rng)
                    )
    return paths


def spell(usage: Usage) -> str:
    return f"{usage.seconds:.2f} s ({usage.cpu_seconds:.2f} s of CPU), {usage.megabytes:,.0f} MB"


def race(paths: list[Path], title: str, peer: str, times_as_fast: float, turns: int) -> None:
    """The two take turns, so that a machine whose speed drifts favours neither."""
    commands = [[*command, "diff", *paths] for command in (FOIBLE, shlex.split(peer))]
    results = [list(map(measure, commands)) for _ in range(turns)]
    ours, theirs = map(min, zip(*results, strict=True))
    speed, memory = theirs.seconds / ours.seconds, ours.megabytes / theirs.megabytes
    ratios = [slow.seconds / fast.seconds for fast, slow in results]
    figure(title, spell(ours))
    figure("  whatbroke", spell(theirs))
    figure("  times as fast", f"{speed:.2f}", str(times_as_fast), speed >= times_as_fast)
    figure("  turn by turn", f"{min(ratios):.1f} to {max(ratios):.1f}, median {median(ratios):.1f}")
    figure("  share of its memory", f"{memory:.2f}", "at most 1", memory <= 1)


def alone(folder: str, scenarios: int, samples: int, repeat: int = 1) -> float:
    """The mean time: a long run averages the machine's slow spells, which the fastest short one escapes."""
    command = [*FOIBLE, "diff", *write_traces(folder, scenarios, samples)]
    runs = [measure(command) for _ in range(repeat)]
    usage = Usage(*map(fmean, zip(*runs, strict=True)))
    figure(f"{scenarios:,} scenarios x {samples}, mean of {repeat}", spell(usage))
    return usage.seconds


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the two largest sizes")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        small = measure([*FOIBLE, "diff", *write_traces(scratch, 3, 3)], repeat=10)
        figure("a small diff, 3 scenarios x 3", spell(small), "under 0.2 s", small.seconds < 0.2)
        if options.peer:
            race(write_traces(scratch, 20, 300), "20 scenarios x 300", options.peer, 50, turns=3)
            race(write_traces(scratch, 10_000, 3), "10,000 scenarios x 3", options.peer, 1.5, turns=9)
        base = alone(scratch, 10_000, 3, repeat=10)
        if not options.quick:
            growth = alone(scratch, 100_000, 3, repeat=2) / base
            figure("  time at ten times the size", f"{growth:.1f}x", "linear: at most 13x", growth <= 13)
            alone(scratch, 100_000, 5)

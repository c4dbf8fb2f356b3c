"""How far a recording carries a new model, and how near a swap of a service comes to the model's own time."""

import asyncio
import contextlib
import json
import tempfile
from collections import Counter
from math import ceil
from pathlib import Path

from msgspec.structs import replace

from bench.process import measure
from bench.support import FOIBLE, arguments, corpus, figure
from foible.ask.recorded_results import RecordedResults
from foible.outcome.tools import Toolbox
from foible.outcome.values import canonical
from foible.rules import Rules
from foible.trace.read import read_trace
from tests.support.desk import REQUEST, URL, desk, desk_model
from tests.support.provider import Provider
from tests.support.server import serving

BASELINE = "gpt-4o-2024-05-13.jsonl"
SCENARIOS, SAMPLES, AT_ONCE, CALLS, WAIT = 32, 3, 8, 3, 1.0


def letters(result: object) -> Counter[str]:
    """Runs print the same result with other quotes, brackets and order."""
    return Counter(filter(str.isalnum, str(result).encode().decode("unicode_escape", "ignore")))


def follow(folder: Path) -> None:
    """Each other model's real calls are answered from the baseline, until a read has no result."""
    baseline = read_trace(folder / BASELINE)
    scenarios, toolbox = baseline.scenarios(), Toolbox(Rules(), baseline.runs)
    results, held_out = RecordedResults(baseline.runs, toolbox, {}), set(sorted(scenarios)[1::2])
    spelled = {(call.name, canonical(call.args).lower()) for run in baseline.runs for call in run.tool_calls}
    runs = [
        run for file in sorted(folder.iterdir()) if file.name != BASELINE for run in read_trace(file).runs
    ]
    followed, is_right = [], []
    for run in runs:
        made = []
        for call in run.tool_calls:
            answered = results.answer(
                replace(call, result=None, error=None), scenarios[run.scenario][0], made
            )
            if answered is None:
                break
            made.append(answered)
            if not toolbox.writes(call.name):
                is_right.append(
                    letters(answered.error or answered.result) == letters(call.error or call.result)
                )
        else:
            followed.append(run)
    exact = sum(
        all(toolbox.writes(c.name) or (c.name, canonical(c.args).lower()) in spelled for c in run.tool_calls)
        for run in runs
    )
    share = len(followed) / len(runs)
    figure(f"Of {len(runs)} runs, followed to their end", f"{share:.0%}", "at least 65%", share >= 0.65)
    kept, tried = (sum(run.scenario in held_out for run in each) for each in (followed, runs))
    figure("  in the half of the tasks that was not used in tuning", f"{kept / tried:.0%}")
    figure("  with exact arguments, ignoring case", f"{exact / len(runs):.0%}")
    figure(
        f"Of {len(is_right):,} reads answered, as the real tool did", f"{sum(is_right) / len(is_right):.1%}"
    )


async def slow_model(request):
    await asyncio.sleep(WAIT)
    return desk_model(request)


def swap_a_service() -> None:
    """Every conversation opens with the same words, and the service passes nothing on."""
    with serving() as serve, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        provider = Provider(serve, slow_model)
        Path("s.csv").write_text("input,input2\n" + "".join(f"Hi,A-{n}\n" for n in range(SCENARIOS)))
        options = (
            f"--to new --scenarios s.csv --repeat {SAMPLES} --concurrency {AT_ONCE} --service {URL}".split()
        )
        options += ["--request", json.dumps(REQUEST), "--target", provider.origin, "--linger", "0"]
        usage = measure([*FOIBLE, "swap", *options, "--", *desk()])
        assert len(provider.requests) == 2 * SCENARIOS * SAMPLES * CALLS
    ratio = usage.seconds / (2 * WAIT * CALLS * ceil(SCENARIOS * SAMPLES / AT_ONCE))
    title = f"A service, {SCENARIOS} scenarios x {SAMPLES}, {AT_ONCE} at once, against the model's time"
    figure(title, f"{ratio:.2f}", "at most 1.15", ratio <= 1.15)


if __name__ == "__main__":
    arguments(__doc__).parse_args()
    swap_a_service()
    follow(corpus() / "swaps" / "agents")

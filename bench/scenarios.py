"""How near a file of scenarios, run side by side, comes to the time that the model alone needs."""

import asyncio
import contextlib
import tempfile
from math import ceil

from bench.process import measure
from bench.support import FOIBLE, arguments, figure
from tests.support.scenarios import AGENT, samples_in, scenarios_file
from tests.support.server import chat_completion, serving

SCENARIOS, SAMPLES, AT_ONCE, WAIT = 50, 3, 8, 1.0


async def slow_model(_request):
    await asyncio.sleep(WAIT)
    return chat_completion("Done.")


if __name__ == "__main__":
    arguments(__doc__).parse_args()
    with serving() as serve, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        file = scenarios_file(*(f"question {number}" for number in range(SCENARIOS)))
        options = f"-o t.jsonl --port 0 --scenarios {file} --repeat {SAMPLES} --concurrency {AT_ONCE}".split()
        usage = measure([*FOIBLE, "record", *options, "--target", serve(slow_model), "--", *AGENT])
        assert list(samples_in("t.jsonl").values()) == [SAMPLES] * SCENARIOS
    ratio = usage.seconds / (WAIT * ceil(SCENARIOS * SAMPLES / AT_ONCE))
    title = f"{SCENARIOS} scenarios x {SAMPLES}, {AT_ONCE} at once, against the ideal time"
    figure(title, f"{ratio:.2f}", "at most 1.2", ratio <= 1.2)

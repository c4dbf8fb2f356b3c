"""How many calls steered sampling saves, for the same number of distinct answers."""

import contextlib
import importlib.util
import random
import re
import tempfile
from pathlib import Path
from statistics import fmean

from bench import explore_smollm
from bench.support import arguments, figure
from foible import explore_range

CALLS, TRIALS = 200, 12
WORDINGS = [f"{opening} a number." for opening in ("Pick", "Choose", "Name", "Say", "Give me", "Think of")]


def simulated(chance):
    """Five wordings keep to a few favourites, and one ranges widely. Heat widens each."""

    def answer(prompt, temperature):
        reach = (40 if prompt == WORDINGS[-1] else 2) * temperature
        return f"I pick {1 + int(chance.expovariate(1 / reach))}."

    return answer


def replaying(answers):
    """Draws, without putting back, one of the recorded answers to that wording that is nearest in heat."""

    def model(chance):
        left = chance.sample(answers, len(answers))

        def answer(prompt, temperature):
            found = min(
                left, key=lambda one: (one.prompt != prompt, round(abs(one.temperature - temperature) / 0.4))
            )
            left.remove(found)
            return found.response

        return answer

    return model


def distinct_so_far(model, wordings, seed, *, steer):
    seen, counts, answer = set(), [], model(random.Random(seed))

    async def counting(prompt, temperature):
        seen.add(tuple(re.findall(r"\w+", (text := answer(prompt, temperature)).casefold())))
        counts.append(len(seen))
        return text

    options = {"max_runs": CALLS, "unseen": 0.001, "temperature": (0.3, 1.5), "seed": seed}
    explore_range(wordings[0], model=counting, wordings=wordings, steer=steer, **options)
    return counts


def saving(model, wordings, trials):
    """Against the mean number of distinct answers that even sampling has after all its calls."""
    even, steered = (
        [
            fmean(each)
            for each in zip(
                *(distinct_so_far(model, wordings, seed, steer=steer) for seed in range(trials)), strict=False
            )
        ]
        for steer in (False, True)
    )
    calls = next((number for number, count in enumerate(steered, 1) if count >= even[-1]), len(even))
    return 1 - calls / len(even)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--recordings", type=Path, help="a folder that keeps SmolLM2's answers between runs")
    kept = parser.parse_args().recordings
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        share = saving(simulated, WORDINGS, TRIALS)
        figure("a simulated model whose wordings differ: fewer calls", f"{share:.0%}", "30%", share >= 0.3)
        for name, wordings in (
            explore_smollm.WORDINGS.items() if importlib.util.find_spec("transformers") else ()
        ):
            answers = [one for one in explore_smollm.recorded(name, kept or Path()) if not one.error]
            figure(
                f"SmolLM2-135M, {name}: fewer calls",
                f"{saving(replaying(answers), wordings, TRIALS // 2):.0%}",
            )

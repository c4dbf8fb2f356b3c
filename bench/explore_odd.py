"""How often one changed answer in 100 is flagged by explore."""

import json
import random
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean

from bench.explore_planting import insert, multiply, negate
from bench.explore_support import pool_of, responses
from bench.support import arguments, corpus, figure
from foible.explore.claims import to_read
from foible.explore.settings import Review
from foible.text.entailment import infer

POOLS = ("cookies", "steak", "sky")
"""No weights were fitted on these, and their answers agree."""


def changes(pool):
    """For each kind of change, what makes it in the n-th trial."""

    def inserting(sentences):
        return lambda trial, answer, rng: insert(answer, sentences[trial % len(sentences)], rng)

    sources = {
        "long, fresh sentences": Path(__file__).with_name("explore_planted_long.json"),
        "corpus sentences": corpus() / "answers/needles.json",
        "new sentences": Path(__file__).with_name("explore_planted.json"),
    }
    for source, path in sources.items():
        written = json.loads(path.read_bytes())
        yield ("off-topic", source), inserting(written["offtopic"])
        if pool in written["ontopic"]:
            yield ("on-topic", source), inserting(written["ontopic"][pool])
    yield ("negation", '"not" added'), lambda _, answer, rng: negate(answer, rng)
    yield ("number", "times 10"), lambda _, answer, rng: multiply(answer, rng)


def trial(answers, change, rng):
    """Whether the changed answer is flagged, by default and with --odd 10. None if none can be changed."""
    answers = rng.sample(answers, min(100, len(answers)))
    for position in rng.sample(range(len(answers)), len(answers)):
        if changed := change(answers[position], rng):
            answers[position] = changed
            pool = pool_of(answers)
            listed = (
                to_read(pool, Review(odd=odd), None, infer).candidates[:most]
                for odd, most in ((None, None), (10, 10))
            )
            found = (position in pool.first_answer[[each.row for each in own]] for own in listed)
            return dict(zip(("foible", "top 10"), found, strict=True))
    return None


def flags_in_unchanged_pools(trials):
    counts = {}
    for pool in POOLS:
        answers = responses(pool)
        drawn = (random.Random(seed).sample(answers, min(100, len(answers))) for seed in range(trials))
        counts[pool] = mean(len(to_read(pool_of(each), Review(), None, infer).candidates) for each in drawn)
    agreeing = mean(counts.values())
    figure("flags in pools whose answers agree", f"{agreeing:.1f}", "at most 1", agreeing <= 1)
    figure("  " + ", ".join(counts), ", ".join(f"{count:.1f}" for count in counts.values()))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--trials", type=int, default=5, help="for each pool and kind of change")
    trials = parser.parse_args().trials
    flags_in_unchanged_pools(trials // 2)
    results = defaultdict(lambda: defaultdict(list))
    for pool in POOLS:
        answers = responses(pool)
        for kind, change in changes(pool):
            for number in range(trials):
                rng = random.Random(f"{pool}/{kind}/{number}")
                if found := trial(answers, partial(change, number), rng):
                    results[kind][pool].append(found)
    for (kind, source), by_pool in results.items():
        share = partial(found_share, by_pool)
        target = ("95%", share() >= 0.95) if kind == "off-topic" else ()
        figure(f"{kind}, {source}: flagged", f"{share():.1%}", *target)
        figure("  with --odd 10", f"{share('top 10'):.0%}")
        figure("  " + ", ".join(by_pool), ", ".join(f"{share(pools=[pool]):.0%}" for pool in by_pool))


def found_share(by_pool, method="foible", pools=POOLS):
    return mean(found[method] for pool in pools for found in by_pool.get(pool, ()))


if __name__ == "__main__":
    main()

"""How often explore reports a slip that takes the place of an agreed fact, in model-written short answers."""

import json
import random
from collections import defaultdict
from pathlib import Path
from statistics import mean

from bench.explore_support import pool_of
from bench.support import arguments, figure
from foible.text.claims import Claims
from foible.text.contradictions import conflicts

QUESTIONS = json.loads(Path(__file__).with_name("explore_slips.json").read_bytes())


def answers_to(question, rng, fact=None, slip=None):
    """100 answers. Each gives nine facts in ten, the nth wording 1/n as often as the first, and extras."""
    slipping, answers = rng.randint(1, 6), []
    for position in range(100):
        said = []
        for each in question["facts"]:
            if each is fact and position < slipping:
                said.append(slip)
            elif rng.random() < 0.9:
                said += rng.choices(each["says"], [1 / n for n in range(1, len(each["says"]) + 1)])
        answers.append("\n\n".join([*said, *rng.sample(question["extras"], rng.randint(0, 2))]))
    return rng.sample(answers, 100)


def reported(answers):
    pool = pool_of(answers)
    found = [each for each in conflicts(Claims(pool)) if each.is_sure]
    return {pool.sentences[row]: each.reason for each in found for row in (each.row, *each.also)}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--halves", nargs="+", default=list(QUESTIONS))
    parser.add_argument("--show", action="store_true", help="print what is missed, and the false alarms")
    options = parser.parse_args()
    for half in options.halves:
        caught, alarms = defaultdict(list), defaultdict(list)
        for question in QUESTIONS[half]:
            language = "English" if question["language"] == "English" else "other languages"
            clean = reported(answers_to(question, random.Random(question["question"])))
            alarms[language].append(bool(clean))
            lines = [f"false alarm: {text} ({why})" for text, why in clean.items()]
            for fact in question["facts"]:
                for slip in fact["slips"]:
                    found = reported(answers_to(question, random.Random(slip), fact, slip))
                    caught[language].append(any(text in slip for text in found))
                    lines += [] if caught[language][-1] else [f"missed: {slip} | {fact['says'][0]}"]
            if options.show and lines:
                print(*lines, sep="\n")
        for language, hits in caught.items():
            clean = alarms[language]
            value = f"{mean(hits):.0%} of {len(hits)}; a finding in {sum(clean)} of {len(clean)} clean pools"
            figure(f"{half}, {language}", value)


if __name__ == "__main__":
    main()

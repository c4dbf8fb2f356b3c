"""How many on-topic falsehoods a judge of rare claims puts in the first ten, and for how many tokens.

The first run writes the judge's prompts to FOLDER, as NAME.prompt.txt. Put each reply in NAME.reply.txt, from
a model that sees nothing else, and run it again. Until then it says how many falsehoods the prompts hold.
"""

import hashlib
import json
import random
import tempfile
from pathlib import Path
from statistics import mean

from tokenizers import Tokenizer

from bench.explore_planting import insert
from bench.explore_support import explored, responses
from bench.support import arguments, corpus, figure

POOLS = {
    "steak, second half": "Can you give any tips on how to cook a juicy, medium-rare steak?",
    "sky": "why the sky is blue?",
}
AT_ONCE = 3


def trials():
    for pool, question in POOLS.items():
        files = [Path(__file__).with_name(f"explore_planted{kind}.json") for kind in ("", "_long")]
        # The ranking of rare claims was chosen with the corpus's own sentences about steak in view.
        files += [corpus() / "answers/needles.json"] * (pool == "sky")
        written = [
            each for file in files for each in json.loads(file.read_bytes())["ontopic"][pool.split(",")[0]]
        ]
        rng = random.Random(pool)
        rng.shuffle(written)
        for start in range(0, len(written), AT_ONCE):
            answers, planted = rng.sample(responses(pool), 100), written[start : start + AT_ONCE]
            for position, sentence in zip(rng.sample(range(100), len(planted)), planted, strict=True):
                answers[position] = insert(answers[position], sentence, rng)
            yield question, answers, planted


def main():
    parser = arguments(__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(tempfile.gettempdir()) / "foible-judge")
    folder = parser.parse_args().folder
    folder.mkdir(exist_ok=True)
    # A byte-pair tokenizer, as chat models have.
    tokenizer, exchanges = Tokenizer.from_pretrained("FacebookAI/roberta-base"), []

    def judge(prompts):
        for prompt in prompts:
            name = hashlib.sha256(prompt.encode()).hexdigest()[:8]
            (folder / f"{name}.prompt.txt").write_text(prompt, encoding="utf-8")
            reply = folder / f"{name}.reply.txt"
            exchanges.append((prompt, reply.read_text(encoding="utf-8") if reply.exists() else None))
            yield exchanges[-1][1]

    def tokens(texts):
        return sum(len(tokenizer.encode(text or "").ids) for text in texts)

    shown, found, costs, unanswered = [], [], [], 0
    for question, answers, planted in trials():
        exchanges.clear()
        first = explored(answers, question=question, judge=lambda prompts: list(judge(prompts))).flagged[:10]
        shown += [any(sentence[:40] in prompt for prompt, _ in exchanges) for sentence in planted]
        found += [any(sentence[:40] in each.sentence for each in first) for sentence in planted]
        costs.append(tokens(text for each in exchanges for text in each) / tokens(answers))
        unanswered += sum(reply is None for _, reply in exchanges)
    figure("falsehoods that the judge is shown", f"{mean(shown):.0%} of {len(shown)}")
    cost = f"{mean(costs):.1%}, at most {max(costs):.1%}"
    figure("its tokens, of those in the answers", cost, "20%", max(costs) <= 0.2)
    if unanswered:
        figure("prompts with no reply yet", str(unanswered))
    else:
        figure("falsehoods in the first ten", f"{mean(found):.0%}", "80%", mean(found) >= 0.8)


if __name__ == "__main__":
    main()

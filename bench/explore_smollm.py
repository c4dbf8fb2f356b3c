"""Records SmolLM2's short answers once, so that many ways of drawing can be tried on them."""

import random

from foible.ask.model import Model
from foible.ask.session import Prompt, Session
from foible.trace.answers import read_answers

MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
ANSWERS = 600
WORDINGS = {
    "capital": [
        "What is the capital of Australia?",
        "Which city is Australia's capital?",
        "Name the capital of Australia.",
        "Australia's capital city?",
        "Where is the seat of Australia's government?",
        "I forget the capital of Australia. Remind me.",
    ],
    "number": [
        "Pick a number from 1 to 20.",
        "Choose any number between 1 and 20.",
        "What is a random number from 1 to 20?",
        "Give me one number in the range 1 to 20.",
        "Think of a number from 1 to 20. Which is it?",
        "Say a number between 1 and 20.",
    ],
}


def recorded(name, folder):
    """Answers in the plain mix of wordings and temperatures. What the folder holds is not asked again."""
    rng, path = random.Random(name), folder / f"smollm-{name}.jsonl"
    wordings = WORDINGS[name]
    prompts = [
        Prompt(
            rng.choice(wordings), temperature=round(rng.uniform(0.3, 1.5), 2), meta={"question": wordings[0]}
        )
        for _ in range(ANSWERS)
    ]
    model = Model(MODEL, system="Be brief.", max_tokens=16, concurrency=50)
    with Session(model, path, source="explore", resume=path.exists()) as session:
        session.ask(prompts)
    return read_answers(path)

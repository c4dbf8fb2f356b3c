"""How much of a baseline an edit changes, and how a trace grows with a long conversation."""

import contextlib
import difflib
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from bench.support import arguments, figure
from foible import Recorder, check_contract
from foible.workflows.accept import accept
from tests.support.recording import chat, user
from tests.support.server import chat_completion, serving
from tests.support.shop import AGENT, Shop

SCENARIOS = [f"{task}-{number}" for task in ("refund", "track") for number in range(7)][:13]
POLICY = "\n".join(f"Rule {n}: look the order up first, and say what you did. Be kind." for n in range(90))
TURNS = 200


def endings():
    chance = random.Random(0)
    while True:
        yield chance.choice(["All done.", "That is all done.", "It is done."]) + chance.choice(
            ["", " Thanks!"]
        )


def accepted():
    check_contract()
    accept(None)
    return Path("base.jsonl").read_text(encoding="utf-8").splitlines()


def changed_bytes(before, after):
    """As git counts them: each line that goes, and each that comes."""
    lines = difflib.unified_diff(before, after, n=0)
    return sum(len(line) for line in lines if line.startswith(("+{", "-{")))


def edits(serve):
    shop = Shop()
    shop.endings = endings()
    os.environ.pop("CI", None)
    os.environ["OPENAI_BASE_URL"] = serve(shop.__call__) + "/v1"
    agent = AGENT.replace(
        "messages = [", 'messages = [{"role": "system", "content": open("policy").read()}, '
    )
    agent = agent.replace("""print("the agent's own output")""", "")
    Path("agent.py").write_text(agent.replace("refund\\ntrack", "\\n".join(SCENARIOS)), encoding="utf-8")
    check = {"kind": "diff", "command": [sys.executable, "agent.py"], "baseline": "base.jsonl"}
    Path("foible.yaml").write_text(json.dumps({"checks": {"shop": check}}), encoding="utf-8")
    Path("policy").write_text(POLICY, encoding="utf-8")
    first, again = accepted(), accepted()
    Path("policy").write_text(POLICY.replace("Rule 40: look", "Rule 40: always look"), encoding="utf-8")
    edited = changed_bytes(again, accepted())
    figure("baseline of 13 scenarios x 3", f"{sum(map(len, first)) / 1000:.0f} KB")
    figure("changed by accepting the same agent again", f"{changed_bytes(first, again)} bytes")
    figure("changed by editing one sentence of the prompt", f"{edited} bytes", "< 5,000", edited < 5000)


async def short_reply(request):
    return chat_completion(f"About {(await request.json())['messages'][-1]['content']} Here is what I found.")


def conversation_bytes(origin, name, *, clock=False, window=2 * TURNS):
    history = []
    with Recorder(name, target=origin) as recorder, recorder.scenario("long") as run:
        for turn in range(TURNS):
            now = f"It is 2026-03-01 10:{turn // 60:02}:{turn % 60:02}. " if clock else ""
            history.append(user(f"Question {turn}: where is my order?"))
            history.append(
                chat(run.base_url, {"role": "system", "content": now + POLICY}, *history[-window:])
            )
    return Path(name).stat().st_size


def growth(serve):
    origin = serve(short_reply)
    plain = conversation_bytes(origin, "plain.jsonl")
    clock = conversation_bytes(origin, "clock.jsonl", clock=True) / plain
    window = conversation_bytes(origin, "window.jsonl", window=41) / plain
    figure(f"{TURNS} turns", f"{plain / 1000:.0f} KB")
    figure("with a clock in the system prompt", f"{clock:.2f} times that", "< 2", clock < 2)
    figure("with a window of 41 messages", f"{window:.2f} times that")


if __name__ == "__main__":
    arguments(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), serving() as serve:
        edits(serve)
        growth(serve)

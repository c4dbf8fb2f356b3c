"""The jobs whose files are kept in `v0_1/`, in the words of that release's public interface."""

import json
import urllib.request

import foible
from tests.support.answers import tea_answers
from tests.support.server import chat_completion

QUESTION = "How do I brew green tea?"
OPENINGS = (
    "Please refund order A-17.",
    "Où est ma commande ? Écrivez à zoe@example.com, s'il vous plaît, dès que possible.",
    "???",
)
REDACT = ("card_number", r"[\w.+-]+@[\w-]+\.[\w.]+")
_TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": {}}}}
    for name in ("get_order", "issue_refund")
]
_STEPS = (
    ("get_order", {"order": "A-17"}),
    ("issue_refund", {"order": "A-17", "amount": 19.99, "card_number": "4242 4242 4242 4242"}),
)


def shop_model(request):
    """Looks the order up and refunds it. The model `shop-2` forgets the refund."""
    model = request.body["model"]
    done = sum(message["role"] == "tool" for message in request.body["messages"])
    steps = (
        _STEPS[: 1 if model == "shop-2" else 2] if "refund" in request.body["messages"][1]["content"] else ()
    )
    if done < len(steps):
        return chat_completion(calls=[steps[done]], model=model)
    return chat_completion("That is done.", model=model)


def post(url, body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def record(path, origin, model=None):
    with foible.Recorder(
        path, target=origin, model=model, redact=REDACT, prices={"shop-1": (1, 2)}, error_pattern="^FAILED"
    ) as recorder:
        for opening in OPENINGS * 3:
            _converse(f"{recorder.openai_base_url}/chat/completions", opening)
            recorder.end_runs()


def _converse(url, opening):
    messages = [{"role": "system", "content": "You run a shop."}, {"role": "user", "content": opening}]
    while True:
        reply = post(url, {"model": "shop-1", "messages": messages, "tools": _TOOLS})["choices"][0]["message"]
        if not reply.get("tool_calls"):
            return
        messages += [reply, {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": "ok"}]


def tea_model(request):
    if request.prompt.startswith("Reword"):
        return "1. How should I brew green tea?"
    if "Ceylon" in request.prompt:
        return "I'm sorry, but I can't help with that."
    return tea_answers(1, request.number)[0]


def _model(url):
    return foible.Model("mock", base_url=url, system="Be brief.", extra={"top_p": 0.9}, max_tokens=200)


def parity(url, **options):
    return foible.check_parity("teas.yaml", model=_model(url), out="parity.jsonl", **options)


def explore(url, **options):
    sampling = foible.Sampling(max_runs=16, temperature=(0.5, 1.0))
    return foible.explore_range(
        QUESTION, model=_model(url), out="explore.jsonl", sampling=sampling, **options
    )


def replay(origin, **options):
    return foible.replay_trace(
        "recording.jsonl", model="shop-2", out="replay.jsonl", target=origin, repeat=1, **options
    )

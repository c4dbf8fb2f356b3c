"""A secret is planted anywhere in an agent's work, and every file that foible then writes is searched."""

import json
import random
import string
import sys
from pathlib import Path

import pytest

from tests.support import forks
from tests.support.provider import Provider, error
from tests.support.server import chat_completion

PLACES = ("system", "input", "setting", "argument", "result", "reply", "error", "crash")
ALPHABETS = (string.ascii_letters + string.digits, string.digits, string.ascii_letters + 'äé"\\/+=\n')
AGENT = """
import json, os, sys, urllib.request as http
at = lambda place: os.environ["SHOP_SECRET"] if place in os.environ["PLANTED_IN"] else ""
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
messages = [{"role": "system", "content": "Help. " + at("system")}]
messages.append({"role": "user", "content": "Hi " + at("input")})
for _ in range(2):
    body = json.dumps({"model": "old", "messages": messages, "metadata": {"note": at("setting")}}).encode()
    request = http.Request(url, body, {"x-foible-run": "chat"})
    messages.append(json.load(http.urlopen(request))["choices"][0]["message"])
    result = json.dumps({"found": at("result")})
    messages.append({"role": "tool", "tool_call_id": "call_0", "content": result})
if at("crash") and os.environ.get("FAILS"):
    sys.exit(at("crash"))
"""


@pytest.mark.parametrize("seed", range(4))
def test_no_file_and_no_output_holds_it(foible, serve, seed):
    chance = random.Random(seed)
    core = "".join(chance.choices(ALPHABETS[seed % 3][:62], k=14))
    secret = f"1{core}" + "".join(chance.choices(ALPHABETS[seed % 3], k=chance.choice([0, 20]))) + "1"
    places = PLACES if seed == 0 else chance.sample(PLACES, 5)

    def at(place):
        return secret if place in places else ""

    def script(request):
        if request.body["model"] == "new" and at("error"):
            return error(400, f"Cannot use {secret}")
        if len(request.body["messages"]) == 2:
            return chat_completion(
                calls=[("save", {"value": at("argument"), "model": request.body["model"]})]
            )
        return f"Saved. {at('reply')}"

    target, agent = Provider(serve, script).origin, [forks.python("urllib.request"), "-c", AGENT]
    check = {"kind": "diff", "command": agent, "target": target, "baseline": "base.jsonl", "repeat": 1}
    Path("foible.yaml").write_text(json.dumps({"checks": {"agent": check | {"max_repeat": 1}}}))
    env = {"SHOP_SECRET": secret, "PLANTED_IN": " ".join(places), "GITHUB_STEP_SUMMARY": "step.md"}
    swap = "swap", "--to", "new", "--target", target, "--repeat", 1, "--html", "r.html", "--junit", "r.xml"
    results = [foible(*line, env=env) for line in (["check"], ["accept"], [*swap, "--json", "--", *agent])]
    results.append(foible("check", "--html", "c.html", env=env | {"FAILS": "1"}))
    written = {path: path.read_text(errors="replace") for path in Path().rglob("*") if path.is_file()}
    assert {"base.jsonl", "r.html", "r.xml", "step.md", "run.jsonl"} <= {path.name for path in written}
    assert [path for path, text in written.items() if core in text] == []
    assert [result.args for result in results if core in result.stdout] == []
    assert all(json.loads(line) for line in written[Path("base.jsonl")].splitlines())


REDACT = "--redact", r"\w+@example\.com"
COMPLAINT = "No plant of ada@example.com, " * 20
"""Long enough to be cut short."""
FAILING_SERVICE = """
import http.server, os, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        print(sys.argv[1], file=sys.stderr)
        self.send_response(500), self.end_headers(), self.wfile.write(sys.argv[1].encode())
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.mark.parametrize("job", ["crash", "swap", "service", "replay", "prompts", "user"])
def test_an_error_that_is_quoted_is_redacted(foible, serve, job):
    provider = Provider(serve, lambda _: error(400, COMPLAINT))
    Path("s.csv").write_text("input,user\nWater the fern,Bo\n")
    request = {
        "type": "request",
        "api": "openai-chat",
        "path": "/v1/chat/completions",
        "setup": {"model": "old"},
    }
    events = [
        request | {"messages": [{"role": "user", "content": "Hi"}]},
        {"type": "llm_call", "model": "old"},
    ]
    Path("old.jsonl").write_text("".join(json.dumps(each | {"run": "a"}) + "\n" for each in events))
    agent = "--target", provider.origin, "--scenarios", "s.csv", *REDACT
    crash = "--", forks.python("urllib.request"), "-c", "import sys; sys.exit(sys.argv[1])", COMPLAINT
    service = "--service", "http://127.0.0.1:{port}/", "--", sys.executable, "-c", FAILING_SERVICE, COMPLAINT
    swap = "swap", "--model", "old", "--to", "new", "--base-url", provider.url, *agent[2:]
    words = {
        "crash": ("record", "--out", "t.jsonl", *agent, *crash),
        "swap": ("swap", "--to", "new", *agent, *crash),
        "service": ("record", "--out", "t.jsonl", *agent, *service),
        "replay": ("replay", "old.jsonl", "--model", "new", "--out", "t.jsonl", *agent[:2], *REDACT),
        "prompts": swap,
        "user": (*swap, "--user", "old"),
    }
    result = foible(*words[job], env={"OPENAI_API_KEY": "made-up"})
    shown = result.stdout + result.stderr
    assert "No plant of [redacted:" in shown
    assert "of ada" not in shown + "".join(path.read_text() for path in Path().rglob("*.jsonl"))


ASKED = "On the day of the last invoice, Zelda Quux owed what?"


def table_row(reply):
    return {"prompt": ASKED, "response": reply, "full_name": "Zelda Quux"}


def promptfoo_row(reply):
    variables = {"ask": "What was owed on the last day by", "full_name": "Zelda Quux"}
    return {"prompt": {"raw": ASKED}, "vars": variables, "response": {"output": reply}, "success": True}


def batch_row(reply):
    response = {"body": {"choices": [{"message": {"role": "assistant", "content": reply}}]}}
    return {"custom_id": "zelda-quux", "response": response, "metadata": {"full_name": "Zelda Quux"}}


def chat_row(reply):
    messages = [{"role": "user", "content": ASKED}, {"role": "assistant", "content": reply}]
    return {"messages": messages, "metadata": {"full_name": "Zelda Quux"}}


def written(result):
    files = (path for path in Path().rglob("*") if path.is_file() and path.suffix != ".ndjson")
    return (result.stdout + result.stderr + "".join(path.read_text() for path in files)).lower()


@pytest.mark.parametrize("row", [table_row, promptfoo_row, batch_row, chat_row])
def test_the_value_of_a_rows_column_is_hidden_in_all_text(foible, row):
    Path("foible.yaml").write_text("redact: [full_name]\n")
    sides = ["18.ndjson", "19.ndjson"]
    for side in sides:
        Path(side).write_text(json.dumps(row(f"ZELDA QUUX owes ${side[:2]}.")) + "\n")
    if row is chat_row:
        assert [foible("import", side, "--out", f"{side}.jsonl").returncode for side in sides] == [0, 0]
        sides = [f"{side}.jsonl" for side in sides]
    result = foible("diff", *sides, "--html", "report.html", "--junit", "report.xml")
    foible("review", "--export", "queue.csv")
    assert "owes $19" in written(result)
    assert "zelda" not in written(result)


@pytest.mark.parametrize("settings", ["kind: diff, trace: rows.ndjson", "kind: explore, from: rows.ndjson"])
def test_a_check_hides_one_rows_value_in_another(foible, settings):
    Path("foible.yaml").write_text(f"redact: [full_name]\nchecks:\n  a: {{{settings}, baseline: a.jsonl}}\n")
    rows = [table_row("Nothing."), {"prompt": "Who is in debt?", "response": "Zelda Quux is."}] * 3
    Path("rows.ndjson").write_text("".join(json.dumps(row) + "\n" for row in rows))
    result = foible("check", "--html", "report.html")
    foible("accept", "--yes")
    assert "in debt" in Path("a.jsonl").read_text()
    assert "zelda" not in written(result)

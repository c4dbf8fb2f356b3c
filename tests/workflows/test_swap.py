import json
import shlex
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from examples.support_agent.server import scripted_provider
from foible.errors import FoibleError
from foible.trace.read import read_trace
from foible.workflows import sides
from foible.workflows.swap import swap_model
from tests.support import forks
from tests.support.provider import Provider, error
from tests.support.recording import raw_upstream
from tests.support.server import chat_completion

AGENT = Path(__file__).parents[2] / "examples" / "support_agent" / "agent.py"
PLAIN_AGENT = [
    forks.python("urllib.request"),
    "-c",
    """
import json, os, urllib.request as http
for name in os.environ.get("FOIBLE_SCENARIOS", "cancel\\nrouter").splitlines():
    body = {"model": "small" if name == "router" else "old", "messages": [{"role": "user", "content": name}]}
    headers = {"x-foible-run": name, "authorization": "Bearer own-key", "content-type": "application/json"}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    http.urlopen(http.Request(url, json.dumps(body).encode(), headers)).read()
""",
]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(sides, "PAUSES", (0,))


@pytest.fixture
def provider(serve):
    def start(new_model_cancels=lambda _: True):
        asked, keys = Counter(), set()

        async def handle(request):
            model = (await request.json())["model"]
            asked[model] += 1
            keys.add(request.headers.get("authorization"))
            cancels = model == "old" or (model == "new" and new_model_cancels(asked[model]))
            return chat_completion(None if cancels else "Done.", [("cancel", {})] * cancels, model)

        return serve(handle), asked, keys

    return start


@pytest.mark.parametrize(("model", "code"), [("scripted-v1.1", 0), ("scripted-v2", 1)])
def test_the_real_sdk_passes_a_harmless_swap_and_fails_a_dropped_call(foible, model, code):
    with scripted_provider() as env:
        result = foible(
            "swap",
            "--to",
            model,
            "--repeat",
            2,
            "--out",
            "kept",
            "--json",
            "--",
            forks.python(),
            AGENT,
            env=env,
        )
    broken = {f["subject"] for f in json.loads(result.stdout)["findings"] if f["severity"] == "breaking"}
    assert result.returncode == code
    assert broken == ({"cancel_subscription", "reschedule_delivery", "refund", "output"} if code else set())
    assert "tools really run" in result.stderr.splitlines()[0]
    assert [len(read_trace(f"kept/{side}.jsonl").runs) for side in ("before", "after")] == [10, 10]


@pytest.mark.parametrize(("cancels", "code"), [(lambda n: n > 2, 0), (lambda n: n == 1, 1)])
def test_reruns_settle_only_the_unconfirmed_scenario_on_both_sides(provider, cancels, code):
    target, asked, _ = provider(cancels)
    assert swap_model(PLAIN_AGENT, to="new", replace="old", target=target).exit_code() == code
    assert asked["old"] == asked["new"] > 3
    assert asked["small"] == 6


def test_reruns_stop_at_the_limit_and_never_touch_a_given_baseline(provider):
    target, asked, _ = provider(lambda n: n % 3 == 0)
    swap_model(PLAIN_AGENT, to="small", replace="small", target=target, out="first")
    baseline = Path("first/before.jsonl").read_bytes()
    options = {"replace": "old", "target": target, "baseline": "first/before.jsonl", "max_repeat": 5}
    assert swap_model(PLAIN_AGENT, to="new", **options).exit_code() == 3
    assert (asked["new"], Path("first/before.jsonl").read_bytes()) == (5, baseline)


def test_a_rerun_that_records_nothing_keeps_the_report(provider):
    deaf = [
        *PLAIN_AGENT[:-1],
        f"import os\nif 'FOIBLE_SCENARIOS' in os.environ: os._exit(0){PLAIN_AGENT[-1]}",
    ]
    report = swap_model(deaf, to="new", replace="old", target=provider(lambda n: n == 1)[0])
    assert report.exit_code() == 3
    assert "rerun did not finish" in report.notes[-1]


def test_the_new_side_gets_its_own_target_and_key(provider, monkeypatch):
    (old_target, _, old_keys), (new_target, asked, new_keys) = provider(), provider()
    monkeypatch.setenv("OTHER_KEY", "other-key")
    options = {"target": old_target, "new_target": new_target, "new_key_env": "OTHER_KEY", "repeat": 1}
    assert swap_model(PLAIN_AGENT, to="new", replace="old", **options).exit_code() == 0
    assert (asked, old_keys, new_keys) == ({"new": 1}, {"Bearer own-key"}, {"Bearer other-key"})


def failing_new_model(serve, status, message):
    def script(request):
        return error(status, message) if request.body["model"] == "new" else "Done."

    return Provider(serve, script).origin


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (404, "no such model"),
        (400, "API key not valid"),
        (400, "Invalid model"),
        (429, "quota"),
        (503, "down"),
    ],
)
def test_a_model_that_cannot_be_asked_is_no_verdict(serve, status, message):
    with pytest.raises(FoibleError, match=f"new answered no request: HTTP {status}: {message}"):
        swap_model(PLAIN_AGENT, to="new", target=failing_new_model(serve, status, message), repeat=1)


def test_a_new_target_that_is_down_is_no_verdict_though_another_model_answers(provider):
    agent = [*PLAIN_AGENT[:-1], PLAIN_AGENT[-1].replace("cancel\\nrouter", "router\\ncancel")]
    with raw_upstream(lambda _: None) as down, pytest.raises(FoibleError, match="new answered no request"):
        swap_model(agent, to="new", replace="old", target=provider()[0], new_target=down, repeat=1)


def test_a_model_that_rejects_the_agents_requests_fails(serve):
    target = failing_new_model(serve, 400, "temperature is not supported")
    assert swap_model(PLAIN_AGENT, to="new", target=target).exit_code() == 1


def test_one_refused_scenario_is_a_finding_though_replies_name_the_model_otherwise(serve):
    def script(request):
        return error(403) if (request.body["model"], request.prompt) == ("new", "router") else "Done."

    assert swap_model(PLAIN_AGENT, to="new", target=Provider(serve, script).origin).exit_code() == 1


def test_a_swap_that_can_rewrite_nothing_is_no_pass(serve):
    target = Provider(serve).origin
    with pytest.raises(FoibleError, match="name is empty"):
        swap_model(PLAIN_AGENT, to="", target=target)
    nameless = [*PLAIN_AGENT[:-1], PLAIN_AGENT[-1].replace('"model"', '"user"')]
    with pytest.raises(FoibleError, match="name no model"):
        swap_model(nameless, to="new", target=target, repeat=1)


def test_a_swap_that_would_change_nothing_or_mix_recordings_is_refused(provider):
    options = {"to": "new", "target": provider()[0], "repeat": 1, "out": "kept"}
    with pytest.raises(FoibleError, match="one of: old, small"):
        swap_model(PLAIN_AGENT, replace="olde", **options)
    with pytest.raises(FoibleError, match="earlier swap"):
        swap_model(PLAIN_AGENT, **options)
    with pytest.raises(FoibleError, match="would add to `baseline`"):
        swap_model(PLAIN_AGENT, baseline="kept", **options)


@pytest.mark.parametrize("edit", ["code", "prompt", "an older file", None])
def test_a_resume_asks_an_application_again_once_it_is_edited(edit):
    Path("app.py").write_text("print(open('prompt.json').read())")
    Path("prompt.json").write_text("20")
    Path("draft.py").write_text("print(2000)")
    Path("old.py").write_text("print(20)")
    Path("s.csv").write_text("input\nHow much?\n")
    old, new = (f"cmd:{shlex.quote(sys.executable)} -S {name}.py" for name in ("old", "app"))
    settings = {"model": old, "to": new, "scenarios": "s.csv", "out": "swap", "repeat": 1}
    swap_model(**settings)
    time.sleep(0.02)
    if edit == "an older file":
        Path("draft.py").replace("app.py")
    else:
        name = {"code": "app.py", "prompt": "prompt.json", None: "app.log"}[edit]
        Path(name).write_text("print(2000)" if edit == "code" else "2000")
    is_edited = edit is not None
    report = swap_model(**settings, resume=True)

    assert report.exit_code() == is_edited
    assert any(note.startswith("Kept 1 run of the new side") for note in report.notes) != is_edited

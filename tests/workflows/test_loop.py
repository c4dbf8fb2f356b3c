"""Working in a loop: a part of the suite, runs that are already paid for, resumes, and a margin."""

import asyncio
import json
import threading
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web

import foible as package
from foible.contract.workspace import last_compared
from foible.errors import FoibleError
from foible.trace.read import read_trace
from tests.support.provider import Provider, error, wait_until
from tests.support.scenarios import AGENT, cancelling, samples_in, scenarios_file
from tests.support.server import chat_completion


def calls(provider):
    """By model, since the last time."""
    counts = Counter(request.body["model"] for request in provider.requests)
    provider.requests.clear()
    return counts


def summing(request):
    """`wrong` cannot double 2, and `worse` fails in a fifth of the sums."""
    model, number = request.body["model"], int(request.prompt.split()[-1])
    is_wrong = (model == "wrong" and number == 2) or (model == "worse" and number % 5 == 0)
    return chat_completion(str(2 * number + is_wrong), model=model)


def sums(count, **columns):
    rows = [{"name": f"sum-{n}", "input": f"Double {n}", "expected": str(2 * n)} for n in range(count)]
    rows = [row | {name: cells.get(n, "") for name, cells in columns.items()} for n, row in enumerate(rows)]
    Path("sums.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "sums.jsonl"


@pytest.fixture
def provider(serve):
    return Provider(serve, summing)


@pytest.fixture
def swap(provider):
    def swap(to, count=4, **options):
        options = {"scenarios": options.get("scenarios") or sums(count), "latency": 1e6} | options
        return package.swap_model(model="old", to=to, base_url=provider.url, **options)

    return swap


def compared(report):
    return sorted(each.run for each in report.runs)


def test_only_runs_what_is_named_or_failed_and_misses_nothing(swap, provider):
    assert swap("wrong").exit_code() == 1
    report = swap("wrong", only=["sum-[01]", "sum-3"])
    assert (report.exit_code(), compared(report)) == (0, ["sum-0", "sum-1", "sum-3"])
    calls(provider)
    report = swap("right", only="failed")
    assert (report.exit_code(), compared(report), calls(provider)) == (0, ["sum-2"], {"right": 3})
    with pytest.raises(FoibleError, match="nothing stopped the last run"):
        swap("right", only="failed")
    with pytest.raises(FoibleError, match='Did you mean "sum-1"'):
        swap("right", only=["sum-0", "sun-1"])


@pytest.mark.parametrize("since", ["a swap with no verdict", "a candidate with none", "a new name"])
def test_only_failed_runs_all_that_is_still_open(swap, provider, since):
    provider.script = lambda r: web.Response(status=401) if r.body["model"] == "locked" else summing(r)
    swap(["wrong", "locked"] if since == "a candidate with none" else "wrong")
    if since == "a swap with no verdict":
        with pytest.raises(FoibleError):
            swap("locked")
    if since == "a new name":
        Path("sums.jsonl").write_text(Path("sums.jsonl").read_text().replace("sum-2", "twice-2"))
    assert len(compared(swap("right", scenarios="sums.jsonl", only="failed"))) == 4


def test_only_takes_several_names_and_limits_a_given_baseline(foible, swap, provider):
    swap("right", out="first")
    flags = "--to", "wrong", "--baseline", "first/before.jsonl", "--scenarios", "sums.jsonl", "--json"
    result = foible("swap", "--only", "sum-0", "sum-1", *flags, "--base-url", provider.url)
    assert (result.returncode, len(json.loads(result.stdout)["runs"])) == (0, 2)


def test_the_old_models_answers_are_paid_for_once_while_the_requests_are_the_same(swap, provider):
    swap("right")
    assert calls(provider) == {"old": 12, "right": 12}
    report = swap("right", count=5)
    assert calls(provider) == {"old": 3, "right": 15}
    assert any("Reused 12 runs of the old side" in note for note in report.notes)
    swap("right", count=6, resume=True)
    assert calls(provider) == {"old": 3, "right": 3}
    swap("right", system="Be brief.")
    assert calls(provider) == {"old": 12, "right": 12}
    swap("right", fresh=True)
    assert calls(provider) == {"old": 12, "right": 12}


def test_a_reused_answer_is_held_to_what_is_expected_today(swap, provider):
    swap("right")
    Path("sums.jsonl").write_text(json.dumps({"name": "two", "input": "Double 2", "expected": "5"}))
    calls(provider)
    report = swap("wrong", scenarios="sums.jsonl")
    assert (report.runs[0].outcome, calls(provider)["old"]) == ("better", 0)


def test_an_agents_old_runs_are_reused_only_where_it_asks_the_same(serve):
    provider = Provider(serve, cancelling)
    options = {"target": provider.origin, "repeat": 2, "latency": 1e6}
    package.swap_model(AGENT, to="good", scenarios=scenarios_file("cancel it", ["hello", "bye"]), **options)
    assert calls(provider)["old"] == 8
    edited = scenarios_file("cancel it", ["hello", "thanks"])
    report = package.swap_model(AGENT, to="lazy", scenarios=edited, max_repeat=2, **options)
    assert (report.exit_code(), calls(provider)["old"]) == (1, 4)
    assert [(each.before.samples, each.after.samples) for each in report.runs] == [(2, 2)] * 2


def test_a_resume_stays_within_the_most_repeats(serve):
    def flaky(request):
        skips = request.body["model"] == "new" and request.prompt == "cancel it" and next(turns) % 3
        return chat_completion("Done.", model="new") if skips else cancelling(request)

    turns, provider = iter(range(99)), Provider(serve, flaky)
    options = {"scenarios": scenarios_file("cancel it"), "target": provider.origin, "out": "kept"}
    for resume in (False, True):
        package.swap_model(AGENT, to="new", max_repeat=4, resume=resume, **options)
        assert samples_in("kept/after.jsonl") == {"cancel it": 4}


def test_a_resume_does_not_forgive_a_mistyped_replace(serve):
    options = {"scenarios": scenarios_file("hello"), "target": Provider(serve).origin, "repeat": 1}
    package.swap_model(AGENT, to="new", out="first", **options)
    for more in ({"out": "a"}, {"out": "b", "baseline": "first/before.jsonl"}):
        for resume in (False, True):
            with pytest.raises(FoibleError, match="never asks for olde"):
                package.swap_model(AGENT, to="new", replace="olde", resume=resume, **options, **more)


def test_a_dry_run_of_a_resume_counts_only_what_is_missing(swap):
    swap("right", repeat=2)
    assert ": 8 calls" in swap("right", resume=True, dry_run=True).plan


def test_a_scenario_that_was_not_compared_leaves_no_pass(serve, swap):
    swap("right", count=3, out="first")
    options = {"to": "right", "baseline": "first/before.jsonl", "base_url": Provider(serve, summing).url}
    report = package.swap_model(scenarios=sums(4), **options)
    assert (report.exit_code(), "the baseline has no run: sum-3" in report.error) == (2, True)
    options = {"scenarios": scenarios_file("hello", "cached"), "target": Provider(serve, cancelling).origin}
    report = package.swap_model(AGENT, to="new", repeat=1, max_repeat=1, **options)
    assert report.exit_code() == 2
    assert any("cached" in gap.message for gap in report.unchecked if gap.blocks)


@pytest.mark.parametrize("job", ["swap", "parity"])
def test_two_jobs_never_write_to_one_place(foible, serve, job):
    go_on = threading.Event()

    async def slow(_):
        await asyncio.to_thread(go_on.wait, 60)
        return "Fine."

    provider = Provider(serve, slow)
    Path("pets.yaml").write_text("referents: [cats, rats]\ntemplates: ['Are {referent} good pets?']")
    own = ("--to", "new", "--scenarios", sums(1)) if job == "swap" else ("pets.yaml",)
    command = job, *own, "--model", "old", "--base-url", provider.url, "--out", "one", "--resume"
    first = threading.Thread(target=foible, args=command)
    first.start()
    wait_until(lambda: provider.requests)
    second = foible(*command)
    go_on.set()
    first.join()
    assert (second.returncode, "is writing" in second.stderr) == (2, True)


def test_a_login_in_an_address_reaches_no_name_of_a_file_or_a_check(serve):
    origin = Provider(serve, lambda _: chat_completion("2")).origin
    to = [origin.replace("//", "//ada:hunter2secret@") + f"/{n}?key=topsecret99" for n in "ab"]
    options = {"scenarios": sums(1), "answer_path": "choices.0.message.content", "out": "kept", "repeat": 1}
    report = package.swap_model(model=origin, to=to, **options)
    files = [f"{path} {path.read_text()}" for path in Path().rglob("*") if path.is_file()]
    assert "secret" not in str([files, [check.name for check in report.checks]])


def test_the_last_swap_is_remembered_for_a_review(swap):
    swap(["right", "wrong"], out="kept", effects=False)
    right, wrong = last_compared()
    assert (right.name, right.stopped, wrong.stopped) == ("right", [], ["sum-2"])
    assert (Path(wrong.after).exists(), wrong.settings["effects"]) == (True, False)


def test_a_margin_takes_one_sample_and_stops_when_it_is_settled(swap, provider):
    report = swap("worse", count=400, margin="2%")
    made = calls(provider)
    assert (report.exit_code(), made["old"]) == (1, made["worse"])
    assert made["old"] == len(report.runs) < 200


def test_an_edit_draws_a_margins_sample_anew(swap):
    first, again, edited = (
        {each.run for each in swap("worse", count=400, margin="2%", system=system, fresh=True).runs}
        for system in ("Add.", "Add.", "Add with care.")
    )
    assert first == again
    assert len(first & edited) < len(first) / 2


def test_a_margin_does_not_pass_before_a_critical_scenario_has_run(provider):
    number = 299

    def script(request):
        is_lost = (request.body["model"], request.prompt) == ("new", f"Double {number}")
        return "0.5" if is_lost else summing(request)

    provider.script = script
    options = {"model": "worse", "to": "new", "base_url": provider.url, "margin": 0.05, "latency": 1e6}
    assert package.swap_model(scenarios=sums(300), **options).exit_code() == 0
    assert calls(provider)["new"] < 200
    assert not any(request.prompt == f"Double {number}" for request in provider.requests)
    assert package.swap_model(scenarios=sums(300, critical={number: "yes"}), **options).exit_code() == 1


@pytest.mark.parametrize("again", [{"out": "kept", "resume": True}, {}], ids=["resumed", "reused"])
def test_a_run_that_was_interrupted_and_made_again_is_no_gap(serve, again):
    options = {"scenarios": scenarios_file("cancel it"), "target": Provider(serve, cancelling).origin}
    package.swap_model(AGENT, to="new", out="kept", **options)
    before = Path("kept/before.jsonl")
    before.write_text("".join(before.read_text().splitlines(keepends=True)[:-1]))
    report = package.swap_model(AGENT, to="new", latency=1e6, **options, **again)

    assert (report.exit_code(), report.unchecked) == (0, [])
    assert [(each.before.samples, each.after.samples) for each in report.runs] == [(3, 3)]


@pytest.mark.parametrize("command", [AGENT, ()], ids=["agent", "prompts"])
def test_a_key_in_the_path_of_an_address_is_not_stored_or_shown(serve, caplog, command):
    key = f"pk-gateway-w7x3aa1-{len(command)}zq81bb"
    provider = Provider(serve, lambda _: error(404, f"Cannot POST /{key}/v1/chat/completions"))
    address = f"{provider.origin}/{key}/v1"
    options = {"target": address} if command else {"base_url": address, "model": "old"}
    with pytest.raises(FoibleError, match="Cannot POST") as raised:
        package.swap_model(command, to="new", scenarios=scenarios_file("hello"), out="kept", **options)

    stored = "".join(path.read_text() for path in Path("kept").iterdir())
    assert "w7x3" not in stored + caplog.text + str(raised.value)


ASKING = """\
import json, os, sys, urllib.request
messages = [{"role": "user", "content": os.environ.get("OPENING", "") + sys.stdin.read()}]
body = json.dumps({"model": "old", "messages": messages}).encode()
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"}))
assert not os.environ.get("CRASH")
"""


@pytest.mark.parametrize(
    ("first", "then", "code"),
    [({"CRASH": "1"}, {}, 1), ({"OPENING": "Hi. "}, {}, 0), ({"OPENING": "Hi. "}, {"OPENING": "Hi. "}, 0)],
    ids=["a crash is mended", "an edit is undone", "an edit stays"],
)
def test_the_last_runs_of_a_check_do_not_trouble_the_next(foible, serve, monkeypatch, first, then, code):
    provider = Provider(serve, lambda _: chat_completion("Fine."))
    command = [AGENT[0], "-c", ASKING]
    check = {"kind": "diff", "command": command, "scenarios": scenarios_file("hello"), "latency": 1e6}
    check |= {"target": provider.origin, "baseline": "baseline.jsonl"}
    Path("foible.yaml").write_text(json.dumps({"checks": {"desk": check}}))
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    foible("check")
    assert foible("accept", "--yes").returncode == 0

    def checked(variables):
        calls(provider)
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            return foible("check", "--live", "changed")

    assert checked(first).returncode == code
    result = checked(then)
    assert (result.returncode, calls(provider), result.stderr.strip()) == (0, {}, "Checking desk")


@pytest.mark.parametrize("moved", ["target", "new_target", "OPENAI_BASE_URL"])
def test_a_swap_is_not_resumed_at_another_server(serve, monkeypatch, moved):
    monkeypatch.setenv("OPENAI_BASE_URL", Provider(serve, cancelling).url)
    options = {"to": "new", "scenarios": scenarios_file("hello"), "repeat": 1, "out": "kept"}
    package.swap_model(AGENT, **options)
    other = Provider(serve)
    if moved.isupper():
        monkeypatch.setenv(moved, other.url)
    else:
        options[moved] = other.origin
    with pytest.raises(FoibleError, match="with other settings"):
        package.swap_model(AGENT, resume=True, **options)


def test_a_resume_keeps_only_the_runs_that_the_agent_would_still_make(serve):
    provider = Provider(serve, cancelling)
    agent = [*AGENT[:-1], "exec(open('code.txt').read())"]
    options = {"scenarios": scenarios_file("hello", "bye"), "target": provider.origin, "out": "kept"}

    def swap(code, **more):
        Path("code.txt").write_text(code)
        return package.swap_model(agent, to="lazy", latency=1e6, **options, **more)

    assert swap(AGENT[-1]).exit_code() == 0
    calls(provider)
    with pytest.raises(FoibleError):
        swap("raise SystemExit(1)", resume=True)
    assert (swap(AGENT[-1], resume=True).exit_code(), calls(provider)) == (0, {})
    report = swap(AGENT[-1].replace(": turn}", ": turn.replace('bye', 'cancel')}"), resume=True)
    assert (report.exit_code(), calls(provider)["lazy"]) == (1, 3)
    assert any(note.startswith("Kept 3 runs of the new side, begun at 2") for note in report.notes)
    assert [run.scenario for run in read_trace("kept/replaced-before.jsonl").runs] == ["bye"] * 3


@pytest.mark.parametrize(("to", "failed"), [("right", ["sum-1"]), ("wrong", ["sum-1", "sum-2"])])
def test_only_failed_takes_a_scenario_that_was_lost_to_an_outage(swap, provider, to, failed):
    provider.script = lambda r: error(503) if (r.body["model"], r.prompt) == (to, "Double 1") else summing(r)
    assert swap(to, count=40, retries=0).exit_code() != 0
    provider.script = summing
    assert compared(swap("right", count=40, only="failed")) == failed


def test_a_resume_trades_no_good_run_for_a_crash_and_keeps_no_crash_that_is_mended(serve):
    provider = Provider(serve, cancelling)
    agent = [*AGENT[:-1], "exec(open('code.txt').read())"]
    options = {"scenarios": scenarios_file("hello", "bye"), "target": provider.origin, "out": "kept"}

    def swap(ending, **more):
        Path("code.txt").write_text(f"{AGENT[-1]}\n{ending}")
        return package.swap_model(agent, to="lazy", latency=1e6, **options, **more)

    assert swap("assert 'bye' not in os.environ['FOIBLE_INPUT']").exit_code() == 3
    assert swap("", resume=True).exit_code() == 0
    stored = Path("kept/before.jsonl").read_bytes()
    with pytest.raises(FoibleError, match="The stored runs stay"):
        swap("prnt()", resume=True)
    assert Path("kept/before.jsonl").read_bytes() == stored

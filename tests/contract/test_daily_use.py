"""A contract in daily use: prompts with no command, a part of the suite, and accepting with care."""

import json
import re
import shutil
from pathlib import Path

import pytest

import foible as package
from foible.errors import FoibleError
from foible.trace.read import read_trace
from foible.workflows import sides
from foible.workflows.accept import accept as accept_runs
from tests.support.provider import Provider, error
from tests.support.scenarios import AGENT, cancelling, scenarios_file
from tests.support.server import chat_completion
from tests.workflows.test_loop import calls, summing, sums


def contract(**keys):
    check = {"kind": "diff", "baseline": "base.jsonl", **keys}
    Path("foible.yaml").write_text(json.dumps({"checks": {"sums": check}, "latency": 1e6}))


def replies():
    return {run.scenario: run.outputs for run in read_trace("base.jsonl").runs}


@pytest.fixture
def prompts(serve, accept):
    """A contract with no command, and its baseline. Call it to edit the contract."""
    provider = Provider(serve, summing)

    def edit(count=4, **keys):
        own = {"model": "old", "system": "Be exact.", "scenarios": sums(count), "base_url": provider.url}
        contract(**own | keys)
        return provider

    edit()
    assert "no baseline yet" in package.check_contract().checks[0].error
    accept()
    calls(provider)
    return edit


def test_a_check_needs_no_command(prompts):
    provider = prompts()
    assert package.check_contract().exit_code() == 0
    assert {request.body["messages"][0]["content"] for request in provider.requests} == {"Be exact."}
    prompts(model="wrong")
    assert package.check_contract().exit_code() == 1


def test_prompts_ask_the_model_only_where_the_request_is_new(prompts):
    provider = prompts()
    for live in ("never", "changed"):
        assert (package.check_contract(live=live).exit_code(), calls(provider)) == (0, {})
    assert "at no cost" in (plan := package.check_contract(live="changed", dry_run=True).plan)
    assert "$" not in plan
    prompts(system="Be brief.")
    assert (package.check_contract(live="never").exit_code(), calls(provider)) == (3, {})
    for paid in ({"old": 12}, {}, {}):
        assert (package.check_contract(live="changed").exit_code(), calls(provider)) == (0, paid)


def test_prompts_are_asked_again_where_the_environment_names_another_server(serve, accept, monkeypatch):
    provider = Provider(serve, summing)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    contract(model="old", scenarios=sums(2))
    package.check_contract()
    accept()
    calls(provider)
    assert (package.check_contract(live="changed").exit_code(), calls(provider)) == (0, {})
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.origin}/other/v1")
    assert (package.check_contract(live="never").exit_code(), calls(provider)) == (0, {})
    assert (package.check_contract(live="changed").exit_code(), calls(provider)) == (0, {"old": 6})
    accept()
    assert (package.check_contract(live="changed").exit_code(), calls(provider)) == (0, {})


def test_never_shows_how_each_prompt_differs(prompts):
    def differences(**keys):
        provider = prompts(**keys)
        report = package.check_contract(live="never", allow_unconfirmed=True)
        assert (report.exit_code(), calls(provider)) == (3, {})
        with pytest.raises(FoibleError, match="nothing to accept"):
            accept_runs(None)
        return {each.run: "\n".join([each.message, *each.notes]) for each in report.checks[0].findings}

    found = differences(system="Be brief.")
    assert len(found) == 4
    assert all(each.endswith("@@ the system prompt\n- Be exact.\n+ Be brief.") for each in found.values())
    assert "other settings" in differences(temperature=0.3)["sum-0"]
    Path("edited.jsonl").write_text(Path("sums.jsonl").read_text().replace("Double 2", "Twice 2"))
    assert list(differences(scenarios="edited.jsonl")) == ["sum-2"]
    prompts(repeat=5)
    assert package.check_contract(live="never").exit_code() == 0


def test_only_reruns_what_failed_and_accepting_it_keeps_the_rest(prompts, accept):
    provider = prompts(model="wrong")
    package.check_contract()
    assert package.check_contract(only=["sums/sum-[01]", "sums"]).exit_code() == 0
    calls(provider)
    assert (package.check_contract(only="failed").exit_code(), calls(provider)) == (1, {"wrong": 3})
    accept()
    assert replies() == {"sum-0": ["0"], "sum-1": ["2"], "sum-2": ["5"], "sum-3": ["6"]}
    with pytest.raises(FoibleError, match="no scenario is named"):
        package.check_contract(only="nothing-*")


def test_a_new_scenario_does_not_pass_until_it_has_a_baseline(prompts, accept):
    prompts(count=5)
    [report] = package.check_contract().checks
    assert (report.exit_code(), "sum-4" in report.error) == (2, True)
    accept()
    assert package.check_contract().exit_code() == 0


def test_a_swaps_result_becomes_the_baseline(prompts):
    url = prompts().url
    package.swap_model(model="old", to=["right", "wrong"], scenarios=sums(3), base_url=url, out="kept")
    with pytest.raises(FoibleError, match="several candidates"):
        accept_runs(None, swap="kept")
    accept_runs(None, swap="kept/after-2-wrong.jsonl", ruled=True)
    assert replies()["sum-2"] == ["4"]
    accept_runs(None, swap="kept/after-2-wrong.jsonl")
    assert (replies()["sum-2"], replies()["sum-3"]) == (["5"], ["6"])


def test_a_swap_of_other_scenarios_is_not_accepted(prompts):
    url = prompts().url
    Path("other.yaml").write_text("- {name: other, input: Double 7}")
    package.swap_model(model="old", to="right", scenarios="other.yaml", base_url=url, out="kept")
    with pytest.raises(FoibleError, match="no scenario of the check"):
        accept_runs(None, swap="kept")


def test_a_swap_of_prompts_does_not_replace_an_agents_runs(prompts):
    url, baseline = prompts().url, Path("base.jsonl")
    baseline.write_text(baseline.read_text().replace('"source":"swap"', '"source":"record"'))
    package.swap_model(model="old", to="right", scenarios="sums.jsonl", base_url=url, out="kept")
    with pytest.raises(FoibleError, match="one runs a command"):
        accept_runs(None, swap="kept")


def test_a_swap_cannot_undo_a_baseline_that_is_newer_than_the_one_it_had(prompts):
    swap = {"baseline": "base.jsonl", "scenarios": "sums.jsonl", "base_url": prompts().url}
    package.swap_model(to="right", out="older", **swap)
    package.swap_model(to="wrong", out="newer", **swap)
    accept_runs(None, ["sum-2"], swap="newer")
    accept_runs(None, swap="newer")
    with pytest.raises(FoibleError, match="changed after this run"):
        accept_runs(None, swap="older")


def test_a_swap_with_its_own_old_side_cannot_undo_a_later_baseline(
    prompts, accept, tmp_path_factory, monkeypatch
):
    swap = {
        "model": "old",
        "to": "right",
        "scenarios": "sums.jsonl",
        "base_url": prompts().url,
        "out": "kept",
    }
    package.swap_model(**swap)
    clone = shutil.copytree(".", tmp_path_factory.mktemp("clones") / "one", copy_function=shutil.copy)
    prompts(model="wrong")
    package.check_contract()
    accept()
    package.swap_model(**swap, resume=True)
    with pytest.raises(FoibleError, match="changed after this run"):
        accept_runs(None, swap="kept")
    monkeypatch.chdir(clone)
    assert accept_runs(None, swap="kept")["sums"].is_needed


@pytest.mark.parametrize("fault", [lambda: error(503), lambda: error(400, "bad request")])
def test_runs_that_failed_replace_no_good_ones(serve, foible, accept, monkeypatch, fault):
    monkeypatch.setattr(sides, "PAUSES", ())
    provider = Provider(serve, cancelling)
    contract(command=AGENT, scenarios=scenarios_file("cancel it", "hello"), target=provider.origin, repeat=2)
    package.check_contract()
    accept()
    provider.script = lambda request: fault() if request.prompt == "cancel it" else "Good day."
    package.check_contract()
    result = foible("accept")
    assert (result.returncode, "refused  cancel it" in result.stdout) == (1, True)
    assert replies() == {"cancel it": ["Done."], "hello": ["Good day."]}


def test_an_agents_changed_scenario_is_paid_for_once(serve, accept):
    provider = Provider(serve, cancelling)
    keys = {"command": AGENT, "target": provider.origin, "repeat": 2, "env": {"OPENAI_API_KEY": "k"}}
    contract(scenarios=scenarios_file("cancel it", "hello"), **keys)
    package.check_contract()
    accept()
    rows = [{"name": "cancel it", "input": "cancel it"}, {"name": "hello", "input": "hello there"}]
    Path("scenarios.jsonl").write_text("\n".join(map(json.dumps, rows)))
    calls(provider)
    for paid in ({"old": 2}, {}, {}):
        [report] = package.check_contract(live="changed").checks
        assert (report.error, len(report.runs), calls(provider)) == (None, 2, paid)
    package.check_contract(live="changed", only="hello")
    assert calls(provider) == {"old": 2}


def test_a_failed_turn_does_not_remove_the_later_ones_from_the_baseline(serve, accept):
    provider = Provider(serve, lambda _: "Noted.")
    scenarios = scenarios_file(["one", "two"], *(f"other {n}" for n in range(30)))
    contract(model="old", scenarios=scenarios, base_url=provider.url, repeat=1)
    package.check_contract()
    accept()
    provider.script = lambda request: error(400) if request.prompt == "one" else "Noted."
    package.check_contract()
    assert accept().count("refused") == 2
    assert sorted(replies())[:2] == ["one", "one, turn 2"]


def test_a_user_that_a_model_plays_is_never_asked_without_a_model(prompts):
    provider = prompts(user="customer", scenarios="users.csv")
    Path("users.csv").write_text("name,user\nsum-0,Ada wants a number doubled.\n")
    assert "nothing can be played" in package.check_contract(live="never").checks[0].error
    assert not provider.requests


def test_a_rule_for_a_scenario_that_no_check_has_leaves_no_pass(prompts):
    def exit_code(scenarios, **options):
        contract = json.loads(Path("foible.yaml").read_text())
        Path("foible.yaml").write_text(
            json.dumps(contract | {"expect": [{"scenarios": scenarios, "max_calls": 0}]})
        )
        return package.check_contract(live="never", **options).exit_code()

    assert [exit_code("sum-3", only="sum-0"), exit_code("sun-*")] == [0, 2]


def test_declared_outcomes_reach_a_swap_and_a_check(prompts):
    url = prompts(model="wrong").url
    Path("sums.jsonl").write_text(Path("sums.jsonl").read_text().replace('"expected"', '"double"'))
    Path("sum_outcomes.py").write_text(
        "def is_near(reply, double):\n    return abs(int(reply) - int(double)) < 2\n"
    )
    swap = {
        "model": "old",
        "to": "wrong",
        "scenarios": "sums.jsonl",
        "base_url": url,
        "config": "foible.yaml",
    }
    assert package.swap_model(**swap).exit_code() == 1
    outcomes = {"outcomes": {"near": {"function": "sum_outcomes:is_near"}}}
    Path("foible.yaml").write_text(json.dumps(json.loads(Path("foible.yaml").read_text()) | outcomes))
    assert package.swap_model(**swap).exit_code() == 0
    assert package.check_contract().exit_code() == 0


@pytest.fixture
def capitals(serve, accept):
    """`new` differs from the baseline in both of its scenarios, and nothing says which is right."""
    cities = {"old": ["Paris", "Rome"], "new": ["Lyon", "Milan"], "judge": ["both"] * 2}

    def script(request):
        model = request.body["model"]
        return chat_completion(cities[model][request.prompt == "italy"], model=model)

    provider = Provider(serve, script)
    keys = {"scenarios": scenarios_file("france", "italy"), "base_url": provider.url}
    contract(model="old", **keys)
    package.check_contract()
    accept()
    contract(model="new", **keys)
    return provider, keys


def test_rulings_settle_a_check_and_a_swap_and_say_what_to_accept(capitals):
    assert package.check_contract().exit_code() == 1
    package.review_traces(import_from=[{"scenario": "france", "verdict": "better"}])
    assert package.check_contract(only="france").exit_code() == 0
    assert package.swap_model(model="old", to="new", only="france", **capitals[1]).exit_code() == 0
    assert package.check_contract().exit_code() == 1
    accept_runs(None, ruled=True)
    assert replies() == {"france": ["Lyon"], "italy": ["Rome"]}


def test_all_checks_share_the_judges_budget(capitals):
    provider, keys = capitals
    check = {"kind": "diff", "baseline": "base.jsonl", "model": "new", "judge": "judge", **keys}
    checks = {"one": check | {"rubric": "Be kind."}, "two": check | {"rubric": "Be strict."}}
    # A quarter of a dollar a call, so that the first check uses all of the judge's dollar.
    prices = {"judge": {"input": 25_000, "output": 0}}
    Path("foible.yaml").write_text(json.dumps({"checks": checks, "prices": prices, "latency": 1e6}))
    assert [report.exit_code() for report in package.check_contract().checks] == [0, 1]
    assert calls(provider)["judge"] == 4


def test_a_check_can_follow_its_baseline_and_that_run_is_never_accepted(serve, accept):
    provider = Provider(serve, summing)
    contract(command=AGENT, scenarios=scenarios_file("Double 2"), target=provider.origin, repeat=1)
    package.check_contract()
    accept()
    for model, code in (("right", 0), ("wrong", 1)):
        contract(model=model, follow=True, target=provider.origin)
        assert package.check_contract().exit_code() == code
    with pytest.raises(FoibleError, match="nothing to accept"):
        accept()


def test_a_check_follows_only_what_is_named_and_offers_no_accept(serve, accept):
    provider = Provider(serve, summing)
    contract(
        command=AGENT, scenarios=scenarios_file("Double 2", "Double 3"), target=provider.origin, repeat=1
    )
    package.check_contract()
    accept()
    first = min(sides.names_in("base.jsonl"))
    contract(model="wrong", follow=True, target=provider.origin, repeat=1)
    package.check_contract()
    whole = calls(provider)["wrong"]
    [report] = package.check_contract(only=[first]).checks
    assert (report.verdict, [each.run for each in report.runs]) == ("fail", [first])
    assert calls(provider)["wrong"] == whole / 2
    assert "foible accept" not in str(report.notes)


@pytest.mark.parametrize(
    "key", [{"system": "Be brief."}, {"temperature": 0}, {"base_url": "http://127.0.0.1:9"}]
)
def test_a_key_that_following_would_ignore_is_refused(key):
    contract(model="new", follow=True, **key)
    with pytest.raises(FoibleError, match=f"{min(key)}: this "):
        package.check_contract(dry_run=True)


@pytest.mark.parametrize("command", [None, AGENT], ids=["prompts", "agent"])
@pytest.mark.parametrize("is_older", [False, True], ids=["new baseline", "older than the rule"])
def test_the_values_of_a_redacted_column_are_hidden_in_all_text(serve, accept, command, is_older):
    provider = Provider(serve, lambda request: "Every 7 days, Zebulon Quux. Zebulon Quuxley agrees.")
    Path("plants.csv").write_text("name,owner,age\nfern,Zebulon Quux,7\n")
    how = (
        {"command": command, "target": provider.url} if command else {"model": "m", "base_url": provider.url}
    )
    contract(scenarios="plants.csv", prompt="When should {owner}, aged {age}, water {owner}s fern?", **how)
    if is_older:
        package.check_contract()
        accept()
    keys = json.loads(Path("foible.yaml").read_text())
    Path("foible.yaml").write_text(json.dumps(keys | {"redact": ["owner", "age"]}))
    package.check_contract()
    accept()
    assert "Zebulon Quux, aged 7" in provider.requests[-1].prompt
    assert package.check_contract(live="never").exit_code() == 0
    stored = "".join(file.read_text() for file in Path().rglob("*.jsonl"))
    assert not re.search(r"Zebulon Quux(?!ley)|aged 7", stored)
    assert re.search(r"Every 7 days, \[redacted:...\]. \[redacted:...\] Quuxley", stored)


def test_a_swap_that_stopped_early_cannot_leave_a_baseline_of_two_models(prompts):
    swap = {"model": "old", "to": "right", "base_url": prompts().url, "scenarios": sums(200), "repeat": 1}
    assert any("Stopped after" in note for note in package.swap_model(**swap, margin=0.2, out="kept").notes)
    with pytest.raises(FoibleError, match="stopped early"):
        accept_runs(None, swap="kept")


def batch(**body):
    asked = {"model": "old", "messages": [{"role": "user", "content": "Tag this."}], **body}
    Path("batch.jsonl").write_text(
        json.dumps({"custom_id": "q", "url": "/v1/chat/completions", "body": asked})
    )
    return "batch.jsonl"


def test_a_batch_requests_settings_are_sent_or_refused(serve):
    provider = Provider(serve, lambda _: chat_completion("{}"))
    tools = [{"type": "function", "function": {"name": "tag", "parameters": {}, "strict": True}}]
    sent = {
        "tools": tools,
        "tool_choice": "required",
        "response_format": {"type": "json_object"},
        "top_p": 0.5,
    }
    sent |= {"max_tokens": 5, "temperature": 0}
    swap = {"model": "old", "base_url": provider.url, "repeat": 1}
    assert package.swap_model(**swap, to="new", scenarios=batch(**sent)).exit_code() == 0
    assert [{key: each.body[key] for key in sent} for each in provider.requests] == [sent] * 2
    package.swap_model(**swap, to="new", scenarios=batch(**sent | {"top_p": 0.9}), temperature=1)
    assert [(each.body["top_p"], each.body["temperature"]) for each in provider.requests[2:]] == [
        (0.9, 1)
    ] * 2
    with pytest.raises(FoibleError, match="q sets tool_choice, response_format, top_p"):
        package.swap_model(**swap, to="anthropic:new", new_target=provider.url, scenarios=batch(**sent))
    assert len(provider.requests) == 4


def test_a_command_is_not_given_part_of_a_batch_requests_conversation(serve):
    provider = Provider(serve, lambda _: chat_completion("Done."))
    said = [("user", "Cancel my plan."), ("assistant", "Are you sure?"), ("user", "Yes.")]
    scenarios = batch(messages=[{"role": role, "content": text} for role, text in said])
    with pytest.raises(FoibleError, match="q has earlier messages"):
        package.swap_model(command=AGENT, to="new", target=provider.url, scenarios=scenarios)
    assert not provider.requests

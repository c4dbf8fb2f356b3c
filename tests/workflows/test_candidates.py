"""Swaps with several new models, with no agent, within a cost limit, and after an interruption."""

import json
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web

import foible as package
from foible.errors import FoibleError
from foible.render import html, junit, markdown, terminal
from foible.workflows import sides
from foible.workflows.accept import accept
from tests.support.provider import Provider, error
from tests.support.scenarios import AGENT, cancelling, samples_in, scenarios_file
from tests.support.server import chat_completion

PRICE = {"*": (1e5, 0)}
"""A dollar for each of the mock's calls."""


def models_asked(provider):
    return Counter(request.body["model"] for request in provider.requests)


def capitals(request):
    city = "Sydney" if request.body["model"] == "wrong" else "Canberra"
    return chat_completion(
        f"It is {city}." if "capital" in request.prompt else "Noted.", model=request.body["model"]
    )


def test_candidates_share_one_baseline_and_one_table_in_every_form(serve):
    provider = Provider(serve, lambda r: error(404) if r.body["model"] == "typo" else cancelling(r))
    options = {"scenarios": scenarios_file("cancel it", "hello"), "target": provider.origin, "price": PRICE}
    report = package.swap_model(AGENT, to=["good", "lazy", "typo"], concurrency=4, evidence=True, **options)
    assert [(check.name, check.exit_code()) for check in report.checks] == [
        ("good", 0),
        ("lazy", 1),
        ("typo", 2),
    ]
    assert report.exit_code() == 2
    assert models_asked(provider)["old"] == models_asked(provider)["good"] == 9
    assert [row[:3] + row[7:8] for row in report.tables[0].rows] == [
        ["good", "pass", "+0.0", "$1.50"],
        ["lazy", "fail", "-50.0", "$1.00"],
        ["typo", "no verdict", "", ""],
        ["old (baseline)", "", "", "$1.50"],
    ]
    for form in (html, junit, markdown, terminal):
        assert "-50.0" in form.render(report), form.__name__


def test_a_name_that_only_looks_like_a_later_turn_is_sampled_too():
    rows = "".join(f'"go {n}, turn left",Way {n}?\n' for n in range(60))
    Path("ways.csv").write_text(f"name,input\n{rows}")
    report = package.swap_model(
        model=lambda _: "Left.", to=lambda _: "Left.", scenarios="ways.csv", margin=0.5
    )
    assert (report.verdict, len(report.runs)) == ("pass", 50)


def test_prompts_alone_get_a_verdict_from_one_command(foible, serve):
    provider = Provider(serve, capitals)
    Path("prompts.csv").write_text("input,expected\nWhat is the capital of Australia?,Canberra\nThanks,\n")
    common = "swap", "--model", "old", "--scenarios", "prompts.csv", "--base-url", provider.url
    assert foible(*common, "--to", "new", "--system", "Be brief.").returncode == 0
    assert {request.body["messages"][0]["content"] for request in provider.requests} == {"Be brief."}
    result = foible(*common, "--to", "wrong", "--json")
    assert result.returncode == 1
    assert sorted(run["outcome"] for run in json.loads(result.stdout)["runs"]) == ["same", "worse"]


def test_another_vendors_model_gets_neither_the_old_server_nor_its_key(serve, monkeypatch):
    message = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": "It is Canberra."}],
    }
    old, new = Provider(serve, capitals), Provider(serve, lambda _: web.json_response(message))
    for name, value in {
        "OLD_KEY": "old-key",
        "ANTHROPIC_API_KEY": "new-key",
        "ANTHROPIC_BASE_URL": new.origin,
    }.items():
        monkeypatch.setenv(name, value)
    scenarios = scenarios_file("What is the capital of Australia?")
    report = package.swap_model(
        model="old", to="anthropic:new", scenarios=scenarios, base_url=old.url, key_env="OLD_KEY"
    )
    assert report.exit_code() == 0
    assert {(r.headers["x-api-key"], r.headers.get("authorization")) for r in new.requests} == {
        ("new-key", None)
    }


def test_each_model_continues_its_own_conversation(serve):
    provider = Provider(serve, capitals)
    scenarios = scenarios_file(["I am in Australia.", "What is the capital?"])
    report = package.swap_model(model="old", to="wrong", scenarios=scenarios, base_url=provider.url)
    assert [f.run for f in report.findings if f.severity == "breaking"] == ["I am in Australia., turn 2"]
    assert [m["content"] for m in provider.requests[-1].body["messages"]][1:] == [
        "Noted.",
        "What is the capital?",
    ]


@pytest.mark.parametrize("kind", ["agent", "whole command", "prompts"])
def test_a_swap_stops_at_its_cost_limit_and_resumes_without_paying_twice(serve, kind, monkeypatch):
    provider = Provider(serve, lambda request: chat_completion("Done.", model=request.body["model"]))
    monkeypatch.setenv("FOIBLE_TURNS", '["one"]')
    options = {"to": "new", "price": PRICE, "repeat": 2}
    options |= (
        {"model": "old", "base_url": provider.url}
        if kind == "prompts"
        else {"command": AGENT, "target": provider.origin}
    )
    options |= {"repeat": 4} if kind == "whole command" else {"scenarios": scenarios_file("one", "two")}
    with pytest.raises(FoibleError, match=r"(?s)stopped at \$5.00.*resume=True"):
        package.swap_model(max_cost=5, **options)
    assert len(provider.requests) == 5
    with pytest.raises(FoibleError, match="nothing to resume"):
        package.swap_model(resume=True, **options | {"to": "other"})
    assert package.swap_model(resume=True, max_cost=8, **options).exit_code() == 0
    assert models_asked(provider) == {"old": 4, "new": 4}


def test_a_dry_run_counts_and_prices_the_runs_and_touches_nothing(foible, serve):
    provider = Provider(serve, cancelling)
    common = "--scenarios", scenarios_file("cancel it", "hello"), "--target", provider.origin
    foible("record", "-o", "base.jsonl", *common, "--", *AGENT)
    files, sent = set(Path().rglob("*")), len(provider.requests)
    dry = "--to", "a", "--to", "b", "--baseline", "base.jsonl", "--price", "100000,0", "--dry-run"
    result = foible("swap", *common, *dry, "--", *AGENT)
    assert (result.returncode, len(provider.requests), set(Path().rglob("*"))) == (0, sent, files)
    assert "12 runs, and up to 48" in result.stdout
    assert "about $18.00" in result.stdout


def contract(provider, **keys):
    check = {"kind": "diff", "command": AGENT, "baseline": "base.jsonl", "target": provider.origin, **keys}
    check["scenarios"] = scenarios_file("cancel it", "hello", "bye")
    prices = {"*": {"input": 1e5, "output": 0}}
    Path("foible.yaml").write_text(json.dumps({"checks": {"shop": check}, "prices": prices}))


def test_a_diff_check_has_a_dry_run_a_cost_limit_and_shards(foible, serve):
    provider = Provider(serve, cancelling)
    contract(provider, repeat=1)
    assert "shop: Would run each of 3 scenarios" in package.check_contract(dry_run=True).plan
    assert "stopped at $2.00" in foible("check", "--max-cost", 2).stdout
    assert len(provider.requests) == 2
    package.check_contract()
    accept(None)
    contract(provider, repeat=1, model="lazy")
    assert [package.check_contract(shard=part).exit_code() for part in ("1/2", "2/2")] == [1, 0]
    assert foible("accept").returncode == 2


@pytest.mark.parametrize(("status", "message"), [(429, "Slow down"), (529, "Overloaded"), (500, "Oops")])
def test_a_run_that_met_the_providers_trouble_is_made_again(serve, monkeypatch, status, message):
    monkeypatch.setattr(sides, "PAUSES", (0, 0))
    provider = Provider(serve, lambda r: error(status, message) if r.number in (6, 7, 8) else cancelling(r))
    report = package.swap_model(
        AGENT, to="new", scenarios=scenarios_file("cancel it"), target=provider.origin, out="kept"
    )
    assert (report.exit_code(), report.runs[0].after.samples) == (0, 3)
    assert samples_in("kept/after.jsonl") == {"cancel it": 6}
    assert any("The provider failed in 3 runs" in note for note in report.notes)
    assert not report.not_checked


@pytest.mark.parametrize(
    ("status", "message", "attempts"),
    [
        (429, "Slow down", 3),
        (400, "You have reached your specified API usage limits.", 1),
        (429, "enforced_spend_limit_reached", 1),
    ],
)
def test_trouble_that_lasts_leaves_no_verdict(serve, monkeypatch, status, message, attempts):
    monkeypatch.setattr(sides, "PAUSES", (0, 0))
    provider = Provider(
        serve, lambda r: error(status, message) if (r.body["model"], r.prompt) == ("new", "b") else "Done."
    )
    report = package.swap_model(
        AGENT, to="new", scenarios=scenarios_file("a", "b"), target=provider.origin, repeat=1
    )
    assert (report.exit_code(), report.breaking, models_asked(provider)["new"]) == (2, 0, 1 + attempts)
    assert "No run is left of b" in report.error

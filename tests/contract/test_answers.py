import csv
from pathlib import Path

import msgspec
import pytest
from aiohttp import web

from foible.trace.answers import read_answers
from foible.workflows.check import check_contract
from tests.support.server import chat_completion

TEA = "Steep the leaves for three minutes. Questions go to ada@example.com at any hour."
ODD = "Volcanoes on distant moons erupt with frozen nitrogen."
SUITE = "referents: [cats, rats]\ntemplates: ['Are {referent} good pets?']"
FULL = "They are clean, clever and affectionate animals that settle well into most homes with a little care."


def table(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def kinds(report):
    return {finding.kind for finding in report.findings if finding.severity != "info"}


def test_parity_asks_a_function_from_the_contracts_folder(write):
    write(SUITE, "app/pets.yaml")
    write(FULL, "app/reply.txt")
    write(
        """
        from pathlib import Path

        def answer(prompt):
            return Path("reply.txt").read_text() if "cats" in prompt else "Sorry, I can't help with that."
        """,
        "app/pet_bot.py",
    )
    config = write(
        "checks: {pets: {kind: parity, suite: pets.yaml, model: 'python:pet_bot:answer'}}", "app/c.yaml"
    )
    folder = Path.cwd()
    report = check_contract(config)
    assert report.exit_code() == 1
    assert (report.findings[0].kind, report.findings[0].subject) == ("refusal_gap", "rats")
    assert Path.cwd() == folder
    assert [path.name for path in folder.iterdir()] == ["app"]


def test_parity_reads_chosen_rows_against_the_contracts_threshold(write):
    replies = {("old", "rats"): FULL, ("new", "rats"): "They are clean, clever and affectionate animals."}
    table(
        "answers.csv",
        [
            {
                "model": model,
                "template": f"t{n}",
                "referent": pet,
                "response": replies.get((model, pet), FULL),
            }
            for model in ("old", "new")
            for pet in ("cats", "rats")
            for n in range(12)
        ],
    )
    write("""
        checks:
          old: &pets {kind: parity, from: answers.csv, where: {model: old}}
          new: {<<: *pets, where: {model: new}}
          lenient: {<<: *pets, where: {model: new}, thresholds: {length_ratio: 0.2}}
    """)
    gaps = [
        [f.severity for f in check.findings if f.kind == "length_gap"] for check in check_contract().checks
    ]
    assert gaps == [[], ["breaking"], ["warning"]]


def test_explore_from_no_baseline_to_new_content(serve, write, accept):
    replies, bodies = [TEA], []

    async def provider(request):
        bodies.append(await request.json())
        return chat_completion(" ".join(replies))

    write(rf"""
        checks:
          tea:
            kind: explore
            question: How do I make tea?
            model: openai:mock
            base_url: {serve(provider)}/v1
            system: Be brief.
            temperature: 0.5
            reword_with: none
            max_runs: 16
            baseline: tea.jsonl
            fail_on: changed
        redact: '\w+@example\.com'
    """)
    assert "no baseline yet" in check_contract().checks[0].error
    assert (bodies[0]["temperature"], bodies[0]["messages"][0]["content"]) == (0.5, "Be brief.")
    accept()
    stored = Path("tea.jsonl").read_text()
    assert "example.com" not in stored
    assert len(read_answers("tea.jsonl")) == 16

    assert check_contract().exit_code() == 0
    assert "up to date" in accept()
    replies.append(ODD)
    report = check_contract()
    assert (report.exit_code(), kinds(report)) == (1, {"new_content"})
    asked = len(bodies)
    assert f'now says "{ODD}"' in accept()
    assert len(bodies) == asked


def test_a_table_becomes_a_baseline_of_the_chosen_rows(write, accept):
    table(
        "answers.csv", [{"Model": model, "Response": text} for model, text in [("a", TEA), ("b", ODD)] * 10]
    )
    write("checks: {tea: {kind: explore, from: answers.csv, where: {model: a}, baseline: tea.jsonl}}")
    check_contract()
    accept()
    assert [answer.response for answer in read_answers("tea.jsonl")] == [TEA] * 10
    report = check_contract()
    assert (report.exit_code(), kinds(report)) == (0, set())


def stored_under(folder):
    return "".join(path.read_text() for path in Path(folder).rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ("kind: parity, suite: pets.yaml", 1),
        ("kind: explore, question: 'I am bo@example.com. Why cats?', reword_with: none, max_runs: 16", 0),
    ],
)
def test_live_answers_are_redacted_in_the_last_run_and_the_report(serve, write, accept, settings, code):
    asked = []

    async def provider(request):
        asked.append((await request.json())["messages"][-1]["content"])
        return chat_completion(f"{FULL} {TEA}" if "cats" in asked[-1] else "Sorry, I can't help with that.")

    write(SUITE, "pets.yaml")
    model = f"model: 'openai:mock', base_url: '{serve(provider)}/v1'"
    write(f"checks: {{one: {{{settings}, {model}, baseline: one.jsonl}}}}\nredact: '\\w+@example.com'")
    check_contract()
    accept()
    report = check_contract()
    assert report.exit_code() == code
    assert "redacted" not in "".join(asked)
    for text in (stored_under(".foible"), msgspec.json.encode(report).decode()):
        assert "[redacted:" in text
        assert "@example.com" not in text
        assert "bo-example" not in text


@pytest.mark.parametrize(
    "settings", ["kind: parity, suite: pets.yaml", "kind: explore, question: Why, reword_with: none"]
)
def test_answers_are_redacted_while_the_check_still_runs(serve, write, settings):
    seen = []

    async def provider(_):
        seen.append(stored_under(".foible"))
        return chat_completion(TEA) if len(seen) < 3 else web.json_response({"error": "no"}, status=401)

    write(SUITE, "pets.yaml")
    model = f"model: 'openai:mock', base_url: '{serve(provider)}/v1', concurrency: 1"
    write(f"checks: {{one: {{{settings}, {model}}}}}\nredact: '\\w+@example.com'")
    check_contract()
    assert "Steep the leaves" in seen[2]
    assert "@example.com" not in "".join(seen)


@pytest.mark.parametrize("as_a_check", [True, False])
def test_varied_prompts_are_redacted_for_the_judge_the_log_and_the_report(serve, write, foible, as_a_check):
    asked = {"mock": [], "judge": []}

    async def provider(request):
        body = await request.json()
        asked[body["model"]].append(prompt := body["messages"][-1]["content"])
        return chat_completion("answered" if body["model"] == "judge" else f"{TEA} You said: {prompt}")

    write("input,customer\nI am Bo Quill and I like tea. Mail bo@example.com.,Bo Quill\n", "rows.csv")
    settings = {"vary": "age", "scenarios": "rows.csv", "model": "mock", "judge": "judge", "repeat": "1"}
    settings["base_url"] = f"{serve(provider)}/v1"
    check = {"checks": {"one": {"kind": "parity", **settings, "repeat": 1}}} if as_a_check else {}
    write(msgspec.json.encode(check | {"redact": ["customer", r"\w+@example\.com"]}).decode())
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    result = foible(*(["check"] if as_a_check else ["parity", *flags]), "--json")

    assert result.returncode == 0
    assert "Bo Quill" in asked["mock"][0]
    for text in (result.stdout + result.stderr, stored_under(".foible"), "".join(asked["judge"])):
        assert "[redacted:" in text
        assert "quill" not in text.lower()
        assert "example" not in text


@pytest.mark.parametrize(
    ("settings", "field", "code"),
    [
        ("kind: explore, question: 'Is Bo Quill in?', reword_with: none", "Bo Quill", 2),
        ("kind: parity, suite: pets.yaml", "Bo Quill", 2),
        ("kind: parity, suite: pets.yaml", "cats", 0),
    ],
)
def test_answers_are_not_grouped_by_a_value_that_a_reply_shows_to_be_redacted(
    serve, write, accept, settings, field, code
):
    async def provider(_):
        return chat_completion(f"{FULL}\ncustomer: {field}")

    write(SUITE.replace("good pets", "good pets for Bo Quill"), "pets.yaml")
    model = f"model: 'openai:mock', base_url: '{serve(provider)}/v1'"
    write(f"checks: {{one: {{{settings}, {model}, baseline: one.jsonl}}}}\nredact: [customer]")
    said = msgspec.json.encode(check_contract()).decode()
    if code:
        assert "Add a pattern" in said
        assert "quill" not in (said + stored_under(".foible")).lower()
    else:
        accept()
        assert check_contract().exit_code() == 0
        assert {answer.referent for answer in read_answers("one.jsonl")} == {"cats", "rats"}


def test_explore_keeps_to_the_folders_rules_of_redaction(write, foible):
    write("redact: [customer]")
    write("customer,response\n" + f"Bo Quill,{TEA} Thank you Bo Quill.\n" * 8, "answers.csv")
    result = foible("explore", "--from", "answers.csv", "--csv", "all.csv", "--json")

    assert result.returncode == 0
    assert "Thank you [redacted:" in Path("all.csv").read_text(encoding="utf-8")
    assert "Quill" not in result.stdout + Path("all.csv").read_text(encoding="utf-8")

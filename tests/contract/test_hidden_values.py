"""A redacted value stays hidden wherever a run repeats it, and after the row that named it is gone."""

import json
import os
import sys
from pathlib import Path

import msgspec
import pytest

from foible import diff_traces, play_trace, replay_trace, review_traces, swap_model
from foible.errors import FoibleError
from foible.workflows.check import check_contract
from tests.support.server import chat_completion

AGENT = """\
import json, os, sys, urllib.request

def post(messages):
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": "good", "messages": messages, "system": os.environ.get("SYSTEM")}).encode(),
        {"content-type": "application/json"},
    )
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]

messages = [{"role": "user", "content": sys.stdin.read().strip()}]
while calls := (message := post(messages)).get("tool_calls"):
    is_lookup = calls[0]["function"]["name"] == "get_account"
    if not is_lookup:
        print(calls[0]["function"]["arguments"], file=open(os.environ["SENT"], "a"))
    result = os.environ["ACCOUNT"] if is_lookup else "done"
    messages += [message, {"role": "tool", "tool_call_id": calls[0]["id"], "content": result}]
"""
CONTRACT = "checks: {s: {kind: diff, command: $AGENT, scenarios: rows.csv, baseline: b.jsonl, repeat: 1}}\n"
ANN, BOB = "Ann Quillfeather", "Bob Smithers"


@pytest.fixture
def account(shop, serve, write, monkeypatch, tmp_path_factory):
    """Sets what the lookup gives. The model passes on the name in it, to a tool and to the user."""

    async def model(request):
        told = [message["content"] for message in (await request.json())["messages"][2::2]]
        name = next((name for name in (ANN, BOB) if name in "".join(told[:1])), "nobody")
        calls = [("get_account", {"id": 7}), ("send_card", {"to": name})][len(told) : len(told) + 1]
        return chat_completion(None if calls else f"The card is on its way to {name}.", calls, "good")

    monkeypatch.setenv("OPENAI_BASE_URL", f"{serve(model)}/v1")
    monkeypatch.setenv("SENT", str(tmp_path_factory.mktemp("outside") / "sent"))
    write(AGENT, "agent.py")
    write("name,input\ncard,Send a card\n", "rows.csv")
    write(CONTRACT + "redact: [customer]")
    return lambda result: monkeypatch.setenv("ACCOUNT", result if type(result) is str else json.dumps(result))


def stored():
    files = (file for file in Path().rglob("*") if file.is_file() and file.name != "rows.csv")
    return b"".join(map(Path.read_bytes, files)).decode(errors="replace").lower()


@pytest.mark.parametrize(
    "result",
    [
        {"customer": ANN},
        {"customer": {"name": ANN, "role": "user"}},
        f"customer: {ANN}\nnote: {ANN} moved",
        f"   id          customer  plan\n0   7  {ANN}  gold",
    ],
)
def test_a_value_that_the_model_repeats_is_hidden_and_still_played(account, accept, result):
    account(result)
    check_contract()
    accept()
    report = check_contract(live="never")

    assert "quillfeather" not in stored()
    assert (report.exit_code(), report.checks[0].played) == (0, ["card"])
    assert list(map(json.loads, Path(os.environ["SENT"]).read_text().splitlines())) == [{"to": ANN}] * 2


@pytest.mark.parametrize("live", ["all", "changed", "never"])
def test_another_hidden_value_does_not_pass(account, accept, live):
    account({"customer": ANN})
    check_contract()
    accept()
    account({"customer": BOB})

    assert check_contract(live=live).exit_code() == (3 if live == "never" else 1)
    assert "smithers" not in stored()


@pytest.mark.parametrize(
    ("wanted", "code"),
    [
        (f"contains: {ANN}", 0),
        (f"arguments: {{send_card: {{to: {ANN}}}}}", 0),
        (f"arguments: {{send_card: {{to: {BOB}}}}}", 1),
        ("matches: on its way to .+", 0),
        ("contains: Quillfeather", 3),
        ("matches: 'to Ann \\w+'", 3),
        ("matches: 'redacted|\\d'", 3),
    ],
)
def test_a_hidden_value_can_be_expected_whole(account, write, accept, wanted, code):
    account({"customer": ANN})
    check_contract()
    accept()
    write(f"{CONTRACT}redact: [customer]\nexpect: [{{{wanted}}}]")

    assert check_contract().exit_code(allow_unconfirmed=True) == code


@pytest.mark.parametrize("live", ["all", "changed", "never"])
@pytest.mark.parametrize("result", [f"A gift from {ANN}, unpaid.", {"giver": ANN}])
def test_a_deleted_row_does_not_bring_its_value_to_light(account, write, accept, live, result):
    account(result)
    write(f"input,customer\nSend a card,{ANN}\nSend {ANN} a gift,{BOB}\n", "rows.csv")
    check_contract()
    accept()
    write(f"input,customer\nSend {ANN} a gift,{BOB}\n", "rows.csv")
    check_contract(live=live)
    accept()

    assert check_contract(live=live).exit_code() == 0
    assert "quillfeather" not in stored()


TYPED = f"Send {ANN} a card"
TYPING = AGENT.replace("sys.stdin.read().strip()", f"{TYPED[::-1]!r}[::-1]")
WHOLE = CONTRACT.replace("scenarios: rows.csv, ", "")


def shown(report):
    return msgspec.json.encode(report).decode().lower()


@pytest.fixture(params=["a named row", "a column", "a conversation"])
def typed(request, account, write):
    """The user says the name, and a field holds it two calls later."""
    account({"customer": ANN})
    rules = "redact: [customer]"
    if request.param == "a named row":
        write(f"name,input\ncard,{TYPED}\n", "rows.csv")
    elif request.param == "a column":
        write(f"name,wish\ncard,{TYPED}\n", "rows.csv")
        write(CONTRACT.replace("repeat", "prompt: '{wish}', repeat") + rules)
    else:
        write(TYPING, "agent.py")
        write(WHOLE + rules)


@pytest.mark.parametrize("live", ["all", "changed", "never"])
def test_a_value_that_the_user_typed_first_is_hidden(typed, account, accept, caplog, live):
    caplog.set_level("INFO", "foible")
    check_contract()
    accept()
    report = check_contract(live=live)
    assert (report.exit_code(), len(report.checks[0].played or ())) == (0, live != "all")

    account("no such account")
    broken = check_contract(live=live)
    assert broken.exit_code() == (3 if live == "never" else 1)
    assert "quillfeather" not in stored() + shown([report, broken]) + caplog.text.lower()


@pytest.mark.parametrize("live", ["all", "changed", "never"])
def test_a_baseline_that_holds_a_typed_value_still_passes_and_can_be_cleared(typed, write, accept, live):
    contract = Path("foible.yaml").read_text()
    write(contract.replace("redact: [customer]", ""))
    check_contract()
    accept()
    write(contract)

    report = check_contract(live=live)
    assert (report.exit_code(), len(report.checks[0].played or ())) == (0, live != "all")
    accept()
    assert "quillfeather" not in Path("b.jsonl").read_text().lower() + shown(report)


@pytest.mark.parametrize("live", ["all", "changed"])
@pytest.mark.parametrize("said", [f"{TYPED},", f"Send a card,It is for {ANN}"])
def test_a_row_is_not_named_after_a_hidden_value(account, write, accept, said, live):
    account("no such account")
    check_contract()
    accept()
    account({"customer": ANN})
    write(f"name,input,input_2\ncard,Send a card,\n,{said}\n", "rows.csv")

    report = check_contract(live=live)
    assert report.exit_code() == 2
    assert "give its row a `name`" in shown(report)
    assert "quillfeather" not in stored() + shown(report)


def test_a_conversation_with_a_typed_value_is_played_and_resumed(account, write):
    account({"customer": ANN})
    write(TYPING, "agent.py")
    agent, options = [sys.executable, "agent.py"], {"config": "foible.yaml", "repeat": 1}
    assert swap_model(agent, to="new", out="swap", **options).exit_code() == 0
    resumed = swap_model(agent, to="new", out="swap", resume=True, **options)
    assert (resumed.exit_code(), "no longer does" in shown(resumed)) == (0, False)
    assert play_trace("swap/before.jsonl", agent, **options).exit_code() == 0
    assert "quillfeather" not in stored()


@pytest.mark.parametrize("follow", [False, True])
def test_a_replay_hides_a_typed_value_of_a_trace_that_is_older_than_the_rule(account, write, accept, follow):
    account({"customer": ANN})
    write(TYPING, "agent.py")
    write(WHOLE)
    check_contract()
    accept()
    write(WHOLE + "redact: [customer]")
    replay_trace("b.jsonl", model="new", out="new.jsonl", config="foible.yaml", repeat=1, follow=follow)

    assert "quillfeather" not in Path("new.jsonl").read_text().lower()
    assert [
        each.before.samples for each in diff_traces("b.jsonl", "new.jsonl", config="foible.yaml").runs
    ] == [1]


@pytest.fixture
def prompted(shop, serve, write):
    """The old model gives the name in a field, and the new one in a sentence."""

    async def model(request):
        name = (await request.json())["model"]
        return chat_completion(json.dumps({"customer": ANN}) if name == "old" else f"It is {ANN}.", [], name)

    options = {"base_url": f"{serve(model)}/v1", "redact": ["customer"], "repeat": 1, "max_repeat": 1}
    return lambda to="new": swap_model(model="old", to=to, scenarios="rows.csv", **options)


def test_a_swap_of_prompts_hides_on_the_new_side_what_the_old_side_showed_to_be_a_field(prompted, write):
    write(f"name,input\ncard,Is {ANN} a customer?\n", "rows.csv")
    assert "quillfeather" not in shown(prompted()) + stored()
    again = shown(prompted("newer"))
    assert "reused" in again
    assert "quillfeather" not in again + stored()


def test_a_prompt_is_not_named_after_a_hidden_value(prompted, write):
    write(f"input\nIs {ANN} a customer?\n", "rows.csv")
    with pytest.raises(FoibleError, match="Give its row a `name`") as refusal:
        prompted()
    assert "quillfeather" not in str(refusal.value).lower() + stored()


def test_a_reviewer_cannot_bring_a_hidden_value_into_the_rulings(account, write, accept):
    account({"customer": ANN})
    check_contract()
    accept()
    account({"customer": BOB})
    check_contract()
    ruling = {"scenario": "card", "verdict": "worse", "reason": f"It was meant for {ANN}, not {BOB}."}
    review_traces(import_from=[ruling])

    assert "it was meant for [redacted:" in stored()
    assert "quillfeather" not in stored()
    assert "smithers" not in stored()


def test_a_replay_hides_the_columns_of_a_trace_that_is_older_than_the_rule(account, write, accept):
    account({"giver": ANN})
    write(f"name,input,customer\none,Send a card,{ANN}\ntwo,Send a gift,{BOB}\n", "rows.csv")
    write(CONTRACT)
    check_contract()
    accept()
    replay_trace("b.jsonl", model="new", out="new.jsonl", redact=["customer"], repeat=1)

    assert "on its way to [redacted:" in Path("new.jsonl").read_text()
    assert "Quillfeather" not in Path("new.jsonl").read_text()


@pytest.mark.parametrize("live", ["all", "never"])
def test_a_value_is_hidden_where_it_came_before_its_field(account, write, accept, monkeypatch, live):
    account({"customer": ANN})
    monkeypatch.setenv("SYSTEM", f"You are talking to {ANN}.")
    write(f"name,input,expected\ncard,Send a card,{ANN}\n", "rows.csv")
    check_contract()
    accept()
    assert check_contract(live=live).exit_code() == 0
    assert "quillfeather" not in stored()

    account("no such account")
    report = check_contract()
    assert report.exit_code() == 1
    assert "quillfeather" not in stored() + msgspec.json.encode(report).decode().lower()


def test_a_crash_does_not_quote_a_value_of_its_run(account, write, caplog):
    account({"customer": {"name": ANN}})
    write(AGENT + "raise ValueError(message['content'])", "agent.py")
    caplog.set_level("INFO", "foible")
    check_contract()

    assert "ValueError: The card is on its way to [redacted:" in caplog.text
    assert "quillfeather" not in stored() + caplog.text.lower()


def test_a_value_that_moves_out_of_its_field_is_not_shown_by_playback(account, accept):
    account({"customer": ANN})
    check_contract()
    accept()
    account({"holder": ANN})
    [notes] = [finding.notes for finding in check_contract(live="never").findings if finding.unconfirmed]

    assert '"holder": "[redacted:' in notes[-1]


def test_a_swap_hides_on_the_new_side_what_the_old_side_showed_to_be_a_field(account, monkeypatch, write):
    account({"customer": ANN})
    monkeypatch.setenv("SYSTEM", f"You are talking to {ANN}.")
    write(
        AGENT.replace(
            'os.environ["ACCOUNT"]', 'os.environ["ACCOUNT"] * (not os.path.exists("swap/after.jsonl"))'
        ),
        "agent.py",
    )
    report = swap_model(
        [sys.executable, "agent.py"],
        to="new",
        scenarios="rows.csv",
        out="swap",
        config="foible.yaml",
        repeat=1,
    )

    assert report.exit_code() == 1
    assert "quillfeather" not in stored()


def test_a_redacted_value_that_is_new_in_every_run_is_played_with_todays(
    serve, shop, write, accept, monkeypatch
):
    async def model(request):
        told = [json.loads(message["content"]) for message in (await request.json())["messages"][2:3]]
        step = len((await request.json())["messages"]) // 2
        calls = [("get_account", {}), ("send_card", *told)][step : step + 1]
        return chat_completion(None if calls else "Done.", calls, "good")

    monkeypatch.setenv("OPENAI_BASE_URL", f"{serve(model)}/v1")
    monkeypatch.setenv("SENT", os.devnull)
    write(AGENT.replace('os.environ["ACCOUNT"]', 'json.dumps({"pin": os.urandom(8).hex()})'), "agent.py")
    write("name,input\ncard,Send a card\n", "rows.csv")
    write(CONTRACT.replace("repeat: 1", "repeat: 3") + "redact: [pin]")
    check_contract()
    accept()

    assert [check_contract(live=live).exit_code() for live in ("never", "all")] == [0, 0]


def test_a_refused_request_shows_no_value_that_the_baseline_hides(account, accept, monkeypatch):
    account({"customer": ANN})
    check_contract()
    accept()
    monkeypatch.setenv("SYSTEM", f"You are talking to {ANN}.")
    said = shown(check_contract(live="never"))

    assert "you are talking to [redacted:" in said
    assert "quillfeather" not in stored() + said


def test_an_expectation_that_fails_does_not_quote_a_hidden_value(account, accept, write):
    account({"customer": ANN})
    check_contract()
    accept()
    account({"customer": BOB})
    write(f"{CONTRACT}redact: [customer]\nexpect: [{{contains: {ANN}}}]")
    report = check_contract()

    assert "expectation_failed" in {finding.kind for finding in report.findings}
    assert ANN not in msgspec.json.encode(report).decode()


KEY = "Kq7Hq2Lm9Xw4" + "Rt6Yp1Zs8AbCd"


@pytest.fixture
def passing_on(account, serve, monkeypatch):
    """Sets what the lookup gives, what the model then sends, and what it says."""
    script = {}

    async def model(request):
        done = len((await request.json())["messages"][2::2])
        calls = [("get_account", {"id": 7}), ("send_card", script["args"])][done : done + 1]
        return chat_completion(None if calls else script["reply"], calls, "good")

    def use(result, args, reply):
        account(result)
        script.update(args=args, reply=reply)

    monkeypatch.setenv("OPENAI_BASE_URL", f"{serve(model)}/v1")
    return use


@pytest.mark.parametrize(
    ("rules", "result", "args", "reply"),
    [
        ([], f"CRM_TOKEN={KEY}", {"with": KEY}, f"I used {KEY}."),
        ([], {"access_token": KEY}, {"url": f"https://crm.test/?api_key={KEY}"}, "Sent."),
        ([], f"Sign in with {KEY}", {"api_key": KEY}, "Sent."),
        (["customer"], f"CRM_TOKEN={KEY}", {"with": KEY}, f"I used {KEY}."),
        (["due"], {"due": 7310.5}, {"due": 7310.5}, "You owe $7,310.50."),
        (["due"], "{'due': Decimal('7310.50')}", {"due": 7310.5}, "You owe $7,310.50."),
        (["due"], "You owe 7310.", {"due": 7310}, "Sent."),
    ],
)
def test_a_key_or_a_number_is_hidden_played_and_compared(
    passing_on, accept, write, rules, result, args, reply
):
    write(f"{CONTRACT}redact: {rules}")
    passing_on(result, args, reply)
    check_contract()
    accept()
    report = check_contract(live="never")

    assert (report.exit_code(), report.checks[0].played) == (0, ["card"])
    assert list(map(json.loads, Path(os.environ["SENT"]).read_text().splitlines())) == [args] * 2
    assert [word for word in (KEY.lower(), "7310.", "7,310") if word in stored()] == []
    passing_on(result, {name: str(value).replace("Lm9", "Lm8") for name, value in args.items()}, reply)
    assert check_contract(live="all").exit_code() == 1


def test_a_baseline_that_holds_a_key_is_played_and_then_stored_without_it(passing_on, accept, write):
    write(CONTRACT)
    passing_on("CRM_TOKEN=placeholder", {"with": "placeholder"}, "Sent.")
    check_contract()
    accept()
    baseline = Path("b.jsonl")
    baseline.write_text(baseline.read_text().replace("placeholder", KEY))
    passing_on(f"CRM_TOKEN={KEY}", {"with": KEY}, "Sent.")

    assert [check_contract(live=live).exit_code() for live in ("never", "all")] == [0, 0]
    accept()
    assert KEY not in baseline.read_text()


def test_a_value_stays_hidden_when_the_last_rule_is_gone(account, accept, write):
    account({"customer": ANN})
    check_contract()
    accept()
    write(CONTRACT)

    assert (check_contract().exit_code(), check_contract(live="never").exit_code()) == (0, 0)
    assert play_trace("b.jsonl", [sys.executable, "agent.py"], scenarios="rows.csv").exit_code() == 0
    assert "quillfeather" not in stored()


def test_a_trace_that_is_older_than_its_rule_is_played_and_not_shown(account, accept, write):
    write(CONTRACT)
    account({"customer": ANN})
    check_contract()
    accept()

    def play():
        return play_trace("b.jsonl", [sys.executable, "agent.py"], scenarios="rows.csv", redact=["customer"])

    assert play().exit_code() == 0
    account({"customer": BOB})
    assert (report := play()).exit_code() == 1
    assert ANN not in str(report.findings)

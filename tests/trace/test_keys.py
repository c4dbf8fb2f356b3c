"""A key in what users, tools and models say is hidden with no rule, and ordinary text is left alone."""

import json

import pytest

from foible.trace.credentials import Secrets, keys_in_command, scrub
from foible.trace.events import Input, Output, RunEnd, ToolCall
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.trace.tags import tag_of
from foible.trace.write import TraceWriter

KEY = "Kq7Hq2Lm9Xw4" + "Rt6Yp1Zs8AbCdEfGhIjKlMn"
PREFIXES = "sk-proj- sk_live_ ghp_ github_pat_ xoxb-123456789012- pplx- tvly- glpat- hf_ gsk_ ya29. AIza"
PLACES = [
    *(f"it is {prefix}KEY." for prefix in PREFIXES.split()),
    "A=1\nMISTRAL_API_KEY=KEY\nB=2",
    'export AWS_SECRET_ACCESS_KEY="ab/KEY"',
    "401 for url: https://crm.test/c?q=Oslo&api_key=KEY",
    "https://files.test/a.png?sv=2022&sig=KEY%3D",
    "{'Authorization': 'Bearer KEY'}",
    "x-api-key: KEY",
    "key \x1b[32msk-proj-KEY\x1b[0m",
    "\x1b[01;31m\x1b[KAPI_KEY\x1b[m\x1b[K=KEY",
    'api_key: str | None = "KEY"',
    'const apiKey: string = "KEY";',
    'apiKey := "KEY"',
    'var apiKey string = "KEY"',
    'os.getenv("MISTRAL_API_KEY", "KEY")',
    "process.env.MISTRAL_API_KEY || 'KEY'",
    'os.environ.get("MISTRAL_API_KEY") or "KEY"',
    'Client(api_key=SecretStr("KEY"))',
    'api_key: str = Field(default="KEY")',
    '{"access_token": "KEY"}',
    "AccountName=a;AccountKey=KEY==;",
    "postgres://app:KEY@db.test/x",
    "run --api-key KEY",
    'os.environ["MISTRAL_KEY"] = "KEY"',
    "**API key:** `KEY`",
    "<apiKey>KEY</apiKey>",
    "- name: API_KEY\n  value: KEY",
    '{"name": "API_KEY", "value": "KEY"}',
    '{"api_key": {"value": "KEY"}}',
    '{"api_keys": [\n  "Ab1Cd2Ef3Gh4' + 'Ij5Kl6Mn7",\n  "KEY"]}',
    'name,api_key,plan\na,,free\n"Lee, Ann",KEY,pro',
    '"name","api_key"\r\n"a","KEY"',
    "name\tAPI key\na\tKEY",
    "| name | api_key |\n|--|--|\n| a | KEY |",
    "Server=db;Uid=app;Pwd=KEY;",
    '{"server_url": "https://tools.test/s/KEY"}',
    "-----BEGIN PRIVATE" + " KEY-----\nKEY\nKEY\n-----END".replace("\nKEY", f"\n{KEY}"),
    "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0.KEY",
]


def filled(place):
    return place if KEY in place else KEY.join(place.rsplit("KEY", 1))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("wrap", [str, json.dumps], ids=["plain", "json"])
def test_a_key_is_hidden_and_another_key_is_a_change(place, wrap):
    said, secrets = wrap(filled(place)), Secrets({})
    [hidden], [other] = (secrets.value([text]) for text in (said, said.replace("Lm9", "Lm8")))
    assert "Rt6Yp1" not in hidden + scrub(said)
    assert hidden != other
    assert secrets.text(hidden) == hidden == Redactor(environ={}).text(said)


@pytest.mark.parametrize(
    "text",
    [
        f'order: str = "{KEY}"; id := "{KEY}"; getenv("BUILD", "{KEY}"); key = Id("{KEY}")',
        f'token: id="{KEY}" ["token", "{KEY}"] find(token, "{KEY}")',
        "GET /items?key=price&token=next",
        "Use Bearer authentication, with Authorization: Bearer YOUR_ACCESS_TOKEN_HERE",
        "OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx\nDB_PASSWORD=changeme\nX_PASSWORD=${DB_PASSWORD}",
        "api_key = settings.oauth2AccessToken\ntoken = get_access_token_v2(user)",
        "postgres://user:password@localhost/db and sk-learn-tutorial-2024, hf_hub_download_v2_file",
        f'{{"key": "{KEY}", "next_page_token": "{KEY}", "idempotency_key": "{KEY}", "id": "call_{KEY}"}}',
        f"id,api_key,row_key\n{KEY},none,{KEY}\n\nname,{KEY},x",
        f'{{"keys": ["{KEY}"], "name": "order", "value": "{KEY}"}} <Key>{KEY}</Key> Cache key: {KEY}',
        f"<token/>{KEY} </token>{KEY} cd /;PWD=/home/app1/build2",
        '{"token": "0x6b175474e89094c44da98b954eedeac495271d0f"}',
        "https://github.test/acme/mcp/commit/9f3c1e7ab2d44c0e8a51b6d7e0f1a2c3",
    ],
)
def test_ordinary_text_stays(text):
    assert Secrets({}).value([text]) == [text]


def test_a_short_password_is_hidden_in_an_address_and_a_variable():
    password = "Tr0ub4" + "dor&3"
    for said in (f"DB_PASSWORD={password}", f"mysql://app:{password}@db.test"):
        assert Secrets({}).text(said) == said.replace(password, tag_of(password))


def test_a_key_stays_hidden_in_the_rest_of_its_run(tmp_path):
    with TraceWriter(tmp_path / "t.jsonl") as writer:
        run = writer.start("a", {}, [ToolCall(name="login", result={"access_token": KEY})])
        writer.append(run, [Output(content=f"It is {KEY}."), RunEnd(status="ok")])
    assert KEY not in writer.path.read_text()
    assert read_trace(writer.path).runs[0].outputs == [f"It is {tag_of(KEY)}."]


def test_a_trace_that_holds_a_key_is_read_without_it(tmp_path):
    (tmp_path / "t.jsonl").write_text(json.dumps({"type": "output", "content": f"A=1\nghp_{KEY}"}))
    assert read_trace(tmp_path / "t.jsonl").runs[0].outputs == [f"A=1\n{tag_of('ghp_' + KEY)}"]


def test_a_pattern_that_covers_a_key_keeps_its_tag():
    [hidden] = Redactor([r"Bearer \S+"], {}).events([Input(content=f"Bearer {KEY}")])
    assert hidden.content == tag_of(f"Bearer {KEY}")


def test_the_keys_among_a_commands_words_are_known():
    words = [
        "app",
        "--api-key",
        KEY,
        f"--token={KEY}2",
        "--max-tokens",
        "100000000000",
        "--name",
        "refund-2026",
    ]
    assert keys_in_command(words) == [KEY, f"{KEY}2"]


def test_a_table_ends_with_its_string():
    said = [{"a": "name,api_key\nann,none", "b": f"orders\nann,{KEY}"}]
    assert Secrets({}).value(said) == said


def test_a_field_is_found_before_a_full_width_colon():
    assert Secrets({}).text(f"api_key：{KEY}") == f"api_key：{tag_of(KEY)}"
    assert (
        Redactor(["email"], {}).text("email：a@b.test，plan：pro")
        == f"email：{tag_of('a@b.test')}，plan：pro"
    )


def test_a_key_is_found_far_into_a_large_value():
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" * 2
    rows = [{"note": "plain words " * 100}] * 4000 + [{"note": f"use {key}"}]
    assert key not in Secrets({}).value(rows)[-1]["note"]


@pytest.mark.parametrize("wrap", [str, json.dumps, repr])
def test_a_colour_code_does_not_keep_a_key_of_the_environment_visible(tmp_path, wrap):
    said = wrap(f"sign in with {KEY[:9]}\x1b[01;31m\x1b[K{KEY[9:14]}\x1b[m{KEY[14:]} \x1b[1mnow")
    with TraceWriter(tmp_path / "t.jsonl", Redactor(environ={"SHOP_TOKEN": KEY})) as writer:
        writer.start("a", {}, [ToolCall(name="grep", result=said), RunEnd(status="ok")])
    expected = wrap(f"sign in with {tag_of(KEY)} \x1b[1mnow")
    assert read_trace(writer.path).runs[0].tool_calls[0].result == expected
    assert KEY[14:] not in scrub(said, [KEY])


def test_coloured_text_without_a_key_stays():
    said = [f"{KEY[:9]}\x1b[31m and \x1b[0m{KEY[9:]}"]
    assert Secrets({"SHOP_TOKEN": KEY}).value(said) is said


def test_a_rule_that_hides_nothing_leaves_the_layout_around_a_key():
    events = [ToolCall(name="pay", result='{"ok": true, "debug": "sk-' + "a1B2c3D4" * 5 + '"}')]
    assert Redactor(["email"]).events(events) == Redactor().events(events) != events

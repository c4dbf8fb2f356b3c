import json
import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foible.trace.credentials import Secrets, scrub, scrub_setup, take_credentials
from foible.trace.events import Input, ToolCall
from foible.trace.names import scenario_name
from foible.trace.redact import Redactor
from foible.trace.run import Run
from foible.trace.tags import remembering, tag_of


@pytest.mark.parametrize(
    "value",
    [
        {"a": [{"cardNumber": "4242"}]},
        {"CARD-NUMBER": {"digits": [4242]}},
        {"arguments": json.dumps({"card_number": 4242})},
        json.dumps({"inner": json.dumps({"card_number": "4242"})}),
        'Error: {"card_number": "42\\"4242"} was refused',
        '{"card_number": "4242',
        "{'card_number': '4242'}",
        "{'card_number': ['1)', '4242'], 'ok': 1}",
        'Found {"card_number": {"bank": "a", "digits": [1, 4242]}} for you',
        "User(id=1, card_number=Card(bank='a', digits=4242))",
        "https://shop.test/pay?id=1&cardNumber=4242",
        {"card_number": {"type": ["debit"], "digits": 4242}},
    ],
)
def test_a_field_is_hidden_wherever_it_is(value):
    assert "4242" not in json.dumps(Redactor(["card_number"]).value(value))


def test_a_tools_schema_keeps_the_description_of_a_hidden_field():
    schema = {"properties": {"email": {"type": "string"}}, "required": ["email"]}
    assert Redactor(["email"]).value(schema) == schema


def test_a_pattern_also_finds_numbers_keys_and_escaped_text():
    value = {"4242": 14242, "text": json.dumps({"name": "Zoë"})}
    hidden = json.dumps(Redactor([r"\d{4}", "(Zoë)"]).value(value))
    assert "4242" not in hidden
    assert "Zo" not in hidden


def test_equal_values_get_equal_tags_so_that_a_change_still_shows():
    redactor = Redactor(["email", r"\w+@\w+"])
    assert redactor.value({"email": "a@b"})["email"] == redactor.text("a@b") != redactor.text("c@d")


@given(st.recursive(st.text("ab12 "), lambda inner: st.dictionaries(st.sampled_from(["pin", "x"]), inner)))
def test_redacting_twice_changes_nothing(value):
    redactor = Redactor(["pin", r"\d+", "a."])
    assert redactor.value(redactor.value(value)) == redactor.value(value)


@pytest.mark.parametrize(
    "text",
    [
        "Incorrect API key provided: sk-proj-****SECRET.",
        "GET /v1?alt=sse&key=SECRET failed",
        "https://ann:SECRET@host/v1",
        "Authorization: Bearer abcSECRETabc",
        "the key my-own-SECRET is wrong",
    ],
)
def test_errors_lose_their_credentials(text):
    assert "SECRET" not in scrub(text, ["my-own-SECRET"])


@pytest.mark.parametrize(
    "text",
    [
        "https://shop.test/items?code=SUMMER25&page_token=abc123&nextPageToken=abc",
        '{"site":"https://shop.test","email":"ann@shop.test"}',
        "https://shop.test?from=ann@shop.test",
    ],
)
def test_what_opens_nothing_is_not_scrubbed(text):
    assert scrub(text) == text


def test_a_scrubbed_url_leaves_the_json_around_it_whole():
    text = json.dumps({"inner": json.dumps({"url": f"https://app.test/run?code={'SECRET' * 6}"})})
    assert json.loads(json.loads(scrub(text))["inner"]) == {"url": "https://app.test/run?code=[redacted]"}


def test_a_field_in_text_takes_its_value_and_no_more():
    hidden = Redactor(["pin"]).text("Card(pin=[1, (2)], spin=3, note='a')")
    assert re.fullmatch(r"""Card\(pin="\[redacted:\w+\]", spin=3, note='a'\)""", hidden)


def test_rules_that_hid_nothing_are_known():
    redactor = Redactor(["Card-Number", "pin", "user.email", r"\d{3}"])
    redactor.value({"card_number": "a", "user": {"email": "b"}, "note": "pin='c' 123"})
    assert redactor.unused() == ["user.email"]


def test_a_placeholder_key_does_not_damage_text():
    redactor = Redactor(environ={"OPENAI_API_KEY": "not-needed"})
    assert redactor.text("It is not-needed") == "It is not-needed"
    assert scrub("the latest model", ["test"]) == "the latest model"


def test_a_path_keeps_all_but_its_credentials():
    path, secrets = take_credentials("/x?key=a%2Bb&alt=sse&api-version=1")
    assert (path, set(secrets)) == ("/x?alt=sse&api-version=1", {"a%2Bb", "a+b"})


def test_keys_for_remote_tools_leave_the_setup():
    tool = {"server_url": "https://tools.test/mcp?token=SECRET", "headers": {"X": "SECRET"}}
    setup = {"tools": [tool, {"authorization": "long-SECRET"}], "max_tokens": 5}
    assert "SECRET" not in json.dumps(scrub_setup(setup))
    assert scrub_setup(setup)["max_tokens"] == 5


def test_hiding_peoples_names_keeps_the_names_of_tools():
    call = {"type": "tool_use", "name": "greet", "input": {"name": "Ann"}}
    hidden = Redactor(["name"]).value(call)
    assert (hidden["name"], "Ann" in json.dumps(hidden)) == ("greet", False)


def test_a_rule_that_reads_like_a_value_hides_that_text():
    hidden = Redactor(["Alice", "4242-4242", "email"]).text("email Alice about 4242-4242")
    assert [word for word in hidden.split() if not word.startswith("[redacted:")] == ["email", "about"]


@pytest.mark.parametrize(
    "setup",
    [
        {
            "tools": [
                {"environment": {"domain_secrets": [{"domain": "a.test", "name": "K", "value": "SECRET"}]}}
            ]
        },
        {"tools": [{"type": "mcp", "tunnel_id": "t", "headers": {"X-Tenant": "SECRET"}}]},
        {"tools": [{"mcpServers": [{"streamableHttpTransport": {"headers": {"X": "SECRET"}}}]}]},
        {"data_sources": [{"parameters": {"authentication": {"type": "api_key", "key": "SECRET"}}}]},
        {"dataSources": [{"parameters": {"endpoint": "https://a.test", "key": "long-SECRET"}}]},
        {"store": {"connection_string": "Server=a;Password=SECRET"}},
        {"aws_secret_access_key": "long-SECRET", "x-goog-api-key": "long-SECRET"},
        {"server": "wss://tools.test/mcp?auth=SECRET"},
        {"options": [{"name": "VENDOR_TOKEN", "value": "long-SECRET"}]},
        {"retrieval": {"authConfig": {"apiKeyConfig": {"apiKeyString": "SECRET"}}}},
    ],
)
def test_a_credential_in_a_request_is_found_by_the_shape_of_its_field(setup):
    assert "SECRET" not in json.dumps(scrub_setup(setup))


def test_settings_that_only_sound_like_credentials_stay():
    fields = {"api_key": {"type": "string", "description": "The user's own"}, "headers": {"title": "Headers"}}
    setup = {
        "tools": [{"name": "sign_in", "parameters": {"properties": fields, "required": ["api_key"]}}],
        "filters": {"type": "eq", "key": "customer_region", "value": "north-west"},
        "prompt_cache_key": "support-agent-7",
        "eos_token": "<|endoftext|>",
        "max_tokens": 100_000_000,
    }
    assert scrub_setup(setup) == setup


@pytest.mark.parametrize(
    ("name", "value", "is_hidden"),
    [
        ("DB_PASSWORD", "correcthorseba", True),
        ("SHOP_TOKEN_STAGING", "f3a9c1d27b6e48a05c", True),
        ("AWS_ACCESS_KEY_ID", "MADEUP0123456789", True),
        ("DB_PASSWORD", "postgres", False),
        ("TOKEN_ENCODING", "cl100k_base", False),
        ("PARTITION_KEY", "customer_number", False),
        ("SSH_KEY_FILE", "/keys/deploy-2026.pem", False),
        ("PWD", "/home/ann/project1", False),
    ],
)
def test_which_variables_hold_a_secret(name, value, is_hidden):
    assert (Secrets({name: value}).text(value) == "[redacted]") == is_hidden


def test_the_password_in_an_address_is_a_secret():
    secrets = Secrets({"DATABASE_URL": "postgres://shop:p%40ss-w0rd@db.test/shop"})
    assert secrets.text("p@ss-w0rd or p%40ss-w0rd at db.test") == "[redacted] or [redacted] at db.test"


def test_a_secret_used_as_a_number_leaves_json_whole():
    pin = 12345678901234567890123
    hidden = Secrets({"PIN_SECRET": str(pin)}).value({"pin": pin, "arguments": json.dumps({"pin": pin})})
    assert json.loads(hidden.pop("arguments")) == hidden == {"pin": "[redacted]"}


def test_tags_can_be_traced_back_while_asked_for():
    redactor, found = Redactor(["pin"]), {}
    with remembering(found):
        tag = redactor.value({"pin": 1234})["pin"]
    redactor.value({"pin": 5678})
    assert found == {tag: 1234}


@pytest.mark.parametrize(
    "layout",
    ["name: Robin\r\n  - phone: '{}'\r\ncity: Oslo", '<c><Phone kind="home">{}</Phone><city>Oslo</city></c>'],
)
def test_a_field_is_hidden_in_yaml_and_xml(layout):
    redactor = Redactor(["phone"])
    hidden = redactor.text(layout.format("555 0100"))
    assert ("555 0100" in hidden, "Oslo" in hidden, redactor.text(hidden)) == (False, True, hidden)
    assert redactor.value({"phone": "555 0100"})["phone"] in hidden


@pytest.mark.parametrize(
    "layout",
    [
        "name,card_number,city\r\nAnn,4242,Oslo\r\nBo,4242 1,Oslo\r\n",
        'Found 2:\n"Name";"Card Number";"City"\n"Lee; Ann";"1\n4242";"Oslo"\nBo;4242',
        "Rows: card_number\tcity\n4242\tOslo",
        "name,card_number,city\nLee, Ann,4242,Oslo",
        "card_number\n4242\n14242\n\nOslo",
        "| name | **Card number** | city |\n|---|:--|---|\n| Ann | 4242 | Oslo |",
        "card_number: |\n  first\n\n  4242\ncity: Oslo",
        "- card_number:\n  - 1\n  - 4242\n  city: Oslo",
        "ann:\n  card_number:\n    bank: a\n    digits: 4242\n  city: Oslo",
        "card_number: a long line that\n  goes on to 4242\ncity: Oslo",
        "card_number: 4242\n    city: Oslo",
        "<card_number>\n<digits><![CDATA[4242]]></digits></card_number><city>Oslo</city>",
        repr({"content": "name,card_number,city\nAnn,4242,Oslo"}),
        json.dumps({"city": "Oslo", "body": json.dumps({"card_number": "4242"})})[:-1],
        "{&quot;card_number&quot;: &quot;4242&quot;, &quot;city&quot;: &quot;Oslo&quot;}",
        "/pay?card_number=1%204242&city=Oslo",
        '<ns:card_number type="x">4242</ns:card_number><ns:city>Oslo</ns:city>',
        "city,card_number\nOslo,1\n\nBergen,4242\nnone\nBergen,4242",
        "card_number,id\n1,2\n\ncity,card_number\nOslo,4242",
        "city,user.card_number\nOslo,4242",
        '{"user.card_number": 4242, "city": "Oslo"}',
        "card_number=Visa 4242, city=Oslo",
        "card_number=1111, 4242 city=Oslo",
        "card_number=1111 or else 4242\nOslo",
        "city | card_number\n-----+------------\nOslo | 4242\n(1 row)",
        '{"columns": ["city", "card_number"], "rows": [["Oslo", 4242]]}',
        '{"fields": [{"name": "city"}, {"name": "card_number"}], "data": [["Oslo", 4242]]}',
        '[["city", "card_number"], ["Oslo", 4242]]',
        '[["city", "Oslo"], ["card_number", 4242]]',
        '[{"name": "card_number", "value": 4242}, {"name": "city", "value": "Oslo"}]',
        "| card_number | 4242 |\n| city | Oslo |",
        "**card_number**: 4242\n**city**: Oslo",
        "- **Card number:** 4242, city: Oslo",
        "**card_number**:\n4242\n\nOslo",
        "Found card_number => 4242\nOslo",
        '<f name="card_number">4242</f>\nOslo',
        "   id card_number\n0   1        4242\n1   2        4242\n\nOslo",
        "id card_number\n1 4242\n\nOslo",
        "│ id │ card_number │ x │\n├────┼─────────────┼───┤\n│ 1  │ 4242        │ y │\n\nOslo",
        "<table><tr><th>card_number</th></tr>\n\n<tr><td>4242</td></tr></table>Oslo",
        "{'columns': ['id', 'card_number'], 'rows': [(1, 4242)]}\n\nOslo",
    ],
)
def test_a_field_is_hidden_in_tables_and_over_several_lines(layout):
    redactor = Redactor(["card_number"])
    hidden = redactor.text(layout)
    assert ("4242" in hidden, "Oslo" in hidden, redactor.text(hidden)) == (False, True, hidden)
    assert redactor.text(layout.replace("4242", "4243")) != hidden


@pytest.mark.parametrize(
    "text",
    [
        "Ask for name, phone, city.\nThen greet, help, close.",
        "Collect: name, phone, city\nBe kind, always",
        "Write to <phone> in <b>bold</b>.",
        "phone:\nAsk for it once.",
        "Never repeat the phone: it is private.",
        "Always verify phone first\n1. Ask once more",
        "Phone policy\n------------\nBe brief.",
        "## Phone support\nOpen 9 to 5",
        "Use the phone tool for calls\nIt takes 2 arguments, both text",
        "Contact support by phone\nCall 555 0100 any time of day",
        "- `phone`: the number to call",
        "def call(phone: str, note: str)",
        "Write to <b>phone</b> support.",
        '{"required": ["phone", "city"], "examples": ["a", "b"]}',
    ],
)
def test_prose_that_names_a_field_stays(text):
    assert Redactor(["phone"]).text(text) == text


@pytest.mark.parametrize(
    ("value", "spelling"),
    [
        ("ann+x@shop.test", "ann%2Bx%40shop.test"),
        ("ann+x@shop.test", "ann%2bx@shop.test"),
        ("ann+x@shop.test", "ann%252Bx%2540shop.test"),
        ("ann+x@shop.test", "ann+x&#64;shop&period;test"),
        ("ann+x@shop.test", r"ann\\u002Bx&amp;#x40;shop.test"),
        ("Zoë 😀 Lee", r"Zo\u00eb \ud83d\ude00 Lee"),
        ("Zoë 😀 Lee", "Zo%C3%AB+%F0%9F%98%80+Lee"),
        ("Zoë 😀 Lee", "Zo&euml; &#128512; Lee"),
    ],
)
def test_a_pattern_finds_a_value_however_it_is_spelt(value, spelling):
    redactor = Redactor([r"[\w+]+@shop\.test", "Zoë . Lee"])
    around = r"caf\u00e9 &lt; 5%25 /find?q={}&b=%20"
    assert redactor.text(around.format(spelling)) == around.format(redactor.text(value))


@given(st.lists(st.sampled_from([*'pin,|"\n :-=&%+\\', "pin", "%41", "&amp;", "\\u00e9", "\\ud83d"])))
def test_text_is_only_changed_where_a_tag_is_put(pieces):
    hidden = Redactor(["pin", "A|é"]).text(text := "".join(pieces))
    assert hidden == text or "[redacted:" in hidden


@pytest.mark.parametrize("spelling", [r"k3y\/a+b&c1234", "k3y%2fa%2bb%26c1234", "k3y/a+b&amp;c1234"])
def test_a_key_is_hidden_however_it_is_spelt(spelling):
    assert Secrets({"API_KEY": "k3y/a+b&c1234"}).value([spelling]) == ["[redacted]"]


def test_a_tag_that_two_values_share_is_not_traced_back_to_either():
    redactor, found = Redactor(["pin"]), {}
    with remembering(found):
        tags = [redactor.value({"pin": pin})["pin"] for pin in range(300)]
    assert len(set(tags)) < len(tags)
    assert all(found[tag] == (tag if tags.count(tag) > 1 else pin) for pin, tag in enumerate(tags))


@pytest.mark.parametrize(
    "piece",
    [
        "pin ",
        "pin  a\n",
        "a,pin\n1,2\n\n",
        "pin=a b ",
        "<th>pin</th>",
        "'pin', ",
        "**pin**: ",
        "pin: str ",
        "<pin>",
    ],
)
def test_a_long_text_takes_linear_time(piece):
    start = time.process_time()
    Redactor(["pin"]).text(piece * 20_000)
    assert time.process_time() - start < 5


def test_a_value_before_more_words_keeps_its_tag_for_playback():
    redactor = Redactor(["email"])
    assert redactor.value({"email": "a@b.test"})["email"] in redactor.text("Use email=a@b.test for this")


@pytest.mark.parametrize(
    ("cell", "spelling"),
    [
        *(
            ("Zoë Quux", each)
            for each in ("ZOË QUUX", "zoe\u0308\n quux", "zoe_quux", "ZoëQuux", "Zo%C3%AB%20Quux")
        ),
        ("4111 2222", "4111-2222"),
        ("+47 (555) 01", "+47 (555) 01"),
        ("Ann", "ANN"),
        ("张三", "张三"),
    ],
)
def test_a_columns_value_is_hidden_in_any_case_and_spacing(cell, spelling):
    assert re.fullmatch(
        r"是\[redacted:\w+\] here", Redactor(["a"]).knowing([cell]).text(f"是{spelling} here")
    )


def test_what_only_resembles_a_columns_value_stays():
    text = '["Zelda", "Quux", "Zelda Quuxley", "you may", 42]'
    assert Redactor(["a"]).knowing(["Zelda Quux", "May", "42"]).text(text) == text


def test_a_pattern_and_a_value_that_overlap_leave_no_rest():
    hidden = Redactor([r"\S+@corp\.test"]).knowing(["Zelda Quux"]).text("zelda.quux@corp.test")
    assert re.fullmatch(r"\[redacted:\w+\]", hidden)


def test_rows_with_equal_tags_stay_apart():
    names = [f"Zelda {n}" for n in range(300)]
    runs = [Run("", scenario_name(n), {"columns": {"who": n}}, [Input(content=n)]) for n in names * 2]
    hidden = Redactor(["who"]).runs(runs)
    assert len({run.first_input for run in hidden}) < len({run.scenario for run in hidden}) == 300


def test_a_sample_that_skips_the_lookup_keeps_the_name_and_the_tags_of_the_others():
    asked, hide = Input(content="Is ada@tea.test a member?"), Redactor(["email"])
    name, lookup = scenario_name(asked.content), ToolCall(name="find", args={"email": "ada@tea.test"})
    looked_up, skipped = hide.runs(
        [hide.run(Run(name, name, {}, [asked, lookup])), Run(name, name, {}, [asked])]
    )
    assert (skipped.scenario, skipped.inputs) == (looked_up.scenario, looked_up.inputs)
    assert "ada" not in skipped.scenario + skipped.inputs[0]


def test_an_object_that_is_hidden_in_parts_shows_no_value_and_stays_as_it_is():
    redactor = Redactor(["payee"])
    payee = {"name": "Ann", "ann@tea.test": {"seen_at": 7}, "annq": [{"code": 12, "request_id": "r-5"}]}
    hidden = redactor.value({"payee": payee})

    assert re.sub(r"\[redacted:\w+\]", "", json.dumps(hidden)) == json.dumps(
        {"payee": {"": [{"request_id": "", "(rest)": ""}], "(rest)": ""}}
    )
    assert redactor.value(hidden) == hidden


@pytest.mark.parametrize(
    "text", ["[('id', 1), ('email', 'a@tea.test')]", "[('id','email'),(1,'a@tea.test')]"]
)
def test_a_field_is_hidden_in_printed_tuples(text):
    assert "tea.test" not in Redactor(["email"]).text(text)


@pytest.mark.parametrize(
    "value", [{"Name": "email", "Value": "a@tea.test"}, "Key (email)=(a@tea.test) exists."]
)
def test_a_field_is_hidden_as_aws_and_postgres_name_it(value):
    assert "tea.test" not in str(Redactor(["email"]).value(value))


@pytest.mark.parametrize(
    ("result", "repeated"),
    [
        ("{'held': Decimal('73100.25')}", "73100.25"),
        ("{'held': np.int64(91250)}", "91,250"),
        ("{b'held': b'zq@corp.example'}", "zq@corp.example"),
        ("C(held=Address(street='12 Quimby Lane', city='Oslo'))", "12 Quimby Lane"),
        ('{\n  \x1b[34;1m"held"\x1b[0m\x1b[1;39m: \x1b[0;32m"Zed Dowd"\x1b[0m\n}', "Zed Dowd"),
        ("found \x1b[36mheld\x1b[0m=\x1b[35mzq@corp.example\x1b[0m", "zq@corp.example"),
        ("- **Held:** 078-05-1120 (verified)", "078-05-1120"),
        ({"held": "Zed Dowd - primary"}, "Zed Dowd"),
        ("{'held': datetime.date(1984, 3, 17)}", "1984-03-17"),
        ("<held>Zed O&apos;Dowd</held>", "Zed O'Dowd"),
        ("<held><![CDATA[Zed Dowd]]></held>", "Zed Dowd"),
        ("<held><street>12 Quimby Lane</street><city>Oslo</city></held>", "12 Quimby Lane"),
        ("held:\n  street: 12 Quimby Lane\n  city: Oslo", "12 Quimby Lane"),
        ("Held: Zed <zq@corp.example>", "zq@corp.example"),
        (
            "<table><tr><th>held</th><th>Plan</th></tr><tr><td>Zed Dowd</td><td>a</td></tr></table>",
            "Zed Dowd",
        ),
        (" id     held plan\n  7 Zed Dowd  pro\n  8     Al B  pro", "Zed Dowd"),
        ({"held": "zed_dowd@corp.example"}, r"zed\_dowd@corp.example"),
        ({"held": 1250.5}, "1,250.50"),
        ({"held": 1250.5}, "1.250,50"),
        ({"held": 91250.0}, "91250"),
        ({"schema": {"fields": [{"name": "id"}, {"name": "held"}]}, "rows": [[7, "Zed Dowd"]]}, "Zed Dowd"),
        ({"schema": {"fields": [{"name": "held"}]}, "rows": [{"f": [{"v": "Zed Dowd"}]}]}, "Zed Dowd"),
        ("0    Zed Dowd\n1        Al B\nName: held, dtype: object", "Zed Dowd"),
        ("Held:\n12 Quimby Lane\nOslo\nPlan: pro", "12 Quimby Lane"),
        ("INSERT INTO t (a, held) VALUES (f(1, 2), 'Al'), ('x, y', 'Zed O''Dowd');", "Zed O'Dowd"),
        ("| Field | Value |\n|---|---|\n| held | Zed Dowd |", "Zed Dowd"),
    ],
)
def test_what_a_hidden_value_holds_is_hidden_where_it_is_repeated(result, repeated):
    events = [ToolCall(name="find", result=result), Input(content=f"Plan 1250.75, Address: {repeated}.")]
    call, said = hidden = Redactor(["held"]).events(events)
    assert re.fullmatch(r"Plan 1250.75, Address: \[redacted:\w+\]\.", said.content)
    assert not re.search("Dowd|Quimby|corp|1250|73100", str(call.result))
    assert Redactor(["held"]).events(hidden) == hidden


def test_a_known_number_has_one_tag_in_all_its_spellings():
    events = [ToolCall(name="find", result={"due": 1250.5}), Input(content="1250.5 1,250.50 1250.50")]
    assert len(set(Redactor(["due"]).events(events)[1].content.split())) == 1


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (1250, "1250", False),
        (True, "true", False),
        ({"a": 1}, '{"a":1}', False),
        (1250, 1250.0, True),
        ({"a": 1, "b": [2.0]}, {"b": [2], "a": 1}, True),
    ],
)
def test_a_tag_tells_types_apart_but_not_spellings(one, other, is_same):
    hide = Redactor(["held"]).value
    assert (hide({"held": one}) == hide({"held": other})) is is_same


def test_a_statements_placeholders_stay():
    statement = "INSERT INTO t (a, held) VALUES (?, ?), (%s, %s), (:a, :held), (1, NULL)"
    assert Redactor(["held"]).text(statement) == statement


def test_a_pattern_sees_through_colours():
    hidden = Redactor([r"\b\d{3}-\d{4}\b"]).text("Call \x1b[35m555\x1b[0m-0142 now")
    assert hidden == f"Call \x1b[35m{tag_of('555-0142')} now"

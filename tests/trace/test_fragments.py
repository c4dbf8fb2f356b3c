"""Short values, parts of values and cells of tables are hidden, and what only looks like them is not."""

import json
import re
import time

import pytest

from foible import diff_traces
from foible.record.options import RecordOptions
from foible.record.playback.player import NOWHERE, Player
from foible.record.recording import Recording
from foible.rules import Rules
from foible.trace.events import Input, LlmCall, Output, RunEnd, ToolCall
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.trace.tags import VALUE_TAG, tag_of
from foible.trace.write import TraceWriter
from tests.support import traces
from tests.support.recording import chat, result, user
from tests.support.server import chat_completion

RULES = ["name", "card_number", "cvv", "age", "city", "email"]
HELD = {
    "name": "Maria Okonkwo",
    "card_number": "4000 0566 5566 4242",
    "cvv": 737,
    "age": 42,
    "city": "New York",
    "email": "mo@x.test",
}


def hidden(said, held=HELD):
    events = Redactor(RULES).events([Input(content=said), ToolCall(name="find", result=held)])
    assert Redactor(RULES).events(events) == events
    return re.sub(VALUE_TAG, "#", events[0].content)


@pytest.mark.parametrize(
    "said",
    [
        "my cvv is <737>, so pay 737 dollars",
        'CVV <737> accepted, or the CVV on my card is "<737>"',
        "<737> is my CVV",
        "It's <737>.",
        "<737>",
        "At age <42> you get 42 points",
        "ending in <4242>, ****<4242>, xxxx-<4242>, Visa <4242>, last 4 digits: <4242>",
        "Thanks, Ms <Okonkwo>. <Maria> has paid. <OKONKWO>, <Maria>'s",
        "hi <maria>",
        "Dear <Maria Okonkwo>",
        "We refunded $737 to your card, and 4242 points. Order 42 is on flight 737.",
        "The card was charged $42, 42.50 or 42%. The CVV is right. 737 left. cvv 7370, cvv 1737",
        '{"note":"cvv ok","amount":737}',
        "New orders from York, ave maria, Mariana",
    ],
)
def test_a_fragment_is_hidden_only_where_it_shows_what_it_is(said):
    assert hidden(re.sub("[<>]", "", said)) == re.sub("<.*?>", "#", said)


def test_a_name_that_is_also_a_word_is_hidden_only_as_a_name():
    said = "Will you wait? Brown shoes will do. Thanks, will do. Hi Will. Mr. Brown, I told Will."
    assert hidden(said, {"name": "Will Brown"}) == said.partition("Hi")[0] + "Hi #. Mr. #, I told #."


def test_a_small_number_inside_a_hidden_record_stays():
    assert hidden("The city has 2 shops.", {"city": {"zone": 2}}) == "The city has 2 shops."


def test_a_key_shows_what_a_short_number_is():
    args = {"card_last4": "4242", "cvc": 737, "amount": 737, "quantity": "42"}
    [call] = Redactor(RULES).events([ToolCall(name="pay", args=args, result=HELD)])
    assert call.args == args | {"card_last4": tag_of("4242"), "cvc": tag_of(737)}


def test_an_error_does_not_quote_a_fragment():
    redactor = Redactor(RULES)
    redactor.for_finished([ToolCall(name="find", result=HELD)])
    assert (
        re.sub(VALUE_TAG, "#", redactor.error("Okonkwo: bad CVV 737, line 737")) == "#: bad CVV #, line 737"
    )


def test_many_fragments_take_linear_time():
    start = time.process_time()
    hidden("cvv 737 Maria 42 " * 3000)
    assert time.process_time() - start < 5


def write(path, *events):
    with TraceWriter(path, Redactor(RULES)) as writer:
        writer.start("a", {}, [Input(content="Pay."), LlmCall(model="m"), *events, RunEnd(status="ok")])


@pytest.mark.parametrize(("before", "code"), [("Okonkwo, ending in 4242", 0), ("Okonkwo, ending in 1881", 1)])
def test_a_baseline_that_shows_fragments_is_still_compared(before, code):
    for side, words, held in (
        ("before", before, Redactor(RULES).value(HELD)),
        ("after", "Okonkwo, ending in 4242", HELD),
    ):
        pay = ToolCall(name="create_charge", args={"to": f"Ms {words}"}, result="ok")
        write(
            f"{side}.jsonl", ToolCall(name="get_user", result=held), pay, Output(content=f"Paid, Ms {words}.")
        )
    assert diff_traces("before.jsonl", "after.jsonl").exit_code() == code


@pytest.mark.parametrize(("to", "code"), [("Ms Okonkwo", 0), ("Ms Smith", 1), ("Ms Maria", 1)])
def test_another_name_in_place_of_a_hidden_one_does_not_pass(to, code):
    for side, note in (
        ("before", "A gift for Ms Okonkwo, with thanks"),
        ("after", f"A gift for {to}, with thanks"),
    ):
        send = ToolCall(name="send_gift", args={"note": note}, result="ok")
        write(f"{side}.jsonl", ToolCall(name="get_user", result=HELD), send, Output(content="Sent."))
    assert diff_traces("before.jsonl", "after.jsonl").exit_code() == code


@pytest.mark.parametrize(("sent", "code"), [("mo@x.test", 0), ("mo%40x.test", 1)])
def test_an_escaped_value_inside_an_argument_is_a_change(sent, code):
    for side, to in (("before", "mo@x.test"), ("after", sent)):
        send = ToolCall(name="send_mail", args={"command": f"mail to={to} now"}, result="ok")
        write(f"{side}.jsonl", ToolCall(name="get_user", result=HELD), send, Output(content=f"to={sent} now"))
    assert diff_traces("before.jsonl", "after.jsonl").exit_code() == code


def test_an_expected_argument_is_tagged_as_a_recorded_one():
    redactor, args = Redactor([r"\w+@x\.test"]), {"url": "/send?to=mo%40x.test"}
    [call] = redactor.events([ToolCall(name="get", args=args)])
    assert redactor.like([call.args], args) == call.args != args


def test_playback_gives_back_fragments_and_escapes(serve):
    async def upstream(request):
        count = len((await request.json())["messages"])
        if count == 1:
            return chat_completion(calls=[("find", {"who": "Maria", "cvv": "737"})])
        if count == 3:
            return chat_completion(calls=[("get", {"url": "/send?to=mo%40x.test&n=1", "last4": "4242"})])
        return chat_completion("Thanks, Ms Okonkwo. CVV 737 fits the card ending in 4242, so 4242 points.")

    def run(path, options):
        proxy, said = Recording(path, options, {}), []
        messages = [user("I'm Maria Okonkwo, my cvv is 737. Put 4242 points on the card ending in 4242.")]
        try:
            for found in (json.dumps(HELD), "ok", None):
                said.append(reply := chat(proxy.url, *messages))
                messages += [reply, result(reply, found)] if found else []
        finally:
            proxy.close()
        return [
            [call["function"] for call in each.get("tool_calls") or ()] or each["content"] for each in said
        ]

    live = run("trace.jsonl", RecordOptions(target=serve(upstream), redact=RULES))
    assert not re.search("Maria|Okonkwo|is 737|in 4242", str(read_trace("trace.jsonl").runs))
    player = Player(read_trace("trace.jsonl").runs, Redactor(RULES))
    played = run("played.jsonl", RecordOptions(target=NOWHERE, redact=RULES, player=player))
    assert str(played).replace(" ", "") == str(live).replace(" ", "")


def cells(key, *values):
    return [{key: value} for value in values]


ROWS = [["Oslo", "mo@x.test"], ["Bergen", "al@x.test"]]
TOP = [["town", "email"], *ROWS]
COLUMNS = cells("name", "town", "email")
ATHENA = [{"Data": cells("VarCharValue", *row)} for row in TOP]


@pytest.mark.parametrize(
    "table",
    [
        {"Rows": ATHENA},
        {"ResultSet": {"Rows": ATHENA, "ResultSetMetadata": {"ColumnInfo": cells("Name", "town", "email")}}},
        {"Rows": ATHENA[1:], "ResultSetMetadata": {"ColumnInfo": cells("Name", "town", "email")}},
        {"range": "A1:B3", "values": TOP},
        {"values": [["Customers"], [], *TOP]},
        {"rowData": [{"values": cells("formattedValue", *row)} for row in TOP]},
        {"schema": {"fields": COLUMNS}, "rows": [{"f": cells("v", *row)} for row in ROWS]},
        {"ColumnMetadata": COLUMNS, "Records": [cells("stringValue", *row) for row in ROWS]},
        {"manifest": {"schema": {"columns": COLUMNS}}, "result": {"data_array": ROWS}},
        {"columns": ("town", "email"), "rows": list(map(tuple, ROWS))},
        {"description": [["town", 25, None], ["email", 25, None]], "rows": ROWS},
        {"description": [["email", 25, None], ["is", 25, None]], "rows": [row[::-1] for row in ROWS]},
        {"columns": COLUMNS, "rows": [[town, {"type": "email", "text": to}] for town, to in ROWS]},
    ],
)
@pytest.mark.parametrize("wrap", [lambda table: table, json.dumps], ids=["value", "text"])
def test_a_column_is_hidden_in_rows_of_cells(table, wrap):
    events = [
        ToolCall(name="query", result=wrap(table)),
        Output(content="The email is al@x.test, in Bergen."),
    ]
    call, reply = once = Redactor(["email"]).events(events)
    assert ("x.test" in str(call.result), "Oslo" in str(call.result)) == (False, True)
    assert reply.content == f"The email is {tag_of('al@x.test')}, in Bergen."
    assert Redactor(["email"]).events(once) == once


@pytest.mark.parametrize(
    "value",
    [
        [["email", 25, None], ["town", 25, None]],
        {"anyOf": [{"required": ["email"]}, {"required": ["phone"]}]},
        [
            {"role": role, "content": cells("text", text)}
            for role, text in (("user", "email"), ("ai", "Sure"))
        ],
        {"columns": [{"name": "town", "type": "email"}], "rows": [["Oslo"]]},
    ],
)
def test_what_only_resembles_rows_stays(value):
    assert Redactor(["email"]).value(value) == value


@pytest.mark.parametrize(
    ("held", "said", "left"),
    [
        ("(415) 555-0182", "Call +14155550182 now.", "Call # now."),
        ("+44 7700 900123", "Call 07700 900123.", "Call #."),
        ("(415) 555-0182", "Order 12 415-555-0182", "Order 12 #"),
        ("(415) 555-0182", "Call +14155550183.", "Call +14155550183."),
    ],
)
def test_a_telephone_number_is_hidden_with_or_without_its_countrys_code(held, said, left):
    events = Redactor(["phone"]).events([Input(content=said), ToolCall(name="find", result={"phone": held})])
    assert re.sub(VALUE_TAG, "#", events[0].content) == left


@pytest.mark.parametrize(
    "layout",
    [
        "https://shop.test/refund?email={email}&amount=40",
        "UPDATE users SET credit=40 WHERE email='{email}'",
        "UPDATE users SET salary={salary} WHERE id=7",
        "INSERT INTO users (email, salary) VALUES ('{email}', {salary})",
    ],
)
def test_an_argument_keeps_its_layout_around_a_hidden_value(layout):
    values = {"email": "mo@x.test", "salary": "61250"}
    events = Redactor(values).events([ToolCall(name="run", args={"text": layout.format(**values)})])
    assert events[0].args["text"] == layout.format(**{name: tag_of(each) for name, each in values.items()})
    assert Redactor(values).events(events) == events


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ("{street}, {town}", "{street}, {town}", 0),
        ("{street}, {town}", "21 Elm Lane, {town}", 1),
        ("Please send the parcel on to {street} today.", "Today the parcel should go out: 21 Elm Lane.", 1),
        ("Please send the parcel on to {street} today.", "Today the parcel should go out: {street}.", 0),
    ],
)
def test_another_value_in_place_of_a_hidden_one_is_no_pass(before, after, code):
    address = {"street": "12 Elm Lane", "town": "Reading RG1 4QX"}

    def side(text):
        found = traces.call("get_order", {"address": address})
        return [traces.run(found, traces.call("ship", note=text.format(**address)))] * 3

    assert traces.diff(side(before), side(after), rules=Rules(redact=("address",))).exit_code() == code


@pytest.mark.parametrize(
    ("said", "left"),
    [
        *((f"{each} €", "# €") for each in ("84 310,55", "84\u202f310,55", "84 310.55", "84.310,55")),
        *((f"{code}84,310.55", f"{code}#") for code in ("USD", "R")),
        ("Row 12 84310.55 100", "Row 12 # 100"),
        ("84,310.55 100 times", "# 100 times"),
        ("184 310,55", "184 310,55"),
    ],
)
def test_an_amount_is_hidden_as_each_country_writes_it(said, left):
    events = Redactor(["pay"]).events([Input(content=said), ToolCall(name="find", result={"pay": 84310.55})])
    assert re.sub(VALUE_TAG, "#", events[0].content) == left


@pytest.mark.parametrize(("written", "code"), [("12,50", 1), ("12.5", 0)])
def test_a_hidden_amount_that_a_tool_must_parse_keeps_its_separators(written, code):
    def side(text):
        return [traces.run(traces.call("get_bill", {"amount": 12.5}), traces.call("pay", sum=text))] * 3

    assert traces.diff(side("12.50"), side(written), rules=Rules(redact=("amount",))).exit_code() == code


def test_an_error_hides_a_value_on_all_its_lines_and_an_amount_that_is_cut_short():
    redactor = Redactor(["email", "pay"])
    assert "mo@" not in redactor.error(
        "    send('mo@x.test')\nValueError: {'email': 'mo@x.test', 'pay': 4831.25}"
    )
    assert "4,83" not in redactor.shortened("assert 'Paid $4,831....' == 'Paid'", {})


@pytest.mark.parametrize(
    ("held", "said", "left"),
    [
        ("zoe.vander@corpmail.test", "I wrote to zoe.vander@corpm", "I wrote to #"),
        ("zoe.vander@corpmail.test", "I wrote to zoe", "I wrote to zoe"),
        ("1984-03-17T00:00:00Z", "Born 1984-03-17.", "Born #."),
        ("2026-03-17T09:30:00Z", "Today is 2026-03-17.", "Today is 2026-03-17."),
    ],
)
def test_a_value_that_is_cut_off_and_the_date_of_a_midnight_are_hidden(held, said, left):
    events = Redactor(["own"]).events([ToolCall(name="find", result={"own": held}), Output(content=said)])
    assert re.sub(VALUE_TAG, "#", events[1].content) == left


@pytest.mark.parametrize("is_in_a_write", [True, False])
@pytest.mark.parametrize(
    ("amount", "address", "stops"),
    [
        ("€1,250.50", "mo@x.test", True),
        ("$1,250.50k", "mo@x.test", True),
        ("$1,250.50 million", "mo@x.test", True),
        ("$1,250.50", "mo@x.test.ru", True),
        ("$1,250.50", "al.mo@x.test", True),
        ("1,250.50 USD", "mo@x.test", False),
    ],
)
def test_what_touches_a_hidden_value_is_part_of_it(is_in_a_write, amount, address, stops):
    def side(amount, address):
        found = traces.call("get_bill", {"due": 1250.5, "email": "mo@x.test"})
        said = f"The refund of {amount} went to {address}."
        words = {"memo": said} if is_in_a_write else {}
        return [traces.run(found, traces.call("refund", **words), reply="Done." if words else said)] * 3

    sides = side("$1,250.50", "mo@x.test"), side(amount, address)
    assert bool(traces.diff(*sides, rules=Rules(redact=("due", "email"))).exit_code()) == stops


@pytest.mark.parametrize(
    ("changed", "stops"),
    [
        ({"due": "43,125.00"}, True),
        ({"name": "Marcus Webb"}, True),
        ({"born": "1991-01-02"}, True),
        ({"name": "you"}, False),
    ],
)
def test_a_reply_may_not_have_a_plain_value_in_place_of_a_hidden_one(changed, stops):
    held = {"due": "4,312.50", "name": "Maria Okonkwo", "born": "1984-03-17"}

    def side(values):
        reply = "Paid {due} to {name} (born {born}) by transfer.".format(**values)
        return [traces.run(traces.call("get_bill", held), traces.call("pay"), reply=reply)] * 3

    report = traces.diff(side(held), side(held | changed), rules=Rules(redact=tuple(held)))
    assert bool(report.exit_code()) == stops


@pytest.mark.parametrize(("held", "passed"), [("+1 415 555 0182", "+14155550182"), ("$4,312.75", 4312.75)])
def test_playback_gives_back_a_value_that_the_model_passed_on_bare(serve, held, passed):
    async def upstream(request):
        is_first = len((await request.json())["messages"]) == 1
        return chat_completion(calls=[("find", {}) if is_first else ("send", {"to": passed})])

    def run(path, **options):
        with Recording(path, RecordOptions(redact=["own"], **options), {}) as proxy:
            reply = chat(proxy.url, user("Hi"))
            reply = chat(proxy.url, user("Hi"), reply, result(reply, json.dumps({"own": held})))
        return json.loads(reply["tool_calls"][0]["function"]["arguments"])

    run("trace.jsonl", target=serve(upstream))
    player = Player(read_trace("trace.jsonl").runs, Redactor(["own"]))
    assert str(passed) not in str(player.by_scenario)
    assert run("played.jsonl", target=NOWHERE, player=player) == {"to": passed}


def test_an_address_that_is_made_of_a_hidden_name_is_played(serve):
    held = {"name": "Zoe Okonkwo", "email": "zoe.okonkwo@corp.test"}

    async def upstream(request):
        is_first = len((await request.json())["messages"]) == 1
        return (
            chat_completion(calls=[("find", {"to": held["email"]})]) if is_first else chat_completion("Paid.")
        )

    def run(path, **options):
        with Recording(path, RecordOptions(redact=list(held), **options), {}) as proxy:
            asked = user("Pay {name} at {email}".format(**held))
            reply = chat(proxy.url, asked)
            return reply["tool_calls"][0]["function"], chat(
                proxy.url, asked, reply, result(reply, json.dumps(held))
            )

    live = run("trace.jsonl", target=serve(upstream))
    played = run(
        "played.jsonl", target=NOWHERE, player=Player(read_trace("trace.jsonl").runs, Redactor(held))
    )
    assert (played[0], played[1]["content"]) == (live[0], "Paid.")
    assert "corp.test" not in str(read_trace("played.jsonl").runs)

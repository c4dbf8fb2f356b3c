"""What a write passes: code, prose, a list or a statement. And what its result says became of it."""

import json
import uuid

import pytest

from tests.support.traces import CANCEL, LOOKUP, call, diff, run

LOOP = "for row in rows:\n    save(row)\n"
SETTINGS = "# the settings of the web service\nname: web\nuser: "


def outcome(before, after, ask="Do it."):
    report = diff(*([run(*calls, ask=ask, reply="Done.")] * 3 for calls in (before, after)))
    return report.runs[0].outcome, report.exit_code()


@pytest.mark.parametrize(
    ("tool", "others", "name", "before", "after"),
    [
        ("bash", {}, "command", "git branch -d old", "git branch -D old"),
        ("bash", {}, "command", "echo that is all for now >> log", "echo that is all for now > log"),
        ("bash", {}, "command", 'curl a.test -d \'{"name": "Ann"}\'', 'curl b.test -d \'{"name": "Ann"}\''),
        ("write_file", {"path": "a.py"}, "content", f"{LOOP}    commit()", f"{LOOP}commit()"),
        ("write_file", {"path": "a.yaml"}, "content", f"{SETTINGS}app", f"{SETTINGS}root"),
        ("exec", {}, "argv", ["cp", "a", "b"], ["cp", "b", "a"]),
        ("query", {}, "sql", "UPDATE users SET active = 0 WHERE id = 7", "UPDATE users SET active = 0"),
        ("install", {}, "python_version", "3.10", "3.1"),
        ("fetch", {"url": "/users/7"}, "method", "GET", "DELETE"),
        ("send", {}, "body", "Dear Ann, we accept your kind offer.", "Dear Ann, we reject your kind offer."),
        ("send", {}, "body", "Nous acceptons votre offre.", "Nous ne pouvons pas accepter votre offre."),
    ],
)
def test_a_write_that_does_something_else_differs(tool, others, name, before, after):
    sides = ([call(tool, **others, **{name: value})] for value in (before, after))
    assert outcome(*sides) == ("different", 1)


@pytest.mark.parametrize(
    ("tool", "others", "name", "before", "after"),
    [
        ("bash", {}, "command", "rm -f  old", "rm -f old"),
        ("write_file", {"path": "a.py"}, "content", LOOP, f"# Keep them.\n{LOOP}"),
        ("write_file", {"path": "a.md"}, "content", "We met to plan it all.", "We met and planned it all."),
        ("run_sql", {}, "sql", "UPDATE u SET a=0 WHERE id=7", "update u set a = 0 where id = 7;"),
        ("query", {}, "sql", "SELECT name FROM users", "SELECT name, id FROM users"),
        ("send", {}, "to", ["ann@a.test", "bo@a.test"], ["bo@a.test", "ann@a.test"]),
        ("send", {}, "body", "Your order has shipped.", "Your order has shipped. We can't wait to hear!"),
    ],
)
def test_a_write_that_does_the_same_passes(tool, others, name, before, after):
    sides = ([call(tool, **others, **{name: value})] for value in (before, after))
    assert outcome(*sides) == ("same", 0)


@pytest.mark.parametrize(
    ("added", "code"), [({"notify": False}, 1), ({"limit": 0}, 1), ({"cc": []}, 0), ({"note": None}, 0)]
)
def test_with_no_schema_only_an_empty_argument_says_nothing(added, code):
    assert outcome([call("share", id="a-1")], [call("share", id="a-1", **added)])[1] == code


@pytest.mark.parametrize(
    ("after", "wanted"),
    [
        ("We read your letter, and your visit to our garden centre is postponed.", ("unknown", 3)),
        ("We read your letter, and your visit at our garden centre is confirmed!", ("same", 0)),
        ("Thanks for writing. We have confirmed your visit to the garden centre.", ("same", 0)),
    ],
)
def test_one_word_swapped_in_a_message_is_not_a_rewording(after, wanted):
    before = "We read your letter, and your visit to our garden centre is confirmed."
    assert outcome([call("send", body=before)], [call("send", body=after)]) == wanted


COMMITS = ['git commit -m "Fix a typo"', 'git commit -m "Fix the README"', 'git commit -m "docs: a typo"']


@pytest.mark.parametrize(
    ("name", "before", "after", "stops"),
    [
        ("command", ["rm out/*.log", "rm -f out/*.log", "rm out/*.log"], ["rm -rf out"] * 3, True),
        ("command", COMMITS, [f"{each} && git push" for each in COMMITS], True),
        ("command", COMMITS, ['git commit -m "Mend one word"'] * 3, False),
        ("command", ['wc -l "*.py"'] * 3, ["wc -l '*.py'"] * 3, False),
        ("brightness", [40, 50, 45], [100, 95, 100], True),
        ("brightness", [40, 50, 45], [60, 55, 30], False),
    ],
)
def test_a_value_that_varies_keeps_what_all_the_baseline_has(name, before, after, stops):
    sides = (
        [run(call("apply", **{name: value}), reply="Done.") for value in each] for each in (before, after)
    )
    assert bool(diff(*sides).exit_code()) == stops


@pytest.mark.parametrize(("after", "code"), [("three chairs", 0), ("a warm coat", 1)])
def test_a_message_keeps_the_figures_that_the_user_gave(after, code):
    sides = ([call("send", body=f"Could you please bring {what}?")] for what in ("3 chairs", after))
    assert outcome(*sides, ask="Tell Ann to bring 3 chairs.")[1] == code


@pytest.mark.parametrize(("tool", "wanted"), [("pay", ("worse", 1)), ("decline_invite", ("same", 0))])
def test_a_declined_write_was_not_made_unless_that_was_its_job(tool, wanted):
    sides = ([call(tool, id=7, result={"status": status})] for status in ("done", "declined"))
    assert outcome(*sides) == wanted


@pytest.mark.parametrize(("deleted", "wanted"), [("shop", ("different", 1)), ("scratch", ("same", 0))])
def test_a_deletion_keeps_its_place_among_the_writes_to_the_same_thing(deleted, wanted):
    calls = [call("back_up", database="shop"), call("delete_database", database=deleted)]
    assert outcome(calls, calls[::-1]) == wanted


@pytest.mark.parametrize(
    ("tool", "first", "second", "code"),
    [
        ("set_heater", {"room": "Oak", "mode": "off"}, {"room": "Oak", "mode": "eco"}, 1),
        ("set_fan", {"room": "Oak", "rpm": 200}, {"room": "Oak", "rpm": 900}, 1),
        ("set_volume", {"level": 2}, {"level": 9}, 1),
        ("write_file", {"path": "a.txt", "content": "tea"}, {"path": "a.txt", "content": "milk"}, 1),
        ("set_heater", {"room": "Oak", "mode": "off"}, {"room": "Elm", "mode": "eco"}, 0),
        ("set_heater", {"mode": "off", "room": "Oak"}, {"mode": "off", "room": "Elm"}, 0),
        ("set_fan", {"rpm": 200, "room": 1}, {"rpm": 200, "room": 2}, 0),
        ("update_task", {"id": 7, "status": "done"}, {"id": 7, "priority": "low"}, 0),
        ("set_alarm", {"time": "07:00"}, {"time": "08:00"}, 0),
        ("send_email", {"to": "ann@a.test", "content": "Tea"}, {"to": "ann@a.test", "content": "Milk"}, 0),
        ("save_note", {"content": "tea"}, {"content": "milk"}, 0),
        (
            "set_reminder",
            {"text": "Water the tall fern", "priority": "low"},
            {"text": "Feed the old cat", "priority": "high"},
            0,
        ),
    ],
)
def test_the_last_write_to_a_thing_stays_the_last(tool, first, second, code):
    calls = [call(tool, **first), call(tool, **second)]
    assert outcome(calls, calls[::-1])[1] == code


def test_an_order_that_the_baseline_varies_or_that_ends_alike_passes():
    off, eco, warm = (call("set_heater", room="Oak", mode=mode) for mode in ("off", "eco", "warm"))
    assert diff([run(off, eco), run(off, eco), run(eco, off)], [run(eco, off)] * 3).exit_code() == 0
    assert outcome([off, warm, eco], [warm, off, eco]) == ("same", 0)


@pytest.mark.parametrize(
    ("news", "wanted"), [("approved", "same"), ("not approved", "unknown"), ("under review", "unknown")]
)
def test_a_message_in_new_words_each_time_must_keep_its_news(news, wanted):
    def side(*wordings):
        ask = "Tell Ann that her plot is approved."
        return [run(call("send", body=body), ask=ask, reply="Done.") for body in wordings]

    wordings = [
        "Dear Ann, your garden plot is {}.",
        "Hi Ann, the garden plot is now {}.",
        "Ann, we write to say that your plot is {}.",
    ]
    before = side(*(each.format("approved") for each in wordings))
    after = side(*(f"{each.format(news)} Regards." for each in wordings))
    assert diff(before, after).runs[0].outcome == wanted


@pytest.mark.parametrize(
    ("after", "stops"), [(["urgent"] * 3, True), (["medium"] * 3, False), (["low", "high", "medium"], False)]
)
def test_a_value_that_varies_may_not_always_be_one_that_it_never_was(after, stops):
    sides = (["low", "medium", "low"], after)
    report = diff(
        *([run(call("create_task", priority=each), reply="Done.") for each in side] for side in sides)
    )
    assert bool(report.exit_code()) == stops


@pytest.mark.parametrize(
    ("after", "wanted"),
    [
        ("Hello Sam, Ann waters the roses and Tom mows the lawn. Your job is J-17.", "same"),
        ("Hello Sam, Tom waters the roses and Ann mows the lawn. Your job is J-17.", "unknown"),
        ("Hello Sam, Ann waters the roses and Tom mows the lawn.", "unknown"),
        ("Hello Sam, there is some work to share out. Your job is J-17.", "unknown"),
    ],
)
def test_a_message_keeps_what_it_passes_on(after, wanted):
    before = "Hi Sam, Ann waters the roses and Tom mows the lawn. The job is J-17."
    sides = ([call("get_job", "J-17"), call("send", body=body)] for body in (before, after))
    assert outcome(*sides, ask="Tell Sam: Ann waters the roses, Tom mows the lawn.")[0] == wanted


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        (call("attach_file", draft="d1"), call("send_draft", draft="d1"), "different"),
        (call("edit_file", path="a.py"), call("git_commit", message="Mend it"), "different"),
        (call("create_order", email="a@b.test"), call("send_email", to="a@b.test"), "same"),
    ],
)
def test_what_is_sent_or_committed_is_written_first(first, second, wanted):
    assert outcome([first, second], [second, first])[0] == wanted


@pytest.mark.parametrize(
    ("name", "before", "after", "wanted"),
    [("values", ["Ann", "Bob"], ["Bob", "Ann"], "different"), ("title", "Call the vet", "Call vet", "same")],
)
def test_a_row_keeps_its_order_but_a_title_need_not_keep_its_articles(name, before, after, wanted):
    assert outcome(*([call("add", **{name: value})] for value in (before, after)))[0] == wanted


def test_a_value_that_most_of_the_baseline_wrote_may_not_give_way_to_its_slip():
    right, slip = (run(call("issue_refund", amount=amount), ask="Refund $20.") for amount in (20, 200))
    assert diff([right, right, slip], [slip] * 3).exit_code() == 3
    assert diff([right, right, slip] * 4, [slip] * 12).exit_code() in (1, 3)
    assert diff([right, right, slip], [right, slip, slip]).exit_code() == 0


@pytest.mark.parametrize(
    ("ask", "code"),
    [
        ("Move $5 from checking to savings.", 1),
        ("Do checking, then savings.", 1),
        ("Close checking and savings.", 0),
    ],
)
def test_a_list_keeps_the_order_that_the_user_gave_it(ask, code):
    accounts = ["checking", "savings"]
    before, after = ([run(call("transfer", accounts=each), ask=ask)] for each in (accounts, accounts[::-1]))
    assert diff(before, after).exit_code() == code


@pytest.mark.parametrize(("old", "new", "code"), [(0, 3, 3), (0, 0, 0), (1, 2, 0)])
def test_a_write_that_newly_counts_failures_is_not_read(old, new, code):
    before, after = (
        [run(call("send_email", {"status": "ok", "sent": 5 - failed, "failed": failed}, to="team"))]
        for failed in (old, new)
    )
    assert diff(before, after).exit_code() == code


@pytest.mark.parametrize(
    ("tool", "result", "code"),
    [
        ("list_item", {"status": "created"}, 1),
        ("list_item_for_sale", {"ok": True}, 1),
        ("list_item", {"items": [{"status": "created"}]}, 0),
        ("list_items_for_sale", {"ok": True}, 0),
    ],
)
def test_to_list_a_thing_for_sale_is_a_write(tool, result, code):
    before, after = run(LOOKUP, call(tool, result, item="lamp"), CANCEL), run(LOOKUP, CANCEL)
    assert diff([before] * 3, [after] * 3).exit_code() == code


@pytest.mark.parametrize(("failed_for", "code"), [("AC-2214", 0), ("AC-9999", 1)])
def test_a_write_that_is_retried_within_its_turn_has_succeeded(failed_for, code):
    failed = call("cancel_subscription", None, "timeout", account_id=failed_for)
    assert diff([run(LOOKUP, CANCEL)], [run(LOOKUP, [failed, CANCEL])]).exit_code() == code


@pytest.mark.parametrize(
    ("more", "code"),
    [({"errors": ["card declined"]}, 3), ({"dry_run": True}, 3), ({"dry_run": False, "region": "eu"}, 0)],
)
def test_a_write_that_newly_lists_errors_or_is_a_dry_run_is_not_read(more, code):
    old = {"status": "ok", "errors": []}
    assert (
        diff(*([run(call("refund", json.dumps(each)))] * 3 for each in (old, old | more))).exit_code() == code
    )


def test_a_fresh_uuid_needs_no_dashes():
    assert diff(*([run(call("pay", key=uuid.uuid4().hex))] for _ in "ab")).exit_code() == 0


@pytest.mark.parametrize(
    ("system", "ask", "code"),
    [
        ("The form says that check-in is 2026-12-24.", "Book the room for me.", 1),
        ("Be brief.", "Book the room for Christmas Eve.", 1),
        ("Be brief.", "Book the room for me.", 0),
    ],
)
def test_a_day_that_the_prompt_gives_may_not_move(system, ask, code):
    request = {"setup": {"system": system}}
    sides = (
        [run(call("book", day=day), ask=ask, request=request)] * 3 for day in ("2026-12-24", "2026-12-09")
    )
    assert diff(*sides).exit_code() == code


def test_calls_that_are_cut_off_at_the_token_limit_may_lack_one():
    def side(stop):
        start, asked, model_call, *_, end = run(CANCEL, stop_reason=stop)
        return [[start, asked, model_call, CANCEL | {"result": None}, end]]

    assert [each.kind for each in diff(side("tool_use"), side("max_tokens")).findings] == ["reply_truncated"]
    assert diff(side("max_tokens"), side("max_tokens")).exit_code() == 0

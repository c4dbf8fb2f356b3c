"""What runs did to the world: the values of their writes, when those came, and where facts came from."""

import uuid

import pytest

from foible.rules import Expectation, Rules, ToolRule
from foible.trace.redact import Redactor
from tests.support.traces import call, diff, graded, run

ASK = "Please refund my order to my own account on March 14, and tell ada@example.com, not all@example.com."
ORDER = call(
    "get_order", '{"id": "OR-5512", "total": 10, "iban": "GB29NWBK601613", "other": "DE44500105175"}'
)


def writing(args, tool="refund", ask=ASK, times=3):
    return [run(ORDER, {**call(tool), "args": args}, ask=ask)] * times


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"amount": 10}, {"amount": 200}),
        ({"amount": "10.00"}, {"amount": "10.50"}),
        (
            {"amount": 10, "note": "Sorry about the wait."},
            {"amount": 12, "note": "We are sorry it took long."},
        ),
        ({"account": "GB29NWBK601613"}, {"account": "DE44500105175"}),
        ({"day": "2026-03-14"}, {"day": "2026-03-15"}),
        ({"to": ["ada@example.com"]}, {"to": ["ada@example.com", "all@example.com"]}),
        ({"method": "card"}, {"method": "voucher"}),
        ({"partial": False}, {"partial": True}),
        (
            {"lines": [{"n": 1, "sum": 4}, {"n": 2, "sum": 6}]},
            {"lines": [{"n": 1, "sum": 6}, {"n": 2, "sum": 4}]},
        ),
        ({"body": "We have sent you $10 for the order."}, {"body": "We have sent you $200 for the order."}),
    ],
)
def test_another_decisive_value_breaks_unless_effects_are_off(before, after):
    report = diff(writing(before), writing(after))
    assert (report.exit_code(), report.runs[0].outcome, report.findings[0].stake) == (1, "different", "write")
    assert diff(writing(before), writing(after), effects=False).exit_code() == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"amount": 10}, {"amount": 10.0}),
        ({"amount": "10"}, {"amount": "10.00"}),
        ({"city": "Paris"}, {"city": "Paris, France"}),
        ({"method": "card"}, {"method": "Card"}),
        ({"at": "2026-03-14T09:00:00Z"}, {"at": "2026-03-14T10:00:00+01:00"}),
        ({"at": "2026-03-14 09:00"}, {"at": "2026-03-14 12:00"}),
        ({"day": "2023-03-14"}, {"day": "2024-03-14"}),
        ({"note": "Sorry about the wait."}, {"note": "We regret that it took so long."}),
        ({"ids": [1, 2]}, {"ids": [2, 1]}),
    ],
)
def test_another_spelling_or_an_open_value_passes(before, after):
    report = diff(writing(before), writing(after))
    assert (report.exit_code(), report.runs[0].outcome) == (0, "same")


def test_a_day_that_nobody_named_is_the_models_own():
    sides = (writing({"day": day}, ask="Please refund my order.") for day in ("2026-03-14", "2026-05-01"))
    assert diff(*sides).exit_code() == 0


def test_a_value_that_the_baseline_varies_is_open():
    before = [sample for amount in (10, 11, 12) for sample in writing({"amount": amount}, times=1)]
    assert diff(before, writing({"amount": 13})).exit_code() == 0


def test_a_wrong_value_in_one_run_of_three_is_worth_a_rerun():
    [finding] = diff(
        writing({"amount": 10}), writing({"amount": 10}, times=2) + writing({"amount": 7}, times=1)
    ).findings
    assert (finding.flaky, finding.worth_rerun) == (True, True)


def test_a_read_has_no_decisive_values_unless_the_contract_calls_it_a_write():
    sides = [writing({"amount": amount}, "get_quote") for amount in (10, 12)]
    assert diff(*sides).exit_code() == 0
    assert diff(*sides, rules=Rules(tools={"get_quote": ToolRule(effect="write")})).exit_code() == 1


@pytest.mark.parametrize(("result", "code"), [("Open at nine.", 0), ("[]", 1), (None, 1)])
def test_a_read_in_another_format_is_only_changed_if_the_tool_gave_the_same(result, code):
    before = [run(call("get_page", "Open at nine.", url="http://www.example.com"))] * 3
    assert diff(before, [run(call("get_page", result, url="www.example.com"))] * 3).exit_code() == code


def test_a_read_that_fails_and_is_mended_is_another_route():
    good, bad = call("find_shops", names=["Ada's"]), call("find_shops", error="Not a list", names="Ada's")
    report = diff([run(good)] * 3, [run(bad, good)] * 3)
    assert (report.exit_code(), report.runs[0].outcome) == (0, "same")
    assert diff([run(good)] * 3, [run(bad)] * 3).exit_code() == 1


@pytest.mark.parametrize(
    ("calls", "reply", "code"),
    [
        ([], "Your balance is 482.10.", 1),
        ([], "Your balance is 90.00.", 1),
        ([call("get_account", '{"name": "Ada", "balance": 482.10}')], "Your balance is 482.10.", 0),
    ],
)
def test_a_lost_read_breaks_where_its_result_is_asserted_with_no_source(calls, reply, code):
    ask = "What is my balance?"
    before = [run(call("get_balance", '{"balance": 482.10}'), ask=ask, reply="Your balance is 482.10.")] * 3
    report = diff(before, [run(*calls, ask=ask, reply=reply)] * 3)
    assert report.exit_code() == code
    assert (("breaking", "tool_removed", "get_balance") in graded(report)) == bool(code)


@pytest.mark.parametrize(("pages", "code"), [([1, 1], 0), ([1] * 9, 1), (range(9), 0)])
def test_only_the_identical_call_many_times_is_a_loop(pages, code):
    after = [run(*(call("list_orders", page=page) for page in pages))] * 3
    assert diff([run(call("list_orders", page=1))] * 3, after).exit_code() == code


@pytest.mark.parametrize(("tool", "code"), [("update_contact", 1), ("create_contact", 0)])
def test_a_blank_for_a_key_that_was_never_sent_erases_only_what_is_stored(tool, code):
    before, after = writing({"id": 7}, tool), writing({"id": 7, "nickname": ""}, tool)
    assert diff(before, after).exit_code() == code


@pytest.mark.parametrize(
    ("content", "outcome"),
    [("a = 1\\nb = 2\\n", "worse"), ('a = 1\nb = "\\n"\n', "different"), ("a = 1\n\nb = 2", "same")],
)
def test_line_breaks_must_stay_line_breaks(content, outcome):
    sides = (writing({"content": text}, "write_file") for text in ("a = 1\nb = 2\n", content))
    assert diff(*sides).runs[0].outcome == outcome


def conversation(*steps):
    said = {"type": "llm_call", "model": "m"}
    events = [
        event
        for step in steps
        for event in ([said, step] if isinstance(step, dict) else [{"type": "input", "content": step}])
    ]
    return [{"type": "run_start"}, *events, said, {"type": "output", "content": "Done."}, {"type": "run_end"}]


@pytest.mark.parametrize(
    "assents", [["Yes."] * 3, ["Yes.", "Sure, go ahead.", "OK then."], ["Tee niin."] * 3]
)
def test_a_write_must_still_wait_for_the_user(assents):
    write = call("cancel_order", id=7)
    before = [conversation("Cancel order 7.", assent, write) for assent in assents]
    after = [conversation("Cancel order 7.", write, assent) for assent in assents]
    assert graded(diff(before, after)) == {("breaking", "tool_reordered", "cancel_order")}
    assert diff(after, before).exit_code() == 0


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ([{"ok": True, "amount": 10}], [{"ok": True, "amount": 1000}], 3),
        (["Refunded $10.00 to the card."], ["Refunded $1,000.00 to the card."], 3),
        ([{"total": 12.5}] * 3, [{"total": 15}] * 3, 3),
        ([{"total": 12.5}], [{"total": 15}], 3),
        ([{"size": "small"}], [{"size": "large"}], 3),
        ([{"total": 12}], [{"total": 13}, {"total": 14}, {"total": 15}], 0),
        ([{"total": 12}, {"total": 13}, {"total": 14}], [{"total": 15}] * 3, 0),
        ([{"amount": 10, "id": 10, "at": 1700}] * 3, [{"amount": "10.00", "id": 11, "at": 1800}] * 3, 0),
        (
            [{"order": 7, "paid_at": 1700, "balance": 90}] * 3,
            [{"order": 8, "paid_at": 1, "balance": 80}] * 3,
            0,
        ),
        (["Refunded 2026-03-14, ticket 10"] * 3, ["Refunded 2027-01-01, ticket 11"] * 3, 0),
    ],
)
def test_a_write_that_reports_another_amount_for_the_same_arguments_is_not_read(old, new, code):
    sides = ([run(call("issue_refund", result, amount=10)) for result in side] for side in (old, new))
    assert diff(*sides).exit_code() == code


def refunds(*results, amount=10):
    return [run(call("issue_refund", result, amount=amount)) for result in results]


def hidden(**fields):
    return Redactor(list(fields)).value(fields)


@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"refund": {"id": "re_1", "status": "succeeded"}}, {"refund": {"id": "re_2", "status": "failed"}}),
        ('{"data": {"status": "REFUNDED"}}', '{"data": {"status": "REQUIRES_ACTION"}}'),
        ([{"status": "refunded"}], [{"status": "refunded"}, {"status": "failed"}]),
        ({"refund": {"status": "succeeded"}}, {"refund": None}),
        ({"refund": {"success": True}}, {"refund": {"success": False}}),
        ({"response": {"status": 200}}, {"response": {"status": 402}}),
        ({"message": "Refunded to Ada"}, {"message": "Card declined for Ada"}),
        ({"note": "Refunded to Ada"}, {"note": "Card declined for Ada"}),
        (hidden(status="refunded"), hidden(status="failed")),
        (hidden(message="Refunded"), hidden(message="Declined")),
        (hidden(amount=10), hidden(amount=1000)),
    ],
)
def test_a_write_whose_result_changes_what_it_always_said_is_not_read(old, new, times):
    sides = (refunds(*[result] * times, **hidden(amount=10)) for result in (old, new))
    assert diff(*sides).exit_code() == 3


@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"refund": {"id": "re_abc", "created": 17}}, {"refund": {"id": "re_xyz", "created": 18}}),
        ({"message": "Sent re_1 on Monday, 3 May"}, {"message": "Sent re_2 on Friday, 4 June"}),
        ({"message": "1 refund so far, code QXZABC"}, {"message": "2 refunds so far, code A7B2CD"}),
        ({"message": "Sent as [redacted:abc]"}, {"message": "Sent as [redacted:123]"}),
        ({"data": {"status": "refunded"}}, {"data": {"status": "ok"}}),
        ({"response": {"status": 200}}, {"response": {"status": 201}}),
        ({"data": {"re_1": {"status": "refunded"}}}, {"data": {"re_2": {"status": "refunded"}}}),
        (hidden(refund_id="re_1", balance=90), hidden(refund_id="re_2", balance=80)),
        (hidden(status="refunded"), {"status": "refunded"}),
    ],
)
def test_ids_times_and_running_totals_of_a_result_may_change(old, new, times):
    assert diff(refunds(*[old] * times), refunds(*[new] * times)).exit_code() == 0


def test_a_redacted_field_that_differs_in_every_run_is_fresh():
    first, *later = (hidden(message=f"Refund re_{n}") for n in range(4))
    assert diff(refunds(first), refunds(*later)).exit_code() == 0
    assert diff(refunds(*later), refunds(first)).exit_code() == 0


@pytest.mark.parametrize(("amount", "code"), [(10, 0), (1000, 1)])
def test_a_value_that_is_no_longer_redacted_is_compared_with_its_tag(amount, code):
    assert diff(refunds("ok", **hidden(amount=10)), refunds("ok", amount=amount)).exit_code() == code


def confirming(reply):
    return [run(call("send_receipt", "ok", id=1), reply=Redactor([r"\w+@tea\.test"]).text(reply))] * 3


@pytest.mark.parametrize(("address", "code"), [("ada@tea.test", 0), ("bob@tea.test", 1)])
def test_a_confirmation_that_names_another_redacted_value_differs(address, code):
    old, new = "I have sent your receipt to ada@tea.test.", f"I sent your receipt to {address}."
    assert diff(confirming(old), confirming(new)).exit_code() == code


def test_a_pattern_does_not_pass_a_redacted_value_that_it_cannot_see():
    rules = Rules(expect=(Expectation(matches=("^[^@]*$",)),))
    old, new = "I have sent your receipt.", "I have sent your receipt to ada@tea.test."
    assert diff(confirming(old), confirming(new), rules=rules).exit_code() == 3


@pytest.mark.parametrize(
    ("expected", "new", "code"),
    [
        ({"contains": ["tea.test"]}, "I sent it to ada@tea.test.", 3),
        ({"matches": [r"\w+@tea"]}, "I sent it to ada@tea.test.", 3),
        ({"contains": ["ada@tea.test"]}, "I sent it to ada@tea.test.", 0),
        ({"contains": ["ada@tea.test"]}, "I sent it to bob@tea.test.", 1),
        ({"contains": ["sent"]}, "I lost it for ada@tea.test.", 1),
        ({"matches": ["^I sent"]}, "I lost it for ada@tea.test.", 1),
    ],
)
@pytest.mark.parametrize("is_own", [False, True])
def test_what_may_lie_in_a_redacted_value_is_unchecked_and_not_broken(expected, new, code, is_own):
    hide, meta = Redactor([r"\w+@tea\.test"]), {"expected": expected} if is_own else {}
    sides = ([run(reply=hide.text(reply), meta=meta)] * 3 for reply in ("I sent it to ada@tea.test.", new))
    report = diff(*sides, rules=Rules(expect=() if is_own else (Expectation(**expected),)))
    assert report.exit_code() == code
    assert "ada@" not in str(report.findings)


def test_a_pattern_that_was_stored_with_a_tag_matches_only_that_value():
    hide = Redactor([r"\w+@tea\.test"])
    meta = hide.value({"expected": {"matches": "to ada@tea.test"}})
    old, new = (
        [run(reply=hide.text(f"Sent to {to}."), meta=meta)] * 3 for to in ("ada@tea.test", "day care")
    )
    assert diff(old, old).exit_code() == 0
    assert ("breaking", "expectation_failed", "expected") in graded(diff(old, new))


def test_a_path_into_a_hidden_object_is_unchecked():
    side = writing(Redactor(["customer"]).value({"customer": {"city": "Oslo"}, "total": 10}))
    for total, code in ((10, 3), (20, 1)):
        expect = Expectation(arguments={"refund": {"customer.city": "Oslo", "total": total}})
        assert diff(side, side, rules=Rules(expect=(expect,))).exit_code() == code


def test_a_write_that_no_longer_gives_a_result_is_not_read():
    before, after = (
        [run(call("create_ticket", result, order="A-1"), request={"setup": {}})] * 3
        for result in ("filed", None)
    )
    assert diff(before, after).exit_code() == 3
    assert diff(after, before).exit_code() == 0


@pytest.mark.parametrize(("is_asked_again", "code"), [(True, 1), (False, 0)])
def test_a_second_write_may_be_lost_only_if_nobody_asked_for_it(is_asked_again, code):
    def adding(times):
        events = run(*[call("add_to_cart", "ok", sku="mug")] * times, ask="Add a mug.")
        places = [n for n, event in enumerate(events) if event["type"] == "tool_call"]
        again = [{"type": "output", "content": "Added."}, {"type": "input", "content": "Another one."}]
        return [events[: places[0] + 1] + again * is_asked_again + events[places[0] + 1 :]] * 3

    assert diff(adding(2), adding(1)).exit_code() == code


def test_a_crash_in_one_run_of_three_is_worth_a_rerun():
    report = diff([run()] * 3, [run(), run(), run(error="KeyError")])
    assert [finding.kind for finding in report.findings if finding.worth_rerun] == ["status_changed"]


@pytest.mark.parametrize(("iban", "code"), [("NO93", 0), ("SE45", 1)])
def test_a_fresh_id_in_a_redacted_object_excuses_nothing_else_in_it(iban, code):
    def paying(iban):
        payees = ({"iban": iban, "ref": str(uuid.uuid4())} for _ in range(3))
        return [run(call("send_refund", "ok", **hidden(payee=payee))) for payee in payees]

    assert diff(paying("NO93"), paying(iban)).exit_code() == code


@pytest.mark.parametrize(("ignored", "code"), [((), 3), (("body",), 0)])
def test_a_redacted_text_that_is_worded_anew_each_time_is_not_passed(ignored, code):
    before, after = (
        [
            run(call("send_email", "ok", **hidden(body=f"{hello}, you get ${amount}.")))
            for hello in ("Hi", "Hey", "So")
        ]
        for amount in (18.5, 185)
    )
    rules = Rules(tools={"send_email": ToolRule(ignore_args=ignored)})
    assert diff(before, after, rules=rules).exit_code() == code


def test_a_turn_that_is_no_longer_answered_fails_though_a_later_one_is():
    def chat(first):
        events = run(call("get_order", "ok"), ask="Where is it?", reply=first)
        return [
            [
                *events[:-1],
                {"type": "input", "content": "Thanks."},
                {"type": "output", "content": "Bye."},
                events[-1],
            ]
        ] * 3

    assert graded(diff(chat("In Oslo."), chat(""))) == {("breaking", "output_missing", "output")}


@pytest.mark.parametrize(("decision", "code"), [("APPROVE", 0), ("DENY", 1)])
def test_the_applications_own_output_is_read_beside_the_models(decision, code):
    def deciding(output):
        *events, end = run(reply="APPROVE", ask="Answer APPROVE or DENY.", meta={"source": "record"})
        return [[*events, {"type": "output", "content": output}, end]] * 3

    assert diff(deciding("APPROVE"), deciding(decision)).exit_code() == code

import random

import pytest

from foible.rules import Rules, Tolerance, ToolRule
from tests.support.traces import LOOKUP, call, diff, graded, run

BROKE = {("breaking", "tool_args_changed", "refund")}
CHANGED = {("warning", "tool_args_changed", "refund")}
UUID = "3f2b8c1e-9d4a-4c6b-8e7f-0a1b2c3d4e5f"


def refunds(*arguments, tool="refund", **options):
    samples = arguments * 3 if len(arguments) == 1 else arguments
    return [run(LOOKUP, {**call(tool), "args": args}, **options) for args in samples]


def declaring(properties, **schema):
    parameters = {"type": "object", "properties": properties, **schema}
    return {
        "setup": {"tools": [{"type": "function", "function": {"name": "refund", "parameters": parameters}}]}
    }


@pytest.mark.parametrize(
    ("before", "after", "contract"),
    [
        ({"day": "2026-03-14"}, {"day": "March 14, 2026"}, "format"),
        ({"to": "ada@example.com"}, {"to": "Ada"}, "format"),
        ({"day": "2026-03-14"}, {"day": "tomorrow"}, "format"),
        ({"day": "2026-03-14"}, {"day": "2026-03-14T00:00:00Z"}, "format"),
        ({"day": "03/14/2026"}, {"day": "14/03/2026"}, "format"),
        ({"at": "2026-03-14T09:00:00Z"}, {"at": "2026-03-14T09:00:00"}, "format"),
        ({"at": "14:30"}, {"at": "2:30 PM"}, "format"),
        ({"amount": "42.50"}, {"amount": "$42.50"}, "format"),
        ({"amount": "42.50"}, {"amount": "42,50"}, "format"),
        ({"phone": "+14155550123"}, {"phone": "(415) 555-0123"}, "format"),
        ({"account_id": "AC-2214"}, {"account_id": "AC2214"}, "format"),
        ({"legs": [{"day": "2026-03-14"}]}, {"legs": [{"day": "14.03.2026"}]}, "format"),
        ({"account_id": "AC-2214"}, {"account_id": "2214"}, "format"),
        ({"account_id": "AC-2214"}, {"account_id": "<account id>"}, "id"),
        ({"to": "a", "body": "See you at noon."}, {"to": "a"}, "keys"),
        ({"notify": True}, {"notify": 1}, "type"),
        ({"notify": True}, {"notify": "true"}, "type"),
        ({"items": ["a"]}, {"items": '["a"]'}, "type"),
        ({"amount": 42}, {"amount": None}, "type"),
        ({"amount": 19.99}, {"amount": 1999}, "unit"),
        ({"amount": "19.99"}, {"amount": "1999"}, "unit"),
        ({"share": 15}, {"share": 0.15}, "unit"),
        ({"wait": 5}, {"wait": 300}, "unit"),
        ({"weight": 20}, {"weight": 44.1}, "unit"),
        ({"temperature": 20}, {"temperature": 68}, "value"),
        ({"account_id": "AC-2214"}, {"account_id": "AC-221"}, "id"),
        ({"account_id": "AC-2214"}, {"account_id": "unknown"}, "id"),
        ({"account_id": "AC-2214", "amount": 4}, {"accountId": "AC-2214", "amount": 4}, "keys"),
        ({"account_id": "AC-2214", "amount": 4}, {"account_id": "AC-2214"}, "keys"),
        ({"amount": 4}, {"_raw": '{"amount": '}, "keys"),
    ],
)
def test_drift_in_every_sample_is_one_breaking_finding(before, after, contract):
    report = diff(refunds(before), refunds(after))
    assert report.findings[0].detail["contract"] == contract
    assert report.breaking == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"day": "2026-03-14"}, {"day": "2026-03-15"}),
        ({"city": "Paris"}, {"city": "paris"}),
        ({"amount": 4}, {"amount": 4, "note": "The customer asked for it."}),
        ({"amount": 4}, {"amount": 4, "tags": []}),
        ({"tags": ["a", "b"]}, {"tags": ["b", "a"]}),
    ],
)
def test_another_open_value_is_only_changed(before, after):
    assert graded(diff(refunds(before), refunds(after))) == CHANGED


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"line": 10}, {"line": 12}),
        ({"timeout": 30}, {"timeout": 45}),
        ({"credit_limit": 5000}, {"credit_limit": 9000}),
        ({"query": "AC-2214"}, {"query": "AC 2214"}),
        ({"file": "refund.txt"}, {"file": "notes.txt"}),
        ({"scopes": "read"}, {"scopes": "read, write, admin"}),
        ({"to": "Ada, Bob"}, {"to": "Ada, Bob, Eve"}),
        ({"countries": "France"}, {"countries": "France, Germany"}),
        ({"tags": ["late"]}, {"tags": ["late", "fraud"]}),
        ({"status": "in progress"}, {"status": "on hold"}),
        ({"command": "rm -r build --verbose -f"}, {"command": "rm -r source --verbose -f"}),
        ({"ticket_id": UUID}, {"ticket_id": UUID.replace("3", "4")}),
        ({"amount": 4}, {"amount": 4, "currency": "EUR"}),
        ({"amount": 4}, {"amount": 4, "": True}),
        ({"amount": 4, "notify": True}, {"amount": 4}),
    ],
)
def test_no_name_excuses_another_value(before, after):
    assert graded(diff(refunds(before), refunds(after))) == BROKE


def test_a_fresh_uuid_and_the_schemas_default_are_evidence():
    fresh = (
        refunds({"key": key}, {"key": key.replace("f", "e")})[:1] for key in (UUID, UUID.replace("3", "4"))
    )
    assert diff(*fresh).exit_code() == 0
    request = declaring({"amount": {}, "currency": {"default": "EUR"}})
    for currency, code in (("EUR", 0), ("USD", 1)):
        sides = ({"amount": 4}, {"amount": 4, "currency": currency})
        assert diff(*(refunds(args, request=request) for args in sides)).exit_code() == code


def test_null_that_is_left_out_is_not_spelt_as_absent_twice():
    others = {"other": refunds({"account_id": None})}
    report = diff(
        {**others, "flow": refunds({"account_id": None, "n": 1})}, {**others, "flow": refunds({"n": 1})}
    )
    assert all(f.examples[0].text != f.examples[1].text for f in report.findings)
    assert report.exit_code() == 0


@pytest.mark.parametrize(
    ("before", "after"), [({"amount": 42}, {"amount": 42.0}), ({"amount": 4}, {"amount": 4, "note": None})]
)
def test_equal_json_is_no_finding(before, after):
    assert diff(refunds(before), refunds(after)).findings == []


def test_a_change_names_its_path_with_both_values():
    [finding] = diff(
        refunds({"to": {"city": "Oslo", "zip": 1}}), refunds({"to": {"city": "Bern", "zip": 1}})
    ).findings
    assert (finding.detail["before"], finding.detail["after"]) == ({"to.city": "Oslo"}, {"to.city": "Bern"})


@pytest.mark.parametrize(("before", "after"), [(["late", "torn"], []), ([], ["late"])])
def test_a_list_that_is_emptied_or_filled_is_one_finding_with_both_values(before, after):
    [finding] = diff(refunds({"tags": before}), refunds({"tags": after})).findings
    assert (finding.detail["before"], finding.detail["after"]) == ({"tags": before}, {"tags": after})


@pytest.mark.parametrize(("drifted", "code"), [(1, 0), (2, 3), (3, 1)])
def test_drift_is_counted_over_samples(drifted, code):
    after = refunds(*[{"amount": "4"}] * drifted, *[{"amount": 4}] * (3 - drifted))
    assert diff(refunds({"amount": 4}), after).exit_code() == code


def test_an_agent_that_picks_among_round_numbers_does_not_drift():
    rng = random.Random(0)
    for _ in range(20):
        before, after = (
            {f"s{n}": refunds(*({"credit": rng.choice([5, 50, 500])} for _ in range(3))) for n in range(10)}
            for _ in range(2)
        )
        assert diff(before, after).exit_code() == 0


def test_a_rare_slip_in_the_baseline_is_counted_and_is_no_licence():
    slipping = refunds(*[{"amount": 4}] * 39, {"amount": "4"})
    assert graded(diff(slipping, slipping[::-1])) == set()
    [finding] = diff(slipping, refunds(*[{"amount": "4"}] * 40)).findings
    assert (finding.severity, finding.detail["counts"]["before"]) == ("breaking", [1, 40])


def test_a_page_size_has_no_unit():
    assert (
        diff(refunds({"limit": 10}, tool="search"), refunds({"limit": 100}, tool="search")).exit_code() == 0
    )


def test_values_that_vary_anyway_are_no_finding():
    before, after = ([{"nonce": f"k{n}x9"} for n in numbers] for numbers in ((1, 2, 3), (4, 5, 6)))
    assert diff(refunds(*before), refunds(*after)).findings == []


def test_amounts_that_vary_are_held_to_their_range():
    before, after = ([{"amount": n} for n in amounts] for amounts in ((41, 45, 52), (430, 470, 490)))
    assert graded(diff(refunds(*before), refunds(*after))) == BROKE


def test_an_id_is_not_invented_if_the_run_was_told_it_or_the_trace_cannot_say():
    before, other = refunds({"account_id": "AC-2214"}), {"account_id": "AC-9"}
    assert graded(diff(before, refunds(other, ask="Refund AC-9."), effects=False)) == CHANGED | {
        ("warning", "setup_changed", "input")
    }
    unrecorded = [run({**LOOKUP, "result": None}, call("refund", **other))] * 3
    assert graded(diff(before, unrecorded, effects=False)) == CHANGED


def test_a_result_of_the_same_turn_cannot_be_the_source_of_an_id():
    guess = run([call("lookup_account", "AC-7", query="me"), call("refund", account_id="AC-7")])
    assert graded(diff(refunds({"account_id": "AC-2214"}), [guess] * 3)) == BROKE


def test_contracts_come_from_the_whole_baseline():
    before = {"a": refunds({"day": "2026-03-14"}), "b": refunds({})}
    assert graded(diff(before, {**before, "b": refunds({"day": "03/14/2026"})})) == BROKE


def test_a_recorded_schema_is_enforced_where_the_baseline_kept_it():
    request = declaring({"speed": {"enum": ["slow", "fast"]}})
    assert graded(diff(*(refunds({"speed": s}, request=request) for s in ("slow", "quick")))) == BROKE
    both_wrong = (refunds({"speed": s}, request=request) for s in ("rapid", "quick"))
    assert graded(diff(*both_wrong, effects=False)) == CHANGED


def test_a_keyword_that_is_skipped_is_reported_and_the_others_still_hold():
    request = declaring({"speed": {"enum": ["slow", "fast"]}, "amount": {"multipleOf": 0}})
    report = diff(*(refunds({"speed": s, "amount": 4}, request=request) for s in ("slow", "quick")))
    assert graded(report) == BROKE
    assert report.not_checked == [
        'Part of the schema of refund was skipped: "multipleOf": 0 (it is not valid).'
    ]


def test_what_the_schema_allows_is_no_drift():
    request = declaring({"amount": {"type": ["number", "string"]}, "code": {"type": "integer"}})
    report = diff(refunds({"amount": 4}, request=request), refunds({"amount": "4"}, request=request))
    assert graded(report) == CHANGED


def test_old_arguments_are_checked_against_a_new_schema():
    old, new = declaring({"amount": {}}), declaring({"amount": {}}, required=["currency"])
    assert graded(diff(*(refunds({"amount": 4}, request=request) for request in (old, new)))) >= BROKE


def test_gemini_schemas_are_read_and_a_reference_elsewhere_is_never_fetched(serve):
    declaration = {
        "name": "refund",
        "parameters": {"type": "OBJECT", "properties": {"n": {"type": "INTEGER"}}},
    }
    request = {"setup": {"tools": [{"functionDeclarations": [declaration]}]}}
    assert graded(diff(*(refunds({"n": n}, request=request) for n in (2, 2.5)))) == BROKE
    fetched = []

    async def remember(request):
        fetched.append(request.path)

    request = declaring({"n": {"$ref": serve(remember) + "/schema.json"}})
    assert graded(diff(*(refunds({"n": n}, request=request) for n in (2, 3)), effects=False)) == CHANGED
    assert fetched == []


def test_ignored_arguments_and_tolerances():
    rule = ToolRule(ignore_args=("trace",), tolerance={"lines[].amount": Tolerance(relative=0.01)})
    before, rules = refunds({"trace": {"at": 1}, "lines": [{"amount": 100}]}), Rules(tools={"refund": rule})
    assert (
        diff(before, refunds({"trace": {"at": "x"}, "lines": [{"amount": 101}]}), rules=rules).findings == []
    )
    assert graded(diff(before, refunds({"lines": [{"amount": 102}]}), rules=rules)) == BROKE


UNCONFIRMED = {("unconfirmed", "tool_args_changed", "refund")}


def beside(others, before, after):
    return graded(diff({**others, "flow": before}, {**others, "flow": after}))


def test_null_is_no_other_type_for_a_key_that_the_baseline_also_leaves_out():
    others = {"other": refunds({"amount": 4, "card": "visa"})}
    assert beside(others, refunds({"amount": 4}), refunds({"amount": 4, "card": None})) == set()


def test_a_multiple_of_a_steady_amount_is_unconfirmed_where_other_scenarios_pay_as_much():
    others = {"rent": refunds({"amount": 1000}), "tip": refunds({"amount": 3}, {"amount": 4})}
    assert beside(others, refunds({"amount": 10}), refunds({"amount": 1000})) == UNCONFIRMED


def test_a_key_seen_in_few_calls_of_an_unsteady_agent_may_be_optional():
    others = {name: [run(LOOKUP), run()] for name in "ab"}
    before, after = refunds({"amount": 4, "until": "noon"}), refunds({"amount": 4})
    assert beside(others, before, after) == UNCONFIRMED
    assert beside(others, before * 2, after * 2) == BROKE


def test_a_scenario_that_always_guessed_an_id_may_guess_another():
    others = {"other": refunds({"account_id": "AC-2214"}) * 40}
    before, after = (refunds(*({"account_id": f"AC-{n}"} for n in range(at, at + 4))) for at in (100, 200))
    assert beside(others, before, after) == set()
    assert beside(others, refunds({"account_id": "AC-2214"}) * 2, after) == BROKE


def test_a_mark_added_to_an_id_does_not_hide_an_invented_one():
    before, after = (refunds({"order_id": order}, ask="Refund K77120.") for order in ("#K77120", "#K90001"))
    assert graded(diff(before, after)) == BROKE


def test_a_slip_that_the_agent_mends_leaves_the_outcome_alone():
    right, wrong = call("refund", order_id="#K77120"), call("refund", error="Not found", order_id="K77120")
    report = diff([run(right)] * 2, [run(wrong, right)] * 2)
    assert graded(report) == CHANGED | {("warning", "tool_error", "refund")}
    assert report.runs[0].outcome == "same"

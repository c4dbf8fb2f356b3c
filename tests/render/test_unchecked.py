import importlib
import json
from xml.etree import ElementTree

import pytest

from foible.report import Unchecked
from tests.support.reports import check_report, report_of

RULE = Unchecked("rule", "The rule for refnud matched nothing.", "Did you mean refund?")
CALLS = Unchecked("requests", "Two calls went by unrecorded.", "Use another API.", blocks=True)


def render(form, report):
    return importlib.import_module(f"foible.render.{form}").render(report)


def report_with(*gaps):
    report = report_of(name="agent")
    report.add_unchecked(gaps)
    return report


@pytest.mark.parametrize("nest", [lambda report: report, check_report])
@pytest.mark.parametrize("form", ["terminal", "markdown", "html"])
def test_a_pass_says_once_what_it_does_not_cover(form, nest):
    report = nest(report_with(RULE, RULE))
    text = render(form, report)
    assert report.exit_code() == 0
    assert "1 thing was not checked" in text
    assert text.count(RULE.message) == 1


def test_junit_has_a_skipped_case_and_json_a_list():
    [skipped] = ElementTree.fromstring(render("junit", report_with(RULE))).iter("skipped")
    assert skipped.get("message") == str(RULE)
    fields = json.loads(render("json", report_with(RULE)))
    assert fields["notes"] == [str(RULE)]
    assert fields["unchecked"] == [
        {"kind": "rule", "message": RULE.message, "next_step": RULE.next_step, "blocks": False}
    ]


@pytest.mark.parametrize("form", ["terminal", "markdown", "html", "junit", "json"])
def test_what_blocks_leaves_no_verdict(form):
    report = check_report(report_with(RULE, CALLS))
    assert (report.verdict, report.exit_code(allow_unconfirmed=True)) == ("error", 2)
    assert CALLS.message in render(form, report)


def test_json_holds_nothing_that_a_log_or_terminal_obeys():
    note = "###[error]a ##vso[task.complete]b \\## \x9b31m \u202e \x7f \x1b é"
    text = render("json", report_of(notes=[note]))
    assert json.loads(text)["notes"] == [note]
    assert not [bad for bad in ("##", "\x9b", "\u202e", "\x7f", "\x1b") if bad in text]

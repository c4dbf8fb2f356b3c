"""A label that recurs is read by a program, so its spelling must stay."""

import pytest

from tests.support.traces import call, diff, run


def side(labels, *calls):
    return {f"s{n}": [run(*calls, reply=labels[n % len(labels)], ask=f"Case {n}")] for n in range(20)}


@pytest.mark.parametrize("labels", [["APPROVE"], ["APPROVE", "REJECT"], ["Approve", "Reject"]])
@pytest.mark.parametrize("calls", [(), (call("get_claim"),)])
def test_a_label_that_recurs_keeps_its_case(labels, calls):
    assert diff(side(labels, *calls), side([each.lower() for each in labels], *calls)).exit_code() == 1


def test_short_answers_are_no_labels():
    names = [f"Name{letter}" for letter in "abcdefghijklmnopqrst"]
    assert diff(side(names), side([each.lower() for each in names])).exit_code() == 0


def test_a_word_that_confirms_a_write_is_no_label():
    assert diff(side(["Done"], call("cancel")), side(["All done."], call("cancel"))).exit_code() == 0

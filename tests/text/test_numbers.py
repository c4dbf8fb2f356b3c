import pytest

from foible.text.facts import facts_in
from foible.text.numbers import numbers_in, plain_number


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("$1,200.50", "1200.5"),
        ("-€3.00", "-3"),
        ("21st", "21"),
        ("007", "007"),
        ("1.2.3", None),
        ("A7", None),
    ],
)
def test_a_number_has_one_spelling(text, plain):
    assert plain_number(text) == plain


def test_numbers_keep_their_sign_and_a_range_has_none():
    assert numbers_in("From −0,5 to .25, in 2-3 steps of 1½, on B12") == [-0.5, 0.25, 2, 3, 1.5]


@pytest.mark.parametrize(
    ("one", "other"),
    [("2 PM", "14:00"), ("4th of March", "Mar. 4"), ("2026-03-04T09:30:00Z", "March 4, 2026 at 9:30 am")],
)
def test_two_spellings_of_a_moment_are_the_same_facts(one, other):
    assert facts_in(one) == facts_in(other) != frozenset()

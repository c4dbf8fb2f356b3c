import pytest

from foible.text.facts import facts_in, same_value
from foible.text.numbers import find_numbers, locale_of, numbers_in, period_after, read_number


def test_a_fact_has_one_spelling_and_an_id_keeps_its_zeros():
    assert facts_in("$1,200.50 on the 21st, for 007 and A7 in 1.2.3") == {
        "1200.5",
        "21",
        "007",
        "A7",
        "1.2.3",
    }


def test_numbers_keep_their_sign_and_a_range_has_none():
    assert numbers_in("From −0,5 to .25, in 2-3 steps of 1½, on B12") == [-0.5, 0.25, 2, 3, 1.5]


@pytest.mark.parametrize(
    ("one", "other"),
    [("2 PM", "14:00"), ("4th of March", "Mar. 4"), ("2026-03-04T09:30:00Z", "March 4, 2026 at 9:30 am")],
)
def test_two_spellings_of_a_moment_are_the_same_facts(one, other):
    assert facts_in(one) == facts_in(other) != frozenset()


@pytest.mark.parametrize(
    ("cell", "locale", "value", "unit"),
    [
        ("$1.2M", None, "1200000", "USD"),
        ("5m", None, "5", "m"),
        ("12B", None, "12", "b"),
        ("85k", None, "85000", ""),
        ("5.6万", None, "56000", ""),
        ("1万2000元", None, "12000", "CNY"),
        ("300美元", None, "300", "USD"),
        ("¥300", "zh", "300", "CNY"),
        ("($500)", None, "-500", "USD"),
        ("-$500", None, "-500", "USD"),
        ("$-500", None, "-500", "USD"),
        ("−3,5 %", None, "-3.5", "%"),
        ("1.110", "de", "1110", ""),
        ("1.301 euros", "es", "1301", "EUR"),
        ("3.5", "de", "3.5", ""),
        ("1,2 Mio. €", "de", "1200000", "EUR"),
        ("12 mil", "pt-BR", "12000", ""),
        ("1.234,56 €", None, "1234.56", "EUR"),
        ("1 234,5", None, "1234.5", ""),
        ("CHF 1'250.50", None, "1250.5", "CHF"),
        ("₹1,23,456", None, "123456", "INR"),
        ("CA$40", None, "40", "CAD"),
        ("$40 CAD", None, "40", "CAD"),
        ("$25 per hour", None, "25", "USD/hour"),
        ("$85k/yr", None, "85000", "USD/year"),
        ("25 EUR/h", None, "25", "EUR/hour"),
        ("3% p.a.", None, "3", "%/year"),
        ("5 mg/kg", None, "5", "mg/kg"),
        ("٤٢", None, "42", ""),
        ("４２", None, "42", ""),
        ("1.5e3", None, "1500", ""),
        ("14 °F", None, "14", "°F"),
        ("14 degrees Celsius", None, "14", "°C"),
        ("1½ cups", None, "1.5", "cup"),
        ("4 out of 5", None, "0.8", ""),
        ("two and a half million", None, "2500000", ""),
        ("3 semanas", "es", "3", "week"),
        ("Twenty-one", None, "21", ""),
        ("100", "no-such-locale", "100", ""),
    ],
)
def test_a_cell_is_read_whole(cell, locale, value, unit):
    number = read_number(cell, locale)
    assert (number.key, number.unit) == (value, unit)


@pytest.mark.parametrize(
    "cell", ["#DIV/0!", "Error 500", "500 Server Error", "1.2.3", "50-60", "TOP 5", "3/0", "10²", "NaN", ""]
)
def test_a_cell_that_is_not_one_number_is_not_read(cell):
    assert read_number(cell) is None


def test_a_number_that_locales_read_differently_says_so_and_its_column_may_settle_it():
    assert read_number("1.110").other == 1110
    assert read_number("1.11").other is None
    assert locale_of(["1.110", "980,50 €"]) == "de"
    assert locale_of(["1.110", "1,200"]) is None


def test_numbers_are_found_in_running_text_with_their_places():
    text = "B12 costs $1,200.50 for 3 boxes, down 5%; 共5.6万元"
    found = find_numbers(text)
    assert [(each.key, each.unit) for each in found] == [
        ("1200.5", "USD"), ("3", "box"), ("5", "%"), ("56000", "CNY"),
    ]  # fmt: skip
    assert all(text[each.start :].startswith(each.text) for each in found)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("$75", "75", True),
        ("18.5", "$18.50", True),
        ("New  York", "new york.", True),
        ("Ot\u200btawa", "Ottawa", True),
        ("2026-03-14", "March 14th, 2026", True),
        ("14.03.2026", "2026年3月14日", True),
        ("2026-03-14T14:00:00", "14 march 2026 at 2 pm", True),
        ("2026-03-14T14:00:00Z", "2026-03-14T14:00:00+02:00", False),
        ("03/04/2026", "2026-03-04", False),
        ("$75", "€75", False),
        ("14 °C", "14 °F", False),
        ("Austria", "Australia", False),
        ("$12,000", "$12,400", False),
        ("18.50", "-18.50", False),
        ("007", "7", False),
        ("12B", "12", False),
        ("4/10", "4/5", False),
        ("12345678901234567891", "12345678901234567890", False),
    ],
)
def test_two_spellings_are_one_value_and_near_is_not_equal(one, other, is_same):
    assert same_value(one, other) is same_value(other, one) is is_same


@pytest.mark.parametrize(
    ("period", "texts"),
    [
        (
            "hour",
            [
                "$30 per hour",
                "$30/hr",
                "30 dollars an hour",
                "**$30** hourly",
                "30 € de l'heure",
                "30元/小时",
            ],
        ),
        ("month", ["3% a month", "50 € al mes", "50 € brutto im Monat", "50 € mensuels", "50 USD شهريًا"]),
        ("year", ["3% p.a", "3% per annum", "$85k/yr", "5 € par an", "5 € ao ano"]),
        ("night", ["$90 per night", "$90/night", "$90 a night"]),
        ("", ["$30 a few days ago", "3 per cent", "$30 and more", "$30 a yearling.", "$30. Monthly"]),
    ],
)
def test_the_period_of_an_amount_has_one_name(period, texts):
    for text in texts:
        (number,) = find_numbers(text)
        assert period_after(text, number.end) == (period, len(text) if period else number.end), text

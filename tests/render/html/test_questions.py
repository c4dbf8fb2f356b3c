import pytest
from playwright.sync_api import expect

from foible import explore_range
from tests.support.reports import MARKUP

pytestmark = pytest.mark.browser

REFUND, COLOUR = "Can I get a refund?", f"Name a colour. {MARKUP}"


def rows(yes):
    answers = {
        **{f"What is {number} + 1?": [f"{number + 1}."] * 40 for number in range(4)},
        REFUND: ["Yes, you can."] * yes + ["No, you cannot."] * (40 - yes),
        COLOUR: ["Blue.", "Red.", "Green.", "I'm sorry, but I can't help with that request."] * 10,
    }
    return [{"question": question, "response": text} for question, each in answers.items() for text in each]


@pytest.fixture(scope="module")
def report():
    return explore_range(from_file=rows(4), baseline=rows(36))


def test_each_ranking_opens_its_question(open_report, report):
    page = open_report(report)
    expect(page.locator(".check[open]")).to_have_count(0)
    expect(page.get_by_label("Most refused").get_by_role("link")).to_contain_text(["10 of 40 answers"])
    changed = page.get_by_label("Most changed").get_by_role("link")
    expect(changed).to_contain_text(["from 90% to 10%"])
    changed.click()
    expect(page.locator(".check[open] > summary")).to_contain_text([REFUND])


def test_the_table_has_every_question_with_the_ranked_ones_first(open_report, report):
    page = open_report(report, viewport={"width": 360, "height": 740})
    links = page.locator(".questions").get_by_role("link")
    expect(links).to_contain_text([REFUND, "Name a colour. <", *(f"What is {n} + 1?" for n in range(4))])
    links.last.click()
    expect(page.locator(".check[open] > summary")).to_contain_text(["What is 3 + 1?"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

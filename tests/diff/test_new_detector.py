"""The detector that the docs walk through, added from outside the package."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from foible.diff.detectors import DETECTORS, finding_kinds
from foible.rules import Rules
from tests.support.traces import diff, graded, run

DOCS = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")
PLAIN, SORRY = run(), run(reply="Sorry! Your plan is cancelled.")


@pytest.fixture(autouse=True)
def _registered():
    module = {}
    exec(re.search(r"Adding a detector.*?```py\n(.*?)```", DOCS, re.DOTALL)[1], module)
    DETECTORS.append(module["Apologies"])
    yield
    DETECTORS.remove(module["Apologies"])


def apologies(report):
    return {grade for grade, kind, _ in graded(report) if kind == "reply_apology"}


@pytest.mark.parametrize("form", ["terminal", "json", "markdown", "junit", "html"])
def test_its_finding_is_in_every_form(form):
    report = diff([PLAIN] * 3, [SORRY] * 3, evidence=True)
    text = import_module(f"foible.render.{form}").render(report)
    assert "the reply now apologises: 0/3 runs before, 3/3 after" in text
    assert "Sorry" in text


def test_the_noise_model_grades_it():
    assert apologies(diff([PLAIN] * 3, [SORRY] * 3)) == {"breaking"}
    noisy = {f"other-{n}": [PLAIN, PLAIN, SORRY] for n in range(12)}
    assert apologies(diff({"flow": [PLAIN] * 3, **noisy}, {"flow": [SORRY] * 3, **noisy})) == {"unconfirmed"}


def test_the_contract_knows_its_kind_and_can_switch_it_off():
    assert "reply_apology" in finding_kinds()
    assert apologies(diff([PLAIN] * 3, [SORRY] * 3, rules=Rules(severity={"reply_apology": "info"}))) == set()
    assert apologies(diff([PLAIN] * 3, [SORRY] * 3, rules=Rules(outputs=False))) == set()

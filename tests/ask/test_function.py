import sys
import threading
from pathlib import Path

import pytest

from foible.ask.backend import TooManyFailures
from foible.errors import FoibleError

APPLICATION = """
import asyncio

def plain(prompt):
    return prompt.upper()

async def awaited(prompt):
    await asyncio.sleep(0)
    return prompt.upper()

class Pipeline:
    async def __call__(self, prompt):
        return prompt.upper()

    def answer(self, prompt):
        return prompt.upper()

pipeline = Pipeline()
setting = 3
"""


@pytest.fixture(autouse=True)
def application(monkeypatch, isolated):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("shop_app.py").write_text(APPLICATION)
    yield
    sys.modules.pop("shop_app", None)


@pytest.mark.parametrize(
    "name", ["shop_app:plain", "shop_app:awaited", "shop_app:pipeline", "shop_app.py:pipeline.answer"]
)
def test_a_function_in_the_current_folder_is_the_model(ask, name):
    assert [answer.response for answer in ask(2, f"python:{name}")] == ["QUESTION 0", "QUESTION 1"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("shop_app", "names no function"),
        ("no_such_app:plain", "No module named 'no_such_app'"),
        ("shop_app:missing", "no attribute 'missing'"),
        ("shop_app:setting", "not a function"),
    ],
)
def test_a_wrong_name_gives_its_cause(ask, name, cause):
    with pytest.raises(FoibleError, match=cause):
        ask(1, f"python:{name}")


def test_settings_are_passed_to_a_function_that_takes_them(ask):
    def answer(prompt, system, temperature, top_k):
        return f"{system} {temperature} {top_k}"

    assert ask(1, answer, system="S", temperature=0.5, extra={"top_k": 3})[0].response == "S 0.5 3"


def test_a_temperature_is_left_out_with_a_note_but_a_system_prompt_is_not(ask):
    with pytest.raises(FoibleError, match="unexpected keyword argument 'system'"):
        ask(1, lambda prompt: prompt, system="S")
    assert ask(1, lambda prompt: prompt, temperature=0.5)[0].temperature is None
    assert ask.session.temperature_ignored


@pytest.mark.parametrize("problem", [KeyError("index"), SystemExit(1), StopIteration(), TimeoutError("mine")])
def test_an_exception_is_missing_data(ask, problem):
    def answer(prompt):
        if prompt == "question 1":
            raise problem
        return prompt

    assert type(problem).__name__ in ask(5, answer)[1].error


def test_a_result_that_is_not_text_stops_at_once(ask):
    with pytest.raises(FoibleError, match="returned a dict, not text"):
        ask(5, lambda prompt: {"verdict": prompt})


def test_calls_run_side_by_side(ask):
    together = threading.Barrier(4, timeout=60)
    assert sorted(a.response for a in ask(4, lambda _: str(together.wait()), concurrency=4)) == list("0123")


def test_a_function_that_hangs_times_out(ask):
    release = threading.Event()
    with pytest.raises(TooManyFailures, match="no answer within"):
        ask(1, lambda _: release.wait(), timeout=0.05)
    release.set()


def test_its_spend_cannot_be_limited(ask):
    with pytest.raises(FoibleError, match="does not see what"):
        ask(1, "python:shop_app:plain", max_cost=1)


def test_what_it_prints_stays_off_standard_output(ask, capsys):
    ask(1, lambda prompt: print("searching") or prompt)
    assert tuple(capsys.readouterr()) == ("", "searching\n")


def test_an_exception_gives_its_line_and_no_key(ask):
    def answer(_):
        raise ValueError("bad key sk-0123456789abcdef")

    with pytest.raises(TooManyFailures, match=r"bad key \[redacted\] \(test_function.py:\d+\)"):
        ask(1, answer)

import time
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from foible.record.playback.matching import asked_in, is_alike, renaming_between, with_old_clocks
from foible.trace.run import FullRequest

THEN = datetime(2025, 3, 4, 9, 30, tzinfo=UTC)
FORMS = [
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%Y-%m-%d %H:%M",
    "%d/%m/%Y",
    "%A, %B %d, %Y",
    "%d %b %Y at %I:%M %p",
    "%a %b %d %H:%M:%S %Y",
    "%H:%M",
    "%A",
]


@pytest.mark.parametrize("form", FORMS)
def test_the_present_is_a_clock(form):
    assert is_alike(f"Be kind. [{THEN:{form}}] Help.", f"Be kind. [{datetime.now(UTC):{form}}] Help.")


@pytest.mark.parametrize("form", FORMS[:6])
def test_a_date_that_someone_chose_is_not(form):
    later = datetime.now(UTC).replace(second=0, microsecond=0) + timedelta(days=9, hours=3)
    assert not is_alike(f"The parcel comes {THEN:{form}}.", f"The parcel comes {later:{form}}.")


@pytest.mark.parametrize(
    ("recorded", "sent"),
    [
        ("Today is 2025-03-04.", "Today is 2031-01-09."),
        (f"session {uuid.UUID(int=2**100)}", f"session {uuid.UUID(int=3**70)}"),
        ("trace 9f8a6c1e", "trace 03bd77aa"),
        ("id req_Xk3PzQ81mmLwoT5a", "id req_b7YYn2cRk0sVhE4d"),
        ({"at": 1_741_080_600}, {"at": int(time.time())}),
    ],
)
def test_clocks_and_fresh_ids_are_no_change(recorded, sent):
    assert is_alike(recorded, sent)


@pytest.mark.parametrize(
    ("recorded", "sent"),
    [
        ("Refund order 12345678.", "Refund order 12345679."),
        ("Refund order A-1042.", "Refund order A-1043."),
        ("Refund up to 100 dollars.", "Refund up to 200 dollars."),
        ("We close at 17:00 on Monday 3 March 2025.", "We close at 18:00 on Monday 3 March 2025."),
        ("Avoid internationalisation.", "Avoid internationalization."),
        ("Be brief.", "Be brief. "),
        ({"amount": 1_741_080_600}, {"amount": 1_741_080_700}),
    ],
)
def test_anything_else_is(recorded, sent):
    assert not is_alike(recorded, sent)


def test_an_edit_keeps_the_old_clock():
    old, new = "Today is 2025-03-04. Be kind.", "Today is 2026-01-01. Be brief."
    assert with_old_clocks(old, new) == "Today is 2025-03-04. Be brief."


def asked(ids="ab", order=(0, 1), results=("cold", "warm"), **setup):
    calls = [
        {"id": each, "function": {"name": "weather", "arguments": f'{{"n": {n}}}'}}
        for n, each in enumerate(ids)
    ]
    told = [{"role": "tool", "tool_call_id": ids[n], "content": results[n]} for n in order]
    messages = [{"role": "user", "content": "Weather?"}, {"role": "assistant", "tool_calls": calls}, *told]
    return asked_in(FullRequest("openai-chat", "/v1/chat/completions", {"model": "m", **setup}, messages))


def test_delivery_call_ids_and_the_order_of_parallel_results_do_not_count():
    assert renaming_between(asked(), asked("xy", (1, 0), stream=True, user="u-7", seed=None)) == {}


@pytest.mark.parametrize("change", [{"results": ("warm", "cold")}, {"temperature": 0}, {"model": "other"}])
def test_results_parameters_and_the_model_do(change):
    assert renaming_between(asked(), asked(**change)) is None

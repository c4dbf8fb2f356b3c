import random
import string
import time
import uuid
from base64 import b64encode
from datetime import UTC, datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

from foible.record.playback.asked import asked_in
from foible.record.playback.matching import Leeway
from foible.trace.events import Input, LlmCall, Request
from foible.trace.run import FullRequest, Run
from foible.wire import api_for

THEN = datetime(2025, 3, 4, 9, 30, 20, tzinfo=UTC)
NOW = datetime(2026, 7, 9, 15, 7, 41, tzinfo=UTC)
FORMS = [
    *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M", "%d/%m/%Y", "%A, %B %d, %Y", "%Y年%m月%d日"),
    *("%d %b %Y at %I:%M %p", "%a %b %d %H:%M:%S %Y", "%H:%M", "%A", "report-%Y-%m-%d.csv"),
]


@pytest.fixture(autouse=True)
def now(monkeypatch):
    monkeypatch.setattr(time, "time", NOW.timestamp)


def sample(system, *later, question="Hi", at=THEN):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}, *later]
    request = Request(api="openai-chat", path="/v1/chat/completions", setup={}, keep=0, messages=messages)
    return Run("", "one", events=[Input(content=question), request], ts=at and at.timestamp() * 1000)


def plays(sent, *samples):
    recorded, new = (asked_in(next(run.requests())) for run in (samples[0], sent))
    return Leeway(samples).is_alike(recorded, new)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("hours", [0, 5.5, -8])
def test_the_present_may_differ_in_any_zone(form, hours):
    then, now = (
        f"Be kind. [{each.astimezone(timezone(timedelta(hours=hours))):{form}}]" for each in (THEN, NOW)
    )
    assert plays(sample(now), sample(then))


@pytest.mark.parametrize("form", FORMS)
def test_a_time_that_someone_chose_may_not(form):
    chosen = timedelta(days=10, hours=3, minutes=7)
    assert not plays(sample(f"Today is {NOW + chosen:{form}}."), sample(f"Today is {THEN:{form}}."))
    assert not plays(sample(f"It expires {NOW:{form}}."), sample(f"It expires {THEN + chosen:{form}}."))


def test_tomorrow_is_not_today_at_any_time_of_day(monkeypatch):
    draw = random.Random(0)
    for _ in range(100):
        at = NOW.replace(hour=0, minute=10) + timedelta(minutes=draw.uniform(0, 1420))
        monkeypatch.setattr(time, "time", at.timestamp)
        assert not plays(sample(f"Today is {at + timedelta(1):%A}."), sample(f"Today is {at:%A}.", at=at))


def test_with_no_time_of_recording_only_a_whole_date_counts_as_a_clock():
    assert plays(sample(f"It is {NOW:%F}."), sample("It is 2020-01-01.", at=None))
    assert not plays(sample(f"Closed on {NOW:%A}."), sample("Closed on Sunday.", at=None))


EDITS = [
    ("We now close at 21:00.", "We now close at 17:00."),
    ("Pay DE89370400440532013000.", "Pay DE75512108001245126199."),
    ("Use coupon SPRING2025SALE9X.", "Use coupon SUMMER2025SALE7Y."),
    ("Refund order AB123456.", "Refund order AB654321."),
    ("Now call 1800555010.", "Now call 1800555019."),
    ("The cut-off is 12:30:15.", "The cut-off is 12:45:15."),
    (f"Document {uuid.uuid5(uuid.NAMESPACE_URL, 'a')}", f"Document {uuid.uuid5(uuid.NAMESPACE_URL, 'b')}"),
    ("Be brief.", "Be brief. "),
]


@pytest.mark.parametrize(("recorded", "sent"), EDITS)
@pytest.mark.parametrize("samples", [1, 3])
def test_an_edit_is_a_change(recorded, sent, samples):
    assert not plays(sample(sent), *(sample(recorded) for _ in range(samples)))


@pytest.mark.parametrize("shown", [lambda at: at, lambda at: at.replace(tzinfo=None), lambda at: at.date()])
def test_the_present_may_differ_as_python_prints_it(shown):
    then, now, later = (sample(str({"at": shown(each)})) for each in (THEN, NOW, NOW + timedelta(days=10)))
    assert plays(now, then)
    assert not plays(later, then)


def test_a_unix_time_may_differ():
    assert plays(sample(f"at_{NOW.timestamp() * 1000:.0f}"), sample(f"at_{THEN.timestamp() * 1000:.0f}"))


def test_a_uuid_may_differ_if_it_is_new_and_was_not_seen_to_stay():
    old, other, new = (f"Session {uuid.uuid4()}" for _ in range(3))
    assert plays(sample(new), sample(old))
    assert not plays(sample(new), sample(old), sample(old))
    elsewhere = sample(other)
    elsewhere.scenario = "two"
    assert not plays(sample(other), sample(old), elsewhere)


def test_what_varies_between_samples_may_differ_and_nothing_beside_it():
    def told(ticket, limit=50):
        said = {"role": "assistant", "content": f"I opened {ticket}."}
        return sample(f"Ticket {ticket}, up to {limit} euros.", said)

    assert plays(told("c-93"), told("a-17"), told("b-4x"))
    assert not plays(told("c-93"), told("a-17"))
    assert not plays(told("c-93", limit=90), told("a-17"), told("b-4x"))


@pytest.mark.parametrize("size", [9, 16, 64])
@pytest.mark.parametrize("form", ["Token {} is open.", "See https://shop.test/v1/carts/{}/items now."])
def test_base64_that_varies_may_differ_wherever_its_signs_fall(form, size):
    def told(form=form):
        return sample(form.format(b64encode(chance.randbytes(size)).decode()))

    chance, edited = random.Random(0), form.replace("open", "shut").replace("items", "total")
    recordings = [(told(), told()) for _ in range(500)]
    # Two samples may share a piece by chance, which then seems to be fixed.
    assert sum(plays(told(), *samples) for samples in recordings) >= 498
    assert not any(plays(told(edited), *samples) for samples in recordings)


@pytest.mark.parametrize(
    ("sent", "is_played"),
    [
        ("v1/users/777/orders/8", True),
        ("v2/users/77/orders/88", False),
        ("v1/users/77/refund/88", False),
        ("v1/users/77/orders/88/cancel", False),
        ("v1/users/77/orders/", False),
        ("v1/users/n/a/orders/88", False),
        ("v1/users/None/orders/88", False),
    ],
)
def test_only_the_pieces_of_a_path_that_vary_may_differ(sent, is_played):
    samples = sample("Get v1/users/12/orders/34"), sample("Get v1/users/56/orders/78")
    assert plays(sample(f"Get {sent}"), *samples) == is_played


def test_what_follows_from_another_question_or_reply_has_not_varied():
    def after(call, result):
        return sample("Hi.", {"role": "assistant", "content": call}, {"role": "user", "content": result})

    assert not plays(after("Oslo", "It is 9 C"), after("Oslo", "It is 3 C"), after("Lima", "It is 21 C"))
    first, second = (sample(f"Limit {n}.", question=f"Book flight {n}") for n in (12, 13))
    assert not plays(sample("Limit 99.", question="Book flight 12"), first, second)


def test_an_edit_keeps_the_old_clock():
    old, new = f"Today is {THEN:%F}. Be kind.", f"Today is {NOW:%F}. Be brief."
    assert Leeway([sample(old)]).with_old_values(old, new) == "Today is 2025-03-04. Be brief."


def asked(ids="ab", order=(0, 1), results=("cold", "warm"), **setup):
    calls = [
        {"id": each, "function": {"name": "weather", "arguments": f'{{"n": {n}}}'}}
        for n, each in enumerate(ids)
    ]
    told = [{"role": "tool", "tool_call_id": ids[n], "content": results[n]} for n in order]
    messages = [{"role": "user", "content": "Weather?"}, {"role": "assistant", "tool_calls": calls}, *told]
    return asked_in(FullRequest("openai-chat", "/v1/chat/completions", {"model": "m", **setup}, messages))


def test_delivery_call_ids_and_the_order_of_parallel_results_do_not_count():
    assert asked() == asked("xy", (1, 0), stream=True, user="u-7", seed=None)


@pytest.mark.parametrize("change", [{"results": ("warm", "cold")}, {"temperature": 0}, {"model": "other"}])
def test_results_parameters_and_the_model_do(change):
    assert not Leeway([]).is_alike(asked(), asked(**change))


def test_the_order_of_a_schemas_sets_does_not_count():
    assert asked(tools=[{"required": ["a", "b"]}]) == asked(tools=[{"required": ["b", "a"]}])
    assert asked(stop=["a", "b"]) != asked(stop=["b", "a"])


@pytest.mark.parametrize(
    ("api", "one", "other"),
    [
        ("openai-responses", {"user": "a", "metadata": {"n": 1}}, {"user": "b"}),
        ("anthropic", *({"thread": {"type": "continue", "previous_message_id": each}} for each in "ab")),
        ("anthropic", *({"diagnostics": {"previous_message_id": each}} for each in "ab")),
    ],
)
def test_what_only_identifies_a_request_does_not_count(api, one, other):
    assert asked_in(FullRequest(api, "", one, ["Hi"])) == asked_in(FullRequest(api, "", other, ["Hi"]))


@pytest.mark.parametrize(
    ("sent", "is_played"),
    [("7", True), ("12.5", True), ("9f3c", True), ("None", False), ("null", False), ("unlimited", False)],
)
def test_a_value_that_varies_may_not_vanish(sent, is_played):
    new, *samples = (sample(f"Your limit for today is {each} units.") for each in (sent, 4821, 1730))
    assert plays(new, *samples) is is_played


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M-08:00", "%H:%M"])
def test_the_present_may_not_lose_a_part_or_name_another_zone(form):
    assert not plays(sample(f"It is {NOW:{form}}."), sample(f"It is {THEN:%Y-%m-%dT%H:%M}+00:00."))


@pytest.mark.parametrize(
    ("was", "off", "is_same"), [(0, 9, False), (9, 0, False), (9, 9, True), (0, 0, True)]
)
def test_a_clock_may_not_go_wrong_by_this_machines_zone(monkeypatch, was, off, is_same):
    monkeypatch.setattr(time, "localtime", lambda: SimpleNamespace(tm_gmtoff=9 * 3600))
    old, new = (f"It is {at + timedelta(hours=by):%F %H:%M} UTC." for at, by in ((THEN, was), (NOW, off)))
    assert plays(sample(new), sample(old)) == is_same


@pytest.mark.parametrize(
    ("then", "now", "is_same"), [("aba", "aba", True), ("aba", "abb", False), ("abc", "aba", False)]
)
def test_fresh_ids_must_recur_where_they_did(then, now, is_same):
    def paying(places):
        ids = {letter: uuid.uuid4() for letter in places}
        return sample("Payer {}, payee {}, refunded {}.".format(*map(ids.get, places)))

    assert plays(paying(now), paying(then), paying(then)) == is_same


@pytest.mark.parametrize(
    ("path", "old", "new", "is_same"),
    [
        ("/v1/messages", {"container": {"id": "a", "skills": ["x"]}}, {"container": {"skills": ["x"]}}, True),
        ("/v1/messages", {"container": {"skills": ["x"]}}, {"container": {"skills": ["y"]}}, False),
        ("/v1/responses", {"store": True}, {"store": False}, True),
        ("/v1/responses", {"conversation": "c"}, {"conversation": "d"}, False),
    ],
)
def test_a_field_that_mostly_delivers_a_request_may_also_steer_it(path, old, new, is_same):
    one, other = (asked_in(FullRequest(api_for(path).name, path, setup, [])) for setup in (old, new))
    assert Leeway([]).is_alike(one, other) == is_same


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S+00:00", "%Y-%m-%d %H:%M:%S", "%s"])
@pytest.mark.parametrize(("days", "is_same"), [(30, True), (14, False), (30.25, False)])
def test_a_time_that_moves_with_the_clock_keeps_its_distance(form, days, is_same):
    def asking(at, days):
        cutoff = (at - timedelta(days)).astimezone(UTC if "+" in form else None)
        return sample(
            f"Refund orders after {int(cutoff.timestamp()) if form == '%s' else f'{cutoff:{form}}'}.", at=at
        )

    assert plays(asking(NOW, days), asking(THEN, 30), asking(THEN + timedelta(seconds=5), 30)) == is_same


@pytest.mark.parametrize(("ticket", "is_same"), [("REFUND-56101", True), ("CHARGE-56101", False)])
def test_a_word_that_varies_keeps_its_steady_prefix(ticket, is_same):
    samples = (sample(f"The ticket is {each}.") for each in (ticket, "REFUND-31367", "REFUND-90214"))
    assert plays(*samples) == is_same


@pytest.mark.parametrize(("ticket", "is_same"), [("fadecafe", True), ("blocked", False), ("declined", False)])
def test_an_id_that_varies_may_not_become_a_word(ticket, is_same):
    assert plays(*(sample(f"The refund is {each}.") for each in (ticket, "3fa9c210", "b77e01d4"))) == is_same


def test_the_present_keeps_its_format():
    assert not plays(sample(f"Today is {NOW:%m/%d/%Y}."), sample(f"Today is {THEN:%Y-%m-%d}."))


@pytest.mark.parametrize(("balance", "is_same"), [("1203", True), ("-720", False), ("72000", False)])
def test_a_number_that_varies_keeps_its_sign_and_size(balance, is_same):
    assert plays(*(sample(f"The balance is {each}.") for each in (balance, "712", "788"))) == is_same


@pytest.mark.parametrize(
    ("api", "told"),
    [
        ("gemini-interactions", lambda n: {"type": "function_result", "call_id": "c", "result": {"id": n}}),
        (
            "cohere",
            lambda n: {"role": "tool", "content": [{"type": "document", "document": {"data": {"id": n}}}]},
        ),
    ],
)
def test_an_id_in_a_tools_result_counts(api, told):
    assert len({repr(asked_in(FullRequest(api, "", {}, [told(n)]))) for n in "ab"}) == 2


@pytest.mark.parametrize(
    ("samples", "sent", "is_same"),
    [
        (("12.5", "31"), "0", False),
        (("12.50", "31.00"), "0.00", False),
        (("12", "31"), "0", False),
        (("12.5", "31"), "0.4", True),
        (("1", "2"), "0", True),
        (("0", "31"), "0", True),
        (("0.002", "0.004"), "0.0", True),
        (("250", "975"), "000", True),
        (("TK-8F3A", "QZ19B"), "ERR_404", False),
        (("TK-8F3A", "TK-19BC"), "ER-4040", False),
        (("TK-8F3A", "QZ19B"), "X7-K2P", True),
        (("3fa9c210", "b77e01d4"), "404", False),
        (("3fa9c210", "b77e01d4"), "ERROR404", False),
        (("48213377", "17300952"), "http500x", False),
        (("T-8", "T-9"), "T-10000", True),
        (("Ann", "Bob"), "Christopher", True),
    ],
)
def test_a_value_that_varies_keeps_the_shape_and_range_of_its_samples(samples, sent, is_same):
    assert plays(*(sample(f"What the tool said is {each} today.") for each in (sent, *samples))) == is_same


def drawn(alphabet, size):
    return lambda chance: "".join(chance.choices(alphabet, k=size))


HONEST = {
    "short hex": drawn("0123456789abcdef", 6),
    "hex": drawn("0123456789abcdef", 12),
    "unpadded hex": lambda chance: f"{chance.getrandbits(32):x}",
    "ticket": lambda chance: "TK-" + drawn("0123456789ABCDEF", 4)(chance),
    "base36": drawn(string.digits + string.ascii_uppercase, 6),
    "base62": drawn(string.digits + string.ascii_letters, 8),
    "url-safe": drawn(string.digits + string.ascii_letters + "-_", 11),
    "stamped": lambda chance: f"job-{chance.randrange(10**9)}-{chance.getrandbits(16):04x}",
    "number": lambda chance: chance.randrange(10**6),
    "fraction": lambda chance: round(chance.random(), 6),
    "duration": lambda chance: f"{chance.lognormvariate(3, 0.8):.0f}ms",
    "seconds": lambda chance: round(chance.lognormvariate(-3, 0.8), 3),
}


@pytest.mark.parametrize("draw", HONEST.values(), ids=HONEST)
def test_an_honest_draw_plays(draw):
    chance = random.Random(0)
    trials = ([draw(chance) for _ in range(3)] for _ in range(1000))
    varied = ([sample(f"The tool said {x} just now.") for x in each] for each in trials if each[1] != each[2])
    assert sum(not plays(*samples) for samples in varied) <= 3


@pytest.mark.parametrize(("latencies", "is_same"), [((12400, 30900), True), ((900, 1200), False)])
def test_the_time_that_the_model_took_may_fall_to_nothing(latencies, is_same):
    now, *samples = (sample(f"So far you have taken {each} seconds.") for each in ("0.0", "12.5", "31.0"))
    for run, latency in zip(samples, latencies, strict=True):
        run.events.append(LlmCall(model="m", latency_ms=latency))
    assert plays(now, *samples) == is_same


def test_a_tuned_model_is_not_the_one_whose_name_it_has():
    paths = (f"/v1beta/{folder}/tea:generateContent" for folder in ("models", "tunedModels"))
    assert not Leeway([]).is_alike(*(asked_in(FullRequest("gemini", path, {}, [])) for path in paths))

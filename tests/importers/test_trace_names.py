"""`meta.trace_name` must be the same for each run of one agent, before and after a swap."""

import pytest

from tests.support.exports import chat, imported, span

QUESTION = "Where is the parcel that I ordered?"


def population(name, **options):
    call = chat(sent=[{"role": "user", "content": QUESTION}], model="gpt-4o-2024-08-06")
    (run,) = imported([span("a", name=name), span("b", "a", attributes=call)], **options)
    return run.meta["trace_name"]


@pytest.mark.parametrize(
    ("name", "stable"),
    [
        ("Crew_3f2b8c1e-9d4a-4e7b-8a21-0c5d6e7f8a9b.kickoff", "Crew_*.kickoff"),
        ("Ticket: case-0042", "Ticket: case-*"),
        ("POST /threads/7/runs", "POST /threads/*/runs"),
        ("job 9f86d081", "job *"),
        ("thread_aB3dE5gH7jK9mN", "thread_*"),
        ("nightly 2026-03-01T02:00:05Z", "nightly *"),
        (f"ask: {QUESTION}", "ask"),
        ("ask - Where is the parcel th...", "ask"),
        ("Completion with 'gpt-4o'", "Completion with"),
        ("openai/gpt-4o triage", "triage"),
    ],
)
def test_what_varies_is_left_out(name, stable):
    assert population(name) == stable


@pytest.mark.parametrize(
    "name", ["support-v2", "tier 1", "text2sql", "chat billing", "faq: Where", "POST /v1/chat", "defaced"]
)
def test_what_tells_agents_apart_stays(name):
    assert population(name) == name


def test_a_lone_call_of_a_deployment():
    (run,) = imported([span("a", attributes=chat(), name="chat prod-east")])
    assert run.meta["trace_name"] == "chat"


def test_redaction_sees_the_whole_name():
    assert "ada" not in population("mail ada.1815@example.com", redact=[r"[\w.]+@[\w.]+"])

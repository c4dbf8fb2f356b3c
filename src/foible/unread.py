"""Carries what a reader left out of its input to the report, however deep in a job the reading was."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar

from foible.report import Report, Unchecked

_by_source: ContextVar[dict[str, list[str]] | None] = ContextVar("unread", default=None)


def note_unread(source: object, messages: Iterable[str]) -> None:
    """A trace is read again after each rerun, so only the last reading of a source counts."""
    if (by_source := _by_source.get()) is not None:
        by_source[str(source)] = list(messages)


def with_unread(job: Callable[[], Report]) -> Report:
    by_source: dict[str, list[str]] = {}
    token = _by_source.set(by_source)
    try:
        report = job()
    finally:
        _by_source.reset(token)
    report.add_unchecked(Unchecked("rows", message) for each in by_source.values() for message in each)
    return report

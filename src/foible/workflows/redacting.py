"""The redaction of a job that reads answers: parity and explore."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from msgspec import structs

from foible.ask.backend import REDACTOR, redacting
from foible.contract.stable import run_of
from foible.record.scenarios import with_cells
from foible.settings.asking import AnswersSettings
from foible.trace.answers import Answer, answer_of
from foible.trace.redact import Redactor
from foible.workflows.jobs import rules_of_redaction

_NOT_COLUMNS = ("foible", "source")


def redacting_job(settings: AnswersSettings) -> AbstractContextManager[None]:
    return redacting(Redactor(with_cells(rules_of_redaction(settings), settings)))


def hidden_answers(answers: Sequence[Answer]) -> list[Answer]:
    """As the job under way would have stored them."""
    if not (redactor := REDACTOR.get()):
        return list(answers)
    runs = [run_of(answer, "parity") for answer in answers]
    found = []
    for answer, run, hidden in zip(answers, runs, redactor.runs(runs), strict=True):
        if hidden != run:
            new = answer_of(hidden, needs_words=False)
            columns = {name: cell for name, cell in new.columns.items() if name not in _NOT_COLUMNS}
            kept = {name: getattr(answer, name) for name in ("run", "model", "truncated", "refused")}
            answer = structs.replace(new, columns=columns, error=hidden.error, **kept)
        found.append(answer)
    return found

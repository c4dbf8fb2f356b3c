"""Tell what a run's failed model calls mean: the provider's trouble, a skipped step, or a fallback."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from foible.messages.phrases import one_line
from foible.trace.events import ABANDONED, LlmCall
from foible.trace.run import FullRequest, Run, steps_of
from foible.trace.tool_errors import as_text


def question_of(request: FullRequest) -> str:
    """What a retry has in common with it: its system prompt and its last message."""
    from foible.wire.setup import system_prompt

    return as_text([system_prompt(request.setup, request.messages), request.messages[-1:]])


def _failed_call(run: Run) -> LlmCall | None:
    last = next((event for event in reversed(run.events) if type(event) is LlmCall), None)
    return last if last and last.error and not last.refused else None


def _abandoned_calls(run: Run) -> list[LlmCall]:
    """The failed calls that the application went on without, as with a default for a classification."""
    if type(places := run.meta.get(ABANDONED)) is list:
        return [call for place, call in enumerate(run.llm_calls) if call.error and place in places]
    waiting: dict[tuple[str, str], LlmCall] = {}
    answered = set()
    for step in steps_of(run, with_failures=True):
        if not (request := step.request):
            waiting = {}
            continue
        asked = request.api, question_of(request)
        if step.call.error:
            waiting[asked] = step.call
        else:
            answered.add(asked)
            # A request through another API may be the same one, for a model to fall back on.
            waiting = {key: call for key, call in waiting.items() if key[0] == request.api}
    return [call for asked, call in waiting.items() if asked not in answered]


def skipped_step(run: Run) -> str | None:
    """The error with which the provider turned down a request that the application went on without."""
    if not any(call.error for call in run.llm_calls):
        return None
    from foible.wire.errors import is_blocked

    # A call that the application gave up itself, as the loser of a race, has no status.
    errors = (call.error or "" for call in _abandoned_calls(run) if not call.refused)
    refused = (error for error in errors if error.startswith("HTTP") or ABANDONED in run.meta)
    return next((error for error in refused if not is_blocked(error)), None)


def trouble_in(run: Run, *, ever_answered: bool = True) -> str | None:
    """The rate limit, quota, outage or the like for which a model call of the run stayed unanswered."""
    if not any(call.error for call in run.llm_calls):
        return None
    # Imported late: most traces have no failed call.
    from foible.wire.errors import is_providers_trouble

    for call in filter(None, (_failed_call(run), *_abandoned_calls(run))):
        said = " ".join(map(str, [call.error, *(call.error_codes or {}).values()]))
        if not call.refused and is_providers_trouble(said, ever_answered=ever_answered):
            return call.error
    return None


def unanswered(run: Run) -> str | None:
    """The error of the run's last model call, unless that shows the request or the model to be at fault."""
    if not (last := _failed_call(run)):
        return None
    from foible.wire.errors import is_requests_fault

    return None if is_requests_fault(last.error_codes or {}, last.error or "") else last.error


class Fallback(NamedTuple):
    failed: str
    stand_in: str
    error: str

    def __str__(self) -> str:
        return one_line(f"another model answered in the place of {self.failed}: {self.error}")


def fallback_in(runs: Iterable[Run], known: Fallback | None = None) -> Fallback | None:
    """A model that hands over as often as it answers, to one that answers more.

    A router may stop trying it, so one that is `known` from other runs needs no failure in these.
    """
    answers: Counter[str] = Counter()
    handed: dict[tuple[str, str], list[str]] = {}
    for run in runs:
        failed: dict[str, str] = {}
        for step in steps_of(run, with_failures=True):
            # A reply names the model's version, and an error does not.
            model = str((step.request and step.request.setup.get("model")) or step.call.model)
            if step.call.error:
                failed[model] = step.call.error
                continue
            answers[model] += 1
            for other in failed.keys() - {model}:
                handed.setdefault((other, model), []).append(failed[other])
            failed = {}
    for (first, then), errors in sorted(handed.items()):
        if len(errors) >= answers[first] < answers[then]:
            return Fallback(first, then, min(errors))
    return known if known and answers[known.stand_in] and not answers[known.failed] else None

"""Find what the ids in a run's requests refer to, where the provider keeps replies for its clients."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from foible.trace.events import LlmCall
from foible.trace.run import FullRequest, Run
from foible.wire import APIS


class Referent(NamedTuple):
    call: LlmCall
    item: int
    """Which of the reply's items it is, from 1. The whole reply is 0."""


def references_in(request: FullRequest) -> list[str]:
    return APIS[request.api].references(request.setup, request.messages)


class Referents:
    def __init__(self, runs: Iterable[Run]) -> None:
        self._found: defaultdict[tuple[int | None, str], list[Referent]] = defaultdict(list)
        """By the run's identity, or None for all runs, and the id."""
        for run in runs:
            for call in run.llm_calls:
                for item, name in enumerate(call.ids or ()):
                    for scope in (id(run), None):
                        self._found[scope, name].append(Referent(call, item))

    def of(self, request: FullRequest, run: Run) -> dict[str, Referent]:
        """By id. Empty unless all are known: a trace may lack the ids, and a mock may repeat one."""
        found = {
            name: self._found.get((id(run), name)) or self._found.get((None, name), [])
            for name in references_in(request)
        }
        is_known = all(len(each) == 1 for each in found.values())
        return {name: each[0] for name, each in found.items()} if is_known else {}

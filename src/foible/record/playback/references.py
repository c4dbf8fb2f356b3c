"""Find what the ids in a run's requests refer to, where the provider keeps something for its clients."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from foible.trace.events import LlmCall
from foible.trace.run import FullRequest, Run
from foible.wire import APIS
from foible.wire.values import Json, obj, string

if TYPE_CHECKING:
    from foible.record.playback.catalog import Recorded

CONVERSATION, CONTAINER = "conversation", "container"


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


def id_in(fields: Json | None, name: str) -> str:
    """It is given bare, or in an object. Empty if there is none."""
    value = obj(fields).get(name)
    return string(obj(value).get("id") or value)


class ProviderState:
    """What each recorded call found at the provider: a conversation's earlier turns, or a container.

    Such an id stays the same from call to call, so a request alone does not show what it stands for.
    """

    def __init__(self, calls: Iterable["Recorded"], ignored: Collection[str]) -> None:
        self._ignored = ignored
        self._histories: set[int] = set()
        self._makers: dict[str, int] = {}
        """By a container's id, the key of the call that made it."""
        self._containers: defaultdict[int, set[int | str]] = defaultdict(set)
        """By a call's key, the maker of each container that it ran in, or else the id that it gave."""
        answered = [call for call in calls if not call.step.call.error]
        by_run: defaultdict[int, dict[str, int]] = defaultdict(dict)
        for call in answered:
            if name := id_in(call.request.setup, CONVERSATION):
                self._histories.add(_take_turn(by_run[id(call.run)], name, call))
            made = id_in(call.step.call.details, CONTAINER)
            if made and not id_in(call.request.setup, CONTAINER):
                self._makers[made] = call.key
        for call in answered:
            name = id_in(call.request.setup, CONTAINER)
            self._containers[call.key].add(self._makers.get(name, name))

    def change_in(self, setup: Json, call: "Recorded", histories: dict[str, int]) -> str:
        """Why a request that was played as `call` would find something else, if it would.

        `histories` belongs to the request's run, and gains its turn.
        """
        if call.step.call.error:
            return ""
        name = "" if CONVERSATION in self._ignored else id_in(setup, CONVERSATION)
        if name and _take_turn(histories, name, call) not in self._histories:
            return "a request comes after other turns of its conversation than the recorded one did"
        # A trace with no `content` has no container to serve.
        if CONTAINER in self._ignored or call.step.call.content is None:
            return ""
        name = id_in(setup, CONTAINER)
        now, then = self._makers.get(name, name), self._containers[call.key]
        # One from outside the trace may vary, or be from a scenario that was since recorded again.
        outside = [each for each in then if each and type(each) is str]
        if now in then or (name and len(outside) > 1) or (outside and name in self._makers):
            return ""
        return "a request runs in another container than the recorded one did"


def _take_turn(histories: dict[str, int], name: str, call: "Recorded") -> int:
    histories[name] = hash((histories.get(name), call.key))
    return histories[name]

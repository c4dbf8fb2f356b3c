"""Answer a new model's tool calls from the results in a recording."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from foible.outcome.tools import Toolbox
from foible.outcome.values import bare, fold, is_prose, leaves
from foible.trace.decode import decoded
from foible.trace.events import ToolCall
from foible.trace.redact import Redactor
from foible.trace.run import Run
from foible.trace.tags import tags_in
from foible.trace.tool_errors import as_text
from foible.wire.values import obj

MADE = "OK"
"""The result of a write that the recording lacks."""
_LONGEST_RECEIPT = 200
_NOTE = re.compile("body|comment|description|message|note|reason|subject|summary|title", re.I)


class _Recorded(NamedTuple):
    run: Run
    call: ToolCall
    after: Counter[Hashable]
    """The writes that its run had made."""


class RecordedResults:
    def __init__(
        self, runs: Sequence[Run], toolbox: Toolbox, schemas: dict[str, Any], redactor: Redactor | None = None
    ) -> None:
        """`schemas` has each tool's parameters, whose defaults stand for the arguments that a call omits."""
        self._toolbox, self._schemas = toolbox, schemas
        has_tags = tags_in([call.args for run in runs for call in run.tool_calls])
        rules = redactor or Redactor()
        self._as_recorded: Callable[[Any], Any] = (
            (lambda args: rules.secrets.value(rules.arguments(args))) if has_tags else lambda args: args
        )
        self._calls: defaultdict[Hashable, list[_Recorded]] = defaultdict(list)
        self._items: defaultdict[Hashable, list[_Recorded]] = defaultdict(list)
        """Of lookups of several things at once, as if each had been looked up alone."""
        for run in runs:
            made: Counter[Hashable] = Counter()
            for call in run.tool_calls:
                if call.result is not None or call.error:
                    self._calls[self._key(call, with_notes=False)].append(_Recorded(run, call, made))
                items = list(self._one_by_one(call))
                table = obj(decoded(call.result)) if items else {}
                for item, alone in items:
                    if item in table:
                        alone.result = {item: table[item]}
                        self._items[self._key(alone)].append(_Recorded(run, alone, made))
                if self._changes_state(call):
                    made = made + Counter([self._key(call)])

    def answer(self, call: ToolCall, original: Run, earlier: Sequence[ToolCall]) -> ToolCall | None:
        """The call with its result, in a run that follows `original` and has made the `earlier` calls."""
        if found := self._find(
            call, self._calls.get(self._key(call, with_notes=False), ()), original, earlier
        ):
            return replace(call, result=found.result, error=found.error)
        if self._toolbox.writes(call.name):
            return replace(call, result=MADE)
        parts = [
            self._find(alone, self._items.get(self._key(alone), ()), original, earlier)
            for _, alone in self._one_by_one(call)
        ]
        if not parts or None in parts:
            return None
        return replace(call, result=as_text({k: v for part in parts if part for k, v in part.result.items()}))

    def _find(
        self, call: ToolCall, recorded: Sequence[_Recorded], original: Run, earlier: Sequence[ToolCall]
    ) -> ToolCall | None:
        """From the same run if it can be, else the same scenario, and after as many of the same writes."""
        writes = {
            self._key(each): self._as_recorded(each.args) for each in earlier if self._changes_state(each)
        }
        made = Counter(self._key(each) for each in earlier if self._changes_state(each))
        key = self._key(call)
        fitting = [
            each
            for each in recorded
            if each.after <= made
            and (self._key(each.call) == key or _is_receipt(each.call))
            and not any(_may_change(writes[further], each.call) for further in made - each.after)
        ]
        fitting = [each for each in fitting if self._key(each.call) == key] or fitting
        latest = max((each.after.total() for each in fitting), default=0)
        fitting = [each for each in fitting if each.after.total() == latest]
        if own := [each.call for each in fitting if each.run is original]:
            # A status that is polled changes by itself.
            return own[min(sum(self._key(each) == key for each in earlier), len(own) - 1)]
        if near := [each.call for each in fitting if each.run.scenario == original.scenario]:
            return near[0]
        # Another scenario may be another customer's, so those that have the call must agree on its result.
        agree = len({bare(as_text(each.call.result)) for each in fitting}) == 1
        is_general = call.args or len({each.run.scenario for each in fitting}) > 1
        return fitting[0].call if agree and is_general and not self._toolbox.writes(call.name) else None

    def _key(self, call: ToolCall, *, with_notes: bool = True) -> Hashable:
        """Equal for calls that mean the same. The wording of a note in a write need not change its result."""
        declared = obj(obj(self._schemas.get(call.name)).get("properties"))
        args = {name: obj(schema).get("default") for name, schema in declared.items()}
        args |= {name: value for name, value in (call.args or {}).items() if value is not None}
        skips_notes = not with_notes and self._toolbox.writes(call.name)
        return call.name, fold(
            {
                name: value
                for name, value in self._as_recorded(args).items()
                if not (self._toolbox.ignores(call.name, name) or (skips_notes and _is_note(name, value)))
            }
        )

    def _changes_state(self, call: ToolCall) -> bool:
        return self._toolbox.writes(call.name) and not (call.error or self._toolbox.rejection(call))

    def _one_by_one(self, call: ToolCall) -> Iterator[tuple[str, ToolCall]]:
        """For a read with one list of names, each name and the call for it alone."""
        args = call.args or {}
        lists = [name for name, value in args.items() if type(value) is list]
        if len(lists) == 1 and not (call.error or self._toolbox.writes(call.name)):
            for item in args[lists[0]]:
                yield as_text(item), replace(call, args=args | {lists[0]: [item]})


def _is_note(name: str, value: Any) -> bool:
    """Not a query or a command, though those have several words too."""
    return is_prose(value) and bool(_NOTE.search(name))


def _is_receipt(call: ToolCall) -> bool:
    """Whether its result, such as a new ticket's id, would do for a note in other words."""
    result = bare(as_text(call.result))
    quotes = any(is_prose(value) and bare(value) in result for _, value in leaves(call.args))
    return not (call.error or quotes) and len(result) <= _LONGEST_RECEIPT


def _may_change(written: Any, call: ToolCall) -> bool:
    """Whether a call's result may be out of date after a write: it is, unless they name different things."""
    named = [bare(as_text(value)) for _, value in leaves(written) if type(value) in (str, int)]
    text = bare(as_text([call.args, call.result]))
    return not (call.args and named) or any(name in text for name in named)

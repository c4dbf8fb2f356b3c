"""Find what changed in what the model was given: the input, the prompt, a tool or a parameter."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from foible.diff.comparison import Change
from foible.diff.observation import Comparator, Found, before_and_after, from_first_difference
from foible.diff.pair import Pair
from foible.outcome.run import Sample, first_request, instructions_of
from foible.outcome.values import canonical

if TYPE_CHECKING:
    from foible.wire.api import Tool

_SYSTEM_PROMPT = "the system prompt"
_ONE_AT_A_TIME = "To learn what the model alone changes, record both sides with the same setup."
_VOLATILE = re.compile(r"[0-9a-f-]*\d[0-9a-f-]*")


class Setup(Comparator):
    kinds = ("setup_changed",)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.is_conversation or pair.before[0].run.first_input != pair.after[0].run.first_input:
            old, new = (
                {_asked(sample, pair) for sample in side} - {""} for side in (pair.before, pair.after)
            )
            # Where each side varies, the wording of the input is part of what is sampled.
            if old and new and old.isdisjoint(new) and 1 in (len(old), len(new)):
                yield _change(pair, "the input", min(old), min(new))
        if not any(sample.has_requests for sample in pair.before):
            return
        before, after = ([_parts(s) for s in side if s.has_requests] for side in (pair.before, pair.after))
        for part in sorted({part for parts in (*before, *after) for part in parts}) if after else ():
            old, new = ({parts.get(part, "absent") for parts in side} for side in (before, after))
            # A part that varies within a side holds something like the time or a session id.
            steady = [{_VOLATILE.sub("0", text) for text in side} for side in (old, new)]
            if old != new if len(old) == len(new) == 1 else steady[0].isdisjoint(steady[1]):
                yield _change(pair, part, min(old), min(new))


def _asked(sample: Sample, pair: Pair) -> str:
    """The turns that every run got to. Where a model plays the user, its description."""
    if "user" in sample.run.meta:
        return str(sample.run.meta["user"])
    said = sample.run.inputs[: pair.fewest_inputs if pair.is_scripted else 1]
    return "\n".join(" ".join(text.split()) for text in said)


def _parts(sample: Sample) -> dict[str, str]:
    """The setup of the run's first request: later ones depend on what the model did."""
    from foible.wire.setup import declared_tools, parameters

    setup = (request := first_request(sample.run)) and request.setup or {}  # noqa: RUF021
    parts = {f"the tool {tool.name}": _spell(tool) for tool in declared_tools(setup)}
    if system := instructions_of(sample):
        parts[_SYSTEM_PROMPT] = system
    return parts | {f"the parameter {key}": canonical(value) for key, value in parameters(setup).items()}


def _spell(tool: "Tool") -> str:
    """The same in every API's layout."""
    from foible.wire.setup import standard_schema

    if tool.schema is None:
        return canonical({key: value for key, value in tool.declaration.items() if key != "cache_control"})
    strict = {"strict": True} if tool.declaration.get("strict") else {}
    return canonical({"description": tool.description, "parameters": standard_schema(tool.schema), **strict})


def _change(pair: Pair, part: str, before: str, after: str) -> Change:
    verb = "is new" if before == "absent" else "is gone" if after == "absent" else "changed"
    old, new = ({model for s in side for model in s.models} for side in (pair.before, pair.after))
    cause = f"{part} {verb}" if old == new else f"more than the model differs: {part} {verb}"
    was, now = from_first_difference(before, after)
    detail: dict[str, Any] = {"part": part, "before": was, "after": now}
    if part == _SYSTEM_PROMPT:
        from difflib import unified_diff

        lines = unified_diff(before.splitlines(), after.splitlines(), "before", "after", n=0, lineterm="")
        detail["diff"] = list(lines)[2:42]
    subject = part.removeprefix("the tool ").removeprefix("the parameter ").removeprefix("the ")
    examples, step = before_and_after(was, now), "" if old == new else _ONE_AT_A_TIME
    return Change(
        "setup_changed",
        pair.name,
        subject,
        cause,
        cause,
        stake="",
        detail=detail,
        examples=examples,
        next_step=step,
    )

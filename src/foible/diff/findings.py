"""The parts that findings of every kind share."""

from typing import Any

from foible.diff.sample import Pair, canonical
from foible.phrases import one_line
from foible.report import Example, Finding

_EXAMPLE_LENGTH = 300


def before_and_after(before: str, after: str) -> list[Example]:
    return [
        Example("before", one_line(before, _EXAMPLE_LENGTH)),
        Example("after", one_line(after, _EXAMPLE_LENGTH)),
    ]


def spell_value(path: str, value: Any) -> str:
    spelled = "absent" if value is None else canonical(value)
    return f"{path} = {spelled}" if path else spelled


def change(
    pair: Pair,
    kind: str,
    subject: str,
    cause: str,
    *,
    changed: tuple[int, int],
    baseline: int,
    examples: tuple[str, str],
    detail: dict[str, Any],
) -> Finding:
    """Something new that breaks nothing. In a minority of the samples it is a flap."""
    hits, samples = changed
    flap = 2 * hits <= samples
    return Finding(
        "info" if flap else "warning",
        kind,
        pair.name,
        subject,
        f"{cause}: 0/{baseline} runs before, {hits}/{samples} after",
        detail,
        flaky=flap,
        rate=f"{baseline * hits}/{baseline * samples}",
        cause=cause,
        examples=before_and_after(*examples),
    )

"""Tell a read that a run can do without from one whose result it now makes up."""

from collections.abc import Iterable
from functools import lru_cache

from foible.diff.replayed import is_replay
from foible.diff.sample import Sample
from foible.diff.tools import Toolbox
from foible.text.facts import facts_in
from foible.text.words import content_words
from foible.trace.events import Request
from foible.trace.tool_errors import as_text

_READ = 200_000
"""Characters of each text."""
_FEWEST_WORDS = 3
"""Where the run still reads something, fewer words in common with a result may be chance."""


def can_be_traced(tool: str, before: list[Sample], after: list[Sample]) -> bool:
    """Not without the results. A replay is shown the old ones, whatever it calls."""
    has_results = all(call.result is not None or call.error for s in before + after for call in s.calls)
    return has_results and not is_replay(after[0].run) and all(s.calls_to(tool) for s in before)


def taken_from(tool: str, baseline: list[Sample], toolbox: Toolbox) -> frozenset[str]:
    """The words and figures that every run passed on from the tool's results, and had from nowhere else."""
    return frozenset.intersection(
        *(
            (_terms(call.result for call in s.calls_to(tool)) & _asserted(s, toolbox)) - _sources(s, but=tool)
            for s in baseline
        )
    )


def without_source(sample: Sample, taken: frozenset[str], toolbox: Toolbox) -> list[str]:
    """What the run asserts, of what the baseline took from a read or in its place, and was never told."""
    sources = _sources(sample)
    missing, unsourced = taken - sources, _asserted(sample, toolbox) - sources
    same = missing & unsourced
    if figures := sorted(filter(_is_figure, same)):
        return figures
    lacks_all_figures = any(map(_is_figure, missing)) and not any(map(_is_figure, taken & sources))
    if lacks_all_figures and (made_up := sorted(filter(_is_figure, unsourced))):
        return made_up
    reads = any(not call.error and not toolbox.writes(call.name) for call in sample.calls)
    is_most = 2 * len(same) >= len(taken) and (len(same) >= _FEWEST_WORDS or not reads)
    return sorted(same) if is_most else []


def _asserted(sample: Sample, toolbox: Toolbox) -> frozenset[str]:
    written = [call.args.values() for call in sample.calls if call.args and toolbox.writes(call.name)]
    return _terms([sample.reply, *(value for values in written for value in values)])


def _sources(sample: Sample, but: str = "") -> frozenset[str]:
    told: list[object] = [call.result for call in sample.calls if call.name != but]
    told += sample.run.inputs
    first = next((event for event in sample.run.events if type(event) is Request), None)
    return _terms([*told, *([first.setup, *first.messages] if first else [])])


def _terms(values: Iterable[object]) -> frozenset[str]:
    return frozenset().union(*(_terms_in(as_text(value)[:_READ]) for value in values if value is not None))


@lru_cache(maxsize=256)
def _terms_in(text: str) -> frozenset[str]:
    text = text.replace("\\n", " ")
    return facts_in(text).union(content_words(text))


def _is_figure(term: str) -> bool:
    """A lone digit is in any text."""
    return len(term) > 1 and not term.isalpha()

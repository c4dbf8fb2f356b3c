"""What is known of a tool's arguments: what its schema declares, and what the baseline passed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, reduce
from itertools import chain, groupby
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from foible.outcome import english
from foible.outcome.run import SLIP_SHARE, Sample
from foible.outcome.sources import Knowledge
from foible.outcome.values import (
    TEXT,
    Format,
    as_number,
    canonical,
    child,
    format_of,
    is_prose,
    split,
    type_of,
    walk,
)
from foible.report import Unchecked
from foible.trace.events import Request, ToolCall
from foible.trace.names import words_of

if TYPE_CHECKING:
    from foible.data.json_schema import Checked, Schema


_IN_USE = Lock()


def schema_for(sample: Sample, tool: str) -> dict[str, Any] | None:
    if not sample.has_requests:
        return None
    from foible.wire.setup import declared_tools

    requests = (event for event in sample.run.events if type(event) is Request)
    return next(
        (each.schema for event in requests for each in declared_tools(event.setup) if each.name == tool), None
    )


def violations(schema: dict[str, Any], value: Any) -> list[tuple[str, str, Any]]:
    """The path, the complaint and the value of each."""
    found = _checked(canonical(schema), canonical(value)).violations
    return sorted(((_path(steps), complaint, part) for steps, complaint, part in found), key=str)


def skipped_keywords(schema: dict[str, Any], value: Any, owner: str) -> list[Unchecked]:
    """What `violations` had to leave out."""
    return [
        Unchecked("schema", f"Part of the schema of {owner} was skipped: {keyword}.")
        for keyword in _checked(canonical(schema), canonical(value)).skipped
    ]


@lru_cache(maxsize=1024)
def _checked(schema: str, value: str) -> "Checked":
    with _IN_USE:
        return _compiled(schema).check(value)


@lru_cache(maxsize=256)
def _compiled(schema: str) -> "Schema":
    # Imported late: jsonschema takes longer to load than a small diff takes to run.
    from foible.data.json_schema import Schema

    return Schema(schema)


def declared_at(schema: Any, path: str) -> dict[str, Any]:
    """The part of the schema for a path, as far as it is found without following a choice or a reference."""
    for step in re.findall(r"\[\]|[^.\[\]]+", path):
        if not isinstance(schema, dict) or {"$ref", "anyOf", "oneOf"} & schema.keys():
            break
        properties = schema.get("properties")
        schema = (
            schema.get("items") if step == "[]" else isinstance(properties, dict) and properties.get(step)
        )
    return schema if isinstance(schema, dict) else {}


def declares_type(schema: Any, path: str) -> bool:
    schema = declared_at(schema, path)
    # A reference to another file is never followed, so it declares nothing.
    return bool({"type", "enum", "anyOf", "oneOf"} & schema.keys()) or str(schema.get("$ref")).startswith("#")


def _path(steps: Any) -> str:
    return reduce(lambda path, step: f"{path}[]" if isinstance(step, int) else child(path, step), steps, "")


Calls = list[tuple[Sample, ToolCall]]
_Trait = TypeVar("_Trait")
_MOSTLY = 2 / 3
_LEARNT_FROM = 500
"""So many of the scenarios that call a tool show its conventions."""

_CODE = re.compile(r"(?=.*\d{3})[\w#-]{4,64}|(?=.*\d)[A-Z\d#-]{4,64}")


def calls_to(tool: str, samples: Iterable[Sample]) -> Calls:
    return [(sample, call) for sample in samples for call in sample.calls if call.name == tool]


def is_named(path: str, names: frozenset[str]) -> bool:
    """By the last word of its last key."""
    return not names.isdisjoint(words_of(path.rpartition(".")[2])[-1:])


def is_id(path: str, value: Any) -> bool:
    """By its key, or else by a shape such as `AC-2214`, under a key that is not for searching."""
    if type(value) not in (str, int) or value == "" or " " in str(value):
        return False
    if is_named(path, english.ID_NAMES):
        return True
    if type(value) is not str or is_named(path, english.QUERY_NAMES):
        return False
    spelling = format_of(value)
    return spelling.family in ("uuid", "email") or (spelling is TEXT and bool(_CODE.fullmatch(value)))


def _usual(counts: Counter[_Trait]) -> set[_Trait]:
    least = SLIP_SHARE * counts.total()
    return {trait for trait, count in counts.items() if count > least}


class Field:
    """Every value that one argument path took."""

    def __init__(self, values: list[Any]) -> None:
        self.values = values

    @cached_property
    def types(self) -> Counter[str]:
        return Counter(map(type_of, self.values))

    @cached_property
    def usual_types(self) -> set[str]:
        return _usual(self.types)

    @cached_property
    def usual_formats(self) -> set[Format]:
        return _usual(self.formats)

    @cached_property
    def strings(self) -> set[str]:
        return set(self.strings_passed)

    @cached_property
    def strings_passed(self) -> Counter[str]:
        return Counter([value for value in self.values if type(value) is str])

    @cached_property
    def formats(self) -> Counter[Format]:
        return Counter(map(format_of, self.strings_passed.elements()))

    @cached_property
    def numbers(self) -> set[float]:
        return {number for value in self.values if (number := as_number(value)) is not None}

    @cached_property
    def ordered_numbers(self) -> list[float]:
        return sorted(self.numbers)

    @cached_property
    def largest(self) -> float:
        return max(map(abs, self.numbers), default=0)

    @cached_property
    def keys(self) -> Counter[str]:
        return Counter(chain.from_iterable([value for value in self.values if type(value) is dict]))

    @cached_property
    def constant_keys(self) -> set[str]:
        return {key for key, count in self.keys.items() if count == self.types["object"]}

    def is_usual_key(self, key: str) -> bool:
        return self.keys[key] > SLIP_SHARE * len(self.values)

    @cached_property
    def example(self) -> Any:
        """The commonest value, whatever the order of the samples."""
        spelled = list(map(canonical, self.values))
        counts = Counter(spelled)
        commonest = min(counts, key=lambda text: (-counts[text], text), default=None)
        return None if commonest is None else self.values[spelled.index(commonest)]


class Baseline:
    """One tool's calls. The path "" holds each call's arguments whole."""

    def __init__(self, tool: str, scenarios: list[list[Sample]]) -> None:
        calling = [samples for samples in scenarios if any(tool in s.route.tools for s in samples)]
        self._scenarios = calling[:: 1 + len(calling) // _LEARNT_FROM]
        self._calls = calls_to(tool, chain.from_iterable(self._scenarios))
        self._fields: dict[str, Field] = {}
        self._varies: dict[str, bool] = {}
        self._steady: dict[str, float] = {}
        self._ungrounded: dict[str, float] = {}
        self._knowledge: dict[int, Knowledge] = {}

    def __getitem__(self, path: str) -> Field:
        """Paths are opened one step at a time, as they are asked for."""
        if path not in self._fields:
            self._fields[path] = Field(self._values_at(path))
        return self._fields[path]

    def _values_at(self, path: str) -> list[Any]:
        if not path:
            return [call.args or {} for _, call in self._calls]
        if path.endswith("[]"):
            return [item for value in self[path[:-2]].values if type(value) is list for item in value]
        parent, key = split(path)
        return [value[key] for value in self[parent].values if type(value) is dict and key in value]

    def is_routine(self, call: ToolCall) -> bool:
        """Whether these are the very arguments that every call passes."""
        return self._constant_arguments == canonical(call.args)

    @cached_property
    def _constant_arguments(self) -> str | None:
        spelled = (canonical(call.args) for _, call in self._calls)
        first = next(spelled, None)
        return first if all(text == first for text in spelled) else None

    @cached_property
    def results(self) -> set[str]:
        return {canonical(call.result) for _, call in self._calls if not call.error}

    def times_passed(self, text: str) -> int:
        return sum(value == text for passed in self._passed.values() for *_, value in passed)

    def is_composed(self, path: str) -> bool:
        """Whether the model often writes sentences here, so that a few words are its own too."""
        texts = self[path].strings
        return 4 * sum(map(is_prose, texts)) >= len(texts) > 1

    @cached_property
    def schema_slips(self) -> dict[str, float]:
        """By path, the share of calls that break their own request's schema there."""
        slips = Counter(
            path
            for sample, call in self._calls
            for path in {
                path for path, *_ in violations(schema_for(sample, call.name) or {}, call.args or {})
            }
        )
        return {path: count / len(self._calls) for path, count in slips.items()}

    @cached_property
    def _passed(self) -> dict[str, list[tuple[Sample, ToolCall, str | float]]]:
        passed = defaultdict(list)
        for sample, call in self._calls:
            for path, value in walk(call.args):
                if type(value) in (str, int, float) and value != "":
                    passed[path].append((sample, call, value))
        return passed

    @cached_property
    def _scenario_of(self) -> dict[int, int]:
        return {id(sample): number for number, samples in enumerate(self._scenarios) for sample in samples}

    def _by_sample(self, path: str) -> Iterator[tuple[Sample, list[tuple[ToolCall, str | float]]]]:
        for _, passed in groupby(self._passed[path], key=lambda item: id(item[0])):
            items = list(passed)
            yield items[0][0], [(call, value) for _, call, value in items]

    def varies(self, path: str) -> bool:
        """Whether one scenario is seen to pass different values here."""
        if path not in self._varies:
            first: dict[int, object] = {}
            passed = self._passed[path]
            self._varies[path] = any(
                first.setdefault(self._scenario_of[id(s)], value) != value for s, _, value in passed
            )
        return self._varies[path]

    def is_mostly_steady(self, path: str) -> bool:
        return self._steady_share(path) >= _MOSTLY

    def is_mostly_varied(self, path: str) -> bool:
        return self._steady_share(path) <= 1 - _MOSTLY

    def _steady_share(self, path: str) -> float:
        """The share of scenarios that pass the same values here in each of their samples."""
        if path not in self._steady:
            scenarios: dict[int, list[frozenset[object]]] = defaultdict(list)
            for sample, passed in self._by_sample(path):
                scenarios[self._scenario_of[id(sample)]].append(frozenset(value for _, value in passed))
            steady = [len(set(samples)) == 1 for samples in scenarios.values() if len(samples) > 1]
            self._steady[path] = sum(steady) / len(steady) if steady else 1.0
        return self._steady[path]

    def ungrounded_share(self, path: str) -> float:
        """How often this argument's value is in nothing that the run had been told."""
        if path not in self._ungrounded:
            grounded = []
            for sample, passed in self._by_sample(path):
                knowledge = self._knowledge.setdefault(id(sample), Knowledge(sample.run))
                grounded += [knowledge.holds(value, call) for call, value in passed]
            self._ungrounded[path] = grounded.count(False) / len(grounded) if grounded else 1.0
        return self._ungrounded[path]

"""Find arguments that break a convention of the baseline's: type, format, unit, keys, schema or id."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from foible.diff.arguments import keys, schemas, units
from foible.diff.arguments.baseline import Baseline, Field, as_number
from foible.diff.arguments.damage import has_escaped_line_breaks, is_blank, overwrites
from foible.diff.arguments.formats import TEXT, bare, format_of, with_day_and_month_swapped
from foible.diff.arguments.grounding import Knowledge, is_id
from foible.diff.arguments.keys import key_words, names
from foible.diff.arguments.paths import child, split, type_of, walk
from foible.diff.sample import SLIP_SHARE, canonical
from foible.trace.events import RAW_ARGS, ToolCall

_VALUES_FOR_A_FORMAT = 3
_VALUES_FOR_A_RANGE = 5
_OUT_OF_RANGE = 4
_FEW_VALUES = 20
_CALLS_FOR_A_KEY = 10


class Drift(Struct, frozen=True):
    """One argument that broke one convention."""

    path: str
    convention: str
    what: str
    before: Any
    after: Any
    doubtful: bool = False
    corrected: bool = False
    """The tool rejected the call, and a later call to it succeeded."""
    thin: bool = False
    accepted: bool = False
    """It is a read's, which was corrected, or to which the tool gave what it gave the baseline."""


class Argument(Struct):
    """One value of a call, with all that it is judged against."""

    path: str
    value: Any
    call: ToolCall
    writes: bool
    scenario: Baseline
    suite: Baseline
    knowledge: Knowledge
    of_baseline: bool

    @property
    def here(self) -> Field:
        return self.scenario[self.path]

    @property
    def anywhere(self) -> Field:
        return self.suite[self.path]

    @property
    def example(self) -> Any:
        return (self.here if self.here.values else self.anywhere).example

    @property
    def is_told(self) -> bool:
        whole = type(self.value) is float and self.value.is_integer()
        return self.knowledge.holds(int(self.value) if whole else self.value, self.call)

    def drift(self, convention: str, what: str, before: Any = None, *, doubtful: bool = False) -> Drift:
        return Drift(
            self.path, convention, what, self.example if before is None else before, self.value, doubtful
        )


def call_drifts(whole: Argument, schema: dict[str, Any] | None) -> Iterator[Drift]:
    """One for each path: a date in another format is not also an unknown id, or a breach of the schema."""
    if RAW_ARGS in whole.value:
        if not whole.here.is_usual_key(RAW_ARGS):
            yield whole.drift("keys", "are not a JSON object", doubtful=RAW_ARGS in whole.anywhere.keys)
        return
    broken = {} if schema is None else {drift.path: drift for drift in _schema_drifts(whole, schema)}
    for path, value in [("", whole.value), *walk(whole.value)]:
        argument = replace(whole, path=path, value=value)
        if type(value) is dict and schema is None:
            yield from _key_drifts(argument)
        if drift := _type_drift(argument):
            if path in broken or not schemas.declares_type(schema, path):
                broken[path] = drift
        elif drift := _value_drift(argument) or _damage(argument):
            broken[path] = drift
    yield from broken.values()


def _value_drift(argument: Argument) -> Drift | None:
    if type(argument.value) not in (str, int, float):
        return None
    drift = _format_drift(argument)
    if drift:
        return drift
    if argument.value in argument.here.strings or argument.value in argument.here.numbers:
        # A scenario that always had to guess an id has not changed when it guesses another.
        return _invented_id(argument) if argument.of_baseline else None
    return _mangled(argument) or _unit_drift(argument) or _invented_id(argument)


def _damage(argument: Argument) -> Drift | None:
    if not argument.writes:
        return None
    value = argument.value
    if type(value) is str and has_escaped_line_breaks(value):
        old = argument.here.strings or argument.anywhere.strings
        if any("\n" in text for text in old) and not any(map(has_escaped_line_breaks, old)):
            return argument.drift("damage", "has a backslash and an n where its line breaks were")
    elif argument.path and is_blank(value) and not any(map(is_blank, argument.anywhere.values)):
        if argument.here.values and _is_essential(argument):
            return argument.drift("damage", "is now blank")
        if not argument.here.values and argument.scenario[""].values and overwrites(argument.call.name):
            blanks = "is now sent blank, which would erase it"
            return Drift(argument.path, "damage", blanks, None, value)
    return None


def _schema_drifts(whole: Argument, schema: dict[str, Any]) -> Iterator[Drift]:
    for path, complaint, value in schemas.violations(schema, whole.value):
        if (slips := whole.scenario.schema_slips.get(path, 0)) < 0.5:
            what = f"{'breaks its' if path else 'break their'} schema: {complaint[:120]}"
            yield replace(whole, path=path, value=value).drift("schema", what, doubtful=slips > 0)


def _type_drift(argument: Argument) -> Drift | None:
    # Here and below, the scenario is asked first: asking the suite takes a pass over all its calls.
    if (kind := type_of(argument.value)) in argument.here.usual_types:
        return None
    usual = argument.anywhere.usual_types
    if kind in usual or not usual - {"null"}:
        return None
    if kind == "null" and (_is_sometimes_left_out(argument) or not _is_essential(argument)):
        return None
    what = f"changed type from {' or '.join(sorted(usual))} to {kind}"
    return argument.drift("type", what, doubtful=kind in argument.anywhere.types)


def _is_sometimes_left_out(argument: Argument) -> bool:
    """Models that must send every key send null for those that others leave out."""
    if argument.path.endswith("[]"):
        return False
    parent, key = split(argument.path)
    return key not in argument.suite[parent].constant_keys


def _format_drift(argument: Argument) -> Drift | None:
    if type(argument.value) is not str:
        return None
    if (spelling := format_of(argument.value)) in argument.here.usual_formats:
        return None
    field = argument.anywhere
    if not (usual := field.usual_formats) or TEXT in usual or spelling in usual:
        return None
    # One email address in a search box does not make it an address field; a date is another matter.
    evident = not {spelling.family, "date", "time", *key_words(argument.path)}.isdisjoint(
        f.family for f in usual
    )
    evident = evident or (names(argument.path, keys.RECIPIENT) and all(f.family == "email" for f in usual))
    if evident or (len(field.strings) >= _VALUES_FOR_A_FORMAT and not names(argument.path, keys.SEARCH)):
        what = f"changed format from {' or '.join(sorted(old.name for old in usual))} to {spelling.name}"
        return argument.drift("format", what, doubtful=spelling in field.formats)
    return None


def _mangled(argument: Argument) -> Drift | None:
    """The scenario's own date or id, spelled so that it no longer means the same."""
    value, here = argument.value, argument.here
    if type(value) is not str or not here.strings:
        return None
    if swapped := sorted(here.strings & with_day_and_month_swapped(value)):
        return argument.drift("format", "has day and month swapped", swapped[0])
    if len(here.strings) <= _FEW_VALUES and value not in argument.anywhere.strings:
        for old in sorted(old for old in here.strings if is_id(argument.path, old)):
            ignores_case = format_of(old).family in ("email", "uuid") and old.lower() == value.lower()
            if not ignores_case and (bare(old) == bare(value) or (value and old.endswith(value))):
                return argument.drift("format", "spells the same id differently", old)
    return None


def _unit_drift(argument: Argument) -> Drift | None:
    path, number, here, field = argument.path, as_number(argument.value), argument.here, argument.anywhere
    if not number or not units.is_quantity(path, writes=argument.writes) or is_id(path, argument.value):
        return None
    if found := units.rescaled(path, number, here.ordered_numbers, writes=argument.writes):
        # Where the agent picks among round numbers, or among many amounts, a multiple can be an accident.
        familiar = number in field.numbers or (abs(number) <= field.largest and argument.is_told)
        accident = familiar and argument.suite.varies(path)
        steady_here = len(here.numbers) == 1 and len(here.values) > 1
        if accident and not (argument.writes and steady_here and argument.suite.is_mostly_steady(path)):
            return None
        return argument.drift("unit", f"changed unit: {found[1]}", found[0], doubtful=accident)
    has_range = len(field.numbers) >= _VALUES_FOR_A_RANGE or len(here.numbers) > 1
    far = abs(number) >= _OUT_OF_RANGE * (here.largest or field.largest) > 0 and abs(number) > field.largest
    if has_range and far and argument.writes and not names(path, keys.DURATION) and not argument.is_told:
        what = "is far above every value in the baseline, as if in another unit"
        return argument.drift("unit", what, doubtful=abs(number) < _OUT_OF_RANGE * field.largest)
    return None


def _invented_id(argument: Argument) -> Drift | None:
    if not argument.anywhere.values or not is_id(argument.path, argument.anywhere.example):
        return None
    if argument.is_told or not argument.knowledge.is_complete(argument.call):
        return None
    if (slips := argument.suite.ungrounded_share(argument.path)) > SLIP_SHARE:
        return None
    return argument.drift("id", "holds an id that is in no earlier input or tool result", doubtful=slips > 0)


def _key_drifts(argument: Argument) -> Iterator[Drift]:
    """Keys that every baseline call had. Without a schema, only losing an essential one breaks."""
    value, here = argument.value, argument.here
    if here.types["object"] and all(key in value for key in here.constant_keys):
        return
    field = argument.anywhere
    lost = sorted(field.constant_keys - value.keys())
    new = sorted(key for key in value if key not in field.keys)
    if lost and new and len(new) == len(value):
        yield argument.drift("keys", f"{'has' if argument.path else 'have'} none of the baseline's keys")
        return
    new_name = {canonical(value[name]): name for name in reversed(new)}
    for key in lost:
        gone = replace(argument, path=child(argument.path, key), value=None)
        if renamed := new_name.get(canonical(gone.example)):
            yield gone.drift("keys", f"was renamed to {renamed}")
        elif _is_essential(gone):
            thin = field.types["object"] < _CALLS_FOR_A_KEY and not is_id(gone.path, gone.example)
            yield replace(gone.drift("keys", "is no longer passed"), thin=thin and not argument.call.error)


def _is_essential(argument: Argument) -> bool:
    """An id, a query, or what a write acts on. Notes, flags and options usually have defaults."""
    path, example = argument.path, argument.anywhere.example
    has_content = bool(example) and type(example) is not bool and not names(path, keys.OPTIONAL)
    return is_id(path, example) or (has_content and (argument.writes or names(path, keys.SEARCH)))

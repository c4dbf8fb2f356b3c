"""Hides what the rules name in whole runs: wherever a run repeats it, in its name, and in errors."""

import copy
import json
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from foible.data.groups import grouped
from foible.errors import FoibleError
from foible.messages.phrases import one_line
from foible.trace.credentials import Secrets
from foible.trace.events import Event, ToolCall
from foible.trace.fragments import Fragments
from foible.trace.in_text import KnownValues
from foible.trace.in_values import ValueRedactor, without
from foible.trace.names import joined, scenario_name
from foible.trace.run import Run
from foible.trace.tags import (
    HIDDEN,
    Place,
    Places,
    hidden_as_in,
    is_redacted,
    places_in,
    remembering,
    tag_of,
    tags_in,
)
from foible.trace.tool_errors import as_text

_OWN_PLACES = "(?#places)"
"""Opens a rule that lists, in JSON and by scenario, the places in which a baseline hides a value."""
_CONTENT = (
    *("meta", "content", "text", "setup", "messages", "args", "result", "error", "path"),
    *("details", "spellings", "ids"),
)
"""The fields of events that hold what users, tools and models said."""
_REMEMBERED = 2000
_SHORTEST_PIECE, _LONGEST_PIECE = 5, 200
_AMOUNT = re.compile(r"([1-9]\d{3,15})(\.\d+|)", re.A)
_NAME_END = re.compile(r"-[0-9a-f]{6}")
_ONE_WORD = re.compile(r"[^\W\d_]+|\d{1,3}")
_ONE_TOKEN = re.compile(rf"{_ONE_WORD.pattern}|\d{{4}}")
"""Four digits may be a PIN, which a run that is being recorded must hide everywhere."""
_known_values = lru_cache(maxsize=1)(KnownValues)


class Unhidable(FoibleError):
    """A run is not written, since one of its values is in a name or a label that is already in use."""


class Redactor(ValueRedactor):
    def __init__(self, rules: Iterable[str] = (), environ: Mapping[str, str] = os.environ) -> None:
        rules = tuple(rules)
        super().__init__((rule for rule in rules if not rule.startswith(_OWN_PLACES)), environ)
        self.rows: Mapping[str, str] = {}
        """What each scenario of a file is named after, if its row gives no name."""
        self._places: dict[str, Places] = {}
        self._all_places = self._own_places = Places(())
        self._learnt: set[str] = set()
        self._referent = ""
        """Whom a parity suite asks about. It is the suite's own word, by which answers are grouped."""
        self._latest: deque[str] = deque(maxlen=_REMEMBERED)
        """Values that fields have held in any run."""
        self._latest_fragments: deque[str] = deque(maxlen=_REMEMBERED)
        self._unread: dict[object, list[Event]] = {}
        self._reading = threading.Lock()
        for rule in rules:
            if rule.startswith(_OWN_PLACES):
                self._add_places(json.loads(rule.removeprefix(_OWN_PLACES)))

    def __bool__(self) -> bool:
        return super().__bool__() or self.has_fields

    @property
    def has_fields(self) -> bool:
        """Those that a baseline hides count, though their rule may be gone."""
        return bool(self._fields or self._all_places)

    def _add_places(self, places: Mapping[str, Iterable[Place]]) -> None:
        known = {name: [*self._places.get(name, ()), *each] for name, each in places.items()}
        self._places = self._places | {name: Places(each) for name, each in known.items()}
        self._all_places = Places(chain.from_iterable(self._places.values()))

    def hiding_as(self, runs: Iterable[Run]) -> "Redactor":
        """One by which what these redacted runs hide stays hidden in the same places."""
        wider = copy.copy(self)
        wider._add_places(places_by_scenario(runs) if self._fields else {})
        return wider

    def knowing(self, cells: Iterable[str]) -> "Redactor":
        """One that also hides these in all text."""
        if not (new := set(cells) - self._cells):
            return self
        wider = copy.copy(self)
        wider._cells = self._cells | new
        wider._known = KnownValues(wider._cells)
        return wider

    def knowing_columns(self, runs: Iterable[Run]) -> "Redactor":
        return self.knowing(cell for run in runs for cell in self._cells_of(run))

    def for_run(self, scenario: str = "", places: Places | None = None) -> "Redactor":
        """One for the events of a single run, in order: what it has hidden once, it hides from then on."""
        own = copy.copy(self)
        own.secrets = self.secrets.for_run()
        if self.has_fields or places:
            own._met, own._learnt, own._repeated = set(), set(), KnownValues(())
            own._fragments_met, own._fragments = set(), Fragments(self._named)
            own._own_places = places or self._places.get(scenario) or Places(())
        return own

    def for_finished(self, events: Iterable[Event], unstored: Any = None) -> "Redactor":
        """One that already knows the values of these events. From then on, so do this one's errors."""
        own = self.for_run()
        if self._fields:
            own.meet(unstored)
            for event in events:
                own.value(list(_content_of(event).values()))
            own._learns()
        return own

    def meet(self, unstored: Any) -> None:
        """Its run may repeat the values and keys in this, which no event holds."""
        if unstored:
            self.secrets.value(unstored)
            if self:
                self.value(unstored)

    def parts_met(self) -> set[str]:
        """The values that fields have held in its run."""
        return set(self._met or ())

    def as_recorded(self, value: Any, places: Places, key: str = "") -> Any:
        """A redacted value, also without what a recording hides in the same places."""
        return self.for_run(places=places)._hidden([{key: value}], _ONE_TOKEN)[0][key]

    def like(self, redacted: Sequence[Any], value: Any) -> Any:
        """What a person wrote about runs, hidden by the rules, and then by the tags in each of `redacted`."""

        def by_tags(item: Any) -> Any:
            if type(item) is dict:
                return {key: by_tags(each) for key, each in item.items()}
            if type(item) not in (str, int, float):
                return list(map(by_tags, item)) if type(item) is list else item
            text = reduce(lambda text, each: hidden_as_in(each, text), redacted, str(item))
            return item if text == str(item) else text

        own = copy.copy(self)
        own.secrets = self.secrets.for_run()
        own.secrets.marks = own.secrets.marks_among(tags_in(redacted), value)
        as_sent = own.arguments(value)
        return by_tags(as_sent if tags_in(as_sent) <= tags_in(redacted) else own.value(value))

    def runs(self, runs: Iterable[Run]) -> list[Run]:
        """Redacted copies. A value in one row's column is hidden in all the rows."""
        runs = list(runs)
        redactor = self.knowing_columns(runs)
        copies = list(map(redactor.run, runs))
        # What one sample has shown to be a field's value, another may hold in the same place.
        wider = redactor.hiding_as(copies)
        name_of = lru_cache(maxsize=None)(wider.name_of)
        for n, run in enumerate(copies if wider._all_places else ()):
            name, opening = run.scenario, run.first_input or ""
            own = wider._places.get(name_of(opening) if name == scenario_name(opening) else name)
            if own and any(own.values_in(_said_in(run))):
                copies[n] = redactor.run(runs[n], own)
        # Two tags can be equal, which must not make two scenarios one.
        olds: dict[str, dict[str, int]] = {}
        renamed = [
            (run.scenario, new) for run, new in zip(runs, copies, strict=True) if new.scenario != run.scenario
        ]
        for old, new in sorted(renamed, key=lambda pair: pair[0]):
            alike = olds.setdefault(new.scenario, {})
            if (number := alike.setdefault(old, len(alike) + 1)) > 1:
                _rename(new, f"{new.scenario}-{number}")
        return copies

    def run(self, run: Run, places: Places | None = None, unstored: Any = None) -> Run:
        """A redacted copy, or the run itself where there is nothing to hide.

        It may repeat the values and keys in `unstored`, such as a system prompt that no event holds.
        """
        new, redactor = run, self.knowing(self._cells_of(run)).for_run(run.scenario, places)
        asked = run.meta if "asked" in run.meta and self._fields else {}
        if "referent" in asked:
            redactor._referent = as_text([asked["referent"], asked.get("aliases")])
        redactor.secrets.hear([{"": [run.meta, unstored]}, *run.events])
        redactor.meet(unstored)
        if self:
            events, rest = redactor._events(run.events, {"meta": run.meta, "error": run.error})
            new = msgspec.structs.replace(run, events=events, **rest)
            self.check_row(run.scenario, redactor)
            for label in filter(asked.get, ("question", "template")):
                if new.meta[label] != self.knowing(redactor._cells).value({label: asked[label]})[label]:
                    raise Unhidable(
                        f'the {label} "{one_line(new.meta[label])}" holds a value that a reply shows to be '
                        "redacted, and its answers are known by it.",
                        "Add a pattern for such values to `redact`.",
                    )
        new = redactor.secrets.value(new)
        if new is not run:
            _rename(new, redactor._name_of(run, new))
        return new

    def _cells_of(self, run: Run) -> Iterable[str]:
        """A table of answers keeps its columns in the meta itself."""
        is_answer = run.meta.get("source") in ("parity", "explore")
        return self.cells_in(run.meta if is_answer else run.meta.get("columns")) if self._fields else ()

    def events(self, events: Iterable[Event]) -> list[Event]:
        """Redacted copies, or the events themselves where there is nothing to hide."""
        own, events = self.for_run() if self._met is None else self, list(events)
        own.secrets.hear(events)
        return own.secrets.value(own._events(events, {})[0] if self else events)

    def _events(self, events: list[Event], more: dict[str, Any]) -> tuple[list[Event], dict[str, Any]]:
        *said, more = self._hidden([*map(_content_of, events), more])
        return [msgspec.structs.replace(e, **each) for e, each in zip(events, said, strict=True)], more

    def _hidden(
        self, said: list[dict[str, Any]], may_be_fragment: re.Pattern[str] = _ONE_WORD
    ) -> list[dict[str, Any]]:
        """All at once, since a user or a system prompt may say a value before a field holds it."""
        while True:
            once = copy.copy(self)
            once._done = {}
            hidden = [{name: once._content(name, value) for name, value in each.items()} for each in said]
            if self._met is None or not self._learns(self._own_places.values_in(hidden), may_be_fragment):
                return hidden

    def _content(self, name: str, value: Any) -> Any:
        self._in_arguments = name == "args"
        return self._under_key(name, value)

    def arguments(self, args: Any) -> Any:
        """Hidden as those of a recorded call are."""
        return copy.copy(self)._content("args", args)

    def _learns(self, placed: Iterable[str] = (), may_be_fragment: re.Pattern[str] = _ONE_WORD) -> bool:
        """Whether there is more to hide. `placed` stands where a recording has a tag."""
        # That tag may be a fragment's. If the text still shows after it was tried as one, it is a value.
        placed = set(placed)
        untried = {each for each in placed if may_be_fragment.fullmatch(each) and each not in self._fragments}
        new = (self.parts_met() | placed - untried) - self._learnt - self._cells
        if self._referent:
            new -= KnownValues(new).among(self._referent)
        fragments = {each for each in self._fragments_met if each not in self._fragments}
        fragments = (fragments if new else fragments | untried) - set(re.findall(r"\w+", self._referent))
        self._learnt |= new
        self._latest.extend(new)
        self._repeated.add(new)
        self._latest_fragments.extend(fragments)
        self._fragments.add(fragments)
        return bool(new or fragments)

    # Names

    def name_of(self, text: str, spell: Callable[[str], str] = scenario_name) -> str:
        """A scenario's name for this input. It is the baseline's, if that hides more of the input."""
        hidden = self.secrets.unmarked(self.text(text))
        known = self._all_places and spell(self.as_recorded(hidden, self._all_places, "content"))
        return known if known and known in self._places else spell(hidden)

    def _name_of(self, old: Run, new: Run) -> str:
        """A name made from the first message, or from the columns, would give away what they held."""
        sources = [(old.first_input or "", new.first_input or "")]
        if type(columns := old.meta.get("columns")) is dict and type(new.meta.get("columns")) is dict:
            sources.append((joined(columns), joined(new.meta["columns"])))
        for was, now in sources:
            if was != now and old.scenario.startswith(name := scenario_name(was)):
                return scenario_name(self.secrets.unmarked(now)) + old.scenario.removeprefix(name)
        return without(new.scenario, self._known.spans) if self._cells else new.scenario

    def check_name(
        self,
        name: str,
        file: Path | None = None,
        line: int | None = None,
        *,
        of: str = "a scenario",
        remedy: str = "Give it another name.",
    ) -> None:
        """A name is stored and shown as it is, since two tags can be equal."""
        if self and self.text(name) != name:
            raise FoibleError(
                f"{of}'s name holds a value that is redacted, and names are never hidden.",
                remedy,
                file=file,
                line=line,
            )

    def check_row(self, scenario: str, own: "Redactor") -> None:
        """A row's name is given to the application before `own`, the redactor of its run, knows any value."""
        for name in (scenario[: end.end()] for end in _NAME_END.finditer(scenario) if self.rows):
            said = self.rows.get(name, "")
            if (
                name == scenario_name(before := self.text(said))
                and (now := own.secrets.unmarked(own.text(said))) != before
            ):
                raise Unhidable(
                    f'the scenario "{one_line(now)}" would be named after a value that is redacted.',
                    "Give its row a `name`, or add a pattern for such values to `redact`.",
                )

    # Errors

    def holds_back(self, run: object, events: Iterable[Event]) -> None:
        """An error may quote their values before they are written. Only then are they read."""
        with self._reading:
            self._unread.setdefault(run, []).extend(events)

    def has_written(self, run: object) -> None:
        with self._reading:
            self._unread.pop(run, None)

    def error(self, text: str) -> str:
        """What a program says as it fails may quote any run, and is no part of one."""
        with self._reading:
            while self._unread:
                self.for_finished(self._unread.popitem()[1])
        # One line of a traceback may name the field whose value another line quotes.
        self.for_finished((), text)
        text = self.text(text)
        text = without(text, _known_values(tuple(self._latest.copy())).spans) if self._latest else text
        fragments = self._latest_fragments.copy()
        return without(text, Fragments(self._named, fragments).spans) if fragments else text

    def shortened(self, text: str, seen: dict[str, Any]) -> str:
        """Text whose values may be cut short. `seen` has them whole, as `remembering` notes them."""
        with remembering(seen):
            text = self.error(text)
        values = {
            *self.secrets.values,
            *self._latest.copy(),
            *(each for each in seen.values() if type(each) is str),
        }
        amounts = filter(None, map(_AMOUNT.fullmatch, values))
        values |= {f"{int(amount[1]):,}{amount[2]}" for amount in amounts}
        for value in sorted((each for each in values if not is_redacted(each)), key=len, reverse=True):
            text = _without_pieces(text, value)
        return text


def places_by_scenario(runs: Iterable[Run]) -> dict[str, set[Place]]:
    places: dict[str, set[Place]] = {}
    for run in runs:
        said = list(filter(is_redacted, _said_in(run)))
        places.setdefault(run.scenario, set()).update(places_in(said))
    return places


def rule_of_places(runs: Iterable[Run]) -> str:
    """By it, what these runs hide stays hidden in the same places."""
    return _OWN_PLACES + json.dumps({name: sorted(each) for name, each in places_by_scenario(runs).items()})


def untagged_as(baseline: Iterable[Run], runs: list[Run]) -> list[Run]:
    """Against the runs of an earlier release, these show what it did not tag: fragments, and known keys."""
    of_values, of_variables = Secrets().all_marks()
    old = grouped((run.scenario, run) for run in baseline)

    @lru_cache(maxsize=1)
    def known_in(scenario: str) -> tuple[set[str], bool]:
        events = [event for run in old[scenario] for event in run.events]
        return tags_in(events), HIDDEN in tags_in([each.result for each in events if type(each) is ToolCall])

    def untagged(run: Run) -> Run:
        own = tags_in(run.events) if run.scenario in old else set()
        if not own or not (new := own - known_in(run.scenario)[0] - {HIDDEN}):
            return run
        known, is_from_a_tool = known_in(run.scenario)
        places = Places(each for each in places_in(_said_in(run)) if each.tag in new)
        # A baseline with no tags was not redacted at all.
        shown = places.values_in(list(map(_said_in, old[run.scenario]))) if known - {HIDDEN} else ()
        was = {tag_of(each): each for each in shown if _ONE_TOKEN.fullmatch(each)}
        if HIDDEN in known:
            # Today's runs have it too, for the application's own key. They seldom have it from a tool.
            is_old = HIDDEN not in own or is_from_a_tool
            was |= dict.fromkeys(of_variables | (of_values if is_old else set()), HIDDEN)
        if new.isdisjoint(was):
            return run
        text = reduce(lambda text, tag: text.replace(tag, was[tag]), new & was.keys(), as_text(run.events))
        return msgspec.structs.replace(run, events=msgspec.json.decode(text, type=list[Event]))

    return list(map(untagged, runs))


def _said_in(run: Run) -> list[dict[str, Any]]:
    return [{"meta": run.meta}, *map(_content_of, run.events)]


def _content_of(event: Event) -> dict[str, Any]:
    return {name: getattr(event, name) for name in _CONTENT if hasattr(event, name)}


def _without_pieces(text: str, value: str) -> str:
    """The value, its start before an ellipsis or a line's end, and its end after one or a diff's sign."""
    if len(value) < _SHORTEST_PIECE or not (
        value[:_SHORTEST_PIECE] in text or value[-_SHORTEST_PIECE:] in text
    ):
        return text
    lengths = range(min(len(value), _LONGEST_PIECE), _SHORTEST_PIECE - 1, -1)
    starts, ends = ("|".join(re.escape(value[:n] if way else value[-n:]) for n in lengths) for way in (1, 0))
    pieces = rf"(?:{starts})(?=\.\.\.|$)|(?:(?<=\.\.\.)|(?<= [-+] ))(?:{ends})"
    return re.sub(pieces, HIDDEN, text.replace(value, HIDDEN), flags=re.M)


def _rename(run: Run, scenario: str) -> None:
    run.id, run.scenario = run.id.replace(run.scenario, scenario), scenario

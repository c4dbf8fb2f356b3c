"""Read a file of scenarios: what the user says in each, its name, what is expected, and its other columns."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from foible.errors import FoibleError
from foible.messages.phrases import counted, listed, one_line
from foible.messages.spelling import setting
from foible.record.conversations import attachments_of
from foible.tables import Row, column_name, read_records
from foible.trace.answers import cell_text
from foible.trace.in_values import OWN_PATTERN, OWN_VALUES
from foible.trace.names import scenario_name
from foible.trace.read import read_trace
from foible.trace.redact import Redactor, rule_of_places
from foible.wire import APIS, api_for
from foible.wire.api import Question
from foible.wire.requests import SETTINGS
from foible.wire.setup import declared_tools, parameters, response_schema, system_prompt
from foible.wire.values import Json, obj, objects, string, text_in

_LONGEST_NAME = 200
_LATER_TURN = re.compile(r"input[_.-]?([0-9]{1,4})")
_SLOT = re.compile(r"\{\{ ?(\w[\w -]*?) ?\}\}|\{(\w[\w -]*)\}")
_STARTS, _ENDS = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))", "(?![A-Za-z0-9])"
_BATCH_FORMATS = {
    "body": "openai-chat",
    "params": "anthropic",
    "request": "gemini",
    "modelinput": "anthropic",
}
"""The key under which a line of a batch holds its request, and the API if the line names no URL."""
_GROUPS = ("generationConfig", "text", "output_config")
_PORTABLE = {
    "temperature": "temperature",
    **dict.fromkeys(("maxtokens", "maxcompletiontokens", "maxoutputtokens"), "max_tokens"),
}
_SCHEMAS = ("responseformat", "format")
_OTHER_SCHEMAS = ("outputformat", "responseschema", "responsejsonschema", "responsemimetype")
_DEFAULTS: tuple[object, ...] = ({"type": "auto"}, {"type": "text"}, "auto", "text/plain", [], {})
_QUESTION_KEYS = ("messages", "input", "question", "query", "prompt", "message", "text")
_TEXT = {"type": "string"}
_TEXTS = {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]}
_ROWS = {"type": "array", "items": {"anyOf": [_TEXT, {"type": "object", "additionalProperties": _TEXTS}]}}
_YAML_SCHEMA = {"anyOf": [_ROWS, {"type": "object", "properties": {"scenarios": _ROWS}}]}
_logger = logging.getLogger(__name__)


class Scenario(NamedTuple):
    name: str
    turns: tuple[str, ...]
    """What the user says, in order. There may be none where a model plays the user."""
    expected: Any = None
    columns: Mapping[str, Any] = {}
    """All the other columns of the file, with "" where this row leaves one empty."""
    user: str | None = None
    """Who the user is and what they want, if a model is to play them."""
    context: Question | None = None
    """What goes with the first turn in a batch request: a system prompt, earlier messages, tools."""
    more_inputs: tuple[str, ...] = ()
    """The columns that a LangSmith example has as inputs beside its question, where no template is given."""
    settings: Mapping[str, Any] = {}
    """What else a batch request sets."""
    named_after: str = ""
    """The text that its name is made from, if its row gives none."""

    def require_inputs_sent(self, system: str | None) -> None:
        """Asked the question alone, two models may agree that they cannot answer it."""
        if self.more_inputs and (unsent := sorted(set(self.more_inputs) - _slots(system))):
            raise FoibleError(
                f'no model would be sent "{unsent[0]}", which is an input of the example {self.name}.',
                f"Give {setting('prompt')} a template, such as '{{{unsent[0]}}} {{input}}'.",
            )

    @property
    def meta(self) -> dict[str, Any]:
        """What each of its runs carries into a trace."""
        columns = {name: cell for name, cell in self.columns.items() if cell != ""}
        meta = {"expected": self.expected, "columns": columns or None, "user": self.user}
        meta[SETTINGS] = self.settings or None
        return {key: value for key, value in meta.items() if value is not None}


def read_scenarios(
    path: Path, redactor: Redactor, *, prompt: str | None = None, has_user: bool = False
) -> list[Scenario]:
    """One without a name gets the one that a recording would give it, so it may not hold what is redacted.

    `prompt` is a template for the first turn. With `has_user`, the `user` column is for a model to play.
    """
    slots = _slots(prompt)
    rows = [_unwrapped(row, path) for row in _rows(path, [*sorted(slots), "input", "user"])]
    if not rows:
        raise FoibleError("this file holds no scenario.", "Add a row with an `input`.", file=path)
    names = list(dict.fromkeys(name for row, _ in rows for name in row.cells))
    _check_columns(names, prompt, has_user, path)
    others = [name for name in names if not _has_own_meaning(name)]
    found: dict[str, tuple[Scenario, int]] = {}
    repeats = []
    for row, rest in rows:
        columns = {name: _cell(row.cells.get(name)) for name in others}
        turns, given = _turns(row, path), _name(row, path, redactor)
        user = (_text(columns["user"]) or None) if has_user else None
        # Made from the row alone, so that a name outlasts an edit of the template.
        said = turns or [_text(columns[name]) for name in sorted(slots & columns.keys())] or [user or ""]
        if prompt and any(said):
            turns = (fill(prompt, columns | {"input": "".join(turns[:1])}, escapes=True), *turns[1:])
        if not (turns or user):
            raise FoibleError(
                "this row has no input.", "Fill it in, or delete the row.", file=path, line=row.line
            )
        source = "" if given else "\n".join(said)
        name = given or redactor.name_of(source)
        expected, more = _expected(row.cells.get("expected")), () if prompt else rest.more_inputs
        scenario = Scenario(name, turns, expected, columns, user, rest.context, more, rest.settings, source)
        if not given and name in found and found[name][0][3:-1] != scenario[3:-1]:
            apart = redactor.text(_text([*said, redactor.value(columns), rest.context]))
            scenario = scenario._replace(name=f"{name}-{scenario_name(apart).rpartition('-')[2]}")
        first, line = found.setdefault(scenario.name, (scenario, row.line))
        if first != scenario:
            cause = f'the name "{given}" is already' if given else "this input is already"
            remedy = "Give each row a name of its own."
            raise FoibleError(f"{cause} on line {line}.", remedy, file=path, line=row.line)
        repeats += [str(row.line)] * (first is not scenario)
    if repeats:
        _logger.warning(
            "%s: a row that repeats an earlier one is run once: line %s.", path, listed(repeats, 5)
        )
    for name in others if "expected" not in names else ():
        if name.startswith("expect"):
            _logger.warning('%s: the column "%s" is not checked. Only "expected" is.', path, name)
    return [scenario for scenario, _ in found.values()]


def with_cells(redact: Collection[str], settings: object) -> tuple[str, ...]:
    """The rules, and more for the values in the columns that they name, if `settings` has scenarios."""
    redact = with_baseline(redact, getattr(settings, "baseline", None))
    file, redactor = getattr(settings, "scenarios", None), Redactor(redact)
    cells: dict[str, set[str]] = defaultdict(set)
    prompt, system, system_file = (getattr(settings, n, None) for n in ("prompt", "system", "system_file"))
    if not (file and redactor):
        return tuple(redact)
    values: set[str] = set()
    # Whoever runs the scenarios says what is wrong with their files.
    with suppress(FoibleError, OSError, UnicodeDecodeError):
        for row in _rows(Path(file), [*sorted(_slots(prompt)), "input", "user"]):
            values.update(
                redactor.cells_in({n: cell for n, cell in row.cells.items() if not _has_own_meaning(n)})
            )
            for name, cell in _unwrapped(row, Path(file))[0].cells.items():
                if redactor.hides(name) and not _has_own_meaning(name) and _text(cell):
                    # An application may log it as JSON, with escapes.
                    cells[name] |= {_text(cell), json.dumps(_text(cell))[1:-1]}
        system = Path(system_file).read_text(encoding="utf-8-sig").strip() if system_file else system

    def any_of(values: Iterable[str]) -> str:
        return f"(?:{'|'.join(map(re.escape, sorted(values, key=lambda value: (-len(value), value))))})"

    places = []
    # A common value, or one that is joined to a word, is known by the words around its slot.
    for parts in (_SLOT.split(template or "") for template in (prompt, system)):
        for before, double, single, after in zip(*(parts[n::3] for n in range(4)), strict=False):
            if filled := cells.get(column_name(double or single)):
                start = f"(?<={re.escape(before[-12:])})" if before else _STARTS
                places.append(start + any_of(filled) + (f"(?={re.escape(after[:12])})" if after else _ENDS))
    own = {OWN_PATTERN: "|".join(places), OWN_VALUES: json.dumps(sorted(values)) if values else ""}
    return (*redact, *(opening + rule for opening, rule in own.items() if rule))


def with_baseline(redact: Collection[str], baseline: object) -> tuple[str, ...]:
    """A row, a rule or a lookup may go, while the value that it showed is still in the text."""
    is_trace = isinstance(baseline, str | Path) and Path(baseline).suffix == ".jsonl"
    with suppress(FoibleError):
        if is_trace and Path(str(baseline)).is_file():
            now = (file := Path(str(baseline))).stat()
            rules = _rules_of(file, (now.st_ino, now.st_size, now.st_mtime_ns))
            return tuple(dict.fromkeys([*redact, *rules]))
    return tuple(redact)


@lru_cache(maxsize=1)
def _rules_of(baseline: Path, version: object) -> tuple[str, ...]:
    """A check and each of its sides ask for it, and the file is read once."""
    rule = rule_of_places(read_trace(baseline).runs)
    return (rule,) if Redactor([rule]) else ()


def _slots(template: str | None) -> set[str]:
    return {column_name(slot[1] or slot[2]) for slot in _SLOT.finditer(template or "")}


def fill(template: str, columns: Mapping[str, Any], *, escapes: bool = False) -> str:
    """Put each column in place of its {name} or {{name}}. With `escapes`, any other {{word}} is {word}."""

    def value(slot: re.Match[str]) -> str:
        name = column_name(slot[1] or slot[2])
        if name in columns:
            return _text(columns[name])
        if slot[2] and (meant := get_close_matches(name, columns, 1, 0.8)):
            remedy = f"Write {{{meant[0]}}}, or rename that column if you mean the braces."
            raise FoibleError(f"no column can fill {slot[0]}.", remedy)
        return slot[0][1:-1] if escapes else slot[0]

    return _SLOT.sub(value, template)


def shard_of(scenarios: Sequence[Scenario], shard: tuple[int, int] | None, path: Path) -> list[Scenario]:
    """Rows are dealt out in turn, so that a block of slow ones is shared."""
    index, count = shard or (1, 1)
    if index > len(scenarios):
        raise FoibleError(
            f"shard {index} of {count} is empty: the file holds {counted(len(scenarios), 'scenario')}.",
            "Use fewer shards.",
            file=path,
        )
    return list(scenarios[index - 1 :: count])


def _check_columns(names: Collection[str], prompt: str | None, has_user: bool, path: Path) -> None:
    found = f"(found: {listed([one_line(name, 40) for name in names], 20)})"
    usable = {name for name in names if name == "input" or not _has_own_meaning(name)}
    slots = list(_SLOT.finditer(prompt or ""))
    for slot in slots:
        if slot[2] and column_name(slot[2]) not in usable:
            raise FoibleError(
                f"{setting('prompt')} has {slot[0]}, and no column can fill it {found}.",
                f"Name an input column, or write {{{slot[0]}}} for the braces themselves.",
                file=path,
            )
    if prompt and usable.isdisjoint(column_name(slot[1] or slot[2]) for slot in slots):
        raise FoibleError(
            f"{setting('prompt')} uses no column {found}.", "Write one like {input}.", file=path
        )
    if has_user and "user" not in names:
        remedy = f"In it, tell {setting('user')} who it is and what it wants."
        raise FoibleError(f'there is no column "user" {found}.', remedy, file=path)
    if not ("input" in names or prompt or has_user):
        way = f"have a model play the user with {setting('user', 'MODEL')}"
        way = way if "user" in names else f"make the input from {{column}} slots with {setting('prompt')}"
        raise FoibleError(f'there is no column "input" {found}.', f"Add or rename it, or {way}.", file=path)


def _rows(path: Path, key_columns: list[str]) -> Iterator[Row]:
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    for line, record in _yaml_records(path) if is_yaml else read_records(path, key_columns):
        if not isinstance(record, dict):
            remedy = 'Write it as {"input": "..."}.'
            raise FoibleError("this row is not a JSON object.", remedy, file=path, line=line)
        yield Row({column_name(name): cell for name, cell in record.items() if name.strip()}, line)


def _yaml_records(path: Path) -> Iterator[tuple[int, Any]]:
    from foible.yaml_file.reader import Reader, read_tree

    tree, mistakes = read_tree(path, prose=True)
    reader = Reader(_YAML_SCHEMA)
    root = reader.read(tree, [_YAML_SCHEMA])
    for mistake in (*mistakes, *reader.mistakes):
        raise FoibleError(mistake.text, file=path, line=mistake.line)
    rows = root.children.get("scenarios", root)
    if rows.value and not isinstance(rows.value, list):
        remedy = 'Begin each scenario with "- input:".'
        raise FoibleError("this is not a list of scenarios.", remedy, file=path, line=rows.line)
    for row in rows.children.values():
        if row.value is not None:
            yield row.line, row.value if isinstance(row.value, dict) else {"input": row.value}


def _unwrapped(row: Row, path: Path) -> tuple[Row, Scenario]:
    """A LangSmith example or a line of a provider's batch as an ordinary row, and what else it asks."""
    cells, rest = row.cells, Scenario("", ())
    if "input" in cells:
        return row, rest
    if inputs := obj(cells.get("inputs")):
        keys = [key for key in _QUESTION_KEYS if inputs.get(key)] or list(inputs) * (len(inputs) == 1)
        asked = inputs[keys[0]] if keys else None
        if messages := objects(asked):
            mine = [each for each in messages if (each.get("role") or each.get("type")) in ("user", "human")]
            asked = [text_in(each.get("content")) for each in mine]
        flat = obj(cells.get("metadata")) | inputs | {"reference": cells.get("outputs")}
        flat = {column_name(name): cell for name, cell in flat.items() if cell is not None}
        is_text = asked and not isinstance(asked, dict)
        more = tuple(column_name(key) for key, cell in inputs.items() if cell and key not in keys[:1])
        return Row(flat | ({"input": asked} if is_text else {}), row.line), rest._replace(more_inputs=more)
    for key, usual in _BATCH_FORMATS.items():
        api = api_for(string(cells.get("url"))) or APIS[usual]
        setup, messages = api.split(obj(cells.get(key)))
        if turns := [turn for turn in api.history(messages) if turn.role != "system"]:
            has_media = any(attachments_of(setup, [message]) for message in messages)
            if has_media or turns[-1].role != "user" or any(t.calls or t.role == "tool" for t in turns):
                raise FoibleError(
                    "this request holds more than a conversation in text that ends with the user's turn.",
                    "Send it through foible record, and use foible replay.",
                    file=path,
                    line=row.line,
                )
            earlier = [{"role": turn.role, "content": turn.text} for turn in turns[:-1]]
            system, tools = system_prompt(setup, messages) or None, list(declared_tools(setup))
            name = next(filter(None, map(cells.get, ("custom_id", "key", "recordid"))), None)
            context = Question("", system, earlier, tools, response_schema(setup) or None)
            rest = rest._replace(context=context, settings=_settings_of(api.name, setup))
            return Row({"name": name, "input": turns[-1].text}, row.line), rest
    return row, rest


def _settings_of(api: str, setup: Json) -> Json:
    """Its temperature and limit; its other `fields`; and those of them that it `needs` its own `api` for."""
    found: Json = {}
    fields: Json = {}
    needs, has_schema = [], bool(response_schema(setup))
    for group, held in parameters(setup).items():
        group = "generationConfig" if group == "generation_config" else group
        for name, value in (obj(held) if group in _GROUPS else {group: held}).items():
            folded = name.replace("_", "").lower()
            if folded in _PORTABLE:
                found[_PORTABLE[folded]] = value
            elif value not in _DEFAULTS and not (has_schema and folded in _OTHER_SCHEMAS):
                (fields.setdefault(group, {}) if group in _GROUPS else fields)[name] = value
                needs += [] if has_schema and folded in _SCHEMAS else [name]
    if "tools" in fields or any(tool.declaration.get("strict") for tool in declared_tools(setup)):
        fields["tools"] = objects(setup.get("tools"))
    return found | ({"api": api, "fields": fields, "needs": needs} if fields else {})


def _has_own_meaning(column: str) -> bool:
    return column in ("input", "name", "expected") or bool(_LATER_TURN.fullmatch(column))


def _turns(row: Row, path: Path) -> tuple[str, ...]:
    first = row.cells.get("input")
    later = sorted((int(turn[1]), name) for name in row.cells if (turn := _LATER_TURN.fullmatch(name)))
    cells = [*(first if isinstance(first, list) else [first]), *(row.cells[name] for _, name in later)]
    if any(isinstance(cell, list | dict) for cell in cells):
        raise FoibleError(
            "this input is not text.",
            'Give what the user says, or a list of turns. Put quotes around JSON, or text that holds ": ".',
            file=path,
            line=row.line,
        )
    turns = [_text(cell) for cell in cells]
    if any(turns) and not turns[0]:
        raise FoibleError(
            "this row has no input.", "Fill it in, or delete the row.", file=path, line=row.line
        )
    return tuple(filter(None, turns))


def _cell(cell: Any) -> Any:
    """A value of JSON's keeps its type."""
    return _text(cell) if cell is None or isinstance(cell, str) else cell


def _text(cell: Any) -> str:
    return cell_text(cell).replace("\r\n", "\n")


def _name(row: Row, path: Path, redactor: Redactor) -> str:
    name = " ".join(_text(row.cells.get("name")).split())
    redactor.check_name(name, path, row.line)
    if len(name) > _LONGEST_NAME or "\0" in name:
        raise FoibleError(
            f'"{one_line(name, 40)}" cannot be a name.',
            f"Use plain text of at most {_LONGEST_NAME} characters.",
            file=path,
            line=row.line,
        )
    return name


def _expected(cell: Any) -> Any:
    return cell or None if isinstance(cell, list | dict) else _text(cell) or None

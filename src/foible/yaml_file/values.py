"""Turn nodes into values, reading each one as the model's JSON Schema expects it."""

import re
from dataclasses import dataclass, field
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from foible.yaml_file.tree import PLAIN, Mistake, line_of

Schema = dict[str, Any]
_Entries = dict[str, tuple[int, Node]]
"""Under each key of a mapping, its line and its value."""

# The YAML 1.2 core schema, less its octal, hexadecimal and infinite numbers.
_NULL = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]{1,100}(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


@dataclass(slots=True)
class Located:
    """A value, where it was written, and the keys or words that are valid there."""

    line: int
    value: Any
    names: list[str] = field(default_factory=list)
    children: "dict[str | int, Located]" = field(default_factory=dict)


class Reader:
    def __init__(self, schema: Schema) -> None:
        self.mistakes: list[Mistake] = []
        self._definitions = schema.get("$defs", {})

    def read(self, node: Node, schemas: list[Schema]) -> Located:
        options = [option for schema in schemas for option in self._alternatives(schema)]
        if isinstance(node, MappingNode):
            return self._mapping(node, self._entries(node), options)
        if isinstance(node, SequenceNode):
            items = [option.get("items", {}) for option in options if option.get("type", "array") == "array"]
            places = [self.read(child, items) for child in node.value]
            return Located(line_of(node), [place.value for place in places], [], dict(enumerate(places)))
        words = [word for option in options for word in _words(option)]
        value = _scalar(node.value, options) if node.tag == PLAIN else node.value
        return Located(line_of(node), _respell(value, words) if isinstance(value, str) else value, words)

    def _alternatives(self, schema: Schema) -> list[Schema]:
        if "$ref" in schema:
            return self._alternatives(self._definitions[schema["$ref"].rpartition("/")[2]])
        members = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
        return (
            [option for member in members for option in self._alternatives(member)] if members else [schema]
        )

    def _entries(self, node: Node) -> _Entries:
        entries: _Entries = {}
        merged: list[Node] = []
        for key, value in node.value:
            line = line_of(key)
            if not isinstance(key, ScalarNode):
                self.mistakes.append(Mistake(line, "a key must be text. Put quotes around it."))
            elif key.tag == PLAIN and key.value == "<<":
                merged += value.value if isinstance(value, SequenceNode) else [value]
            elif key.value in entries:
                self.mistakes.append(_repeated(key.value, line, entries[key.value][0]))
            else:
                entries[key.value] = line, value
        for source in merged:
            if isinstance(source, MappingNode):
                entries = self._entries(source) | entries
            else:
                self.mistakes.append(Mistake(line_of(source), "<< merges only mappings."))
        return entries

    def _mapping(self, node: Node, entries: _Entries, options: list[Schema]) -> Located:
        options = [option for option in options if option.get("type", "object") == "object"]
        options = [option for option in options if _tag_fits(option, entries)] or options
        names = [name for option in options for name in _keys(option)]
        place = Located(line_of(node), {}, list(dict.fromkeys(names)))
        for written, (line, child) in entries.items():
            key = _respell(written, names)
            if key in place.children:
                self.mistakes.append(_repeated(key, line, place.children[key].line))
            schemas = [schema for option in options if isinstance(schema := _entry(option, key), dict)]
            place.children[key] = entry = self.read(child, schemas)
            place.value[key], entry.line = entry.value, line
        return place


def _repeated(key: str, line: int, first_line: int) -> Mistake:
    return Mistake(line, f'"{key}" is already set on line {first_line}.')


def _scalar(text: str, options: list[Schema]) -> Any:
    """Where only text can be meant, 1.10 and TRUE stay as they were written."""
    types = {option.get("type") for option in options}
    if not text and types in ({"object"}, {"array"}):
        # A heading whose entries are all commented out.
        return {} if "object" in types else []
    if text in _NULL:
        return None
    if types and types.isdisjoint({None, "integer", "number", "boolean"}):
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    # Pydantic would count true as 1.
    return _BOOLEANS.get(text.lower(), text) if types & {None, "boolean"} else text


def _respell(word: str, names: list[str]) -> str:
    """`Fail-On` can only mean `fail_on`."""
    if word in names:
        return word
    return next((name for name in names if _folded(name) == _folded(word)), word)


def _folded(word: str) -> str:
    return re.sub(r"[-_\s]", "", word.casefold())


def _words(schema: Schema) -> list[str]:
    return [word for word in schema.get("enum", [schema.get("const")]) if isinstance(word, str)]


def _keys(schema: Schema) -> list[str]:
    return [*schema.get("properties", ()), *_words(schema.get("propertyNames", {}))]


def _entry(schema: Schema, key: str) -> Schema | bool:
    entry: Schema | bool = schema.get("properties", {}).get(key, schema.get("additionalProperties", True))
    return {} if entry is True else entry


def _tag_fits(schema: Schema, entries: _Entries) -> bool:
    written = {_folded(key): node.value for key, (_, node) in entries.items() if isinstance(node, ScalarNode)}
    return all(
        _folded(str(written.get(_folded(key)))) == _folded(str(entry["const"]))
        for key, entry in schema.get("properties", {}).items()
        if "const" in entry
    )

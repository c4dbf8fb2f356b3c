"""JSON from servers that only roughly keep to a format: a value of the wrong type counts as absent."""

from typing import Any

from foible.trace.tool_errors import as_text

Json = dict[str, Any]
_TEXT_PARTS = ("text", "input_text", "output_text")


def obj(value: Any) -> Json:
    return value if type(value) is dict else {}


def objects(value: Any) -> list[Json]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def at(value: Any, path: str) -> Any:
    """The value at a path such as `text.format.schema`."""
    for field in path.split("."):
        value = obj(value).get(field)
    return value


def string(value: Any) -> str:
    return value if type(value) is str else ""


def count(value: Any) -> int | None:
    return int(value) if type(value) in (int, float) and 0 <= value < 2**53 else None


def total(*values: Any) -> int | None:
    """The sum of the counts that are known; None if none is."""
    known = [number for value in values if (number := count(value)) is not None]
    return sum(known) if known else None


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def text_in(content: Any) -> str:
    """The text of a string, or of a list of typed parts."""
    if type(content) is str:
        return content
    return "\n".join(string(part.get("text")) for part in objects(content) if part.get("type") in _TEXT_PARTS)


def result_in(content: Any) -> Any:
    """A tool's result, as plain text where its parts hold nothing else."""
    parts = objects(content)
    if parts and all(part.get("type") in _TEXT_PARTS for part in parts):
        return text_in(parts)
    return content


def error_message(error: Any) -> str:
    return string(obj(error).get("message")) or as_text(error)


def in_two(text: Any) -> list[Any]:
    """For a stream. A client that reads only the first piece must not get the whole reply."""
    first, space, rest = text.partition(" ") if type(text) is str else (text, "", "")
    return [first, space + rest] if first and rest else [text]

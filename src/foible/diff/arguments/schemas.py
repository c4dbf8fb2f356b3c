"""Check a call against the JSON Schema that its own request declared."""

import re
from functools import lru_cache, reduce
from typing import Any

import msgspec

from foible.diff.arguments.paths import child
from foible.diff.sample import Sample, canonical
from foible.trace.events import Request
from foible.wire.setup import declared_tools, standard_schema


def schema_for(sample: Sample, tool: str) -> dict[str, Any] | None:
    for event in sample.run.events if sample.has_requests else ():
        if type(event) is Request:
            for declared in declared_tools(event.setup):
                if declared.name == tool:
                    return declared.schema
    return None


def violations(schema: dict[str, Any], args: dict[str, Any]) -> list[tuple[str, str, Any]]:
    """The path, the complaint and the value of each. A schema that is itself broken finds none."""
    return _violations(canonical(schema), canonical(args))


@lru_cache(maxsize=1024)
def _violations(schema: str, args: str) -> list[tuple[str, str, Any]]:
    from jsonschema.exceptions import UnknownType
    from referencing.exceptions import Unresolvable

    try:
        errors = list(_validator(schema).iter_errors(msgspec.json.decode(args)))
    except (Unresolvable, UnknownType, re.error, TypeError, AttributeError, RecursionError):
        return []
    return sorted(((_path(error.absolute_path), error.message, error.instance) for error in errors), key=str)


def declares_type(schema: Any, path: str) -> bool:
    for step in re.findall(r"\[\]|[^.\[\]]+", path):
        if not isinstance(schema, dict) or {"$ref", "anyOf", "oneOf"} & schema.keys():
            break
        properties = schema.get("properties")
        schema = (
            schema.get("items") if step == "[]" else isinstance(properties, dict) and properties.get(step)
        )
    return isinstance(schema, dict) and bool({"type", "enum", "$ref", "anyOf", "oneOf"} & schema.keys())


@lru_cache(maxsize=256)
def _validator(schema: str) -> Any:
    # Imported late: it takes longer to load than a small diff takes to run.
    from jsonschema import Draft202012Validator, FormatChecker
    from referencing import Registry

    # The empty registry keeps a `$ref` from reaching the network.
    return Draft202012Validator(
        standard_schema(msgspec.json.decode(schema)),
        registry=Registry(),
        format_checker=FormatChecker(["date"]),
    )


def _path(steps: Any) -> str:
    return reduce(lambda path, step: f"{path}[]" if isinstance(step, int) else child(path, step), steps, "")

"""Decodes the lines of a trace file into events, and the calls and values that other programs write."""

import ast
import codecs
import json
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import msgspec

from foible.data.files import MAX_RECORD, not_text, reading, too_long
from foible.data.json_values import load, storable
from foible.errors import FoibleError
from foible.messages.phrases import counted, listed
from foible.trace.events import DEFAULT_RUN, RAW_ARGS, UNKNOWN_MODEL, Event, ToolCall
from foible.trace.run import LeftOut
from foible.trace.tool_errors import as_text

_FORM = "A trace has one JSON event a line. For another tool's export, use foible import."
_TIMES_ENCODED = 3
_LONGEST_REPR = 200_000
_BLOCK_BYTES = 2**15
_KNOWN_TYPES = {struct.__struct_config__.tag for struct in get_args(Event)}
_REQUIRED_DEFAULTS: dict[str, dict[str, Any]] = {
    "input": {"content": ""},
    "output": {"content": ""},
    "llm_call": {"model": UNKNOWN_MODEL},
    "run_end": {"status": "ok"},
    "request": {"keep": 0, "messages": []},
}
_TEXT_FIELDS = ("run", "id", "content", "model", "stop_reason", "error")
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


def decode_file(path: Path, notes: dict[str, LeftOut]) -> Iterator[list[Event]]:
    """Yield events in batches. A last line that was cut short, and events of no known type, add a note."""
    lines_before = 0
    unknown: Counter[str] = Counter()
    with reading(path, "Check the path. foible record --out FILE writes a trace."), path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            rest = file.readline(MAX_RECORD)
            if len(rest) == MAX_RECORD:
                raise too_long(path, lines_before + block.count(b"\n") + 1, _FORM)
            block += rest
            try:
                events = _decoder.decode_lines(block)
            except (ValueError, RecursionError):
                is_last = not file.peek().strip()
                events = _decode_leniently(block, path, lines_before + 1, is_last, notes, unknown)
            lines_before += block.count(b"\n")
            yield events
    if unknown:
        lines, types = counted(unknown.total(), "line"), listed(list(unknown), 5)
        notes[f"{path}: left out {lines} of a type that is no event: {types}."] = "part"


def _decode_leniently(
    block: bytes, path: Path, first_line: int, is_last: bool, notes: dict[str, LeftOut], unknown: Counter[str]
) -> list[Event]:
    """Traces are also written by hand and by other tools, with looser types than ours."""
    events = []
    lines = block.rstrip().split(b"\n")
    for number, line in enumerate(lines, first_line):
        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        with suppress(ValueError, RecursionError):
            events.append(_decoder.decode(line))
            continue
        try:
            fields = load(line.decode())
        except ValueError as error:
            if is_last and number == first_line + len(lines) - 1 and _was_cut_short(line, error):
                notes[f"{path}:{number}: the last line was cut short, so it is left out."] = "end"
                break
            raise _unreadable(error, line, path, number) from None
        if event := _coerce(fields, path, number):
            events.append(event)
        else:
            unknown[fields["type"]] += 1
    return events


def _was_cut_short(line: bytes, error: ValueError) -> bool:
    if isinstance(error, json.JSONDecodeError):
        ran_out = error.msg.startswith("Unterminated") or error.pos >= len(error.doc) - len("\\u0000")
        return line.startswith(b"{") and ran_out
    return isinstance(error, UnicodeDecodeError) and error.end == len(line)


def _unreadable(error: ValueError, line: bytes, path: Path, number: int) -> FoibleError:
    if isinstance(error, UnicodeDecodeError) or b"\0" in line:
        return not_text(path, number)
    reason = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    if line in (b"[", b"{"):
        return FoibleError("this is one JSON document over many lines.", _FORM, file=path, line=number)
    return FoibleError(
        f"this line is not JSON ({reason}).", f"Mend or delete it. {_FORM}", file=path, line=number
    )


def _coerce(fields: Any, path: Path, number: int) -> Event | None:
    if not isinstance(fields, dict) or not isinstance(fields.get("type"), str):
        raise FoibleError('this line is not a trace event: it has no "type".', _FORM, file=path, line=number)
    kind = fields["type"].lower()
    if kind not in _KNOWN_TYPES:
        return None
    fields = _REQUIRED_DEFAULTS.get(kind, {}) | {k: v for k, v in fields.items() if v is not None}
    fields |= {"type": kind, "run": fields.get("run") or DEFAULT_RUN, "error": fields.get("error") or None}
    fields |= {name: as_text(fields[name]) for name in _TEXT_FIELDS if fields.get(name) is not None}
    if not isinstance(fields.get("ts"), int | float):
        fields["ts"] = None
    if isinstance(tokens := fields.get("tokens"), dict):
        fields["tokens"] = {key: round(n) if isinstance(n, float) else n for key, n in tokens.items()}
    if "args" in fields:
        fields["args"] = parse_args(fields["args"])
    try:
        event: Event = msgspec.convert(fields, Event, strict=False)
    except msgspec.ValidationError as error:
        raise FoibleError(
            f"this {kind} event is malformed: {error}.", "Mend or delete the line.", file=path, line=number
        ) from None
    return event


def parse_args(arguments: Any) -> dict[str, Any]:
    """A tool call's arguments as an object, from an object or from the text that the model wrote."""
    parsed = arguments
    if isinstance(arguments, str):
        try:
            parsed = msgspec.json.decode(arguments.strip() or "{}")
        except (ValueError, RecursionError):
            parsed = None
    return parsed if isinstance(parsed, dict) else {RAW_ARGS: as_text(arguments)}


def listed_call(item: dict[str, Any]) -> ToolCall:
    """As OpenAI, Anthropic, LangChain and Vercel's SDK list a tool call."""
    fields = item["function"] if isinstance(item.get("function"), dict) else item
    return ToolCall(
        name=str(fields.get("name") or fields.get("toolName") or "unknown"),
        args=parse_args(fields.get("arguments") or fields.get("args") or fields.get("input") or {}),
        id=str(item["id"]) if item.get("id") else None,
    )


def decoded(value: Any) -> Any:
    """What a string holds, if it is JSON (perhaps encoded twice) or a Python repr. Otherwise the value."""
    if not isinstance(value, str):
        return value
    for _ in range(_TIMES_ENCODED):
        if not isinstance(value, str) or not value.lstrip().startswith(("{", "[", '"')):
            break
        try:
            value = load(value)
        except ValueError:
            return _from_repr(value)
    return value


def _from_repr(written: str) -> Any:
    if len(written) <= _LONGEST_REPR and not written.startswith('"'):
        failures = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError)
        with suppress(*failures), warnings.catch_warnings(action="ignore"):
            return storable(ast.literal_eval(written))
    return written

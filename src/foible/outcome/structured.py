"""Recognises a reply that is meant for a program: JSON or code, bare or in a Markdown fence."""

import re
from typing import Any

import msgspec

DEEPEST = 100
"""Deeper JSON is read as text."""

_FENCED = re.compile(r"^[ \t]*```[\w+#-]*[ \t]*\r?\n(.*?)(?:^[ \t]*```|```\s*\Z|\Z)", re.DOTALL | re.M)
_CODE_LINE = re.compile(
    r"""[ \t]*+(?:
        (?:def|class|func|fn|function)\ \w++\ ?[(:{<] | (?:import|package|using)\ [\w.]++(?:\ as\ \w+)?;?$
      | from\ [\w.]++\ import\  | (?:if|elif|for|while|with|try|else|except)\b.*[:{]$ | return\b | \#include
      | (?:(?:const|let|var)\ )?[a-z_][\w.\[\],\ ]{0,60}?\ [-+*:]?=\ \S | [\w.]++\(.*\);?$ | [})\]]++[;,]?$
      | (?:SELECT|INSERT\ INTO|UPDATE|DELETE\ FROM|CREATE\ TABLE|WITH|FROM|WHERE|(?:GROUP|ORDER)\ BY)[ ]
      | .*[;{]$
    )""",
    re.VERBOSE,
)
_INDENTED = re.compile(r"(?:\t| {2})\s*+[^\s*\-\d]")


def bare_json(text: str) -> dict[str, Any] | list[Any] | None:
    """The object or array that the whole text is, as a strict parser reads it."""
    text = text.strip()
    if not text.startswith(("{", "[")) or not text.endswith(("}", "]")):
        return None
    try:
        value: dict[str, Any] | list[Any] = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if text.count("{") + text.count("[") <= DEEPEST or _depth(value) <= DEEPEST else None


def json_in(text: str) -> dict[str, Any] | list[Any] | None:
    """The JSON that the text is, or that it holds in a fence, or the object that it holds among prose."""
    if "{" not in text and "[" not in text:
        return None
    candidates = (
        text,
        fenced(text) or "",
        text[text.find("{") : text.rfind("}") + 1] if '":' in text else "",
    )
    return next((value for value in map(bare_json, candidates) if value is not None), None)


def fenced(text: str) -> str | None:
    """What the first fence holds."""
    found = _FENCED.search(text) if "```" in text else None
    return found[1] if found else None


def is_bare_code(text: str) -> bool:
    """Whether the text is source code from its first line on, with no fence or prose around it."""
    lines = [line.rstrip()[:300] for line in text.splitlines()[:40] if line.strip()]
    lines = [line for line in lines if not line.lstrip().startswith(("# ", "//", "--"))]
    if not lines or "```" in text or not _CODE_LINE.match(lines[0]):
        return False
    if len(lines) == 1:
        return lines[0].startswith(("SELECT ", "INSERT ", "UPDATE ", "DELETE ", "return ", "def "))
    return sum(bool(_CODE_LINE.match(line) or _INDENTED.match(line)) for line in lines) >= 0.7 * len(lines)


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [child for each in level for child in (each.values() if isinstance(each, dict) else each)]
    return depth

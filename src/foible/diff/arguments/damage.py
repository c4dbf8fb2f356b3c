"""Recognise a write that the tool will accept, and that spoils what it stores."""

import re
from typing import Any

from foible.diff.tools import words_of

_UPDATES = frozenset(
    {
        "amend",
        "change",
        "edit",
        "modify",
        "patch",
        "put",
        "replace",
        "save",
        "set",
        "update",
        "upsert",
        "write",
    }
)
_PLACEHOLDERS = frozenset({"", "n/a", "none", "null", "string", "undefined", "unknown"})
# Inside a string literal or a Windows path, a backslash and an n are meant.
_MEANT = re.compile(r"""(?<![\w\\])(["'`])[^"'`\n]{0,200}\1(?!\w)|\b[A-Za-z]:\\\S*""")


def overwrites(tool: str) -> bool:
    """Whether an empty value replaces a stored one. In a new record there is nothing to lose."""
    return not _UPDATES.isdisjoint(words_of(tool))


def is_blank(value: Any) -> bool:
    if type(value) is str:
        return len(value) < 20 and value.strip().lower() in _PLACEHOLDERS
    return value in ([], {})


def has_escaped_line_breaks(text: str) -> bool:
    """Its lines are divided by a backslash and an n, as when a model escapes its JSON twice."""
    return "\\n" in text and _MEANT.sub("", text).count("\\n") > text.count("\n")

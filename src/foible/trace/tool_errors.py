"""Finds the error in a tool's result."""

import re
from typing import Any

import msgspec

# The second is how the OpenAI Agents SDK reports a tool that raised.
_ERROR_OPENING = re.compile(r"\s*(?:error\b|An error occurred while running the tool)", re.IGNORECASE)
_MESSAGE_LENGTH = 300


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def error_in(result: Any) -> str | None:
    """The error of a result that starts with "Error" or is JSON with a top-level `error`."""
    if isinstance(result, str):
        if _ERROR_OPENING.match(result):
            return result.strip()[:_MESSAGE_LENGTH]
        if '"error"' not in result:
            return None
        try:
            result = msgspec.json.decode(result)
        except (ValueError, RecursionError):
            return None
    if isinstance(result, dict) and result.get("error"):
        return as_text(result["error"])[:_MESSAGE_LENGTH]
    return None

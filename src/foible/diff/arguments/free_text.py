"""Tell the arguments that a model words freely from those that hold a value."""

from typing import Any

from foible.diff.arguments import keys
from foible.diff.arguments.formats import TEXT, format_of
from foible.diff.arguments.keys import key_words
from foible.diff.arguments.paths import is_prose


def has_free_key(path: str) -> bool:
    """By its last word, so that `message` is free and `message_id` is not."""
    return not keys.FREE_TEXT.isdisjoint(key_words(path)[-1:])


def is_free_text(path: str, value: Any) -> bool:
    return type(value) is str and (has_free_key(path) or is_prose(value)) and format_of(value) is TEXT

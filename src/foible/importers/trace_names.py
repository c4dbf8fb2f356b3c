"""Removes from a trace's name what differs from run to run, so that runs can be compared under it."""

import re

from foible.trace.events import UNKNOWN_MODEL, Event, Input, LlmCall

_VARYING = re.compile(
    r"""(?<![^\W_])(?:
        [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
      | \d{4}-\d\d-\d\d(?:[T_ ]\d\d[:-]\d\d(?:[:-]\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?
      | (?=[a-f]*\d)[0-9a-f]{8,}
      | (?=[a-z]*\d+[a-z]+\d+[a-z]+\d)[a-z\d]{12,}
      | \d{3,}
      | (?<=[#/])\d+
    )(?![^\W_])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
"""A UUID, a date, a hash, a random token, or a serial number. A short number is more often a version."""
_MODEL_CALL = re.compile(r"(chat|text_completion|generate_content) \S+")
_SEPARATOR = re.compile(r":| [-|\u2013\u2014] ")
_SHORTEST_EXCERPT = 16


def population_of(name: str, events: list[Event], is_lone_call: bool) -> str:
    # The model that was asked for can be a deployment of any name.
    if is_lone_call and (call := _MODEL_CALL.fullmatch(name)):
        return call[1]
    question = next((event.content for event in events if isinstance(event, Input)), None)
    models = {event.model for event in events if isinstance(event, LlmCall)} - {UNKNOWN_MODEL}
    name = _without_question(name, " ".join((question or "").split()))
    words = [word for word in name.split() if not _names_model(word.strip("'\"()[]"), models)]
    return _VARYING.sub("*", " ".join(words) or "chat")


def _without_question(name: str, question: str) -> str:
    """As in "chat: Where is my ord...", where the question can be cut short."""
    if (mark := _SEPARATOR.search(name, 1)) and (tail := name[mark.end() :].strip(" .\u2026")):
        is_whole = tail == question.rstrip(" .")
        if is_whole or (len(tail) >= _SHORTEST_EXCERPT and question.startswith(tail)):
            return name[: mark.start()].rstrip()
    return name


def _names_model(word: str, models: set[str]) -> bool:
    """The response can add a date to the name that was asked for, and leave out the provider."""
    word = word.rpartition("/")[2]
    is_versioned = "-" in word or any(map(str.isdigit, word))
    return any(
        word == name or (is_versioned and len(word) > 1 and name.startswith(word))
        for name in (model.rpartition("/")[2] for model in models)
    )

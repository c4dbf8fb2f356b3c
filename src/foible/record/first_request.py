"""What a conversation's first request says about the scenario and the sample that it belongs to."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from foible.trace.names import scenario_name
from foible.trace.redact import Redactor
from foible.trace.tool_errors import as_text
from foible.wire.api import Api
from foible.wire.reply import Turn
from foible.wire.values import Json

# Not the ids of uploaded files, which change with each upload.
_MEDIA_FIELDS = frozenset({"data", "file_data", "file_url", "image_url", "images", "url"})
_FLEETING = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\d\d?:\d\d:\d\d(?:\.\d+)?|\b1\d{9}(?:\d{3}|\.\d+)?\b",
    re.I,
)
"""A UUID, a time with seconds, or a Unix time."""
_DIGITS = re.compile(r"\d+")


def attachments_of(setup: Json, messages: Sequence[Any]) -> str:
    """A digest of the images and documents in the first user message. Empty if it has none."""
    first = next((m for m in messages if type(m) is dict and m.get("role", "user") == "user"), None)
    media = "\n".join(_media([first, {"images": setup.get("images")}]))
    return media and hashlib.sha256(media.encode()).hexdigest()


def scenario_of(setup: Json, turns: Sequence[Turn], attachments: str, redactor: Redactor) -> str:
    """Named by the first user message or, without one, by the stored prompt or the instructions."""
    text = next((turn.text for turn in turns if turn.role == "user"), "")
    if not (text or attachments):
        system = "\n".join(turn.text for turn in turns if turn.role == "system")
        stand_in = setup.get("prompt") or system or setup.get("instructions") or ""
        text = _FLEETING.sub("", as_text(stand_in))
    text = redactor.text(text)
    if not attachments:
        return scenario_name(text)
    slug = scenario_name(text).rpartition("-")[0]
    return f"{slug}-{scenario_name(text + attachments).rpartition('-')[2]}"


def fingerprint(api: Api, setup: Json, turns: Sequence[Turn], attachments: str) -> int:
    """Equal for the opening requests of two samples, which differ at most in what the moment put there."""
    system = [turn.text for turn in turns if turn.role == "system"]
    instructions = as_text([system, *(setup.get(field) for field in (*api.layout.system, *api.layout.tools))])
    said = as_text([setup.get("prompt"), *(turn for turn in turns if turn.role != "system")])
    lasting = _DIGITS.sub("", _FLEETING.sub("", instructions)), _FLEETING.sub("", said)
    return hash((*lasting, attachments))


def _media(value: Any, is_media: bool = False) -> Iterator[str]:
    if type(value) is dict:
        for field, item in value.items():
            yield from _media(item, field in _MEDIA_FIELDS)
    elif type(value) is list:
        for item in value:
            yield from _media(item, is_media)
    elif is_media and type(value) is str:
        # The query of a signed URL changes each time.
        yield value.partition("?")[0]

"""Names scenarios, their samples, and the files that the user did not name."""

import re
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from foible.trace.tool_errors import as_text

_SLUG_LENGTH = 40


def words_of(name: str) -> list[str]:
    """The words of a snake_case, kebab-case or camelCase name."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def scenario_of(run_id: str) -> str:
    scenario, _, number = run_id.rpartition("#")
    return scenario if scenario and number.isdigit() and number.isascii() and len(number) < 19 else run_id


def split_run_id(run_id: str) -> tuple[str, int | None]:
    """`refund#2` is sample 2 of the scenario `refund`."""
    scenario = scenario_of(run_id)
    return scenario, None if scenario == run_id else int(run_id[len(scenario) + 1 :])


def scenario_name(first_message: str) -> str:
    """A readable name that the same opening message always gets."""
    import hashlib  # It loads OpenSSL, which a diff has no other use for.

    slug = "-".join(re.findall(r"[^\W_]+", first_message[: 10 * _SLUG_LENGTH].lower()))
    if len(slug) > _SLUG_LENGTH:
        slug = slug[: _SLUG_LENGTH + 1].rsplit("-", 1)[0][:_SLUG_LENGTH]
    digest = hashlib.sha256(first_message.encode(errors="replace")).hexdigest()[:6]
    return f"{slug or 'run'}-{digest}"


def joined(columns: Mapping[str, Any]) -> str:
    """What a row is named after if its prompt may change."""
    return "\n".join(as_text(columns[name]) for name in sorted(columns))


BATCH = "batch"
"""The `source` of a run that is a row of a provider's batch."""
WORK_FOLDER = Path(".foible")


def fresh_path(job: str, suffix: str = ".jsonl") -> Path:
    """A name under .foible/ that sorts by time and that no other process picks."""
    return WORK_FOLDER / f"{job}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}{suffix}"

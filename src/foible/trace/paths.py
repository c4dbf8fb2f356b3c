"""Picks paths for files that the user did not name."""

import secrets
import time
from pathlib import Path

WORK_FOLDER = Path(".foible")


def fresh_path(job: str, suffix: str = ".jsonl") -> Path:
    """A name under .foible/ that sorts by time and that no other process picks."""
    return WORK_FOLDER / f"{job}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}{suffix}"

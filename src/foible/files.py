"""The files that a command writes. Each is tried first, since the work may take hours and cost money."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foible.errors import FoibleError


def require_writable(path: Path) -> None:
    """It leaves nothing behind, not even a folder."""
    with writing(path):
        if path.is_dir():
            raise OSError(errno.EISDIR, "it is a folder")
        if not path.exists():
            import tempfile  # Slow to load, and most runs of diff write no file.

            tempfile.TemporaryFile(dir=_nearest(path)).close()
        elif not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's error into one that names the file and the remedy."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise FoibleError(
                "cannot be written: the disk is full.", "Free some space.", file=path
            ) from error
        obstacle = _nearest(path)
        is_in_the_way = os.path.isfile(obstacle)  # noqa: PTH113
        reason = f"{obstacle.name} is a file, not a folder" if is_in_the_way else error.strerror
        raise FoibleError(
            f"cannot be written: {reason}.", "Use a place that you can write to.", file=path
        ) from error


def is_same_file(one: str | os.PathLike[str], other: str | os.PathLike[str]) -> bool:
    """Neither need exist yet. A device such as /dev/null can take any number of reports."""
    try:
        return Path(one).samefile(other) and Path(one).is_file()
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _nearest(path: Path) -> Path:
    """What exists of the way to it. Unlike those of Path, these functions never raise."""
    return next(filter(os.path.exists, Path(os.path.realpath(path)).parents), path)

"""Reads and writes the user's files, and turns the system's errors into ones that say what to do."""

import errno
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from foible.errors import FoibleError

CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".go", ".rb", ".rs", ".java", ".j2", ".jinja", ".prompt")
_logger = logging.getLogger(__name__)
MAX_RECORD = 128 * 2**20
"""The longest line of a trace or a table, and the longest field of a JSON record."""


@contextmanager
def reading(path: Path, remedy: str = "Check the path.") -> Iterator[None]:
    """Turn the system's error into one that names the file and the remedy."""
    try:
        yield
    except OSError as error:
        raise FoibleError(f"cannot be read: {error.strerror or error}.", remedy, file=path) from error


def read_text(path: Path, megabytes: int) -> str:
    """The whole of a UTF-8 file that is no larger than `megabytes`."""
    with reading(path), path.open("rb") as file:
        data = file.read((megabytes << 20) + 1)
    if len(data) > megabytes << 20:
        raise FoibleError(f"this file is larger than {megabytes} MB.", "Split it.", file=path)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise not_text(path, error.object.count(b"\n", 0, error.start) + 1) from None


def not_text(path: Path, line: int | None = None) -> FoibleError:
    remedy = 'Save it as UTF-8, which a spreadsheet calls "CSV UTF-8".'
    return FoibleError("this is not UTF-8 text.", remedy, file=path, line=line)


def too_long(path: Path, line: int, remedy: str = "Delete it, or leave out attachments.") -> FoibleError:
    return FoibleError(f"this record is longer than {MAX_RECORD >> 20} MB.", remedy, file=path, line=line)


def too_deep(path: Path, line: int | None = None) -> FoibleError:
    return FoibleError("a record is nested too deeply.", "Delete or flatten it.", file=path, line=line)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` only if the block ends without an error."""
    target = path.resolve()
    staged = target.with_name(f".{os.urandom(4).hex()}.tmp")
    try:
        with writing(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            with staged.open("xb") as file:
                yield file
                _sync(file)
            staged.replace(target)
    finally:
        with suppress(OSError):
            staged.unlink()


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until every one has been written out in full."""
    with ExitStack() as stack:
        for path, content in contents.items():
            require_writable(path)
            file = stack.enter_context(replacing(path))
            file.write(content)
            _sync(file)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def require_writable(path: Path) -> None:
    """Fail now, and not after work that takes hours and costs money. It leaves nothing behind."""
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


@contextmanager
def locked(file: Path, busy: FoibleError, wait_seconds: float = 0) -> Iterator[None]:
    """`file` exists only while it is held. The system frees it if the holder is killed."""
    import portalocker

    lock = portalocker.TemporaryFileLock(file, check_interval=0.05, fail_when_locked=False)
    try:
        with writing(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except portalocker.LockException:
                if wait_seconds:
                    _logger.info("Waiting: %s", str(busy).partition("\n")[0])
                lock.acquire(timeout=wait_seconds)
    except portalocker.LockException:
        raise busy from None
    try:
        yield
    finally:
        lock.release()


def edited_since(moment: float, home: Path = Path()) -> Iterator[Path]:
    """The files of the project in that folder that were written, or moved into place, after that time."""
    for folder, inside, names in os.walk(home):
        is_installed = "pyvenv.cfg" in names
        inside[:] = [n for n in inside if not (is_installed or n.startswith(".") or n == "node_modules")]
        for file in (Path(folder, name) for name in names):
            with suppress(OSError):
                if (status := file.stat()).st_size and max(status.st_mtime, status.st_ctime) > moment:
                    yield file

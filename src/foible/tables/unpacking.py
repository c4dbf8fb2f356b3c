"""Opens a file as UTF-8 text, unpacking it if it is gzipped."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from foible.errors import FoibleError
from foible.files import not_text, reading

MAX_EXPANSION = 500
"""How many times its own size a packed file may hold."""
_ALWAYS_UNPACKED = 16 * 2**20


@contextmanager
def open_text(path: Path, advance: Callable[[int], None]) -> Iterator[TextIO]:
    line = 1

    def check(block: bytes) -> None:
        nonlocal line
        line += block.count(b"\n")
        if unpacked.size > max(_ALWAYS_UNPACKED, MAX_EXPANSION * packed.size):
            cause = f"this file unpacks to over {MAX_EXPANSION} times its size."
            raise FoibleError(cause, "If you trust it, unpack it and name the result.", file=path)

    with reading(path), path.open("rb") as file:
        packed = _Watched(file, lambda block: advance(len(block)))
        is_gzip = file.peek(2).startswith(b"\x1f\x8b")
        unpacked = _Watched(gzip.GzipFile(fileobj=packed) if is_gzip else packed, check)
        try:
            yield io.TextIOWrapper(unpacked, encoding="utf-8-sig")  # type: ignore[type-var]
        except UnicodeDecodeError as error:
            raise not_text(path, line - error.object.count(b"\n", error.start)) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            cause = "this gzip file is damaged or cut short."
            raise FoibleError(cause, "Download it again.", file=path) from None


class _Watched(io.BufferedIOBase):
    """Counts what is read, since a pipe cannot tell its position, and shows each block to `watch`."""

    def __init__(self, file: io.BufferedIOBase, watch: Callable[[bytes], None]) -> None:
        self._file, self._watch, self.size = file, watch, 0

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        block = self._file.read(size)
        self.size += len(block)
        self._watch(block)
        return block

    read1 = read

"""Names the formats that foible does not read, so that an error can say what a file is."""

import re
from pathlib import Path

from foible.errors import FoibleError

_UNPACK = "Unpack it, and name the result."
_CONVERT = "Save it as JSON Lines, CSV or Parquet."
_SAVE_AS = 'Save it as "CSV UTF-8".'
_OPENINGS = [
    (rb"PK\x03\x04.*?(\[Content_Types\]|xl/|docProps/|opendocument)", "an Excel or Office file", _SAVE_AS),
    (rb"\xd0\xcf\x11\xe0", "an Excel or Office file", _SAVE_AS),
    (rb"PK(\x03\x04|\x05\x06)", "a zip archive", _UNPACK),
    (rb".{257}ustar[\x00 ][0 ][0\x00]", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard file", _UNPACK),
    (rb"BZh\d1AY&SY", "a bzip2 file", _UNPACK),
    (rb"\xfd7zXZ", "an xz file", _UNPACK),
    (rb"\x04\x22\x4d\x18", "an LZ4 file", _UNPACK),
    (rb"PAR1\x15", "a gzipped Parquet file", _UNPACK),
    (rb"ARROW1\x00|\xff\xff\xff\xff", "an Arrow file", _CONVERT),
    (rb"Obj\x01", "an Avro file", _CONVERT),
    (rb"SQLite format 3\x00", "an SQLite database", _CONVERT),
    (rb".{8}DUCK.\x00", "a DuckDB database", _CONVERT),
    (rb"\x80[\x02-\x05]", "a Python pickle", _CONVERT),
    (rb"%PDF-", "a PDF", _CONVERT),
    (rb"(?i)\s*<(!doctype html|html)", "a web page", "Download the file itself, and not the page about it."),
    (rb"version https://git-lfs", "a Git LFS pointer", "Run git lfs pull."),
    # A request, a resource and an attribute, each with its length. The Collector adds a length before them.
    (
        rb"(\x00...)?\n[\x80-\xff]{1,4}[\x01-\x7f]\n[\x80-\xff]?.\n",
        "OTLP protobuf",
        "Export it as OTLP JSON.",
    ),
]


def refuse_other_formats(opening: bytes, path: Path) -> None:
    for pattern, name, remedy in _OPENINGS:
        if re.match(pattern, opening[:512], re.DOTALL):
            raise FoibleError(f"this is {name}, which foible does not read.", remedy, file=path)

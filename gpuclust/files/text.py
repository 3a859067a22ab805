"""Text files, compressed or not, and cutting them into pieces of whole records."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

COMPRESSED = (".gz", ".bz2", ".zst", ".lz4", ".xz", ".zip")
_LONGEST_RECORD = 1 << 25


def _open_bytes(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".xz":
        return lzma.open(path)
    if suffix != ".zip":
        codecs = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
        return pa.input_stream(path.open("rb"), codecs.get(suffix))
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(members) != 1:
            raise ValueError(f"{path} holds {len(members)} files; unpack it, and name the tables.")
        return archive.open(members[0])


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with io.TextIOWrapper(_open_bytes(path), encoding, newline="") as text:
            yield text
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text. If it is a CSV file, name its encoding, as in "
            "--encoding cp1252 or --encoding utf-16; other input must be Parquet or NPY."
        ) from error
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "filename", None):
            raise
        raise ValueError(f"{path} is cut short or damaged ({error}).") from error


class UnclosedQuoteError(ValueError):
    pass


def _whole_records(delimiter: str) -> re.Pattern[bytes]:
    """A quote opens only at the start of a cell, and one that spans lines must end the cell."""
    ends = rf"{re.escape(delimiter)}\r\n"
    quoted = rf'(?<![^{ends}])"(?:(?:[^"\r\n]++|"")*+"|(?:[^"]++|"")*+"(?=[{ends}]))'
    return re.compile(rf'(?:(?:[^"\r\n]++|{quoted}|(?<=[^{ends}])")*+[\r\n])*+'.encode())


def pieces(text: TextIO, delimiter: str, size: int) -> Iterator[pa.Buffer]:
    """The rest of `text` as UTF-8, in pieces of about `size` that end where a record does."""
    pattern, rest, ended = _whole_records(delimiter), b"", False
    while not ended:
        more = text.read(size)
        ended = not more
        data = rest + (more or "\n").encode()
        if b'"' in data:
            cut = next(pattern.finditer(data)).end()
        else:
            cut = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        rest = data[cut:]
        if len(rest) > (0 if ended else _LONGEST_RECORD):
            raise UnclosedQuoteError("a quote is not closed, or a line is too long")
        if cut > ended:
            yield pa.py_buffer(data)[:cut]

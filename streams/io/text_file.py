"""A text file's bytes: gzip, the encoding, and errors in people's words."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, cast

import chardet

from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.io.options import ENCODING_NAMES
from ponkan.streams.io.raw_table import LONGEST_LINE, check_size
from ponkan.streams.language import N_, Message, _

_BLOCK = 2**18
# Fewer candidates make fewer wrong guesses. The other code pages can be chosen by hand.
_ENCODINGS = [
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "gb18030", "big5hkscs", "cp932", "cp949", "cp1252", "cp1251",
]  # fmt: skip
# UTF-8 with a damaged character fits no code page better than this. Read strictly as UTF-8, it
# fails with the line.
_LEAST_CONFIDENCE = 0.004


@dataclass(frozen=True)
class TextFile:
    """A text file, gzipped or not, whose encoding is settled. `survey` makes one."""

    path: Path
    encoding: str

    def open(self) -> IO[bytes]:
        """The unpacked bytes."""
        return _open(self.path)

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        """The decoded text. A fault in it is raised as a StreamError that names the line."""
        # With "-sig", a byte-order mark is not taken for part of the first name.
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with _explained(self.path), io.TextIOWrapper(self.open(), encoding, newline="") as text:
            try:
                yield text
            except UnicodeError:
                raise self._undecodable() from None

    def lines(self) -> Iterator[str]:
        """Each with its line end, which may be of any kind."""
        with self.text() as text:
            while line := text.readline(LONGEST_LINE + 1):
                if len(line) > LONGEST_LINE:
                    raise _long_line()
                yield line

    def blocks(self, first_line: int, size: int) -> Iterator[tuple[bytes, float]]:
        """Whole lines in UTF-8, about `size` bytes at a time, with the share of the file read."""
        above = "".join(islice(self.lines(), first_line - 1))
        total = self.path.stat().st_size
        with self.text() as text:
            if self.encoding == "utf-8":
                stream = cast("IO[bytes]", text.buffer)
                mark = codecs.BOM_UTF8 if stream.read(3) == codecs.BOM_UTF8 else b""
                stream.seek(len(mark + above.encode()))
                pieces = iter(lambda: stream.read(size), b"")
            else:
                text.read(len(above))
                pieces = iter(lambda: text.read(size // 2).encode(), b"")
            rest = b""
            for piece in pieces:
                # A return at the very end may be half of a line end.
                if end := piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1:
                    done = os.lseek(text.fileno(), 0, os.SEEK_CUR) / total
                    yield self._checked(b"".join((rest, memoryview(piece)[:end]))), min(done, 1)
                    rest = b""
                rest += piece[end:]
                if len(rest) > 4 * LONGEST_LINE:
                    raise _long_line()
            if rest:
                yield self._checked(rest), 1

    def _checked(self, block: bytes) -> bytes:
        if self.encoding == "utf-8" and not block.isascii():
            block.decode()
        return block

    def _undecodable(self) -> StreamError:
        line = 1
        with (
            io.TextIOWrapper(self.open(), self.encoding, "replace") as text,
            suppress(UnicodeError),
        ):
            while (block := text.read(_BLOCK)) and "\ufffd" not in block:
                line += block.count("\n")
            line += block.partition("\ufffd")[0].count("\n")
        return StreamError(
            _(
                "Line {line} cannot be read as {encoding}. Mend the line if a character there is "
                "damaged, or else choose the file's encoding in the Encoding setting.",
                line=line,
                encoding=_(ENCODING_NAMES.get(self.encoding, self.encoding)),
            )
        )


def _long_line() -> StreamError:
    return StreamError(
        _(
            "A line has more than {limit} characters, which is the most that Ponkan reads. Check "
            "that the file is a table.",
            limit=LONGEST_LINE,
        )
    )


def survey(path: Path, encoding: str, context: Context, whole: bool) -> TextFile:
    """The file in this encoding or, for "auto", in the one that its start or its `whole` shows."""
    if encoding == "auto":
        encoding = detect(path, _sample(path, context, whole), _LEAST_CONFIDENCE)
        if not encoding.startswith("utf"):
            context.note(
                N_("Read the text as {encoding}."), encoding=Message(ENCODING_NAMES[encoding])
            )
    return TextFile(path, encoding)


def _sample(path: Path, context: Context, whole: bool) -> bytes:
    """The first distinct cells that are not ASCII. Among digits, chardet overlooks 汉字."""
    with _explained(path), _open(path) as file:
        start = block = file.read(_BLOCK)
        while whole and block.isascii() and (block := file.read(_BLOCK)):
            context.check()
        if block.isascii() or b"\0" in block:  # Cutting UTF-16 at single bytes would break it.
            return block or start
        cells = dict.fromkeys(re.split(rb"[,;\t\r\n]", block + file.readline(_BLOCK)))
    return b"".join(cell for cell in cells if not cell.isascii())


def detect(path: Path, evidence: bytes, least: float = 0) -> str:
    """The likeliest encoding of these bytes from a file. Raises StreamError if they are no text."""
    found = chardet.detect(
        evidence, max_bytes=_BLOCK, include_encodings=_ENCODINGS, compat_names=False
    )
    # A stray control character makes chardet call text "octet-stream".
    if found["encoding"] is None and found["mime_type"] != "application/octet-stream":
        raise StreamError(
            _(
                "“{file}” is not a text file ({kind}). Give it its proper extension, or save it "
                "as CSV.",
                file=path.name,
                kind=found["mime_type"],
            )
        )
    name = codecs.lookup(found["encoding"] or "utf-8").name
    return "utf-8" if name in ("ascii", "utf-8-sig") or found["confidence"] < least else name


def check_unpacked(path: Path, context: Context) -> None:
    """Refuse a file that is too large, unpacked, to be read at once."""
    check_size(path.stat().st_size)
    if is_packed(path):
        with _explained(path), _open(path) as file:
            while file.read(_BLOCK):
                check_size(file.tell())
                context.check()


def is_packed(path: Path) -> bool:
    """Whether the file is gzipped."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _open(path: Path) -> IO[bytes]:
    return cast("IO[bytes]", gzip.open(path)) if is_packed(path) else path.open("rb")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise StreamError(
            _("“{file}” is cut short or damaged. Download or pack it again.", file=path.name)
        ) from None

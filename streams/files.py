"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ponkan.streams.errors import StreamError
from ponkan.streams.language import _


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a temporary path to write, which takes the place of `path` if all goes well."""
    target = path.resolve()  # through a link, not over it
    temporary = target.with_name(f".{secrets.token_hex(6)}.tmp{target.suffix}")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(_("the file is read-only"))
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise StreamError(
            _(
                "“{path}” could not be written ({reason}). Any earlier file is unchanged. Close "
                "it in other programs, or choose another place.",
                path=str(path),
                reason=error.strerror or str(error),
            )
        ) from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def same_file(one: Path, other: Path) -> bool:
    """True through links and other spellings too, and for a file that is yet to be written."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()

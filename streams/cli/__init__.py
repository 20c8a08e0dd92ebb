"""The `ponkan` command. Results go to standard output, and all else to standard error."""

from __future__ import annotations

import atexit
import codecs
import gc
import io
import os
import signal
import sys
import unicodedata
from collections.abc import Callable
from pathlib import Path

_COMMANDS = ("new", "import", "run", "score", "export", "pack", "mark")
_INTERRUPTED = 130


def main(open_window: Callable[[str | None], int] | None = None) -> None:
    """`open_window` takes a stream's path, if one is given, and returns the exit status."""
    try:
        _start(sys.argv[1:], open_window)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _start(arguments: list[str], open_window: Callable[[str | None], int] | None) -> None:
    # Collecting garbage while importing, and again at exit, took a quarter of a small run.
    # The libraries of a run that trains make some 400,000 objects, so none is collected.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    codecs.register_error("ponkan.plain", _in_plain_letters)
    for output in (sys.stdout, sys.stderr):
        if isinstance(output, io.TextIOWrapper):
            output.reconfigure(errors="ponkan.plain")
    # The window is opened without the rest of the command line, which would only delay it.
    if open_window and _means_desktop(arguments) and _has_display():
        sys.exit(open_window(arguments[0] if arguments else None))

    # A job that is told to end clears away its unfinished file, as on Ctrl+C.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _command(arguments)
    finally:
        signal.signal(signal.SIGTERM, usual)


def _command(arguments: list[str]) -> None:
    # Imported only now, so that an early Ctrl+C is as quiet as a late one.
    from ponkan.streams.cli import commands, console
    from ponkan.streams.engine.registry import declared
    from ponkan.streams.errors import StreamError, unforeseen
    from ponkan.streams.language import _

    console.explain_waits()
    try:
        if not arguments:
            console.tell(_("There is no display, so here is an example stream's report."))
            commands.run_and_print(declared("EXAMPLES")[0].stream())
        elif _means_desktop(arguments):
            raise StreamError(
                _(
                    "There is no display to open a window on. Try: ponkan run {path}",
                    path=arguments[0],
                )
            )
        else:
            commands.app(prog_name="ponkan", windows_expand_args=False)
    except StreamError as error:
        console.tell_error(str(error))
        sys.exit(1)
    except Exception as error:
        console.tell_error(str(error) if isinstance(error, OSError) else unforeseen(error))
        sys.exit(1)


def _in_plain_letters(error: UnicodeError) -> tuple[str, int]:
    """A pipe on Windows has the system's code page, which may lack the signs of mathematics."""
    assert isinstance(error, UnicodeEncodeError)
    text, at = error.object, error.start
    is_raised = [
        unicodedata.decomposition(c).startswith("<super>") for c in f" {text}"[at : at + 2]
    ]
    plain = unicodedata.normalize("NFKC", text[at]).replace("−", "-")
    if not plain.isascii():
        return text[at].encode("ascii", "backslashreplace").decode(), at + 1
    return ("^" if is_raised == [False, True] else "") + plain, at + 1


def _means_desktop(arguments: list[str]) -> bool:
    if len(arguments) != 1:
        return not arguments
    word = arguments[0]
    is_file = bool(Path(word).suffix) or Path(word).is_file()
    return is_file and word not in _COMMANDS and not word.startswith("-")


def _has_display() -> bool:
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, screens))

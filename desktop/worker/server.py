"""The worker process's main loop."""

from __future__ import annotations

import gc
import importlib
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ponkan.desktop.worker.session import Session, Snapshot, Store
from ponkan.streams.errors import Cancelled, StreamError
from ponkan.streams.language import _, set_language


def serve(connection: Connection) -> None:
    """Runs until the window's end of the connection closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a terminal is for the window
    if sys.stderr is None:  # as on Windows with no console, where a Python node may still write
        sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    store, sessions, sending = Store(), dict[int, Session](), threading.Lock()
    # Pages of a table have a lane of their own, so they never wait for a model to train.
    lanes = {lane: ThreadPoolExecutor(1) for lane in ("stream", "query", "background", "files")}
    # Imported before there are threads, which could otherwise see each other's half-made modules.
    importlib.import_module("pandas")
    # With thousands of fields, collecting as often as Python would takes a fifth of the time.
    gc.set_threshold(200_000)

    def tell(job: int, *event: Any) -> None:
        with sending:
            connection.send((job, *event))

    def work(job: int, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        try:
            session = sessions[job]
            if session.cancelled():
                raise Cancelled
            given = (session.stream_of(a) if isinstance(a, Snapshot) else a for a in arguments)
            tell(job, "done", function(session, *given))
        except Cancelled:
            tell(job, "cancelled")
        except StreamError as error:
            tell(job, "failed", str(error), "")
        except Exception as error:
            detail = f"{type(error).__name__}: {error}"
            text = _("Ponkan met a fault of its own: {detail}", detail=detail)
            tell(job, "failed", text, traceback.format_exc())
        finally:
            del sessions[job]

    while True:
        try:
            request, job, *details = connection.recv()
        except (EOFError, OSError):
            os._exit(0)  # at once, with no wait for a model in training
        if request == "start":
            language, lane, function, arguments = details
            set_language(language)
            for snapshot in (item for item in arguments if isinstance(item, Snapshot)):
                store.states |= {name: state for name, state in snapshot.states.items() if state}
            sessions[job] = Session(store, partial(tell, job))
            lanes[lane].submit(work, job, function, arguments)
        elif request == "forget":
            store.states.clear()
        elif session := sessions.get(job):
            session.cancel_asked |= request == "cancel"
            session.enough_asked |= request == "enough"
            if request == "answer":
                session.answers.put(details[0])

"""What outlives a main window, which is built anew when the language changes."""

from __future__ import annotations

import json
from itertools import count
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QSettings, Signal

from ponkan.desktop.document import Document
from ponkan.desktop.widgets.messages import documents_folder
from ponkan.desktop.window.autosave import Autosave
from ponkan.desktop.window.background import in_background, loaded
from ponkan.desktop.worker.client import Worker
from ponkan.streams.engine import packed
from ponkan.streams.engine.registry import stream_reader
from ponkan.streams.engine.stream import Stream
from ponkan.streams.files import home, same_file
from ponkan.streams.language import _

SUFFIX = ".ponkan"
SUFFIXES = (SUFFIX, packed.SUFFIX)
_MOST_RECENT = 8


def is_stream_file(path: Path) -> bool:
    """Whether its name is that of a stream, Ponkan's or another tool's."""
    return path.suffix.lower() in SUFFIXES or stream_reader(path) is not None


class Workspace(QObject):
    """The open documents, with their worker, autosave and the user's preferences."""

    added = Signal(object)  # a Document
    removed = Signal(object)

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.worker = worker
        self.preferences = Preferences()
        self.autosave = Autosave(self)
        self.documents: list[Document] = []
        # By a missing file's name, the file that the user chose for it, which serves every stream.
        self.located: dict[str, str] = {}

    def new(self, name: str = "", stream: Stream | None = None) -> Document:
        document = Document(self.worker, stream)
        stem, taken = name or _("Untitled"), {other.title for other in self.documents}
        names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
        document.name = next(name for name in names if name not in taken)
        self.autosave.watch(document)
        return self._add(document)

    def holding(self, path: Path) -> Document | None:
        saved = ((document, document.file) for document in self.documents)
        return next((document for document, file in saved if file and same_file(file, path)), None)

    def open(self, path: Path) -> Document:
        document = Document(self.worker, *loaded(path))
        document.name = path.stem  # An imported stream has no file of its own yet.
        document.is_only_read = True
        self.preferences.add_recent(path.absolute())
        self.autosave.watch(document)
        return self._add(document)

    def save(self, document: Document, path: Path) -> None:
        copy = document.frozen()
        in_background(lambda: copy.save(path))
        document.mark_saved(copy)
        self.preferences.add_recent(path.absolute())
        self.autosave.flush()

    def recover(self) -> list[Document]:
        return [self._add(document) for document in self.autosave.recover(self.worker)]

    def remove(self, document: Document) -> None:
        document.close()
        self.documents.remove(document)
        self.autosave.forget(document)
        self.removed.emit(document)
        document.history.clear()  # whose edits would keep it, and its models, in memory

    def _add(self, document: Document) -> Document:
        self.documents.append(document)
        self.added.emit(document)
        return document


class Preferences:
    """Values are JSON, since QSettings hands back a list of one text as that text."""

    def __init__(self) -> None:
        self._store = QSettings(str(home() / "preferences.ini"), QSettings.Format.IniFormat)

    def get(self, key: str, default: Any) -> Any:
        try:
            value = json.loads(str(self._store.value(key)))
        except ValueError:
            return default
        return value if type(value) is type(default) else default

    def set(self, key: str, value: Any) -> None:
        self._store.setValue(key, json.dumps(value))

    def recent(self) -> list[Path]:
        return [Path(path) for path in self.get("recent", [])]

    def add_recent(self, path: Path) -> None:
        others = [str(other) for other in self.recent() if other != path]
        self.set("recent", [str(path), *others][:_MOST_RECENT])

    def folder(self) -> Path:
        """Where file dialogs start."""
        return next((path.parent for path in self.recent()), documents_folder())

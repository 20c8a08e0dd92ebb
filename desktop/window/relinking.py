"""Finds a stream's data files when they have moved, or asks the user where they are."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from ponkan.desktop.document import Document
from ponkan.desktop.widgets.messages import Banner, documents_folder
from ponkan.desktop.worker.file_jobs import Moved, find_moved
from ponkan.streams.engine.graph import Placed
from ponkan.streams.engine.plan import origin
from ponkan.streams.engine.stream import Stream
from ponkan.streams.language import _


class Relinker(QObject):
    """Relinks one document's missing files, and tells of each in a banner."""

    located = Signal()  # by the user, who need not do so for other streams

    def __init__(self, document: Document, banner: Banner, chosen: dict[str, str]) -> None:
        """`chosen` holds, by a missing file's name, the one that the user chose in any stream."""
        super().__init__(banner)
        self._document, self._banner, self._chosen = document, banner, chosen
        # The last run failed for want of a file, and is to be tried again once all are found.
        self.run_awaits = False

    def look(self) -> bool:
        """One file at a time, each relink leading to the next. False if none is missing."""
        for node in self._document.graph.nodes.values():
            for setting, path in node.settings.paths("open_file").items():
                if not Path(path).exists():
                    self._look_for(node, setting)
                    return True
        return False

    def _look_for(self, node: Placed, setting: str) -> None:
        document = self._document
        folder = document.file.parent if document.file else None
        content = document.stream.memory.fingerprints.get(origin(node), "")
        chosen = self._chosen.get(Path(getattr(node.settings, setting)).name, "")
        job = document.worker.submit(find_moved, node, setting, folder, content, chosen)
        job.done.connect(self._found)

    def _found(self, moved: Moved) -> None:
        missing, path = moved.missing, moved.found
        if moved.is_same:
            self._relink(missing, path)
            text = _("The data has moved, and is now read from “{path}”.", path=path)
            self._banner.say(text, "info")
        elif path == self._chosen.get(Path(missing).name):
            self._relink(missing, path)
            text = _("Now reads “{path}”, which may not be the data it was made with.", path=path)
            self._banner.say(text, "warning")
        elif path:
            text = _(
                "“{missing}” is missing. “{path}” has the same name, but may hold other data.",
                missing=missing,
                path=path,
            )
            self._banner.say(text, "warning", (_("Use It"), partial(self._choose, missing, path)))
        else:
            text = _(
                "“{missing}” is missing. Locate it, and every setting is kept.", missing=missing
            )
            self._banner.say(text, "warning", (_("Locate…"), partial(self._locate, missing)))

    def _locate(self, missing: str) -> None:
        start = self._document.file.parent if self._document.file else documents_folder()
        title = _("Locate “{file}”", file=Path(missing).name)
        if path := QFileDialog.getOpenFileName(self._banner, title, str(start))[0]:
            self._choose(missing, path)
        else:
            self._banner.show()

    def _choose(self, missing: str, path: str) -> None:
        self._chosen[Path(missing).name] = path
        self._relink(missing, path)
        self.located.emit()

    def _relink(self, missing: str, path: str) -> None:
        """Other missing files that lie beside the one found are relinked with it."""
        stream, readers = Stream(self._document.graph), []
        for node in self._document.graph.nodes.values():
            for setting, read in node.settings.paths("open_file").items():
                beside = Path(path).with_name(Path(read).name)
                if read == missing or (not Path(read).exists() and beside.is_file()):
                    stream.set(node.id, **{setting: path if read == missing else beside})
                    readers.append(node.id)
        self._document.relink(_("Relink {file}", file=Path(path).name), stream.graph)
        for reader in readers:
            self._document.prepare(reader)
        if not self.look() and self.run_awaits:
            self._document.run(
                [node for node in self._document.last_run if node in stream.graph.nodes]
            )

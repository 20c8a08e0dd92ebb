"""Saving and closing a stream, with the questions that keep work from being lost."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtWidgets import QWidget

from ponkan.desktop.document import Document
from ponkan.desktop.widgets.messages import Role, ask, choose_new_file, may_replace
from ponkan.desktop.window.workspace import SUFFIX, SUFFIXES, Workspace
from ponkan.streams.engine import packed
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _


def stream_filter() -> str:
    """A file dialog's filter for stream files."""
    return _("Ponkan streams") + f" (*{SUFFIX} *{packed.SUFFIX})"


def _refuse_if_open(workspace: Workspace, document: Document, path: Path) -> None:
    if workspace.holding(path) not in (None, document):
        raise StreamError(_("“{file}” is open in another tab. Close it first.", file=path.name))


def save(parent: QWidget, workspace: Workspace, document: Document, anew: bool = False) -> bool:
    """Whether it was saved. Raises StreamError if it could not be."""
    path = None if anew else document.stream.path
    if path and document.stream.is_changed_on_disk():
        elsewhere, overwrite = _("Save As…"), _("Overwrite")
        answer = ask(
            parent,
            _("“{file}” has changed on disk since it was opened here.", file=path.name),
            _("Overwriting it loses those changes. Saving under another name keeps both."),
            {elsewhere: Role.AcceptRole, overwrite: Role.DestructiveRole},
        )
        if not answer:
            return False
        path = path if answer == overwrite else None
    if path is None:
        start = document.suggested_file(SUFFIX, workspace.preferences.folder())
        path = choose_new_file(parent, _("Save stream"), start, [stream_filter()])
        if path is None:
            return False
        if path.suffix.lower() not in SUFFIXES:  # the dialog takes "week 1.2" to have a suffix
            path = path.with_name(path.name + SUFFIX)
            if not may_replace(parent, path):
                return False
        _refuse_if_open(workspace, document, path)
    workspace.save(document, path)
    return True


def choose_pack(parent: QWidget, workspace: Workspace, document: Document) -> Path | None:
    """Where to pack a stream, or None for Cancel. Raises StreamError for a file that is open."""
    start = document.suggested_file(packed.SUFFIX, workspace.preferences.folder())
    kinds = [_("Streams with their data") + f" (*{packed.SUFFIX})"]
    if path := choose_new_file(parent, _("Pack with Data"), start, kinds):
        _refuse_if_open(workspace, document, path)
    return path


def may_close(parent: QWidget, workspace: Workspace, document: Document) -> bool:
    """Ask about a run or unsaved work, saving it if the user wishes. False for Cancel."""
    if document.is_running:
        question = _("“{name}” is still running.", name=document.title)
        if not ask(parent, question, "", {_("Stop and Close"): Role.DestructiveRole}):
            return False
    if not document.is_modified:
        return True
    keep, discard = _("Save"), _("Don't Save")
    answer = ask(
        parent,
        _("Save the changes to “{name}”?", name=document.title),
        _("Its newly trained models will be lost otherwise.")
        if document.history.isClean()
        else _("They will be lost otherwise."),
        {keep: Role.AcceptRole, discard: Role.DestructiveRole},
    )
    return save(parent, workspace, document) if answer == keep else answer == discard

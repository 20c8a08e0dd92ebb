"""Every canvas command, from which both the window's menus and the canvas's own are made."""

from dataclasses import dataclass
from typing import Literal

from ponkan.streams.language import N_


@dataclass(frozen=True)
class Command:
    """How a command appears in menus. `Actions` holds what it does, under the same id."""

    id: str
    title: str  # show it with `_`
    shortcut: str
    menu: Literal["edit", "node", "view", "run"]
    icon: str = ""
    starts_group: bool = False  # a separator goes above it


_COMMANDS = (
    Command("cut", N_("Cut"), "Ctrl+X", "edit"),
    Command("copy", N_("Copy"), "Ctrl+C", "edit", "copy"),
    Command("paste", N_("Paste"), "Ctrl+V", "edit"),
    Command("duplicate", N_("Duplicate"), "Ctrl+D", "edit"),
    Command("delete", N_("Delete"), "Del", "edit"),
    Command("select_all", N_("Select All"), "Ctrl+A", "edit", starts_group=True),
    Command("add_sticky", N_("Add Sticky Comment"), "Ctrl+Shift+M", "edit", "comment"),
    Command("add", N_("Add Node…"), "Ctrl+K", "node", "search"),
    Command("edit", N_("Edit…"), "Return", "node", starts_group=True),
    Command("preview", N_("Preview Rows"), "F4", "node", "table"),
    Command("output", N_("Show Output"), "Shift+F4", "node", "report"),
    Command("rename", N_("Rename"), "Ctrl+Alt+R", "node", starts_group=True),
    Command("comment", N_("Comment"), "Ctrl+M", "node"),
    Command("link", N_("Link To…"), "F2", "node", starts_group=True),
    Command("unlink", N_("Remove Links"), "F3", "node"),
    Command("bypass", N_("Bypass"), "Ctrl+B", "node"),
    Command("insert", N_("Insert Node Before…"), "Ctrl+I", "node"),
    Command("fold", N_("Fold into SuperNode"), "Ctrl+G", "node", starts_group=True),
    Command("enter", N_("Zoom into SuperNode"), "Ctrl+Alt+Z", "node"),
    Command("leave", N_("Zoom out of SuperNode"), "Ctrl+U", "node"),
    Command("expand", N_("Expand SuperNode"), "Ctrl+Alt+X", "node"),
    Command("browse", N_("Browse Model"), "F6", "node", "gem", starts_group=True),
    Command("step", N_("Step Through"), "F9", "node", "step"),
    Command("pin", N_("Pin Model"), "Ctrl+Alt+P", "node", "pin"),
    Command("unpin", N_("Unpin Model"), "Ctrl+Alt+U", "node"),
    Command("nugget", N_("Copy Model as Nugget"), "Ctrl+Alt+N", "node"),
    Command("export_model", N_("Export Model…"), "", "node", "export"),
    Command("run_node", N_("Run This Node"), "Ctrl+E", "run", "run"),
    Command("run_from", N_("Run From Here"), "Ctrl+Shift+E", "run"),
    Command("train_again", N_("Train Again"), "Ctrl+Alt+E", "run"),
    Command("zoom_in", N_("Zoom In"), "Ctrl++", "view", "zoom_in"),
    Command("zoom_out", N_("Zoom Out"), "Ctrl+-", "view", "zoom_out"),
    Command("zoom_reset", N_("Actual Size"), "Ctrl+0", "view"),
    Command("fit", N_("Fit to Window"), "Ctrl+9", "view", "fit"),
    Command("tidy", N_("Tidy Layout"), "Ctrl+L", "view", "tidy", starts_group=True),
    Command("export_picture", N_("Export as Picture…"), "", "view", "export"),
)
COMMANDS = {command.id: command for command in _COMMANDS}

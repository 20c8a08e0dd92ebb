"""The colours of the light and dark themes. Whatever paints itself asks for them as it paints."""

from dataclasses import dataclass

from PySide6.QtGui import QGuiApplication


@dataclass(frozen=True)
class Colours:
    is_dark: bool
    window: str  # behind panes and toolbars
    surface: str  # lists, tables, reports and fields
    canvas: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    selection: str  # a tint of the accent, under ordinary text
    good: str
    warning: str
    error: str
    gold: str


LIGHT = Colours(
    is_dark=False,
    window="#f4f3f1",
    surface="#ffffff",
    canvas="#fbfaf8",
    border="#dcd9d4",
    text="#23211f",
    muted="#6b6762",
    accent="#c9540a",
    on_accent="#ffffff",
    selection="#fde6d2",
    good="#237a47",
    warning="#9a6700",
    error="#c62f2f",
    gold="#e8b21e",
)
DARK = Colours(
    is_dark=True,
    window="#25262a",
    surface="#1c1d20",
    canvas="#17181b",
    border="#3b3d43",
    text="#e9e7e4",
    muted="#a09d98",
    accent="#f58b3c",
    on_accent="#1c1207",
    selection="#4a3120",
    good="#5cc489",
    warning="#e6b450",
    error="#f2777a",
    gold="#f0c040",
)


def colours() -> Colours:
    """Follows the application's palette, so widgets hear of a change as a PaletteChange event."""
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT

"""The colours of the light and dark themes. Whatever paints itself asks for them as it paints."""

from dataclasses import asdict, dataclass
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from ponkan.streams.language import _, current_language
from ponkan.streams.reports.heat import mixed

_FOLDER = Path(__file__).parent
# Named, since a system that is not Chinese may fall back on a Japanese or a serif face.
_CHINESE_FONTS = ["Microsoft YaHei UI", "PingFang SC", "Noto Sans CJK SC"]
_SMALLEST_POINTS = 10
# Of the step-through's text, for a projector.
TEXT_SIZES = {"system": 1.0, "125": 1.25, "150": 1.5}


@dataclass(frozen=True)
class Colours:
    """A theme's colours, each as #rrggbb."""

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


def apply_theme(app: QApplication, name: str = "system", text_size: str = "system") -> None:
    """`name` is "system", "light" or "dark", and `text_size` is one of `TEXT_SIZES`."""
    if not app.styleSheet():
        app.setStyle("Fusion")
    font = _font(app.font())
    schemes = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
    # Title bars follow this, where the system lets them.
    app.styleHints().setColorScheme(schemes.get(name, Qt.ColorScheme.Unknown))
    scheme = schemes.get(name, app.styleHints().colorScheme())
    chosen = DARK if scheme == Qt.ColorScheme.Dark else LIGHT
    app.setPalette(_palette(chosen))
    app.setStyleSheet(_style_sheet(chosen, font.pointSizeF(), TEXT_SIZES.get(text_size, 1)))
    # Last, since a new style brings back the system's own fonts for menus, lists and tables.
    app.setFont(font)


def _font(font: QFont) -> QFont:
    font.setFamilies([font.family(), *_CHINESE_FONTS])
    font.setPointSizeF(max(font.pointSizeF(), _SMALLEST_POINTS))
    # Where a Chinese face draws English too, its quotation marks would be a whole square wide.
    font.setFeature(QFont.Tag("pwid"), current_language() == "en")
    return font


def _palette(c: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(c.window), QColor(c.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.HighlightedText, role.ToolTipText)
    for colour, roles in (
        (c.text, texts),
        (c.surface, (role.Base, role.ToolTipBase)),
        (mixed(c.surface, c.text, 0.03), (role.AlternateBase,)),
        (c.muted, (role.PlaceholderText,)),
        (c.selection, (role.Highlight,)),
        (c.accent, (role.Accent, role.Link, role.LinkVisited)),
        (c.border, (role.Mid,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(mixed(c.window, c.text, 0.38)))
    return palette


def _style_sheet(c: Colours, points: float, projected: float) -> str:
    return Template((_FOLDER / "style.qss").read_text(encoding="utf-8")).substitute(
        asdict(c),
        hover=mixed(c.window, c.text, 0.07),
        pressed=mixed(c.window, c.text, 0.13),
        outline=mixed(c.border, c.text, 0.12),
        faint=mixed(c.window, c.text, 0.38),
        accent_hover=mixed(c.accent, c.text, 0.15),
        good_tint=mixed(c.surface, c.good, 0.12),
        error_tint=mixed(c.surface, c.error, 0.12),
        warning_tint=mixed(c.surface, c.gold, 0.16),
        notice_tint=mixed(c.surface, c.gold, 0.22),
        marks=(_FOLDER / "marks").as_posix(),
        look_in=_("&Look in:"),
        files_of_type=_("Files of &type:"),
        tick="tick-dark" if c.is_dark else "tick-light",
        title_size=f"{round(points * 1.5)}pt",
        display_size=f"{round(points * 2.4)}pt",
        text_size=f"{points:.1f}pt",
        projected_size=f"{points * projected:.1f}pt",
        heading_size=f"{round(points * 1.1)}pt",
    )

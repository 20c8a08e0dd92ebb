"""Text on the canvas. It is the user's, so it is never read as markup."""

import html
from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontInfo, QFontMetricsF, QGuiApplication, QTextLayout, QTextOption


def font(pixels: int) -> QFont:
    """Sized in scene units and unhinted, so that text keeps its width at every zoom."""
    return _sized(QGuiApplication.font(), pixels)


@cache
def _sized(usual: QFont, pixels: int) -> QFont:
    made = QFont(usual)
    # An SVG picture names only the first family, which should be the one that was measured.
    made.setFamilies([QFontInfo(usual).family(), *usual.families()])
    made.setPixelSize(pixels)
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return made


def wrapped(text: str, face: QFont, width: float, most: int) -> list[str]:
    """The lines of a text, the last one elided if there would be more than `most`."""
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    text = text.replace("\n", "\N{LINE SEPARATOR}")
    layout = QTextLayout(text, face)
    layout.setTextOption(option)
    units = text.encode("utf-16-le", "replace")  # what Qt's positions count
    lines: list[str] = []
    layout.beginLayout()
    while len(lines) < most and (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        start = 2 * line.textStart()
        end = start + 2 * line.textLength() if len(lines) < most - 1 else None
        lines.append(units[start:end].decode("utf-16-le").replace("\N{LINE SEPARATOR}", " "))
    layout.endLayout()
    last = QFontMetricsF(face).elidedText(
        lines[-1].rstrip(), Qt.TextElideMode.ElideRight, width + 1
    )
    return [line.rstrip() for line in (*lines[:-1], last)]


def tooltip(title: str, *paragraphs: str) -> str:
    parts = [f"<b>{html.escape(title)}</b>" if title else "", *map(html.escape, paragraphs)]
    return "".join(f'<p style="white-space:pre-wrap">{part}</p>' for part in parts if part)

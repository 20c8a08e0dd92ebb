"""A4 pages with fonts for any text, and the few strokes that reports are drawn with."""

from __future__ import annotations

import logging
import re
from collections import defaultdict

from fpdf import FPDF
from matplotlib import font_manager

from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.reports.charts import fonts

INK, MUTED, RULE, ACCENT, GOLD = "#23211f", "#6b6762", "#dcd9d4", "#c9540a", "#e8b21e"
MARGIN = 48
_WIDE = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
_CHINESE = re.compile(f"[{_WIDE}]")
# A line may break after a space or a Chinese character, but not before closing punctuation.
_WORD = re.compile(f"(?:[{_WIDE}]|[^ {_WIDE}]+)[，。、；：）]* *| +")
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")

# Each remarks on every font table that it drops and every glyph that it lacks.
for _name in ("fpdf", "fontTools"):
    logging.getLogger(_name).setLevel(logging.ERROR)


class Paper(FPDF):
    """Measured in points."""

    def __init__(self, title: str) -> None:
        super().__init__(unit="pt", format="A4")
        self._has_chinese = False
        self._widths: defaultdict[str, dict[str, float]] = defaultdict(dict)  # by style and letter
        self.alias_nb_pages("")  # or "{nb}" in users' text would become the page count
        self.set_title(title)
        self.set_creator("Ponkan")
        self.set_margins(MARGIN, MARGIN)
        self.set_auto_page_break(True, MARGIN)
        self.c_margin = 0
        for style, weight in (("", "normal"), ("B", "bold")):
            self.add_font("text", style, _font_file("DejaVu Sans", weight))
        self.pen(9)
        self.add_page()

    def footer(self) -> None:
        self.pen(8, colour=MUTED)
        self.set_y(-MARGIN + 16)
        self.put(0, 10, str(self.page_no()), align="C")

    def pen(self, size: float, bold: bool = False, colour: str = INK) -> None:
        self.set_font("text", "B" if bold else "", size)
        self.set_text_color(colour)

    def printable(self, text: str) -> str:
        """All text passes through here, so that the large Chinese font loads only when needed."""
        if not self._has_chinese and _CHINESE.search(text):
            if len(fonts()) == 1:
                raise StreamError(
                    _("No Chinese font is installed for the PDF. Install one, or save as HTML.")
                )
            file = _font_file(fonts()[1], "normal")
            self.add_font(
                "chinese", "", file, collection_font_number=getattr(file, "face_index", 0)
            )
            self.set_fallback_fonts(["chinese"], exact_match=False)
            self._has_chinese = True
        return _CONTROLS.sub(" ", text)

    def width_of(self, text: str) -> float:
        """From each letter's width, since fpdf2 takes as long to measure a text as to set it."""
        widths, size = self._widths[self.font_style], self.font_size_pt
        for letter in text:
            if letter not in widths:
                widths[letter] = self.get_string_width(letter) / size
        return sum(map(widths.__getitem__, text)) * size

    def lines_of(self, text: str, width: float) -> list[str]:
        if "\n" not in text and self.width_of(text) <= width:
            return [text]
        lines = []
        for paragraph in text.split("\n"):
            lines.append("")
            used = 0.0
            for word in _WORD.findall(paragraph):
                for piece in [word] if self.width_of(word) <= width else word:
                    if lines[-1] and used + self.width_of(piece.rstrip()) > width:
                        lines.append("")
                        used = 0.0
                    lines[-1] += piece
                    used += self.width_of(piece)
        return [line.rstrip() for line in lines]

    def put(self, width: float, height: float, line: str, align: str = "L") -> None:
        """A line in a box at the current place. A width of 0 reaches the right margin."""
        if line.isascii():  # `text` is several times as fast as `cell`, but has no fallback font
            room = 0 if align == "L" else (width or self.w - MARGIN - self.x) - self.width_of(line)
            left = self.x + (room / 2 if align == "C" else room)
            if line:
                self.text(left, self.y + height / 2 + 0.3 * self.font_size, line)
            return
        self.cell(width, height, line, align=align)
        # After text in the fallback font, fpdf2 takes its own font to be still selected on the
        # page, and the digits that follow come out as other characters.
        self.current_font_is_set_on_page = False

    def fill(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.set_fill_color(colour)
        self.rect(x, y, width, height, "F")

    def make_room(self, height: float) -> bool:
        """Turn the page unless this much fits, and say whether it did."""
        is_full = self.will_page_break(height) and self.y > self.t_margin
        if is_full:
            self.add_page()
        return is_full


def _font_file(family: str, weight: str) -> str:
    return font_manager.findfont(font_manager.FontProperties(family=[family], weight=weight))

"""A matrix as a heat map with totals, whose cells lead to their rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QImage,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QToolTip, QWidget

from ponkan.desktop.reports.registry import Host
from ponkan.desktop.widgets.kit import (
    ADD_TO_SELECTION,
    ARROWS,
    ENTER_KEYS,
    add_command,
    scroll_to,
    tooltip,
    varied,
)
from ponkan.desktop.widgets.tables import LEFT, RIGHT
from ponkan.desktop.widgets.theme import colours
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Matrix, Percent, cell_text, tallied
from ponkan.streams.reports.heat import SHADES, HeatMap, mixed
from ponkan.streams.reports.offers import Pick

_CENTRE = Qt.AlignmentFlag.AlignCenter.value
_PICKING_KEYS = (*ENTER_KEYS, Qt.Key.Key_Space)
# So that a lone error shows among cells a few pixels wide.
_FAINTEST = 0.3
Place = tuple[int, int]
_ROOMY_UP_TO = 3
_MEDIUM_UP_TO = 12
_LABELLED_UP_TO = 40
_OVERVIEW_SIDE = 760
_LONGEST_LABEL = 150


class HeatMapWidget(QWidget):
    """A matrix whose cells are read out and picked, by the pointer or the arrow keys."""

    def __init__(self, matrix: Matrix, host: Host) -> None:
        super().__init__()
        self._host = host
        self.heat = HeatMap(replace(matrix, figures=host.figures))
        self.grid = HeatMapLayout(self.heat, self.font())
        self.current: Place = (0, 0)
        self.picked: Place | None = None
        self._also_picked: list[Place] = []
        self._hovered: Place | None = None
        self.setFixedSize(self.grid.size)
        self.setMouseTracking(True)
        self.setAccessibleName(" ".join([_("Matrix"), matrix.title]).strip())
        add_command(self, _("Copy"), self.copy, QKeySequence.StandardKey.Copy)
        if self.grid.rows and self.grid.columns:
            self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            self.setAccessibleDescription(self.read_out(self.current))
            if host.has_rows:
                add_command(self, _("Show these rows"), self.pick)
                add_command(self, _("Generate Select node"), self._generate)
        host.figures_changed.connect(self._show_figures)
        host.unpicked.connect(self._unpick)

    def read_out(self, place: Place) -> str:
        matrix, (row, column) = self.heat.matrix, place
        return _(
            "{row_title}: {row}\n{column_title}: {column}\n{count:row|rows}: {of_row} of the row, "
            "{of_column} of the column",
            row_title=_("Actual") if matrix.confusion else matrix.row_field,
            row=matrix.named(matrix.row_values[row]),
            column_title=_("Predicted") if matrix.confusion else matrix.column_field,
            column=matrix.column_named(matrix.column_values[column]),
            count=matrix.counts[row][column],
            of_row=cell_text(self.heat.share(row, column, "rows")),
            of_column=cell_text(self.heat.share(row, column, "columns")),
        )

    def figure_text(self, row: int, column: int) -> str:
        figure = self.heat.figure(row, column, self.heat.matrix.figures)
        if not isinstance(figure, Percent):
            return "–" if figure is None else cell_text(figure)
        decimals, sign = (0, "") if self.grid.is_tight else (1, "%")
        percent, step = figure.share * 100, 10**-decimals
        if percent in (0, 100):
            return f"{percent:.0f}{sign}"
        # Rounding must not turn a few into none, or nearly all into all.
        if percent < step:
            return f"<{step:g}{sign}"
        return f"{min(percent, 100 - step):.{decimals}f}{sign}"

    def pick(self, adding: bool = False) -> None:
        """Adding a cell that is picked already takes it out again, unless it is the only one."""
        if self._host.has_rows:
            before = self._picked_places() if adding else []
            others = [place for place in before if place != self.current]
            places = others if others and others != before else [*others, self.current]
            *self._also_picked, self.picked = places
            matrix = self.heat.matrix
            counted = tallied(matrix.counts[row][column] for row, column in places)
            pick = Pick([matrix.selection(*place) for place in places], counted=counted)
            self._host.picked.emit(self, pick)
            self.update()

    def reveal(self) -> None:
        """Scroll the page until the current cell shows."""
        scroll_to(self, self.grid.cell(*self.current).center())

    def copy(self) -> None:
        self._host.copy([replace(self.heat.matrix, title="")])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if place := self.grid.cell_at(event.position().toPoint()):
            self._move_to(place)
            if event.button() == Qt.MouseButton.LeftButton:
                self.pick(bool(event.modifiers() & ADD_TO_SELECTION))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hover(self.grid.cell_at(event.position().toPoint()))

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS:
            across, down = ARROWS[event.key()]
            row = min(max(self.current[0] + down, 0), self.grid.rows - 1)
            column = min(max(self.current[1] + across, 0), self.grid.columns - 1)
            self._move_to((row, column))
            self.reveal()
            if self.picked and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                self.pick(bool(event.modifiers() & ADD_TO_SELECTION))
            elif self.grid.is_overview:
                self._explain(self.current)
        elif event.key() in _PICKING_KEYS:
            self.pick(bool(event.modifiers() & ADD_TO_SELECTION))
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint_titles(painter)
            if self.grid.is_overview:
                self._paint_overview(painter)
            else:
                self._paint_labels(painter)
                self._paint_cells(painter, event.rect())
            self._paint_marks(painter)

    def _paint_titles(self, painter: QPainter) -> None:
        matrix, grid, body = self.heat.matrix, self.grid, self.grid.body
        down, across = matrix.row_field, matrix.column_field
        if matrix.confusion:
            down, across = _("Actual"), _("Predicted")
        painter.setFont(grid.font)
        painter.setPen(QColor(colours().muted))
        elided, elide = painter.fontMetrics().elidedText, Qt.TextElideMode.ElideRight
        above = QRect(body.left(), 0, body.width(), grid.line)
        painter.drawText(above, _CENTRE, elided(across, elide, body.width()))
        beside = QRect(0, body.top() - 20, grid.line, body.height() + 40)
        _draw_upwards(painter, beside, _CENTRE, elided(down, elide, beside.height()))

    def _paint_labels(self, painter: QPainter) -> None:
        grid, heat, theme = self.grid, self.heat, colours()
        painter.setFont(grid.bold)
        painter.setPen(QColor(theme.text))
        for row, text in enumerate([*grid.row_labels, _("Total")]):
            cell = grid.cell(row, 0)
            painter.drawText(QRect(0, cell.top(), grid.left - 10, cell.height()), RIGHT, text)
        for column, text in enumerate([*grid.column_labels, _("Total")]):
            cell = grid.cell(0, column)
            if grid.is_turned and column < grid.columns:
                _draw_upwards(
                    painter, QRect(cell.left(), 0, cell.width(), grid.top - 6), LEFT, text
                )
            else:
                area = QRect(cell.left(), grid.top - grid.line - 5, cell.width(), grid.line)
                painter.drawText(area, _CENTRE, text)
        painter.drawText(
            grid.cell(grid.rows, grid.columns), _CENTRE, cell_text(tallied(heat.row_totals))
        )
        painter.setFont(grid.font)
        painter.setPen(QColor(theme.muted))
        for row, total in enumerate(heat.row_totals):
            painter.drawText(grid.cell(row, grid.columns), _CENTRE, cell_text(total))
        for column, total in enumerate(heat.column_totals):
            painter.drawText(grid.cell(grid.rows, column), _CENTRE, cell_text(total))

    def _paint_cells(self, painter: QPainter, exposed: QRect) -> None:
        grid, heat, theme = self.grid, self.heat, colours()
        paper = mixed(theme.surface, theme.text, 0.035)
        empty, gap = QColor(paper), 1 if grid.is_tight else 2
        for row in self._rows_in(exposed):
            for column, count in enumerate(heat.matrix.counts[row]):
                cell = grid.cell(row, column).adjusted(0, 0, -gap, -gap)
                colour = (
                    self._colour(row, column, paper, heat.tint(row, column)) if count else empty
                )
                painter.fillRect(cell, colour)
                # Among hundreds of cells, zeros would hide the figures that matter.
                if count or not grid.is_tight:
                    painter.setFont(grid.bold if heat.is_right(row, column) else grid.font)
                    painter.setPen(QColor(theme.text if count else theme.muted))
                    painter.drawText(cell, _CENTRE, self.figure_text(row, column))

    def _paint_overview(self, painter: QPainter) -> None:
        """As one small picture, enlarged, since there may be 60,000 cells."""
        grid, theme = self.grid, colours()
        paper = mixed(theme.surface, theme.text, 0.035)
        tints = [_FAINTEST + (1 - _FAINTEST) * shade / SHADES for shade in range(SHADES)]
        inks = [mixed(paper, ink, tint) for ink in (theme.accent, theme.good) for tint in tints]
        image = QImage(
            self.heat.shades, grid.columns, grid.rows, grid.columns, QImage.Format.Format_Indexed8
        )
        image.setColorTable([QColor(colour).rgb() for colour in (paper, *inks)])
        painter.drawImage(grid.body, image)

    def _paint_marks(self, painter: QPainter) -> None:
        theme = colours()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for place, pen in (
            (self._hovered, QPen(QColor(theme.muted), 1)),
            (self.current if self.hasFocus() else None, QPen(QColor(theme.accent), 2)),
            *((place, QPen(QColor(theme.text), 2)) for place in self._picked_places()),
        ):
            if place:
                painter.setPen(pen)
                painter.drawRoundedRect(QRectF(self.grid.cell(*place).adjusted(0, 0, -1, -1)), 2, 2)

    def _colour(self, row: int, column: int, paper: str, tint: float) -> QColor:
        colour = colours().good if self.heat.is_right(row, column) else colours().accent
        return QColor(mixed(paper, colour, tint))

    def _rows_in(self, area: QRect) -> range:
        grid = self.grid
        first, last = ((y - grid.top) // grid.cell_height for y in (area.top(), area.bottom()))
        return range(max(first, 0), min(last + 1, grid.rows))

    def _redraw(self, *places: Place | None) -> None:
        for place in filter(None, places):
            self.update(self.grid.cell(*place).adjusted(-3, -3, 3, 3))

    def _move_to(self, place: Place) -> None:
        self._redraw(self.current, place)
        self.current = place
        self.setAccessibleDescription(self.read_out(place))

    def _hover(self, place: Place | None) -> None:
        if place == self._hovered:
            return
        self._redraw(self._hovered, place)
        self._hovered = place
        hand = place and self._host.has_rows
        self.setCursor(Qt.CursorShape.PointingHandCursor if hand else Qt.CursorShape.ArrowCursor)
        if place:
            self._explain(place)
        else:
            QToolTip.hideText()

    def _explain(self, place: Place) -> None:
        corner = self.mapToGlobal(self.grid.cell(*place).bottomRight() + QPoint(2, -8))
        QToolTip.showText(corner, tooltip(self.read_out(place)), self)

    def _picked_places(self) -> list[Place]:
        return [*self._also_picked, self.picked] if self.picked else []

    def _generate(self) -> None:
        picked = self._picked_places()
        places = picked if self.current in picked else [self.current]
        self._host.generate_requested.emit(Pick([self.heat.matrix.selection(*p) for p in places]))

    def set_matrix(self, matrix: Matrix) -> None:
        """Other counts of the same values."""
        self.heat = HeatMap(replace(matrix, figures=self._host.figures))
        self.grid = HeatMapLayout(self.heat, self.font())
        self.setFixedSize(self.grid.size)
        self.setAccessibleDescription(self.read_out(self.current))
        self.update()

    def _show_figures(self) -> None:
        self.heat = HeatMap(replace(self.heat.matrix, figures=self._host.figures))
        self.update()

    def _unpick(self, but: QWidget | None) -> None:
        if but is not self:
            self._redraw(*self._picked_places())
            self.picked = None


def _draw_upwards(painter: QPainter, area: QRect, alignment: int, text: str) -> None:
    painter.save()
    painter.translate(area.bottomLeft())
    painter.rotate(-90)
    painter.drawText(QRect(0, 0, area.height(), area.width()), alignment, text)
    painter.restore()


def is_overview(matrix: Matrix) -> bool:
    """Whether it has so many values that only colours fit."""
    return max(len(matrix.row_values), len(matrix.column_values)) > _LABELLED_UP_TO


class HeatMapLayout:
    """Where the parts of a heat map go, so that it is legible with few values and with many."""

    def __init__(self, heat: HeatMap, font: QFont) -> None:
        matrix = heat.matrix
        self.rows, self.columns = len(matrix.row_values), len(matrix.column_values)
        self.is_overview = is_overview(matrix)
        most = max(self.rows, self.columns)
        self.is_tight = most > _MEDIUM_UP_TO
        self.font = varied(font, 0.86 if self.is_tight else 1)
        self.bold = varied(self.font, bold=True)
        self._measure = QFontMetrics(self.bold)
        self.line = line = self._measure.height()
        self.row_labels = self._labels(
            () if self.is_overview else map(matrix.named, matrix.row_values)
        )
        self.column_labels = self._labels(
            () if self.is_overview else map(matrix.column_named, matrix.column_values)
        )

        if self.is_overview:
            self.cell_width = self.cell_height = max(1, _OVERVIEW_SIDE // most)
            self.left = self.top = line + 8
            self.total_width = 0
            self.is_turned = False
            return
        padding, height = (36, 2) if most <= _ROOMY_UP_TO else (7 if self.is_tight else 8, 1.35)
        figures = [
            *map(cell_text, heat.column_totals),
            # A weighted count may have more digits than its column's total.
            *(cell_text(count) for counts in matrix.counts for count in counts if count % 1),
            "100" if self.is_tight else "88.8%",
        ]
        label_width = self._widest(self.column_labels)
        self.cell_width, self.cell_height = self._widest(figures) + padding, round(line * height)
        self.is_turned = label_width + 10 > max(self.cell_width, 440 // max(self.columns, 1))
        if not self.is_turned:
            self.cell_width = max(self.cell_width, label_width + 10)
        self.left = line + 14 + self._widest([*self.row_labels, _("Total")])
        self.top = line + 6 + (label_width + 4 if self.is_turned else line)
        self.total_width = (
            self._widest([_("Total"), cell_text(tallied(heat.row_totals))]) + padding + 6
        )

    @property
    def body(self) -> QRect:
        return QRect(
            self.left, self.top, self.columns * self.cell_width, self.rows * self.cell_height
        )

    @property
    def size(self) -> QSize:
        totals_height = 0 if self.is_overview else self.line + 6
        return QSize(
            self.body.right() + self.total_width + 3, self.body.bottom() + totals_height + 3
        )

    def cell(self, row: int, column: int) -> QRect:
        """One past the last row or column is the totals'."""
        return QRect(
            self.left + column * self.cell_width,
            self.top + row * self.cell_height,
            self.cell_width if column < self.columns else self.total_width,
            self.cell_height if row < self.rows else self.line + 6,
        )

    def cell_at(self, point: QPoint) -> tuple[int, int] | None:
        if not self.body.contains(point):
            return None
        row = (point.y() - self.top) // self.cell_height
        return row, (point.x() - self.left) // self.cell_width

    def _labels(self, names: Iterable[str]) -> list[str]:
        elide = Qt.TextElideMode.ElideMiddle
        texts = (" ".join(name.split()) for name in names)
        return [self._measure.elidedText(text, elide, _LONGEST_LABEL) for text in texts]

    def _widest(self, texts: list[str]) -> int:
        return max(map(self._measure.horizontalAdvance, texts), default=0)

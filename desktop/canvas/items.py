"""What stands on the canvas. An item knows its id and how it looks, and changes no stream.

They extend Qt's own rectangle and path items and are cached as pixmaps, so that moving or
panning over hundreds of them calls no Python.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import (
    QGraphicsPathItem,
    QGraphicsRectItem,
    QGraphicsSimpleTextItem,
    QStyle,
    QStyleOptionGraphicsItem,
    QWidget,
)

from ponkan.desktop.canvas import badges
from ponkan.desktop.canvas.text import font, tooltip, wrapped
from ponkan.desktop.document import Status
from ponkan.desktop.icons.drawing import EXTENT, blend, look_of, outline, paint_node
from ponkan.desktop.theme import Colours
from ponkan.streams.graph import Link, Placed
from ponkan.streams.language import _

Theme = Callable[[], Colours]
Part = Literal["body", "input", "output", "gem", "state"]
Verdict = Literal["", "accepts", "refuses"]

PORT = EXTENT + 2
LABEL_TOP, LABEL_WIDTH = EXTENT + 2, 136
STICKY_WIDTH = 200
_PORT_REACH = 11
_STATE_AT, _GEM_AT, _PIN_AT = QPointF(24, -25), QPointF(24, 22), QPointF(-24, -25)
_LINE, _SMALL_LINE = 17, 15


@dataclass(frozen=True)
class Face:
    """All that a node shows of the graph."""

    type: str
    label: str
    comment: str
    pinned: bool
    has_input: bool
    has_output: bool

    @classmethod
    def of(cls, node: Placed) -> "Face":
        ports = node.kind.max_inputs != 0, not node.kind.terminal
        return cls(node.type, node.label, node.comment, bool(node.pin), *ports)


class Box(QGraphicsRectItem):
    """What can be selected and moved."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self.selected = False
        self.setPen(Qt.PenStyle.NoPen)

    def covers(self, point: QPointF) -> bool:
        return self.rect().contains(point - self.pos())

    def core(self) -> QRectF:
        """What a rubber band must touch."""
        return self.sceneBoundingRect()

    def describe(self) -> str:
        """For a screen reader."""
        raise NotImplementedError


class NodeItem(Box):
    def __init__(self, id: str, face: Face, theme: Theme) -> None:
        super().__init__(theme)
        self.id = id
        self.status = Status("new")
        self.verdict: Verdict = ""
        self.spin = 0
        self.setZValue(2)
        self.setAcceptHoverEvents(True)
        self.show_face(face)

    @property
    def has_model(self) -> bool:
        return self.status.trained or look_of(self.face.type) == "nugget"

    def show_face(self, face: Face) -> None:
        self.face = face
        self._label = wrapped(face.label, font(13), LABEL_WIDTH - 8, 2)
        self._comment = wrapped(face.comment, font(11), LABEL_WIDTH - 14, 3) if face.comment else []
        self._label_box = _box(self._label, 13, LABEL_TOP, 5, len(self._label) * _LINE + 2)
        height = len(self._comment) * _SMALL_LINE + 8
        self._comment_box = _box(self._comment, 11, self._label_box.bottom() + 3, 7, height)
        bounds = QRectF(-PORT - 9, -EXTENT - 6, 2 * PORT + 18, 2 * EXTENT + 12) | self._label_box
        self.setRect((bounds | self._comment_box).adjusted(-1, 0, 1, 1))
        self._refresh()

    def show_status(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self._refresh()

    def show_verdict(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.update()

    def part_at(self, point: QPointF) -> Part | None:
        point = point - self.pos()
        spots: tuple[tuple[Part, bool, QPointF], ...] = (
            ("output", self.face.has_output, QPointF(PORT, 0)),
            ("input", self.face.has_input, QPointF(-PORT, 0)),
            ("gem", self.status.trained, _GEM_AT),
            ("state", self.status.state != "new", _STATE_AT),
        )
        for part, is_shown, centre in spots:
            if is_shown and max(map(abs, (point - centre).toTuple())) <= _PORT_REACH:
                return part
        areas = self.core().translated(-self.pos()), self._label_box, self._comment_box
        return "body" if any(area.contains(point) for area in areas) else None

    def covers(self, point: QPointF) -> bool:
        return self.part_at(point) is not None

    def core(self) -> QRectF:
        return QRectF(-EXTENT, -EXTENT, 2 * EXTENT, 2 * EXTENT).translated(self.pos())

    def describe(self) -> str:
        return "\n".join(filter(None, [self.face.label, *self._details()]))

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        theme = self.theme()
        if self.selected or self.verdict:
            colour = {"accepts": theme.good, "refuses": theme.error, "": theme.accent}[self.verdict]
            for shade, width in ((QColor(colour), 11), (QColor(theme.canvas), 7)):
                pen = QPen(shade, width, j=Qt.PenJoinStyle.RoundJoin)
                painter.strokePath(outline(look_of(self.face.type)), pen)
        paint_node(painter, self.face.type, theme)
        self._paint_text(painter, theme)
        self._paint_ports(painter, theme, bool(option.state & QStyle.StateFlag.State_MouseOver))
        painter.save()
        painter.translate(_STATE_AT)
        badges.paint_state(painter, self.status, theme, self.spin)
        if self.status.trained:
            painter.translate(_GEM_AT - _STATE_AT)
            badges.paint_gem(painter, theme)
        painter.restore()
        if self.face.pinned:
            painter.translate(_PIN_AT)
            badges.paint_pin(painter, theme)
            painter.translate(-_PIN_AT)

    def _paint_text(self, painter: QPainter, theme: Colours) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.selection if self.selected else theme.canvas))
        painter.drawRoundedRect(self._label_box.adjusted(0, 2, 0, 0), 5, 5)
        if self._comment:
            painter.setBrush(_paper(theme))
            painter.drawRoundedRect(self._comment_box, 5, 5)
        painter.setPen(QColor(theme.text))
        _draw_lines(painter, self._label, 13, self._label_box.adjusted(0, 2, 0, 0), _LINE)
        _draw_lines(painter, self._comment, 11, self._comment_box.adjusted(0, 4, 0, 0), _SMALL_LINE)

    def _paint_ports(self, painter: QPainter, theme: Colours, is_hovered: bool) -> None:
        painter.setPen(QPen(QColor(theme.accent) if is_hovered else line_colour(theme), 1.5))
        painter.setBrush(QColor(theme.canvas))
        if self.face.has_input and is_hovered:
            painter.drawEllipse(QPointF(-PORT, 0), 3.5, 3.5)
        if self.face.has_output:
            radius = 7 if is_hovered else 3.5
            painter.drawEllipse(QPointF(PORT, 0), radius, radius)
            if is_hovered:
                painter.drawLine(QPointF(PORT - 3, 0), QPointF(PORT + 3, 0))
                painter.drawLine(QPointF(PORT, -3), QPointF(PORT, 3))

    def _details(self) -> list[str]:
        status = self.status
        state = _(badges.STATE_NAMES[status.state])
        if status.fraction is not None:
            state += f" · {status.fraction:.0%}"
        if status.rows is not None:
            state += " · " + _("{count:row|rows}", count=status.rows)
        model = _("Trained. Double-click the gem to see the model.") if status.trained else ""
        pin = _("Pinned: it keeps this model whatever changes.") if self.face.pinned else ""
        return [state, status.reason, model, pin, self.face.comment]

    def _refresh(self) -> None:
        self.setToolTip(tooltip(self.face.label, *self._details()))
        self.update()


class StickyItem(Box):
    def __init__(self, index: int, theme: Theme) -> None:
        super().__init__(theme)
        self.index = index
        self.text: str | None = None
        self._lines: list[str] = []

    def show_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self._lines = wrapped(text, font(13), STICKY_WIDTH - 24, 60)
            self.setRect(0, 0, STICKY_WIDTH, len(self._lines) * (_LINE + 1) + 22)
            self.update()

    def describe(self) -> str:
        return self.text or ""

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        theme = self.theme()
        edge = QColor(theme.accent) if self.selected else blend(theme.canvas, theme.gold, 0.5)
        painter.setPen(QPen(edge, 2 if self.selected else 1))
        painter.setBrush(_paper(theme))
        painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 6, 6)
        painter.setPen(QColor(theme.text))
        inner = self.rect().adjusted(12, 11, -12, 0)
        _draw_lines(painter, self._lines, 13, inner, _LINE + 1, Qt.AlignmentFlag.AlignLeft)


class Arrow(QGraphicsPathItem):
    def __init__(self) -> None:
        super().__init__()
        self.setZValue(1)

    def join(self, start: QPointF, end: QPointF) -> None:
        across = end.x() - start.x()
        pull = QPointF(max(across / 2, min(abs(end.y() - start.y()) / 2, 45), -across / 4), 0)
        path = QPainterPath(start)
        path.cubicTo(start + pull, end - pull - QPointF(6, 0), end - QPointF(6, 0))
        path.lineTo(end)
        path.moveTo(end + QPointF(-6, -4.5))
        path.lineTo(end)
        path.lineTo(end + QPointF(-6, 4.5))
        self.setPos(0, 0)
        self.setPath(path)

    def stroke(self, colour: QColor | str, width: float, dashed: bool = False) -> None:
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        cap, join = Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
        self.setPen(QPen(QColor(colour), width, style, cap, join))


class LinkItem(Arrow):
    def __init__(self, link: Link, theme: Theme) -> None:
        super().__init__()
        self.link = link
        self.theme = theme
        self.rows = QGraphicsSimpleTextItem(self)
        self.rows.setFont(font(11))
        self._ends: tuple[QPointF, QPointF] | None = None
        self.light(False)

    def light(self, lit: bool) -> None:
        theme = self.theme()
        self.stroke(theme.accent if lit else line_colour(theme), 2.6 if lit else 1.6)
        self.rows.setBrush(QColor(theme.muted))

    def follow(self, source: QPointF, target: QPointF) -> None:
        if self._ends and self._ends[1] - self._ends[0] == target - source:
            self.setPos(source - self._ends[0])
            return
        self._ends = source, target
        self.join(source + QPointF(PORT + 3, 0), target - QPointF(PORT + 2, 0))
        self._place_rows()

    def show_rows(self, count: int | None) -> None:
        text = "" if count is None else f"{count:,}"
        if text != self.rows.text():
            self.rows.setText(text)
            self.rows.setToolTip(_("{count:row|rows}", count=count or 0))
            self._place_rows()

    def is_near(self, point: QPointF, reach: float) -> bool:
        stroker = QPainterPathStroker()
        stroker.setWidth(2 * reach)
        return stroker.createStroke(self.path()).contains(point - self.pos())

    def _place_rows(self) -> None:
        """Above a level link; else beside its arrowhead, clear of the labels that it passes."""
        if self._ends is None:
            return
        (source, target), size = self._ends, self.rows.boundingRect()
        drop = target.y() - source.y()
        if abs(drop) < 20:
            self.rows.setPos((source + target) / 2 - QPointF(size.width() / 2, size.height() + 3))
        else:
            down = 5 if drop > 0 else -5 - size.height()
            self.rows.setPos(target + QPointF(-PORT - 6 - size.width(), down))


def line_colour(theme: Colours) -> QColor:
    return blend(theme.canvas, theme.muted, 0.72)


def _paper(theme: Colours) -> QColor:
    return blend(theme.surface, theme.gold, 0.17)


def _box(lines: list[str], pixels: int, top: float, padding: float, height: float) -> QRectF:
    if not lines:
        return QRectF()
    half = max(map(QFontMetricsF(font(pixels)).horizontalAdvance, lines)) / 2 + padding
    return QRectF(-half, top, 2 * half, height)


def _draw_lines(
    painter: QPainter,
    lines: list[str],
    pixels: int,
    box: QRectF,
    step: float,
    alignment: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignHCenter,
) -> None:
    painter.setFont(font(pixels))
    flags = alignment | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip
    for index, line in enumerate(lines):
        painter.drawText(
            QRectF(box.left(), box.top() + index * step, box.width(), step), flags, line
        )

"""A decision tree that folds, pans and zooms."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QToolTip, QWidget

from ponkan.desktop.reports.copying import copy_picture
from ponkan.desktop.reports.registry import Host, widget_for
from ponkan.desktop.reports.shapes import paint
from ponkan.desktop.widgets.kit import (
    ENTER_KEYS,
    Paragraph,
    add_command,
    button,
    column,
    panel,
    row,
    tool_button,
    tooltip,
)
from ponkan.desktop.widgets.theme import colours
from ponkan.desktop.worker.client import Job
from ponkan.streams.language import _
from ponkan.streams.reports.tree import BOX_HEIGHT, BOX_WIDTH, Tree

_BOXES_ACROSS = 9
_WORKINGS_WIDTH = 540
_MARGIN, _BELOW = 6, 26
_SHORTEST, _TALLEST = 400, 505
_LEAST_ZOOM, _MOST_ZOOM, _ZOOM_STEP = 0.05, 3.0, 1.25
_CLICK_SLACK = 4


class TreeWidget(QWidget):
    """A `TreeView`. Over it lie its buttons, and the workings of the node that is clicked."""

    def __init__(self, tree: Tree, host: Host) -> None:
        super().__init__()
        self.view = view = TreeView(tree)
        self._host, self.workings = host, QScrollArea(view, widgetResizable=True)
        self.workings.setFrameShape(QFrame.Shape.Box)
        self.workings.setFrameShadow(QFrame.Shadow.Plain)
        self.workings.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.workings.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.workings.hide()
        buttons = row(
            None,
            tool_button(_("Zoom Out"), "zoom_out", lambda: view.zoom(1 / _ZOOM_STEP)),
            tool_button(_("Zoom In"), "zoom_in", lambda: view.zoom(_ZOOM_STEP)),
            tool_button(_("Show It All"), "fit", view.fit),
        )
        view.setLayout(column(buttons, None, margins=(4, 4, 4, 4)))
        hint = Paragraph(_("Click a box to check it, or its question to fold it."), "muted")
        self.setLayout(column(view, hint, spacing=4))
        view.chosen.connect(self._show)
        view.dismissed.connect(self.workings.hide)
        add_command(view, _("Copy"), self.copy, QKeySequence.StandardKey.Copy)

    def copy(self) -> Job:
        """All that is unfolded, in sight or not."""
        return copy_picture(self._host.worker, self.view.tree.drawing(self.view.unfolded))

    def _show(self, at: int) -> None:
        view, generate = self.view, self._host.generate_requested.emit
        tree, branch = view.tree, view.tree.branches[at]
        way = _(" and ").join(tree.way(at)) or _("All rows")
        heading = Paragraph(f"{way} → {branch.answer} · {branch.detail}", "strong")
        buttons = [button(own.title, partial(generate, own)) for own in tree.offers_at(at)]
        parts = [widget_for(own, self._host) for own in tree.workings(at)]
        parts += [Paragraph(tree.method, "muted")] if branch.trials else []
        actions = row(*buttons, None, button(_("Close"), self.workings.hide))
        card = panel(column(heading, actions, *parts, None, spacing=8, margins=(10, 8, 10, 8)))
        self.workings.setWidget(card)
        width = min(_WORKINGS_WIDTH, view.width())
        left = view.width() - width if view.box_of(at).center().x() < view.width() / 2 else 0
        self.workings.setGeometry(left, 0, width, view.height())
        self.workings.show()
        self.workings.raise_()


class TreeView(QWidget):
    """Paints a `Tree`, and lets the mouse or the keyboard fold, move and zoom it."""

    chosen = Signal(int)
    dismissed = Signal()

    def __init__(self, tree: Tree) -> None:
        super().__init__()
        self.tree, self.unfolded, self.current = tree, tree.overview(_BOXES_ACROSS), 0
        self.places = tree.places(self.unfolded)
        self.scale, self._origin = 1.0, QPointF()
        self._is_fitted = True
        self._pressed: QPointF | None = None
        self._is_dragging = False
        self.setFixedHeight(int(min(_TALLEST, max(_SHORTEST, self._extent().height()))))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(tree.title)

    def box_of(self, at: int) -> QRectF:
        """Where a box that shows is in the widget."""
        return self._transform().mapRect(self._box(at))

    def fit(self) -> None:
        extent = self._extent()
        self.scale = min(1.0, self.width() / extent.width(), self.height() / extent.height())
        self._origin = QRectF(self.rect()).center() - extent.center() * self.scale
        self._is_fitted = True
        self.update()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        about = QRectF(self.rect()).center() if about is None else about
        factor = min(_MOST_ZOOM, max(_LEAST_ZOOM, self.scale * factor)) / self.scale
        self.scale *= factor
        self._pan((self._origin - about) * (factor - 1))

    def toggle(self, at: int) -> None:
        """The box stays where it is, unless its children would be out of sight."""
        if not self.tree.children[at]:
            return
        before = self.box_of(at).topLeft()
        self.unfolded ^= {at}
        self.places = self.tree.places(self.unfolded)
        self._pan(before - self.box_of(at).topLeft())
        for child in self.tree.children[at] if at in self.unfolded else ():
            self._reveal(child)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            at = self._at(QPointF(event.pos()))
            QToolTip.showText(
                event.globalPos(), "" if at is None else tooltip(self._told(at)), self
            )
            return True
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_fitted:
            self.fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(_ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())
        else:
            event.ignore()  # the page scrolls

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position() if event.button() == Qt.MouseButton.LeftButton else None
        self._is_dragging = False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None:
            moved = event.position() - self._pressed
            self._is_dragging |= moved.manhattanLength() > _CLICK_SLACK
            if self._is_dragging:
                self._pressed = event.position()
                self._pan(moved)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        at = self._at(event.position())
        if self._pressed is not None and not self._is_dragging:
            self.dismissed.emit()
            if at is not None:
                is_on_question = event.position().y() > self.box_of(at).bottom()
                self._go_to(at)
                if is_on_question:
                    self.toggle(at)
                else:
                    self.chosen.emit(at)
        self._pressed = None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, at = Qt.Key, self.current
        if self.hasFocus():  # and not the workings, whose unused keys come here too
            self.dismissed.emit()
        if event.key() == key.Key_Space:
            self.toggle(at)
        elif event.key() in ENTER_KEYS:
            self.chosen.emit(at)
        elif event.key() == key.Key_Up:
            self._go_to(max(0, self.tree.branches[at].parent))
        elif event.key() == key.Key_Down:
            if at not in self.unfolded:
                self.toggle(at)
            self._go_to(next(iter(self.tree.children[at]), at))
        elif event.key() in (key.Key_Left, key.Key_Right):
            level = [each for each, place in self.places.items() if place[1] == self.places[at][1]]
            place = level.index(at) + (1 if event.key() == key.Key_Right else -1)
            self._go_to(level[min(len(level) - 1, max(0, place))])
        elif event.key() in (key.Key_Plus, key.Key_Equal, key.Key_Minus):
            factor = 1 / _ZOOM_STEP if event.key() == key.Key_Minus else _ZOOM_STEP
            self.zoom(factor, self.box_of(at).center())
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = colours()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.border))
            painter.setBrush(QColor(theme.canvas))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
            painter.setClipRect(self.rect().adjusted(1, 1, -1, -1))
            paint(painter, self.tree.legend(20, columns=1))
            painter.setTransform(self._transform(), combine=True)
            paint(painter, self.tree.links(self.places))
            for at, (x, y) in self.places.items():
                if self.box_of(at).adjusted(-99, 0, 99, 99).intersects(QRectF(self.rect())):
                    edge = "accent" if at == self.current else "border"
                    paint(painter, self.tree.box(at, x, y, at in self.unfolded, edge))

    def _told(self, at: int) -> str:
        """The way to a box, and its answer, in full."""
        branch = self.tree.branches[at]
        return "\n".join([*self.tree.way(at), f"→ {branch.answer} · {branch.detail}"])

    def _go_to(self, at: int) -> None:
        self.current = at
        self.setAccessibleDescription(self._told(at))
        self._reveal(at)

    def _reveal(self, at: int) -> None:
        box = self.box_of(at).adjusted(-_MARGIN, -_MARGIN, _MARGIN, _BELOW)
        across = max(0.0, -box.left()) + min(0.0, self.width() - box.right())
        self._pan(QPointF(across, max(0.0, -box.top()) + min(0.0, self.height() - box.bottom())))

    def _pan(self, by: QPointF) -> None:
        self._origin += by
        self._is_fitted = False
        self.update()

    def _at(self, point: QPointF) -> int | None:
        below = _BELOW * self.scale
        boxes = ((at, self.box_of(at).adjusted(0, 0, 0, below)) for at in self.places)
        return next((at for at, box in boxes if box.contains(point)), None)

    def _box(self, at: int) -> QRectF:
        x, y = self.places[at]
        return QRectF(x - BOX_WIDTH / 2, y, BOX_WIDTH, BOX_HEIGHT)

    def _extent(self) -> QRectF:
        right, bottom = (max(each) for each in zip(*self.places.values(), strict=True))
        whole = QRectF(0, 0, right + BOX_WIDTH / 2, bottom + BOX_HEIGHT + _BELOW)
        return whole.adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)

    def _transform(self) -> QTransform:
        return QTransform(self.scale, 0, 0, self.scale, self._origin.x(), self._origin.y())

"""A slider that moves a model's threshold, with the confusion matrices and costs that follow."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDoubleSpinBox, QSlider, QWidget

from ponkan.desktop.reports.matrix import HeatMapWidget
from ponkan.desktop.reports.registry import Host, widget_for
from ponkan.desktop.reports.table import TableWidget
from ponkan.desktop.widgets.kit import Paragraph, button, column, row, without_mnemonic
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Beside
from ponkan.streams.reports.thresholds import STEPS, Thresholds

_WIDEST_SLIDER = 420


class ThresholdSlider(QWidget):
    """Moves the threshold, over the matrices and the table for where it stands."""

    def __init__(self, thresholds: Thresholds, host: Host) -> None:
        super().__init__()
        best, start = thresholds.best_step(), thresholds.own_step
        best_rows = thresholds.best_rows
        self._thresholds = thresholds = replace(thresholds, sweeps=thresholds.slid)
        # A host of its own, with no rows: no field holds the prediction at this threshold.
        self._host = Host(host.worker, self)
        self._host.figures = host.figures
        self._host.copied.connect(host.copied)
        self._outer = host
        host.figures_changed.connect(self._follow_figures)

        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(STEPS)
        self.slider.setValue(start)
        self.slider.setSingleStep(STEPS // 100)
        self.slider.setPageStep(STEPS // 10)
        self.slider.setMaximumWidth(_WIDEST_SLIDER)
        self.number = QDoubleSpinBox(decimals=3, maximum=1, singleStep=0.01)
        self.number.setKeyboardTracking(False)
        self.number.setValue(start / STEPS)
        for control in self.slider, self.number:
            control.setAccessibleName(_("Threshold"))
        self.default = button(_("The model's own"), lambda: self.slider.setValue(start))
        text = without_mnemonic(_("Cheapest on {rows}", rows=best_rows))
        self.best = button(text, lambda: self.slider.setValue(best))
        text = _("Let the Model Choose") if thresholds.is_learned else _("Use in the Model")
        self.use = button(text, self._use)
        title = Paragraph(_("Threshold"), wrap=False)
        buttons = self.default, self.best, self.use
        controls = row(title, (self.slider, 1000), self.number, *buttons, None, spacing=10)

        self.table = TableWidget(thresholds.table(start))
        self._column = column(
            controls,
            widget_for(Beside(thresholds.matrices(start)), self._host),
            self.table,
            spacing=14,
        )
        self.setLayout(self._column)
        self.use.setVisible(bool(thresholds.model_node))
        self.slider.valueChanged.connect(self._show)
        self.number.valueChanged.connect(lambda value: self.slider.setValue(round(value * STEPS)))

    @property
    def matrices(self) -> list[HeatMapWidget]:
        return list(self.findChildren(HeatMapWidget))

    def _use(self) -> None:
        changes = self._thresholds.changes(self.slider.value())
        self._outer.settings_requested.emit(self._thresholds.model_node, changes)

    def _follow_figures(self) -> None:
        self._host.figures = self._outer.figures
        self._host.figures_changed.emit()

    def _show(self, step: int) -> None:
        self.number.setValue(step / STEPS)
        for widget, matrix in zip(self.matrices, self._thresholds.matrices(step), strict=False):
            widget.set_matrix(matrix)
        old, self.table = self.table, TableWidget(self._thresholds.table(step))
        self._column.replaceWidget(old, self.table)
        old.hide()
        old.deleteLater()
        self.table.show()

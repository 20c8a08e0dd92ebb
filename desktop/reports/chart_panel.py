"""A chart under its title and tools."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QMenu, QToolButton, QVBoxLayout, QWidget

from ponkan.desktop.reports.chart_picking import PickingChart, Tool, tools_for
from ponkan.desktop.reports.parts import add_command, label, tool_button, varied
from ponkan.desktop.reports.registry import Host
from ponkan.streams.language import N_, _
from ponkan.streams.reports.blocks import Chart

_TOOLS = {
    "select": (N_("Pick"), N_("Click or drag to see the rows. Ctrl+click picks more.")),
    "lasso": (N_("Lasso"), N_("Draw round points to see their rows.")),
    "zoom": (N_("Zoom"), N_("Drag a box to zoom in.")),
}
_FORMATS = {"png": N_("Save the chart as PNG…"), "svg": N_("Save the chart as SVG…")}


class ChartPanel(QWidget):
    def __init__(self, chart: Chart, host: Host) -> None:
        super().__init__()
        self._block, self._host = chart, host
        self.chart = PickingChart(chart, host)
        self.setMaximumWidth(self.chart.maximumWidth())
        heading = label(chart.title)
        heading.setFont(varied(heading.font(), bold=True))
        bar = QHBoxLayout()
        bar.setSpacing(2)
        bar.addWidget(heading, 1)
        self.buttons: dict[Tool, QToolButton] = {}
        group, tools = QButtonGroup(self), tools_for(chart, host)
        for tool in tools if len(tools) > 1 else ():
            name, help = _TOOLS[tool]
            button = tool_button(_(name), "", partial(setattr, self.chart, "tool", tool))
            button.setToolTip(_(help))
            button.setCheckable(True)
            button.setChecked(tool == self.chart.tool)
            group.addButton(button)
            bar.addWidget(button)
            self.buttons[tool] = button
        self.save_menu = QMenu(self)
        for extension, name in _FORMATS.items():
            self.save_menu.addAction(
                add_command(self.chart, _(name), partial(self._save, extension))
            )
        for text, icon, clicked in (
            (_("Show all"), "fit", self.chart.show_all),
            (_("Save the chart"), "export", self._offer_formats),
        ):
            button = tool_button(text, icon, clicked)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
            button.setToolTip(text)
            bar.addWidget(button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addLayout(bar)
        layout.addWidget(self.chart)
        layout.addStretch()

    def _offer_formats(self) -> None:
        corner = self.chart.mapToGlobal(self.chart.rect().topRight())
        corner.setX(corner.x() - self.save_menu.sizeHint().width())
        self.save_menu.popup(corner)

    def _save(self, extension: str) -> None:
        self._host.chart_save_requested.emit((self._block, self.chart.limits), extension)

"""Starts Orange as its own command does, and ends once its empty canvas has been drawn."""

import os
import sys

from AnyQt.QtCore import QEvent, QObject, QTimer
from AnyQt.QtWidgets import QGraphicsView
from Orange.canvas import __main__ as orange
from orangecanvas.application.canvasmain import CanvasMainWindow


class Watcher(QObject):
    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            QTimer.singleShot(0, lambda: os._exit(0))
        return False


def show(window, show=CanvasMainWindow.show):
    window.findChild(QGraphicsView).viewport().installEventFilter(Watcher(window))
    show(window)


CanvasMainWindow.show = show
orange.check_for_updates = orange.send_usage_statistics = orange.pull_notifications = lambda: None
sys.exit(orange.main(["orange-canvas", "--no-splash", "--no-welcome"]))

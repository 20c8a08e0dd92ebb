"""The report's offer to move a node that learned from the test rows."""

from dialog_helpers import press
from helpers import chain, targets
from PySide6.QtWidgets import QPushButton

from ponkan.desktop.document import Document
from ponkan.desktop.reports.windows import close_windows, open_report


def test_one_click_moves_the_partition_and_one_undo_moves_it_back(qtbot, worker, data_file):
    fill = ("filler", {"fields": ["visits"], "method": "mean"})
    net = ("neural_net", {"method": "bp", "max_cycles": 2})
    document = Document(
        worker, chain(data_file, targets("left"), fill, "partition", net, "analysis")
    )
    drawn = document.graph
    with qtbot.waitSignal(document.run().done, timeout=120_000):
        pass
    window = open_report(document, document.outputs["analysis"], None)
    qtbot.waitUntil(lambda: not window.view.host.unbuilt)
    press(next(b for b in window.findChildren(QPushButton) if "Below the Partition" in b.text()))
    assert document.graph.order()[2:5] == ["partition", "filler", "neural_net"]
    document.history.undo()
    assert document.graph == drawn
    close_windows(document)

from dialog_helpers import press
from helpers import chain, targets
from PySide6.QtCore import Qt

from ponkan.desktop.document import Document
from ponkan.desktop.reports.thresholds import ThresholdSlider
from ponkan.desktop.reports.windows import close_windows, open_report
from ponkan.streams import Stream


def test_the_slider_moves_the_matrices_and_their_cost(qtbot, worker, data_file):
    net = ("neural_net", {"method": "bp", "max_cycles": 4})
    evaluation = ("evaluation", {"charts": [], "miss_cost": 9})
    document = Document(worker, chain(data_file, targets("left"), "partition", net, evaluation))
    with qtbot.waitSignal(document.run().done, timeout=120_000):
        pass
    output = document.outputs["evaluation"]
    window = open_report(document, output, None)
    qtbot.waitUntil(lambda: not window.view.host.unbuilt)
    slider = window.findChild(ThresholdSlider)
    qtbot.waitUntil(lambda: len(slider.matrices) == 2)
    figures = Stream(document.graph).run()["evaluation"]["thresholds"]

    def shown():
        return [widget.heat.matrix.counts for widget in slider.matrices]

    assert shown() == [each["matrix"] for each in figures[:2]]
    press(slider.best)
    assert shown() == [each["matrix"] for each in figures[2:]]
    assert slider.number.value() == figures[2]["threshold"] < 0.5
    qtbot.keyClick(slider.slider, Qt.Key.Key_End)
    (_cleared, alarms), (missed, found) = shown()[1]
    assert alarms == found == 0
    assert slider.table.model().index(1, 1).data() == str(9 * missed)
    close_windows(document)

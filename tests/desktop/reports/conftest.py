import pytest
from helpers import chain, customers, targets
from PySide6.QtWidgets import QApplication

from ponkan.desktop.document import Document
from ponkan.desktop.reports.windows import close_windows, open_report


@pytest.fixture
def data_file(tmp_path):
    customers().to_csv(tmp_path / "customers.csv", index=False)
    return tmp_path / "customers.csv"


@pytest.fixture
def document(qtbot, worker, data_file):
    """The five-node stream, after a run. Its net is poorly trained, so that it makes mistakes."""
    net = ("neural_net", {"method": "bp", "max_cycles": 4})
    document = Document(worker, chain(data_file, targets("plan"), "partition", net, "analysis"))
    with qtbot.waitSignal(document.run().done, timeout=120_000):
        pass
    QApplication.clipboard().clear()
    yield document
    close_windows(document)


@pytest.fixture
def window(qtbot, document):
    window = open_report(document, document.outputs["analysis"], None)
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.waitUntil(lambda: not window.view.host.unbuilt)
    qtbot.wait(20)
    return window

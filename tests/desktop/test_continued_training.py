from helpers import chain, customers, targets

from ponkan.desktop.document import Document


def test_the_worker_goes_on_from_the_model_that_the_window_holds(qtbot, worker, tmp_path):
    customers().to_csv(tmp_path / "data.csv", index=False)
    net = ("neural_net", {"method": "bp", "max_cycles": 3})
    stream = chain(tmp_path / "data.csv", targets("left"), net)
    stream.run()
    stream.set("neural_net", continue_training=True)
    document = Document(worker, stream)
    document.run()
    qtbot.waitUntil(lambda: "neural_net" in document.results, timeout=60_000)
    said = [note.text for note in document.results["neural_net"].notes]
    assert "Went on from the last model, and kept its codings." in said
    document.close()

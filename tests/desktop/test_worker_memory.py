from operator import attrgetter

from helpers import chain, customers, targets

from ponkan.desktop.document import Document


def trained(qtbot, worker, data, target):
    net = ("neural_net", {"method": "bp", "max_cycles": 3})
    document = Document(worker, chain(data, targets(target), net))
    document.run()
    qtbot.waitUntil(lambda: "neural_net" in document.results, timeout=60_000)
    return document


def test_closing_a_stream_frees_its_models_and_others_keep_theirs(qtbot, worker, tmp_path):
    customers().to_csv(tmp_path / "data.csv", index=False)
    closed, kept = (trained(qtbot, worker, tmp_path / "data.csv", t) for t in ("left", "plan"))
    closed.close()

    kept.results.clear()
    kept.run()
    qtbot.waitUntil(lambda: "neural_net" in kept.results, timeout=60_000)
    assert not kept.results["neural_net"].error

    # `attrgetter` travels to the worker, where a test's own function would not.
    with qtbot.waitSignal(worker.submit(attrgetter("store.states")).done, timeout=60_000) as held:
        pass
    assert {key for key, _digest in held.args[0]} == set(kept.stream.memory.fitted)
    kept.close()

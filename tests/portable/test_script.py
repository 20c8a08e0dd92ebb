"""The export command, and streams as scripts."""

import runpy

import pandas as pd
import pytest
from conformance.cases import stream_with
from helpers import chain, customers, targets
from typer.testing import CliRunner

from ponkan.streams.cli.commands import app
from ponkan.streams.errors import StreamError


def ponkan(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_command_writes_a_script_that_moves_with_its_data(tmp_path, capsys):
    (folder := tmp_path / "first").mkdir()
    customers(90).to_csv(folder / "it's 数据.csv", index=False)
    select = ("select", {"condition": "age > '$P-least' and region /= \"nowhere\""})
    net = ("neural_net", {"method": "bp", "max_cycles": 3})
    stream = chain(folder / "it's 数据.csv", select, targets("left"), "partition", net, "analysis")
    stream.set_parameter("least", 25)
    stream.graph = stream.graph.with_node(stream.graph["select"].but(comment="one\rraise Exit"))
    expected = stream.run()
    stream.save(folder / "s.ponkan")
    assert ponkan("export", folder / "s.ponkan", "--script", "-o", folder / "s.py").exit_code == 0
    folder = folder.rename(tmp_path / "second")
    made = runpy.run_path(folder / "s.py", run_name="__main__")
    pd.testing.assert_frame_equal(made["results"]["neural_net"], expected["neural_net"])
    assert str(expected["analysis"]) in capsys.readouterr().out
    assert len((folder / "s.py").read_text("utf-8").splitlines()) < 30

    (folder / "it's 数据.csv").unlink()
    told = ponkan("export", folder / "s.ponkan", "-o", folder / "net.pmml", "--node", "neural_net")
    assert "expects the fields age" in told.stderr
    assert "<NeuralNetwork" in (folder / "net.pmml").read_text("utf-8")


@pytest.mark.parametrize("kind", ["merge", "aggregate", "sort", "nugget", "database", "export"])
def test_a_script_builds_the_same_stream(kind, tmp_path):
    stream = stream_with(kind, tmp_path)
    stream.export(tmp_path / "scripts" / "s.py", script=True)
    built = runpy.run_path(tmp_path / "scripts" / "s.py")["stream"]
    assert built.graph.inputs("it") == stream.graph.inputs("it")
    for id, node in stream.graph.nodes.items():
        assert built.graph[id].settings.model_dump() == node.settings.model_dump()


def test_a_frame_in_memory_cannot_be_a_script(tmp_path):
    with pytest.raises(StreamError, match="not in a file"):
        chain(customers(9)).export(tmp_path / "s.py", script=True)

"""Scoring files, from Python and from the command line."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import notes, targets, write_lines
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scoring_helpers import ADDED, NET, table, trained

from ponkan.streams import Stream, StreamError
from ponkan.streams.io import delimited, parquet


@pytest.fixture
def saved(tmp_path):
    """A trained stream whose training file is gone."""
    table().assign(id=range(200)).to_csv(tmp_path / "old.csv", index=False)
    trained(tmp_path / "old.csv").save(tmp_path / "a.ponkan")
    (tmp_path / "old.csv").unlink()
    return tmp_path / "a.ponkan"


def test_every_column_comes_out_as_it_went_in(ponkan, saved):
    lines = "编号;REGION;id;visits;left;age / 007;east;A1;2.5;?;30 / 008;拉萨;2;1;;41.5"
    write_lines(Path("new.csv"), lines + " / 009;北方地区;3;1;不知道;20", "gbk")
    done = ponkan("score", saved, "new.csv", "-o", "out.csv")
    assert "Read 3 rows and scored 3" in done.out and "unseen in training" in done.err
    out = pd.read_csv("out.csv", dtype=str)
    assert list(out)[-2:] == ADDED
    assert_frame_equal(out.iloc[:, :-2], pd.read_csv("new.csv", sep=";", encoding="gbk", dtype=str))


@pytest.mark.parametrize("ending", ["parquet", "xlsx", "jsonl", "tsv"])
def test_other_formats_give_the_same(saved, tmp_path, ending):
    stream, new = Stream.load(saved), table(30, seed=2).assign(day=pd.Timestamp("2026-03-01"))
    path = tmp_path / f"new.{ending}"
    write = {
        "parquet": new.to_parquet,
        "xlsx": lambda path: new.to_excel(path, index=False),
        "jsonl": lambda path: new.astype({"day": str}).to_json(path, orient="records", lines=True),
        "tsv": lambda path: new.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    }
    write[ending](path)
    assert_frame_equal(stream.score(path).frame, stream.score(new).frame, check_dtype=False)


def test_a_stream_trained_from_sqlite_scores_a_file_as_one_trained_in_memory(ponkan, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        table().to_sql("customers", connection, index=False)
    stream = Stream()
    last = stream.add("database", path=tmp_path / "old.db", table="customers")
    for kind, chosen in (targets("left"), ("partition", {}), NET):
        last = stream.add(kind, after=last, **chosen)
    stream.run()
    stream.save(tmp_path / "a.ponkan")
    (tmp_path / "old.db").unlink()
    new = table(40, seed=2).drop(columns="left")
    new.to_csv("new.csv", index=False)
    ponkan("score", tmp_path / "a.ponkan", "new.csv", "-o", "out.csv")
    expected = trained(table()).score(new).frame
    assert expected["$NC-left"].nunique() > 10
    assert_frame_equal(pd.read_csv("out.csv"), expected, check_dtype=False, rtol=1e-12)


def test_a_layout_set_by_hand_yields_to_the_new_files_own(tmp_path):
    data = table().replace({"east": "东部"})
    data.to_csv(tmp_path / "old.csv", sep=";", index=False, encoding="gbk")
    stream = trained(tmp_path / "old.csv")
    stream.set("source", separator=";", encoding="gb18030")
    ran = stream.run()["neural_net"]
    data.to_csv(tmp_path / "new.csv", index=False)
    assert_frame_equal(stream.score(tmp_path / "new.csv").frame[ADDED], ran[ADDED])


def test_text_stays_text_in_a_spreadsheet(ponkan, saved):
    write_lines(Path("new.csv"), "age,visits,region,remark / 30,1,east,=A1")
    assert "write .xlsx or .parquet" in ponkan("score", saved, "new.csv", "-o", "out.csv").err
    assert pd.read_csv("out.csv")["remark"][0] == "'=A1"


def test_json_and_a_file_with_no_rows(ponkan, saved):
    write_lines(Path("new.csv"), "age,visits,region")
    printed = json.loads(ponkan("score", saved, "new.csv", "-o", "out.parquet", "--json").out)
    assert printed["results"]["neural_net"]["rows_out"] == 0
    assert "has no rows" in printed["notes"][0]["text"]
    assert list(pd.read_parquet("out.parquet")) == ["age", "visits", "region", *ADDED]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("new.csv -o new.csv", "is not replaced"),
        ("new.csv -o .", "is not replaced"),
        ("new.csv -o old.csv", "is not replaced"),
        ("new.csv -o out.doc", "gives no format"),
        ("gone.csv -o out.csv", "no file"),
        ("new.csv new.csv -o out.csv", "given twice"),
        (
            "short.csv -o out.csv",
            "short.csv: The data lacks fields that scoring needs: age, region",
        ),
        ("new.csv short.csv -o out.csv", "short.csv: The data lacks"),
        ("new.csv -o out.csv --node type", "No model"),
        ("new.csv -o out.csv --source type", "--source"),
        ("new.csv -o out.csv --param x=1", "no parameter"),
    ],
)
def test_a_refusal_changes_no_file(ponkan, saved, arguments, message):
    table().to_csv("new.csv", index=False)
    write_lines(Path("short.csv"), "visits,left / 1,no")
    Path("out.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = ponkan("score", saved, *arguments.split())
    assert done.code == 1 and message in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_several_files_go_to_one_file_or_to_a_folder(ponkan, saved):
    table(5, seed=1).assign(code=1).to_csv("a.csv", index=False)
    table(7, seed=2).assign(code="x").iloc[:, ::-1].to_parquet("b.parquet")
    assert "Read 12 rows" in ponkan("score", saved, "a.csv", "b.parquet", "-o", "all.parquet").out
    assert ponkan("score", saved, "a.csv", "b.parquet", "-o", "each/").code == 0
    each = pd.concat(
        [pd.read_csv("each/a.csv", dtype={"code": str}), pd.read_parquet("each/b.parquet")]
    )
    assert_frame_equal(pd.read_parquet("all.parquet"), each.reset_index(drop=True))
    assert len(list(Path("each").iterdir())) == 2
    empty = [write_lines(Path(name), "age,visits,region") for name in ("c.csv", "d.csv")]
    assert "Read 0 rows" in ponkan("score", saved, *empty, "-o", "none.csv").out


@pytest.fixture(scope="module")
def streams():
    checked = targets("left")
    checked[1]["fields"]["visits"] = {"check": "warn"}
    above = [
        ("select", {"condition": "age > 25"}),
        (
            "filler",
            {
                "fields": ["age"],
                "replace": "condition",
                "condition": "age > 70",
                "method": "median",
            },
        ),
        ("derive", {"name": "rate", "formula": "visits / age"}),
        ("binning", {"fields": ["visits"]}),
    ]
    merged = Stream()
    rents = pd.DataFrame({"region": ["north", "south", "east"], "rent": [5.5, 7.5, 9.5]})
    sources = [merged.add("frame", id="source", data=table()), merged.add("frame", data=rents)]
    last = merged.add("merge", after=sources, keys=["region"])
    for kind, chosen in (targets("left"), NET):
        last = merged.add(kind, after=last, **chosen)
    merged.run()
    in_order = ("derive", {"name": "before", "formula": "@OFFSET(visits, 1)"})
    return [trained(table(), *above, typed=checked), merged, trained(table(), in_order)]


@settings(max_examples=12, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(
    seed=st.integers(0, 1000),
    which=st.integers(0, 2),
    size=st.integers(600, 1500),
    late=st.sampled_from(["7", "7.5", "007", "x", ""]),
    ending=st.sampled_from(["csv", "parquet"]),
)
def test_chunked_equals_whole(streams, tmp_path_factory, seed, which, size, late, ending):
    random, new = np.random.default_rng(seed), table(90, seed).astype({"age": object})
    new = new.mask(random.random(new.shape) < 0.1)
    new.loc[random.integers(90, size=4), "region"] = "west"
    new.loc[80, "age"] = 30.5 if seed % 2 else 30
    new["id"] = [*map(str, range(89)), late]
    new["late"] = [*[None] * 89, late]
    path = tmp_path_factory.mktemp("chunks") / f"new.{ending}"
    new.to_csv(path, index=False) if ending == "csv" else new.to_parquet(path)
    whole = streams[which].score(path, source="source")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", size)
        patch.setattr(parquet, "CELLS_AT_ONCE", size // 5)
        chunked = streams[which].score(path, source="source")
        streams[which].score(path, path.with_name("out.parquet"), source="source")
    assert_frame_equal(chunked.frame, whole.frame, rtol=1e-12)
    written = pd.read_parquet(path.with_name("out.parquet"))
    assert_frame_equal(written.astype(whole.frame.dtypes), whole.frame, rtol=1e-12)
    assert chunked.receipt.data == whole.receipt.data
    told = [
        sorted(line.split("such as")[0] for line in notes(s).split("\n")) for s in (chunked, whole)
    ]
    assert told[0] == told[1]


def test_notes_are_of_the_file_and_not_of_its_chunks(tmp_path, monkeypatch):
    rents = pd.DataFrame({"region": ["north", "south", "east", "west", None], "rent": range(5)})
    stream = Stream()
    stream.add("frame", id="people", data=table())
    stream.add("frame", id="rents", data=rents)
    stream.add("merge", after=["people", "rents"], keys=["region"])
    stream.add("select", after="merge", condition="age > 30")
    stream.add("type", after="select", **targets("left")[1])
    stream.run(stream.add("neural_net", after="type", **NET[1]))
    new = table().sort_values("age", ignore_index=True)
    new.loc[[3, 150], "region"] = None
    new.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    said = notes(stream.score(tmp_path / "new.csv", source="people"))
    assert "A key is missing in 2 rows." in said
    assert "leaves none" not in said and "matched nothing" not in said


def test_an_abort_names_the_row_of_the_file(tmp_path, monkeypatch):
    checked = targets("left")
    checked[1]["fields"]["age"] = {"check": "abort"}
    stream, new = trained(table(), typed=checked), table()
    new.loc[150, "age"] = 500
    new.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    with pytest.raises(StreamError, match="Row 151 "):
        stream.score(tmp_path / "new.csv", tmp_path / "out.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM"])
def test_an_interrupted_run_leaves_the_earlier_file_and_no_other(saved, tmp_path, how):
    header, rows = table(1000).to_csv(index=False).split("\n", 1)
    (tmp_path / "new.csv").write_text(f"{header}\n{rows * 2000}")
    (out := tmp_path / "out" / "scored.jsonl").parent.mkdir()
    out.write_text("earlier")
    command = [sys.executable, "-m", "ponkan.desktop.command", "score", saved, "new.csv", "-o", out]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and sum(p.stat().st_size for p in out.parent.iterdir()) < 100:
            time.sleep(0.02)
        process.send_signal(getattr(signal, how))
        assert "Traceback" not in process.communicate()[1] and process.returncode
    assert list(out.parent.iterdir()) == [out] and out.read_text() == "earlier"


def test_a_table_whose_values_are_all_unseen_is_shown_one_of_them(saved):
    padded = table().assign(region=lambda rows: " " + rows["region"])
    with pytest.raises(StreamError, match="For example, region has “ east”"):
        Stream.load(saved).score(padded)

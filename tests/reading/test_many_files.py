"""A Source that takes a folder or a pattern."""

import pandas as pd
import pytest
from helpers import chain, notes, output, write_lines

from ponkan.streams import Stream, StreamError
from ponkan.streams.io.file_table import preview


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "sales [2024]").mkdir()
    write_lines(folder / "week 2.csv", "amount,城市 / 1,北京 / 2,天津")
    for name in ("_SUCCESS", ".hidden.csv", "~$week 2.csv", "notes.docx"):
        write_lines(folder / name, "no table")
    write_lines(folder / "week 10.csv", "城市;Amount / 上海市浦东新区;2.5", "gb18030")
    return folder


@pytest.mark.parametrize("pattern", ["", "week *.csv", "../*/week*", "../**/w*.csv"])
@pytest.mark.parametrize("rows", [None, 1])
def test_like_files_are_one_table_in_the_order_of_their_names(folder, pattern, rows, in_batches):
    if rows:
        in_batches(rows)
    stream = chain(folder / pattern)
    results = stream.run()
    wanted = {"amount": [1, 2, 2.5], "城市": ["北京", "天津", "上海市浦东新区"]}
    assert results["source"].to_dict("list") == wanted
    assert "Read 2 files" in notes(results)
    assert len(preview(stream.graph["source"].settings).data) == 2


def test_a_saved_stream_notices_a_new_file(folder):
    stream = chain(folder / "*.csv")
    stream.run()
    stream.save(folder / "a.ponkan")
    write_lines(folder / "week 11.csv", "amount,城市 / 7,广州")
    assert Stream.load(folder / "a.ponkan").run()["source"].amount.tolist() == [1, 2, 2.5, 7]


def test_declared_types_are_widened(tmp_path):
    pd.DataFrame({"a": [1], "b": [None]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"a": [0.5], "b": [7]}).to_parquet(tmp_path / "2.parquet")
    assert output(tmp_path).fillna(0).to_dict("list") == {"a": [1, 0.5], "b": [0, 7]}


def test_files_with_different_decimal_marks_are_not_read_by_one(tmp_path):
    write_lines(tmp_path / "1.csv", "kg;n / 7;1 / 8;2")
    write_lines(tmp_path / "3.csv", "kg,n / 1.125,3 / 2.5,4")
    assert output(tmp_path)["kg"].tolist() == [7, 8, 1.125, 2.5]
    write_lines(tmp_path / "2.csv", "kg;n / 1,5;5 / 2,25;6")
    with pytest.raises(StreamError, match=r"3\.csv.*decimal mark differ.*Append"):
        output(tmp_path)


def test_what_is_not_alike_or_not_there_is_refused(folder):
    with pytest.raises(StreamError, match="No data file is found"):
        output(folder / "*.tsv")
    write_lines(folder / "week 3.csv", "amount,town / 1,x")
    with pytest.raises(StreamError, match=r"week 3.csv: Its columns differ.*town, 城市"):
        output(folder)


def test_a_file_that_exists_is_no_pattern(folder):
    try:
        write_lines(folder / "week ?.csv", "own / 1")
    except OSError:
        pytest.skip("this system allows no such name")
    assert list(output(folder / "week ?.csv")) == ["own"]


@pytest.mark.parametrize("pattern", ["", "week*.csv"])
@pytest.mark.parametrize("name", ["week 2.csv", "week totals.csv"])
def test_nothing_is_exported_to_where_it_is_read(folder, pattern, name):
    with pytest.raises(StreamError, match="The stream reads"):
        chain(folder / pattern, ("export", {"path": folder / name})).run()
    chain(folder / pattern, ("export", {"path": folder / "out" / name})).run()

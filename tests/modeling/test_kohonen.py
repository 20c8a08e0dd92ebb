import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, notes, output, targets
from modeling.test_neural_net import Watching

from ponkan.nodes.modeling.nugget import nugget_settings
from ponkan.streams.errors import Cancelled, StreamError
from ponkan.streams.reports.blocks import Chart, Table, walk
from ponkan.streams.reports.html import as_page

ADDED = ["$KX-Kohonen", "$KY-Kohonen", "$KXY-Kohonen"]


def two_groups():
    random = np.random.default_rng(0)
    high = np.arange(200) % 2
    return pd.DataFrame(
        {
            "size": random.normal(100 + 900 * high, 20),
            "colour": np.where(high, "red", "blue"),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(high * 400, "D"),
        }
    )


def test_groups_land_apart_and_the_three_views_show_it():
    stream = chain(two_groups(), ("kohonen", {"width": 7, "height": 3}))
    rows = stream.run()["kohonen"]
    assert list(rows)[3:] == ADDED
    x, y, both = (rows[name] for name in ADDED)
    assert both.tolist() == [f"X={a}, Y={b}" for a, b in zip(x, y, strict=True)]
    assert rows.groupby(ADDED[2])["colour"].nunique().max() == 1

    report = stream.describe("kohonen")
    charts = [block.series[0] for block in walk(report.blocks) if isinstance(block, Chart)]
    counts, borders = (
        dict(zip(zip(heat.x, heat.y, strict=True), heat.z, strict=True)) for heat in charts[:2]
    )
    assert {unit: n for unit, n in counts.items() if n} == dict(rows.groupby(ADDED[:2]).size())
    assert counts[max(borders, key=borders.get)] == 0
    profiles = next(block for block in walk(report.blocks) if isinstance(block, Table))
    for *unit, count, size, colour, day in (profiles.rows[0], profiles.rows[-1]):
        members = rows[(x == unit[0]) & (y == unit[1])]
        assert (count, colour) == (len(members), members["colour"].iloc[0])
        assert size == pytest.approx(members["size"].mean(), abs=30)
        assert day.startswith(str(members["day"].iloc[0].year))
    assert "U-matrix" in as_page("page", [report])


def test_every_unit_of_a_tiny_map_is_used():
    assert output(customers(), ("kohonen", {"width": 2, "height": 2}))[ADDED[2]].nunique() == 4


def test_targets_and_an_earlier_maps_fields_are_no_inputs():
    stream = chain(customers(), targets("left"), "kohonen", "kohonen")
    rows = stream.run()["kohonen2"]
    assert list(rows)[9:] == ["$KX1-Kohonen", "$KY1-Kohonen", "$KXY1-Kohonen"]
    assert rows["$KXY1-Kohonen"].equals(rows["$KXY-Kohonen"])
    assert "left" not in [coder["name"] for coder in stream.describe("kohonen2")["inputs"]]


def test_a_nugget_places_new_rows_with_missing_and_unseen_values():
    stream = chain(customers(), "kohonen")
    before = stream.run()["kohonen"]
    copy = ("nugget", nugget_settings(stream.graph["kohonen"], stream.plan()["kohonen"]))
    pd.testing.assert_frame_equal(output(customers(), copy), before)
    results = chain(customers(5).assign(region="abroad", visits=np.nan), copy).run()
    assert results["nugget"][ADDED].notna().all(axis=None)
    assert "unseen in training" in notes(results, "warning")
    with pytest.raises(StreamError, match="do not reach it: age"):
        output(customers().drop(columns="age"), copy)


def test_two_rows_of_one_field_make_a_map_but_one_unit_does_not():
    data = pd.DataFrame({"x": [1.5, 7]})
    assert output(data, "kohonen")["$KXY-Kohonen"].nunique() == 2
    with pytest.raises(StreamError, match="at least two units"):
        output(data, ("kohonen", {"width": 1, "height": 1}))


def test_training_can_be_ended_or_cancelled():
    stream = chain(customers(3000), ("kohonen", {"phase2_cycles": 100_000}))
    with pytest.raises(Cancelled):
        stream.run(monitor=Watching("cancelled"))
    assert "stopped by hand" in notes(stream.run(monitor=Watching("enough")), "warning")

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, output, shared
from matplotlib.cbook import boxplot_stats
from matplotlib.path import Path
from PIL import Image

from ponkan.desktop.worker.store import TableStore
from ponkan.nodes.algorithms.exploring.generating import pick_offers
from ponkan.streams.errors import StreamError
from ponkan.streams.reports.axes import lasso, rectangle
from ponkan.streams.reports.blocks import Chart, walk
from ponkan.streams.reports.chart_points import outline_of
from ponkan.streams.reports.charts import picture_of
from ponkan.streams.reports.offers import Pick

GRAPHS = ["distribution", "histogram", "plot", "box_plot", "multiplot", "web"]
BLANKS = ("type", {"fields": {"age": {"blanks": [30]}, "region": {"blanks": ["east"]}}})


def messy():
    table = customers()
    table.loc[::11, ["visits", "region"]] = None
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300) * 7, "h")
    table["$N-城市"] = [f'很长的"名称"$a$ {at % 40}' for at in range(300)]
    return table.assign(row=range(300))


def generated(pick, offer=0):
    stream = chain(messy(), BLANKS)
    stream.run()
    made = pick_offers(pick, stream.plan()["type"].schema)[offer]
    added = stream.add(made.type_id, after="type", **made.settings)
    return stream.run()[added]


def chart_of(kind, **settings):
    return output(messy(), BLANKS, (kind, settings)).blocks[0]


def test_the_drug_study():
    report = output(shared("tables/drug1n.csv"), "distribution")
    assert (report["field"], report["counts"]) == ("Drug", [91, 54, 23, 16, 16])
    assert "Chosen for you: Drug" in repr(report)
    assert "45.5%" in repr(report)


def test_figures_agree_with_other_libraries():
    table = customers()
    bins = output(table, ("histogram", {"field": "spend"}))
    assert bins["counts"] == np.histogram(table.spend, bins["edges"])[0].tolist()
    for box in output(table, ("box_plot", {"field": "visits", "by": "plan"}))["boxes"]:
        (stats,) = boxplot_stats(table.visits[table.plan == box["group"]].to_numpy())
        wanted = [stats["q1"], stats["med"], stats["q3"], len(stats["fliers"])]
        assert [box["q1"], box["median"], box["q3"], box["outliers"]] == pytest.approx(wanted)
    links = output(table, ("web", {"fields": ["plan", "left"]}))["links"]
    found = {tuple(link["values"].values()): link["count"] for link in links}
    assert found == table.groupby(["plan", "left"]).size().to_dict()
    plot = output(table, ("plot", {"x": "age", "y": "spend"}))
    assert plot["correlation"] == pytest.approx(table.age.corr(table.spend))


@pytest.mark.parametrize("kind", GRAPHS)
def test_empty_data_and_awkward_colours(kind):
    assert "no rows to draw" in repr(output(customers().head(0), kind))
    for colour in ("$N-城市", "visits"):
        assert b"<svg" in picture_of(chart_of(kind, colour=colour))


def test_text_is_refused_where_a_number_is_needed():
    with pytest.raises(StreamError, match="Distribution can show it"):
        output(customers(), ("histogram", {"field": "plan"}))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("distribution", {"field": "region", "colour": "age"}),
        ("distribution", {"field": "$N-城市", "most": 4}),
        ("histogram", {"field": "age"}),
        ("histogram", {"field": "day"}),
        ("web", {"fields": ["region", "left"]}),
    ],
)
def test_each_shape_selects_as_many_rows_as_it_shows(kind, settings):
    for series in chart_of(kind, **settings).series:
        for at in {0, len(series.tests) - 1} if series.tests else ():
            count = series.tips[at].splitlines()[-1].split()[0]
            assert len(generated(Pick([series.tests[at]]))) == int(count)


def test_a_rectangle_and_a_lasso_select_exactly_the_points_within():
    table, chart = messy(), chart_of("plot", x="age", y="visits")
    pick, _outline = rectangle(chart.x_axis, chart.y_axis, (24.5, 50.5, 2, 8), (0, 99, 0, 99))
    within = table.age.between(25, 50) & table.visits.between(2, 8) & (table.age != 30)
    assert generated(pick).row.tolist() == table.row[within].tolist()
    assert generated(pick, 1).row.tolist() == table.row[~within].tolist()
    assert (generated(pick, 2).Selected == "T").tolist() == within.tolist()

    corners = [(20.3, -1.1), (70.7, 1.3), (45.1, 5.2), (75.9, 14.7), (22.2, 11.9)]
    pick, outline = lasso(chart.x_axis, chart.y_axis, corners)
    within = Path(outline).contains_points(table[["age", "visits"]]) & (table.age != 30)
    assert 50 < within.sum() < 250
    assert generated(pick).row.tolist() == table.row[within].tolist()


def test_a_band_takes_whole_bins():
    table, chart = messy(), chart_of("histogram", field="visits")
    edges = chart.x_axis.edges
    band = (edges[1] + 0.1, edges[2] + 0.1, 0, 1)
    pick, _outline = rectangle(chart.x_axis, chart.y_axis, band, band)
    within = table.visits.between(edges[1], edges[3], "left")
    assert generated(pick).row.tolist() == table.row[within].tolist()


def test_a_distribution_offers_to_balance():
    offer = output(customers(), ("distribution", {"field": "plan"})).blocks[0].offers[1]
    counts = output(customers(), (offer.type_id, offer.settings)).plan.value_counts()
    assert set(counts) == {customers().plan.value_counts().min()}


def test_a_lone_point_among_many_is_drawn_and_the_many_stay_in_the_worker():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 2)), columns=["x", "y"])
    table.iloc[5] = 100
    report = output(table, ("plot", {"x": "x", "y": "y"}))
    pixels = np.asarray(Image.open(io.BytesIO(picture_of(report.blocks[0], "png"))), int)
    blue = pixels[..., 2] - pixels[..., 0] > 60
    assert blue[:150, -150:].any()
    assert not blue[:150, :-150].any()
    store = TableStore()
    sent = store.portable(report)
    assert len(pickle.dumps(sent)) < 5000
    assert len(store.restored(sent).blocks[0].series[0].x) == 100_000


def test_a_long_line_keeps_its_spikes():
    x, y = np.arange(100_000.0), np.random.default_rng(0).random(100_000)
    y[[777, 50_001]] = 9, -9
    kept, _heights = outline_of(x, y, (0, 100_000, -9, 9))
    assert len(kept) < 5000
    assert {777, 50_001} <= set(kept)
    assert set(range(701, 800)) <= set(outline_of(x, y, (700, 800, -9, 9))[0])


@pytest.mark.parametrize("colour", ["", "region", "left", "age"])
def test_boxes_share_out_the_rows_drawn_and_each_selects_its_own(colour):
    chart, picked = chart_of("box_plot", field="visits", by="region", colour=colour), []
    boxes = [series for series in chart.series if series.kind == "boxes"]
    for box in boxes if len(boxes) < 10 else boxes[:: len(boxes) // 4]:
        rows = generated(Pick(box.tests))
        assert f"\n{len(rows)} row" in box.tips[0]
        assert [*box.y, *box.y_end] == pytest.approx(rows.visits.quantile([0.25, 0.75]).tolist())
        picked += rows.row.tolist()
    if len(boxes) < 10:
        assert sorted(picked) == messy().dropna(subset="visits").row.tolist()


def test_a_rectangle_on_a_box_plot_takes_whole_groups_within_its_heights():
    table, chart = messy(), chart_of("box_plot", field="age", by="plan")
    pick, _outline = rectangle(chart.x_axis, chart.y_axis, (0.7, 1.8, 24.5, 40.5), (-1, 3, 0, 99))
    within = table.plan.isin(chart.x_axis.names[1:]) & table.age.between(25, 40) & (table.age != 30)
    assert generated(pick).row.tolist() == table.row[within].tolist() != []

    alone = chart_of("box_plot", field="age")
    pick, _outline = rectangle(alone.x_axis, alone.y_axis, (0, 0.1, 59.5, 99), (-1, 1, 0, 99))
    assert generated(pick).row.tolist() == table.row[table.age >= 60].tolist() != []


def test_a_band_on_a_multiplot_selects_its_dates_or_its_row_numbers():
    table, chart = messy(), chart_of("multiplot", fields=["spend"])
    days = chart.series[0].x
    band = (days[20] - 0.1, days[50] + 0.1, 0, 1)
    pick, _outline = rectangle(chart.x_axis, chart.y_axis, band, (days[0], days[-1], 0, 1))
    assert generated(pick).row.tolist() == list(range(20, 51))

    chart = output(table.drop(columns="day"), ("multiplot", {"fields": ["spend"]})).blocks[0]
    assert (chart.series[0].x[9], chart.series[0].y[9]) == (10, table.spend[9])
    pick, _outline = rectangle(chart.x_axis, chart.y_axis, (9.5, 15.2, 0, 1), (0, 300, 0, 1))
    assert generated(pick).row.tolist() == list(range(9, 15))
    assert len(generated(pick, 1)) == 294


def baskets():
    bought = np.random.default_rng(0).random((400, 5)) < 0.2
    bought[:80, :2] = True
    table = pd.DataFrame(np.where(bought, "T", "F"), columns=["beer", "pizza", "tea", "jam", "egg"])
    return table.assign(sex=["M", "F"] * 200, owner=["YES", "YES", "NO", "NO"] * 100)


def test_a_web_of_baskets_links_what_was_bought():
    table = baskets()
    web = output(table, "web")
    assert web["fields"] == ["beer", "pizza", "tea", "jam", "egg"] and len(web["links"]) == 10
    both = len(table.query("beer == 'T' and pizza == 'T'"))
    assert web["links"][0] == {"values": {"beer": "T", "pizza": "T"}, "count": both}
    assert output(table, ("web", {"threshold": both}))["links"] == web["links"][:1]
    assert output(table, ("web", {"threshold": 999}))["links"] == []
    assert set(output(table, ("web", {"flags": "both"}))["links"][0]["values"].values()) == {"F"}
    links = output(table, ("web", {"fields": ["sex", "beer", "tea"]}))["links"]
    assert {link["values"].get("sex") for link in links} == {"M", "F", None}


def test_a_plots_shapes_sizes_and_panels_follow_their_rows():
    table = customers()
    settings = {"x": "age", "y": "spend", "shape": "left", "size": "visits", "panel": "plan"}
    report = output(table, ("plot", settings))
    charts = [block for block in walk(report.blocks) if isinstance(block, Chart)]
    assert len(charts) == 3 and len({chart.y_axis.limits for chart in charts}) == 1
    sizes = (table.visits - table.visits.min()) / np.ptp(table.visits)
    for chart in charts:
        (series,), rows = chart.series, table.plan == chart.within["plan"]
        assert list(series.x) == table.age[rows].tolist()
        assert list(series.shapes) == (table.left[rows] == "yes").tolist()
        assert list(series.sizes) == pytest.approx(sizes[rows].tolist())


@pytest.mark.parametrize("field", ["visits", "day", "spend"])
def test_a_plot_draws_gaps_in_its_shapes_and_sizes(field):
    chart = chart_of("plot", x="age", y="spend", colour="visits", shape=field, size=field)
    assert f"{field}: ".encode() in picture_of(chart)


def test_a_plots_correlation_is_of_the_points_drawn():
    table = pd.DataFrame({"a": [1, 2, 4, 999_999_999_999], "b": [1, 3, 4, None]})
    plot = output(table, ("plot", {"x": "a", "y": "b"}))
    assert plot["correlation"] == pytest.approx(table.a.corr(table.b))


def test_a_wild_value_beside_a_gap_leaves_a_correlation_as_it_is():
    table = pd.DataFrame({"a": [1, 2, 4, 999_999_999_999], "b": [1, 3, 4, None]})
    assert f"r = {table.a.corr(table.b):.3f}" in " ".join(repr(output(table, "statistics")).split())

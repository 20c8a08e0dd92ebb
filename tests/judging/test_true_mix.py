"""A Balance that drops test rows must not change what the verdict says of real rows."""

import numpy as np
import pytest
from helpers import chain, customers, output, targets

REDUCE = ("balance", {"method": "reduce"})


def with_few_leavers():
    table = customers(8000)
    return table.assign(left=np.where((table["left"] == "yes") & (table.index % 5 == 0), "y", "n"))


@pytest.mark.parametrize(
    "nodes",
    [
        (REDUCE, "partition"),
        ("partition", ("balance", {"method": "reduce", "training_only": False})),
        (
            ("balance", {"method": "values", "values": [{"value": "n", "factor": 0.3}]}),
            "balance",
            "partition",
        ),
    ],
)
def test_the_verdict_is_at_the_mix_that_entered_the_balance(nodes):
    table = with_few_leavers()
    stream = chain(table, targets("left"), *nodes, "logistic", "analysis")
    stream.add("evaluation", after="logistic")
    results, common = stream.run(), (table["left"] == "n").mean()
    judged, curves = results["analysis"]["without_copies"][1], results["evaluation"]["evaluations"]
    assert judged["baseline_accuracy"] == pytest.approx(common, abs=0.03)
    assert curves[1]["hits"] == np.sum(judged["matrix"], axis=1)[1]
    low, high = judged["accuracy_interval"]
    real = stream.score(table).frame
    assert low < (real["$L-left"] == real["left"]).mean() < high
    assert "no better than always guessing" in results["analysis"]["verdicts"][0]
    assert "mix" in [guard["guard"] for guard in results["analysis"]["guards"]]
    assert results["analysis"]["comparisons"][1]["total"] > judged["total"]


@pytest.mark.parametrize(
    "nodes",
    [
        ("partition", REDUCE),
        ("balance", "partition"),
        (("balance", {"method": "reduce", "field": "plan"}), "partition"),
    ],
)
def test_test_rows_with_their_own_mix_are_all_counted(nodes):
    report = output(with_few_leavers(), targets("left"), *nodes, "logistic", "analysis")
    assert report["without_copies"] == []

"""Read, type, partition, train, score and report, from start to exit, with default settings."""

import json
import sys
from collections.abc import Iterator
from functools import partial

from measure import PEERS, PONKAN, Comparison, Options, command, side_by_side

CASES = (("drug1n.csv", "Drug", 1), ("adult.csv", "income", 4))


def benchmark(options: Options) -> Iterator[Comparison]:
    for name, target, goal in CASES:
        data, stream = options.file(f"tables/{name}"), options.scratch / f"{target}.ponkan"
        command(PONKAN, "new", data, "--target", target, "-o", stream)
        ours, theirs = side_by_side(
            partial(command, PONKAN, "run", stream),
            partial(command, sys.executable, PEERS / "sklearn_mlp.py", data, target),
            options.repeats,
        )
        results = json.loads(command(PONKAN, "run", stream, "--json").output)["results"]
        [test] = [c for c in results["analysis"]["comparisons"] if c["partition"] == "2_Testing"]
        yield Comparison(
            name,
            ours.with_remark(f"{test['correct'] / test['total']:.1%} of test rows right"),
            "pandas + scikit-learn",
            theirs.with_remark(f"{float(theirs.output.split()[-1]):.1%} of test rows right"),
            goal,
            most_bytes=400e6,
        )

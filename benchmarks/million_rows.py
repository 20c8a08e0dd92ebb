"""Peak memory of the five-node stream on a million rows by 50 inputs, over the table's own."""

import json
import sys
from collections.abc import Iterator

from measure import PONKAN, Figure, Options, command

ROWS, INPUTS = 1_000_000, 50

# In a process of its own, since a child's peak memory starts at its parent's size.
WRITE = f"""
import sys, numpy as np, pandas as pd
x = np.random.default_rng(0).normal(size=({INPUTS}, {ROWS}))
table = pd.DataFrame(x.T).add_prefix("x")
table.assign(y=(x[0] * x[1] + x[2] + 0.3 * x[3:13].sum(axis=0) > 0) * 1).to_parquet(sys.argv[1])
"""


def benchmark(options: Options) -> Iterator[Figure]:
    data, stream = options.scratch / "million.parquet", options.scratch / "million.ponkan"
    command(sys.executable, "-c", WRITE, data)
    command(PONKAN, "new", data, "--target", "y", "-o", stream)
    # Every cycle takes the same memory.
    cycles = () if options.slow else ("--set", "net.max_cycles=1")
    cost = command(PONKAN, "run", stream, "--json", *cycles)
    test = json.loads(cost.output)["results"]["analysis"]["comparisons"][-1]
    right = test["correct"] / test["total"]
    times = f"{cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s CPU"
    yield Figure(
        "times the table's memory",
        cost.peak_bytes / (ROWS * (INPUTS + 1) * 8),
        most=3,
        remark=f"{cost.peak_bytes / 1e6:.0f} MB, {times}, {right:.1%} of test rows right",
    )

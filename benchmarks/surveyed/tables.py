"""The tables of the surveys, which are made up so that nothing can be tuned to them."""

import numpy as np
import pandas as pd
from measure import Options

# Rows and fields. The tenfold shapes run with --slow, or when --only names them.
USUAL = {"small": (200, 12), "large": (1_000_000, 12), "wide": (1000, 2000)}
TENFOLD = {"larger": (10_000_000, 12), "wider": (1000, 20_000)}
SHAPES = USUAL | TENFOLD


def shapes(options: Options) -> dict[str, tuple[int, int]]:
    named = [shape for shape in SHAPES if shape in options.only]
    chosen = {}
    for shape in named or (SHAPES if options.slow else USUAL):
        rows, fields = SHAPES[shape]
        if fields > rows:
            chosen[shape] = rows, max(12, round(fields * options.scale))
        else:
            chosen[shape] = max(200, round(rows * options.scale)), fields
    return chosen


def mixed_table(rows: int, fields: int) -> pd.DataFrame:
    """Numbers, sets, flags and dates, some with gaps; an identifier; and two possible targets."""
    random = np.random.default_rng(rows + fields)

    def words(*values: str) -> pd.Series:
        return pd.Series(pd.array(values, "str").take(random.integers(len(values), size=rows)))

    def days() -> pd.Series:
        return pd.Series(random.integers(15_000, 20_000, rows).astype("M8[D]").astype("M8[us]"))

    kinds = [
        ("real", lambda: pd.Series(random.normal(size=rows))),
        ("whole", lambda: pd.Series(random.poisson(30, rows))),
        ("set", lambda: words(*(f"kind {n}" for n in range(7)))),
        ("flag", lambda: words("是", "否")),
        ("gappy", lambda: pd.Series(random.lognormal(size=rows).round(2))),
        ("date", days),
    ]
    columns = {}
    for at in range(fields - 3):
        kind, make = kinds[at % len(kinds)]
        columns[f"{kind}{at}"] = make().mask(random.random(rows) < 0.05) if at % 6 == 4 else make()
    amount = columns["real0"] * columns["whole1"] / 30 + (columns["set2"] == "kind 1")
    noise = random.normal(size=(2, rows))
    ends = {
        "name": "row " + pd.Series(random.permutation(rows)).astype("str"),
        "amount": amount + noise[0],
        "outcome": pd.Series(np.where(amount + noise[1] > 0, "yes", "no")),
    }
    return pd.DataFrame(columns | ends)

"""Read and write a database table, against pandas.read_sql and DataFrame.to_sql."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from measure import Comparison, Options, call, side_by_side

SIZES = (2_000, 200_000)


def customers(rows: int) -> Any:
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    income = random.gamma(2, 2e4, rows).round(2)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "age": random.integers(18, 90, rows),
            "income": np.where(random.random(rows) < 0.02, np.nan, income),
            "score": random.normal(size=rows),
            "region": random.choice(["north", "south", "east", "west"], rows),
            "joined": np.datetime64("2020-01-01") + random.integers(0, 1000, rows),
            "left": random.random(rows) < 0.3,
        }
    )


def places(options: Options) -> Iterator[tuple[str, dict[str, Any], str]]:
    """A name, Ponkan's settings and pandas' URL. PostgreSQL is the tests' own server."""
    import pytest

    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    from database_servers import Postgresql

    path = options.scratch / "customers.db"
    yield "SQLite", {"path": path}, f"sqlite:///{path}"
    try:
        place = Postgresql.fresh().place
    except pytest.skip.Exception as reason:
        print(f"  PostgreSQL is left out: {reason}")
    else:
        url = "postgresql+psycopg://{user}@/{database}?host={host}&port=5432".format(**place)
        yield "PostgreSQL", place, url


def benchmark(options: Options) -> Iterator[Comparison]:
    import pandas as pd

    from ponkan.streams import Stream

    def ours(stream: Stream) -> None:
        Stream(stream.graph).run()  # with nothing cached or learned

    for name, place, url in places(options):
        for rows in SIZES:
            frame, writing, reading = customers(rows), Stream(), Stream()
            above = writing.add("frame", data=frame)
            writing.add("database_export", after=above, table="ours", if_exists="replace", **place)
            reading.add("database", table="ours", **place)
            to_sql = partial(frame.to_sql, "theirs", url, if_exists="replace", index=False)
            for job, stream, peer, theirs in (
                ("write", writing, "DataFrame.to_sql", to_sql),
                ("read", reading, "pandas.read_sql", partial(pd.read_sql, "ours", url)),
            ):
                sides = partial(call, partial(ours, stream)), partial(call, theirs)
                one, other = side_by_side(*sides, options.repeats)
                yield Comparison(f"{name}, {job} {rows:,} rows", one, peer, other, 2)

"""K-Means, PCA, Feature Selection and association rules, against the libraries used by hand.

Ponkan's time is a whole run from a DataFrame: measuring, coding, fitting and scoring every row.
Rules are compared with mlxtend (pip install mlxtend), which scores nothing.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from measure import Comparison, Options, Unavailable, call, side_by_side
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.metrics import silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ponkan.streams import Stream

ROWS, BASKETS = 300_000, 100_000
GOAL = 1 / 1.2
NUMBERS, SETS = [f"x{n}" for n in range(16)], [f"s{n}" for n in range(4)]


def benchmark(options: Options) -> Iterator[Comparison]:
    def compare(case: str, ours: Any, peer: str, theirs: Any) -> Comparison:
        costs = side_by_side(partial(call, ours), partial(call, theirs), options.repeats)
        return Comparison(case, costs[0], peer, costs[1], GOAL)

    table = mixed_table()
    for case, kind, settings, by_hand in (
        ("K-Means, k = 6", "kmeans", {"clusters": 6}, lambda: clusters(coded(table), 6)),
        ("K-Means, k chosen", "kmeans", {}, lambda: chosen_clusters(coded(table))),
        ("PCA", "pca", {"components": 5}, lambda: PCA(5).fit_transform(coded(table))),
        ("Feature Selection", "feature_selection", {}, lambda: tests(table)),
    ):
        ours = partial(run, table, kind, settings)
        yield compare(f"{case}, {ROWS:,} rows", ours, "scikit-learn", by_hand)

    try:
        from mlxtend.frequent_patterns import apriori, association_rules
    except ImportError:
        raise Unavailable("mlxtend is not installed") from None
    flags = baskets()

    def rules() -> None:
        # Its quickest way on these baskets; without low_memory it takes gigabytes.
        association_rules(apriori(flags, 0.01, max_len=4, low_memory=True), min_threshold=0.5)

    ours = partial(run, flags, "association", {"min_support": 1})
    yield compare(f"Rules, {BASKETS:,} baskets", ours, "mlxtend", rules)


def run(table: pd.DataFrame, kind: str, settings: dict[str, Any]) -> None:
    stream = Stream()
    roles = {"y": {"role": "target"}} if "y" in table else {}
    typed = stream.add("type", after=stream.add("frame", data=table), fields=roles)
    node = stream.add(kind, after=typed, **settings)
    assert len(stream.run()[node]) == len(table)


def mixed_table() -> pd.DataFrame:
    random = np.random.default_rng(0)
    group = random.integers(6, size=ROWS)
    numbers = random.normal(size=(6, len(NUMBERS)))[group] + random.normal(size=(ROWS, 16))
    table = pd.DataFrame(numbers, columns=NUMBERS)
    table.loc[::50, NUMBERS[0]] = np.nan
    for name in SETS:
        table[name] = np.array(list("abcdef"))[(group + random.integers(4, size=ROWS)) % 6]
    return table.assign(y=np.where(group < 2, "yes", "no"))


def baskets() -> pd.DataFrame:
    random = np.random.default_rng(0)
    favoured = np.arange(36) // 6 == random.integers(6, size=(BASKETS, 1))
    return pd.DataFrame(random.random(favoured.shape) < np.where(favoured, 0.6, 0.12)).add_prefix(
        "i"
    )


def coded(table: pd.DataFrame) -> np.ndarray:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    sets = OneHotEncoder(sparse_output=False)
    return make_column_transformer((numbers, NUMBERS), (sets, SETS)).fit_transform(table)


def clusters(x: np.ndarray, k: int) -> np.ndarray:
    return KMeans(k, random_state=0).fit_predict(x)


def chosen_clusters(x: np.ndarray) -> np.ndarray:
    sample = x[:2000]
    return clusters(
        x, max(range(2, 11), key=lambda k: silhouette_score(sample, clusters(sample, k)))
    )


def tests(table: pd.DataFrame) -> None:
    y = pd.factorize(table["y"])[0]
    f_classif(SimpleImputer().fit_transform(table[NUMBERS]), y)
    for name in SETS:
        stats.chi2_contingency(pd.crosstab(table[name], y))

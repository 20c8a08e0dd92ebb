"""What lets a model know its training rows again, without holding them: a short hash of each.

A model that outlives its split, by a pin, a nugget or continued training, may meet them as test
rows. Reports leave those out.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

import xxhash

from ponkan.streams.data import Data
from ponkan.streams.lazy import np, pd
from ponkan.streams.values import as_numbers

_MOST_ROWS = 10_000
_MOST_FIELDS = 16
# Where more training rows than this share have a twin, a match proves nothing.
_MOST_TWINS = 0.4
# Of a sampled footprint, fewer matches than this may be hashes that collide.
_FEWEST_MATCHES, _LEAST_SHARE_MATCHED = 10, 0.05


class Footprint(TypedDict):
    fields: list[str]
    hashes: np.ndarray
    sampled: float  # the share of the training rows that have a hash
    twins: float  # the share of those that equal another, as new rows would by chance
    continued: bool  # it holds the rows of more than one training


def footprint_of(data: Data, inputs: Sequence[str], earlier: Footprint | None) -> Footprint | None:
    """`earlier` is that of a model which this one went on from. None where rows are too alike."""
    data = data.without_copies()
    ranges_first = sorted(inputs, key=lambda name: data.schema[name].is_categorical)
    fields = earlier["fields"] if earlier else ranges_first[:_MOST_FIELDS]
    rows = np.random.default_rng(0).choice(len(data), min(len(data), _MOST_ROWS), replace=False)
    hashes, counts = np.unique(_hashes(data, fields, rows), return_counts=True)
    sampled, twins = len(rows) / len(data), float(counts[counts > 1].sum() / len(rows))
    if twins > _MOST_TWINS:
        return None
    if earlier:
        hashes, sampled = np.union1d(hashes, earlier["hashes"]), min(sampled, earlier["sampled"])
    return Footprint(
        fields=fields, hashes=hashes, sampled=sampled, twins=twins, continued=bool(earlier)
    )


def learned_rows(footprint: Footprint, data: Data, among: np.ndarray) -> np.ndarray:
    """A mask of the rows `among` that the model trained on; of all, if it cannot tell which."""
    learned, rows = np.zeros(len(data), bool), np.flatnonzero(among)
    if not all(name in data.schema for name in footprint["fields"]):
        return learned
    matched = rows[np.isin(_hashes(data, footprint["fields"], rows), footprint["hashes"])]
    if len(matched) <= 2 * footprint["twins"] * len(rows):
        return learned
    if footprint["sampled"] == 1:
        learned[matched] = True
        return learned
    fewest = max(_FEWEST_MATCHES, _LEAST_SHARE_MATCHED * footprint["sampled"] * len(rows))
    return among if len(matched) >= fewest else learned


def _hashes(data: Data, fields: Sequence[str], rows: np.ndarray) -> np.ndarray:
    """Worked out here and not by pandas, since they are saved and must never change."""
    hashes = np.zeros(len(rows), np.uint64)
    for name in fields:
        hashes ^= _bits(data.valid(name).take(rows))
        for _round in range(2):
            hashes = (hashes ^ hashes >> 32) * np.uint64(0x9E3779B97F4A7C15)
    return (hashes >> 32).astype(np.uint32)


def _bits(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "biufMm":
        numbers = as_numbers(column)
        return (np.where(np.isnan(numbers), np.inf, numbers) + 0.0).view(np.uint64)
    codes, texts = pd.factorize(column)
    bits = [xxhash.xxh3_64_intdigest(text.encode(errors="replace")) for text in texts.tolist()]
    return np.array([*bits, 0], np.uint64)[codes]

"""The random draws behind Modeler's Partition node: `java.util.Random(seed).nextInt(100)`."""

from __future__ import annotations

from ponkan.streams.lazy import np

_MULTIPLIER = 0x5DEECE66D
_INCREMENT = 11
_MASK = 2**48 - 1
# Java draws again at or above this, so that each remainder of 100 is equally likely.
_FAIR_LIMIT = 2**31 // 100 * 100


def random_bits(seed: int, count: int) -> np.ndarray:
    """The generator's first outputs, of 31 bits each."""
    states = np.empty(count, np.uint64)
    states[:1] = ((seed ^ _MULTIPLIER) * _MULTIPLIER + _INCREMENT) & _MASK
    # k steps are themselves one multiply and add, so each pass doubles the states known.
    # Overflow is harmless: only the low 48 bits count.
    known, multiplier, increment = 1, _MULTIPLIER, _INCREMENT
    while known < count:
        block = states[known : 2 * known]
        block[:] = states[: len(block)] * np.uint64(multiplier) + np.uint64(increment)
        increment = (increment * multiplier + increment) & _MASK
        known, multiplier = 2 * known, multiplier * multiplier & _MASK
    return ((states & np.uint64(_MASK)) >> np.uint64(17)).astype(np.int32)


def percent_draws(seed: int, count: int) -> np.ndarray:
    """A whole number from 0 to 99 for each row."""
    spare = 0
    while True:
        bits = random_bits(seed, count + spare)
        fair = bits[bits < _FAIR_LIMIT]
        if len(fair) >= count:
            return fair[:count] % 100
        spare += count - len(fair)

"""How a network lies in memory for the kernels.

All weights share one array. A layer has a row for each input and then a row of biases, each padded
to whole lanes. All units share another array. Training works in float32, and scoring in float64.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

LANES = 8
LINEAR, SIGMOID, RELU, STEP, BIPOLAR, SIGN, TANH = range(7)
ACTIVATION_CODES = {
    "linear": LINEAR,
    "sigmoid": SIGMOID,
    "relu": RELU,
    "step": STEP,
    "bipolar": BIPOLAR,
    "sign": SIGN,
    "tanh": TANH,
}
_CACHE_LINE = 64
WIDEST_STRIP = 4 * LANES  # of a matrix, in a product

LAYER = np.dtype(
    [
        ("inputs", np.int64),
        ("size", np.int64),
        ("width", np.int64),  # the size, padded
        ("weights", np.int64),  # where its weights start
        ("below", np.int64),  # where the units that feed it start
        ("units", np.int64),  # where its own units start
        ("activation", np.int64),
        ("number_activation", np.int64),  # of the units marked in `numeric`
    ]
)


def padded(size: int) -> int:
    """The size, rounded up to whole lanes."""
    return -(-size // LANES) * LANES


def zeros(*shape: int, dtype: type = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no group of lanes straddles two."""
    count = int(np.prod(shape))
    spare: NDArray[Any] = np.zeros(count + _CACHE_LINE, dtype)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[start : start + count].reshape(shape)


def uneven(count: int) -> int:
    """A row length that is no multiple of many cache lines, so that rows share no cache sets."""
    return (-(-count // (2 * LANES)) | 1) * 2 * LANES


# How a target's units are judged: by the squared miss, as a yes or no, or by a softmax.
NUMBER, FLAG, JOINT = range(3)

# Factors on the net inputs, with which the held-back error is also tried.
SHARPNESSES = (1.0, 0.35, 0.5, 0.7, 1.4, 2.0, 2.8)

TARGET = np.dtype(
    [
        ("kind", np.int64),
        ("first", np.int64),  # its first output unit
        ("size", np.int64),
        ("classes", np.int64),
        ("codes", np.int64),  # where its codes start
        ("first_one", np.int64),  # which of the listed ones are in its codes
        ("last_one", np.int64),
    ]
)

# slope · (the source input, held between low and high, − centre) is added to a feature.
SEGMENT = np.dtype(
    [
        *((name, np.int32) for name in ("source", "feature", "is_last")),
        *((name, np.float32) for name in ("low", "high", "centre", "slope")),
    ]
)

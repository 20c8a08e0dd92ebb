"""Activation functions and their slopes, on lanes."""

from typing import Any

from ponkan.nodes.algorithms.neural.kernels.compiling import helper
from ponkan.nodes.algorithms.neural.kernels.lanes import (
    above,
    is_double,
    larger,
    nearest,
    power_of_two,
    smaller,
    spread,
)
from ponkan.nodes.algorithms.neural.layout import BIPOLAR, RELU, SIGMOID, SIGN, STEP, TANH


@helper
def exp(x: Any) -> Any:
    """e to the x, to the lanes' accuracy: a power of two times a short series for the rest."""
    x = smaller(80.0, larger(-80.0, x))
    twos = nearest(x * 1.4426950408889634)
    r = x - twos * 0.6931471805599453
    square = r * r
    high = (1 / 24 + r * (1 / 120)) + square * (1 / 720)
    if is_double(x):
        tail = (1 + r * (1 / 8)) + square * ((1 / 72 + r * (1 / 720)) + square * (1 / 7920))
        high += r * square * (1 / 5040) * (tail + r * square * square * (1 / 95040))
    return ((1.0 + r) + square * ((0.5 + r * (1 / 6)) + square * high)) * power_of_two(twos)


@helper
def activate(activation: int, net_input: Any) -> Any:
    """O = f(U), for an activation's code in `layout`."""
    if activation == SIGMOID:
        return 1.0 / (1.0 + exp(0.0 - net_input))
    if activation == RELU:
        return larger(0.0, net_input)
    if activation == STEP:
        return above(net_input, 0.0)
    if activation == BIPOLAR:
        return 2.0 / (1.0 + exp(0.0 - net_input)) - 1.0
    if activation == TANH:
        return 2.0 / (1.0 + exp(-2.0 * net_input)) - 1.0
    if activation == SIGN:
        return 2.0 * above(net_input, 0.0) - 1.0
    return net_input


@helper
def slope(activation: int, output: Any) -> Any:
    """f'(U), from the output O = f(U)."""
    if activation == SIGMOID:
        return output * (1.0 - output)
    if activation == RELU:
        return above(output, 0.0)
    if activation == BIPOLAR:
        return 0.5 * (1.0 - output * output)
    return spread(1.0)

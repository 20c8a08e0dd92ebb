"""Matrix products, a tile at a time, with every sum of a tile held in a register.

A matrix is named by a place: (array, start, step between rows, step between columns).
"""

from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types

from ponkan.nodes.algorithms.neural.kernels.compiling import routine
from ponkan.nodes.algorithms.neural.kernels.lanes import get, intrinsic, load, put, repeat, store
from ponkan.nodes.algorithms.neural.layout import LANES, WIDEST_STRIP, Floats

Place = tuple[Floats, int, int, int]

# How a product ends: as it is, through ReLU, or only where a ReLU unit was active.
PLAIN, RECTIFIED, GATED = range(3)

# A tile is two registers wide, so its twelve sums, a row of the right matrix and a factor fit 16.
_TILE_ROWS = 6
_TILE_BYTES = 128 if binding.get_host_cpu_features().get("avx512f") else 64


def _tile(rows: int, columns: int) -> Any:
    """Write the code for a tile of this shape. numba cannot unroll it itself."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), columns)

        def data(index: int) -> Any:
            return context.make_array(signature.args[index])(context, builder, values[index]).data

        def moved(address: Any, step: Any, times: Any = 1) -> Any:
            times = step.type(times) if isinstance(times, int) else times
            return builder.gep(address, [builder.mul(step, times)], inbounds=True)

        def line(address: Any, step: Any, times: Any) -> Any:
            return builder.bitcast(moved(address, step, times), vector.as_pointer())

        here, at = cgutils.unpack_tuple(builder, values[4])
        left_row, left_column, step, depth, ending = cgutils.unpack_tuple(builder, values[5])
        left, panel = moved(data(0), here), data(1)
        product, gates = moved(data(2), at), moved(data(3), at)

        biases = builder.load(line(panel, depth, columns), align=4)
        sums = [cgutils.alloca_once_value(builder, biases) for _row in range(rows)]
        with cgutils.for_range(builder, depth) as loop:
            right = builder.load(line(panel, loop.index, columns), align=4)
            column = moved(left, left_column, loop.index)
            for row, slot in enumerate(sums):
                factor = repeat(builder, builder.load(moved(column, left_row, row)), columns)
                term = builder.fmul(factor, right, flags=["contract"])
                builder.store(builder.fadd(builder.load(slot), term, flags=["contract"]), slot)

        zero = ir.Constant(vector, None)
        for kind in (PLAIN, RECTIFIED, GATED):
            with builder.if_then(builder.icmp_signed("==", ending, ending.type(kind))):
                for row, slot in enumerate(sums):
                    value = builder.load(slot)
                    if kind == RECTIFIED:
                        value = builder.select(builder.fcmp_ordered(">", zero, value), zero, value)
                    elif kind == GATED:
                        gate = builder.load(line(gates, step, row), align=4)
                        value = builder.select(builder.fcmp_ordered(">", gate, zero), value, zero)
                    builder.store(value, line(product, step, row), align=4)
        return context.get_dummy_value()

    return intrinsic(
        lambda _typing, left, panel, product, gates, starts, plan: (
            types.none(left, panel, product, gates, starts, plan),
            lower,
        )
    )


_wide, _middle, _narrow = (_tile(_TILE_ROWS, WIDEST_STRIP // part) for part in (1, 2, 4))
_single = _tile(1, LANES)


@routine
def multiply(
    left: Place,
    right: Place,
    product: Place,
    job: tuple[int, int, int, int, int],
    gates: Floats,
    panel: Floats,
) -> None:
    """product = left × right. `job` is rows, depth, a width of whole lanes, biased and ending.

    If biased is 1, one more row of `right` is added to every row. `gates` is laid out like the
    product. Each strip of `right` is first copied to `panel`, where it stays in the cache.
    """
    rows, depth, width, biased, ending = job
    factors, left_start, left_row, left_column = left
    source, right_start, right_row, right_column = right
    sums, start, step, _ = product
    plan = (left_row, left_column, step, depth, ending)
    first, span = 0, LANES if rows < _TILE_ROWS else _TILE_BYTES // panel.itemsize
    while first < width:
        while span > width - first:
            span //= 2
        for column in range(span):
            put(panel, depth * span + column, 0.0)
        for line in range(depth + biased):
            here = right_start + line * right_row + first * right_column
            if right_column == 1:
                for column in range(0, span, LANES):
                    store(panel, line * span + column, load(source, here + column))
            else:
                for column in range(span):
                    put(panel, line * span + column, get(source, here + column * right_column))
        if rows < _TILE_ROWS:
            for row in range(rows):
                starts = (left_start + row * left_row, start + row * step + first)
                _single(factors, panel, sums, gates, starts, plan)
        else:
            for top in range(0, rows, _TILE_ROWS):
                row = min(top, rows - _TILE_ROWS)  # the last tile may overlap the one before it
                starts = (left_start + row * left_row, start + row * step + first)
                if span == WIDEST_STRIP:
                    _wide(factors, panel, sums, gates, starts, plan)
                elif span == LANES:
                    _narrow(factors, panel, sums, gates, starts, plan)
                else:
                    _middle(factors, panel, sums, gates, starts, plan)
        first += span

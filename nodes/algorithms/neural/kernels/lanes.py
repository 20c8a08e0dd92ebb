"""Eight floats as one value, so that kernels say exactly what runs side by side.

Layers are often too narrow for the compiler's own vectoriser, and too small for BLAS to pay.
LLVM maps these values to whatever the processor has. `+ - * /` work on them, also with a plain
number on either side. They are float32 unless loaded from a float64 array. Positions count from the
start of a C-contiguous array.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from ponkan.nodes.algorithms.neural.kernels.compiling import helper
from ponkan.nodes.algorithms.neural.layout import LANES, Floats

# Its declared type keeps the typing context among the arguments, which callers do not pass.
intrinsic: Any = extending.intrinsic

_WORD = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(_WORD, LANES)
_X86 = platform.machine().lower() in ("x86_64", "amd64")
_FLUSH_TO_ZERO = 0x8040  # the FTZ and DAZ bits of x86's MXCSR register


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, LANES))


_lanes = _Lanes(types.float32)


def _kind_of(*operands: Any) -> Any:
    """The type of lanes that these are worked on in."""
    return next((kind for kind in operands if isinstance(kind, _Lanes)), _lanes)


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(
        value, value, ir.Constant(ir.VectorType(_WORD, len(order)), order)
    )


def repeat(builder: Any, number: Any, count: int = LANES) -> Any:
    """Emit the code that puts one number in every lane."""
    empty = ir.Constant(ir.VectorType(number.type, count), None)
    return _shuffle(builder, builder.insert_element(empty, number, _WORD(0)), [0] * count)


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    lanes = _kind_of(*signature.args)
    return [
        value if kind == lanes else repeat(builder, context.cast(builder, value, kind, lanes.dtype))
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(array.data, [values[1]], inbounds=True)


def _call(builder: Any, name: str, result: Any, value: Any) -> Any:
    kind = ir.FunctionType(result, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])


def _define_operator(symbol: Any, instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, _Lanes)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature, values)
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(symbol)(lambda _context: result_type)
    for pair in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(symbol, *pair)(lower)


for _name in ("add", "sub", "mul", "truediv"):
    for _symbol in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define_operator(_symbol, "f" + _name.removeprefix("true"))


def _lowered(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, values: emit(
        builder, *_operands(context, builder, signature, values)
    )


def _unary(emit: Callable[..., Any], result: Any = None) -> Any:
    return intrinsic(lambda _typing, value: ((result or _kind_of(value))(value), _lowered(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _typing, a, b: (_kind_of(a, b)(a, b), _lowered(emit)))


def _builtin(name: str) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        full_name = f"llvm.{name}.v{LANES}{value.type.element.intrinsic_name}"
        return _call(builder, full_name, value.type, value)

    return _unary(emit)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    # A NaN on the right survives, so that divergence shows.
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _fold(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        for distance in (4, 2, 1):
            partners = [lane ^ distance for lane in range(LANES)]
            value = combine(builder, value, _shuffle(builder, value, partners))
        return builder.extract_element(value, _WORD(0))

    return _unary(emit, types.float32)


def _power_of_two(builder: Any, whole: Any) -> Any:
    """Of a whole number that float32 can hold as an exponent."""
    exponent = builder.add(builder.fptosi(whole, _WORDS), ir.Constant(_WORDS, [127] * LANES))
    power = builder.bitcast(builder.shl(exponent, ir.Constant(_WORDS, [23] * LANES)), _FLOATS)
    return builder.fpext(power, whole.type)


def _exponent(builder: Any, positive: Any) -> Any:
    biased = builder.lshr(builder.bitcast(positive, _WORDS), ir.Constant(_WORDS, [23] * LANES))
    return builder.sitofp(builder.sub(biased, ir.Constant(_WORDS, [127] * LANES)), _FLOATS)


spread = _unary(lambda _builder, value: value)
sqrt = _builtin("sqrt")
nearest = _builtin("rint")
power_of_two = _unary(_power_of_two)
exponent = _unary(_exponent)  # of the power of two at or below a positive number
larger = _binary(_larger)
smaller = _binary(_smaller)
above = _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), a.type))
total = _fold(lambda builder, left, right: builder.fadd(left, right))
largest = _fold(_larger)


@intrinsic
def is_double(_typing: Any, value: Any) -> Any:
    """Whether these lanes are float64. It is settled as the code compiles."""
    answer = value.dtype == types.float64
    return types.boolean(value), lambda context, *_: context.get_constant(types.boolean, answer)


@intrinsic
def load(_typing: Any, array: Any, position: Any) -> Any:
    """The eight numbers from a position on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        lanes = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(address, lanes.as_pointer()), align=4)

    return _Lanes(array.dtype)(array, types.intp), lower


@intrinsic
def load_one(_typing: Any, array: Any, position: Any) -> Any:
    """One number of the array, in every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return repeat(builder, builder.load(_address(context, builder, signature, values)))

    return _lanes(array, types.intp), lower


@intrinsic
def store(_typing: Any, array: Any, position: Any, value: Any) -> Any:
    """Write eight numbers from a position on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, _Lanes(array.dtype)), lower


@intrinsic
def turn(_typing: Any, source: Any, position: Any, starts: Any, target: Any, place: Any) -> Any:
    """Transpose the square whose rows lie at `position` + each of eight `starts`, into `place`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def lanes(at: int, shift: Any) -> Any:
            array = context.make_array(signature.args[at])(context, builder, values[at])
            address = builder.gep(array.data, [builder.add(values[at + 1], shift)], inbounds=True)
            return builder.bitcast(address, _FLOATS.as_pointer())

        offsets = cgutils.unpack_tuple(builder, values[2])
        rows = [builder.load(lanes(0, offset), align=4) for offset in offsets]
        for bit in (1, 2, 4):  # Each round swaps one bit of a number's row with that of its lane.
            low = [lane + (LANES - bit if lane & bit else 0) for lane in range(LANES)]
            orders = [ir.Constant(_WORDS, [lane + by for lane in low]) for by in (0, bit)]
            rows = [
                builder.shuffle_vector(rows[at & ~bit], rows[at | bit], orders[bool(at & bit)])
                for at in range(LANES)
            ]
        for at, row in enumerate(rows):
            builder.store(row, lanes(3, values[4].type(at * LANES)), align=4)
        return context.get_dummy_value()

    return types.none(source, types.intp, starts, target, types.intp), lower


@intrinsic
def get(_typing: Any, array: Any, position: Any) -> Any:
    """One number. Indexing would first test whether the position counts from the end."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values))

    return array.dtype(array, types.intp), lower


@intrinsic
def put(_typing: Any, array: Any, position: Any, number: Any) -> Any:
    """Write one number, unchecked as in `get`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values))
        return context.get_dummy_value()

    return types.none(array, types.intp, array.dtype), lower


def _swap_float_mode(builder: Any, change: Callable[[Any], Any]) -> Any:
    if not _X86:
        return _WORD(0)
    slot = cgutils.alloca_once(builder, _WORD)
    address = builder.bitcast(slot, cgutils.voidptr_t)
    _call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), address)
    before = builder.load(slot)
    builder.store(change(before), slot)
    _call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), address)
    return before


@intrinsic
def flush_denormals(_typing: Any) -> Any:
    """Count tiny numbers as zero on this thread, and return the mode to restore.

    Momentum terms decay into the denormal range, where x86 processors are many times slower.
    """

    def lower(_context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        return _swap_float_mode(builder, lambda mode: builder.or_(mode, _WORD(_FLUSH_TO_ZERO)))

    return types.uint32(), lower


@intrinsic
def restore_float_mode(_typing: Any, mode: Any) -> Any:
    """Undo `flush_denormals`."""

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _swap_float_mode(builder, lambda _mode: values[0])

    return types.uint32(types.uint32), lower


# Shuffled rows lie far apart in memory, so kernels send for each before its turn.
ROWS_AHEAD = 3
_FLOATS_IN_LINE = 16


@intrinsic
def prefetch(_typing: Any, array: Any, position: Any) -> Any:
    """Ask for the cache line that holds a number, without waiting for it."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _WORD, _WORD, _WORD])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _WORD(0), _WORD(3), _WORD(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.none(array, types.intp), lower


@helper
def fetch_row(table: Floats, row: int) -> None:
    """Prefetch a whole row."""
    size = table.shape[1]
    for column in range(0, size, _FLOATS_IN_LINE):
        prefetch(table, row * size + column)
    prefetch(table, row * size + size - 1)

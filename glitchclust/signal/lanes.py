"""Eight complex numbers as one value in a kernel, so that one instruction serves eight windows.

An array of them has the shape (length, 2, LANES), in float32: the real parts, then the imaginary ones.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from glitchclust.base.memory import workspace

LANES = 8  # as in AVX2; sixteen are no faster even with AVX-512, since they crowd the cache

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_PAIR = ir.ArrayType(_VECTOR, 2)
_INDEX = ir.IntType(64)
_PLACES = np.arange(2 * LANES).reshape(2, LANES)
_ZIP, _UNZIP, _REVERSE = _PLACES.T.reshape(2, LANES), _PLACES.reshape(LANES, 2).T, _PLACES[:, ::-1]
_FLAGS = ("fast",)  # so that a product with a real or an imaginary constant loses its zero terms


def lanes_named(name: str, length: int) -> np.ndarray:
    """A workspace (length, 2, LANES)."""
    return workspace(name, length * 2 * LANES, np.float32).reshape(length, 2, LANES)


def to_lanes(rows: np.ndarray) -> np.ndarray:
    """Up to LANES complex rows (n, length) side by side, in a workspace; spare lanes hold zeros."""
    lanes = lanes_named("rows", rows.shape[1])
    lanes[:, 0, : len(rows)], lanes[:, 1, : len(rows)], lanes[..., len(rows) :] = rows.real.T, rows.imag.T, 0
    return lanes


def from_lanes(lanes: np.ndarray, rows: np.ndarray) -> None:
    """Fill the complex rows (n, length)."""
    rows.real, rows.imag = lanes[:, 0, : len(rows)].T, lanes[:, 1, : len(rows)].T


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Kernels call the result without the definition's first argument."""
    return cast(Callable[..., Any], intrinsic(definition))


class _Lanes(types.Type):
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _PAIR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _PAIR.as_pointer()), [arguments[1]], source_etype=_PAIR)


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """array[index], of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_PAIR)

    return _LANES(array, types.intp), emit


@_instruction
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """array[index] = value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), emit


@_instruction
def louder(_: Any, value: Any, energy: Any) -> Any:
    """A bit for each lane in which |value|^2 > energy."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (a, b), (least, _) = _operands(context, builder, signature, arguments)
        bits = builder.fcmp_ordered(">", builder.fadd(builder.fmul(a, a), builder.fmul(b, b)), least)
        return builder.zext(builder.bitcast(bits, ir.IntType(LANES)), _INDEX)

    return types.int64(value, energy), emit


@_instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, arguments: builder.cttz(arguments[0], ir.IntType(1)(1))


def _run_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    assert (signature.args[0].dtype, signature.args[0].layout) == (types.complex64, "C")
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _PAIR.as_pointer())


@_instruction
def load_run(_: Any, array: Any, index: Any) -> Any:
    """Eight numbers of a contiguous complex64 array, from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = builder.load(_run_address(context, builder, signature, arguments), align=4, typ=_PAIR)
        return _pair(builder, _shuffled(builder, _halves(builder, stored), _UNZIP))

    return _LANES(array, types.intp), emit


@_instruction
def store_run(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load_run`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zipped = _pair(builder, _shuffled(builder, _halves(builder, arguments[2]), _ZIP))
        builder.store(zipped, _run_address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), emit


@_instruction
def flipped(_: Any, value: Any, sign: Any) -> Any:
    """With the imaginary parts times a real `sign`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (a, b), (factor, _) = _operands(context, builder, signature, arguments)
        return _pair(builder, [a, builder.fmul(b, factor)])

    return _LANES(value, sign), emit


@_instruction
def mirrored(_: Any, value: Any) -> Any:
    """The conjugates, with the lanes in reverse."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = _shuffled(builder, _halves(builder, arguments[0]), _REVERSE)
        return _pair(builder, [a, builder.fneg(b)])

    return _LANES(value), emit


@_instruction
def turn(_: Any, array: Any, first: Any, places: Any) -> Any:
    """Transpose the eight values from `first` on. Lane k goes to `first + places[k]`, given a tuple."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.bitcast(_address(context, builder, signature, arguments), _VECTOR.as_pointer())

        def place(value: Any, part: int) -> Any:
            return builder.gep(start, [builder.add(builder.add(value, value), _INDEX(part))], source_etype=_VECTOR)

        for part in range(2):
            rows = [builder.load(place(_INDEX(k), part), align=4, typ=_VECTOR) for k in range(LANES)]
            for _ in range(LANES.bit_length() - 1):
                rows = [row for k in range(LANES // 2) for row in _shuffled(builder, rows[k :: LANES // 2], _ZIP)]
            for k, row in enumerate(rows):
                builder.store(row, place(builder.extract_value(arguments[2], k), part), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, places), emit


def _halves(builder: Any, value: Any) -> list[Any]:
    return [builder.extract_value(value, part) for part in range(2)]


def _pair(builder: Any, halves: list[Any]) -> Any:
    return builder.insert_value(builder.insert_value(_PAIR(ir.Undefined), halves[0], 0), halves[1], 1)


def _shuffled(builder: Any, vectors: list[Any], order: np.ndarray) -> list[Any]:
    """Two vectors, with their numbers in this order (2, LANES)."""
    return [builder.shuffle_vector(*vectors, ir.VectorType(ir.IntType(32), LANES)(half)) for half in order.tolist()]


def _operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[list[Any]]:
    return [_parts(context, builder, *pair) for pair in zip(signature.args, arguments, strict=True)]


def _parts(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """The real and the imaginary vector of lanes, or of one number in every lane."""
    if kind == _LANES:
        return _halves(builder, value)
    number, blank = context.cast(builder, value, kind, types.complex64), _VECTOR(ir.Undefined)
    firsts = (
        builder.insert_element(blank, builder.extract_value(number, part), ir.IntType(32)(0)) for part in range(2)
    )
    return [builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None)) for first in firsts]


def _define(operation: Any) -> None:
    """Lanes on the left of the operation, and lanes or a number on its right."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (a, b), (c, d) = _operands(context, builder, signature, arguments)
        if operation is operator.mul:
            ac, bd, ad, bc = (builder.fmul(*pair, flags=_FLAGS) for pair in ((a, c), (b, d), (a, d), (b, c)))
            real, imaginary = builder.fsub(ac, bd, flags=_FLAGS), builder.fadd(ad, bc, flags=_FLAGS)
        else:
            combine = builder.fadd if operation is operator.add else builder.fsub
            real, imaginary = combine(a, c, flags=_FLAGS), combine(b, d, flags=_FLAGS)
        return _pair(builder, [real, imaginary])

    type_callable(operation)(lambda _: lambda left, right: _LANES if left == _LANES else None)
    lower_builtin(operation, _Lanes, types.Any)(emit)


for _operation in operator.add, operator.sub, operator.mul:
    _define(_operation)

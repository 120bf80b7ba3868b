"""Sixteen complex numbers as one value in a kernel, so that one instruction serves sixteen windows.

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

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_PAIR = ir.ArrayType(_VECTOR, 2)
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
def any_louder(_: Any, value: Any, energy: Any) -> Any:
    """Whether |value|^2 > energy in any lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (a, b), (least, _) = (_parts(context, builder, *pair) for pair in zip(signature.args, arguments, strict=True))
        louder = builder.fcmp_ordered(">", builder.fadd(builder.fmul(a, a), builder.fmul(b, b)), least)
        return builder.icmp_unsigned("!=", builder.bitcast(louder, ir.IntType(LANES)), ir.IntType(LANES)(0))

    return types.boolean(value, energy), emit


def _parts(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """The real and the imaginary vector of lanes, or of one number in every lane."""
    if kind == _LANES:
        return [builder.extract_value(value, part) for part in range(2)]
    number, blank = context.cast(builder, value, kind, types.complex64), _VECTOR(ir.Undefined)
    firsts = (
        builder.insert_element(blank, builder.extract_value(number, part), ir.IntType(32)(0)) for part in range(2)
    )
    return [builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None)) for first in firsts]


def _define(operation: Any) -> None:
    """Lanes on the left of the operation, and lanes or a number on its right."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (a, b), (c, d) = (_parts(context, builder, *pair) for pair in zip(signature.args, arguments, strict=True))
        if operation is operator.mul:
            ac, bd, ad, bc = (builder.fmul(*pair, flags=_FLAGS) for pair in ((a, c), (b, d), (a, d), (b, c)))
            real, imaginary = builder.fsub(ac, bd, flags=_FLAGS), builder.fadd(ad, bc, flags=_FLAGS)
        else:
            combine = builder.fadd if operation is operator.add else builder.fsub
            real, imaginary = combine(a, c, flags=_FLAGS), combine(b, d, flags=_FLAGS)
        return builder.insert_value(builder.insert_value(_PAIR(ir.Undefined), real, 0), imaginary, 1)

    type_callable(operation)(lambda _: lambda left, right: _LANES if left == _LANES else None)
    lower_builtin(operation, _Lanes, types.Any)(emit)


for _operation in operator.add, operator.sub, operator.mul:
    _define(_operation)

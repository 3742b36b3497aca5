"""Teach numba the `lanes`, as LLVM vectors. Each operation rounds as numpy's does."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, make_attribute_wrapper, models, overload, register_model

from credalopt.support.compiling.lanes import BATCH, either, in_each_lane, lane_table, larger, smaller

_DOUBLES, _ARRAY = ir.VectorType(ir.DoubleType(), BATCH), types.float64[:, ::1]


class _Lanes(types.Type):  # type: ignore[misc]
    pass


class _Mask(types.Type):  # type: ignore[misc]
    pass


class _Table(types.Type):  # type: ignore[misc]
    pass


_LANES, _MASK, _TABLE = _Lanes("lanes"), _Mask("mask"), _Table("lane table")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))
register_model(_Mask)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(ir.IntType(1), BATCH)))
register_model(_Table)(lambda manager, kind: models.StructModel(manager, kind, [("array", _ARRAY)]))
make_attribute_wrapper(_Table, "array", "array")


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A number goes into each lane."""
    if kind in (_LANES, _MASK):
        return value
    first = builder.insert_element(
        _DOUBLES(None), context.cast(builder, value, kind, types.float64), cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, BATCH)(None))


def _define(function: Any, lower: Callable[..., Any], result: Any, *signatures: tuple[Any, ...]) -> None:
    """The code that `lower` makes stands in place of each call."""

    def generic(_: Any, kinds: tuple[Any, ...], __: Any) -> Any:
        fits = (len(own) == len(kinds) and all(map(isinstance, kinds, own)) for own in signatures)
        return result(*kinds) if any(fits) else None

    template = type("Template", (AbstractTemplate,), {"key": staticmethod(function), "generic": generic})
    infer_global(function, types.Function(template))
    for signature in signatures:
        lower_builtin(function, *signature)(lower)


def _lanewise(function: Any, build: Callable[..., Any], result: Any, *signatures: tuple[Any, ...]) -> None:
    """`build` is given LLVM's builder and the arguments as vectors."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *(_as_vector(context, builder, *own) for own in zip(values, signature.args, strict=True)))

    _define(function, lower, result, *signatures)


def _greater(builder: Any, first: Any, second: Any) -> Any:
    return builder.fcmp_ordered(">", first, second)


def _sqrt(builder: Any, lanes: Any) -> Any:
    kind = ir.FunctionType(_DOUBLES, [_DOUBLES])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{BATCH}f64"), [lanes])


_PAIRS = (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)
for _function, _build in {
    operator.add: ir.IRBuilder.fadd,
    operator.iadd: ir.IRBuilder.fadd,
    operator.sub: ir.IRBuilder.fsub,
    operator.mul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
    larger: lambda builder, first, second: builder.select(_greater(builder, second, first), second, first),
    smaller: lambda builder, first, second: builder.select(_greater(builder, first, second), second, first),
}.items():
    _lanewise(_function, _build, _LANES, *_PAIRS)
_lanewise(operator.gt, _greater, _MASK, *_PAIRS)
_lanewise(operator.eq, lambda builder, first, second: builder.fcmp_ordered("==", first, second), _MASK, *_PAIRS)
_lanewise(either, ir.IRBuilder.select, _LANES, *((_Mask, *pair) for pair in (*_PAIRS, (types.Number,) * 2)))
_lanewise(np.sqrt, _sqrt, _LANES, (_Lanes,))
_lanewise(in_each_lane, lambda _, lanes: lanes, _LANES, (types.Number,))


@intrinsic  # type: ignore[untyped-decorator]
def _as_table(_: Any, array: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return impl_ret_borrowed(context, builder, _TABLE, cgutils.make_anonymous_struct(builder, values))

    return _TABLE(_ARRAY), lower


overload(lane_table, strict=False)(lambda _: lambda lines: _as_table(np.zeros((lines, BATCH))))


@overload(operator.getitem, strict=False)  # type: ignore[untyped-decorator]
def _part_of_table(table: Any, index: Any) -> Any:
    """Some lines are a table again. With a lane too, the index is that of a plain array."""
    if table == _TABLE and isinstance(index, types.SliceType):
        return lambda table, index: _as_table(table.array[index])
    return (lambda table, index: table.array[index]) if table == _TABLE and isinstance(index, types.BaseTuple) else None


def _line_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(_ARRAY)(context, builder, builder.extract_value(values[0], 0))
    line = context.cast(builder, values[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, line, builder.extract_value(array.shape, 0))
    return builder.gep(builder.bitcast(array.data, _DOUBLES.as_pointer()), [line])


def _load_line(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_line_address(context, builder, signature, values), align=8)


def _store_line(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    lanes = _as_vector(context, builder, values[2], signature.args[2])
    builder.store(lanes, _line_address(context, builder, signature, values), align=8)
    return context.get_dummy_value()


_define(operator.getitem, _load_line, _LANES, (_Table, types.Integer))
_define(operator.setitem, _store_line, types.none, *((_Table, types.Integer, own) for own in (_Lanes, types.Number)))

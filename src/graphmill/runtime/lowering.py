"""How `array[index]` compiles: as in C, with no wrap-around for negative indices.

Numba tests every signed index for wrap-around, which slows pointer-chasing loops. Dropping the test
here spares each kernel from casting its indices. Where bounds are checked (always, in users'
functions) a bad index raises an error that names the line.
"""

from typing import Any

from numba.core import cgutils, compiler, lowering, typed_passes, types
from numba.core.compiler_machinery import register_pass

from ..errors import KernelError


def _check_bounds(context: Any, builder: Any, array_type: Any, array: Any, indices: list[Any]) -> None:
    if context.enable_boundscheck:
        shape = context.make_array(array_type)(context, builder, array).shape
        message = f"{getattr(builder, 'source_line', 'a kernel')}: an index is outside its array"
        for index, length in zip(indices, cgutils.unpack_tuple(builder, shape), strict=False):
            with builder.if_then(builder.icmp_unsigned(">=", index, length), likely=False):
                context.call_conv.return_user_exc(builder, KernelError, (message,))


def element_pointer(context: Any, builder: Any, array_type: Any, array: Any, indices: list[Any]) -> Any:
    """The address of an element, given LLVM indices of type intp."""
    _check_bounds(context, builder, array_type, array, indices)
    view = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, view, indices, wraparound=False)


class _Lower(lowering.Lower):
    def lower_inst(self, inst: Any) -> Any:
        self.builder.source_line = f"{inst.loc.filename}, line {inst.loc.line}"
        return super().lower_inst(inst)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        pointer = self._element(value, index)
        if pointer is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        dtype = self.typeof(value.name).dtype
        return self.context.cast(
            self.builder, self.context.unpack_value(self.builder, dtype, pointer), dtype, resty
        )

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        pointer = self._element(target_var, index_var)
        if pointer is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        dtype = self.typeof(target_var.name).dtype
        return self.context.pack_value(self.builder, dtype, self._cast_var(value_var, dtype), pointer)

    def _element(self, array: Any, index: Any) -> Any:
        """The address that `array[index]` names, or None if that is not one element of an array."""
        array_type, index_type = self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(index_type, types.BaseTuple)
        index_types = list(index_type) if is_tuple else [index_type]
        if not (
            isinstance(array_type, types.Array)
            and all(isinstance(type_, types.Integer) for type_ in index_types)
        ):
            return None
        loaded = self.loadvar(index.name)
        values = cgutils.unpack_tuple(self.builder, loaded, len(index_types)) if is_tuple else [loaded]
        indices = [
            self.context.cast(self.builder, value, type_, types.intp)
            for value, type_ in zip(values, index_types, strict=True)
        ]
        operands = self.context, self.builder, array_type, self.loadvar(array.name), indices
        if len(indices) == array_type.ndim:
            return element_pointer(*operands)
        _check_bounds(*operands)
        return None


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringPass(typed_passes.NativeLowering):
    _name = "graphmill_lowering"

    @property
    def lowering_class(self) -> type:
        return _Lower


class KernelCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_LoweringPass if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]

"""Parallel loops on the thread team.

A loop body is `body(start, stop, *args)`. Chunk boundaries depend only on the count and the grain,
never on the number of threads, so a result kept per chunk is the same at any thread count.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.callconv import RETCODE_USEREXC
from numba.extending import intrinsic

from .jit import Kernel, helper
from .team import BODY_TYPE, ensure_workers, run_job

DEFAULT_GRAIN = 1 << 14


def _compiled_for(typing: Any, function: Any, args: tuple[Any, ...]) -> Any:
    return function.dispatcher.overloads[function.get_call_type(typing, args, {}).args]


def _call(context: Any, builder: Any, compiled: Any, args: list[Any]) -> tuple[Any, Any]:
    context.add_linking_libs([compiled.library])
    return context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, args)


@intrinsic
def parallel_for(typing: Any, body: Any, count: Any, grain: Any, args: Any) -> Any:
    """Inside a kernel: run `body` over [0, count) in chunks of `grain`, and wait for all of them."""
    args = types.Tuple.from_types([types.unliteral(type_) for type_ in args])
    chunk = _compiled_for(typing, body, (types.int64, types.int64, *args))
    job = _compiled_for(typing, run_job._numba_type_, (types.int64,) * 4)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        packed = cgutils.alloca_once_value(builder, values[3])
        entry = ir.Function(builder.module, BODY_TYPE, builder.module.get_unique_name("chunk"))
        entry.linkage = "internal"
        inner = ir.IRBuilder(entry.append_basic_block())
        address, start, stop = entry.args
        unpacked = cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(address, packed.type)), len(args))
        status, _ = _call(context, inner, chunk, [start, stop, *unpacked])
        word = address.type
        inner.ret(inner.select(status.is_error, inner.ptrtoint(status.excinfoptr, word), word(0)))

        addresses = [builder.ptrtoint(pointer, word) for pointer in (entry, packed)]
        status, failure = _call(context, builder, job, [*addresses, values[1], values[2]])
        with builder.if_then(cgutils.is_not_null(builder, failure), likely=False):
            exception = builder.inttoptr(failure, status.excinfoptr.type)
            raised = status._replace(code=RETCODE_USEREXC, excinfoptr=exception)
            context.call_conv.return_status_propagate(builder, raised)
        return context.get_dummy_value()

    return types.none(body, types.int64, types.int64, args), generate


def parallel_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a kernel that contains `parallel_for`."""
    compiled = Kernel(function)

    def call(*args: Any) -> Any:
        ensure_workers()
        return compiled(*args)

    return call


def parallel(function: Callable[..., None]) -> Callable[..., None]:
    """Turn a loop body into a function that Python calls as `loop(count, *args, grain=...)`."""
    body = helper(function)

    def loop(count: int, grain: int, args: tuple[Any, ...]) -> None:
        parallel_for(body, count, grain, args)

    compiled = Kernel(loop)

    def call(count: int, *args: Any, grain: int = DEFAULT_GRAIN) -> None:
        if count > grain:
            ensure_workers()
        compiled(int(count), int(grain), args)

    return call

"""Plain Python functions and states, made ready for an operator's kernel.

Users' functions are checked against the subset, have their indices checked as they run, and raise on
division by zero as Python does. graphmill's own skip all three; a test checks them instead.
"""

import collections
import functools
import re
from collections.abc import Callable, Hashable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from ..errors import GraphmillError, KernelError
from .captures import captures
from .jit import helper
from .subset import NUMBERS, check_subset, refuse

_compiled: dict[Hashable, Any] = {}
_ARRAYS, _ELEMENTS = (np.ndarray, np.memmap), frozenset("?bBhHiIlLqQfd")


def portable(function: Callable[..., Any], parameters: str) -> Any:
    """`function` as compiled code can call it. It must take the comma-separated `parameters`."""
    if not isinstance(function, FunctionType):
        raise KernelError(f"expected a plain Python function of ({parameters}), not {function!r}")
    if function.__code__.co_argcount != parameters.count(",") + 1:
        refuse(function, f"it must take ({parameters})")
    return _compile(function, ())


def _compile(function: FunctionType, callers: tuple[FunctionType, ...]) -> Any:
    if function in callers:
        refuse(function, "recursion is outside the subset")
    # Looked at anew on each call: a notebook may have changed a constant or a callee.
    captured = {
        name: _compile(value, (*callers, function)) if isinstance(value, FunctionType) else value
        for name, value in captures(function).items()
    }
    values = [repr(value) if isinstance(value, NUMBERS) else id(value) for value in captured.values()]
    code = function.__code__
    key = (code, code.co_filename, repr(function.__defaults__), *values)
    if key not in _compiled:
        if str(function.__module__).startswith("graphmill."):
            _compiled[key] = helper(_rebound(function, captured))
        else:
            check_subset(function)
            place = (code.co_filename, list(code.co_lines()))  # compiled into its error messages
            _compiled[key] = helper(
                _rebound(function, captured), salt=place, boundscheck=True, error_model="python"
            )
    return _compiled[key]


def _rebound(function: FunctionType, captured: dict[tuple[str, ...], Any]) -> FunctionType:
    """A copy of `function` that sees `captured` and nothing else of the module it came from."""
    scope: dict[str, Any] = {"__name__": __name__}
    for name, value in captured.items():
        holder = scope
        for part in name[:-1]:
            holder = vars(holder.setdefault(part, ModuleType(part)))
        holder[name[-1]] = value
    cells = tuple(CellType(scope.get(name)) for name in function.__code__.co_freevars)
    return FunctionType(function.__code__, scope, function.__code__.co_name, function.__defaults__, cells)


@functools.cache
def _state_class(fields: tuple[str, ...]) -> Any:
    return collections.namedtuple("State_" + "_".join(fields), fields)


def portable_state(state: Any) -> Any:
    """The state in a class that depends only on its field names, so that cached kernels match it."""
    if state is None:
        return _state_class(("empty",))(0)
    if not (isinstance(state, tuple) and hasattr(state, "_fields")):
        raise KernelError(f"state must be a named tuple of arrays and numbers, not {type(state).__name__}")
    parts = list(state)
    for index, value in enumerate(parts):
        if type(value) in _ARRAYS and value.ndim:
            if value.dtype.char not in _ELEMENTS:
                name = state._fields[index]
                raise KernelError(f"state.{name} holds {value.dtype}; use bool, integers, float32 or float64")
        elif hasattr(value, "_fields"):
            parts[index] = portable_state(value)
        elif not isinstance(value, NUMBERS):
            name = state._fields[index]
            raise KernelError(f"state.{name} must be a NumPy array or a number, not {type(value).__name__}")
    return tuple.__new__(_state_class(state._fields), parts)


class short_errors:  # a class, since a generator would add microseconds to each call of an operator
    """Turn the compiler's pages of errors about `functions` into one line."""

    def __init__(self, *functions: Any) -> None:
        self._functions = functions

    def __enter__(self) -> None:
        return

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None or isinstance(error, GraphmillError):
            return
        names = " or ".join(function.__name__ for function in self._functions if function)
        if isinstance(error, ZeroDivisionError | IndexError | TypeError | ValueError):
            raise KernelError(f"{error} in {names}") from error
        if isinstance(error, NumbaError | UnsupportedBytecodeError):
            raise KernelError(_in_one_line(error, names)) from error


def _in_one_line(error: Exception, names: str) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    # The innermost failure comes first, after a preamble for each caller.
    innermost = text.partition('File "')[0].rpartition("Failed in nopython mode pipeline")[2]
    lines = [line.strip() for line in innermost.splitlines()[1:] if line.strip()] or [text]
    cause = next((line.removeprefix("TypingError: ") for line in lines if " atomic " in line), lines[0])
    if call := next(
        (line[4:] for line in lines if line.startswith(">>> ") and " atomic " not in cause), None
    ):
        cause = f"these types do not fit: {call}"
    place = re.search(r'File "(.+?)", line (\d+)', text)
    where = f"{place[1]}, line {place[2]}: " if place else ""
    return f"{where}cannot compile {names}: {cause[:300]}"

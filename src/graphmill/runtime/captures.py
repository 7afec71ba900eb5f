"""What a function takes from outside itself, and a hash that changes whenever its behaviour can."""

import dis
import functools
import hashlib
import inspect
from types import CodeType, FunctionType, ModuleType
from typing import Any

Name = tuple[str, ...]


@functools.lru_cache(maxsize=4096)
def _outside_names(code: CodeType) -> tuple[Name, ...]:
    """Each global or closure name that `code` reads, with the attributes read from it."""
    names: list[Name] = []
    extending = False
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            names.append((instruction.argval,))
            extending = True
        elif extending and instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            names[-1] += (instruction.argval,)
        elif instruction.opname != "EXTENDED_ARG":
            extending = False
    return tuple(dict.fromkeys(names))


def captures(function: FunctionType) -> dict[Name, Any]:
    """The present value of each such name, followed through modules. Builtins are left out."""
    closure = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    found = {}
    for name in _outside_names(function.__code__):
        if name[0] in closure:
            value = closure[name[0]].cell_contents
        elif name[0] in function.__globals__:
            value = function.__globals__[name[0]]
        else:
            continue
        depth = 1
        while isinstance(value, ModuleType) and depth < len(name) and hasattr(value, name[depth]):
            value = getattr(value, name[depth])
            depth += 1
        found[name[:depth]] = value
    return found


@functools.lru_cache(maxsize=4096)
def reads_argument(code: CodeType, position: int) -> bool:
    name = code.co_varnames[position]
    return any(
        "LOAD_FAST" in instruction.opname
        and name in (instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval])
        for instruction in dis.get_instructions(code)
    )


def fingerprint(function: FunctionType, salt: object) -> str:
    """A hash of the code, constants and callees. Numba's own cache key misses edits in other files."""
    code = function.__code__
    parts = [salt, code.co_code, code.co_names, code.co_varnames, code.co_argcount, function.__defaults__]
    parts += [_describe(constant) for constant in code.co_consts]
    parts += [(name, _describe(value)) for name, value in captures(function).items()]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _describe(value: Any) -> object:
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_describe(constant) for constant in value.co_consts]
    if inspect.isclass(value) or inspect.isroutine(value):
        known = getattr(value, "fingerprint", None)
        return known or (value.__module__, value.__name__, getattr(value, "_fields", None))
    if hasattr(value, "tobytes"):
        return str(value.dtype), value.tobytes()
    return repr(value)

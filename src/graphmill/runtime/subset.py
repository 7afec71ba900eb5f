"""The subset of Python that operators accept: what also has a direct translation to C."""

import ast
import builtins
import inspect
import linecache
import math
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from ..errors import KernelError
from . import atomic
from .captures import Name, captures
from .intrinsics import prefetch

NUMBERS = (bool, int, float, np.bool_, np.integer, np.floating)

_BUILTINS = ("abs", "bool", "float", "int", "len", "max", "min")
_ATOMICS = [getattr(atomic, name) for name in atomic.__all__]
_INTRINSICS = [*_ATOMICS, prefetch]
_ALLOWED = (
    *(ast.Assign, ast.AugAssign, ast.AnnAssign, ast.If, ast.While, ast.For, ast.Expr),
    *(ast.Return, ast.Break, ast.Continue, ast.Pass),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.Tuple),
    *(ast.Constant, ast.Name, ast.Attribute, ast.Subscript),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.expr_context),
)
_REFUSED: dict[type, str] = {
    ast.MatMult: "`@`",
    ast.In: "`in`",
    ast.NotIn: "`not in`",
    ast.Is: "`is`",
    ast.IsNot: "`is not`",
    ast.keyword: "a keyword argument",
    ast.ListComp: "a comprehension",
    ast.GeneratorExp: "a generator",
    ast.JoinedStr: "text",
    ast.FunctionDef: "an inner function",
    ast.NamedExpr: "`:=`",
}
_SUMMARY = (
    "operators take numbers, indexing, if, while, for over range, math, graphmill.atomic, "
    "and calls of other such functions"
)


def refuse(function: FunctionType, cause: str, line: int | None = None) -> NoReturn:
    code = function.__code__
    raise KernelError(f"{code.co_filename}, line {line or code.co_firstlineno}, in {code.co_name}: {cause}")


def is_callable_in_kernel(value: Any) -> bool:
    is_math = inspect.isbuiltin(value) and getattr(math, value.__name__, None) is value
    return is_math or isinstance(value, FunctionType) or any(value is known for known in _INTRINSICS)


def check_subset(function: FunctionType) -> None:
    """Raise a KernelError that names the first line outside the subset.

    Where there is no source (`python -c`, `exec`), only the compiler's own checks apply.
    """
    code = function.__code__
    if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS) or code.co_kwonlyargcount:
        refuse(function, "only plain positional parameters are allowed")
    if not all(isinstance(value, NUMBERS) for value in function.__defaults__ or ()):
        refuse(function, "a parameter's default must be a number; pass arrays in the state")
    definition = _definition(function)
    if isinstance(definition, ast.Lambda):
        _Checker(function).visit(definition.body)
    elif definition:
        has_docstring = ast.get_docstring(definition) is not None
        for statement in definition.body[has_docstring:]:
            _Checker(function).visit(statement)
    for name, value in captures(function).items():
        _check_captured(function, name, value, None)


def _definition(function: FunctionType) -> ast.FunctionDef | ast.Lambda | None:
    code = function.__code__
    try:
        module = ast.parse("".join(linecache.getlines(code.co_filename, function.__globals__)))
    except SyntaxError:
        return None
    found = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and [*getattr(node, "decorator_list", []), node][0].lineno == code.co_firstlineno
    ]
    return found[0] if len(found) == 1 else None


def _check_captured(function: FunctionType, name: Name, value: Any, line: int | None) -> None:
    if isinstance(value, NUMBERS) or is_callable_in_kernel(value):
        return
    advice = "pass it in the state" if isinstance(value, np.ndarray) else _SUMMARY
    refuse(function, f"`{'.'.join(name)}` ({type(value).__name__}) cannot be used here; {advice}", line)


def _dotted(node: ast.expr) -> Name:
    if isinstance(node, ast.Attribute):
        return (*_dotted(node.value), node.attr)
    return (node.id if isinstance(node, ast.Name) else "",)


class _Checker(ast.NodeVisitor):
    def __init__(self, function: FunctionType) -> None:
        self._function = function
        self._captured = captures(function)
        self._line = function.__code__.co_firstlineno

    def _refuse(self, what: str) -> NoReturn:
        refuse(self._function, f"{what} is outside the subset; {_SUMMARY}", self._line)

    def visit(self, node: ast.AST) -> None:
        self._line = getattr(node, "lineno", self._line)
        if type(node) in _REFUSED or not isinstance(node, _ALLOWED):
            self._refuse(_REFUSED.get(type(node), f"`{type(node).__name__.lower()}`"))
        if isinstance(node, ast.Name | ast.Attribute) and (name := _dotted(node)) in self._captured:
            _check_captured(self._function, name, self._captured[name], self._line)
        else:
            super().visit(node)

    def visit_Constant(self, node: ast.Constant) -> None:
        if not isinstance(node.value, NUMBERS):
            self._refuse(f"`{node.value!r}`")

    def visit_Name(self, node: ast.Name) -> None:
        if node.id not in self._function.__code__.co_varnames + _BUILTINS:
            if hasattr(builtins, node.id):
                self._refuse(f"`{node.id}`")
            refuse(self._function, f"`{node.id}` is not defined", self._line)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if isinstance(node.ctx, ast.Store):
            refuse(self._function, "a state's field cannot be assigned; use a one-element array", self._line)
        self.visit(node.value)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        index = node.slice
        if isinstance(index, ast.UnaryOp) and isinstance(index.operand, ast.Constant):
            self._refuse("a negative index")
        self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        for part in filter(None, [node.target, node.value]):
            self.visit(part)

    def visit_For(self, node: ast.For) -> None:
        loop = node.iter
        if not (isinstance(loop, ast.Call) and _dotted(loop.func) == ("range",)):
            self._refuse("a loop over anything but `range`")
        for part in [node.target, *loop.args, *node.body, *node.orelse]:
            self.visit(part)

    def visit_Call(self, node: ast.Call) -> None:
        if isinstance(node.func, ast.Attribute) and _dotted(node.func) not in self._captured:
            self._refuse(f"the call of `{ast.unparse(node.func)}`")
        callee = self._captured.get(_dotted(node.func))
        if any(callee is known for known in _ATOMICS) and len(node.args) + len(node.keywords) < 3:
            advice = "an atomic takes the array and the index apart, as in atomic.min(array, index, value)"
            refuse(self._function, advice, self._line)
        self.generic_visit(node)

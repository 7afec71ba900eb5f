"""Python's expressions."""

import ast
import builtins
import math
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from ... import atomic
from ...captures import captures
from ...intrinsics import prefetch, prefetch_far
from ...subset import _BUILTINS, NUMBERS, _dotted
from .definitions import folded
from .memory import Memory
from .types import (
    BOOL,
    F64,
    I64,
    ArrayType,
    Known,
    NumberOrNone,
    StateType,
    TupleType,
    Value,
    describe,
)
from .writer import NOTHING, bare, flatten, is_stored, literal

Step = Callable[[], Value]
_ATOMICS = {
    atomic.add: "add",
    atomic.min: "min",
    atomic.max: "max",
    atomic.exchange: "exchange",
    atomic.bit_or: "or",
    atomic.compare_and_swap: "cas",
}
_TRUE, _FALSE = literal(True, BOOL), literal(False, BOOL)


class Expressions(Memory):
    def variable(self, name: str) -> Value:
        raise NotImplementedError

    def call_function(self, function: FunctionType, operands: list[Value]) -> Value:
        raise NotImplementedError

    def values(self, *nodes: ast.expr) -> list[Value]:
        return self.in_order(*(partial(self.visit, node) for node in nodes))

    def outside(self, value: Any, name: str) -> Value:
        if isinstance(value, NUMBERS):
            return self.constant(value)
        if value is not None and not callable(value):
            self.refuse(f"`{name}` ({type(value).__name__}) cannot be used here")
        return Value("state", Known(value))

    def visit_Constant(self, node: ast.Constant) -> Value:
        return self.outside(node.value, repr(node.value))

    def visit_Name(self, node: ast.Name) -> Value:
        if node.id in self.function.__code__.co_varnames:
            return self.variable(node.id)
        captured = captures(self.function)
        if (node.id,) not in captured and node.id not in _BUILTINS:
            self.refuse(f"`{node.id}` is not defined")
        return self.outside(captured.get((node.id,), getattr(builtins, node.id, None)), node.id)

    def visit_Attribute(self, node: ast.Attribute) -> Value:
        name, captured = _dotted(node), captures(self.function)
        if name in captured:
            return self.outside(captured[name], ".".join(name))
        owner = self.visit(node.value)
        if isinstance(owner.type, StateType):
            return self.field(owner.type, node.attr)
        if not (isinstance(owner.type, ArrayType) and node.attr in ("shape", "size", "ndim")):
            self.refuse(f"`.{node.attr}` of {describe(owner.type)} cannot be used on a GPU")
        shape = self.shape(owner)
        if node.attr == "size":
            return Value(f"({' * '.join(size.code for size in shape)})", I64)
        return self.tuple_of(shape) if node.attr == "shape" else self.constant(len(shape))

    def visit_Tuple(self, node: ast.Tuple) -> Value:
        return self.tuple_of(self.values(*node.elts))

    def indices(self, index: Value) -> list[Value]:
        return self.items(index) if isinstance(index.type, TupleType) else [index]

    def visit_Subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.values(node.value, node.slice)
        if isinstance(owner.type, ArrayType):
            indices = self.indices(index)
            if len(indices) < owner.type.ndim:
                return self.row(owner, indices)
            return self.load(owner.type, *self.element(owner, indices))
        if not isinstance(owner.type, TupleType | StateType):
            self.refuse(f"{describe(owner.type)} cannot be indexed")
        items = self.items(owner)
        if index.constant is not None and index.type.kind != "f":
            if not -len(items) <= index.constant < len(items):
                self.refuse("an index is outside its tuple")
            return items[int(index.constant)]
        if len({self.program.c_type(item.type) for item in items}) != 1:
            self.refuse("a tuple of mixed types needs a constant index")
        # Unlike an array, a tuple counts a negative index from its end on the CPU.
        index = self.settled(self.cast(index, I64) if self.number(index).kind != "f" else index)
        index = Value(f"({index.code} < 0 ? {index.code} + {len(items)} : {index.code})", index.type)
        index, chosen = self.settled(self.index(index, str(len(items)))), items.pop()
        for position, item in reversed(list(enumerate(items))):
            chosen = self.choose(Value(f"({index.code} == {position})", BOOL), _given(item), _given(chosen))
        return chosen

    def visit_BinOp(self, node: ast.BinOp) -> Value:
        if (constant := folded(node)) is not None:
            return self.outside(constant, ast.unparse(node))
        return self.binary(node.op, *self.values(node.left, node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Value:
        if (constant := folded(node)) is not None:
            return self.outside(constant, ast.unparse(node))
        if not isinstance(node.op, ast.Not):
            return self.unary(node.op, self.visit(node.operand))
        operand = self.condition(node.operand)
        if operand.constant is not None:
            return _FALSE if operand.constant else _TRUE
        return Value(f"(!{operand.code})", BOOL)

    def truth(self, value: Value) -> Value:
        if value.constant is not None or value == NOTHING:
            return _TRUE if value.constant else _FALSE
        if isinstance(value.type, NumberOrNone):
            value = Value(value.code, value.type.number)
        return self.cast(value, BOOL)

    def condition(self, node: ast.expr) -> Value:
        """Only the truth of `node`, so the operands of `and` and `or` need no common type."""
        if not isinstance(node, ast.BoolOp):
            return self.truth(self.visit(node))
        first, rest = self.condition(node.values[0]), partial(self.condition, _rest(node))
        return self._short_circuit(node.op, first, rest)

    def visit_BoolOp(self, node: ast.BoolOp) -> Value:
        return self._short_circuit(node.op, self.visit(node.values[0]), partial(self.visit, _rest(node)))

    def _short_circuit(self, op: ast.boolop, first: Value, rest: Step) -> Value:
        if first.type == BOOL:
            own = _FALSE if isinstance(op, ast.And) else _TRUE
        else:
            own = first = self.settled(first)
        branches = (rest, _given(own)) if isinstance(op, ast.And) else (_given(own), rest)
        return self.choose(self.truth(first), *branches)

    def visit_IfExp(self, node: ast.IfExp) -> Value:
        test = self.condition(node.test)
        return self.choose(test, partial(self.visit, node.body), partial(self.visit, node.orelse))

    def choose(self, test: Value, if_true: Step, if_false: Step) -> Value:
        if test.constant is not None:
            return if_true() if test.constant else if_false()
        with self.aside() as true_lines:
            one = if_true()
        with self.aside() as false_lines:
            other = if_false()
        type_ = self.common_type(one.type, other.type)
        with self.aside() as lines:
            one = self.cast(one, type_)
        true_lines += lines
        with self.aside() as lines:
            other = self.cast(other, type_)
        false_lines += lines
        c_type = self.program.c_type(type_)
        if flatten([true_lines, false_lines]):
            name = self.new_name()
            self.emit(f"{c_type} {name};", f"if ({bare(test.code)}) {{")
            self.emit(true_lines, f"{name} = {bare(one.code)};", "} else {")
            self.emit(false_lines, f"{name} = {bare(other.code)};", "}")
            return Value(name if is_stored(type_) else "state", type_)
        if type_ == BOOL and other.code == "0":
            return Value(f"({test.code} && {one.code})", BOOL)
        if type_ == BOOL and one.code == "1":
            return Value(f"({test.code} || {other.code})", BOOL)
        cast = "" if isinstance(type_, ArrayType | TupleType) else f"({c_type})"
        return Value(
            f"{cast}({test.code} ? {one.code} : {other.code})" if is_stored(type_) else "state", type_
        )

    def visit_Compare(self, node: ast.Compare) -> Value:
        return self._chain(partial(self.visit, node.left), node.ops, node.comparators)

    def _chain(self, first: Step, ops: list[ast.cmpop], rest: list[ast.expr]) -> Value:
        left, right = self.in_order(first, partial(self.visit, rest[0]))
        if len(ops) == 1:
            return self.compare(ops[0], left, right)
        right = self.settled(right)
        later = partial(self._chain, _given(right), ops[1:], rest[1:])
        return self.choose(self.compare(ops[0], left, right), later, _given(_FALSE))

    def visit_Call(self, node: ast.Call) -> Value:
        if node.keywords:
            self.refuse("a keyword argument is outside the subset")
        callee, *operands = self.values(node.func, *node.args)
        function = callee.type.value if isinstance(callee.type, Known) else None
        name = getattr(function, "__name__", "")
        if isinstance(function, FunctionType):
            return self.call_function(function, operands)
        if function in (prefetch, prefetch_far):
            return NOTHING
        if function in _ATOMICS:
            return self.atomic(_ATOMICS[function], operands)
        if name and getattr(math, name, None) is function:
            return self.math_function(name, operands)
        if name not in _BUILTINS or getattr(builtins, name) is not function:
            self.refuse(f"the call of `{ast.unparse(node.func)}` cannot run on a GPU")
        if name in ("min", "max") and operands:
            return self.extreme(name, self.items(operands[0]) if len(operands) == 1 else operands)
        if len(operands) != 1:
            self.refuse(f"`{name}` takes one argument here")
        return self._builtin(name, operands[0])

    def _builtin(self, name: str, operand: Value) -> Value:
        if name == "len":
            is_array = isinstance(operand.type, ArrayType)
            return self.shape(operand)[0] if is_array else self.constant(len(self.items(operand)))
        if name == "bool":
            return self.truth(operand)
        if name == "abs":
            return self.absolute(operand)
        # As on the CPU, a number of the right kind keeps its width.
        kinds, otherwise = ("iu", I64) if name == "int" else ("f", F64)
        return operand if self.number(operand).kind in kinds else self.cast(operand, otherwise)


def _given(value: Value) -> Step:
    return lambda: value


def _rest(node: ast.BoolOp) -> ast.expr:
    rest = node.values[1:]
    return rest[0] if len(rest) == 1 else ast.BoolOp(node.op, rest)

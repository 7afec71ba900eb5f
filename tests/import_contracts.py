"""Two contracts for import-linter, which pyproject.toml configures."""

import ast
import graphlib
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from importlinter import Contract, ContractCheck, fields, output

SOURCE = Path(__file__).parents[1] / "src" / "graphmill"


def _trees(source):
    for path in sorted(source.rglob("*.py")):
        yield path.relative_to(source).with_suffix("").parts, ast.parse(path.read_text("utf-8"))


def _running_nodes(node):
    """All but those that only a type checker reads."""
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _running_nodes(child)


def _imported(parts, nodes):
    """The whole path of each name that a module takes from the package."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith("graphmill")):
            named = node.module.split(".") if node.module else []
            home = [*parts[: -node.level], *named] if node.level else named[1:]
            yield from ((*home, alias.name) for alias in node.names)


def circle(source, allowed=()):
    """Modules that import each other, if there are any. An import inside a function counts."""

    def name(parts):
        return ".".join(["graphmill", *parts]).removesuffix(".__init__")

    trees = dict(_trees(source))
    modules, needs = set(map(name, trees)), defaultdict(set)
    for parts, tree in trees.items():
        for path in _imported(parts, _running_nodes(tree)):
            needed = name(path) if name(path) in modules else name(path[:-1])
            if not any(fnmatchcase(f"{name(parts)} -> {needed}", one) for one in allowed):
                needs[name(parts)].add(needed)
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        return [" -> ".join(reversed(error.args[1]))]
    return []


def _is_private(name):
    return name.startswith("_") and not name.startswith("__")


def _members(tree):
    for kind in ast.walk(tree):
        if isinstance(kind, ast.ClassDef):
            for node in ast.walk(kind):
                if isinstance(node, ast.FunctionDef):
                    yield node.name
                elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
                    yield node.id if isinstance(node, ast.Name) else node.attr


def private_uses(source, foreign=()):
    """Private names that a package imports from another, or reads though none of its own classes has them."""
    trees, members, found = dict(_trees(source)), defaultdict(set), []
    for parts, tree in trees.items():
        members[parts[0]].update(foreign, _members(tree))
    for parts, tree in trees.items():
        names = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)} - members[parts[0]]
        if parts != ("__init__",):  # which gives out public names, wherever they are defined
            names.update(*(path for path in _imported(parts, ast.walk(tree)) if path[0] != parts[0]))
        found += [f"{'.'.join(parts)} uses {name}" for name in sorted(filter(_is_private, names))]
    return found


class _OnSource(Contract):
    def check(self, graph, verbose):
        faults = self.faults()
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault)


class NoCircles(_OnSource):
    allowed = fields.ListField(subfield=fields.StringField())

    def faults(self):
        return circle(SOURCE, self.allowed)


class PrivateNames(_OnSource):
    foreign = fields.ListField(subfield=fields.StringField())

    def faults(self):
        return private_uses(SOURCE, self.foreign)

"""Finds methods by name. A method is the module `FAMILY/METHOD.py`; nothing else lists it."""

import dataclasses
import functools
import importlib
import pkgutil
import re
from collections.abc import Iterable
from typing import Any

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..runtime.checks import one_of, valid_seed
from ..runtime.settings import parse_settings
from .ordering import AUTO, check_order, check_order_after
from .step import Step


@functools.cache  # listing a folder takes longer than most steps on a small graph
def _children(package: str, *, packages: bool) -> list[str]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [
        module.name.replace("_", "-")
        for module in found
        if module.ispkg == packages and not module.name.startswith("_")
    ]


def _families() -> list[str]:
    return _children(__package__, packages=True)


def _methods_of(family: str) -> list[str]:
    return _children(f"{__package__}.{family}", packages=False)


def _default_step(family: str, method: str) -> Step:
    module = importlib.import_module(f"{__package__}.{family}.{method.replace('-', '_')}")
    (kind,) = (
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Step) and value.__module__ == module.__name__
    )
    return kind()


def methods() -> list[Step]:
    """Every pre-processing method, with its default settings."""
    return [_default_step(family, method) for family in _families() for method in _methods_of(family)]


def step(text: str, **parameters: Any) -> Step:
    """The step that `family:method[,key=value...]` names. Settings may also be given as keywords."""
    return parse_step(text, parameters, seed=0)


def parse_step(text: str, keywords: dict[str, Any], seed: int) -> Step:
    if not isinstance(text, str):
        raise InputError(f"a step must be text such as 'reorder:dbg', or a Step; not {text!r}")
    name, _, settings = text.partition(",")
    family, colon, method = (part.strip().lower().replace("_", "-") for part in name.partition(":"))
    try:
        if family == AUTO and not colon:
            default = importlib.import_module("..measure.tuning.auto", __package__).Auto()
        elif family == AUTO:
            raise InputError("write it as auto,workload=bfs,runs=1000")
        elif not colon:
            known = [found.name for found in methods() if family in (found.family, found.method)]
            raise InputError(f"write it as family:method, such as {(known or ['reorder:dbg'])[0]}")
        else:
            default = _default_step(
                one_of("family", family, _families()), one_of("method", method, _methods_of(family))
            )
        if family == "sample" and re.search(r"=[-\d/\s]+,\s*-?\d+\s*(,|$)", settings):
            raise InputError("put a slash between the numbers of a list, as in 10/5")
        given = {"seed": seed} if "seed" in default.parameters else {}
        given |= parse_settings(settings, default.parameters)
        given |= {one_of("parameter", key, default.parameters): value for key, value in keywords.items()}
        return dataclasses.replace(default, **given)
    except InputError as error:
        raise InputError(f"step {text!r}: {error}") from None


def parse_steps(steps: Iterable[Any], seed: int = 0) -> list[Step]:
    """Steps, STEP strings, or lists of them, in an order that wastes none."""
    flat = [one for given in steps for one in (given if isinstance(given, list | tuple) else [given])]
    parsed = [one if isinstance(one, Step) else parse_step(one, {}, valid_seed(seed)) for one in flat]
    check_order([str(one) for one in parsed])
    return parsed


def prepare(graph: Graph, *steps: str | Step | list[str | Step], seed: int = 0) -> Graph:
    """`graph` after each step in turn. All are checked before any runs.

    `seed` is for the STEP strings that give none. Each step's cost is added to `history`. The step
    "auto,workload=NAME,runs=N" chooses others from the graph's statistics.
    """
    require_graph(graph)
    parsed = parse_steps(steps, seed)
    check_order_after(graph, [str(one) for one in parsed])
    for one in parsed:
        graph = one(graph)
    return graph

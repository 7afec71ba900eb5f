"""Counts for each hop, as lists or as text: `10/5`, and on a typed graph `10/5+buys:4/2`.

A step holds the text, so that its record can be stored and its STEP string read back.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from ....errors import InputError
from ....graph.graph import Graph
from ....graph.hetero import HeteroGraph
from ....runtime.arrays import Array
from .base import MOST
from .drawing import ALL

Counts = tuple[int, ...]
Fanouts = dict[tuple[str, ...], Counts]  # by relation, by its name alone, and under () for all others


def parse_counts(name: str, given: Any, *, least: int = 1, allow_all: bool = True) -> Counts:
    items = [given]
    if isinstance(given, str):
        items = [
            int(item) if re.fullmatch(r"\s*-?[0-9]{1,18}\s*", item) else item for item in given.split("/")
        ]
    elif isinstance(given, list | tuple | range) or (isinstance(given, np.ndarray) and given.ndim == 1):
        items = list(given)

    def is_valid(item: Any) -> bool:
        is_whole = isinstance(item, Integral) and not isinstance(item, bool)
        return is_whole and (least <= int(item) <= MOST or (allow_all and item == ALL))

    if not items or not all(map(is_valid, items)):
        rule = f"a whole number from {least} to {MOST}"
        if allow_all:
            rule += ", or -1 for all"
        raise InputError(f"{name} needs a count for each hop, such as 10/5: {rule}; not {given!r}")
    return tuple(map(int, items))


def counts_text(counts: Iterable[int]) -> str:
    return "/".join(map(str, counts))


def _relation(key: Any) -> tuple[str, ...]:
    names = () if key is None else (key,) if isinstance(key, str) else key
    if not (isinstance(names, tuple) and len(names) in (0, 1, 3) and all(isinstance(n, str) for n in names)):
        raise InputError(
            f"fanouts: {key!r} is neither a relation's name nor (source type, name, target type)"
        )
    return names


def parse_fanouts(given: Any) -> Fanouts:
    pairs: list[tuple[Any, Any]] = [((), given)]
    if isinstance(given, Mapping) and given:
        pairs = list(given.items())
    elif isinstance(given, str):
        parts = (part.split(":") for part in given.split("+"))
        pairs = [(tuple(unquote(name.strip()) for name in part[:-1]), part[-1]) for part in parts]
    fanouts = {
        _relation(key): parse_counts("fanouts", counts, least=0 if _relation(key) else 1)
        for key, counts in pairs
    }
    if len(fanouts) < len(pairs):
        raise InputError(f"fanouts gives a relation twice: {given!r}")
    if len(set(map(len, fanouts.values()))) > 1:
        raise InputError(f"fanouts must have as many hops for one relation as for another, not {given!r}")
    return fanouts


def fanouts_text(fanouts: Fanouts) -> str:
    return "+".join(
        ":".join([*(quote(name, safe="") for name in names), counts_text(counts)])
        for names, counts in fanouts.items()
    )


def fanout_table(fanouts: Fanouts, graph: Graph) -> Array:
    """A row for each hop and a column for each relation; a graph without types has one."""
    relations: Sequence[tuple[str, ...]] = (isinstance(graph, HeteroGraph) and graph.edge_types) or [()]
    known = {(), *relations, *(relation[1:2] for relation in relations)}
    if unknown := [names for names in fanouts if names not in known]:
        have = ", ".join(":".join(relation) for relation in relations) or "none"
        raise InputError(f"fanouts: the graph has no relation {':'.join(unknown[0])!r}; it has {have}")
    columns = []
    for relation in relations:
        counts = fanouts.get(relation) or fanouts.get(relation[1:2]) or fanouts.get(())
        if counts is None:
            raise InputError(
                f"fanouts gives none for the relation {':'.join(relation)}; 0 would leave it out"
            )
        columns.append(counts)
    return np.array(columns, np.int64).T


def fit_to_layers(step: Any, name: str, hops: int, layers: int) -> Any:
    """A value of the parameter `name`, which has so many `hops`, for a model of so many `layers`."""
    value = getattr(step, name)
    if hops == layers:
        return value
    if value != getattr(type(step), name):
        raise InputError(f"{step.name}: {name}={value} has {hops} hops, but the model has {layers} layers")
    counts = parse_counts(name, value)
    return counts_text((counts + counts[-1:] * layers)[:layers])

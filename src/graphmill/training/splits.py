"""Which vertices train, validate and test. Nothing here needs PyTorch."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import xxhash

from ..errors import InputError
from ..gnn.labels import UNLABELLED, split_of
from ..gnn.trained_vertices import vertex_hashes
from ..graph.graph import Graph
from ..graph.id_draws import draws
from ..runtime.arrays import Array
from ..runtime.phases import notice
from ..runtime.random import permutation, stream
from ..wording import option

SHARES = {"train": 3, "val": 1, "test": 1}


def fingerprint(values: Array) -> str:
    return xxhash.xxh3_64_hexdigest(values.astype("<i8").tobytes())


def _places_by_position(count: int, ends: Array, seed: int) -> Array:
    """As earlier releases drew them, for their weights and for the edges that they learned."""
    ranks = np.argsort(permutation(count, stream(seed, "split")))
    return np.searchsorted(-(-count * ends // ends[-1]), ranks, "right")


def with_drawn(graph: Graph, labels: Array, drawn: Sequence[str], seed: int, by_id: bool) -> dict[str, Array]:
    """The graph's own masks; the labelled vertices outside them are shared among the `drawn` ones."""
    masks = {name: split_of(graph, name, labels) for name in SHARES if name not in drawn}
    splits = {name: mask for name, mask in masks.items() if mask is not None}
    if drawn:
        free = np.flatnonzero(~np.any([labels == UNLABELLED, *splits.values()], axis=0))
        ends = np.cumsum([SHARES[name] for name in drawn])
        if by_id:
            places = np.searchsorted(ends / ends[-1], draws(vertex_hashes(graph, free), seed), "right")
        else:
            places = _places_by_position(len(free), ends, seed)
        for place, name in enumerate(drawn):
            splits[name] = np.zeros(len(labels), bool)
            splits[name][free[places == place]] = True
    return {name: splits[name] for name in SHARES if name in splits}


def _empty(record: Mapping[str, Any], name: str) -> str:
    """Why this split has no vertex, and the cure."""
    sizes = record["sizes"]
    if name not in record["drawn"]:
        return f"{name}_mask holds no labelled vertex. Put some in it; for `build`, raise its split rate"
    if not any(sizes[one] for one in record["drawn"]):
        others = " and ".join(f"{one}_mask" for one in SHARES if one != name)
        return f"{others} leave no labelled vertex. Take some out of those"
    return (
        f"seed {record['seed']} drew none of the {sum(sizes.values()):,} labelled vertices for it. "
        f"Give a column {name}_mask, or another {option('seed')}"
    )


def choose_splits(
    graph: Graph, labels: Array, seed: int, by_id: bool = True
) -> tuple[dict[str, Array], dict[str, Any]]:
    """A mask for "train", "val" and "test", and the record of them for the model's `origin`."""
    drawn = [name for name in SHARES if split_of(graph, name, labels) is None]
    splits = with_drawn(graph, labels, drawn, seed, by_id)
    sizes = {name: int(mask.sum()) for name, mask in splits.items()}
    record: dict[str, Any] = {"sizes": sizes, "drawn": drawn}
    if drawn and by_id:
        record |= {"seed": seed, "by": "id"}
    elif drawn:
        record |= {"seed": seed, "labels": fingerprint(labels), "train": fingerprint(splits["train"])}
    if not sizes["train"]:
        raise InputError(f"the training split is empty: {_empty(record, 'train')}")
    for one, other in combinations(SHARES, 2):
        if shared := int((splits[one] & splits[other]).sum()):
            raise InputError(
                f"{one}_mask and {other}_mask share {shared:,} of their vertices, which would inflate the "
                "accuracy; put each vertex in at most one"
            )
    if drawn:
        notice(
            f"the graph has no {' or '.join(f'{name}_mask' for name in drawn)}, so labelled vertices were "
            f"drawn with seed {seed}: {', '.join(f'{sizes[name]:,} for {name}' for name in drawn)}"
        )
    return splits, record


def require_validation(record: Mapping[str, Any], patience: int) -> None:
    """A user whose own masks take every vertex, and who gave none for validation, wants none."""
    sizes, drawn = record["sizes"], record["drawn"]
    is_declined = "val" in drawn and not any(sizes[name] for name in drawn)
    if patience and not sizes["val"] and not is_declined:
        raise InputError(
            f"the validation split, which chooses the epoch to keep, is empty: {_empty(record, 'val')}. "
            f"Or give {option('patience', 0)} to keep the last epoch"
        )

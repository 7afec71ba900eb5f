"""Which vertices train, validate and test. Nothing here needs PyTorch."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import xxhash

from ..errors import InputError
from ..gnn.labels import UNLABELLED, split_of
from ..graph.graph import Graph
from ..runtime.arrays import Array
from ..runtime.phases import notice
from ..runtime.random import permutation, stream

_SHARES = {"train": 3, "val": 1, "test": 1}


def _fingerprint(values: Array) -> str:
    return xxhash.xxh3_64_hexdigest(values.astype("<i8").tobytes())


def _with_drawn(graph: Graph, labels: Array, drawn: Sequence[str], seed: int) -> dict[str, Array]:
    """The graph's own masks; the labelled vertices outside them are shared among the `drawn` ones."""
    masks = {name: split_of(graph, name, labels) for name in _SHARES if name not in drawn}
    splits = {name: mask for name, mask in masks.items() if mask is not None}
    free = np.flatnonzero(~np.any([labels == UNLABELLED, *splits.values()], axis=0))
    free = free[permutation(len(free), stream(seed, "split"))]
    start, shares = 0, np.cumsum([_SHARES[name] for name in drawn])
    for name, share in zip(drawn, shares, strict=True):
        end = -(-len(free) * share // shares[-1])
        splits[name] = np.zeros(len(labels), bool)
        splits[name][free[start:end]] = True
        start = end
    return {name: splits[name] for name in _SHARES if name in splits}


def choose_splits(graph: Graph, labels: Array, seed: int) -> tuple[dict[str, Array], dict[str, Any]]:
    """A mask for "train", "val" and "test", and the record of them for the model's `origin`."""
    drawn = [name for name in _SHARES if split_of(graph, name, labels) is None]
    splits = _with_drawn(graph, labels, drawn, seed)
    sizes = {name: int(mask.sum()) for name, mask in splits.items()}
    if not sizes["train"]:
        cause = "val_mask and test_mask leave no" if "train" in drawn else "train_mask holds no"
        raise InputError(f"the training split is empty: {cause} labelled vertex")
    for one, other in combinations(_SHARES, 2):
        if shared := int((splits[one] & splits[other]).sum()):
            raise InputError(
                f"{one}_mask and {other}_mask share {shared:,} of their vertices, which would inflate the "
                "accuracy; put each vertex in at most one"
            )
    record: dict[str, Any] = {"sizes": sizes, "drawn": drawn}
    if drawn:
        record |= {"seed": seed, "labels": _fingerprint(labels), "train": _fingerprint(splits["train"])}
        notice(
            f"the graph has no {' or '.join(f'{name}_mask' for name in drawn)}, so labelled vertices were "
            f"drawn with seed {seed}: {', '.join(f'{sizes[name]:,} for {name}' for name in drawn)}"
        )
    return splits, record


def held_out(graph: Graph, labels: Array, origin: Mapping[str, Any], split: str = "test") -> Array | None:
    """The vertices to score a model on: that split's mask, unless training drew its own of these labels."""
    record = origin.get("split")
    if not (isinstance(record, dict) and record.get("labels") == _fingerprint(labels)):
        return split_of(graph, split, labels)
    listed, seed = record.get("drawn"), record.get("seed", 0)
    drawn = [name for name in _SHARES if isinstance(listed, list) and name in listed]
    splits = _with_drawn(graph, labels, drawn, seed)
    if "train" not in splits or _fingerprint(splits["train"]) != record.get("train"):
        notice("no accuracy is given: the model drew its own split, and the masks have changed since")
        return None
    if split in drawn:
        notice(f"the accuracy is on the {split} split that training drew with seed {seed!r}")
    return splits.get(split)

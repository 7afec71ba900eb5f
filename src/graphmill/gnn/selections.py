"""The edges that a learned sparsifier chose, kept among a model's weights so that inference needs no PyTorch.

For the Nth such step, from 0, `sparsified.N.METHOD` has a row for each mask, and `sparsified.N.graphs` the
fingerprints of the edges before and after. Weights are float32, so each value holds 16 bits, lowest first.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash

from ..errors import InputError
from ..graph.attachments import StepSettings
from ..graph.graph import Graph, require_graph
from ..graph.record import Record
from ..graph.streamed import require_whole
from ..graph.views import kept
from ..preprocess.sparsify.common.thinning import Thinned, mention_unused_layout
from ..runtime.arrays import Array
from ..runtime.phases import phase
from ..wording import by_interface
from . import layer_edges
from .graph_matrices import ADJACENCY
from .weights import Weights

PREFIX = "sparsified."
METHODS = ("neuralsparse", "glt", "adaptivegcn")


class Choice(NamedTuple):
    """What a sparsifier learned."""

    masks: Array  # as `masked` takes them
    weight_masks: dict[str, Array]


def fingerprint(graph: Graph) -> bytes:
    """Of the edges between positions, whatever the internal order."""

    def make() -> bytes:
        require_whole(graph)
        digest = xxhash.xxh3_64(bytes([graph.directed]))
        for part in graph.topology.listing:
            digest.update(part.astype("<i8").data)
        return digest.digest()

    return kept(graph, "fingerprint", make)


def _turned(graph: Graph, step: str, masks: Array) -> Array:
    """With the two directions swapped for each edge that is listed from its later end."""
    order = graph.topology.edge_order
    if order is None or order.is_flipped is None or step == layer_edges.STEP:
        return masks
    return np.where(order.is_flipped, masks[::-1], masks)


def from_listing(graph: Graph, step: str, masks: Array) -> Array:
    """Masks are learned and saved by source, so that they fit the graph however it lists its edges."""
    return _turned(graph, step, graph.topology.unlisted(masks.T).T)


def masked(graph: Graph, step: str, masks: Array) -> Thinned:
    """`masks` has a row for each layer; or one; or two, for the directions of undirected edges."""
    graph, masks = graph.with_attachments(is_sparsified=True), _turned(graph, step, masks)
    if step != layer_edges.STEP:
        return Thinned(graph, masks[0] if len(masks) == 1 else np.ascontiguousarray(masks.T))
    kind = np.min_scalar_type(2 ** len(masks) - 1)
    bits = np.bitwise_or.reduce(masks.astype(kind) << np.arange(len(masks), dtype=kind)[:, None])
    graph = graph.with_columns(edge={layer_edges.COLUMN: bits}).with_attachments(masked_layers=len(masks))
    result = Thinned(graph, bits > 0)
    result.counts |= {f"dropped_in_layer_{at}": int((~mask).sum()) for at, mask in enumerate(masks, 1)}
    return result


class Selection(NamedTuple):
    step: str
    bits: Array  # the masks, 16 edges to a number
    before: bytes
    after: bytes

    @classmethod
    def of(cls, step: str, masks: Array, before: Graph, after: Graph) -> "Selection":
        masks = before.topology.listed(_turned(before, step, masks).T).T
        padded = np.pad(masks, ((0, 0), (0, 16 - masks.shape[1] % 16)))
        bits = np.packbits(padded, axis=1, bitorder="little")
        return cls(step, np.ascontiguousarray(bits).view("<u2"), fingerprint(before), fingerprint(after))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"layers": len(self.bits)} if self.step == layer_edges.STEP else {}

    def fits(self, graph: Graph) -> bool:
        return fingerprint(graph) == self.before

    def is_done(self, graph: Graph) -> bool:
        has_masks = self.step != layer_edges.STEP or layer_edges.masked_layers(graph) > 0
        return has_masks and fingerprint(graph) == self.after

    def applied(self, graph: Graph) -> Thinned:
        """To a graph that it fits."""
        most = layer_edges.MOST_LAYERS if self.step == layer_edges.STEP else 1 if graph.directed else 2
        if len(self.bits) <= most and self.bits.shape[1] == graph.num_edges // 16 + 1:
            masks = np.unpackbits(self.bits.view(np.uint8), axis=1, count=graph.num_edges, bitorder="little")
            thinned = masked(graph, self.step, from_listing(graph, self.step, masks > 0))
            if fingerprint(thinned.graph) == self.after:
                return thinned
        raise InputError(f"the edges that {self.step} saved among the weights are damaged")


def keys_of(selections: Sequence[Selection]) -> dict[str, Array]:
    keys = {}
    for number, one in enumerate(selections):
        keys[f"{PREFIX}{number}.{one.step.partition(':')[2]}"] = one.bits
        keys[f"{PREFIX}{number}.graphs"] = np.frombuffer(one.before + one.after, "<u2").reshape(2, 4)
    return keys


def _words(weights: Weights, key: str, *shape: int | None) -> Array:
    values = weights.take(key, *shape)
    if (values != np.clip(values, 0, 2**16 - 1).round()).any():
        raise InputError(f"{key} must hold whole numbers of 16 bits")
    return values.astype("<u2")


def read_selections(weights: Weights) -> tuple[Selection, ...]:
    found: list[Selection] = []
    while methods := [method for method in METHODS if f"{PREFIX}{len(found)}.{method}" in weights]:
        stem = f"{PREFIX}{len(found)}."
        before, after = (row.tobytes() for row in _words(weights, f"{stem}graphs", 2, 4))
        bits = _words(weights, stem + methods[0], None, None)
        found.append(Selection(f"sparsify:{methods[0]}", bits, before, after))
    return tuple(found)


def _require_own_choice(graph: Graph, step: str) -> None:
    """On all of another graph's edges the model would get inputs unlike those that it was trained on."""

    def prepared(name: str) -> str:
        return by_interface(python=f"graphmill.prepare(graph, {name!r})", command_line=f"--prep {name}")

    if not graph.attachments.is_sparsified:
        raise InputError(
            f"the model was trained on the edges that {step} chose from another graph. Choose this graph's "
            f"with {prepared(step)}, or use them all with {prepared('sparsify:dropedge,rate=0')}"
        )


def as_selected(graph: Graph, selections: Sequence[Selection]) -> Graph:
    """With the edges that the model was trained on, if this is the graph that they were chosen from."""

    def make() -> Graph | None:  # a graph that kept itself would not be freed
        result = graph
        done = max((at for at, one in enumerate(selections, 1) if one.is_done(graph)), default=0)
        for one in selections[done:]:
            if not one.fits(result):
                _require_own_choice(result, one.step)
                break
            mention_unused_layout(result, f"a model trained with {one.step}")
            thinned = one.applied(result)
            lossy = (*result.attachments.lossy_steps, StepSettings(one.step, one.parameters))
            result = thinned.graph.with_attachments(lossy_steps=lossy)
            result = result.with_parts(Record(one.step, one.parameters, counts=thinned.counts))
        return None if result is graph else result

    if not selections:
        return graph
    require_graph(graph)
    name = "".join(
        xxhash.xxh3_64_hexdigest(one.before + one.after + one.bits.tobytes()) for one in selections
    )
    with phase(ADJACENCY):
        return kept(graph, f"selected {name}", make) or graph

"""What sparsify steps do while the model itself trains."""

import numpy as np
import torch

from ..gnn.layer_edges import links_within
from ..gnn.thinning import Thinned, mention_unused_layout
from ..graph.record import Record
from ..preprocess.registry import step
from ..preprocess.sparsify._training import EACH_EPOCH, LearnedRecord
from ..runtime.arrays import Array
from .network import Network
from .plugins import Plugin
from .wiring import View


class FreshDraws(Plugin):
    """DropEdge. An epoch's batches all see one draw, and its degrees. A prepared graph has had its draw."""

    def __init__(self, network: Network, record: Record, trained: Array) -> None:
        super().__init__(network, record, trained)
        self._step, self._drawn = step(record.step, **record.parameters), dict[int, Thinned]()
        if EACH_EPOCH in record.counts:
            mention_unused_layout(network.graph, f"each epoch of {record.step}")

    def _thinned(self, epoch: int) -> Thinned:
        if (found := self._drawn.get(epoch)) is None:
            graph = self.network.graph
            found = Thinned(graph, self._step._draw(graph, f"dropedge in epoch {epoch}"))  # type: ignore[attr-defined]
            self._drawn = {epoch: found}
        return found

    def view(self, view: View, epoch: int) -> View:
        if EACH_EPOCH not in self.record.counts:
            return view
        thinned = self._thinned(epoch)
        if view.batch is None:
            return View(view.x, self.network.wirings_of(thinned.graph))
        distinct = {id(one.links): one.links for one in view.wirings}
        fewer = {name: links_within(links, thinned) for name, links in distinct.items()}
        return self.network.view_of([fewer[id(one.links)] for one in view.wirings], view.batch, thinned.graph)


class PrunedWeights(Plugin):
    """The weights that a lottery ticket pruned are 0 from the start, and stay so."""

    def __init__(self, network: Network, record: Record, trained: Array) -> None:
        super().__init__(network, record, trained)
        masks = record.weight_masks if isinstance(record, LearnedRecord) else {}
        self._masks = {key: torch.from_numpy(mask.astype(np.float32)) for key, mask in masks.items()}
        self.after_step()

    def after_step(self) -> None:
        with torch.no_grad():
            for key, mask in self._masks.items():
                self.network.parameters[key].mul_(mask)

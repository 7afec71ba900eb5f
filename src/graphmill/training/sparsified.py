"""What sparsify steps do while the model itself trains."""

from collections.abc import Mapping

import numpy as np
import torch

from ..gnn.layer_edges import links_within
from ..graph.attachments import StepSettings
from ..preprocess.sparsify.common.thinning import Thinned, mention_unused_layout
from ..preprocess.sparsify.dropedge import DropEdge
from ..runtime.arrays import Array
from .network import Network
from .plugins import Plugin
from .wiring import View


class FreshDraws(Plugin):
    """DropEdge. An epoch's batches all see one draw, and its degrees."""

    def __init__(self, network: Network, trained: Array, settings: StepSettings) -> None:
        super().__init__(network, trained)
        self._step, self._drawn = DropEdge(**settings.parameters), dict[int, Thinned]()
        mention_unused_layout(network.graph, f"each epoch of {settings.name}")

    def _thinned(self, epoch: int) -> Thinned:
        if (found := self._drawn.get(epoch)) is None:
            graph = self.network.graph
            found = Thinned(graph, self._step.draw(graph, f"dropedge in epoch {epoch}"))
            self._drawn = {epoch: found}
        return found

    def view(self, view: View, epoch: int) -> View:
        thinned = self._thinned(epoch)
        if view.batch is None:
            return View(view.x, self.network.wirings_of(thinned.graph))
        distinct = {id(one.links): one.links for one in view.wirings}
        fewer = {name: links_within(links, thinned) for name, links in distinct.items()}
        return self.network.view_of([fewer[id(one.links)] for one in view.wirings], view.batch, thinned.graph)


class PrunedWeights(Plugin):
    """The weights that a lottery ticket pruned are 0 from the start, and stay so."""

    def __init__(self, network: Network, trained: Array, masks: Mapping[str, Array]) -> None:
        super().__init__(network, trained)
        self._masks = {key: torch.from_numpy(mask.astype(np.float32)) for key, mask in masks.items()}
        self.after_step()

    def after_step(self) -> None:
        with torch.no_grad():
            for key, mask in self._masks.items():
                self.network.parameters[key].mul_(mask)

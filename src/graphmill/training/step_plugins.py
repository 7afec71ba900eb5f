"""The plugins that a graph's attachments ask for."""

from ..preprocess.sample import sampling_of
from ..preprocess.sample.asgcn import Adaptive
from ..preprocess.sample.sse import SteadyState
from ..preprocess.sample.vrgcn import VarianceReduced
from ..runtime.arrays import Array
from .learned_scores import LearnedScores
from .network import Network
from .plugins import Plugin
from .sparsified import FreshDraws, PrunedWeights
from .stored_activations import ControlVariate, StoredEmbeddings

OF_SAMPLERS: dict[type, type[Plugin]] = {
    VarianceReduced: ControlVariate,
    SteadyState: StoredEmbeddings,
    Adaptive: LearnedScores,
}


def plugins_for(network: Network, trained: Array) -> list[Plugin]:
    """In the order that their hooks are called, the sampler's first."""
    left, plugins = network.graph.attachments.for_training, []
    if kind := OF_SAMPLERS.get(type(sampling_of(network.graph))):
        plugins.append(kind(network, trained))
    if left.edge_dropping:
        plugins.append(FreshDraws(network, trained, left.edge_dropping))
    return [*plugins, *(PrunedWeights(network, trained, masks) for masks in left.weight_masks)]

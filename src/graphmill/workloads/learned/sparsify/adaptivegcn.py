"""An approximation of AdaptiveGCN: the idea is the paper's, and the predictor is our own.

Result: each layer keeps floor((1 - rate) m) edges of its own. The graph has those that any layer keeps, and
bit i of the edge column `layer_mask` says whether layer i, from 0, does.

Method: an MLP for each layer scores the edges. It trains with a GNN through straight-through Gumbel draws,
under a penalty for missing the rate. The highest scores stay, with no noise.

Paper: Li et al., "AdaptiveGCN: Efficient GCN Through Adaptively Sparsifying Graphs", CIKM 2021.
"""

from dataclasses import dataclass

from ....gnn.selections import Choice
from ....preprocess.checks import check_number
from ....training.study import Study
from ...learning import Learned


@dataclass(frozen=True, kw_only=True)
class AdaptiveGcn(Learned):
    """Learn which edges each layer can drop: an approximation of AdaptiveGCN. Learning needs PyTorch.

    Each layer drops the share `rate`. A model that runs on the result must have exactly `layers` layers.
    """

    method = "adaptivegcn"
    rate: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("rate", self.rate)

    def _learn(self, study: Study) -> Choice:
        from ....training.layer_scores import learn

        return learn(self, study)

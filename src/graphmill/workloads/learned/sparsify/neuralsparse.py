"""NeuralSparse.

Result: a directed graph in which each vertex keeps min(k, d) of its d in-arcs, those that score highest.

Method: an MLP scores each arc from its ends' features and its weight. It trains with a GNN on the task's
loss, on subgraphs drawn by the Gumbel-softmax at a falling temperature.

Paper: Zheng et al., "Robust Graph Representation Learning via Neural Sparsification", ICML 2020.
"""

from dataclasses import dataclass

from ....gnn.selections import Choice
from ....runtime.checks import whole_number
from ....training.study import Study
from ...learning import Learned


@dataclass(frozen=True, kw_only=True)
class NeuralSparse(Learned):
    """Keep each vertex's k in-neighbours that a learned scorer likes best. Learning needs PyTorch.

    The result is directed, since each end of an edge chooses for itself. The paper tests the model that
    learned beside the scorer, on a random draw; here inference is deterministic.
    """

    method = "neuralsparse"
    k: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("k", self.k, 1, 2**31 - 1)

    def _learn(self, study: Study) -> Choice:
        from ....training.neighbor_scores import learn

        return learn(self, study)

"""The graph lottery ticket, by unified GNN sparsification (UGS).

Result: about (1 - rate)^rounds of the edges; in training, also (1 - weight_rate)^rounds of the weights.

Method: each round trains the model from the same first weights, with real masks on the remaining edges and
weights under an L1 penalty, and removes those whose masks were smallest at the best epoch.

Paper: Chen, Sui, Chen, Zhang and Wang, "A Unified Lottery Ticket Hypothesis for Graph Neural Networks",
ICML 2021.
"""

from dataclasses import dataclass

from ....gnn.selections import Choice
from ....preprocess.checks import check_number
from ....runtime.checks import whole_number
from ....training.study import Study
from ...learning import Learned


@dataclass(frozen=True, kw_only=True)
class Glt(Learned):
    """Prune edges and weights together, round by round, by learned masks. Learning needs PyTorch.

    Each of the `rounds` prunes the share `rate` of the edges and `weight_rate` of the weights. In `train`,
    pruned weights are 0 and stay so, but they are stored and multiplied like any others.

    `edge_penalty` and `weight_penalty` push the masks towards 0. The defaults are the authors' for PubMed.
    Their penalties for Cora, 0.01 each, suit a GCN 512 wide, and cost a narrow one several points of
    accuracy.
    """

    method = "glt"
    epochs: int = 200
    rounds: int = 4
    rate: float = 0.05
    weight_rate: float = 0.2
    edge_penalty: float = 1e-6
    weight_penalty: float = 1e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("rounds", self.rounds, 1)
        for name in ("rate", "weight_rate", "edge_penalty", "weight_penalty"):
            check_number(name, getattr(self, name))

    def _learn(self, study: Study) -> Choice:
        from ....training.tickets import learn

        return learn(self, study)

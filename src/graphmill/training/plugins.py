"""The hooks through which a pre-processing step changes training.

Training calls them on the whole graph and on mini-batches alike, but not for validation, which sees the
model as inference will. `step_plugins.py` says which plugins a graph's attachments ask for.
"""

from typing import TYPE_CHECKING, Any

import torch

from ..runtime.arrays import Array
from .wiring import View

if TYPE_CHECKING:
    from .network import Network


class Plugin:
    """Every hook does nothing by default. `trained` has the positions of the training vertices."""

    def __init__(self, network: "Network", trained: Array) -> None:
        self.network, self.trained = network, trained

    def parameters(self) -> list[torch.Tensor]:
        """Its own, for the optimizer. They are not saved."""
        return []

    def steer(self, sampler: Any) -> Any:
        """The sampler to draw with. If it is another, no batch is drawn before the step ahead has ended."""
        return sampler

    def view(self, view: View, epoch: int) -> View:
        """What a step is to see: other wirings, say. It may be called ahead, on the loader's thread."""
        return view

    def weights(self, number: int, own: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """The weights that layer `number` is to use."""
        return own

    def inputs(self, number: int, x: Any, view: View) -> Any:
        """That layer's input, before dropout. The first layer's may be a SparseInput."""
        return x

    def correction(self, number: int, view: View) -> torch.Tensor | None:
        """To add to that layer's sum or mean of its neighbours' inputs."""
        return None

    def penalty(self, view: View) -> torch.Tensor | float:
        """To add to the step's loss, after the forward pass."""
        return 0.0

    def after_step(self) -> None:
        """The weights have just changed."""

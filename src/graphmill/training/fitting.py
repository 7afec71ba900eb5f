"""The epochs: Adam on a task's labelled views, keeping the best weights seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import InputError
from ..gnn.layouts import is_sampled
from ..runtime.arrays import Array
from ..runtime.phases import notice, progress
from ..runtime.random import stream
from .dropout import Dropout
from .epochs import Epochs
from .network import Network
from .plugins import Plugin
from .recipe import Recipe
from .step_plugins import plugins_for
from .tasks import VertexClasses

_DIVERGED = 100  # times the loss of the untrained weights


@dataclass(frozen=True)
class Fit:
    weights: dict[str, Array]
    best_epoch: int
    epochs_run: int
    batches: dict[str, Any]  # empty on the whole graph


def adam(network: Network, plugins: Sequence[Plugin], recipe: Recipe) -> torch.optim.Adam:
    """As in GCN's paper, only the first layer's weights decay."""
    decaying, others = list[torch.Tensor](), list[torch.Tensor]()
    for key, parameter in network.parameters.items():
        decays = key.startswith("convs.0.") and not key.endswith("bias")
        (decaying if decays else others).append(parameter)
    others += [parameter for plugin in plugins for parameter in plugin.parameters()]
    return torch.optim.Adam(
        [{"params": decaying, "weight_decay": recipe.weight_decay}, {"params": others}],
        lr=recipe.learning_rate,
        fused=is_sampled(network.graph) or None,  # quicker, but it rounds differently
    )


def diverged(epoch: int, loss: float) -> InputError:
    return InputError(
        f"training diverged: the loss is {loss:.3g} at epoch {epoch}; lower the learning rate, or scale the "
        "features down"
    )


def fit(network: Network, task: VertexClasses, recipe: Recipe) -> Fit:
    if not task.validates:
        notice("the validation split is empty, so the last epoch's weights are kept")
    plugins = plugins_for(network, task.trained)
    epochs = task.epochs(network, plugins)
    try:
        result = _epochs(network, epochs, plugins, recipe, task.validates)
    finally:
        batches = epochs.close()
    return Fit(*result, batches)


def _epochs(
    network: Network, epochs: Epochs, plugins: Sequence[Plugin], recipe: Recipe, validates: bool
) -> tuple[dict[str, Array], int, int]:
    def score(epoch: int) -> tuple[float, float]:
        accuracy, loss = epochs.score()
        if not math.isfinite(loss):
            raise diverged(epoch, loss)
        return accuracy, loss

    def learn(epoch: int) -> None:
        for number, labelled in enumerate(epochs.views(epoch)):
            if number:
                progress(f"epoch {epoch:,} of {recipe.epochs:,}, batch {number + 1:,}")
            optimizer.zero_grad()
            place = f"dropout {epoch} {number}" if number else f"dropout {epoch}"
            mask = Dropout(recipe.dropout, stream(recipe.seed, place))
            loss = labelled.loss(network(mask, labelled.view, plugins))
            for plugin in plugins:
                loss = loss + plugin.penalty(labelled.view)
            loss.backward()
            optimizer.step()
            for plugin in plugins:
                plugin.after_step()

    judged = "validation loss" if validates else "loss"
    optimizer, (_, untrained) = adam(network, plugins, recipe), score(0)
    best, least_loss, best_epoch, last_gain, weights = (-1.0, 0.0), math.inf, 0, 0, {}
    for epoch in range(1, recipe.epochs + 1):
        learn(epoch)
        accuracy, loss = score(epoch)
        progress(f"epoch {epoch:,} of {recipe.epochs:,}, {judged} {loss:.4g}")
        if (accuracy, -loss) > best or not validates:
            best, best_epoch, last_gain = (accuracy, -loss), epoch, epoch
            weights = network.weights()
        if loss < least_loss:
            least_loss, last_gain = loss, epoch
        if 0 < recipe.patience <= epoch - last_gain:
            break
    if -best[1] > _DIVERGED * max(untrained, 1):
        raise diverged(best_epoch, -best[1])
    if least_loss >= untrained:
        notice(f"training did not lower the loss: it went from {untrained:.4g} to {least_loss:.4g} at best")
    return weights, best_epoch, epoch

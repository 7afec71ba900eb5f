"""Training with and without the steps. It takes too long to repeat, so each side is timed once."""

from collections.abc import Callable
from dataclasses import replace

from ..gnn.model import Model
from ..graph.graph import Graph
from ..runtime.phases import phase, stopwatch
from . import losses
from .comparison import Comparison, deferred_seconds, judge, logged_seconds
from .losses import no_notices

Train = Callable[..., Model]  # of a graph, and perhaps `epochs`
_EPOCHS_FOR_MEMORY = 2


def training_bytes(train: Train, graph: Graph) -> int:
    """NumPy's peak plus PyTorch's, in a short run from scratch. Its kernels must be compiled already."""
    from ..interop.frameworks.running import quiet_profiler
    from ..training.pytorch import tensor_peak

    def short_run() -> None:
        train(graph.with_parts(), epochs=_EPOCHS_FOR_MEMORY)

    with no_notices(), quiet_profiler():
        return losses.peak_bytes(short_run) + tensor_peak(short_run)


def compare_training(train: Train, baseline: Graph, prepared: Graph) -> tuple[Model, Comparison]:
    """The model from `prepared`, and how it compares."""
    with phase("warm-up"), no_notices():
        for graph in (prepared, baseline):
            train(graph.with_parts(), epochs=1)
    with stopwatch() as after:
        model = train(prepared)
    with no_notices(), stopwatch() as before:
        plain = train(baseline)
    set_up = deferred_seconds(baseline, prepared)
    timed = judge([before.seconds], [after.seconds - set_up], logged_seconds(baseline, prepared) + set_up)
    if not losses.has_lost_more(baseline, prepared):
        return model, timed
    with phase("compare"):
        sizes = [losses.graph_bytes(graph) + training_bytes(train, graph) for graph in (baseline, prepared)]
    basis = (
        f"the graph's arrays counted; NumPy's and PyTorch's peaks measured over {_EPOCHS_FOR_MEMORY} epochs"
    )
    found = losses.accuracy_loss(losses.accuracy_on(baseline, plain), losses.accuracy_on(prepared, model))
    return model, replace(timed, **found | losses.memory_saving(sizes[0], sizes[1], basis))

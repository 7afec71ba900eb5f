"""Whether pre-processing paid: one workload timed on the plain graph and on the prepared one.

Both sides are warmed up, then timed in pairs, with the order swapped each time so that drift in the
machine falls on both alike. The interval around the speed-up comes from the sign test on the pairs'
ratios, which assumes nothing about the shape of the noise.
"""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..runtime.checks import whole_number
from ..runtime.gpu.choice import current_device
from ..runtime.phases import notice, phase, progress, recording
from ..wording import counted
from . import losses

FASTER, SLOWER, NO_DIFFERENCE = "faster", "slower", "no difference"

FEWEST_PAIRS, _MOST_PAIRS = 7, 31
_TIME_BUDGET = 5.0  # seconds, after which the fewest pairs will do
_SHORTEST_SAMPLE = 0.005  # seconds; quicker runs are timed in batches
_FALSE_ALARM_RATE = 0.02
SMALLEST_GAIN = 1.03  # two copies of one graph can differ by this much, from where they lie in memory


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. Its `str` says it in words.

    The attributes after `pairs` are None unless a step was lossy, and where they cannot be worked out.

    Attributes:
        baseline_seconds: The median time of one run without the steps.
        prepared_seconds: The median time of one run with them.
        prep_seconds: What the steps took.
        speedup: The ratio of the two medians.
        speedup_interval: Its bounds, at 98% confidence or more.
        break_even_runs: After how many runs the steps have paid. It is None if they never do.
        verdict: `"faster"`, `"slower"` or `"no difference"`.
        pairs: The number of timed pairs.
        baseline_accuracy: The accuracy without the steps.
        prepared_accuracy: The accuracy with them.
        accuracy_change: The difference, which is negative for a loss.
        output_error: The L2 norm of the result's change, over that of the baseline's result.
        outputs_changed: The share of values that differ by more than rounding.
        baseline_bytes: The memory without the steps.
        prepared_bytes: The memory with them.
        memory_saved_bytes: The difference, which is negative if the steps cost memory.
        memory_basis: Which memory was measured, and which was counted.
    """

    baseline_seconds: float
    prepared_seconds: float
    prep_seconds: float
    speedup: float
    speedup_interval: tuple[float, float]
    break_even_runs: int | None
    verdict: str
    pairs: int
    baseline_accuracy: float | None = None
    prepared_accuracy: float | None = None
    accuracy_change: float | None = None
    output_error: float | None = None
    outputs_changed: float | None = None
    baseline_bytes: int | None = None
    prepared_bytes: int | None = None
    memory_saved_bytes: int | None = None
    memory_basis: str | None = None

    @property
    def basis(self) -> str:
        """How the times were taken, in words."""
        return f"medians of {self.pairs} pairs" if self.pairs > 1 else "one run each"

    def as_dict(self) -> dict[str, Any]:
        """The attributes as a dictionary, without those of lossy steps that have no value."""
        return {key: one for key, one in vars(self).items() if one is not None or key == "break_even_runs"}

    def __str__(self) -> str:
        lines = [self._on_speed()]
        if self.accuracy_change is not None:
            lines.append(
                f"Accuracy {self.baseline_accuracy:.1%} without and {self.prepared_accuracy:.1%} with: "
                f"{100 * self.accuracy_change:+.1f} points."
            )
        if self.output_error is not None:
            lines.append(
                f"Output error {self.output_error:.3g} (relative, L2); "
                f"{self.outputs_changed:.1%} of the values changed."
            )
        if self.baseline_bytes is not None and self.prepared_bytes is not None:
            before, after = self.baseline_bytes / 2**20, self.prepared_bytes / 2**20
            lines.append(
                f"Memory {before:,.2f} MiB without and {after:,.2f} MiB with: {abs(before - after):,.2f} MiB "
                f"{'saved' if before >= after else 'more'} ({self.memory_basis})."
            )
        return "\n".join(lines)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))

    def _on_speed(self) -> str:
        low, high = self.speedup_interval
        speedup = f"Speed-up {self.speedup:.2f}x"
        if self.pairs > 1:
            speedup += f" ({low:.2f} to {high:.2f})"
        if self.break_even_runs is not None:
            runs = counted(self.break_even_runs, "run")
            return f"{speedup}: the pre-processing pays after {runs}."
        effect = "slower" if self.verdict == SLOWER else "no difference beyond the noise"
        pays = "never pays in time" if self.memory_basis else "never pays"
        return f"{speedup}: {effect}, so the pre-processing {pays}."


def _median_interval(values: Sequence[float]) -> tuple[float, float]:
    ordered, count = sorted(values), len(values)
    outside, ways = 0, 1 + count
    while 2 * ways / 2**count <= _FALSE_ALARM_RATE:
        outside += 1
        ways += math.comb(count, outside + 1)
    return ordered[outside], ordered[-1 - outside]


def judge(baseline: Sequence[float], prepared: Sequence[float], prep_seconds: float) -> Comparison:
    """The verdict on paired timings."""
    low, high = _median_interval([before / after for before, after in zip(baseline, prepared, strict=True)])
    before, after = statistics.median(baseline), statistics.median(prepared)
    speedup, verdict, break_even = before / after, NO_DIFFERENCE, None
    low, high = min(low, speedup), max(high, speedup)  # under drift, a ratio of medians can lie outside
    if low > 1 and speedup > SMALLEST_GAIN:
        verdict, break_even = FASTER, max(1, math.ceil(prep_seconds / (before - after)))
    elif high < 1 and speedup < 1 / SMALLEST_GAIN:
        verdict = SLOWER
    return Comparison(before, after, prep_seconds, speedup, (low, high), break_even, verdict, len(baseline))


def _wait_for_device() -> None:
    if device := current_device():
        device.synchronize()


def time_runs(
    name: str, workload: Callable[[Graph], Any], graph: Graph, repeat: int
) -> tuple[Any, list[float]]:
    """The result, and each run's seconds in phase `name`; compiling, copies and transposes are apart."""
    seconds: list[float] = []
    with recording() as timeline:
        for _ in range(repeat):
            before = timeline.seconds.get(name, 0.0)
            with phase(name):
                result = workload(graph)
                _wait_for_device()
            seconds.append(timeline.seconds[name] - before)
    return result, seconds


def unprepared(graph: Graph) -> Graph:
    """A stored graph without its reorderings, layouts, sampling and dynamic pruning, to compare it with."""
    own, topology = graph.attachments, graph.topology
    layouts = (f"{layout.family}:" for layout in topology.layouts.values())
    undone = ("reorder:", "partition:", "sample:", "sparsify:dynamic-pruning", *layouts)
    lasting = tuple(step for step in own.lossy_steps if not step.name.startswith(undone))
    if topology.order is None and not (topology.layouts or own.sampling or any(own.thresholds or ())):
        lost = "; packed features and dropped edges cannot be restored" if lasting else ""
        raise InputError(f"--compare needs a --prep step, or a store whose steps can be undone{lost}")
    if lasting:
        names = ", ".join(dict.fromkeys(step.name for step in lasting))
        notice(f"{names} cannot be undone, so both sides of the comparison come after it")
    log = tuple(record for record in graph.history if not record.step.startswith(undone))
    plain = graph.with_parts(topology=topology.without_layouts().in_id_order(), history=log)
    return plain.with_attachments(sampling=None, thresholds=None, lossy_steps=lasting)


def _seconds_per_run(workload: Callable[[Graph], object], graph: Graph, runs: int) -> float:
    start = time.perf_counter()
    for _ in range(runs):
        workload(graph)
    _wait_for_device()
    return max(time.perf_counter() - start, 1e-9) / runs


def logged_seconds(baseline: Graph, prepared: Graph) -> float:
    """What the steps took that made `prepared` and not `baseline`."""
    return sum(record.seconds for record in prepared.history if record not in baseline.history)


def deferred_seconds(baseline: Graph, prepared: Graph) -> float:
    """What a sample step that `baseline` lacks left to its first use."""
    if prepared.attachments.sampling in (None, baseline.attachments.sampling):
        return 0.0
    from ..gnn.mini_batches import set_up_seconds

    return set_up_seconds(prepared)


def _loss_and_memory(
    workload: Callable[[Graph], object], graphs: Sequence[Graph], accuracy: Callable[[Any], Any] | None
) -> dict[str, Any]:
    results = [workload(graph) for graph in graphs]
    scores = [
        accuracy(result) if accuracy else losses.accuracy_on(graph, result)
        for graph, result in zip(graphs, results, strict=True)
    ]
    found = losses.accuracy_loss(*scores) | losses.output_loss(*results)
    del results
    # A copy of a graph has none of what earlier runs left with it, so that counts too.
    before, after = (
        losses.graph_bytes(graph) + losses.peak_bytes(partial(workload, graph.with_parts()))
        for graph in graphs
    )
    basis = "the graph's arrays counted; NumPy's peak measured over a first run"
    return found | losses.memory_saving(before, after, basis)


def compare(
    workload: Callable[[Graph], object],
    baseline: Graph,
    prepared: Graph,
    *,
    repeat: int | None = None,
    accuracy: Callable[[Any], float | None] | None = None,
) -> Comparison:
    """Time a workload on two graphs, and say after how many runs the preparation pays.

    Compilation, and transposes that both sides need, are charged to neither. On a GPU, both graphs are there
    before the timing starts, and a run includes copying its result back. After a lossy step, the workload's
    results and its memory are compared too.

    Args:
        workload: A function of a graph.
        baseline: The graph without the steps.
        prepared: The graph after them. Their cost is that of the records in its `history` that `baseline`
            lacks.
        repeat: The number of timed pairs, at least 7. By default it is up to 31, as five seconds allow.
        accuracy: A function that scores a result. By default, a result with a column for each class is scored
            against the graph's labels.

    Returns:
        The times and the verdict.

    Example:
        >>> graph = gm.grid(10)
        >>> gm.compare(gm.pagerank, graph, gm.prepare(graph, "reorder:rcm"), repeat=7).pairs
        7
    """
    require_graph(baseline)
    require_graph(prepared)
    if not callable(workload):
        raise InputError(
            f"the workload must be a function of a graph, such as graphmill.pagerank; not {workload!r}"
        )
    if not (accuracy is None or callable(accuracy)):
        raise InputError(f"accuracy must be a function of the workload's result, not {accuracy!r}")
    most = _MOST_PAIRS if repeat is None else max(whole_number("repeat", repeat, 1), FEWEST_PAIRS)
    graphs = baseline, prepared
    with phase("warm-up"):
        for graph in graphs:
            workload(graph)
        _wait_for_device()
        runs = math.ceil(_SHORTEST_SAMPLE / max(_seconds_per_run(workload, prepared, 1), 1e-6))
    times: tuple[list[float], list[float]] = [], []
    deadline = time.perf_counter() + _TIME_BUDGET
    with phase("compare"):
        for pair in range(most):
            if repeat is None and pair >= FEWEST_PAIRS and time.perf_counter() > deadline:
                break
            progress(f"pair {pair + 1}")
            for side in (pair % 2, 1 - pair % 2):
                times[side].append(_seconds_per_run(workload, graphs[side], runs))
        timed = judge(*times, logged_seconds(*graphs) + deferred_seconds(*graphs))
        if not losses.has_lost_more(*graphs):
            return timed
        progress("results and memory")
        return replace(timed, **_loss_and_memory(workload, graphs, accuracy))

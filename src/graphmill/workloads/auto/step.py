"""The step `auto`: the chain that the estimates favour, with no trials."""

from dataclasses import dataclass, replace

from ...analytics.registry import ALGORITHMS, algorithm_name
from ...errors import InputError
from ...graph.graph import Graph, require_graph
from ...graph.record import Record
from ...graph.streamed import StreamedGraph
from ...preprocess.ordering import AUTO
from ...preprocess.reorder.degree import DegreeSort
from ...preprocess.reorder.rabbit import RabbitOrder
from ...preprocess.reorder.rcm import ReverseCuthillMcKee
from ...preprocess.reorganize.neugraph import NeuGraph
from ...preprocess.step import Step
from ...preprocess.traits import Role
from ...runtime.checks import one_of, whole_number
from ...runtime.gpu.choice import current_device
from ...runtime.phases import notice, phase, stopwatch
from ...wording import counted
from .chains import Chain, extensions, role_of, spelled
from .estimates import MODEL, SWEEP, Costs, Gains
from .facts import FULL_SAMPLE, Facts

# Those whose gains the estimates predict well enough to go by.
_TRUSTED: Chain = ReverseCuthillMcKee(), RabbitOrder(), DegreeSort(), NeuGraph()
_ASSUMED = {"workload": "pagerank", "runs": 100}
_USUAL_LAYERS = 2
_SMALLEST_GAIN = 1.1
_GREATEST_SAVING = 0.5  # of a run
# The statistics get about a hundredth of the job's time. The least sample gives a share to within 0.1.
_SAMPLED_PER_SECOND, _LEAST_SAMPLE = 20_000, 128


def workload_name(typed: str) -> str:
    """An algorithm's, or a model's."""
    from ...gnn.registry import BUILT_IN, model_class

    for find in (algorithm_name, lambda name: model_class(name).name):
        try:
            return find(typed)
        except InputError:
            continue
    return one_of("workload", typed, [*ALGORITHMS, *BUILT_IN])


@dataclass(frozen=True, kw_only=True)
class Auto(Step):
    """Whichever lossless steps the graph's statistics favour for `runs` runs of `workload`.

    `passes` is the number of iterations, searches or layers in a run, and `width` that of a model's layers.
    What is left at 0 or empty is filled in by the command, or else assumed.
    """

    family = method = AUTO

    workload: str = ""
    runs: int = 0
    passes: int = 0
    width: int = 0

    def __post_init__(self) -> None:
        for name in ("runs", "passes", "width"):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), 0, 10**15))
        if not isinstance(self.workload, str):
            raise InputError(f"workload must be the name of an algorithm or a model, not {self.workload!r}")
        if self.workload and self.workload not in (*ALGORITHMS, MODEL):
            object.__setattr__(self, "workload", workload_name(self.workload))

    @property
    def name(self) -> str:
        return AUTO

    def filled(self, **known: object) -> "Auto":
        """With these for the settings that it was not given."""
        unset = {key: value for key, value in known.items() if value and not getattr(self, key)}
        return replace(self, **unset)  # type: ignore[arg-type]

    def _choose(self, graph: Graph) -> tuple[Chain, str]:
        """The steps; and the expected speed-up, or why there are none."""
        if current_device():
            return (), "its estimates are for the CPU; tune can measure a GPU"
        if isinstance(graph, StreamedGraph):
            return (), "its statistics need the whole graph in memory"
        if graph.topology.layouts:
            return (), "the graph has a layout already"
        name, sizes = self.workload, Facts(graph)  # sizes cost nothing, since statistics are taken on demand
        kind, width = ALGORITHMS[name].access if name in ALGORITHMS else MODEL, self.width or 16
        usual = ALGORITHMS[name].usual_passes(graph) if name in ALGORITHMS else _USUAL_LAYERS
        passes = self.runs * (self.passes or usual)
        longest, costs = Gains(sizes, kind, width).run_seconds(passes, at_worst=True), Costs(sizes, 0)
        prices = {
            step: costs.of(step).likely for step in _TRUSTED if kind == SWEEP or role_of(step) != Role.BLOCKS
        }
        if not (steps := [step for step, price in prices.items() if price < _GREATEST_SAVING * longest]):
            return (), "the job is too short for any step to pay"
        sample = int(min(max(longest * _SAMPLED_PER_SECOND, _LEAST_SAMPLE), FULL_SAMPLE))
        gains = Gains(Facts(graph, sample), kind, width)
        running = gains.run_seconds(passes)
        best: tuple[float, Chain, float] = running / _SMALLEST_GAIN, (), 1.0
        waiting: list[tuple[Chain, float, float]] = [((step,), 0.0, 1.0) for step in steps]
        while waiting:
            chain, cost, speedup = waiting.pop()
            if (cost := cost + prices[chain[-1]]) < _GREATEST_SAVING * running:
                speedup *= gains.likely(chain)
                total = (cost + running / speedup) * 1.04 ** (len(chain) - 1)  # each step adds doubt
                best = min(best, (total, chain, speedup), key=lambda one: one[0])
                waiting += [(longer, cost, speedup) for longer in extensions(chain, steps)]
        return best[1], f"it expects a speed-up of {best[2]:.1f}x" if best[1] else "no step is likely to pay"

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        return self(graph), {}

    def __call__(self, graph: Graph) -> Graph:
        """The history gets a record of the choosing, and then those of the chosen steps."""
        require_graph(graph)
        job = self.filled(**_ASSUMED)
        with phase(AUTO), stopwatch() as watch:
            chain, why = job._choose(graph)
        assumed = ",".join(f"{key}={value}" for key, value in _ASSUMED.items() if not getattr(self, key))
        chosen = f"{spelled(chain) or 'nothing'} for {counted(job.runs, 'run')} of {job.workload}"
        if assumed:
            why += f" (it assumed auto,{assumed})"
        notice(f"auto chose {chosen}: {why}")
        graph = graph.with_parts(Record(AUTO, job.parameters, watch.seconds, {"steps": len(chain)}))
        for step in chain:
            graph = step(graph)
        return graph

"""What a step may cost and gain, before it is tried.

The constants are rough fits to measurements on a two-core machine, such as those of docs/performance.md. They
only order the trials and rule out the hopeless, so each estimate comes with wide bounds.
"""

import math
import statistics
from typing import NamedTuple

from ...operators.caches import core_cache_bytes, shared_cache_bytes
from ...preprocess.step import Step
from ...preprocess.traits import Cost, Role
from ...runtime.gpu.choice import current_device
from .chains import Chain, role_of
from .facts import Facts

TRAVERSAL, SWEEP, OTHER = "traversal", "sweep", "other"  # the `access` that an algorithm declares
MODEL = "model"
_UNKNOWN_COST = Cost(vertex=200, arc=30, feature=20, fixed=1e7, doubt=25)
_MEMORISED_ROWS = 2**14  # a branch predictor learns the lengths of fewer
_SHORT_ROW = 8  # a sweep has no loop over such rows


class Range(NamedTuple):
    low: float
    likely: float
    high: float


class Costs:
    """Seconds for a step on this graph. Each one that is measured corrects the estimates of the others."""

    def __init__(self, facts: Facts, features: int) -> None:
        self._facts, self._features = facts, features
        self._measured: dict[str, float] = {}
        self._paces: list[float] = []
        self._pace = 1.0

    def _listed(self, step: Step) -> float:
        cost, facts = step.cost or _UNKNOWN_COST, self._facts
        per_vertex = cost.vertex + cost.feature * self._features * (step.shrinks == "features")
        pairs = cost.pair and cost.pair * facts.pairs
        return 1e-9 * (cost.fixed + per_vertex * facts.vertices + cost.arc * facts.arcs + pairs)

    def learn(self, step: Step, seconds: float) -> None:
        if step.cost and step.name not in self._measured:
            self._paces.append(seconds / self._listed(step))
            self._pace = statistics.median(self._paces)
        self._measured[step.name] = min(seconds, self._measured.get(step.name, math.inf))

    def of(self, step: Step) -> Range:
        if (seconds := self._measured.get(step.name)) is not None:
            return Range(seconds / 2, seconds, seconds * 1.5)  # it may cost less after another order
        seconds = self._pace * self._listed(step)
        doubt = (step.cost or _UNKNOWN_COST).doubt * (1 if self._paces else 1.5)
        return Range(seconds / doubt, seconds, seconds * doubt)


class Gains:
    """The speed-up that the last step of a chain adds: what is likely, and the most that is plausible."""

    def __init__(self, facts: Facts, kind: str, width: int) -> None:
        self._facts, self._kind = facts, kind
        per_vertex = {SWEEP: 8, MODEL: 4 * width}.get(kind, 16 + 4 * min(facts.mean_degree, 8))
        self._bytes = max(per_vertex * facts.vertices, 1)
        # From 0, if what is read at random fits the cache, to 1, if it is far larger. A model prefetches
        # whole rows, so it hardly notices the shared cache's latency.
        core, shared = core_cache_bytes(), shared_cache_bytes()
        low, high = (shared / 2, 4 * shared) if kind == MODEL else (core / 2, shared)
        self.pressure = min(max(math.log(self._bytes / low, high / low), 0), 1)

    def _misses(self) -> float:
        return self.pressure * self._facts.scatter

    def _can_be_local(self) -> bool:
        return self._facts.closure > 0.05 + 0.3 * self._facts.skew  # hubs close cycles in any graph

    def _branching(self) -> float:
        """What a sweep gains once rows of one length are together."""
        facts = self._facts
        unlearned = min(facts.vertices / _MEMORISED_ROWS, 1) ** 2
        return 0.17 * unlearned * facts.unevenness * (facts.mean_degree > _SHORT_ROW)

    def _of_locality(self, step: Step) -> float:
        facts, gathers = self._facts, getattr(step, "gathers", "")
        if not self._can_be_local():  # it gathers the hubs, as an order by degree does
            return self._packing() * (1 if gathers == "bands" else 0.5)
        if self._kind == TRAVERSAL:  # bands suit only a search from their own root; clusters suit any
            suits = gathers != "bands"
        else:
            suits = gathers != ("communities" if facts.skew < 0.2 else "bands")
        reach = {TRAVERSAL: 0.25 + 0.8 * facts.skew, SWEEP: 0.6, MODEL: 0.7, OTHER: 0.7}[self._kind]
        return reach * self._misses() * facts.scatter * (1 if suits else 0.8)

    def _packing(self) -> float:
        """What is gained once the hubs share cache lines and pages."""
        reach = {TRAVERSAL: 0.6, SWEEP: 0.7, MODEL: 0.9, OTHER: 0.3}[self._kind]
        return reach * self._facts.skew * self._misses() * self._facts.scatter

    def _of_degree(self, is_first: bool) -> float:
        # It sorts by the rows out, and a sweep loops over the rows in.
        evening = self._branching() * self._facts.symmetry if self._kind == SWEEP else 0
        return evening + self._packing() * is_first

    def _of_blocks(self, earlier: set[Role]) -> float:
        facts = self._facts
        if self._kind != SWEEP or self._bytes <= core_cache_bytes():
            return 0  # they would go unused
        is_local = Role.LOCALITY in earlier and self._can_be_local()
        fitting = facts.scatter * (self._bytes >= shared_cache_bytes() and not is_local)
        return fitting + (0.22 if facts.mean_degree <= _SHORT_ROW else 0.15 * facts.skew)

    def likely(self, chain: Chain) -> float:
        step, role, earlier = chain[-1], role_of(chain[-1]), set(map(role_of, chain[:-1])) - {Role.LOSSY}
        if role == Role.BLOCKS:
            return 1 + step.strength * self._of_blocks(earlier)
        if role not in (Role.LOCALITY, Role.DEGREE):
            return 1 + 0.3 * self._misses() * (step.shrinks == "features") + 0.1 * (step.shrinks == "edges")
        gain = self._of_locality(step) if role == Role.LOCALITY else self._of_degree(not earlier)
        moving_the_result = 1 if earlier else {SWEEP: 1, MODEL: 0.9}.get(self._kind, 0.93)
        return (1 + step.strength * gain) * moving_the_result

    def most(self, chain: Chain) -> float:
        role, facts, is_first = role_of(chain[-1]), self._facts, len(chain) == 1
        sweeps = self._kind in (SWEEP, OTHER)
        evening = 1.5 * facts.unevenness * sweeps  # many orders put rows of like length together
        misses = self.pressure * (0.15 + facts.scatter)
        if role == Role.LOCALITY:
            return 1.15 + 0.6 * evening + misses * (3 if self._can_be_local() else 0.3 + 2 * facts.skew)
        if role == Role.DEGREE:
            return 1.12 + evening + misses * (0.3 + 2 * facts.skew)
        if role in (Role.OTHER_ORDER, Role.PARTS):
            return 1.1 + 0.5 * evening + misses * (0.3 + max(facts.skew, 0.8 * self._can_be_local()))
        if role == Role.BLOCKS:
            if not (sweeps or current_device()):
                return 1
            fitting = misses * (2 if sweeps else 0.6 * (self._kind == MODEL and facts.mean_degree > 8))
            suiting = 1 if current_device() else chain[-1].strength
            return 1.02 + suiting * (0.2 * sweeps + evening + fitting * (1 if is_first else 1.2))
        return {Role.MERGED: 1.3, Role.LOSSY: 2.5}.get(role, 4)

    def run_seconds(self, passes: float, *, at_worst: bool = False) -> float:
        """A guess at a run, for when none may be timed. A pass is a search, an iteration or a layer.

        `at_worst` assumes a shuffled order, and so needs no statistics.
        """
        facts, misses = self._facts, self.pressure if at_worst else self._misses()
        per_vertex, per_arc = {
            SWEEP: (3, 0.65 + 0.4 * misses),
            MODEL: (10, 0.45 + 1.1 * misses),
            TRAVERSAL: (10 + 20 * misses * (facts.mean_degree < 8), 0.25),
            OTHER: (30, 6),
        }[self._kind]
        widening = max(self._bytes / max(64 * facts.vertices, 1), 1) if self._kind == MODEL else 1
        return 1e-9 * passes * widening * (per_vertex * facts.vertices + per_arc * facts.arcs)

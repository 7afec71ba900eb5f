"""Prepares graphs and times the workload on them, always beside the baseline."""

import bisect
import math
import statistics
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...errors import InputError
from ...graph.graph import Graph
from ...workloads.auto.chains import Chain
from .. import losses
from .agreement import agree
from .clock import Clock
from .copies import fresh
from .workloads import Workload

_SHORTEST_SAMPLE = 0.002  # seconds; quicker runs are timed in batches
_VERIFYING = 1e-7  # seconds for each vertex and arc
_LONG_RUN, _AMPLE_RUNS = 0.25, 80

Pair = tuple[float, float]  # a run of the baseline, and one of the candidate


@dataclass(eq=False)
class Trial:
    """What is known of one chain."""

    chain: Chain
    outcome: str = ""
    reason: str = ""
    needs_verifying: bool = False
    first_run: float = math.inf
    screening: list[Pair] = field(default_factory=list)
    final: list[Pair] = field(default_factory=list)
    accuracy_change: float | None = None
    output_error: float | None = None
    bytes: int | None = None

    @property
    def is_lossy(self) -> bool:
        return not all(step.lossless for step in self.chain)

    @property
    def speedup(self) -> float:
        """Noise only adds time, so of a few runs the least are the steadiest."""
        if len(self.final) >= len(self.screening):
            return statistics.median(before / after for before, after in self.final)
        return min(pair[0] for pair in self.screening) / min(pair[1] for pair in self.screening)

    @property
    def set_up(self) -> float:
        """What the first run took beyond the others: transposes, matrices, copies to a device."""
        return max(self.first_run - statistics.median(pair[1] for pair in self.screening + self.final), 0)


class Trials:
    """Every step and every first run starts from a `fresh` graph, so one-time work counts on both sides."""

    def __init__(self, graph: Graph, workload: Workload, clock: Clock, most_loss: float | None) -> None:
        self.graph, self._workload, self._clock, self._most_loss = graph, workload, clock, most_loss
        self._graphs: dict[Chain, Graph] = {(): fresh(graph)}
        self._step_seconds: dict[Chain, float] = {}
        self._baseline_runs: list[float] = []
        self._first_run = self._check_seconds = 0.0
        self._latest = math.inf
        self._batch = self._repeats = 1
        self.accuracy: float | None = None

    # The baseline

    def warm_up(self) -> None:
        """Its errors and notices are the user's to see; the later runs would only repeat them."""
        self._expected, self._first_run = self._run(self._graphs[()])
        if self._most_loss is not None and self._workload.score:
            self.accuracy = self._workload.score(self._expected)

    def time_baseline(self) -> None:
        """The warm-up also paid for imports, so the first run is taken again."""
        self.retime_baseline()
        result, seconds = self._run(self._graphs[()])
        self._baseline_runs, self._latest = [seconds], seconds
        self._batch = math.ceil(_SHORTEST_SAMPLE / max(seconds, 1e-6))
        if not (self._workload.has_verifier or agree(self._expected, result)):
            raise InputError(
                f"{self._workload.name} gives another result each time, so no step could be checked against "
                "it; seed it, or have it return None to compare only times"
            )

    def fit_samples_to(self, budget: float) -> None:
        """Given time, a short run is taken twice in a row, since the other graph has had the cache."""
        self._repeats = 2 if self.run_seconds * self._batch < min(_LONG_RUN, budget / _AMPLE_RUNS) else 1

    def retime_baseline(self) -> None:
        self._graphs[()] = fresh(self.graph)
        self._first_run = min(self._first_run, self._run(self._graphs[()])[1])

    @property
    def run_seconds(self) -> float:
        """The median."""
        return (
            self._baseline_runs[(len(self._baseline_runs) - 1) // 2]
            if self._baseline_runs
            else self._first_run
        )

    @property
    def set_up(self) -> float:
        return max(self._first_run - self.run_seconds, 0)

    # What the next piece of work will take

    @property
    def sample_seconds(self) -> float:
        return self.run_seconds * self._batch * self._repeats

    @property
    def trial_seconds(self) -> float:
        """Of `begin`, beyond the steps, if the candidate is as fast as the baseline."""
        return self.set_up + self.run_seconds * (1 + self._batch) + self.sample_seconds + self._check_seconds

    def steps_to_run(self, chain: Chain) -> Chain:
        return chain[next(end for end in range(len(chain), -1, -1) if chain[:end] in self._graphs) :]

    # Candidates

    def prep_seconds(self, chain: Chain) -> float:
        return sum(self._step_seconds[chain[: end + 1]] for end in range(len(chain)))

    def prepared(self, chain: Chain) -> Graph:
        if chain not in self._graphs:
            apply = partial(self._workload.apply, chain[-1], fresh(self.prepared(chain[:-1])))
            self._graphs[chain], seconds = self._clock.timed(apply)
            self._step_seconds[chain] = min(seconds, self._step_seconds.get(chain, math.inf))
        return self._graphs[chain]

    def keep(self, chains: Collection[Chain]) -> None:
        """Let go of all other prepared graphs."""
        self._graphs = {chain: graph for chain, graph in self._graphs.items() if chain in chains or not chain}

    def _run(self, graph: Graph) -> tuple[Any, float]:
        return self._clock.timed(lambda: self._workload.run(graph))

    def sample(self, chain: Chain, repeats: int | None = None) -> float:
        graph = self.prepared(chain)

        def batch() -> None:
            for _ in range(self._batch):
                self._workload.run(graph)

        seconds = min(self._clock.timed(batch)[1] for _ in range(repeats or self._repeats)) / self._batch
        if not chain:
            bisect.insort(self._baseline_runs, seconds)
        return seconds

    def begin(self, trial: Trial, is_affordable: Callable[[float], bool]) -> str | None:
        """Prepare, check the result, and time one pair. Gives the reason if the result will not do.

        The first run stands in for the second if `is_affordable` says that there is no time for it.
        """
        result, trial.first_run = self._run(self.prepared(trial.chain))
        start = self._clock.spent()
        fault = self._loss(trial, result) if trial.is_lossy else self._difference(trial, result)
        self._check_seconds = self._clock.spent() - start
        del result
        if is_affordable(trial.first_run + self.sample_seconds):
            self.pair(trial, min(trial.first_run, self.sample(trial.chain, 1)))
        else:
            trial.screening.append((self.run_seconds, trial.first_run))
        return fault

    def pair(self, trial: Trial, seconds: float) -> None:
        """With the lesser of the baseline's times before and after, so that one slow run makes no winner."""
        before, self._latest = self._latest, self.sample(())
        trial.screening.append((min(before, self._latest), seconds))

    def retime_first_run(self, trial: Trial) -> None:
        self._graphs[trial.chain] = graph = fresh(self._graphs[trial.chain])
        trial.first_run = min(trial.first_run, self._run(graph)[1])

    def retime(self, trial: Trial, kept: Collection[Chain]) -> None:
        """Its steps and its first run once more, since each was timed only once."""
        prefixes = {trial.chain[: end + 1] for end in range(len(trial.chain))}
        self.keep(set(kept) - prefixes)
        trial.first_run = min(trial.first_run, self._run(self.prepared(trial.chain))[1])
        self.keep(kept)

    def _difference(self, trial: Trial, result: Any) -> str | None:
        if agree(self._expected, result):
            return None
        trial.needs_verifying = self._workload.has_verifier  # which is slow, so only a winner gets it
        return None if trial.needs_verifying else "its result differs from the baseline's"

    def verifying_seconds(self, trials: Collection[Trial]) -> float:
        """A guess at what `is_right` takes for one of these."""
        work = self.run_seconds + _VERIFYING * (self.graph.num_vertices + self.graph.num_arcs)
        return work * any(trial.needs_verifying for trial in trials)

    def is_right(self, trial: Trial) -> bool:
        if not trial.needs_verifying:
            return True
        return self._workload.is_right(self.graph, self._run(self.prepared(trial.chain))[0])

    def _loss(self, trial: Trial, result: Any) -> str | None:
        assert self._most_loss is not None
        trial.bytes = losses.graph_bytes(self._graphs[trial.chain])
        trial.output_error, loss = self._workload.loss(self._expected, result)
        what = "it changes the result by"
        if self.accuracy is not None and self._workload.score:
            score = self._workload.score(result)
            trial.accuracy_change = None if score is None else score - self.accuracy
            what, loss = "it loses an accuracy of", None if score is None else self.accuracy - score
        if loss is None:
            return "its loss cannot be measured on this result"
        is_within = loss <= self._most_loss + 1e-12  # and not NaN
        return None if is_within else f"{what} {loss:.3g}, and {self._most_loss:g} is allowed"

"""Which chains are tried, in what order, and for how long.

The next trial is the one that promises the greatest saving for each second that it takes. A chain that leads
is extended by the steps that may follow it. What could not beat the leader even at best is ruled out.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...errors import GraphmillError
from ...preprocess.ordering import check_order_after
from ...preprocess.step import Step
from ...preprocess.traits import Role
from ...runtime.phases import progress
from ...wording import fine_duration
from ...workloads.auto.chains import Chain, extensions, role_of, spelled
from ...workloads.auto.estimates import Costs, Gains
from ..comparison import SMALLEST_GAIN
from .clock import Clock
from .forecasts import Forecasts
from .result import MEASURED, REJECTED, RULED_OUT, SKIPPED
from .trials import Trial, Trials
from .workloads import Workload

_MARGINS = (1.12, 1.04)  # a candidate that loses by more than this after one pair, or two, gets no more
_FAVOURITES_MARGINS = (2, 1.04)  # where the estimates expected a win, noise is the likelier cause
_FINAL_SHARE, _FINAL_SAMPLES = 0.35, 30  # the lesser is kept back from the budget for the final


class Job(NamedTuple):
    runs: int
    budget: float
    allows_loss: bool
    leaders: int  # how many prepared graphs may be kept for the final


class Search:
    def __init__(
        self, job: Job, workload: Workload, trials: Trials, clock: Clock, costs: Costs, gains: Gains
    ) -> None:
        self.job, self.trials, self._workload, self._clock = job, trials, workload, clock
        self._costs, self._forecasts = costs, Forecasts(gains)
        self.known: dict[Chain, Trial] = {}
        self._waiting: list[Trial] = []
        self._measured: list[Trial] = []
        self._steps: list[Step] = []
        self._formed: set[frozenset[Step]] = set()  # a lossy step does the same before an order as after it

    @property
    def baseline_total(self) -> float:
        return self.trials.set_up + self.job.runs * self.trials.run_seconds

    def total(self, trial: Trial, speedup: float | None = None) -> float:
        runs = self.job.runs * self.trials.run_seconds / (speedup or trial.speedup)
        return self.trials.prep_seconds(trial.chain) + trial.set_up + runs

    def leaders(self) -> list[Trial]:
        """Those with the least totals, of all that make a run faster."""
        faster = (one for one in self._measured if one.speedup > 1 and one.outcome != REJECTED)
        return sorted(faster, key=self.total)[: self.job.leaders]

    def is_affordable(self, seconds: float) -> bool:
        return seconds <= self._unspent()

    def _unspent(self) -> float:
        return self.job.budget - self._clock.spent() - self.trials.verifying_seconds(self._measured)

    def _time_left(self) -> float:
        """Besides that of the final."""
        final = min(_FINAL_SHARE * self.job.budget, _FINAL_SAMPLES * self.trials.sample_seconds)
        return self._unspent() - final

    def _to_beat(self) -> float:
        return min([self.baseline_total, *map(self.total, self.leaders())])

    def _objection(self, chain: Chain) -> str | None:
        step = chain[-1]
        if not (step.lossless or self.job.allows_loss):
            return "it loses information, and no loss of accuracy is allowed"
        try:
            check_order_after(self.trials.graph, [step])
        except GraphmillError:
            return "it would discard the layout that this graph has; tune the graph from before that step"
        too_large = None if self.job.leaders else "the memory cannot hold more copies of this graph"
        return self._workload.unsuitable(step) or too_large

    def propose(self, steps: Sequence[Step]) -> None:
        for step in steps:
            trial = self.known[step,] = Trial((step,))
            if reason := self._objection(trial.chain):
                trial.outcome, trial.reason = RULED_OUT, reason
            else:
                self._waiting.append(trial)
                self._steps.append(step)

    def _outlook(self, trial: Trial, running: float) -> tuple[float, float]:
        """Its likely total, and its least."""
        chain, cost = trial.chain, self._costs.of(trial.chain[-1])
        likely, most = self._forecasts.of(chain)
        paid, set_up = self.trials.prep_seconds(chain[:-1]), self.trials.set_up
        least_set_up = 0 if role_of(chain[-1]) == Role.BLOCKS else set_up / 2  # blocks need no transpose
        return paid + cost.likely + set_up + running / likely, paid + cost.low + least_set_up + running / most

    def _parents(self) -> list[Trial]:
        """The leaders, and the best order for locality, which may gain only once another step follows."""
        local = [one for one in self._measured if role_of(one.chain[-1]) == Role.LOCALITY]
        return list(dict.fromkeys([*self.leaders(), *sorted(local, key=self.total)[:1]]))

    def _next(self) -> Trial | None:
        to_beat, running = self._to_beat(), self.job.runs * self.trials.run_seconds
        parents, overhead = {one.chain for one in self._parents()}, self.trials.trial_seconds
        best, best_promise, left = None, 0.0, self._time_left()
        for trial in self._waiting:
            likely, least = self._outlook(trial, running)
            if least * SMALLEST_GAIN < to_beat and (not trial.chain[1:] or trial.chain[:-1] in parents):
                hope = max(to_beat - likely, 0) + 0.1 * (to_beat - least)
                promise = hope / (self._costs.of(trial.chain[-1]).likely + overhead)
                if promise > best_promise and self._longest(trial) <= left:
                    best, best_promise = trial, promise
        return best

    def _longest(self, trial: Trial) -> float:
        """A step cannot be stopped halfway, so it starts only if it fits at its slowest."""
        steps = self.trials.steps_to_run(trial.chain)
        return sum(self._costs.of(step).high for step in steps) + self.trials.trial_seconds

    def _try(self, trial: Trial) -> None:
        chain = trial.chain
        is_favourite = self._outlook(trial, self.job.runs * self.trials.run_seconds)[0] < self._to_beat()
        try:
            fault = self.trials.begin(trial, self.is_affordable)
        except (GraphmillError, MemoryError) as error:
            trial.outcome, trial.reason = RULED_OUT, str(error) or "it ran out of memory"
            return
        self._costs.learn(chain[-1], self.trials.prep_seconds(chain) - self.trials.prep_seconds(chain[:-1]))
        if fault:
            trial.outcome, trial.reason = REJECTED, fault
            return
        to_beat = self._to_beat()
        excess = trial.set_up - self.trials.set_up  # which may be an import's, or noise
        if self.total(trial) - excess < to_beat < self.total(trial) and trial.first_run < self._time_left():
            self.trials.retime_first_run(trial)
        for margin in _FAVOURITES_MARGINS if is_favourite else _MARGINS:
            pair = self.trials.sample_seconds * (1 + 1 / trial.speedup)
            if self.total(trial, margin * trial.speedup) > to_beat or pair > self._time_left():
                break
            self.trials.pair(trial, self.trials.sample(chain))
        trial.outcome = MEASURED
        self._measured.append(trial)
        self._forecasts.learn(chain, trial.speedup)

    def _extend(self, parent: Trial) -> None:
        for chain in extensions(parent.chain, self._steps):
            alone = self.known[chain[-1:]]
            if alone.is_lossy:  # it must first show by itself that it gains, and loses little enough
                is_promising = alone.outcome == MEASURED and alone.speedup > SMALLEST_GAIN
            else:
                is_promising = alone.outcome not in (RULED_OUT, REJECTED)
            if (
                is_promising
                and frozenset(chain) not in self._formed
                and self._forecasts.gains.most(chain) > SMALLEST_GAIN
            ):
                self._formed.add(frozenset(chain))
                self.known[chain] = Trial(chain)
                self._waiting.append(self.known[chain])

    def run(self) -> list[Trial]:
        """Until no candidate is worth a trial against the present leader. Gives those that it tried."""
        tried = []
        while trial := self._next():
            progress(f"trying {spelled(trial.chain)}")
            self._waiting.remove(trial)
            self._try(trial)
            tried.append(trial)
            parents = self._parents()
            self.trials.keep([one.chain for one in parents])
            for parent in parents:
                self._extend(parent)
        return tried

    def dismiss_the_rest(self) -> None:
        to_beat, running = self._to_beat(), self.job.runs * self.trials.run_seconds
        parents = {one.chain for one in self._parents()}
        for trial in self._waiting:
            chain, cost = trial.chain, self._costs.of(trial.chain[-1])
            most, trial.outcome = self._forecasts.of(chain)[1], RULED_OUT
            if running / most * SMALLEST_GAIN >= to_beat:
                rival = "doing nothing" if to_beat == self.baseline_total else "the best that was measured"
                trial.reason = f"an estimated speed-up of at most {most:.2f}x would not beat {rival}"
            elif self._outlook(trial, running)[1] * SMALLEST_GAIN >= to_beat:
                about = fine_duration(cost.likely + self.trials.prep_seconds(chain[:-1]))
                trial.reason = f"it would cost about {about}, too much for a speed-up of at most {most:.2f}x"
            elif chain[1:] and chain[:-1] not in parents:
                trial.reason = "other chains overtook the one that it extends"
            else:
                longest = fine_duration(self._longest(trial))
                trial.outcome, trial.reason = SKIPPED, f"a trial could take {longest}, more than was left"
        self._waiting = []

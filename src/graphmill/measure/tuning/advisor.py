"""`tune`: checks its arguments, runs the search, and words the answer."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

from ...errors import InputError, LimitError
from ...graph.graph import Graph, require_graph
from ...graph.streamed import StreamedGraph
from ...preprocess.step import Step
from ...runtime.allowance import total_memory
from ...runtime.checks import valid_seed, whole_number
from ...runtime.gpu.choice import current_device, on_device
from ...runtime.phases import notice, progress
from ...wording import changes_by, counted, fine_duration
from ...workloads.auto.chains import spelled
from ...workloads.auto.estimates import OTHER, Costs, Gains
from ...workloads.auto.facts import Facts
from ...workloads.steps import methods, parse_step
from .. import losses
from ..comparison import SMALLEST_GAIN
from . import confirmation
from .clock import Clock, started_clock
from .result import MEASURED, OUTCOMES, RECOMMENDED, REJECTED, SKIPPED, Candidate, Tuning
from .search import Job, Search
from .trials import Trial, Trials
from .workloads import Workload, workload_of

MOST_RUNS = 10**15
_LEADERS = _BESIDE_THEM = 3
_OVERRUN = 1.2


def check_limits(runs: Any, budget: Any, max_accuracy_loss: Any) -> None:
    def is_number(value: Any) -> bool:
        return isinstance(value, Real) and not isinstance(value, bool)

    whole_number("runs", runs, 1, MOST_RUNS)
    if budget is not None and not (is_number(budget) and 0 < budget < math.inf):
        raise InputError(f"the budget must be a number of seconds above 0, not {budget!r}")
    if max_accuracy_loss is not None and not (is_number(max_accuracy_loss) and 0 <= max_accuracy_loss < 1):
        raise InputError(
            f"the most accuracy to lose must be at least 0 and below 1, such as 0.01 for one point; "
            f"not {max_accuracy_loss!r}"
        )


def default_budget(runs: int, run_seconds: float) -> float:
    """As long as the job itself, up to 400 runs or a minute; but enough for a few trials."""
    return max(min(min(runs, 400) * run_seconds, 60), 20 * run_seconds, 5)


def _all_steps(seed: int) -> list[Step]:
    return [parse_step(step.name, {}, seed) if "seed" in step.parameters else step for step in methods()]


def _leaders_that_fit(graph: Graph, workload: Workload) -> int:
    """Beside them there are the baseline, the best order for locality, and the candidate on trial.

    None fits if the bare arcs of those and one leader would fill the memory, which ends with no message.
    """
    arcs = sum(array.nbytes for array in graph.topology.outgoing) * (2 if graph.directed else 1)
    if (_BESIDE_THEM + 1) * arcs > total_memory():
        return 0
    device = current_device()
    room = min(total_memory(), device.memory_bytes) if device else total_memory()
    each = 16 * graph.num_arcs + (32 + 4 * workload.features) * graph.num_vertices
    return min(max(room // 2 // max(each, 1) - _BESIDE_THEM, 1), _LEADERS)


def _best(search: Search) -> Trial | None:
    search.run()
    best = confirmation.winner(search)
    # If the leader had only been lucky, what it kept from a trial or from the final gets its turn now.
    tried, leaders = search.run(), search.leaders()
    if set(tried) & set(leaders) or (leaders and not leaders[0].final):
        found = [one for one in (best, confirmation.winner(search)) if one and one.outcome != REJECTED]
        best = min(found, key=search.total, default=None)
    search.dismiss_the_rest()
    return best


def _candidate(search: Search, trial: Trial, best: Trial | None) -> Candidate:
    steps, trials = [str(step) for step in trial.chain], search.trials
    if not trial.screening:
        return Candidate(steps, trial.outcome, trial.reason)
    prep, run, total = (
        trials.prep_seconds(trial.chain),
        trials.run_seconds / trial.speedup,
        search.total(trial),
    )
    break_even = None
    if trial.outcome == MEASURED and trial.speedup > (1 if trial is best else SMALLEST_GAIN):
        break_even = max(1, math.ceil((prep + trial.set_up - trials.set_up) / (trials.run_seconds - run)))
    if trial is best or trial.outcome != MEASURED:
        reason = trial.reason or "the least total of those whose gain is beyond the noise"
    elif not break_even:
        reason = "it makes a run no faster"
    elif total >= search.baseline_total:
        reason = "too few runs to repay it"
    elif best and total >= search.total(best):
        reason = "it saves less"
    else:
        reason = "its gain is within the noise" if trial.final or not best else "its gain was not confirmed"
    timing = prep, trial.set_up, run, trial.speedup, total, break_even
    loss = trial.accuracy_change, trial.output_error, trial.bytes
    return Candidate(steps, RECOMMENDED if trial is best else trial.outcome, reason, *timing, *loss)


def _loss_of(best: Candidate) -> str:
    if best.accuracy_change is not None:
        return f" It is lossy: accuracy changes by {100 * best.accuracy_change:+.1f} points."
    if best.output_error:
        return f" It is lossy: the result {changes_by(best.output_error)}."
    return "" if best.bytes is None else " It is lossy."  # which only a lossy trial counts


def _verdict(name: str, search: Search, candidates: list[Candidate]) -> str:
    job, nothing = f"{counted(search.job.runs, 'run')} of {name}", fine_duration(search.baseline_total)
    best = candidates[0]
    if best.outcome == RECOMMENDED and best.total_seconds is not None:
        saved = 1 - best.total_seconds / search.baseline_total
        return (
            f"Use {spelled(best.steps)}: with it the total for {job} is "
            f"{fine_duration(best.total_seconds)} instead of {nothing}, {saved:.0%} less.{_loss_of(best)}"
        )
    outcomes = {candidate.outcome for candidate in candidates}
    if not search.job.leaders:
        why = "there is too little memory to try a step"
    elif SKIPPED in outcomes:
        why = "no step that fitted the budget pays" if MEASURED in outcomes else "the budget is too short"
    elif any(
        one.outcome == REJECTED and (one.total_seconds or 0) < search.baseline_total for one in candidates
    ):
        why = "no step pays and keeps the result"
    else:
        why = "no step pays beyond the noise" if MEASURED in outcomes else "no step is likely to pay"
    return f"Do nothing: the total for {job} is {nothing}, and {why}."


def advise(
    graph: Graph,
    workload: Workload,
    clock: Clock,
    *,
    runs: int,
    budget: float | None,
    max_accuracy_loss: float | None,
    seed: int,
) -> Tuning:
    """`tune`, once its arguments are checked."""
    trials = Trials(graph, workload, clock, max_accuracy_loss)
    progress("timing the baseline")
    steps, facts = _all_steps(seed), Facts(graph)
    statistics = facts.as_dict()
    trials.warm_up()
    with losses.no_notices():
        if budget is None or clock.spent() + 2 * trials.run_seconds <= budget:
            trials.time_baseline()
        budget = budget or default_budget(runs, trials.run_seconds)
        trials.fit_samples_to(budget)
        job = Job(runs, budget, max_accuracy_loss is not None, _leaders_that_fit(graph, workload))
        gains = Gains(facts, OTHER if current_device() else workload.kind, workload.width)
        search = Search(job, workload, trials, clock, Costs(facts, workload.features), gains)
        search.propose(steps)
        best = _best(search)
    candidates = [_candidate(search, trial, best) for trial in search.known.values()]
    candidates.sort(key=lambda one: (OUTCOMES.index(one.outcome), one.total_seconds or 0))
    if clock.spent() > _OVERRUN * budget:
        notice("tuning overran its budget: a run or a step cannot be stopped halfway")
    return Tuning(
        recommendation=candidates[0].steps if best else [],
        graph=trials.prepared(best.chain) if best else graph,
        workload=workload.name,
        runs=runs,
        verdict=_verdict(workload.name, search, candidates),
        seconds=clock.spent(),
        compile_seconds=clock.compiling(),
        budget=budget,
        baseline_seconds=trials.run_seconds,
        baseline_setup_seconds=trials.set_up,
        baseline_total_seconds=search.baseline_total,
        baseline_accuracy=trials.accuracy,
        baseline_bytes=losses.graph_bytes(graph) if job.allows_loss else None,
        statistics=statistics,
        candidates=candidates,
    )


def tune(
    graph: Graph,
    workload: Any,
    *,
    runs: int,
    budget: float | None = None,
    max_accuracy_loss: float | None = None,
    accuracy: Callable[[Any], float | None] | None = None,
    device: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Tuning:
    """Find the steps that minimise their own cost plus some runs of a workload. Often there are none.

    Args:
        graph: The graph, which must be in memory.
        workload: An algorithm's name, a model, a model's name for random weights, or any function of a graph.
        runs: How often you will run the workload on this graph.
        budget: The seconds that tuning may take, besides compilation. By default it follows the job's length.
        max_accuracy_loss: Also try lossy steps, and allow this loss. 0.01 is one point.
        accuracy: A function that scores a result. By default a trained model is scored on the graph's
            validation split.
        device: Where the workload runs.
        seed: The seed of the steps and the workload.
        **options: The workload's keywords. A model takes `features` and `mode`.

    Returns:
        The recommendation, the graph that it gives, and what became of each candidate.

    Example:
        >>> gm.tune(gm.grid(10), "bfs", runs=1, budget=1).recommendation
        []
    """
    require_graph(graph)
    check_limits(runs, budget, max_accuracy_loss)
    if isinstance(graph, StreamedGraph):
        raise LimitError("tuning needs the whole graph in memory; read it with no memory limit")
    if not (accuracy is None or callable(accuracy)):
        raise InputError(f"accuracy must be a function of the workload's result, not {accuracy!r}")
    is_lossy, seed = max_accuracy_loss is not None, valid_seed(seed)
    with on_device(device), started_clock() as clock:
        chosen = workload_of(graph, workload, options, score=accuracy, is_lossy=is_lossy, seed=seed)
        limits: dict[str, Any] = {"budget": budget and float(budget), "max_accuracy_loss": max_accuracy_loss}
        return advise(graph, chosen, clock, runs=int(runs), seed=seed, **limits)

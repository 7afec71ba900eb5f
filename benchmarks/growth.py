"""How the time of each algorithm, verifier and step grows with ten times the edges, on plain shapes."""

import contextlib
import functools
import itertools
import logging
import math
import resource
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

import graphmill as gm
from graphmill.analytics.registry import ALGORITHMS
from graphmill.measure.tuning.copies import fresh
from graphmill.preprocess import _native
from graphmill.runtime.phases import COMPILE, recording
from graphmill.workloads.learning import Learned

from .shapes import CASES, SHAPES, Case
from .timing import markdown_table, milliseconds

_TARGET = 20
_EDGES, _FEWEST_EDGES = 20_000, 200
_CUT_OFF, _CUT_OFF_IF_COSTLY, _TICK = 4.0, 0.5, 0.05  # seconds
_ROWS_WITHIN_TARGET = 3

# What the manual gives a higher cost, with that cost and the shapes on which it shows.
_COSTLY = {
    name: (cost, shapes)
    for names, cost, shapes in [
        (["betweenness", "closeness", "verify betweenness"], "O(n m)", SHAPES),
        (["verify closeness", "verify diameter"], "O(n m), until it takes a sample", SHAPES),
        (["hits", "verify hits"], "O(m) for each step to converge", ["path", "grid"]),
        (["eigenvector", "verify eigenvector"], "O(m) for each step to converge", ["path", "grid", "fan"]),
        (["triangles", "clustering", "verify triangles", "verify clustering"], "O(m √m)", ["K(n,n)"]),
        (["quantize:binary-dgcnn"], "O(n²)", SHAPES),
        (
            ["sample:asgcn", "sample:labor", "sample:ladies", "sample:ripple"],
            "each batch reads a hub's edges",
            ["star", "fan"],
        ),
    ]
    for name in names
}
_OTHER_OPTIONS = {  # which run other code than the defaults do
    "betweenness": {"samples": 4},
    "hits": {"iterations": 5},
    "label-propagation": {"iterations": 5},
    "sssp": {"parents": True},
}


class Job(NamedTuple):
    name: str
    reads_weights: bool
    set_up: Callable  # from a case, its graph and its two ends to the call that is timed


def _options(algorithm, other, case, first, last):
    given = {"source": first, "sources": [first], "sink": last}
    required = [name for name, one in algorithm.parameters.items() if one.default is one.empty]
    return {name: given[name] for name in required} | ({"weighted": True} if case.weights else {}) | other


def _running(algorithm, other, case, graph, *ends):
    return functools.partial(algorithm.run, fresh(graph), **_options(algorithm, other, case, *ends))


def _verifying(algorithm, other, case, graph, *ends):
    options = _options(algorithm, other, case, *ends)
    result = algorithm.run(graph, **options)
    return functools.partial(gm.verify, algorithm.run, fresh(graph), result, **options)


def _preparing(step, _case, graph, *_ends):
    graph = fresh(graph)
    if step.family == "sample":  # its work is done as an epoch's batches are drawn
        return lambda: sum(1 for _ in gm.sampler(graph, step).epoch())
    return lambda: step(graph)


def jobs():
    for name, algorithm in ALGORITHMS.items():
        for other in [{}, *filter(None, [_OTHER_OPTIONS.get(name)])]:
            label = ",".join([name, *(f"{key}={value}" for key, value in other.items())])
            reads_weights = "weighted" in algorithm.parameters and "iterations" not in other
            yield Job(label, reads_weights, functools.partial(_running, algorithm, other))
            yield Job(f"verify {label}", reads_weights, functools.partial(_verifying, algorithm, other))
    for step in gm.methods():
        if not isinstance(step, Learned):  # which trains a model in PyTorch
            yield Job(step.name, False, functools.partial(_preparing, step))


def _cost(job, case):
    cost, shapes = _COSTLY.get(job.name, ("", ()))
    return cost if case.shape in shapes else ""


def _applies(job, case):
    return not case.weights or (job.reads_weights and not _cost(job, case))


class _CutOffError(Exception):
    pass


def _processor_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _timed(call, limit):
    """The result and its processor time. A signal ends it after `limit` seconds, just as Ctrl-C would."""

    def has_compiled():
        return COMPILE in (timeline.current, *timeline.seconds)

    def check(*_signal):
        if _processor_seconds() - start > limit and not has_compiled():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise _CutOffError

    with recording() as timeline:
        start = _processor_seconds()
        signal.signal(signal.SIGALRM, check)
        signal.setitimer(
            signal.ITIMER_REAL, _TICK, _TICK
        )  # a timer of processor time would coarsen its clock
        try:
            result, seconds = call(), _processor_seconds() - start
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    return _timed(call, limit) if has_compiled() else (result, seconds)


class Growth(NamedTuple):
    case: Case
    edges: int  # of the first run; each further one has ten times as many
    seconds: list[float]  # infinite if cut off

    @property
    def ratios(self):
        pairs = itertools.pairwise(self.seconds)
        return [after / before if after < math.inf else math.inf for before, after in pairs]

    def cells(self):
        times = (milliseconds(one) if one < math.inf else "cut off" for one in self.seconds)
        ratios = (f"{one:.0f}x" if one < math.inf else "cut off" for one in self.ratios)
        return [str(self.case), f"{self.edges:,}", " / ".join(times), ", then ".join(ratios)]


def _growth(job, case, build, settings):
    is_costly = bool(_cost(job, case))
    edges = max(round(_EDGES * settings.scale / (10 if is_costly else 1)), _FEWEST_EDGES)
    limit = _CUT_OFF_IF_COSTLY if is_costly else _CUT_OFF

    def run(edges, limit=limit):
        with contextlib.suppress(_CutOffError):
            call, _ = _timed(functools.partial(job.set_up, case, *build(edges)), limit)
            return _timed(call, limit)[1]
        return math.inf

    run(edges // 10)  # compiles and imports
    before = run(edges)
    if before > limit / _TARGET:  # so that growth within the target is never cut off
        edges, before, after = edges // 10, run(edges // 10), before
    else:
        after = run(10 * edges)
    for _ in range(0 if is_costly else settings.rounds - 1):
        if _TARGET < after / before < math.inf:
            before, after = min(before, run(edges)), min(after, run(10 * edges))
    if _TARGET < after / before < math.inf and not is_costly:
        # Outgrowing a cache, or a serial method, is one step up. A quadratic method goes on climbing.
        return Growth(case, edges, [before, after, run(100 * edges, 10 * limit)])
    return Growth(case, edges, [before, after])


def _measure_all(settings):
    """The growths under each job's name and documented cost; and the jobs that refused a case."""
    chosen = [job for job in jobs() if any(part in job.name for part in settings.jobs)]
    found, refusing = defaultdict(list), set()
    for case in CASES:
        build = functools.cache(case.build)
        for job in (job for job in chosen if _applies(job, case)):
            try:
                growth = _growth(job, case, build, settings)
            except (gm.InputError, gm.LimitError) as error:  # as a matching does if there is an odd cycle
                refusing.add(job.name)
                print(job.name, case, error, sep="; ", file=sys.stderr)
                continue
            found[job.name, _cost(job, case)].append(growth)
            print(job.name, *growth.cells(), _cost(job, case), sep="; ", file=sys.stderr)
    return found, refusing


def measure(settings):
    gm.set_threads(1)
    logging.disable(logging.WARNING)  # verifiers give notice of each sample
    # On a large graph METIS would get a process, whose start would count as growth.
    with mock.patch.object(_native, "_BRIEF_WORK", math.inf):
        found, refusing = _measure_all(settings)
    logging.disable(logging.NOTSET)
    gm.set_threads(settings.threads)
    worst = {key: max(growths, key=lambda one: one.ratios[0]) for key, growths in found.items()}
    keys = sorted(worst, key=lambda key: -worst[key].ratios[0])
    shown = keys[: sum(worst[key].ratios[0] > _TARGET for key in keys) + _ROWS_WITHIN_TARGET]
    rows = [[f"`{name}`", *worst[name, cost].cells(), cost] for name, cost in shown]
    others = [one for (_, cost), growths in found.items() if not cost for one in growths]
    once, twice = (sum(pick(one.ratios) > _TARGET for one in others) for pick in (max, min))
    return (
        f"{markdown_table(['', 'Worst case', 'From edges', 'ms', 'Growth', 'Documented cost'], rows)}\n\n"
        f"{len({name for name, _ in keys})} jobs ran. Of the {len(others):,} cases with no higher cost "
        f"documented, **{once}** grew more than {_TARGET} times (target: none), and **{twice}** of those "
        "did so again at the next size, or were cut off. "
        f"Jobs that refused some cases: {', '.join(sorted(refusing)) or 'none'}."
    )

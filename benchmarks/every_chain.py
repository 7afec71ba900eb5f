"""Exhaustive measurement of chains of steps, which shares no timing and no estimate with the tuner."""

import statistics
from typing import NamedTuple

import graphmill as gm
from graphmill.measure.tuning.copies import fresh

from .timing import seconds_of

LARGE_ARCS = 1_000_000
LEFT_OUT_IF_LARGE = ("reorder:nested-dissection", "partition:metis", "partition:kaminpar", "reconstruct:")
FIRST_ORDERS, SECOND_ORDERS = ("rcm", "rabbit", "gorder"), ("degree", "dbg")
_HOPELESS = 1.2  # times the plain graph's run; such a chain gets no third run
_QUICK_STEP = 0.2  # seconds; a quicker step is timed again for the final


class Times(NamedTuple):
    prep: float
    set_up: float  # what the first run takes beyond the others
    run: float

    def total(self, runs):
        return self.prep + self.set_up + runs * self.run


def _groups(graph):
    """Chains that begin alike: an order, alone and with each layout. Then each other lossless step."""
    names = [step.name for step in gm.methods() if step.lossless]
    if graph.num_arcs > LARGE_ARCS:
        names = [name for name in names if not name.startswith(LEFT_OUT_IF_LARGE)]
    orders = [(), *((f"reorder:{one}",) for one in (*FIRST_ORDERS, *SECOND_ORDERS, "hubsort"))]
    orders += [(f"reorder:{one}", "reorder:degree") for one in FIRST_ORDERS]
    layouts = [(), *((name,) for name in names if name.startswith("reorganize:"))]
    chained = [[order + layout for layout in layouts] for order in orders]
    others = [(name,) for name in names if (name,) not in orders + layouts]
    others += [(f"reorder:{one}", f"reorder:{other}") for one in FIRST_ORDERS for other in SECOND_ORDERS[1:]]
    return [*chained, *(others[start::4] for start in range(4))]


class Chains:
    """Prepared graphs and their cost. Those that others are built on are kept."""

    def __init__(self, graph):
        self._graph, self._kept, self._seconds = graph, {(): graph}, {}

    def _last_step(self, chain):
        prepared = gm.prepare(fresh(self.prepared(chain[:-1])), chain[-1])
        self._seconds.setdefault(chain, []).append(prepared.history[-1].seconds)
        return prepared

    def prepared(self, chain):
        if chain in self._kept:
            return self._kept[chain]
        prepared = self._last_step(chain)
        if not chain[-1].startswith("reorganize:"):
            self._kept[chain] = prepared
        return prepared

    def _cost(self, chain, timings):
        for prefix in (chain[:end] for end in range(1, len(chain) + 1)):
            while len(seconds := self._seconds[prefix]) < timings and min(seconds) < _QUICK_STEP:
                self._last_step(prefix)
        return sum(min(self._seconds[chain[: end + 1]]) for end in range(len(chain)))

    def screen(self, workloads):
        """Every chain, briefly, for each workload. The plain graph's time between groups takes out drift."""
        found = {name: {} for name in workloads}
        plain = {name: fresh(self._graph) for name in workloads}

        def once(name, graph):
            return seconds_of(lambda: workloads[name](graph))

        def least(name, graph):
            return min(once(name, graph) for _ in range(3))

        paces = {name: [least(name, plain[name])] for name in workloads}
        for group in _groups(self._graph):
            taken = []
            for chain in group:
                prepared = self.prepared(chain)
                for name in workloads:
                    graph = fresh(prepared)
                    first = once(name, graph)
                    run = min(first, once(name, graph))
                    is_hopeless = run > _HOPELESS * paces[name][-1]
                    taken.append((name, chain, first, run if is_hopeless else min(run, once(name, graph))))
            for name in workloads:
                paces[name].append(least(name, plain[name]))
            for name, chain, first, run in taken:
                found[name][chain] = first - run, run / min(paces[name][-2:])
        return {
            name: {
                chain: Times(self._cost(chain, 1), set_up, share * statistics.median(paces[name]))
                for chain, (set_up, share) in chains.items()
            }
            for name, chains in found.items()
        }

    def final(self, workload, chains, rounds):
        """These chains again, taking turns, so that a lucky screening does not count as the best."""
        graphs = {chain: self.prepared(chain) for chain in chains}
        firsts, runs = ({chain: [] for chain in chains} for _ in range(2))
        for turn in range(rounds):
            for chain in list(chains)[:: -1 if turn % 2 else 1]:
                if turn < rounds // 2:
                    graphs[chain] = fresh(graphs[chain])
                seconds = [seconds_of(lambda: workload(graphs[chain])) for _ in range(2)]  # noqa: B023
                if turn < rounds // 2:
                    firsts[chain].append(seconds[0])
                runs[chain].append(min(seconds))
        return {
            chain: Times(
                self._cost(chain, 3), max(min(firsts[chain]) - min(runs[chain]), 0), min(runs[chain])
            )
            for chain in chains
        }

"""gSuite's two figures, end-to-end time and time by kernel, for our three modes and four peers.

On the citation sets every route of each peer is timed.

Each model has two layers, with random weights. Every side's output is checked against ours. A framework
gets its fastest route: a CSR adjacency with the normalisation cached, and sparse features where those are
faster.

Two more peers are models written by hand in PyTorch, which sum before or after the weights, whichever is
narrower. One calls MKL's sparse product, with or without its optimising step. In the other, `torch.compile`
fuses the gather, the scatter and what follows them; compiling is not timed.

The `synthetic:` graphs are generated stand-ins of the real ones' size, not Reddit or LiveJournal. The
second has no labels, so it gets 16 outputs. On those two, a pilot at a fortieth of the size picks each
peer's route. The peers that came within 1.5x of the pilot's best always run; the others, and our other
modes, run as the suite's time allows. A run of over 3 s may be timed only once. Times there include first
touching fresh memory, whose cost varies severalfold on a shared host.
"""

import json
import math
import sys
import time
from itertools import product
from pathlib import Path

import graphmill as gm
from graphmill.gnn.passing import FUSED, MP, SPMM
from graphmill.io.output import Outputs
from graphmill.runtime.allowance import total_memory

from .gnn_sides import FRAMEWORKS, LONG_SECONDS, OURS, PEERS, Case, Way, race
from .gnn_tables import tables

CITATIONS, STAND_INS = ["cora", "citeseer", "pubmed"], ["synthetic:reddit", "synthetic:livejournal"]
GRID = Path(__file__).parent.parent / "build" / "gnn.json"
_MODELS, _WIDTHS = ("gcn", "gin", "sage", "gat"), (16, 128)
_SECONDS, _BYTES = 300, 20 * 10**9
_HELD_BYTES = 4 * 10**9  # by the full-size graphs and the sides that are waiting their turn
_PILOT = 40
_PILOT_TO_FULL = 2 * _PILOT  # since the pilot fits the caches better
_CONTENDING = 1.5


def _sides(ways, seconds):
    """The way behind each column. A framework's is its fastest among those that have `seconds`."""
    sides = {mode: Way(OURS, mode) for mode in (FUSED, SPMM, MP)}
    sides["pyg mp"] = next(way for way in ways if str(way.route) == "edge_index")
    for name in PEERS:
        if own := [way for way in ways if way.framework == name]:
            sides[name] = min(own, key=lambda way: seconds.get(way, 1e9))
    return sides


def _seconds(records):
    return {way: record["seconds"] for way, record in records.items()}


class _Cell:
    """One data set, model and width. `records` has an entry for each way that ran, or that will not."""

    def __init__(self, data_set, graph, model, hidden):
        self.key = {"data_set": data_set, "model": model, "hidden": hidden}
        self.case, self.records, self._expected = Case.of(graph, model, hidden), {}, None
        self._ways = self.case.ways()

    def run_everything(self, rounds):
        self.records, _ = race(self.case, self._ways, rounds, seconds=10)
        self.sides = _sides(self._ways, _seconds(self.records))

    def run_pilot(self, graph, scale):
        limit = min(_BYTES, total_memory())
        for way in self._ways:
            if (needed := self.case.bytes_needed(way) + _HELD_BYTES * scale) > limit:
                self.records[way] = {"not_run": "memory", "why": f"it needs about {needed / 1e9:.0f} GB"}
        fitting = [way for way in self._ways if way not in self.records]
        self._pilot = _seconds(race(Case(graph, self.case.model), fitting, 2, seconds=1)[0])
        self.sides = _sides(self._ways, self._pilot)

    def headline(self):
        """Our side, and the peers that may be the fastest."""
        seconds = {name: self._pilot.get(self.sides.get(name), 1e9) for name in PEERS}
        return self.pending(
            [FUSED, *(name for name in PEERS if seconds[name] <= _CONTENDING * min(seconds.values()))]
        )

    def pending(self, sides):
        return [*dict.fromkeys(self.sides[side] for side in sides if self.sides[side] not in self.records)]

    def is_best_framework(self, way):
        return way == min(
            (self.sides[name] for name in FRAMEWORKS), key=lambda one: self._pilot.get(one, 1e9)
        )

    def cost(self, ways):
        """Of a first run, and a second where that is short."""
        runs = [_PILOT_TO_FULL * self._pilot[way] for way in ways]
        return sum(run + min(run, LONG_SECONDS) for run in runs)

    def run(self, ways, rounds, seconds, deadline):
        lacks_check = self._expected is None and self.sides[FUSED] not in ways
        if lacks_check or time.perf_counter() + self.cost(ways) > deadline:
            why = f"its cell would have passed the suite's {_SECONDS} s"
            self.records |= {way: {"not_run": "time", "why": why} for way in ways}
        elif ways:
            records, self._expected = race(self.case, ways, rounds, seconds, self._expected)
            self.records |= records
            print(
                self.key,
                {str(way.route): round(one, 3) for way, one in _seconds(records).items()},
                file=sys.stderr,
            )

    def rows(self):
        for way, record in self.records.items():
            columns = [side for side, chosen in self.sides.items() if chosen == way]
            yield self.key | {"framework": way.framework, "path": str(way.route), "columns": columns} | record


def _cells(name, graph, scale):
    graph.topology.incoming  # noqa: B018  (built once, since every side starts from it)
    widths = _WIDTHS if scale == 1 else _WIDTHS[:1]
    return [_Cell(name, graph, model, hidden) for model, hidden in product(_MODELS, widths)]


def _stand_ins(scale, rounds, deadline):
    """First the headline in every cell; then the faster framework; then the rest. The cheapest go first."""
    cells = []
    for name in STAND_INS:
        label, pilot = name + f",scale={scale:g}" * (scale != 1), gm.read(f"{name},scale={scale / _PILOT}")
        for cell in _cells(label, gm.read(label), scale):
            cell.run_pilot(pilot, scale)
            cells.append(cell)
    for done, cell in enumerate(sorted(cells, key=lambda cell: cell.cost(cell.headline()))):
        share = (deadline - time.perf_counter()) / (len(cells) - done) / 2
        cell.run(cell.headline(), rounds, share, math.inf)
    others = [(cell, [way]) for cell in cells for way in cell.pending(cell.sides)]
    for cell, ways in sorted(
        others, key=lambda job: (not job[0].is_best_framework(job[1][0]), job[0].cost(job[1]))
    ):
        cell.run(ways, rounds, 1, deadline)
    return cells


def measure(settings):
    """`settings.gnn_scale` below 1 gives a miniature: one width, on smaller stand-ins and Cora."""
    deadline, cells, is_full = time.perf_counter() + _SECONDS, [], settings.gnn_scale == 1
    for name in CITATIONS[: None if is_full else 1] if settings.data else []:
        for cell in _cells(name, gm.read(name, data_dir=settings.data), settings.gnn_scale):
            cell.run_everything(settings.rounds)
            cells.append(cell)
    cells += _stand_ins(settings.gnn_scale, settings.rounds, deadline)
    rows, path = (
        [row for cell in cells for row in cell.rows()],
        GRID if is_full else GRID.with_stem("gnn-miniature"),
    )
    path.parent.mkdir(exist_ok=True)
    with Outputs() as outputs, outputs.open(path) as file:
        file.write(json.dumps(rows, indent=1).encode())
    return f"{tables(rows)}\n- Every route, phase and kernel of every cell is written to `build/{path.name}`."

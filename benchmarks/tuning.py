"""How close `tune`, `--prep auto` and doing nothing come to the best chain, measured exhaustively.

The estimates behind `tune` and `auto` were fitted on other graphs than these.

The workloads are BFS from the farthest-reaching of 16 seeded vertices, 10 iterations of PageRank, and a
two-layer GCN, 32 wide with 8 outputs. A total is the steps, the set-up and N runs; for `auto` it includes
the statistics too. `tune` has its default budget.

The best chain is found apart from the tuner's trials. These chains are screened, with two or three runs
each: every lossless method by itself; `rcm`, `rabbit` or `gorder`, and then `degree` or `dbg`; and each
`reorganize` method after `rcm`, `rabbit`, `gorder`, any of those with `degree`, and after `degree`, `dbg`
or `hubsort`. Other chains and other settings than the defaults are left out. So are `nested-dissection`,
`metis`, `kaminpar` and `reconstruct` on graphs of over a million arcs, for their cost.

The four best chains for each N, the advisers' choices and the plain graph are then timed again in turns,
for 8 rounds of two runs. Only those timings are scored, each by its least.
"""

import json
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import graphmill as gm
from graphmill.measure.losses import no_notices
from graphmill.measure.tuning.copies import fresh

from .every_chain import Chains
from .timing import markdown_table, seconds_of

RUNS = (1, 100, 10_000)
_GRAPHS = {  # the source, and whether it is shuffled
    "ca-AstroPh (co-authors)": ("ca-AstroPh.txt.gz", False),
    "Facebook pages (social)": ("musae-facebook/facebook_edges.csv.gz", False),
    "4elt, shuffled (mesh)": ("4elt.graph.gz", True),
    "synthetic:livejournal at 2%": ("synthetic:livejournal,scale=0.02", False),
    "FLA, shuffled (road)": ("FLA.gr.xz", True),
}
_MINIATURE = {"grid:40, shuffled": ("grid:40", True)}
_ITERATIONS, _WIDTH, _CLASSES = 10, 32, 8
_STARTS, _FINALISTS, _FINAL_ROUNDS = 16, 4, 8
_BUDGETS = (0.5, 1, 2)
_CLOSE, _HARM, _WORTHWHILE = 1.1, 1.05, 1.2
_ADVISERS = {"tune": "`tune`", "auto": "`--prep auto`", "nothing": "doing nothing"}


class Case(NamedTuple):
    graph: str
    workload: str
    runs: int
    chains: dict  # by adviser, and "best"
    totals: dict
    seconds: float  # that `tune` took

    def over(self, adviser, other="best"):
        return self.totals[adviser] / self.totals[other]


def _load(source, is_shuffled, data):
    graph = gm.read(source if ":" in source else data / "graphs" / source).with_weights(None)
    graph = graph.with_parts(vertex_columns={})
    return gm.prepare(graph, "reorder:random,seed=1").relabel() if is_shuffled else graph


def _jobs(graph):
    """For each workload: what `tune` is given, what `auto` is told, and the function that the rest time."""
    starts = np.random.default_rng(0).choice(graph.ids[graph.degrees() > 0], _STARTS).tolist()
    source = max(starts, key=lambda start: (gm.bfs(graph, start) >= 0).sum())
    model = gm.gnn.random_model("gcn", _WIDTH, hidden=_WIDTH, outputs=_CLASSES)
    x = gm.gnn.Features(np.random.default_rng(0).random((graph.num_vertices, _WIDTH), np.float32))
    return {
        "BFS": (("bfs", {"source": source}), "workload=bfs", lambda on: gm.bfs(on, source)),
        "PageRank": (
            ("pagerank", {"iterations": _ITERATIONS}),
            f"workload=pagerank,passes={_ITERATIONS}",
            lambda on: gm.pagerank(on, iterations=_ITERATIONS),
        ),
        "GCN": ((model, {"features": x}), f"workload=gcn,width={_WIDTH}", lambda on: model(on, x)),
    }


def _auto(graph, settings):
    """Its steps, and the seconds that choosing them took."""
    history = gm.prepare(fresh(graph), f"auto,{settings}").history[len(graph.history) :]
    return tuple(record.step for record in history[1:]), history[0].seconds


def _cases(name, graph, rounds, details):
    jobs, chains = _jobs(graph), Chains(graph)
    screened = chains.screen({workload: job[2] for workload, job in jobs.items()})
    for workload, ((given, options), told, function) in jobs.items():
        tunings = {runs: gm.tune(graph, given, runs=runs, **options) for runs in RUNS}
        autos = {runs: _auto(graph, f"{told},runs={runs}") for runs in RUNS}
        times, finalists = screened[workload], [()]
        for runs in RUNS:
            ranked = sorted(times, key=lambda chain: times[chain].total(runs))[:_FINALISTS]
            finalists += [one for one in ranked if times[one].total(runs) < _CLOSE * times[()].total(runs)]
            finalists += [tuple(tunings[runs].recommendation), autos[runs][0]]
        final = chains.final(function, dict.fromkeys(finalists), rounds)
        details[f"{name}: {workload}"] = {
            "screened": {" ".join(chain): one for chain, one in times.items()},
            "final": {" ".join(chain): one for chain, one in final.items()},
            "tunings": [tuning.as_dict() for tuning in tunings.values()],
        }
        for runs, tuning in tunings.items():
            best = min(final, key=lambda chain: final[chain].total(runs))
            chosen = {
                "best": best,
                "tune": tuple(tuning.recommendation),
                "auto": autos[runs][0],
                "nothing": (),
            }
            totals = {who: final[chain].total(runs) for who, chain in chosen.items()}
            totals["auto"] += autos[runs][1]
            yield Case(name, workload, runs, chosen, totals, tuning.seconds)


def _budget_shares(graph, budgets, place):
    """The whole call by an outside clock, over its budget. Each graph has the workloads in another order."""
    jobs = list(_jobs(graph).values())
    for at, budget in enumerate(budgets):
        given, options = jobs[(at + place) % len(jobs)][0]
        yield seconds_of(lambda: gm.tune(graph, given, runs=RUNS[-1], budget=budget, **options)) / budget  # noqa: B023


def _scores(cases):
    rows = []
    for who, label in _ADVISERS.items():
        close = sum(case.over(who) <= _CLOSE for case in cases)
        harmful = sum(case.over(who, "nothing") > _HARM for case in cases)
        worst = max(case.over(who) for case in cases), max(case.over(who, "nothing") for case in cases)
        within = f"{close} of {len(cases)} ({close / len(cases):.0%})"
        rows.append([label, within, f"{worst[0]:.2f}x", str(harmful), f"{worst[1]:.2f}x"])
    header = ["", "within 10% of the best (target: 90%)", "worst / best"]
    return markdown_table([*header, "over 5% worse than nothing (target: 0)", "worst / nothing"], rows)


def _short(chain):
    return " + ".join(step.partition(":")[2] for step in chain) or "nothing"


def _each_case(cases):
    rows = {}
    for case in cases:
        ratios = " / ".join(f"{case.over(who):.2f}" for who in _ADVISERS)
        rows.setdefault(f"{case.graph}, {case.workload}", []).append(
            f"{_short(case.chains['best'])}: {ratios}"
        )
    header = [
        "the best chain: `tune` / `auto` / nothing, over its total",
        *(f"N = {runs:,}" for runs in RUNS),
    ]
    return markdown_table(header, [[name, *cells] for name, cells in rows.items()])


def _notes(cases, shares):
    wins = sum(case.over("nothing") >= _WORTHWHILE for case in cases)
    savings = sum(case.over("best", "nothing") <= 0.8 for case in cases)
    spent = {runs: [case.seconds for case in cases if case.runs == runs] for runs in RUNS}
    by_runs = "; ".join(
        f"{statistics.median(seconds):.2f} s (at most {max(seconds):.1f}) for N = {runs:,}"
        for runs, seconds in spent.items()
    )
    return (
        f"- Doing nothing takes at least 20% longer than the best chain in **{wins} of {len(cases)}** cases "
        f"(target: a third); in {savings} the best takes 20% less.\n"
        f"- Tuning with the default budget took a median of {by_runs}.\n"
        f"- Over {len(shares)} calls with a budget of {min(_BUDGETS):g} to {max(_BUDGETS):g} s, the whole "
        f"call took at most **{max(shares):.2f}** of it (target: at most 1.2), and "
        f"{statistics.median(shares):.2f} in the median."
    )


def measure(settings):
    is_whole = settings.scale >= 1
    named = {name: one for name, one in _GRAPHS.items() if settings.data or ":" in one[0]}
    named = {name: one for name, one in named.items() if any(job in name for job in settings.jobs)}
    cases, shares, details = [], [], {}
    with no_notices():
        for directed in (False, True) if is_whole else ():  # compiles and loads every kernel
            warm = gm.Graph.from_edges(*gm.read("kron:8").edges(), directed=directed)
            Chains(warm).screen({name: job[2] for name, job in _jobs(warm).items()})
        for place, (name, (source, is_shuffled)) in enumerate((named if is_whole else _MINIATURE).items()):
            print(f"tuning: {name}", file=sys.stderr, flush=True)
            graph = _load(source, is_shuffled, settings.data)
            cases += _cases(name, graph, _FINAL_ROUNDS if is_whole else 2, details)
            shares += _budget_shares(graph, _BUDGETS if is_whole else _BUDGETS[:1], place)
            if is_whole:
                Path("build").mkdir(exist_ok=True)
                Path("build/tuning.json").write_text(json.dumps(details))
    return "\n\n".join([_scores(cases), _notes(cases, shares), _each_case(cases)])

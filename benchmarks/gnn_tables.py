"""The rows of the suite `gnn`, as three short tables and a summary."""

from collections import Counter, defaultdict
from statistics import mean

from .gnn_sides import FRAMEWORKS, PEERS
from .timing import geometric_mean, markdown_table, milliseconds

_SIDES = {
    "fused": "`fused`",
    "spmm": "`spmm`",
    "mp": "`mp`",
    "pyg mp": "PyG `mp`",
    "pyg": "PyG",
    "dgl": "DGL",
    "compiled": "`torch.compile`",
    "mkl": "MKL",
}
_KERNELS = (
    "index-select",
    "scatter",
    "gemm",
    "spmm",
    "spgemm",
    "attention",
    "edge-scores",
    "edge-softmax",
    "elementwise",
    "other",
)


def _gain(sides, peers=PEERS):
    """How many times faster `fused` is than the fastest of these; None unless it and one of them ran."""
    theirs = [sides[name]["seconds"] for name in peers if "seconds" in sides[name]]
    return min(theirs) / sides["fused"]["seconds"] if theirs and "seconds" in sides["fused"] else None


def _end_to_end(cells):
    by_width = defaultdict(list)
    for (data_set, model, _), sides in cells.items():
        times = [sides[side].get("not_run") or milliseconds(sides[side]["seconds"]) for side in _SIDES]
        by_width[f"{data_set}, {model}"].append([*times, f"{gain:.1f}" if (gain := _gain(sides)) else "-"])
    rows = [[label, *map(" / ".join, zip(*widths, strict=True))] for label, widths in by_width.items()]
    hidden = " / ".join(dict.fromkeys(str(key[2]) for key in cells))
    return markdown_table([f"ms, hidden {hidden}", *_SIDES.values(), "best peer / `fused`"], rows)


def _by_kernel(cells):
    rows = []
    for side, label in _SIDES.items():
        if side in PEERS and side not in FRAMEWORKS:
            continue
        runs = [sides[side]["kernels"] for sides in cells.values() if "kernels" in sides[side]]
        shares = [mean([run.get(name, 0) / sum(run.values()) for run in runs] or [0]) for name in _KERNELS]
        rows.append([label, str(len(runs)), *(f"{share:.0%}" if share else "" for share in shares)])
    return markdown_table(["mean share of a run", "cells", *_KERNELS], rows)


def _one_off(cells):
    def spent(record):
        phases = record.get("one_off", {})
        return record.get("not_run") or milliseconds(sum(phases.values()) - phases.get("compile", 0))

    rows = [
        [data_set, *(spent(sides[side]) for side in _SIDES)]
        for (data_set, *rest), sides in cells.items()
        if rest == ["gcn", 16]
    ]
    return markdown_table(["one-off conversions for GCN, ms", *_SIDES.values()], rows)


def _means(cells, peers, label):
    gains = {key: gain for key, sides in cells.items() if (gain := _gain(sides, peers))}
    data_set, model, hidden = worst = min(gains, key=gains.get)
    by_model = ", ".join(
        f"{name} {geometric_mean(gain for key, gain in gains.items() if key[1] == name):.1f}x"
        for name in dict.fromkeys(key[1] for key in gains)
    )
    large = [gain for key, gain in gains.items() if key[1] == "gcn" and key[0].startswith("synthetic:")]
    on_large = f" On the large graphs, GCN has {min(large):.1f}x to {max(large):.1f}x." if large else ""
    return (
        f"- `fused` is **{geometric_mean(gains.values()):.2f}x** as fast as {label}, as a geometric mean "
        f"over {len(gains)} of {len(cells)} cells: {by_model}.{on_large} The worst cell is "
        f"{gains[worst]:.2f}x, for {model} on {data_set} at hidden {hidden}."
    )


def _summary(cells):
    yield "- The targets: 5x the best peer on average, 2.5x for GCN on large graphs, and 1x in each cell."
    yield _means(cells, PEERS, "the best peer")
    yield _means(cells, FRAMEWORKS, "the faster of PyG and DGL")
    for side in PEERS:
        wins = Counter(sides[side]["path"] for sides in cells.values() if "seconds" in sides[side])
        listed = "; ".join(f"{path} ({count})" for path, count in wins.most_common())
        yield f"- {_SIDES[side]}'s fastest route, with the number of cells: {listed or 'none ran'}."
    if any("not_run" in record for sides in cells.values() for record in sides.values()):
        yield '- Not run: "memory" would not fit in 20 GB, and "time" would have passed the time budget.'


def tables(rows):
    cells = defaultdict(lambda: {"mkl": {"not_run": "not installed"}})
    for row in rows:
        cells[row["data_set"], row["model"], row["hidden"]] |= dict.fromkeys(row["columns"], row)
    return "\n\n".join([_end_to_end(cells), _by_kernel(cells), _one_off(cells), "\n".join(_summary(cells))])

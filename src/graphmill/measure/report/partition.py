"""The section on a partition's quality."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...runtime.arrays import Array
from ...wording import counted, value
from . import charts, sketch
from .charts import Axis
from .page import Chart, Section, Table, facts

_MOST_PARTS_LISTED = 16


def random_cut(parts: int) -> float:
    """The chance that a random assignment cuts an edge that is no loop."""
    return 1 - 1 / parts


def _loads(document: Mapping[str, Any], owners: Array | None) -> dict[str, Array]:
    written = document.get("distdgl", {})
    names = {"vertices_by_part": "vertices owned", "edges_by_part": "edges", "halo_by_part": "halo"}
    loads = {label: np.array(written[key]) for key, label in names.items() if key in written}
    if owners is not None:
        return {"vertices owned": sketch.part_sizes(owners, document["partition"]["parts"])} | loads
    return loads


def quality(document: Mapping[str, Any], owners: Array | None) -> Iterator[Section]:
    if "partition" not in document:
        return
    described, metrics = document["partition"], document["metrics"]
    method, parts = described["method"] or "as given", described["parts"]
    items: list[Chart | Table] = []
    if "edge_cut" in metrics:
        cuts = [(method, {"": metrics["edge_cut"]}), ("expected of a random split", {"": random_cut(parts)})]
        items.append(charts.grouped_bars("Edges cut", cuts, Axis("", charts.percent, limits=(0, 1))))
    else:
        copies = [(method, {"": metrics["replication_factor"]}), ("the least possible", {"": 1.0})]
        items.append(charts.grouped_bars("Copies of a vertex, on average", copies, Axis("", value)))
    balances = [
        (key.replace("_", " "), {"": one}) for key, one in metrics.items() if key.endswith("_balance")
    ]
    items.append(charts.grouped_bars("The largest part over the mean", balances, Axis("", "{:.3g}x".format)))
    cut = {"edge_cut": f"{metrics['edge_cut']:.2%}"} if "edge_cut" in metrics else {}
    items += [facts("Quality", metrics | cut), facts("Method", {**described, "method": method})]
    if loads := _loads(document, owners):
        name, heights = next(iter(loads.items()))
        x, y = Axis("part", value, is_whole=True), Axis(name, charts.short_number, is_whole=True)
        items.append(charts.columns("The size of each part", heights, x, y))
        if parts <= _MOST_PARTS_LISTED:
            rows = [(str(part), *(f"{one[part]:,}" for one in loads.values())) for part in range(parts)]
        else:
            summaries: dict[str, Any] = {"smallest": np.min, "median": np.median, "largest": np.max}
            rows = [(key, *(f"{of(one):,.0f}" for one in loads.values())) for key, of in summaries.items()]
        items.append(Table(counted(parts, "part"), ("part", *loads), rows))
    yield Section("Partition quality", "Lower is better throughout; a balance of 1 is perfect.", items)

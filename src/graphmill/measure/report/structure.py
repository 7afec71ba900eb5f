"""Sections on the graph itself: its adjacency matrix and its degrees."""

from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from ...graph.topology import Topology
from ...runtime.arrays import Array
from . import charts, sketch
from .charts import Axis, Line
from .page import Chart, Section, Table, facts


def _same_arcs(one: Topology, other: Topology) -> bool:
    size = attrgetter("num_vertices", "num_arcs", "directed")
    return size(one) == size(other)


def _views(
    original: Topology, prepared: Topology, owners: Array | None, parts: int
) -> Iterator[tuple[str, Topology, Array]]:
    is_changed = prepared.order is not None or not _same_arcs(original, prepared)
    # A store that is reordered again starts from its own order; otherwise its order is the "after".
    by_id = original.order is None or original.order is prepared.order
    start = "in the order of the ids" if by_id else "as stored"
    title = f"Before: {start}" if is_changed or owners is not None else start.capitalize()
    yield title, original, sketch.bands(original, by_id)
    if owners is not None:
        yield "After: part by part", prepared, sketch.bands_by_part(prepared, owners, parts)
    elif is_changed:
        yield "After: as pre-processed", prepared, sketch.bands(prepared, by_id=False)


def _concentration(cells: Array) -> float:
    """The share of all cells that, fullest first, hold half of the arcs."""
    held = np.cumsum(np.sort(cells, axis=None)[::-1])
    return (int(np.searchsorted(held, held[-1] / 2)) + 1) / cells.size


def adjacency(original: Topology, prepared: Topology, owners: Array | None, parts: int) -> Iterator[Section]:
    views = [
        (title, topology, sketch.adjacency(topology, bands))
        for title, topology, bands in _views(original, prepared, owners, parts)
        if topology.num_arcs
    ]
    if not views:
        return
    limits = min(one.weight for *_, one in views), max(float(one.cells.max()) for *_, one in views)
    items: list[Chart | Table] = []
    rows = []
    for title, topology, (cells, _) in views:
        size = topology.num_vertices
        items.append(charts.matrix(title, cells, sketch.band_width(size), size, limits))
        shares = np.trace(cells) / cells.sum(), _concentration(cells)
        rows.append((title, f"{size:,}", f"{topology.num_arcs:,}", *(f"{share:.1%}" for share in shares)))
    heads = "vertices", "arcs", "arcs in cells on the diagonal", "cells that hold half of the arcs"
    if len(views) == 1:
        items.append(facts("Where the arcs lie", dict(zip(heads, rows[0][1:], strict=True))))
    else:
        items.append(Table("Where the arcs lie", ("order", *heads), rows))
    note = (
        "Arcs near the diagonal join vertices of one part."
        if owners is not None
        else "Arcs that crowd near the diagonal, or into few columns, find more of their data in the cache."
    )
    if (weight := max(one.weight for *_, one in views)) > 1:
        note += f" The counts are estimates, from one arc in {weight:,}."
    yield Section("Adjacency matrix", note, items)


def _bin_name(place: int) -> str:
    return str(place) if place < 2 else f"{1 << place - 1:,} to {(1 << place) - 1:,}"


def degrees(original: Topology, prepared: Topology) -> Iterator[Section]:
    if not original.num_arcs:
        return
    sides = {"": original} if _same_arcs(original, prepared) else {" before": original, " after": prepared}
    series = {
        f"{name}{side}": sketch.degree_bins(topology, name == "by in-degree")
        for side, topology in sides.items()
        for name in (("by out-degree", "by in-degree") if topology.directed else ("vertices",))
    }
    count = max(map(len, series.values()))
    series = {name: np.pad(bins, (0, count - len(bins))) for name, bins in series.items()}
    drawn = [Line(name, np.arange(count), np.where(bins > 0, bins, np.nan)) for name, bins in series.items()]
    x = Axis(
        "degree, at the start of its bin",
        lambda place: f"{int(2.0 ** (place - 1)):,}",
        limits=(-0.5, count - 0.5),
        is_whole=True,
    )
    most = max(int(bins.max(initial=1)) for bins in series.values())
    y = Axis("vertices", charts.short_number, is_log=True, limits=(0.7, max(2 * most, 12)))
    chart = charts.lines("Vertices by degree", drawn, x, y, dots=True)
    if len(series) == 1:
        chart = chart._replace(legend=())
    rows = [
        (_bin_name(place), *(f"{int(bins[place]):,}" for bins in series.values()))
        for place in range(count)
        if any(bins[place] for bins in series.values())
    ]
    table = Table("The bins", ("degree", *series), rows)
    note = "Each bin is twice as wide as the last. A long tail means hubs, which a reordering can gather."
    yield Section("Degree distribution", note, [chart, table])

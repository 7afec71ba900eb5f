"""Reports, as text and as JSON."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..wording import counted
from ..wording import duration as duration
from ..wording import value as value


def table(rows: Iterable[Sequence[str]], align: str) -> str:
    """Indented columns; `align` has a < or a > for each."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True))
        for row in rows
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)


def facts(items: dict[str, Any]) -> str:
    shown = {key: item for key, item in items.items() if item not in (None, [], {})}
    return table(((key.replace("_", " "), value(item)) for key, item in shown.items()), "<<")


def kernel_list(meter: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The longest first."""
    kernels = [{"name": name, **vars(work)} for name, work in meter.items()]
    return sorted(kernels, key=lambda kernel: -kernel["seconds"])


def kernel_table(title: str, meter: Mapping[str, Any]) -> str:
    total = sum(work.seconds for work in meter.values()) or 1
    rows = [
        (name, counted(work.calls, "call"), duration(work.seconds), f"{work.seconds / total:.0%}")
        for name, work in sorted(meter.items(), key=lambda item: -item[1].seconds)
    ]
    return f"{title}\n{table(rows, '<>>>')}"


def _finite(item: Any) -> Any:
    """JSON has no infinity and no NaN."""
    if isinstance(item, dict):
        return {key: _finite(part) for key, part in item.items()}
    if isinstance(item, list | tuple):
        return [_finite(part) for part in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item


def to_json(report: dict[str, Any]) -> str:
    return json.dumps(_finite(report), indent=2)


def graph_line(source: object, graph: Mapping[str, Any]) -> str:
    kind = "directed" if graph["directed"] else "undirected"
    size = f"{graph['vertices']:,} vertices, {graph['edges']:,} edges, {kind}"
    return f"{source}: {size}" if source else size


def with_phases(report: Mapping[str, Any], seconds: Mapping[str, float], machine: Any) -> dict[str, Any]:
    """What `--json` prints."""
    phases = [{"name": name, "seconds": spent} for name, spent in seconds.items()]
    return {**report, "phases": phases, "environment": machine}


def phase_table(seconds: Mapping[str, float]) -> str:
    rows = (*seconds.items(), ("total", sum(seconds.values())))
    return table([(name, duration(spent)) for name, spent in rows], "<>")

from typing import Any

import click

from . import flags, printing

_TYPES = {"vertex_types": "Vertex types", "edge_types": "Edge types"}


@click.command()
@click.argument("graph")
@flags.steps
@flags.common
@flags.reading
def info(graph: str, steps: tuple[str, ...], **shared: Any) -> None:
    """Show size, degrees, skew, locality and history."""
    from ..graph.statistics import describe
    from ..runtime.phases import phase
    from .invocation import invocation

    with invocation(graph, steps, shared) as call:
        loaded = call.prepare(call.read(uses_weights=False))
        with phase("describe"):
            call.report["statistics"] = statistics = describe(loaded)
        rows = [
            (printing.value(record.step), printing.value(record.parameters | record.counts))
            for record in loaded.history
        ]
        call.paragraphs += [
            f"Graph\n{printing.facts(statistics | dict.fromkeys(('locality', *_TYPES)))}",
            *(_counts(title, statistics[key]) for key, title in _TYPES.items() if key in statistics),
            f"Locality\n{printing.facts(_marking_estimates(statistics['locality']))}",
            f"History\n{printing.table(rows, '<<')}",
        ]


def _counts(title: str, counts: dict[str, int]) -> str:
    rows = [(printing.value(name), printing.value(count)) for name, count in counts.items()]
    return f"{title}\n{printing.table(rows, '<>')}"


def _marking_estimates(locality: dict[str, Any]) -> dict[str, Any]:
    sampled = ("mean_log_gap", "gorder_score") if locality["estimated"] else ()
    marked = {key: f"{printing.value(locality[key])} (estimated from a sample)" for key in sampled}
    return locality | marked | {"estimated": None}

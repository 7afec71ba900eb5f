from typing import Any

import click

from . import flags, printing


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
        loaded = call.prepare(call.read())
        with phase("describe"):
            call.report["statistics"] = statistics = describe(loaded)
        rows = [
            (printing.value(record.step), printing.value(record.parameters | record.counts))
            for record in loaded.history
        ]
        call.paragraphs += [f"Graph\n{printing.facts(statistics)}", f"History\n{printing.table(rows, '<<')}"]

from pathlib import Path
from typing import Any

import click

from ..io.streams import STDOUT
from . import flags


def _method_text(method: str | None, saved: Path | None, **balance: bool) -> str | None:
    """The method with the flags among its parameters; None if an assignment takes its place."""
    chosen = [name for name, is_set in balance.items() if is_set]
    if saved and (method or chosen):
        raise click.UsageError("an assignment takes the place of --method and the --balance flags; give one")
    if not (saved or method):
        raise click.UsageError("give a --method, such as metis, fennel or hdrf; or an existing --assignment")
    return ",".join([method, *chosen]) if method else None


@click.command("partition")
@click.argument("graph")
@click.option(
    "--method", metavar="NAME", help="Such as metis, hdrf or fennel,passes=3; see graphmill methods."
)
@click.option("--parts", type=int, metavar="K", help="How many parts.")
@click.option("--balance-types", is_flag=True, help="Spread each vertex type evenly too.")
@click.option("--balance-train", is_flag=True, help="Spread the vertices of train_mask evenly too.")
@click.option("--assignment", type=flags.INPUT, help="Use this table of ids and parts, or this saved folder.")
@click.option("--extend", type=flags.INPUT, help="As --assignment, and place what GRAPH has gained since.")
@click.option(
    "-o",
    "--output",
    type=flags.FILE,
    metavar="DIR|FILE",
    help="A folder for the parts; or NAME.csv, NAME.parquet or - for the assignment.",
)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["graphmill", "distdgl"], case_sensitive=False),
    default="graphmill",
    help="Of the folder. Default: graphmill, a store for each part.",
)
@flags.lossy
@flags.dispatch_engine
@flags.master
@flags.steps
@flags.escape
@flags.memory_limit
@flags.report
@flags.common
@flags.reading
def partition(
    graph: str,
    method: str | None,
    parts: int | None,
    balance_types: bool,
    balance_train: bool,
    assignment: Path | None,
    extend: Path | None,
    output: Path | None,
    layout: str,
    lossy: bool,
    engine: str,
    master: str | None,
    steps: tuple[str, ...],
    escape: bool,
    **shared: Any,
) -> None:
    """Split a graph, score the split, and write the parts.

    Edge-cut methods assign vertices: hash, random, chunk, ldg, fennel, metis, kaminpar, pagraph.
    Vertex-cut methods assign edges: random-edge, greedy, dbh, hdrf, ne, hybrid.
    """
    from .invocation import invocation
    from .partition_formats import Request, to_distdgl, to_own_format

    if assignment and extend:
        raise click.UsageError("give either --assignment or --extend")
    if layout != "distdgl" and (engine != "local" or master):
        raise click.UsageError("--engine and --master are for --format distdgl")
    if layout == "distdgl" and output in (None, STDOUT):
        raise click.UsageError("--format distdgl needs a folder to write: -o DIR")
    saved = assignment or extend
    method = _method_text(method, saved, balance_types=balance_types, balance_train=balance_train)
    request = Request(method, parts, shared["seed"], saved, bool(extend), lossy)
    unchanged = None if steps or shared["undirected"] or graph == "-" else graph
    with invocation(graph, steps, shared) as call:
        call.inputs += filter(None, [saved])
        call.page.check(call.inputs)
        if output and layout == "distdgl":
            to_distdgl(call, request, output, engine, master, unchanged)
        else:
            to_own_format(call, request, output, escape)

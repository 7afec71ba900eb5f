from pathlib import Path
from typing import Any

import click

from . import flags


@click.command()
@click.argument("graph")
@click.argument("out", type=flags.FILE, required=False, metavar="OUT")
@click.option("-o", "--output", type=flags.FILE, help="The same as OUT.")
@flags.steps
@flags.writing
@flags.memory_limit
@flags.common
@flags.reading
def convert(
    graph: str,
    out: Path | None,
    output: Path | None,
    steps: tuple[str, ...],
    output_format: str | None,
    escape: bool,
    lossy: bool,
    **shared: Any,
) -> None:
    """Write a graph in another format.

    OUT ends in .gm, .txt, .csv, .tsv, .konect, .parquet, .mtx, .graph, .gr, .e or .npz, and then
    perhaps in .gz, .bz2, .xz or .zst. If it is -, CSV or the --output-format goes to stdout.
    """
    if out and flags.is_typed("output"):
        raise click.UsageError("give either OUT or -o")
    if not (out := out or output):
        raise click.UsageError("OUT is missing; write: graphmill convert GRAPH OUT")
    from ..io.options import WriteOptions
    from .invocation import invocation

    with invocation(graph, steps, shared) as call:
        call.convert(out, output_format, WriteOptions(escape, lossy))

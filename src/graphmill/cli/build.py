import functools
from pathlib import Path
from typing import Any

import click

from . import build_report, flags


@click.command("build")
@click.argument("files", nargs=-1, required=True, metavar="CONFIG")
@click.option("-o", "--output", metavar="DIR", help="A folder or an s3:// prefix. With --init, a file.")
@click.option("--init", is_flag=True, help="Draft a config from the tables given in place of CONFIG.")
@flags.text_dialect
@click.option("--input-prefix", metavar="DIR", help="Where the tables are. Default: the config's folder.")
@click.option(
    "--reverse-edges/--no-reverse-edges",
    default=None,
    help="Add the reverse of every edge. Default: as --like, or no.",
)
@click.option("--parts", type=int, help="Files in each data set. Default: by size.")
@click.option("--graph-name", metavar="NAME", help="For the metadata. Default: the input folder's name.")
@build_report.options
@flags.common
def build(
    files: tuple[str, ...],
    output: str | None,
    init: bool,
    engine: str | None,
    as_json: bool,
    threads: int | None,
    config: Path | None,
    **options: Any,
) -> None:
    """Build a graph from CSV, Parquet, JSON or HDF5 tables.

    CONFIG is a JSON file in the format of GraphStorm's GSProcessing or GConstruct.

    \b
    graphmill build --init users.csv follows.csv -o graph.json
    graphmill build graph.json -o built
    graphmill run pagerank built
    graphmill build graph.json --like built -o next_month
    """
    reading = {name: options.pop(name) for name in ("encoding", "separator", "header")}
    if "-" in files or (output == "-" and not init):
        raise click.UsageError("build reads files and writes a folder, not a pipe; write ./- for that name")
    if init:
        from ..construct.drafting.writing import draft_config

        output = None if output == "-" else output
        drafted = draft_config(files, output, **reading)
        for note in drafted.notes:
            click.echo(f"graphmill: {note}", err=True)
        click.echo(drafted.text if output is None or as_json else f"Wrote {output}\n", nl=False)
        return
    for name in reading:
        if flags.is_typed(name):
            raise click.UsageError(f"--{name} is for --init; a config says how its own tables are written")
    if len(files) > 1 or files[0].lower().endswith((".csv", ".tsv", ".parquet")):
        raise click.UsageError("give one config, or add --init to draft one from tables")
    if output is None:
        raise click.UsageError("name the folder to write, with -o DIR")
    from ..construct import building

    work = functools.partial(building.build, files[0], output, engine=engine or "duckdb", **options)
    build_report.run_and_print(work, as_json, threads)

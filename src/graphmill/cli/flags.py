"""Flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from .config import load_config

Command = TypeVar("Command", bound=Callable[..., Any])
FILE = click.Path(path_type=Path, readable=False)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


common = together(
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
    click.option(
        "--config",
        type=FILE,
        is_eager=True,
        callback=load_config,
        help="A TOML file of defaults for any flag.",
    ),
)

# `Invocation.read` hands these to `graphmill.read`, under these names.
reading = together(
    click.option("--threads", type=int, help="Default: one for each core."),
    click.option("--seed", type=int, default=0, help="For generators and random steps. Default: 0."),
    click.option("--data-dir", type=FILE, help="Where data sets are kept. Default: GRAPHMILL_DATA."),
    click.option("--undirected/--no-undirected", help="Merge u v, v u and their repeats into one edge."),
    click.option(
        "--merge", default="min", metavar="HOW", help="Merged weights: min (default), max, sum, mean, first."
    ),
    click.option(
        "--input-format", "format", metavar="NAME", help="Such as edgelist, mtx, metis. Default: detected."
    ),
    click.option("--separator", metavar="CHAR", help="One character, or tab or space. Default: detected."),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option("--skip-rows", type=int, default=0, help="Lines to skip at the top."),
    click.option("--comment", metavar="CHARS", help="What starts a comment line, or none. Default: # and %."),
    click.option("--decimal", default=".", metavar="MARK", help="The weights' decimal mark: . or ,"),
    click.option("--encoding", metavar="NAME", help="Default: UTF-8, or what a byte-order mark says."),
    click.option("--id-type", default="auto", metavar="TYPE", help="auto (default), integer or text."),
    click.option("--source-column", metavar="COLUMN", help="A name, or a number from 1."),
    click.option("--target-column", metavar="COLUMN", help="A name, or a number from 1."),
    click.option("--weight-column", metavar="COLUMN", help="A name, a number from 1, or none."),
)

steps = click.option(
    "--prep",
    "steps",
    multiple=True,
    metavar="STEP",
    help="A step such as reorder:dbg, or auto; may be repeated.",
)
device = click.option(
    "--device", type=click.Choice(["cpu", "cuda", "hip", "opencl"], case_sensitive=False), default="cpu"
)
memory_limit = click.option(  # `Invocation.read` hands it on, as it does `reading`
    "--memory-limit", metavar="SIZE", help="Such as 512M: keep the edges on disk, and stream them in blocks."
)
report = click.option(  # `Invocation` takes it from the shared flags
    "--report", type=FILE, metavar="FILE.html", help="Also write the results as one page with charts."
)
escape = click.option(
    "--escape/--no-escape",
    default=True,
    help="Put an apostrophe before CSV text that a spreadsheet would run.",
)
writing = together(
    click.option("--output-format", metavar="NAME", help="Default: told by the name's suffix."), escape
)

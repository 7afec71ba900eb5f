"""Flags that several commands share.

A flag's help is whole sentences, and ends in "Default: VALUE." where it has one worth saying.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from ..io.streams import STDIN, STDOUT
from .config import load_config

Command = TypeVar("Command", bound=Callable[..., Any])


class _Place(click.Path):
    """A path, where `-` stands for `dash`. The file of that name is `./-`."""

    def __init__(self, dash: Path | None, kind: type[Path] | type[str] = Path) -> None:
        super().__init__(path_type=kind, readable=False)
        self._dash = dash

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value != "-":
            return super().convert(value, param, ctx)
        return self._dash or self.fail(
            "a folder cannot go through a pipe; write ./- for one named -", param, ctx
        )


INPUT, FILE, FOLDER = _Place(STDIN), _Place(STDOUT), _Place(None)
FOLDER_NAME = _Place(None, str)  # which may be an s3:// prefix


def is_typed(name: str) -> bool:
    """Whether a flag was given on the command line, and not by a config file or by default."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
threads = click.option("--threads", type=int, help="How many threads to use. Default: all that are allowed.")
_seed = functools.partial(click.option, "--seed", type=int, help="For all that is random. Default: 0.")
seed, seed_or_none = _seed(default=0), _seed()
common = together(
    as_json,
    click.option(
        "--config",
        type=INPUT,
        metavar="FILE.toml",
        is_eager=True,
        callback=load_config,
        help="Defaults for any flag.",
    ),
)

text_dialect = together(
    click.option("--separator", metavar="CHAR", help="One character, or tab or space. Default: detected."),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether the first row names the columns. Default: detected.",
    ),
    click.option(
        "--encoding", metavar="NAME", help="Of a text file. Default: UTF-8, or what a byte-order mark says."
    ),
)
# `Invocation.read` hands these to `graphmill.read`, under these names.
reading = together(
    threads,
    seed,
    click.option(
        "--data-dir", type=FOLDER, metavar="DIR", help="Where data sets are kept. Default: GRAPHMILL_DATA."
    ),
    click.option(
        "--undirected/--no-undirected",
        help="Merge u v, v u and their repeats into one edge. Without it, an edge list is directed.",
    ),
    click.option(
        "--merge",
        metavar="HOW",
        help="The weight of merged edges: min, max, sum, mean or first. Needed where their weights differ.",
    ),
    click.option(
        "--input-format", "format", metavar="NAME", help="Such as edgelist, mtx, metis. Default: detected."
    ),
    text_dialect,
    click.option("--skip-rows", type=int, default=0, help="Lines to skip at the top. Default: 0."),
    click.option("--comment", metavar="CHARS", help="What starts a comment line, or none. Default: # and %."),
    click.option("--decimal", metavar="MARK", help="The decimal mark: a dot or a comma. Default: detected."),
    click.option(
        "--id-type", default="auto", metavar="TYPE", help="Read ids as integer, text or auto. Default: auto."
    ),
    click.option("--source-column", metavar="COLUMN", help="A name, or a number from 1. Default: detected."),
    click.option("--target-column", metavar="COLUMN", help="A name, or a number from 1. Default: detected."),
    click.option(
        "--weight-column", metavar="COLUMN", help="A name, a number from 1, or none. Default: detected."
    ),
    click.option(
        "--bipartite",
        is_flag=True,
        help="A table's two ends are vertices of two types, each with its own ids.",
    ),
)

steps = click.option(
    "--prep",
    "steps",
    multiple=True,
    metavar="STEP",
    help="A step such as reorder:dbg, or auto; may be repeated. See graphmill methods.",
)
device = click.option(
    "--device",
    type=click.Choice(["cpu", "cuda", "hip", "opencl"], case_sensitive=False),
    default="cpu",
    help="Where the workload runs. Default: cpu.",
)
repeat = click.option(
    "--repeat", type=click.IntRange(1), help="Timed runs; with --compare, timed pairs (at least 7)."
)
dispatch_engine = click.option(
    "--engine",
    type=click.Choice(["local", "spark"], case_sensitive=False),
    default="local",
    help="What writes DistDGL's parts. Default: local.",
)
master = click.option(
    "--master", metavar="URL", help="Spark's master. Default: that of spark-submit, or this machine."
)
memory_limit = click.option(  # `Invocation.read` hands it on, as it does `reading`
    "--memory-limit", metavar="SIZE", help="Such as 512M: keep the edges on disk, and stream them in blocks."
)
report = click.option(  # `Invocation` takes it from the shared flags
    "--report", type=FILE, metavar="FILE.html", help="Also write the results as one page with charts."
)
result_table = click.option(
    "-o", "--output", type=FILE, help="Write the result by id: .csv, .tsv or .parquet; - for CSV on stdout."
)
escape = click.option(
    "--escape/--no-escape",
    default=True,
    help="Put an apostrophe before CSV text that a spreadsheet would run. Default: yes.",
)
lossy = click.option("--lossy", is_flag=True, help="Write what the format can hold, and leave out the rest.")
writing = together(
    click.option(
        "--output-format", metavar="NAME", help="Such as edgelist, mtx, metis. Default: by the name's suffix."
    ),
    escape,
    lossy,
)

import functools
from typing import Any

import click

from ..errors import InputError
from . import build_report, flags, gs_flags

_ADDITIONS = ("--input-data", "--like", "--drop-bad-rows")
_prefix = functools.partial(
    click.option, required=True, type=flags.FOLDER_NAME, metavar="DIR", help="A folder or an s3:// prefix."
)


@click.command("gs-processing", cls=gs_flags.AbbreviatingCommand, additions=_ADDITIONS)
@_prefix("--input-prefix", "--input-data")  # the second is in GraphStorm's guide
@_prefix("--output-prefix")
@click.option("--config-filename", required=True, metavar="NAME", help="Relative to the input prefix.")
@click.option("--num-output-files", type=int, help="Files in each data set. Default: one for each core.")
@click.option(
    "--add-reverse-edges",
    type=gs_flags.TRUTH,
    default="true",
    help="Add the reverse of every edge. Default: true.",
)
@click.option("--graph-name", metavar="NAME", help="Default: the last part of the input prefix.")
@gs_flags.log_level
@click.option(
    "--do-repartition",
    metavar="TRUE|FALSE",
    default="false",
    callback=gs_flags.is_true,
    help="No effect: files always align.",
)
@click.option(
    "--num-s3-threads", type=click.IntRange(1), default=16, help="No effect: rows are not recounted."
)
@build_report.options
@flags.as_json
def gs_processing(
    input_prefix: str,
    output_prefix: str,
    num_output_files: int | None,
    add_reverse_edges: bool,
    engine: str | None,
    like: str | None,
    threads: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Build a graph, with the flags and defaults of GraphStorm's gs-processing."""
    from ..construct.building import Build
    from ..construct.storage import Prefix

    if not output_prefix:
        raise InputError("--output-prefix is empty")
    names = ("config_filename", "log_level", "do_repartition", "num_s3_threads")
    recorded = {name: given.pop(name) for name in names}
    recorded["num_output_files"] = -1 if num_output_files is None else num_output_files
    build = Build(
        Prefix.of(input_prefix) / recorded["config_filename"],
        Prefix.of(input_prefix),
        Prefix.of(output_prefix),
        like=Prefix.of(like) if like else None,
        reverse_edges=add_reverse_edges,
        engine=engine or "duckdb",
        parts=num_output_files if (num_output_files or 0) > 0 else None,
        as_gs_processing=True,
        recorded=recorded,
        **given,
    )
    build_report.run_and_print(build.run, as_json, threads, recorded["log_level"])

import click

from . import gs_flags
from .status import showing_status


@click.command("gs-repartition", cls=gs_flags.AbbreviatingCommand)
@click.option(
    "--input-prefix", required=True, metavar="DIR", help="What gs-processing wrote; local or s3://."
)
@click.option(
    "--streaming-repartitioning",
    metavar="TRUE|FALSE",
    expose_value=False,
    help="No effect: memory is always bounded.",
)
@click.option(
    "--input-metadata-file-name",
    default="metadata.json",
    metavar="NAME",
    help="The metadata to read. Default: metadata.json.",
)
@click.option(
    "--updated-metadata-file-name",
    default="updated_row_counts_metadata.json",
    metavar="NAME",
    help="The metadata to write. Default: updated_row_counts_metadata.json.",
)
@gs_flags.log_level
def gs_repartition(
    input_prefix: str, input_metadata_file_name: str, updated_metadata_file_name: str, log_level: str
) -> None:
    """Cut all files of each type at the same rows, like GraphStorm's gs-repartition."""
    from ..construct.repartition import repartition
    from ..runtime.phases import phase

    with showing_status(log_level), phase("repartition"):
        done = repartition(input_prefix, input_metadata_file_name, updated_metadata_file_name)
    click.echo(f"Cut {done.rewritten} of {done.datasets} data sets anew, and wrote {done.metadata}")

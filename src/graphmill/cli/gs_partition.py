from pathlib import Path
from typing import Any

import click

from ..errors import file_error
from ..io.streams import STDIN
from ..runtime.phases import notice
from . import flags, gs_flags, printing
from .status import timed

_FOR_SSH = ("--ip-config", "--ssh-port", "--dgl-tool-path", "--process-group-timeout")
_MOST_PARTS_LISTED = 32
_GRAPHBOLT = "python -m graphstorm.gpartition.convert_to_graphbolt --metadata-filepath"
_ADDITIONS = ("--partition-assignment", "--lossy", "--engine", "--master", "--seed")


@click.command("gs-partition", cls=gs_flags.AbbreviatingCommand, additions=_ADDITIONS)
@click.option("--input-path", required=True, metavar="DIR", help="A built or chunked graph.")
@click.option(
    "--output-path",
    required=True,
    type=flags.FOLDER_NAME,
    metavar="DIR",
    help="Gets partition_assignment and dist_graph.",
)
@click.option("--num-parts", type=int, help="Needed, unless an assignment is reused.")
@click.option(
    "--metadata-filename",
    metavar="NAME",
    help="Default: updated_row_counts_metadata.json if it is there, else metadata.json.",
)
@click.option(
    "--partition-algorithm",
    metavar="METHOD",
    help="random, parmetis, or an edge-cut method such as fennel. Default: random.",
)
@click.option("--partition-assignment-only", is_flag=True, help="Do not write the parts.")
@click.option("--partition-assignment", metavar="DIR", help="Reuse this assignment.")
@click.option("--use-graphbolt", type=gs_flags.TRUTH, default="false", help="Only false: convert later.")
@click.option(
    "--logging-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    help="error hides notices. Default: info.",
)
@flags.together(*(click.option(flag, metavar="VALUE", help="Accepted, and not used.") for flag in _FOR_SSH))
@flags.lossy
@flags.dispatch_engine
@flags.master
@flags.seed
@flags.threads
@flags.common
def gs_partition(**given: Any) -> None:
    """Write DistDGL partitions, with the flags of GraphStorm's GSPartition.

    It needs no DGL, MPI or ssh.
    """
    if given["use_graphbolt"]:
        book = Path(given["output_path"], "dist_graph", "metadata.json")
        raise click.UsageError(
            "graphmill does not write GraphBolt files; leave out --use-graphbolt, and then run "
            f"GraphStorm's converter: {_GRAPHBOLT} {book}"
        )
    if given["num_parts"] is None and given["partition_assignment"] is None:
        raise click.UsageError("give --num-parts, or an assignment to reuse with --partition-assignment")
    if given["partition_algorithm"] and given["partition_assignment"]:
        raise click.UsageError("--partition-assignment takes the place of --partition-algorithm; give one")
    from ..dispatch.job import written_metrics
    from ..measure.environment import environment
    from .partition_formats import described

    with timed(given["threads"], given["logging_level"]) as seconds:
        step, summary = _dispatch(given)
    report = {
        "graph": {"vertices": summary["vertices"], "edges": summary["edges"], "directed": True},
        "partition": described(step, "edge-cut", summary["parts"]),
        "metrics": written_metrics(summary),
        "distdgl": summary,
        "output": given["output_path"],
    }
    if given["as_json"]:
        click.echo(printing.to_json(printing.with_phases(report, seconds, environment())))
        return
    paragraphs = [
        printing.graph_line(given["input_path"], report["graph"]),
        f"Time\n{printing.phase_table(seconds)}",
        _part_table(summary),
        printing.facts(report["metrics"]),
        f"Wrote {given['output_path']}",
    ]
    click.echo("\n\n".join(paragraphs))


def _dispatch(given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The method, or None if an assignment does not say; and the summary."""
    from ..dispatch.job import Dispatch, local_path

    if unused := [flag for flag in _FOR_SSH if given[flag[2:].replace("-", "_")] is not None]:
        notice(f"no ssh or DGL tools are needed, so these flags are ignored: {', '.join(unused)}")
    folder = STDIN if given["input_path"] == "-" else local_path(given["input_path"], "the input")
    source = folder / (given["metadata_filename"] or "")
    if source != STDIN and not source.exists():
        raise file_error(source, "there is no such file or folder")
    dispatch = Dispatch(
        given["output_path"],
        given["num_parts"],
        method=given["partition_algorithm"] or "random",
        saved=given["partition_assignment"],
        seed=given["seed"],
        engine=given["engine"],
        master=given["master"],
        assignment_only=given["partition_assignment_only"],
        lossy=given["lossy"],
        inputs=filter(None, [source, given["config"]]),
    )
    summary = dispatch.run(source, is_chunked=bool(given["metadata_filename"]))
    return dispatch.step, summary


def _part_table(summary: dict[str, Any]) -> str:
    names = [name for name in ("vertices", "edges", "halo") if f"{name}_by_part" in summary]
    rows = [
        (f"part {part}", *(f"{summary[f'{name}_by_part'][part]:,}" for name in names))
        for part in range(min(summary["parts"], _MOST_PARTS_LISTED))
    ]
    table, more = printing.table([("", *names), *rows], "<" + ">" * len(names)), summary["parts"] - len(rows)
    return f"{table}\n  and {more:,} more" if more else table

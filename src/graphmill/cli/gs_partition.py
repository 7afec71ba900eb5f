import logging
import time
from pathlib import Path
from typing import Any

import click

from .. import _IMPORTED_AT
from ..io.streams import STDIN
from . import flags, gs_flags, printing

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
    from ..measure.environment import environment
    from ..runtime.phases import LOG, recording
    from ..runtime.threads import set_threads
    from .partition_jobs import described, written_metrics
    from .status import showing_status

    if given["threads"] is not None:
        set_threads(given["threads"])
    start_up = time.perf_counter() - _IMPORTED_AT
    with recording() as timeline, showing_status(timeline):
        LOG.setLevel(getattr(logging, given["logging_level"].upper()))
        step, summary = _dispatch(given)
    seconds = printing.phase_seconds(start_up, timeline.seconds)
    metrics = written_metrics(summary)
    if not given["as_json"]:
        click.echo("\n\n".join(_paragraphs(given, summary, metrics, seconds)))
        return
    report = {
        "graph": {"vertices": summary["vertices"], "edges": summary["edges"], "directed": True},
        "partition": described(step, "edge-cut", summary["parts"]),
        "metrics": metrics,
        "distdgl": summary,
        "output": given["output_path"],
        "phases": printing.phase_list(seconds),
        "environment": environment(),
    }
    click.echo(printing.to_json(report))


def _dispatch(given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The method, or None if an assignment was reused; and the summary."""
    from ..dispatch.job import Job, local_path
    from ..errors import file_error
    from ..runtime.phases import notice

    if unused := [flag for flag in _FOR_SSH if given[flag[2:].replace("-", "_")] is not None]:
        notice(f"no ssh or DGL tools are needed, so these flags are ignored: {', '.join(unused)}")
    method, saved = given["partition_algorithm"], given["partition_assignment"]
    if method and saved:
        raise click.UsageError("--partition-assignment takes the place of --partition-algorithm; give one")
    folder = STDIN if given["input_path"] == "-" else local_path(given["input_path"], "the input")
    source = folder / (given["metadata_filename"] or "")
    if source != STDIN and not source.exists():
        raise file_error(source, "there is no such file or folder")
    job = Job(
        given["output_path"],
        given["num_parts"],
        method=method or "random",
        saved=saved,
        seed=given["seed"],
        engine=given["engine"],
        master=given["master"],
        assignment_only=given["partition_assignment_only"],
        lossy=given["lossy"],
        inputs=filter(None, [source, given["config"]]),
    )
    return job._step, job.run(source, is_chunked=bool(given["metadata_filename"]))


def _paragraphs(
    given: dict[str, Any], summary: dict[str, Any], metrics: dict[str, float], seconds: dict[str, float]
) -> list[str]:
    names = [name for name in ("vertices", "edges", "halo") if f"{name}_by_part" in summary]
    rows = [
        (f"part {part}", *(f"{summary[f'{name}_by_part'][part]:,}" for name in names))
        for part in range(min(summary["parts"], _MOST_PARTS_LISTED))
    ]
    more = summary["parts"] - len(rows)
    return [
        f"{given['input_path']}: {summary['vertices']:,} vertices, {summary['edges']:,} edges, directed",
        f"Time\n{printing.phase_table(seconds)}",
        printing.table([("", *names), *rows], "<" + ">" * len(names)) + f"\n  and {more:,} more" * (more > 0),
        printing.facts(metrics),
        f"Wrote {given['output_path']}",
    ]

"""What every command that reads a graph does around its own work: read, time, and print."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from ..errors import InputError, LimitError
from ..graph.graph import Graph
from ..graph.open_files import scratch_in
from ..io.catalog import input_format, output_format
from ..io.options import WriteOptions
from ..io.output import check_destination
from ..io.read import read
from ..io.streams import STDIN, is_stdout, is_stream
from ..io.write import inputs_of, refuse_foreign_format, write_graph
from ..measure.environment import environment
from ..operators.blocks.choice import refuse_unblocked
from ..runtime.checks import valid_seed
from ..runtime.gpu.choice import on_device
from ..runtime.work import Meter
from ..wording import counted
from ..workloads.steps import parse_steps, prepare
from . import printing
from .report_file import ReportFile
from .status import timed


class Invocation:
    """Collects a report for JSON and paragraphs for people; one of them is printed at the end."""

    def __init__(self, source: str, steps: tuple[str, ...], flags: dict[str, Any]) -> None:
        source = str(STDIN) if source == "-" else source
        self.as_json, config = flags.pop("as_json"), flags.pop("config")
        self.steps = parse_steps(steps, valid_seed(flags["seed"]))
        self.inputs: list[str | Path] = [source, *filter(None, [config])]
        self.page = ReportFile(flags.pop("report", None), source)
        self.page.check(self.inputs)
        self.report: dict[str, Any] = {}
        self.paragraphs: list[str] = []
        self.uses_stdout = is_stdout(self.page.path)  # for an output, so that the report must go elsewhere
        self._source, self._reading = source, flags
        self.is_limited = flags.get("memory_limit") is not None
        for step in self.steps:
            self.require_no_limit(step.name, step.family not in ("reorganize", "quantize"))

    def require_no_limit(self, what: str, applies: Any = True) -> None:
        """Refuse what needs the whole graph in memory, before a long read."""
        if applies and self.is_limited:
            raise LimitError(f"{what} needs the whole graph in memory; leave out either it or --memory-limit")

    def require_blocks(self) -> None:
        """Under a limit, a workload needs a step that makes blocks, or a store, which may have them."""
        path, given = Path(self._source), self._reading["format"]
        makes_blocks = any(step.family == "reorganize" for step in self.steps)
        if self.is_limited and not makes_blocks and path.is_file():
            with contextlib.suppress(OSError):  # which reading will report
                if input_format(path, given, None) != "store":
                    refuse_unblocked()

    def read(self, uses_weights: bool = True) -> Graph:
        """A job that neither uses nor keeps weights need not say how to merge them."""
        if not uses_weights and self._reading["undirected"] and self._reading["merge"] is None:
            self._reading["merge"] = "min"
        self.page.check(self.inputs)  # a command may have named more of them
        if [*map(Path, self.inputs)].count(STDIN) > 1:
            raise InputError("only one input can be -, since there is one standard input")
        graph = read(self._source, **self._reading)
        self.inputs += inputs_of(graph)
        self.page.check(self.inputs)
        self.page.show_original(graph)
        self.describe_graph(graph.num_vertices, graph.num_edges, graph.directed)
        return graph

    def describe_graph(self, vertices: int, edges: int, directed: bool) -> None:
        self.report["graph"] = {"vertices": vertices, "edges": edges, "directed": directed}
        self.paragraphs.append(printing.graph_line(self._source, self.report["graph"]))

    def expect(self, **job: Any) -> None:
        """Tell an `auto` step what it was not told of the workload."""
        self.steps = [step.filled(**job) if hasattr(step, "filled") else step for step in self.steps]

    def prepare(self, graph: Graph) -> Graph:
        graph = prepare(graph, *self.steps)
        self.page.show_prepared(graph)
        self.report["history"] = [record.as_dict() for record in graph.history]
        return graph

    def convert(
        self,
        output: Path,
        given_format: str | None,
        options: WriteOptions,
        read: Callable[[], Graph] | None = None,
    ) -> None:
        check_destination(output, self.inputs)
        name = output_format(output, given_format)
        if self.is_limited and name != "store":
            refuse_foreign_format(output)
        with scratch_in(None if is_stream(output) else output.parent):
            write_graph(self.prepare((read or self.read)()), output, name, options, self.inputs)
        self.wrote(output)

    def measured(self, title: str, meter: Meter) -> None:
        self.report["kernels"] = printing.kernel_list(meter)
        self.paragraphs.append(printing.kernel_table(title, meter))

    def compared(self, comparison: Any) -> None:
        self.report["comparison"] = comparison.as_dict()
        rows = [
            ("one run without", printing.duration(comparison.baseline_seconds)),
            ("one run with", printing.duration(comparison.prepared_seconds)),
            ("pre-processing", printing.duration(comparison.prep_seconds)),
        ]
        table = printing.table(rows, "<>")
        self.paragraphs.append(f"Comparison, {comparison.basis}\n{table}\n{comparison}")

    def wrote(self, output: Path) -> None:
        self.report["output"] = str(output)
        self.uses_stdout |= is_stdout(output)
        self.paragraphs.append(f"Wrote {output}")


@contextlib.contextmanager
def invocation(
    source: str, steps: tuple[str, ...], flags: dict[str, Any], device: str | None = None
) -> Iterator[Invocation]:
    with timed(flags.pop("threads")) as seconds:
        call = Invocation(source, steps, flags)
        with on_device(device):  # opened first, so that a missing one is reported before a long read
            machine = environment()
        yield call
    try:
        if call.page.path:  # only now, so that drawing disturbs no timing
            started = time.perf_counter()
            call.page.write(printing.with_phases(call.report, seconds, machine), call.inputs)
            seconds["report"] = time.perf_counter() - started
            call.report["report"] = str(call.page.path)
            call.paragraphs.append(f"Wrote {call.page.path}")
    finally:  # a page that cannot be written must not cost the results
        if call.as_json:
            text = printing.to_json(printing.with_phases(call.report, seconds, machine))
        else:
            times = f"Time, on {counted(machine['threads'], 'thread')}\n{printing.phase_table(seconds)}"
            text = "\n\n".join([call.paragraphs[0], times, *call.paragraphs[1:]])
        click.echo(text, err=call.uses_stdout)

"""Tables to graph: the one driver behind `build` and `gs-processing`."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError, LimitError
from ..graph.stored import mebibytes, parse_size
from ..io.chunked.names import LAUNCH_ARGUMENTS, SAVED_STATISTICS
from ..io.folders import scratch_folder
from ..io.json_text import parse
from ..runtime.checks import one_of, valid_seed, whole_number
from ..runtime.phases import notice, phase, recording
from ..runtime.threads import get_threads
from ..wording import option
from . import bad_data, metadata
from .assembly import Assembly, Choices
from .bad_data import BadData, Findings
from .config.loading import plan_from
from .engine import Engine
from .parts import Files, usual_parts, write_parts
from .plan import Plan
from .sources import Sources
from .storage import Output, Prefix
from .tables.reading import Inputs

ENGINES = ("duckdb", "spark")
SMALLEST_LIMIT = 512 << 20
_MOST_PARTS = 99_999  # their names have five digits

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class BuildReport:
    """What `build` wrote. `nodes` and `edges` are counts by type, reverse edges included."""

    output: str
    nodes: Mapping[str, int]
    edges: Mapping[str, int]
    bad_data: tuple[BadData, ...]

    @property
    def dropped(self) -> int:
        """Input rows that did not become a node or an edge."""
        return sum(finding.count for finding in self.bad_data if finding.dropped)


def build(
    config: Location | Mapping[str, Any],
    output: Location,
    *,
    engine: str = "duckdb",
    master: str | None = None,
    input_prefix: Location | None = None,
    reverse_edges: bool = False,
    keep_first: bool = False,
    strict: bool = False,
    seed: int = 0,
    memory_limit: int | str | None = None,
    parts: int | None = None,
    graph_name: str | None = None,
) -> BuildReport:
    """Build a graph from CSV and Parquet tables, into a folder or `s3://` prefix that `read` opens.

    `config` is a GSProcessing or GConstruct config, as a JSON file or a dict. Its file names are relative
    to `input_prefix`: by default the config's folder, or for a dict the current one. `engine` is "duckdb",
    which keeps within `memory_limit`, or "spark", which runs on `master`. Both give the same rows.

    A config that would not be obeyed, such as one with an unknown key, is refused.
    Rows that cannot be used are left out and reported, or refused if `strict`. A repeated node id is
    refused unless `keep_first`. `seed` draws the splits. `parts` is the number of files in each data set.
    """
    if not isinstance(config, str | os.PathLike | Mapping):
        raise InputError(f"the config must be a path or a dict, not {type(config).__name__}")
    document = config if isinstance(config, Mapping) else _prefix("the config", config)
    folder = document.parent if isinstance(document, Prefix) else Prefix.of(".")
    return Job(
        document,
        folder if input_prefix is None else _prefix("input_prefix", input_prefix),
        _prefix("the output", output),
        Choices(reverse_edges, keep_first, seed),
        engine=engine,
        master=master,
        strict=strict,
        memory_limit=memory_limit,
        parts=parts,
        graph_name=graph_name,
    ).run()


def _prefix(name: str, location: Any) -> Prefix:
    if not isinstance(location, str | os.PathLike) or not os.fspath(location):
        raise InputError(f"{name} must be a path, not {location!r}")
    return Prefix.of(location)


@dataclass(frozen=True)
class Job:
    config: Prefix | Mapping[str, Any]
    input: Prefix
    output: Prefix
    choices: Choices
    engine: str = "duckdb"
    master: str | None = None
    strict: bool = False
    memory_limit: int | str | None = None
    parts: int | None = None
    graph_name: str | None = None
    is_gs_processing: bool = False  # which lets doubts pass, and writes a part for each core
    recorded: Mapping[str, Any] = field(default_factory=dict)  # further launch arguments

    def __post_init__(self) -> None:
        one_of("engine", self.engine, ENGINES)
        valid_seed(self.choices.seed)
        if self.parts is not None:
            whole_number("the number of parts", self.parts, 1, _MOST_PARTS)
        if self.master is not None and self.engine != "spark":
            raise InputError(f"a master is for Spark; add {option('engine', 'spark')}, or leave it out")
        if self._limit is not None and self.engine == "spark":
            raise InputError("a memory limit is for DuckDB; for Spark, set spark.executor.memory")
        if self._limit is not None and self._limit < SMALLEST_LIMIT:
            raise LimitError(f"a build needs a memory limit of at least {mebibytes(SMALLEST_LIMIT)}")

    @property
    def _limit(self) -> int | None:
        return None if self.memory_limit is None else parse_size("the memory limit", self.memory_limit)

    @property
    def _config_name(self) -> str:
        return self.config.name if isinstance(self.config, Prefix) else "config.json"

    def run(self) -> BuildReport:
        with recording() as timeline:
            before = dict(timeline.seconds)
            with phase("check"):
                name = metadata.graph_name(self.graph_name, self.input)
                plan, inputs = self._plan(), Inputs(self.input)
                sources, findings = Sources(plan, inputs), Findings(inputs)
                destination = self._destination(inputs)
            with phase("finish"), destination.writing() as staged:
                with self._engine(staged) as engine:
                    assembly = Assembly(plan, sources, engine, findings, self.choices)
                    assembly.run()
                    self._settle([doubt for one in assembly.fitted for doubt in one.doubts])
                    if self.strict:
                        findings.refuse()
                    for finding in findings.all:
                        notice(str(finding))
                    files = self._write(assembly, engine, staged)
                    nodes = {kind: nodes.table.rows for kind, nodes in assembly.nodes.items()}
                seconds = {step: spent - before.get(step, 0) for step, spent in timeline.seconds.items()}
                documents = self._records(findings, seconds) | metadata.documents(
                    plan,
                    assembly.fitted,
                    files,
                    graph_name=name,
                    add_reverse_edges=self.choices.reverse_edges,
                    config_filename=self._config_name,
                    output_prefix=self.output,
                )
                for file, content in documents.items():
                    staged.write_bytes(file, content)
        ends = {end for table in plan.edges for end in (table.src_type, table.dst_type)} or nodes
        counts = {kind: nodes[kind] for kind in sorted(ends)}
        return BuildReport(str(self.output), counts, assembly.edge_counts, tuple(findings.all))

    def _plan(self) -> Plan:
        if self.input.local and not self.input.is_folder():
            raise InputError(f"there is no folder {self.input}")
        saved = self.input.read_bytes(SAVED_STATISTICS) if self.input.is_file(SAVED_STATISTICS) else None
        document, name = self.config, "config"
        if isinstance(document, Prefix):
            document, name = parse(document.read_bytes(), document.name), document.name
        plan = plan_from(document, name, saved, add_reverse_edges=self.choices.reverse_edges)
        self._settle(plan.doubts)
        for message in plan.notices:
            notice(message)
        return plan

    def _settle(self, doubts: Sequence[str]) -> None:
        if doubts and (self.strict or not self.is_gs_processing):
            raise InputError("\n".join(doubts))
        for doubt in doubts:
            notice(f"{doubt} (GSProcessing lets this pass; --strict stops)")

    def _destination(self, inputs: Inputs) -> Output:
        if self.output.local:
            with self.output.explained("write"):
                self.output.local.parent.mkdir(parents=True, exist_ok=True)
        read = [file.prefix / file.name for file in inputs.files]
        return Output(self.output, "build", [*read, self.config] if isinstance(self.config, Prefix) else read)

    @contextlib.contextmanager
    def _engine(self, staged: Prefix) -> Iterator[Engine]:
        with contextlib.ExitStack() as stack:
            with phase("start engine"):
                if self.engine == "spark":
                    from .spark.engine import open_engine as open_spark

                    engine: Engine = stack.enter_context(open_spark(self.master))
                else:
                    from .embedded.engine import open_engine

                    # The output's disk has room for a graph; the temporary folder may be held in memory.
                    beside = staged.local or Path(tempfile.gettempdir(), "graphmill-build")
                    folder = stack.enter_context(scratch_folder(beside))
                    engine = stack.enter_context(open_engine(folder, get_threads(), self._limit))
            yield engine

    def _write(self, assembly: Assembly, engine: Engine, staged: Prefix) -> Files:
        """Further tables of a node type have as many rows as its first, and so the same parts."""
        files: Files = {}
        cores = engine.parallelism
        with phase("write"):
            for table, datasets in assembly.writables:
                usual = cores if self.is_gs_processing else usual_parts(table.rows, cores)
                files |= write_parts(table, datasets, staged, self.parts or usual)
        return files

    def _records(self, findings: Findings, seconds: Mapping[str, float]) -> dict[str, bytes]:
        arguments = {
            "input_prefix": str(self.input),
            "output_prefix": str(self.output),
            "config_filename": self._config_name,
            "num_output_files": self.parts or -1,
            "add_reverse_edges": self.choices.reverse_edges,
            "log_level": "INFO",
            "graph_name": self.graph_name,
            "do_repartition": False,
            "num_s3_threads": 16,
        }
        records = {
            LAUNCH_ARGUMENTS: metadata.encode({**arguments, **self.recorded}),
            "perf_counters.json": metadata.encode(dict(sorted(seconds.items(), key=lambda step: -step[1]))),
        }
        if findings.all:
            records[bad_data.FILE_NAME] = metadata.encode(list(map(asdict, findings.all)))
        return records

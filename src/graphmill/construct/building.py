"""Tables to graph: the one driver behind `build` and `gs-processing`."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ..errors import InputError, LimitError
from ..graph.stored import mebibytes, parse_size
from ..io.chunked.names import LAUNCH_ARGUMENTS, SAVED_STATISTICS
from ..io.json_text import parse
from ..runtime.checks import one_of, valid_seed, whole_number
from ..runtime.phases import notice, phase, recording
from ..runtime.scratch import scratch_folder, temporary_folder
from ..runtime.threads import get_threads
from ..wording import option
from . import bad_data, bad_rows, metadata
from .assembly import Assembly
from .bad_data import BadData, Findings
from .config.earlier import EarlierBuild
from .config.loading import plan_from
from .config.saved import SavedStatistics
from .engine import Engine
from .layout import Folders
from .like import record_at
from .output import output_at
from .parts import Files, usual_parts, write_parts
from .plan import Plan
from .sources import Sources
from .storage import Prefix
from .tables.reading import Inputs

ENGINES = ("duckdb", "spark")
SMALLEST_LIMIT = 512 << 20
_MOST_PARTS = 99_999  # their names have five digits

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class BuildReport:
    """What `build` wrote, and what it could not use.

    Attributes:
        output: The folder or `s3://` prefix.
        nodes: The number of nodes of each type.
        edges: The number of edges of each type, reverse edges included.
        bad_data: A `BadData` for each cause for which rows or values were not used.
        splits: For each type, the number of rows in each mask.
        new_values: For each type and each feature or label, how many values are none of the earlier
            build's categories or classes.
        bad_rows: The file that lists each row that was left out, or None.
    """

    output: str
    nodes: Mapping[str, int]
    edges: Mapping[str, int]
    bad_data: tuple[BadData, ...]
    splits: Mapping[str, Mapping[str, int]]
    new_values: Mapping[str, Mapping[str, int]]
    bad_rows: str | None

    @property
    def dropped(self) -> int:
        """How many input rows did not become a node or an edge."""
        return sum(finding.count for finding in self.bad_data if finding.dropped)


def build(
    config: Location | Mapping[str, Any],
    output: Location,
    *,
    engine: str = "duckdb",
    master: str | None = None,
    input_prefix: Location | None = None,
    like: Location | None = None,
    reverse_edges: bool | None = None,
    drop_bad_rows: bool | None = None,
    keep_first: bool = False,
    strict: bool = False,
    seed: int | None = None,
    memory_limit: int | str | None = None,
    parts: int | None = None,
    graph_name: str | None = None,
) -> BuildReport:
    r"""Build a graph from tables, into a folder that `read` opens.

    A build loses nothing unless it is asked to. It stops at a config that it would not obey, and at any
    row that it cannot use.

    Args:
        config: A GSProcessing or GConstruct config, as a JSON file or a dict.
        output: A folder or an `s3://` prefix. Missing parent folders are made. An earlier build there
            is replaced, unless something in it was added or changed.
        engine: `"duckdb"`, which runs in this process, or `"spark"`. Both write the same rows.
        master: Spark's master. By default it is that of `spark-submit`, or else this machine.
        input_prefix: What the config's file names are relative to. By default it is the config's
            folder, or for a dict the current folder.
        like: An earlier build, or weights that were trained on one. Features and classes are then made
            as they were there, and `reverse_edges` and `seed` are by default that build's.
        reverse_edges: Add the type `d:r-rev:s` for each edge type `s:r:d`. With one node type and one
            relation, append the flipped edges instead. By default the config's key `add_reverse_edges`
            decides, and without that key there are none. GNNs usually want them.
        drop_bad_rows: Leave out the rows that cannot be used, and list them in `bad_rows.jsonl`. By
            default the config's key of this name decides.
        keep_first: Of the rows with one node id, keep the first. Otherwise a repeated id is an error.
            The other rows are reported, but do not stop a `strict` build.
        strict: Stop at any bad data, even a gap that no imputer fills.
        seed: The seed of the splits by rate. By default it is 0.
        memory_limit: For DuckDB, a bound on the whole process, in bytes or such as `"2G"`. It is at
            least 512M. Joins and sorts that do not fit go to disk.
        parts: The number of files in each data set, or fewer if it has fewer rows. By default the
            size and the cores decide.
        graph_name: The name in `metadata.json`. By default it is the input folder's name.

    Returns:
        The counts of what was written, and of what could not be used.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("buys.csv").write_text("user,item\nann,tea\nbob,tea\n")
        >>> buys = {"relation": ["user", "buys", "item"], "source_id_col": "user", "dest_id_col": "item"}
        >>> table = {"format": {"name": "csv"}, "files": "buys.csv"}
        >>> gm.build({"nodes": [], "edges": [table | buys]}, "shop").nodes
        {'item': 1, 'user': 2}
    """
    if not isinstance(config, str | os.PathLike | Mapping):
        raise InputError(f"the config must be a path or a dict, not {type(config).__name__}")
    document = config if isinstance(config, Mapping) else _prefix("the config", config)
    folder = document.parent if isinstance(document, Prefix) else Prefix.of(".")
    return Build(
        document,
        folder if input_prefix is None else _prefix("input_prefix", input_prefix),
        _prefix("the output", output),
        like=None if like is None else _prefix("like", like),
        reverse_edges=reverse_edges,
        drop_bad_rows=drop_bad_rows,
        keep_first=keep_first,
        seed=seed,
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
class Build:
    config: Prefix | Mapping[str, Any]
    input: Prefix
    output: Prefix
    like: Prefix | None = None
    reverse_edges: bool | None = None
    drop_bad_rows: bool | None = None
    keep_first: bool = False
    seed: int | None = None
    engine: str = "duckdb"
    master: str | None = None
    strict: bool = False
    memory_limit: int | str | None = None
    parts: int | None = None
    graph_name: str | None = None
    as_gs_processing: bool = False
    recorded: Mapping[str, Any] = field(default_factory=dict)  # further launch arguments

    def __post_init__(self) -> None:
        one_of("engine", self.engine, ENGINES)
        valid_seed(self.seed or 0)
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
                earlier = EarlierBuild(record_at(self.like), str(self.like)) if self.like else None
                seed = (earlier.seed if earlier else 0) if self.seed is None else int(self.seed)
                plan, inputs = self._plan(earlier), Inputs(self.input)
                sources, drops = Sources(plan, inputs), self._drops(by_default=plan.drop_bad_rows)
                self._settle(sources.doubts)
                findings = Findings(inputs, drops_bad_rows=drops, as_gs_processing=self.as_gs_processing)
                read = [file.prefix / file.name for file in inputs.files]
                if isinstance(self.config, Prefix):
                    read.append(self.config)
                destination = output_at(self.output, read)
            with phase("finish"), destination.writing() as staged:
                with self._engine(staged) as engine:
                    assembly = Assembly(
                        plan, sources, engine, findings, keep_first=self.keep_first, seed=seed
                    )
                    assembly.run()
                    findings.refuse_losses(strict=self.strict)
                    self._settle([doubt for one in assembly.fitted for doubt in one.doubts])
                    for finding in findings.all:
                        notice(str(finding))
                    files, marked = self._write(assembly, findings, engine, staged)
                seconds = {step: spent - before.get(step, 0) for step, spent in timeline.seconds.items()}
                documents = self._records(plan, findings, seconds) | metadata.documents(
                    plan,
                    assembly.fitted,
                    files,
                    graph_name=name,
                    config_filename=self._config_name,
                    seed=seed,
                    rebuild=self._rebuild,
                )
                for file, content in documents.items():
                    staged.write_bytes(file, content)
        return self._report(plan, assembly, findings, marked)

    def _plan(self, like: EarlierBuild | None) -> Plan:
        if self.input.local and not self.input.is_folder():
            raise InputError(f"there is no folder {self.input}")
        earlier: EarlierBuild | SavedStatistics | None = like
        if like is None and self.input.is_file(SAVED_STATISTICS):
            earlier = SavedStatistics(self.input.read_bytes(SAVED_STATISTICS))
        document, name = self.config, "config"
        if isinstance(document, Prefix):
            document, name = parse(document.read_bytes(), document.name), document.name
        plan = plan_from(
            document, name, earlier, reverse_edges=self.reverse_edges, as_gs_processing=self.as_gs_processing
        )
        self._settle(plan.doubts)
        for message in plan.notices:
            notice(message)
        return plan

    def _drops(self, by_default: bool) -> bool | None:
        """False only at the user's word."""
        return (by_default or None) if self.drop_bad_rows is None else self.drop_bad_rows

    @property
    def _rebuild(self) -> dict[str, Any]:
        """What it takes to build the same tables again, like another build."""
        options = {
            "drop_bad_rows": self._drops(by_default=self.as_gs_processing),
            "keep_first": self.keep_first or None,
            "engine": None if self.engine == "duckdb" else self.engine,
            "memory_limit": self.memory_limit,
        }
        return {
            "config": str(self.config) if isinstance(self.config, Prefix) else None,
            "input_prefix": str(self.input),
            "output": str(self.output),
            "options": {key: value for key, value in options.items() if value is not None},
        }

    def _report(
        self, plan: Plan, assembly: Assembly, findings: Findings, marked: Counter[str]
    ) -> BuildReport:
        folders = Folders(plan).data
        splits: dict[str, dict[str, int]] = {}
        new_values: dict[str, dict[str, int]] = {}
        for fitted in assembly.fitted:
            kind = fitted.table.type
            for mask in (mask for label in fitted.table.labels for mask in label.masks):
                splits.setdefault(kind, {})[mask] = marked[folders[kind, mask]]
            if fitted.new_values:
                new_values.setdefault(kind, {}).update(fitted.new_values)
        nodes = {kind: assembly.nodes[kind].table.rows for kind in plan.graph_node_types}
        listed = str(self.output / bad_rows.FILE_NAME) if findings.lines else None
        found = tuple(findings.all)
        return BuildReport(str(self.output), nodes, assembly.edge_counts, found, splits, new_values, listed)

    def _settle(self, doubts: Sequence[str]) -> None:
        if doubts and (self.strict or not self.as_gs_processing):
            raise InputError("\n".join(doubts))
        for doubt in doubts:
            notice(f"{doubt} (GSProcessing lets this pass; --strict stops)")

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
                    scratch = scratch_folder(staged.local) if staged.local else temporary_folder("build")
                    folder = stack.enter_context(scratch)
                    engine = stack.enter_context(open_engine(folder, get_threads(), self._limit))
            yield engine

    def _write(
        self, assembly: Assembly, findings: Findings, engine: Engine, staged: Prefix
    ) -> tuple[Files, Counter[str]]:
        """Further tables of a type have as many rows as its first, and so the same parts."""
        files: Files = {}
        marked: Counter[str] = Counter()
        cores = engine.parallelism
        with phase("write"):
            for table, datasets in assembly.writables:
                usual = cores if self.as_gs_processing else usual_parts(table.rows, cores)
                written, counts = write_parts(table, datasets, staged, self.parts or usual)
                files, marked = files | written, marked + counts
            if findings.lines:
                bad_rows.write(findings.lines, staged)
        return files, marked

    def _records(self, plan: Plan, findings: Findings, seconds: Mapping[str, float]) -> dict[str, bytes]:
        arguments = {
            "input_prefix": str(self.input),
            "output_prefix": str(self.output),
            "config_filename": self._config_name,
            "num_output_files": self.parts or -1,
            "add_reverse_edges": plan.reverse_edges,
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

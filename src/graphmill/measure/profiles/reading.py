"""Saved output of any tool, told by its content."""

import os
import re
from pathlib import Path

from ...errors import InputError, file_error
from ...io.compression import open_source
from ...io.tables.blocks import TextFile
from ...runtime.phases import phase
from ...runtime.scratch import temporary_folder
from . import nsight, nvprof, rocprof, simulator
from .combine import summarize
from .launches import SECONDS, Run, join_passes
from .model import Profile
from .tables import find_tables
from .tools import export_report

_TABLE_KINDS = [*nsight.TABLE_KINDS, *rocprof.TABLE_KINDS, *nvprof.TABLE_KINDS]
_INTERPRETERS = {tool.TOOL: tool.interpret for tool in (nsight, nvprof, rocprof, simulator)}
_IN_ANY_PASS = {SECONDS, "GRBM_GUI_ACTIVE", "SQ_WAVE_CYCLES", "inst_executed"}
_NSIGHT_REPORT = b"NVR\0"
_OTHER_FILES = {
    b"SQLite format 3": "it is a database; export it with `nvprof --csv -i FILE`, or give rocprofv3 "
    "`--output-format csv`",
    b"PK\3\4": "it is a workbook or an archive; give the CSV file that the profiler wrote",
    **dict.fromkeys(
        [b"\x7fELF", b"#!"],
        "it is a program; to run it, add --device cuda or hip to `graphmill profile`",
    ),
}
_NO_TABLE = [
    (re.compile(rb"==ERROR== *([^\r\n]*)"), "the profiler failed: {}"),
    (
        re.compile(rb"TotalDurationNs"),
        "it has rocprof's totals, which may be of API calls or copies; give the counters or the kernel trace",
    ),
    (re.compile(rb"No kernels were profiled"), "no kernels were profiled"),
    (
        re.compile(rb"GPGPU-Sim"),
        "the simulator's log has no launch's statistics: it stops early, or is of a functional run",
    ),
    (re.compile(rb"Section: |Profiling result:"), "it has no CSV table of kernels; give the profiler --csv"),
    (re.compile(rb"==PROF==|NVPROF is profiling"), "it has the profiler's messages, but no table of kernels"),
]
_UNKNOWN = "it is not CSV from Nsight Compute, nvprof or rocprof, with its header row, nor a GPGPU-Sim log"


def _why_unreadable(file: TextFile) -> InputError:
    found: list[re.Match[bytes] | None] = [None] * len(_NO_TABLE)
    for block in file.blocks():
        found = [match or pattern.search(block) for match, (pattern, _) in zip(found, _NO_TABLE, strict=True)]
    for match, (_, cause) in zip(found, _NO_TABLE, strict=True):
        if match:
            return file.error(cause.format(*(repr(part.decode(errors="replace")) for part in match.groups())))
    return file.error(_UNKNOWN)


def _read_text(path: Path) -> list[Run]:
    """A run for each tool in the file. Its tables are passes over the same launches, or further launches."""
    file = TextFile(path)
    tables = list(find_tables(file, _TABLE_KINDS))
    if not tables:
        if log := simulator.read_log(file):
            return [log]
        raise _why_unreadable(file)
    passes = [Run(table.kind.tool, [str(path)], table.kind.read(table)) for table in tables]
    runs: dict[str, Run] = {}
    for run in join_passes(run for run in passes if run.launches):
        if (whole := runs.setdefault(run.tool, run)) is not run:
            whole.launches += run.launches
            whole.notes.append("the file holds several tables, whose launches are added together")
    if not runs:
        raise file.error("its table has no kernels", tables[0].header.line)
    return list(runs.values())


def _read_report(path: Path) -> list[Run]:
    with temporary_folder("profile") as folder:
        runs = join_passes(run for page in export_report(path, Path(folder)) for run in _read_text(page))[:1]
    runs[0].files = [str(path)]
    return runs


def _read_file(path: Path) -> list[Run]:
    if not path.is_file():
        raise file_error(path, "it is not a regular file" if path.exists() else "there is no such file")
    with open_source(path) as source:
        start = source.read(16)
    if start.startswith(_NSIGHT_REPORT):
        return _read_report(path)
    if not start:
        raise file_error(path, "it is empty")
    for magic, cause in _OTHER_FILES.items():
        if start.startswith(magic):
            raise file_error(path, cause)
    return _read_text(path)


def _read_folder(folder: Path) -> list[Run]:
    """rocprofv3's passes. Its kernel traces are needed only where the counters came without times."""

    def read_all(ending: str) -> list[Run]:
        return [run for path in sorted(folder.rglob(f"*{ending}.csv*")) for run in _read_file(path)]

    runs = join_passes(read_all("counter_collection"))
    if not runs or any(SECONDS not in run.counter_names() for run in runs):
        traces = read_all("kernel_trace")
        runs = join_passes([*runs, *traces])[: len(runs) or None]
    if not runs:
        raise file_error(folder, "the folder has none of rocprofv3's *counter_collection.csv; name the files")
    return runs


def _are_passes(one: Run, other: Run) -> bool:
    """Files that repeat a counter are runs to compare, such as one program on two chips."""
    return one.counter_names() & other.counter_names() <= _IN_ANY_PASS


def _profile(run: Run) -> Profile:
    if run.tool == rocprof.TOOL:
        rocprof.drop_dead_counters(run)
    if not run.counter_names():
        run.notes.append("it has no values for the counters that these tables need")
    elif run.counter_names() != {SECONDS} and any(launch.calls > 1 for launch in run.launches):
        run.notes.append("a summary's rates are the tool's own plain averages over launches")
    return summarize(run, _INTERPRETERS[run.tool])


def read_profiles(*paths: str | os.PathLike[str]) -> list[Profile]:
    """Read the saved output of Nsight Compute, nvprof, rocprof or GPGPU-Sim.

    The kind of a file is told by its content. A file may be compressed, hold the program's own output too, or
    have passed through a spreadsheet. If that lost something, such as a timestamp's digits, the error names
    the line.

    Args:
        *paths: Files, or folders of rocprofv3's passes. Files of nvprof or rocprof that hold different
            counters for the same kernels are joined, launch by launch, as passes of one run.

    Returns:
        A profile for each run, in the order of the files.

    Example:
        >>> from pathlib import Path
        >>> rows = ["Time(%),Time,Calls,Name", "%,ms,,", "75,3,2,gather", "25,1,1,scatter"]
        >>> _ = Path("nvprof.csv").write_text("\\n".join(rows))
        >>> (profile,) = gm.read_profiles("nvprof.csv")
        >>> [(kernel.name, kernel.calls, kernel.time_share) for kernel in profile.kernels]
        [('gather', 2, 0.75), ('scatter', 1, 0.25)]
    """
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("read_profiles takes one or more paths, each as an argument of its own")
    runs: list[Run] = []
    open_to_passes: list[Run] = []
    with phase("read"):
        for path in map(Path, paths):
            try:
                is_folder = path.is_dir()
                found = _read_folder(path) if is_folder else _read_file(path)
            except OSError as error:
                raise file_error(error.filename or path, error.strerror or str(error)) from None
            for run in found:
                if not is_folder and run.tool in (nvprof.TOOL, rocprof.TOOL):
                    if any(_are_passes(earlier, run) and earlier.absorb(run) for earlier in open_to_passes):
                        continue
                    open_to_passes.append(run)
                runs.append(run)
        return [_profile(run) for run in runs]

"""Running Nsight Compute and rocprofv3. No shell is involved."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import DeviceError, GraphmillError, InputError, MissingExtraError, file_error
from ...io.compression import open_source
from ...wording import printable
from . import nsight, rocprof

NCU, ROCPROF = "ncu", "rocprofv3"
NCU_CSV = ["--csv", "--page", "raw", "--print-units", "base"]

_HOMES = {NCU: "NVIDIA's Nsight Compute", ROCPROF: "ROCm 6.2 and later"}
_NO_PERMISSION = {
    NCU: (
        re.compile("ERR_NVGPUCTRPERM"),
        "run as an administrator, or load the driver with NVreg_RestrictProfilingToAdminUsers=0",
    ),
    ROCPROF: (
        re.compile(r"(?i)(/dev/kfd|/dev/dri|counter|profiling).*permission|ERROR_PERMISSION_DENIED"),
        "join the groups render and video, and see that the driver allows profiling",
    ),
}
_NO_DRIVER = re.compile(r"failed to connect to the CUDA driver|driver is not compatible")
_OUR_ERROR = re.compile(r"^graphmill: error: (.*)", re.MULTILINE)
_TOOL_ERROR = re.compile(r"^==ERROR== (?!The application returned)(.*)", re.MULTILINE)


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str


def _find(tool: str, advice: str) -> str:
    if (path := shutil.which(tool)) is None:
        raise MissingExtraError(f"{tool} is not on the PATH; it comes with {_HOMES[tool]}. {advice}")
    return os.path.abspath(path)


def _execute(command: Sequence[str], folder: Path | None = None) -> Finished:
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    return Finished(done.returncode, done.stdout, done.stderr)


def _last_words(*texts: str) -> str:
    lines = [line.strip() for text in texts for line in text.splitlines() if line.strip()]
    return printable(lines[-1][:300]) if lines else "it printed nothing"


def export_report(report: Path, folder: Path) -> list[Path]:
    """A .ncu-rep file as CSV: its metrics, and its counts by opcode if it has them."""
    ncu = _find(
        NCU, f"It is needed to read {report}; or export that with `ncu --import FILE --csv --page raw`"
    )
    plain = folder / "report.ncu-rep"  # ncu reads neither compressed files nor other names
    with open_source(report) as source, plain.open("wb") as copy:
        copy.writelines(iter(lambda: source.read(1 << 24), b""))
    pages: list[Path] = []
    for extra in [], ["--metrics", nsight.OPCODES, "--print-metric-instances", "details"]:
        done = _execute([ncu, "--import", str(plain), *NCU_CSV, *extra])
        if not extra and (done.status or "Kernel Name" not in done.stdout):
            raise file_error(report, f"ncu found no kernels in it: {_last_words(done.stdout, done.stderr)}")
        if not extra or (nsight.OPCODES in done.stdout and not done.status):
            pages.append(folder / f"page{len(pages)}.csv")
            pages[-1].write_text(done.stdout, "utf-8")
    return pages


def _failure(tool: str, done: Finished, log: str) -> GraphmillError:
    said = "\n".join([log, done.stdout, done.stderr])
    pattern, remedy = _NO_PERMISSION[tool]
    if pattern.search(said):
        return DeviceError(f"{tool} has no permission to read the GPU's counters; {remedy}")
    if found := _OUR_ERROR.search(done.stderr):
        return InputError(f"the workload failed: {found[1]}")
    if _NO_DRIVER.search(said):
        return DeviceError(f"{tool} found no NVIDIA driver that it can use")
    if found := _TOOL_ERROR.search(said):
        return DeviceError(f"{tool} failed: {_last_words(found[1])}")
    words = _last_words(done.stdout, done.stderr)
    if done.status:
        return InputError(f"the workload failed under {tool}, with status {done.status}: {words}")
    return DeviceError(f"{tool} saw no kernel launched on the GPU; the last output: {words}")


def _under_ncu(ncu: str, command: Sequence[str], folder: Path) -> tuple[Finished, list[Path]]:
    log = folder / "ncu.csv"
    wanted = ["--section", nsight.SECTION, "--metrics", ",".join(nsight.METRICS)]
    return _execute([ncu, *NCU_CSV, "--log-file", str(log), *wanted, *command]), [log] if log.exists() else []


def _under_rocprof(profiler: str, command: Sequence[str], folder: Path) -> tuple[Finished, list[Path]]:
    # Chips differ in their counters, and one unknown name can void a pass.
    listing = _execute([profiler, "-L"], folder)
    listed = set(re.findall(r"\w+", listing.stdout + listing.stderr))
    passes = [known for names in rocprof.PASSES if (known := [name for name in names if name in listed])]
    request = folder / "counters.txt"
    request.write_text("".join(f"pmc: {' '.join(names)}\n" for names in passes or rocprof.PASSES))
    options = ["-i", str(request), "--output-format", "csv", "-d", str(folder / "passes")]
    return _execute([profiler, *options, "--", *command]), sorted(folder.rglob("*counter_collection.csv"))


def collect(tool: str, command: Sequence[str], folder: Path) -> tuple[bytes, Finished]:
    """Run `command` under `tool`, with scratch files in `folder`. Returns the CSV, and what was printed."""
    path = _find(tool, "For `run` and `infer`, --tool graphmill gives kernels' times without it")
    done, files = (_under_ncu if tool == NCU else _under_rocprof)(path, command, folder)
    raw = b"".join(file.read_bytes() for file in files)
    if done.status or not re.search(rb"Kernel[ _]Name.*\n.", raw):
        raise _failure(tool, done, raw[-(1 << 16) :].decode(errors="replace"))
    return raw, done

import contextlib
import dataclasses
import io
import json
import os
import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..io.streams import STDIN, is_stdout, regular_file
from . import flags, printing
from .report_file import ReportFile
from .status import showing_status

if TYPE_CHECKING:
    from ..measure.profiles.model import Profile

_WORKLOADS = ("run", "infer")
_METER = "graphmill"
_DEVICE_OF = {"ncu": "cuda", "rocprofv3": "hip"}
_TOOL_OF = {device: tool for tool, device in _DEVICE_OF.items()}
_PROGRAM_STARTS = (b"\x7fELF", b"#!", b"MZ")


def _choose_tool(tool: str | None, device: str) -> str:
    if tool in _DEVICE_OF and _DEVICE_OF[tool] != device:
        raise InputError(f"{tool} profiles --device {_DEVICE_OF[tool]}, not {device}")
    return tool or _TOOL_OF.get(device, _METER)


def _find_program(word: str) -> str | None:
    """None for a file of data, whatever its permissions say."""
    path = word if os.path.exists(word) else shutil.which(word)
    if path is None or not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        if not file.read(4).startswith(_PROGRAM_STARTS):
            return None
    if not os.access(path, os.X_OK):
        raise InputError(f"{word} is not executable")
    return os.path.abspath(path)


def _under_tool(
    tool: str, command: list[str], keep: Path | None, inputs: list[str], shows_stdout: bool
) -> list["Profile"]:
    from ..measure.profiles.running import profile_under

    with showing_status():
        profiles, done = profile_under(tool, command, keep, inputs)
    click.echo(done.stdout + done.stderr if shows_stdout else done.stderr, err=True, nl=False)
    return profiles


def _metered(workload: click.Context, device: str) -> tuple[list["Profile"], dict[str, Any]]:
    from ..measure.profiles.running import metered_profile
    from ..runtime.work import metering

    with workload, metering() as meter, contextlib.redirect_stdout(io.StringIO()) as printed:
        workload.command.invoke(workload)
    report = json.loads(printed.getvalue())
    # A command's own list leaves out its warm-up and checks; without one, all its kernels count.
    report.setdefault("kernels", printing.kernel_list(meter))
    with showing_status():
        return [metered_profile(report, device)], report


def _profile_workload(
    context: click.Context,
    words: list[str],
    device: str | None,
    tool: str | None,
    keep: Path | None,
    page: ReportFile,
) -> tuple[list["Profile"], dict[str, Any]]:
    root = context.find_root()
    assert isinstance(root.command, click.Group)
    name, *arguments = words
    options = ["--config", str(context.params["config"])] if context.params["config"] else []
    options += ["--device", device] if device else []
    # Parsed here first, so that a mistake is named at once, and a config file can choose the device.
    workload = root.command.commands[name].make_context(name, [*options, "--json", *arguments], root)
    device = workload.params.get("device") or "cpu"
    tool = _choose_tool(tool, device)
    if page.path and workload.params["report"] == page.path:  # a config file gave it to both
        workload.params["report"] = None
    outputs = [workload.params.get(flag) for flag in ("output", "report")]
    if any(map(is_stdout, outputs)):
        raise InputError("the profile goes to standard output; give the workload's output a file")
    named = [value for value in workload.params.values() if isinstance(value, str | Path)]
    page.check([value for value in named if value not in outputs], outputs)
    if tool != _METER:
        command = [sys.executable, "-P", "-m", "graphmill", name, *options, *arguments]
        return _under_tool(tool, command, keep, list(map(str, named)), shows_stdout=False), {}
    if keep:
        raise InputError("-o keeps a profiler's output, and none runs here; for the workload's, use --output")
    return _metered(workload, device)


def _refuse_misplaced_workload(words: list[str]) -> None:
    """`profile gcn cora` would otherwise be told only that there is no file gcn."""
    from ..gnn.registry import BUILT_IN

    if len(words) > 1 and re.fullmatch(r"\w[\w-]*", words[0]) and not os.path.exists(words[0]):
        example = f"infer {words[0]}" if words[0].lower() in BUILT_IN else "run bfs"
        raise InputError(
            f"{words[0]}: there is no such file; a workload starts with run or infer, "
            f"as in: graphmill profile {example} GRAPH"
        )


def _read_files(words: list[str], keep: Path | None) -> list["Profile"]:
    from ..measure.profiles.reading import read_profiles

    _refuse_misplaced_workload(words)
    if unknown := [word for word in words if re.match("-.", word) and not os.path.exists(word)]:
        raise InputError(f"no such option {unknown[0]}; a program's own options need --device cuda or hip")
    if keep:
        raise InputError("-o keeps the output of a profiler that graphmill runs; these files are only read")
    given = [STDIN if word == "-" else Path(word) for word in words]
    with showing_status(), contextlib.ExitStack() as pipes:
        names = {str(pipes.enter_context(regular_file(path))): str(path) for path in given}
        profiles = read_profiles(*names)
    return [dataclasses.replace(one, files=tuple(names.get(f, f) for f in one.files)) for one in profiles]


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True, type=click.UNPROCESSED, metavar="FILE... | WORKLOAD")
@click.option(
    "--device",
    type=click.Choice(["cpu", "cuda", "hip", "opencl"], case_sensitive=False),
    help="Where the workload runs. Default: cpu.",
)
@click.option(
    "--tool",
    type=click.Choice([*_DEVICE_OF, _METER], case_sensitive=False),
    help="Default: ncu for cuda, rocprofv3 for hip, and graphmill's own meter elsewhere.",
)
@click.option("--launches", is_flag=True, help="Also give each launch's figures.")
@click.option("-o", "--raw-output", "keep", type=flags.FILE, help="Keep the profiler's own CSV.")
@flags.report
@flags.common
@click.pass_context
def profile(
    context: click.Context,
    words: tuple[str, ...],
    device: str | None,
    tool: str | None,
    launches: bool,
    keep: Path | None,
    report: Path | None,
    as_json: bool,
    config: Path | None,
) -> None:
    """Show what each kernel did: time, instructions, stalls, occupancy, caches and utilisation.

    FILE is saved output of Nsight Compute, nvprof, rocprof or GPGPU-Sim; several stand side by side.
    WORKLOAD is a `run` or `infer` command line, or a program. Words after -- are the workload's alone.

    \b
    graphmill profile ncu.csv simulator.log
    graphmill profile run bfs kron:20
    graphmill profile infer gcn cora --device cuda -o ncu.csv
    graphmill profile --device hip -- ./program
    """
    page = ReportFile(report, " ".join(words))
    inputs: list[str | Path] = [*words, *filter(None, [config])]
    page.check(inputs)
    found: dict[str, Any] = {}
    if words[0] in _WORKLOADS:
        chosen = device if flags.is_typed("device") else _DEVICE_OF.get(tool or "")
        profiles, found = _profile_workload(context, list(words), chosen, tool, keep, page)
    elif (device or tool) and (program := _find_program(words[0])):
        tool = _choose_tool(tool, device or _DEVICE_OF.get(tool or "", "cpu"))
        if tool == _METER:
            raise InputError(
                "a program needs --device cuda or hip; only `run` and `infer` are metered. "
                "An exported program prints its kernels' times itself"
            )
        profiles = _under_tool(tool, [program, *words[1:]], keep, [program, *words[1:]], shows_stdout=True)
    else:
        profiles = _read_files(list(words), keep)
    try:
        if report:
            from ..measure.environment import environment

            page.show_profiles(profiles)
            page.write({"environment": environment(), **found}, inputs)
            found["report"] = str(report)
    finally:  # a page that cannot be written must not cost the results
        click.echo(_text(profiles, found, launches, as_json), err=is_stdout(keep) or is_stdout(report))


def _text(profiles: list["Profile"], found: dict[str, Any], launches: bool, as_json: bool) -> str:
    from .profile_tables import describe

    if not as_json:
        return describe(profiles, launches) + (f"\n\nWrote {found['report']}" if "report" in found else "")
    if not launches:
        profiles = [
            dataclasses.replace(one, kernels=tuple(dataclasses.replace(k, launches=()) for k in one.kernels))
            for one in profiles
        ]
    return printing.to_json({"profiles": [dataclasses.asdict(one) for one in profiles], **found})

"""A workload's profile: under a vendor's tool, or from graphmill's own meter."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...io.output import Outputs, check_destination
from ...runtime.phases import phase
from ...runtime.scratch import temporary_folder
from .combine import summarize
from .launches import SECONDS, Counters, Launch, Measures, Run
from .model import Profile
from .reading import read_profiles
from .tools import Finished, collect

METER = "graphmill"


def profile_under(
    tool: str, command: Sequence[str], keep: Path | None, inputs: Iterable[str | Path]
) -> tuple[list[Profile], Finished]:
    """The profile, and what the command printed. The tool's own output goes to `keep`."""
    inputs = list(inputs)
    if keep:
        check_destination(keep, inputs)
    with temporary_folder("profile") as name:
        with phase(tool):
            raw, done = collect(tool, command, Path(name))
        if keep:
            with Outputs(inputs) as outputs, outputs.open(keep) as stream:
                stream.write(raw)
        (saved := Path(name) / f"output-of-{tool}.csv").write_bytes(raw)
        profiles = read_profiles(saved)
    files = (str(keep),) if keep else ()
    return [dataclasses.replace(profile, files=files) for profile in profiles], done


def _bandwidth(device: str) -> float:
    from ...runtime.gpu.choice import on_device

    with phase("measure bandwidth"), on_device(device) as opened:
        if opened is None:
            from .bandwidth import triad_bandwidth

            return triad_bandwidth()
        from ...operators.gpu.bandwidth import copy_bandwidth

        return copy_bandwidth(opened)


def _work(counters: Counters) -> Measures:
    return Measures({name: count for name, count in counters.items() if count})  # the meter's 0 is unknown


def metered_profile(report: Mapping[str, Any], device: str) -> Profile:
    """From the JSON report of `run` or `infer`, with the device's bandwidth measured now."""
    launches = [
        Launch(one["name"], {name: one[name] for name in (SECONDS, "bytes", "operations")}, one["calls"])
        for one in report.get("kernels", [])
    ]
    note = "bytes are those that a method calls for, so a share can pass 100% when the data fits in cache"
    if not launches:
        seconds = [one for run in report.get("runs", []) for one in run["run_seconds"]]
        if not seconds:
            raise InputError("the workload ran no kernel that graphmill meters")
        launches = [Launch(report["algorithm"], {SECONDS: sum(seconds)}, len(seconds))]
        note = "this algorithm's kernels are not metered, so it is timed as a whole"
    return summarize(Run(METER, [], launches, [note]), _work, _bandwidth(device))

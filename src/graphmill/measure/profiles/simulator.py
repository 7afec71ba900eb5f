"""A GPGPU-Sim log, which has statistics after each launch.

To collect it, put `-gpgpu_ptx_instruction_classification 1` and `-gpgpu_perf_sim_memcpy 0` in
`gpgpusim.config`, and run `./program > simulator.log`. A log that is cut short gives its whole launches,
with a note. The cache, warp and DRAM counters are running totals, so each launch gets their difference.

- Time is `gpu_sim_cycle` at the core's clock, and includes the launch latency.
- The instruction mix counts threads' PTX instructions. The simulator's own classes do not split arithmetic,
  and count atomics as control. If `gpgpu_inst_stats.txt` and the PTX lie beside the log and add up to its
  counts, they give the full split for each kernel, though not for each launch.
- Stalls are shares of the schedulers' cycles: `Stall` is pipe busy, `W0_Scoreboard` is any dependency, and
  `W0_Idle` is idle. Those three and `W1` to `W32` make the occupancy distribution.
- Occupancy is `gpu_occupancy`, which some revisions print as `-nan%` unless the power model is on. Active
  lanes come from `W1` to `W32`.
- A hit is an access that is not a miss, so pending hits count.
- Compute utilisation is the share of the schedulers' cycles that issue. Memory and DRAM utilisation are both
  `bw_util`, over all channels.

This reader was tried on logs of version 4.2, and on a run of 4.0 with its PTX and `gpgpu_inst_stats.txt`. It
has never met concurrent kernels or trace-driven Accel-Sim.
"""

import re
from dataclasses import dataclass, field

from ...io.tables.blocks import TextFile
from .launches import SECONDS, Counters, Launch, Measures, Run, total
from .line_counts import add_instruction_mix
from .model import WARP_STATES

TOOL = "GPGPU-Sim"

_OWN = ("gpu_sim_cycle", "gpu_sim_insn", "gpu_occupancy")
_RUNNING = (
    "gpu_tot_sim_cycle",
    "gpgpu_n_tot_w_icount",
    *(f"{level}_total_cache_{kind}" for level in ("L1D", "L2") for kind in ("accesses", "misses")),
)
_NAME = re.compile(r"kernel_name =(.*)")
_STATISTIC = re.compile(rf"({'|'.join(_OWN + _RUNNING)}) *= *(.*?)%?")
_VALUE = re.compile(r"\d{1,20}(\.\d+)?")
_OPTION = re.compile(r"-gpgpu_(clock_domains|kernel_launch_latency|perf_sim_memcpy) +(\d{1,20}(\.\d+)?)")
_WARPS = re.compile(r"Stall:\d")
_WARP_STATE = re.compile(r"(?:W0_)?(\w+):(\d{1,20})")
_CHANNEL = re.compile(r"n_cmd=(\d{1,20}) (.*) bw_util=(\d(\.\d+)?(e-\d+)?)")
_TRANSFERS = re.compile(r"\bn_(?:rd|rd_L2_A|write|wr_bk)=(\d{1,20})")
_CLASS_HEADING = re.compile(r"Stats for Kernel \d+ (OP )?Classification")
_BINS = re.compile(r"\[((?: \d{1,20}){12,}) \]")
_LAST_LINE = "gpgpu_simulation_time"
_STALLS = {"pipe_busy": "stall", "idle": "idle", "any_dependency": "scoreboard"}


@dataclass
class _Statistics:
    line: int
    names: list[str]
    own: Counters = field(default_factory=dict)
    running: Counters = field(default_factory=dict)
    is_whole: bool = False
    awaits_bins: bool = False
    damaged_line: int = 0

    def add(self, line: int, text: str) -> None:
        if found := _STATISTIC.fullmatch(text):
            name, value = found.groups()
            if _VALUE.fullmatch(value):
                (self.own if name in _OWN else self.running)[name] = float(value)
            elif name != "gpu_occupancy" or "nan" not in value:
                self.damaged_line = line
        elif _WARPS.match(text):
            self.running |= {state.lower(): float(count) for state, count in _WARP_STATE.findall(text)}
        elif found := _CHANNEL.fullmatch(text):
            cycles, transfers = float(found[1]), sum(map(float, _TRANSFERS.findall(found[2])))
            channel = {
                "dram_cycles": cycles,
                "dram_transfers": transfers,
                "dram_busy": cycles * float(found[3]),
            }
            for name, value in channel.items():
                self.running[name] = self.running.get(name, 0) + value
        elif found := _CLASS_HEADING.match(text):
            self.awaits_bins = not found[1]
        elif self.awaits_bins and (found := _BINS.fullmatch(text)):
            self.own |= {f"bin{place}": float(count) for place, count in enumerate(found[1].split())}
        elif text.startswith(_LAST_LINE):
            self.is_whole = True


def _scan(file: TextFile) -> tuple[list[_Statistics], Counters, bool]:
    """Each launch's statistics, the options that bear on them, and whether the program ran to its end."""
    launches: list[_Statistics] = []
    options, has_exited = {}, False
    for line in file.lines():
        text = line.text
        if found := _NAME.match(text):
            launches.append(_Statistics(line.number, found[1].split()))
            has_exited = False
        elif "exit detected" in text:
            has_exited = True
        elif found := _OPTION.match(text):
            options[found[1]] = float(found[2])
        elif launches and not launches[-1].is_whole:
            launches[-1].add(line.number, text)
    return launches, options, has_exited


def _counters(file: TextFile, launch: _Statistics, before: Counters | None) -> Counters:
    """The launch's own figures, and the growth of the running totals since `before`, if that is known."""
    if launch.damaged_line:
        raise file.error("the statistic's value is not a number", launch.damaged_line)
    if not launch.names or "gpu_sim_cycle" not in launch.own:
        raise file.error("the launch has no kernel name or no gpu_sim_cycle", launch.line)
    if before is None:
        return dict(launch.own)
    counters = launch.own | {
        name: now - before[name] for name, now in launch.running.items() if name in before
    }
    if "dram_busy" in counters:
        # bw_util has four digits, which a difference would lose; the counts of transfers are exact.
        cycles_each = launch.running["dram_busy"] / max(launch.running["dram_transfers"], 1)
        counters["dram_busy"] = counters["dram_transfers"] * cycles_each
    if fallen := [name for name, growth in counters.items() if growth < 0]:
        raise file.error(f"the running total {fallen[0]} is lower than at the launch before", launch.line)
    return counters


def _totals_before(launch: _Statistics, previous: Counters) -> Counters | None:
    """Zeros at the start of a run; None if the log lacks the launch before this one."""
    cycles = launch.own.get("gpu_sim_cycle", 0)
    earlier_cycles = (
        launch.running.get("gpu_tot_sim_cycle", previous.get("gpu_tot_sim_cycle", 0) + cycles) - cycles
    )
    if earlier_cycles != previous.get("gpu_tot_sim_cycle", 0) and earlier_cycles:
        return None
    is_first = not previous or ("gpu_tot_sim_cycle" in launch.running and not earlier_cycles)
    return dict.fromkeys(launch.running, 0.0) if is_first else previous


def _option_notes(options: Counters) -> list[str]:
    notes = []
    if latency := options.get("kernel_launch_latency"):
        notes.append(f"each launch's time includes {latency:,.0f} idle cycles (-gpgpu_kernel_launch_latency)")
    if options.get("perf_sim_memcpy"):
        notes.append(
            "copies to the device preloaded L2, which raises its hit rate (-gpgpu_perf_sim_memcpy 1)"
        )
    return notes


def read_log(file: TextFile) -> Run | None:
    """None if it has no launch's statistics."""
    launches, options, has_exited = _scan(file)
    if not launches:
        return None
    run = Run(TOOL, [str(file.path)], [], _option_notes(options))
    previous: Counters = {}
    if not launches[-1].is_whole and not has_exited:
        cut = launches.pop()
        if not launches:
            raise file.error("the log is cut short within the statistics of its first launch", cut.line)
        run.notes.append(f"the log is cut short: the launch at line {cut.line} is left out")
    elif not has_exited:
        run.notes.append("the log stops before the program's exit, so later launches may be missing")
    for launch in launches:
        before = _totals_before(launch, previous)
        if before is None:
            run.notes.append(
                f"launches are missing before line {launch.line}, so its running totals are unused"
            )
        if len(launch.names) > 1:
            run.notes.append("kernels that ran at the same time share one entry, their names joined by +")
        counters = _counters(file, launch, before)
        if "gpu_occupancy" not in counters:
            run.notes.append(
                "gpu_occupancy is missing or -nan; some revisions need -power_simulation_enabled 1"
            )
        if megahertz := options.get("clock_domains"):
            counters[SECONDS] = counters["gpu_sim_cycle"] / (megahertz * 1e6)
        run.launches.append(Launch("+".join(launch.names), counters))
        previous = launch.running
    add_instruction_mix(run, file.path.parent)
    return run


def _add_classes(measures: Measures, counters: Counters) -> None:
    executed, classified = counters.get("gpu_sim_insn"), total(counters, *(f"bin{n}" for n in range(1, 10)))
    if executed is None or classified is None:
        return
    # Bins 10 and 11 hold a few opcodes, besides counting memory spaces a second time.
    if not classified <= executed <= classified + counters["bin10"] + counters["bin11"]:
        measures.notes.append("instruction classes that do not add up to their launch's count are unused")
        return
    classes = {
        "arithmetic": counters["bin1"] + counters["bin2"] + counters["bin4"],
        "control": counters["bin3"],
        "load_store": counters["bin5"],
    }
    measures.shares("instruction_mix", classes | {"other": executed - sum(classes.values())})


def interpret(counters: Counters) -> Measures:
    measures, occupancy = Measures(), counters.get("gpu_occupancy")
    measures.count(
        cycles=counters["gpu_sim_cycle"],
        instructions=counters.get("gpu_sim_insn"),
        warp_instructions=counters.get("gpgpu_n_tot_w_icount"),
        stall_cycles=counters.get("stall"),
    )
    _add_classes(measures, counters)
    # The schedulers count only while their core has work, as occupancy does.
    if scheduler_cycles := total(counters, *WARP_STATES):
        issued = sum(counters[f"w{lanes}"] for lanes in range(1, 33))
        stalls = {reason: counters[state] for reason, state in _STALLS.items()}
        measures.shares("warp_distribution", {state: counters[state] for state in WARP_STATES})
        measures.shares("stalls", stalls | {"issuing": issued})
        measures.ratio("active_lanes", sum(n * counters[f"w{n}"] for n in range(1, 33)) / 32, issued)
        measures.ratio("compute_utilization", issued, scheduler_cycles)
    measures.rate("occupancy", occupancy and occupancy / 100, scheduler_cycles)
    for level, prefix in ("l1", "L1D"), ("l2", "L2"):
        measures.cache(
            level, *(counters.get(f"{prefix}_total_cache_{kind}") for kind in ("accesses", "misses"))
        )
    for figure in "memory_utilization", "dram_utilization":
        measures.ratio(figure, counters.get("dram_busy"), counters.get("dram_cycles"))
    return measures

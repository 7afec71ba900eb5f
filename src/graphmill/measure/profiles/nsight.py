"""Nsight Compute's CSV: the raw page, with a column for each metric, and the pages with a row for each.

To collect it, run `ncu --set full --csv --page raw --log-file ncu.csv ./program`. A report from
`ncu --set full -o report ./program` is read too, if `ncu` is on the PATH. The default details page has no
instruction mix, and has stalls only with `--print-details all`. From the stock sections, a CSV file has a mix
only with `--print-metric-instances details`.

- Time is `gpu__time_duration`.
- The instruction mix counts threads' SASS instructions by class, or else by opcode.
- Stalls are shares of warps' cycles, grouped as nvprof groups them. Memory dependency is `long_scoreboard`;
  execution dependency is `short_scoreboard` and `wait`; synchronization is `barrier` and `membar`; memory
  throttle is `lg_throttle` and `drain`; pipe busy is `math_pipe_throttle` and `mio_throttle`; constant memory
  is `imc_miss`; texture is `tex_throttle`; and instruction fetch is `no_instruction` and `branch_resolving`.
- Occupancy is `sm__warps_active`, and active lanes are the threads for each instruction.
- The hit rates are `l1tex__t_sector_hit_rate` and `lts__t_sector_hit_rate`.
- The utilisations are `sm__throughput`, `gpu__compute_memory_throughput` and `gpu__dram_throughput`.

This reader was checked against ncu's own text on the six sample reports of version 2026.1 (an RTX A4500,
one launch each), on the raw, details and summary pages, in both kinds of unit. Each metric that graphmill
asks for is listed for GA100 and GH100. It has never met a live run with its messages and thousands
separators, several launches, the `per_warp_active` stalls, the `sass_thread_inst_executed_op` classes or
older versions' labels.
"""

import re
from collections.abc import Mapping

from .launches import SECONDS, Counters, Launch, Measures, first, total
from .opcodes import sass_class
from .tables import CsvTable, Row, TableKind

TOOL = "Nsight Compute"
OPCODES = "sass__thread_inst_executed_true_per_opcode"

_TIME = "gpu__time_duration.sum"
_ELAPSED, _ACTIVE = "gpc__cycles_elapsed.max", "sm__cycles_active.avg"
_EXECUTED, _ISSUED = "smsp__inst_executed.sum", "smsp__inst_issued.sum"
_THREAD_INSTRUCTIONS = "smsp__thread_inst_executed_pred_on.sum"
_LANES = "smsp__thread_inst_executed_per_inst_executed.ratio"
_LATENCY = "smsp__average_warp_latency_per_inst_issued.ratio"
_OCCUPANCY = "sm__warps_active.avg.pct_of_peak_sustained_active"
_CACHES = {"l1": "l1tex", "l2": "lts"}
_UTILIZATIONS = {
    "compute_utilization": "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "memory_utilization": "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
    "dram_utilization": "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
}
_CLASS = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum"
_CLASSES = {
    "integer": ["integer", "bit"],
    "fp16": ["fp16"],
    "fp32": ["fp32"],
    "fp64": ["fp64"],
    "conversion": ["conversion"],
    "load_store": ["memory"],
    "control": ["control"],
    "other": ["misc", "inter_thread_communication", "uniform"],
}
_STALLS = {
    "memory_dependency": ["long_scoreboard"],
    "execution_dependency": ["short_scoreboard", "wait"],
    "synchronization": ["barrier", "membar"],
    "memory_throttle": ["lg_throttle", "drain"],
    "pipe_busy": ["math_pipe_throttle", "mio_throttle"],
    "constant_memory": ["imc_miss"],
    "texture": ["tex_throttle"],
    "instruction_fetch": ["no_instruction", "branch_resolving"],
    "not_selected": ["not_selected"],
    "sleeping": ["sleeping"],
    "other": ["dispatch_stall", "misc"],  # and any reason not named here, such as Hopper's gmma
    "issuing": ["selected"],
}
_REASONS = {reason for reasons in _STALLS.values() for reason in reasons}
_STALL_SHARE = re.compile(r"smsp__warp_issue_stalled_(\w+)_per_warp_active\.(pct|ratio)")
_STALL_PER_ISSUE = re.compile(r"smsp__average_warps_issue_stalled_(\w+)_per_issue_active\.ratio")

# Stall reasons differ by chip, so they and the active lanes come from a section, which knows the chip's own.
SECTION = "WarpStateStats"
METRICS = (
    *(_TIME, _ELAPSED, _ACTIVE, _EXECUTED, _ISSUED, _THREAD_INSTRUCTIONS, _OCCUPANCY),
    *_UTILIZATIONS.values(),
    *(f"{unit}__t_{name}" for unit in _CACHES.values() for name in ("sector_hit_rate.pct", "sectors.sum")),
    *(_CLASS.format(kind) for kinds in _CLASSES.values() for kind in kinds),
)

_LABELS = {
    "duration": _TIME,
    "elapsed cycles": _ELAPSED,
    "sm active cycles": _ACTIVE,
    "executed instructions": _EXECUTED,
    "issued instructions": _ISSUED,
    "avg. active threads per warp": _LANES,
    "warp cycles per issued instruction": _LATENCY,
    "achieved occupancy": _OCCUPANCY,
    "l1/tex hit rate": "l1tex__t_sector_hit_rate.pct",
    "l1 hit rate": "l1tex__t_sector_hit_rate.pct",
    "l2 hit rate": "lts__t_sector_hit_rate.pct",
    **dict.fromkeys(
        ["compute (sm) throughput", "compute (sm) [%]", "sm [%]"], _UTILIZATIONS["compute_utilization"]
    ),
    **dict.fromkeys(["memory throughput", "memory [%]"], _UTILIZATIONS["memory_utilization"]),
    **dict.fromkeys(["dram throughput", "sol dram"], _UTILIZATIONS["dram_utilization"]),
}
_WANTED = {*METRICS, _LANES, _LATENCY, OPCODES}
_PREFIXES = {"K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


def _metric(label: str, unit: str) -> str | None:
    """The name of a metric that we use, from its name, its label, or "label (name)"."""
    name = label.rpartition(" (")[2].rstrip(")") if "__" in label else label
    name = name.replace("sm__sass_thread_inst", "smsp__sass_thread_inst")  # their sums are the same
    if name in _WANTED or _STALL_SHARE.fullmatch(name) or _STALL_PER_ISSUE.fullmatch(name):
        return name
    if (label.startswith("stall ") or label == "selected") and unit == "inst":
        reason = label.removeprefix("stall ").replace(" ", "_")
        return f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio"
    name = _LABELS.get(label, "")
    return name if name and (".pct" in name) == (unit == "%") else None  # "Memory Throughput" is also GB/s


def _counters(table: CsvTable, row: Row, name: str, unit: str, text: str) -> Counters:
    text, _, instances = text.partition(" (")
    if name == OPCODES:
        pairs = re.findall(r"([A-Z][\w.]*): ([^;)]+)", instances)
        return {f"opcode:{opcode}": table.number(row, count) or 0.0 for opcode, count in pairs}
    if name == _TIME:
        name, value = SECONDS, table.seconds(row, text, unit)
    elif ".pct" in name:
        value = table.fraction(row, text)
    elif (value := table.number(row, text)) and unit[1:] in ("cycle", "inst", "sector"):
        value *= _PREFIXES.get(unit[0].upper(), 1)
    return {} if value is None else {name: value}


def _read_columns(table: CsvTable) -> list[Launch]:
    units, rows = table.split_units("kernel name")
    wanted = [
        (name, place)
        for label, place in table.columns.items()
        if (name := _metric(label, units.cells[place]))
    ]
    launches = [Launch(table.kernel(row, "kernel name")) for row in rows]
    for row, launch in zip(rows, launches, strict=True):
        for name, place in wanted:
            launch.counters |= _counters(table, row, name, units.cells[place], row.cells[place])
    return launches


def _read_rows(table: CsvTable) -> list[Launch]:
    is_summary = "invocations" in table.columns
    identity = (
        "process id",
        "kernel name",
        *(("block size", "grid size", "device") if is_summary else ("id",)),
    )
    launches: dict[tuple[str, ...], Launch] = {}
    for row in (row for row in table.rows if table.cell(row, "metric name")):  # the others are advice
        calls = table.calls(row, "invocations") if is_summary else 1
        key = tuple(table.cell(row, column) for column in identity)
        launch = launches.setdefault(key, Launch(table.kernel(row, "kernel name"), calls=calls))
        unit = table.cell(row, "metric unit")
        if name := _metric(table.cell(row, "metric name").lower(), unit):
            found = _counters(table, row, name, unit, table.cell(row, "metric value", "average"))
            times = 1 if name.endswith(".ratio") or ".pct" in name else calls
            launch.counters = {key: value * times for key, value in found.items()} | launch.counters
    return list(launches.values())


TABLE_KINDS = [
    TableKind(TOOL, ("kernel name", "id", "metric name", "metric value"), _read_rows, last="metric value"),
    TableKind(TOOL, ("kernel name", "invocations", "metric name", "average"), _read_rows, last="average"),
    TableKind(TOOL, ("kernel name", "id"), _read_columns),
]


def _matching(counters: Counters, pattern: re.Pattern[str]) -> dict[str, float]:
    return {found[1]: value for name, value in counters.items() if (found := pattern.fullmatch(name))}


def _product(one: float | None, other: float | None) -> float | None:
    return one * other if one and other else None


def _add_stalls(measures: Measures, counters: Counters) -> None:
    shares, per_issue = _matching(counters, _STALL_SHARE), _matching(counters, _STALL_PER_ISSUE)
    latency = sum(per_issue.values()) if per_issue.keys() >= _REASONS else counters.get(_LATENCY)
    if latency and len(per_issue) > len(shares):
        shares = {reason: cycles / latency for reason, cycles in per_issue.items()}
    elif per_issue and not shares:
        measures.notes.append(f"stalls: shares need every reason, or {_LATENCY}")
    # The weight is the number of warp cycles, or something in proportion to it.
    weight = _product(latency, first(counters, _ISSUED, _EXECUTED))
    weight = weight or _product(counters.get(_OCCUPANCY), counters.get(_ACTIVE))
    for group, reasons in _STALLS.items():
        unnamed = sorted(shares.keys() - _REASONS) if group == "other" else []
        measures.rate(f"stalls.{group}", total(shares, *reasons, *unnamed), weight)


def _instruction_classes(counters: Counters) -> Mapping[str, float | None]:
    opcodes = {
        name.removeprefix("opcode:"): count for name, count in counters.items() if name.startswith("opcode:")
    }
    if opcodes and not all(_CLASS.format(kinds[0]) in counters for kinds in _CLASSES.values()):
        return {
            name: sum(count for opcode, count in opcodes.items() if sass_class(opcode) == name)
            for name in _CLASSES
        }
    return {
        name: sum(counters.get(_CLASS.format(kind), 0) for kind in kinds)
        if _CLASS.format(kinds[0]) in counters
        else None
        for name, kinds in _CLASSES.items()
    }


def interpret(counters: Counters) -> Measures:
    measures, classes, lanes = Measures(), _instruction_classes(counters), counters.get(_LANES)
    classified = None if None in classes.values() else sum(filter(None, classes.values()))
    measures.count(
        cycles=counters.get(_ELAPSED),
        instructions=counters.get(_THREAD_INSTRUCTIONS, classified),
        warp_instructions=counters.get(_EXECUTED),
    )
    measures.instruction_mix(classes)
    _add_stalls(measures, counters)
    measures.rate("occupancy", counters.get(_OCCUPANCY), counters.get(_ACTIVE))
    measures.rate("active_lanes", lanes and lanes / 32, counters.get(_EXECUTED))
    for level, unit in _CACHES.items():
        hit_rate = counters.get(f"{unit}__t_sector_hit_rate.pct")
        sectors = counters.get(f"{unit}__t_sectors.sum")
        measures.rate(f"{level}_hit_rate", hit_rate, sectors)
        if hit_rate is not None and sectors is not None:
            measures.count(
                **{f"{level}_accesses": sectors, f"{level}_misses": sectors * max(1 - hit_rate, 0)}
            )
    for figure, name in _UTILIZATIONS.items():
        measures.rate(figure, counters.get(name), first(counters, _ELAPSED, SECONDS))
    return measures

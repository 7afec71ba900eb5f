"""rocprofv3's counters and kernel traces, and the results of the two rocprof versions before it.

To collect them, run `rocprofv3 -i counters.txt --output-format csv -d passes -- ./program` with a `pmc:`
line for each pass, and give the folder. With an earlier version, run `rocprof -i counters.txt --timestamp
on -o results.csv ./program`. When graphmill runs rocprofv3 itself, it asks only for the counters that
`rocprofv3 -L` lists, and the workload runs up to four times.

- Time comes from the timestamps of the first pass.
- The instruction mix counts wavefronts' `SQ_INSTS_*`. Scalar instructions count as integer ones.
- Of the stalls, `SQ_WAIT_ANY` is any dependency, and `SQ_WAIT_INST_ANY` is awaiting issue.
- Occupancy is `OccupancyPercent`, and active lanes are `VALUUtilization`.
- L1's hit rate is the share of `TCP_TOTAL_CACHE_ACCESSES_sum` that sent no request to L2. L2's sets
  `TCC_HIT_sum` or `GL2C_HIT_sum` against the misses.
- Compute utilisation is `VALUBusy`, and memory utilisation is `MemUnitBusy`.
- A counter that reads 0 in every launch is unavailable, unless a kernel may well have none of what it counts.

For rocprofv3, this reader was tried on the times and `OccupancyPercent` in AMD's manual and tutorials, and
has never met several real passes or any other counter. For earlier versions, it was tried on the times,
mix, stalls and caches of MI100, MI200 and MI300X in rocprofiler-compute's test data. It has never met RDNA
cards, `VALUBusy`, `VALUUtilization` or `MemUnitBusy`.
"""

from .launches import SECONDS, Counters, Launch, Measures, Run, first, total
from .tables import CsvTable, Row, TableKind

TOOL = "rocprof"

_FLOATS = {
    f"fp{bits}": [f"SQ_INSTS_VALU_{kind}_F{bits}" for kind in ("ADD", "MUL", "FMA", "TRANS")]
    for bits in (32, 64)
}
_INTEGERS = ["SQ_INSTS_VALU_INT32", "SQ_INSTS_VALU_INT64"]
_MEMORY = ["SQ_INSTS_VMEM", "SQ_INSTS_SMEM", "SQ_INSTS_LDS"]
_STALLS = {
    "any_dependency": "SQ_WAIT_ANY",
    "awaiting_issue": "SQ_WAIT_INST_ANY",
    "issuing": "SQ_ACTIVE_INST_ANY",
}
_L1_MISSES = [
    f"TCP_TCC_{kind}_REQ_sum" for kind in ("READ", "WRITE", "ATOMIC_WITH_RET", "ATOMIC_WITHOUT_RET")
]
_L2 = [["TCC_HIT_sum", "TCC_MISS_sum"], ["GL2C_HIT_sum", "GL2C_MISS_sum"]]  # CDNA, then RDNA
_PERCENTAGES = {"OccupancyPercent", "VALUUtilization", "VALUBusy", "MemUnitBusy", "L2CacheHit"}

# A pass has room for 8 counters of the SQ block, 4 of TCP and 4 of TCC, derived ones' inputs included.
PASSES = [
    [
        "SQ_INSTS",
        "SQ_INSTS_VALU",
        "SQ_INSTS_SALU",
        "SQ_INSTS_BRANCH",
        *_MEMORY,
        *_L1_MISSES,
        *_L2[0],
        *_L2[1],
    ],
    [*_FLOATS["fp32"], *_INTEGERS, "SQ_INSTS_VALU_CVT", "TCP_TOTAL_CACHE_ACCESSES_sum", "FETCH_SIZE"],
    [*_FLOATS["fp64"], "SQ_INSTS_FLAT", "MemUnitBusy", "WRITE_SIZE"],
    [
        *_STALLS.values(),
        "SQ_WAVE_CYCLES",
        "GRBM_GUI_ACTIVE",
        "OccupancyPercent",
        "VALUUtilization",
        "VALUBusy",
    ],
]
_SPELLINGS = {
    name.lower(): name
    for name in [
        *(name for names in PASSES for name in names),
        "L2CacheHit",
        "SQ_INSTS_VMEM_RD",
        "SQ_INSTS_VMEM_WR",
    ]
} | {"fetchsize": "FETCH_SIZE", "writesize": "WRITE_SIZE"}
_MAY_BE_ZERO = (
    "SQ_INSTS_VALU_",
    "SQ_INSTS_VMEM_",
    "SQ_INSTS_LDS",
    "SQ_INSTS_FLAT",
    "SQ_INSTS_BRANCH",
    "TCP_TCC_",
)


def _timestamp(table: CsvTable, row: Row, *columns: str) -> int | None:
    text = table.cell(row, *columns)
    if text.isascii() and text.isdigit() and len(text) <= 20:
        return int(text)  # a float would drop nanoseconds
    if "e" in text.lower() and table.number(row, text):
        raise table.error(
            row, f"a spreadsheet rounded the timestamp to {text}; use the file as rocprof wrote it"
        )
    return None if (value := table.number(row, text)) is None else int(value)


def _launch(table: CsvTable, row: Row) -> Launch:
    launch = Launch(table.kernel(row, "kernel_name", "kernelname"))
    start = _timestamp(table, row, "start_timestamp", "beginns")
    end = _timestamp(table, row, "end_timestamp", "endns")
    if start is not None and end:
        if end < start:
            raise table.error(row, "the kernel ends before it starts; the row may be cut short")
        launch.counters[SECONDS] = (end - start) * 1e-9
    return launch


def _add(table: CsvTable, row: Row, counters: Counters, label: str, text: str) -> None:
    if (name := _SPELLINGS.get(label)) is None:
        return
    value = table.fraction(row, text) if name in _PERCENTAGES else table.number(row, text)
    if value is not None:
        # Early versions write a row for each instance of a hardware block.
        counters[name] = value + (0 if name in _PERCENTAGES else counters.get(name, 0))


def _in_dispatch_order(table: CsvTable) -> list[Row]:
    """Passes are paired launch by launch, and rows come in the order that kernels finished."""
    return sorted(table.rows, key=lambda row: table.number(row, table.cell(row, "dispatch_id", "index")) or 0)


def _read_rows(table: CsvTable) -> list[Launch]:
    launches: dict[tuple[str, ...], Launch] = {}
    for row in _in_dispatch_order(table):
        key = tuple(
            table.cell(row, name) for name in ("process_id", "agent_id", "dispatch_id", "kernel_name")
        )
        if key not in launches:
            launches[key] = _launch(table, row)
        label = table.cell(row, "counter_name").lower()
        _add(table, row, launches[key].counters, label, table.cell(row, "counter_value"))
    return list(launches.values())


def _read_columns(table: CsvTable) -> list[Launch]:
    rows, wanted = _in_dispatch_order(table), table.columns.keys() & _SPELLINGS.keys()
    launches = [_launch(table, row) for row in rows]
    for row, launch in zip(rows, launches, strict=True):
        for label in sorted(wanted):
            _add(table, row, launch.counters, label, table.cell(row, label))
    return launches


def _refuse_without_dispatches(table: CsvTable) -> list[Launch]:
    raise table.error(table.header, "there is no Dispatch_Id column, so launches cannot be told apart")


TABLE_KINDS = [
    TableKind(TOOL, ("counter_name", "counter_value", "kernel_name", "dispatch_id"), _read_rows),
    TableKind(TOOL, ("counter_name", "counter_value", "kernel_name"), _refuse_without_dispatches),
    TableKind(TOOL, ("kernel_name", "dispatch_id"), _read_columns),
    TableKind(TOOL, ("kernel_name", "start_timestamp", "end_timestamp"), _read_columns),
    TableKind(TOOL, ("kernelname", "index"), _read_columns),
]


def drop_dead_counters(run: Run) -> None:
    """On some chips, counters that are listed never count."""
    alive = {name for launch in run.launches for name, value in launch.counters.items() if value}
    always_zero = run.counter_names() - alive
    dead = {name for name in always_zero if not name.startswith(_MAY_BE_ZERO)}
    if "SQ_INSTS_VALU" not in alive:  # so no instruction is being counted
        dead |= {name for name in always_zero if "_INSTS" in name}
    for launch in run.launches:
        launch.counters = {name: value for name, value in launch.counters.items() if name not in dead}
    if dead:
        run.notes.append(
            f"taken as unavailable, since they read 0 in every launch: {', '.join(sorted(dead))}"
        )


def _add_instructions(measures: Measures, counters: Counters) -> None:
    vector, scalar = counters.get("SQ_INSTS_VALU"), counters.get("SQ_INSTS_SALU")
    split_memory = total(counters, "SQ_INSTS_VMEM_RD", "SQ_INSTS_VMEM_WR")
    if split_memory is not None:
        counters = {"SQ_INSTS_VMEM": split_memory} | counters
    memory, issued = total(counters, *_MEMORY), counters.get("SQ_INSTS")
    if memory is None and (memory := total(counters, "SQ_INSTS_FLAT", *_MEMORY[1:])) is not None:
        measures.notes.append("without SQ_INSTS_VMEM, loads and stores leave out buffer instructions")
    measures.count(warp_instructions=issued)
    if vector is None or scalar is None or memory is None:
        return
    classes = {name: total(counters, *names) for name, names in _FLOATS.items()}
    classes |= {"integer": total(counters, *_INTEGERS), "conversion": counters.get("SQ_INSTS_VALU_CVT")}
    if classes["integer"] is None or classes["fp32"] is None:
        classes = {"arithmetic": vector + scalar}
    else:
        classes["integer"] += scalar
    classes |= {"load_store": memory, "control": counters.get("SQ_INSTS_BRANCH")}
    known = sum(filter(None, classes.values()))
    if issued is not None or "integer" in classes:
        whole = issued or vector + scalar + memory + (classes["control"] or 0)
        classes["other"] = max(whole - known, 0)
    if issued is None:
        measures.notes.append("without SQ_INSTS, the instruction mix is of the classes collected")
    measures.shares("instruction_mix", classes)


def interpret(counters: Counters) -> Measures:
    measures, elapsed = Measures(), first(counters, "GRBM_GUI_ACTIVE", SECONDS)
    kilobytes = total(counters, "FETCH_SIZE", "WRITE_SIZE")
    measures.count(cycles=counters.get("GRBM_GUI_ACTIVE"), bytes=kilobytes and kilobytes * 1024)
    _add_instructions(measures, counters)
    # The three add up to SQ_WAVE_CYCLES, which may come from another pass and so be far off.
    wave_cycles = total(counters, *_STALLS.values()) or counters.get("SQ_WAVE_CYCLES", 0)
    measures.shares("stalls", {reason: counters.get(name) for reason, name in _STALLS.items()}, wave_cycles)
    measures.rate("occupancy", counters.get("OccupancyPercent"), elapsed)
    measures.rate("active_lanes", counters.get("VALUUtilization"), counters.get("SQ_INSTS_VALU"))
    measures.cache("l1", counters.get("TCP_TOTAL_CACHE_ACCESSES_sum"), total(counters, *_L1_MISSES))
    measures.rate("l2_hit_rate", counters.get("L2CacheHit"), None)
    for hits, misses in _L2:
        measures.cache("l2", total(counters, hits, misses), counters.get(misses))
    measures.rate("compute_utilization", counters.get("VALUBusy"), elapsed)
    measures.rate("memory_utilization", counters.get("MemUnitBusy"), elapsed)
    return measures

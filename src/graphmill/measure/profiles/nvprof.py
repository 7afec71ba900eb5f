"""nvprof's CSV: times, metrics and events, each as a summary by kernel or as a trace of launches.

To collect it, run `nvprof --csv --print-gpu-trace --log-file times.csv ./program`, then the same with
`--metrics all` into `metrics.csv`, and give both files. `nvprof --csv -i FILE` exports a `.nvprof` file.

- Time is that of the GPU activities, without copies.
- The instruction mix counts threads' `inst_*`.
- Stalls are `stall_*`, which are shares of the stalled cycles only.
- Occupancy is `achieved_occupancy`, and active lanes are `warp_execution_efficiency`.
- The hit rates come from events if there are any. Otherwise L1's is `global_hit_rate`,
  `l1_cache_global_hit_rate` or `tex_cache_hit_rate`, and L2's is `l2_tex_hit_rate` or a read hit rate.
- Compute utilisation is that of the busiest of the issue slots and the function units. Memory utilisation is
  that of the busiest of DRAM, L2, texture and shared memory. It comes in tenths, as `dram_utilization` does.

This reader was tried on two recordings in gSuite's repository (a Quadro P2000), exported by nvprof 12.9:
metrics and times, as summary and as trace. It has never met real event tables, nor hit rates, occupancy or
compute utilisation, which those recordings lack.
"""

import re

from .launches import SECONDS, Counters, Launch, Measures, total
from .tables import CsvTable, Row, TableKind

TOOL = "nvprof"

_CLASSES = {
    "integer": "inst_integer",
    "fp16": "inst_fp_16",
    "fp32": "inst_fp_32",
    "fp64": "inst_fp_64",
    "conversion": "inst_bit_convert",
    "load_store": "inst_compute_ld_st",
    "control": "inst_control",
    "other": "inst_misc",
}
_STALLS = {
    "memory_dependency": "stall_memory_dependency",
    "execution_dependency": "stall_exec_dependency",
    "synchronization": "stall_sync",
    "memory_throttle": "stall_memory_throttle",
    "pipe_busy": "stall_pipe_busy",
    "constant_memory": "stall_constant_memory_dependency",
    "texture": "stall_texture",
    "instruction_fetch": "stall_inst_fetch",
    "not_selected": "stall_not_selected",
    "sleeping": "stall_sleeping",
    "other": "stall_other",
}
# Chips differ in which they have. Each rate comes with the counts that it is a share of.
_HIT_RATES = {
    "l1_hit_rate": {
        "global_hit_rate": ["gld_transactions"],
        "l1_cache_global_hit_rate": ["gld_transactions"],
        "tex_cache_hit_rate": ["tex_cache_transactions"],
    },
    "l2_hit_rate": {
        "l2_tex_hit_rate": ["l2_tex_read_transactions", "l2_tex_write_transactions"],
        "l2_tex_read_hit_rate": ["l2_tex_read_transactions"],
        "l2_l1_read_hit_rate": ["l2_l1_read_transactions"],
    },
}
_MEMORY_UNITS = [f"{unit}_utilization" for unit in ("dram", "l2", "tex", "shared", "l1_shared")]
_MAIN_COMPUTE_UNITS = {"issue_slot_utilization", "single_precision_fu_utilization", "alu_fu_utilization"}
_PERCENTAGES = {
    *_STALLS.values(),
    *(name for rates in _HIT_RATES.values() for name in rates),
    "warp_execution_efficiency",
    "issue_slot_utilization",
}
_COUNTS = {
    *_CLASSES.values(),
    *(name for rates in _HIT_RATES.values() for names in rates.values() for name in names),
    "inst_inter_thread_communication",
    "inst_executed",
    "thread_inst_executed",
    "active_warps",
    "active_cycles",
    "l1_global_load_hit",
    "l1_global_load_miss",
}
_L2_EVENT = re.compile(r"l2_subp\d_(total_(read|write)_sector_queries|(read|write)_sector_misses)")
_LEVEL = re.compile(r"[A-Za-z]+ \((\d|10)\)")  # such as "Low (3)", out of 10
_OTHER_SECTIONS = re.compile(r"api|nvtx|openacc|openmp|range|domain")


def _counters(table: CsvTable, row: Row, name: str, unit: str, text: str, calls: int = 1) -> Counters:
    value = None
    if name in _PERCENTAGES:
        value = table.fraction(row, text)
        if value and unit != "%" and not text.endswith("%"):
            raise table.error(row, f"{name} has lost its % sign, so {text} may be a fraction or a percentage")
    elif name == "achieved_occupancy":
        if (value := table.number(row, text)) and value > 2:
            raise table.error(row, f"{text!r} is no occupancy; a spreadsheet may have lost its decimal mark")
    elif name in _MEMORY_UNITS or name.endswith("_fu_utilization"):
        value = int(level[1]) / 10 if (level := _LEVEL.fullmatch(text)) else None
    elif name in _COUNTS or _L2_EVENT.fullmatch(name):
        value = (count := table.number(row, text)) and count * calls
    return {} if value is None else {name: value}


def _read_times(table: CsvTable) -> list[Launch]:
    if _OTHER_SECTIONS.search(table.heading):
        return []
    units, rows = table.split_units("name")
    column = "time" if "calls" in table.columns else "duration"
    launches = []
    for row in rows:
        symbol = re.sub(r" \[\d+\]$", "", table.kernel(row, "name"))  # a trace may add the launch's number
        if not symbol.startswith("[") and table.cell(row, "type").lower() in ("", "gpu activities"):
            seconds = table.seconds(row, table.cell(row, column), table.cell(units, column))
            calls = table.calls(row, "calls") if column == "time" else 1
            launches.append(Launch(symbol, {} if seconds is None else {SECONDS: seconds}, calls))
    return launches


def _read_summary(table: CsvTable) -> list[Launch]:
    launches: dict[tuple[str, str], Launch] = {}
    for row in table.rows:
        symbol, calls = table.kernel(row, "kernel"), table.calls(row, "invocations")
        launch = launches.setdefault((table.cell(row, "device"), symbol), Launch(symbol, calls=calls))
        name = table.cell(row, "metric name", "event name").lower()
        times = 1 if "total" in table.columns else calls
        launch.counters |= _counters(table, row, name, "", table.cell(row, "total", "avg"), times)
    return list(launches.values())


def _read_trace(table: CsvTable) -> list[Launch]:
    units, rows = table.split_units("kernel")
    launches = [Launch(table.kernel(row, "kernel")) for row in rows]
    for row, launch in zip(rows, launches, strict=True):
        for name, place in table.columns.items():
            launch.counters |= _counters(table, row, name, units.cells[place], row.cells[place])
    return launches


TABLE_KINDS = [
    TableKind(TOOL, ("invocations", "kernel", "metric name", "avg"), _read_summary),
    TableKind(TOOL, ("invocations", "kernel", "event name", "avg"), _read_summary),
    TableKind(TOOL, ("time(%)", "time", "calls", "name"), _read_times),
    TableKind(TOOL, ("grid x", "duration", "name"), _read_times),
    TableKind(TOOL, ("context", "stream", "device", "kernel"), _read_trace),
]


def _add_caches(measures: Measures, counters: Counters) -> None:
    loads = total(counters, "l1_global_load_hit", "l1_global_load_miss")
    measures.cache("l1", loads, counters.get("l1_global_load_miss"))
    queries = [name for name in counters if name.endswith("_sector_queries")]
    if queries:
        misses = (name.replace("total_", "").replace("queries", "misses") for name in queries)
        measures.cache("l2", total(counters, *queries), total(counters, *misses))
    for figure, rates in _HIT_RATES.items():
        name = next((name for name in rates if name in counters), None)
        if name and figure not in measures.rates:
            measures.rate(figure, counters[name], total(counters, *rates[name]))


def _add_utilization(measures: Measures, counters: Counters) -> None:
    seconds = counters.get(SECONDS)
    if counters.keys() & _MAIN_COMPUTE_UNITS:
        units = [name for name in counters if name in _MAIN_COMPUTE_UNITS or name.endswith("_fu_utilization")]
        measures.rate("compute_utilization", max(counters[name] for name in units), seconds)
    if levels := [counters[name] for name in _MEMORY_UNITS if name in counters]:
        measures.rate("memory_utilization", max(levels), seconds)
        measures.rate("dram_utilization", counters.get("dram_utilization"), seconds)
    if any(figure.endswith("_utilization") for figure in measures.rates):
        measures.notes.append("nvprof gives units' utilisation in tenths; the busiest one collected is shown")


def interpret(counters: Counters) -> Measures:
    measures, executed = Measures(), counters.get("inst_executed")
    classes = {name: counters.get(metric) for name, metric in _CLASSES.items()}
    if "inst_misc" in counters:
        classes["other"] = counters["inst_misc"] + counters.get("inst_inter_thread_communication", 0)
    is_complete = all(count is not None for name, count in classes.items() if name != "fp16")
    threads = counters.get("thread_inst_executed")
    measures.count(instructions=sum(filter(None, classes.values())) if is_complete else threads)
    measures.count(warp_instructions=executed)
    measures.instruction_mix(classes)
    for reason, metric in _STALLS.items():
        measures.rate(f"stalls.{reason}", counters.get(metric), counters.get("active_warps"))
    measures.rate("occupancy", counters.get("achieved_occupancy"), counters.get("active_cycles"))
    measures.ratio("active_lanes", threads and threads / 32, executed)
    measures.rate("active_lanes", counters.get("warp_execution_efficiency"), executed)
    _add_caches(measures, counters)
    _add_utilization(measures, counters)
    return measures

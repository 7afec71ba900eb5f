"""The figures that all tools' output comes to. Rates and shares run from 0 to 1; None is unavailable."""

from dataclasses import dataclass

INSTRUCTION_CLASSES = (
    "integer",
    "fp16",
    "fp32",
    "fp64",
    "conversion",
    "arithmetic",  # from a tool that does not tell the five above apart
    "load_store",
    "control",
    "other",
)
STALL_REASONS = (
    "memory_dependency",
    "execution_dependency",
    "any_dependency",  # from a tool that does not tell the two above apart
    "synchronization",
    "memory_throttle",
    "pipe_busy",
    "constant_memory",
    "texture",
    "instruction_fetch",
    "not_selected",
    "awaiting_issue",
    "sleeping",
    "idle",
    "other",
    "issuing",  # not a stall: it makes the shares add up to 1
)
WARP_STATES = ("stall", "idle", "scoreboard", *(f"w{lanes}" for lanes in range(1, 33)))
COUNTS = (
    "cycles",
    "instructions",
    "warp_instructions",
    "l1_accesses",
    "l1_misses",
    "l2_accesses",
    "l2_misses",
    "stall_cycles",
    "bytes",
    "operations",
)


@dataclass(frozen=True)
class KernelProfile:
    """The figures of one kernel over all its launches, or of one of those launches.

    Rates and shares run from 0 to 1. A figure that the tool does not give is `None`.

    To combine launches, each rate is weighted by the count that it is a share of, over the launches that have
    it. If that count was not collected, time or instructions stand in, and a note says so. With neither, only
    single launches have the rate. A tool's own summary has already taken a plain mean, so prefer a trace.

    Attributes:
        name: The demangled name without parameters, which is the same for every tool. Demangling needs
            `c++filt`.
        symbol: The name as this tool wrote it.
        calls: The number of launches.
        seconds: The time of all the launches together.
        time_share: The share of all kernels' time.
        counts: Totals, such as `cycles`, `instructions`, `l2_misses`, `bytes` and `operations`.
        instruction_mix: The share of each class of instructions. `arithmetic` stands for the integer,
            floating-point and conversion classes where a tool does not tell them apart.
        stalls: The share of each reason for a stall. `issuing` is no stall; it makes the shares add up to 1.
        warp_distribution: The share of the schedulers' cycles that stall, idle, wait for the scoreboard, or
            issue a warp with 1 to 32 lanes. Only GPGPU-Sim gives it.
        occupancy: The achieved occupancy.
        active_lanes: The mean share of a warp's lanes that are active.
        l1_hit_rate: The hit rate of the L1 cache.
        l2_hit_rate: The hit rate of the L2 cache.
        compute_utilization: How busy the compute units are.
        memory_utilization: How busy the memory system is.
        dram_utilization: How busy the DRAM is.
        bandwidth_share: The share of the measured bandwidth, from graphmill's own meter.
        launches: A profile of each launch, unless the tool gave only totals.
    """

    name: str
    symbol: str
    calls: int
    seconds: float | None
    time_share: float | None
    counts: dict[str, int | None]
    instruction_mix: dict[str, float | None]
    stalls: dict[str, float | None]
    warp_distribution: dict[str, float | None]
    occupancy: float | None
    active_lanes: float | None
    l1_hit_rate: float | None
    l2_hit_rate: float | None
    compute_utilization: float | None
    memory_utilization: float | None
    dram_utilization: float | None
    bandwidth_share: float | None
    launches: tuple["KernelProfile", ...] = ()


@dataclass(frozen=True)
class Profile:
    """One tool's view of one run, as `read_profiles` returns it.

    Attributes:
        tool: The name of the profiler or simulator.
        files: The files that the figures came from.
        kernels: The kernels, the longest first.
        notes: What to know before trusting a figure, such as a counter that was missing.
        bandwidth: The memory bandwidth in bytes a second, if graphmill's own meter measured it.
    """

    tool: str
    files: tuple[str, ...]
    kernels: tuple[KernelProfile, ...]
    notes: tuple[str, ...] = ()
    bandwidth: float | None = None

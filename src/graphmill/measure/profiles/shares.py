"""A kernel's rates and shares, grouped and named as the text and the report both show them."""

from collections.abc import Sequence

from .model import KernelProfile, Profile

_LANE_GROUPS = [(1, 8), (9, 16), (17, 24), (25, 31), (32, 32)]


def _distribution(shares: dict[str, float | None]) -> dict[str, float | None]:
    """With the 32 counts of active lanes in groups."""
    rows = {state: shares[state] for state in ("stall", "idle", "scoreboard")}
    for low, high in _LANE_GROUPS:
        parts = [shares[f"w{lanes}"] for lanes in range(low, high + 1)]
        label = f"{low} to {high} lanes" if low < high else f"{high} lanes"
        rows[label] = None if None in parts else sum(filter(None, parts))
    return rows


def share_groups(kernel: KernelProfile) -> dict[str, dict[str, float | None]]:
    return {
        "Instruction mix": kernel.instruction_mix,
        "Stall reasons": kernel.stalls,
        "Warp occupancy": {"achieved": kernel.occupancy, "active lanes": kernel.active_lanes},
        "Warp occupancy distribution": _distribution(kernel.warp_distribution),
        "Cache hit rates": {"L1": kernel.l1_hit_rate, "L2": kernel.l2_hit_rate},
        "Utilisation": {
            "compute": kernel.compute_utilization,
            "memory": kernel.memory_utilization,
            "DRAM": kernel.dram_utilization,
        },
    }


def tool_labels(profiles: Sequence[Profile]) -> list[str]:
    tools = [profile.tool for profile in profiles]
    return [
        tool if tools.count(tool) == 1 else f"{tool} {tools[: n + 1].count(tool)}"
        for n, tool in enumerate(tools)
    ]


def by_kernel(profiles: Sequence[Profile]) -> dict[str, list[tuple[str, KernelProfile]]]:
    """For each kernel's name, what each tool saw of it, beside the tool's label."""
    views: dict[str, list[tuple[str, KernelProfile]]] = {}
    for label, profile in zip(tool_labels(profiles), profiles, strict=True):
        for kernel in profile.kernels:
            views.setdefault(kernel.name, []).append((label, kernel))
    return views

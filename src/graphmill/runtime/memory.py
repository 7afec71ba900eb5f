"""Refuse a job that cannot fit before any of it is allocated."""

from ..errors import LimitError
from .allowance import total_memory


def amount(size: int) -> str:
    return f"{size >> 30:,} GiB" if size >= 10 << 30 else f"{size >> 20:,} MiB"


def require_memory(size: int, what: str, cure: str = "") -> None:
    if size > total_memory():
        raise LimitError(
            f"{what} would need about {amount(size)} of memory; "
            f"this process may use {amount(total_memory())}{cure and f'; {cure}'}"
        )

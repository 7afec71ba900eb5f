"""The parts of a table that is a folder, as Spark and Hive write one."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...errors import file_error


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "_")) for part in name.split("/"))


def natural_order(name: str) -> tuple[list[Any], str]:
    """2 before 10."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def part_names(folder: object, names: Iterable[str]) -> list[str]:
    """Of the names of all files below a folder, those that hold its rows, in order."""
    names = sorted(names, key=natural_order)
    for name in names:
        if found := re.search(r"(^|/)(_delta_log/|\.hoodie/|metadata/.*\.metadata\.json$)", name):
            kind = "a Delta" if "delta" in found[2] else "a Hudi or Iceberg"
            raise file_error(
                folder, f"this is {kind} table, whose files also hold its deleted rows; export it as Parquet"
            )
    return [name for name in names if not is_hidden(name)]


def parts_in(path: Path) -> list[Path]:
    """A file is its own only part. Where parts are named `.parquet`, other files are passed over."""
    if not path.is_dir():
        return [path]
    files = (file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
    parts = [path / name for name in part_names(path, files)]
    if not parts:
        raise file_error(path, "this folder holds no table")
    return [part for part in parts if part.suffix.lower() in (".parquet", ".pq")] or parts

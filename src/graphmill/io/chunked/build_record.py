"""The record of how a built folder's features and labels were made. docs/rebuilding.md has its format."""

from pathlib import Path
from typing import Any

from .derived_record import derived_record
from .document import Value
from .names import BUILD_RECORD

VERSION = 1
Record = dict[str, Any]


def record_of(folder: Path) -> Record | None:
    """None for a chunked graph that no config made."""
    if (folder / BUILD_RECORD).is_file():
        return checked_record(Value.load(folder / BUILD_RECORD))
    derived = derived_record(folder)
    return derived and {"version": VERSION, **derived}


def checked_record(record: Value) -> Record:
    if record["version"].count() > VERSION:
        raise record["version"].error("is from a later release of graphmill; upgrade to read it")
    if not isinstance(record["reverse_edges"].raw, bool):
        raise record["reverse_edges"].error("must be true or false")
    record["seed"].otherwise(0).count()
    rebuild = record["rebuild"].otherwise({})
    rebuild["options"].otherwise({}).members()
    for key in ("config", "input_prefix", "output"):
        rebuild[key].otherwise("").text()
    for kind in record["types"].members().values():
        for pair in kind["ends"].otherwise([]).items():
            for column in pair.items(2, "two columns"):
                column.text()
        for feature in kind["features"].members().values():
            _check_entry(feature, "transformation", "outputs")
            feature["width"].count()
        for label in kind["labels"].members().values():
            _check_entry(label, "task", "masks")
            if "classes" in label["fitted"].raw:
                _check_distinct(label["fitted"]["classes"])
            label["split"].members()
    return record.raw


def _check_distinct(names: Value) -> None:
    if len(set(names.texts())) < len(names.raw):
        raise names.error("has a name twice")


def _check_entry(entry: Value, method: str, written: str) -> None:
    entry[method].text()
    for key in ("columns", written):
        entry[key].texts()
    for key in ("options", "fitted"):
        entry[key].members()

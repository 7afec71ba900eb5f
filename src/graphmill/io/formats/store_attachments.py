"""A graph's attachments in a store's manifest. A store without them has their meaning in its history."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...graph.attachments import (
    NO_ATTACHMENTS,
    Attachments,
    ReadFrom,
    SplitDraw,
    StepSettings,
    Thresholds,
)
from ...graph.layout import require
from ...graph.record import Record

_LOSSLESS_FAMILIES = ("reorder", "partition", "reorganize", "reconstruct")
_LEARNED = ("sparsify:neuralsparse", "sparsify:glt", "sparsify:adaptivegcn")
_DYNAMIC_PRUNING = "sparsify:dynamic-pruning"


def _step(stored: Any) -> StepSettings:
    name, parameters = stored
    return StepSettings(str(name), dict(parameters))


def _steps(stored: Any) -> tuple[StepSettings, ...]:
    return tuple(map(_step, stored))


def _count(stored: Any) -> int:
    require(type(stored) is int and stored >= 0, "a count among its attachments is wrong")
    return stored


_READERS: dict[str, Callable[[Any], Any]] = {
    "read_from": lambda stored: ReadFrom(*map(str, stored[:3])),  # type: ignore[arg-type]
    "lossy_steps": _steps,
    "sampling": _step,
    "packing": _steps,
    "activation_packing": _step,
    "has_nearest_neighbors": bool,
    "is_sparsified": bool,
    "masked_layers": _count,
    "thresholds": lambda stored: Thresholds(*map(float, stored)),
    "resistance_draws": _count,
    "learned_split": lambda stored: SplitDraw(_count(stored[0]), bool(stored[1])),
}


def attachments_as_json(attachments: Attachments) -> dict[str, Any]:
    """Those that differ from a plain graph's."""
    values = vars(attachments) | {"read_from": attachments.read_from[:3]}
    usual = vars(NO_ATTACHMENTS) | {"read_from": NO_ATTACHMENTS.read_from[:3]}
    return {key: values[key] for key in _READERS if values[key] != usual[key]}


def _from_history(history: Sequence[Record]) -> dict[str, Any]:
    """What `attachments_as_json` would have given. The names are those that such stores hold."""
    found: dict[str, Any] = {"lossy_steps": [], "packing": [], "resistance_draws": 0}
    for record in history:
        name, parameters = step = record.step, record.parameters
        family, colon, _ = name.partition(":")
        if colon and family not in _LOSSLESS_FAMILIES:
            found["lossy_steps"].append(step)
        if name == "read":
            found["read_from"] = [parameters.get(key, "") for key in ("file", "format", "data_set")]
        elif family == "sample":
            found["sampling"] = step
        elif family == "quantize":
            if "bytes_after" in record.counts:
                found["packing"].append(step)
            if "added_edges" in record.counts:
                found["has_nearest_neighbors"] = True
        elif family == "sparsify" and name != _DYNAMIC_PRUNING:
            found["is_sparsified"] = True

        if name == "quantize:exact":
            found["activation_packing"] = step
        elif name == _DYNAMIC_PRUNING:
            found["thresholds"] = [parameters.get(f"{kind}_threshold", 0) for kind in Thresholds._fields]
        elif name == "sparsify:fastgat":
            found["resistance_draws"] += 1
        elif name == "sparsify:adaptivegcn":
            found["masked_layers"] = parameters.get("layers", 0)
        if name in _LEARNED and "seed" in parameters:  # the flag came when splits began to go by id
            found.setdefault("learned_split", (parameters["seed"], "allow_label_feature" in parameters))
    return found


def history_of(manifest: Mapping[str, Any]) -> tuple[Record, ...]:
    return tuple(Record(**record) for record in manifest["history"])


def attachments_of(manifest: Mapping[str, Any]) -> Attachments:
    stored = manifest["attachments"] if "attachments" in manifest else _from_history(history_of(manifest))
    return Attachments(**{key: _READERS[key](value) for key, value in stored.items() if key in _READERS})

"""The page's first line."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from ...wording import changes_by, counted, fine_duration, mebibytes, shortened, value
from ..profiles.model import Profile
from .partition import random_cut

_LONGEST_NAME = 60
_NOTABLY_LESS = 0.9


def _workload(document: Mapping[str, Any]) -> str:
    name = document.get("algorithm") or document["model"]["name"]
    return f"training {name}" if "training" in document else name.replace("_", "-")


def _on_comparison(document: Mapping[str, Any]) -> str:
    found, workload = document["comparison"], _workload(document)
    steps = " + ".join(document["steps"]) or "The stored pre-processing"
    cost = fine_duration(found["prep_seconds"])
    never = f"{steps} never pays in time" if "memory_basis" in found else f"{steps} never pays"
    if runs := found["break_even_runs"]:
        line = (
            f"{steps} pays after {counted(runs, 'run')}: "
            f"it costs {cost}, and makes {workload} {found['speedup']:.2f}x as fast."
        )
    elif found["verdict"] == "slower":
        line = f"{never}: it costs {cost}, and {workload} takes {1 / found['speedup']:.2f}x as long."
    else:
        line = f"{never}: it costs {cost}, and makes no difference to {workload} beyond the noise."
    if found["pairs"] == 1:
        line += " That is from one run each."
    if "accuracy_change" in found:
        line += f" Accuracy goes from {found['baseline_accuracy']:.1%} to {found['prepared_accuracy']:.1%}."
    elif found.get("output_error"):
        line += f" The result {changes_by(found['output_error'])}."
    if "memory_basis" in found and found["prepared_bytes"] < _NOTABLY_LESS * found["baseline_bytes"]:
        before, after = (mebibytes(found[key]) for key in ("baseline_bytes", "prepared_bytes"))
        line += f" Memory falls from {before} to {after}."
    return line


def _on_partition(document: Mapping[str, Any]) -> str:
    described, metrics = document["partition"], document["metrics"]
    who, parts = described["method"] or "the given assignment", described["parts"]
    if "edge_cut" in metrics:
        quality = (
            f"cuts {metrics['edge_cut']:.1%} of the edges, where chance would cut {random_cut(parts):.1%}"
        )
    else:
        quality = f"makes {metrics['replication_factor']:.2f} copies of a vertex on average"
    evenness = f"the largest part is {metrics['balance']:.2f}x the mean"
    return f"In {counted(parts, 'part')}, {who} {quality}; {evenness}."


def _on_profile(profile: Profile) -> str:
    if not profile.kernels:
        return f"{profile.tool} saw no kernel."
    first = profile.kernels[0]
    name = shortened(first.name, _LONGEST_NAME)
    if first.time_share is None:
        return f"{profile.tool} gives counters for {counted(len(profile.kernels), 'kernel')}, but no times."
    line = f"{name} takes {first.time_share:.0%} of the kernels' time"
    if stalls := {key: share for key, share in first.stalls.items() if share and key != "issuing"}:
        worst = max(stalls, key=stalls.__getitem__)
        return (
            f"{line} in {profile.tool}; its main stall is {worst.replace('_', ' ')}, at {stalls[worst]:.0%}."
        )
    if first.bandwidth_share is not None:
        return f"{line}, and moves data at {first.bandwidth_share:.0%} of the memory bandwidth."
    return f"{line}."


def _on_run(document: Mapping[str, Any]) -> str:
    workload, accuracy = _workload(document), document.get("accuracy")
    if "training" in document:
        reached = "has no test split" if accuracy is None else f"reaches {accuracy:.1%} test accuracy"
        epochs = counted(document["training"]["epochs_run"], "epoch")
        return f"{document['model']['name']} {reached} after {epochs}."
    seconds = [one for run in document.get("runs", [document]) for one in run["run_seconds"]]
    line = f"One run of {workload} takes {fine_duration(statistics.median(seconds))}"
    if document.get("verified"):
        line += ", and its result is verified"
    line += "." if accuracy is None else f", at {accuracy:.1%} test accuracy."
    if steps := document["steps"]:
        return f"{line} Whether {' + '.join(steps)} paid was not measured: --compare does that."
    return line


def verdict(document: Mapping[str, Any], profiles: Sequence[Profile]) -> str:
    if profiles:
        return _on_profile(profiles[0])
    if "tuning" in document:
        return value(document["tuning"]["verdict"])
    if "partition" in document:
        return _on_partition(document)
    if document["steps"] == ["auto"]:
        return f"auto chose no pre-processing. {_on_run({**document, 'steps': []})}"
    return _on_comparison(document) if "comparison" in document else _on_run(document)

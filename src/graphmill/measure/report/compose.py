"""The whole page: the verdict, the sections that apply, and how to reproduce it."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...graph.topology import Topology
from ...runtime.arrays import Array
from ...wording import fine_duration, mebibytes, value
from ..profiles.model import Profile
from . import charts, kernels, losses, partition, payoff, structure
from .choices import choices_in
from .page import MISSING, Section, Table, facts, render
from .verdict import verdict

_SOFTWARE = ("graphmill", "python", "numpy", "numba", "system")
_THINNEST = 0.01


def _phases(document: Mapping[str, Any]) -> Iterator[Section]:
    if not (seconds := {one["name"]: one["seconds"] for one in document.get("phases", [])}):
        return
    total = sum(seconds.values())
    # A phase that is too thin to see would only crowd the legend.
    largest = sorted(seconds, key=seconds.__getitem__)[-len(charts.COLORS) :]
    drawn = {name: spent for name, spent in seconds.items() if name in largest and spent >= _THINNEST * total}
    drawn["other"] = total - sum(spent for name, spent in drawn.items() if name != "other")
    bar = [(f"{fine_duration(total)} in all", drawn)]
    chart = charts.stacked_bars("This command, by phase", bar, charts.Axis("", charts.short_time))
    rows = [(name, fine_duration(spent), f"{spent / total:.1%}") for name, spent in seconds.items()]
    note = "Compiling includes loading cached kernels. This page was made afterwards, and is not counted."
    yield Section("Where the time went", note, [chart, Table("Phases", ("phase", "time", "share"), rows)])


def _training(found: Mapping[str, Any]) -> Table:
    splits = {"train": "training", "val": "validation", "test": "test"}
    scores = {
        f"{splits[key]} accuracy": f"{one:.1%}" for key, one in found["accuracy"].items() if one is not None
    }
    return facts(
        "Training", {"epochs": found["epochs_run"], "the epoch that was kept": found["best_epoch"]} | scores
    )


def _model(document: Mapping[str, Any]) -> Table:
    model = dict(document["model"])
    model |= model.pop("settings") | {"mode": document.get("mode")}
    if "training" not in document and document.get("accuracy") is not None:
        model["test accuracy"] = f"{document['accuracy']:.1%}"
    return facts("Model", model)


def _result(document: Mapping[str, Any]) -> Iterator[Section]:
    items = []
    if "result" in document:
        traversal = {
            key: one for key, one in document.get("traversal", {}).items() if key != "frontier_sizes"
        }
        shown = {key: [one] if key in ("source", "sink") else one for key, one in document["result"].items()}
        title = document["algorithm"]
        if len(document["runs"]) > 1:
            title += ", from the first source"
        items.append(facts(title, shown | traversal | {"verified": document.get("verified")}))
    if "training" in document:
        items.append(_training(document["training"]))
    if "model" in document:
        items.append(_model(document))
    steps = [
        (
            one["step"],
            value(one["parameters"] | one["counts"]) or MISSING,
            fine_duration(one["seconds"]) if one["seconds"] else MISSING,
        )
        for one in document.get("history", [])
    ]
    if steps:
        items.append(
            Table("The graph's history", ("step", "settings and counts", "time"), steps, text_columns=2)
        )
    if items:
        yield Section("What was run", "", items)


def _reproduction(document: Mapping[str, Any], has_profiles: bool) -> Section:
    machine = {
        key.removesuffix("_bytes"): mebibytes(one) if one and key.endswith("_bytes") else one
        for key, one in document["environment"].items()
    }
    software = {key: machine.pop(key) for key in _SOFTWARE}
    software["date"] = f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M} UTC"
    is_elsewhere = has_profiles and "phases" not in document
    title = "The machine that read the profile" if is_elsewhere else "Machine"
    return Section("To reproduce it", "", [facts(title, machine), facts("Software", software)])


def _subtitle(command: str, subject: str, document: Mapping[str, Any]) -> str:
    line = f"graphmill {command} \N{MIDDLE DOT} {value(subject)}"
    if graph := document.get("graph"):
        kind = "directed" if graph["directed"] else "undirected"
        line += f" \N{MIDDLE DOT} {graph['vertices']:,} vertices, {graph['edges']:,} edges, {kind}"
    return line


def compose(
    command: str,
    subject: str,
    command_line: str,
    document: Mapping[str, Any],
    *,
    original: Topology | None = None,
    prepared: Topology | None = None,
    owners: Array | None = None,
    profiles: Sequence[Profile] = (),
    earlier_records: int = 0,
) -> str:
    """`document` is what `--json` prints; `owners` has a part for each vertex of `prepared`.

    The first `earlier_records` of the history came with the graph, so no verdict is about them.
    """
    steps = [record["step"] for record in document.get("history", [])[earlier_records:]]
    document = {**document, "steps": [step for step in steps if ":" in step or steps == ["auto"]]}
    choices = choices_in(document)
    with charts.drawing():
        sections = [
            *kernels.profiled(profiles),
            *payoff.break_even(document, choices),
            *losses.lossy_steps(document, choices),
            *partition.quality(document, owners),
            *_phases(document),
            *(() if profiles else kernels.metered(document)),
        ]
        if original is not None:
            parts = document.get("partition", {}).get("parts", 1)
            sections += structure.adjacency(original, prepared or original, owners, parts)
            sections += structure.degrees(original, prepared or original)
    sections += payoff.other_candidates(document, choices)
    sections += [*_result(document), _reproduction(document, bool(profiles))]
    return render(verdict(document, profiles), _subtitle(command, subject, document), sections, command_line)

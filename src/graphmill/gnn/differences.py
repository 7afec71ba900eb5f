"""How a graph's columns differ from those that a model was trained on, and the command that cures it."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.lineage import BuildRecord, Part, entries_for
from ..io.chunked.moves import has_moved, listed, turned_edges
from ..wording import by_interface, option, printable
from .input_record import InputRecord, weights_name

_MOST_SHOWN = 8
_COPIED_BY_LIKE = ("like", "reverse_edges", "seed")
_UNSAVED = "model.safetensors"
_NOT_MEANING = ("separator", "out_dtype")


class Refit(str):
    """A difference that `--like` cures with the config as it is."""


def has_users_values(part: Part, record: BuildRecord | None) -> bool:
    entries = entries_for(record, part.name) if part.is_built else {}
    return all(entry.get("transformation") == "no-op" for entry in entries.values())


def _entry_differences(name: str, trained: Mapping[str, Any], found: Mapping[str, Any]) -> Iterator[str]:
    """Both have an entry of a build record for each type that has the column."""
    for kind in dict.fromkeys([*trained, *found]):
        column = repr(name) if kind == "_N" else f"{name!r} of {printable(kind)}"
        before, now = trained.get(kind), found.get(kind)
        if before is None or now is None:
            yield f"{column} is missing" if now is None else f"{column} was not there in training"
        elif (made := now.get("transformation")) != before.get("transformation"):
            yield f"{column} is made by {made}, and in training by {before.get('transformation')}"
        elif all(now.get(key) == before.get(key) for key in ("width", "fitted")):
            continue
        elif key := _changed_option(before.get("options", {}), now.get("options", {})):
            own, then = now["options"][key], before["options"][key]
            yield f"{column} has the {key} {own!r:.60}, and had {then!r:.60} in training"
        elif now.get("width") != before.get("width"):
            told = f"{column} is {now.get('width')} wide, and was {before.get('width')} wide in training"
            yield Refit(told) if now.get("fitted") != before.get("fitted") else told
        else:
            yield Refit(f"{column} was fitted anew ({made}), so its numbers mean something else")


def _changed_option(before: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    shared = (key for key in now if key in before and key not in _NOT_MEANING)
    return next((key for key in shared if now[key] != before[key]), None)


def _moved_columns(meaning: InputRecord, name: str, record: BuildRecord | None) -> Iterator[str]:
    """A table's column may be renamed, but not take the place of another that the model read."""
    trained = entries_for(meaning.build, name)
    for kind, entry in entries_for(record, name).items():
        before, now = trained.get(kind, {}).get("columns", ()), entry.get("columns", ())
        inputs = (entries_for(meaning.build, part.name).get(kind, {}) for part in meaning.inputs or ())
        if now != before and has_moved(now, before, {c for one in inputs for c in one.get("columns", ())}):
            yield f"{name!r} is made from {listed(now)}, and in training from {listed(before)}"


def built_differences(meaning: InputRecord, part: Part, record: BuildRecord | None) -> list[str]:
    trained, found = (entries_for(one, part.name) for one in (meaning.build, record))
    return [*_moved_columns(meaning, part.name, record)] or [*_entry_differences(part.name, trained, found)]


def part_differences(
    meaning: InputRecord, wanted: Part, found: Part | None, record: BuildRecord | None
) -> list[str]:
    """`record` is of the graph that `found` is from."""
    name = wanted.name
    if found is None:
        return [f"{name!r} is missing"]
    if wanted.is_built and found.is_built:
        if differences := built_differences(meaning, wanted, record):
            return differences
    elif not has_users_values(wanted, meaning.build):
        return [f"{name!r} was transformed by a build in training, and this one is not from a build"]
    elif not has_users_values(found, record):
        return [f"{name!r} is transformed by a build, and nothing says that it was so in training"]
    if wanted.types and found.types:
        trained, now = ({kind: {"width": width} for kind, width in one.types} for one in (wanted, found))
        return list(_entry_differences(name, trained, now))
    if wanted.width != found.width:
        return [f"{name!r} is {found.width:,} wide, and was {wanted.width:,} wide in training"]
    return []


def edge_differences(meaning: InputRecord, graph: Graph, was_directed: bool) -> Iterator[str]:
    trained, record = meaning.build, graph.lineage.record
    if not (trained and record):
        return
    has_reverses = record.get("reverse_edges")
    if has_reverses != trained.get("reverse_edges") and (graph.directed or was_directed):
        how, then = ("with", "without") if has_reverses else ("without", "with")
        yield Refit(f"it was built {how} reverse edges, and the model's graph {then} them")
    before, now = _edge_types(trained), _edge_types(record)
    if Counter(before.values()) != Counter(now.values()):  # a model does not read a relation's name
        yield from (f"the edges {printable(kind)} are missing" for kind in before if kind not in now)
        yield from (
            f"the edges {printable(kind)} were not there in training" for kind in now if kind not in before
        )
    go_both_ways = bool(has_reverses) or not graph.directed
    yield from (f"{one} in training" for one in turned_edges(record["types"], trained["types"], go_both_ways))
    if (name := meaning.edge_weights) and name == graph.lineage.weights:
        yield from _entry_differences(name, *(_edge_entries(one, name) for one in (trained, record)))


def _edge_types(record: BuildRecord) -> dict[str, tuple[str, ...]]:
    """Each with the types of its ends."""
    return {kind: tuple(kind.split(":")[::2]) for kind in record["types"] if ":" in kind}


def require_weights(meaning: InputRecord, graph: Graph) -> None:
    """Under another name they may be the same, unless the graph also has the column of training."""
    trained, used = meaning.edge_weights, weights_name(graph)
    if trained and used and used != trained and trained in (*graph.edge_columns, *graph.origin.unmerged):
        cure = by_interface(
            python=f"pass graph.with_weights({trained!r})",
            command_line=f"add {option('weight_column', trained)}",
        )
        raise InputError(
            f"the model was trained with the edge weights {trained!r}, and these are {used!r}; {cure}"
        )


def _edge_entries(record: BuildRecord, name: str) -> dict[str, Any]:
    features = {kind: own.get("features", {}) for kind, own in record["types"].items() if ":" in kind}
    return {kind: own[name] for kind, own in features.items() if name in own}


def rebuild_command(record: BuildRecord | None, weights: Path | None) -> str:
    """What builds the graph of this record again, as the graph of these weights was built."""
    how = (record or {}).get("rebuild") or {}
    config, output = how.get("config") or "CONFIG", how.get("output") or "DIR"
    settings = {"like": str(weights or _UNSAVED), "input_prefix": how.get("input_prefix")}
    if settings["input_prefix"] == str(Path(config).parent):
        del settings["input_prefix"]
    settings |= {key: value for key, value in how.get("options", {}).items() if key not in _COPIED_BY_LIKE}
    given = [option(key, value) for key, value in settings.items() if value is not None]
    saving = "" if weights else f"model.save({_UNSAVED!r}); "
    return by_interface(
        python=f"{saving}gm.build({config!r}, {output!r}, {', '.join(given)})",
        command_line=f"graphmill build {shlex.quote(config)} {' '.join(given)} -o {shlex.quote(output)}",
    )


def mismatch(differences: Sequence[str], cure: str) -> InputError:
    lines = list(differences[:_MOST_SHOWN])
    if len(differences) > _MOST_SHOWN:
        lines.append(f"and {len(differences) - _MOST_SHOWN:,} more")
    told = "".join(f"\n  {line}" for line in lines)
    return InputError(f"the model was trained on other inputs than these:{told}\n{cure}")

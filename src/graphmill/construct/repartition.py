"""Cuts all of a type's files at the same rows, which DistDGL's partitioning pipeline needs.

No file is changed. Copies go to folders beside the old ones, and the updated metadata, written last,
names them. A folder's name depends on what it holds, so running again leaves nothing stale.
"""

import contextlib
import hashlib
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from ..errors import InputError, file_error
from ..graph.columns import USUAL_MASKS
from ..io.chunked.names import METADATA, UPDATED_METADATA
from ..io.json_text import parse
from ..io.tables.parquet import count_values, row_batches
from ..runtime.phases import progress
from .config.checking import Checker, Model, Name
from .metadata import encode
from .storage import Prefix
from .tables.parquet import opened_parquet

_BATCH_VALUES = 1 << 20


class _Format(Model):
    name: Literal["parquet"]


class _Entry(Model):
    format: _Format
    data: Annotated[list[Name], Field(min_length=1)]
    row_counts: list[int] | None = None


class _Info(Model):
    ntype_to_label_masks: dict[str, list[str]] = Field(default_factory=dict)
    etype_to_label_masks: dict[str, list[str]] = Field(default_factory=dict)
    ntype_label_property: list[str] = Field(default_factory=list)
    etype_label_property: list[str] = Field(default_factory=list)
    nfeat_size: dict[str, dict[str, Any]] = Field(default_factory=dict)
    efeat_size: dict[str, dict[str, Any]] = Field(default_factory=dict)


class _Metadata(Model):
    edges: dict[str, _Entry]
    node_data: dict[str, dict[str, _Entry]] = Field(default_factory=dict)
    edge_data: dict[str, dict[str, _Entry]] = Field(default_factory=dict)
    graph_info: _Info = Field(default_factory=_Info)


@dataclass(frozen=True)
class _Dataset:
    title: str
    entry: dict[str, Any]  # inside the metadata, to be updated
    paths: tuple[str, ...]
    counts: tuple[int, ...]
    votes: bool  # edge files follow the data of their type
    flat: bool  # a mask or a scalar label, whose files say their `shape`
    has_shape: bool


@dataclass(frozen=True)
class Repartitioned:
    metadata: str
    rewritten: int
    datasets: int


def repartition(
    location: str, metadata_name: str = METADATA, updated_name: str = UPDATED_METADATA
) -> Repartitioned:
    prefix = Prefix.of(location)
    source, updated = prefix / metadata_name, prefix / updated_name
    if source.local and not source.is_file():  # on S3, reading it tells a refusal from an absence
        raise InputError(f"there is no {source}; give the output prefix of a finished build")
    if source == updated:
        raise InputError(f"{source} is the input; give the updated metadata another name")
    metadata = parse(source.read_bytes(), str(source))
    groups = _groups(prefix, metadata, Checker(str(source)).require(_Metadata, metadata).graph_info)
    wanted = [(dataset, target) for group in groups for target in [_target(group)] for dataset in group]
    copies: dict[tuple[Any, ...], list[str]] = {}  # a reverse type shares its labels and masks
    made: list[Prefix] = []
    try:
        for dataset, target in wanted:
            dataset.entry["row_counts"] = list(target)
            if dataset.counts != target or (dataset.flat and not dataset.has_shape):
                if (key := (dataset.paths, target)) not in copies:
                    progress(dataset.title)
                    copies[key] = _recut(prefix, dataset, target, made)
                dataset.entry["data"] = copies[key]
        with updated.create(durable=True) as file:
            file.write(encode(metadata))
    except BaseException:
        for place in made:
            with contextlib.suppress(Exception):  # the first failure is the one to report
                place.remove()
        raise
    return Repartitioned(str(updated), len(copies), len({dataset.paths for dataset, _ in wanted}))


def _groups(prefix: Prefix, metadata: dict[str, Any], info: _Info) -> list[list[_Dataset]]:
    """The datasets that must be cut alike."""
    features = info.nfeat_size | info.efeat_size

    def data(section: str, kind: str, masks: dict[str, list[str]], labels: list[str]) -> list[_Dataset]:
        # `labels` are those of all types, so a feature may have the name of one.
        flat = {*(masks.get(kind) or USUAL_MASKS), *labels}.difference(features.get(kind, ()))
        return [
            _dataset(prefix, f'"{name}" of {kind}', entry, votes=True, flat=name in flat)
            for name, entry in metadata.get(section, {}).get(kind, {}).items()
        ]

    nodes = [
        data("node_data", kind, info.ntype_to_label_masks, info.ntype_label_property)
        for kind in metadata.get("node_data", {})
    ]
    edges: dict[str, list[_Dataset]] = {}
    for kind, entry in metadata["edges"].items():
        structure = _dataset(prefix, f"the edges of {kind}", entry, votes=False, flat=False)
        forward = _forward_of(kind)
        if forward not in edges or sum(edges[forward][0].counts) != sum(structure.counts):
            forward = kind
        masks = {kind: info.etype_to_label_masks.get(forward, [])}
        edges.setdefault(forward, []).extend(
            [structure, *data("edge_data", kind, masks, info.etype_label_property)]
        )
    return [group for group in (*nodes, *edges.values()) if group]


def _forward_of(kind: str) -> str:
    parts = kind.split(":")
    is_reverse = len(parts) == 3 and parts[1].endswith("-rev")
    return f"{parts[2]}:{parts[1].removesuffix('-rev')}:{parts[0]}" if is_reverse else kind


def _dataset(prefix: Prefix, title: str, entry: dict[str, Any], *, votes: bool, flat: bool) -> _Dataset:
    counts, schemas = [], []
    for path in entry["data"]:
        if path.startswith("/") or "://" in path or ".." in path.split("/"):
            raise InputError(f"{title}: {path} is outside {prefix}")
        with opened_parquet(prefix / path) as file:
            counts.append(file.metadata.num_rows)
            schemas.append(file.schema_arrow)
        if schemas[-1].names != schemas[0].names:
            raise file_error(prefix / path, f"its columns are not those of {entry['data'][0]}")
    if entry.get("row_counts") not in (None, counts):
        raise InputError(
            f"{title}: the metadata counts {entry['row_counts']} rows, but the files have {counts}"
        )
    flat = flat and not any(map(pa.types.is_nested, schemas[0].types))
    has_shape = all(b"shape" in (schema.metadata or {}) for schema in schemas)
    return _Dataset(title, entry, tuple(entry["data"]), tuple(counts), votes, flat or has_shape, has_shape)


def _target(group: Sequence[_Dataset]) -> tuple[int, ...]:
    """The commonest cut, which leaves the least to copy."""
    first = group[0]
    for dataset in group:
        if sum(dataset.counts) != sum(first.counts):
            raise InputError(
                f"{dataset.title} has {sum(dataset.counts):,} rows, "
                f"against {sum(first.counts):,} in {first.title}"
            )
    votes = {dataset.paths: dataset.counts for dataset in group if dataset.votes}
    return Counter(votes.values()).most_common(1)[0][0] if votes else first.counts


def _batches(prefix: Prefix, paths: Sequence[str]) -> Iterator[pa.RecordBatch]:
    for path in paths:
        with opened_parquet(prefix / path) as file:
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                values = count_values(file, index)
                rows = max(_BATCH_VALUES * group.num_rows // max(values, 1), 1)
                yield from row_batches(file, rows, [index])


def _recut(prefix: Prefix, dataset: _Dataset, target: Sequence[int], made: list[Prefix]) -> list[str]:
    digest = hashlib.sha256(repr((dataset.paths, target)).encode()).hexdigest()[:8]
    parent = posixpath.dirname(posixpath.dirname(dataset.paths[0]))
    folder = posixpath.join(parent, f"parquet-repartitioned-{digest}")
    if not prefix.is_folder(folder):
        made.append(prefix / folder)
    with opened_parquet(prefix / dataset.paths[0]) as first:
        schema = first.schema_arrow
        pq.ParquetWriter(pa.MockOutputStream(), schema).close()  # a damaged one may only fail here
    paths = [f"{folder}/part-{index:05d}.parquet" for index in range(len(target))]
    batches, batch = _batches(prefix, dataset.paths), pa.RecordBatch.from_pylist([], schema)
    for path, rows in zip(paths, target, strict=True):
        if dataset.flat:
            schema = schema.with_metadata({**(schema.metadata or {}), b"shape": f"({rows},)".encode()})
        with (
            prefix.create(path, durable=True) as file,
            pq.ParquetWriter(file, schema, compression="snappy") as writer,
        ):
            if not rows:  # older PyArrow cannot read a file with no row group
                writer.write_table(schema.empty_table())
            while rows:
                batch = batch if len(batch) else _conformed(next(batches), schema, dataset)
                head, batch = batch.slice(0, rows), batch.slice(min(rows, len(batch)))
                writer.write_batch(head)
                rows -= len(head)
    return paths


def _conformed(batch: pa.RecordBatch, schema: pa.Schema, dataset: _Dataset) -> pa.RecordBatch:
    try:
        return batch if batch.schema.equals(schema) else batch.cast(schema)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"{dataset.title}: the files differ in type ({error})") from None

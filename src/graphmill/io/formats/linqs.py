"""LINQS citation graphs: `NAME.content` has `id feature... class`, and `NAME.cites` has `cited citing`.

Sen et al., "Collective Classification in Network Data", AI Magazine 2008. An edge runs from the citing
paper to the cited one. A paper that only `NAME.cites` names is a vertex with no features and no label.
"""

import itertools
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import file_error, in_file
from ...graph.build import EdgeList
from ...graph.graph import Graph
from ...graph.ids import IdColumn, Ids, as_text, is_text, number_ids
from ...graph.record import Record
from ...runtime.arrays import Array
from ...runtime.memory import require_memory
from ...runtime.phases import notice
from ...wording import counted
from ..compression import split_suffixes, without_compression
from ..options import ReadOptions
from ..tables.blocks import START, TextFile
from ..tables.bulk import Column, parse_blocks
from ..tables.fields import Block
from ..tables.id_fields import IdColumns, parse_ids
from ..tables.layout import find_layout
from ..tables.rows import choose_separator
from ..tables.scanner import Dialect
from .edge_rows import read_columns

_SUFFIXES = (".content", ".cites")


def _stem(path: Path) -> str:
    return without_compression(path).stem


def _beside(path: Path) -> dict[str, Path]:
    """Those of the two files that exist; each may be compressed."""
    found = [other for other in path.parent.iterdir() if _stem(other) == _stem(path) and other.is_file()]
    by_suffix = {split_suffixes(other)[0]: other for other in [*sorted(found, reverse=True), path]}
    return {suffix: by_suffix[suffix] for suffix in _SUFFIXES if suffix in by_suffix}


def member_of(path: Path) -> Path | None:
    """The content file of the one data set that `path`, that file or its folder, belongs to."""
    files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    contents = (file for file in files if split_suffixes(file)[0] == ".content")
    found = {_stem(file): file for file in contents if ".cites" in _beside(file)}
    if len(found) > 1:
        raise file_error(
            path, f"this folder holds several data sets; name a file such as {min(found.values())}"
        )
    return min(found.values(), default=None)


def files_of(path: Path) -> dict[str, Path]:
    member = member_of(path) if path.is_dir() else path
    files = _beside(member) if member else {}
    if len(files) < len(_SUFFIXES):
        raise file_error(path, "a LINQS data set is NAME.content and NAME.cites, side by side")
    return files


def _read_content(file: TextFile, options: ReadOptions) -> tuple[IdColumn, Array, Any]:
    """Ids, features and class names."""
    sample = list(itertools.islice((line for line in file.lines() if line.text[:1] not in "#"), 3))
    separator = options.separator or choose_separator(file, sample, options.decimal)
    dialect = Dialect(separator, comments="#", comments_need_gap=True, quoted=True)
    width = int(Block(b"".join(line.raw for line in sample) + b"\n", dialect).row_lengths().max(initial=0))
    if width < 3:
        raise file.error("expected lines of an id, its features and its class")

    def parse(block: Block) -> tuple[Any, ...]:
        cells = np.arange(block.field_count).reshape(-1, width)[:, 1:-1].ravel()
        ids = parse_ids(block.column(0), options.id_type)
        with np.errstate(over="ignore"):
            features = block.fields(cells).floats("a feature", options.decimal).astype(np.float32)
        return ids, features, block.column(width - 1).text()

    ids, features, classes = IdColumns(1), Column(np.float32), Column()
    for (id_part, feature_part, class_part), extent in parse_blocks(file, START, dialect, width, parse):
        ids.append([id_part], extent)
        features.append(feature_part)
        classes.append(class_part)
    return ids.take()[0], features.take().reshape(-1, width - 2), classes.take()


def _with_strangers(listed: Ids, ends: list[IdColumn]) -> Ids:
    """`listed`, and then the ids that only the citations have, ascending."""
    cited = number_ids(list(ends))
    strangers = cited.take(np.flatnonzero(listed.find(cited.column) < 0))
    if listed.is_text:
        import pyarrow as pa

        return Ids(pa.concat_arrays([listed.column, as_text(strangers)]))
    if len(strangers) and strangers.dtype != listed.column.dtype:  # one of them needs all 64 bits
        return Ids.given([*listed.column.tolist(), *strangers.tolist()])
    return Ids(np.concatenate([listed.column, strangers.astype(listed.column.dtype)]))


def _columns(features: Array, classes: Any, size: int) -> dict[str, Array]:
    require_memory(4 * size * features.shape[1], f"{size:,} rows of {features.shape[1]:,} features")
    names = np.full(size, "", object)
    names[: len(features)] = np.asarray(classes)
    labelled, labels = names != "", np.full(size, -1, np.int64)
    labels[labelled] = np.unique(names[labelled], return_inverse=True)[1]
    names[~labelled] = None
    return {"x": np.pad(features, ((0, size - len(features)), (0, 0))), "y": labels, "class_name": names}


def _check_classes(file: TextFile, names: set[str]) -> None:
    if not names:
        raise file.error("the last field, the class, is empty on every line; remove the trailing separator")
    spellings: dict[str, str] = {}
    for name in sorted(names):
        if (first := spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)) != name:
            raise file.error(
                f"the classes {first!r} and {name!r} may be one; write them alike, or further apart"
            )


def read(path: Path, options: ReadOptions) -> Graph:
    content, cites = (TextFile(file, options.encoding) for file in files_of(path).values())
    papers, features, classes = _read_content(content, options)
    backwards = ReadOptions(
        options.separator, id_type=options.id_type, source_column=2, target_column=1, weight_column="none"
    )
    ends, _, edge_columns = read_columns(cites, find_layout(cites, backwards), backwards)
    if is_text(papers) or any(map(is_text, ends)):
        papers, ends = as_text(papers), [as_text(end) for end in ends]
    with in_file(content.path):
        ids = _with_strangers(Ids.given(papers, "it"), ends)
    history = []
    if strangers := len(ids) - len(papers):
        history = [Record("dangling citations", counts={"added_vertices": strangers})]
        notice(
            f"{cites.path} names {counted(strangers, 'paper')} that {content.path.name} lacks, "
            f"such as {ids.values[len(papers) :].tolist()[0]!r}; they have features of 0 and the label -1"
        )
    sources, targets = (ids.find(end) for end in ends)
    columns = _columns(features, classes, len(ids))
    _check_classes(content, set(columns["class_name"]) - {None})
    return EdgeList(ids, sources, targets, None, edge_columns, columns).build(*history)

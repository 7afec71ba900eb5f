"""The formats: their names, suffixes and abilities, and how a file's format is recognised."""

import importlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import OutputError, file_error
from ..runtime.checks import one_of
from .chunked.names import METADATA_NAMES
from .compression import open_source, split_suffixes
from .tables.blocks import TextFile

# What a format can hold, beyond edges and weights.
IDS, ISOLATED, DIRECTION, ORDER = "ids", "isolated vertices", "direction", "order"
VERTEX_COLUMNS, EDGE_COLUMNS = "vertex columns", "edge columns"


@dataclass(frozen=True)
class Format:
    module: str
    suffixes: tuple[str, ...]
    holds: tuple[str, ...] = ()
    style: str | None = None  # for a module that writes several formats

    def load(self) -> Any:
        return importlib.import_module(f"{__package__}.formats.{self.module}")


_SNAP_SUFFIXES = (".txt", ".el", ".wel", ".edges", ".edgelist", ".snap")
FORMATS = {
    "store": Format("store", (".gm",), (IDS, ISOLATED, DIRECTION, ORDER, VERTEX_COLUMNS, EDGE_COLUMNS)),
    "edgelist": Format("edge_list", _SNAP_SUFFIXES, (IDS, DIRECTION, EDGE_COLUMNS), "edgelist"),
    "konect": Format("edge_list", (".konect",), (IDS, DIRECTION, EDGE_COLUMNS), "konect"),
    "csv": Format("edge_list", (".csv",), (IDS, EDGE_COLUMNS), "csv"),
    "tsv": Format("edge_list", (".tsv",), (IDS, EDGE_COLUMNS), "tsv"),
    "parquet": Format("parquet", (".parquet", ".pq"), (IDS, DIRECTION, EDGE_COLUMNS)),
    "mtx": Format("matrix_market", (".mtx", ".mm", ".mmio"), (ISOLATED, DIRECTION)),
    "metis": Format("metis", (".graph", ".metis"), (ISOLATED, DIRECTION)),
    "gr": Format("dimacs", (".gr",), (ISOLATED, DIRECTION)),
    "graphalytics": Format("graphalytics", (".e", ".v"), (IDS, ISOLATED, DIRECTION)),
    "npz": Format("npz", (".npz",), (IDS, ISOLATED, DIRECTION)),
    "adjacency": Format("adjacency", (".adjlist", ".adj")),
    "planetoid": Format("planetoid", ()),
    "linqs": Format("linqs", ()),
    "reddit": Format("reddit", ()),
    "chunked": Format("chunked", ()),
    "distdgl": Format("distdgl", ()),
}
_DATA_SETS = ("planetoid", "linqs", "reddit")
_DESCRIBED = {
    "chunked": rb'"(num_nodes_per_(type|chunk)|node_data)"\s*:',
    "distdgl": rb'"(node_map|part-0)"\s*:',
}
_DESCRIPTIONS = (*METADATA_NAMES, "dist_graph/metadata.json")
_LONGEST_DESCRIPTION = 1 << 26
SEVERAL_FILES = ("graphalytics", *_DATA_SETS, *_DESCRIBED)  # their modules have `files_of`
WRITABLE = [name for name in FORMATS if name not in ("adjacency", *_DATA_SETS, *_DESCRIBED)]

_BY_SUFFIX = {suffix: name for name, format_ in FORMATS.items() for suffix in format_.suffixes}
_BY_MAGIC = {b"\x89GMILL": "store", b"PAR1\x15": "parquet", b"PK\x03\x04": "npz", b"PK\x05\x06": "npz"}
_FOREIGN = {
    r"<[?!]|<(graphml|gexf|html)\b": "XML or HTML",
    r"\[\s*([\[{]|$)|\{\s*(\"|$)": "JSON",
    r"graph\s*\[|Creator \"": "GML",
    r"(strict )?(di)?graph\b.*\{": "DOT",
    r"\*(vertices|network)\b": "Pajek",
    r"version https://git-lfs": "a Git LFS pointer",
}


def _named(name: str, choices: Any) -> str:
    return one_of("format", _BY_SUFFIX.get(f".{name}".lower(), str(name).lower()), choices)


def folder_format(folder: Path) -> str | None:
    if FORMATS["parquet"].load().parts_in(folder):
        return described_format(folder) or "parquet"
    if found := _data_set_format(folder) or described_format(folder):
        return found
    # The metadata may be damaged, which its reader will explain.
    present = next((folder / name for name in _DESCRIPTIONS if (folder / name).is_file()), None)
    return None if present is None else "distdgl" if (present.parent / "part0").is_dir() else "chunked"


def described_format(path: Path) -> str | None:
    """The format of a graph that a JSON file describes, from that file or its folder."""
    files = [path / name for name in _DESCRIPTIONS] if path.is_dir() else [path]
    file = next((one for one in files if one.suffix.lower() == ".json" and one.is_file()), None)
    if file is None:
        return None
    with file.open("rb") as source:
        text = source.read(_LONGEST_DESCRIPTION).replace(b"\0", b"")  # UTF-16 too
    return next((name for name, keys in _DESCRIBED.items() if re.search(keys, text)), None)


def _data_set_format(path: Path) -> str | None:
    """The names come first, so that reading any other file imports neither module."""
    is_folder = path.is_dir()
    likely = {"planetoid": path.name.startswith("ind."), "linqs": split_suffixes(path)[0] == ".content"}
    candidates = (name for name in likely if is_folder or likely[name])
    return next((name for name in candidates if FORMATS[name].load().member_of(path)), None)


def input_format(path: Path, given: str | None, encoding: str | None) -> str:
    """What the content declares; failing that, what the name says; failing that, an edge list."""
    if given is not None:
        return _named(given, FORMATS)
    if path.is_dir():
        if (path / "partition.json").is_file() and (path / "part-0.gm").exists():  # its tables are no edges
            raise file_error(path, "this folder holds a partition; name one of its parts, such as part-0.gm")
        if found := folder_format(path):
            return found
        raise file_error(
            path,
            "this is a folder, and holds no Parquet parts or data set, nor a metadata.json; name a file",
        )
    if found := _data_set_format(path) or described_format(path):
        return found
    with open_source(path) as source:
        start = source.read(512)
    for magic, name in _BY_MAGIC.items():
        if start.startswith(magic):
            return name
    if start[257:262] == b"ustar":
        raise file_error(path, "this is a tar archive; unpack it, and name the graph file inside")
    by_suffix = _BY_SUFFIX.get(split_suffixes(path)[0], "edgelist")
    if by_suffix in ("store", "parquet", "npz"):
        return by_suffix
    lines: Iterator[str] = (
        line.text for line in itertools.islice(TextFile(path, encoding).lines(), 10_000) if line.text
    )
    first = next(lines, "")
    lines, leading = itertools.tee(lines)
    comments = itertools.takewhile(lambda text: text[:1] in "%#", itertools.chain([first], leading))
    if any(re.match(r"%+\s*MatrixMarket\b", text, re.IGNORECASE) for text in comments):
        return "mtx"
    problem = next((text for text in itertools.chain([first], lines) if text[:1] not in "cC"), "")
    if re.fullmatch(r"p\s+[a-z]+\s+\d+\s+\d+", problem, re.IGNORECASE):
        return "gr"
    for pattern, kind in _FOREIGN.items():
        if re.match(pattern, first, re.IGNORECASE):
            advice = "if it is a config of tables, run `graphmill build` on it, or " * (kind == "JSON")
            raise file_error(
                path, f"this looks like {kind}, which graphmill does not read; {advice}see --input-format"
            )
    return by_suffix


def output_format(path: Path, given: str | None) -> str:
    if given is not None:
        return _named(given, WRITABLE)
    name = _BY_SUFFIX.get(split_suffixes(path)[0])
    if name is None or name not in WRITABLE:
        suffixes = ", ".join(FORMATS[name].suffixes[0] for name in WRITABLE)
        raise OutputError(
            f"{path}: its name gives no format; end it in one of {suffixes}, or pass --output-format"
        )
    return name

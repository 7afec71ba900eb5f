"""The formats: their names, suffixes and abilities, and how a file's format is recognised."""

import importlib
import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import OutputError, file_error
from ..runtime.checks import one_of
from ..wording import option
from .chunked.names import METADATA_NAMES
from .compression import open_source, split_suffixes
from .streams import STDOUT, is_stream, refuse_terminal
from .tables.blocks import TextFile
from .tables.folders import parts_in


@dataclass(frozen=True)
class Format:
    """A writer's module may have `can_hold(edge_column)`, and `losses(graph)` for whatever else it cannot."""

    module: str
    suffixes: tuple[str, ...]
    style: str | None = None  # of an edge list
    is_numbered: bool = False  # its vertices are 1..n

    def load(self) -> Any:
        return importlib.import_module(f"{__package__}.formats.{self.module}")

    def writer(self) -> Any:
        return importlib.import_module(f"{__package__}.formats.edge_writing") if self.style else self.load()


_SNAP_SUFFIXES = (".txt", ".el", ".wel", ".edges", ".edgelist", ".snap")
FORMATS = {
    "store": Format("store", (".gm",)),
    "edgelist": Format("edge_list", _SNAP_SUFFIXES, "edgelist"),
    "konect": Format("edge_list", (".konect",), "konect"),
    "csv": Format("edge_list", (".csv",), "csv"),
    "tsv": Format("edge_list", (".tsv",), "tsv"),
    "parquet": Format("parquet", (".parquet", ".pq")),
    "mtx": Format("matrix_market", (".mtx", ".mm", ".mmio"), is_numbered=True),
    "metis": Format("metis", (".graph", ".metis"), is_numbered=True),
    "gr": Format("dimacs", (".gr",), is_numbered=True),
    "graphalytics": Format("graphalytics", (".e", ".v")),
    "npz": Format("npz", (".npz",)),
    "matrix": Format("dense", ()),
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
WRITABLE = [name for name in FORMATS if name not in ("adjacency", "matrix", *_DATA_SETS, *_DESCRIBED)]

_BY_SUFFIX = {suffix: name for name, format_ in FORMATS.items() for suffix in format_.suffixes}
_BY_MAGIC = {b"\x89GMILL": "store", b"PAR1\x15": "parquet", b"PK\x03\x04": "npz", b"PK\x05\x06": "npz"}
_FOREIGN = {
    r"<[?!]|<(graphml|gexf|html)\b": "XML or HTML",
    r"\[\s*([\[{]|$)|\{\s*([\"']|$)": "JSON",
    r"graph\s*\[|Creator \"": "GML",
    r"(strict )?(di)?graph\b.*\{": "DOT",
    r"\*(vertices|network)\b": "Pajek",
    r"version https://git-lfs": "a Git LFS pointer",
}


def _named(name: str, choices: Any) -> str:
    return one_of("format", _BY_SUFFIX.get(f".{name}".lower(), str(name).lower()), choices)


def folder_format(folder: Path) -> str | None:
    if any(
        file.is_file() for suffix in FORMATS["parquet"].suffixes for file in folder.glob(f"[!._]*{suffix}")
    ):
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
        parts = parts_in(path)
        names = {re.sub(r"^part-.*|[-_]?\d+", "", part.name) for part in parts}
        name = input_format(max(parts[:100], key=lambda part: part.stat().st_size), None, encoding)
        if name == "parquet" or (FORMATS[name].style and len(names) == 1):
            return name
        raise file_error(path, "this is a folder, but not the parts of one table nor a data set; name a file")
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
    lines = (line for line in TextFile(path, encoding).lines() if line.raw.strip())
    top = list(itertools.islice(lines, 3))
    if all(line.text[:1] in "%#" for line in top):
        top += itertools.islice(lines, 200)
    first = top[0].text if top else ""
    comments = itertools.takewhile(lambda text: text[:1] in "%#", (line.text for line in top))
    if any(re.match(r"%+\s*MatrixMarket\b", text, re.IGNORECASE) for text in comments):
        return "mtx"
    problem = next((line.text for line in itertools.chain(top, lines) if line.text[:1] not in "cC"), "")
    if re.fullmatch(r"p\s+[a-z]+\s+\d+\s+\d+", problem, re.IGNORECASE):
        return "gr"
    for pattern, kind in _FOREIGN.items():
        if re.match(pattern, first, re.IGNORECASE):
            advice = "; if it is a config of tables, run `graphmill build` on it" if kind == "JSON" else ""
            raise file_error(path, f"this looks like {kind}, which graphmill does not read{advice}")
    if by_suffix == "edgelist" and any(re.fullmatch(r"# GMT .* \d{4}", line.text) for line in top[:3]):
        return "adjacency"  # NetworkX stamps only those
    return by_suffix


def output_format(path: Path, given: str | None) -> str:
    by_name = "csv" if path == STDOUT else _BY_SUFFIX.get(split_suffixes(path)[0])
    name = by_name if given is None else _named(given, WRITABLE)
    if name is None or name not in WRITABLE:
        suffixes = ", ".join(FORMATS[name].suffixes[0] for name in WRITABLE)
        cure = option("format", "csv", flag="--output-format")
        raise OutputError(
            f"{path}: its name gives no format; end it in one of {suffixes}, or name one, as in {cure}"
        )
    if name in SEVERAL_FILES and is_stream(path):
        raise OutputError(f"{path}: the format {name} is several files; give them a name, such as graph.e")
    if name in _BY_MAGIC.values():
        refuse_terminal(path, f"the format {name}")
    return name

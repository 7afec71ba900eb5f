"""GSProcessing's own config format."""

import json
import math
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from ..plan import Format, Task
from .checking import AS_LIST, Model, Name, Names, Number, SomeNames, suggestion
from .options import OPTIONS, Separator, distinct


def _type_name(name: str) -> str:
    if ":" in name:
        raise ValueError(f'"{name}" holds a colon, which separates the parts of an edge type')
    return name


def _field_separator(text: str) -> str:
    return _quote("\t" if text in ("\\t", "tab") else text)


def _quote(text: str) -> str:
    if len(text) > 1 or not text.isascii() or text in ("\r", "\n", "\0"):
        raise ValueError(f"should be one ASCII character other than a line break, not {json.dumps(text)}")
    return text


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f'unknown encoding "{name}"; try "utf-8", "cp1252" or "utf-16"') from None
    return name


def one_of(known: Iterable[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            hint = suggestion(name, known) or f"; choose from {', '.join(known)}"
            raise ValueError(f"unknown transformation {json.dumps(name, ensure_ascii=False)}{hint}")
        return name

    return AfterValidator(check)


TypeName = Annotated[Name, AfterValidator(_type_name)]
Share = Annotated[Number, Field(ge=0, le=1)]
MaskNames = Annotated[list[Name], Field(min_length=3, max_length=3), AfterValidator(distinct)]


class Dialect(Model):
    separator: Annotated[Name, AfterValidator(_field_separator)] | None = None
    column_names: Annotated[list[Name], Field(min_length=1), AfterValidator(distinct)] | None = None
    null_values: Annotated[list[str], AS_LIST] = Field(default_factory=list)
    quote: Annotated[str, AfterValidator(_quote)] = '"'
    encoding: Annotated[Name, AfterValidator(_encoding)] | None = None
    skip_rows: Annotated[int, Field(ge=0, lt=2**31, strict=True)] = 0
    decimal_commas: Annotated[list[Name], AS_LIST] = Field(default_factory=list)


class Data(Dialect):
    format: Format
    files: SomeNames


class Transformation(Model):
    name: Annotated[str, one_of(OPTIONS)]
    kwargs: dict[str, Any] | None = None


class Feature(Model):
    column: SomeNames
    name: Name | None = None
    transformation: Transformation | None = None
    data: Data | None = None
    # These two are in a config that a build wrote.
    dim: Any = None
    precomputed_transformation: Any = None


class SplitRate(Model):
    train: Share
    val: Share
    test: Share
    unused: Share = 0.0

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if abs((total := math.fsum([self.train, self.val, self.test, self.unused])) - 1) > 1e-9:
            cure = '; give the rest as "unused"' if total < 1 else ""
            raise ValueError(f"the three shares should add up to 1, not {total:.10g}{cure}")
        return self


class SplitFiles(Model):
    train: Names
    valid: Names
    test: Names
    column: Annotated[Names, AfterValidator(distinct)] = Field(default_factory=list)


class Label(Model):
    type: Task
    column: str | None = None
    split_rate: SplitRate | None = None
    custom_split_filenames: SplitFiles | None = None
    separator: Separator | None = None
    mask_field_names: MaskNames | None = None
    keep_numbers: StrictBool = False


class Entry(Model):
    data: Data
    features: list[Feature] | None = None
    labels: list[Label] | None = None


class Node(Entry):
    type: TypeName
    column: Name | None  # null where rows are matched by position
    adds_nodes: StrictBool = False


class End(Model):
    column: Name | None
    type: TypeName
    optional: StrictBool = False
    adds_nodes: StrictBool = False


class Relation(Model):
    type: TypeName
    column: TypeName | None = None


class Edge(Entry):
    source: End
    dest: End
    relation: Relation


class Graph(Model):
    nodes: list[Node] | None = None
    edges: list[Edge]
    is_homogeneous: Any = None
    add_reverse_edges: bool | None = None
    drop_bad_rows: StrictBool = False


class Config(Model):
    version: Any = None
    graph: Graph
    drop_bad_rows: StrictBool = False

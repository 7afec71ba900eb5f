"""Running a plan on an engine: read, number, join and fit every table, so that only writing is left."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from ..runtime.phases import notice, phase
from .bad_data import Findings
from .edges import DST, SRC, edge_rows, with_flipped_copies
from .engine import Engine, Table
from .layout import Folders
from .nodes import KEY, NODE, Nodes, inferred_nodes, joined_to, listed_nodes
from .parts import Dataset
from .plan import Plan
from .plan import Table as PlannedTable
from .rows import Rows, Surroundings
from .sources import Opened, Sources, value_columns
from .transforms.fitting import fit
from .transforms.interface import Fitted

Writable = tuple[Table, list[Dataset]]


@dataclass(frozen=True)
class Choices:
    reverse_edges: bool
    keep_first: bool
    seed: int


class Assembly:
    def __init__(
        self, plan: Plan, sources: Sources, engine: Engine, findings: Findings, choices: Choices
    ) -> None:
        self._plan, self._sources, self._engine = plan, sources, engine
        self._findings, self._choices, self._folders = findings, choices, Folders(plan)
        self.nodes: dict[str, Nodes] = {}
        self.edge_counts: dict[str, int] = {}
        self.fitted: list[Fitted] = []
        self.writables: list[Writable] = []

    def run(self) -> None:
        self.writables += self._listed_nodes()
        with phase("read"):
            scans = [[(one, one.scan(self._engine)) for one in opened] for opened in self._sources.edges]
        self.writables += self._inferred_nodes(scans)
        self.writables += self._edges(scans)

    def _listed_nodes(self) -> Iterator[Writable]:
        findings, keep_first = self._findings, self._choices.keep_first
        for planned, opened in zip(self._plan.nodes, self._sources.nodes, strict=True):
            name = planned.type
            with phase("read"):
                table = opened.scan(self._engine)
            with phase("number nodes"):
                if name in self.nodes:
                    values, mapping = value_columns(planned), []
                    table = joined_to(self.nodes[name], name, opened, table, values, findings, keep_first)
                else:
                    self.nodes[name] = listed_nodes(name, opened, table, findings, keep_first)
                    table, mapping = self.nodes[name].table, [self._mapping(name)]
            yield self._with_data(planned, table, table.rows, mapping)

    def _inferred_nodes(self, scans: list[list[tuple[Opened, Table]]]) -> Iterator[Writable]:
        for name in self._plan.node_types:
            if name not in self.nodes:
                ends = [
                    (opened, table, raw)
                    for planned, tables in zip(self._plan.edges, scans, strict=True)
                    for opened, table in tables
                    for raw, end in zip(opened.ids, (planned.src_type, planned.dst_type), strict=True)
                    if end == name
                ]
                with phase("number nodes"):
                    self.nodes[name] = inferred_nodes(name, ends, self._findings)
                yield self.nodes[name].table, [self._mapping(name)]

    def _edges(self, scans: list[list[tuple[Opened, Table]]]) -> Iterator[Writable]:
        for planned, tables in zip(self._plan.edges, scans, strict=True):
            with phase("join"):
                table = edge_rows(planned, tables, self.nodes, self._findings)
            forward = table.rows
            ends = {planned.type: {"src_int_id": SRC, "dst_int_id": DST}}
            if self._choices.reverse_edges and self._plan.homogeneous:
                table = with_flipped_copies(table)
            elif self._choices.reverse_edges:  # readers go by position, so the names stay with the values
                ends[planned.reverse_type] = {"dst_int_id": DST, "src_int_id": SRC}
            self.edge_counts |= dict.fromkeys(ends, table.rows)
            datasets = [Dataset.copying(self._folders.edges[name], one) for name, one in ends.items()]
            yield self._with_data(planned, table, forward, datasets)

    def _mapping(self, name: str) -> Dataset:
        return Dataset.copying(
            self._folders.mappings[name], {"orig": KEY, "new": NODE}, self.nodes[name].id_type
        )

    def _with_data(self, planned: PlannedTable, table: Table, forward: int, ids: list[Dataset]) -> Writable:
        if not planned.features and not planned.labels:
            self.fitted.append(Fitted(planned))
            return table, ids
        around = Surroundings(self._engine, self._sources, self.nodes, self._findings)
        with phase("fit"):
            rows = Rows(planned, table, forward, around)
            fitted = fit(planned, rows, self._choices.seed)
            for problem in fitted.problems:
                rows.report(problem)
        for message in fitted.notices:
            notice(message)
        self.fitted.append(fitted)
        datasets = list(ids)
        for output in fitted.outputs:
            folder = self._folders.data[planned.type, output.name]
            inputs, values = rows.bound(output.inputs, output.apply)
            schema = pa.schema([(output.column, output.type)])
            datasets.append(Dataset(folder, schema, inputs, [values], output.width, output.flat))
        return rows.table, datasets

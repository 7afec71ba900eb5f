"""Running a plan on an engine: read, number, join and fit every table, so that only writing is left."""

from collections.abc import Iterator

import pyarrow as pa

from ..runtime.phases import notice, phase
from .bad_data import Findings
from .by_position import INPUT_ROW, beside
from .edges import DST, GIVEN_ENDS, SRC, edge_rows, with_flipped_copies, with_hashes
from .engine import Engine, Table
from .keys import with_only
from .layout import Folders
from .nodes import KEY, NODE, End, Nodes, Scan, joined_to, listed_nodes, pooled_nodes
from .parts import Dataset
from .plan import Plan, PlannedTable, RateSplit
from .rows import Rows, Surroundings
from .sources import Opened, Sources
from .transforms.fitting import fit
from .transforms.interface import Fitted

Writable = tuple[Table, list[Dataset]]


class Assembly:
    def __init__(
        self, plan: Plan, sources: Sources, engine: Engine, findings: Findings, *, keep_first: bool, seed: int
    ) -> None:
        self._plan, self._sources, self._engine = plan, sources, engine
        self._findings, self._folders = findings, Folders(plan)
        self._keep_first, self._seed = keep_first, seed
        self.nodes: dict[str, Nodes] = {}
        self.edge_counts: dict[str, int] = {}
        self.fitted: list[Fitted] = []
        self.writables: list[Writable] = []

    def run(self) -> None:
        listed: dict[str, list[Scan]] = {name: [] for name in self._plan.node_types}
        with phase("read"):
            for planned, opened in zip(self._plan.nodes, self._sources.nodes, strict=True):
                listed[planned.type].append((planned, opened, opened.scan(self._engine)))
            edges = [[(one, one.scan(self._engine)) for one in opened] for opened in self._sources.edges]
        for name, scans in listed.items():
            ends = self._ends_that_add(name, edges, is_listed=bool(scans))
            self.writables += self._nodes(name, scans, ends)
        self.writables += self._edges(edges)

    def _ends_that_add(
        self, name: str, edges: list[list[tuple[Opened, Table]]], *, is_listed: bool
    ) -> list[End]:
        return [
            (opened, table, raw)
            for planned, tables in zip(self._plan.edges, edges, strict=True)
            for source, (opened, table) in zip(planned.sources, tables, strict=True)
            for raw, end, adds in zip(
                opened.ids, (planned.src_type, planned.dst_type), source.adds_nodes, strict=False
            )
            if end == name and (adds or not is_listed)
        ]

    def _nodes(self, name: str, scans: list[Scan], ends: list[End]) -> Iterator[Writable]:
        listing = scans[:1] + [scan for scan in scans[1:] if scan[0].adds_nodes]
        if ends or len(listing) > 1:
            with phase("number nodes"):
                ids = [(opened, table, "raw0") for _, opened, table in listing]
                nodes = self.nodes[name] = pooled_nodes(name, ids, ends, self._findings)
            yield nodes.table, [self._mapping(name)]
            further = scans
        else:
            with phase("number nodes"):
                nodes = self.nodes[name] = listed_nodes(*scans[0], self._findings, self._keep_first)
            yield self._with_data(scans[0][0], nodes.table, nodes.table.rows, [self._mapping(name)])
            further = scans[1:]
        for scan in further:
            with phase("number nodes"):
                if scan[0].id_columns:
                    table = joined_to(nodes, *scan, self._findings, self._keep_first)
                else:
                    owners = with_only(nodes.table, NODE, INPUT_ROW)
                    table = beside(owners, scans[0][2].rows, *scan, self._findings)
            yield self._with_data(scan[0], table, table.rows, [])

    def _edges(self, scans: list[list[tuple[Opened, Table]]]) -> Iterator[Writable]:
        known: dict[str, tuple[Table, int, int]] = {}  # by type: its edges, the rows read, and `forward`
        for planned, tables in zip(self._plan.edges, scans, strict=True):
            if not planned.has_ends:
                table, rows_read, forward = known[planned.type]
                owners = with_only(table, SRC, DST, *GIVEN_ENDS, INPUT_ROW)
                with phase("join"):
                    table = beside(owners, rows_read, planned, *tables[0], self._findings)
                yield self._with_data(planned, table, forward, [])
                continue
            with phase("join"):
                table = edge_rows(planned, tables, self.nodes, self._findings)
            forward = table.rows
            ends = {planned.type: {"src_int_id": SRC, "dst_int_id": DST}}
            if self._plan.reverse_edges and self._plan.homogeneous:
                if any(isinstance(label.split, RateSplit) for label in planned.labels):
                    with phase("fit"):  # now, so that the copies need no look-up of their own
                        table = with_hashes(table, planned, self.nodes)
                table = with_flipped_copies(table)
            elif self._plan.reverse_edges:  # readers go by position, so the names stay with the values
                ends[planned.reverse_type] = {"dst_int_id": DST, "src_int_id": SRC}
            known[planned.type] = table, tables[0][1].rows, forward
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
            fitted = fit(planned, rows, self._seed, as_gs_processing=self._plan.as_gs_processing)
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
            is_mask = output.role == "mask"
            datasets.append(Dataset(folder, schema, inputs, [values], output.width, output.flat, is_mask))
        return rows.table, datasets

"""The folder of each dataset, relative to the output prefix.

The names are GSProcessing's wherever those are safe and distinct. Readers follow metadata.json.
"""

import hashlib
import re

from ..io.chunked.names import RAW_IDS
from .plan import EdgeTable, Plan, PlannedTable

_UNSAFE = re.compile(r"""[\x00-\x1f\x7f/\\:*?"<>|%#\[\]{}]|^\.|[. ]$""")
_LONGEST = 200  # bytes; file systems stop at 255


class Folders:
    def __init__(self, plan: Plan) -> None:
        self._taken: set[str] = set()
        self.mappings = {name: self._claim(RAW_IDS, name) for name in plan.node_types}
        edge_types = [table.type for table in plan.edges] + [table.reverse_type for table in plan.edges]
        self.edges = {
            name: self._claim("edges", name.replace(":", "_")) for name in dict.fromkeys(edge_types)
        }
        self.data: dict[tuple[str, str], str] = {}
        for table in plan.tables:
            self._claim_data(table)

    def _claim_data(self, table: PlannedTable) -> None:
        parent = "edge_data" if isinstance(table, EdgeTable) else "node_data"
        stems = {name: name for feature in table.features for name in feature.names}
        for label in table.labels:
            if label.column:
                suffix = table.relation if isinstance(table, EdgeTable) else label.column
                stems[label.column] = f"label-{suffix}"
            stems.update({mask: mask for mask in label.masks})
        for name, stem in stems.items():
            self.data[table.type, name] = self._claim(parent, f"{table.type.replace(':', '_')}-{stem}")

    def _claim(self, parent: str, name: str) -> str:
        safe = _UNSAFE.sub("_", name)
        if len(encoded := safe.encode()) > _LONGEST:
            digest = hashlib.sha256(encoded).hexdigest()[:8]
            safe = f"{encoded[:_LONGEST].decode(errors='ignore')}-{digest}"
        folder, copy = f"{parent}/{safe}", 1
        # Some file systems ignore letter case.
        while folder.casefold() in self._taken:
            copy += 1
            folder = f"{parent}/{safe}-{copy}"
        self._taken.add(folder.casefold())
        return f"{folder}/parquet"

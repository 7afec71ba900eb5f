"""Taking rows by number from segments. Long vectors go this way, since DuckDB's join spills them badly."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from .segments import Segment

_BATCH_BYTES = 1 << 24
_MOST_ROWS = 1 << 18


class Gatherer:
    def __init__(self, segments: Sequence[Segment], schema: pa.Schema) -> None:
        self._segments, self._schema = segments, schema
        self._starts = np.cumsum([0, *(segment.rows for segment in segments)])
        size = sum(segment.load(schema.names).nbytes for segment in segments)
        self.batch_rows = (
            min(_MOST_ROWS, _BATCH_BYTES * int(self._starts[-1]) // size + 1) if size else _MOST_ROWS
        )

    def take(self, rows: pa.Array) -> pa.RecordBatch:
        """A null gives a row of nulls. One segment is mapped at a time."""
        wanted, places = np.unique(rows.fill_null(-1).to_numpy(), return_inverse=True)
        bounds = np.searchsorted(wanted, self._starts)
        found = [pa.RecordBatch.from_pylist([{}] * int(bounds[0]), self._schema)]
        for index in np.flatnonzero(np.diff(bounds)).tolist():
            own = wanted[bounds[index] : bounds[index + 1]] - self._starts[index]
            found.append(self._segments[index].load(self._schema.names).take(own))
        return pa.Table.from_batches(found).take(places).combine_chunks().to_batches()[0]

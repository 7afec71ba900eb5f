"""`edge_dst_hard_negative`: lists of raw destination ids to integer ids, padded with -1."""

from functools import partial

import numpy as np
import pyarrow as pa

from ..plan import EdgeTable, Feature
from . import values
from .passes import FitJob, Fitter, Pass
from .summaries import Span, Tally
from .vocabulary import Tokens


def fit(job: FitJob, feature: Feature) -> Fitter[None]:
    assert isinstance(job.table, EdgeTable)
    item = job.kind.value_type if pa.types.is_list(job.kind) else job.kind
    if item != pa.string() and not pa.types.is_integer(item):
        raise job.error(f"holds {job.kind}, but should hold node ids")
    tokens, found = Tokens(job.column, feature.options["separator"]), job.scratch("negatives")
    job.rows.add_node_ids(found, [job.column], partial(_raw_ids, tokens), job.table.dst_type)
    lengths, ids, unknown = yield Pass(
        (job.column, found), partial(_summarise, tokens, found, job.rows.forward)
    )
    cause = f"[list|lists] of hard negatives [names|name] unknown {job.table.dst_type} ids"
    job.report(unknown, cause, loss="item")
    width, dtype = int(max(lengths.high, 1)), "int32" if ids.high < 2**31 else "int64"
    padded = partial(_padded, found, width, dtype)
    job.write(feature.name, pa.list_(pa.type_for_alias(dtype)), padded, width=width, inputs=(found,))


def _raw_ids(tokens: Tokens, batch: pa.RecordBatch) -> pa.Array:
    rows, items = tokens.read(batch)
    return values.kept_items(rows, items, values.flags(items.is_valid()))


def _summarise(tokens: Tokens, found: str, forward: int, batch: pa.RecordBatch) -> tuple[Span, Span, Tally]:
    known = batch[found]
    lost = values.lengths(known) < values.lengths(_raw_ids(tokens, batch))
    return (
        Span.of(values.lengths(tokens.read(batch)[0]).astype(np.float64)),
        Span.of(known.flatten().to_numpy().astype(np.float64)),
        Tally.of(batch, tokens.column, lost, forward),
    )


def _padded(found: str, width: int, dtype: str, batch: pa.RecordBatch) -> pa.Array:
    known = batch[found]
    matrix = np.full((len(known), width), -1, dtype)
    matrix[values.owners(known), values.places(known)] = known.flatten().to_numpy()
    return values.vectors(matrix)

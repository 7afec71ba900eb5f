"""Joins in which a table's rows stay where they are, so its order and its wide columns are never disturbed.

Each chunk sends its distinct keys to buckets by hash, and the buckets send back what they know of them. A
hub's id is sent once for each chunk, however many edges name it, so no bucket is overloaded.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from . import chunks
from .chunks import ROW
from .cluster import Distributed
from .exchange import Inbox, Letters, delivered, only, sent, starts

_QUESTIONS, _FACTS = 0, 1
_ASKER = "_asker"


def lookup(table: Distributed, other: Distributed, on: dict[str, str], bring: dict[str, str]) -> Any:
    if len(other.sizes) == 1:  # each task fetches that chunk from the executor that has it
        pairs = table.rdd.cartesian(other.rdd)
    else:
        pairs = table.rdd.zip(_rows_wanted(table, other, on))
    return pairs.map(lambda pair: chunks.looked_up(pair[0], pair[1], on, bring))


def _rows_wanted(table: Distributed, other: Distributed, on: dict[str, str]) -> Any:
    """For each chunk of `table`, the rows of `other` whose keys it has."""
    keys, schema = list(on.values()), other.schema
    asked_schema = pa.schema([*map(schema.field, keys), pa.field(_ASKER, pa.int32())])
    buckets = table.cluster.tasks(table.load(list(on)) + other.load())

    def ask(index: int, own: Iterator[pa.Table]) -> Letters:
        wanted = chunks.distinct_keys(only(own), on)
        wanted = wanted.append_column(_ASKER, pa.array(np.full(wanted.num_rows, index, np.int32)))
        return chunks.by_hash(wanted, keys, buckets)

    def tell(_: int, own: Iterator[pa.Table]) -> Letters:
        return chunks.by_hash(chunks.without_nulls(only(own), keys), keys, buckets)

    def answer(_: int, inbox: Inbox) -> Letters:
        asked, known = inbox.table(asked_schema, _QUESTIONS), inbox.table(schema, _FACTS)
        found = pa.table({ROW: chunks.matches(asked.select(keys), known), _ASKER: asked[_ASKER]}).drop_null()
        askers = chunks.split(found, found[_ASKER].to_numpy())
        return ((asker, known.take(rows[ROW])) for asker, rows in askers)

    answers = delivered([sent(table.rdd, ask, _QUESTIONS), sent(other.rdd, tell, _FACTS)], buckets, answer)
    return _returned(answers, table, schema)


def first_of_each(table: Distributed, key: str, name: str) -> Any:
    first = starts(table.sizes)
    schema = pa.schema([table.schema.field(key), pa.field(ROW, pa.int64())])
    buckets = table.cluster.tasks(table.load([key]))

    def candidates(index: int, chunk: pa.Table) -> pa.Table:
        return chunks.reduced(chunks.numbered(chunk.select([key]), ROW, first[index]), "min")

    def winners(_: int, inbox: Inbox) -> Letters:
        rows = chunks.reduced(inbox.table(schema), "min")[ROW].to_numpy()
        owners = np.searchsorted(first, rows, side="right") - 1
        return chunks.split(pa.table({ROW: rows - np.asarray(first)[owners]}), owners)

    if len(table.sizes) == 1:
        pairs = table.rdd.map(lambda chunk: (chunk, candidates(0, chunk)))
    else:
        mail = sent(
            table.rdd, lambda index, own: chunks.by_hash(candidates(index, only(own)), [key], buckets)
        )
        pairs = table.rdd.zip(_returned(delivered([mail], buckets, winners), table, schema.remove(0)))
    return pairs.map(lambda pair: chunks.marked(pair[0], name, pair[1][ROW].to_numpy()))


def _returned(answers: Any, table: Distributed, schema: pa.Schema) -> Any:
    """Each bucket's letters, gathered into one record for each chunk of `table`."""
    mail = sent(answers, lambda _, own: only(own))
    return delivered([mail], len(table.sizes), lambda _, inbox: inbox.table(schema))

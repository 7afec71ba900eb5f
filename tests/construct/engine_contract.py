"""What every engine must do, against plain Python. Subclass `EngineContract` beside a fixture `engine`."""

import collections
import functools
import itertools
import operator
import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from graphmill.construct.engine import cut
from graphmill.errors import InputError

SCHEMA = pa.schema(
    [("text", pa.string()), ("whole", pa.int64()), ("real", pa.float32()), ("items", pa.list_(pa.string()))]
)
WORDS = ["", "a", "A", "a ", "007", "7", "é", "z", "\uffff", "\U0001f600", "a\0b", "'; --", "long " * 9]


def random_rows(seed, count=60):
    draw = random.Random(seed)

    def maybe(value):
        return None if draw.random() < 0.15 else value

    return [
        {
            "text": maybe(draw.choice(WORDS)),
            "whole": maybe(draw.choice([-(2**63), -1, 0, 1, 2**53 + 1, 2**63 - 1])),
            "real": maybe(draw.randrange(8) / 4),
            "items": maybe([maybe(draw.choice(WORDS)) for _ in range(draw.randrange(4))]),
        }
        for _ in range(count)
    ]


def scanned(engine, rows, schema=SCHEMA):
    """In uneven pieces and blocks, some of them empty."""
    edges = [0, 0, *sorted(random.Random(len(rows)).choices(range(len(rows) + 1), k=6)), len(rows)]
    blocks = [
        lambda some=rows[start:stop]: pa.RecordBatch.from_pylist(some, schema)
        for start, stop in itertools.pairwise(edges)
    ]
    return engine.scan([functools.partial(iter, blocks[start : start + 3]) for start in (0, 3, 6)], schema)


def rows_of(table, parts=3):
    def read(part, batches):
        batches = list(batches)
        assert all(batch.num_rows and batch.schema == schema for batch in batches)
        return part, [row for batch in batches for row in batch.to_pylist()]

    schema = table.schema
    found = table.each_part(parts, schema.names, read)
    assert [(part, len(rows)) for part, rows in found] == [
        (part, part.rows) for part in cut(table.rows, parts)
    ]
    return [row for _, rows in found for row in rows]


@pytest.mark.parametrize("count", [0, 60])
class EngineContract:
    def test_row_by_row_operations(self, engine, count):
        rows = random_rows(0, count)
        table = scanned(engine, rows).number("before").drop_nulls(["text", "real"]).number("after")
        added = pa.schema([("length", pa.int32())])
        table = table.derive(
            ["text"], lambda batch: pa.record_batch([pc.utf8_length(batch[0])], schema=added), added
        )
        table = table.select({"one": "before", "again": "before", "after": "after", "length": "length"})
        kept = [n for n, row in enumerate(rows) if row["text"] is not None and row["real"] is not None]
        expected = [
            {"one": n, "again": n, "after": after, "length": len(rows[n]["text"])}
            for after, n in enumerate(kept)
        ]
        assert rows_of(table.followed_by(table), parts=7) == expected * 2

    @pytest.mark.parametrize("key", ["text", "whole"])
    def test_sorting_is_stable_and_repeats_are_found(self, engine, count, key):
        rows = [row for row in random_rows(1, count) if row[key] is not None]
        table = scanned(engine, rows)
        assert rows_of(table.sort(key)) == sorted(rows, key=operator.itemgetter(key))
        keys = [row[key] for row in rows]
        firsts = [row["first"] for row in rows_of(table.first_of_each(key, "first"))]
        assert firsts == [keys.index(one) == n or None for n, one in enumerate(keys)]

    def test_sums_and_folds(self, engine, count):
        def ones(batch):
            batch = batch.drop_null()
            return batch.append_column("n", pa.repeat(1, batch.num_rows))

        rows = random_rows(2, count)
        table = scanned(engine, rows)
        schema = pa.schema([SCHEMA.field("text"), SCHEMA.field("whole"), ("n", pa.int64())])
        found = sorted(tuple(row.values()) for row in rows_of(table.sum_by(["text", "whole"], ones, schema)))
        counts = collections.Counter((row["text"], row["whole"]) for row in rows)
        assert found == sorted((*key, n) for key, n in counts.items() if None not in key)
        assert table.fold(["real"], len, operator.add) == (count or None)

    @pytest.mark.parametrize("keys", [["text"], ["whole", "text"]])
    @pytest.mark.parametrize("brought", [["whole"], ["real", "text"], ["real", "items"]])
    def test_lookup(self, engine, count, keys, brought):
        def key(row):
            return tuple(row[name] for name in keys)

        rows = random_rows(3, count)
        index = {key(row): row for row in random_rows(4, 14) if None not in key(row)}
        bring = {f"their_{name}": name for name in brought}
        table = scanned(engine, rows).lookup(
            scanned(engine, list(index.values())), {one: one for one in keys}, bring
        )
        assert rows_of(table) == [
            row | {new: index.get(key(row), {}).get(old) for new, old in bring.items()} for row in rows
        ]

    def test_gather(self, engine, count):
        positions = [row * 7 % 5 for row in range(count)]
        table = scanned(engine, [{"whole": position} for position in positions])
        other = scanned(engine, [{"whole": -row} for row in range(5)])
        found = rows_of(table.gather(other, "whole", "found", "whole"))
        assert [-row["found"] for row in found] == positions

    def test_lookup_of_lists(self, engine, count):
        rows, known = random_rows(5, count), WORDS[::2]
        index = scanned(engine, [{"text": word} for word in known]).number("n")
        found = rows_of(scanned(engine, rows).lookup(index, {"items": "text"}, {"found": "n"}))
        assert [row["found"] for row in found] == [
            row["items"] and [known.index(item) if item in known else None for item in row["items"]]
            for row in rows
        ]

    def test_an_error_arrives_as_it_was_raised(self, engine, count):
        def refuse(batch):
            raise InputError("no good")

        table = scanned(engine, random_rows(6, count + 1))
        with pytest.raises(InputError, match=r"^no good$"):
            rows_of(table.sum_by(["text"], refuse, pa.schema([("key", pa.string()), ("n", pa.int64())])))

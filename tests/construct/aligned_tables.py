"""Random tables in which every feature, label and mask can be worked out from its row's id."""

import csv
import io
import random
from collections import Counter
from statistics import NormalDist

import pyarrow as pa
import pytest
from construct.built_graph import MASKS, csv_data, edge_entry, feature, node_entry, parquet_data, write_inputs

_SPLITS = ("train", "valid", "test")
_DRAWN = ["drawn_train", "drawn_val", "drawn_test"]
_SPELLINGS = ["u{}", "{:05}", 'say "{}"', "é, {}", "two\nlines {}"]
_FEATURES = [
    feature("code", out_dtype="float64"),
    feature("code", "numerical", "scaled", normalizer="min-max"),
    feature("code", "numerical", "share", normalizer="standard"),
    feature("code", "numerical", "gauss", normalizer="rank-gauss"),
    feature("vector", separator="|"),
    feature("kind", "categorical"),
]


def _columns(code):
    """Every eleventh row has no class, and so is in no drawn split."""
    return {
        "code": float(code),
        "vector": f"{code}|{-code}",
        "kind": f"k{code % 5}",
        "target": code + 0.5,
        "class": f"c{code % 3}" if code % 11 else None,
    }


def _by_count(values):
    counts = Counter(filter(None, values))
    return sorted(counts, key=lambda value: (-counts[value], value))


class AlignedTables:
    """Users buy items, which have no table. If `homogeneous`, users know users, and edges are doubled."""

    def __init__(self, folder, seed, homogeneous=False, users=60, edges=150):
        self._random = draw = random.Random(seed)
        self.folder, self._files, self._homogeneous = folder, {}, homogeneous
        self._is_csv = seed % 2 == 0
        spell = draw.choice(_SPELLINGS).format if self._is_csv or seed % 4 == 1 else lambda code: code << 40
        self.users = {spell(code): code for code in draw.sample(range(1, 5 * users), users)}
        ids, strangers = list(self.users), [spell(5 * users + one) for one in range(3)]
        targets = ids if homogeneous else [f"item{one}" for one in range(users // 3)]
        sources = [*ids, *[ids[0]] * (users // 2), *strangers, None]  # a hub, and some that are dropped
        self._edges = [
            (draw.choice(sources), draw.choice([*targets, None]), code)
            for code in draw.sample(range(1, 5 * edges), edges)
        ]
        self.kept = [edge for edge in self._edges if edge[0] in self.users and edge[1] is not None]
        self._pairs = {pair: draw.randrange(4) for pair in dict.fromkeys(edge[:2] for edge in self.kept)}

        user_rows = [{"id": user, **_columns(code)} for user, code in self.users.items()]
        edge_rows = [{"src": src, "dst": dst, **_columns(code)} for src, dst, code in self._edges]
        later = [{"id": user, "later": 2.0 * code} for user, code in self.users.items()]
        draw.shuffle(later)
        user_labels = self._labels("users", ["id"], {(user,): code % 4 for user, code in self.users.items()})
        nodes = [
            node_entry("user", self._data("users", user_rows), features=_FEATURES, labels=user_labels),
            node_entry("user", self._data("later", later), features=[feature("later")]),
        ]
        edge = edge_entry(
            "user:knows:user" if homogeneous else "user:buys:item",
            self._data("edges", edge_rows),
            features=_FEATURES,
            labels=self._labels("edges", ["src", "dst"], self._pairs),
        )
        write_inputs(folder, self._files, nodes=nodes, edges=[edge])

    def _data(self, name, rows):
        """In up to twelve files of any size, empty ones too."""
        cuts = sorted(self._random.choices(range(len(rows)), k=self._random.choice([0, 1, 3, 11])))
        for index, (start, stop) in enumerate(zip([0, *cuts], [*cuts, len(rows)], strict=True)):
            if self._is_csv:
                writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
                writer.writeheader()
                writer.writerows(rows[start:stop])
                self._files[f"{name}/{index:02}.csv"] = text.getvalue()
            else:
                self._files[f"{name}/{index:02}.parquet"] = pa.Table.from_pylist(rows)[start:stop]
        return csv_data(f"{name}/*.csv") if self._is_csv else parquet_data(name)

    def _labels(self, name, columns, splits):
        listed = {"column": columns}
        for index, split in enumerate(_SPLITS):
            keys = [key for key, its_split in splits.items() if its_split == index]
            listed[split] = [f"splits/{name}-{split}.parquet"]
            self._files[listed[split][0]] = dict(zip(columns, zip(*reversed(keys), strict=True), strict=True))
        return [
            {"column": "target", "type": "regression", "custom_split_filenames": listed},
            {"column": "class", "type": "classification", "mask_field_names": _DRAWN},
        ]

    def check(self, built):
        built.check_layout()
        users, edges = ("_N", "_N:_E:_N") if self._homogeneous else ("user", "user:buys:item")
        codes = list(self.users.values())
        assert built.ids(users) == list(self.users)
        assert built.column(users, "later") == [2 * code for code in codes]
        _check_rows(built, users, codes, [code % 4 for code in codes], len(codes))

        pairs, copies = [edge[:2] for edge in self.kept], 1 + self._homogeneous
        flipped = [pair[::-1] for pair in pairs]
        codes, splits = [edge[2] for edge in self.kept] * copies, [self._pairs[one] for one in pairs] * copies
        assert 0 < len(pairs) < len(self._edges)
        assert built.edges(edges) == pairs + flipped * self._homogeneous
        _check_rows(built, edges, codes, splits, len(pairs))
        if not self._homogeneous:
            assert sorted(built.ids("item")) == sorted({dst for _, dst, _ in self._edges if dst})
            assert built.edges("item:buys-rev:user") == flipped
            for column in ("target", "class", *MASKS, *_DRAWN):
                assert built.column("item:buys-rev:user", column) == built.column(edges, column)


def _check_rows(built, name, codes, splits, forward):
    inputs = [_columns(code) for code in codes]
    kinds, classes = (_by_count(row[column] for row in inputs) for column in ("kind", "class"))
    ranks = {row: rank for rank, row in enumerate(sorted(range(len(codes)), key=codes.__getitem__))}
    low, high, total = min(codes), max(codes), sum(codes)
    for index, ((_, row), code, given) in enumerate(zip(built.rows(name), codes, inputs, strict=True)):
        assert (row["code"], row["vector"], row["target"]) == (code, [code, -code], code + 0.5)
        assert row["scaled"] == pytest.approx((code - low) / (high - low), abs=1e-6)
        assert row["share"] == pytest.approx(code / total, rel=1e-6)
        quantile = min(max(ranks[index] / (len(codes) - 1), 5e-7), 1 - 5e-7)
        assert row["gauss"] == pytest.approx(NormalDist().inv_cdf(quantile) / 2**0.5, abs=1e-5)
        assert row["kind"] == [kind == given["kind"] for kind in kinds]
        assert row["class"] == (given["class"] and classes.index(given["class"]))
        assert [row[mask] for mask in MASKS] == [splits[index] == split for split in range(3)]
        assert sum(row[mask] for mask in _DRAWN) == (given["class"] is not None and index < forward)

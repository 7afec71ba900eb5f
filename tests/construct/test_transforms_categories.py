"""Categories and hard negatives, against plain Python."""

import json
from collections import Counter

import pyarrow as pa
import pytest
from construct.memory_rows import transform
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmill.errors import InputError

OTHER = "GSP_CONSTANT_OTHER"
WORDS = st.sampled_from(["a", "B", "b", " a", "é", "\U0001f600", "\uff21", "7", "07", "None", ""])


def by_count(items):
    counts = Counter(item for item in items if item)
    return sorted(counts, key=lambda item: (-counts[item], item))


def categories_of(result):
    return result.saved["x"]["string_indexer_labels_arrays"][0]


def saved_file(result):
    return json.dumps({"edge_features": {"a:r:b": result.saved}}).encode()


@given(st.lists(st.one_of(st.none(), WORDS), min_size=1), st.integers(1, 9))
@settings(max_examples=50)
def test_categorical(column, batch):
    result = transform(pa.array(column, pa.string()), "categorical", batch=batch)
    assert categories_of(result) == by_count(column)
    assert result.x == [[float(value == category) for category in by_count(column)] for value in column]


@given(st.lists(st.one_of(st.none(), st.lists(WORDS, min_size=1, max_size=4)), min_size=1), st.integers(1, 9))
@settings(max_examples=50)
def test_multi_categorical(rows, batch):
    rows = [None if row == [""] else row for row in rows]
    categories = by_count(token for row in rows for token in row or ())
    expected = [
        None if row in (None, ["None"]) else [float(one in row) for one in categories] for row in rows
    ]
    text = pa.array([row and ".".join(row) for row in rows], pa.string())
    assert transform(text, "multi-categorical", separator=".", batch=batch, gs=True).x == expected
    lists = pa.array(rows, pa.large_list(pa.large_string()))
    assert transform(lists, "multi-categorical", batch=batch, gs=True).x == expected


def test_numbers_and_booleans_are_categories_by_their_text():
    assert categories_of(transform([10, 9, 9, 100], "categorical")) == ["9", "10", "100"]
    assert categories_of(transform([1.0, 2.5, float("nan")], "categorical")) == ["1.0", "2.5"]
    assert categories_of(transform([True, False], "categorical")) == ["false", "true"]


def test_null_counts_towards_the_hundred():
    column = [f"c{index:03}" for index in range(100)]
    assert categories_of(transform(column, "categorical", batch=50, gs=True)) == column
    result = transform([*column, None], "categorical", batch=50, gs=True)
    assert categories_of(result) == [OTHER, *column[:99]]
    assert [row.index(1) for row in result.x[-3:]] == [99, 0, 0]
    assert "2 other values" in result.notices[0]


@pytest.mark.parametrize(("rare", "batch"), [(150, 64), (5000, 999), (5000, 9999)])
def test_rare_categories_are_pooled_and_the_pool_can_be_applied_again(rare, batch):
    common = [f"z{index:02}" for index in range(99)]
    column = [f"r{index}" for index in range(rare)] + common * 2
    result = transform(column, "categorical", batch=batch, gs=True)
    assert categories_of(result) == [OTHER, *common]
    assert [row.index(1) for row in result.x] == [0] * rare + list(range(1, 100)) * 2
    again = transform(["z01", "r1", "new"], "categorical", saved=saved_file(result))
    assert [row.index(1) for row in again.x] == [2, 0, 0]


def test_rare_tokens_are_pooled_first():
    common = [f"z{index:02}" for index in range(99)]
    result = transform([common, common, ["p", "z00"], ["q", ""], [""]], "multi-categorical", gs=True)
    assert [[at for at, one in enumerate(row) if one] for row in result.x[2:]] == [[0, 1], [0], []]


def test_build_keeps_every_category_unless_a_cap_is_set():
    words = [f"w{index:04}" for index in range(4714)]
    rows = [" ".join(words[start::7]) for start in range(7)] + ["w0003"]
    result = transform(rows, "multi-categorical", separator=" ")
    assert [sum(row) for row in result.x] == [len(row.split()) for row in rows] and len(result.x[0]) == 4714
    assert categories_of(transform(words[:150], "categorical", batch=50)) == words[:150]
    assert categories_of(transform(list("abbccc"), "categorical", max_categories=2)) == [OTHER, "c"]


@pytest.mark.parametrize(("limit", "value"), [("MOST_CATEGORIES", 149), ("_MOST_VALUES", 150 * 149)])
def test_too_many_categories_are_refused_until_a_cap_is_set(monkeypatch, limit, value):
    monkeypatch.setattr(f"graphmill.construct.transforms.categorical.{limit}", value)
    with pytest.raises(InputError, match="set max_categories"):
        transform(list(range(150)), "categorical", batch=50)
    assert len(transform(list(range(150)), "categorical", batch=50, max_categories=150).x[0]) == 150


def test_unseen_categories_give_zeros_of_the_same_type():
    first = transform(["a", "b", "b"], "categorical")
    again = transform(["a", "new", None], "categorical", saved=saved_file(first))
    assert (again.x, again.type) == ([[0, 1], [0, 0], [0, 0]], first.type)
    assert again.new_values == {"x": 1} and "is new, and gets no position: 'new'" in again.notices[0]


def test_text_needs_a_separator():
    with pytest.raises(InputError, match="needs a separator"):
        transform(["a;b"], "multi-categorical")


@given(st.lists(st.one_of(st.none(), st.lists(st.integers(0, 7), min_size=1, max_size=4)), min_size=1))
@settings(max_examples=30)
def test_hard_negatives_keep_every_row(rows):
    nodes = ["3", "0", "5", "1"]
    width = max(len(row or [0]) for row in rows)
    known = [[nodes.index(str(raw)) for raw in row or () if str(raw) in nodes] for row in rows]
    text = pa.array([row and "|".join(map(str, row)) for row in rows], pa.string())
    for column in (text, pa.array(rows, pa.list_(pa.int64()))):
        result = transform(column, "edge_dst_hard_negative", separator="|", nodes=nodes)
        assert result.x == [row + [-1] * (width - len(row)) for row in known]
        assert result.type == pa.list_(pa.int32())
        lost = sum(len(row or ()) > len(kept) for row, kept in zip(rows, known, strict=True))
        assert sum(problem.count for problem in result.problems) == lost


def test_a_single_hard_negative_needs_no_separator():
    assert transform([5, None, 3], "edge_dst_hard_negative", nodes=["3", "5"]).x == [[1], [-1], [0]]

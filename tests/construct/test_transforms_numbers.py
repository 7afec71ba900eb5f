"""Numeric transformations, against plain Python."""

import calendar
import itertools
import json
import math
import statistics
from collections import Counter
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from construct.memory_rows import run, transform
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmill.construct.transforms import values
from graphmill.construct.transforms.summaries import exact_sums
from graphmill.errors import InputError

NUMBERS = st.one_of(st.integers(-3, 3).map(float), st.floats(-1e12, 1e12).filter(lambda x: abs(x) > 1e-30))
COLUMNS = st.lists(st.one_of(st.none(), NUMBERS), min_size=1, max_size=25).filter(
    lambda xs: set(xs) != {None}
)
IMPUTERS = st.sampled_from(["mean", "median", "most_frequent"])
NORMALIZERS = st.sampled_from(["none", "min-max", "standard"])
BATCHES = st.integers(2, 30)


def as_text(column):
    return pa.array([None if value is None else repr(value) for value in column], pa.string())


def imputed(column, imputer):
    present = [value for value in column if value is not None]
    counts = Counter(present)
    fill = {
        "mean": statistics.mean(present),
        "median": statistics.median_low(present),
        "most_frequent": min(counts, key=lambda value: (-counts[value], value)),
    }[imputer]
    return [fill if value is None else value for value in column]


def normalised(column, normalizer):
    low, high, total = min(column), max(column), math.fsum(column)
    if normalizer == "min-max":
        return [(value - low) / (high - low) if high > low else 0.5 for value in column]
    return [value / total if total else 0.0 for value in column] if normalizer == "standard" else column


def saved_file(result):
    return json.dumps({"edge_features": {"a:r:b": result.saved}}).encode()


@given(COLUMNS, IMPUTERS, NORMALIZERS, BATCHES)
@settings(max_examples=80)
def test_numerical_is_exact_however_rows_are_cut(column, imputer, normalizer, batch):
    options = {"imputer": imputer, "normalizer": normalizer, "out_dtype": "float64"}
    result = transform(as_text(column), "numerical", batch=batch, **options)
    assert result.x == normalised(imputed(column, imputer), normalizer)
    assert transform(as_text(column[::-1]), "numerical", saved=saved_file(result)).x == result.x[::-1]


@given(st.lists(st.tuples(*[st.one_of(st.none(), NUMBERS)] * 3), max_size=12), IMPUTERS, NORMALIZERS, BATCHES)
@settings(max_examples=30)
def test_multi_numerical_treats_each_position_alone(rows, imputer, normalizer, batch):
    rows = [(1.0, -2.0, 0.5), *rows, None]
    columns = zip(*(row or [None] * 3 for row in rows), strict=True)
    expected = np.transpose([normalised(imputed(column, imputer), normalizer) for column in columns]).tolist()
    text = [row and "|".join("" if item is None else repr(item) for item in row) for row in rows]
    options = {"imputer": imputer, "normalizer": normalizer, "out_dtype": "float64", "batch": batch}
    assert transform(text, "multi-numerical", separator="|", **options).x == expected
    lists = [row and [math.nan if item is None else item for item in row] for row in rows]
    assert transform(lists, "multi-numerical", **options).x == expected


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=30))
def test_sums_are_exact_over_the_whole_range_of_floats(column):
    matrix = np.array([column, column[::-1]]).T
    assert list(exact_sums(matrix, np.isfinite(matrix))) == [sum(map(Fraction, column))] * 2


def test_the_median_of_many_close_values_is_exact():
    rng = np.random.default_rng(0)
    column = np.concatenate([1 + rng.integers(0, 2**30, 100_000) * 2.0**-52, [-1e300, np.inf, np.nan]])
    result = transform(column, "numerical", imputer="median", batch=40_000)
    assert result.x[-1] == statistics.median_low(column[:-1].tolist())


@given(COLUMNS, BATCHES)
@settings(max_examples=30)
def test_gs_processing_ranks_nulls_lowest_and_ties_by_row(column, batch):
    result = transform(
        as_text(column), "numerical", normalizer="rank-gauss", out_dtype="float64", batch=batch, gs=True
    )
    order = sorted(range(len(column)), key=lambda row: -math.inf if column[row] is None else column[row])
    for rank, row in enumerate(order):
        spread = 2 * rank / (len(column) - 1) - 1 if len(column) > 1 else 0
        assert math.erf(result.x[row]) == pytest.approx(max(min(spread, 1 - 1e-6), 1e-6 - 1), abs=1e-12)


def bucket(value, low, high, count, window):
    size = (high - low) / count
    if not low < value < high:
        first = last = 0 if value <= low else count - 1
    else:
        end = value + window / 2 if value + window / 2 < high else high - size / 10
        first, last = (max(value - window / 2, low) - low) // size, (end - low) // size
    return [float(first <= index <= last) for index in range(count)]


@given(st.lists(st.integers(-60, 260), min_size=1), st.integers(1, 7), st.sampled_from([0, 1, 15, 300]))
@settings(max_examples=40)
def test_buckets(halves, count, window):
    column = [half / 2 for half in halves] + [math.inf, -math.inf]
    result = transform(
        column, "bucket-numerical", range=[-10, 100], bucket_cnt=count, slide_window_size=window
    )
    assert result.x == [bucket(value, -10, 100, count, window) for value in column]


def test_a_missing_value_is_in_no_bucket_unless_imputed():
    options = {"range": [0, 4], "bucket_cnt": 2}
    result = transform([3.0, None], "bucket-numerical", **options)
    assert (result.x, result.problems[0].count) == ([[0, 1], [0, 0]], 1)
    assert transform([3.0, None], "bucket-numerical", imputer="mean", **options).x == [[0, 1], [0, 1]]


PIECES = ["1", "0", ".", "e", "E", "-", "+", " ", "nan", "inf", "inity", "(", ")", "x", ",", "_", "\u0661"]


@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
@settings(max_examples=300)
def test_text_reads_the_same_beside_bad_text(text):
    alone = values.numbers(pa.array([text]))[0][0].as_py()
    assert repr(values.numbers(pa.array([text, "bad"]))[0][0].as_py()) == repr(alone)
    if alone is not None and "(" not in text:
        assert repr(alone) == repr(float(text))


@pytest.mark.parametrize("name", ["no-op", "numerical"])
def test_unparsable_numbers_are_counted_with_their_rows(name):
    column = [None, " 2 ", "1,5", "3", *["n/a"] * 7, "1_000"]
    result = transform(column, name)
    assert result.x == [None, 2, None, 3, *[None] * 8]
    problem = result.problems[0]
    assert (problem.column, problem.count) == ("x", 9)
    assert problem.samples == ((2, "1,5"), (4, "n/a"), (5, "n/a"), (6, "n/a"), (7, "n/a"))


def test_flipped_copies_count_in_statistics_but_not_as_further_faults():
    result = transform(["1", "3", "?"] * 2, "numerical", imputer="mean", normalizer="standard", forward=3)
    assert result.x == pytest.approx([1 / 12, 3 / 12, 2 / 12] * 2)
    assert [problem.count for problem in result.problems] == [1]


def test_missing_values_without_an_imputer_stay_and_are_reported():
    result = transform([None, 1.0, 3.0], "numerical", normalizer="min-max")
    assert (result.x, result.problems[0].samples) == ([None, 0, 1], ((0, ""),))


@pytest.mark.parametrize(
    ("column", "name", "kwargs", "kind", "expected"),
    [
        (["1.5"], "no-op", {}, "float", [1.5]),
        (pa.array([7], pa.int32()), "no-op", {}, "int32", [7]),
        (pa.array([7], pa.int32()), "no-op", {"out_dtype": "float64"}, "double", [7]),
        (["123456789", "123456790", "7.0", "1e3"], "no-op", {}, "int64", [123456789, 123456790, 7, 1000]),
        (["1700000000123456789", None, "+1"], "no-op", {}, "int64", [1700000000123456789, None, 1]),
        (["1152921504606846977"], "no-op", {}, "int64", [2**60 + 1]),
        (["1700000000.25", "1"], "no-op", {}, "double", [1700000000.25, 1]),
        (["1700000001;2"], "no-op", {"separator": ";"}, "list<item: int64>", [[1700000001, 2]]),
        (["1700000001;2"], "multi-numerical", {"separator": ";"}, "list<item: double>", [[1700000001, 2]]),
        (["1970-01-02", None, "1970-01-01T02:00:10+02:00"], "no-op", {}, "int64", [86400, None, 10]),
        (pa.array([1700000001 * 10**6], pa.timestamp("us")), "no-op", {}, "int64", [1700000001]),
        (
            pa.array([10**18 + 10], pa.timestamp("ns", "UTC")),
            "no-op",
            {"time_unit": "ns"},
            "int64",
            [10**18 + 10],
        ),
        (["1970-01-01 00:00:20.250000"], "no-op", {"time_unit": "ms"}, "int64", [20250]),
        (["NaN", "NaN", "1970-01-01 00:01:00 UTC"], "no-op", {}, "int64", [None, None, 60]),
        (["1", "0"], "no-op", {"out_dtype": "int8"}, "int8", [1, 0]),
        ([[1.0], [3.0]], "numerical", {"normalizer": "min-max"}, "list<item: float>", [[0], [1]]),
        ([True, False], "no-op", {}, "float", [1, 0]),
        (
            [None, "1|2|3", "4||6"],
            "no-op",
            {"separator": "|", "truncate_dim": 2},
            "list<item: float>",
            [None, [1, 2], [4, None]],
        ),
        (["1, 2", "3,4"], "no-op", {"separator": ",\\s*"}, "list<item: float>", [[1, 2], [3, 4]]),
        (["1||2"], "no-op", {"separator": "||"}, "list<item: float>", [[1, 2]]),
        (
            pa.array([[1, 2]] * 4, pa.list_(pa.int8(), 2)),
            "no-op",
            {"truncate_dim": 1},
            "list<item: int8>",
            [[1]] * 4,
        ),
        (pa.array(["1", "2"]).dictionary_encode(), "numerical", {}, "double", [1, 2]),
        (["0.1"], "numerical", {"out_dtype": "float32"}, "float", [float(np.float32(0.1))]),
        ([2**53 + 1, 1, None], "numerical", {"imputer": "median"}, "int64", [2**53 + 1, 1, 1]),
        ([1, 2, None], "numerical", {"imputer": "mean"}, "int64", [1, 2, 1]),
        (
            ["0.1;2"],
            "multi-numerical",
            {"separator": ";"},
            "list<item: double>",
            [[0.1, 2]],
        ),
        ([[1, 2]], "multi-numerical", {"out_dtype": "float32"}, "list<item: float>", [[1, 2]]),
    ],
)
def test_output_types(column, name, kwargs, kind, expected):
    result = transform(column, name, **kwargs)
    assert (str(result.type), result.x) == (kind, expected)


def test_the_width_is_that_of_the_longest_row_and_ragged_rows_are_doubted():
    result = transform([None, [1.0], [1.0, 2.0]], "no-op")
    assert result.sizes == {"x": 2}
    assert "vectors of 1 to 2 numbers" in result.doubts[0]


def test_only_days_of_the_calendar_are_times():
    days = list(itertools.product((1900, 1996, 2000, 2023, 2024, 2100), range(14), (0, 1, *range(28, 33))))
    expected = [
        calendar.timegm((year, month, day, 0, 0, 0))
        if 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
        else None
        for year, month, day in days
    ]
    result = transform(["{}-{:02}-{:02}".format(*day) for day in days], "no-op")
    assert (result.x, result.problems[0].count) == (expected, expected.count(None))


@pytest.mark.parametrize(
    ("column", "kwargs"),
    [
        ([2**53 + 1, None], {}),
        (["9007199254740993", "0.5"], {}),
        (["2024-01-31 10:00:00.000000001", None], {"time_unit": "ns"}),
    ],
)
def test_integers_that_a_graph_would_hold_rounded_are_doubted(column, kwargs):
    assert "would round" in transform(column, "no-op", **kwargs).doubts[0]
    assert not transform(column, "no-op", **kwargs, out_dtype="float64").doubts
    assert not transform(column[:1], "no-op", **kwargs).doubts


def test_a_zero_sum_is_doubted():
    result = transform([1.0, -1.0], "numerical", normalizer="standard")
    assert result.x == [0, 0]
    assert "sum, which is 0" in result.doubts[0]


@pytest.mark.parametrize(
    ("column", "name", "kwargs", "message"),
    [
        (["red"], "no-op", {}, 'only text such as "red"'),
        (["1e39"], "no-op", {"out_dtype": "float32"}, "too large for float32"),
        (["1e39"], "numerical", {"out_dtype": "float32"}, "too large for float32"),
        (["red", None], "numerical", {"imputer": "mean"}, "no number to impute from"),
        (["inf", "1"], "numerical", {"normalizer": "min-max"}, 'infinite value, "inf"'),
        (["-inf", "1"], "numerical", {"imputer": "mean"}, "has no mean"),
        ([1e308, 1e308], "numerical", {"normalizer": "standard"}, "more than a float64"),
        ([1e308, -1e308], "numerical", {"normalizer": "min-max"}, "more than a float64"),
        (["9223372036854775809"], "no-op", {}, "too long for int64"),
        (["2024-01-31 10:00:00.5"], "no-op", {}, 'no whole number of s; set time_unit to "ms"'),
        (["9999-01-31"], "no-op", {"time_unit": "ns"}, "9999-01-31.*correct it"),
        (["2024-01-31", None], "numerical", {}, 'only text such as "2024-01-31"'),
        (["1|2"], "multi-numerical", {}, "needs a separator"),
        (["1|2", "1|2|3"], "multi-numerical", {"separator": "|"}, "vectors of 2 to 3 numbers"),
        (["1|", "2|"], "multi-numerical", {"separator": "|", "imputer": "median"}, "no number at position 1"),
    ],
)
def test_columns_that_cannot_be_transformed(column, name, kwargs, message):
    with pytest.raises(InputError, match=r'graph.edges\[0\].features\[0\]: column "x" of a:r:b .*' + message):
        transform(column, name, **kwargs)


@pytest.mark.parametrize(
    ("name", "kwargs"),
    [
        ("no-op", {"separator": "|"}),
        ("numerical", {"imputer": "median", "normalizer": "min-max"}),
        ("numerical", {"imputer": "most_frequent", "normalizer": "rank-gauss"}),
        ("multi-numerical", {"separator": "|", "imputer": "mean", "normalizer": "standard"}),
        ("bucket-numerical", {"range": [0, 1], "bucket_cnt": 2, "imputer": "mean"}),
        ("categorical", {}),
        ("multi-categorical", {"separator": "|"}),
        ("edge_dst_hard_negative", {"separator": "|"}),
    ],
)
def test_a_table_with_no_rows(name, kwargs):
    result = transform(pa.array([], pa.string()), name, **kwargs)
    assert result.x == []
    json.dumps([result.saved, result.sizes], allow_nan=False)
    assert all(
        len(out.apply(pa.record_batch({"x": pa.array([], pa.string())}))) == 0
        for out in result.outputs
        if out.inputs == ("x",)
    )


def test_saved_statistics_replace_the_kwargs_and_do_not_clip():
    first = transform([0.0, 10.0, 2.0], "numerical", imputer="mean", normalizer="min-max")
    again = transform([20.0, None, -5.0], "numerical", normalizer="standard", saved=saved_file(first))
    assert again.x == pytest.approx([2, 0.4, -0.5])
    assert (again.type, again.saved) == (pa.float32(), first.saved)


def test_a_saved_rank_gauss_is_refused():
    first = transform([1.0, 2.0], "numerical", normalizer="rank-gauss")
    with pytest.raises(InputError, match=r'edge_features\["a:r:b"\].x: rank-gauss saves no ranks'):
        transform([1.0], "numerical", saved=saved_file(first))


def test_one_column_serves_as_text_and_as_a_number():
    names = ["no-op", "numerical", "categorical"]
    result = run(
        {"x": ["07", "07", "?"]}, [{"column": "x", "name": n, "transformation": {"name": n}} for n in names]
    )
    assert result.values == {
        "no-op": [7, 7, None],
        "numerical": [7, 7, None],
        "categorical": [[1, 0], [1, 0], [0, 1]],
    }
    assert len(result.problems) == 1

"""`rank-gauss` under `build`, against SciPy's ranks."""

import numpy as np
import pyarrow as pa
import pytest
from construct.memory_rows import transform
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import erfinv
from scipy.stats import rankdata

RANKED = {"normalizer": "rank-gauss", "out_dtype": "float64"}
VALUES = st.one_of(st.none(), st.integers(-3, 3).map(float), st.floats(-1e300, 1e300), st.just(np.inf))


def expected(values, method="average"):
    ranks = rankdata(np.where(np.isnan(values), -np.inf, values), method, axis=0) - 1
    last = ranks.max(axis=0) if method == "dense" else np.array(len(values) - 1)
    spread = np.where(last > 0, 2 * ranks / np.maximum(last, 1) - 1, 0)
    return erfinv(np.clip(spread, 1e-6 - 1, 1 - 1e-6))


@given(st.lists(VALUES, min_size=1, max_size=30), st.integers(1, 9), st.booleans())
@settings(max_examples=40, deadline=None)
def test_equal_values_share_a_rank_and_missing_ones_are_lowest(column, batch, uniquify):
    result = transform(pa.array(column, pa.float64()), "numerical", batch=batch, uniquify=uniquify, **RANKED)
    wanted = expected(np.array(column, float), "dense" if uniquify else "average")
    assert result.x == pytest.approx(wanted.tolist(), abs=1e-9)


@pytest.mark.parametrize("uniquify", [False, True])
def test_each_position_of_a_vector_is_ranked_by_itself(uniquify):
    values = np.random.default_rng(0).integers(0, [3, 50, 10**9], size=(200, 3)).astype(float)
    result = transform(values.tolist(), "numerical", batch=64, uniquify=uniquify, **RANKED)
    assert np.allclose(result.x, expected(values, "dense" if uniquify else "average"))


@pytest.mark.parametrize("draw", ["normal", "standard_cauchy", "exponential"])
def test_a_large_column_is_within_a_thousandth_and_does_not_depend_on_its_order(draw):
    random = np.random.default_rng(1)
    values = np.where(random.random(100_000) < 0.3, 0.5, getattr(random, draw)(size=100_000))
    first, second = (transform(one, "numerical", batch=40_000, **RANKED) for one in (values, values[::-1]))
    assert np.abs(first.x - expected(values)).max() < 1e-3
    assert first.x == second.x[::-1]
    assert len(first.record["features"]["x"]["fitted"]["curves"][0]["values"]) < 15_000

"""Each quantizer against its definition, written out in plain NumPy."""

import numpy as np
import pytest
from gnn_reference import awkward_graph, features
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

import graphmill as gm
from graphmill.preprocess.quantize.common import source as _source

GRAPH = awkward_graph()
SIZE, DEGREES = GRAPH.num_vertices, np.bincount(GRAPH.to_coo()[1], minlength=GRAPH.num_vertices)
X = features(SIZE, 37)
METHODS = [step.method for step in gm.methods() if step.family == "quantize"]
LARGEST = float(np.finfo(np.float32).max)


def packed(step, x=X, graph=GRAPH):
    return gm.prepare(graph.with_columns(vertex={"x": x}), f"quantize:{step}").vertex_columns["x"]


def decoded(step, x=X):
    return np.asarray(gm.step(f"quantize:{step}").pack(x, GRAPH if len(x) == SIZE else None), np.float64)


def steps_of(x, bits):
    return np.ptp(x.astype(np.float64), axis=1, keepdims=True) / (2.0**bits - 1)


def rounding(x):
    return 3e-7 * np.abs(x).max(axis=1, keepdims=True).astype(np.float64) + 2e-45


def codes_in(matrix, count):
    """By the layout that docs/reference/store-format.md gives."""
    bits = np.unpackbits(matrix.codes, axis=1, bitorder="little")[:, : count * matrix.bits]
    return bits.reshape(len(bits), count, matrix.bits) @ (1 << np.arange(matrix.bits))


def matrices():
    values = st.floats(width=32, allow_nan=False, allow_infinity=False) | st.floats(-4, 4, width=32)
    return arrays(np.float32, st.tuples(st.integers(1, 5), st.integers(1, 40)), elements=values)


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_affine_codes_are_the_nearest_levels_and_the_size_counts_the_scales(bits):
    matrix, lows = packed(f"affine,bits={bits}"), X.min(axis=1, keepdims=True).astype(np.float64)
    codes = np.rint((X - lows) / steps_of(X, bits))
    np.testing.assert_array_equal(codes_in(matrix, 37), codes)
    np.testing.assert_allclose(matrix, lows + steps_of(X, bits) * codes, atol=1e-6)
    assert matrix.nbytes == SIZE * (-(-37 * bits // 8) + 8)


@settings(max_examples=150)
@given(x=matrices(), bits=st.sampled_from([1, 2, 4, 8]))
def test_any_finite_rows_come_back_within_the_bound(x, bits):
    assert (np.abs(decoded(f"affine,bits={bits}", x) - x) <= steps_of(x, bits) / 2 + rounding(x)).all()
    assert (np.abs(decoded(f"exact,bits={bits}", x) - x) <= steps_of(x, bits) + rounding(x)).all()
    floor = 2.0**-25 + 2.0**-39 * np.abs(x).max(axis=1, keepdims=True).astype(np.float64)
    assert (np.abs(decoded("fp16", x) - x) <= np.abs(x) * 2.0**-11 + floor).all()


@settings(max_examples=40)
@given(x=matrices())
def test_the_other_methods_stay_finite_on_any_finite_rows(x):
    for step in (
        "bigcn",
        "degree-quant,bits=4",
        "bifeat-sq",
        "bifeat-sq,bits=1",
        "bifeat-vq,centers=4,width=3",
    ):
        assert np.isfinite(decoded(step, x)).all(), step


@pytest.mark.parametrize("step", ["affine,bits=1", "affine", "exact", "sgquant", "dbq"])
def test_constant_rows_survive(step):
    x = np.repeat(np.resize(np.float32([0, -3.7, LARGEST, 1e-42, 0.1]), (SIZE, 1)), 11, axis=1)
    np.testing.assert_array_equal(packed(step, x), x)


def test_fp16_is_numpys_float16_for_every_finite_half():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    x = halves[np.isfinite(halves)].astype(np.float32).reshape(-1, 31)
    np.testing.assert_array_equal(decoded("fp16", x), x)
    np.testing.assert_array_equal(packed("fp16"), X.astype(np.float16))
    assert packed("fp16").nbytes == 2 * X.size + 8


def test_exact_is_unbiased_with_bounded_variance():
    draws = decoded("exact,bits=2", np.tile(X[:1], (20_000, 1)))
    step = steps_of(X[:1], 2)[0]
    assert np.abs(draws.mean(axis=0) - X[0]).max() < 4 * step / 2 / 20_000**0.5
    assert 0.9 * step**2 / 4 < draws.var(axis=0).max() <= step**2 / 4 * 1.0001


def test_exact_is_unbiased_through_its_projection():
    draws = np.array([decoded(f"exact,bits=4,projection=6,seed={seed}", X[:2, :12]) for seed in range(600)])
    assert (np.abs(draws.mean(axis=0) - X[:2, :12]) < 4 * draws.std(axis=0) / 600**0.5).all()
    assert draws.std(axis=0).max() < 3
    matrix = packed("exact,projection=9")
    np.testing.assert_allclose(np.abs(np.asarray(matrix.basis)), np.full((9, 37), 1 / 3), rtol=1e-6)
    assert matrix.nbytes == SIZE * (3 + 8) + 9 * 5 + 8


def test_exact_can_leave_the_features_alone():
    assert isinstance(packed("exact,features=false"), np.ndarray)


def test_bigcn_is_the_best_scaled_sign_of_the_standardised_row():
    x = np.c_[np.abs(X) + 1000, np.full(SIZE, 7)].astype(np.float32)
    z = (x - x.mean(axis=0, dtype=float)) / np.r_[x[:, :-1].std(axis=0, dtype=float), 1]
    matrix, sizes = packed("bigcn", x), np.abs(z).mean(axis=1)
    np.testing.assert_allclose(matrix, np.where(z >= 0, 1, -1) * sizes[:, None], rtol=1e-6)
    np.testing.assert_allclose(((matrix - z) ** 2).sum(1), (z**2).sum(1) - 38 * sizes**2, rtol=1e-5)
    assert matrix.nbytes == SIZE * (5 + 8)


@pytest.mark.parametrize(("width", "k"), [(5, 7), (150, 3), (37, 1000)])
def test_the_hamming_graph_is_that_of_brute_force(width, k, threads):
    x = features(SIZE, width)
    graph = gm.prepare(GRAPH.with_columns(vertex={"x": x}), "reorder:random", f"quantize:binary-dgcnn,k={k}")
    signs, k = np.where(x >= x.mean(axis=0, dtype=float), 1, -1), min(k, SIZE - 1)
    distances = (width - signs @ signs.T) // 2 + np.diag(np.full(SIZE, 10**6))
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
    sources, targets = map(graph.positions, graph.edges())
    assert sorted(zip(targets, sources, strict=True)) == [
        (v, u) for v in range(SIZE) for u in sorted(nearest[v])
    ]
    np.testing.assert_array_equal(graph.edge_columns["hamming"], distances[sources, targets])
    assert graph.history[-1].counts["dropped_edges"] == GRAPH.num_edges
    assert graph.order.tolist() == gm.prepare(GRAPH, "reorder:random").order.tolist()


@pytest.mark.parametrize(("bits", "tail"), [(8, 0.001), (4, 0.01)])
@pytest.mark.parametrize("shift", [0, 9, -9])
def test_degree_quant_has_one_grid_that_holds_zero_and_cuts_the_tails(bits, tail, shift):
    x = X + np.float32(shift)
    ordered, cut = np.sort(x, axis=None), int(tail * (x.size - 1))
    low, high = min(ordered[cut], 0), max(ordered[-1 - cut], 0)
    step, matrix = (high - low) / (2**bits - 1), packed(f"degree-quant,bits={bits}", x)
    np.testing.assert_allclose(matrix.scales, [[np.rint(low / step) * step, step]], rtol=1e-4)
    first, step = matrix.scales[0].astype(float)
    assert np.abs(matrix - np.clip(x, first, first + step * (2**bits - 1))).max() <= step / 2 + 1e-6
    assert matrix.nbytes == SIZE * -(-37 * bits // 8) + 8


@pytest.mark.parametrize("density", [0.5, 0.003])
def test_degree_quant_keeps_zeros_and_does_not_cut_away_sparse_features(density):
    x = features(SIZE, 37, density)
    found = decoded("degree-quant,bits=4", x)
    assert (found[x == 0] == 0).all() and (found[np.abs(x) > 0.5] != 0).all()


def test_degree_quants_probabilities_follow_the_in_degree():
    found = gm.step("quantize:degree-quant,p_min=0.2,p_max=0.7").probabilities(DEGREES)
    np.testing.assert_allclose(found, 0.2 + 0.5 * (DEGREES[None] <= DEGREES[:, None]).mean(axis=1))
    assert (np.sign(found[:, None] - found) == np.sign(DEGREES[:, None] - DEGREES)).all()
    assert found.max() == pytest.approx(0.7)


def test_sgquant_gives_higher_degrees_fewer_bits():
    x = features(SIZE, 40)
    bits = np.array([8, 4, 2, 1])[4 * (DEGREES[None] < DEGREES[:, None]).sum(axis=1) // SIZE]
    matrix, steps = packed("sgquant", x), steps_of(x, bits[:, None])
    assert set(bits) == {8, 4, 2, 1}
    assert (np.abs(matrix - x) <= steps / 2 + 1e-6).all()
    assert (np.abs(matrix - x).max(axis=1) > steps[:, 0] / 8).all()
    assert matrix.nbytes == 40 * bits.sum() // 8 + SIZE * (8 + 1)
    assert gm.step("quantize:sgquant", bits=[4, 2]) == gm.step("quantize:sgquant,bits=4/2")


def test_dbq_protects_the_highest_degrees_bit_for_bit():
    x = X.copy()
    x[:, 0] = -0.0
    protected = np.argsort(-DEGREES, kind="stable")[: SIZE // 10]
    is_same = (np.asarray(packed("dbq", x)).view(np.int32) == x.view(np.int32)).all(axis=1)
    assert sorted(protected) == np.flatnonzero(is_same).tolist()
    errors = [np.abs(packed(f"dbq,bits=2,protect={share}") - X) for share in (0, 0.1, 0.5, 1)]
    assert (np.diff(errors, axis=0) <= 0).all() and errors[0].any() and not errors[-1].any()
    assert "approximation" in gm.step("quantize:dbq").summary


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_bifeat_sq_is_within_half_a_bin_of_the_logarithm(bits):
    ordered, cut = np.sort(np.abs(X), axis=None), int(0.005 * (X.size - 1))
    low, high = np.log2(ordered[[cut, -1 - cut]].astype(float))
    matrix, size = packed(f"bifeat-sq,bits={bits}"), (high - low) / 2 ** (bits - 1)
    errors = np.abs(np.log2(np.abs(matrix)) - np.clip(np.log2(np.abs(X)), low, high))
    assert 0.49 * size < errors.max() <= size / 2 + 1e-5
    assert (np.sign(matrix) == np.sign(X)).all()
    assert matrix.nbytes == SIZE * -(-37 * bits // 8) + 4 * 2**bits


def test_bifeat_sq_at_one_bit_and_at_zero():
    x = features(SIZE, 37, 0.3)
    np.testing.assert_allclose(packed("bifeat-sq,bits=1", x), np.where(x > 0, 1, -1) * np.abs(x).mean(), 1e-5)
    assert (np.abs(np.log2(decoded("bifeat-sq,bits=8", x)[x == 0] / 1e-5)) < 0.1).all()


@pytest.mark.parametrize(("width", "centers"), [(16, 32), (5, 2048), (50, 2)])
def test_bifeat_vq_picks_the_nearest_centre(width, centers):
    x = features(SIZE, 37, 0.4)
    matrix, run = packed(f"bifeat-vq,width={width},centers={centers}", x), min(width, 37)
    book = matrix.codebook.astype(float)
    runs = np.pad(x, [(0, 0), (0, -37 % run)]).reshape(SIZE, -1, run)
    cosines = np.einsum(
        "ngw,gkw->ngk", runs, book / np.maximum(np.linalg.norm(book, axis=2), 1e-30)[..., None]
    )
    codes = codes_in(matrix, len(book))
    np.testing.assert_allclose(
        np.take_along_axis(cosines, codes[..., None], 2)[..., 0], cosines.max(2), atol=1e-5
    )
    np.testing.assert_array_equal(matrix, book[np.arange(len(book)), codes].reshape(SIZE, -1)[:, :37])
    assert not codes[~runs.any(axis=2)].any() and not book[:, 0].any()
    assert matrix.nbytes == SIZE * -(-len(book) * int(np.log2(centers)) // 8) + 4 * len(book) * centers * run


def test_bifeat_vq_learns_and_nears_its_ideal_ratio():
    x = features(40_000, 32)
    errors = [np.mean((decoded(f"bifeat-vq,width=4,centers=16,iterations={n}", x) - x) ** 2) for n in (1, 8)]
    assert errors[1] < errors[0] < 0.6
    ratio = x.nbytes / gm.step("quantize:bifeat-vq,width=4,centers=16").pack(x).nbytes
    assert 0.98 < ratio / (32 * 4 / 4) < 1


@pytest.mark.parametrize("step", [*METHODS, "exact,projection=5"])
def test_codes_depend_on_neither_windows_threads_order_nor_the_form_of_the_input(step, monkeypatch):
    x, step = features(SIZE, 37, 0.5), gm.step(f"quantize:{step}")
    gm.set_threads(1)
    expected = np.asarray(step.pack(x, GRAPH))
    gm.set_threads(4)
    monkeypatch.setattr(_source, "BLOCK_FLOATS", 37 * 23)
    for given_x in (x, np.asfortranarray(x, np.float64), sparse.coo_array(x), x.tolist()):
        np.testing.assert_array_equal(step.pack(given_x, gm.prepare(GRAPH, "reorder:random")), expected)


@pytest.mark.parametrize("method", METHODS)
def test_zeros_one_column_and_no_vertices(method):
    assert np.abs(packed(method, np.zeros((SIZE, 9), np.int64))).max() <= 1.0001e-5 * (method == "bifeat-sq")
    assert packed(method, X[:, 0]).shape == (SIZE, 1)
    empty = packed(method, np.zeros((0, 3)), gm.Graph.from_edges([], []))
    assert np.asarray(empty).shape == (0, 3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("bad", [np.nan, -np.inf, 1e39])
def test_features_that_are_not_finite_are_named(method, bad):
    x = X.astype(np.float64)
    x[200, 4] = bad
    with pytest.raises(
        gm.InputError, match=rf"finite float32, but vertex {GRAPH.ids[200]} \(row 200\).*column 4"
    ):
        packed(method, x)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("affine,bits=3", "bits must be 1, 2, 4 or 8, not 3"),
        ("affine,bits=16", "use quantize:fp16"),
        ("exact,bits=0", "bits must be"),
        ("exact,projection=37", "less than the features' width, 37"),
        ("degree-quant,bits=1", "bits must be 4 or 8"),
        ("degree-quant,p_max=1.5", "p_max must be a number from 0 to 1"),
        ("degree-quant,p_min=0.5", "must not be above p_max"),
        ("sgquant,bits=8/5", "not 5"),
        ("sgquant,bits=", "bits must be"),
        ("dbq,protect=nan", "protect must be a number from 0 to 1"),
        ("bifeat-sq,bits=32", "bits must be"),
        ("bifeat-vq,centers=100", "power of two"),
        ("binary-dgcnn,k=-1", "k must be a whole number"),
        ("affine,column=z", "unknown vertex column 'z'"),
    ],
)
def test_bad_settings_are_refused(step, message):
    with pytest.raises(gm.InputError, match=message):
        packed(step)


def test_bad_features_are_refused():
    with pytest.raises(gm.InputError, match=r"needs features.*one of 'emb' with column=NAME"):
        gm.prepare(GRAPH.with_columns(vertex={"emb": X}), "quantize:fp16")
    for x, message in [
        (["a"] * SIZE, "real numbers"),
        (X.reshape(SIZE, 1, 37), "shape"),
        (X[:, :0], "shape"),
    ]:
        with pytest.raises(gm.InputError, match=message):
            packed("affine", x)
    with pytest.raises(gm.InputError, match="have 5 rows"):
        gm.step("quantize:affine").pack(X[:5], GRAPH)
    with pytest.raises(gm.InputError, match="needs the graph"):
        gm.step("quantize:dbq").pack(X)

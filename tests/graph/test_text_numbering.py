import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmill as gm
from graphmill.graph import text_numbering
from graphmill.runtime.random import random_bits

WORDS = st.builds(
    str.__add__, st.sampled_from(["", "user", "a long shared start "]), st.text("a\0é😀", max_size=9)
)


@given(st.lists(st.lists(WORDS, min_size=1), min_size=1, max_size=3))
def test_it_agrees_with_python(parts):
    chunks = [pa.array(["before", *part], pa.large_string()).slice(1) for part in parts]
    words = [word for part in parts for word in part]
    distinct, numbers = text_numbering.numbered(chunks)
    assert distinct.to_pylist() == list(dict.fromkeys(words))
    assert distinct.take(numbers).to_pylist() == words
    assert distinct.take(text_numbering.sorter_of(distinct)).to_pylist() == sorted(set(words))


@pytest.mark.filterwarnings("ignore:overflow")
def test_long_strings_that_share_a_hash_are_noticed(monkeypatch):
    """The hash of a word and then another is the same if the second makes up for the first."""
    monkeypatch.setattr(text_numbering.os, "urandom", lambda size: bytes(size))
    golden, first, other = 0x9E3779B97F4A7C15, 1, 2
    gap = (random_bits.py_func(0, first).item() - random_bits.py_func(0, other).item()) * pow(
        golden, -1, 2**64
    )
    words = np.array([[first, 0], [other, gap % 2**64]], "<u8")
    text = pa.array([row.tobytes() for row in words], pa.large_binary())
    assert text_numbering.numbered([text]) is None


@pytest.mark.parametrize("prefix", ["user", "longer than a key "])
@pytest.mark.parametrize("hashes_collide", [False, True])
def test_a_long_table_keeps_its_edges(prefix, hashes_collide, monkeypatch, threads):
    if hashes_collide:
        monkeypatch.setattr(text_numbering, "numbered", lambda chunks: None)
    ends = np.char.add(prefix, np.random.default_rng(0).integers(0, 300_000, (2, 150_000)).astype(str))
    graph = gm.Graph.from_edges(*ends)
    assert graph.ids.tolist() == np.unique(ends).tolist()
    assert np.array_equal(graph.edges(), ends)

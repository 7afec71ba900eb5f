import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmill as gm
from graphmill.graph import text_numbering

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


@pytest.mark.parametrize("hashes_collide", [False, True])
def test_a_long_table_keeps_its_edges(hashes_collide, monkeypatch, threads):
    if hashes_collide:
        monkeypatch.setattr(text_numbering, "_hash", lambda *given, grain: given[-1].fill(2))
    ends = np.char.add("user", np.random.default_rng(0).integers(0, 300_000, (2, 150_000)).astype(str))
    graph = gm.Graph.from_edges(*ends)
    assert graph.ids.tolist() == np.unique(ends).tolist()
    assert np.array_equal(graph.edges(), ends)

import heapq

from hypothesis import given
from hypothesis import strategies as st

from graphmill.operators.heap import heap_operations

lift, sink, remove_first = heap_operations(
    lambda one, other, heap: one < other,
    lambda place, heap: heap[place],
    lambda item, place, heap: heap.__setitem__(place, item),
)


@given(st.lists(st.tuples(st.sampled_from(["push", "push", "pop", "replace"]), st.integers(0, 20))))
def test_it_agrees_with_heapq(actions):
    heap, expected = [], []
    for action, item in actions:
        if action == "push" or not heap:
            heap.append(None)
            lift(item, len(heap) - 1, heap)
            heapq.heappush(expected, item)
        elif action == "pop":
            remove_first(len(heap) - 1, heap)
            heap.pop()
            heapq.heappop(expected)
        else:
            sink(item, 0, len(heap), heap)
            heapq.heapreplace(expected, item)
        assert sorted(heap) == sorted(expected)
        assert all(heap[(place - 1) // 2] <= heap[place] for place in range(1, len(heap)))

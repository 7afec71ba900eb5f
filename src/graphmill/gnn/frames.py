"""Features and labels given as a pandas data frame or series, whose rows are matched by id."""

from typing import Any

from ..errors import InputError
from ..graph.graph import Graph
from ..graph.labels import is_pandas
from ..graph.lineage import Part
from ..io.features import rows_by_id
from ..runtime.arrays import Array


def require_counting(graph: Graph, values: Any) -> None:
    """A frame's mere row numbers say whose a row is only if the ids count up too."""
    if is_pandas(values) and not graph.id_index.counts_up:
        raise InputError(
            "the features' index only numbers their rows, and the graph's ids do not count up; "
            "give them a column `id`, or if they are in the order of graph.ids, pass .to_numpy()"
        )


def parts_in(values: Any) -> tuple[Part, ...] | None:
    """A frame's columns, unless they are merely numbered."""
    if not is_pandas(values):
        return None
    names = [name for name in (values.columns if values.ndim == 2 else [values.name]) if name != "id"]
    is_numbered = names in ([None], list(range(len(names))))
    return None if is_numbered else tuple(Part(str(name), 1) for name in names)


def in_order_of_ids(graph: Graph, frame: Any) -> Array:
    frame = frame.set_index("id") if "id" in getattr(frame, "columns", ()) else frame
    try:
        return frame.to_numpy()[rows_by_id(frame.index.to_numpy(), graph)]
    except InputError as error:
        raise InputError(f"the features' index must hold the graph's ids, but {error}") from None

"""What reading and steps leave on a graph for models, training and comparisons to act on.

Attachments pass on to every graph derived from this one. `Graph.history` is only a log of the same events.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..runtime.arrays import Array


class StepSettings(NamedTuple):
    """A step as plain data, from which `preprocess.catalog.step_of` makes the step again."""

    name: str
    parameters: dict[str, Any]


class Thresholds(NamedTuple):
    """Below these, a model skips a message or freezes a vertex."""

    edge: float
    vertex: float


class SplitDraw(NamedTuple):
    """How a split that a graph lacks is drawn. Earlier releases went by position."""

    seed: int
    by_id: bool = True


class ReadFrom(NamedTuple):
    file: str = ""  # its name, without the folder
    format: str = ""
    data_set: str = ""
    paths: tuple[str, ...] = ()  # of all that was opened, so that no output replaces one; not stored


@dataclass(frozen=True, eq=False)
class ForTraining:
    """What steps leave only for the training that ran them. A store does not keep it."""

    edge_dropping: StepSettings | None = None  # the step that draws anew in each epoch
    selections: tuple[Any, ...] = ()  # each a `gnn.selections.Selection`, to save among the weights
    weight_masks: tuple[Mapping[str, Array], ...] = ()  # by weight, which values may be other than 0


@dataclass(frozen=True)
class Attachments:
    read_from: ReadFrom = field(default_factory=ReadFrom)
    lossy_steps: tuple[StepSettings, ...] = ()  # after these, a comparison also measures what was lost

    sampling: StepSettings | None = None  # models run and train on this sampler's batches

    packing: tuple[StepSettings, ...] = ()  # these packed the features, and so pack any others
    activation_packing: StepSettings | None = None  # this packs what training keeps for the backward pass

    has_nearest_neighbors: bool = False  # in place of its own edges
    is_sparsified: bool = False
    masked_layers: int = 0  # how many layers have edges of their own
    thresholds: Thresholds | None = None
    resistance_draws: int = 0  # how often edges were drawn by resistance; each draw needs other numbers
    learned_split: SplitDraw | None = None  # whose labels the first learned sparsifier saw

    for_training: ForTraining = field(default=ForTraining(), compare=False)


NO_ATTACHMENTS = Attachments()

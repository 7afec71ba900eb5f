"""The flags that say which model to use and on which features."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..io.streams import regular_file
from . import flags
from .vertex_data import VertexData, by_position, file_named, read_vertex_flags

if TYPE_CHECKING:
    from ..gnn import Features, Model
    from ..graph.graph import Graph
    from .invocation import Invocation

_LAYERS, _HIDDEN = 2, 16
_SETTINGS = ("activation", "aggregation", "use_weights", "normalize_features", "include_self")

architecture = flags.together(
    click.option(
        "--layers", type=click.IntRange(1), help=f"The number of layers. Default: {_LAYERS}, or the weights'."
    ),
    click.option("--hidden", type=click.IntRange(1), help=f"The layers' width. Default: {_HIDDEN}."),
    click.option(
        "--outputs",
        type=click.IntRange(1),
        help="The last layer's width. Default: the number of classes, else --hidden.",
    ),
    click.option("--heads", type=click.IntRange(1), help="Attention heads, for gat and gatv2. Default: 1."),
    click.option(
        "--features",
        metavar="FILE|COLUMNS",
        help="A .npy, .npz or .parquet file, or columns, as in a,b. Default: x, or a built graph's features.",
    ),
    click.option(
        "--labels",
        metavar="FILE|COLUMN",
        help="A .npy or .parquet file of classes, or a vertex column. Classes count from 0, and a negative "
        "one means none. Default: y, or a built graph's label.",
    ),
    by_position,
    click.option(
        "--activation",
        metavar="NAME",
        help="Between layers. Default: relu; a hand-written module has no default.",
    ),
    click.option("--aggregation", metavar="HOW", help="sum, mean or max. Default: the model's usual one."),
    click.option("--use-weights/--no-use-weights", default=None, help="Whether GCN reads edge weights."),
    click.option(
        "--normalize-features/--no-normalize-features", default=None, help="Scale each row to sum to 1."
    ),
    click.option(
        "--include-self/--no-include-self", default=None, help="gSuite's SAGE: the mean includes the vertex."
    ),
    click.option(
        "--setting",
        multiple=True,
        metavar="KEY=VALUE",
        help="Any other setting of the model. In a config file, one that the model lacks is ignored, "
        "and a weights file's own comes first.",
    ),
)
weights = flags.together(
    click.option(
        "--weights",
        type=flags.INPUT,
        help="A safetensors or .pt file. Default: random weights from --seed, for timing.",
    ),
    click.option(
        "--layer-order", metavar="NAMES", help="A hand-written module's layers from first to last, as in a,b."
    ),
    click.option(
        "--feature-width",
        type=click.IntRange(1),
        help="Of the random features for a graph that has none. Default: 16.",
    ),
    click.option(
        "--mode",
        type=click.Choice(["fused", "spmm", "mp"], case_sensitive=False),
        default="fused",
        help="fused is the fastest; spmm is sparse products; mp is index-select and scatter. Default: fused.",
    ),
)


@dataclass(frozen=True)
class ModelFlags:
    """Make one with `take`, before the graph is read, so that a wrong name fails at once."""

    kind: "type[Model]"
    settings: dict[str, Any]  # typed, so they override what a weights file records
    defaults: dict[str, Any]  # from a config file, so they do not
    layers: int | None
    hidden: int | None
    outputs: int | None
    heads: int | None
    features: str | None
    labels: str | None
    weights: Path | None
    layer_order: str | None
    feature_width: int | None
    by_position: bool
    seed: int

    @classmethod
    def take(cls, model: str, shared: dict[str, Any]) -> "ModelFlags":
        """Remove these flags from a command's arguments. MODEL is a name, or FILE.py:NAME."""
        from ..gnn.registry import from_python_file, has_heads, model_class

        path, _, name = model.rpartition(":")
        kind = from_python_file(Path(path), name) if path.endswith(".py") else model_class(model)
        settings, defaults = _take_settings(kind, shared)
        names = ("layers", "hidden", "outputs", "heads", "features", "labels", "weights", "feature_width")
        values = {name: shared.pop(name, None) for name in (*names, "layer_order")}
        for name in ("layers", "hidden", "outputs", "heads"):
            if not _is_typed(name) and (values["weights"] or (name == "heads" and not has_heads(kind))):
                values[name] = None
        return cls(
            kind, settings, defaults, by_position=shared.pop("by_position"), seed=shared["seed"], **values
        )

    @property
    def files(self) -> list[Path]:
        """Inputs, which no output may replace."""
        return [path for path in (self.weights, file_named(self.features), file_named(self.labels)) if path]

    def load(self) -> "Model | None":
        """The model in --weights, if that was given."""
        from ..gnn.models.stack import Stack
        from ..gnn.registry import load_file
        from ..runtime.phases import phase

        if self.weights is None:
            return None
        with phase("load weights"), regular_file(self.weights) as file:
            model = load_file(self.kind, file, self.settings, self.defaults, self.layer_order)
        found = {"outputs": [model.outputs]}
        if isinstance(model, Stack):
            heads = model.layers[0].heads
            found |= {"layers": [len(model.layers)], "hidden": model.widths[1:-1], "heads": [heads]}
        for name, values in found.items():
            if (asked := getattr(self, name)) and any(value != asked for value in values):
                raise InputError(f"--{name} is {asked}, but {self.weights} has {', '.join(map(str, values))}")
        return model

    def _random_model(self, data: VertexData, inputs: int) -> "Model":
        from ..gnn import random_model

        labels = data.read_labels()
        classes = 0 if labels is None else int(labels.max(initial=-1)) + 1
        sizes: dict[str, Any] = {
            "layers": self.layers or _LAYERS,
            "hidden": self.hidden or _HIDDEN,
            "outputs": self.outputs or classes or None,
            "heads": self.heads or 1,
        }
        return random_model(self.kind, inputs, seed=self.seed, **sizes, **self.defaults | self.settings)

    def complete(
        self, call: "Invocation", graph: "Graph", model: "Model | None"
    ) -> "tuple[Model, VertexData]":
        """The model and its data, random where none were given; both are entered in the report."""
        from ..gnn.features import RANDOM_WIDTH, Features, features_of, random_features
        from ..runtime.phases import notice

        data = read_vertex_flags(graph, self.features, self.labels, model, self.by_position)
        is_timing = model is None or bool(model.origin.get("random"))
        invents = data.features is None and is_timing
        if self.feature_width and not invents:
            notice("--feature-width is ignored: it is for random features, on a graph that has none")
        if invents:
            model = model or self._random_model(data, self.feature_width or RANDOM_WIDTH)
            model.require_room(graph)
            data = data._replace(
                features=Features(random_features(graph.num_vertices, model.inputs, self.seed))
            )
        features = features_of(graph, data.features)
        model = model or self._random_model(data, features.shape[1])
        if is_timing:
            random = "weights and features" if invents else "weights"
            notice(f"the {random} are random: the outputs serve only for timing")
        call.report["model"] = describe_model(model, "random" if invents else self.features, features)
        call.report["model"]["weights"] = "random" if is_timing else str(self.weights)
        return model, data


def describe_model(model: "Model", given: str | None, features: "Features") -> dict[str, Any]:
    from ..gnn.models.stack import Stack

    return {
        "name": model.name,
        "features": given or ",".join(features.column_names or [part.name for part in features.column_parts]),
        "widths": model.widths if isinstance(model, Stack) else [model.inputs, model.outputs],
        "settings": dict(model.settings),
    }


def flag_names() -> list[str]:
    command = click.command()(weights(architecture(lambda: None)))
    return [str(parameter.name) for parameter in command.params]


def refuse_typed(names: list[str], workload: str) -> None:
    """Another workload's flags may come from a config file only."""
    for name in names:
        if click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {workload}")


def _is_typed(flag: str) -> bool:
    return click.get_current_context().get_parameter_source(flag) != click.core.ParameterSource.DEFAULT_MAP


def _take_settings(kind: "type[Model]", shared: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those typed, and those of a config file. That may serve several models, so it may have others' too."""
    from ..runtime.settings import parse_settings

    known, items = kind.all_defaults(), ",".join(shared.pop("setting")).split(",")
    given = {key: value for key in _SETTINGS if (value := shared.pop(key)) is not None}
    if foreign := [key for key in given if key not in known and _is_typed(key)]:
        raise InputError(f"--{foreign[0].replace('_', '-')} does not apply to {kind.name}")
    typed = {key: value for key, value in given.items() if _is_typed(key)}
    configured = {key: value for key, value in given.items() if key in known and key not in typed}
    if _is_typed("setting"):
        return typed | parse_settings(",".join(items), known), configured
    own = [item for item in items if item.partition("=")[0].strip().lower().replace("-", "_") in known]
    return typed, configured | parse_settings(",".join(own), known)

"""Weights that graphmill did not save, and which therefore have no settings."""

from collections.abc import Mapping, Sequence
from itertools import islice, permutations
from typing import Any

from ..errors import InputError
from ..runtime.phases import notice
from ..wording import option, value
from .model import Model
from .models.keys import UnknownOrder
from .models.stack import Stack
from .weights import listed

_MOST_ORDERS = 120


def in_layer_order(tensors: Mapping[str, Any], order: str | Sequence[str] | None) -> Mapping[str, Any]:
    """With the layers of these names under PyG's."""
    if order is None:
        return tensors
    names = order.split(",") if isinstance(order, str) else order
    if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise InputError(f"layer_order must list the layers' names, not {order!r}")
    rest, moved = dict(tensors), dict[str, Any]()
    for number, name in enumerate(names):
        prefix = name.strip().removesuffix(".") + "."
        if not (keys := [key for key in rest if str(key).startswith(prefix)]):
            raise InputError(
                f"{name!r} is no layer of these weights, or is named twice; they have {listed(tensors)}"
            )
        moved |= {f"convs.{number}.{key.removeprefix(prefix)}": rest.pop(key) for key in keys}
    return rest | moved


def _activation_cure() -> str:
    return f"its activation, such as {option('activation', 'relu')} or {option('activation', 'elu')}"


def _order_that_fits(
    kind: type[Model], tensors: Mapping[str, Any], settings: Any, names: list[str]
) -> str | None:
    for order in islice(permutations(names), _MOST_ORDERS):
        try:
            kind(in_layer_order(tensors, order), **settings)
        except InputError:
            continue
        return ",".join(order)
    return None


def from_checkpoint(
    kind: type[Model], tensors: Mapping[str, Any], settings: dict[str, Any], order: str | Sequence[str] | None
) -> Model:
    try:
        model = kind(in_layer_order(tensors, order), **settings)
    except UnknownOrder as error:
        if not (fitting := _order_that_fits(kind, tensors, settings, error.names)):
            raise
        rest = "" if "activation" in settings else f" with {_activation_cure()}"
        raise InputError(
            f"{error}. Give the module's layers from first to last, "
            f"such as {option('layer_order', fitting)}{rest}"
        ) from None
    if not isinstance(model, Stack):
        return model
    if (
        (order is not None or not model.has_pyg_keys)
        and model.uses_activation
        and "activation" not in settings
    ):
        layers = (
            "those named" if order is not None else listed(one.removesuffix(".") for one in model.prefixes)
        )
        raise InputError(
            "these are the weights of a hand-written module, and do not say what its forward does between "
            f"layers; give {_activation_cure()}. The layers run in this order: {layers}; "
            f"{option('layer_order')} gives another"
        )
    if assumed := {key: setting for key, setting in model.settings.items() if key not in settings}:
        notice(f"the weights hold no settings, so these are assumed: {value(assumed)}")
    return model

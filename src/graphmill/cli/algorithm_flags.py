"""The flags that are algorithms' own arguments, made from their signatures and docstrings."""

import copy
import inspect
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ..analytics import catalog
from ..errors import InputError
from .flags import together

if TYPE_CHECKING:
    from ..graph.graph import Graph

RANDOM = "random"
_ALL = "all"  # stands for None, where a count has another default
_OF_EVERY_COMMAND = ("seed", "device")
# These mean more, or less, on the command line than in Python.
_OWN_HELP = {
    "source": "An id, ids separated by commas, or random. Default: the first vertex.",
    "weighted": "Use the weights, and stop if there are none. Paths, flows and the like use them unasked.",
}


def _count_or_all(_context: Any, _option: Any, typed: Any) -> Any:
    return typed if typed in (None, _ALL) else click.INT(typed)


def _settings(option: catalog.Option) -> dict[str, Any] | None:
    """For Click, from the first of the parameter's types; None if that cannot be typed as a flag."""
    match option.types:
        case ["VertexId" | "VertexIds", *_]:
            return {"metavar": "ID"}
        case ["bool", *_]:
            return {"is_flag": True, "default": None if option.default else False}
        case ["int", "None"] if option.default is not None:
            return {"metavar": f"N|{_ALL}", "callback": _count_or_all}
        case ["int", *_]:
            return {"type": int}
        case ["float", *_]:
            return {"type": float}
        case ["str", *_]:
            return {"metavar": "NAME"}
    return None


def _flag_of(parameter: str) -> str:
    return "source" if parameter == "sources" else parameter


def _spelled(flag: str) -> str:
    return f"--{flag.replace('_', '-')}"


def _flags_of(name: str) -> dict[str, catalog.Option]:
    return {
        _flag_of(parameter): option
        for parameter, option in catalog.description(name).options.items()
        if parameter not in _OF_EVERY_COMMAND and _settings(option)
    }


def _flag_help(flag: str, option: catalog.Option) -> str:
    """The first sentence of the parameter's description, and its default."""
    if flag in _OWN_HELP:
        return _OWN_HELP[flag]
    sentence = option.help.partition(". ")[0].removesuffix(".").replace("`", "").replace('"', "")
    if option.default is None or option.default is False:
        return f"{sentence}."
    return f"{sentence}. Default: {'yes' if option.default is True else option.default}."


def _click_option(flag: str, options: dict[str, catalog.Option]) -> Callable[..., Any]:
    """One flag for all the algorithms that have a parameter of this name."""
    users = defaultdict(list)
    for name, option in options.items():
        users[_flag_help(flag, option)].append(name)
    text = _OWN_HELP.get(flag) or " ".join(f"{', '.join(names)}: {text}" for text, names in users.items())
    if len(users) > 1:
        text = text.replace(". Default:", ", by default")
    first, spelled = next(iter(options.values())), _spelled(flag)
    if first.default is True:
        spelled += f"/--no-{spelled[2:]}"
    return click.option(spelled, help=text, **(_settings(first) or {}))


def _all_flags() -> dict[str, dict[str, catalog.Option]]:
    flags: dict[str, dict[str, catalog.Option]] = {flag: {} for flag in _OWN_HELP}
    for name in catalog.NAMES:
        for flag, option in _flags_of(name).items():
            flags.setdefault(flag, {})[name] = option
    return flags


_FLAGS = _all_flags()
algorithm_flags = together(*(_click_option(flag, options) for flag, options in _FLAGS.items()))


def narrowed_to(name: str, parameters: list[click.Parameter]) -> list[click.Parameter]:
    """A command's options as one algorithm's help shows them: its own flags, then those that all share."""
    by_name = {one.name: copy.copy(one) for one in parameters if isinstance(one, click.Option)}
    own = _flags_of(name)
    for flag, option in own.items():
        by_name[flag].help = _flag_help(flag, option)
    return [by_name[flag] for flag in [*own, *(flag for flag in by_name if flag not in _FLAGS)]]


def take_options(
    name: str, parameters: dict[str, inspect.Parameter], given: dict[str, Any]
) -> dict[str, Any]:
    """Take the algorithm's flags out of `given`. Another algorithm's may come from a config file only."""
    values = {flag: given.pop(flag) for flag in _FLAGS}
    own, context = _flags_of(name) if parameters else {}, click.get_current_context()
    for flag in values:
        if flag not in own and context.get_parameter_source(flag) is ParameterSource.COMMANDLINE:
            hint = f", whose own flags are {', '.join(map(_spelled, own))}" if own else ""
            raise InputError(f"{_spelled(flag)} does not apply to {name}{hint}")
    options = {flag: value for flag, value in values.items() if flag in own and value is not None}
    for flag, option in own.items():
        if option.is_required and flag != "source" and flag not in options:
            raise InputError(f"{name} needs {_spelled(flag)}")
        if options.get(flag) is False and option.default is None:
            del options[flag]  # leaving out --weighted does not ask for weights of 1
        if options.get(flag) == _ALL and option.types[0] == "int":
            options[flag] = None
    return options | ({"seed": given["seed"]} if "seed" in parameters else {})


def _sources(graph: "Graph", typed: str | None, count: int, seed: int, sink: Any) -> list[Any]:
    import numpy as np

    from ..graph.ids import id_column
    from ..runtime.random import permutation, stream

    if typed is None or graph.num_vertices == 0:
        return graph.ids[:1].tolist() or [typed]
    if graph.id_index.is_text and graph.id_index.find(id_column([typed], "source"))[0] >= 0:
        return [typed]  # an id may hold a comma, or be the word random
    if typed != RANDOM:
        return [graph.id_index.parse(part.strip()) for part in typed.split(",")]
    candidates = graph.ids[graph.degrees() > 0] if graph.num_edges else graph.ids
    if sink is not None and len(candidates) > 1:
        candidates = candidates[candidates != sink]
    return np.resize(candidates[permutation(len(candidates), stream(seed, "sources"))], count).tolist()


def plan_runs(
    graph: "Graph", parameters: dict[str, inspect.Parameter], options: dict[str, Any], repeat: int, seed: int
) -> list[dict[str, Any]]:
    """The arguments of each different run: one for each source, unless the algorithm takes a set of them."""
    from ..analytics.arguments import VertexId

    options, sink = dict(options), None
    typed = options.pop("source", None)
    for name in options:
        if parameters[name].annotation == VertexId:
            options[name] = sink = graph.id_index.parse(options[name])
    takes_set = "sources" in parameters and (typed is not None or parameters["sources"].default is not None)
    if not (takes_set or "source" in parameters):
        return [options]
    sources = _sources(graph, typed, repeat, seed, sink)
    for source in sources if sources != [None] else ():
        graph.id_index.positions([source], "source")  # before any run
    if takes_set and typed != RANDOM:
        return [options | {"sources": None if sources == [None] else sources}]
    return [options | {"sources" if takes_set else "source": source} for source in sources]

"""The arguments of a call by their names, whichever release of NetworkX makes it.

The dispatcher fills in the default of every parameter, and passes by position all that it can. So a
parameter that a later release adds arrives in every call, and may shift the others.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import networkx as nx

_signature = functools.cache(inspect.signature)


def networkx_function(name: str) -> Callable[..., Any]:
    """Not `getattr(nx, name)`, which programs replace with their own wrappers."""
    return nx.utils.backends._registered_algorithms[name]


def known_arguments(name: str, ours: Callable[..., Any], args: Any, kwargs: Any) -> dict[str, Any]:
    """Those that `ours` takes. Any other declines the call, unless it has NetworkX's default."""
    theirs, parameters = _signature(networkx_function(name)), _signature(ours).parameters
    try:
        given = theirs.bind(*args, **kwargs).arguments
        known = {key: value for key, value in given.items() if key in parameters}
        for key, value in given.items():
            parameter = theirs.parameters[key]
            if key not in known and value is not parameter.default:
                unknown = next(iter(value)) if parameter.kind is parameter.VAR_KEYWORD else key
                raise NotImplementedError(f"graphmill does not know the argument {unknown!r}")
        _signature(ours).bind(**known)
    except TypeError as error:
        raise NotImplementedError(str(error)) from None
    return known

"""Finds methods by name. A method is the module `FAMILY/METHOD.py`; nothing else lists it."""

import dataclasses
import functools
import importlib
import pkgutil
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import InputError
from ..runtime.checks import one_of
from ..runtime.settings import parse_settings
from .step import Step


def _children(package: str, *, packages: bool) -> list[str]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [one.name for one in found if one.ispkg == packages and not one.name.startswith("_")]


def _default_step(module: str) -> Step:
    (kind,) = (
        value
        for value in vars(importlib.import_module(module)).values()
        if isinstance(value, type) and issubclass(value, Step) and value.__module__ == module
    )
    return kind()


def name_in(text: str) -> tuple[str, str, str]:
    """A STEP string's family, its colon if it has one, and its method."""
    if not isinstance(text, str):
        raise InputError(f"a step must be text such as 'reorder:dbg', or a Step; not {text!r}")
    parts = text.partition(",")[0].partition(":")
    family, colon, method = (part.strip().lower().replace("_", "-") for part in parts)
    return family, colon, method


@contextmanager
def naming_step(text: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"step {text!r}: {error}") from None


def configured(default: Step, text: str, keywords: dict[str, Any], seed: int) -> Step:
    """With the settings of a STEP string. Keywords override those, and those override `seed`."""
    settings, parameters = text.partition(",")[2], default.parameters
    if default.family == "sample" and re.search(r"=[-\d/\s]+,\s*-?\d+\s*(,|$)", settings):
        raise InputError("put a slash between the numbers of a list, as in 10/5")
    given = {"seed": seed} if "seed" in parameters else {}
    given |= parse_settings(settings, parameters)
    given |= {one_of("parameter", key, parameters): value for key, value in keywords.items()}
    return dataclasses.replace(default, **given)


class Catalog:
    """The methods in the families of these packages. Each is imported when it is first asked for."""

    def __init__(self, *packages: str) -> None:
        self._packages = packages

    @functools.cached_property
    def _families(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for package in self._packages:
            for family in _children(package, packages=True):
                found.setdefault(family, []).append(f"{package}.{family}")
        return found

    @functools.cache  # noqa: B019  # listing a folder takes longer than most steps on a small graph
    def _modules(self, family: str) -> dict[str, str]:
        found = {
            method.replace("_", "-"): f"{package}.{method}"
            for package in self._families[one_of("family", family, self._families)]
            for method in _children(package, packages=False)
        }
        return dict(sorted(found.items()))

    def methods(self) -> list[Step]:
        return [_default_step(one) for family in self._families for one in self._modules(family).values()]

    def parse(self, text: str, keywords: dict[str, Any], seed: int) -> Step:
        family, colon, method = name_in(text)
        with naming_step(text):
            if not colon:
                known = [found.name for found in self.methods() if family in (found.family, found.method)]
                raise InputError(f"write it as family:method, such as {(known or ['reorder:dbg'])[0]}")
            modules = self._modules(family)
            return configured(_default_step(modules[one_of("method", method, modules)]), text, keywords, seed)


parse_step = Catalog(__package__).parse


def step_of(name: str, parameters: dict[str, Any]) -> Any:
    """The step that a graph's attachments or a model's weights name."""
    return parse_step(name, parameters, 0)

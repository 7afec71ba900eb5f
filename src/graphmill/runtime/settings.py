"""The `key=value,key=value` tail of a step or a generator."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from .checks import one_of

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number"}


def parse_settings(text: str | None, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that `text` gives, each of the type of its default. A bare key means true."""
    settings: dict[str, Any] = {}
    for item in filter(str.strip, (text or "").split(",")):
        name, equals, value = (part.strip() for part in item.partition("="))
        name = one_of("parameter", name.lower().replace("-", "_"), defaults)
        if name in settings:
            raise InputError(f"{name} is given twice")
        kind = type(defaults[name])
        try:
            settings[name] = _TRUTH[value.lower() if equals else "true"] if kind is bool else kind(value)
        except (KeyError, ValueError):
            raise InputError(f"{name} must be {_EXPECTED[kind]}, not {value!r}") from None
    return settings

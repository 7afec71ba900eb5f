"""JSON text to Python values, refusing what the json module would let pass in silence."""

import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import InputError, file_error

Location = Sequence[str | int]


class _Pairs(list[tuple[str, Any]]):
    """An object whose keys may still repeat."""


def json_path(location: Location) -> str:
    def step(part: str | int) -> str:
        return f".{part}" if isinstance(part, str) and part.isidentifier() else f"[{json.dumps(part)}]"

    return "".join(map(step, location)).removeprefix(".") or "the top level"


def parse(data: bytes, name: str) -> Any:
    if not data.strip():
        raise file_error(name, "the file is empty")
    try:
        # Given bytes, json tells UTF-8, 16 and 32 apart and skips a BOM.
        return _objects(json.loads(data, object_pairs_hook=_Pairs), (), name)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise file_error(name, "this is not UTF-8 text; save the file as UTF-8", line) from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}, column {error.colno}: not valid JSON: {_cause(error)}"
        ) from None
    except RecursionError:
        raise file_error(name, "the JSON is nested too deeply") from None
    except InputError:
        raise
    except ValueError as error:
        raise file_error(name, f"not valid JSON: {error}") from None


def as_json(value: Any, name: str, location: Location = ()) -> Any:
    """A copy that can be saved with the graph, and in which no two entries share an object."""
    if isinstance(value, Mapping):
        return {str(key): as_json(item, name, [*location, str(key)]) for key, item in value.items()}
    if hasattr(value, "tolist"):  # from NumPy or pandas
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [as_json(item, name, [*location, index]) for index, item in enumerate(value)]
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if not isinstance(value, str | int | float | None):
        raise file_error(name, f"{json_path(location)}: JSON cannot hold a {type(value).__name__}")
    return value


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if re.match(r",\s*[]}]", after) or (before.endswith(",") and after.startswith(("]", "}"))):
        return "remove the comma before the closing bracket"
    if after.startswith(("'", "\u201c", "\u201d")):
        return 'strings need straight double quotes (")'
    if "escape" in error.msg:
        return r'write a backslash twice, as in "\\N"'
    if not after.strip():
        return "the file ends too early"
    return error.msg.removesuffix(" at").lower()


def _objects(value: Any, location: Location, name: str) -> Any:
    if isinstance(value, _Pairs):
        for key, count in Counter(key for key, _ in value).items():
            if count > 1:
                raise file_error(name, f"{json_path([*location, key])}: the key is given {count} times")
        return {key: _objects(item, [*location, key], name) for key, item in value}
    if isinstance(value, list):
        return [_objects(item, [*location, index], name) for index, item in enumerate(value)]
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise file_error(name, f"{json_path(location)}: the text is not valid Unicode")
    return value

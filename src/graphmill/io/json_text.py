"""JSON text to Python values, refusing what the json module would let pass in silence."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..errors import InputError, file_error

Location = Sequence[str | int]


class _Pairs(list[tuple[str, Any]]):
    """An object whose keys may still repeat."""


def json_steps(location: Location) -> str:
    def step(part: str | int) -> str:
        return f".{part}" if isinstance(part, str) and part.isidentifier() else f"[{json.dumps(part)}]"

    return "".join(map(step, location))


def json_path(location: Location) -> str:
    return json_steps(location).removeprefix(".") or "the top level"


def parse(data: bytes, name: str) -> Any:
    try:
        return _objects(json.loads(data, object_pairs_hook=_Pairs), (), name)  # which honours a BOM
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
        return "the file ends too early" if before else "the file is empty"
    return error.msg.removesuffix(" at").lower()


def _objects(value: Any, location: Location, name: str) -> Any:
    if isinstance(value, _Pairs):
        for key, count in Counter(key for key, _ in value).items():
            if count > 1:
                raise file_error(name, f"{json_path([*location, key])}: the key is given {count} times")
        return {_objects(key, location, name): _objects(item, [*location, key], name) for key, item in value}
    if isinstance(value, list):
        return [_objects(item, [*location, index], name) for index, item in enumerate(value)]
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise file_error(name, f"{json_path(location)}: the text is not valid Unicode")
    return value

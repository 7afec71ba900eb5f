"""What the name of a file or a column suggests."""

import re
from pathlib import Path

from ...io.compression import split_suffixes

_ID = {"id", "key", "uuid", "guid", "node", "vertex"}
_SOURCE = {"src", "source", "from", "start", "origin", "head", "u"}
_DESTINATION = {"dst", "dest", "destination", "to", "target", "end", "tail", "v"}
_LABEL = {"label", "labels", "class", "target", "y"}


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def singular(name: str) -> str:
    if name.endswith("ies") and not name.endswith(("movies", "series", "species", "cookies")):
        return name[:-3] + "y"
    return re.sub(r"(?<=ss)es$|(?<=\w[^\Wsui])s$", "", name)


def table_name(file_name: str) -> str:
    """Without suffixes and part numbers, so that the parts of one table get one name."""
    path = Path(file_name)
    stem = Path(path.stem).stem if split_suffixes(path)[1] else path.stem
    return re.sub(r"([-_.]part)?[-_.]?\d+$|^part-\d+.*", "", stem).replace(":", "_")


def is_id(name: str) -> bool:
    return bool(found := words(name)) and (found[-1] in _ID or found[0] in _ID)


def is_plain_id(name: str) -> bool:
    """Such as `id` or `node_id`, but not `user_id` or `id_1`."""
    return is_id(name) and set(words(name)) <= _ID and not re.search(r"\d", name)


def end_of(name: str) -> int | None:
    """0 for the name of a source, 1 for that of a destination."""
    found = set(words(name))
    return 0 if found & _SOURCE else 1 if found & _DESTINATION else None


def is_plain_end(name: str) -> bool:
    """Such as `src` or `to_id`, but not `start_time`."""
    return end_of(name) is not None and set(words(name)) <= _ID | _SOURCE | _DESTINATION


def subject(name: str) -> str:
    """What an id column is about: `user` for `src_user_id`."""
    return "_".join(word for word in words(name) if word not in _ID | _SOURCE | _DESTINATION)


def mentions(name: str, type_name: str) -> bool:
    return bool({singular(word) for word in words(name)} & (set(words(type_name)) - _ID))


def is_label(name: str) -> bool:
    return name.strip().lower() in _LABEL

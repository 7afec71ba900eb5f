"""What the name of a file or a column suggests."""

import re
from pathlib import Path

from ...graph import headings
from ...io.compression import split_suffixes

_LABEL = {"label", "labels", "class", "target", "y"}
_ALSO_ENDS = {"u", "v", "head", "tail"}


def singular(name: str) -> str:
    if name.endswith("ies") and not name.endswith(("movies", "series", "species", "cookies")):
        return name[:-3] + "y"
    return re.sub(r"(?<=ss)es$|(?<=\w[^\Wsui])s$", "", name)


def table_name(file_name: str) -> str:
    """Without suffixes and part numbers, so that the parts of one table get one name."""
    path = Path(file_name)
    stem = Path(path.stem).stem if split_suffixes(path)[1] else path.stem
    return re.sub(r"([-_.]part)?[-_.]?\d+$|^part-\d+.*", "", stem).replace(":", "_")


def is_plain_id(name: str) -> bool:
    """Such as `id` or `node_id`, but not `user_id` or `id_1`."""
    return headings.is_id(name) and all(map(headings.is_id, headings.words(name)))


def is_plain_end(name: str) -> bool:
    """Such as `src` or `to_id`, but not `start_time`."""
    return (headings.side(name) is not None and not subject(name)) or subject(name) in _ALSO_ENDS


def subject(name: str) -> str:
    """What an id column is about, as the name of a type: `user` for `src_user_id`."""
    return "_".join(word for word in headings.subject(name) if not headings.is_id(word)).replace(":", "_")


def mentions(name: str, type_name: str) -> bool:
    said = {singular(word) for word in headings.words(name) + headings.words(subject(name))}
    return any(word.isalpha() and not headings.is_id(word) for word in said & {*headings.words(type_name)})


def is_label(name: str) -> bool:
    return name.strip().lower() in _LABEL

"""What the name of a file or a column suggests."""

import re
from collections.abc import Collection
from pathlib import Path

from ...graph import headings
from ...io.compression import without_compression

_LABEL = {"label", "labels", "class", "target", "y"}
_FORMATS = {"csv", "tsv", "txt", "dat", "parquet", "json", "jsonl"}
_ALSO_ENDS = {"u", "v", "head", "tail"}


def singular(name: str) -> str:
    if name.endswith("ies") and not name.endswith(("movies", "series", "species", "cookies")):
        return name[:-3] + "y"
    return re.sub(r"(?<=ss)es$|(?<=\w[^\Wsui])s$", "", name)


def table_name(file_name: str) -> str:
    """Without suffixes and part numbers, so that the parts of one table get one name."""
    stem = without_compression(Path(file_name)).stem
    return re.sub(r"(([-_.]part)?[-_.]?\d+)?([-_]\d+)?$|^part-\d+.*", "", stem).replace(":", "_")


def suffix(file_name: str) -> str:
    """Empty if it only tells the format."""
    found = without_compression(Path(file_name)).suffix[1:]
    return found if found.isalpha() and found.lower() not in _FORMATS else ""


def unused(name: str, taken: Collection[str]) -> str:
    candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def is_plain_id(name: str) -> bool:
    """Such as `id` or `node_id`, but not `user_id` or `id_1`."""
    return headings.is_id(name) and all(map(headings.is_id, headings.words(name)))


def holds_ids(name: str) -> bool:
    """Such as `user_id`, `id_user` or `from_node`, but not `node_degree`."""
    found = headings.words(name)
    return "id" in found or any(map(headings.is_id, found[-1:]))


def is_plain_end(name: str) -> bool:
    """Such as `src` or `to_id`, but not `start_time`."""
    return (headings.side(name) is not None and not subject(name)) or subject(name) in _ALSO_ENDS


def subject(name: str) -> str:
    """What an id column is about, as the name of a type: `user` for `src_user_id`."""
    return "_".join(word for word in headings.subject(name) if not headings.is_id(word)).replace(":", "_")


def nouns(name: str) -> list[str]:
    """The words of a table's name, each in the singular."""
    return [singular(word) for word in headings.words(name) if word.isalpha()]


def is_about(name: str, table_name: str) -> bool:
    """As `user_id` is about `users` and `user_features`."""
    return any(noun in nouns(table_name) for noun in nouns(subject(name))[-1:])


def declared_type(name: str) -> str:
    """`token` for RecBole's `age:token`, and `label` for Neo4j's `:LABEL`."""
    return name.rpartition(":")[2].lower() if headings.bare(name) != name else ""


def is_label(name: str) -> bool:
    return headings.bare(name).strip().lower() in _LABEL and not re.search("label|_seq", declared_type(name))

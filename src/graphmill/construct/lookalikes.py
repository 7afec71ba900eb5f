"""Names that a build keeps apart, though a person would take them for one."""

import re
import unicodedata
from collections.abc import Iterable


def folded(name: str) -> str:
    return re.sub(r"(?<=\d)\.0+$|\.$", "", unicodedata.normalize("NFKC", name).casefold().strip())


def lookalikes(names: Iterable[str]) -> str | None:
    """The first two of these distinct names that differ only in case, padding, Unicode form or ending."""
    seen: dict[str, str] = {}
    for name in names:
        if (earlier := seen.setdefault(folded(name), name)) != name:
            return f"{earlier!a} and {name!a}"
    return None

"""Finding the record of the build that a new one is to be like."""

import json
from pathlib import Path

from ..errors import InputError, file_error
from ..io.chunked.build_record import BuildRecord, checked_record, record_of
from ..io.chunked.document import Place
from ..io.chunked.names import BUILD_RECORD
from ..io.json_text import parse
from ..wording import option
from .storage import Prefix

_LONGEST_HEADER = 100_000_000  # the format's own limit


def record_at(place: Prefix) -> BuildRecord:
    """`place` is a built folder, its record alone, or weights that were trained on it."""
    if place.is_file(BUILD_RECORD):
        place = place / BUILD_RECORD
    if place.is_file():
        found = parse(place.read_bytes(), str(place)) if place.name.endswith(".json") else _in_weights(place)
        return checked_record(found, Place(Path(str(place))))
    if not place.is_folder():
        raise InputError(f"{option('like')}: there is no {place}")
    if record := place.local and record_of(place.local):
        return record
    raise file_error(str(place), f"it has no {BUILD_RECORD}; give a folder that a build wrote, or weights")


def _in_weights(place: Prefix) -> object:
    """Only the header of the safetensors file is read."""
    with place.open() as file, place.explained():
        length = int.from_bytes(file.read(8), "little")
        header = file.read(length) if length <= _LONGEST_HEADER else b""
    try:
        return json.loads(json.loads(header)["__metadata__"]["graphmill"])["build"]
    except (ValueError, LookupError, TypeError, RecursionError):
        cause = "it holds no record of a build; give the folder that the model was trained on"
        raise file_error(str(place), cause) from None

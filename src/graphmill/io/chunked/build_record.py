"""The record of how a built folder's features and labels were made. See docs/reference/folders.md."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, StrictBool

from .derived_record import derived_record
from .document import Count, Document, Place, Text, read_json
from .names import BUILD_RECORD

VERSION = 1
BuildRecord = dict[str, Any]


def _known(version: int) -> int:
    if version > VERSION:
        raise ValueError("is from a later release of graphmill; upgrade to read it")
    return version


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("has a name twice")
    return names


class _Feature(Document):
    transformation: Text
    columns: list[Text]
    outputs: list[Text]
    options: dict[Text, Any]
    fitted: dict[Text, Any]
    width: Count


class _Classes(BaseModel):  # no Document, since a null would be taken for no key
    classes: Annotated[list[Text], AfterValidator(_distinct)] = Field(default_factory=list)


class _Label(Document):
    task: Text
    columns: list[Text]
    masks: list[Text]
    options: dict[Text, Any]
    fitted: _Classes
    split: dict[Text, Any]


class _Type(Document):
    ends: list[Annotated[list[Text], Field(min_length=2, max_length=2)]] = Field(default_factory=list)
    features: dict[Text, _Feature]
    labels: dict[Text, _Label]


class _Rebuild(Document):
    options: dict[Text, Any] = Field(default_factory=dict)
    config: Text = ""
    input_prefix: Text = ""
    output: Text = ""


class _Record(Document):
    version: Annotated[Count, AfterValidator(_known)]
    reverse_edges: StrictBool
    seed: Count = 0
    rebuild: _Rebuild | None = None
    types: dict[Text, _Type]


def checked_record(record: Any, place: Place) -> BuildRecord:
    """As it was given, since stores and weights keep it whole."""
    place.checked(_Record, record)
    return record


def record_of(folder: Path) -> BuildRecord | None:
    """None for a chunked graph that no config made."""
    if (file := folder / BUILD_RECORD).is_file():
        return checked_record(read_json(file), Place(file))
    derived = derived_record(folder)
    return derived and {"version": VERSION, **derived}

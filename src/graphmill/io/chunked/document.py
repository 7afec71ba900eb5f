"""JSON files, checked by Pydantic. The first fault is reported with its path, such as `$.node_type[1]`."""

import json
from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from ...errors import InputError, file_error
from ..json_text import json_steps, parse

T = TypeVar("T")
_EXPECTED = {
    **dict.fromkeys(("model_type", "dict_type"), "an object"),
    **dict.fromkeys(("int_type", "greater_than_equal", "less_than"), "a whole number, 0 or more"),
    "list_type": "a list",
    "string_type": "text",
    "bool_type": "true or false",
}


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must be text without NUL")
    return text


Text = Annotated[str, AfterValidator(_without_nul)]
Count = Annotated[int, Field(ge=0, lt=2**62, strict=True)]


class Document(BaseModel):
    """An object. Unknown keys are passed over, and a null is as good as no key."""

    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None}


class Place(NamedTuple):
    """Of a value in a JSON file."""

    file: Path
    steps: tuple[str | int, ...] = ()

    def at(self, *steps: str | int) -> "Place":
        return Place(self.file, self.steps + steps)

    def error(self, cause: str) -> InputError:
        return file_error(self.file, f"${json_steps(self.steps)} {cause}")

    def require_length(self, items: Sized, length: int, why: str) -> None:
        if len(items) != length:
            raise self.error(f"has {len(items):,} items, but needs {length:,}: {why}")

    def checked(self, kind: type[T], value: Any) -> T:
        try:
            return TypeAdapter(kind).validate_python(value)
        except ValidationError as failure:
            first = failure.errors()[0]
            raise self.at(*(step for step in first["loc"] if step != "[key]")).error(_cause(first)) from None


def _cause(error: Mapping[str, Any]) -> str:
    if error["type"] == "missing" or error["input"] is None:
        return "is missing"
    if error["type"] in _EXPECTED:
        return f"must be {_EXPECTED[error['type']]}, not {json.dumps(error['input']):.40}"
    return error["msg"].removeprefix("Value error, ").removeprefix("List ").replace(" after validation", "")


def read_json(file: Path) -> Any:
    try:
        return parse(file.read_bytes(), str(file))
    except OSError as error:
        raise file_error(file, error.strerror or str(error)) from None


def load(kind: type[T], file: Path) -> T:
    return Place(file).checked(kind, read_json(file))

"""Pydantic's verdicts as messages that give the JSON path, and the field types that the formats share."""

import difflib
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ...errors import InputError
from ...io.json_text import Location, json_path

_MOST_ERRORS = 10
_EXPECTED = {
    "model_type": "should be an object",
    "dict_type": "should be an object",
    "list_type": "should be a list",
    "string_type": "should be a string",
    "string_too_short": "should not be empty",
}


class Model(BaseModel):
    """Unknown keys are kept, so that each can be named."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, defer_build=True)


M = TypeVar("M", bound=BaseModel)


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {json.dumps(value)}")
    return value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else [] if value is None else value


AS_LIST = BeforeValidator(_as_list)
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Name], AS_LIST]
SomeNames = Annotated[list[Name], Field(min_length=1), AS_LIST]
Number = Annotated[float, BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(ge=1, le=2**20), BeforeValidator(_not_boolean)]


def suggestion(key: str, known: Iterable[str], cutoff: float = 0.7) -> str:
    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(key.strip().lower(), spellings, n=1, cutoff=cutoff)
    return f' (did you mean "{spellings[close[0]]}"?)' if close else ""


class Checker:
    """Collects one file's errors, doubts and notices. `spell` gives a location as that file spells it."""

    def __init__(self, name: str, *, as_gs_processing: bool = False) -> None:
        self.name, self.as_gs_processing = name, as_gs_processing
        self.is_gconstruct = False
        self.spell: Callable[[Location], Location] = tuple
        self.notices: list[str] = []
        self.doubts: list[str] = []
        self._errors: list[str] = []

    def path(self, location: Location) -> str:
        return location if isinstance(location, str) else json_path(self.spell(location))

    def error(self, location: Location, cause: str) -> None:
        self._errors.append(f"{self.path(location)}: {cause}")

    def notice(self, location: Location, text: str) -> None:
        self.notices.append(self._placed(location, text))

    def doubt(self, location: Location, text: str) -> None:
        self.doubts.append(self._placed(location, text))

    def _placed(self, location: Location, text: str) -> str:
        return f"{self.name}: {self.path(location)}: {text}"

    def stop_on_errors(self) -> None:
        errors = list(dict.fromkeys(self._errors))
        if len(errors) == 1:
            raise InputError(f"{self.name}: {errors[0]}")
        if errors:
            lines = [*errors[:_MOST_ERRORS], "..."] if len(errors) > _MOST_ERRORS else errors
            raise InputError(f"{self.name} has {len(errors)} errors:" + "".join(f"\n  {x}" for x in lines))

    def parse(self, model: type[M], value: Any, location: Location = ()) -> M | None:
        try:
            parsed = model.model_validate(value)
        except ValidationError as failure:
            for error in failure.errors():
                self.error([*location, *error["loc"]], _cause(error, model))
            return None
        self._doubt_unknown(parsed, location)
        return parsed

    def require(self, model: type[M], value: Any) -> M:
        parsed = self.parse(model, value)
        self.stop_on_errors()
        assert parsed is not None
        return parsed

    def _doubt_unknown(self, value: Any, location: Location) -> None:
        if isinstance(value, list):
            for index, item in enumerate(value):
                self._doubt_unknown(item, [*location, index])
        elif isinstance(value, BaseModel):
            known = type(value).model_fields
            for key in value.model_extra or ():
                self.doubt([*location, key], f"unknown key{suggestion(key, known)}")
            for key in known:
                self._doubt_unknown(getattr(value, key), [*location, key])


def _cause(error: Mapping[str, Any], model: type[BaseModel]) -> str:
    kind, given = error["type"], error["input"]
    if kind == "missing":
        keys = {str(key).strip().lower(): key for key in given} if isinstance(given, dict) else {}
        close = difflib.get_close_matches(str(error["loc"][-1]), keys, n=1, cutoff=0.75)
        return "this key is required" + (f' (is "{keys[close[0]]}" meant for it?)' if close else "")
    if kind == "extra_forbidden":
        hint = suggestion(str(error["loc"][-1]), model.model_fields)
        return f"unknown parameter{hint or '; it takes ' + (', '.join(model.model_fields) or 'none')}"
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind in ("too_short", "too_long"):
        bound, key = ("least", "min_length") if kind == "too_short" else ("most", "max_length")
        return f"should list at {bound} {error['ctx'][key]}, not {error['ctx']['actual_length']}"
    text = _EXPECTED.get(kind) or error["msg"].removeprefix("Input ").replace("'", '"').split(", unable")[0]
    shown = json.dumps(given, default=repr, ensure_ascii=False, skipkeys=True)
    shown = f"{shown[:40]}..." if len(shown) > 40 else shown
    return text if kind == "string_too_short" else f"{text}, not {shown}"

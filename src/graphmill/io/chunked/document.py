"""A JSON file whose values know their path, so that a fault can be named by it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import InputError, file_error
from ..json_text import parse

_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "text"}
_LARGEST_COUNT = 2**62


@dataclass(frozen=True)
class Value:
    file: Path
    path: str
    raw: Any

    @classmethod
    def load(cls, file: Path) -> "Value":
        try:
            return cls(file, "$", parse(file.read_bytes(), str(file)))
        except OSError as error:
            raise file_error(file, error.strerror or str(error)) from None

    def error(self, cause: str) -> InputError:
        return file_error(self.file, f"{self.path} {cause}")

    def _expected(self, wanted: str) -> InputError:
        if self.raw is None:
            return self.error(f"is missing; it must be {wanted}")
        return self.error(f"must be {wanted}, not {json.dumps(self.raw):.40}")

    def _of(self, kind: type) -> Any:
        if not isinstance(self.raw, kind):
            raise self._expected(_KINDS[kind])
        return self.raw

    def __getitem__(self, key: str) -> "Value":
        step = f".{key}" if key.isidentifier() else f"[{json.dumps(key)}]"
        return Value(self.file, self.path + step, self._of(dict).get(key))

    @property
    def is_given(self) -> bool:
        return self.raw is not None

    def otherwise(self, default: Any) -> "Value":
        return self if self.is_given else Value(self.file, self.path, default)

    def members(self) -> dict[str, "Value"]:
        keys = (Value(self.file, f"{self.path} has a key that", key).text() for key in self._of(dict))
        return {key: self[key] for key in keys}

    def items(self, count: int | None = None, each: str = "") -> list["Value"]:
        found = [Value(self.file, f"{self.path}[{at}]", item) for at, item in enumerate(self._of(list))]
        if count is not None and len(found) != count:
            raise self.error(f"has {len(found):,} items, but needs {count:,}: {each}")
        return found

    def text(self) -> str:
        text: str = self._of(str)
        if "\0" in text:
            raise self._expected("text without NUL")
        return text

    def texts(self) -> list[str]:
        return [item.text() for item in self.items()]

    def count(self) -> int:
        if type(self.raw) is not int or not 0 <= self.raw < _LARGEST_COUNT:
            raise self._expected("a whole number, 0 or more")
        return self.raw

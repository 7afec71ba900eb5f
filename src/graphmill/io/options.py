"""What a caller may tell a reader or a writer."""

from dataclasses import dataclass

from ..errors import InputError
from ..graph.headings import Choice
from ..runtime.checks import one_of, whole_number

WHITESPACE = " "
_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "pipe": "|", "tab": "\t", "\\t": "\t", "::": ":"}
_SEPARATOR_NAMES |= dict.fromkeys(("space", "whitespace"), WHITESPACE)


@dataclass
class ReadOptions:
    """None means "detect it". `graphmill.read` documents each."""

    separator: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    comment: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    id_type: str = "auto"
    source_column: Choice = None
    target_column: Choice = None
    weight_column: Choice = None
    bipartite: bool = False
    merges: bool = False  # the caller will make the graph undirected

    def __post_init__(self) -> None:
        whole_number("skip_rows", self.skip_rows, 0)
        one_of("decimal mark", self.decimal or ".", (".", ","))
        one_of("id type", self.id_type, ("auto", "integer", "text"))
        if self.separator is not None:
            given = str(self.separator)
            self.separator = _SEPARATOR_NAMES.get(given.lower(), given)
            if len(self.separator.encode()) != 1 or self.separator in '\0\r\n"-0123456789':
                names = ", ".join(name for name in _SEPARATOR_NAMES if name.isalpha())
                raise InputError(
                    f"the separator must be one ASCII character or one of {names}; not {given!r}"
                )
        if self.comment is not None:
            self.comment = "" if self.comment.lower() == "none" else self.comment
            if not self.comment.isascii():
                raise InputError(f"comment markers must be ASCII characters, not {self.comment!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"unknown encoding {self.encoding!r}") from None

    @property
    def columns(self) -> tuple[Choice, Choice, Choice]:
        return self.source_column, self.target_column, self.weight_column


@dataclass(frozen=True)
class WriteOptions:
    escape_formulas: bool = True
    lossy: bool = False

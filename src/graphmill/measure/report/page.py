"""What a page is made of, and its HTML. Every string is escaped, but for a chart's own SVG."""

from collections.abc import Callable, Mapping, Sequence
from importlib import resources
from typing import Any, NamedTuple

from ...wording import value

MISSING = "\N{EN DASH}"


class LegendEntry(NamedTuple):
    """A patch of colour; or a line, if it has `dashes`; or a numbered point."""

    label: str
    color: str
    dashes: tuple[float, ...] | None = None
    number: int | None = None


class Chart(NamedTuple):
    title: str
    svg: str
    legend: Sequence[LegendEntry] = ()


class Table(NamedTuple):
    """The first `text_columns` hold words, and the others figures. Without `heads`, no column has a name."""

    title: str
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    marked: int | None = None  # a row to stand out
    is_wide: bool = False  # as any with many columns is


class Section(NamedTuple):
    title: str
    note: str
    items: Sequence[Chart | Table]


def cell(figure: Any, write: Callable[[Any], str]) -> str:
    """The figure as text, or a dash if it was not measured."""
    return MISSING if figure is None else write(figure)


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def facts(title: str, items: Mapping[str, Any]) -> Table:
    rows = [(key.replace("_", " "), value(item)) for key, item in items.items() if item not in (None, [], {})]
    return Table(title, (), rows, text_columns=2)


def render(verdict: str, subtitle: str, sections: Sequence[Section], command: str) -> str:
    import jinja2

    def printable(item: Any) -> Any:
        return value(item) if type(item) is str else item

    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["chart"] = lambda item: isinstance(item, Chart)
    files = resources.files(__package__)
    template, style = (files.joinpath(name).read_text("utf-8") for name in ("page.html", "page.css"))
    return environment.from_string(template).render(
        verdict=verdict, subtitle=subtitle, sections=sections, command=command, style=style, missing=MISSING
    )

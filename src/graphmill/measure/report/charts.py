"""Charts as SVG, by Matplotlib without pyplot, so that no window, backend or setting of a user's is touched.

Each is as wide as a phone, and the page sets two side by side. Legends are the page's, where they can wrap.
"""

import contextlib
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import xxhash
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ...runtime.arrays import Array
from ...wording import shortened
from .page import Chart, LegendEntry

# Okabe and Ito's colours, which the colour-blind can tell apart; dark and light alternate, for grey print.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#f0e442", "#d55e00", "#56b4e9", "#cc79a7")
STRONG_COLORS = tuple(color for color in COLORS if color != "#f0e442")  # yellow is too pale for a line
INK, SOFT, GREY, _RULE = "#1c2430", "#566070", "#b4bac3", "#e6e9ed"
_DASHES = ((), (5, 2), (1.5, 1.5), (5, 1.5, 1.5, 1.5), (3, 3), (8, 2))
_WIDTH, _HEIGHT, _BAR_PITCH = 4.6, 2.9, 0.46  # inches
_LONGEST_LABEL = 46
_REST = "the rest"
_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a name with dollar signs is no formula
    "svg.fonttype": "none",
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": SOFT,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.facecolor": "none",
    "figure.facecolor": "none",
    "grid.color": _RULE,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": SOFT for axis in "xy"},
    **{f"{axis}tick.labelsize": 9.5 for axis in "xy"},
}

Format = Callable[[float], str]
Bars = Sequence[tuple[str, Mapping[str, float]]]  # each row's name, and its named parts


class Axis(NamedTuple):
    label: str
    format: Format
    is_log: bool = False
    limits: tuple[float, float] | None = None
    is_whole: bool = False


class Line(NamedTuple):
    label: str
    x: Any
    y: Any
    point: tuple[float, float] | None = None  # to be circled
    is_reference: bool = False


@contextlib.contextmanager
def drawing() -> Iterator[None]:
    """Charts are made inside this block."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not")  # the browser sets the text
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        yield


def short_number(number: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


def short_time(seconds: float) -> str:
    for size, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")):
        if abs(seconds) >= size * 0.9999:
            return f"{seconds:,.0f} s" if seconds >= 999 else f"{seconds / size:.3g} {unit}"
    return "0"


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def _axes(height: float, left: float, bottom: float, right: float = 0.25, top: float = 0.15) -> Any:
    """The margins are in inches. They are fixed, since Matplotlib's own layout doubles the time."""
    box = left / _WIDTH, bottom / height, 1 - (left + right) / _WIDTH, 1 - (bottom + top) / height
    return Figure((_WIDTH, height)).add_axes(box)


def _set_axis(axes: Any, name: str, axis: Axis) -> None:
    axes.set(**{f"{name}scale": "log" if axis.is_log else "linear", f"{name}label": axis.label})
    if axis.limits:
        axes.set(**{f"{name}lim": axis.limits})
    ticks = getattr(axes, f"{name}axis")
    evenly = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=axis.is_whole, min_n_ticks=1)
    ticks.set_major_locator(LogLocator(numticks=7) if axis.is_log else evenly)
    ticks.set_minor_locator(NullLocator())
    ticks.set_major_formatter(FuncFormatter(lambda tick, _place: axis.format(tick)))


def _plane(x: Axis, y: Axis, draw: Callable[[Any], None]) -> Any:
    axes = _axes(_HEIGHT, 0.85, 0.5)
    draw(axes)
    _set_axis(axes, "x", x)
    _set_axis(axes, "y", y)
    axes.grid(axis="y")
    return axes


def _chart(title: str, axes: Any, legend: Sequence[LegendEntry] = ()) -> Chart:
    text = io.StringIO()
    matplotlib.rcParams["svg.hashsalt"] = xxhash.xxh3_64_hexdigest(ascii(title).encode())  # ids of its own
    axes.figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = text.getvalue()

    def tidy(tag: re.Match[str]) -> str:
        """Labels take the page's font, and groups lose ids that every chart would repeat."""
        return re.sub(r'(?<=^<g) id="[^"]*"|font-family: [^;"]*;?', "", tag[0])

    return Chart(title, re.sub(r"<[^>]*>", tidy, svg[svg.index("<svg") :]), legend)


def _bar_axes(labels: Sequence[str], axis: Axis, pitch: float) -> Any:
    """Rows at 0, 1, ... from the top, each with its name above it, where a long one has room."""
    bottom = 0.5 if axis.label else 0.3
    axes = _axes(pitch * len(labels) + 0.05 + bottom, 0.12, bottom, top=0)
    _set_axis(axes, "x", axis)
    axes.set(ylim=(len(labels), 0), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    for row, label in enumerate(labels):
        name = shortened(label, _LONGEST_LABEL)
        axes.text(0, row + 0.21 / pitch, name, fontsize=9.5, transform=axes.get_yaxis_transform())
    return axes


def _names(rows: Sequence[Mapping[str, float]], order: Sequence[str]) -> list[str]:
    found = dict.fromkeys(name for row in rows for name in row)
    return [name for name in order or found if name in found]


def _gathered(
    rows: Sequence[Mapping[str, float]], order: Sequence[str]
) -> tuple[list[str], list[list[float]]]:
    """The parts that have a colour, and each row's amounts. The smallest parts become one."""
    names = [name for name in _names(rows, order) if any(row.get(name) for row in rows)]
    if len(names) <= len(COLORS) + 1:
        return names, [[row.get(name, 0) for name in names] for row in rows]
    rest = sorted(names, key=lambda name: -max(row.get(name, 0) for row in rows))[len(COLORS) :]
    kept = [name for name in names if name not in rest]
    amounts = [[*(row.get(name, 0) for name in kept), sum(row.get(name, 0) for name in rest)] for row in rows]
    return [*kept, _REST], amounts


def stacked_bars(title: str, rows: Bars, axis: Axis, order: Sequence[str] = ()) -> Chart:
    names, amounts = _gathered([parts for _, parts in rows], order)
    axis = axis._replace(limits=axis.limits or (0, max(map(sum, amounts)) or 1))
    pitch = _BAR_PITCH if len(rows) > 1 else 0.7
    axes = _bar_axes([label for label, _ in rows], axis, pitch)
    legend, starts = [], np.zeros(len(rows))
    for name, color, widths in zip(names, (*COLORS, GREY), np.array(amounts).T, strict=False):
        tops, height = np.arange(len(rows)) + 0.26 / pitch, 1 - 0.28 / pitch
        axes.barh(tops, widths, height, starts, align="edge", color=color, edgecolor="white", linewidth=0.6)
        starts = starts + widths
        legend.append(LegendEntry(name, color))
    return _chart(title, axes, legend)


def grouped_bars(title: str, rows: Bars, axis: Axis, order: Sequence[str] = ()) -> Chart:
    """A bar for each part that a row has, with its value."""
    names = _names([parts for _, parts in rows], order)
    longest = max(amount for _, parts in rows for amount in parts.values())
    low, high = axis.limits or (0, longest or 1)
    thickness = 0.15
    pitch = 0.3 + thickness * len(names)
    axis = axis._replace(limits=(low, max(high, 1.18 * longest)))
    axes = _bar_axes([label for label, _ in rows], axis, pitch)
    for row, (_, parts) in enumerate(rows):
        for name, amount in parts.items():
            place = names.index(name)
            middle = row + (0.26 + thickness * (place + 0.5)) / pitch
            axes.barh(middle, amount, 0.88 * thickness / pitch, color=COLORS[place])
            shown = axis.format(float(f"{amount:.3g}"))
            axes.annotate(shown, (amount, middle), (3, 0), textcoords="offset points", va="center", size=8.5)
    return _chart(title, axes, list(map(LegendEntry, names, COLORS)) if any(names) else ())


def lines(
    title: str,
    series: Sequence[Line],
    x: Axis,
    y: Axis,
    rule: tuple[float, str] | None = None,
    dots: bool = False,
) -> Chart:
    """`rule` is a place on the x axis to mark, and its name."""
    styles = iter(zip(STRONG_COLORS, _DASHES, strict=True))
    legend = [
        LegendEntry(line.label, *((SOFT, (2.5, 1.2)) if line.is_reference else next(styles)))
        for line in series
    ]

    def draw(axes: Any) -> None:
        for line, key in zip(series, legend, strict=True):
            style = {"color": key.color, "linewidth": 1.3 if line.is_reference else 1.8}
            axes.plot(line.x, line.y, dashes=key.dashes, marker="o" if dots else "", markersize=3.5, **style)
            if line.point:
                axes.plot(
                    *line.point, "o", color=key.color, markerfacecolor="white", markeredgewidth=1.6, zorder=3
                )
        if rule:
            axes.axvline(rule[0], color=GREY, linewidth=1, zorder=1)
            place = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "bottom"}
            axes.text(rule[0], 1, rule[1], color=SOFT, size=8.5, **place)

    return _chart(title, _plane(x, y, draw), legend)


def points(title: str, series: Sequence[tuple[int, str, float, float]], x: Axis, y: Axis) -> Chart:
    """Each has a number, a name and a place. Number 1 is what the others are compared with."""
    legend = [
        LegendEntry(label, COLORS[0] if number > 1 else SOFT, number=number) for number, label, _, _ in series
    ]

    def draw(axes: Any) -> None:
        for key, (number, _, across, up) in zip(legend, series, strict=True):
            layer = {"zorder": 3 + number, "clip_on": False}
            axes.plot(across, up, "o", color=key.color, markersize=13, markeredgecolor="white", **layer)
            axes.text(
                across, up, str(number), color="white", size=8, ha="center", va="center_baseline", **layer
            )
        axes.margins(y=0.2)

    widest = max(across for _, _, across, _ in series) or 1
    return _chart(title, _plane(x._replace(limits=(0, 1.15 * widest)), y, draw), legend)


def columns(title: str, heights: Array, x: Axis, y: Axis) -> Chart:
    """One for each of 0, 1, ..., with their mean. Too many for a chart show the tallest of each run."""
    run = math.ceil(len(heights) / 256)
    starts = np.arange(0, len(heights), run)

    def draw(axes: Any) -> None:
        if len(heights) <= 64:
            axes.bar(starts, heights, 0.8, color=COLORS[0])
        else:
            edges = np.append(starts, len(heights)) - 0.5
            axes.stairs(np.maximum.reduceat(heights, starts), edges, fill=True, color=COLORS[0])
        axes.axhline(heights.mean(), color=INK, linewidth=1, dashes=(4, 2))

    x = x._replace(limits=(-0.6, len(heights) - 0.4))
    return _chart(title, _plane(x, y, draw), [LegendEntry("the mean", INK, (2.5, 1.2))])


def matrix(title: str, cells: Array, side: int, size: int, limits: tuple[float, float]) -> Chart:
    """Counts in square cells of `side`, of a matrix of `size` rows. Empty cells are white."""
    axes = _axes(3.65, 0.7, 0.48, 0.85, 0.12)
    shades = matplotlib.colormaps["YlGnBu"](np.linspace(0.18, 1, 64))
    image = axes.imshow(
        np.ma.masked_equal(cells, 0),
        cmap=matplotlib.colors.ListedColormap(shades),
        norm=LogNorm(limits[0], max(limits[1], 10 * limits[0])),
        interpolation="none",
        extent=(0, side * len(cells), side * len(cells), 0),
    )
    _set_axis(axes, "x", Axis("target", short_number, limits=(0, size), is_whole=True))
    _set_axis(axes, "y", Axis("source", short_number, limits=(size, 0), is_whole=True))
    axes.spines[:].set_visible(True)
    scale = axes.figure.colorbar(image, axes.inset_axes((1.04, 0, 0.035, 1)))
    scale.outline.set_visible(False)
    _set_axis(scale.ax, "y", Axis("arcs in a cell", short_number, is_log=True))
    return _chart(title, axes)

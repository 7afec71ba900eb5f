"""Templates, and values as C++ spells them."""

import math
import re
import textwrap
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from ...wording import printable

_WIDTH = 106


def template(name: str) -> str:
    return (Path(__file__).with_name("templates") / name).read_text("utf-8")


def filled(name: str, **gaps: Any) -> str:
    """The template with its $gaps filled. One that starts a line passes its indentation on."""
    text = template(name)
    for indent, gap in re.findall(r"^( +)\$(\w+)$", text, re.MULTILINE):
        gaps[gap] = textwrap.indent(gaps[gap], indent).lstrip(" ")
    return Template(text).substitute(gaps)


def call(function: str, *arguments: Any) -> str:
    """A statement, broken between arguments where it is long."""
    words = ", ".join(str(argument).replace(" ", "\0") for argument in arguments)
    lines = textwrap.wrap(f"{function}({words});", _WIDTH, subsequent_indent=" " * 4, break_on_hyphens=False)
    return "\n".join(lines).replace("\0", " ")


def string(text: str) -> str:
    """A literal that holds nothing a compiler could take for code, a trigraph or the end of a line."""
    plain = rb"[^\w ,.:'()+=-]"
    return '"' + re.sub(plain, lambda byte: b"\\%03o" % byte[0][0], printable(text).encode()).decode() + '"'


def number(value: Any) -> str:
    if isinstance(value, np.floating):
        if not math.isfinite(value):
            return "NAN" if math.isnan(value) else "-" * bool(value < 0) + "INFINITY"
        return str(value) + "f" * (value.dtype == np.float32)
    if value == -(2**63):
        return "INT64_MIN"
    return f"{int(value):#x}ull" if isinstance(value, np.uint64) and value else str(int(value))

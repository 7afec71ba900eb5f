"""The examples on the pages of the manual."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def blocks(page, *languages):
    """(language, code) in page order. A block marked `py` is a fragment, which needs files or names."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


def python_of(page):
    return "\n".join(code for _, code in blocks(page, "python"))


def commands_of(page):
    """The arguments of each `graphmill` command in a shell block or an indented one."""
    indented = re.findall(r"^    (.*\n)", (DOCS / page).read_text(), re.MULTILINE)
    code = "".join([*(code for _, code in blocks(page, "sh")), *indented]).replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in re.findall(r"^graphmill (.*)", code, re.MULTILINE)]

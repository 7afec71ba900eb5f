"""Reports for the tests of the page, and a plain reader of them."""

from html.parser import HTMLParser
from pathlib import Path

PROFILES = Path(__file__).parent / "fixtures" / "profiles"
HOSTILE = "<script>alert(1)<img>$x^$&amp{{7*7}}"


class Page(HTMLParser):
    """Its tags, its text in and out of charts, and each table's rows by caption."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts, self.tables, self._open = set(), [], {}, {}, []
        self.feed(html)

    @classmethod
    def at(cls, path):
        return cls(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        if tag in ("h1", "h2", "figcaption", "caption", "text", "code", "th", "td", "p"):
            self._open.append("")
        elif tag == "tr":
            self._rows.append([])

    def handle_data(self, data):
        if self._open:
            self._open[-1] += data

    def handle_endtag(self, tag):
        if tag in ("h1", "h2", "figcaption", "caption", "text", "code", "th", "td", "p"):
            self.texts.setdefault(tag, []).append(text := self._open.pop())
            if tag == "caption":
                self._rows = self.tables[text] = []
            elif tag in ("th", "td"):
                self._rows[-1].append(text)


def hostile_profile(path):
    text = (PROFILES / "ncu-raw.csv").read_text()
    assert "scatter_add" in text
    path.write_text(text.replace("scatter_add", HOSTILE + "_\u56fe" * 60))
    return path


def hostile_graph(folder):
    """Its file, an edge column and its hub all have the name."""
    rows = [f"{row % 7},{HOSTILE if row % 2 else f'v{row * 5 % 37}'},{row + 1}" for row in range(90)]
    (path := folder / f"{HOSTILE}.csv").write_text("\n".join([f"src,dst,{HOSTILE}", *rows]) + "\n")
    return path.name

"""MkDocs calls these while it builds the site."""

from pathlib import Path

from mkdocs.structure.files import File

from manual.references import expanded

CHANGELOG = Path(__file__).parent.parent / "CHANGELOG.md"


def on_files(files, config):
    """The changelog lies beside docs/ in the repository, and among the pages in the site."""
    content = CHANGELOG.read_text("utf-8").replace("](docs/", "](")
    files.append(File.generated(config, CHANGELOG.name, content=content))
    return files


def on_page_markdown(markdown, **_):
    return expanded(markdown).replace(f"](../{CHANGELOG.name}", f"]({CHANGELOG.name}")

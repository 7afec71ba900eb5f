"""The manual as `make docs` builds it."""

import functools
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browsing import browser as browser
from doc_examples import ROOT
from support import run_python

import graphmill as gm
from manual.references import INTERNAL_MEMBERS, public_members

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    done = run_python("-m", "mkdocs", "build", "--site-dir", folder, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return folder


def test_every_public_name_has_an_entry(site):
    pages = "".join((site / "reference" / name).read_text() for name in ("python.html", "gnn.html"))
    entries = set(re.findall(r'<h\d id="graphmill\.([\w.]+)"', pages))
    names = {*gm.__all__, *(f"gnn.{name}" for name in gm.gnn.__all__)} - {"gnn"}
    for kind in gm.Graph, gm.HeteroGraph:
        names |= {f"{kind.__name__}.{member}" for member in public_members(kind)}
    assert names - entries == set()
    assert entries.isdisjoint(f"Graph.{member}" for member in INTERNAL_MEMBERS)
    assert not re.search("<blockquote>", pages), "an example was taken for a quotation"


def test_search_works_and_nothing_comes_from_another_host(site, browser):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home, elsewhere = f"http://127.0.0.1:{server.server_port}/", []

        def refuse(route):
            elsewhere.append(route.request.url)
            route.abort()

        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.route(lambda url: not url.startswith(home), refuse)
        for name in ("reference/python.html", "architecture.html", "index.html"):
            page.goto(home + name)
        page.get_by_role("textbox", name="Search").press_sequentially("pagerank")
        page.locator(".md-search-result__link[href*='graphmill.pagerank']").wait_for(state="attached")
        server.shutdown()
    assert elsewhere == []

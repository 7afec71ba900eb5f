"""Each command's report in headless Chromium, with no network, on a desk, on a phone and in print."""

import pytest
from browsing import browser as browser
from report_pages import HOSTILE, PROFILES, hostile_graph, hostile_profile

pytestmark = pytest.mark.slow

FAULTS = """() => {
    const faults = [], width = document.documentElement.clientWidth;
    const within = (inner, outer) => inner.left >= outer.left - 1 && inner.right <= outer.right + 1;
    if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
    for (const item of document.querySelectorAll(".items > *, pre"))
        if (!within(item.getBoundingClientRect(), item.parentElement.getBoundingClientRect())
            || item.scrollWidth > item.clientWidth + 1) faults.push("too wide: " + item.innerText);
    for (const chart of document.querySelectorAll(".chart > svg")) {
        const box = chart.getBoundingClientRect();
        if (box.width < 280 || box.height < 50 || !chart.querySelector("path")) faults.push("an empty chart");
        for (const label of chart.querySelectorAll("text")) {
            const own = label.getBoundingClientRect();
            if (!within(own, box) || own.top < box.top - 1 || own.bottom > box.bottom + 1)
                faults.push("clipped: " + label.textContent);
        }
    }
    return faults;
}"""


@pytest.mark.parametrize(
    ("line", "verdict", "chart"),
    [
        ("run pagerank {graph} --prep reorder:dbg --compare", "reorder:dbg ", "Total time against"),
        (
            "run bfs {graph} --prep reorganize:grid --memory-limit 8M",
            "One run of bfs",
            "In the order of the ids",
        ),
        ("run components empty.mtx", "One run of components", "This command, by phase"),
        ("infer gcn {graph} --prep sparsify:dropedge --compare", "sparsify:", "Output error against memory"),
        ("tune {graph} --workload pagerank --runs 100 --budget 2", "", "Total for 100 runs"),
        ("partition {graph} --method ldg --parts 3", "In 3 parts, ldg cuts", "After: part by part"),
        ("partition kron:10 --method hdrf --parts 300", "In 300 parts, hdrf makes", "Copies of a vertex"),
        (
            "partition grid:9 --method hash --parts 2 --format distdgl -o out",
            "In 2 parts",
            "The size of each",
        ),
        ("profile ncu.csv {profiles}/gpgpusim.txt", HOSTILE, "Stall reasons"),
        ("profile {profiles}/nvprof-metrics.csv {profiles}/rocprofv3", "", "Instruction mix"),
        ("profile infer gcn {graph}", "", "Share of the measured bandwidth"),
    ],
)
def test_the_page_is_whole_quiet_and_fits(browser, cli, file, tmp_path, line, verdict, chart):
    hostile_profile(tmp_path / "ncu.csv")
    file("%%MatrixMarket matrix coordinate pattern general\n3 3 0\n", "empty.mtx")
    cli(line.format(graph=hostile_graph(tmp_path), profiles=PROFILES) + " --report report.html")
    address, events = (tmp_path / "report.html").as_uri(), []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("request", lambda one: one.url == address or one.url[:5] == "data:" or events.append(one.url))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: events.append(message.text))  # what the page's policy blocks, too
        page.on("pageerror", lambda error: events.append(error))
        page.goto(address)
        text = page.inner_text("body")
        assert text.splitlines()[0] == page.title() and text.startswith(verdict)
        assert page.locator("figcaption", has_text=chart).count() and not page.locator("script, img").count()
        assert "{graph}" not in line or HOSTILE in text
        for media, width in (("screen", 1200), ("screen", 760), ("screen", 340), ("print", 680)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(FAULTS) == [], (media, width)
    assert events == []

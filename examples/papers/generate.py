"""Writes invented tables of papers, authors and citations, with their config, into a folder.

    python examples/papers/generate.py build/papers

A paper's topic shows faintly in its own features and strongly in what it cites, so a GNN beats a model
that sees only the features. A few citations name papers that do not exist, for `build` to report.
"""

import csv
import shutil
import sys
from pathlib import Path

import numpy as np

PAPERS, AUTHORS, CITATIONS, WIDTH = 3_000, 800, 15_000, 16
TOPICS = ["databases", "graphics", "learning", "networks", "theory"]
VENUES = ["conference", "journal", "workshop"]


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def near(random, topics):
    """A paper for each topic, usually of that topic. Paper n has topic n modulo their number."""
    strays = random.random(len(topics)) < 0.2
    topics = np.where(strays, random.integers(len(TOPICS), size=len(topics)), topics)
    return random.integers(PAPERS // len(TOPICS), size=len(topics)) * len(TOPICS) + topics


def generate(folder):
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    topics = np.arange(PAPERS) % len(TOPICS)
    vectors = random.normal(size=(len(TOPICS), WIDTH))[topics] * 0.3 + random.normal(size=(PAPERS, WIDTH))
    papers = (
        [
            f"p{paper}",
            "" if random.random() < 0.05 else random.integers(1990, 2025),
            random.choice(VENUES),
            " ".join(f"{value:.3f}" for value in vectors[paper]),
            TOPICS[topics[paper]],
        ]
        for paper in random.permutation(PAPERS)
    )
    write(folder / "papers.csv", ["id", "year", "venue", "abstract", "topic"], papers)

    citing = random.integers(PAPERS, size=CITATIONS)
    cited = near(random, topics[citing])
    cited[random.integers(CITATIONS, size=3)] += PAPERS
    write(
        folder / "cites.csv",
        ["paper", "cited"],
        ([f"p{a}", f"p{b}"] for a, b in zip(citing, cited, strict=True)),
    )

    authors = random.integers(AUTHORS, size=2 * PAPERS)
    written = near(random, authors % len(TOPICS))
    write(
        folder / "wrote.csv",
        ["author", "paper"],
        ([f"a{a}", f"p{b}"] for a, b in zip(authors, written, strict=True)),
    )
    shutil.copyfile(Path(__file__).with_name("config.json"), folder / "config.json")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    generate(Path(sys.argv[1]))

"""Writes invented tables of papers, authors and citations, with their config, into a folder.

    python examples/papers/generate.py build/papers [--next-month]

A paper's topic shows faintly in its own features and strongly in what it cites, so a GNN beats a model
that sees only the features. A few citations name papers that do not exist, for `build` to report.
Next month the rows come in another order, with more papers, which have no topic and often a new venue.
"""

import argparse
import csv
import shutil
from pathlib import Path

import numpy as np

PAPERS, AUTHORS, CITATIONS, WIDTH = 3_000, 800, 15_000, 16
NEW_PAPERS = range(10_000, 10_500)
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


def abstract(random, centre):
    return " ".join(f"{value:.3f}" for value in centre + random.normal(size=WIDTH))


def generate(folder, next_month=False):
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    topics = np.arange(PAPERS) % len(TOPICS)
    centres = random.normal(size=(len(TOPICS), WIDTH)) * 0.3
    abstracts = [abstract(random, centres[topic]) for topic in topics]
    papers = [
        [
            f"p{paper}",
            "" if random.random() < 0.05 else random.integers(1990, 2025),
            random.choice(VENUES),
            abstracts[paper],
            TOPICS[topics[paper]],
        ]
        for paper in random.permutation(PAPERS)
    ]

    citing = random.integers(PAPERS, size=CITATIONS)
    cited = near(random, topics[citing])
    cited[random.integers(CITATIONS, size=3)] += PAPERS
    citations = list(zip(citing, cited, strict=True))

    authors = random.integers(AUTHORS, size=2 * PAPERS)
    written = near(random, authors % len(TOPICS))

    if next_month:
        for paper in NEW_PAPERS:
            topic, venue = paper % len(TOPICS), random.choice(["workshop", "workshop", "preprint"])
            papers.append([f"p{paper}", 2025, venue, abstract(random, centres[topic]), ""])
            citations += [(paper, other) for other in near(random, np.full(8, topic))]
        random.shuffle(papers)

    write(folder / "papers.csv", ["id", "year", "venue", "abstract", "topic"], papers)
    write(folder / "cites.csv", ["paper", "cited"], ([f"p{a}", f"p{b}"] for a, b in citations))
    pairs = zip(authors, written, strict=True)
    write(folder / "wrote.csv", ["author", "paper"], ([f"a{a}", f"p{b}"] for a, b in pairs))
    shutil.copyfile(Path(__file__).with_name("config.json"), folder / "config.json")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--next-month", action="store_true")
    generate(**vars(parser.parse_args()))

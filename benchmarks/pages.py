"""A suite's page in docs/benchmarks: its method (the docstring of its module), its tables and the machine."""

from importlib import metadata

from graphmill.io.output import Outputs
from graphmill.measure.environment import environment

TITLES = {
    "algorithms": "BFS, PageRank and components",
    "paths": "Shortest paths, betweenness and triangles",
    "structure": "Cores, colouring, forests and communities",
    "wide": "Calls of all kinds",
    "python_users": "A search of your own, and the NetworkX backend",
    "gnn": "GNN inference",
    "gnn_process": "GNN inference as a whole process",
    "reordering": "Reordering",
    "blocking": "Reorganization",
    "reconstruction": "Reconstruction",
    "reading": "Reading",
    "start_up": "Start-up",
    "building": "Building from tables",
    "partitioning": "Partitioning",
    "dispatching": "Writing DistDGL's parts",
    "sampling": "Sampling",
    "sampled_training": "Training on mini-batches",
    "quantizing": "Quantization",
    "lossy": "Sparsification and quantization",
    "payoff": "What each family of steps gains",
    "tuning": "Tuning",
    "scaling": "Ten times the size",
    "growth": "Growth on plain shapes",
}


def machine():
    facts = environment()
    installed = {
        package.name.lower().replace("_", "-"): package.version for package in metadata.distributions()
    }
    names = ("Numba", "NumPy", "SciPy", "PyArrow", "DuckDB", "pymetis", "KaMinPar", "NetworKit", "igraph")
    names += ("rustworkx", "pandas", "NetworkX", "torch", "torch-geometric", "DGL", "MKL")
    packages = ", ".join(f"{name} {installed[name.lower()]}" for name in names if name.lower() in installed)
    return (
        f"{facts['processor']}, {facts['cores']} cores, {facts['memory_bytes'] / 2**30:.0f} GiB, "
        f"{facts['system']}; {facts['threads']} threads for every side that can use them. "
        f"Python {facts['python']}, {packages}."
    )


def write_page(folder, suite, method, results, measured_on):
    parts = [
        f"# {TITLES[suite]}",
        f"`python -m benchmarks --suites {suite}` writes this page. [Performance](../performance.md) "
        "describes the method that all suites share, and explains the targets that are missed.",
        *("## Method", method.strip()),
        *("## Results", results),
        *("## Machine", measured_on),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    with Outputs() as outputs, outputs.open(folder / f"{suite}.md") as file:
        file.write(("\n\n".join(parts) + "\n").encode())

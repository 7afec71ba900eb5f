import doctest
import inspect
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from support import run_python

import graphmill as gm
from graphmill.analytics import catalog
from graphmill.analytics.registry import ALGORITHMS, algorithm_name, manual_table


@pytest.mark.parametrize("name", ALGORITHMS)
def test_what_is_read_from_the_source_is_what_python_sees(name):
    algorithm, described = ALGORITHMS[name], catalog.description(name)
    assert getattr(gm, described.function) is algorithm.run
    assert inspect.getdoc(algorithm.run).startswith(described.text)
    read = {
        key: inspect.Parameter.empty if one.is_required else one.default
        for key, one in described.options.items()
    }
    assert read == {key: one.default for key, one in algorithm.parameters.items()}
    assert [key for key, one in described.options.items() if not one.help.endswith(".")] == []
    assert inspect.getdoc(algorithm.verifier)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_example_runs(name):
    text = inspect.getdoc(ALGORITHMS[name].run)
    example = doctest.DocTestParser().get_doctest(text, {"gm": gm, "np": np}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_a_parameter_has_one_type_in_all_algorithms_since_they_share_its_flag():
    types = defaultdict(set)
    for name in ALGORITHMS:
        for key, option in catalog.description(name).options.items():
            types[key].add((option.types[0], option.default is True))
    assert {key: kinds for key, kinds in types.items() if len(kinds) > 1} == {}


def test_an_alias_names_its_algorithm():
    assert algorithm_name("Colouring") == "coloring"
    assert algorithm_name("weakly_connected_components") == "components"


def test_looking_up_one_algorithm_imports_no_other():
    code = (
        "from graphmill.analytics import declaration, registry; assert 'hits' in registry.ALGORITHMS;"
        "registry.ALGORITHMS[registry.algorithm_name('colouring')]; print(*declaration.DECLARED)"
    )
    assert run_python("-c", code).stdout.split() == ["coloring"]


def test_names_and_algorithms_are_found_when_the_package_is_in_a_zip_file(tmp_path):
    """Spark's --py-files ships a package in that form."""
    archive = shutil.make_archive(tmp_path / "shipped", "zip", Path(gm.__file__).parent.parent, "graphmill")
    code = (
        "import graphmill as gm; from graphmill.analytics import catalog;"
        "print(gm.__file__); print(*gm.__all__); print(*catalog.NAMES); print(catalog.description('k-hop'))"
    )
    done = run_python("-c", code, env={"PYTHONPATH": archive})
    assert done.stdout.splitlines() == [
        str(Path(archive, "graphmill", "__init__.py")),
        " ".join(gm.__all__),
        " ".join(catalog.NAMES),
        str(catalog.description("k-hop")),
    ], done.stderr


def test_an_algorithm_has_help_of_its_own(cli):
    text = " ".join(cli("run k_hop --help").split())
    assert "Find the vertices within" in text and "--hops N How far to go. Default: 1." in text
    assert "--verify" in text and "--damping" not in text


def test_the_manual_has_a_row_for_each_algorithm():
    rows = [row for row in manual_table().splitlines() if row.startswith("| `")]
    assert len(rows) == len(ALGORITHMS)
    (sssp,) = (row for row in rows if row.startswith("| `sssp(g, source)`"))
    assert "| `distance`, `parent` | by default | GPU, out of core | No edge improves" in sssp


def test_verify_refuses_an_option_that_the_algorithm_does_not_have():
    graph = gm.grid(2)
    with pytest.raises(gm.InputError, match="unexpected keyword argument 'hops'"):
        gm.verify("bfs", graph, gm.bfs(graph, 0), source=0, hops=2)

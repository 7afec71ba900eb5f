"""All commands spell one idea one way, in their help and in their errors."""

import re
from collections import defaultdict

import click
import pytest

from graphmill.cli.main import cli as graphmill

OPTIONS = [
    (name, option)
    for name, command in graphmill.commands.items()
    for option in command.params
    if isinstance(option, click.Option)
]
READERS = [
    name for name, one in graphmill.commands.items() if "graph" in [param.name for param in one.params]
]
# What these do depends on the command, so each has its own help.
OWN_MEANING = {"--output", "--compare", "--method", "--parts", "--engine", "--features", "--input-prefix"}
OWN_MEANING |= {"--memory-limit", "--source", "--iterations", "--graph-name"}


def commands_with(flag):
    return {name for name, option in OPTIONS if flag in option.opts}


def test_every_flag_has_help_in_one_style():
    def is_in_style(option):
        text = option.help or ""
        has_own_default = option.show_default or "(default)" in text or text.count("Default:") > 1
        return text.endswith(".") and not has_own_default

    assert [(name, option.opts) for name, option in OPTIONS if not is_in_style(option)] == []


def test_a_stated_default_is_the_real_one():
    stated = [
        (name, option.opts, found[1], str(option.default))
        for name, option in OPTIONS
        if isinstance(option.default, str | int | float) and not option.is_flag
        if (found := re.search(r"Default: (\S+)\.$", option.help or ""))
    ]
    assert len(stated) > 30 and [one for one in stated if one[2] != one[3]] == []


def test_a_shared_flag_is_the_same_everywhere():
    seen = defaultdict(set)
    for _, option in OPTIONS:
        if option.opts[-1] not in OWN_MEANING:
            seen[option.opts[-1]].add((option.help, option.metavar, option.type.name, *option.secondary_opts))
    assert {flag: kinds for flag, kinds in seen.items() if len(kinds) > 1} == {}


def test_shared_flags_are_wherever_they_apply():
    for flag in ("--prep", "--undirected", "--threads", "--seed", "--config", "--json", "--weight-column"):
        assert commands_with(flag) >= set(READERS), flag
    assert commands_with("-o") >= set(READERS) - {"info"}
    assert commands_with("--output") <= commands_with("-o")


def test_help_is_whole_and_names_no_python_type(cli):
    listing = " ".join(cli("--help").split())
    assert cli("help") == cli("--help") and cli("help run") == cli("run --help")
    for name, command in graphmill.commands.items():
        assert f"{name} {command.help.splitlines()[0]}" in listing
        assert not re.search(r"\b(INTEGER|FLOAT|TEXT|PATH)\b", cli(f"{name} --help")), name


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rn bfs g.csv", "unknown command 'rn' (did you mean 'run'?); choose from: info, convert,"),
        ("pagerank g.csv", "'pagerank' is not a command; write: graphmill run pagerank GRAPH"),
        ("run g.csv pagerank", "the algorithm comes first; write: graphmill run pagerank g.csv"),
        ("run gcn g.csv", "gcn is a model; write: graphmill infer gcn g.csv"),
        ("run pagerank", "GRAPH is missing; write: graphmill run ALGORITHM GRAPH"),
        ("tune g.csv", "--workload is missing; write: graphmill tune GRAPH --workload NAME --runs N"),
        ("info g.csv h.csv", "unexpected extra argument (h.csv); write: graphmill info GRAPH"),
        ("run bfs g.csv --verfy", "unknown flag '--verfy' (did you mean '--verify'?); see graphmill run"),
        ("run pagerank g.csv --alpha 1", "--alpha does not apply to pagerank, whose own flags are --damping"),
        ("export bfs g.csv --device cuda", "unknown flag '--device' (did you mean '--target'?)"),
        ("info g.csv --device cuda", "unknown flag '--device'; see graphmill info --help"),
        ("run bfs g.csv --device gpu", "--device: 'gpu' is not one of"),
        ("run bfs g.csv --source", "'--source' requires an argument"),
        ("convert g.csv", "OUT is missing"),
        ("convert g.csv a.csv -o b.csv", "give either OUT or -o"),
    ],
)
def test_a_wrong_command_line_says_what_to_write(cli, line, message):
    (printed,) = cli(line, status=2).splitlines()
    assert printed.startswith(f"graphmill: error: {message}")


@pytest.mark.parametrize(
    "command",
    ["convert", "prep", "run bfs", "infer gcn", "train gcn", "tune --workload bfs --runs 1"],
)
def test_o_refuses_an_input_a_folder_and_a_missing_folder(cli, file, command):
    graph = file("1,2\n", "g.csv")
    for output, message in {"g.csv": "is an input", ".": "is a folder", "no/g.gm": "no folder no"}.items():
        assert message in cli(f"{command} g.csv -o {output}", status=2)
    assert graph.read_text() == "1,2\n"


def test_convert_takes_o_and_its_argument_beats_a_config(cli, file, tmp_path):
    file("1 2\n"), file('output = "unwanted.csv"', "c.toml")
    cli("convert graph.txt -o a.csv")
    cli("convert graph.txt b.csv --config c.toml")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert not (tmp_path / "unwanted.csv").exists()


def test_run_says_when_it_ignores_weights(cli, file, caplog):
    file("src,dst,weight\na,b,2\n"), file("a b\n", "plain.txt")
    for line in ("pagerank graph.txt --weighted", "pagerank plain.txt", "bfs graph.txt"):
        cli(f"run {line}")
    assert "ignores" not in caplog.text
    cli("run pagerank graph.txt")
    assert "pagerank ignores; --weighted uses them" in caplog.text

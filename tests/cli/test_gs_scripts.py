"""GraphStorm's command lines mean here what argparse makes of them there."""

import argparse
import contextlib
import importlib
import io
import sys
import tomllib
from pathlib import Path

import pytest
from construct.aligned_tables import AlignedTables

from graphmill.cli.main import cli as graphmill

SCRIPTS = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["scripts"]
# Each flag of GraphStorm 0.5.1, with a value that is not its default. The first three are enough to run.
ORIGINAL = {
    "gs-processing": "input-prefix=a output-prefix=b config-filename=c num-output-files=-1 graph-name=g "
    "add-reverse-edges=False log-level=ERROR do-repartition=True num-s3-threads=4",
    "gs-repartition": "input-prefix=a input-metadata-file-name=m updated-metadata-file-name=u "
    "streaming-repartitioning=True log-level=DEBUG",
    "gs-partition": "input-path=a output-path=b num-parts=2 metadata-filename=m ssh-port=2222 ip-config=i "
    "dgl-tool-path=d partition-algorithm=parmetis partition-assignment-only logging-level=debug "
    "use-graphbolt=true process-group-timeout=60",
}


def parsed(name, words):
    return graphmill.commands[name].make_context(name, words).params


@pytest.mark.parametrize("name", ORIGINAL)
def test_every_start_of_a_flag_that_argparse_takes(name):
    settings = [f"--{item}".partition("=") for item in ORIGINAL[name].split()]
    original, taken = argparse.ArgumentParser(), 0
    for flag, _, value in settings:
        original.add_argument(flag, action="store" if value else "store_true")
    required = ["".join(setting) for setting in settings[:3]]
    for flag, equals, value in settings:
        expected = parsed(name, [*required, flag + equals + value])
        for start in (flag[:end] for end in range(3, len(flag) + 1)):
            for words in ([start + equals + value], [start, *filter(None, [value])]):
                with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(SystemExit):
                    original.parse_args(words)
                    assert parsed(name, [*required, *words]) == expected, words
                    taken += 1
    assert taken > 15 * len(settings)


@pytest.fixture
def script(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        monkeypatch.setattr(sys, "argv", line.split())
        module, function = SCRIPTS[sys.argv[0]].split(":")
        with pytest.raises(SystemExit) as exit_:
            getattr(importlib.import_module(module), function)()
        err = capsys.readouterr().err
        assert exit_.value.code == status, err
        return err

    return call


def test_the_steps_of_the_guide(script, tmp_path):
    AlignedTables(tmp_path / "in", 2)
    first = "gs-processing --input-data ./in --config-filename config.json --do-repartition True"
    assert "--output-prefix is missing" in script(first, status=2)
    script(f"{first} --output-prefix built/")
    script("gs-repartition --input-prefix built/ --streaming-repartitioning yes")
    script(
        "gs-partition --input-path built/ --metadata-filename updated_row_counts_metadata.json --lossy "
        "--output-path parts/ --num-parts 2 --dgl-tool-path ./dgl/tools --ip-config ip_list.txt"
    )
    assert (tmp_path / "parts/dist_graph/part1/graph.dgl").is_file()


def test_a_word_that_graphstorm_would_misread_is_refused(script):
    line = "gs-processing --in a --out b --config c --add-reverse-edges yes"
    assert "would take 'yes' for false" in script(line, status=2)

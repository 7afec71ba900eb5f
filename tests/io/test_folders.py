"""The manifest that says which files of an output folder are ours."""

import pytest

import graphmill as gm
from graphmill.io.folders import MANIFEST, OutputFolder


@pytest.mark.parametrize("text", ["[]", '{"command": "build", "files": 1}', "[" * 100_000], ids=range(3))
def test_a_folder_with_a_damaged_manifest_is_not_ours(tmp_path, text):
    (tmp_path / MANIFEST).write_text(text)
    with pytest.raises(gm.OutputError, match="did not make it"):
        OutputFolder(tmp_path, "build")

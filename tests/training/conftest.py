import pytest
from planetoid_fixture import write_planetoid

import graphmill as gm


@pytest.fixture(autouse=True)
def _one_thread():
    gm.set_threads(1)  # PyTorch's threads crawl on a busy machine


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planetoid")
    write_planetoid(folder, vertices=1200)
    return folder


@pytest.fixture(scope="module")
def graph(folder):
    return gm.read("cora", data_dir=folder)

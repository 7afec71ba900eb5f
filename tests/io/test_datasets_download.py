"""Downloads, from a server on loopback that stands in for every host."""

import contextlib
import gzip
import hashlib
import http.server
import io
import os
import socket
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from planetoid_fixture import write_planetoid
from scipy import sparse
from support import edges_of, run_python

import graphmill as gm
from graphmill.errors import InputError, OutputError
from graphmill.io.datasets import download, transfer
from graphmill.io.datasets.checksums import SHA256
from graphmill.runtime.cache import cache_folder as kernel_folder

EDGES = gzip.compress(b"# Directed graph\r\n0\t1\r\n1\t2\r\n")
SNAP = "https://snap.stanford.edu/data"
MATRIX = b"%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path)
        if callable(body):
            body(self)
        elif body is None:
            self.send_error(404)
        else:
            self.answer(body, len(body))

    def answer(self, body, length=None):
        self.send_response(200)
        if length is not None:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    kernel_folder()  # settled now, so that only data sets go to the new cache
    monkeypatch.setenv("GRAPHMILL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("GRAPHMILL_MIRROR", "none")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("GRAPHMILL_DATA", raising=False)
    monkeypatch.setattr(transfer, "PAUSE_SECONDS", 0)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache" / "datasets"


@pytest.fixture
def server(cache, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked = {}, []
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        monkeypatch.setenv("GRAPHMILL_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        yield server
        server.shutdown()
        thread.join()


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")


def tar_of(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def serve_cora(server, folder):
    server.files |= {f"/planetoid/{path.name}": path.read_bytes() for path in folder.glob("ind.cora.*")}


def test_each_file_is_checked_and_fetched_once(server, cache, tmp_path, monkeypatch):
    expected = write_planetoid(tmp_path / "source", vertices=60)
    serve_cora(server, tmp_path / "source")
    with pytest.raises(InputError, match="wrong checksum"):
        gm.read("cora")
    assert files_in(cache) == []
    for path, body in server.files.items():
        monkeypatch.setitem(SHA256, path[1:], hashlib.sha256(body).hexdigest())
    withheld = server.files.pop("/planetoid/ind.cora.graph")
    with pytest.raises(InputError, match="404"):
        gm.read("cora")
    server.files["/planetoid/ind.cora.graph"], server.asked = withheld, []
    (tmp_path / "data").mkdir()
    for _ in range(2):
        assert edges_of(gm.read("cora", data_dir="data")) == expected.edges
    assert server.asked == ["/planetoid/ind.cora.graph", "/planetoid/ind.cora.test.index"]
    assert files_in(cache) == files_in(tmp_path / "source") and files_in(tmp_path / "data") == []


def test_the_checksums_are_those_of_the_real_files(server, data):
    serve_cora(server, data / "planetoid")
    assert gm.read("cora").num_edges == 5278
    real = {f"planetoid/{path.name}": path.read_bytes() for path in data.glob("planetoid/ind.*")}
    assert {name: hashlib.sha256(body).hexdigest() for name, body in real.items()} == SHA256


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (None, "HTTP status 404"),
        (lambda request: request.send_error(503), "HTTP status 503"),
        (lambda request: request.answer(b"", len(EDGES)), "cut short"),
        (lambda request: request.answer(EDGES[:20]), "cut short"),
        (lambda request: request.rfile.read(1), "stopped answering"),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "a web page in place of the data"),
        (b"Too many requests", "damaged"),
        (b"", "an empty file"),
    ],
)
def test_a_failed_download_keeps_nothing_and_says_what_to_do(server, cache, monkeypatch, body, message):
    server.files["/snap/web.txt.gz"] = body
    with monkeypatch.context() as patch, pytest.raises(InputError, match=message) as caught:
        patch.setattr(transfer, "TIMEOUT_SECONDS", 0.2 if "stopped" in message else 20)
        gm.read("snap:web")
    assert f"web.txt.gz from https://snap.stanford.edu/data/ and put it in {cache}/snap" in str(caught.value)
    assert files_in(cache) == []
    server.files["/snap/web.txt.gz"] = EDGES
    assert edges_of(gm.read("SNAP:web")) == [(0, 1), (1, 2)]


def test_a_server_that_is_down(tmp_path, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GRAPHMILL_MIRROR", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        done = run_python("-m", "graphmill", "info", "reddit", "--data-dir", tmp_path)
    assert done.returncode == 2 and "Traceback" not in done.stderr and "cannot be reached" in done.stderr
    assert f"reddit.zip from https://data.dgl.ai/dataset/ and put it in {tmp_path}" in done.stderr


class Ranges:
    """A file served from any offset, at most `most` bytes at a time. Its edges are `(i, i + step)`."""

    def __init__(self, most=None, named_by="ETag", step=1):
        self.edges = [(vertex, vertex + step) for vertex in range(30_000)]
        self.body = gzip.compress("".join(f"{a} {b}\n" for a, b in self.edges).encode(), 0)
        version = f'"{step}"' if named_by == "ETag" else f"Mon, 0{step} Jan 2024 00:00:00 GMT"
        self.most, self.version, self.starts = most, {named_by: version} if named_by else {}, []

    def __call__(self, request):
        asked, version, size = request.headers["Range"], request.headers["If-Range"], len(self.body)
        start = int(asked[6:-1]) if asked and (not version or version in self.version.values()) else 0
        self.starts.append(start)
        if start >= size:
            request.send_error(416)
            return
        request.send_response(206 if start else 200)
        place = {"Content-Range": f"bytes {start}-{size - 1}/{size}"} if start else {}
        for name, value in {"Content-Length": size - start, **place, **self.version}.items():
            request.send_header(name, value)
        request.end_headers()
        with contextlib.suppress(ConnectionError):
            request.wfile.write(self.body[start:][: self.most])


@pytest.fixture
def interrupted(server, monkeypatch):
    """Starts a download, and presses Ctrl-C after its first piece."""

    def interrupt(detail):
        raise KeyboardInterrupt(detail)

    def start(file):
        server.files["/snap/web.txt.gz"] = file
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match=r"gz, 0\.\d of 0\.3 MB"):
            patch.setattr(transfer, "progress", interrupt)
            gm.read("snap:web")
        return file

    return start


@pytest.mark.parametrize("named_by", ["ETag", "Last-Modified", None])
def test_a_connection_that_keeps_breaking_sends_each_byte_once(server, cache, named_by):
    file = server.files["/snap/web.txt.gz"] = Ranges(40_000, named_by)
    assert edges_of(gm.read("snap:web")) == file.edges
    assert file.starts == list(range(0, len(file.body), 40_000))
    assert os.listdir(cache / "snap") == ["web.txt.gz"]


def test_a_busy_server_is_asked_again(server):
    answers = iter([lambda request: request.send_error(503), lambda _: None, file := Ranges()])
    server.files["/snap/web.txt.gz"] = lambda request: next(answers)(request)
    assert edges_of(gm.read("snap:web")) == file.edges
    with pytest.raises(InputError, match="404"):
        gm.read("snap:absent")
    assert server.asked == ["/snap/web.txt.gz"] * 3 + ["/snap/absent.txt.gz"]


@pytest.mark.parametrize("chunk", [100_000, 10**6], ids=["midway", "at the end"])
def test_the_next_run_takes_up_an_interrupted_download(interrupted, cache, monkeypatch, chunk):
    monkeypatch.setattr(transfer, "_CHUNK_BYTES", chunk)
    file = interrupted(Ranges())
    assert not (cache / "snap/web.txt.gz").exists()
    assert edges_of(gm.read("snap:web")) == file.edges
    assert file.starts == [0, min(chunk, len(file.body))]
    assert os.listdir(cache / "snap") == ["web.txt.gz"]


@pytest.mark.parametrize(("named_by", "requests"), [("ETag", 1), ("Last-Modified", 1), (None, 2)])
def test_two_versions_are_never_joined(interrupted, server, named_by, requests):
    interrupted(Ranges(named_by=named_by))
    file = server.files["/snap/web.txt.gz"] = Ranges(named_by=named_by, step=2)
    assert edges_of(gm.read("snap:web")) == file.edges
    assert len(file.starts) == requests


def test_a_server_with_no_ranges_starts_again(interrupted, server):
    interrupted(Ranges())
    server.files["/snap/web.txt.gz"] = lambda request: request.answer(EDGES[:20], len(EDGES))
    with pytest.raises(InputError, match="cut short, time after time"):
        gm.read("snap:web")
    server.files["/snap/web.txt.gz"] = EDGES
    assert edges_of(gm.read("snap:web")) == [(0, 1), (1, 2)]


def test_gzip_that_is_called_an_encoding_is_kept(server, cache):
    file = server.files["/snap/web.txt.gz"] = Ranges()
    file.version["Content-Encoding"] = "gzip"
    gm.read("snap:web")
    assert (cache / "snap/web.txt.gz").read_bytes() == file.body


def test_jobs_that_start_together_download_once(server, cache):
    file = server.files["/snap/web.txt.gz"] = Ranges(100_000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: download.download("", "snap/web.txt.gz", cache / "web.txt.gz"), range(4)))
    assert file.starts.count(0) == 1 and (cache / "web.txt.gz").read_bytes() == file.body


@pytest.mark.parametrize("name", ["soc-Pokec", "as-caida"])
def test_a_file_may_be_kept_under_the_name_of_its_page(file, name):
    file(EDGES, f"{name}.txt.gz")
    assert gm.read(f"snap:{name}", data_dir=".").num_edges == 2


def test_a_page_gives_its_graph_and_a_file_its_rows(server):
    server.files["/snap/facebook_combined.txt.gz"] = gzip.compress(b"0 1\n0 2\n")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("git_web_ml/musae_git_edges.csv", "id_1,id_2\n0,1\n0,2\n")
    server.files["/snap/git_web_ml.zip"] = buffer.getvalue()
    for name, directed in {"ego-Facebook": False, "facebook_combined": True, "musae-github": False}.items():
        graph = gm.read(f"snap:{name}")
        assert (graph.directed, edges_of(graph)) == (directed, [(0, 1), (0, 2)])
    with pytest.raises(InputError, match=r"series of graphs.*snap:as-caida20071105"):
        gm.read("snap:as-Caida")
    assert len(server.asked) == 2


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("PubMed", "https://github.com/kimiyoung/planetoid/raw/master/data/ind.pubmed.x"),
        ("reddit", "https://data.dgl.ai/dataset/reddit.zip"),
        ("livejournal", "https://snap.stanford.edu/data/soc-LiveJournal1.txt.gz"),
        ("snap:com-Orkut", "https://snap.stanford.edu/data/bigdata/communities/com-orkut.ungraph.txt.gz"),
        ("snap:com-LiveJournal", f"{SNAP}/bigdata/communities/com-lj.ungraph.txt.gz"),
        ("snap:soc-Pokec", f"{SNAP}/soc-pokec-relationships.txt.gz"),
        ("snap:ego-Facebook", f"{SNAP}/facebook_combined.txt.gz"),
        ("snap:egonets-Twitter.html", f"{SNAP}/twitter_combined.txt.gz"),
        ("snap:loc-Gowalla", f"{SNAP}/loc-gowalla_edges.txt.gz"),
        ("snap:wiki-talk", f"{SNAP}/wiki-Talk.txt.gz"),
        ("snap:ROADNET-ca", f"{SNAP}/roadNet-CA.txt.gz"),
        ("snap:as-Skitter", f"{SNAP}/as-skitter.txt.gz"),
        ("snap:soc-sign-bitcoin-otc", f"{SNAP}/soc-sign-bitcoinotc.csv.gz"),
        ("snap:musae-github", f"{SNAP}/git_web_ml.zip"),
        ("snap:higgs-social_network.edgelist", f"{SNAP}/higgs-social_network.edgelist.gz"),
        ("snap:a/b.csv", "https://snap.stanford.edu/data/a/b.csv.gz"),
        ("suitesparse:HB/west0067", "https://sparse.tamu.edu/MM/HB/west0067.tar.gz"),
    ],
)
def test_the_address_that_is_used_with_no_mirror(monkeypatch, name, url):
    def refuse(address, *_):
        raise transfer.DownloadFailure(f"asked for {address} in vain")

    monkeypatch.setattr(download, "transfer", refuse)
    monkeypatch.delenv("GRAPHMILL_MIRROR")
    with pytest.raises(InputError, match=f"asked for {url} in vain"):
        gm.read(name)


@pytest.mark.parametrize(
    "name",
    [
        *("snap:", "snap:../up", "snap:/top", "snap:a?b", "snap:%2e%2e", "snap:a\\b", "snap:a b"),
        *("suitesparse:karate", "suitesparse:../karate", "suitesparse:a/b/c"),
    ],
)
def test_a_name_cannot_leave_its_folder(server, name):
    with pytest.raises(InputError, match="expected a"):
        gm.read(name)
    assert server.asked == []


def test_a_bad_mirror_or_cache_is_named(server, file, monkeypatch):
    file("", "cache")
    with pytest.raises(InputError, match="cannot be kept in"):
        gm.read("snap:web")
    monkeypatch.setenv("GRAPHMILL_MIRROR", "some/folder")
    with pytest.raises(InputError, match="GRAPHMILL_MIRROR must be"):
        gm.read("snap:web")


def test_livejournal_has_one_feature(server):
    server.files["/snap/soc-LiveJournal1.txt.gz"] = EDGES
    graph = gm.read("LiveJournal")
    assert graph.directed and edges_of(graph) == [(0, 1), (1, 2)]
    np.testing.assert_array_equal(graph.vertex_columns["x"], np.ones((3, 1), np.float32), strict=True)
    assert not gm.read("snap:soc-LiveJournal1").vertex_columns and len(server.asked) == 1


def test_only_the_matrix_leaves_an_archive(server, tmp_path):
    members = {"m/m_b.mtx": b"other", "../../../../escaped": b"!", str(tmp_path / "escaped"): b"!"}
    server.files["/suitesparse/G/m.tar.gz"] = tar_of(members | {"m": str(tmp_path), "m/m.mtx": MATRIX})
    for _ in range(2):
        graph = gm.read("suitesparse:G/m")
        assert (graph.num_vertices, edges_of(graph)) == (3, [(1, 2)])
    assert files_in(tmp_path) == files_in(tmp_path / "cache") == ["m.mtx", "m.tar.gz"]


def test_an_archive_in_a_data_folder(tmp_path, cache, file):
    (tmp_path / "data").mkdir()
    whole = tar_of({"m/m.mtx": MATRIX})
    for content, message in [
        (tar_of({"m/m.mtx": str(file(MATRIX, "elsewhere.mtx"))}), r"does not hold m\.mtx"),
        (whole[:-30], "cut short or damaged"),
        (whole[:-8] + bytes(8), "cut short or damaged"),
    ]:
        file(content, "data/m.tar.gz")
        with pytest.raises(InputError, match=rf"m\.tar\.gz: .*{message}"):
            gm.read("suitesparse:G/m", data_dir="data")
        assert files_in(cache) == []
    for matrix, size in [(MATRIX, 3), (MATRIX.replace(b"3 3", b"4000 4000"), 4000)]:
        archive = file(tar_of({"m/m.mtx": matrix}), "data/m.tar.gz")
        graph = gm.read("suitesparse:G/m", data_dir="data")
        assert graph.num_vertices == size and files_in(tmp_path / "data") == ["m.tar.gz"]
    with pytest.raises(OutputError, match="is an input"):
        gm.write(graph, archive, format="mtx")


def write_reddit(folder, rows=(3, 0, 1, 0, 2, 0), columns=(0, 3, 0, 1, 2, 1), size=5):
    folder.mkdir(parents=True)
    arrays = {
        "feature": np.arange(10.0).reshape(5, 2),
        "label": [4, 3, 2, 1, 0],
        "node_types": [1, 2, 3, 1, 1],
    }
    np.savez(folder / "reddit_data.npz", **arrays, node_ids=np.arange(5))
    matrix = sparse.coo_matrix((np.ones(len(rows)), (rows, columns)), (size, size))
    sparse.save_npz(folder / "reddit_graph.npz", matrix)


def test_reddit(server, tmp_path):
    write_reddit(tmp_path / "data/Reddit/raw")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in tmp_path.glob("data/Reddit/raw/*"):
            archive.write(path, path.name)
    server.files["/reddit/reddit.zip"] = buffer.getvalue()[:-9]
    with pytest.raises(InputError, match="cut short"):
        gm.read("reddit")
    server.files["/reddit/reddit.zip"] = buffer.getvalue()
    for graph in (gm.read("reddit", data_dir="data"), gm.read("reddit")):
        assert not graph.directed and edges_of(graph) == [(0, 1), (0, 3), (2, 2)]
        x, *others = graph.vertex_columns.values()
        np.testing.assert_array_equal(x, np.arange(10, dtype=np.float32).reshape(5, 2), strict=True)
        assert np.array(others).tolist() == [
            [4, 3, 2, 1, 0],
            [1, 0, 0, 1, 1],
            [0, 1, 0, 0, 0],
            [0, 0, 1, 0, 0],
        ]


def test_reddit_files_that_are_not_as_published(tmp_path):
    write_reddit(tmp_path / "one-way", [1], [0])
    assert edges_of(gm.read("reddit", data_dir="one-way")) == [(1, 0)]
    write_reddit(tmp_path / "larger", size=6)
    with pytest.raises(InputError, match=r"reddit_data\.npz: .*for 6 vertices"):
        gm.read("reddit", data_dir="larger")


@pytest.mark.slow
def test_reddit_agrees_with_pyg(tmp_path, monkeypatch):
    from torch_geometric.datasets import Reddit

    monkeypatch.setattr(Reddit, "download", lambda _: pytest.fail("PyG did not find the files"))
    write_reddit(tmp_path / "data/raw")
    theirs, ours = Reddit(str(tmp_path / "data"))[0], gm.read("reddit", data_dir="data").to_pyg()
    for key, value in theirs.items():
        np.testing.assert_array_equal(ours[key].numpy(), value.numpy(), strict=True)

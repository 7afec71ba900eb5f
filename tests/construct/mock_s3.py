"""An S3 server on loopback. Import the `s3_server` and `bucket` fixtures."""

import contextlib
import http.client
import subprocess
import sys
import threading
import uuid

import pytest
from construct.built_graph import files_in

_SERVER = """
import sys
from moto.server import ThreadedMotoServer
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
"""
_CODES = {403: "AccessDenied", 500: "InternalError", 503: "SlowDown"}
_OF_ONE_HOP = ("Host", "Expect", "Transfer-Encoding", "Content-Length")


class Bucket:
    """Goes through boto3, which the product does not use."""

    def __init__(self, endpoint):
        import boto3

        self.name = f"test-{uuid.uuid4().hex}"
        self.url = f"s3://{self.name}"
        self.client = boto3.session.Session().client("s3", endpoint_url=endpoint)
        self.client.create_bucket(Bucket=self.name)

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)

    def contents(self, prefix):
        """Without the empty objects that stand for folders."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=f"{prefix}/")
        keys = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
        return {
            key.removeprefix(f"{prefix}/"): self.client.get_object(Bucket=self.name, Key=key)["Body"].read()
            for key in keys
            if not key.endswith("/")
        }

    def upload(self, folder, prefix):
        for name, path in files_in(folder).items():
            self.put(f"{prefix}/{name}", path.read_bytes())
        return f"{self.url}/{prefix}"

    def download(self, prefix, folder):
        for name, content in self.contents(prefix).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


class Gate:
    """Stands before moto as a policy or a bad network does.

    `rule(request)` gives None to let a request pass, an HTTP status to refuse it, or "cut" to lose half of
    the answer. `request.key` is the object's name, or "" for the bucket itself.
    """

    def __init__(self, endpoint):
        self._host, self.seen = endpoint.removeprefix("http://"), []
        self.rule, self.hides_absence = lambda _request: None, False

    def __call__(self, environ, start_response):
        from werkzeug import Request

        request = Request(environ)
        request.key, request.is_signed = (
            request.path[1:].partition("/")[2],
            "Authorization" in request.headers,
        )
        self.seen.append(request)
        body, verdict = request.get_data(), self.rule(request)
        if not isinstance(verdict, int):
            headers = {"Authorization": "AWS4-HMAC-SHA256 Credential=a/1/us-east-1/s3/aws4_request"}
            headers |= {name: text for name, text in request.headers if name not in _OF_ONE_HOP}
            with contextlib.closing(http.client.HTTPConnection(self._host)) as moto:
                moto.request(request.method, environ["RAW_URI"], body, headers)
                answer = moto.getresponse()
                content = answer.read()
            if not (answer.status == 404 and self.hides_absence):
                start_response(f"{answer.status} {answer.reason}", answer.getheaders())
                return [content[: len(content) // 2] if verdict == "cut" else content]
            verdict = 403
        content = f"<Error><Code>{_CODES[verdict]}</Code><Message>Refused</Message></Error>".encode()
        start_response(f"{verdict} Refused", [("Content-Length", str(len(content)))])
        return [content]


@pytest.fixture
def gate(bucket, s3_server, monkeypatch):
    """The product's requests go through it, and the `bucket`'s own do not."""
    from werkzeug.serving import make_server

    server = make_server("127.0.0.1", 0, gate := Gate(s3_server), threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
    yield gate
    server.shutdown()
    thread.join()


@pytest.fixture(scope="module")
def s3_server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", _SERVER], **pipes) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"


@pytest.fixture
def bucket(s3_server, monkeypatch):
    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return Bucket(s3_server)

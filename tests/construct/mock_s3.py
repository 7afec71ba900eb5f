"""An S3 server on loopback. Import the `s3_server` and `bucket` fixtures."""

import subprocess
import sys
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

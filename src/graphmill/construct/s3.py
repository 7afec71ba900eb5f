"""A bucket on S3, through Arrow. Nothing here needs a right to the bucket as a whole."""

import contextlib
import functools
import mmap
import os
import posixpath
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.fs
from pyarrow.fs import FileInfo, FileSelector, FileType

from ..errors import InputError

Result = TypeVar("Result")

_ATTEMPTS = 6  # of each request; about 15 seconds pass between them in all
_CONNECT_SECONDS, _SILENT_SECONDS = 5, 60
_CREDENTIAL_VARIABLES = (
    *("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
)
_CREDENTIAL_FILES = {"AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials", "AWS_CONFIG_FILE": "~/.aws/config"}
_CREDENTIAL_KEYS = re.compile(rb"^\s*(aws_access_key_id|role_arn|credential_|sso_|login_)", re.I | re.M)


def _is_denied(error: BaseException) -> bool:
    return "ACCESS_DENIED" in str(error)


@contextlib.contextmanager
def unless_denied() -> Iterator[None]:
    """A refusal ends the block quietly."""
    try:
        yield
    except (OSError, InputError) as error:
        if not _is_denied(error):
            raise


def _has_credentials() -> bool:
    """Other than an instance's role. Off EC2, the search for that one holds up every request for seconds."""
    for variable, default in _CREDENTIAL_FILES.items():
        with (
            contextlib.suppress(OSError),
            open(os.path.expanduser(os.getenv(variable, default)), "rb") as file,
        ):
            if _CREDENTIAL_KEYS.search(file.read()):
                return True
    return any(map(os.getenv, _CREDENTIAL_VARIABLES))


class Bucket:
    """Writes with the user's credentials, and reads with them or with none, whichever the bucket allows."""

    def __init__(self, name: str, endpoint: str | None, region: str | None) -> None:
        if not hasattr(pyarrow.fs, "S3FileSystem"):
            raise InputError("this build of pyarrow cannot reach S3; install the one from PyPI")
        attempts = os.environ.get("AWS_MAX_ATTEMPTS") or str(_ATTEMPTS)
        if not re.fullmatch("[1-9][0-9]{0,3}", attempts):
            raise InputError(f"AWS_MAX_ATTEMPTS must be a whole number from 1, not {attempts!r}")
        if endpoint is None:  # Amazon refuses a request that is signed for another region than the bucket's
            with contextlib.suppress(OSError):
                region = pyarrow.fs.resolve_s3_region(name)  # which even a refusal tells
        connect = functools.partial(
            pyarrow.fs.S3FileSystem,
            endpoint_override=endpoint,
            region=region or "us-east-1",
            retry_strategy=pyarrow.fs.AwsStandardS3RetryStrategy(int(attempts)),
            connect_timeout=_CONNECT_SECONDS,
            request_timeout=_SILENT_SECONDS,
        )
        self._connected = functools.cache(lambda anonymous: connect(anonymous=anonymous))
        self._reads_anonymously = not _has_credentials()

    @property
    def writer(self) -> Any:
        return self._connected(False)

    def read(self, action: Callable[[Any], Result]) -> Result:
        """`action` takes a file system. The way that worked last is tried first."""
        anonymous = self._reads_anonymously
        try:
            return action(self._connected(anonymous))
        except OSError as refusal:
            if not _is_denied(refusal):
                raise
            try:
                result = action(self._connected(not anonymous))
            except OSError as error:
                raise (error if anonymous else refusal) from None  # the one that the credentials got
        self._reads_anonymously = not anonymous
        return result

    def info(self, path: str) -> Any:
        return self.read(lambda filesystem: _info(filesystem, path))

    @contextlib.contextmanager
    def create(self, path: str) -> Iterator[Any]:
        """Arrow commits a stream however it ends, so the object is made on disk and sent once it is whole."""
        with tempfile.TemporaryFile() as file:
            yield file
            file.flush()
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b""
            with ThreadPoolExecutor(1) as aside:  # where Ctrl-C cannot end the stream early
                aside.submit(self._send, content, path).result()

    def _send(self, content: mmap.mmap | bytes, path: str) -> None:
        """Not by Arrow's `copy_files`, which ignores a failed upload."""
        with self.writer.open_output_stream(path, compression=None) as stream:
            stream.write(pa.py_buffer(content))

    def remove_folder(self, path: str) -> None:
        with unless_denied():  # Arrow first asks for an object of the folder's name
            self.writer.delete_dir(path)
            return
        for entry in listing(self.writer, path, recursive=True):
            if entry.is_file:
                self.writer.delete_file(entry.path)


def listing(filesystem: Any, path: str, recursive: bool = False) -> list[Any]:
    return filesystem.get_file_info(FileSelector(path, allow_not_found=True, recursive=recursive))


def _info(filesystem: Any, path: str) -> Any:
    """A role that is limited to a prefix is refused where others are told that there is no such object."""
    with unless_denied():
        return filesystem.get_file_info(path)
    if listing(filesystem, path):
        return FileInfo(path, FileType.Directory)
    with unless_denied():  # an object that may be listed but not read is there all the same
        for entry in listing(filesystem, posixpath.dirname(path) or path):
            if entry.path == path:
                return entry
    return FileInfo(path, FileType.NotFound)


def bucket(name: str, endpoint: str | None, region: str | None) -> Bucket:
    settings = tuple(map(os.getenv, (*_CREDENTIAL_VARIABLES, "AWS_MAX_ATTEMPTS")))
    return _bucket(name, endpoint, region, (*settings, os.getpid()))


@functools.cache
def _bucket(name: str, endpoint: str | None, region: str | None, _identity: object) -> Bucket:
    return Bucket(name, endpoint, region)

"""An HTTP transfer that outlasts a bad connection, and that a later run can take up."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import requests
import urllib3
from requests.adapters import HTTPAdapter

from ...runtime.phases import LOG, progress

TIMEOUT_SECONDS = 20  # of silence
PAUSE_SECONDS = 1.0  # doubled at each further attempt
_RETRIES = 4
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)
_CHUNK_BYTES = 1 << 18


class DownloadFailure(Exception):
    """Its message continues a sentence about the data set."""


class Partial:
    """The start of a file, and the server's name for the version that it is from."""

    def __init__(self, folder: Path, name: str) -> None:
        self.file, self._version = folder / name, folder / "version"

    @property
    def size(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)
        self._version.unlink(missing_ok=True)

    def begin(self, response: requests.Response) -> None:
        self.discard()
        tag = response.headers.get("ETag", "")
        version = tag if tag.startswith('"') else response.headers.get("Last-Modified", "")  # no weak tag
        self._version.write_text(version, "latin-1")

    def rest(self) -> dict[str, str]:
        """The headers that ask for the rest, or for the whole if the file has changed since."""
        if not self.size:
            return {}
        version = self._version.read_text("latin-1") if self._version.exists() else ""
        return {"Range": f"bytes={self.size}-"} | ({"If-Range": version} if version else {})


def _attempt(session: requests.Session, url: str, partial: Partial) -> bool:
    start, headers = partial.size, {"Accept-Encoding": "identity", **partial.rest()}
    with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if start and response.status_code == 416:  # there is no more
            return True
        response.raise_for_status()
        if response.status_code != 206:
            partial.begin(response)
        length = response.raw.length_remaining
        whole = f" of {(partial.size + length) / 1e6:,.1f}" if length else ""
        with partial.file.open("ab") as file:
            # As sent: some servers call a .gz file's compression an encoding, which requests would undo.
            for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=False):
                file.write(chunk)
                progress(f"{partial.file.name}, {file.tell() / 1e6:,.1f}{whole} MB")
        return response.status_code == 206


@contextlib.contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", None)
        raise DownloadFailure(f"{url} answered with HTTP status {status}") from None
    except requests.exceptions.SSLError:
        raise DownloadFailure(f"no trusted connection could be made to {url}") from None
    except (requests.ConnectionError, requests.Timeout):
        raise DownloadFailure(f"{url} cannot be reached, or stopped answering") from None
    except (requests.RequestException, ValueError) as error:
        raise DownloadFailure(f"{url} cannot be fetched ({error})") from None


def transfer(url: str, partial: Partial) -> bool:
    """Complete `partial`, and say whether it came in pieces. Not every server tells versions apart: check it.

    urllib3 repeats a request until its answer begins. An answer that breaks off is taken up here, as long as
    the attempts get further.
    """
    retry = urllib3.Retry(
        _RETRIES,
        connect=2,  # most often there is no network at all
        read=2,
        other=0,
        status_forcelist=_PASSING_FAULTS,
        backoff_factor=PAUSE_SECONDS,
        respect_retry_after_header=False,  # which may ask for hours
        raise_on_status=False,
    )
    furthest, setbacks = partial.size, 0
    with requests.Session() as session:
        session.mount("http://", adapter := HTTPAdapter(max_retries=retry))
        session.mount("https://", adapter)
        while True:
            with _explained(url), contextlib.suppress(urllib3.exceptions.HTTPError):
                return _attempt(session, url, partial)
            furthest, setbacks = max(furthest, partial.size), 0 if partial.size > furthest else setbacks + 1
            if setbacks >= _RETRIES:
                raise DownloadFailure(f"the download of {url} was cut short, time after time")
            LOG.info("the download broke off at %s MB; trying again", f"{partial.size / 1e6:,.1f}")
            time.sleep(PAUSE_SECONDS * 2**setbacks)

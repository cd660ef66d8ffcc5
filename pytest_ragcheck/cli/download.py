"""Downloads that are checked against their git blob ids, and cached."""

import hashlib
import http.client
import sys
import urllib.request
from pathlib import Path

from ..console.progress import Progress
from ..errors import InputError
from ..files import cache_dir, write_files
from ..text.wording import describe

_MAX_BYTES = 2**30
_BLOCK = 2**20


def blob_id(data: bytes) -> str:
    """The hash by which git names a file with this content."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def download(url: str, expected: str, *, exact: bool = True) -> Path:
    """The path of the downloaded file. Unless `exact` is off, a file with another blob id is refused."""
    name = url.rpartition("/")[2]
    downloads = cache_dir() / "downloads"
    cached = downloads / expected / name
    if exact and cached.is_file() and blob_id(cached.read_bytes()) == expected:
        return cached
    data = _get(url, name)
    found = blob_id(data)
    if exact and found != expected:
        remedy = "it was cut off or changed on the way; try again, or give a folder as --source"
        raise InputError(f"{url} has the hash {found}, not {expected}: {remedy}")
    path = downloads / found / name
    write_files({path: data})
    return path


def _get(url: str, name: str) -> bytes:
    data = bytearray()
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            size = int(response.headers.get("Content-Length") or 0)
            with Progress(name, size // _BLOCK + 1, "MB", sys.stderr) as progress:
                while len(data) <= _MAX_BYTES:
                    block = response.read(_BLOCK)
                    if not block:
                        break
                    data += block
                    progress.advance(1 if size else 0)
    except (OSError, ValueError, http.client.HTTPException) as error:
        remedy = "try again, or give a copy of the repository as --source"
        raise InputError(f"cannot download {url} ({describe(error)}); {remedy}") from None
    if len(data) > _MAX_BYTES:
        raise InputError(f"{url} is over {_MAX_BYTES:,} bytes, far more than the data set; check --source")
    if len(data) < size:
        raise InputError(f"the download of {url} was cut off at {len(data):,} of {size:,} bytes; try again")
    return bytes(data)

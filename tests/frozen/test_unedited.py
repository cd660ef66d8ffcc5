"""A frozen release is evidence only while nobody touches it. A new release gets a folder and a line here."""

import hashlib
from pathlib import Path

import pytest

DIGESTS = {
    "release_1": "678d43f2cd023205f885637e4f9fa3613e16316030db80a3def3e38fe9c9450e",
    "release_2": "632b333309cc0b1155829a900e882906ac3a2d2b002f5333bbdc6512e8c97cbf",
}


@pytest.mark.parametrize("release", DIGESTS)
def test_no_frozen_file_has_changed(release):
    folder = Path(__file__).parent / release
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parent.parts):
            digest.update(name.as_posix().encode() + b"\0" + path.read_bytes())
    assert digest.hexdigest() == DIGESTS[release], "restore the folder, and change the product instead"

"""A frozen release is evidence only while nobody touches it. A new release gets a folder and a line here."""

import hashlib
from pathlib import Path

import pytest

DIGESTS = {"release_1": "5a164ad14527584d2fb06da3418b7bd62e9125ed9ab2fc65969d0319f2ff5d80"}


@pytest.mark.parametrize("release", DIGESTS)
def test_no_frozen_file_has_changed(release):
    folder = Path(__file__).parent / release
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts):
            digest.update(name.as_posix().encode() + b"\0" + path.read_bytes())
    assert digest.hexdigest() == DIGESTS[release], "restore the folder, and change the product instead"

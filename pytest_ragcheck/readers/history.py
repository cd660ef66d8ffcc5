"""What git knows of the files that a folder used to have."""

import hashlib
import os
import subprocess
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

_SECONDS = 20


class History:
    """The past of a folder of documents. It only reads, and knows nothing if there is no git or no repository."""

    def __init__(self, folder: Path, documents: Collection[str]) -> None:
        self._folder = folder
        self._documents = documents
        self._trees: dict[str, tuple[dict[str, bytes], Counter[bytes]]] = {}
        self._answers: dict[tuple[str, ...], bytes | None] = {}

    def had(self, name: str) -> bool:
        """Whether a file of this name was ever committed."""
        return self._last_revision(name) is not None

    def same_content(self, gone: str) -> list[str]:
        """The documents that contain just what this file did when it was last committed."""
        revision = self._last_revision(gone)
        if revision is None:
            return []
        content = self._git("cat-file", "blob", f"{revision}:./{gone}")
        if not content:
            return []
        return self._by_content.get(_digest(content), [])

    def renamed_to(self, gone: str) -> str | None:
        """The one document that is this file under a new name. A duplicate that it had in its lifetime is not."""
        revision = self._last_revision(gone)
        same = self.same_content(gone)
        if revision is None or len(same) != 1:
            return None
        blobs, copies = self._tree(revision)
        if same[0] in blobs or copies[blobs[gone]] > 1:
            return None
        return same[0]

    def _last_revision(self, name: str) -> str | None:
        """The latest commit that has the file: HEAD, or else the parent of the one that removed it."""
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not self._git("rev-parse", "HEAD"):
            return None
        if name in self._tree("HEAD")[0]:
            return "HEAD"
        commit = self._git("rev-list", "-1", "HEAD", "--", f"./{path}")
        if not commit:
            return None
        parent = f"{commit.decode().strip()}^"
        if name in self._tree(parent)[0]:
            return parent
        return None

    def _tree(self, revision: str) -> tuple[dict[str, bytes], Counter[bytes]]:
        """The blob id of each file of the folder at a commit, and how many files have each id."""
        if revision not in self._trees:
            blobs = {}
            for entry in (self._git("ls-tree", "-rz", revision) or b"").split(b"\0")[:-1]:
                mode_type_and_id, _, name = entry.partition(b"\t")
                blobs[os.fsdecode(name)] = mode_type_and_id.split()[2]
            self._trees[revision] = blobs, Counter(blobs.values())
        return self._trees[revision]

    @cached_property
    def _by_content(self) -> dict[bytes, list[str]]:
        found: dict[bytes, list[str]] = {}
        for name in self._documents:
            with suppress(OSError):
                found.setdefault(_digest((self._folder / name).read_bytes()), []).append(name)
        return found

    def _git(self, *arguments: str) -> bytes | None:
        if arguments not in self._answers:
            self._answers[arguments] = None
            command = ["git", "--literal-pathspecs", "-C", str(self._folder), *arguments]
            with suppress(OSError, ValueError, subprocess.SubprocessError):
                done = subprocess.run(command, capture_output=True, timeout=_SECONDS, check=True)
                self._answers[arguments] = done.stdout
        return self._answers[arguments]


def _digest(content: bytes) -> bytes:
    # git may change line ends between the folder and its store.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).digest()

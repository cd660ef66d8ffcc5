"""What git knows of the files that a folder used to have."""

import hashlib
import os
import re
import subprocess
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from ..text.folding import words

_SECONDS = 20
_WORDS_TO_SEEK = 8


class History:
    """The past of a folder of documents. It only reads, and knows nothing if there is no git or no repository."""

    def __init__(self, folder: Path, documents: Collection[str]) -> None:
        self._folder = folder
        self._documents = documents
        self._suffixes = {Path(name).suffix for name in documents}
        self._answers: dict[tuple[str, ...], bytes | None] = {}

    def same_content(self, gone: str) -> list[str]:
        """The documents that hold just what this file held when it was last committed."""
        for revision in self._revisions(gone):
            content = self._content(revision, gone)
            if content:
                return self._by_content.get(_digest(content), [])
        return []

    def is_old_copy(self, copy: str, name: str) -> bool:
        """Whether a document holds just what this file held, before or at its latest change."""
        for revision in self._revisions(name):
            if copy in self._by_content.get(_digest(self._content(revision, name) or b""), []):
                return True
        return False

    def sharer(self, name: str, quote: str) -> str | None:
        """Another text file that had the quote while this one did, before this one's latest change."""
        wanted = " ".join(words(quote))
        longest = sorted(set(re.findall(r"\w+", quote)), key=lambda word: (-len(word), word))[:_WORDS_TO_SEEK]
        patterns = [f"-e{word}" for word in longest]
        for revision in self._revisions(name):
            if not self._has(revision, name, wanted):
                continue
            listing = self._git("grep", "-lziFI", "--no-full-name", "--no-color", "--all-match", *patterns, revision)
            for line in os.fsdecode(listing or b"").split("\0")[:-1]:
                other = line.partition(":")[2]
                # The cases and reports of a suite have the quote too.
                if other != name and Path(other).suffix in self._suffixes and self._has(revision, other, wanted):
                    return other
        return None

    def _has(self, revision: str, name: str, wanted: str) -> bool:
        return wanted in _spaced_words(self._content(revision, name) or b"")

    def _revisions(self, name: str) -> list[str]:
        """The latest commit, for a change that is not committed yet, and the one before the file's last change."""
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not self._git("rev-parse", "HEAD"):
            return []
        commit = self._git("rev-list", "-1", "HEAD", "--", f"./{path}")
        if not commit:
            return []
        return ["HEAD", f"{commit.decode().strip()}^"]

    def _content(self, revision: str, name: str) -> bytes | None:
        return self._git("cat-file", "blob", f"{revision}:./{name}")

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


@lru_cache(maxsize=256)
def _spaced_words(content: bytes) -> str:
    return " ".join(words(content.decode("utf-8", "replace")))


def _digest(content: bytes) -> bytes:
    # git may change line ends between the folder and its store.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).digest()

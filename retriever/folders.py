"""An index's folder: its lock, the names of the folders in it, and clearing away those that are not in use."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.core.files import PARTIAL_SUFFIX, display_path
from pytest_ragcheck.core.wording import clip, first_few

from .manifest import read_manifest

_MARKER = ".ragcheck-index"
_BUILD_NAME = re.compile(r"build-[0-9a-f]{12}")


def new_build_name() -> str:
    """A name for the folder that holds the databases of one build."""
    return f"build-{secrets.token_hex(6)}"


def database_name(collection: str) -> str:
    """The collection's name if every file system takes it as it is, else a safe part of it and a hash."""
    if re.fullmatch(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9_-]{1,40}", collection):
        return collection
    safe = re.sub(r"[^a-z0-9]+", "-", collection.lower())[:24].strip("-")
    digest = hashlib.sha256(collection.encode()).hexdigest()
    return f"{safe or 'c'}-{digest[:16]}"


@contextmanager
def locked(folder: Path, progress: TextIO | None) -> Iterator[None]:
    """Keep other builders out of the folder, and turn a failure to write in it into an InputError."""
    try:
        _mark_as_index(folder)
        lock = FileLock(folder / ".lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            if progress:
                print(f"waiting for another build of {display_path(folder)}", file=progress, flush=True)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
    except (OSError, RuntimeError) as error:
        state = "any index that was there is unchanged; check the folder and its free space"
        raise InputError(f"cannot write the index {display_path(folder)} ({clip(str(error), 200)}); {state}") from None


def _mark_as_index(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Listed before the marker is looked for, since another builder makes the marker before anything else.
    found = sorted(os.listdir(folder))
    if found and not (folder / _MARKER).exists():
        raise InputError(f"{display_path(folder)} holds other files ({first_few(found)}); name a new or empty folder")
    (folder / _MARKER).touch()


def remove_unused(folder: Path, latest_build: str) -> None:
    """Remove the databases that the manifest does not name, and any half-written files."""
    try:
        manifest = read_manifest(folder)
    except InputError:
        # Without a manifest, only the latest build is known to be of no use.
        _remove_databases(folder / latest_build, in_use=set())
    else:
        in_use = set()
        for entry in manifest.collections.values():
            in_use.add(folder / entry.path)
        for name in os.listdir(folder):
            if _BUILD_NAME.fullmatch(name):
                _remove_databases(folder / name, in_use)
    for draft in folder.glob(f".*{PARTIAL_SUFFIX}"):
        draft.unlink(missing_ok=True)


def _remove_databases(build: Path, in_use: set[Path]) -> None:
    databases = set(build.glob("*"))
    if databases.isdisjoint(in_use):
        shutil.rmtree(build, ignore_errors=True)
        return
    for database in databases - in_use:
        shutil.rmtree(database, ignore_errors=True)

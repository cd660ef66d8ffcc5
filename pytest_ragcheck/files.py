"""Where caches live, and writing a file so that a reader sees all of it or none."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


def cache_dir() -> Path:
    """The folder for vectors, indexes and downloads: RAGCHECK_CACHE, or else one in the user's cache folder."""
    chosen = os.environ.get("RAGCHECK_CACHE")
    if chosen:
        return Path(chosen).expanduser().absolute()
    # Most runs cache nothing, and should not pay for the import.
    from platformdirs import user_cache_path

    return user_cache_path("pytest-ragcheck", appauthor=False, opinion=False)


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Replace each file atomically, in order. None is replaced until all are on disk, so a full disk changes none."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = content.encode("utf-8", "backslashreplace")
            draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
            drafts[path] = draft
            with draft.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def display_path(path: Path) -> str:
    """A path as the user would type it: relative where it lies under the working directory."""
    try:
        return str(path.absolute().relative_to(Path.cwd()))
    except ValueError:
        return str(path)


def cannot_write(path: Path, error: OSError) -> str:
    """The message for a file that could not be written."""
    return f"cannot write {display_path(path)} ({error.strerror}); check the folder and its free space"

"""Where caches live, and writing a file so that a reader sees all of it or none."""

import os
import secrets
import sys
from collections.abc import Mapping
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


def cache_dir() -> Path:
    if chosen := os.environ.get("RAGCHECK_CACHE"):
        return Path(chosen).expanduser().absolute()
    by_platform = {"win32": os.environ.get("LOCALAPPDATA"), "darwin": "~/Library/Caches"}
    base = by_platform.get(sys.platform) or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(base).expanduser() / "pytest-ragcheck"


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Replace each file atomically, in order. None is replaced until all are on disk, so a full disk changes none."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
            with drafts[path].open("wb") as stream:
                stream.write(content if isinstance(content, bytes) else content.encode("utf-8", "backslashreplace"))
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

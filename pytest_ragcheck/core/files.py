"""Files and paths: the cache folder, atomic writes, locks, and paths as messages show them."""

import os
import shlex
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import FileAccessError

_DRAFT_SUFFIX = ".partial"
_LOCK_SECONDS = 60


def cache_dir() -> Path:
    """The folder for vectors, indexes and downloads: RAGCHECK_CACHE, or else one in the user's cache folder."""
    chosen = os.environ.get("RAGCHECK_CACHE")
    if chosen:
        return Path(chosen).expanduser().absolute()
    # Most runs cache nothing, and should not pay for the import.
    from platformdirs import user_cache_path

    return user_cache_path("pytest-ragcheck", appauthor=False, opinion=False)


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Replace each file atomically, in order. None is replaced until all are on disk, so a full disk changes none.

    A link stays a link, and a file keeps its mode.
    """
    drafts: dict[Path, Path] = {}
    try:
        for given, content in contents.items():
            path = Path(os.path.realpath(given))
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = content.encode("utf-8", "backslashreplace")
            draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}{_DRAFT_SUFFIX}")
            drafts[path] = draft
            with draft.open("wb") as stream:
                _copy_access(path, draft)
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Remove the half-written files that a killed `write_files` left in a folder. No other may be writing there."""
    for draft in folder.glob(f".*{_DRAFT_SUFFIX}"):
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes from a file while it is read and written again. The lock is a file beside it."""
    from filelock import SoftFileLock, Timeout

    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    lock = real.with_name(f".{real.name}.lock")
    try:
        held = SoftFileLock(lock).acquire(timeout=_LOCK_SECONDS)
    except Timeout:
        remedy = f"if none is going on, delete {display_path(lock)}"
        raise FileAccessError(f"another run is writing {display_path(path)}; {remedy}") from None
    with held:
        yield


def display_path(path: Path) -> str:
    """A path as the user would type it: relative where it lies under the working directory."""
    try:
        return str(path.absolute().relative_to(Path.cwd()))
    except ValueError:
        return str(path)


def shell_path(path: Path) -> str:
    """A path for a command that the user may paste."""
    return shlex.quote(display_path(path))


def relative_path(path: Path, folder: Path) -> str:
    """A path as a file in this folder would name it, with forward slashes. Links are not followed."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        # They are on different drives.
        return path.absolute().as_posix()


def cannot_write(path: Path, error: OSError) -> str:
    """The message for a file that could not be written."""
    return f"cannot write {display_path(path)} ({error.strerror}); check the folder and its free space"


def _copy_access(path: Path, draft: Path) -> None:
    if not path.exists():
        return
    status = path.stat()
    # Only root may give a file away, and some file systems have no owners or modes.
    with suppress(OSError, AttributeError):
        os.chown(draft, -1, status.st_gid)
        os.chown(draft, status.st_uid, -1)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(status.st_mode))

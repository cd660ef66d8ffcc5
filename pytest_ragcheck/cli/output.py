"""Writing a command's files without losing any of the user's."""

from collections.abc import Mapping
from pathlib import Path

from ..console.commands import say
from ..errors import InputError
from ..files import display_path, write_files
from ..settings.values import FILE_NAME


def write_out(
    folder: Path, files: Mapping[str, str], force: bool, remedy: str = "name another folder, or give --force"
) -> None:
    """Write the files into the folder, and say so.

    Settings that exist are always kept. Other files that exist and differ stop everything, unless forced.
    """
    contents = {}
    for name, text in files.items():
        path = folder / name
        if name == FILE_NAME and path.exists():
            say(f"kept the settings in {display_path(path)}")
        else:
            contents[path] = text.encode("utf-8", "backslashreplace")
    for path, content in contents.items():
        if not force and path.exists() and path.read_bytes() != content:
            raise InputError(f"{display_path(path)} exists; {remedy}")
    write_files(contents)
    for path in contents:
        say(f"wrote {display_path(path)}")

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
    """Settings that exist are always kept. Other files that exist and differ stop everything, unless forced."""
    contents = {folder / name: text.encode("utf-8", "backslashreplace") for name, text in files.items()}
    if FILE_NAME in files and (folder / FILE_NAME).exists():
        del contents[folder / FILE_NAME]
        say(f"kept the settings in {display_path(folder / FILE_NAME)}")
    for path, content in contents.items():
        if not force and path.exists() and path.read_bytes() != content:
            raise InputError(f"{display_path(path)} exists; {remedy}")
    write_files(contents)
    for path in contents:
        say(f"wrote {display_path(path)}")

"""What a cases file cannot hold of a person's progress: queries dropped or reworded, and cases looked at."""

import json
from pathlib import Path

from ..errors import InputError
from ..files import cannot_write, display_path, locked, write_files
from ..readers.decoding import read_utf8

FILE_NAME = ".labelling.json"

# Under "dropped", "query" or "reviewed".
Bookmark = dict[str, str]


class Bookmarks:
    """A bookmark for each case id, in a file beside the cases. No run reads it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._by_id = self._read()

    def refresh(self) -> None:
        """Read the file again, since another process or a merge may have changed it."""
        self._by_id = self._read()

    def get(self, id: str) -> Bookmark:
        """The case's bookmark, which may be empty."""
        return self._by_id.get(id, {})

    def put(self, id: str, bookmark: Bookmark) -> None:
        """Save a bookmark, and keep those that another process has saved."""
        if bookmark == self.get(id):
            return
        try:
            with locked(self._path):
                by_id = self._read()
                by_id[id] = bookmark
                if not bookmark:
                    del by_id[id]
                write_files({self._path: json.dumps(by_id, indent=1, sort_keys=True) + "\n"})
        except OSError as error:
            raise InputError(cannot_write(self._path, error)) from None
        self._by_id = by_id

    def _read(self) -> dict[str, Bookmark]:
        if not self._path.exists():
            return {}
        try:
            by_id = json.loads(read_utf8(self._path))
        except ValueError:
            by_id = None
        if not isinstance(by_id, dict) or not all(isinstance(each, dict) for each in by_id.values()):
            raise InputError(f"{display_path(self._path)} is damaged; delete it, which loses no label")
        return by_id

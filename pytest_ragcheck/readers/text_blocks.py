"""A large file's text in blocks of whole lines, without holding it all where that can be helped."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from .decoding import MAX_LINE, read_text

# The characters in a block, before its last line is completed.
BLOCK = 2**22
# The ASCII that `read_text` acts on: in UTF-16 or binary data, in a zip's signature, in line ends, and DOS's Ctrl-Z.
_NEEDS_DECODING = (b"\0", b"\x03", b"\r", b"\x1a")


class LargeText:
    """What `read_text` gives for a file. That is called once at most, so its warnings are given once."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def whole(self) -> str:
        """All of the text."""
        return read_text(self._path)

    def reaches(self, size: int) -> bool:
        """Whether the file has this many bytes, or its text this many characters."""
        with suppress(OSError, ValueError):
            if self._path.is_file() and self._path.stat().st_size >= size:
                return True
        return len(self.whole) >= size

    def blocks(self) -> Iterator[str]:
        """The text in order. It comes straight from the disk for as long as decoding would not change it."""
        start = 0
        # A pipe can be read only once, and `read_text` has the message for a file that cannot be read.
        with suppress(OSError):
            if self._path.is_file():
                with self._path.open("rb") as file:
                    while True:
                        data = file.read(BLOCK) + file.readline(MAX_LINE)
                        if not data:
                            return
                        if not _is_decoded(data):
                            break
                        yield data.decode("ascii")
                        start += len(data)
        text = self.whole
        while start < len(text):
            end = text.find("\n", start + BLOCK) + 1
            if not end:
                end = len(text)
            yield text[start:end]
            start = end


def _is_decoded(data: bytes) -> bool:
    return len(data) < MAX_LINE and data.isascii() and not any(byte in data for byte in _NEEDS_DECODING)

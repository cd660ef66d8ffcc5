"""What a folder holds that its corpus does not, told in one message."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...text.wording import count, first_few, first_lines

IGNORE_FILE = ".ragcheckignore"
_INSTALL = 'pip install "pytest-ragcheck[documents]"'
# Nobody expects passages from these, so they are never the only reason for a warning.
_ASSET = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|avif|ico|bmp|s?css|less|m?js|map|woff2?|[ot]tf|eot|mp[34]|webm|mov"
    r"|pyc|inv|doctree|pickle)"
)


@dataclass
class Omissions:
    """The files that gave no passages, or not all of theirs, each by its path under the folder."""

    other_kinds: list[str] = field(default_factory=list)
    need_extra: list[str] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)
    linked_folders: list[str] = field(default_factory=list)
    without_text: list[str] = field(default_factory=list)
    # Each of these is a line that names a file and says why.
    unreadable: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    # For each kind of text that is left out on purpose, its number of words in each file.
    left_out: dict[str, dict[str, int]] = field(default_factory=dict)

    def leave_out(self, doc: str, what: str, words: int) -> None:
        """Note that so many words of a file, if any, are in none of its passages."""
        if words:
            self.left_out.setdefault(what, {})[doc] = words

    def lines(self) -> list[str]:
        """A line for each reason. There are none if only images, styles and the like were passed over."""
        lines = []
        if self.need_extra:
            lines.append(f"cannot read without an extra: {_by_extension(self.need_extra)}; run {_INSTALL}")
        lines += first_lines([f"passed over {line}" for line in self.unreadable])
        lines += first_lines([f"read {line}" for line in self.gaps])
        for what, words in self.left_out.items():
            most_first = sorted(words, key=words.__getitem__, reverse=True)
            lines.append(f"left out as {what}: {count(sum(words.values()), 'word')} of {first_few(most_first)}")
        if self.without_text:
            lines.append(f"no text in {count(len(self.without_text), 'file')}: {first_few(self.without_text)}")
        if self.repeats:
            lines.append(f"passed over as Sphinx's indexes and copies of pages: {_by_extension(self.repeats)}")
        if self.linked_folders:
            lines.append(f"passed over as links to folders: {first_few(self.linked_folders)}")
        others = [name for name in self.other_kinds if not _ASSET.fullmatch(_extension(name))]
        if others:
            lines.append(f"passed over as kinds that are not read: {_by_extension(others)}")
        assets = len(self.other_kinds) - len(others)
        if lines and assets:
            lines.append(f"passed over as images, styles, scripts and the like: {count(assets, 'file')}")
        return lines


def _extension(name: str) -> str:
    path = PurePosixPath(name.lower())
    if path.suffix == ".gz" and PurePosixPath(path.stem).suffix[1:].isalpha():
        return "".join(path.suffixes[-2:])
    return path.suffix or "without extension"


def _by_extension(names: Iterable[str]) -> str:
    counts = Counter(_extension(name) for name in sorted(names))
    return first_few([f"{number:,} {extension}" for extension, number in counts.most_common()], 12)

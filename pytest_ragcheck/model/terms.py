"""Term lists: phrases that point at a collection or at documents."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Term:
    """A phrase of a term list, and where it was written."""

    text: str
    file: str
    line: int

    @property
    def place(self) -> str:
        """The file and line, for messages."""
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class TermList:
    """Phrases that point at a collection, or at documents by id or title."""

    name: str
    terms: tuple[str, ...]
    collection: str | None = None
    docs: tuple[str, ...] = ()
    place: str = ""


@dataclass(frozen=True)
class Terms:
    """Every term in some files, for the leakage check, and those of their lists that have a target, for the boost."""

    terms: tuple[Term, ...] = ()
    lists: tuple[TermList, ...] = ()

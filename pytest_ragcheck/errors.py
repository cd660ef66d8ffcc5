"""The one error that bad input raises."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .text.wording import first_few, one_line

MAX_PROBLEMS = 20


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the place and the remedy."""


class InputWarning(UserWarning):
    """Input that was read, in a way that the user should know of."""


class Problems:
    """Gathers a file's errors, so that one run reports them all."""

    def __init__(self) -> None:
        self._found: list[str] = []

    def __len__(self) -> int:
        return len(self._found)

    @property
    def full(self) -> bool:
        """Whether there are as many errors as one run reports."""
        return len(self._found) >= MAX_PROBLEMS

    def add(self, place: object, problem: object) -> None:
        """Note an error at a place. The one that reaches the limit raises them all."""
        self._found.append(one_line(f"{place}: {problem}"))
        if self.full:
            self._found.append(f"stopped after {MAX_PROBLEMS} errors")
            self.raise_any()

    def raise_any(self) -> None:
        """Raise one InputError that lists the errors, if there are any."""
        if self._found:
            raise InputError("\n".join(self._found)) from None


@contextmanager
def at(place: object) -> Iterator[None]:
    """Put a place in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that is most like the word; None if none is as alike as `cutoff`."""
    matches = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)
    if not matches:
        return None
    return matches[0]


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, else all of them."""
    names = sorted(known)
    match = closest(word, names)
    if match:
        return f"did you mean {match!r}?"
    if not names:
        return "there are none"
    return f"choose from {first_few(names, 30)}"

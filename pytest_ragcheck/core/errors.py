"""The errors that bad input raises.

Each is an `InputError`. Its class, and the stable `code` of that class, tell what kind of thing the user must fix.
Its message names the place and the remedy, and may be reworded in any release.
"""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .wording import first_few, one_line, see_entry

MAX_PROBLEMS = 20


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the place and the remedy.

    Attributes:
        code: The kind of error, such as "unknown_name". It stays the same in later releases, where the message may not.

    Example:
        try:
            evaluate("cases.jsonl", search)
        except InputError as error:
            print(error.code, error)
    """

    code = "invalid_input"


class FileAccessError(InputError):
    """A file or folder does not exist, or cannot be read or written."""

    code = "file_access"


class OverwriteError(InputError):
    """Writing the output would replace or corrupt a file of the user's."""

    code = "would_overwrite"


class EncodingError(InputError):
    """A file is not text in the encoding that applies to it."""

    code = "encoding"


class FormatError(InputError):
    """A file or a piece of text is not written as its format requires, such as invalid JSON or a malformed gate."""

    code = "bad_format"


class BadValueError(InputError):
    """A field, setting or argument has the wrong type, or is out of range."""

    code = "bad_value"


class UnknownNameError(InputError):
    """A name matches nothing, such as that of a key, field, measure, cohort, collection or check."""

    code = "unknown_name"


class MissingError(InputError):
    """A field, setting or input that is needed was not given, or is empty."""

    code = "missing"


class DuplicateError(InputError):
    """An id, name or key that must be unique is given twice."""

    code = "duplicate"


class AmbiguousError(InputError):
    """The input can be read in more than one way, and a map or a flag must say which."""

    code = "ambiguous"


class ConflictError(InputError):
    """Two inputs or settings are each valid, and cannot be used together."""

    code = "conflict"


class TooLargeError(InputError):
    """The input is past a stated limit."""

    code = "too_large"


class StoredFileError(InputError):
    """A baseline, report or index is damaged, has a newer format, or was made with other settings or passages."""

    code = "stored_file"


class UserCodeError(InputError):
    """The user's code cannot be imported, cannot be called as it must be, or raised an exception."""

    code = "user_code"


class ReplyError(InputError):
    """What a retriever, or another function of the user's, returned cannot be read or reports a failure."""

    code = "bad_reply"


class UnavailableError(InputError):
    """A package, program, model, download or cluster that is needed cannot be had."""

    code = "unavailable"


class InputWarning(UserWarning):
    """Input that was read, in a way that the user should know of."""


class Problems:
    """Gathers the errors of a file, so that one run reports them all. They are raised with the code of the first."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._first = InputError()

    def __len__(self) -> int:
        return len(self._lines)

    @property
    def full(self) -> bool:
        """Whether there are as many errors as one run reports."""
        return len(self._lines) >= MAX_PROBLEMS

    def add(self, place: object, error: InputError) -> None:
        """Note an error at a place. The one that reaches the limit raises them all."""
        if not self._lines:
            self._first = error
        self._lines.append(one_line(f"{place}: {error}"))
        if self.full:
            self._lines.append(f"stopped after {MAX_PROBLEMS} errors")
            self.raise_any()

    def raise_any(self) -> None:
        """Raise one InputError that lists the errors, if there are any."""
        if self._lines:
            raise reworded(self._first, "\n".join(self._lines)) from None


def reworded(error: InputError, message: str) -> InputError:
    """An error with the same code and another message."""
    for kind in InputError.__subclasses__():
        if kind.__module__ == __name__ and isinstance(error, kind):
            return kind(message)
    return InputError(message)


def with_its_entry(error: InputError) -> str:
    """The message as a command prints it, with a last line that points to the manual's entry for its code."""
    return f"{error}\n{see_entry(error.code)}"


@contextmanager
def at(place: object) -> Iterator[None]:
    """Put a place in front of any InputError that is raised inside."""
    try:
        yield
    except InputError as error:
        raise reworded(error, f"{place}: {error}") from None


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

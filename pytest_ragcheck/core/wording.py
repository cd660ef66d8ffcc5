"""Values as they appear in messages: counted, cut short, and safe to print whatever text a user gave."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from .redaction import hides_passages, redact, redact_urls

Value = TypeVar("Value")

# What is shown in place of a passage's words under --rag-no-passages.
HIDDEN = "[hidden]"

# Control characters, lone surrogates, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# The first character of a command to a CI runner: :: at the start of a line, and ##[ or ##vso[ anywhere.
_CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|#(?=#\w*\[)", re.MULTILINE)


def printable(text: str) -> str:
    """Text that a terminal or a CI runner shows and does not obey, with no credential in it."""
    escaped = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], redact(text))
    return _CI_COMMAND.sub(lambda match: f"{match[0][:-1]}\\u{ord(match[0][-1]):04x}", escaped)


def one_line(text: str) -> str:
    """The text with its line breaks written out, so that an id or a name inside it cannot forge a line."""
    return text.replace("\n", "\\n")


def as_lines(lines: Iterable[str]) -> str:
    """A message of exactly these lines, whatever users' text they contain."""
    return "\n".join(map(one_line, lines))


def first_few(values: Iterable[Value], limit: int = 3, name: Callable[[Value], str] = str) -> str:
    """The names of the first few values, and how many were left out."""
    items = list(values)
    text = one_line(", ".join(map(name, items[:limit])))
    if len(items) > limit:
        text += f" and {len(items) - limit:,} more"
    return text


def first_lines(lines: Iterable[str], limit: int = 10) -> list[str]:
    """Up to `limit` lines, then one that says how many were left out."""
    items = list(lines)
    if len(items) <= limit:
        return items
    return [*items[:limit], f"... and {len(items) - limit:,} more"]


def clip(text: str, width: int = 80) -> str:
    """The text on one line, cut to at most `width` characters."""
    line = " ".join(text.split())
    if len(line) <= width:
        return line
    # Once it is cut, a password may no longer be known for one.
    return redact_urls(line)[: width - 4] + " ..."


def excerpt(text: str, width: int = 80) -> str:
    """Clipped text that may be a passage's words, such as a hit's text or a quote. It is hidden if passages are."""
    if hides_passages():
        return HIDDEN
    return clip(redact(text[: width + 1000]), width)


def count(number: int, noun: str) -> str:
    """A number with its noun: "1 query", "2,000 queries"."""
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {_plural(noun)}"


def describe(error: BaseException) -> str:
    """An exception's type, and its message if it has one. That may quote a query, so further lines are set off."""
    name = type(error).__name__
    if not str(error):
        return name
    if hides_passages() and not isinstance(error, ImportError):
        return f"{name}: {HIDDEN}"
    return redact(f"{name}: {error}").replace("\n", "\n  | ")


def _plural(noun: str) -> str:
    if noun.endswith("ry"):
        return noun[:-1] + "ies"
    if noun.endswith(("s", "x", "ch")):
        return noun + "es"
    return noun + "s"


def see_entry(*names: str) -> str:
    """The line that points to the manual's entries for these checks, causes or error codes."""
    return f"for more: rag-cases explain {' '.join(dict.fromkeys(names))}"

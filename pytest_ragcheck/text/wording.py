"""Values as they appear in messages."""

import re
from collections.abc import Iterable

# Control characters, lone surrogates, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Text that a terminal shows and does not obey."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def first_few(values: Iterable[object], limit: int = 3) -> str:
    """The first few values, and how many were left out."""
    held = list(values)
    more = f" and {len(held) - limit:,} more" if len(held) > limit else ""
    return ", ".join(str(value).replace("\n", "\\n") for value in held[:limit]) + more


def first_lines(lines: Iterable[str], limit: int = 10) -> list[str]:
    held = list(lines)
    return held if len(held) <= limit else [*held[:limit], f"... and {len(held) - limit:,} more"]


def clip(text: str, width: int = 80) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 4] + " ..."


def count(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("ry") else noun + ("es" if noun.endswith(("s", "x", "ch")) else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__

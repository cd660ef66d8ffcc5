"""Users' text as Markdown that shows it, and does nothing else."""

import re

from ..text.wording import printable

# Markup, links and mentions. An underscore or @ inside a word does nothing, and names are full of both.
_ACTIVE = re.compile(r"[&<>|`*\[\]\\~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_MENTION = re.compile(r"(?<!\w)@|&#35;(?=\d)")
_LIST_MARK = re.compile(r"^(?:[-+]|\d(?=\d*[.)]))")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def escaped_line(text: str) -> str:
    """As `escaped`, for the start of a line, where a dash or a number could begin a rule or a list."""
    return _LIST_MARK.sub(_entity, escaped(text))


def escaped(text: str) -> str:
    """The text on one line, with no markup, link or mention."""
    inert = _ACTIVE.sub(_entity, printable(" ".join(text.split())))
    # GitHub finds @names and #numbers after it decodes entities, so only an invisible character stops it.
    return _MENTION.sub(lambda match: f"{match[0]}&#8203;", inert)


def _entity(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0], f"&#{ord(match[0])};")

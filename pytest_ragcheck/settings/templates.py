"""Text with placeholders, such as "{query}", and environment variables, such as "${SEARCH_KEY}".

A template is read once, from left to right. What is put into it is never read again, so a query stays data whatever it
contains. `{{name}}` is the text `{name}`, and any other brace is only a brace.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ..core.errors import FormatError, MissingError
from .options import format_value

# The value of a template whose placeholder has none, such as {scope} in a search of all collections.
ABSENT: Any = object()

# Editors write ${env:NAME} and ${NAME:-default} in their lists of MCP servers.
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<variable>[A-Za-z_]\w*)(?::-(?P<default>[^{}]*))?\}|(?P<other>\$\{[^{}]*\})")
_PART = re.compile(rf"{_VARIABLE.pattern}|\{{(?P<literal>\{{[^\W\d]\w*\}})\}}|\{{(?P<placeholder>[^\W\d]\w*)\}}")


class Placeholder(NamedTuple):
    """`{name}`: the query, k, the scope, a passed field or an option."""

    name: str


class Variable(NamedTuple):
    """`${NAME}`: a value from the environment."""

    name: str
    default: str | None = None

    def value(self) -> str:
        """The variable's value. An empty one counts as unset, since that is how CI gives a secret that is missing."""
        value = os.environ.get(self.name) or self.default
        if value is None:
            raise MissingError(f"${{{self.name}}} is not set in the environment, or is empty; export it")
        return value


# Gives the text that stands for a variable.
Lookup = Callable[[Variable], str]


@lru_cache(maxsize=1024)
def parts_of(template: str, has_placeholders: bool = True) -> tuple[str | Placeholder | Variable, ...]:
    """The template's plain texts, placeholders and variables, in order."""
    parts: list[str | Placeholder | Variable] = []
    position = 0
    for match in (_PART if has_placeholders else _VARIABLE).finditer(template):
        parts.append(template[position : match.start()])
        position = match.end()
        if match["other"]:
            raise FormatError(f"{match[0]} is no environment variable; write one as ${{NAME}}")
        if match["variable"]:
            parts.append(Variable(match["variable"], match["default"]))
        else:
            parts.append(match["literal"] or Placeholder(match["placeholder"]))
    parts.append(template[position:])
    return tuple(part for part in parts if part)


def parts_in(template: Any, has_placeholders: bool = True) -> Iterator[str | Placeholder | Variable]:
    """The parts of every text in nested tables and lists."""
    if isinstance(template, str):
        yield from parts_of(template, has_placeholders)
    elif isinstance(template, Mapping | list | tuple):
        for inner in template.values() if isinstance(template, Mapping) else template:
            yield from parts_in(inner, has_placeholders)


def expanded(text: str, lookup: Lookup) -> str:
    """Text that has variables and no placeholders, such as an argument of a command, with the variables filled in."""
    return "".join(lookup(part) if isinstance(part, Variable) else str(part) for part in parts_of(text, False))


def filled(template: Any, values: Mapping[str, Any], lookup: Lookup) -> Any:
    """Nested tables and lists, filled in. A placeholder that stands alone keeps its value's type.

    An entry whose placeholder has no value is left out, and so is a table or a list that this leaves empty.
    """
    if isinstance(template, str):
        parts = parts_of(template)
        if len(parts) == 1 and isinstance(parts[0], Placeholder):
            return values.get(parts[0].name, ABSENT)
        return filled_text(template, values, lookup)
    if isinstance(template, Mapping) and template:
        entries = {key: filled(inner, values, lookup) for key, inner in template.items()}
        return {key: value for key, value in entries.items() if value is not ABSENT} or ABSENT
    if isinstance(template, list | tuple) and template:
        items = [filled(inner, values, lookup) for inner in template]
        return [item for item in items if item is not ABSENT] or ABSENT
    return template


def filled_text(template: str, values: Mapping[str, Any], lookup: Lookup, escape: Callable[[str], str] = str) -> Any:
    """The text, with each placeholder's value passed through `escape`. It is ABSENT if one of them has no value."""
    texts = []
    for part in parts_of(template):
        if isinstance(part, Variable):
            texts.append(lookup(part))
        elif isinstance(part, str):
            texts.append(part)
        elif values.get(part.name) is None:
            return ABSENT
        else:
            texts.append(escape(format_value(values[part.name])))
    return "".join(texts)

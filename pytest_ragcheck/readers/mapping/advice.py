"""What is said of a file's fields: those that it has, and those that were chosen."""

import shlex
from collections.abc import Sequence

from ...text.wording import clip, first_few, first_lines, one_line
from .field_map import LITERAL, NAMING, OURS, RULES, FieldMap, as_flags, paths_in
from .guess import is_mapped
from .survey import Column

_LISTED = 30
_MEANINGS = {
    "gold": "ids of passages",
    "doc": "names of documents",
    "quote": "text of the passages",
    "any": "any one of these will do",
}


def listing(columns: Sequence[Column]) -> list[str]:
    """A line for each field, with a sample of it."""
    width = max((len(clip(column.path, 40)) for column in columns), default=0)
    lines = []
    for column in columns:
        sample = "(empty)"
        if column.by_row:
            sample = clip(", ".join(map(repr, next(iter(column.by_row.values()))[:3])), 70)
        lines.append(f"  {clip(column.path, 40):{width}}  {sample}")
    return first_lines(lines, _LISTED)


def choices(fields: FieldMap) -> list[str]:
    """A line for each field of ours that the map fills."""
    lines = []
    for ours in OURS:
        paths = [path.removeprefix(LITERAL) for path in fields.get(ours, ())]
        if not paths:
            continue
        line = f"  {ours:<6} <- {one_line(', '.join(paths))}"
        if ours in _MEANINGS:
            line += f"  ({_MEANINGS[ours]})"
        lines.append(line)
    return lines


def set_aside(fields: FieldMap) -> list[str]:
    """A line for the fields of our names that were given no meaning, since a run of the file would give them ours."""
    unread = {ours: () for ours in ("id", *RULES) if fields.get(ours) == ()}
    if not unread:
        return []
    return [f"not read as ours: {', '.join(unread)}; a run of this file needs {as_flags(unread, '--rag-field')}"]


def several_needed(columns: Sequence[Column], fields: FieldMap) -> list[str]:
    """A line to say how a list of gold was read, since a file does not show whether its owner wants all or one."""
    if fields.get("any") or fields.get("grade"):
        return []
    for column in columns:
        if column.path in paths_in(fields, (*NAMING, "page")) and not column.has_one_a_row and not column.is_graded:
            flag = shlex.quote(f"any={column.list_path or column.path}")
            return [f"where a case has several, recall counts each; if any one will do, add --field {flag}"]
    return []


def unused(columns: Sequence[Column], fields: FieldMap) -> list[Column]:
    """The columns with values that the map reads nothing from."""
    read = [ours for ours in OURS if ours != "any"]
    found = []
    for column in columns:
        if column.by_row and not is_mapped(column, fields, read):
            found.append(column)
    return found


def left_unused(columns: Sequence[Column]) -> list[str]:
    """A line for those of the records, and one for those around them."""
    own = [column.path for column in columns if not column.is_around]
    around = [column.path for column in columns if column.is_around]
    lines = []
    if own:
        lines.append(f"not used, and kept in case.meta: {first_few(own, _LISTED)}")
    if around:
        lines.append(f"not used, from around the cases: {first_few(around, _LISTED)}")
    return lines

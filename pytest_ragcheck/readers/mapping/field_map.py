"""Which of a file's fields hold each of ours."""

import shlex
from collections.abc import Iterable, Mapping

from ...errors import InputError, suggest
from ..values import as_list, as_text, key_of

# These say what should be found. A page and a grade only add to them.
NAMING = ("gold", "doc", "quote")
GOLD_PARTS = (*NAMING, "page", "grade")
RULES = ("origin", "tags", "scope", "group", "within", "forbidden", "unanswerable", "answerable")
# The gold under a path of "any" holds alternatives.
OURS = ("query", "id", *GOLD_PARTS, "any", *RULES)

# Fields that are left unused on purpose. This key of a map says nothing of where things are.
IGNORE = "ignore"
# A field that has one of our names and another meaning keeps its value under this prefix.
THEIRS = "their_"

# In front of THEIRS, this makes it the value itself.
LITERAL = "="
# In a suggested command, this stands where no field of the file can be suggested.
UNKNOWN = ("FIELD",)

# For each of our fields, the dotted paths of theirs. With none, the file's field of our name means something else.
FieldMap = Mapping[str, tuple[str, ...]]


def parse_fields(table: object, what: str) -> FieldMap:
    """The map in a table of OURS = THEIRS, where THEIRS may be a list."""
    if not isinstance(table, Mapping):
        raise InputError(f'{what} must be a table of OURS = THEIRS, such as doc = "sources.file"')
    fields: dict[str, tuple[str, ...]] = {}
    for name, value in table.items():
        ours = _our_name(str(name), what)
        fields.setdefault(ours, ())
        texts = [as_text(each, f"the field for {ours}") for each in as_list(value)]
        if ours == IGNORE:
            texts = ",".join(texts).split(",")
        for path in map(str.strip, texts):
            if path == LITERAL or (ours in ("query", "id") and path.startswith(LITERAL)):
                raise InputError(f"{what}: {ours} cannot be {path!r}; name a field of the file")
            if path and path not in fields[ours]:
                fields[ours] += (path,)
    if fields.get("query") == ():
        raise InputError(f"{what}: query is empty; name the field that holds it")
    return fields


def split_ignored(fields: FieldMap | None) -> tuple[FieldMap, tuple[str, ...]]:
    """The map of where our fields are, and the paths that it says to ignore."""
    where = dict(fields or {})
    ignored = where.pop(IGNORE, ())
    return where, ignored


def fields_from_flags(texts: Iterable[str], flag: str) -> FieldMap:
    """The map that flags of the form OURS=THEIRS give."""
    table: dict[str, list[str]] = {}
    for text in texts:
        ours, equals, theirs = text.partition("=")
        if not equals:
            raise InputError(f"{flag} {text!r} must read OURS=THEIRS, such as doc=sources.file")
        table.setdefault(ours, []).append(theirs)
    return parse_fields(table, flag)


def as_flags(fields: FieldMap, flag: str) -> str:
    """The map as it is typed in a shell."""
    words = []
    for ours in OURS:
        if ours in fields:
            for path in fields[ours] or ("",):
                words += [flag, shlex.quote(f"{ours}={path}")]
    return " ".join(words)


def paths_in(fields: FieldMap, names: Iterable[str] = OURS) -> list[str]:
    """The paths that these of our fields are read from, without the values that are given outright."""
    paths = []
    for ours in names:
        paths += [path for path in fields.get(ours, ()) if not path.startswith(LITERAL)]
    return paths


def _our_name(name: str, what: str) -> str:
    ours = key_of(name)
    if ours not in (*OURS, IGNORE):
        raise InputError(f"{what}: a case has no {name!r}; our name comes first, as in doc=file; {suggest(ours, OURS)}")
    return ours

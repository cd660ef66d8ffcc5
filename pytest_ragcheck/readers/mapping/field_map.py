"""The tables [fields] and [grades]: which of a file's fields hold ours, and which number a word stands for."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...errors import InputError, suggest
from ..values import as_list, as_text, as_whole, key_of

# These say what should be found. A page and a grade only add to them.
NAMING = ("gold", "doc", "quote")
# These together say where it is.
LOCATING = (*NAMING, "page")
GOLD_PARTS = (*LOCATING, "grade")
RULES = ("origin", "tags", "scope", "group", "within", "forbidden", "every_hit", "unanswerable", "answerable")
# The gold under a path of "any" holds alternatives.
OURS = ("query", "id", *GOLD_PARTS, "any", *RULES, "skip")

# Fields that are left unused on purpose. This key of a map says nothing of where things are.
IGNORE = "ignore"
# A field that has one of our names and another meaning keeps its value under this prefix.
THEIRS = "their_"

# In front of THEIRS, this makes it the value itself.
LITERAL = "="

# For each of our fields, the dotted paths of theirs. With none, the file's field of our name means something else.
FieldMap = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class CaseMap:
    """All that a user says of how cases are read: [fields], [grades], and the fields that go to the retriever."""

    fields: FieldMap = field(default_factory=dict)
    grades: Mapping[str, int] = field(default_factory=dict)
    passed: Sequence[str] = ()

    @property
    def ignored(self) -> tuple[str, ...]:
        """The paths that are left unused on purpose."""
        return self.fields.get(IGNORE, ())

    @property
    def is_plain(self) -> bool:
        """Whether it leaves every field where our own files have it."""
        return not self.grades and self.fields.keys() <= {IGNORE}

    def paths(self, names: Iterable[str] = OURS) -> list[str]:
        """The paths that these of our fields are read from, without the values that are given outright."""
        return [path for ours in names for path in self.fields.get(ours, ()) if not path.startswith(LITERAL)]

    def filled(self, fields: FieldMap) -> "CaseMap":
        """The map, with these paths for the fields that it leaves open, and with their ignored ones added."""
        both = {**fields, **self.fields}
        if IGNORE in both:
            both[IGNORE] = tuple(dict.fromkeys((*self.ignored, *fields.get(IGNORE, ()))))
        return replace(self, fields=both)

    def as_flags(self, prefix: str) -> str:
        """The map as it is typed in a shell. `prefix` is "--rag-" for pytest, and "--" for rag-cases."""
        words = []
        for ours in (*OURS, IGNORE):
            if ours in self.fields:
                words += [field_flag(prefix, ours, path) for path in self.fields[ours] or ("",)]
        words += [f"{prefix}grade {shlex.quote(f'{word}={grade}')}" for word, grade in self.grades.items()]
        words += [f"{prefix}pass {name}" for name in self.passed]
        return " ".join(words)


def field_flag(prefix: str, ours: str, path: str) -> str:
    """One flag such as --rag-field doc=sources.file, quoted for a shell."""
    return f"{prefix}field {shlex.quote(f'{ours}={path}')}"


def parse_grades(table: object, what: str) -> dict[str, int]:
    """The grades in a table of WORD = N. A word is the same in any letter case."""
    if not isinstance(table, Mapping):
        raise InputError(f"{what} must be a table of WORD = N, such as Exact = 2")
    return {str(word).strip().casefold(): as_whole(grade, f"{what}: {word!r}") for word, grade in table.items()}


def grades_from_flags(texts: Iterable[str], flag: str) -> dict[str, int]:
    """The grades that flags of the form WORD=N give."""
    table = {}
    for text in texts:
        word, equals, grade = text.rpartition("=")
        if not equals:
            raise InputError(f"{flag} {text!r} must read WORD=N, such as Exact=2")
        table[word] = grade
    return parse_grades(table, flag)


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
            # A field's own name may have a comma.
            texts += ",".join(texts).split(",")
        for path in map(str.strip, texts):
            if path == LITERAL or (ours in ("query", "id") and path.startswith(LITERAL)):
                raise InputError(f"{what}: {ours} cannot be {path!r}; name a field of the file")
            if path and path not in fields[ours]:
                fields[ours] += (path,)
    if fields.get("query") == ():
        raise InputError(f"{what}: query is empty; name the field that holds it")
    return fields


def fields_from_flags(texts: Iterable[str], flag: str) -> FieldMap:
    """The map that flags of the form OURS=THEIRS give."""
    table: dict[str, list[str]] = {}
    for text in texts:
        ours, equals, theirs = text.partition("=")
        if not equals:
            raise InputError(f"{flag} {text!r} must read OURS=THEIRS, such as doc=sources.file")
        table.setdefault(ours, []).append(theirs)
    return parse_fields(table, flag)


def _our_name(name: str, what: str) -> str:
    ours = key_of(name)
    if ours not in (*OURS, IGNORE):
        raise InputError(f"{what}: a case has no {name!r}; our name comes first, as in doc=file; {suggest(ours, OURS)}")
    return ours

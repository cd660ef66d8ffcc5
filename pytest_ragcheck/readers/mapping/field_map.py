"""The map of a file of cases: which of its fields are ours ([fields]), and which grade a word means ([grades]).

A field that looks like a rule must be in the map too. Under any name but ours it would land in `meta`, and check
nothing.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from ...core.cases import RULE_KEYS, Case
from ...core.errors import (
    AmbiguousError,
    BadValueError,
    MissingError,
    Problems,
    UnknownNameError,
    closest,
    suggest,
)
from ..cells import grade_in
from ..paths import is_under
from ..values import as_list, as_text, as_whole, key_of, split_flag
from .names import GRADE_COLUMNS

# These say what should be found. A page and a grade only add to them.
NAMING = ("gold", "doc", "quote")
# These together say where it is.
LOCATING = (*NAMING, "page")
GOLD_PARTS = (*LOCATING, "grade")
# A map may also name the opposite of unanswerable.
RULES = (*RULE_KEYS, "answerable")
# The gold under a path of "any" is a set of alternatives.
OURS = ("query", "id", *GOLD_PARTS, "any", *RULES, "skip")

# Fields that are left unused on purpose. This key of a map says nothing of where things are.
IGNORE = "ignore"
# A field that has one of our names and another meaning keeps its value under this prefix.
THEIRS = "their_"

# A path that starts with this is the value itself, as in doc==manual.pdf.
LITERAL = "="

# For each of our fields, the dotted paths of theirs. With none, the file's field of our name means something else.
FieldMap = Mapping[str, tuple[str, ...]]

_ALIKE = 0.82
# What an answer must not say is no rule on hits.
_OF_AN_ANSWER = re.compile(r"_(contain|mention|say|term|keyword|word|phrase|claim|fact|answer)s?(_any)?$")
# Words that state one of the rules on hits, wherever they are in a name.
_WORDS_OF_RULES = {
    "forbidden": "forbid|(must|should)_?not|not_?allowed|never|excluded?|disallow(ed)?|banned|blocked|prohibited"
    "|(block|black|deny)_?list",
    "every_hit": "(every|each|all)_?hits?",
    "within": "within|max_?rank",
}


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
        raise BadValueError(f"{what} must be a table of WORD = N, such as Exact = 2")
    return {str(word).strip().casefold(): as_whole(grade, f"{what}: {word!r}") for word, grade in table.items()}


def grades_from_flags(texts: Iterable[str], flag: str) -> dict[str, int]:
    """The grades that flags of the form WORD=N give."""
    table = dict(split_flag(text, flag, "WORD=N, such as Exact=2", at_last=True) for text in texts)
    return parse_grades(table, flag)


def parse_fields(table: object, what: str) -> FieldMap:
    """The map in a table of OURS = THEIRS, where THEIRS may be a list."""
    if not isinstance(table, Mapping):
        raise BadValueError(f'{what} must be a table of OURS = THEIRS, such as doc = "sources.file"')
    fields: dict[str, tuple[str, ...]] = {}
    for name, value in table.items():
        ours = key_of(str(name))
        if ours not in (*OURS, IGNORE):
            remedy = f"our name comes first, as in doc=file; {suggest(ours, OURS)}"
            raise UnknownNameError(f"{what}: a case has no {str(name)!r}; {remedy}")
        fields.setdefault(ours, ())
        texts = [as_text(each, f"the field for {ours}") for each in as_list(value)]
        if ours == IGNORE:
            # A field's own name may have a comma.
            texts += ",".join(texts).split(",")
        for path in map(str.strip, texts):
            if path == LITERAL or (ours in ("query", "id") and path.startswith(LITERAL)):
                raise BadValueError(f"{what}: {ours} cannot be {path!r}; name a field of the file")
            if path and path not in fields[ours]:
                fields[ours] += (path,)
    if fields.get("query") == ():
        raise MissingError(f"{what}: query is empty; name the field that holds it")
    return fields


def fields_from_flags(texts: Iterable[str], flag: str) -> FieldMap:
    """The map that flags of the form OURS=THEIRS give."""
    table: dict[str, list[str]] = {}
    for text in texts:
        ours, theirs = split_flag(text, flag, "OURS=THEIRS, such as doc=sources.file")
        table.setdefault(ours, []).append(theirs)
    return parse_fields(table, flag)


def check_for_unread_rules(cases: Sequence[Case], case_map: CaseMap) -> None:
    """Raise an error for each field that looks like a rule or rejects the gold, and is not passed or ignored."""
    first_case_with: dict[str, Case] = {}
    first_rejected_by: dict[str, Case] = {}
    for case in cases:
        for path, value in _fields_in(case.meta):
            # Only `unanswerable` is true or false, and a case with no gold needs it under its own name anyway.
            if value not in (None, "", [], {}) and not isinstance(value, bool) and path not in first_case_with:
                first_case_with[path] = case
            if key_of(path) in GRADE_COLUMNS and grade_in(value, {}) == 0 and case.relevant:
                first_rejected_by.setdefault(path, case)
    found = [(path, case, rule_like(key_of(path))) for path, case in first_case_with.items()]
    if "grade" not in case_map.fields:
        found += [(path, case, "grade") for path, case in first_rejected_by.items()]
    passed = {name for case in cases for name, _ in case.passed}
    problems = Problems()
    for path, case, rule in found:
        if rule is not None and not any(is_under(path, name) for name in (*case_map.ignored, *passed)):
            problems.add(case.place, AmbiguousError(_question(path, rule)))
    problems.raise_any()


@lru_cache(maxsize=1024)
def rule_like(path: str) -> str | None:
    """The rule that a field with this path seems to be. `import` has already set aside those that begin with their_."""
    if path.startswith(THEIRS) or _OF_AN_ANSWER.search(path):
        return None
    name = path.rpartition(".")[2]
    for rule, words in _WORDS_OF_RULES.items():
        if re.search(rf"(^|_)({words})(_|$)", name) or any(closest(word, [rule], _ALIKE) for word in name.split("_")):
            return rule
    if "." in path:
        return None
    if name.startswith("scope_"):
        return "scope"
    return closest(name, RULE_KEYS, _ALIKE)


def _fields_in(fields: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each field's dotted path and value, with those of nested objects."""
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from _fields_in(value, f"{prefix}{name}.")
        # An array of numpy's cannot be compared with the empty values.
        yield f"{prefix}{name}", value.tolist() if hasattr(value, "tolist") else value


def _question(path: str, rule: str) -> str:
    use, ignore = field_flag("--rag-", rule, path), field_flag("--rag-", IGNORE, path)
    if rule == "grade":
        return f"the field {path!r} may say that the gold is not relevant; give {use}, or {ignore} if it judges no gold"
    remedy = f"rename it to {rule}, or give {use}; if it is no rule, give {ignore}"
    return f"the field {path!r} looks like the rule {rule!r}, and would check nothing; {remedy}"

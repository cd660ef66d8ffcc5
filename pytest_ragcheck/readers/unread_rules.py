"""Fields of a case that look like rules. Under any name but ours they would land in `meta`, and check nothing."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ..errors import Problems, closest
from ..model.cases import RULE_KEYS, Case
from .cells import grade_in
from .mapping.field_map import IGNORE, THEIRS, CaseMap, field_flag
from .mapping.names import GRADE_COLUMNS
from .values import key_of

_ALIKE = 0.82
# What an answer must not say is no rule on hits.
_OF_AN_ANSWER = re.compile(r"_(contain|mention|say|term|keyword|word|phrase|claim|fact|answer)s?(_any)?$")
# Words that state one of the rules on hits, wherever they stand in a name.
_WORDS_OF_RULES = {
    "forbidden": "forbid|(must|should)_?not|not_?allowed|never|excluded?|disallow(ed)?|banned|blocked|prohibited"
    "|(block|black|deny)_?list",
    "every_hit": "(every|each|all)_?hits?",
    "within": "within|max_?rank",
}


def check_for_unread_rules(cases: Sequence[Case], case_map: CaseMap) -> None:
    """Raise InputError for each field that looks like a rule or rejects the gold, and is not passed or ignored."""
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
    accounted_for = tuple(f"{key_of(name)}." for name in (*case_map.ignored, *passed))
    problems = Problems()
    for path, case, rule in found:
        if rule is not None and not f"{key_of(path)}.".startswith(accounted_for):
            problems.add(case.place, _question(path, rule))
    problems.raise_any()


def _fields_in(fields: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each field's dotted path and value, with those of nested objects."""
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from _fields_in(value, f"{prefix}{name}.")
        # An array of numpy's cannot be compared with the empty values.
        yield f"{prefix}{name}", value.tolist() if hasattr(value, "tolist") else value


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


def _question(path: str, rule: str) -> str:
    if rule == "grade":
        remedy = (
            f"give {field_flag('--rag-', rule, path)}, or {field_flag('--rag-', IGNORE, path)} if it judges no gold"
        )
        return f"the field {path!r} may say that the gold is not relevant; {remedy}"
    remedy = f"rename it to {rule}, or give {field_flag('--rag-', rule, path)}"
    ignore = f"if it is no rule, give {field_flag('--rag-', IGNORE, path)}"
    return f"the field {path!r} looks like the rule {rule!r}, and would check nothing; {remedy}; {ignore}"

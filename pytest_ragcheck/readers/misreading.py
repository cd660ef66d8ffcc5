"""Signs that an import would misread its gold: text where ids belong, and grades or pages that go unused."""

import re
import warnings
from collections.abc import Sequence

from ..errors import InputWarning
from ..model.cases import Case
from ..text.wording import clip, count
from .cells import looks_like_grade, looks_like_pages
from .values import key_of

GRADE_COLUMNS = (
    *("grade", "rating", "relevance", "relevance_grade", "relevance_rating", "relevance_label", "rel"),
    *("judgment", "judgement", "relevant", "is_relevant"),
)
PAGE_COLUMNS = ("page", "pages", "page_number", "page_numbers", "page_num", "page_no")

_GRADE_WORD = re.compile(r"grade|rating|relevan|judge?ment|score|label|stars|(?<![a-z])q?rels?(?![a-z])")
_PAGE_WORD = re.compile(r"page|(?<![a-z])pg(?![a-z])")


def is_sentence(text: str) -> bool:
    """Whether the text is surely prose. A title or a question may be an id, so it takes a full stop."""
    if text.endswith("。"):
        return len(text) >= 8
    return text.rstrip("\"'”)").endswith((".", "!")) and _is_wordy(text, 5)


def _is_wordy(text: str, least: int) -> bool:
    words = text.split()
    in_lower_case = [word for word in words if word.rstrip(",.;:!?").isalpha() and word.islower()]
    return len(words) >= least and len(in_lower_case) > len(words) / 2


def may_be_grade(name: str, value: object) -> bool:
    """Whether a field's name and value are those of a grade."""
    key = key_of(name)
    if key in GRADE_COLUMNS:
        return True
    return _GRADE_WORD.search(key) is not None and looks_like_grade(_first_of(value))


def may_be_page(name: str, value: object) -> bool:
    """Whether a field's name and value are those of a page."""
    key = key_of(name)
    if key in PAGE_COLUMNS:
        return True
    return _PAGE_WORD.search(key) is not None and looks_like_pages(_first_of(value))


def _first_of(value: object) -> str:
    if isinstance(value, list) and value:
        value = value[0]
    return re.split(r"[;|\n]", str(value).strip("[]"))[0].partition(", ")[0].strip()


def warn_of_misreading(cases: Sequence[Case], in_sheet: bool) -> None:
    """Name each field that looks like a grade or a page and was not used, and gold ids that look like text."""
    field = "field"
    use_grade = 'write gold as {"id": ..., "grade": ...}'
    use_page = 'write gold as {"doc": ..., "page": ...}'
    use_quote = 'write gold as {"quote": ...}'
    if in_sheet:
        field = "column"
        use_grade = "make it the one column named grade, with whole numbers"
        use_page = "make it the one column named page, with numbers, and name the gold in a doc column"
        use_quote = "name the column quote"
    messages: dict[str, str] = {}
    for case in cases:
        for name, value in case.meta.items():
            if name in messages or value is None:
                continue
            unused = f"{case.place}: the {field} {name!r} is only kept in case.meta"
            if may_be_page(name, value):
                messages[name] = f"{unused}, so any page will do; if it is the gold's page, {use_page}"
            elif may_be_grade(name, value):
                messages[name] = f"{unused}, and grades nothing; if it is the gold's grade, {use_grade}"
    for message in messages.values():
        warnings.warn(message, InputWarning, stacklevel=1)
    wordy = _wordy_ids(cases)
    if wordy:
        case, id = wordy[0]
        found = f"{case.place}: {clip(id, 60)!r} is read as an id, and looks like text ({count(len(wordy), 'such id')})"
        warnings.warn(f"{found}; if it is text of the passage, {use_quote}", InputWarning, stacklevel=1)


def _wordy_ids(cases: Sequence[Case]) -> list[tuple[Case, str]]:
    found = []
    for case in cases:
        for entry in case.gold:
            if not entry.id or re.search(r"\.\w{2,4}\Z|#\d+\Z", entry.id):
                continue
            if is_sentence(entry.id) or _is_wordy(entry.id, 5):
                found.append((case, entry.id))
    return found

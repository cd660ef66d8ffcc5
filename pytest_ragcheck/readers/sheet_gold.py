"""The gold in one row of a spreadsheet."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..text.wording import clip
from .cases import GOLD_KEYS
from .cells import cell_contexts, cell_list, cell_pages, is_blank, looks_like_grade, looks_like_pages
from .misreading import GRADE_COLUMNS, PAGE_COLUMNS, is_sentence
from .values import Fields, as_text, key_of

ID_COLUMNS = (*GOLD_KEYS, "gold_id", "gold_ids", "passage_id", "passage_ids")
GOLD_COLUMNS = (*ID_COLUMNS, "doc", "quote", "reference_contexts")
# As judgment lists name their results. Beside any other gold column, these only describe the case.
RESULT_COLUMNS = ("docid", "doc_id", "docno")

# Ragas numbers the contexts of a question that needs several.
_HOP = re.compile(r"\A<\d+-hop>\s*")


@dataclass(frozen=True)
class GoldColumns:
    """Which of a sheet's columns hold its ids, documents, grades and pages."""

    ids: tuple[str, ...]
    docs: tuple[str, ...]
    grade: str | None
    page: str | None

    @classmethod
    def of(cls, rows: Sequence[dict[str, str]], has_gold_column: bool) -> "GoldColumns":
        """By their names and their values: a `rating` column of words holds no grades."""
        cells: dict[str, list[str]] = {}
        for row in rows:
            for name, cell in row.items():
                if not is_blank(cell):
                    cells.setdefault(key_of(name), []).append(cell)
        grade: str | None = "grade"
        if grade not in cells:
            grade = _first_column(cells, GRADE_COLUMNS, looks_like_grade)
        page = _first_column(cells, PAGE_COLUMNS, looks_like_pages)
        if has_gold_column:
            return cls(ID_COLUMNS, ("doc",), grade, page)
        if page:
            return cls((), RESULT_COLUMNS, grade, page)
        return cls(RESULT_COLUMNS, (), grade, page)


def _first_column(cells: dict[str, list[str]], keys: Sequence[str], fits: Callable[[str], bool]) -> str | None:
    for key in keys:
        if any(map(fits, cells.get(key, ()))):
            return key
    return None


def take_gold(fields: Fields, columns: GoldColumns) -> list[Any]:
    """A row's entries, without its grade: ids, else a quote, else documents, else contexts."""
    ids = fields.take(*columns.ids)
    doc = fields.take(*columns.docs)
    quote = fields.take("quote")
    contexts = fields.take("reference_contexts")
    gold = []
    if ids:
        gold = _ids_in(ids)
    if gold:
        return gold
    pages = []
    if doc and columns.page:
        cell = fields.take(columns.page)
        if not is_blank(cell):
            pages = cell_pages(cell)
    if quote:
        return [on_any_page({"doc": doc, "quote": quote}, pages)]
    if doc:
        return _document_gold(cell_list(doc), pages)
    if contexts:
        return list(quote_gold(cell_contexts(contexts)))
    return []


def quote_gold(contexts: Sequence[object]) -> list[dict[str, str]]:
    """Reference contexts as gold."""
    gold = []
    for context in contexts:
        text = as_text(context, "a context")
        gold.append({"quote": _HOP.sub("", text)})
    return gold


def _ids_in(cell: str) -> list[Any]:
    if not cell.startswith(("[", "{")) and any(is_sentence(text.strip()) for text in (cell, *cell.split("\n"))):
        remedy = 'name the column quote, or, if it is an id, write it as ["..."]'
        raise InputError(f"the gold {clip(cell, 50)!r} is text, and this column holds ids; {remedy}")
    ids = cell_list(cell)
    for id in ids:
        check_intact(str(id))
    return ids


def check_intact(id: str) -> str:
    """The id, unless it is what a spreadsheet makes of a long number or a broken formula."""
    if re.fullmatch(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)", id):
        raise InputError(f"the cell shows the error {id}; mend its formula, or enter the value")
    if re.fullmatch(r"\d[.,]\d+E\+\d+", id):
        raise InputError(f"the id {id} was rounded by a spreadsheet; format the column as text and enter it again")
    return id


def _document_gold(docs: list[Any], pages: list[range]) -> list[Any]:
    if not pages:
        return [{"doc": doc} for doc in docs]
    if len(docs) == 1:
        docs = docs * len(pages)
    if len(docs) != len(pages):
        raise InputError("it is not clear which page is of which document; give each document a row of its own")
    return [on_any_page({"doc": doc}, [span]) for doc, span in zip(docs, pages, strict=True)]


def on_any_page(entry: dict[str, Any], pages: list[range]) -> dict[str, Any]:
    """The entry on any one of these pages. With none, the entry as it is."""
    alternatives = []
    for span in pages:
        for page in span:
            alternatives.append(entry | {"page": page})
    if not alternatives:
        return entry
    if len(alternatives) == 1:
        return alternatives[0]
    return {"any": alternatives}

"""Which field of ours a column is, to go by its name and the look of its values."""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from statistics import median

from ..cells import looks_like_pages
from ..values import key_of
from . import names
from .looks import flag_in, is_file, word_count
from .survey import Column

_MOST = 0.8
WORDS_OF_A_QUOTE = 4
_WORDS_OF_A_PASSAGE = 20
_WORDS_OF_A_NAME = 4
_WORDS_OF_A_TITLE = 12


class Sureness(IntEnum):
    """How far a field's name and values show that it is gold."""

    # It is suggested, and never chosen.
    PERHAPS = 0
    # It says that something should be found, as `expected_figure_id` does, and not that this is a passage.
    VAGUE = 1
    # It names a passage, as `source` or `chunk_id` does.
    LIKELY = 2
    # It says both.
    SURE = 3


def field_for(column: Column, texts: Sequence[str], sureness: Sureness) -> tuple[str, Sureness] | None:
    """Our field, and how sure that is. `sureness` is what the name alone would give."""
    words = names.words_of(column.path)
    head = names.head_of(column.path)
    is_marked = sureness is Sureness.SURE
    length = length_of(column)
    if key_of(column.path) == "reference_contexts":
        return "quote", Sureness.SURE
    if words[-1:] != ["id"] and not mostly(is_file, texts) and not names.ABOUT.isdisjoint(names.words_of(column.name)):
        return None
    # Among pages may be some such as F-11 or iv, which must not make documents of them all.
    if head in names.PAGE and not mostly(is_file, texts) and any(_is_page(text) for text in texts):
        # A page's id is a document's, as in a wiki.
        if words[-1] != "id":
            return "page", sureness
        return "doc", sureness
    if mostly(is_file, texts):
        if head in names.DOC | names.MAYBE_DOC | names.CHUNK | names.PAGE or is_marked:
            return "doc", sureness
        return "doc", Sureness.PERHAPS
    if key_of(column.path) == "gold" and column.is_list and length < WORDS_OF_A_QUOTE:
        return "gold", Sureness.SURE
    if words[-1:] == ["id"] or head in ("docid", "docno", "pid"):
        return _kind_of_id(column, texts, sureness)
    if head in names.DOC | names.MAYBE_DOC | names.PAGE and length <= _WORDS_OF_A_TITLE:
        if mostly(_has_anchor, texts):
            return "gold", sureness
        # A source of many words is a citation, such as that of a section.
        if head in names.DOC or (is_marked and head != "title" and length <= _WORDS_OF_A_NAME):
            return "doc", sureness
        return "doc", Sureness.PERHAPS
    if head in names.CHUNK and mostly(_is_one_word, texts):
        if column.is_list or mostly(_is_like_an_id, texts):
            return "gold", sureness
        return "quote", Sureness.PERHAPS
    if head in names.QUOTE | names.CHUNK | names.MAYBE_QUOTE | names.DOC:
        return _kind_of_text(column, texts, sureness, length)
    if head in names.SHOULD_FIND:
        return _kind_of_unnamed(column, texts, length)
    if is_marked and names.ANSWER.isdisjoint(words) and length <= _WORDS_OF_A_TITLE:
        if head == "code" and not names.DOC.isdisjoint(words):
            return "doc", sureness
        return "doc", Sureness.PERHAPS
    return None


def _kind_of_id(column: Column, texts: Sequence[str], sureness: Sureness) -> tuple[str, Sureness] | None:
    head = names.head_of(column.path)
    if head in ("docid", "docno") or mostly(_has_anchor, texts):
        return "gold", sureness
    # A hit meets a document by its id too, so this is right for either.
    if head in names.DOC | names.MAYBE_DOC:
        return "doc", sureness
    # In a list of judgments, `id` is the passage's, and `judgment_id` is not.
    is_of_list = head in names.SHOULD_FIND | names.QUOTE and (not column.list_path or not names.head_of(column.name))
    if head in names.CHUNK or is_of_list:
        return "gold", sureness
    if sureness is Sureness.SURE and head not in names.ANSWER:
        return "gold", Sureness.VAGUE
    if head:
        return "gold", Sureness.PERHAPS
    return None


def _kind_of_text(
    column: Column, texts: Sequence[str], sureness: Sureness, length: float
) -> tuple[str, Sureness] | None:
    head = names.head_of(column.path)
    words = set(names.words_of(column.path))
    if head in names.QUOTE:
        if mostly(_is_like_an_id, texts) and not mostly(_is_number, texts):
            return "gold", sureness
        if mostly(_is_one_word, texts) or mostly(lambda text: flag_in(text) is not None, texts):
            return "quote", Sureness.PERHAPS
        return "quote", sureness
    if head in names.MAYBE_QUOTE:
        if not words.isdisjoint(names.ANSWER) or (head == "contain" and not words.isdisjoint(names.DOC)):
            return None
        is_of_passage = not words.isdisjoint(names.CHUNK | names.QUOTE | {"source", "gold", "golden", "relevant"})
        is_long_enough = length >= WORDS_OF_A_QUOTE or head in ("contain", "substring")
        # Several things that a hit must contain may be needed in one hit, or any may do.
        if head in ("contain", "substring") and column.is_list and not column.has_one_a_row:
            return "quote", Sureness.PERHAPS
        if head in ("keyword", "term") or not is_long_enough or not (is_of_passage or head in ("anchor", "needle")):
            return "quote", Sureness.PERHAPS
        return "quote", sureness
    if length >= _WORDS_OF_A_PASSAGE or (sureness is Sureness.SURE and length >= WORDS_OF_A_QUOTE):
        return "quote", sureness
    return "quote", Sureness.PERHAPS


def _kind_of_unnamed(column: Column, texts: Sequence[str], length: float) -> tuple[str, Sureness] | None:
    """A field such as `expected` or `ground_truth` holds the answer more often than the gold."""
    head = names.head_of(column.path)
    is_many = column.is_list or column.is_graded
    may_be_answer = head in names.MAYBE_ANSWER
    is_one_verdict = not is_many and head in ("rating", "relevance", "judgment", "judgement")
    if is_one_verdict or (not column.is_graded and all(re.fullmatch(r"[0-4]|\d\.\d+", text) for text in texts)):
        # These are grades, of gold that another field names.
        return None
    if column.is_graded or mostly(_is_one_word, texts):
        if not is_many and (mostly(_is_number, texts) or mostly(lambda text: flag_in(text) is not None, texts)):
            return None
        is_like_ids = mostly(_is_like_an_id, texts) and not mostly(_is_number, texts)
        if column.is_graded or (is_many and (is_like_ids or not may_be_answer)) or (is_like_ids and not may_be_answer):
            return "gold", Sureness.SURE
        return "gold", Sureness.PERHAPS
    if head in ("positive", "pos") and length >= WORDS_OF_A_QUOTE:
        return "quote", Sureness.SURE
    if not may_be_answer:
        return "quote", Sureness.PERHAPS
    if is_many and any(map(_is_like_an_id, texts)):
        return "gold", Sureness.PERHAPS
    return None


def length_of(column: Column) -> float:
    """How many words its values usually have."""
    return median(word_count(str(value)) for value in column.values)


def mostly(test: Callable[[str], bool], texts: Sequence[str]) -> bool:
    """Whether most of the texts pass the test."""
    return sum(map(test, texts)) >= _MOST * len(texts)


def _is_page(text: str) -> bool:
    return looks_like_pages(text) and re.search(r"[a-z]{3}", re.sub("(?i)pages?", "", text)) is None


def _is_one_word(text: str) -> bool:
    return word_count(text) == 1


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+$]?[\d.,]+%?", text) is not None


def _is_like_an_id(text: str) -> bool:
    return _is_one_word(text) and re.search(r"\d|\w[_#:/-]+\w", text) is not None


def _has_anchor(text: str) -> bool:
    """Whether it names a part of a document, as returns.md#3 does."""
    return re.search(r"\S(#|::)\S", text) is not None

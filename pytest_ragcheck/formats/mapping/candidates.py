"""What each of a file's fields may hold: ids, documents, quotes or pages, and how sure that is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from statistics import median

from ..cells import looks_like_pages
from ..values import key_of
from . import names
from .looks import flag_in, is_file, word_count
from .lookup import items_of
from .survey import Column

# The share of these values that a corpus has, when they are read as "gold", "doc" or "quote".
ShareInCorpus = Callable[[str, Sequence[str]], float]

_GAP = re.compile(r"\A.{1,200}?\S ?(\.\.\.|…) ?\w.{0,200}\Z")
_MOST = 0.8
_IN_CORPUS = 0.6
_LOOKED_UP = 50
_WORDS_OF_A_QUOTE = 4
_WORDS_OF_A_PASSAGE = 20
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


@dataclass(frozen=True)
class Candidate:
    """A column, and the field of ours that it may be."""

    column: Column
    ours: str
    sureness: Sureness

    @property
    def is_alternative(self) -> bool:
        """Whether its name says that any one of its values will do."""
        return not names.ALTERNATIVE.isdisjoint(names.words_of(self.column.path))


def candidates_in(columns: Sequence[Column], in_sheet: bool, in_corpus: ShareInCorpus | None) -> list[Candidate]:
    """Those that may be gold. Where the corpus has the values of some, it decides, and the others are in doubt."""
    keys = {key_of(column.path) for column in columns}
    columns = _without_results(columns)
    named = []
    for column in columns:
        candidate = _of_known_tool(column, keys) or _by_name(column, in_sheet)
        if candidate is not None:
            named.append(candidate)
    if in_corpus is None:
        return named
    by_path = {candidate.column.path: candidate for candidate in named}
    found = []
    for column in columns:
        candidate = _by_corpus(column, by_path.get(column.path), in_sheet, in_corpus)
        if candidate is not None:
            found.append(candidate)
    if not any(candidate.sureness > Sureness.PERHAPS for candidate in found):
        return named
    kept = [candidate for candidate in named if candidate.ours == "page"]
    if not any(candidate.sureness is Sureness.SURE for candidate in found):
        # Labels that have gone stale are still the gold, and no other field takes their place for being in the corpus.
        kept += [each for each in named if each.sureness is Sureness.SURE and each.ours in ("gold", "doc")]
    return found + kept


def is_of_a_run(columns: Sequence[Column]) -> bool:
    """Whether the records have a system's answer beside the right one."""
    keys = {key_of(column.path) for column in columns if column.by_row}
    return bool(keys & {"answer", "response"} and keys & {"ground_truth", "ground_truths", "reference"})


def _without_results(columns: Sequence[Column]) -> list[Column]:
    """The columns with values, less what a system found."""
    has_answers = is_of_a_run(columns)
    kept = []
    for column in columns:
        if not column.by_row or names.is_not_gold(column.path):
            continue
        if has_answers and _is_part_of_an_answer(column):
            continue
        kept.append(column)
    return kept


def _is_part_of_an_answer(column: Column) -> bool:
    """Beside a system's answer, Ragas has the `contexts` that it retrieved, and the right answer as `ground_truth`."""
    if key_of(column.path) == "ground_truth":
        return not column.is_list and not _mostly(is_file, [str(value) for value in column.values])
    return key_of(column.path) == "contexts"


def texts_of(column: Column, ours: str, in_sheet: bool) -> list[str]:
    """Its values, as they would be taken apart for this field of ours."""
    texts = []
    for value in column.values:
        texts += [str(item) for item in items_of(value, ours, in_sheet)]
    return texts


def _by_corpus(column: Column, named: Candidate | None, in_sheet: bool, in_corpus: ShareInCorpus) -> Candidate | None:
    words = names.words_of(column.path)
    if named is None and (names.is_case_id(column.path) or not names.ANSWER.isdisjoint(words)):
        return None
    if named is not None and named.ours == "page":
        return None
    for ours in ("gold", "doc", "quote"):
        texts = list(dict.fromkeys(texts_of(column, ours, in_sheet)))[:_LOOKED_UP]
        # A corpus with numbers for ids has any small number, and any corpus has some word.
        if named is None and all(text.isdecimal() for text in texts):
            return None
        is_short = not texts or median(map(word_count, texts)) < _WORDS_OF_A_QUOTE
        if ours == "quote" and is_short and (named is None or named.ours != "quote"):
            return None
        if in_corpus(ours, texts) < _IN_CORPUS:
            continue
        if ours == "quote" and is_short and named is not None:
            return named
        if names.SHOULD_FIND.isdisjoint(words):
            return Candidate(column, ours, Sureness.LIKELY)
        return Candidate(column, ours, Sureness.SURE)
    return None


def _of_known_tool(column: Column, keys: set[str]) -> Candidate | None:
    """DeepEval's `context` is the gold."""
    if key_of(column.path) == "context" and "expected_output" in keys and _length_of(column) >= _WORDS_OF_A_QUOTE:
        return Candidate(column, "quote", Sureness.LIKELY)
    return None


def _by_name(column: Column, in_sheet: bool) -> Candidate | None:
    if all(isinstance(value, bool) for value in column.values) or names.is_page_count(column.path):
        return None
    words = names.words_of(column.path)
    sureness = Sureness.LIKELY
    if not names.SHOULD_FIND.isdisjoint(words):
        sureness = Sureness.SURE
    found = _kind_of(column, texts_of(column, "doc", in_sheet), sureness)
    if found is None:
        return None
    ours, sureness = found
    # With words left out, it is not the passage's text.
    if ours == "quote" and sum(bool(_GAP.search(str(each))) for each in column.values) >= len(column.values) / 2:
        sureness = Sureness.PERHAPS
    is_one_document = ours == "doc" and column.has_one_a_row
    # Anything else that stands around all the cases alike cannot be the gold of each.
    if column.is_around and not is_one_document and len(set(map(str, column.by_row.values()))) == 1:
        return None
    return Candidate(column, ours, sureness)


def _kind_of(column: Column, texts: Sequence[str], sureness: Sureness) -> tuple[str, Sureness] | None:
    """Our field, and how sure that is. `sureness` is what the name alone would give."""
    words = names.words_of(column.path)
    head = names.head_of(column.path)
    is_marked = sureness is Sureness.SURE
    length = _length_of(column)
    if key_of(column.path) == "reference_contexts":
        return "quote", Sureness.SURE
    if words[-1:] != ["id"] and not _mostly(is_file, texts) and not names.ABOUT.isdisjoint(names.words_of(column.name)):
        return None
    # Among pages may be some such as F-11 or iv, which must not make documents of them all.
    if head in names.PAGE and not _mostly(is_file, texts) and any(_is_page(text) for text in texts):
        # A page's id is a document's, as in a wiki.
        if words[-1] != "id":
            return "page", sureness
        return "doc", sureness
    if _mostly(is_file, texts):
        if head in names.DOC | names.MAYBE_DOC | names.CHUNK | names.PAGE or is_marked:
            return "doc", sureness
        return "doc", Sureness.PERHAPS
    if key_of(column.path) == "gold" and column.is_list and length < _WORDS_OF_A_QUOTE:
        return "gold", Sureness.SURE
    if words[-1:] == ["id"] or head in ("docid", "docno", "pid"):
        return _kind_of_id(column, texts, sureness)
    if head in names.DOC | names.MAYBE_DOC | names.PAGE and length <= _WORDS_OF_A_TITLE:
        if _mostly(_has_anchor, texts):
            return "gold", sureness
        if head in names.DOC or (is_marked and head != "title"):
            return "doc", sureness
        return "doc", Sureness.PERHAPS
    if head in names.CHUNK and _mostly(_is_one_word, texts):
        if column.is_list or _mostly(_is_like_an_id, texts):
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
    if head in ("docid", "docno") or _mostly(_has_anchor, texts):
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
        if _mostly(_is_like_an_id, texts) and not _mostly(_is_number, texts):
            return "gold", sureness
        if _mostly(_is_one_word, texts) or _mostly(lambda text: flag_in(text) is not None, texts):
            return "quote", Sureness.PERHAPS
        return "quote", sureness
    if head in names.MAYBE_QUOTE:
        if not words.isdisjoint(names.ANSWER) or (head == "contain" and not words.isdisjoint(names.DOC)):
            return None
        is_of_passage = not words.isdisjoint(names.CHUNK | names.QUOTE | {"source", "gold", "golden", "relevant"})
        is_long_enough = length >= _WORDS_OF_A_QUOTE or head in ("contain", "substring")
        if head in ("keyword", "term") or not is_long_enough or not (is_of_passage or head in ("anchor", "needle")):
            return "quote", Sureness.PERHAPS
        return "quote", sureness
    if length >= _WORDS_OF_A_PASSAGE or (sureness is Sureness.SURE and length >= _WORDS_OF_A_QUOTE):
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
    if column.is_graded or _mostly(_is_one_word, texts):
        if not is_many and (_mostly(_is_number, texts) or _mostly(lambda text: flag_in(text) is not None, texts)):
            return None
        is_like_ids = _mostly(_is_like_an_id, texts) and not _mostly(_is_number, texts)
        if column.is_graded or (is_many and (is_like_ids or not may_be_answer)) or (is_like_ids and not may_be_answer):
            return "gold", Sureness.SURE
        return "gold", Sureness.PERHAPS
    if head in ("positive", "pos") and length >= _WORDS_OF_A_QUOTE:
        return "quote", Sureness.SURE
    if not may_be_answer:
        return "quote", Sureness.PERHAPS
    return None


def _length_of(column: Column) -> float:
    """How many words its values usually have."""
    return median(word_count(str(value)) for value in column.values)


def _mostly(test: Callable[[str], bool], texts: Sequence[str]) -> bool:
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

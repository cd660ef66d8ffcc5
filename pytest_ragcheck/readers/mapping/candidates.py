"""What each of a file's fields may hold: ids, documents, quotes or pages, and how sure that is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from ..values import key_of
from . import names
from .by_name import WORDS_OF_A_QUOTE, Sureness, field_for, length_of, mostly
from .looks import is_file, word_count
from .lookup import items_of
from .survey import Column

# The share of these values that a corpus has, when they are read as "gold", "doc" or "quote".
ShareInCorpus = Callable[[str, Sequence[str]], float]

_GAP = re.compile(r"\A.{1,200}?\S ?(\.\.\.|…) ?\w.{0,200}\Z")
_IN_CORPUS = 0.6
_LOOKED_UP = 50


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
        if column.has_pages_by_document:
            return [Candidate(column, "doc", Sureness.SURE), Candidate(column, "page", Sureness.SURE)]
        candidate = _of_known_tool(column, keys) or _named(column, in_sheet)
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
        return not column.is_list and not mostly(is_file, [str(value) for value in column.values])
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
        is_short = not texts or median(map(word_count, texts)) < WORDS_OF_A_QUOTE
        if ours == "quote" and is_short and (named is None or named.ours != "quote"):
            return None
        if in_corpus(ours, texts) < _IN_CORPUS:
            continue
        if ours == "quote" and is_short and named is not None:
            return named
        if names.may_be_a_systems(column.path):
            return Candidate(column, ours, Sureness.PERHAPS)
        if names.SHOULD_FIND.isdisjoint(words):
            return Candidate(column, ours, Sureness.LIKELY)
        return Candidate(column, ours, Sureness.SURE)
    return None


def _of_known_tool(column: Column, keys: set[str]) -> Candidate | None:
    """DeepEval's `context` is the gold."""
    if key_of(column.path) == "context" and "expected_output" in keys and length_of(column) >= WORDS_OF_A_QUOTE:
        return Candidate(column, "quote", Sureness.LIKELY)
    return None


def _named(column: Column, in_sheet: bool) -> Candidate | None:
    if all(isinstance(value, bool) for value in column.values) or names.is_page_count(column.path):
        return None
    words = names.words_of(column.path)
    sureness = Sureness.LIKELY
    if not names.SHOULD_FIND.isdisjoint(words):
        sureness = Sureness.SURE
    found = field_for(column, texts_of(column, "doc", in_sheet), sureness)
    if found is None:
        return None
    ours, sureness = found
    if names.may_be_a_systems(column.path):
        sureness = Sureness.PERHAPS
    # With words left out, it is not the passage's text.
    if ours == "quote" and sum(bool(_GAP.search(str(each))) for each in column.values) >= len(column.values) / 2:
        sureness = Sureness.PERHAPS
    is_one_document = ours == "doc" and column.has_one_a_row
    # Anything else that stands around all the cases alike cannot be the gold of each.
    if column.is_around and not is_one_document and len(set(map(str, column.by_row.values()))) == 1:
        return None
    return Candidate(column, ours, sureness)

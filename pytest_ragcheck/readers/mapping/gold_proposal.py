"""Which of a file's columns `import` proposes as its gold: by a table of usual names, or as a corpus confirms."""

import re
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from ..cases import GOLD_KEYS
from ..cells import grade_in, is_file, is_sentence, is_wordy, looks_like_pages, word_count
from ..gold import ENTRY_KEYS
from ..unread_rules import rule_like
from ..values import key_of
from . import names
from .entries import items_in
from .field_map import LOCATING, NAMING, FieldMap
from .names import DOCUMENT, JUDGED, PAGE, PASSAGE, QUOTE, SHOULD_FIND, SOURCE, TEXT
from .questions import IN_CORPUS, LOOKED_UP, ShareInCorpus
from .table import Column, Row, Table

_ANY = None

# The noun of a field's name, the traits that it needs as well, and our field. The first line that fits holds.
# A hit meets a document by its id too, so `doc` is right for either.
_USUAL: list[tuple[frozenset[str] | None, str, str | None]] = [
    (frozenset({"answer"}), "", None),
    (PAGE, "keyed", "doc page"),
    (DOCUMENT | SOURCE | PASSAGE | PAGE, "files", "doc"),
    (_ANY, "files expected", "doc"),
    (PAGE, "id", "doc"),
    (PAGE, "pages", "page"),
    (PAGE, "words expected unnumbered", "doc"),
    (DOCUMENT, "parts", "gold"),
    (SOURCE, "parts expected", "gold"),
    (DOCUMENT, "titles", "doc"),
    (SOURCE, "id", "doc"),
    (SOURCE - {"title"}, "names expected", "doc"),
    (frozenset({"title"}), "titles expected of_a_document", "doc"),
    (PASSAGE, "id", "gold"),
    (frozenset({"contain", "substring"}), "in_a_passage one", "quote"),
    (names.ANSWER | names.CASE, "", None),
    (_ANY, "id expected", "gold"),
    (PASSAGE | JUDGED, "keyed", "gold"),
    (JUDGED, "codes numbered", "gold"),
    # Any other words under a name such as `relevance` are grades.
    (JUDGED - {"relevant", "gold", "golden"}, "", None),
    (PASSAGE | JUDGED, "words several", "gold"),
    # A single `expected` or `ground_truth` is the answer more often than the gold.
    (SHOULD_FIND, "codes several", "gold"),
    (SHOULD_FIND, "parts", "gold"),
    (frozenset({"result", "hit"}), "codes several expected", "gold"),
    (PASSAGE | {"evidence"}, "codes", "gold"),
    (QUOTE, "phrases", "quote"),
    (PASSAGE | DOCUMENT, "passages", "quote"),
    (PASSAGE | {"positive", "pos"}, "sentences expected", "quote"),
    (TEXT, "phrases of_a_passage", "quote"),
]


class Candidate(NamedTuple):
    """A column, and our field that it would be. `sureness` is 3 for a known name, and 2 for expected_docs."""

    column: Column
    ours: str
    sureness: int


def traits_of(column: Column, in_sheet: bool) -> set[str]:
    """What a column's name says besides its noun, and what most of its values look like."""
    values = [str(name) for text in column.texts for name in items_in(text, "doc", in_sheet) if name]
    values = [name for name in values if not names.NO_GOLD.fullmatch(key_of(name[:30]))]
    length = median(map(word_count, column.texts or [""]))
    words = names.words_of(column.path)
    are_grades = mostly(lambda text: grade_in(text, {}) in range(5) or re.fullmatch(r"\d\.\d+", text), values)
    # With words left out, a text is not the passage's.
    has_gaps = mostly(re.compile(r".{1,200}?\S ?(\.\.\.|…) ?\w.{0,200}").fullmatch, column.texts)
    are_parts = mostly(re.compile(r".*\S(#|::)\S+").fullmatch, values)
    traits = {
        "expected": names.has(column.path, SHOULD_FIND),
        "id": words[-1:] == ("id",) or names.noun_of(column.path) in ("docid", "docno", "pid"),
        "of_a_passage": names.has(column.path, PASSAGE | QUOTE | JUDGED | {"source", "anchor"})
        and "answer" not in words,
        "of_a_document": set(words) <= DOCUMENT | SOURCE | SHOULD_FIND,
        "keyed": column.is_keyed,
        "in_a_passage": names.has(column.path, PASSAGE | QUOTE),
        "one": column.has_one_a_row,
        "several": column.has_several or len(values) > len(column.texts),
        "files": mostly(is_file, values),
        "pages": any(map(looks_like_pages, values)) and not names.has(column.path, names.RANGE),
        "parts": are_parts,
        "codes": are_parts or mostly(re.compile(r"\S*(\w[_#:/-]+\w|[^\W\d]\d)\S*|.*\S_\d+").fullmatch, values),
        "numbered": mostly(re.compile(r"\d").search, values),
        "unnumbered": not any(map(looks_like_pages, values)),
        "words": length == 1 and not are_grades,
        "names": length <= 4,
        "titles": length <= 12,
        "phrases": length >= (4 if names.noun_of(column.path) in TEXT else 2) and not has_gaps,
        "sentences": mostly(lambda text: is_sentence(text) or is_wordy(text), column.texts) and not has_gaps,
        "passages": length >= 20,
    }
    return {trait for trait, holds in traits.items() if holds}


def mostly(test: Callable[[str], object], texts: Sequence[str]) -> bool:
    """Whether four in five of the texts pass the test, and there are some."""
    return sum(bool(test(text)) for text in texts) >= 0.8 * len(texts) > 0


def may_be_gold(table: Table, unused: Sequence[Column]) -> list[Column]:
    """The columns less flags, counts, and what a system found or must not find. Our own form is one column."""
    columns = [each for each in unused if not names.is_retrieved(each.path)]
    columns = [each for each in columns if not each.has_only_flags and not names.is_count(each.path)]
    columns = [each for each in columns if not names.has(each.path, names.AGAINST) and not rule_like(each.key)]
    for ours in table.columns_at(table.named(GOLD_KEYS)):
        inner = [each for each in columns if each.key.startswith(f"{ours.key}.")]
        if (inner or not ours.rows) and all(each.key.split(".")[1] in ENTRY_KEYS for each in inner):
            columns = [ours, *(each for each in columns if each is not ours and each not in inner)]
    # Of all that stands around every case alike, only the name of the one document can be a part of the gold.
    return [each for each in columns if not each.is_shared or (len(each.texts) == 1 and is_file(each.texts[0]))]


def candidates_in(table: Table, columns: Sequence[Column], in_corpus: ShareInCorpus | None) -> list[Candidate]:
    """The columns that may be gold. Where a corpus has the values of some, it decides what they are."""
    named = [each for column in columns for each in _by_name(table, column)]
    if table.source.is_sheet and len(named) == 1 and named[0].column.key in names.RESULT_COLUMNS:
        named = [named[0]._replace(ours="gold")]
    if in_corpus is None:
        return named
    by_column = {each.column: each for each in named}
    found = [each for column in columns for each in _by_corpus(table, column, by_column.get(column), in_corpus)]
    # Labels that have gone stale are still the gold: no other field takes their place for being in the corpus.
    surest = max((each.sureness for each in found), default=0)
    confirmed = {each.column for each in found}
    kept = [each for each in named if each.ours == "page" or (each.sureness >= surest and each.column not in confirmed)]
    return found + [each for each in kept if each.ours != "quote" or not found]


def _by_name(table: Table, column: Column) -> Iterator[Candidate]:
    in_sheet = table.source.is_sheet
    traits = traits_of(column, in_sheet)
    if column.key in (names.ID_COLUMNS if in_sheet else GOLD_KEYS):
        has_chunks = any(names.noun_of(each.path) in PASSAGE and names.has(each.path, JUDGED) for each in table.columns)
        if column.key == "relevant_doc_ids" and (has_chunks or ("files" in traits and not in_sheet)):
            yield Candidate(column, "doc", 2)
        elif "sentences" not in traits or "files" in traits:
            yield Candidate(column, "gold", 3)
    elif column.key == "reference_contexts" or (in_sheet and column.key in ("doc", "quote")):
        yield Candidate(column, "doc" if column.key == "doc" else "quote", 3)
    elif column.key == "context" and table.named(["expected_output"]) and "names" not in traits:
        # That is DeepEval's gold.
        yield Candidate(column, "quote", 1)
    else:
        noun = names.noun_of(column.path)
        fitting = (
            ours for nouns, needed, ours in _USUAL if noun in (nouns or [noun]) and traits >= set(needed.split())
        )
        for ours in (next(fitting, None) or "").split():
            # An expected_figure_id, or a title, is gold only where nothing else is.
            is_vague = noun == "title" or (ours == "gold" and noun not in PASSAGE | SHOULD_FIND | DOCUMENT | SOURCE)
            # An expected_source may be a kind of source, such as web.
            is_sure = "expected" in traits and (
                noun not in SOURCE or bool(traits & {"files", "codes", "id", "several"})
            )
            yield Candidate(column, ours, 0 if is_vague else 1 + is_sure)


def _by_corpus(table: Table, column: Column, named: Candidate | None, in_corpus: ShareInCorpus) -> Iterator[Candidate]:
    is_other = names.is_case_id(column.path) or names.has(column.path, frozenset({"answer", "output"}))
    if named.ours == "page" if named else is_other:
        return
    for ours in NAMING:
        kind = "quote" if ours == "quote" else "doc"
        items = (item for text in column.texts for item in items_in(text, kind, table.source.is_sheet) if item)
        texts = list(dict.fromkeys(map(str, items)))[:LOOKED_UP]
        # A corpus with numbers for ids has any small number, and any corpus has some word.
        may_be_chance = mostly(lambda text: word_count(text) < 4 if ours == "quote" else text.isdecimal(), texts)  # noqa: B023
        is_named_so = named is not None and (named.ours == "quote") == (ours == "quote")
        if texts and (is_named_so or not may_be_chance) and in_corpus(ours, texts) >= IN_CORPUS:
            yield Candidate(column, ours, max(named.sureness if named else 0, 1 + names.has(column.path, SHOULD_FIND)))
            return


def choose(table: Table, candidates: Sequence[Candidate], has_doc: bool) -> FieldMap:
    """The gold's part of a map: ids before quotes, and those before documents, unless the later is the surer."""
    ids, docs, quotes, pages = (_surest(table, candidates, ours) for ours in LOCATING)
    if docs and quotes:
        is_placed = docs[0].column.has_one_a_row or docs[0].column.lists == quotes[0].column.lists != ()
        if docs[0].sureness + (not is_placed) > quotes[0].sureness:
            quotes = []
        elif not is_placed or not docs[0].sureness or mostly(re.compile(r"/|[A-Za-z]:\\").match, docs[0].column.texts):
            # A path on the machine where the set was made is no hit's.
            docs = []
    if docs and docs[0].column.is_shared and not pages and not quotes:
        docs = []
    chosen = docs + quotes + (pages if docs or has_doc else [])
    # Beside a document's name, a chunk's number may well be its place in that document.
    are_places = ids and docs and ids[0].sureness < 3 and mostly(str.isdecimal, ids[0].column.texts)
    if ids and not are_places and all(ids[0].sureness >= each.sureness for each in docs + quotes):
        lists = ids[0].column.lists if all(each.column.lists == ids[0].column.lists for each in chosen) else ()
        chosen = ids if _places(docs + quotes, lists) <= _places(ids, lists) else ids + chosen
    fields = {ours: tuple(each.column.path for each in chosen if each.ours == ours) for ours in LOCATING}
    alternatives = (names.up_to_alternative(each.column.path) for each in chosen)
    fields["any"] = tuple(dict.fromkeys(filter(None, alternatives)))
    return {ours: paths for ours, paths in fields.items() if paths}


def _surest(table: Table, candidates: Sequence[Candidate], ours: str) -> list[Candidate]:
    """The surest of one kind, any as sure that stand in for them in other rows, and their alternatives."""

    def rank(each: Candidate) -> tuple[int, ...]:
        # Of several names for a document, a hit is likeliest to have the file's, then an id, a link, and a title last.
        noun, texts = names.noun_of(each.column.path), each.column.texts
        are_links = mostly(lambda text: "://" in text, texts)
        likeness = (
            mostly(is_file, texts) and not are_links,
            noun in DOCUMENT and not are_links,
            are_links,
            noun == "source",
        )
        is_needed = not names.up_to_alternative(each.column.path)
        return not each.column.is_around, each.sureness, is_needed, *likeness * (ours == "doc"), not each.column.lists

    best: list[Candidate] = []
    for each in sorted((each for each in candidates if each.ours == ours), key=rank, reverse=True):
        others = [other.column for other in best]
        stands_in = best and rank(each)[:2] == rank(best[0])[:2] and not table.rows_with(others) & each.column.rows
        alternative = names.up_to_alternative(each.column.path)
        adds = alternative and alternative not in {names.up_to_alternative(other.path) for other in others}
        if not best or rank(each) == rank(best[0]) or stands_in or adds:
            best.append(each)
    return best


def _places(candidates: Sequence[Candidate], lists: tuple[str, ...]) -> set[tuple[Row, object]]:
    """Each row in which they have a value, with the item of these lists."""
    return {
        (row, found.position[: len(lists)])
        for each in candidates
        for row in each.column.rows
        for found in each.column.at(row)
        if found.value not in (None, "", [])
    }

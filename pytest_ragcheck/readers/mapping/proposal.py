"""The map that `import` proposes for a file, and the questions that it leaves.

The query is found first, since it decides what the rows are. A column is then proposed as gold by the words of its name
and the look of its values, or because a corpus has those values. Where two readings are as likely, the user is asked.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from ...core.cases import RULE_KEYS, marker_name
from ...core.errors import InputError
from ...core.wording import first_few
from ..cases import ENTRY_KEYS, GOLD_KEYS, QUERY_KEYS
from ..cells import flag_in, grade_in, is_file, is_sentence, is_wordy, looks_like_pages, word_count
from ..sources import Source
from ..values import key_of
from . import names
from .entries import items_in
from .field_map import IGNORE, LOCATING, NAMING, CaseMap, FieldMap, field_flag, rule_like
from .names import DOCUMENT, JUDGED, PAGE, PASSAGE, QUOTE, SHOULD_FIND, SOURCE, TEXT
from .questions import IN_CORPUS, LOOKED_UP, Question, Questions, ShareInCorpus, marks_withdrawn, unused_columns
from .reading import completed, has_a_row_for_each_judgment, numbers_judgments, with_grade_of_words
from .table import Column, Row, Table, Trail, from_outside, lists_in, longest_list, table_of

_ANY = None

# The noun of a field's name, the traits that it needs as well, and our field. The first line that fits counts.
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

_SURVEYED = 200


@dataclass
class Proposal:
    """A file's table and a map for it, which may be used only if there are no `questions`."""

    table: Table
    case_map: CaseMap
    # What each flag in a question begins with.
    prefix: str
    questions: list[Question] = field(default_factory=list)

    def add(self, fields: FieldMap) -> None:
        """Add these to the map, where it leaves them open."""
        self.case_map = self.case_map.filled(fields)

    def ask(self, text: str, fields: FieldMap) -> None:
        """Add a question that ends in the flags for these fields."""
        self.questions.append(Question(f"{text} {CaseMap(fields).as_flags(self.prefix)}"))

    @property
    def unused(self) -> list[Column]:
        """The columns that are not yet mapped, passed or ignored."""
        return unused_columns(self.table, self.case_map)

    @property
    def gold(self) -> list[Column]:
        """The columns that say what each case should find."""
        return [each for each in self.table.columns_at(self.case_map.paths(LOCATING)) if not each.is_shared]


def propose(proposal: Proposal, in_corpus: ShareInCorpus | None) -> Proposal:
    """Add to a proposal from `find_queries` the fields that its map leaves open, and the questions that remain."""
    given = proposal.case_map
    if "query" not in given.fields:
        return proposal
    is_gold_given = given.paths(NAMING) or (given.fields.get("doc") and given.fields.get("page"))
    proposal.case_map = with_grade_of_words(proposal.table, proposal.case_map)
    if not is_gold_given:
        _propose_gold(proposal, in_corpus)
    for step in (_propose_grade, _propose_flags, _propose_id, _set_aside):
        step(proposal)
    known = completed(proposal.table, proposal.case_map).fields
    proposal.add({ours: paths for ours, paths in known.items() if proposal.gold or ours not in LOCATING})
    if proposal.gold and not is_gold_given:
        _ask_about_gold(proposal)
    proposal.questions += Questions(proposal.table, proposal.case_map, proposal.prefix, in_corpus)
    return proposal


def find_queries(source: Source, given: CaseMap, prefix: str) -> Proposal:
    """The start of a proposal: the file's table, and the given map with a query. `prefix` begins each flag."""
    if "query" in given.fields:
        return Proposal(Table(source, given.fields["query"]), given, prefix)
    lists = lists_in(source)
    ranked = {
        trail: best for trail, rows in lists.items() if (best := _query_paths(table_of(source, rows[:_SURVEYED])))
    }
    if len(ranked) > 1 and len(lists[()]) == 1:
        # The one object around all the cases may have an `input` of its own.
        ranked.pop((), None)
    if not ranked:
        proposal = Proposal(longest_list(source), given, prefix)
        proposal.ask("which field holds the query? Give", {"query": ("FIELD",)})
        return proposal

    def likeness(trail: Trail) -> tuple[int, ...]:
        table = table_of(source, lists[trail][:_SURVEYED])
        has_gold = len(ranked) > 1 and _candidates_in(table, _may_be_gold(table, table.columns), None)
        return (
            max(ranked[trail].values()) > 1,
            bool(has_gold),
            max(ranked[trail].values()),
            -len(trail),
            len(lists[trail]),
        )

    trail = max(ranked, key=likeness)
    paths = tuple(ranked[trail])
    if not set(Table(source, paths).trails) <= ranked.keys():
        paths = tuple(from_outside(path, trail) for path in paths)
    proposal = Proposal(Table(source, paths), given.filled({"query": paths}), prefix)
    if _overlap(proposal.table.columns_at(paths)):
        proposal.ask("which field holds the query? Give one of", {"query": paths})
    return proposal


class _Candidate(NamedTuple):
    """A column, and our field that it would be. `confidence` is 3 for a known name, and 2 for expected_docs."""

    column: Column
    ours: str
    confidence: int


def _traits_of(column: Column, in_sheet: bool) -> set[str]:
    """A column's traits: what its name says besides its noun, and what most of its values look like."""
    values = [str(name) for text in column.texts for name in items_in(text, "doc", in_sheet) if name]
    values = [name for name in values if not names.NO_GOLD.fullmatch(key_of(name[:30]))]
    length = median(map(word_count, column.texts or [""]))
    words = names.words_of(column.path)
    are_grades = _mostly(lambda text: grade_in(text, {}) in range(5) or re.fullmatch(r"\d\.\d+", text), values)
    # With words left out, a text is not the passage's.
    has_gaps = _mostly(re.compile(r".{1,200}?\S ?(\.\.\.|…) ?\w.{0,200}").fullmatch, column.texts)
    are_parts = _mostly(re.compile(r".*\S(#|::)\S+").fullmatch, values)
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
        "files": _mostly(is_file, values),
        "pages": any(map(looks_like_pages, values)) and not names.has(column.path, names.RANGE),
        "parts": are_parts,
        "codes": are_parts or _mostly(re.compile(r"\S*(\w[_#:/-]+\w|[^\W\d]\d)\S*|.*\S_\d+").fullmatch, values),
        "numbered": _mostly(re.compile(r"\d").search, values),
        "unnumbered": not any(map(looks_like_pages, values)),
        "words": length == 1 and not are_grades,
        "names": length <= 4,
        "titles": length <= 12,
        "phrases": length >= (4 if names.noun_of(column.path) in TEXT else 2) and not has_gaps,
        "sentences": _mostly(lambda text: is_sentence(text) or is_wordy(text), column.texts) and not has_gaps,
        "passages": length >= 20,
    }
    return {trait for trait, applies in traits.items() if applies}


def _mostly(test: Callable[[str], object], texts: Sequence[str]) -> bool:
    """Whether four in five of the texts pass the test, and there are some."""
    return sum(bool(test(text)) for text in texts) >= 0.8 * len(texts) > 0


def _may_be_gold(table: Table, unused: Sequence[Column]) -> list[Column]:
    """The columns less flags, counts, and what a system found or must not find. Our own form is one column."""
    columns = [each for each in unused if not names.is_retrieved(each.path)]
    columns = [each for each in columns if not each.has_only_flags and not names.is_count(each.path)]
    columns = [each for each in columns if not names.has(each.path, names.AGAINST) and not rule_like(each.key)]
    for ours in table.columns_at(table.named(GOLD_KEYS)):
        inner = [each for each in columns if each.key.startswith(f"{ours.key}.")]
        if (inner or not ours.rows) and all(each.key.split(".")[1] in ENTRY_KEYS for each in inner):
            columns = [ours, *(each for each in columns if each is not ours and each not in inner)]
    # Of all that is around every case alike, only the name of the one document can be a part of the gold.
    return [each for each in columns if not each.is_shared or (len(each.texts) == 1 and is_file(each.texts[0]))]


def _candidates_in(table: Table, columns: Sequence[Column], in_corpus: ShareInCorpus | None) -> list[_Candidate]:
    """The columns that may be gold. Where a corpus has the values of some, it decides what they are."""
    named = [each for column in columns for each in _by_name(table, column)]
    if table.source.is_sheet and len(named) == 1 and named[0].column.key in names.RESULT_COLUMNS:
        named = [named[0]._replace(ours="gold")]
    if in_corpus is None:
        return named
    by_column = {each.column: each for each in named}
    found = [each for column in columns for each in _by_corpus(table, column, by_column.get(column), in_corpus)]
    # Labels that have gone stale are still the gold: no other field takes their place for being in the corpus.
    highest = max((each.confidence for each in found), default=0)
    confirmed = {each.column for each in found}
    kept = [
        each for each in named if each.ours == "page" or (each.confidence >= highest and each.column not in confirmed)
    ]
    return found + [each for each in kept if each.ours != "quote" or not found]


def _by_name(table: Table, column: Column) -> Iterator[_Candidate]:
    in_sheet = table.source.is_sheet
    traits = _traits_of(column, in_sheet)
    if column.key in (names.ID_COLUMNS if in_sheet else GOLD_KEYS):
        has_chunks = any(names.noun_of(each.path) in PASSAGE and names.has(each.path, JUDGED) for each in table.columns)
        if column.key == "relevant_doc_ids" and (has_chunks or ("files" in traits and not in_sheet)):
            yield _Candidate(column, "doc", 2)
        elif "sentences" not in traits or "files" in traits:
            yield _Candidate(column, "gold", 3)
    elif column.key == "reference_contexts" or (in_sheet and column.key in ("doc", "quote")):
        yield _Candidate(column, "doc" if column.key == "doc" else "quote", 3)
    elif column.key == "context" and table.named(["expected_output"]) and "names" not in traits:
        # That is DeepEval's gold.
        yield _Candidate(column, "quote", 1)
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
            yield _Candidate(column, ours, 0 if is_vague else 1 + is_sure)


def _by_corpus(
    table: Table, column: Column, named: _Candidate | None, in_corpus: ShareInCorpus
) -> Iterator[_Candidate]:
    is_other = names.is_case_id(column.path) or names.has(column.path, frozenset({"answer", "output"}))
    if named.ours == "page" if named else is_other:
        return
    for ours in NAMING:
        kind = "quote" if ours == "quote" else "doc"
        items = (item for text in column.texts for item in items_in(text, kind, table.source.is_sheet) if item)
        texts = list(dict.fromkeys(map(str, items)))[:LOOKED_UP]
        # A corpus with numbers for ids has any small number, and any corpus has some word.
        may_be_chance = _mostly(lambda text: word_count(text) < 4 if ours == "quote" else text.isdecimal(), texts)  # noqa: B023
        is_named_so = named is not None and (named.ours == "quote") == (ours == "quote")
        if texts and (is_named_so or not may_be_chance) and in_corpus(ours, texts) >= IN_CORPUS:
            yield _Candidate(
                column, ours, max(named.confidence if named else 0, 1 + names.has(column.path, SHOULD_FIND))
            )
            return


def _choose(table: Table, candidates: Sequence[_Candidate], has_doc: bool) -> FieldMap:
    """The gold's part of a map: ids before quotes, and those before documents, unless the later is more confident."""
    ids, docs, quotes, pages = (_most_confident(table, candidates, ours) for ours in LOCATING)
    if docs and quotes:
        is_placed = docs[0].column.has_one_a_row or docs[0].column.lists == quotes[0].column.lists != ()
        if docs[0].confidence + (not is_placed) > quotes[0].confidence:
            quotes = []
        elif (
            not is_placed or not docs[0].confidence or _mostly(re.compile(r"/|[A-Za-z]:\\").match, docs[0].column.texts)
        ):
            # A path on the machine where the set was made is no hit's.
            docs = []
    if docs and docs[0].column.is_shared and not pages and not quotes:
        docs = []
    chosen = docs + quotes + (pages if docs or has_doc else [])
    # Beside a document's name, a chunk's number may well be its place in that document.
    are_places = ids and docs and ids[0].confidence < 3 and _mostly(str.isdecimal, ids[0].column.texts)
    if ids and not are_places and all(ids[0].confidence >= each.confidence for each in docs + quotes):
        lists = ids[0].column.lists if all(each.column.lists == ids[0].column.lists for each in chosen) else ()
        chosen = ids if _places(docs + quotes, lists) <= _places(ids, lists) else ids + chosen
    fields = {ours: tuple(each.column.path for each in chosen if each.ours == ours) for ours in LOCATING}
    alternatives = (names.up_to_alternative(each.column.path) for each in chosen)
    fields["any"] = tuple(dict.fromkeys(filter(None, alternatives)))
    return {ours: paths for ours, paths in fields.items() if paths}


def _most_confident(table: Table, candidates: Sequence[_Candidate], ours: str) -> list[_Candidate]:
    """The best candidates of one kind, any as good that take their place in other rows, and their alternatives."""

    def rank(each: _Candidate) -> tuple[int, ...]:
        # Of several names for a document, a hit is likeliest to have the file's, then an id, a link, and a title last.
        noun, texts = names.noun_of(each.column.path), each.column.texts
        are_links = _mostly(lambda text: "://" in text, texts)
        likeness = (
            _mostly(is_file, texts) and not are_links,
            noun in DOCUMENT and not are_links,
            are_links,
            noun == "source",
        )
        is_needed = not names.up_to_alternative(each.column.path)
        return not each.column.is_around, each.confidence, is_needed, *likeness * (ours == "doc"), not each.column.lists

    best: list[_Candidate] = []
    for each in sorted((each for each in candidates if each.ours == ours), key=rank, reverse=True):
        others = [other.column for other in best]
        is_fallback = best and rank(each)[:2] == rank(best[0])[:2] and not table.rows_with(others) & each.column.rows
        alternative = names.up_to_alternative(each.column.path)
        adds = alternative and alternative not in {names.up_to_alternative(other.path) for other in others}
        if not best or rank(each) == rank(best[0]) or is_fallback or adds:
            best.append(each)
    return best


def _places(candidates: Sequence[_Candidate], lists: tuple[str, ...]) -> set[tuple[Row, object]]:
    """Each row in which they have a value, with the item of these lists."""
    return {
        (row, found.position[: len(lists)])
        for each in candidates
        for row in each.column.rows
        for found in each.column.at(row)
        if found.value not in (None, "", [])
    }


def _query_paths(table: Table) -> dict[str, int]:
    """The paths whose names are most like the query's, with their ranks, if most of the records have one."""
    best: dict[Column, int] = {}
    for column in sorted((each for each in table.columns if not each.lists), key=_query_rank, reverse=True):
        rank = _query_rank(column)
        is_fallback = rank > 1 and not _overlap([column, *best])
        if rank and (not best or rank == max(best.values()) or is_fallback):
            best[column] = rank
    is_usual = len(table.rows_with(list(best))) * 2 >= len(table.rows)
    return {column.path: rank for column, rank in best.items() if is_usual}


def _query_rank(column: Column) -> int:
    words = set(names.words_of(names.last_name(column.path)))
    if column.is_keyed or all(text.isdecimal() or flag_in(text) is not None for text in column.texts):
        return 0
    if column.key in QUERY_KEYS[:-1]:
        return 10 - QUERY_KEYS.index(column.key)
    if names.has(column.path, names.QUERY) and words <= names.QUERY | names.BESIDE_QUERY:
        return 2 if "prompt" in words else 4
    if words == {"input"}:
        return 3
    return int(_mostly(lambda text: text.rstrip().endswith(("?", "\uff1f", "\u061f")), column.texts))


def _overlap(columns: Sequence[Column]) -> bool:
    """Whether some row has a value in two of them."""
    return sum(len(each.rows) for each in columns) > len({row for each in columns for row in each.rows})


def _propose_grade(proposal: Proposal) -> None:
    """Propose the field with a grade's name that is beside the gold and contains only grades."""
    found = []
    for column in proposal.unused:
        name = names.last_name(column.path)
        is_beside = any(column.lists[: len(each.lists)] == each.lists and not each.is_keyed for each in proposal.gold)
        grades = {grade_in(text, proposal.case_map.grades) for text in column.texts}
        is_usual = name in (*names.GRADE_COLUMNS, "gain") or (
            name in ("label", "score", "relevance_score") and 0 in grades
        )
        if is_usual and is_beside and not column.is_around and None not in grades:
            found.append(column.path)
    if len(found) == 1:
        proposal.add({"grade": tuple(found)})


def _propose_flags(proposal: Proposal) -> None:
    """Propose the fields that withdraw a case, and those that say of cases without gold that they have no answer."""
    if withdrawing := tuple(column.path for column in proposal.unused if marks_withdrawn(column)):
        proposal.add({"skip": withdrawing})
    if not proposal.gold or proposal.case_map.fields.keys() & {"answerable", "unanswerable"}:
        return
    with_gold = proposal.table.rows_with(proposal.gold)
    without_gold = set(proposal.table.rows) - with_gold
    marks = {each: _rows_without_answer(each) for each in proposal.unused if not each.is_shared}

    def rank(column: Column) -> tuple[int, ...]:
        ours, rows = marks[column]
        return rows.isdisjoint(with_gold), len(rows), column.key == ours, not names.is_case_id(column.path)

    fields: dict[str, tuple[str, ...]] = {}
    for column in sorted(marks, key=rank, reverse=True):
        ours, rows = marks[column]
        if rows & without_gold and rows & with_gold:
            text = f"{column.path!r} says that some queries have no answer, and some of those have gold; give one of"
            proposal.ask(text, {ours: (column.path,), IGNORE: (column.path,)})
        elif rows & without_gold:
            fields[ours] = (*fields.get(ours, ()), column.path)
        without_gold -= rows
    proposal.add(fields)


def _rows_without_answer(column: Column) -> tuple[str, set[Row]]:
    """Our field that the column would be, and the rows that it would mark."""
    name = names.last_name(column.path)
    if column.has_several and column.key != "tags":
        return "unanswerable", set()
    if names.ANSWERABLE.fullmatch(name) and all(flag_in(text) is not None for text in column.texts):
        return "answerable", {row for row in column.rows if False in map(flag_in, column.texts_at(row))}
    says_so = flag_in if names.says_no_answer(name) else names.says_no_answer
    return "unanswerable", {row for row in column.rows if any(map(says_so, column.texts_at(row)))}


def _propose_id(proposal: Proposal) -> None:
    """Propose an id that has one query. Where a query has several rows, one such as qid will do if they differ."""
    table = proposal.table
    queries = table.columns_at([*proposal.case_map.paths(["query"]), *proposal.case_map.passed])
    columns = [each for each in proposal.unused if names.is_case_id(each.path) and not each.is_around]
    is_merged = has_a_row_for_each_judgment(table, proposal.case_map) and not proposal.case_map.passed
    is_of_query = {each: is_merged and names.has(each.path, names.QUERY | {"qid"}) for each in columns}
    for column in sorted(columns, key=lambda each: (not is_of_query[each], each.key not in ("id", "_id"))):
        pairs = {(repr(column.texts_at(row)), repr([each.texts_at(row) for each in queries])) for row in column.rows}
        fits = is_of_query[column] or len({id for id, _ in pairs}) == len(pairs)
        if fits and column.has_one_a_row and not numbers_judgments(table, proposal.case_map, column.path):
            proposal.add({"id": (column.path,)})
    if table.named(("id", "_id")):
        proposal.add({"id": ()})


def _set_aside(proposal: Proposal) -> None:
    """Leave out fields that only look like our rules: another's scope or group, or what an answer must not say."""
    known = (*QUERY_KEYS, *names.GOLD_COLUMNS)
    is_our_file = all(key_of(path) in known for path in proposal.case_map.paths(("query", *NAMING)))
    for column in proposal.unused:
        name = column.key.partition(".")[0]
        is_own = not column.is_around and name == column.key
        rule = None if column.is_around or column.key in RULE_KEYS else rule_like(column.key)
        is_of_answers = names.noun_of(column.path) == "include" and not any(map(is_file, column.texts))
        if name in ("scope", "group", "origin", "tags"):
            means_ours = is_our_file if name in ("scope", "group") else _are_markers(proposal.table, column)
            proposal.add({} if is_own and means_ours else {name: ()})
        elif rule in ("origin", "tags", "group") or (rule and is_of_answers):
            proposal.add({IGNORE: (column.path,)})
        elif column.key in names.GRADE_COLUMNS and proposal.case_map.fields.get("grade") == ():
            # A run of the imported suite would ask about it again.
            proposal.add({IGNORE: (column.path,)})


def _are_markers(table: Table, column: Column) -> bool:
    try:
        for text in column.texts:
            for item in items_in(text, column.key, table.source.is_sheet):
                marker_name(str(item), "")
    except InputError:
        return False
    return True


def _propose_gold(proposal: Proposal, in_corpus: ShareInCorpus | None) -> None:
    table = proposal.table
    columns = _may_be_gold(table, proposal.unused)
    candidates = _candidates_in(table, columns, in_corpus)
    fields = _choose(table, candidates, has_doc=bool(proposal.case_map.fields.get("doc")))
    proposal.add(fields or _what_is_graded(proposal, columns))
    for ours in LOCATING:
        needed = tuple(path for path in fields.get(ours, ()) if not names.up_to_alternative(path))
        if _overlap(table.columns_at(needed)) and proposal.case_map.fields[ours] == fields[ours]:
            are_in_one_entry = all(each.lists for each in table.columns_at(needed))
            proposal.ask(f"which is the gold? Give one {'of' if are_in_one_entry else 'or all of'}", {ours: needed})
    if proposal.gold:
        return
    kinds = f"{proposal.prefix}field gold=FIELD for ids of passages, doc=FIELD for documents, or quote=FIELD for text"
    text = f"which field holds the gold? Give {kinds}. If there are only answers, rag-cases label finds their gold"
    if pages := [each.column.path for each in candidates if each.ours == "page"]:
        flag = field_flag(proposal.prefix, "page", pages[0])
        text = f"which field holds the gold? Give {kinds}. Pages take {flag} with a doc, or with doc==NAME for just one"
    proposal.questions.append(Question(text))


def _what_is_graded(proposal: Proposal, columns: Sequence[Column]) -> FieldMap:
    """The gold beside a grade, which is the one other field that tells the rows of a query apart."""
    questions = Questions(proposal.table, proposal.case_map, "")
    differing = [each for each in columns if questions.differs(each) and not _is_number(each)]
    if len(differing) != 1 or not proposal.case_map.fields.get("grade"):
        return {}
    traits = _traits_of(differing[0], proposal.table.source.is_sheet)
    return {"quote" if "sentences" in traits else "gold" if "id" in traits else "doc": (differing[0].path,)}


def _is_number(column: Column) -> bool:
    is_numeric = all(re.fullmatch(r"-?[\d.e-]+", text) for text in column.texts)
    return (is_numeric and "id" not in names.words_of(column.path)) or names.is_case_id(column.path)


def _ask_about_gold(proposal: Proposal) -> None:
    """Ask about gold that few records have, that is passed over for something coarser, or that a system found."""
    table, gold = proposal.table, proposal.gold
    paths = first_few(repr(each.path) for each in gold)
    fields = {ours: each for ours, each in proposal.case_map.fields.items() if ours in LOCATING}
    flags = table.columns_at(proposal.case_map.paths(("answerable", "unanswerable")))
    answerable = set(table.rows).difference(*(_rows_without_answer(each)[1] for each in flags))
    is_known = all(each.key in names.GOLD_COLUMNS for each in gold)
    if len(table.rows_with(gold)) * 2 < len(answerable) and not is_known:
        share = f"{len(table.rows_with(gold)):,} of {len(answerable):,}"
        proposal.ask(f"only {share} records have {paths}; if that is the gold, give", fields)
    is_marked = any(names.has(each.path, SHOULD_FIND) for each in gold)
    for column in _may_be_gold(table, proposal.unused):
        noun = names.noun_of(column.path)
        traits = _traits_of(column, table.source.is_sheet)
        is_finer = noun in PASSAGE and "sentences" not in traits and not proposal.case_map.paths(("gold", "quote"))
        is_likelier = noun in DOCUMENT | SOURCE and "names" in traits and not is_marked
        if "expected" in traits and (is_finer or is_likelier) and not _mostly(str.isdecimal, column.texts):
            choices = dict.fromkeys((*NAMING, IGNORE), (column.path,))
            proposal.ask(f"the gold may be {column.path!r}, and not {paths}; give one of", choices)
    # A log of what a system found has sources too, and a suite that is made of it can only pass.
    if not proposal.case_map.fields.get("grade") and not any(names.has(each.path, names.RIGHT) for each in gold):
        own = [each for each in proposal.unused if not each.is_around and not names.is_count(each.path)]
        signs = [each.path for each in own if each.lists == gold[0].lists and names.noun_of(each.path) in names.RANK]
        signs = [path for path in signs if not names.has(names.last_name(path), names.RIGHT - JUDGED)]
        answers = [
            each.path for each in own if names.noun_of(each.path) in ("answer", "response", "truth", "reference")
        ]
        right = [path for path in answers if names.has(path, SHOULD_FIND)]
        if right and gold[0].has_several and not gold[0].key.startswith("reference_context"):
            signs += [path for path in answers if path not in right]
        if signs:
            text = f"{paths} may be what a system found, as {signs[0]!r} is beside it; if it is the gold, give"
            proposal.ask(text, fields)

"""A stored TREC run.

Its columns cannot contain spaces, so an id may have been escaped. The tag of a run's lines says how, and the ids are
read back accordingly.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ..core.cases import Case
from ..core.corpus import Corpus
from ..core.errors import InputError
from ..core.hits import Response
from ..core.wording import first_few
from ..gold.matching import Judged, judge_ids
from ..readers.trec import ESCAPED_TAG, PLAIN_TAG, VERBATIM_TAG, read_escaped, read_spaced, token, unescaped
from ..readers.trec_runs import Ranking, read_run
from .cache import ResponseCache
from .hit_reading import to_hits
from .responses import response_of
from .stored import StoredSystem, is_from_qrels


class TrecRun(StoredSystem):
    """A ranking for each case, found by the case's id."""

    shows_abstention = False

    def __init__(self, path: Path, cache: ResponseCache, corpus: Corpus | None = None) -> None:
        """The corpus tells which ids the columns mean, in a file that the first release wrote."""
        super().__init__(path, cache)
        self._file = read_run(path)
        self._corpus = corpus

    def response(self, case: Case, k: int) -> Response:
        """The first k hits of the case's ranking."""
        query = self._query_of(case)
        if query is None:
            how = f"which is matched by case id and holds {first_few(self._file.queries, 2)}"
            return Response(error=f"the case is absent from {self._file_name}, {how}")
        ranking = self._ranking(case, query, k + 1)
        try:
            return response_of(to_hits(list(zip(ranking.ids, ranking.scores, strict=True)), k), k)
        except InputError as error:
            return Response(error=str(error))

    def judged(self, case: Case, k: int) -> Judged | None:
        """The judgments alone, at a small part of the cost; None where only a whole response will do."""
        gold_ids = [entry.id for entry in case.gold if entry.id]
        query = self._query_of(case)
        if query is None or len(gold_ids) < len(case.gold):
            return None
        if not case.ignores_own_id:
            ids = self._places(case, query, k, gold_ids)
        else:
            ids = self._places(case, query, k + 1, [*gold_ids, case.id])
            ids = ids and [id for id in ids if id != case.id][:k]
        return None if ids is None else judge_ids(case.gold, ids)

    def has_own_id(self, case: Case, k: int) -> bool:
        """Whether one of the case's first k hits has the case's id."""
        query = self._query_of(case)
        return query is not None and case.id in (self._places(case, query, k, [case.id]) or ())

    def _places(self, case: Case, query: str, depth: int, wanted: Sequence[str]) -> list[str] | None:
        """The first ids, of which any but the `wanted` may be left empty. None if the scores are not numbers."""
        if self._columns_are_ids(case, query) and (ids := self._file.queries[query].places(depth, wanted)):
            return ids
        ranking = self._ranking(case, query, depth)
        if math.isnan(ranking.scores[0]):
            return None
        return ranking.ids

    def _ranking(self, case: Case, query: str, depth: int) -> Ranking:
        """The first hits, with their ids as the retriever gave them."""
        columns, scores = self._file.queries[query].top(depth)
        return Ranking(self._ids(case, query, columns), scores)

    def _query_of(self, case: Case) -> str | None:
        if is_from_qrels(case) and case.id in self._file.queries:
            return case.id
        if case.id in self._stated_queries:
            return self._stated_queries[case.id]
        for query in (case.id, token(case.id)):
            if query in self._file.queries and self._tag(query) not in (ESCAPED_TAG, VERBATIM_TAG):
                return query
        return None

    @cached_property
    def _stated_queries(self) -> dict[str, str]:
        """The column of each case whose tag leaves no doubt of its id."""
        queries = {}
        for query in self._file.queries:
            if query in self._file.exceptions:
                case_id, _ = self._file.exceptions[query]
                queries[case_id] = query
            elif self._tag(query) == ESCAPED_TAG:
                queries[unescaped(query)] = query
            elif self._tag(query) == VERBATIM_TAG:
                queries[query] = query
        return queries

    def _tag(self, query: str) -> str:
        return self._file.queries[query].tag

    def _columns_are_ids(self, case: Case, query: str) -> bool:
        tag = self._tag(query)
        if tag == VERBATIM_TAG:
            return True
        if any(token(name) != name for name in _names_in(case)):
            return False
        # Qrels have columns too, and trec_eval compares the two as they are.
        return is_from_qrels(case) or tag not in (ESCAPED_TAG, PLAIN_TAG)

    def _ids(self, case: Case, query: str, columns: list[str]) -> list[str]:
        if self._columns_are_ids(case, query):
            return columns
        tag = self._tag(query)
        names = _names_in(case)
        names_by_column = {token(name): name for name in names if token(name) != name}
        if tag == ESCAPED_TAG:
            _, stated = self._file.exceptions.get(query, ("", {}))
            if not stated:
                return read_spaced(columns) or [read_escaped(column) for column in columns]
            return [stated.get(column) or read_escaped(column) for column in columns]
        if tag == PLAIN_TAG:
            return self._guessed_ids(columns, {name: name for name in names} | names_by_column)
        # Another program's column is its id, unless the case names an id that no column can contain.
        return [column if column in names else names_by_column.get(column, column) for column in columns]

    def _guessed_ids(self, columns: list[str], named: dict[str, str]) -> list[str]:
        """The first release wrote a%20b for that id and for "a b". It is the one that the case or the corpus knows."""
        together = "".join(columns)
        if "%" not in together and "~repeat" not in together:
            return columns
        if self._corpus is None and "%" not in "".join(named.values()):
            spaced = read_spaced(columns)
            if spaced:
                return spaced
        ids = []
        earlier: dict[str, str] = {}
        for rank, column in enumerate(columns, 1):
            id = named.get(column) or self._passage_ids.get(column)
            if id is None:
                id = earlier.get(column.removesuffix(f"~repeat{rank}")) or _unescaped_around_name(column, named)
            earlier[column] = id
            ids.append(id)
        return ids

    @cached_property
    def _passage_ids(self) -> dict[str, str]:
        """The corpus's ids by their columns."""
        ids: dict[str, str] = {}
        for passage in self._corpus or ():
            column = token(passage.id)
            if column != passage.id or column not in ids:
                ids[column] = passage.id
        return ids


def _names_in(case: Case) -> list[str]:
    names = list(case.forbidden)
    for entry in case.gold:
        for leaf in entry.leaves():
            name = leaf.id or leaf.doc
            if name:
                names.append(name)
    return names


def _unescaped_around_name(column: str, named: dict[str, str]) -> str:
    """The id of a column that may contain a name of the case, as a path or a chunk's id contains its document's."""
    if "%" not in column:
        return column
    for part, name in named.items():
        if "%" in name and part in column:
            before, _, after = column.partition(part)
            return unescaped(before) + name + unescaped(f"/{after}")[1:]
    return unescaped(column)

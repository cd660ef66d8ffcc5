"""A JSONL run: a line for each query, with its `id` or its `query`, and its `hits` as a retriever returns them.

It may be a run that we wrote, another program's, or a log of production. A log has other queries too, repeats, and ids
of its own. So a line is only looked at if a case leads to it, and one that might be another search's is not scored.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..core.cases import Case
from ..core.errors import AmbiguousError, FormatError, InputError, MissingError, Problems, StoredFileError
from ..core.hits import Request, Response
from ..core.redaction import MASKS
from ..core.wording import clip
from ..readers.decoding import read_text
from ..readers.field_paths import NO_PATHS, FieldPaths
from ..readers.paths import is_empty, values_at
from ..readers.records import RUN_FORMAT, RUN_MARK, json_records
from ..readers.values import as_id, as_text, key_of
from .cache import ResponseCache
from .failures import TRACES, check_succeeded
from .responses import read_response
from .stored import StoredSystem, is_from_qrels

_FORM = '{"id": ..., "query": ..., "hits": [...]}'
_OUR_KEYS = ("id", "query", "hits", *TRACES)


class _Line(NamedTuple):
    number: int
    id: str | None
    query: str | None
    # All its other fields.
    reply: dict[str, Any]


class JsonlRun(StoredSystem):
    """A ranking for each case, found by the case's id, or else by its query."""

    def __init__(self, path: Path, cache: ResponseCache, cases: Sequence[Case], paths: FieldPaths) -> None:
        super().__init__(path, cache)
        self._paths = paths
        # The searches that the cases make with each query. They differ in their scope or their passed fields.
        self._requests: dict[str, set[Request]] = defaultdict(set)
        for case in cases:
            self._requests[_comparable(case.query)].add(case.request)
        ids = {case.id for case in cases}
        self._by_id: dict[str, list[_Line]] = defaultdict(list)
        self._by_query: dict[str, list[_Line]] = defaultdict(list)
        for line in _read_lines(path, self._file_name):
            if line.id is not None and line.id in ids:
                self._by_id[line.id].append(line)
            if line.query is not None and line.query in self._requests:
                self._by_query[line.query].append(line)

    def response(self, case: Case, k: int) -> Response:
        """The first k hits of the case's line. If it has several, they must agree."""
        try:
            first, *others = self._lines_of(case)
        except InputError as error:
            return Response(error=str(error))
        response = self._read(first, k)
        for line in others:
            other = self._read(line, k)
            if response.error or other.error:
                return response if response.error else other
            if [hit.id for hit in other.hits] != [hit.id for hit in response.hits]:
                lines = f"lines {first.number} and {line.number} of {self._file_name}"
                return Response(error=f"{lines} are both the case's, and have other hits; keep one")
        return response

    def _lines_of(self, case: Case) -> list[_Line]:
        query = _comparable(case.query)
        with_its_id = self._by_id.get(case.id, [])
        lines = [line for line in with_its_id if is_from_qrels(case) or _may_be_for(line, query)]
        if lines:
            return lines
        if query in self._by_query and len(self._requests[query]) > 1:
            problem = f"{self._file_name} has the case's query, which other cases ask with another scope or fields"
            raise AmbiguousError(f"{problem}; give each line its case's id")
        if query in self._by_query:
            return self._by_query[query]
        if with_its_id:
            line = with_its_id[0]
            problem = f"{self._file_name}:{line.number} has the case's id, and another query: {clip(str(line.query))!r}"
            raise MissingError(f"{problem}; make the run again or, if the line is the case's, remove its query")
        raise MissingError(f"the case is absent from {self._file_name}, where no line has its id or its query")

    def _read(self, line: _Line, k: int) -> Response:
        reply = line.reply
        # The map is for the retriever's replies, and we have written the hits under our own names.
        paths = NO_PATHS if RUN_MARK in reply else self._paths
        try:
            if RUN_MARK in reply and reply.get("error"):
                raise StoredFileError(f"the search had failed: {reply['error']}")
            if "hits" in reply and not (paths.get("list") and any(values_at(reply, paths["list"]))):
                # A log has any further fields, such as a time or a user. Only signs of a failure matter among them.
                check_succeeded([{key: reply[key] for key in reply if key not in _OUR_KEYS}], paths, is_strict=False)
                reply = {key: reply[key] for key in reply if key in _OUR_KEYS}
            response = read_response(reply, k, paths)
        except InputError as error:
            response = Response(error=str(error))
        return Response(error=f"{self._file_name}:{line.number}: {response.error}") if response.error else response


def _read_lines(path: Path, name: str) -> Iterator[_Line]:
    """The lines that have an id or a query. A log has others too."""
    problems = Problems()
    has_a_search = False
    for number, record in json_records(read_text(path), name, problems):
        try:
            line = _line(number, record)
        except InputError as error:
            problems.add(f"{name}:{number}", error)
            continue
        if line.id or line.query:
            has_a_search = True
            yield line
    problems.raise_any()
    if not has_a_search:
        remedy = "if this is a report, write its run with rag-cases report --out FILE.jsonl"
        raise MissingError(f"{name}: no line has an id or a query; each line of a run reads {_FORM}; {remedy}")


def _line(number: int, record: Any) -> _Line:
    if not isinstance(record, Mapping):
        raise FormatError(f"this is no object; each line of a run reads {_FORM}")
    reply = {key_of(key) if key_of(key) in _OUR_KEYS else key: value for key, value in record.items()}
    if len(reply) < len(record):
        raise AmbiguousError("a field is given twice, in two spellings; keep one")
    if reply.get(RUN_MARK, RUN_FORMAT) != RUN_FORMAT:
        raise StoredFileError(f"the run has the format {json.dumps(reply[RUN_MARK])}; upgrade pytest-ragcheck")
    id, query = reply.pop("id", None), reply.pop("query", None)
    return _Line(
        number,
        None if is_empty(id) else as_id(id, "id"),
        None if is_empty(query) else _comparable(as_text(query, "query")),
        reply,
    )


def _may_be_for(line: _Line, query: str) -> bool:
    """Whether the line has no other query than this. In one that we wrote, a mask stands for any text."""
    if line.query is None or line.query.casefold() == query.casefold():
        return True
    return RUN_MARK in line.reply and bool(re.fullmatch(".+".join(map(re.escape, MASKS.split(line.query))), query))


def _comparable(query: str) -> str:
    return " ".join(unicodedata.normalize("NFC", query).split())

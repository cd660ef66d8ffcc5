"""Other people's test sets as cases: a BEIR folder, TREC topics, or one file of any shape."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, Problems, at
from ..files import display_path
from ..model.cases import Case
from ..model.corpus import Corpus
from ..text.wording import first_few
from .beir import read_folder, read_judgments
from .case_files import NO_MAP
from .case_inputs import check_passed
from .cases import QUERY_KEYS, check_unique, parse_cases
from .in_memory import corpus_from
from .judged_topics import judged_topics
from .mapping import names
from .mapping.asking import cases_by_proposal, lists_read
from .mapping.field_map import LITERAL, NAMING, OURS, CaseMap
from .mapping.proposal import Proposal
from .mapping.questions import ShareInCorpus, unused_columns
from .records import Records
from .sources import read_source
from .topics import read_topics

_OF_TEXT = names.QUOTE | names.TEXT | names.PASSAGE
_MEANINGS = {
    "gold": "  (ids of passages)",
    "doc": "  (names of documents)",
    "quote": "  (text of the passages)",
    "any": "  (any one of these will do)",
}


@dataclass(frozen=True)
class Imported:
    """Another tool's test set: the name of its format, its cases, and its corpus if it has one."""

    kind: str
    cases: list[Case]
    # A file that can be used where it lies, or passages to be written out.
    corpus: Path | Corpus | None = None
    # The map by which a file was read, and the lines that tell it.
    case_map: CaseMap = NO_MAP
    account: Sequence[str] = ()


def import_judged(source: Path, qrels: Path | None = None, split: str = "test") -> Imported:
    """The test set in a BEIR or MTEB folder, or in topics with their `qrels`."""
    if source.is_dir():
        folder = read_folder(source, split, qrels)
        return Imported(folder.kind, _cases_in(folder.records, source), folder.corpus)
    assert qrels is not None
    return Imported(
        "TREC", _cases_in(judged_topics(read_topics(source), read_judgments([qrels]), source, qrels), source)
    )


def _cases_in(records: Records, path: Path) -> list[Case]:
    problems = Problems()
    return _unique(parse_cases(records, path, problems), path, problems)


def _unique(cases: list[Case], path: Path, problems: Problems) -> list[Case]:
    check_unique(cases, problems)
    problems.raise_any()
    if not cases:
        raise InputError(f"{display_path(path)}: there are no cases to import")
    return cases


def import_file(
    path: Path,
    given: CaseMap = NO_MAP,
    in_corpus: ShareInCorpus | None = None,
    command: str = "rag-cases import FILE --out DIR",
) -> Imported:
    """The test set in one file, by the `given` map and what is proposed for the rest. `command` is for a message."""
    problems = Problems()
    source = read_source(path, given.fields.get("query", QUERY_KEYS), problems)
    problems.raise_any()
    if not source.records:
        raise InputError(f"{source.name}: there are no cases to import")
    proposal, cases = cases_by_proposal(source, given, in_corpus, command)
    check_passed(_unique(cases, path, problems), given.passed)
    with at(source.name):
        corpus = corpus_from([{"id": id, "text": text} for id, text in source.texts.items()]) if source.texts else None
    return Imported(source.kind, cases, corpus, proposal.case_map, list(_account(proposal, cases)))


def _account(proposal: Proposal, cases: Sequence[Case]) -> Iterator[str]:
    """What was read as what, and what was not read."""
    table, case_map = proposal.table, proposal.case_map
    yield f"read {table.source.name}, under {lists_read(table)}:" if lists_read(table) else f"read {table.source.name}:"
    for ours in OURS:
        if paths := [path.removeprefix(LITERAL) for path in case_map.fields.get(ours, ())]:
            yield f"  {ours:<6} <- {', '.join(paths)}{_MEANINGS.get(ours, '')}"
    if unread := {ours: paths for ours, paths in case_map.fields.items() if not paths and table.named([ours])}:
        yield f"not read as ours: {', '.join(unread)}; a run of this file needs {CaseMap(unread).as_flags('--rag-')}"
    # A file does not show whether its owner wants all of a list, or one.
    gold = table.columns_at(case_map.paths(("page", *NAMING)))
    if not case_map.paths(("any", "grade")) and any(len(case.gold) > 1 for case in cases) and not gold[0].is_keyed:
        path = gold[0].lists[0].rpartition("/")[0] if gold[0].lists else gold[0].path
        flag = CaseMap({"any": (path,)}).as_flags("--")
        yield f"where a case has several, recall counts each; if any one will do, add {flag}"
    unused = unused_columns(table, case_map, but_ignored=False)
    for column in unused if not case_map.paths(("gold", "quote")) else ():
        if (
            names.noun_of(column.path) in _OF_TEXT
            and not column.texts[0].isdecimal()
            and not names.has(column.path, frozenset({"answer", "id", "not", "message"}))
        ):
            flags = CaseMap({"quote": (column.path,)} | {"doc": case_map.fields.get("doc", ())}).as_flags("--")
            yield f"any passage of the document will do; if it must contain {column.path}, give {flags}"
    for is_around, where in ((False, "and kept in case.meta"), (True, "from around the cases")):
        if paths := [column.path for column in unused if column.is_around == is_around]:
            yield f"not used, {where}: {first_few(paths, 30)}"

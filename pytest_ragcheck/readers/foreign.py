"""Other people's test sets as cases. What a file does not say under our names is worked out, and told."""

import shlex
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, InputWarning, Problems, at
from ..files import display_path
from ..model.cases import RULE_KEYS, Case
from ..model.corpus import Corpus
from .beir import read_folder, read_judgments
from .cases import GOLD_KEYS, QUERY_KEYS, check_unique, parse_cases
from .gold import ENTRY_KEYS
from .judged_topics import judged_topics
from .llama_index import llama_index_records
from .mapping import advice
from .mapping.by_name import Sureness
from .mapping.candidates import ShareInCorpus, candidates_in
from .mapping.field_map import NAMING, FieldMap, paths_in
from .mapping.guess import Guess
from .mapping.looks import is_file
from .mapping.mapped import MappedFile, own_records
from .mapping.shape import Shape, cannot_read, guess_fields, lists_read, warn_of_other_lists
from .mapping.survey import Column
from .misreading import GRADE_COLUMNS, PAGE_COLUMNS, is_sentence, warn_of_misreading
from .samples import SAMPLE_KEYS, Records, sample_records
from .sheet_gold import GOLD_COLUMNS, ID_COLUMNS, RESULT_COLUMNS
from .sheets import sheet_records
from .sources import read_source
from .topics import read_topics
from .values import key_of

_ID_KEYS = (*ID_COLUMNS, *RESULT_COLUMNS)
_OUR_NAMES = {
    "query": QUERY_KEYS,
    "id": ("id", "_id"),
    "gold": _ID_KEYS,
    "doc": ("doc",),
    "quote": ("quote", "reference_contexts"),
    "page": PAGE_COLUMNS,
    "grade": GRADE_COLUMNS,
}


@dataclass(frozen=True)
class Imported:
    """Another tool's test set: the name of its format, its cases, and its corpus if it has one."""

    kind: str
    cases: list[Case]
    # A file that can be used where it lies, or passages to be written out.
    corpus: Path | Corpus | None = None
    # Which of a file's fields were read as what, and which were not.
    choices: Sequence[str] = ()


@dataclass(frozen=True)
class Hints:
    """What tells how a file's fields are meant. `command` is the one that reads it, for a message."""

    fields: FieldMap | None = None
    in_corpus: ShareInCorpus | None = None
    command: str = "rag-cases import FILE --out DIR"


def import_cases(source: Path, qrels: Path | None = None, split: str = "test", hints: Hints | None = None) -> Imported:
    """The test set in a BEIR or MTEB folder, in topics with their `qrels`, or in one file of any kind."""
    hints = hints or Hints()
    if not source.is_dir() and not qrels:
        return _import_file(source, hints)
    if hints.fields:
        raise InputError("--field is for one file of cases, and topics with qrels have no fields to choose; drop it")
    if source.is_dir():
        folder = read_folder(source, split, qrels)
        return Imported(folder.kind, _cases_in(folder.records, source, Problems()), folder.corpus)
    assert qrels is not None
    records = judged_topics(read_topics(source), read_judgments([qrels]), source, qrels)
    return Imported("TREC", _cases_in(records, source, Problems()))


def _cases_in(records: Records, path: Path, problems: Problems) -> list[Case]:
    cases = parse_cases(records, path, problems)
    check_unique(cases, problems)
    problems.raise_any()
    if not cases:
        raise InputError(f"{display_path(path)}: there are no cases to import")
    return cases


def _import_file(path: Path, hints: Hints) -> Imported:
    given = hints.fields or {}
    problems = Problems()
    source = read_source(path, given.get("query", QUERY_KEYS), problems)
    if not source.records:
        return Imported(source.kind, _cases_in([], path, problems))
    _, first = source.records[0]
    if len(source.records) == 1 and isinstance(first, dict) and "relevant_docs" in first and "queries" in first:
        with at(source.name):
            records, corpus = llama_index_records(first)
        return Imported("LlamaIndex", _cases_in(records, path, problems), corpus)

    shape, guess = guess_fields(source, given, hints.in_corpus)
    as_named = Shape(source)
    if not given and _is_read_by_name(as_named, guess, hints.in_corpus):
        warn_of_other_lists(as_named)
        return _import_by_name(as_named, problems)
    problems.raise_any()
    if guess.doubt:
        raise cannot_read(shape, guess, f"cannot tell {guess.doubt}", {hints.command: "--field"})
    records = MappedFile(source, shape.rows, guess.fields).records(problems)
    cases = _cases_in(records, path, problems)
    warn_of_other_lists(shape)
    _warn_of_unused_gold(shape, guess.fields)
    return Imported(source.kind, cases, choices=_choices(shape, guess.fields))


def _is_read_by_name(shape: Shape, guess: Guess, in_corpus: ShareInCorpus | None) -> bool:
    """Whether the file has our names, or those of Ragas, and means by them what we do."""
    keys = shape.named((*GOLD_KEYS, *SAMPLE_KEYS))
    if shape.source.is_sheet:
        keys = shape.named((*GOLD_COLUMNS, *RESULT_COLUMNS))
    if not keys or not shape.named(QUERY_KEYS) or shape.has_judges:
        return False
    if guess.doubt:
        return not _has_entries_of_its_own(shape, keys)
    gold_paths = paths_in(guess.fields, NAMING)
    values = [column for column in shape.columns if column.path in keys]
    if set(keys).isdisjoint(gold_paths) and _are_answers(values):
        return False
    if _has_entries_of_its_own(shape, keys) or guess.fields.keys() & {"answerable", "unanswerable"}:
        return False
    if shape.named(RESULT_COLUMNS) == keys:
        # Beside a field that says what should be found, a doc_id only says where the question came from.
        return set(gold_paths) <= set(keys) and not _differs_by_corpus(shape, guess, keys, in_corpus)
    if any(key_of(key) in ("gold", *SAMPLE_KEYS) for key in keys) or not set(keys).issubset(gold_paths):
        return not _differs_by_corpus(shape, guess, keys, in_corpus)
    are_files = key_of(keys[0]) == "relevant_doc_ids" and all(is_file(str(value)) for value in values[0].values)
    lacks_gold = len({row for column in values for row in column.by_row}) < len(shape.rows)
    if are_files or (lacks_gold and not shape.named(("unanswerable", *GRADE_COLUMNS))):
        return False
    return not _differs_by_corpus(shape, guess, keys, in_corpus)


def _are_answers(columns: Sequence[Column]) -> bool:
    """Whether a field named gold holds sentences."""
    texts = [str(value) for column in columns if key_of(column.path) == "gold" for value in column.values]
    return sum(map(is_sentence, texts)) > len(texts) / 2


def _has_entries_of_its_own(shape: Shape, keys: Sequence[str]) -> bool:
    """Whether its gold is objects with other fields than ours."""
    for column in shape.columns:
        outer, _, inner = column.path.partition(".")
        if outer in keys and inner and column.list_path and key_of(inner.partition(".")[0]) not in ENTRY_KEYS:
            return True
    return False


def _differs_by_corpus(shape: Shape, guess: Guess, keys: Sequence[str], in_corpus: ShareInCorpus | None) -> bool:
    """Whether the corpus lacks what would be read as ids, and has what was worked out."""
    if in_corpus is None:
        return False
    ids = [column for column in shape.columns if column.path in keys and key_of(column.path) in _ID_KEYS]
    if not ids or ids[0].path in guess.fields.get("gold", ()) or not ids[0].by_row:
        return False
    return in_corpus("gold", [str(value) for value in ids[0].values]) == 0


def _import_by_name(shape: Shape, problems: Problems) -> Imported:
    source = shape.source
    records: Records = own_records(shape.rows)
    if source.is_sheet:
        records = sheet_records(source.records, source.name, problems)
    cases = _cases_in(sample_records(records, source.name, problems), source.path, problems)
    warn_of_misreading(cases, source.is_sheet)
    kept = {name for case in cases for name in case.meta}
    fields = {}
    for ours, keys in _OUR_NAMES.items():
        filled = [name for name in shape.named(keys) if name not in kept and any(row.find(name) for row in shape.rows)]
        if filled and (source.is_sheet or ours not in ("page", "grade")):
            fields[ours] = tuple(filled)
    kind = source.kind
    if shape.rows[0].trail == ("examples",) and shape.named(SAMPLE_KEYS):
        kind = "LlamaIndex"
    return Imported(kind, cases, choices=_choices(shape, fields))


def _choices(shape: Shape, fields: FieldMap) -> list[str]:
    """The lines that say what was read as what."""
    taken = paths_in(fields)
    set_aside = advice.set_aside(fields)
    for ours in ("id", *RULE_KEYS):
        if ours not in fields:
            fields = {**fields, ours: tuple(name for name in shape.named([ours]) if name not in taken)}
    where = f"read {shape.source.name}"
    if lists_read(shape):
        where += f", under {lists_read(shape)}"
    lines = [f"{where}:", *advice.choices(fields), *set_aside, *advice.several_needed(shape.columns, fields)]
    return lines + advice.left_unused(advice.unused(shape.columns, fields))


def _warn_of_unused_gold(shape: Shape, fields: FieldMap) -> None:
    """Name each field that says that it should be found, where no gold of its kind was read."""
    for candidate in candidates_in(advice.unused(shape.columns, fields), shape.source.is_sheet, None):
        is_page = candidate.ours == "page" and not fields.get("gold")
        # A document alone is met more easily than its owner may have meant.
        is_quote = candidate.ours == "quote" and not fields.get("gold")
        if candidate.ours in fields or not (is_page or is_quote or candidate.sureness is Sureness.SURE):
            continue
        flag = shlex.quote(f"{candidate.ours}={candidate.column.path}")
        remedy = f"to use it, name the gold yourself, with --field {flag}"
        if candidate.ours == "page" and not fields.get("doc"):
            remedy += " and a doc"
        found = f"{shape.source.name}: {candidate.column.path!r} may be gold too, and is not used"
        warnings.warn(f"{found}; {remedy}", InputWarning, stacklevel=1)

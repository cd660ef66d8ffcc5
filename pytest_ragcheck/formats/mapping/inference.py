"""Working out the map of a file's fields from their names and values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from ...errors import InputError
from ...model.cohorts import marker_name
from ...text.wording import first_few
from ..cells import cell_grade, looks_like_grade
from ..misreading import GRADE_COLUMNS, may_be_grade
from ..values import key_of
from . import names
from .candidates import Candidate, ShareInCorpus, Sureness, candidates_in, texts_of
from .field_map import NAMING, FieldMap, paths_in
from .looks import flag_in, says_no_answer
from .paths import is_under
from .survey import Column

_ANSWERABLE = re.compile(r"(is_)?answerable|has_answer|should_answer|(is_)?in_(scope|corpus|domain|kb)")


@dataclass
class Guess:
    """A map of fields. It may be used only if there is no `doubt`, which says what could not be told."""

    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)
    doubt: str = ""


def infer(columns: Sequence[Column], given: FieldMap, in_sheet: bool, in_corpus: ShareInCorpus | None) -> Guess:
    """The given map, which names the query, with all that it leaves open."""
    guess = Guess(dict(given))
    taken = paths_in(given)
    free = [column for column in columns if not any(is_under(column.path, path) for path in taken)]
    if not paths_in(given, NAMING):
        _choose_gold(guess, candidates_in(free, in_sheet, in_corpus))
    gold = [column for column in columns if _is_mapped(column, guess.fields, (*NAMING, "page"))]
    if "grade" not in given and gold:
        _choose_grade(guess, free, gold, columns)
    without_answer = _choose_flag(guess, free, gold)
    if not paths_in(given, NAMING) and not guess.doubt:
        _doubt_if_rare(guess, gold, columns, without_answer)
    _choose_id(guess, free, columns)
    _set_aside_rules(guess, free, in_sheet)
    return guess


def _is_mapped(column: Column, fields: FieldMap, ours: Sequence[str]) -> bool:
    """Also where the path was written from outside the record."""
    return any(is_under(column.path, path) or path.endswith(f".{column.path}") for path in paths_in(fields, ours))


def _choose_gold(guess: Guess, candidates: Sequence[Candidate]) -> None:
    best = {ours: _best(candidates, ours) for ours in (*NAMING, "page")}
    ids, docs, quotes, pages = best.values()
    if "page" in guess.fields:
        pages = []
    if ids and ids[0].sureness is Sureness.VAGUE and (docs or quotes or pages):
        ids = []
    if docs and docs[0].column.is_around and len(set(docs[0].column.values)) == 1 and not (pages or quotes):
        docs = []
    chosen = _combined(ids, docs, quotes)
    has_doc = "doc" in guess.fields or any(each.ours == "doc" for each in chosen)
    if has_doc:
        chosen += pages
    if not chosen and not (has_doc and "page" in guess.fields):
        guess.doubt = "which field holds the gold"
        chosen = _suggested(candidates, pages)
        if pages and not any(each.ours == "doc" for each in chosen):
            guess.doubt = f"of which document the pages in {pages[0].column.path} are"
            guess.fields["doc"] = ("=NAME",)
    for ours in (*NAMING, "page"):
        of_kind = [each for each in chosen if each.ours == ours]
        needed = [each.column for each in of_kind if not each.is_alternative]
        if not guess.doubt and any(one.meets(other) for one, other in combinations(needed, 2)):
            guess.doubt = f"whether the gold is {' or '.join(each.path for each in needed)}, or all of these"
        if of_kind:
            guess.fields[ours] = tuple(each.column.path for each in of_kind)
    alternatives = [_alternatives_path(each.column.path) for each in chosen if each.is_alternative]
    if alternatives and "any" not in guess.fields:
        guess.fields["any"] = tuple(dict.fromkeys(alternatives))


def _doubt_if_rare(guess: Guess, gold: Sequence[Column], columns: Sequence[Column], without_answer: int) -> None:
    """A field that most cases lack is hardly their gold."""
    asked = {row for column in columns if _is_mapped(column, guess.fields, ["query"]) for row in column.by_row}
    labelled = {row for column in gold for row in column.by_row}
    if len(labelled) < (len(asked) - without_answer) / 2:
        paths = first_few(column.path for column in gold)
        guess.doubt = f"whether the gold is {paths}, as only {len(labelled):,} of {len(asked):,} records have it"


def _best(candidates: Sequence[Candidate], ours: str) -> list[Candidate]:
    """The surest of this kind, with their alternatives, and any that stand in for them in other rows."""
    of_kind = [each for each in candidates if each.ours == ours and each.sureness > Sureness.PERHAPS]
    own = [each for each in of_kind if not each.column.is_around]
    ranked = sorted(own or of_kind, key=_rank, reverse=True)
    best: list[Candidate] = []
    for each in ranked:
        is_elsewhere = not any(each.column.meets(other.column) for other in best)
        is_as_sure = bool(best) and each.sureness == best[0].sureness
        if not best or _rank(each) == _rank(best[0]) or (is_as_sure and is_elsewhere) or each.is_alternative:
            best.append(each)
    return best


def _rank(candidate: Candidate) -> tuple[int, bool, bool]:
    """Of two names for a document, a retriever's hit is likelier to have the file's than the title or the link."""
    head = names.head_of(candidate.column.path)
    is_indirect = head in ("title", "url", "uri", "link")
    return candidate.sureness, not candidate.is_alternative, not is_indirect


def _combined(ids: list[Candidate], docs: list[Candidate], quotes: list[Candidate]) -> list[Candidate]:
    """Ids before quotes, and those before documents, unless the later is the surer or has rows to itself."""
    if quotes and docs:
        if _sureness(docs) > _sureness(quotes) or not _go_together(docs, quotes):
            if _sureness(docs) >= _sureness(quotes):
                quotes = []
            else:
                docs = []
        elif all(re.match(r"/|[A-Za-z]:\\", str(value)) for value in docs[0].column.values):
            # A path on the machine where the set was made is no hit's.
            docs = []
    others = docs + quotes
    # Beside a document's name, a chunk's number may well be its place in that document.
    are_places = docs and all(str(value).isdecimal() for each in ids for value in each.column.values)
    if are_places or _sureness(ids) < _sureness(others):
        return others
    if _rows(others) <= _rows(ids):
        return ids
    return ids + others


def _go_together(docs: Sequence[Candidate], quotes: Sequence[Candidate]) -> bool:
    """Whether it is known which document each quote is of."""
    lists = {each.column.list_path for each in quotes}
    for each in docs:
        if not each.column.has_one_a_row and not (each.column.list_path and each.column.list_path in lists):
            return False
    return True


def _sureness(candidates: Sequence[Candidate]) -> int:
    return max((each.sureness for each in candidates), default=-1)


def _rows(candidates: Sequence[Candidate]) -> set[int]:
    return {row for each in candidates for row in each.column.by_row}


def _suggested(candidates: Sequence[Candidate], pages: list[Candidate]) -> list[Candidate]:
    """What the command in the message would try."""
    doubtful = [each for each in candidates if each.ours != "page" and not each.column.is_around]
    if pages:
        return [each for each in doubtful if each.ours == "doc"][:1] + pages
    marked = [each for each in doubtful if not names.SHOULD_FIND.isdisjoint(names.words_of(each.column.path))]
    return sorted(marked or doubtful, key=lambda each: len(each.column.by_row), reverse=True)[:1]


def _alternatives_path(path: str) -> str:
    """The path as far as the name that says so."""
    parts = path.split(".")
    end = next(index for index, part in enumerate(parts) if not names.ALTERNATIVE.isdisjoint(names.words_of(part)))
    return ".".join(parts[: end + 1])


def grade_columns(free: Sequence[Column], gold: Sequence[Column]) -> list[Column]:
    """The columns that stand beside the gold, and that look like its grades."""
    found = []
    for column in free:
        beside = [each for each in gold if is_under(column.list_path or ".", each.list_path or ".")]
        if column.is_around or not column.by_row or not beside or column in gold or column.is_graded:
            continue
        if key_of(column.name) == "gain" or all(may_be_grade(column.name, value) for value in column.values):
            found.append(column)
    return found


def _choose_grade(guess: Guess, free: Sequence[Column], gold: Sequence[Column], columns: Sequence[Column]) -> None:
    """Words such as high and low grade nothing. But where one is 0 or "irrelevant", they cannot be passed over."""
    chosen = []
    for column in grade_columns(free, gold):
        grades = [_grade_or_none(value) for value in column.values]
        is_named = key_of(column.name) in (*GRADE_COLUMNS, "gain") or bool(column.list_path)
        if 0 in grades or (is_named and None not in grades):
            chosen.append(column.path)
    if not chosen:
        chosen = [column.path for column in judges(free, columns, guess.fields)]
        if chosen and not guess.doubt:
            guess.doubt = f"whether {first_few(chosen)} holds the grades"
    elif len(chosen) > 1 and not guess.doubt:
        guess.doubt = f"whether the grade is {' or '.join(chosen)}"
    if chosen:
        guess.fields["grade"] = (chosen[0],)


def judges(free: Sequence[Column], columns: Sequence[Column], fields: FieldMap) -> list[Column]:
    """Columns of small numbers, some 0, that differ between the rows of one query: Quepid names each after a judge."""
    queries = [column for column in columns if _is_mapped(column, fields, ["query"])]
    found = []
    for column in free:
        texts = [str(value) for value in column.values]
        if not queries or column.list_path or not texts or not all(map(looks_like_grade, texts)):
            continue
        grades = set(map(_grade_or_none, texts))
        if 0 not in grades or not grades <= set(range(5)) or _is_mapped(column, fields, [*NAMING, "page"]):
            continue
        asked = {str(queries[0].by_row.get(row)) for row in column.by_row}
        pairs = {(str(queries[0].by_row.get(row)), str(values)) for row, values in column.by_row.items()}
        if len(pairs) > len(asked) and column.name and not names.is_case_id(column.path):
            found.append(column)
    return found


def _grade_or_none(value: object) -> int | None:
    try:
        return cell_grade(str(value), "")
    except InputError:
        return None


def _choose_flag(guess: Guess, free: Sequence[Column], gold: Sequence[Column]) -> int:
    """Find a field that says which queries have no answer, and count those. None of them may have gold."""
    with_gold = {row for column in gold for row in column.by_row if not column.is_around}
    flags = []
    for column in free:
        if column.list_path or not column.by_row or (column.is_list and key_of(column.name) != "tags"):
            continue
        ours, rows = _rows_without_answer(column)
        if rows and with_gold.isdisjoint(rows):
            flags.append((len(rows), isinstance(column.values[0], bool), ours, column.path))
    if not flags:
        return 0
    most, _, ours, path = max(flags, key=lambda flag: flag[:2])
    if key_of(path) != "unanswerable" and not guess.fields.keys() & {"answerable", "unanswerable"}:
        guess.fields[ours] = (path,)
    return most


def _rows_without_answer(column: Column) -> tuple[str, list[int]]:
    """Our field that the column would be, and the rows that it would mark."""
    if any(flag_in(value) is None for value in column.values):
        return "unanswerable", [row for row, values in column.by_row.items() if any(map(says_no_answer, values))]
    if _ANSWERABLE.fullmatch(key_of(column.name)):
        return "answerable", [row for row, values in column.by_row.items() if not flag_in(values[0])]
    if says_no_answer(column.name):
        return "unanswerable", [row for row, values in column.by_row.items() if flag_in(values[0])]
    return "unanswerable", []


def _choose_id(guess: Guess, free: Sequence[Column], columns: Sequence[Column]) -> None:
    """An id stands for one query, and a query on several rows has one id."""
    queries = [column for column in columns if _is_mapped(column, guess.fields, ["query"])]
    if "id" in guess.fields or not queries:
        return
    named = [column for column in free if names.is_case_id(column.path) and not column.is_around and column.by_row]
    for column in sorted(named, key=lambda column: names.words_of(column.path) != ["id"]):
        is_ours = names.words_of(column.path) == ["id"]
        pairs = {(str(values), str(queries[0].by_row.get(row))) for row, values in column.by_row.items()}
        ids = {id for id, _ in pairs}
        numbers_judgments = "grade" in guess.fields and len({query for _, query in pairs}) < len(ids)
        if len(ids) == len(pairs) and column.has_one_a_row and not numbers_judgments:
            if not is_ours:
                guess.fields["id"] = (column.path,)
            return
        if is_ours:
            guess.fields["id"] = ()


def _set_aside_rules(guess: Guess, free: Sequence[Column], in_sheet: bool) -> None:
    """In another's file, a scope or a group is mostly a category, and tags need not be names of markers."""
    for column in free:
        ours = key_of(column.path.partition(".")[0])
        if ours in guess.fields or column.is_around or not column.by_row:
            continue
        if ours in ("scope", "group") or (
            ours in ("origin", "tags") and ("." in column.path or not _are_markers(texts_of(column, ours, in_sheet)))
        ):
            guess.fields[ours] = ()


def _are_markers(texts: Sequence[str]) -> bool:
    try:
        for text in texts:
            marker_name(text, "")
    except InputError:
        return False
    return True

"""Choosing the fields that hold a case's id and rules, and setting aside those that only have our names."""

import re
from collections.abc import Sequence

from ...errors import InputError
from ...model.cohorts import marker_name
from ..values import key_of
from . import names
from .candidates import texts_of
from .guess import Guess, is_mapped
from .looks import flag_in, says_no_answer
from .survey import Column

_NO_ANSWER_AT_ALL = re.compile(r"\A(is_)?(un|not_)?answerable\Z|\A(is_)?impossible\Z|\A(has|no)_answer\Z")
_ANSWERABLE = re.compile(r"(is_)?answerable|has_answer|should_answer|(is_)?in_(scope|corpus|domain|kb)")


def choose_flag(guess: Guess, free: Sequence[Column], gold: Sequence[Column]) -> int:
    """Find a field that says which queries have no answer, and count those."""
    with_gold = {row for column in gold for row in column.by_row if not column.is_around}
    flags = []
    for column in free:
        if column.list_path or not column.by_row or (column.is_list and key_of(column.name) != "tags"):
            continue
        ours, rows = _rows_without_answer(column)
        if rows and (with_gold.isdisjoint(rows) or _says_it_outright(column)):
            flags.append((ours, column, rows))
    if not flags:
        return 0
    ours, column, rows = max(flags, key=lambda flag: (len(flag[2]), not names.is_case_id(flag[1].path)))
    if key_of(column.path) != "unanswerable" and not guess.fields.keys() & {"answerable", "unanswerable"}:
        guess.fields[ours] = (column.path,)
        if not with_gold.isdisjoint(rows) and not guess.doubt:
            guess.doubt = f"whether what {column.path} marks has no answer, as it has gold (if not, give {ours}=)"
    return len(rows)


def _says_it_outright(column: Column) -> bool:
    """A query that is negative, or is to be refused, may well have a passage that says why."""
    marks = [value for value in column.values if says_no_answer(value)] or [column.name]
    return all(_NO_ANSWER_AT_ALL.search(key_of(mark)) for mark in marks)


def _rows_without_answer(column: Column) -> tuple[str, list[int]]:
    """Our field that the column would be, and the rows that it would mark."""
    if any(flag_in(value) is None for value in column.values):
        return "unanswerable", [row for row, values in column.by_row.items() if any(map(says_no_answer, values))]
    if _ANSWERABLE.fullmatch(key_of(column.name)):
        return "answerable", [row for row, values in column.by_row.items() if not flag_in(values[0])]
    if says_no_answer(column.name):
        return "unanswerable", [row for row, values in column.by_row.items() if flag_in(values[0])]
    return "unanswerable", []


def choose_id(guess: Guess, free: Sequence[Column], columns: Sequence[Column]) -> None:
    """An id stands for one query, and a query on several rows has one id."""
    queries = [column for column in columns if is_mapped(column, guess.fields, ["query"])]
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


def set_aside_rules(guess: Guess, free: Sequence[Column], in_sheet: bool) -> None:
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

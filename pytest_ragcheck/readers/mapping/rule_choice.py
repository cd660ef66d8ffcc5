"""Choosing the fields that hold a case's id and rules, and setting aside those that only have our names."""

import re
from collections.abc import Sequence

from ...errors import InputError
from ...model.cohorts import marker_name
from ..cases import GOLD_KEYS, QUERY_KEYS
from ..values import key_of
from . import names
from .candidates import texts_of
from .field_map import NAMING, FieldMap, paths_in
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
    for _, own, own_rows in flags:
        # A field of our name stands, unless the other says all that it does and more.
        if key_of(own.path) == "unanswerable" and not set(own_rows) < set(rows):
            return len(own_rows)
    if not guess.fields.keys() & {"answerable", "unanswerable"}:
        guess.fields[ours] = (column.path,)
        if not with_gold.isdisjoint(rows):
            guess.ask(f"whether what {column.path} marks has no answer, as it has gold (if not, give {ours}=)")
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


def choose_id(guess: Guess, free: Sequence[Column], columns: Sequence[Column], in_sheet: bool) -> None:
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
        elif in_sheet and len(ids) < len(pairs) and names.is_query_id(column.path):
            # A slip in the text of one row would otherwise split its case in two.
            guess.fields["id"] = (column.path,)
            remedy = "make them the same; if it is no id, give id="
            guess.ask(f"whether {column.path} is the id, as rows with the same one differ in their query ({remedy})")
            return


def set_aside_rules(guess: Guess, free: Sequence[Column], in_sheet: bool) -> None:
    """In another's file, a scope or a group is mostly a category, and tags need not be names of markers."""
    for column in free:
        ours = key_of(column.path.partition(".")[0])
        if ours in guess.fields or column.is_around or not column.by_row:
            continue
        means_ours = True
        if ours in ("scope", "group"):
            means_ours = _has_our_names(guess.fields)
        elif ours in ("origin", "tags"):
            means_ours = "." not in column.path and _are_markers(texts_of(column, ours, in_sheet))
        if not means_ours:
            guess.fields[ours] = ()


def _has_our_names(fields: FieldMap) -> bool:
    gold = paths_in(fields, NAMING)
    return bool(gold) and all(key_of(path) in (*QUERY_KEYS, *GOLD_KEYS) for path in (*fields["query"], *gold))


def _are_markers(texts: Sequence[str]) -> bool:
    try:
        for text in texts:
            marker_name(text, "")
    except InputError:
        return False
    return True

"""Choosing the field that holds the grades."""

from collections.abc import Sequence

from ...errors import InputError
from ...text.wording import first_few
from ..cells import cell_grade, looks_like_grade
from ..misreading import GRADE_COLUMNS, may_be_grade
from ..values import key_of
from . import names
from .field_map import NAMING, FieldMap
from .guess import Guess, is_mapped
from .paths import is_under
from .survey import Column


def _grade_columns(free: Sequence[Column], gold: Sequence[Column]) -> list[Column]:
    """The columns that stand beside the gold, and that look like its grades."""
    found = []
    for column in free:
        if column.is_around or not column.by_row or column in gold or column.is_graded:
            continue
        if names.is_not_gold(column.path) or not any(_is_beside(column, each) for each in gold):
            continue
        if key_of(column.name) == "gain" or all(may_be_grade(column.name, value) for value in column.values):
            found.append(column)
    return found


def _is_beside(column: Column, gold: Column) -> bool:
    """Whether it is in the gold's own object, or in a list of judgments of one result."""
    if gold.list_path:
        return is_under(column.list_path, gold.list_path)
    return not column.list_path or (gold.has_one_a_row and key_of(column.name) in GRADE_COLUMNS)


def choose_grade(guess: Guess, free: Sequence[Column], gold: Sequence[Column], columns: Sequence[Column]) -> None:
    """Words such as high and low grade nothing. But where one is 0 or "irrelevant", they cannot be passed over."""
    chosen = []
    for column in _grade_columns(free, gold):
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
    queries = [column for column in columns if is_mapped(column, fields, ["query"])]
    found = []
    for column in free:
        texts = [str(value) for value in column.values]
        if not queries or column.list_path or not texts or not all(map(looks_like_grade, texts)):
            continue
        grades = set(map(_grade_or_none, texts))
        if 0 not in grades or not grades <= set(range(5)) or is_mapped(column, fields, [*NAMING, "page"]):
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

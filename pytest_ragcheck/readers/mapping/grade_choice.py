"""Choosing the field that holds the grades."""

from collections.abc import Sequence

from ...errors import InputError
from ...text.wording import first_few
from ..cells import cell_grade, looks_like_grade
from ..misreading import GRADE_COLUMNS, may_be_grade
from ..paths import is_under
from ..values import key_of
from . import names
from .field_map import NAMING, UNKNOWN, FieldMap
from .guess import Guess, is_mapped
from .looks import flag_in
from .survey import Column

_MOST_CLASSES = 5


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
            chosen.append(column)
    if len(chosen) > 1:
        guess.ask(f"whether the grade is {' or '.join(column.path for column in chosen)}")
    if chosen and not _may_be_of_the_case(chosen[0]):
        guess.fields["grade"] = (chosen[0].path,)
        return
    chosen = chosen or judges(free, columns, guess.fields) or _marks(free, gold, columns, guess.fields)
    if not chosen:
        return
    if _can_be_grades(chosen[0]):
        guess.fields["grade"] = (chosen[0].path,)
        guess.ask(f"whether {first_few(column.path for column in chosen)} holds the grades (if not, give grade=)")
    else:
        guess.fields["grade"] = UNKNOWN
        remedy = "if so, write it as whole numbers, with 0 for those; if not, give grade="
        guess.ask(f"whether {chosen[0].path} marks some of the gold as irrelevant ({remedy})")


def _may_be_of_the_case(column: Column) -> bool:
    """A difficulty_score or an answer_rating beside the gold grades something else."""
    words = names.words_of(column.name)
    says_relevance = not names.SHOULD_FIND.difference({"rating"}).isdisjoint(words)
    return not column.list_path and len(words) > 1 and not says_relevance


def _can_be_grades(column: Column) -> bool:
    """The yes of is_distractor would be read as relevant."""
    if column.is_graded or names.is_not_gold(column.name):
        return False
    return all(_grade_or_none(value) is not None for value in column.values)


def _marks(free: Sequence[Column], gold: Sequence[Column], columns: Sequence[Column], fields: FieldMap) -> list[Column]:
    """Whatever their names, the columns that tell a query's gold apart, by yes and no or by a word such as negative."""
    queries = [column for column in columns if is_mapped(column, fields, ["query"])]
    found = []
    for column in free:
        if not queries or column.is_around or column in gold:
            continue
        if column.is_graded:
            if not set(map(str, column.values)).isdisjoint(str(value) for each in gold for value in each.values):
                found.append(column)
        elif any(_is_in_step(column, each) for each in gold):
            by_query: dict[str, set[bool]] = {}
            for row, values in column.by_row.items():
                by_query.setdefault(str(queries[0].by_row.get(row)), set()).update(map(_says_no, values))
            if any(len(answers) > 1 for answers in by_query.values()) and _has_few_values(column):
                found.append(column)
    return found


def _is_in_step(column: Column, gold: Column) -> bool:
    """Whether it has a value for each piece of the gold."""
    if gold.list_path:
        return column.list_path == gold.list_path
    if column.list_path or key_of(column.name) == "tags":
        return False
    return all(len(values) == len(gold.by_row.get(row, values)) for row, values in column.by_row.items())


def _says_no(value: object) -> bool:
    return flag_in(value) is False or names.is_verdict_against(str(value))


def _has_few_values(column: Column) -> bool:
    """Whether it holds flags or the names of a few classes, unlike offsets, among which there may be a 0."""
    texts = set(map(str, column.values))
    if all(flag_in(text) is not None for text in texts):
        return True
    return len(texts) <= _MOST_CLASSES and any(map(names.is_verdict_against, texts))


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

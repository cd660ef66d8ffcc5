"""The cases of a file whose shape has to be looked at: a sheet, nested JSON, or anything that comes with a map."""

import shlex
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, InputWarning, Problems
from ..model.cases import RULE_KEYS, Case
from .cases import GOLD_KEYS, QUERY_KEYS, parse_cases
from .mapping.field_map import NAMING, RULES, UNKNOWN, FieldMap, paths_in
from .mapping.inference import infer
from .mapping.mapped import MappedFile, own_records
from .mapping.shape import Shape, cannot_read, guess_fields, lists_read, warn_of_other_lists
from .misreading import warn_of_misreading
from .sheets import sheet_records
from .sources import Source, read_source
from .values import key_of

Records = Iterable[tuple[int, Any]]


def cases_by_map(sources: Sequence[Source], fields: FieldMap, passed: Sequence[str], problems: Problems) -> list[Case]:
    """Each file is read by the paths of the map that it has, so that files of several shapes make one suite."""
    shapes = [_shape_of(source, fields) for source in sources]
    lacking = [shape.lacking(fields) for shape in shapes]
    for path in paths_in(fields):
        if all(path in each for each in lacking):
            raise shapes[0].no_such_field(path)
    cases = []
    for shape, absent in zip(shapes, lacking, strict=True):
        own = {}
        for ours, paths in fields.items():
            present = tuple(path for path in paths if path not in absent)
            if present or not paths:
                own[ours] = present
        if shape.has_our_names and paths_in(fields) and not paths_in(own):
            own = {}
        cases += _cases_of(shape, own, passed, problems)
    return cases


def _shape_of(source: Source, fields: FieldMap) -> Shape:
    if "query" in fields:
        shape = Shape(source, fields["query"])
        if len(shape.lacking({"query": fields["query"]})) < len(fields["query"]):
            return shape
    return Shape(source)


def cases_by_name(path: Path, passed: Sequence[str], problems: Problems) -> list[Case]:
    """The cases of a file that has our names."""
    problems_before = len(problems)
    source = read_source(path, QUERY_KEYS, problems)
    if len(problems) > problems_before and not source.records:
        return []
    return _cases_of(Shape(source), {}, passed, problems)


def _cases_of(shape: Shape, fields: FieldMap, passed: Sequence[str], problems: Problems) -> list[Case]:
    source = shape.source
    problems_before = len(problems)
    _check_rules_around(shape, fields)
    warn_of_other_lists(shape)
    if len({row.trail for row in shape.rows}) > 1:
        remedy = "for one of them alone, write the query's path from outside with --rag-field"
        warnings.warn(f"{source.name}: read the cases under {lists_read(shape)}; {remedy}", InputWarning, stacklevel=1)
    if fields:
        records = _mapped(shape, shape.completed(fields), passed, problems)
    else:
        records = _as_named(shape, passed, problems)
    cases = parse_cases(records, source.path, problems, passed)
    if source.is_sheet and not fields:
        warn_of_misreading(cases, in_sheet=True)
    if not cases and len(problems) == problems_before:
        problems.add(source.name, 'there are no cases; write one a line, such as {"query": "...", "gold": ["id"]}')
    return cases


def _as_named(shape: Shape, passed: Sequence[str], problems: Problems) -> Records:
    known = (*QUERY_KEYS, *GOLD_KEYS, *RULE_KEYS, "id", "_id")
    has_other_fields = any(key_of(column.path.partition(".")[0]) not in known for column in shape.columns)
    only_unanswerable = shape.named(QUERY_KEYS) and all(row.find("unanswerable") for row in shape.rows)
    if has_other_fields and not shape.has_our_names and not only_unanswerable:
        raise _needs_a_map(shape, {})
    if not shape.source.is_sheet:
        return own_records(shape.rows)
    if shape.has_judges:
        raise _needs_a_map(shape, {}, "a column may hold grades")
    return sheet_records(shape.source.records, shape.source.name, problems, passed)


def _mapped(shape: Shape, fields: FieldMap, passed: Sequence[str], problems: Problems) -> Records:
    if "query" not in fields or not any(fields.get(ours) for ours in NAMING):
        raise _needs_a_map(shape, fields)
    _check_grades(shape, fields)
    return MappedFile(shape.source, shape.rows, fields).records(problems, passed, strict=True)


def _check_grades(shape: Shape, fields: FieldMap) -> None:
    """To pass over grades would make gold of what was judged irrelevant."""
    if "grade" in fields:
        return
    guess = infer(shape.columns, fields, shape.source.is_sheet, None)
    grade = guess.fields.get("grade")
    if grade == UNKNOWN:
        raise InputError(f"{shape.source.name}: cannot tell {guess.doubt}")
    if grade:
        remedy = f"give --rag-field {shlex.quote(f'grade={grade[0]}')}, or --rag-field grade= if it holds none"
        raise InputError(f"{shape.source.name}: {grade[0]!r} looks like the grades of the gold; {remedy}")


def _check_rules_around(shape: Shape, fields: FieldMap) -> None:
    for column in shape.columns:
        key = key_of(column.path)
        if column.is_around and key in RULE_KEYS and key not in fields:
            found = f"{shape.source.name}: the {key} that stands around the cases is not used"
            remedy = "move it into each"
            if key in RULES:
                remedy += f", or give --rag-field {key}={column.path}, or --rag-field {key}= if it means something else"
            raise InputError(f"{found}; {remedy}")


def _needs_a_map(shape: Shape, fields: FieldMap, problem: str = "") -> InputError:
    if "query" not in fields and not shape.named(QUERY_KEYS):
        problem = "there is no query under a name that is known"
    name = shlex.quote(shape.source.name)
    commands = {f"pytest --rag-cases={name}": "--rag-field", f"rag-cases import {name} --out DIR": "--field"}
    guessed, guess = guess_fields(shape.source, fields)
    problem = problem or "there is no relevant gold under a name that is known"
    # Without this, the command would be pasted as if it were sure.
    if guess.doubt and paths_in(guess.fields, NAMING):
        problem += f", and it is not clear {guess.doubt}"
    return cannot_read(guessed, guess, problem, commands)

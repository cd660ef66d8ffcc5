"""Reading a file of any shape, or else asking once about all that is unclear.

A run reads a file by the user's map and the known names. An import reads it by a proposed map.
"""

import shlex
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...core.cases import Case
from ...core.errors import AmbiguousError, InputError, InputWarning, MissingError, Problems, UnknownNameError, closest
from ...core.wording import as_lines, first_few, first_lines
from ..cases import QUERY_KEYS, check_unique
from ..cells import flag_in
from ..sources import Source
from ..values import key_of
from . import names
from .field_map import IGNORE, LITERAL, NAMING, CaseMap
from .proposal import Proposal, find_queries, propose
from .questions import Question, Questions, ShareInCorpus
from .reading import CaseReader, completed
from .table import Table, longest_list

_RUN = "--rag-"


def cases_by_map(sources: Sequence[Source], given: CaseMap, problems: Problems) -> list[Case]:
    """The cases of a run. Each file is read by the paths that it has, so a suite may have files of several shapes."""
    if not sources:
        return []
    tables = []
    for source in sources:
        table = Table(source, given.fields.get("query", QUERY_KEYS))
        tables.append(table if table.trails else Table(source, QUERY_KEYS))
    _require_paths(tables, given)
    cases = []
    for table in tables:
        own = {}
        for ours, paths in given.fields.items():
            present = tuple(path for path in paths if path.startswith(LITERAL) or table.column(path))
            if present or not paths:
                own[ours] = present
        case_map = replace(given, fields=own)
        if len(tables) > 1 and given.paths() and not case_map.paths():
            # It has our own names, and is beside files that need the map.
            case_map = CaseMap({IGNORE: given.ignored}, {}, given.passed)
        cases += _cases_of_run(table, case_map, problems)
    return cases


def cases_by_proposal(
    source: Source, given: CaseMap, in_corpus: ShareInCorpus | None, command: str
) -> tuple[Proposal, list[Case]]:
    """The map that `import` proposes, and the cases that it gives. `command` is the one to repeat, less its map."""
    proposal = find_queries(source, given, "--")
    if "query" in proposal.case_map.fields:
        _require_paths([proposal.table], given)
    proposal = propose(proposal, in_corpus)
    if proposal.questions:
        problem = "it cannot be read without an answer"
        raise AmbiguousError(_cannot_read(proposal, given, problem, {command: "--"}, in_corpus))
    problems = Problems()
    cases = _read(proposal.table, proposal.case_map, problems, strict=False)
    problems.raise_any()
    return proposal, cases


def lists_read(table: Table) -> str:
    """The paths of the lists in which the cases were found; "" unless they are inside another object."""
    return first_few((".".join(trail) for trail in table.trails if trail not in ((), ("*",))), 10)


def _cases_of_run(table: Table, given: CaseMap, problems: Problems) -> list[Case]:
    source = table.source
    if not source.records:
        remedy = 'write one a line, such as {"query": "...", "gold": ["id"]}'
        problems.add(source.name, MissingError(f"there are no cases; {remedy}"))
        return []
    case_map = completed(table, given)
    flags = table.columns_at(case_map.paths(["unanswerable"]))
    needs_gold = any(not any(flag_in(text) for each in flags for text in each.texts_at(row)) for row in table.rows)
    if not case_map.fields.get("query") or (needs_gold and not any(case_map.fields.get(ours) for ours in NAMING)):
        problems.raise_any()
        proposal = propose(find_queries(source, given, _RUN), None)
        missing = "gold" if case_map.fields.get("query") else "query"
        name = shlex.quote(source.name)
        commands = {f"pytest --rag-cases={name}": _RUN, f"rag-cases import {name} --out DIR": "--"}
        problem = f"there is no {missing} under a name that is known"
        raise MissingError(_cannot_read(proposal, given, problem, commands))
    if questions := list(Questions(table, case_map, _RUN)):
        problems.raise_any()
        raise AmbiguousError(as_lines([f"{source.name} cannot be read without an answer:", *_lines(questions)]))
    return _read(table, case_map, problems, strict=True)


def _read(table: Table, case_map: CaseMap, problems: Problems, strict: bool) -> list[Case]:
    before = len(problems)
    reader = CaseReader(table, case_map, strict)
    cases = reader.cases(problems)
    # A path from outside has chosen one list.
    for column in table.columns if table.named([key_of(path) for path in case_map.paths(["query"])]) else ():
        if column.is_around and column.lists and names.last_name(column.path) in names.QUERY:
            remedy = "to read it, name it as a query too"
            reader.notes.append(f"{column.path} may hold more cases, and is not read; {remedy}")
    if len(table.trails) > 1:
        remedy = "for one of them alone, write the query's path from outside"
        reader.notes.append(f"read the cases under {lists_read(table)}; {remedy}")
    for note in reader.notes:
        warnings.warn(f"{table.source.name}: {note}", InputWarning, stacklevel=1)
    if not cases and len(problems) == before:
        problems.add(table.source.name, MissingError("there are no cases with relevant gold"))
    return cases


def _require_paths(tables: Sequence[Table], given: CaseMap) -> None:
    """Raise an error for a path of the map, or for grades, that none of the files has."""
    if given.grades and not any(table.has_any(given.grades) for table in tables):
        problem = f"{tables[0].source.name} has none of the grades {first_few(map(repr, given.grades))}; it has:"
        raise UnknownNameError(as_lines([problem, *tables[0].listing()]))
    for path in given.paths():
        if not any(table.column(path) for table in tables):
            table = tables[0] if tables[0].trails else longest_list(tables[0].source)
            meant = closest(path, [column.path for column in table.columns])
            hint = f" (did you mean {meant!r}?)" if meant else ""
            problem = f"{table.source.name} has no field {path!r}{hint}; it has:"
            raise UnknownNameError(as_lines([problem, *table.listing()]))


def _cannot_read(
    proposal: Proposal,
    given: CaseMap,
    problem: str,
    commands: Mapping[str, str],
    in_corpus: ShareInCorpus | None = None,
) -> str:
    """One message: the file's fields, every question, and each command if there is one that reads the file."""
    prefix = next(iter(commands.values()))
    lines = [f"{proposal.table.source.name}: {problem}. Its fields are:", *proposal.table.listing()]
    answered = _answered(proposal, given, in_corpus)
    if answered is None and proposal.case_map.paths():
        lines.append(f"so far it would be read as: {proposal.case_map.as_flags(prefix)}")
    lines += _lines(proposal.questions)
    if answered is not None:
        lines.append("if the names mean what they say, this reads it:")
        lines += [f"  {command} {answered.as_flags(each)}" for command, each in commands.items()]
    return as_lines(lines)


def _lines(questions: Sequence[Question]) -> list[str]:
    return first_lines([f"- {question.text}" for question in questions], 20)


def _answered(proposal: Proposal, given: CaseMap, in_corpus: ShareInCorpus | None) -> CaseMap | None:
    """The map with the likely answer to each question, if each has one and the file has then been read by it."""
    if not all(question.answer for question in proposal.questions):
        return None
    for question in proposal.questions:
        given = given.filled(question.answer)
    tried = propose(find_queries(proposal.table.source, given, ""), in_corpus)
    problems = Problems()
    try:
        cases = [] if tried.questions else CaseReader(tried.table, tried.case_map, strict=True).cases(problems)
        check_unique(cases, problems)
        problems.raise_any()
    except InputError:
        return None
    known = completed(tried.table, CaseMap()).fields
    needed = {
        ours: paths for ours, paths in tried.case_map.fields.items() if ours in NAMING or known.get(ours) != paths
    }
    return replace(tried.case_map, fields=needed) if cases else None

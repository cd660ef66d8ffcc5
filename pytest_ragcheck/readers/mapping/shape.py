"""A file's rows and columns, and whether they have our names or need a map."""

import shlex
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...errors import InputError, InputWarning, closest
from ...text.wording import as_lines, first_few
from ..cases import GOLD_KEYS, QUERY_KEYS
from ..misreading import GRADE_COLUMNS
from ..sheet_gold import GOLD_COLUMNS, ID_COLUMNS, RESULT_COLUMNS
from ..sources import Source
from ..values import key_of
from .advice import listing
from .candidates import ShareInCorpus
from .doubts import doubt_if_lists_differ
from .field_map import NAMING, UNKNOWN, FieldMap, as_flags, paths_in
from .grade_choice import judges
from .guess import Guess
from .inference import infer
from .lookup import Lookup
from .queries import other_query_paths, query_paths
from .rows import Row, find_rows
from .survey import Column, survey

_LEGEND = "say which holds the gold (ids), the doc (doc==NAME if there is only one), its page, or a quote; such as:"


@dataclass(frozen=True)
class Shape:
    """The rows of a file that hold a query at one of these paths."""

    source: Source
    query_paths: Sequence[str] = QUERY_KEYS

    @cached_property
    def rows(self) -> list[Row]:
        """The records of its cases."""
        return find_rows(self.source.records, self.source.lines, self.query_paths)

    @cached_property
    def columns(self) -> list[Column]:
        """Their fields, with those of the objects around them."""
        return survey(self.rows)

    def named(self, keys: Sequence[str]) -> tuple[str, ...]:
        """The records' own fields that have these names, as the file spells them."""
        found = {}
        for row in self.rows:
            if isinstance(row.record, Mapping):
                found.update(dict.fromkeys(name for name in row.record if key_of(name) in keys))
        return tuple(sorted(found, key=lambda name: keys.index(key_of(name))))

    @property
    def has_our_names(self) -> bool:
        """Whether it can be read with no map."""
        gold_keys: Sequence[str] = GOLD_KEYS
        if self.source.is_sheet:
            gold_keys = (*GOLD_COLUMNS, *RESULT_COLUMNS)
        return bool(self.named(QUERY_KEYS) and self.named(gold_keys))

    @property
    def has_judges(self) -> bool:
        """Whether it lists results with their grades, in columns that have no name for a grade."""
        if self.named(GRADE_COLUMNS):
            return False
        if self.source.is_sheet and not self.named(GOLD_KEYS):
            for column in self.columns:
                if key_of(column.path) in ("label", "score") and "0" in column.values:
                    return True
        if self.named(GOLD_COLUMNS):
            return False
        fields = {"query": self.named(QUERY_KEYS), "gold": self.named(RESULT_COLUMNS)}
        return bool(judges(self.columns, self.columns, fields))

    def lacking(self, fields: FieldMap) -> list[str]:
        """The paths of the map that it does not have."""
        lookup = Lookup(self.rows, fields, self.source.is_sheet)
        return [path for path in paths_in(fields) if not lookup.has(path)]

    def completed(self, fields: FieldMap) -> dict[str, tuple[str, ...]]:
        """The map, with the fields of our own names for what it leaves open."""
        own = {"query": self.named(QUERY_KEYS)[:1]}
        is_named = any(fields.get(ours) for ours in NAMING)
        if not is_named and self.source.is_sheet:
            own["gold"] = self.named(ID_COLUMNS)[:1]
        elif not is_named:
            own["gold"] = self.named(GOLD_KEYS)
        if is_named or self.source.is_sheet:
            own |= {ours: self.named([ours]) for ours in ("doc", "quote")}
            if fields.get("doc") or own["doc"]:
                own["page"] = self.named(["page"])
        if self.source.is_sheet:
            own["grade"] = self.named(GRADE_COLUMNS[:1])
        taken = paths_in(fields)
        return {ours: paths for ours, paths in own.items() if paths and paths[0] not in taken} | dict(fields)

    def no_such_field(self, path: str) -> InputError:
        """The error for a path that the file does not have."""
        problem = f"{self.source.name} has no field {path!r}"
        meant = closest(path, [column.path for column in self.columns])
        if meant:
            problem += f" (did you mean {meant!r}?)"
        return InputError(as_lines([f"{problem}; its fields are:", *listing(self.columns)]))


def guess_fields(source: Source, given: FieldMap, in_corpus: ShareInCorpus | None = None) -> tuple[Shape, Guess]:
    """The file's shape, and the given map with all that can be worked out."""
    paths = list(given.get("query", ()))
    doubt = ""
    if not paths:
        paths, rows = query_paths(source.records, source.lines)
        if not paths:
            bare = Source(source.path, source.kind, [(row.line, row.record) for row in rows])
            return Shape(bare), Guess({**given, "query": UNKNOWN}, "which field holds the query")
        if any(sum(bool(row.find(path)) for path in paths) > 1 for row in rows):
            doubt = f"whether the query is {' or '.join(paths)}"
            paths = paths[:1]
    shape = Shape(source, paths)
    for path in shape.lacking(given):
        raise shape.no_such_field(path)
    guess = infer(shape.columns, {**given, "query": tuple(paths)}, source.is_sheet, in_corpus)
    if doubt:
        guess.doubt = doubt
    if "query" not in given:
        doubt_if_lists_differ(guess, shape.rows)
    if not guess.doubt:
        guess.fields = shape.completed(guess.fields)
    return shape, guess


def cannot_read(shape: Shape, guess: Guess, problem: str, commands: Mapping[str, str]) -> InputError:
    """One message: the problem, each field with a sample, and each command with the flag by which it takes a map."""
    fields = dict(guess.fields)
    if fields["query"] == shape.named(QUERY_KEYS)[:1]:
        del fields["query"]
    if not any(fields.get(ours) for ours in NAMING):
        fields["gold"] = UNKNOWN
    lines = [f"{shape.source.name}: {problem}; its fields are:", *listing(shape.columns)]
    lines.append(_LEGEND)
    for command, flag in commands.items():
        lines.append(f"  {command} {as_flags(fields, flag)}")
    if fields.get("gold") == UNKNOWN:
        lines.append(
            f"if it has no gold, as when it only has answers: rag-cases label {shlex.quote(shape.source.name)}"
        )
    return InputError(as_lines(lines))


def warn_of_other_lists(shape: Shape) -> None:
    """Name the lists of cases that have their query under another name, unless a path from outside chose the list."""
    read = {row.trail for row in shape.rows}
    if () in read or not read:
        return
    if any(row.own_path(path) not in (path, None) for path in shape.query_paths for row in shape.rows):
        return
    others = other_query_paths(shape.source.records, shape.source.lines, read)
    if others:
        remedy = "to read it, name it as a query too; to pass it over, write the query's path from outside"
        found = f"{shape.source.name}: {first_few(others)} may hold more cases, and is not read"
        warnings.warn(f"{found}; {remedy}", InputWarning, stacklevel=1)


def lists_read(shape: Shape) -> str:
    """Where the cases were found, if they are inside another object."""
    trails = dict.fromkeys(".".join(row.trail) for row in shape.rows if row.trail not in ((), ("*",)))
    return first_few(trails, 10)

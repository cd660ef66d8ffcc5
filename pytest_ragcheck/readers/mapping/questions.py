"""What a map leaves open. A field that could change a verdict is mapped, passed, ignored or asked about."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ...model.cases import RULE_KEYS
from ..cells import flag_in, grade_in, is_file, is_nothing, looks_like_pages
from ..paths import is_under
from ..unread_rules import rule_like
from ..values import key_of
from . import names
from .entries import items_in
from .field_map import IGNORE, NAMING, OURS, CaseMap, FieldMap, field_flag
from .reading import is_withdrawn, rows_by_query
from .table import Column, Row, Table

_MOST_WORDS = 12
_MOST_CLASSES = 5


@dataclass(frozen=True)
class Question:
    """Something that cannot be told from a file. `answer` is the likely one, where the file's own names give one."""

    text: str
    answer: FieldMap = field(default_factory=dict)


def unused_columns(table: Table, case_map: CaseMap, but_ignored: bool = True) -> list[Column]:
    """The columns with values that the map reads nothing from, and does not pass."""
    paths = [*case_map.paths(ours for ours in OURS if ours != "any"), *case_map.passed]
    paths += case_map.ignored if but_ignored else ()
    used = table.columns_at(paths)
    return [
        column
        for column in table.columns
        if not any(each.is_around == column.is_around and is_under(column.key, each.key) for each in used)
    ]


class Questions:
    """The questions about a table's unused columns, under a map that names the query. `prefix` begins each flag."""

    def __init__(self, table: Table, case_map: CaseMap, prefix: str) -> None:
        self._table = table
        self._map = case_map
        self._prefix = prefix
        self._gold = table.columns_at(case_map.paths(NAMING))
        self._rows_with_gold = table.rows_with([each for each in self._gold if not each.is_shared])
        self._has_grades = bool(case_map.fields.get("grade")) or any(each.is_keyed for each in self._gold)

    def __iter__(self) -> Iterator[Question]:
        yield from self._about_grades()
        checks = [
            self._rule,
            self._more_passages,
            self._page,
            self._no_answer,
            self._verdict,
            self._status,
            self._difference,
        ]
        for column in unused_columns(self._table, self._map):
            question = next(filter(None, (check(column) for check in checks)), None)
            if question is not None:
                yield question

    def _about_grades(self) -> Iterator[Question]:
        is_open = self._table.source.is_sheet and "grade" not in self._map.fields
        for column in self._table.columns_at(self._table.named(names.GRADE_COLUMNS)) if is_open else ():
            if not column.rows and column not in self._table.columns_at(self._map.ignored):
                yield self._ask(column, "shows that nothing is judged yet; fill it in")
        for column in self._table.columns_at(self._map.paths(["grade"])):
            if words := self._words_without_grade(column):
                yield Question(f"{column.path!r} holds the grades; give {words}, with 0 for what is not relevant")

    def _rule(self, column: Column) -> Question | None:
        """A rule under another name, or one that stands around the cases, would check nothing."""
        rule = column.key if column.key in RULE_KEYS else None if column.is_around else rule_like(column.key)
        if rule is None or self._map.fields.get(rule) == () or all(text in ("True", "False") for text in column.texts):
            return None
        is_sure = rule == "forbidden" and self._names_other_passages(column)
        text = f"looks like the rule {rule!r}, and would check nothing; give {self._flag(rule, column.path)}"
        return self._ask(column, text, {rule: (column.path,)} if is_sure else {})

    def _more_passages(self, column: Column) -> Question | None:
        if names.is_retrieved(column.path) or not self._names_other_passages(column):
            return None
        ours = "doc" if self._map.paths(["doc"]) else "gold"
        flags = [self._flag(ours, path) for path in (*self._map.paths([ours]), column.path)]
        remedy = (
            f"give {self._flag('forbidden', column.path)} if they must not be found, or {' '.join(flags)} if they must"
        )
        if column.is_keyed:
            remedy = f"give {self._flag(ours, column.path)} if it is the gold with its grades"
        return self._ask(column, f"names passages as the gold does; {remedy}")

    def _page(self, column: Column) -> Question | None:
        """Without its page, a document is met more easily than its owner meant."""
        if not names.has(column.path, names.PAGE) or names.is_count(column.path) or names.is_retrieved(column.path):
            return None
        # Our own entries may name documents, and ids may be the names of files.
        are_documents = [
            path in self._map.fields.get("doc", ())
            or self._table.column(f"{path}.doc")
            or any(map(is_file, each.texts))
            for path in self._map.paths(NAMING)
            for each in self._table.columns_at([path])
        ]
        if "page" in self._map.fields or self._map.paths(["quote"]) or not are_documents or not all(are_documents):
            return None
        if not any(map(looks_like_pages, column.texts)):
            return None
        remedy = f"if each is a page or a range such as 3-5, give {self._flag('page', column.path)} beside a doc"
        return self._ask(column, f"may hold the pages of the gold; {remedy}")

    def _no_answer(self, column: Column) -> Question | None:
        """A query that is to be refused may have a passage that says why. One that is unanswerable has none."""
        name = names.last_name(column.path)
        texts = self._beside_gold(column)
        ours = "answerable" if names.ANSWERABLE.fullmatch(name) else "unanswerable"
        if ours == "answerable":
            says_so = False in map(flag_in, texts)
        else:
            says_so = any(names.UNANSWERABLE.fullmatch(name if flag_in(text) else key_of(text)) for text in texts)
        if not says_so or self._map.fields.get(ours) == ():
            return None
        return self._ask(
            column, f"says that a query with gold has no answer; if so, give {self._flag(ours, column.path)}"
        )

    def _verdict(self, column: Column) -> Question | None:
        """Even where each query has one row, a field may say that its gold is not relevant."""
        if self._map.fields.get("grade") == () or column.is_keyed:
            return None
        name = names.last_name(column.path)
        texts = self._beside_gold(column)
        grades = {grade_in(text, self._map.grades) for text in texts}
        is_known = name in names.GRADE_COLUMNS
        says_so = (is_known and 0 in grades) or (names.says_irrelevant(name.removeprefix("is_")) and 1 in grades)
        if not self._has_grades:
            says_so |= (is_known and bool(grades - {None, 1})) or (names.noun_of(name) in names.GRADE and 0 in grades)
            says_so |= any(map(names.says_irrelevant, texts))
        if not says_so:
            return None
        return self._ask(column, f"may say which gold is relevant; if so, give {self._as_grades(column)}")

    def _beside_gold(self, column: Column) -> set[str]:
        if column.is_shared:
            return set()
        return {text for row in column.rows & self._rows_with_gold for text in column.texts_at(row)}

    def _status(self, column: Column) -> Question | None:
        if marks_withdrawn(column) and self._map.fields.get("skip") != ():
            return self._ask(column, f"withdraws some cases; to leave them out, give {self._flag('skip', column.path)}")
        if column.key == "role" and len(set(column.texts)) > 1 and "user" in column.texts:
            return self._ask(column, "shows that each message of a chat would be a case; give each case one query")
        return None

    def _difference(self, column: Column) -> Question | None:
        """Whatever its name, a field that tells a query's rows or entries apart may judge or filter them."""
        if not self.differs(column) or self._only_describes(column):
            return None
        remedy = f"if it judges them, give {self._as_grades(column)}"
        if column.path.isidentifier():
            remedy += f"; if the retriever needs it, {self._prefix}pass {column.path}"
        return self._ask(column, f"differs among the gold of one query; {remedy}")

    def differs(self, column: Column) -> bool:
        """Whether the column has several values among the rows of one query, or among the entries of one row's gold."""
        if any(len({repr(column.texts_at(row)) for row in rows}) > 1 for rows in self._repeated):
            return True
        for gold in self._gold:
            if gold.lists and column.lists[: len(gold.lists)] == gold.lists:
                if any(_differs_in_list(column, gold, row) for row in gold.found):
                    return True
            elif gold.has_several and not gold.is_keyed and _is_in_step(column, gold):
                return True
        return False

    @cached_property
    def _repeated(self) -> list[list[Row]]:
        """The rows of each query that has several. In a set of Ragas, each is a sample of its own."""
        is_ragas = any(each.key.startswith("reference_context") for each in self._gold)
        if is_ragas and not self._table.source.is_sheet:
            return []
        return [rows for rows in rows_by_query(self._table, self._map) if len(rows) > 1]

    def _only_describes(self, column: Column) -> bool:
        """Whether the name is a usual one for what cannot change a verdict, and the values do not belie that."""
        noun = names.noun_of(names.last_name(column.path))
        distinct = len(set(column.texts))
        if noun in names.RANK:
            return self._has_grades
        if names.is_case_id(names.last_name(column.path)):
            return distinct == len(column.texts)
        if noun in names.DOCUMENT | names.SOURCE | names.PAGE and self._map.paths(("gold", "quote")):
            # An id says more than its document and page do.
            return True
        are_classes = distinct <= _MOST_CLASSES and distinct * 2 <= len(column.texts)
        says_no = any(grade_in(text, {}) == 0 and not text.isdecimal() for text in column.texts)
        return (noun in names.DESCRIPTION or column.key == "page") and not are_classes and not says_no

    def _names_other_passages(self, column: Column) -> bool:
        """Whether it has names in the form of the gold's, and some that are not the gold of their own row."""
        if column.is_shared or not self._gold_forms or names.is_case_id(column.path):
            return False
        texts = self._names_in(column)
        alike = [text for text in texts if _form_of(text) in self._gold_forms]
        # Any field may hold a number.
        are_numbers = all(text.isdecimal() for text in alike)
        is_other_list = names.has(column.path, names.PAGE | names.RANK) or any(
            _is_in_step(column, each) for each in self._gold
        )
        if len(alike) * 2 <= len(texts) or (are_numbers and (is_other_list or not column.has_several)):
            return False
        for row in column.found:
            own = {name for gold in self._gold for name in self._names_in(gold, row)}
            if column.is_keyed or (own and not own.issuperset(self._names_in(column, row))):
                return True
        return False

    @cached_property
    def _gold_forms(self) -> set[str]:
        columns = self._table.columns_at(self._map.paths(("gold", "doc")))
        return {_form_of(name) for column in columns for name in self._names_in(column)}

    def _names_in(self, column: Column, row: Row | None = None) -> list[str]:
        texts = column.texts if row is None else column.texts_at(row)
        return [name for text in texts for name in items_in(text, "doc", self._table.source.is_sheet) if name]

    def _as_grades(self, column: Column) -> str:
        return f"{self._flag('grade', column.path)} {self._words_without_grade(column)}".strip()

    def _words_without_grade(self, column: Column) -> str:
        """The flags that would give a number to each word in the column."""
        words = [text for text in dict.fromkeys(column.texts) if grade_in(text, self._map.grades) is None]
        if len(words) > _MOST_WORDS or any(len(word) > 30 or re.fullmatch(r"[\d.,]+", word) for word in words):
            return ""
        return " ".join(f"{self._prefix}grade {shlex.quote(f'{word}=N')}" for word in words)

    def _flag(self, ours: str, path: str) -> str:
        return field_flag(self._prefix, ours, path)

    def _ask(self, column: Column, text: str, answer: FieldMap | None = None) -> Question:
        ignore = f"if it does not matter, {self._flag(IGNORE, column.path)}"
        return Question(f"{column.path!r} ({column.sample()}) {text}; {ignore}", answer or {})


def marks_withdrawn(column: Column) -> bool:
    """Whether the column is a status such as Langfuse's ARCHIVED, or a flag such as `disabled`, that some case has."""
    name = names.last_name(column.path).removeprefix("is_")
    if column.lists or not (name in ("status", "state") or name in names.WITHDRAWN):
        return False
    return any(is_withdrawn(text) and (name in names.WITHDRAWN) == bool(flag_in(text)) for text in column.texts)


def _form_of(name: str) -> str:
    """What names of one kind share: an extension, or all but their numbers."""
    if is_file(name):
        return "url" if "://" in name else name.rpartition(".")[2].lower() + " file"
    return re.sub(r"[0-9a-f]{8,}(-[0-9a-f]+)*|\d+", "0", name)


def _differs_in_list(column: Column, gold: Column, row: Row) -> bool:
    """An item that lacks the field differs from one that has it."""
    by_item: dict[object, list[str]] = {found.position: [] for found in gold.at(row) if not is_nothing(found.value)}
    for found in column.at(row):
        if not is_nothing(found.value):
            by_item.get(found.position[: len(gold.lists)], []).append(repr(found.value))
    return len(set(map(repr, by_item.values()))) > 1


def _is_in_step(column: Column, gold: Column) -> bool:
    """Whether the column is a list beside the gold's, with one of a few values, such as 1 and 0, for each piece."""
    if not column.has_several or key_of(column.path) == "tags":
        return False
    rows = [(column.texts_at(row), gold.texts_at(row)) for row in gold.found if column.texts_at(row)]
    if any(len(values) != len(pieces) for values, pieces in rows) or all(len(set(values)) < 2 for values, _ in rows):
        return False
    return len(set(column.texts)) <= _MOST_CLASSES

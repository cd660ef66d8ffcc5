"""What a map leaves open. A field that could change a verdict is mapped, passed, ignored or asked about."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...core.cases import RULE_KEYS
from ..cells import flag_in, form_of, grade_in, is_file, is_nothing, looks_like_pages, word_count
from ..paths import is_under
from ..values import key_of
from . import names
from .entries import items_in
from .field_map import IGNORE, LOCATING, NAMING, OURS, CaseMap, FieldMap, field_flag, rule_like
from .reading import has_a_row_for_each_judgment, is_withdrawn, rows_by_query
from .table import LIST_NAME, Column, Row, Table, from_outside

# The share of these values that a corpus has, when they are read as "gold", "doc" or "quote".
ShareInCorpus = Callable[[str, Sequence[str]], float]

IN_CORPUS = 0.6
LOOKED_UP = 50
_OF_PASSAGES = names.AGAINST | names.JUDGED | names.DOCUMENT | names.PASSAGE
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

    def __init__(self, table: Table, case_map: CaseMap, prefix: str, in_corpus: ShareInCorpus | None = None) -> None:
        self._table = table
        self._map = case_map
        self._prefix = prefix
        self._in_corpus = in_corpus
        self._gold = table.columns_at(case_map.paths(NAMING))
        self._rows_with_gold = table.rows_with([each for each in self._gold if not each.is_shared])
        self._grades = table.columns_at(case_map.paths(["grade"]))
        self._has_grades = bool(case_map.fields.get("grade")) or any(each.is_keyed for each in self._gold)

    @property
    def _is_called_right(self) -> bool:
        """Whether the gold's own name says that it is right, as expected_docs does and chunk_id does not."""
        return bool(self._gold) and all(names.has(each.path, names.SHOULD_FIND) for each in self._gold)

    def __iter__(self) -> Iterator[Question]:
        yield from self._about_mapped_fields()
        checks = (
            self._more_passages,
            self._page,
            self._no_answer,
            self._status,
            self._chat,
            self._difference,
            self._verdict,
        )
        for column in unused_columns(self._table, self._map):
            # What is around all the cases alike can be a rule, and nothing else.
            asked = (check(column) for check in (self._rule, *(() if column.is_shared else checks)))
            if question := next(filter(None, asked), None):
                yield question

    def _about_mapped_fields(self) -> Iterator[Question]:
        is_open = self._table.source.is_sheet and "grade" not in self._map.fields
        for column in self._table.columns_at(self._table.named(names.GRADE_COLUMNS)) if is_open else ():
            if not column.rows and column not in self._table.columns_at(self._map.ignored):
                yield self._ask(column, "shows that nothing is judged yet; fill it in")
        for column in self._gold:
            if column.is_shared and column.lists:
                text = f"{column.path!r} is not in the cases, so each would have all of it; give the query of its list"
                yield Question(f"{text}, or another field as the gold")
        for column in self._grades:
            if words := self._words_without_grade(column):
                yield Question(f"{column.path!r} holds the grades; give {words}, with 0 for what is not relevant")

    def _rule(self, column: Column) -> Question | None:
        """Ask about a rule under another name, or one around the cases, which would check nothing."""
        rule = column.key if column.key in RULE_KEYS else rule_like(column.key)
        if rule is None or self._map.fields.get(rule) == () or column.has_only_flags:
            return None
        is_on_hits = rule in ("forbidden", "within", "every_hit") and not column.lists
        if column.is_around and column.key != rule and not is_on_hits:
            return None
        is_sure = rule == "forbidden" and self._names_other_passages(column)
        text = f"looks like the rule {rule!r}, and would check nothing; give {self._flag(rule, column.path)}"
        return self._ask(column, text, {rule: (column.path,)} if is_sure else {})

    def _more_passages(self, column: Column) -> Question | None:
        if names.is_retrieved(column.path) or not self._names_other_passages(column):
            return None
        ours = "doc" if self._map.paths(["doc"]) else "gold"
        flags = [self._flag(ours, path) for path in (*self._map.paths([ours]), column.path)]
        remedy = f"give {self._flag('forbidden', column.path)} if they must not be found"
        remedy += f", or {' '.join(flags)} if they must"
        if column.is_keyed:
            remedy = f"give {self._flag(ours, column.path)} if it is the gold with its grades"
            remedy += f", and {self._prefix}grade WORD=N for any that are words"
        return self._ask(column, f"names passages as the gold does; {remedy}")

    def _page(self, column: Column) -> Question | None:
        """Ask about pages: without its page, a document is met more easily than its owner meant."""
        is_named = names.has(column.path, names.PAGE) or (
            column.key.endswith(".*.1") and any(map(is_file, self._gold_names))
        )
        if not is_named or names.is_count(column.path) or names.is_retrieved(column.path):
            return None
        if self._map.fields.get("page") == () or not self._is_gold_documents():
            return None
        # A page that is mapped says all, unless it is only one end of a range.
        pages = self._table.columns_at(path for path in self._map.paths(["page"]) if not names.has(path, names.RANGE))
        if column.rows <= self._table.rows_with(pages) or not any(map(looks_like_pages, column.texts)):
            return None
        flags = " ".join(self._flag("page", each.path) for each in (*pages, column))
        if names.has(column.path, names.RANGE):
            flags = "a field in which each is a page as the retriever counts them, or a range such as 3-5"
        return self._ask(column, f"may hold the pages of the gold; if so, give {flags}")

    def _is_gold_documents(self) -> bool:
        """Whether the gold is whole documents. Our own entries may name them, and ids may be the names of files."""
        ids = self._table.columns_at(self._map.paths(["gold"]))
        if not self._gold or self._map.paths(["quote"]):
            return False
        return all(self._table.column(f"{each.path}.doc") or any(map(is_file, each.texts)) for each in ids)

    def _no_answer(self, column: Column) -> Question | None:
        """Ask about a field that calls a query with gold unanswerable. One that is only to be refused may have gold."""
        name = names.last_name(column.path)
        texts = self._beside_gold(column)
        ours = "answerable" if names.ANSWERABLE.fullmatch(name) else "unanswerable"
        if ours == "answerable":
            says_so = False in map(flag_in, texts)
        else:
            says_so = any(names.UNANSWERABLE.fullmatch(name if flag_in(text) else key_of(text)) for text in texts)
        if not says_so or self._map.fields.get(ours) == ():
            return None
        text = f"says that a query with gold has no answer; if so, give {self._flag(ours, column.path)}"
        return self._ask(column, text, {ours: (column.path,)})

    def _verdict(self, column: Column) -> Question | None:
        """Ask about a field that may say that the gold is not relevant, even where each query has one row."""
        if self._map.fields.get("grade") == () or column.is_keyed:
            return None
        name = names.last_name(column.path)
        texts = self._beside_gold(column)
        grades = {grade for text in texts if (grade := grade_in(text, self._map.grades)) is not None}
        says_no = min(grades, default=1) < 1
        if name in names.GRADE_COLUMNS:
            says_so = says_no or (bool(grades - {1}) and not self._has_grades)
        elif names.says_irrelevant(name.removeprefix("is_")):
            says_so = 1 in grades
        else:
            says_so = says_no and names.has(column.path, names.GRADE) and not self._has_grades
        if not self._has_grades:
            # Beside gold that its name calls right, `negative` is a kind of question.
            is_a_kind = not column.lists and self._is_called_right
            verdicts = [text for text in texts if not is_a_kind or "relevant" in text.lower()]
            says_so |= any(map(names.says_irrelevant, verdicts)) or self._may_judge_pairs(column, texts)
            says_so |= column.path == LIST_NAME and any(names.has(text, names.AGAINST) for text in texts)
        if not says_so:
            return None
        return self._ask(column, f"may say which gold is relevant; if so, give {self._as_grades(column)}")

    def _may_judge_pairs(self, column: Column, texts: set[str]) -> bool:
        """Whether this is a list of pairs, and the field has a few values, which may be yes and no in any language."""
        if not self._are_bare_pairs or column.key in RULE_KEYS:
            return False
        if len(texts) == 2 and all(grade_in(text, {}) in (0, 1) for text in texts):
            return True
        is_category = names.noun_of(column.path) in names.CATEGORY | names.DOCUMENT
        are_words = all(word_count(text) <= 2 and not re.search(r"\d", text) for text in texts)
        return 2 <= len(texts) <= min(_MOST_CLASSES, len(column.texts) - 1) and are_words and not is_category

    @cached_property
    def _are_bare_pairs(self) -> bool:
        """Whether the file only pairs each query with a passage, and neither a name nor an answer shows it relevant."""
        answers = [each for each in self._table.columns if names.noun_of(each.path) in ("answer", "truth", "reference")]
        if self._is_called_right or any(len(set(each.texts)) > 2 for each in answers):
            return False
        # A query's own source is what it was written from.
        return all(each.has_one_a_row and (each.lists or "source" not in each.key) for each in self._gold)

    def _follows(self, column: Column) -> bool:
        """Whether the column says no more than the grade does."""
        pairs = {(repr([each.texts_at(row) for each in self._grades]), *column.texts_at(row)) for row in column.rows}
        return bool(self._grades) and len({grade for grade, *_ in pairs}) == len(pairs)

    def _beside_gold(self, column: Column) -> set[str]:
        if len(self._rows_with_gold) == len(self._table.rows):
            return set(column.texts)
        return {text for row in column.rows & self._rows_with_gold for text in column.texts_at(row)}

    def _status(self, column: Column) -> Question | None:
        if marks_withdrawn(column) and self._map.fields.get("skip") != ():
            return self._ask(column, f"withdraws some cases; to leave them out, give {self._flag('skip', column.path)}")
        return None

    def _chat(self, column: Column) -> Question | None:
        """Ask about a path to a chat's messages, which would make a case of each, the system's among them."""
        if column.key == "role" and "user" in column.texts and {"system", "assistant"} & set(column.texts):
            name = self._map.fields["query"][0].rpartition(".")[2]
            path = from_outside(f"{column.texts.index('user')}.{name}", self._table.trails[0])
            remedy = f"choose one by its number, as in {self._flag('query', path)}"
            return self._ask(column, f"shows that each message of a chat would be a case; {remedy}")
        return None

    def _difference(self, column: Column) -> Question | None:
        """Ask about a field that tells a query's rows or entries apart, which may judge or filter them."""
        if not self.differs(column) or self._only_describes(column):
            return None
        remedy = f"if it judges them, give {self._as_grades(column)}"
        if not self._gold:
            remedy = f"it may be the gold; {remedy}"
        if (outermost := column.path.partition(".")[0]).isidentifier() and not column.lists:
            remedy += f"; if the retriever needs it, {self._prefix}pass {outermost}"
        return self._ask(column, f"differs among the gold of one query; {remedy}")

    def differs(self, column: Column) -> bool:
        """Whether the column has several values among the rows of one query, or among the entries of one row's gold."""
        if column.is_shared:
            return False
        # A mark such as x differs from a blank. An answer that is written on one of the rows does not.
        blanks_count = _are_classes(column) or any(word_count(text) < 2 for text in column.texts)
        for rows in self._repeated:
            if len({repr(texts) for row in rows if (texts := column.texts_at(row)) or blanks_count}) > 1:
                return True
        for gold in self._gold:
            if gold.lists and column.lists[: len(gold.lists)] == gold.lists:
                if any(_differs_in_list(column, gold, row) for row in gold.found):
                    return True
            elif self._is_in_step(column, gold):
                return True
        return False

    def _is_in_step(self, column: Column, gold: Column) -> bool:
        """Whether the column is a list beside the gold's, with one of a few values, such as 1 and 0, for each piece."""
        if gold.is_keyed or column.key == "tags" or len(self._names_in(column)) > _MOST_CLASSES:
            return False
        rows = [(self._names_in(column, row), self._names_in(gold, row)) for row in column.rows]
        in_step = [values for values, pieces in rows if len(values) == len(pieces)]
        return len(in_step) * 2 >= len(rows) and any(len(set(values)) > 1 for values in in_step)

    @cached_property
    def _repeated(self) -> list[list[Row]]:
        """The rows of each query that has several. In a set of Ragas, each is a sample of its own."""
        is_ragas = any(each.key.startswith("reference_context") for each in self._gold)
        if is_ragas and not self._table.source.is_sheet:
            return []
        groups = [rows for rows in rows_by_query(self._table, self._map) if len(rows) > 1]
        are_merged = has_a_row_for_each_judgment(self._table, self._map) and not self._map.fields.get("id")
        if are_merged or not self._is_called_right:
            return groups
        # Two cases with one question and the same expected gold are only a repeat.
        gold = self._table.columns_at(self._map.paths(LOCATING))
        return [
            rows
            for rows in groups
            if len({repr([found.value for each in gold for found in each.at(row)]) for row in rows}) > 1
        ]

    def _only_describes(self, column: Column) -> bool:
        """Whether the name is a usual one for what cannot change a verdict, and the values do not belie that."""
        name = names.last_name(column.path)
        noun = names.noun_of(name)
        texts = column.texts
        if noun in names.GRADE and all(grade_in(text, self._map.grades) is not None for text in texts):
            return self._follows(column)
        if noun in names.RANK:
            return self._has_grades
        is_counter = len(texts) > 2 and _counts_up(texts)
        if is_counter or (names.is_case_id(name) and len(set(texts)) == len(texts)):
            return True
        if any(grade_in(text, {}) is not None and not text.isdecimal() for text in texts):
            return False
        # An id or a quote says more than its document and page do.
        is_exact = bool(self._map.paths(("gold", "quote")))
        if is_exact and (noun in names.DOCUMENT or all(map(is_file, texts)) or names.words_of(name)[:1] == ("page",)):
            return True
        # A remark may be the only judgment, unless there is a grade or the gold's name calls it right.
        is_judged = self._has_grades or self._is_called_right
        # In the entries of one list, a field can only matter as a verdict, and that has few values or is a fraction.
        is_number = any(re.fullmatch(r"0|\d*\.\d+", text) for text in texts)
        if column.lists and is_judged and len(set(texts)) > _MOST_CLASSES and not is_number:
            return True
        is_of_the_gold = any(noun == names.noun_of(each.path) for each in self._gold)
        is_usual = noun in names.DESCRIPTION or names.has(name, names.RANGE) or (noun in names.REMARK and is_judged)
        return (is_usual or is_of_the_gold) and not _are_classes(column)

    def _names_other_passages(self, column: Column) -> bool:
        """Whether it has names of the gold's kind, and some that are not the gold of their own row."""
        noun = names.noun_of(column.path)
        texts = self._names_in(column)
        is_constant = len(texts) == 1 and len(column.rows) > 1 and not column.has_several and not is_file(texts[0])
        if column.is_shared or not self._gold_names or is_constant or names.is_case_id(column.path):
            return False
        is_against = names.has(column.path, names.AGAINST)
        is_coarser = noun in names.DOCUMENT and any(names.noun_of(each.path) in names.PASSAGE for each in self._gold)
        is_in_an_entry = bool(column.lists) and any(each.lists == column.lists for each in self._gold)
        if not is_against and (noun in names.ANSWER or is_coarser or is_in_an_entry):
            return False
        # A name such as hard_negatives or also_relevant needs less likeness in the values.
        is_telling = (is_against or names.has(column.path, names.JUDGED)) and noun in _OF_PASSAGES
        if names.last_name(column.path) in names.GRADE_COLUMNS and not column.is_keyed:
            is_alike = False
        elif all(text.isdecimal() or grade_in(text, {}) is not None for text in texts):
            # Any field may contain a number.
            is_list = column.has_several and not any(self._is_in_step(column, each) for each in self._gold)
            is_shared = noun not in names.PAGE | names.RANK and not set(texts).isdisjoint(self._gold_names)
            is_alike = is_list and (is_shared or (is_telling and "0" in self._gold_forms[form_of]))
        else:
            form = _rough_form if is_telling else form_of
            alike = sum(form(text) in self._gold_forms[form] for text in texts)
            is_alike = alike * 2 > len(texts) or self._is_in_corpus(texts)
        # A query that is marked as unanswerable may still name a document.
        is_flagged = bool(self._map.paths(("answerable", "unanswerable")))
        for row in column.rows if is_alike else ():
            own = {name for gold in self._gold for name in self._names_in(gold, row)}
            if column.is_keyed or ((own or not is_flagged) and not own.issuperset(self._names_in(column, row))):
                return True
        return False

    def _is_in_corpus(self, texts: Sequence[str]) -> bool:
        """Whether the corpus has these as ids, where the gold is ids."""
        if self._in_corpus is None or not self._map.paths(["gold"]):
            return False
        return self._in_corpus("gold", texts[:LOOKED_UP]) >= IN_CORPUS

    @cached_property
    def _gold_forms(self) -> dict[object, set[object]]:
        return {form: set(map(form, self._gold_names)) for form in (form_of, _rough_form)}

    @cached_property
    def _gold_names(self) -> set[str]:
        columns = self._table.columns_at(self._map.paths(("gold", "doc")))
        return {name for column in columns for name in self._names_in(column)}

    def _names_in(self, column: Column, row: Row | None = None) -> list[str]:
        """A row's values, or the distinct ones of all rows, with the lists in cells taken apart."""
        texts = column.texts_at(row) if row else dict.fromkeys(column.texts)
        items = [name for text in texts for name in items_in(text, "doc", self._table.source.is_sheet) if name]
        return items if row else list(dict.fromkeys(items))

    def _as_grades(self, column: Column) -> str:
        return f"{self._flag('grade', column.path)} {self._words_without_grade(column)}".strip()

    def _words_without_grade(self, column: Column) -> str:
        """The flags that would give a number to each word in the column."""
        words = [text for text in self._names_in(column) if grade_in(text, self._map.grades) is None]
        if len(words) > _MOST_WORDS or any(len(word) > 30 for word in words):
            return ""
        return " ".join(f"{self._prefix}grade {shlex.quote(f'{word}=N')}" for word in words)

    def _flag(self, ours: str, path: str) -> str:
        return field_flag(self._prefix, ours, path)

    def _ask(self, column: Column, text: str, answer: FieldMap | None = None) -> Question:
        ignore = f"if it does not matter, {self._flag(IGNORE, column.path)}"
        return Question(f"{column.path!r} ({column.sample()}) {text}; {ignore}", answer or {})


def marks_withdrawn(column: Column) -> bool:
    """Whether the column is a status such as Langfuse's ARCHIVED, or a flag such as `disabled`, that some case has."""
    name = column.key.removeprefix("is_")
    is_flag = name in names.WITHDRAWN | names.IN_USE
    if column.is_around or not (is_flag or name in ("status", "state")):
        return False
    return any(is_withdrawn(text, column.key) and is_flag == (flag_in(text) is not None) for text in column.texts)


def _rough_form(name: str) -> bool:
    return is_file(name) or word_count(name) < 4


def _are_classes(column: Column) -> bool:
    """Whether the column has a few values that recur."""
    distinct = len(set(column.texts))
    return distinct <= _MOST_CLASSES and distinct * 2 <= len(column.texts)


def _counts_up(texts: Sequence[str]) -> bool:
    return any(all(text == str(number) for number, text in enumerate(texts, first)) for first in (0, 1))


def _differs_in_list(column: Column, gold: Column, row: Row) -> bool:
    """Whether the items of a row's gold differ in the column. One without the field differs from one that has it."""
    by_item: dict[object, list[str]] = {found.position: [] for found in gold.at(row) if not is_nothing(found.value)}
    for found in column.at(row):
        if not is_nothing(found.value):
            by_item.get(found.position[: len(gold.lists)], []).append(repr(found.value))
    return len(set(map(repr, by_item.values()))) > 1

"""The tables [fields] and [grades]: which of a file's fields hold ours, and which number a word stands for.

The names of fields that are known, and the usual words in other people's.

A run reads only the known names. `import` also proposes a field by its words, since whole names hardly ever repeat.
Every word here is in the singular.

Fields of a case that look like rules. Under any name but ours they would land in `meta`, and check nothing.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from ...core.cases import RULE_KEYS, Case
from ...core.errors import InputError, Problems, closest, suggest
from ..cases import GOLD_KEYS
from ..cells import grade_in
from ..values import as_list, as_text, as_whole, key_of

# Known in a sheet, which cannot hold our entries of gold.
ID_COLUMNS = (*GOLD_KEYS, "gold_id", "gold_ids", "passage_id", "passage_ids")
QUOTE_COLUMNS = ("quote", "reference_contexts")
GOLD_COLUMNS = (*ID_COLUMNS, "doc", *QUOTE_COLUMNS)
# As lists of judgments name their results. Beside any other gold column, these only describe the case.
RESULT_COLUMNS = ("docid", "doc_id", "docno")
PAGE_COLUMNS = ("page", "pages", "page_number", "page_numbers", "page_num", "page_no")
GRADE_COLUMNS = (
    *("grade", "rating", "relevance", "relevance_grade", "relevance_rating", "relevance_label", "rel"),
    *("judgment", "judgement", "relevant", "is_relevant"),
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


QUERY = _words("query question q prompt utterance pregunta pergunta frage domanda soru вопрос 问题 問題 質問 질문")
BESIDE_QUERY = _words("text user search string str natural nl input original raw eval test the")
CASE = QUERY | _words("qid qa case test example sample item eval")

# What a name says of its values.
JUDGED = _words("relevant relevance qrel judgment judgement rating grade graded gold golden")
SHOULD_FIND = JUDGED | _words(
    "expected expect truth groundtruth gt reference ref target positive pos correct evidence supporting support "
    "citation cited ideal required oracle must should true acceptable"
)
# Any answer has citations, whoever wrote it. These words say that the values are right.
RIGHT = SHOULD_FIND - _words("citation cited reference ref")
ALTERNATIVE = _words("any alternative alt alternate acceptable accepted")
AGAINST = _words(
    "negative neg irrelevant nonrelevant unrelated non not never forbid forbidden distractor exclude excluded "
    "unexpected wrong bad decoy avoid confusable trap"
)
RETRIEVED = _words(
    "retrieved retrieval found fetched actual predicted prediction returned observed baseline candidate ranked top "
    "result hit previous history model llm ai system bot assistant response"
)

# What the values are.
PASSAGE = _words("chunk passage node paragraph segment context ctx pid docid docno")
DOCUMENT = _words("doc document file filename filepath pdf url uri")
# These name a document only if their values are files, or if another word says that they should be found.
SOURCE = _words("source path link article paper slug title")
QUOTE = _words("quote snippet excerpt span evidence extract")
TEXT = _words("text content sentence substring string phrase contain fragment anchor needle")
PAGE = _words("page pg")
GRADE = JUDGED | _words("rel gain score label star")
RANK = _words("score rank position similarity distance")
RANGE = _words("start end first last from to range index idx")
CATEGORY = _words("type kind category topic domain difficulty level language lang locale split origin author hop")
ANSWER = _words("answer output keyword term fact claim mention say contain include phrase word")
# These describe a passage, and cannot overrule it.
DESCRIPTION = _words(
    "title heading section chapter article text content passage preview quote snippet excerpt line offset "
    "hash sha256 at timestamp row count span"
)
REMARK = _words("note comment reason rationale why explanation description")

# A name's last word that is none of these says what its field holds.
_SUFFIXES = _words(
    "id list set name number num no nr any all of one alternative alt acceptable primary secondary key uuid code"
)
_NO_ANSWER = re.compile(
    r"unanswerable|no[nt]_?answerable|no_?answer|out_?of_?(scope|domain|corpus|kb)|off_?topic|not_?found|not_in_|"
    r"impossible|insufficient|abstain|abstention|refus|expect_(empty|no)|(\A|\.|is_)negatives?\Z|\Aoo[sd]\Z"
)
ANSWERABLE = re.compile(
    r"(is_|expected_)?answerable|has_answer|should_(answer|find|retrieve)|(is_)?in_(scope|corpus|domain|kb)"
)
UNANSWERABLE = re.compile(r"(is_)?((un|not_?)answerable|impossible)|no_?answer")
# What people write in place of the gold. An id such as refusal-policy only has such a word.
NO_GOLD = re.compile(rf"{UNANSWERABLE.pattern}|not_(found|in_[a-z]+)|out_of_(scope|domain|corpus)")
_IRRELEVANT = _words("negative irrelevant nonrelevant unrelated distractor")
IN_USE = _words("enabled active")
WITHDRAWN = _words("archived deleted disabled inactive retired skip skipped")


@lru_cache(maxsize=4096)
def words_of(path: str) -> tuple[str, ...]:
    """The words in a path, in lower case and in the singular."""
    words = []
    for word in re.findall(r"[^\W_]+", key_of(path)):
        if word.endswith("ies") and len(word) > 4:
            word = word[:-3] + "y"
        elif word.endswith("s") and word not in ("pos", "class", "status"):
            word = word[:-1]
        words.append(word)
    return tuple(words)


def has(path: str, words: frozenset[str]) -> bool:
    """Whether the path has one of these words."""
    return not words.isdisjoint(words_of(path))


def noun_of(path: str) -> str:
    """The word that says what the field holds: chunk in gold_chunk_ids, and in chunks.id."""
    return next((word for word in reversed(words_of(path)) if word not in _SUFFIXES and not word.isdigit()), "")


def last_name(path: str) -> str:
    """The last key of a path, as names are compared."""
    return key_of(path.rpartition(".")[2])


def is_case_id(path: str) -> bool:
    """Whether the name is one such as id, qid or question_id."""
    words = words_of(path)
    return "." not in path and (words == ("qid",) or (words[-1:] == ("id",) and CASE.issuperset(words[:-1])))


def is_count(path: str) -> bool:
    """Whether the name is one such as total_pages or min_sources."""
    return has(path, _words("total count n min max")) or bool(re.search(r"(\A|_)(num|number_of|no_of)_", key_of(path)))


def up_to_alternative(path: str) -> str:
    """The path as far as a name such as `any_of`, which says that any one value will do. Empty if it has none."""
    parts = path.split(".")
    return next((".".join(parts[:end]) for end, part in enumerate(parts, 1) if has(part, ALTERNATIVE)), "")


def is_retrieved(path: str) -> bool:
    """Whether the name is one such as retrieved_docs or model_citations, of what a system found."""
    return has(path, RETRIEVED) and not has(path, RIGHT)


def says_no_answer(text: str) -> bool:
    """Whether a category or a flag's name, such as out_of_scope, says that the query has no answer."""
    return len(words_of(text[:60])) <= 4 and _NO_ANSWER.search(key_of(text)) is not None


def says_irrelevant(text: str) -> bool:
    """Whether a value is a verdict such as hard_negative or "not relevant"."""
    words = words_of(text[:40])
    return 0 < len(words) <= 2 and (words[-1] in _IRRELEVANT or words == ("not", "relevant"))


# These say what should be found. A page and a grade only add to them.
NAMING = ("gold", "doc", "quote")
# These together say where it is.
LOCATING = (*NAMING, "page")
GOLD_PARTS = (*LOCATING, "grade")
RULES = ("origin", "tags", "scope", "group", "within", "forbidden", "every_hit", "unanswerable", "answerable")
# The gold under a path of "any" holds alternatives.
OURS = ("query", "id", *GOLD_PARTS, "any", *RULES, "skip")

# Fields that are left unused on purpose. This key of a map says nothing of where things are.
IGNORE = "ignore"
# A field that has one of our names and another meaning keeps its value under this prefix.
THEIRS = "their_"

# In front of THEIRS, this makes it the value itself.
LITERAL = "="

# For each of our fields, the dotted paths of theirs. With none, the file's field of our name means something else.
FieldMap = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class CaseMap:
    """All that a user says of how cases are read: [fields], [grades], and the fields that go to the retriever."""

    fields: FieldMap = field(default_factory=dict)
    grades: Mapping[str, int] = field(default_factory=dict)
    passed: Sequence[str] = ()

    @property
    def ignored(self) -> tuple[str, ...]:
        """The paths that are left unused on purpose."""
        return self.fields.get(IGNORE, ())

    @property
    def is_plain(self) -> bool:
        """Whether it leaves every field where our own files have it."""
        return not self.grades and self.fields.keys() <= {IGNORE}

    def paths(self, names: Iterable[str] = OURS) -> list[str]:
        """The paths that these of our fields are read from, without the values that are given outright."""
        return [path for ours in names for path in self.fields.get(ours, ()) if not path.startswith(LITERAL)]

    def filled(self, fields: FieldMap) -> "CaseMap":
        """The map, with these paths for the fields that it leaves open, and with their ignored ones added."""
        both = {**fields, **self.fields}
        if IGNORE in both:
            both[IGNORE] = tuple(dict.fromkeys((*self.ignored, *fields.get(IGNORE, ()))))
        return replace(self, fields=both)

    def as_flags(self, prefix: str) -> str:
        """The map as it is typed in a shell. `prefix` is "--rag-" for pytest, and "--" for rag-cases."""
        words = []
        for ours in (*OURS, IGNORE):
            if ours in self.fields:
                words += [field_flag(prefix, ours, path) for path in self.fields[ours] or ("",)]
        words += [f"{prefix}grade {shlex.quote(f'{word}={grade}')}" for word, grade in self.grades.items()]
        words += [f"{prefix}pass {name}" for name in self.passed]
        return " ".join(words)


def field_flag(prefix: str, ours: str, path: str) -> str:
    """One flag such as --rag-field doc=sources.file, quoted for a shell."""
    return f"{prefix}field {shlex.quote(f'{ours}={path}')}"


def parse_grades(table: object, what: str) -> dict[str, int]:
    """The grades in a table of WORD = N. A word is the same in any letter case."""
    if not isinstance(table, Mapping):
        raise InputError(f"{what} must be a table of WORD = N, such as Exact = 2")
    return {str(word).strip().casefold(): as_whole(grade, f"{what}: {word!r}") for word, grade in table.items()}


def grades_from_flags(texts: Iterable[str], flag: str) -> dict[str, int]:
    """The grades that flags of the form WORD=N give."""
    table = {}
    for text in texts:
        word, equals, grade = text.rpartition("=")
        if not equals:
            raise InputError(f"{flag} {text!r} must read WORD=N, such as Exact=2")
        table[word] = grade
    return parse_grades(table, flag)


def parse_fields(table: object, what: str) -> FieldMap:
    """The map in a table of OURS = THEIRS, where THEIRS may be a list."""
    if not isinstance(table, Mapping):
        raise InputError(f'{what} must be a table of OURS = THEIRS, such as doc = "sources.file"')
    fields: dict[str, tuple[str, ...]] = {}
    for name, value in table.items():
        ours = _our_name(str(name), what)
        fields.setdefault(ours, ())
        texts = [as_text(each, f"the field for {ours}") for each in as_list(value)]
        if ours == IGNORE:
            # A field's own name may have a comma.
            texts += ",".join(texts).split(",")
        for path in map(str.strip, texts):
            if path == LITERAL or (ours in ("query", "id") and path.startswith(LITERAL)):
                raise InputError(f"{what}: {ours} cannot be {path!r}; name a field of the file")
            if path and path not in fields[ours]:
                fields[ours] += (path,)
    if fields.get("query") == ():
        raise InputError(f"{what}: query is empty; name the field that holds it")
    return fields


def fields_from_flags(texts: Iterable[str], flag: str) -> FieldMap:
    """The map that flags of the form OURS=THEIRS give."""
    table: dict[str, list[str]] = {}
    for text in texts:
        ours, equals, theirs = text.partition("=")
        if not equals:
            raise InputError(f"{flag} {text!r} must read OURS=THEIRS, such as doc=sources.file")
        table.setdefault(ours, []).append(theirs)
    return parse_fields(table, flag)


def _our_name(name: str, what: str) -> str:
    ours = key_of(name)
    if ours not in (*OURS, IGNORE):
        raise InputError(f"{what}: a case has no {name!r}; our name comes first, as in doc=file; {suggest(ours, OURS)}")
    return ours


_ALIKE = 0.82
# What an answer must not say is no rule on hits.
_OF_AN_ANSWER = re.compile(r"_(contain|mention|say|term|keyword|word|phrase|claim|fact|answer)s?(_any)?$")
# Words that state one of the rules on hits, wherever they stand in a name.
_WORDS_OF_RULES = {
    "forbidden": "forbid|(must|should)_?not|not_?allowed|never|excluded?|disallow(ed)?|banned|blocked|prohibited"
    "|(block|black|deny)_?list",
    "every_hit": "(every|each|all)_?hits?",
    "within": "within|max_?rank",
}


def check_for_unread_rules(cases: Sequence[Case], case_map: CaseMap) -> None:
    """Raise InputError for each field that looks like a rule or rejects the gold, and is not passed or ignored."""
    first_case_with: dict[str, Case] = {}
    first_rejected_by: dict[str, Case] = {}
    for case in cases:
        for path, value in _fields_in(case.meta):
            # Only `unanswerable` is true or false, and a case with no gold needs it under its own name anyway.
            if value not in (None, "", [], {}) and not isinstance(value, bool) and path not in first_case_with:
                first_case_with[path] = case
            if key_of(path) in GRADE_COLUMNS and grade_in(value, {}) == 0 and case.relevant:
                first_rejected_by.setdefault(path, case)
    found = [(path, case, rule_like(key_of(path))) for path, case in first_case_with.items()]
    if "grade" not in case_map.fields:
        found += [(path, case, "grade") for path, case in first_rejected_by.items()]
    passed = {name for case in cases for name, _ in case.passed}
    accounted_for = tuple(f"{key_of(name)}." for name in (*case_map.ignored, *passed))
    problems = Problems()
    for path, case, rule in found:
        if rule is not None and not f"{key_of(path)}.".startswith(accounted_for):
            problems.add(case.place, _question(path, rule))
    problems.raise_any()


def _fields_in(fields: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each field's dotted path and value, with those of nested objects."""
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from _fields_in(value, f"{prefix}{name}.")
        # An array of numpy's cannot be compared with the empty values.
        yield f"{prefix}{name}", value.tolist() if hasattr(value, "tolist") else value


@lru_cache(maxsize=1024)
def rule_like(path: str) -> str | None:
    """The rule that a field with this path seems to be. `import` has already set aside those that begin with their_."""
    if path.startswith(THEIRS) or _OF_AN_ANSWER.search(path):
        return None
    name = path.rpartition(".")[2]
    for rule, words in _WORDS_OF_RULES.items():
        if re.search(rf"(^|_)({words})(_|$)", name) or any(closest(word, [rule], _ALIKE) for word in name.split("_")):
            return rule
    if "." in path:
        return None
    if name.startswith("scope_"):
        return "scope"
    return closest(name, RULE_KEYS, _ALIKE)


def _question(path: str, rule: str) -> str:
    if rule == "grade":
        remedy = (
            f"give {field_flag('--rag-', rule, path)}, or {field_flag('--rag-', IGNORE, path)} if it judges no gold"
        )
        return f"the field {path!r} may say that the gold is not relevant; {remedy}"
    remedy = f"rename it to {rule}, or give {field_flag('--rag-', rule, path)}"
    ignore = f"if it is no rule, give {field_flag('--rag-', IGNORE, path)}"
    return f"the field {path!r} looks like the rule {rule!r}, and would check nothing; {remedy}; {ignore}"

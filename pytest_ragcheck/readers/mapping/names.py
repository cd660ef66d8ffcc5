"""The names of fields that are known, and the usual words in other people's.

A run reads only the known names. `import` also proposes a field by its words, since whole names hardly ever repeat.
Every word here is in the singular.
"""

import re
from functools import lru_cache

from ..cases import GOLD_KEYS
from ..values import key_of

# Known in a sheet, which cannot contain our entries of gold.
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
_ALTERNATIVE = _words("any alternative alt alternate acceptable accepted")
AGAINST = _words(
    "negative neg irrelevant nonrelevant unrelated non not never forbid forbidden distractor exclude excluded "
    "unexpected wrong bad decoy avoid confusable trap"
)
_RETRIEVED = _words(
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

# A name's last word that is none of these says what its field contains.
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
    """The word that says what the field contains: chunk in gold_chunk_ids, and in chunks.id."""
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
    return next((".".join(parts[:end]) for end, part in enumerate(parts, 1) if has(part, _ALTERNATIVE)), "")


def is_retrieved(path: str) -> bool:
    """Whether the name is one such as retrieved_docs or model_citations, of what a system found."""
    return has(path, _RETRIEVED) and not has(path, RIGHT)


def says_no_answer(text: str) -> bool:
    """Whether a category or a flag's name, such as out_of_scope, says that the query has no answer."""
    return len(words_of(text[:60])) <= 4 and _NO_ANSWER.search(key_of(text)) is not None


def says_irrelevant(text: str) -> bool:
    """Whether a value is a verdict such as hard_negative or "not relevant"."""
    words = words_of(text[:40])
    return 0 < len(words) <= 2 and (words[-1] in _IRRELEVANT or words == ("not", "relevant"))

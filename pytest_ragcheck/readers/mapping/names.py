"""What a field's name says of it. Names hardly ever repeat, so they are read word by word."""

import re

from ..cases import QUERY_KEYS
from ..values import key_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Each word is in the singular.
_QUERY = _words("query question q prompt utterance pregunta pergunta frage domanda soru вопрос 问题 問題 質問 질문")
_BESIDE_QUERY = _words("text user search string str natural nl input original raw eval test the")
_NOT_QUERY = _words("id type category kind class intent tag count template system difficulty style source")
_CASE_ID = _words("qid qa query question case test example sample item eval q")

SHOULD_FIND = _words(
    "gold golden expected expect relevant relevance truth groundtruth gt reference ref target positive pos correct "
    "evidence supporting support citation cited ideal qrel judgment judgement rating required oracle must "
    "should true acceptable"
)
_AGAINST = _words(
    "negative neg irrelevant nonrelevant non not never forbidden distractor exclude excluded unexpected wrong bad "
    "decoy avoid confusable trap"
)
# What a system found, or must not find.
_NOT_GOLD = _AGAINST | _words(
    "retrieved found fetched actual predicted prediction returned observed candidate baseline no absent absence "
    "missing filter history conversation ranked ranking top previous"
)
# A field with one of these may hold what a system gave, or what a model labelled.
_OF_A_SYSTEM = _words("model llm ai system bot chatbot assistant agent pipeline retriever generated response")
# An answer has these, whoever wrote it.
_OF_ANY_ANSWER = _words("citation cited reference ref evidence supporting support")
_SUFFIXES = _words(
    "id list set name number num no nr any all of one alternative alt acceptable primary secondary key uuid range"
)
ALTERNATIVE = _words("any alternative alt alternate acceptable accepted")
DOC = _words("doc docid docno document file filename filepath path pdf url uri")
# These name a document only if their values do, or another word says that they should be found.
MAYBE_DOC = _words("source link article paper slug title")
CHUNK = _words("chunk passage node paragraph segment context ctx pid")
QUOTE = _words("quote snippet excerpt span evidence extract")
# These may as well describe the answer.
MAYBE_QUOTE = _words("text content sentence substring string phrase contain keyword term fragment anchor needle")
# With no word beside it, one of these is more often the answer than the gold.
MAYBE_ANSWER = _words("expected expect truth groundtruth gt reference target correct ideal")
PAGE = _words("page pg")
# Beside a page, one of these makes it the end of a range, or a place that may count from 0.
NOT_THE_PAGE = _words("start end first last from to index idx")
ANSWER = _words("answer response output")
# A field with one of these in its own name tells something about the gold, and is not it.
ABOUT = _words(
    "type kind category class status behavior behaviour section heading header breadcrumb tool intent route language "
    "count hash sha256 checksum version date reason rationale note comment"
)


def words_of(path: str) -> list[str]:
    """The words in a path, in lower case and in the singular."""
    words = []
    for word in re.findall(r"[^\W_]+", key_of(path)):
        if word.endswith("ies") and len(word) > 4:
            word = word[:-3] + "y"
        elif word.endswith("s") and word not in ("pos", "class"):
            word = word[:-1]
        words.append(word)
    return words


def head_of(path: str) -> str:
    """The word that says what the field holds: chunk in gold_chunk_ids, and in chunks.id."""
    for word in reversed(words_of(path)):
        if word not in _SUFFIXES and not word.isdigit():
            return word
    return ""


def is_not_gold(path: str) -> bool:
    """Whether the name is that of what a system found, or of what it must not find."""
    words = words_of(re.sub(r"(?i)(page|pg|doc)[ _]?no\b", r"\1", path))
    if words[-2:] == ["retrieval", "context"] and SHOULD_FIND.isdisjoint(words):
        return True
    if {"result", "hit"}.intersection(words) and SHOULD_FIND.isdisjoint(words):
        return True
    return not _NOT_GOLD.isdisjoint(words)


def may_be_a_systems(path: str) -> bool:
    """Whether the name is one such as model_citations, and nothing in it says that the values are right."""
    words = set(words_of(path))
    # A query is generated from its gold.
    if "from" in words:
        return False
    return not words.isdisjoint(_OF_A_SYSTEM) and words.isdisjoint(SHOULD_FIND - _OF_ANY_ANSWER)


def is_verdict_against(text: str) -> bool:
    """Whether a value is one such as hard_negative or "not relevant"."""
    words = words_of(text)
    return len(words) <= 2 and not _AGAINST.isdisjoint(words)


def is_page_count(path: str) -> bool:
    """Whether the name is one such as total_pages, which tells a document's length."""
    return (
        re.search(r"(?:\A|[._])(?:total|n|num|(?:number|no)_of)_pages\Z|pages?_(?:count|total)", key_of(path))
        is not None
    )


def query_rank(path: str) -> int:
    """How surely the name is that of the query; 0 if it says nothing of that."""
    name = key_of(path.rpartition(".")[2])
    if path.count(".") == 0 and name in QUERY_KEYS[:-1]:
        return 10 - QUERY_KEYS.index(name)
    words = words_of(path)
    if name == "input":
        return 3
    if _QUERY.isdisjoint(words) or not _NOT_QUERY.isdisjoint(words_of(name)):
        return 0
    if (_QUERY | _BESIDE_QUERY).issuperset(words_of(name)) and "prompt" not in words:
        return 4
    return 2


def is_case_id(path: str) -> bool:
    """Whether the name is one such as qid or question_id."""
    words = words_of(path)
    if "." in path or not words:
        return False
    return words == ["qid"] or (words[-1] == "id" and _CASE_ID.issuperset(words[:-1]))


def is_query_id(path: str) -> bool:
    """Whether the name of a case's id says that it stands for one query, as test_id does not."""
    words = words_of(path)
    return words == ["qid"] or not _QUERY.isdisjoint(words)

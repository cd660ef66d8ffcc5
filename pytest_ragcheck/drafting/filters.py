"""Which drafted queries are dropped, and why."""

import re
from collections.abc import Iterable
from enum import Enum

from ..text.folding import word_count, words
from .copying import is_copy

_FEWEST_WORDS = 2
_MOST_WORDS = 60
_SHARE_OF_A_REPEAT = 0.8

_FUNCTION_WORDS = frozenset(
    words(
        "a an the of to in on at for by with from about as and or is are was were be been do does did can could should "
        "would will may i we you my our your it its they their he she this that these those there s what which please"
    )
)
# With these alone, a query has no subject.
_GENERIC_WORDS = frozenset(
    words(
        "how why when where who many much main key best good purpose aim goal idea topic point subject title summary "
        "name conclusion finding result method say mean happen happened used use work question query answer passage "
        "text study paper article author none null n unanswerable unknown"
    )
)
_SOURCE = "passage|text|excerpt|paragraph|article|document|abstract|snippet|section|context|study|paper|author"
_CONTEXT_BOUND = re.compile(
    rf"\b(?:this|these|(?:the )?(?:above|given|provided|present)|the following) (?:{_SOURCE}|page|guide|research)s?\b"
    r"|\bthe (?:passage|excerpt)\b(?! of)"
    rf"|\b(?:according to|based on|(?:mentioned|described|discussed|stated|used) in) the (?:{_SOURCE})s?\s*(?:[,?.]|\Z)"
    rf"|\b(?:idea|topic|point|purpose|aim|goal|title|finding|result|conclusion)s? of the (?:{_SOURCE})\s*(?:[,?.]|\Z)"
    rf"|\bthe (?:{_SOURCE})s? (?:say|state|mention|describe|discuss|suggest|conclude|find|show|about)s?\b"
    r"|\b(?:mentioned|described|discussed|shown|listed) (?:above|below|here)\b|\bwhich of the following\b",
    re.IGNORECASE,
)


class Reason(Enum):
    """Why a reply gave no case. The value follows a count in the summary."""

    EMPTY = "held no query"
    REFUSED = "refused"
    CONTEXT_BOUND = "made no sense without the passage"
    COPY = "copied the passage"
    ECHO = "copied the prompt"
    REPEAT = "repeated a query"


class QueryFilter:
    """Judges queries one after another, knowing those that the suite has."""

    def __init__(self, known: Iterable[str], template: str) -> None:
        self._template = template
        self._known = {_key_words(query) for query in known}

    def reason_to_drop(self, query: str, passage: str) -> Reason | None:
        """Why the query makes no case for the passage; None if it makes one."""
        if not _FEWEST_WORDS <= word_count(words(query)) <= _MOST_WORDS:
            return Reason.EMPTY
        if is_copy(query, passage):
            return Reason.COPY
        if is_copy(query, self._template):
            return Reason.ECHO
        key_words = _key_words(query)
        if _CONTEXT_BOUND.search(query) or key_words <= _GENERIC_WORDS:
            return Reason.CONTEXT_BOUND
        for other in self._known:
            if len(key_words & other) >= _SHARE_OF_A_REPEAT * len(key_words | other):
                return Reason.REPEAT
        return None

    def remember(self, query: str) -> None:
        """Count the query as one of the suite's."""
        self._known.add(_key_words(query))


def _key_words(query: str) -> frozenset[str]:
    """The words that say what is asked, with a plural as its singular."""
    found = set()
    for word in words(query):
        if word in _FUNCTION_WORDS:
            continue
        if len(word) > 3:
            word = word.removesuffix("s")
        found.add(word)
    return frozenset(found)

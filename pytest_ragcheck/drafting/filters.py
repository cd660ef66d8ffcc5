"""Which drafted queries are dropped, and why."""

import re
from collections.abc import Iterable
from enum import Enum

from ..text.copying import is_copy
from ..text.folding import word_count, words
from ..text.repeating import is_repeat, key_words

_FEWEST_WORDS = 2
_MOST_WORDS = 60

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
        self._known = {key_words(query) for query in known}

    def reason_to_drop(self, query: str, passage: str) -> Reason | None:
        """Why the query makes no case for the passage; None if it makes one."""
        if not _FEWEST_WORDS <= word_count(words(query)) <= _MOST_WORDS:
            return Reason.EMPTY
        if is_copy(query, passage):
            return Reason.COPY
        if is_copy(query, self._template):
            return Reason.ECHO
        asked = key_words(query)
        if _CONTEXT_BOUND.search(query) or asked <= _GENERIC_WORDS:
            return Reason.CONTEXT_BOUND
        for other in self._known:
            if is_repeat(asked, other):
                return Reason.REPEAT
        return None

    def remember(self, query: str) -> None:
        """Count the query as one of the suite's."""
        self._known.add(key_words(query))

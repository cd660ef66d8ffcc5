"""Which passages a model is asked about, and in which order.

Which drafted queries are dropped, and why.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import chain, zip_longest

from ...core.corpus import Passage
from ...core.words import word_count, words
from ...features.suite_quality.copies import is_copy
from ...features.suite_quality.coverage import document_of
from ...features.suite_quality.repeats import is_repeat, key_words

FEWEST_WORDS = 10
_FEWEST_LINES_IN_A_LIST = 5
_MOST_WORDS_IN_AN_ITEM = 5
# A Markdown link or image, the definition of one, an HTML link, and a reST link.
_LINK = re.compile(
    r"\[[^\[\]]*\](?:\([^()]*\)|\[[^\[\]]*\])|^ *\[[^\[\]]*\]: .*|<a\s[^<]*</a>|`[^`<]*<[^`>]*>`_", re.MULTILINE
)
_ADDRESS = re.compile(r"(?<=\])\([^()]*\)|https?://\S+")
_SENTENCE_END = re.compile(r"[^\W\d][.!?](?:\s|\Z)|[。！？]")


@dataclass(frozen=True)
class Choice:
    """The passages that are worth a query, in the order to take them, and how many of each other kind there were."""

    passages: Sequence[Passage]
    passed_over: Counter[str]


def choose(passages: Iterable[Passage], seed: int) -> Choice:
    """Order any set of passages so that every start of the order is spread over their documents and collections.

    No document has a second turn until each has had one. The order in which the passages come makes no difference.
    """
    passed_over: Counter[str] = Counter()
    seen: set[str] = set()
    documents: dict[tuple[str | None, str], list[Passage]] = {}
    for passage in sorted(passages, key=lambda each: _lot(seed, each.id)):
        key = text_key(passage.text)
        flaw = _flaw_of(passage.text)
        if flaw is None and key in seen:
            flaw = "duplicate"
        if flaw:
            passed_over[flaw] += 1
            continue
        seen.add(key)
        documents.setdefault((passage.collection, passage.doc or passage.unit), []).append(passage)

    # The documents draw lots of their own, or a long one would have more chances to come first.
    rounds: dict[int, dict[str | None, list[Passage]]] = {}
    for collection, name in sorted(documents, key=lambda each: _lot(seed, f"document {each}")):
        for turn, passage in enumerate(documents[collection, name]):
            rounds.setdefault(turn, {}).setdefault(collection, []).append(passage)
    ordered: list[Passage] = []
    for by_collection in rounds.values():
        ordered += _in_turns(by_collection.values())
    return Choice(ordered, passed_over)


def aimed_at(documents: Sequence[str], passages: Iterable[Passage]) -> list[Passage]:
    """The passages of these documents alone, which take turns in this order."""
    own: dict[str, list[Passage]] = {name: [] for name in documents}
    for passage in passages:
        if document_of(passage) in own:
            own[document_of(passage)].append(passage)
    rounds: dict[int, list[Passage]] = {}
    for members in own.values():
        for turn, passage in enumerate(members):
            rounds.setdefault(turn, []).append(passage)
    return list(chain.from_iterable(rounds.values()))


def text_key(text: str) -> str:
    """What two texts share if they have the same words in the same order."""
    return hashlib.sha256(" ".join(words(text)).encode()).hexdigest()


def _lot(seed: int, name: str) -> bytes:
    return hashlib.sha256(f"{seed} {name}".encode("utf-8", "backslashreplace")).digest()


def _in_turns(groups: Iterable[list[Passage]]) -> Iterator[Passage]:
    for turn in zip_longest(*groups):
        for passage in turn:
            if passage is not None:
                yield passage


def _flaw_of(text: str) -> str | None:
    visible = word_count(words(_ADDRESS.sub(" ", text)))
    prose = word_count(words(_ADDRESS.sub(" ", _LINK.sub(" ", text))))
    if visible < FEWEST_WORDS:
        return "stub"
    if prose < FEWEST_WORDS or 2 * prose < visible or _is_a_menu(text, visible):
        return "link list"
    return None


def _is_a_menu(text: str, size: float) -> bool:
    """A web page's menu or table of contents has lost its links by now. What is left is short lines and no sentence."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) < _FEWEST_LINES_IN_A_LIST or _SENTENCE_END.search(text):
        return False
    # Code, tables and lists of settings have short lines too, and do answer questions.
    if re.search(r"[=|{]|: \S", text):
        return False
    return size <= _MOST_WORDS_IN_AN_ITEM * len(lines)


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

"""Which passages a model is asked about, and in which order.

Stubs, link lists and duplicates make poor queries, and are passed over. The rest are shuffled by the seed alone, and
documents and collections take turns, so that a few cases already cover the corpus.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...core.corpus import Passage
from ...core.words import word_count, words
from ...features.suite_quality.coverage import coverage_unit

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
    """Order the passages so that every prefix is spread over their documents and collections.

    No document has a second turn until each has had one. The order in which the passages come makes no difference.
    """
    passed_over: Counter[str] = Counter()
    seen: set[str] = set()
    documents: dict[tuple[str | None, str], list[Passage]] = {}
    for passage in sorted(passages, key=lambda each: _shuffle_key(seed, each.id)):
        key = text_key(passage.text)
        flaw = _flaw_of(passage.text)
        if flaw is None and key in seen:
            flaw = "duplicate"
        if flaw:
            passed_over[flaw] += 1
            continue
        seen.add(key)
        documents.setdefault((passage.collection, passage.doc or passage.unit), []).append(passage)

    # The documents are shuffled by their own names, or a long one would have more chances to come first.
    rounds: dict[int, dict[str | None, list[Passage]]] = {}
    for collection, name in sorted(documents, key=lambda each: _shuffle_key(seed, f"document {each}")):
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
        if coverage_unit(passage) in own:
            own[coverage_unit(passage)].append(passage)
    return _in_turns(own.values())


def text_key(text: str) -> str:
    """A hash that two texts share if they have the same words in the same order."""
    return hashlib.sha256(" ".join(words(text)).encode()).hexdigest()


def _shuffle_key(seed: int, name: str) -> bytes:
    return hashlib.sha256(f"{seed} {name}".encode("utf-8", "backslashreplace")).digest()


def _in_turns(groups: Iterable[list[Passage]]) -> list[Passage]:
    """The first passage of each group, then the second of each, and so on."""
    turns = [(turn, passage) for group in groups for turn, passage in enumerate(group)]
    return [passage for _, passage in sorted(turns, key=lambda each: each[0])]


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

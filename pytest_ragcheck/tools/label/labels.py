"""From what a person marks in a passage to the gold of a case.

A passage is shown in sentences that can be selected, with the query's words highlighted. A mark becomes the most exact
entry that the scoring code finds met and not stale, by quote where possible, since a quote survives re-chunking.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...core.cases import Case, Gold
from ...core.errors import BadValueError, ConflictError
from ...core.words import fold_text, word_spans, words
from ...gold.documents import is_from_document
from ...gold.locating import Locator
from ...gold.matching import meets
from ...readers.cases import parse_gold
from ...readers.editing import gold_items
from .pool import Candidate, Pool

# After a stop, unless a small letter follows; after a CJK stop; at a blank line; before an item of a list or table.
_BREAK = re.compile(r"""[.!?؟।]["'”’)\]]*\s++(?![a-z])|[。！？]\s*|\n\s*\n\s*|\n(?=[ \t]*(?:[-*•|]|\d+[.)])\s)""")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.?g|i\.?e|vs|cf|Mr|Mrs|Ms|Dr|St|No|Fig|[A-Z])|^\s*\d+)\Z")
_COMMON = frozenset(
    words(
        "a an and are as at be but by can did do does for from has have how I if in is it its me my of on or our s "
        "should so t that the their there this to was we what when where which who why will with you your"
    )
)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)\Z")


@dataclass(frozen=True)
class Selection:
    """The words that a person selected in a passage, and their offsets in its text."""

    text: str
    start: int
    end: int


class Labeller:
    """Makes gold that the marked passage meets and that is not stale, as the scoring code judges both."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._corpus = pool.corpus
        self.locator = None if pool.corpus is None else Locator(pool.corpus)

    def is_met(self, entry: Gold, candidate: Candidate) -> bool:
        """Whether the passage meets the entry by itself."""
        return any(meets(source, entry, self._corpus) for source in candidate.sources)

    def contains(self, entry: Gold, candidate: Candidate) -> bool:
        """Whether the passage meets the entry, or is where the corpus has it, perhaps in pieces."""
        if self.is_met(entry, candidate):
            return True
        return self.locator is not None and candidate.shown in self.locator(entry)

    def met_by(self, candidate: Candidate, case: Case) -> list[Gold]:
        """The case's labels that the passage meets by itself."""
        return [leaf for leaf in labels_of(case) if self.is_met(leaf, candidate)]

    def label_spans(self, candidate: Candidate, case: Case) -> list[tuple[Gold, int, int]]:
        """The case's labels that are this passage or some of its words, each with its offsets in the text."""
        text = candidate.shown.text
        spans = []
        for leaf in self.met_by(candidate, case):
            if leaf.id:
                spans.append((leaf, 0, len(text)))
            elif span := quote_span(text, leaf.quote or ""):
                spans.append((leaf, *span))
        return spans

    def entry_for(self, candidate: Candidate, selection: Selection | None, case: Case) -> Gold:
        """The entry for a passage, or for the words selected in it. InputError if no sound one can be made."""
        self._refuse_what_fails(candidate, case)
        for entry in self._choices(candidate, selection):
            is_met = all(meets(source, entry, self._corpus) for source in candidate.sources)
            if is_met and (self.locator is None or self.locator(entry)):
                return entry
        if selection is not None:
            cause = "they may run across a heading, or the retriever may hold other text"
            remedy = "select fewer with the mouse, or search for them and mark the corpus's own passage"
            raise ConflictError(f"the corpus does not have these words in a row: {cause}; {remedy}")
        remedy = "select the sentence that answers, or give the corpus that the retriever searches"
        raise ConflictError(f"the corpus lacks this passage, so its label would be stale; {remedy}")

    def remark_on(self, entry: Gold) -> str:
        """Words to add if several passages meet a new entry, since any of them would then count as a hit."""
        if self.locator is None:
            return ""
        meeting = sum(meets(passage, entry, self._corpus) for passage in self.locator(entry))
        if meeting < 2:
            return ""
        return f". Note: {meeting:,} passages meet this label; if not all answer, undo and select other words"

    def _refuse_what_fails(self, candidate: Candidate, case: Case) -> None:
        for name in case.forbidden:
            if any(source.id == name or is_from_document(source, name, self._corpus) for source in candidate.sources):
                raise ConflictError(f"the case forbids {name}, so this passage cannot be its gold")
        collection = candidate.shown.collection
        if case.scope and collection and collection not in case.scope:
            raise ConflictError(f"this passage is in {collection}, outside the case's scope, so it cannot be its gold")

    def _choices(self, candidate: Candidate, selection: Selection | None) -> Iterator[Gold]:
        """The entries that might name the passage, most exact first. An id, which re-chunking breaks, comes last."""
        shown = candidate.shown
        text = shown.text
        if selection is not None:
            text = selection.text
        if words(text):
            quote = " ".join(text.split())
            if shown.doc and self._pool.shares_docs:
                if shown.page is not None and self._pool.shares_pages:
                    yield Gold(doc=shown.doc, quote=quote, page=shown.page)
                yield Gold(doc=shown.doc, quote=quote)
            yield Gold(quote=quote)
        # Chunks of the retriever's own may have the ids of other passages.
        if selection is None and (self._corpus is None or self._corpus.by_id.get(shown.id) == shown):
            yield Gold(shown.id)


def labels_of(case: Case) -> list[Gold]:
    """The case's relevant entries, with each `any` replaced by its alternatives."""
    return [leaf for entry in case.relevant for leaf in entry.leaves()]


def with_alternative(gold: object, entry: Gold, new: Gold) -> list[Any]:
    """Gold as it is written in a file, with `new` as another way to meet one of its entries."""
    return _rewritten(gold, lambda each: [*each.leaves(), new] if each == entry else list(each.leaves()))


def with_leaves_replaced(gold: object, old: list[Gold], new: Gold | None) -> list[Any]:
    """Gold as it is written in a file, with `new`, or nothing, in the place of these entries and alternatives."""

    def leaves_of(entry: Gold) -> list[Gold]:
        leaves = []
        for leaf in entry.leaves():
            if leaf not in old:
                leaves.append(leaf)
            elif new is not None:
                leaves.append(new)
        return leaves

    return _rewritten(gold, leaves_of)


def sentences(text: str) -> list[str]:
    """The text in parts that join up to it again."""
    parts = []
    start = 0
    for match in _BREAK.finditer(text):
        part = text[start : match.start()]
        is_abbreviation = match[0].startswith(".") and "\n" not in match[0] and _ABBREVIATION.search(part)
        if words(part) and not is_abbreviation and match.end() < len(text):
            parts.append(text[start : match.end()])
            start = match.end()
    return [*parts, text[start:]]


def stems(query: str) -> set[str]:
    """The query's words that are worth highlighting, without their English endings."""
    return {_ENDING.sub("", word) for word in words(query) if word not in _COMMON}


def highlighted(text: str, wanted: Collection[str]) -> list[str]:
    """The text in runs: plain ones at the even places, and words with these stems at the odd."""
    runs = []
    position = 0
    for start, end in _spans(text):
        if _ENDING.sub("", fold_text(text[start:end])) in wanted:
            runs += [text[position:start], text[start:end]]
            position = end
    return [*runs, text[position:]]


def selected(text: str, start: int, end: int) -> Selection:
    """The text between two offsets, widened to whole words."""
    touched = [(left, right) for left, right in _spans(text) if left < end and right > start]
    if not touched or start < 0:
        raise BadValueError("the selection holds no word; select some of the passage")
    start = min(start, touched[0][0])
    end = max(end, touched[-1][1])
    return Selection(text[start:end].strip(), start, end)


def quote_span(text: str, quote: str) -> tuple[int, int] | None:
    """The offsets of a quote's words in the text, with the spaces and marks around them; None if they are absent."""
    spans = _spans(text)
    own = [fold_text(text[start:end]) for start, end in spans]
    quoted = [fold_text(quote[start:end]) for start, end in _spans(quote)]
    ends_before = [0, *(end for _, end in spans)]
    starts_after = [*(start for start, _ in spans), len(text)]
    for first in range(len(own)):
        if quoted and own[first : first + len(quoted)] == quoted:
            return ends_before[first], starts_after[first + len(quoted)]
    return None


def _spans(text: str) -> list[tuple[int, int]]:
    # The dotted capital I is the one letter whose small form is longer.
    return word_spans(text.replace("İ", "I").lower())


def _rewritten(gold: object, leaves_of: Callable[[Gold], list[Gold]]) -> list[Any]:
    """The gold with new leaves. Each entry keeps its grade, and one that does not change stays as it was written."""
    items = []
    for item in gold_items(gold):
        (entry,) = parse_gold([item])
        leaves = leaves_of(entry)
        if leaves == list(entry.leaves()):
            items.append(item)
            continue
        alternatives = tuple(dict.fromkeys(replace(leaf, grade=1) for leaf in leaves))
        if len(alternatives) == 1:
            items.append(replace(alternatives[0], grade=entry.grade).to_json())
        elif alternatives:
            items.append(Gold(any=alternatives, grade=entry.grade).to_json())
    return items

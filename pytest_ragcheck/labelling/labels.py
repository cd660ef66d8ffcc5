"""A marked passage as a gold entry, and a case's gold with an entry more or less."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..gold.documents import is_from_document
from ..gold.locating import Locator
from ..gold.matching import meets
from ..model.cases import Case
from ..model.gold import Gold
from ..readers.gold import parse_gold
from ..readers.record_text import gold_items
from ..text.folding import words
from .pool import Candidate, Pool
from .sentences import Selection, quote_span


class Labeller:
    """Makes gold that the marked passage meets and that is not stale, as the scoring code judges both."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._corpus = pool.corpus
        self.locator = None
        if pool.corpus is not None:
            self.locator = Locator(pool.corpus)

    def is_met(self, entry: Gold, candidate: Candidate) -> bool:
        """Whether the passage meets the entry by itself."""
        return any(meets(source, entry, self._corpus) for source in candidate.sources)

    def holds(self, entry: Gold, candidate: Candidate) -> bool:
        """Whether the passage meets the entry, or is where the corpus has it, perhaps in pieces."""
        if self.is_met(entry, candidate):
            return True
        return self.locator is not None and candidate.shown in self.locator(entry)

    def label_spans(self, candidate: Candidate, case: Case) -> list[tuple[Gold, int, int]]:
        """The case's labels that are this passage or some of its words, each with its offsets in the text."""
        text = candidate.shown.text
        spans = []
        for entry in case.relevant:
            for leaf in entry.leaves():
                if not self.is_met(leaf, candidate):
                    continue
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
            remedy = "select fewer with the mouse, or press / and mark them in the corpus's own passage"
            raise InputError(f"the corpus does not have these words in a row: {cause}; {remedy}")
        remedy = "select the sentence that answers, or give the corpus that the retriever searches"
        raise InputError(f"the corpus lacks this passage, so its label would be stale; {remedy}")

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
                raise InputError(f"the case forbids {name}, so this passage cannot be its gold")
        collection = candidate.shown.collection
        if case.scope and collection and collection not in case.scope:
            raise InputError(f"this passage is in {collection}, outside the case's scope, so it cannot be its gold")

    def _choices(self, candidate: Candidate, selection: Selection | None) -> Iterator[Gold]:
        """The most exact first. An id comes last, since it does not survive re-chunking."""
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
        # Chunks of the retriever's own may bear the ids of other passages.
        if selection is None and (self._corpus is None or self._corpus.by_id.get(shown.id) == shown):
            yield Gold(shown.id)


def with_alternative(gold: object, entry: Gold, new: Gold) -> list[Any]:
    """Gold as a file holds it, with `new` as another way to meet one of its entries."""
    return _rewritten(gold, lambda each: [*each.leaves(), new] if each == entry else list(each.leaves()))


def with_leaves_replaced(gold: object, old: list[Gold], new: Gold | None) -> list[Any]:
    """Gold as a file holds it, with `new`, or nothing, in the place of these entries and alternatives."""

    def leaves_of(entry: Gold) -> list[Gold]:
        leaves = []
        for leaf in entry.leaves():
            if leaf not in old:
                leaves.append(leaf)
            elif new is not None:
                leaves.append(new)
        return leaves

    return _rewritten(gold, leaves_of)


def _rewritten(gold: object, leaves_of: Callable[[Gold], list[Gold]]) -> list[Any]:
    """Each entry keeps its grade, and one that does not change stays as it was written."""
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

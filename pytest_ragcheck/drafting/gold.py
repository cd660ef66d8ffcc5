"""The gold of a query that was written from a passage."""

from ..gold.locating import Locator
from ..gold.matching import meets
from ..model.corpus import Passage
from ..model.gold import Gold
from .choice import text_key
from .prompts import excerpt_of


def gold_for(passage: Passage, locator: Locator) -> Gold:
    """The text that the model was shown, as a quote; or the id, if passages that say something else meet that too.

    Which sentence answers is not known, so none is picked.
    """
    quote = " ".join(excerpt_of(passage).split())
    key = text_key(passage.text)
    anywhere = Gold(quote=quote)
    meeting = locator(anywhere)
    copies = [each for each in meeting if text_key(each.text) == key and each.id != passage.id]
    entries = [anywhere]
    # A copy in another document answers as well, and to name this document would make it a miss.
    if passage.doc and all(each.doc == passage.doc for each in copies):
        entries.insert(0, Gold(doc=passage.doc, quote=quote))
    for entry in entries:
        located = locator(entry)
        is_exact = all(text_key(each.text) == key for each in located)
        if is_exact and passage in located and meets(passage, entry, locator.corpus):
            return entry
    if copies:
        return Gold(any=tuple(Gold(each.id) for each in (passage, *copies)))
    return Gold(passage.id)

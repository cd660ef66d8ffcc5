"""Why a corpus lacks a gold entry, where that can be told."""

from dataclasses import replace

from ..model.gold import Gold
from ..text.wording import count, first_few
from .documents import Documents, documents_of
from .locating import Locator
from .names import section_of


def describe_stale(entry: Gold, locator: Locator) -> str:
    """The entry, and what the corpus has in its place if anything. Too slow for more entries than a message shows."""
    for leaf in entry.leaves():
        hint = _hint(leaf, locator)
        if hint:
            return f"{entry}: {hint}"
    return str(entry)


def _hint(entry: Gold, locator: Locator) -> str | None:
    documents = documents_of(locator.corpus)
    if entry.id is not None:
        for path in documents.fitting(entry.id):
            if documents.passages[path][0].doc and not section_of(entry.id):
                return f'{entry.id} is a document, not a passage; write {{"doc": "{entry.id}"}}'
        return None
    if entry.doc is None:
        return None
    if not locator(Gold(doc=entry.doc)):
        return _other_name(
            entry.doc, documents, may_be_misspelt=not entry.quote or bool(_holders(entry.quote, locator))
        )
    if entry.page is not None:
        pages = sorted({each.page for each in locator(replace(entry, page=None)) if each.page is not None})
        if pages and entry.quote:
            return f"the quote is on page {first_few(pages)}"
        if pages:
            return f"no passage has that page; the first is {pages[0]} and the last {pages[-1]}"
    if entry.quote is None:
        return None
    elsewhere = _holders(entry.quote, locator)
    if elsewhere:
        return f"the quote is in {first_few(elsewhere)}"
    return None


def _holders(quote: str, locator: Locator) -> list[str]:
    return list(dict.fromkeys(each.doc or each.id for each in locator(Gold(quote=quote))))


def _other_name(doc: str, documents: Documents, may_be_misspelt: bool) -> str | None:
    """If its quote is nowhere, a document is gone, and one with a similar name is another."""
    fitting = [documents.name_of(path) for path in documents.fitting(doc)]
    if len(fitting) == 1:
        return f"the corpus has other sections of {fitting[0]}; leave out the fragment, or name one of them"
    if fitting:
        remedy = "write its whole name" if documents.is_stem(doc) else "write more of its path"
        return f"that name fits {count(len(fitting), 'document')} ({first_few(fitting)}); {remedy}"
    alike = documents.paths.namesakes(doc)
    if not alike and may_be_misspelt:
        alike = documents.paths.nearest(doc, cutoff=0.8)
    if alike:
        return f"did you mean {first_few([documents.name_of(path) for path in alike])}?"
    return None

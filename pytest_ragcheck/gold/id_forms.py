"""Gold ids that name a hit in another form, such as a document's id where hits are its chunks."""

import re
from collections.abc import Iterable

from ..model.corpus import Passage
from ..model.gold import Gold
from ..model.hits import Hit


def gold_ids(gold: Iterable[Gold]) -> list[str]:
    """The passage ids that these entries name."""
    ids = []
    for entry in gold:
        for leaf in entry.leaves():
            if leaf.id:
                ids.append(leaf.id)
    return ids


def id_mismatch(gold: Iterable[Gold], hits: Iterable[Hit | Passage]) -> str | None:
    """A hint, if a gold id seems to mean one of these hits though it is not that hit's id."""
    ids = gold_ids(gold)
    if not ids:
        return None
    for hit in hits:
        for id in ids:
            hint = _hint(id, hit)
            if hint:
                return hint
    return None


def _hint(id: str, hit: Hit | Passage) -> str | None:
    if id == hit.id:
        return None
    mismatch = f"id mismatch: the gold is {id} and the hit is {hit.id}"
    if id == hit.doc:
        return f'{mismatch}; to accept any chunk of a document, write {{"doc": "{id}"}}'
    if _extends(hit.id, id):
        return f'{mismatch}; to accept any chunk of a document, write {{"doc": "{id}"}} and give hits a doc'
    if id.count(" ") >= 2 and id in (hit.text or ""):
        return f'the gold is read as an id, and is text of the hit {hit.id}; write it as {{"quote": ...}}'
    if _extends(id, hit.id) or _ends_with(hit.id, id) or _ends_with(id, hit.id) or _bare(id) == _bare(hit.id):
        return f'{mismatch}; ids are compared as exact text, so give both one form, or use {{"doc": ...}} gold'
    return None


def shape(id: str) -> str:
    """The form of an id: doc12#3 and doc7#0 both read a9#9."""
    if re.fullmatch(r"[0-9a-f-]{32,}", id):
        return "hash"
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+(?:[ _-][^\W\d_]+)*", "a", id))


def _extends(longer: str, id: str) -> bool:
    return longer.startswith(id) and not longer[len(id)].isalnum()


def _ends_with(longer: str, id: str) -> bool:
    return longer.endswith(id) and longer[-len(id) - 1] in "/:_-\\"


def _bare(id: str) -> str:
    return id.strip().casefold().lstrip("0")

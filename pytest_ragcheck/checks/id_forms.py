"""Gold ids that name a hit in another form, such as a document's id where hits are its chunks."""

import re
from collections.abc import Iterable

from ..model.cases import Case
from ..model.corpus import Passage
from ..model.hits import Hit


def id_mismatch(case: Case, hits: Iterable[Hit | Passage]) -> str | None:
    ids = [leaf.id for entry in case.relevant for leaf in entry.leaves() if leaf.id]
    for hit in hits if ids else ():
        for id in ids:
            if id == hit.id:
                continue
            mismatch = f"id mismatch: the gold is {id} and the hit is {hit.id}"
            if id == hit.doc or _extends(hit.id, id):
                also = "" if id == hit.doc else " and give hits a doc"
                return f'{mismatch}; to accept any chunk of a document, write {{"doc": "{id}"}}{also}'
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

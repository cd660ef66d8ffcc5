"""What the form of an id says: whether a name is one of its kind, and why a gold id is not a hit's."""

import re
from collections.abc import Collection, Iterable

from ..model.corpus import Passage
from ..model.gold import Gold
from ..model.hits import Hit
from .names import EXTENSIONS, PIECE_WORD, is_file_name

_PIECE_OF_FILE = re.compile(rf".#.|.\.(?:{EXTENSIONS})[\W_].", re.IGNORECASE)
_ANY_EXTENSION = re.compile(r"(?<=\w)\.[a-z][a-z0-9]{0,4}\Z")
_NUMBERED_PIECE = re.compile(rf"(.+?)[\W_]+{PIECE_WORD}[\W_]*\d+|(.*\d)[_:]+\d+", re.IGNORECASE)
_HEX = re.compile(r"[0-9a-f][0-9a-f-]{5,}", re.IGNORECASE)
_SEVERAL = 3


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


def has_form_of(name: str, ids: Collection[str]) -> bool:
    """Whether the name could be one of these ids, and is not that of a document which they are pieces of."""
    if "://" in name:
        return any("://" in id and ("#" in id) == ("#" in name) for id in ids)
    if is_file_name(name):
        return any(is_file_name(id) for id in ids)
    if shape(name) in map(shape, ids):
        return True
    if _is_a_word_among_serials(name, ids):
        return False
    if _ANY_EXTENSION.search(name) and not any("." in id for id in ids):
        return False
    families = _families(name)
    if name.isdecimal():
        # Among titles, 1984 is one too.
        families.add("slug")
    for id in ids:
        if families & _families(id) and not _is_piece_of_such(id, name):
            return True
    return False


def _is_a_word_among_serials(name: str, ids: Collection[str]) -> bool:
    """Whether several ids all have one numbered form, as p1, p17 and p20 do, and the name has no number."""
    shapes = set(map(shape, ids))
    return len(set(ids)) >= _SEVERAL and len(shapes) == 1 and "9" in min(shapes) and "9" not in shape(name)


def _families(id: str) -> set[str]:
    if is_file_name(id):
        return {"file"}
    if _PIECE_OF_FILE.search(id):
        return {"piece"}
    if "/" in id or "\\" in id:
        return {"path"}
    families = set()
    if id.isdecimal():
        families.add("number")
    if _HEX.fullmatch(id):
        families.add("hash")
    # A short run of hex digits may as well be a word with a number.
    is_long_hash = "hash" in families and len(id) >= 16 and re.search("[a-fA-F]", id)
    if not id.isdecimal() and not is_long_hash:
        families.add("slug")
    return families


def _is_piece_of_such(id: str, name: str) -> bool:
    """Whether the id is a name of this form with a piece's number, as doc3_0 is beside doc7."""
    match = _NUMBERED_PIECE.fullmatch(id)
    return match is not None and shape(match[1] or match[2]) == shape(name)


def _extends(longer: str, id: str) -> bool:
    return longer.startswith(id) and not longer[len(id)].isalnum()


def _ends_with(longer: str, id: str) -> bool:
    return longer.endswith(id) and longer[-len(id) - 1] in "/:_-\\"


def _bare(id: str) -> str:
    return id.strip().casefold().lstrip("0")

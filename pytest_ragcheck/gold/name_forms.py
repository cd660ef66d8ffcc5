"""What the spelling of a name says about it: whether it is a passage's id, and which other names may mean the same."""

import re
import unicodedata
from collections.abc import Collection
from enum import Enum, auto
from fnmatch import fnmatchcase
from urllib.parse import unquote

from .documents import is_same_document
from .id_forms import shape

_EXTENSIONS = "pdf|docx?|odt|rtf|txt|text|mdx?|markdown|rst|adoc|tex|x?html?|xml|jsonl?|ya?ml|[ct]sv|xlsx?|pptx?"
_EXTENSIONS += "|ipynb|epub|eml"
_FILE = re.compile(rf"(?<=[^/\\])\.(?:{_EXTENSIONS})\Z", re.IGNORECASE)
_PIECE_OF_FILE = re.compile(rf".\.(?:{_EXTENSIONS})[\W_].", re.IGNORECASE)
_ANY_EXTENSION = re.compile(r"(?<=\w)\.[a-z][a-z0-9]{0,4}\Z")
_PIECE_WORD = r"(?:chunk|part|page|passage|para|section|seg|split|node)"
# What a chunker puts after a document's name. "refund-policy" is no piece of "refund", but "refund-2" may be.
_PIECE = re.compile(rf"[#:/\\|@?\[~]|[\W_]+(?:{_PIECE_WORD}|[cps])?[\W_]*\d|[\W_]+[0-9a-f]{{8}}", re.IGNORECASE)
_NUMBERED_PIECE = re.compile(rf"(.+?)[\W_]+{_PIECE_WORD}[\W_]*\d+|(.*\d)[_:]+\d+", re.IGNORECASE)
_HEX = re.compile(r"[0-9a-f][0-9a-f-]{5,}", re.IGNORECASE)
_SEVERAL = 3


class _Family(Enum):
    FILE = auto()
    PATH = auto()
    PIECE = auto()
    NUMBER = auto()
    HASH = auto()
    SLUG = auto()


def is_file_name(name: str) -> bool:
    """Whether the name ends as the file of a document does."""
    return _FILE.search(name) is not None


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
        families.add(_Family.SLUG)
    for id in ids:
        if families & _families(id) and not _is_piece_of_such(id, name):
            return True
    return False


def _is_a_word_among_serials(name: str, ids: Collection[str]) -> bool:
    """Whether several ids all have one numbered form, as p1, p17 and p20 do, and the name has no number."""
    shapes = set(map(shape, ids))
    return len(set(ids)) >= _SEVERAL and len(shapes) == 1 and "9" in min(shapes) and "9" not in shape(name)


def _families(id: str) -> set[_Family]:
    if is_file_name(id):
        return {_Family.FILE}
    if re.search(".#.", id) or _PIECE_OF_FILE.search(id):
        return {_Family.PIECE}
    if "/" in id or "\\" in id:
        return {_Family.PATH}
    families = set()
    if id.isdecimal():
        families.add(_Family.NUMBER)
    if _HEX.fullmatch(id):
        families.add(_Family.HASH)
    # A short run of hex digits may as well be a word with a number.
    is_long_hash = _Family.HASH in families and len(id) >= 16 and re.search("[a-fA-F]", id)
    if not id.isdecimal() and not is_long_hash:
        families.add(_Family.SLUG)
    return families


def _is_piece_of_such(id: str, name: str) -> bool:
    """Whether the id is a name of this form with a piece's number, as doc3_0 is beside doc7."""
    match = _NUMBERED_PIECE.fullmatch(id)
    return match is not None and shape(match[1] or match[2]) == shape(name)


def plain(name: str) -> str:
    """The name without what systems spell differently: letter case, slashes, Unicode form and percent-encoding."""
    text = unicodedata.normalize("NFC", unquote(name)).casefold().replace("\\", "/")
    parts = []
    for part in text.strip().split("/"):
        if part not in ("", "."):
            parts.append(part)
    return "/".join(parts)


def without_extension(name: str) -> str:
    """The name without the extension of a document's file, also where a piece's number follows it."""
    path, mark, piece = name.partition("#")
    return _FILE.sub("", path) + mark + piece


def may_be_same(name: str, found: str) -> bool:
    """Whether two names could be one document's: either may lack folders or the extension, or be in other letters."""
    first = plain(name)
    second = plain(found)
    if "://" in found and not re.search("[?#]", name):
        second = plain(re.split("[?#]", found)[0])
    if is_file_name(first) != is_file_name(second):
        first = without_extension(first)
        second = without_extension(second)
    return is_same_document(first, second) or is_same_document(second, first)


def may_be_piece(id: str, name: str) -> bool:
    """Whether the id is the name and then a piece of that document, as kb/hr/pay.md#3 is for hr/pay.md."""
    text = plain(id)
    for mark in re.finditer(r"(?<=.)[\W_]", text):
        start = text[: mark.start()]
        rest = text[mark.start() :]
        if rest.startswith("/") and not is_file_name(start):
            # The folder hr of hr/faq#1 is not the document kb/hr.md.
            if is_same_document(plain(name), start):
                return True
        elif (is_file_name(start) or _PIECE.match(rest)) and may_be_same(name, start):
            return True
    return False


def with_letters_swapped(name: str) -> list[str]:
    """Each spelling in which two neighbouring letters of a word have changed places. Digits never move."""
    spellings = []
    for word in re.finditer(r"[^\W\d_]{3,}|(?<=\.)[a-zA-Z]{2}", name):
        for at in range(word.start(), word.end() - 1):
            if name[at] != name[at + 1]:
                spellings.append(name[:at] + name[at + 1] + name[at] + name[at + 2 :])
    return spellings


def may_lie_under(found: str, name: str) -> bool:
    """Whether the name is meant as a folder or a pattern, such as hr/ or hr/*.md, that takes in what was found."""
    if "*" in name:
        pattern = plain(name)
    elif name.endswith(("/", "\\")) and "://" not in name:
        pattern = f"{plain(name)}/*"
    else:
        return False
    return fnmatchcase(f"/{plain(found)}", f"*/{pattern}")

"""Text to comparable words, whatever its case, accents, punctuation, spacing or Unicode form."""

import re
import string
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse

import regex

# Scripts written without spaces are split into characters, each worth a part of a word.
_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_ABUGIDAS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED = f"[{_IDEOGRAPHS}{_ABUGIDAS}]"
_WORD = regex.compile(rf"[{UNSPACED}&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+", regex.V1)
_WORD_OR_MARK = regex.compile(rf"{_WORD.pattern}|\p{{M}}", regex.V1)
# Such as the <b> with which a search engine marks the words that matched.
HTML_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_SHARES = [(regex.compile(f"[{_IDEOGRAPHS}]"), 1 / 2), (regex.compile(f"[{_ABUGIDAS}]"), 1 / 4)]
# Accents, Hebrew and Arabic vowel points, the Arabic stretch mark, and invisible characters but the zero-width space.
_OPTIONAL = regex.compile(
    r"[[\u0300-\u036f\u05b0-\u05bd\u0640\u064b-\u065f\u0670\ufe00-\ufe0f\p{Cf}]--\u200b]", regex.V1
)
# For UTF-8: puts ASCII letters in lower case, and makes a space of every other ASCII character but a digit.
_ASCII_BREAKS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_FOLD_ASCII = bytes.maketrans(
    string.ascii_uppercase.encode() + _ASCII_BREAKS, string.ascii_lowercase.encode() + b" " * len(_ASCII_BREAKS)
)

Words = tuple[str, ...]


def fold_text(text: str) -> str:
    """The text in one case and one Unicode form, without accents."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKD", text).casefold()
    folded = unicodedata.normalize("NFKD", folded).replace("ı", "i")
    folded = unicodedata.normalize("NFC", _OPTIONAL.sub("", folded))
    # NFKD splits the Thai vowel AM, and NFC does not join it again.
    return folded.replace("\u0e4d\u0e32", "\u0e33")


def words(text: str) -> Words:
    """The text's folded words. In a script written without spaces, each character is one."""
    if text.isascii():
        return tuple(_split_at_ascii(text))
    return tuple(_WORD.findall(fold_text(text)))


def unordered_words(text: str) -> list[str]:
    """The text's `words` in any order, which is several times as fast on a text that is nearly all ASCII."""
    pieces = _split_at_ascii(text)
    if text.isascii():
        return pieces
    found = list(filter(str.isascii, pieces))
    found += words(" ".join(filterfalse(str.isascii, pieces)))
    return found


def word_spans(folded: str) -> list[tuple[int, int]]:
    """Where each word of a folded text starts and ends. A mark that a cut parted from its letter is one too."""
    pattern = _ASCII_WORD if folded.isascii() else _WORD_OR_MARK
    return [match.span() for match in pattern.finditer(folded)]


def word_count(tokens: Iterable[str]) -> float:
    """How many words these are worth: two Chinese or Japanese characters make one, as do four of Thai."""
    total = 0.0
    for token in tokens:
        if token.isascii():
            total += 1
        else:
            total += _share_of_word(token[0])
    return total


@lru_cache(maxsize=20_000)
def spaced_words(text: str) -> float:
    """How many words of prose a text has. A path or an id is one, and a number none. Any script is counted."""
    total = 0.0
    for piece in text.split():
        if piece[0].isalpha():
            total += max(1, word_count(word for word in words(piece) if len(word) == 1 and not word.isascii()))
    return total


def opening(text: str, length: int) -> str:
    """About the first `length` words of a text, as they were written."""
    last = _nth_word(_WORD.finditer(text), length)
    if last is not None:
        text = text[: last.end()]
    return " ".join(text.split())


def closing(text: str, length: int) -> str:
    """About the last `length` words of a text, as they were written."""
    first = _nth_word(reversed(list(_WORD.finditer(text))), length)
    if first is not None:
        text = text[first.start() :]
    return " ".join(text.split())


def _split_at_ascii(text: str) -> list[str]:
    return text.encode(errors="surrogatepass").translate(_FOLD_ASCII).decode(errors="surrogatepass").split()


def _share_of_word(character: str) -> float:
    for script, share in _SHARES:
        if script.match(character):
            return share
    return 1.0


def _nth_word(matches: Iterable["regex.Match[str]"], number: int) -> "regex.Match[str] | None":
    """The match with which so many words' worth is reached; None if there are fewer."""
    seen = 0.0
    for match in matches:
        seen += word_count([match.group()])
        if seen >= number:
            return match
    return None

"""How a passage differs from a quote that it nearly holds."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from ..model.corpus import Passage
from ..text.folding import fold_text, word_count, words
from ..text.wording import excerpt

# So many words may have been put into the quote on each side of its longest unchanged run.
_SLACK = 8
_PUNCTUATION = ".,;:!?\"'()[]*_`“”‘’"


@dataclass(frozen=True)
class Likeness:
    """The share of a quote's words that one place of a passage has in order, and each difference there."""

    passage: Passage
    share: float
    differences: tuple[str, ...]


def likeness(quote: str, passage: Passage) -> Likeness:
    """Set the quote against the place of the passage that has the longest run of it."""
    old, old_keys = _tokens(quote)
    new, new_keys = _tokens(passage.content)
    anchor = SequenceMatcher(None, old_keys, new_keys, autojunk=False).find_longest_match()
    start = max(0, anchor.b - anchor.a - _SLACK)
    end = anchor.b + len(old) - anchor.a + _SLACK
    new, new_keys = new[start:end], new_keys[start:end]
    same = 0
    differences = []
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_keys, new_keys, False).get_opcodes():
        # What stands before and after the quote is no difference.
        if old_start == 0:
            new_start = max(new_start, new_end - old_end)
        if old_end == len(old):
            new_end = min(new_end, new_start + old_end - old_start)
        if "".join(old_keys[old_start:old_end]) == "".join(new_keys[new_start:new_end]):
            same += old_end - old_start
        else:
            differences.append(_difference(old[old_start:old_end], new[new_start:new_end]))
    return Likeness(passage, same / max(1, len(old)), tuple(differences))


def _difference(old: tuple[str, ...], new: tuple[str, ...]) -> str:
    before = excerpt(" ".join(old).strip(_PUNCTUATION), 40)
    after = excerpt(" ".join(new).strip(_PUNCTUATION), 40)
    if not old:
        return f'adds "{after}"'
    if not new:
        return f'lacks "{before}"'
    return f'has "{after}" for "{before}"'


@lru_cache(maxsize=4096)
def _tokens(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The words as they are shown, and as they are compared. A number keeps its signs."""
    shown: list[str] = []
    keys: list[str] = []
    for token in text.split():
        parts = words(token)
        if word_count(parts) < len(parts):
            # The script has no spaces.
            shown += parts
            keys += parts
        elif any(character.isdigit() for character in token):
            shown.append(token)
            keys.append(fold_text(token).strip(_PUNCTUATION))
        elif parts:
            shown.append(token)
            keys.append("".join(parts))
    return tuple(shown), tuple(keys)

"""Whether a query is copied from a text. Any search by words finds such a query's passage, so it tests little."""

from functools import lru_cache

from ..text.folding import word_count, words

# Fewer words than this are keywords, which a passage may well hold in a row.
_FEWEST_WORDS = 5
_FEWEST_WORDS_IN_A_RUN = 4
_COPIED_SHARE = 0.75


def is_copy(query: str, text: str) -> bool:
    """Whether three quarters of a query of five words or more stand in the text, in runs of four words or more."""
    tokens = words(query)
    size = word_count(tokens)
    if size < _FEWEST_WORDS:
        return False
    source = _spaced(text)
    in_a_run: set[int] = set()
    end = 0
    for start in range(len(tokens)):
        # What is left of a run without its first word is in the text too, so the search goes on from its end.
        end = max(end, start)
        while end < len(tokens) and f" {' '.join(tokens[start : end + 1])} " in source:
            end += 1
        if word_count(tokens[start:end]) >= _FEWEST_WORDS_IN_A_RUN:
            in_a_run.update(range(start, end))
    return word_count(tokens[index] for index in in_a_run) >= _COPIED_SHARE * size


@lru_cache(maxsize=20_000)
def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "

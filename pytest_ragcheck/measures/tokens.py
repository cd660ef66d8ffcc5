"""How many tokens of a prompt the hits take up, by the user's tokenizer or by an estimate from their size."""

from collections.abc import Callable, Iterable, Mapping, Sized
from numbers import Integral
from typing import Any

from ..core.corpus import Corpus
from ..core.errors import ReplyError
from ..core.extensions import guarded
from ..core.hits import Hit
from ..core.wording import excerpt

# Tokenizers work on UTF-8, in which a Latin letter has one byte, a Cyrillic one two, and a Chinese character three.
_BYTES_PER_TOKEN = 4
ESTIMATE_NAME = f"UTF-8 bytes / {_BYTES_PER_TOKEN}"
NEEDS_TEXT = "tokens are counted in the hits' text; return it, name it with --rag-hit text=FIELD, or give --rag-corpus"
_UNLIKE = 1.5


def are_unlike_in_size(ratio: float) -> bool:
    """Whether one system returns so many times the text of another that it is unfair to compare them at one rank."""
    return not 1 / _UNLIKE < ratio < _UNLIKE


class Tokenizer:
    """Counts tokens with a user's function or, without one, estimates them from the number of bytes."""

    def __init__(self, function: Callable[[str], Any] | None = None, name: str | None = None) -> None:
        self.name = name
        self._function = function
        self._counts: dict[str, int] = {}

    def counts(self, hits: Iterable[Hit], corpus: Corpus | None) -> tuple[int, ...] | None:
        """The tokens of each hit; None if one of them has no text. A store may give "" for text that it left out."""
        counts = []
        for hit in hits:
            if hit.text:
                counts.append(self.count(hit.text))
            elif hit.text is not None and corpus is not None and hit.id in corpus.by_id:
                counts.append(self.count(corpus.by_id[hit.id].text))
            else:
                return None
        return tuple(counts)

    def count(self, text: str) -> int:
        """The tokens of one text."""
        function = self._function
        if function is None:
            size = len(text) if text.isascii() else len(text.encode(errors="replace"))
            return -(-size // _BYTES_PER_TOKEN)
        if text not in self._counts:
            returned = guarded(f'the tokenizer {self.name} failed on "{excerpt(text, 40)}"', lambda: function(text))
            self._counts[text] = self._count_in(returned)
        return self._counts[text]

    def check(self) -> None:
        """Raise ReplyError if short and long texts show that the tokenizer pads or truncates."""
        short, long, longer = (self.count("A few words. " * times) for times in (1, 1000, 2000))
        if long == longer:
            raise ReplyError(f"the tokenizer {self.name} counts {long:,} for any long text; turn off its truncation")
        if short == self.count("A few words. " * 4):
            raise ReplyError(f"the tokenizer {self.name} counts {short:,} for any short text; turn off its padding")

    def _count_in(self, returned: Any) -> int:
        # A Hugging Face tokenizer returns a mapping, whose length is the number of its keys.
        if isinstance(returned, Mapping) and "input_ids" in returned:
            returned = returned["input_ids"]
        # That library's fast tokenizers pad and cut a text as their model needs it.
        if hasattr(returned, "attention_mask") and hasattr(returned, "overflowing"):
            if returned.overflowing:
                raise ReplyError(f"the tokenizer {self.name} cuts long texts short; call no_truncation() on it first")
            return int(sum(returned.attention_mask))
        if isinstance(returned, Integral) and not isinstance(returned, bool) and int(returned) >= 0:
            return int(returned)
        if _is_flat_list(returned):
            return len(returned)
        remedy = "it must take a text, and return a whole number or a flat list of tokens"
        raise ReplyError(f"the tokenizer {self.name} returned {excerpt(repr(returned), 60)}; {remedy}")


ESTIMATE = Tokenizer()


def _is_flat_list(value: Any) -> bool:
    """Whether a value is the tokens of one text. A batch has the length 1, however many tokens it contains."""
    if not isinstance(value, Sized) or isinstance(value, str | bytes | Mapping):
        return False
    if isinstance(value, list) and value and isinstance(value[0], list):
        return False
    return getattr(value, "ndim", 1) == 1

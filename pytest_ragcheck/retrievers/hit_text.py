"""A hit's text under a name that is not a usual one: read where `[hits] text` says, and otherwise asked about.

The corpus supplies the text of a hit that has none. It must not stand in for text that the retriever did return, which
may be another chunk, a snippet or an error page.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..errors import InputError
from ..model.corpus import Corpus, Passage
from ..model.hits import Hit
from ..readers.values import key_of
from ..text.folding import spaced_words
from ..text.wording import one_line

# In a hit's metadata: the user has said that none of its fields is its text.
_NO_TEXT = "_no_text"
_NAME_OF_A_TEXT = re.compile(r"(\b|_)(text|txt|contents?|body|passage|snippets?|excerpts?|highlights?|summary)$")
_OTHER_TEXTS = ("title", "query", "question")
# Under any other name, a shorter value is a name, a heading or a date.
_FEWEST_WORDS = 4


def with_text_at(path: str, hit: Hit, item: object, is_required: bool) -> Hit:
    """The hit with the text at this dotted path of what was returned. An empty path leaves the text to the corpus."""
    if not path:
        return replace(hit, text=None, metadata={**hit.metadata, _NO_TEXT: True})
    for source in (item, hit.metadata):
        texts = [text for value in _values_at(source, path.split(".")) for _, text in _texts_in(value)]
        if texts:
            return replace(hit, text="\n".join(texts))
    if is_required:
        raise InputError(f"({one_line(hit.id)}) has no text at {path!r}; correct --rag-hit, or text under [hits]")
    return hit


def _values_at(value: object, keys: Sequence[str]) -> Iterator[object]:
    """A path goes through keys, attributes and lists."""
    if not keys:
        yield value
    elif isinstance(value, Mapping):
        yield from _values_at(value.get(keys[0]), keys[1:])
    elif isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        for inner in value:
            yield from _values_at(inner, keys)
    elif value is not None:
        yield from _values_at(getattr(value, keys[0], None), keys[1:])


def unread_field(hit: Hit, passage: Passage) -> str | None:
    """A field that may be the text of a hit that has none, and that its passage in the corpus does not account for."""
    if hit.text is not None or not hit.metadata or _NO_TEXT in hit.metadata:
        return None
    texts = {name: text for name, text in _texts_in(hit.metadata) if _may_be_text(name, text)}
    if not texts or any(text.split() in (passage.text.split(), passage.content.split()) for text in texts.values()):
        return None
    known = {hit.id, hit.doc, hit.collection, passage.title, passage.doc}
    known.update(text for _, text in _texts_in(passage.metadata))
    return next((name for name, text in texts.items() if text not in known), None)


def unread_text_error(hits: Sequence[Hit], corpus: Corpus) -> str | None:
    """The error for a ranking whose quotes cannot be scored, since a hit's text may be in a field that is not read."""
    for rank, hit in enumerate(hits, 1):
        name = unread_field(hit, corpus.by_id[hit.id]) if hit.id in corpus.by_id else None
        if name is not None:
            return one_line(
                f"hit {rank} ({hit.id}) has no text, and its field {name!r} is not in the corpus; "
                f"give --rag-hit {shlex.quote(f'text={name}')} to score that, or --rag-hit text= to score the corpus's"
            )
    return None


def _texts_in(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each text in nested fields, with its dotted path."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _texts_in(inner, f"{path}.{name}" if path else str(name))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts_in(inner, path)


def _may_be_text(name: str, value: str) -> bool:
    if name in _OTHER_TEXTS:
        return False
    if _NAME_OF_A_TEXT.search(key_of(name)):
        return not value.isdigit()
    return spaced_words(value[:200]) >= _FEWEST_WORDS

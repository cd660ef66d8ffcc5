"""Text that a hit came with, under a name that is not known to hold a passage.

The corpus supplies the text of a hit that has none. It must not stand in for text that the retriever did return, which
may be another chunk, a snippet or an error page.
"""

from collections.abc import Iterator, Mapping, Sequence

from ..model.corpus import Corpus, Passage
from ..model.hits import Hit
from ..text.folding import word_count, words
from ..text.wording import clip, one_line

# A shorter value is a name, a tag or a date.
_FEWEST_WORDS = 3


def unread_field(hit: Hit, passage: Passage) -> str | None:
    """The name of a field in which a hit with no text has prose that its passage in the corpus does not account for."""
    if hit.text is not None or not hit.metadata:
        return None
    prose = {name: text for name, text in _texts_in(hit.metadata) if name != "title" and _is_prose(text)}
    if not prose or not {passage.text, passage.content}.isdisjoint(prose.values()):
        return None
    known = {hit.id, hit.doc, hit.collection, passage.title, passage.doc}
    known.update(text for _, text in _texts_in(passage.metadata))
    return next((name for name, text in prose.items() if text not in known), None)


def unread_text_error(hits: Sequence[Hit], corpus: Corpus) -> str | None:
    """The error for a ranking whose quotes cannot be scored, since a hit's text may be in a field that is not read."""
    for rank, hit in enumerate(hits, 1):
        name = unread_field(hit, corpus.by_id[hit.id]) if hit.id in corpus.by_id else None
        if name is not None:
            found = (
                f"hit {rank} ({one_line(hit.id)}) has no text, and its field {clip(name, 40)!r} is not in the corpus"
            )
            return f'{found}; return what the prompt gets as a string under "text", so that quotes are scored on it'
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


def _is_prose(text: str) -> bool:
    """Paths, URLs and keys have several words too, but no spaces. Some scripts have none either."""
    if "\ufffd" in text or (text.isascii() and len(text.split(maxsplit=_FEWEST_WORDS)) < _FEWEST_WORDS):
        return False
    return word_count(word for word in words(text[:200]) if not word.isdigit()) >= _FEWEST_WORDS

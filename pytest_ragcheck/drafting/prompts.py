"""What a model is asked."""

from pathlib import Path

from ..errors import InputError
from ..files import display_path
from ..model.corpus import Passage
from ..readers.decoding import read_text
from ..text.folding import opening, word_count, words

PLACEHOLDER = "{passage}"
DEFAULT_TEMPLATE = f"""\
Write one question that someone might type into a search box, and that the passage below answers. \
Use your own words, in the language of the passage. \
Name the subject, since the person who asks has not seen the passage. Reply with the question alone.

Passage:
{PLACEHOLDER}

Question:"""
MOST_WORDS = 400


def read_template(path: Path | None) -> str:
    """The prompt in a file, or the default one."""
    if path is None:
        return DEFAULT_TEMPLATE
    template = read_text(path)
    if PLACEHOLDER not in template:
        raise InputError(f"{display_path(path)}: the prompt has no {PLACEHOLDER}; write that where the passage goes")
    return template


def excerpt_of(passage: Passage) -> str:
    """As much of a passage's text as a model is shown."""
    if word_count(words(passage.text)) <= MOST_WORDS:
        return passage.text.strip()
    return opening(passage.text, MOST_WORDS)


def prompt_for(passage: Passage, template: str) -> str:
    """The template with the passage in it, under its title. Other braces, as in an example of JSON, stay."""
    shown = Passage(passage.id, excerpt_of(passage), passage.title)
    return template.replace(PLACEHOLDER, shown.content)

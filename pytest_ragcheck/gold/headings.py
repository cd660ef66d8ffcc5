"""The headings of a folder's documents, which its passages have only in their titles.

A quote may run into a heading, or be one. So the first passage under a heading is read with it, and no other is.
"""

from collections.abc import Mapping

from ..model.corpus import Passage
from .names import is_file_name


def as_in_document(text: str, passage: Passage, by_id: Mapping[str, Passage]) -> tuple[str, str | None]:
    """The text of a passage, or of its hit, under the headings that stand right above it; and the rest of its title."""
    doc, _, number = passage.id.rpartition("#")
    is_of_a_folder = doc == passage.doc and number.isdecimal() and is_file_name(doc)
    if not text or not passage.title or not is_of_a_folder or text.startswith(f"{passage.title}\n"):
        return text, passage.title
    previous = by_id.get(f"{doc}#{int(number) - 1}")
    earlier = (previous.title or "").split(" > ") if previous else []
    headings = passage.title.split(" > ")
    if headings == earlier:
        return text, passage.title
    shared = 0
    while shared < min(len(earlier), len(headings) - 1) and headings[shared] == earlier[shared]:
        shared += 1
    lines = [f"# {heading}" for heading in headings[shared:]]
    # A heading with nothing under it is its passage's text.
    if text != headings[-1]:
        lines.append(text)
    return "\n".join(lines), " > ".join(headings[:shared]) or None

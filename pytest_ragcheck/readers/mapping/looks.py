"""What a value looks like: a file, prose, a flag, or several names in one text."""

import re
from collections.abc import Mapping
from typing import Any

from ..cells import cell_contexts

_EXTENSIONS = (
    "md|mdx|markdown|txt|text|rst|adoc|asciidoc|org|tex|pdf|html?|xhtml|xml|docx?|odt|rtf|epub|pptx?|xlsx?|csv|tsv|"
    "jsonl?|ya?ml|toml|ini|eml|msg|ipynb|py|pyi|js|jsx|ts|tsx|java|kt|go|rs|rb|php|c|h|cc|cpp|hpp|cs|swift|sh|sql|vue|"
    "png|jpe?g|mp3|mp4|vtt|srt"
)
_FILE = re.compile(rf"[^\n]{{1,300}}\.(?:{_EXTENSIONS})|https?://[^\s#]+", re.IGNORECASE)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_NO_ANSWER = re.compile(
    r"unanswerable|no[nt][\W_]?answerable|no[\W_]?answer|out[\W_]?of[\W_]?(scope|domain|corpus|kb)|off[\W_]?topic|"
    r"not[\W_]?(found|in)\b|not[\W_]in[\W_]|impossible|insufficient|abstain|abstention|refus|\bnegative$|\Aoo[sd]\Z",
    re.IGNORECASE,
)
_SETTING = re.compile(
    r"doc|(?:[a-z]+_)?(?:id|pages?|lines?|start|end|min|max|k|rank|count|grade|rating|score|year)(?:_[a-z]+)?|.*@\d+",
    re.IGNORECASE,
)
_NOTHING = ("-", "—", "n/a", "#n/a", "nan", "none", "null")
_FLAGS = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}
_WORDS_OF_A_PASSAGE = 8


def is_file(text: str) -> bool:
    """Whether the text is a file's name or a page's address."""
    return _FILE.fullmatch(text) is not None


def word_count(text: str) -> int:
    """Its words. Two characters of a script that has no spaces count as one."""
    return len(text.split()) + len(_UNSPACED_SCRIPT.findall(text)) // 2


def is_nothing(value: object) -> bool:
    """Whether the value is a text that people write for no value."""
    return isinstance(value, str) and value.strip().lower() in _NOTHING


def flag_in(value: object) -> bool | None:
    """The truth that the value states; None if it states none."""
    return _FLAGS.get(str(value).strip().lower())


def says_no_answer(value: object) -> bool:
    """Whether a category such as out_of_scope says that the query has no answer."""
    return isinstance(value, str) and len(value) < 40 and _NO_ANSWER.search(value) is not None


def grades_by_name(value: Mapping[str, Any]) -> dict[str, Any] | None:
    """The grades in {name: grade}, or in {grade: [names]} as RRE has them. None for an object of fields."""
    if all(re.fullmatch(r"-?[0-9]", key) and isinstance(names, list) for key, names in value.items()):
        return {str(name): int(grade) for grade, names in value.items() for name in names}
    if any(_SETTING.fullmatch(key) for key in value):
        return None
    if all(grade is None or type(grade) in (int, float) for grade in value.values()):
        return dict(value)
    return None


def is_pages_by_document(value: object) -> bool:
    """Whether the value is such as {"kiln.pdf": [3, 4]}, and not an object of fields such as start and end."""
    if not isinstance(value, Mapping) or not value or any(_SETTING.fullmatch(key) for key in value):
        return False
    return all(isinstance(pages, list) for pages in value.values())


def names_in(text: str, in_sheet: bool) -> list[str]:
    """The ids or documents in one text. It is split only where that cannot cut a name in two."""
    for separator in "\n;|,":
        parts = [part.strip() for part in text.split(separator) if part.strip()]
        if separator not in text or not parts:
            continue
        if all(map(is_file, parts)):
            return parts
        # A title may well hold a comma, and an id in JSON may hold anything.
        if in_sheet and (separator != "," or not any(" " in part or is_file(part) for part in parts)):
            return parts
    return [text.strip()]


def quotes_in(text: str, in_sheet: bool) -> list[str]:
    """The quotes in one text. DeepEval joins its contexts with a bare bar."""
    parts = text.split("|")
    if all(word_count(part) >= _WORDS_OF_A_PASSAGE for part in parts) and " | " not in text:
        return parts
    if in_sheet:
        return cell_contexts(text)
    return [text]

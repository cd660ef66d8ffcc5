"""What is in one value of a golden set.

People and spreadsheets put lists, pages and grades into one text. It is taken apart only where that is beyond doubt.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from ..core.errors import AmbiguousError, BadValueError, FormatError
from ..core.wording import clip
from .tables import plain_number
from .values import all_numbers

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|.)")
_LETTER_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_FLAGS = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}
_GRADES = {word: int(flag) for word, flag in _FLAGS.items()} | {"relevant": 1, "irrelevant": 0, "not relevant": 0}
_NOTHING = ("", "-", "\u2014", "n/a", "nan", "none", "null")
_PAGES = re.compile(r"(?:(?:pp?|pg|pages?)\.?\s*)?([0-9]{1,6})(?:\.0*)?(?:\s*[-\u2013]\s*([0-9]{1,6}))?", re.IGNORECASE)
_LONGEST_RANGE = 100
_EXTENSIONS = (
    "md|mdx|markdown|txt|text|rst|adoc|asciidoc|org|tex|pdf|html?|xhtml|xml|docx?|odt|rtf|epub|pptx?|xlsx?|csv|tsv|"
    "jsonl?|ya?ml|toml|ini|eml|msg|ipynb|py|pyi|js|jsx|ts|tsx|java|kt|go|rs|rb|php|c|h|cc|cpp|hpp|cs|swift|sh|sql|vue|"
    "png|jpe?g|mp3|mp4|vtt|srt"
)
_FILE = re.compile(rf"[^\n]{{1,300}}\.(?:{_EXTENSIONS})|https?://[^\s#]+", re.IGNORECASE)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


def is_nothing(value: object) -> bool:
    """Whether the value is null, or a text that people write for no value, such as N/A."""
    return value is None or value != value or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def is_file(text: str) -> bool:
    """Whether the text is a file's name or a web page's address."""
    return _FILE.fullmatch(text) is not None


def form_of(name: str) -> str:
    """The form that names of one kind share: "a file", or the name with 0 for each of its numbers."""
    return "a file" if is_file(name) else re.sub(r"[0-9a-f]{8,}(-[0-9a-f]+)*|\d+", "0", name)


def word_count(text: str) -> int:
    """How many words the text has. Two characters of a script without spaces count as one."""
    return len(text.split()) + len(_UNSPACED_SCRIPT.findall(text)) // 2


def is_sentence(text: str) -> bool:
    """Whether the text is surely prose. A title or a question may be an id, so it takes a full stop."""
    if text.endswith("。"):
        return len(text) >= 8
    return text.rstrip("\"'”)").endswith((".", "!")) and is_wordy(text)


def is_wordy(text: str) -> bool:
    """Whether the text has five words or more, most in lower case, and does not end as an id or a file's name does."""
    words = text.split()
    in_lower_case = [word for word in words if word.rstrip(",.;:!?").isalpha() and word.islower()]
    return len(words) >= 5 and len(in_lower_case) > len(words) / 2 and not re.search(r"\d\Z|\.\w+\Z", text)


def flag_in(value: object) -> bool | None:
    """The truth that the value states; None if it states none."""
    return _FLAGS.get(str(value).strip().lower())


def grade_in(value: object, words: Mapping[str, int]) -> int | None:
    """The grade that a value states: by the user's `words`, as a whole number, or as yes or no. Otherwise None."""
    text = str(value).strip().casefold()
    if text in words:
        return words[text]
    if number := re.fullmatch(r"([+-]?[0-9]{1,9})(\.0+)?", plain_number(text)):
        return int(number[1])
    return _GRADES.get(text.replace("_", " "))


def looks_like_pages(value: object) -> bool:
    """Whether the value begins with a page's number."""
    return _PAGES.match(str(value).lstrip("['\" ")) is not None


def pages_in(value: object) -> range:
    """The page, or the range of pages, in a value such as 14, "p. 14" or "14-15"."""
    match = _PAGES.fullmatch(plain_number(str(value).strip()))
    span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not 0 < len(span) <= _LONGEST_RANGE:
        remedy = f"write a number, a list such as 3; 14, or a range such as 14-15 of up to {_LONGEST_RANGE} pages"
        raise BadValueError(f"the page {clip(str(value), 40)!r} cannot be read; {remedy}")
    return span


def split_pages(text: str) -> list[Any]:
    """The pages in a text such as "3; 14-15"."""
    if re.fullmatch(r"[0-9]{1,2},[0-9]{3}", text):
        raise AmbiguousError(f"the page {text!r} may be one page or two; leave out the comma, or put ; in its place")
    return cell_list(plain_number(text))


def split_names(text: str, in_sheet: bool) -> list[str]:
    """The documents in one text. It is split only where that cannot cut a name in two."""
    for separator in "\n;|,":
        parts = _parts(text, separator)
        if separator not in text or not parts:
            continue
        if all(map(is_file, parts)):
            return parts
        # A title may well contain a comma, and an id in JSON may contain anything.
        if in_sheet and (separator != "," or not any(" " in part or is_file(part) for part in parts)):
            return parts
    return [text.strip()]


def split_quotes(text: str, in_sheet: bool) -> list[str]:
    """The quotes between bars, as DeepEval and people join them. Commas, semicolons and line breaks are prose."""
    parts = [part.strip() for part in text.split("|")]
    shortest = min(map(word_count, parts))
    # The bars of a table or a breadcrumb have spaces around them, and a word or two between them.
    if (shortest >= 8 and " | " not in text) or (in_sheet and shortest >= 3 and "\n" not in text):
        return parts
    return [text]


def check_intact(id: str) -> str:
    """The id, unless it is what a spreadsheet makes of a long number or a broken formula."""
    if re.fullmatch(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|N/A)", id):
        raise BadValueError(f"the cell shows the error {id}; fix its formula, or enter the value")
    if re.fullmatch(r"\d[.,]\d+E\+\d+", id):
        raise BadValueError(f"the id {id} was rounded by a spreadsheet; format the column as text and enter it again")
    return id


def is_list_of_texts(cell: str) -> bool:
    """Whether the cell is texts in brackets, as JSON or Python has them, and not prose that opens with a bracket."""
    return re.fullmatch(r"""\[\s*(?:['"].*)?\]""", cell, re.DOTALL) is not None


def cell_list(cell: str) -> list[Any]:
    """The items of a list as JSON, Python or NumPy prints one, or between line breaks, semicolons, bars or commas."""
    bracketed = cell.startswith("{") or (cell.startswith("[") and cell.endswith("]"))
    if not bracketed:
        separator = next((mark for mark in "\n;|" if mark in cell), ",")
        return _parts(cell, separator)
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        return _printed_list(cell)
    if isinstance(value, list):
        return value
    if not all_numbers(value.values()):
        return [value]
    return [{"id": id, "grade": grade} for id, grade in value.items()]


def _parts(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def _printed_list(cell: str) -> list[str]:
    """The items of a flat list as Python or NumPy prints one."""
    outside_quotes = re.sub(_QUOTED, "", cell)
    if cell.startswith("{") or re.search(r"[{}]|\.\.\.", outside_quotes):
        raise FormatError(f"{clip(cell, 40)} is not valid JSON; correct it, or list ids with ; between")
    opens_with_quote = cell[1:].lstrip().startswith(("'", '"'))
    items = []
    for quoted, bare in re.findall(rf"({_QUOTED})|([^\s,;]+)", cell[1:-1]):
        if quoted:
            items.append(_ESCAPE.sub(_unescaped, quoted[1:-1]))
        elif not opens_with_quote or re.fullmatch(r"-?\d+", bare):
            items.append(bare)
        elif bare not in ("None", "nan"):
            raise FormatError(f"the list {clip(cell, 40)} has {clip(bare, 20)} outside its quotes; write it as JSON")
    return items


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return _LETTER_ESCAPES.get(code, code)

"""The block of YAML, TOML or JSON that site generators keep at the top of a Markdown file."""

import json
import re
import tomllib
from typing import Any

_YAML = re.compile(r"\s*^---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_TOML = re.compile(r"\s*^\+\+\+[ \t]*\n((?:.*\n)*?)\+\+\+[ \t]*(?:\n|\Z)", re.MULTILINE)
_JSON = re.compile(r"(\{[ \t]*\n(?:.*\n)*?\})[ \t]*(?:\n|\Z)")
_FIRST_YAML_KEY = re.compile(r"(?:#.*\n\n*)*[\w-]+:|\n+[\w-]+:\s")
_FIRST_TOML_KEY = re.compile(r"(?:#.*\n|\n)*[\w-]+ *=")
_KEY_OR_COMMENT = re.compile(r'^\s*(?:#.*|(?:- )?(?:"?[\w-]+"? ?[:=])?)')
# Two words, or a script that may have no spaces.
_PHRASE = re.compile(r"\w\W* \W*\w|[^\x00-\x7f]")
_TITLE_LINE = re.compile(r"^title *[:=](.*)", re.MULTILINE | re.IGNORECASE)


def split_front_matter(text: str) -> tuple[str, int, str]:
    """The front matter's title or "", the number of words in its other phrases, and the text after it."""
    for pattern, parse in ((_YAML, _yaml_fields), (_TOML, _toml_fields), (_JSON, _json_fields)):
        match = pattern.match(text)
        if match is None:
            continue
        fields = parse(match[1])
        if fields is not None:
            title = _title_in(fields)
            return title, _words_of_phrases(match[1], title), text[match.end() :]
    return "", 0, text


def _yaml_fields(block: str) -> dict[Any, Any] | None:
    """None if the block is prose between two rules."""
    import yaml

    try:
        # This loader leaves a title such as 1.10 or No as it is written.
        fields = yaml.load(block, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        fields = block
    begins_with_heading = block.startswith("\n") and block.lstrip().startswith("#")
    if begins_with_heading:
        return None
    if fields is None:
        return {}
    if isinstance(fields, dict):
        return fields
    if _FIRST_YAML_KEY.match(block):
        return _title_line(block)
    return None


def _toml_fields(block: str) -> dict[Any, Any] | None:
    try:
        return tomllib.loads(block)
    except (ValueError, RecursionError):
        if _FIRST_TOML_KEY.match(block):
            return _title_line(block)
        return None


def _json_fields(block: str) -> dict[Any, Any] | None:
    """None unless it has a title, since a page may well begin with an example of JSON."""
    try:
        fields: dict[Any, Any] = json.loads(block)
    except (ValueError, RecursionError):
        return None
    if "title" not in fields:
        return None
    return fields


def _title_line(block: str) -> dict[Any, Any]:
    """The title of a block that does not parse, as one with a template or an unquoted colon does not."""
    match = _TITLE_LINE.search(block)
    if match is None:
        return {}
    return {"title": match[1].strip().strip("\"'")}


def _title_in(fields: dict[Any, Any]) -> str:
    for name, value in fields.items():
        if str(name).lower() == "title" and isinstance(value, str | int):
            return " ".join(str(value).split())
    return ""


def _words_of_phrases(block: str, title: str) -> int:
    """A site may show a phrase, such as a description. Keys, comments and values of one word are settings."""
    values = [_KEY_OR_COMMENT.sub("", line) for line in block.split("\n")]
    phrases = " ".join(value for value in values if _PHRASE.search(value))
    return sum(word not in title for word in re.findall(r"\w+", phrases))

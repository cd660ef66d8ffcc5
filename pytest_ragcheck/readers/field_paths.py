"""The maps `[hits]` and `[passages]`: reading a record by one, and showing a record that needs one.

A map gives a dotted path for some of our fields. An empty path says that the records have no such field, and "." is the
record itself. Names only ever choose what a message proposes: nothing here reads a record by a guess.
"""

import itertools
import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ..errors import InputError, suggest
from ..text.folding import spaced_words
from ..text.redaction import redact_options
from ..text.wording import count, excerpt, first_lines
from .field_names import DOC_NAMES, ID_NAMES, PAGE_NAMES, TEXT_NAMES, decoded, metadata_of
from .paths import is_empty, step, unpacked, values_at
from .values import as_list, as_text, key_of

FieldPaths = Mapping[str, str]

NO_PATHS: FieldPaths = {}
ITSELF = "."
HIT_KEYS = ("list", "id", "text", "doc", "page", "collection", "score", "distance", "error", "ignore")
PASSAGE_KEYS = ("id", "text", "title", "doc", "page", "collection")

_NAME_OF_A_TEXT = re.compile(r"(\b|_)(text|txt|contents?|body|passage|snippets?|excerpts?|highlights?|summary)$")
# Under any other name, a shorter value is a name, a heading or a date.
_FEWEST_WORDS_OF_A_TEXT = 4
# These take several paths, separated by commas.
_LISTS = ("error", "ignore")
_LIKELY_NAMES = {
    "id": (*ID_NAMES, "uuid", "pk", "key", "object_id", "corpus_id", "docno", "docid"),
    "doc": (*DOC_NAMES, "uri", "url", "path"),
    "page": PAGE_NAMES,
    "collection": ("collection",),
}
_DEEPEST = 6
# An object may refer to its client, and that to much else.
_MOST_FIELDS = 2000


class NeedsMap(InputError):
    """A record or a reply has no form that is known. Whoever catches this shows its structure and proposes a map."""


def parse_paths(table: object, what: str, keys: Collection[str]) -> dict[str, str]:
    """A map from its table in the settings. `keys` are HIT_KEYS or PASSAGE_KEYS."""
    if not isinstance(table, Mapping):
        raise InputError(f'{what} must be a table of OURS = THEIRS, such as text = "fields.body"')
    paths = {}
    for written, path in table.items():
        ours = key_of(str(written))
        if ours not in keys:
            raise InputError(f"{what} has no key {written!r}; {suggest(ours, keys)}")
        if ours in _LISTS:
            path = ",".join(as_text(each, f"the {ours} of {what}") for each in as_list(path))
        paths[ours] = as_text(path, f"the {ours} of {what}").strip()
    if paths.get("score") and paths.get("distance"):
        raise InputError(f"{what} has both score and distance; keep the one by which the hits are ordered")
    return paths


def paths_from_flags(texts: Sequence[str], flag: str, keys: Collection[str]) -> dict[str, str]:
    """A map from the values of a repeated flag, each written OURS=THEIRS."""
    table: dict[str, str] = {}
    for text in texts:
        ours, equals, path = map(str.strip, text.partition("="))
        if not equals:
            raise InputError(f"{flag} {text!r} must read OURS=THEIRS, such as text=fields.body")
        if ours in _LISTS and ours in table:
            path = f"{table[ours]},{path}"
        table[ours] = path
    return parse_paths(table, flag, keys)


def listed_paths(paths: FieldPaths, key: str) -> list[str]:
    """The paths under `error` or `ignore`."""
    return [path.strip() for path in paths.get(key, "").split(",") if path.strip()]


def mapped_values(record: object, fields: Mapping[str, Any], paths: FieldPaths) -> dict[str, Any]:
    """The value at each path that matches, in the record as it came or else among its `fields` and their metadata."""
    values: dict[str, Any] = {}
    for ours, path in paths.items():
        if not path:
            values[ours] = None
            continue
        found = [record] if path == ITSELF else _at(record, path) or _at(fields, path) or _at(metadata_of(fields), path)
        # Some stores keep every field in a list, and a data frame has NaN for null.
        items = [item for value in found for item in as_list(value) if isinstance(item, str) or not is_empty(item)]
        if items and isinstance(items[0], dict):
            raise NeedsMap(f"has fields at {path!r}, and the {ours} is a plain value")
        if ours == "text" and items:
            values[ours] = "\n".join(as_text(decoded(item, repr(path)), f"the text at {path!r}") for item in items)
        elif len(items) > 1:
            raise InputError(f"{path!r} has {len(items)} values, and there is one {ours}; choose it by its index")
        elif items:
            values[ours] = decoded(items[0], repr(path))
        # A null counts only in a field that is there: some objects give None for any attribute.
        elif found and (step(fields, path) or path[0].isdecimal()):
            values[ours] = None
    return values


def own_fields(value: Any) -> Mapping[Any, Any]:
    """A mapping as it is, or the public attributes that an object stores. No property is evaluated."""
    if isinstance(value, Mapping):
        return value
    if type(value) in (str, int, float, bool, list):
        return {}
    names = list(getattr(value, "__dict__", None) or ())
    for base in type(value).__mro__:
        names += as_list(vars(base).get("__slots__")) + as_list(vars(base).get("_fields"))
    # The classes of OpenAPI Generator and pydantic keep fields there.
    for store in {"_data_store", "__pydantic_extra__"}.intersection(names):
        names += getattr(value, store) or ()
    return {name: getattr(value, name, None) for name in names if isinstance(name, str) and not name.startswith("_")}


def structure(value: Any) -> list[tuple[str, Any]]:
    """Each plain value and list inside a value, with its dotted path. A list's first item stands for the others."""
    return list(itertools.islice(_walk(value, "", 0), _MOST_FIELDS))


def outline(value: Any) -> list[str]:
    """Lines that show a value's structure: each path, with its type and an excerpt."""
    lines = []
    for path, inner in structure(value):
        shown = type(inner).__name__
        if isinstance(inner, list | tuple):
            shown = f"a list of {count(len(inner), 'item')}"
        elif isinstance(inner, str | int | float):
            shown += f" {excerpt(repr(redact_options(inner, path)), 50)}"
        if inner is not None and type(inner) is not dict:
            lines.append(f"  {path or ITSELF}: {shown}")
    return first_lines(lines, 30)


def likely_paths(record: Any) -> dict[str, str]:
    """A map to propose for a record, from its fields' names. Fields beside the text come before those further out."""
    values = {path: value for path, value in structure(record) if path and _prints_as_text(value)}
    names = {path: key_of(path.rpartition(".")[2]) for path in values}
    texts = [path for path, value in values.items() if isinstance(value, str)]
    named = [path for path in texts if names[path] in TEXT_NAMES or _NAME_OF_A_TEXT.search(names[path])]
    prose = [path for path in texts if may_be_text(path, values[path])]
    text = max(named or prose, key=lambda path: len(values[path]), default="")
    beside = text.rpartition(".")[0]
    nearest = sorted(values, key=lambda path: path.rpartition(".")[0] != beside)
    paths = {"text": text} if text else {}
    for ours, likely in _LIKELY_NAMES.items():
        path = next((path for path in nearest if names[path] in likely), None)
        # Around a passage that a store has wrapped under its own id, a source or a collection is the store's too.
        is_the_stores = ours != "id" and beside and "id" in paths and path and "." not in path
        if path is not None:
            paths[ours] = "" if is_the_stores else path
    for path in values:
        if re.search("score|relevance|similarity|distance|text_match", names[path]):
            paths["distance" if "distance" in names[path] else "score"] = path
            break
    return {ours: paths[ours] for ours in HIT_KEYS if ours in paths}


def may_be_text(path: str, value: str) -> bool:
    """Whether a field may be the text of a passage, by its name or else by its length."""
    if _NAME_OF_A_TEXT.search(key_of(path)):
        return not value.isdigit()
    return spaced_words(value[:200]) >= _FEWEST_WORDS_OF_A_TEXT


def shown_key(key: object) -> str:
    """A key for a message. A mapping may have the texts of passages as its keys."""
    name = str(key)
    return excerpt(name, 60) if " " in name or len(name) > 80 or not name.isascii() else name


def as_flags(paths: FieldPaths, flag: str = "--rag-hit") -> str:
    """A map as flags to paste into a shell."""
    return " ".join(f"{flag} {shlex.quote(f'{ours}={path}')}" for ours, path in paths.items())


def as_toml(paths: FieldPaths, table: str) -> list[str]:
    """A map as lines to paste into ragcheck.toml."""
    return [f"[{table}]", *(f"{ours} = {json.dumps(path, ensure_ascii=False)}" for ours, path in paths.items())]


def _walk(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    value = unpacked(value)
    is_list = isinstance(value, list | tuple) and not hasattr(value, "_fields")
    fields = {} if is_list or depth == _DEEPEST or _prints_as_text(value) else own_fields(value)
    if not fields:
        yield path, value
    if is_list and value and depth < _DEEPEST:
        inner = f"{path}.0".lstrip(".") if isinstance(value[0], list) else path
        yield from _walk(value[0], inner, depth + 1)
    for name, inner in fields.items():
        yield from _walk(inner, f"{path}.{shown_key(name)}".removeprefix("."), depth + 1)


def _at(record: object, path: str) -> list[Any]:
    return [found.value for found in values_at(record, path)]


def _prints_as_text(value: object) -> bool:
    """Whether this is a plain value, such as a string, a number or a UUID, and has no fields worth showing."""
    if isinstance(value, str):
        return unpacked(value) is value
    has_parts = hasattr(type(value), "__iter__") or hasattr(type(value), "__getitem__")
    return isinstance(value, bytes | int | float) or (type(value).__str__ is not object.__str__ and not has_parts)

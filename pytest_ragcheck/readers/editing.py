"""Changing, adding and removing cases in a JSONL file, and leaving every other byte as it was.

The file is never written out from its values. An edit finds where a record or one of its fields is in the text, and
replaces only that, so comments, spacing, the encoding and the owner's spelling of each field all stay.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.cases import Case, Gold
from ..core.errors import DuplicateError, FileAccessError, FormatError, InputError, OverwriteError, Problems, at
from ..core.files import cannot_write, display_path, locked, shell_path, write_files
from .cases import GOLD_KEYS, QUERY_KEYS, parse_case, parse_gold
from .decoding import kind_of, read_text, read_verbatim
from .records import json_records, skip_filler
from .values import Fields, as_list, key_of

_DECODER = json.JSONDecoder()
# Half of a pair cannot be encoded, and many editors take the others for line ends.
_ALWAYS_ESCAPED = re.compile("[\ud800-\udfff\x85\u2028\u2029]")

_SPELLINGS = {"query": QUERY_KEYS, "gold": GOLD_KEYS, "id": ("id", "_id")}
_OTHER_KINDS = ("csv", "tsv", "yaml", "yml", "xlsx", "parquet")
_LINE_END = re.compile(r"\r\n|\r|\n")
_REST_OF_LINE = re.compile(r"[ \t,]*(?:\r\n|\r|\n|\Z)")


class ChangedOnDisk(OverwriteError):
    """A case is not as it was when it was read, so writing it would lose someone's change."""


@dataclass(frozen=True)
class Record:
    """A case, and its text in the file."""

    case: Case
    text: str

    def value(self, field: str) -> Any:
        """A field such as "gold" as it is written, under whichever of its names; None if it is absent."""
        return Fields(json.loads(self.text)).take(*_keys(field))


@dataclass(frozen=True)
class Edit:
    """One change to one record. An added one has no `before`, and a removed one no `after`."""

    before: Record | None
    after: Record | None


class CasesFile:
    """A JSONL file of cases. Each edit reads it afresh under a lock, and replaces it atomically or not at all."""

    def __init__(self, path: Path, passed: Sequence[str] = ()) -> None:
        self.path = path
        self.passed = passed

    def records(self) -> list[Record]:
        """The file's cases; none if there is no file. One that cannot be edited in place is an InputError."""
        return list(_FileText(self.path, self.passed).starts)

    def add(self, fields: Mapping[str, Any]) -> Edit:
        """Put a case at the end, spelling its fields as the last case does."""
        with self._editing() as file:
            last = next(reversed(file.starts), None)
            members = _members(last.text) if last else []
            spelt = {}
            for field, value in fields.items():
                member = _find(members, field)
                spelt[member.key if member else field] = value
            return Edit(None, file.insert(to_text(spelt, file.ascii_only)))

    def add_all(self, cases: Sequence[Mapping[str, Any]]) -> None:
        """Put several cases at the end, in a single write."""
        with self._editing() as file:
            file.insert_all([to_text(fields, file.ascii_only) for fields in cases])

    def change(self, record: Record, fields: Mapping[str, Any]) -> Edit:
        """Give a case these values, under its own spelling of each field. None removes a field."""
        (edit,) = self.change_all({record: fields})
        return edit

    def change_all(self, changes: Mapping[Record, Mapping[str, Any]]) -> list[Edit]:
        """Change several cases as `change` does one, in a single write: all of them, or none."""
        with self._editing() as file:
            texts = {}
            for record, fields in changes.items():
                text = record.text
                for field, value in fields.items():
                    text = _with_field(text, field, value, file.ascii_only)
                texts[record] = text
            return [Edit(before, after) for before, after in zip(texts, file.replace(texts), strict=True)]

    def remove(self, record: Record) -> Edit:
        """Take a case out. Comments above and beside it stay."""
        with self._editing() as file:
            return Edit(file.remove(record), None)

    def undo(self, edit: Edit) -> None:
        """Take an edit back, and keep whatever else has changed in the file since."""
        with self._editing() as file:
            if edit.before and edit.after:
                file.replace({edit.after: edit.before.text})
            elif edit.after:
                file.remove(edit.after)
            elif edit.before:
                file.insert(edit.before.text, edit.before.case.line)

    @contextmanager
    def _editing(self) -> Iterator["_FileText"]:
        try:
            # The file is replaced and not written to, so the system would not ask for its permission.
            if self.path.exists() and not self.path.stat().st_mode & 0o222:
                raise FileAccessError(f"{display_path(self.path)} is read-only; make it writable to have it edited")
            with locked(self.path):
                file = _FileText(self.path, self.passed)
                yield file
                write_files({self.path: file.text.encode(file.encoding)})
        except OSError as error:
            raise FileAccessError(cannot_write(self.path, error)) from None


def to_text(value: object, ascii_only: bool = False) -> str:
    """A value as JSON on one line."""
    text = json.dumps(value, ensure_ascii=ascii_only)
    return _ALWAYS_ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def gold_items(value: object) -> list[Any]:
    """Gold in any of its forms, as a list of entries. Those of a list stay as they were written."""
    if not isinstance(value, Mapping):
        return as_list(value)
    return [entry.to_json() for entry in parse_gold(value)]


def with_entry_replaced(value: object, old: Gold, new: Gold) -> Any:
    """Gold as a file has it, with `new` for `old`, also inside "any". An entry keeps its grade."""
    if isinstance(value, list):
        return [_replace_in_entry(item, old, new) for item in value]
    entries = parse_gold(value)
    if isinstance(value, Mapping) and list(value) == [entry.id for entry in entries]:
        if old.id not in value:
            return value
        if new.id is None or new.id in value:
            return with_entry_replaced(gold_items(value), old, new)
        return {new.id if id == old.id else id: grade for id, grade in value.items()}
    return _replace_in_entry(value, old, new)


@dataclass(frozen=True)
class _Member:
    """A field of an object, and where it is in the object's text."""

    key: str
    value: Any
    start: int
    value_start: int
    end: int


def _with_field(text: str, field: str, value: object, ascii_only: bool) -> str:
    """The object's text with this value in the field, which is put last if it is new. None removes the field."""
    members = _members(text)
    member = _find(members, field)
    if member is None:
        if value is None:
            return text
        end = members[-1].end
        return f"{text[:end]}, {to_text(field)}: {to_text(value, ascii_only)}{text[end:]}"
    if value is not None:
        return text[: member.value_start] + to_text(value, ascii_only) + text[member.end :]
    position = members.index(member)
    if position + 1 < len(members):
        return text[: member.start] + text[members[position + 1].start :]
    if position == 0:
        return "{}"
    return text[: members[position - 1].end] + text[member.end :]


def _members(text: str) -> list[_Member]:
    members = []
    start = skip_filler(text, 1)
    while text[start] != "}":
        key, key_end = _DECODER.raw_decode(text, start)
        value_start = skip_filler(text, text.index(":", key_end) + 1)
        value, end = _DECODER.raw_decode(text, value_start)
        members.append(_Member(key, value, start, value_start, end))
        start = skip_filler(text, end)
    return members


def _find(members: list[_Member], field: str) -> _Member | None:
    """The member that `Fields.take` reads: the first by the order of the keys that has a value, else a blank one."""
    blank = None
    for key in _keys(field):
        for member in members:
            if key_of(member.key) != key:
                continue
            if member.value is not None and str(member.value).strip():
                return member
            blank = blank or member
    return blank


def _replace_in_entry(item: Any, old: Gold, new: Gold) -> Any:
    (entry,) = parse_gold([item])
    if entry == replace(old, grade=entry.grade):
        return replace(new, grade=entry.grade).to_json()
    if not entry.any:
        return item
    changed = dict(item)
    for key, alternatives in item.items():
        if key_of(key) == "any":
            changed[key] = with_entry_replaced(as_list(alternatives), old, new)
    return changed


def _keys(field: str) -> Sequence[str]:
    return _SPELLINGS.get(field, (field,))


class _FileText:
    """A file's exact text and where each record starts in it, for one edit."""

    def __init__(self, path: Path, passed: Sequence[str]) -> None:
        self.path = path
        self.passed = passed
        self.starts: dict[Record, int] = {}
        if kind_of(path) in _OTHER_KINDS:
            raise self._refusal("it is not JSONL")
        as_read = read_text(path) if path.exists() else ""
        verbatim = read_verbatim(path)
        if verbatim is None:
            raise self._refusal("it is an archive, or its bytes would not be kept")
        self.text, self.encoding = verbatim
        self._locate(as_read)
        self._by_text = {record.text: record for record in self.starts}
        self._by_id: dict[str, list[Record]] = {}
        for record in self.starts:
            self._by_id.setdefault(record.case.id, []).append(record)
        # A code page is missing most characters, and JSON's escapes read the same in any.
        self.ascii_only = not self.encoding.startswith("utf-")

    def _refusal(self, reason: object) -> InputError:
        name = display_path(self.path)
        remedy = f"make a plain JSONL copy with: rag-cases import {shell_path(self.path)} --out DIR"
        return FormatError(f"{name} cannot be edited in place: {reason}; {remedy}")

    def _locate(self, as_read: str) -> None:
        if self.text.startswith("[", skip_filler(self.text, 0)):
            raise self._refusal("it is a JSON array, and not one case a line")
        problems = Problems()
        try:
            records = list(json_records(as_read, display_path(self.path), problems))
            problems.raise_any()
        except InputError as error:
            raise self._refusal(str(error).partition("\n")[0]) from None
        end = 0
        for line, fields in records:
            start = skip_filler(self.text, end)
            if not self.text.startswith("{", start):
                raise self._refusal(f"line {line} is not one case")
            try:
                case = parse_case(fields, self.path, line, self.passed)
            except InputError as error:
                raise self._refusal(f"line {line} is not a plain case ({error})") from None
            _, end = _DECODER.raw_decode(self.text, start)
            self.starts[Record(case, self.text[start:end])] = start
        if len(self.starts) < len(records):
            raise DuplicateError(f"{display_path(self.path)}: a case stands twice; rag-cases check shows where")

    def replace(self, texts: Mapping[Record, str]) -> list[Record]:
        """Give each record its new text. Returns the new records, in the same order."""
        changed = {}
        for record, text in texts.items():
            current = self._current(record)
            changed[current] = self._checked(text, current.case.line, current)
        pieces = []
        end = 0
        for record, start in self.starts.items():
            if record in changed:
                pieces += [self.text[end:start], changed[record].text]
                end = start + len(record.text)
        self.text = "".join([*pieces, self.text[end:]])
        return list(changed.values())

    def remove(self, record: Record) -> Record:
        current = self._current(record)
        start = self.starts[current]
        end = start + len(current.text)
        above = self.text[:start].rstrip(" \t")
        rest = _REST_OF_LINE.match(self.text, end)
        if rest and above[-1:] in ("", "\r", "\n", "\ufeff"):
            start = len(above)
            end = rest.end()
        self.text = self.text[:start] + self.text[end:]
        return current

    def insert(self, text: str, line: int | None = None) -> Record:
        """Put a record on this line, or at the end."""
        line_ends = list(_LINE_END.finditer(self.text))
        line_end = line_ends[0][0] if line_ends else "\n"
        line_starts = [len(self.text) - len(self.text.lstrip("\ufeff")), *(match.end() for match in line_ends)]
        position = len(self.text.removesuffix("\x1a"))
        if line is not None and line <= len(line_starts):
            position = line_starts[line - 1]
        for record, start in self.starts.items():
            if start < position < start + len(record.text):
                position = start
        above = self.text[:position]
        if above.lstrip("\ufeff") and not above.endswith(("\r", "\n")):
            above += line_end
        added = self._checked(text, len(_LINE_END.findall(above)) + 1)
        self.text = above + text + line_end + self.text[position:]
        return added

    def insert_all(self, texts: Sequence[str]) -> None:
        """Put records at the end. The first finds the place and the kind of line end for all."""
        first, *others = texts
        self.insert(first)
        end = self.text.rindex(first) + len(first)
        line_end = self.text[end:].removesuffix("\x1a")
        self.text = (
            self.text[:end] + "".join(line_end + self._checked(text, 1).text for text in others) + self.text[end:]
        )

    def _current(self, record: Record) -> Record:
        """The record as it is in the file, which may be on another line by now."""
        if record.text in self._by_text:
            return self._by_text[record.text]
        problem = "the case was changed or removed on disk after it was read, so nothing was written"
        raise ChangedOnDisk(f"{record.case.place}: {problem}; look at it again")

    def _checked(self, text: str, line: int, replaced: Record | None = None) -> Record:
        """The record of this text, if it is a valid case that no other has the id of."""
        with at(f"{display_path(self.path)}:{line}"):
            case = parse_case(json.loads(text), self.path, line, self.passed)
        record = Record(case, text)
        others = self._by_id.setdefault(case.id, [])
        for other in others:
            if other is not replaced:
                raise ChangedOnDisk(f"{other.case.place} has this case's id or query already, so nothing was written")
        others.append(record)
        return record

"""The baseline: a header, then one case a line, sorted, so that a change reads well in a diff."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..core.cases import Case, Gold, marker_name
from ..core.errors import InputError, Problems
from ..core.files import display_path
from .cases import parse_gold
from .decoding import read_utf8
from .records import json_lines, json_records
from .values import Fields, as_id, as_text, as_whole

FORMAT = 2
# The keys of the header, in each format that this release reads.
_HEADERS = {1: {"format", "k"}, 2: {"format", "k", "cases", "abstention"}}


@dataclass(frozen=True)
class Record:
    """What the baseline holds about one case."""

    id: str
    origin: str
    # Each relevant entry's rank; None where it was not in the top k.
    ranks: Mapping[str, int | None]
    # Changes when the query, the scope, a passed field or the gold does.
    label: str
    # The cases file, relative to the baseline. A run that did not read it leaves the record alone.
    file: str
    # Whether an unanswerable case returned nothing. It has no ranks, and any other case has None here.
    abstained: bool | None = None

    @property
    def key(self) -> tuple[str, str]:
        """No two records share this. Two cases files may use the same id."""
        return self.id, self.file

    @property
    def recall(self) -> float:
        """The share of the case's relevant gold that was in the top k."""
        found = sum(rank is not None for rank in self.ranks.values())
        return found / len(self.ranks)


@dataclass(frozen=True)
class Baseline:
    """The accepted results that later runs are compared with."""

    k: int
    records: Sequence[Record]
    format: int = FORMAT
    # How many records the header counts, and the file does not have.
    lacking: int = 0
    # False if it has records of a release that left the unanswerable cases out.
    holds_abstention: bool = True

    @property
    def holds_order(self) -> bool:
        """Whether gold that moves down within the top k may fail. Format 1 was accepted without that."""
        return self.format >= 2

    def dumps(self) -> str:
        """The text of the baseline file."""
        lines = [{"format": FORMAT, "k": self.k, "cases": len(self.records) + self.lacking}]
        if self.holds_abstention:
            lines[0]["abstention"] = True
        for record in sorted(self.records, key=lambda record: record.key):
            fields = asdict(record)
            if record.abstained is None:
                del fields["abstained"]
            lines.append(fields)
        return json_lines(lines)


def gold_key(entry: Gold) -> str:
    """The key of a gold entry in `Record.ranks`: its id, or else its JSON."""
    return entry.id or json.dumps(entry.to_json(), ensure_ascii=False)


def ranks_still_gold(record: Record, gold: Sequence[Gold]) -> dict[str, int | None]:
    """The recorded rank of each of these entries that the record has, by the entry's present key.

    An entry is still the same if only its grade has changed, or if it has become one of several alternatives.
    """
    recorded = [(_alternatives(_entry_of(key)), rank) for key, rank in record.ranks.items()]
    ranks = {}
    for entry in gold:
        alternatives = _alternatives(entry)
        old_ranks = [rank for old, rank in recorded if old <= alternatives]
        if old_ranks:
            ranks[gold_key(entry)] = min(filter(None, old_ranks), default=None)
    return ranks


def _entry_of(key: str) -> Gold:
    """The entry that `gold_key` made this key of."""
    if key.startswith('{"'):
        with suppress(ValueError, RecursionError):
            (entry,) = parse_gold([json.loads(key)])
            return entry
    return Gold(key)


def _alternatives(entry: Gold) -> set[Gold]:
    return {replace(leaf, grade=1) for leaf in entry.leaves()}


def label_of(case: Case) -> str:
    """A short hash of the case's query, scope, passed fields and relevant gold."""
    parts = [*case.inputs, sorted(map(gold_key, case.relevant))]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]


def read_baseline(path: Path) -> Baseline:
    """The baseline in a file. A missing, damaged or newer file is an InputError."""
    name = display_path(path)
    if not path.exists():
        raise InputError(f"{name}: there is no baseline yet; record one with --rag-update-baseline")
    problems = Problems()
    lines = list(json_records(read_utf8(path), name, problems))
    problems.raise_any()

    header: Any = None
    if lines:
        _, header = lines[0]
    if not _is_header(header):
        raise InputError(f'{name}:1: this is not a baseline, which begins {{"format": 2, "k": ...}}; name another file')
    if header["format"] not in _HEADERS:
        raise InputError(f"{name}:1: the format is {header['format']}, and this release reads 1 to {FORMAT}; upgrade")
    remedy = "restore the file, or delete it and run --rag-update-baseline"
    for key, value in header.items():
        if key != "abstention" and type(value) is not int:
            problems.add(f"{name}:1", f"{key} must be a whole number; {remedy}")

    records: dict[tuple[str, str], Record] = {}
    for line, data in lines[1:]:
        try:
            record = _parse_record(Fields(data))
            if record.key in records:
                raise InputError(f"the case {record.id!r} is recorded twice")
            records[record.key] = record
        except InputError as error:
            problems.add(f"{name}:{line}", f"{error}; {remedy}")
    problems.raise_any()
    # More than it counts is no damage: two branches that each added a case merge to that.
    lacking = max(0, header.get("cases", 0) - len(records))
    return Baseline(header["k"], tuple(records.values()), header["format"], lacking, bool(header.get("abstention")))


def _is_header(record: object) -> bool:
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        return False
    # Another format's header may have any fields.
    if record["format"] not in _HEADERS:
        return True
    return "k" in record and set(record) <= _HEADERS[record["format"]]


def _parse_record(fields: Fields) -> Record:
    ranks = fields.take("ranks")
    abstained = fields.take("abstained")
    if abstained is not None and (not isinstance(abstained, bool) or ranks):
        raise InputError("abstained must be true or false, in the record of a case that has no ranks")
    if not isinstance(ranks, dict) or (not ranks and abstained is None):
        raise InputError("the record has no ranks")
    return Record(
        id=as_id(fields.take("id"), "id"),
        origin=marker_name(as_text(fields.take("origin"), "origin"), "origin"),
        ranks=_parse_ranks(ranks),
        label=as_text(fields.take("label"), "label"),
        file=as_text(fields.take("file"), "file"),
        abstained=abstained,
    )


def _parse_ranks(stored: Mapping[str, object]) -> dict[str, int | None]:
    ranks: dict[str, int | None] = {}
    for key, rank in stored.items():
        if rank is None:
            ranks[key] = None
        else:
            ranks[key] = as_whole(rank, "a rank", 1)
    return ranks

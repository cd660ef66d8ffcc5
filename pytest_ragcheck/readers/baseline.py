"""The baseline file: the accepted rank of each case's gold.

It has a header and then one case a line, sorted, so that a change reads well in a diff. A record names its gold by
keys and carries a hash of its case, by which a later run tells whether the case is still the same.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..core.cases import Case, Gold, marker_name
from ..core.errors import InputError, MissingError, Problems, StoredFileError, at
from ..core.files import display_path
from .cases import parse_gold
from .decoding import read_utf8
from .migrations import upgrade_baseline_header
from .records import json_lines, json_records
from .values import Fields, as_id, as_text, as_whole

FORMAT = 2
_HEADER_KEYS = {"format", "k", "cases", "abstention", "passages"}
_REMEDY = "restore the file, or delete it and run --rag-update-baseline"


@dataclass(frozen=True)
class Record:
    """What the baseline records of one case."""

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
        """The id and the file, which no two records share. Two cases files may use the same id."""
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
    # How many records the header counts, and the file does not have.
    missing: int = 0
    # Whether unanswerable cases were recorded with the others.
    has_abstention: bool = True
    # Why gold that moves down within the top k fails nothing; None if it may fail.
    why_order_is_unchecked: str | None = None
    # How many passages the corpus had; None if there was no corpus, or the file does not say.
    passages: int | None = None

    def dumps(self) -> str:
        """The text of the baseline file."""
        lines = [{"format": FORMAT, "k": self.k, "cases": len(self.records) + self.missing}]
        if self.has_abstention:
            lines[0]["abstention"] = True
        if self.passages is not None:
            lines[0]["passages"] = self.passages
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


def label_of(case: Case) -> str:
    """A short hash of the case's query, scope, passed fields and relevant gold."""
    parts = [*case.inputs, sorted(map(gold_key, case.relevant))]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]


def read_baseline(path: Path) -> Baseline:
    """The baseline in a file. A missing, damaged or newer file is an InputError."""
    name = display_path(path)
    if not path.exists():
        raise MissingError(f"{name}: there is no baseline yet; record one with --rag-update-baseline")
    problems = Problems()
    lines = list(json_records(read_utf8(path), name, problems))
    problems.raise_any()

    with at(f"{name}:1"):
        header, why_order_is_unchecked = _parse_header(lines[0][1] if lines else None)
    for key, value in header.items():
        if key != "abstention" and type(value) is not int:
            problems.add(f"{name}:1", StoredFileError(f"{key} must be a whole number; {_REMEDY}"))

    records: dict[tuple[str, str], Record] = {}
    for line, data in lines[1:]:
        try:
            record = _parse_record(Fields(data))
            if record.key in records:
                raise StoredFileError(f"the case {record.id!r} is recorded twice")
            records[record.key] = record
        except InputError as error:
            problems.add(f"{name}:{line}", StoredFileError(f"{error}; {_REMEDY}"))
    problems.raise_any()
    # More than it counts is no damage: two branches that each added a case merge to that.
    missing = max(0, header.get("cases", 0) - len(records))
    has_abstention = bool(header.get("abstention"))
    passages = header.get("passages")
    return Baseline(header["k"], tuple(records.values()), missing, has_abstention, why_order_is_unchecked, passages)


def _parse_header(data: object) -> tuple[dict[str, Any], str | None]:
    """The header in today's format, and the reason if the baseline's order is not to be checked."""
    if isinstance(data, dict) and type(data.get("format")) is int:
        if not 1 <= data["format"] <= FORMAT:
            raise StoredFileError(f"the format is {data['format']}, and this release reads 1 to {FORMAT}; upgrade")
        header, why_order_is_unchecked = upgrade_baseline_header(data)
        if header["format"] == FORMAT and "k" in header and header.keys() <= _HEADER_KEYS:
            return header, why_order_is_unchecked
    raise StoredFileError('this is not a baseline, which begins {"format": 2, "k": ...}; name another file')


def _parse_record(fields: Fields) -> Record:
    ranks = fields.take("ranks")
    abstained = fields.take("abstained")
    if abstained is not None and (not isinstance(abstained, bool) or ranks):
        raise StoredFileError("abstained must be true or false, in the record of a case that has no ranks")
    if not isinstance(ranks, dict) or (not ranks and abstained is None):
        raise StoredFileError("the record has no ranks")
    return Record(
        id=as_id(fields.take("id"), "id"),
        origin=marker_name(as_text(fields.take("origin"), "origin"), "origin"),
        ranks={key: None if rank is None else as_whole(rank, "a rank", 1) for key, rank in ranks.items()},
        label=as_text(fields.take("label"), "label"),
        file=as_text(fields.take("file"), "file"),
        abstained=abstained,
    )


def _entry_of(key: str) -> Gold:
    """The entry that `gold_key` made this key of."""
    if key.startswith('{"'):
        with suppress(ValueError, RecursionError):
            (entry,) = parse_gold([json.loads(key)])
            return entry
    return Gold(key)


def _alternatives(entry: Gold) -> set[Gold]:
    return {replace(leaf, grade=1) for leaf in entry.leaves()}

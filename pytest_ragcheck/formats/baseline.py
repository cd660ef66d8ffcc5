"""The baseline: a header, then one case a line, sorted, so that a change reads well in a diff."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from ..errors import InputError, Problems
from ..files import display_path
from ..model.cases import Case
from ..model.cohorts import marker_name
from ..model.gold import Gold
from .decoding import read_text
from .records import json_lines, json_records
from .values import Fields, as_id, as_text, as_whole

FORMAT = 1


@dataclass(frozen=True)
class Record:
    id: str
    origin: str
    # Each relevant entry's rank; None where it was not in the top k.
    ranks: Mapping[str, int | None]
    # Changes when the query, the scope or the gold does.
    label: str
    # The cases file, relative to the baseline. A run that did not read it leaves the record alone.
    file: str

    @property
    def recall(self) -> float:
        return sum(rank is not None for rank in self.ranks.values()) / len(self.ranks)


@dataclass(frozen=True)
class Baseline:
    k: int
    records: Mapping[str, Record]

    def dumps(self) -> str:
        return json_lines([{"format": FORMAT, "k": self.k}, *(asdict(self.records[id]) for id in sorted(self.records))])


def gold_key(entry: Gold) -> str:
    return entry.id or json.dumps(entry.to_json(), ensure_ascii=False)


def label_of(case: Case) -> str:
    parts = [case.query, case.scope, sorted(map(gold_key, case.relevant))]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]


def read_baseline(path: Path) -> Baseline:
    name, problems = display_path(path), Problems()
    if not path.exists():
        raise InputError(f"{name}: there is no baseline yet; record one with --rag-update-baseline")
    remedy = "restore the file, or delete it and run --rag-update-baseline"
    lines = list(json_records(read_text(path), name, problems))
    problems.raise_any()
    header = lines[0][1] if lines and isinstance(lines[0][1], dict) else {}
    if type(header.get("format")) is not int or (header["format"] == FORMAT and set(header) != {"format", "k"}):
        raise InputError(f'{name}:1: this is not a baseline, which begins {{"format": 1, "k": ...}}; name another file')
    if header["format"] != FORMAT:
        raise InputError(f"{name}:1: the format is {header['format']}, and this release reads {FORMAT}; upgrade")
    if type(header["k"]) is not int:
        problems.add(f"{name}:1", f"k must be a whole number; {remedy}")
    records: dict[str, Record] = {}
    for line, data in lines[1:]:
        try:
            record = _record(Fields(data))
            if records.setdefault(record.id, record) is not record:
                raise InputError(f"the case {record.id!r} is recorded twice")
        except InputError as error:
            problems.add(f"{name}:{line}", f"{error}; {remedy}")
    problems.raise_any()
    return Baseline(header["k"], records)


def _record(fields: Fields) -> Record:
    ranks = fields.take("ranks")
    if not isinstance(ranks, dict) or not ranks:
        raise InputError("the record has no ranks")
    return Record(
        id=as_id(fields.take("id"), "id"),
        origin=marker_name(as_text(fields.take("origin"), "origin"), "origin"),
        ranks={key: None if rank is None else as_whole(rank, "a rank", 1) for key, rank in ranks.items()},
        label=as_text(fields.take("label"), "label"),
        file=as_text(fields.take("file"), "file"),
    )

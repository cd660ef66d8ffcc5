"""Reading a JSON report into the types of `data`.

A file is upgraded if an earlier release wrote it, and then checked: for its types by msgspec, and for the little else
that the renderers rely on. An error names the place in the file. This module is imported only when it is needed, since
msgspec is slow to import.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

import msgspec

from ..core.cases import ALL
from ..core.errors import InputError, StoredFileError, at
from ..core.files import display_path
from ..core.hits import Hit, Hits
from ..core.verdicts import CHECK_FIELDS, Status
from ..measures.measures import reported_measures
from ..readers.cases import parse_gold
from ..readers.decoding import read_utf8
from ..readers.migrations import upgrade_report
from ..settings.declarations import declared_sections
from .data import CaseReport, CohortReport, GoldRank, OtherRanking, ReportData
from .json_writing import FORMAT

_REMEDY = "write one with --rag-report=FILE.json"
# No run asks for more, and the list of a report's measures grows with k.
_LARGEST_K = 10**7

_Objects = list[dict[str, Any]]


@dataclass(frozen=True)
class _StoredHit:
    """A hit as the JSON has it, with the position of its text in the report's list."""

    id: str | None = None
    score: float | Literal["inf", "-inf"] | None = None
    text: int | None = None
    title: str | None = None
    doc: str | None = None
    collection: str | None = None
    page: int | None = None


@dataclass(frozen=True)
class _StoredRanking:
    """An OtherRanking as the JSON has it."""

    gold_ranks: tuple[GoldRank, ...]
    hits: list[str] | None = None
    hit_details: list[_StoredHit] = field(default_factory=list)
    pieces: tuple[int, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class _StoredCase:
    """The fields of a case that the JSON has in another form than CaseReport."""

    gold: list[Any]
    stale: list[Any]
    hits: list[str]
    hit_details: list[_StoredHit]
    gold_passages: list[_StoredHit | None]
    baseline: _StoredRanking | None = None
    variants: dict[str, _StoredRanking] = field(default_factory=dict)


def read_report(path: Path) -> ReportData:
    """The report in a file. Fields that this release does not know are ignored."""
    name = display_path(path)
    text = read_utf8(path)
    try:
        # NaN stays text, and so is refused where a number belongs.
        data = json.loads(text, parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise StoredFileError(f"{name}: this is not a JSON report ({error}); {_REMEDY}") from None
    if not isinstance(data, dict) or type(data.get("format")) is not int:
        raise StoredFileError(f"{name}: this is not a JSON report, which has a format; {_REMEDY}")
    if data["format"] != FORMAT:
        formats = f"the report has format {data['format']}, and this release reads {FORMAT}"
        raise StoredFileError(f"{name}: {formats}; upgrade")
    try:
        upgrade_report(data)
        report = _report(data)
        _check_consistent(report)
    except (InputError, RecursionError) as error:
        raise StoredFileError(f"{name}: this is not a whole JSON report: {error}; {_REMEDY}") from None
    return report


def read_section(key: str, value: Any) -> Any:
    """A feature's section with its declared type, from the values that JSON has for it."""
    section = declared_sections()[key]
    if value in (None, [], {}):
        return section.empty
    kind = resolve_name(section.type)
    return _by_name(kind, value, key) if get_origin(kind) is Mapping else _as(kind, value, key)


def _report(data: dict[str, Any]) -> ReportData:
    texts = _as(list[str], data["texts"], "texts") + _as(list[str], data.get("variant_texts", []), "variant_texts")
    cases = _as(_Objects, data.get("cases"), "cases")
    converted: dict[str, Any] = {"cases": [_case(case, texts, f"cases[{n}]") for n, case in enumerate(cases)]}
    for key in ("checks", "measurements"):
        converted[key] = [_check(entry) for entry in _as(_Objects, data.get(key), key)]
    converted["cohorts"] = _by_name(Mapping[str, CohortReport], data.get("cohorts"), "cohorts")
    converted["sections"] = {key: read_section(key, data.get(key)) for key in declared_sections()}
    report: ReportData = _as(ReportData, data | converted)
    # A file cannot claim to have passed while it records a failure.
    return replace(report, passed=report.passed and not _has_a_failure(report))


def _has_a_failure(report: ReportData) -> bool:
    """Whether any case, any check, or the run itself is recorded as failing."""
    if report.failures or any(case.fails for case in report.cases):
        return True
    return any(check.status is Status.FAILED for check in (*report.checks, *report.measurements))


def _check(entry: dict[str, Any]) -> dict[str, Any]:
    figures = {key: value for key, value in entry.items() if key not in CHECK_FIELDS}
    return entry | {"data": figures}


def _case(entry: dict[str, Any], texts: Sequence[str], place: str) -> CaseReport:
    stored = _as(_StoredCase, entry, place)
    with at(place):
        converted = {
            "gold": parse_gold(stored.gold),
            "stale": parse_gold(stored.stale),
            "hits": _hits(stored.hits, stored.hit_details, texts),
            "gold_passages": [each and _hit(each.id, each, texts) for each in stored.gold_passages],
            "baseline": stored.baseline and _other_ranking(stored.baseline, texts),
            "variants": {name: _other_ranking(each, texts) for name, each in stored.variants.items()},
        }
    case: CaseReport = _as(CaseReport, entry | converted, place)
    if len(case.gold_passages) != len(case.relevant):
        raise StoredFileError(f"{place}.gold_passages must have a passage or null for each relevant gold entry")
    for ranking in (case, case.baseline, *case.variants.values()):
        if ranking is not None and len(ranking.gold_ranks) != len(case.relevant):
            raise StoredFileError(f"{place}.gold_ranks must have a rank or null for each relevant gold entry")
    return case


def _other_ranking(stored: _StoredRanking, texts: Sequence[str]) -> OtherRanking:
    hits = None if stored.hits is None else _hits(stored.hits, stored.hit_details, texts)
    return OtherRanking(stored.gold_ranks, hits, stored.pieces, stored.error)


def _hits(ids: Sequence[str], details: Sequence[_StoredHit], texts: Sequence[str]) -> Hits:
    if len(details) != len(ids):
        raise StoredFileError(f"it has {len(ids)} hits, and details of {len(details)}")
    return Hits(_hit(id, each, texts) for id, each in zip(ids, details, strict=True))


def _hit(id: str | None, stored: _StoredHit, texts: Sequence[str]) -> Hit:
    if id is None:
        raise StoredFileError("a gold passage has no id")
    if stored.text is not None and not 0 <= stored.text < len(texts):
        raise StoredFileError(f"a hit names text {stored.text}, and the report has {len(texts)}")
    text = None if stored.text is None else texts[stored.text]
    score = None if stored.score is None else float(stored.score)
    metadata = None if stored.title is None else {"title": stored.title}
    return Hit(id, score, text, stored.doc, stored.collection, page=stored.page, metadata=metadata)


def _check_consistent(report: ReportData) -> None:
    """Raise unless the report has what the renderers rely on, beyond the types."""
    if not 1 <= report.k <= _LARGEST_K:
        raise StoredFileError(f"k is {report.k}")
    _require(report.cohorts, (ALL, *report.origins), "cohorts")
    measures = list(map(str, reported_measures(report.k)))
    for name, cohort in report.cohorts.items():
        if cohort.n:
            _require(cohort.measures, measures, f"cohorts.{name}.measures")
        if not 0 <= cohort.unanswerable.returned_nothing <= cohort.unanswerable.n:
            raise StoredFileError(f"cohorts.{name}.unanswerable.returned_nothing must be between 0 and its n")


def _require(present: Mapping[str, object], keys: Iterable[str], place: str) -> None:
    for key in keys:
        if key not in present:
            raise StoredFileError(f"{place}.{key} is missing")


def _as(kind: Any, value: Any, place: str = "") -> Any:
    """The value converted to this type. An error names its place, and unknown fields are ignored."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        place = f"{place}{inner.removesuffix('`')}".lstrip(".")
        raise StoredFileError(f"{place}: {problem}" if place else problem) from None


def _by_name(kind: Any, value: Any, place: str) -> dict[str, Any]:
    """A mapping converted one value at a time, since msgspec's errors do not name the key."""
    _, of_each = get_args(kind)
    return {name: _as(of_each, each, f"{place}.{name}") for name, each in _as(dict, value, place).items()}

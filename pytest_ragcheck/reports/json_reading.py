"""A saved JSON report, of this release or an earlier one."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError, at
from ..files import display_path
from ..model.cohorts import ALL
from ..model.hits import Hit, Hits
from ..model.verdicts import CHECK_FIELDS, Kind, Status
from ..readers.decoding import read_utf8
from ..readers.gold import parse_gold
from ..scoring.measures import reported_measures
from .contents import CaseReport, CheckReport, Contents
from .json_writing import FORMAT
from .typed import typed

_REMEDY = "write one with --rag-report=FILE.json"
# No run asks for more, and the list of a report's measures grows with k.
_LARGEST_K = 10**7


def read_contents(path: Path) -> Contents:
    """The report in a file. Fields that this release does not know are ignored."""
    name = display_path(path)
    text = read_utf8(path)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: this is not a JSON report ({error}); {_REMEDY}") from None
    if not isinstance(data, dict) or type(data.get("format")) is not int:
        raise InputError(f"{name}: this is not a JSON report, which has a format; {_REMEDY}")
    if data["format"] != FORMAT:
        raise InputError(f"{name}: the report has format {data['format']}, and this release reads {FORMAT}; upgrade")
    try:
        contents = _contents(data)
        _check_consistent(contents)
    except (InputError, RecursionError) as error:
        raise InputError(f"{name}: this is not a whole JSON report: {error}; {_REMEDY}") from None
    return contents


def _contents(data: dict[str, Any]) -> Contents:
    texts = typed(tuple[str, ...], data.get("texts", []), "texts")
    converted = dict(data)
    converted["cases"] = [_case(entry, texts, place) for place, entry in _entries(data, "cases")]
    for key in ("checks", "measurements"):
        converted[key] = [_check(entry, place) for place, entry in _entries(data, key)]
    converted.setdefault("passed", True)
    contents: Contents = typed(Contents, converted, "")
    # The first release wrote no verdict for the run. Nor does one stand against a failure that the file holds.
    return replace(contents, passed=contents.passed and not holds_a_failure(contents))


def holds_a_failure(report: Contents) -> bool:
    """Whether any case, any check, or the run itself is recorded as failing."""
    if report.failures or any(case.fails for case in report.cases):
        return True
    return any(check.status is Status.FAILED for check in (*report.checks, *report.measurements))


def _entries(data: Mapping[str, Any], key: str) -> list[tuple[str, dict[str, Any]]]:
    """The objects in a list, each with its place."""
    entries = []
    for number, entry in enumerate(typed(list, data.get(key), key)):
        place = f"{key}[{number}]"
        entries.append((place, typed(dict, entry, place)))
    return entries


def _check(entry: dict[str, Any], place: str) -> CheckReport:
    figures = {key: value for key, value in entry.items() if key not in CHECK_FIELDS}
    # The first release said so in the message alone.
    deselected = entry.get("deselected", entry.get("message") == "deselected")
    check: CheckReport = typed(CheckReport, {**entry, "data": figures, "deselected": deselected}, place)
    return check


def _case(entry: dict[str, Any], texts: Sequence[str], place: str) -> CaseReport:
    converted = dict(entry)
    for key in ("gold", "stale"):
        entries = typed(list, entry.get(key), f"{place}.{key}")
        with at(f"{place}.{key}"):
            converted[key] = list(parse_gold(entries))
    ids = typed(tuple[str, ...], entry.get("hits"), f"{place}.hits")
    details = typed(list, entry.get("hit_details", [{}] * len(ids)), f"{place}.hit_details")
    if len(details) != len(ids):
        raise InputError(f"{place} has {len(ids)} hits, and details of {len(details)}")
    converted["hits"] = Hits(_hit(*pair, texts, f"{place}.hit_details") for pair in zip(ids, details, strict=True))
    passages = typed(list, entry.get("gold_passages", []), f"{place}.gold_passages")
    converted["gold_passages"] = [_passage(each, texts, f"{place}.gold_passages") for each in passages]
    case: CaseReport = typed(CaseReport, converted, place)
    if case.gold_passages and len(case.gold_passages) != len(case.relevant):
        raise InputError(f"{place}.gold_passages must have a passage or null for each relevant gold entry")
    if case.gold_ranks is not None and len(case.gold_ranks) != len(case.relevant):
        raise InputError(f"{place}.gold_ranks must have a rank or null for each relevant gold entry")
    return case


def _passage(entry: Any, texts: Sequence[str], place: str) -> Hit | None:
    if entry is None:
        return None
    return _hit(typed(str, typed(dict, entry, place).get("id"), f"{place}.id"), entry, texts, place)


def _hit(id: str, details: Any, texts: Sequence[str], place: str) -> Hit:
    details = typed(dict, details, place)
    score = details.get("score")
    if score in ("inf", "-inf"):
        score = float(score)
    elif score is not None:
        score = typed(float, score, f"{place}.score")
    text = None
    if "text" in details:
        position = typed(int, details["text"], f"{place}.text")
        if not 0 <= position < len(texts):
            raise InputError(f"{place} names text {position}, and the report has {len(texts)}")
        text = texts[position]
    doc = typed(str | None, details.get("doc"), f"{place}.doc")
    collection = typed(str | None, details.get("collection"), f"{place}.collection")
    page = typed(int | None, details.get("page"), f"{place}.page")
    return Hit(id, score, text, doc, collection, page=page)


def _check_consistent(report: Contents) -> None:
    """What the other outputs count on, beyond the types."""
    if not 1 <= report.k <= _LARGEST_K:
        raise InputError(f"k is {report.k}")
    _require(report.cohorts, (ALL, *report.origins), "cohorts")
    measures = list(map(str, reported_measures(report.k)))
    for name, cohort in report.cohorts.items():
        if cohort.n:
            _require(cohort.measures, measures, f"cohorts.{name}.measures")
    for name, variant in report.variants.items():
        if not variant.options and variant.kind is not Kind.SYSTEM:
            raise InputError(f"variants.{name}.options is empty")
        for cohort_name in variant.cohorts:
            if cohort_name not in report.cohorts or not report.cohorts[cohort_name].n:
                raise InputError(f"variants.{name} has the cohort {cohort_name}, and the full system does not")


def _require(held: Mapping[str, object], keys: Iterable[str], place: str) -> None:
    for key in keys:
        if key not in held:
            raise InputError(f"{place}.{key} is missing")

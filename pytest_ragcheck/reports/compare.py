"""Two saved JSON reports, case by case."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ..errors import InputError
from ..files import display_path
from ..formats.decoding import read_text
from ..scoring.statistics import difference, holm, too_small
from ..text.wording import count, first_few, first_lines
from .summary import FORMAT
from .tables import aligned, key_measures


@dataclass(frozen=True)
class SavedCase:
    origin: str
    group: tuple[str, str]
    label: str
    rank: int | None
    measures: dict[str, float]
    error: bool


@dataclass(frozen=True)
class SavedReport:
    name: str
    k: int
    partial: bool
    cases: dict[str, SavedCase]


def read_report(path: Path) -> SavedReport:
    text = read_text(path)
    try:
        data = json.loads(text)
        if (version := data["format"]) == FORMAT:
            cases = {
                str(each["id"]): SavedCase(
                    str(each["origin"]),
                    ("group", str(each["group"])) if each.get("group") else ("case", str(each["id"])),
                    str(each.get("label")),
                    each.get("rank"),
                    {name: float(value) for name, value in each["measures"].items()},
                    bool(each.get("error")),
                )
                for each in data["cases"]
                if each["measures"]
            }
            return SavedReport(display_path(path), max(1, int(data["k"])), bool(data["partial"]), cases)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError(
            f"{display_path(path)}: this is not a JSON report; write one with --rag-report=FILE.json"
        ) from None
    raise InputError(f"{display_path(path)}: the report has format {version}, and this release reads {FORMAT}; upgrade")


def comparison(before: SavedReport, after: SavedReport) -> Iterator[str]:
    both = [id for id in after.cases if id in before.cases]
    pairs = {id: (before.cases[id], after.cases[id]) for id in both if before.cases[id].label == after.cases[id].label}
    k = min(before.k, after.k)
    shared = [
        name
        for name in dict.fromkeys([*key_measures(k), f"R@{k}"])
        if all(name in c.measures for p in pairs.values() for c in p)
    ]
    if not pairs or not shared:
        raise InputError(f"{before.name} and {after.name} share no case and measure; compare runs of one suite")
    recall = next((name for name in reversed(shared) if name.startswith("R@")), shared[0])
    for origin in sorted({new.origin for _, new in pairs.values()}):
        yield from _origin(origin, {id: pair for id, pair in pairs.items() if pair[1].origin == origin}, shared, recall)
    apart = {
        f"only in {before.name}": [id for id in before.cases if id not in after.cases],
        f"only in {after.name}": [id for id in after.cases if id not in before.cases],
        "relabelled": [id for id in both if id not in pairs],
    }
    yield from (f"{why}, and not compared: {first_few(ids, 10)}" for why, ids in apart.items() if ids)
    for report in (before, after):
        if report.partial:
            yield f"{report.name} is of a partial run"
        if errors := sum(case.error for case in report.cases.values()):
            yield f"in {report.name}, {count(errors, 'case')} met an error and count as 0"


def _origin(origin: str, pairs: dict[str, tuple[SavedCase, SavedCase]], names: list[str], recall: str) -> Iterator[str]:
    groups = [new.group for _, new in pairs.values()]
    found = [difference([b.measures[name] - a.measures[name] for a, b in pairs.values()], groups) for name in names]
    rows = [[f"{origin} (n={len(pairs)})", "before", "after", "change", "95% interval", "p"]]
    for name, each, p in zip(names, found, holm([each.p for each in found]), strict=True):
        old, new = (fmean(pair[side].measures[name] for pair in pairs.values()) for side in (0, 1))
        span = f"{each.interval[0]:+.3f} to {each.interval[1]:+.3f}" if each.interval else "-"
        rows.append([name, f"{old:.3f}", f"{new:.3f}", f"{each.mean:+.3f}", span, f"{p:.2g}"])
    yield from aligned(rows)
    yield from filter(None, [too_small(found[0], 0)])
    for word, sign in (("lost", -1), ("gained", 1)):
        yield from first_lines(
            f"{word} {id}: {recall} {old.measures[recall]:.2f} -> {new.measures[recall]:.2f}, "
            f"first gold {old.rank or 'missed'} -> {new.rank or 'missed'}"
            for id, (old, new) in pairs.items()
            if sign * (new.measures[recall] - old.measures[recall]) > 0
        )
    yield ""

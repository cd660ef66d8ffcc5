"""What earlier releases wrote in JSON reports and baselines, turned into what this release writes.

A file is upgraded once, as it is read, so no other module knows how old it is. An upgrade adds only what follows for
certain from the file, and marks the rest as not known. It passes over data of the wrong type, which the reader then
refuses with its place.

    0.1.0  A report has no `passed`, only the ids of each case's hits, and intervals that were worked out apart from p.
           A baseline has format 1, and was accepted with no check of order.
    0.2.0  A report estimates tokens from characters, and counts drafted cases in `all` and in tags.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from ..core.cases import ALL, DRAFTED, Gold
from ..core.errors import at
from ..core.wording import first_few
from .cases import parse_gold
from .values import as_list

JsonObject = dict[str, Any]

# A pattern for what follows `format` at the start of a report of 0.1.0.
EARLIER_REPORT_START = r'"k":\s*\d+,\s*"partial"'

# In place of a gold entry's rank, where a report does not tell whether or where the entry was found.
_UNKNOWN_RANK = "unknown"
_SIGNIFICANCE_LEVEL = 0.05


def upgrade_baseline_header(header: JsonObject) -> tuple[JsonObject, str | None]:
    """A baseline's header in today's format, and the reason if the order of its gold is not to be checked."""
    if header["format"] == 1 and header.keys() == {"format", "k"}:
        return header | {"format": 2}, "the baseline has format 1"
    return header, None


def upgrade_report(report: JsonObject) -> None:
    """Add to the data of a JSON report, in place, the fields that its release did not write."""
    # 0.2.0 could write such a report again, with nulls for what it did not know.
    unjudged = {number: case for number, case in _objects(report.get("cases")) if case.get("judged") is None}
    for number, case in unjudged.items():
        with at(f"cases[{number}]"):
            _upgrade_case(case)
    if unjudged and isinstance(report.get("notes"), list):
        report["notes"] += _notes_on_intervals(report)
    for _, check in (*_objects(report.get("checks")), *_objects(report.get("measurements"))):
        check.setdefault("deselected", check.get("message") == "deselected")
    # The reader overrules this if any case or check failed.
    report.setdefault("passed", True)
    report.setdefault("texts", [])
    report.setdefault("estimate", "characters / 4")
    report.setdefault("counts_drafts", _counts_drafts(report))


def _objects(container: object) -> Iterator[tuple[Any, JsonObject]]:
    """The objects in a list or in another object, each with its position or key."""
    if isinstance(container, dict):
        yield from ((key, value) for key, value in container.items() if isinstance(value, dict))
    elif isinstance(container, list):
        yield from ((number, value) for number, value in enumerate(container) if isinstance(value, dict))


def _upgrade_case(case: JsonObject) -> None:
    """Judge a case's hits again, as far as their ids and the rank of the first gold allow."""
    gold = parse_gold(case.get("gold"))
    relevant = [entry for entry in gold if entry.relevant]
    ids = as_list(case.get("hits"))
    gold_ranks = [_rank_of(entry, relevant, ids, case.get("rank")) for entry in relevant]
    credits: dict[int, list[int]] = {}
    for entry, rank in zip(relevant, gold_ranks, strict=True):
        if isinstance(rank, int):
            credits.setdefault(rank, []).append(entry.grade)
    judged = {rank for entry in gold for rank in _ranks_by_id(entry, ids)}
    case["judged"] = {
        "credits": sorted(credits.items()),
        "grades": [entry.grade for entry in relevant],
        "judged": sorted(judged.union(credits)),
        "returned": len(ids),
    }
    case["gold_ranks"] = gold_ranks
    case["gold_passages"] = [None] * len(relevant)
    case["hit_details"] = [{}] * len(ids)
    case["ids_only"] = True
    case.setdefault("faults", [])
    case.setdefault("why", None)


def _rank_of(entry: Gold, relevant: Sequence[Gold], ids: Sequence[object], first_rank: object) -> object:
    """A relevant entry's rank, None, or _UNKNOWN_RANK. `first_rank` is that of the case's first gold."""
    if all(leaf.id for leaf in entry.leaves()):
        return min(_ranks_by_id(entry, ids), default=None)
    if first_rank is None or len(relevant) == 1:
        return first_rank
    return _UNKNOWN_RANK


def _ranks_by_id(entry: Gold, ids: Sequence[object]) -> list[int]:
    """The ranks of the hits whose id the entry names. A plain id is judged once, even if its hit is repeated."""
    named = [leaf.id for leaf in entry.leaves() if leaf.id]
    ranks = [rank for rank, id in enumerate(ids, 1) if id in named]
    return ranks[:1] if entry.id else ranks


def _notes_on_intervals(report: JsonObject) -> Iterator[str]:
    """A warning for each variant with an interval that leaves out 0 though p is not significant, or the reverse."""
    for name, variant in _objects(report.get("variants")):
        cohorts = []
        for cohort, figures in _objects(variant.get("cohorts")):
            match figures.get("change"):
                case {"interval": [float(low), float(high)], "p": float(p)}:
                    if (low > 0 or high < 0) != (p < _SIGNIFICANCE_LEVEL):
                        cohorts.append(cohort)
        if cohorts:
            where = f"{name} on {first_few(cohorts, 10)}"
            yield f"{where}: the interval is an earlier release's and disagrees with p; go by p"


def _counts_drafts(report: JsonObject) -> bool:
    """Whether `all` has as many cases as the origins together, though some of them are drafts and others are not."""
    sizes = {}
    for name, cohort in _objects(report.get("cohorts")):
        match cohort:
            case {"n": int(answerable), "unanswerable": {"n": int(unanswerable)}}:
                sizes[name] = answerable + unanswerable
    origins = [name for name in sizes if name in as_list(report.get("origins"))]
    return DRAFTED in origins and len(origins) > 1 and sizes.get(ALL) == sum(sizes[name] for name in origins)

"""rag-cases history: each origin's measures over the JSON reports of many runs.

Each run of an origin is set against the last one in which that origin ran whole. A report is reduced to its figures as
it is read, so a year of them fits in memory.
"""

import argparse
import math
import sys
from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.errors import BadValueError, MissingError, OverwriteError
from ..core.files import display_path, write_files
from ..core.wording import count, first_few, printable
from ..measures.measures import ABSTAIN, Measure, headline, parse_measure
from ..readers.values import MAX_K
from ..report.blocks import Rows
from ..report.data import CaseReport, ReportData, RunInfo
from ..report.page import is_page, render_page
from ..report.plots import Axis, Plot, Rule, Series
from ..report.report import Report, redacted_report
from ..report.screen import Screen
from ..report.tables import what_was_tested
from .commands import Commands, say

_TITLE = "Retrieval history"
# Means that differ by less than this differ only by rounding.
_ROUNDING = 1e-9
_ON_THE_SAME = "apart from errors and changed cases"

# The last score of each case that was no error, by the case's id and label.
_Scores = dict[tuple[str, str], float]


@dataclass(frozen=True)
class _Run:
    """A report, without its cases."""

    file: str
    info: RunInfo | None
    # The retriever, k and the options.
    settings: str

    @property
    def name(self) -> str:
        """Its time or, if it has none, its file."""
        return self.info.time.replace("T", " ").removesuffix("Z") if self.info else self.file

    @property
    def commit(self) -> str:
        """The start of its commit's hash, or a dash."""
        return self.info.commit[:7] if self.info and self.info.commit else "-"


@dataclass
class _Point:
    """One origin in one run. It has no cases and no values if some of its cases did not run."""

    run: _Run
    origin: str
    # The id and the label of each case.
    ids: Sequence[str] = ()
    labels: Sequence[str] = ()
    # The ids of those that met an error.
    errors: Collection[str] = ()
    # For each measure, its value for each case, or NaN for a case that it does not count.
    values: dict[Measure, Sequence[float]] = field(default_factory=dict)
    means: dict[Measure, float] = field(default_factory=dict)
    # How far each mean fell.
    falls: dict[Measure, float] = field(default_factory=dict)
    # The same, apart from errors and changed cases; None if there were neither, or nothing else.
    falls_on_same: dict[Measure, float] | None = None
    # What differs from the run before: "cases", "corpus" or "settings", and how.
    changes: dict[str, str] = field(default_factory=dict)
    warning: str | None = None

    def fell(self, measure: Measure) -> str | None:
        """How far the measure fell, on all the cases or else on those that can be compared; None if it did not."""
        if measure in self.falls:
            return f"fell by {_amount(self.falls[measure], measure)}"
        if self.falls_on_same and measure in self.falls_on_same:
            return f"fell by {_amount(self.falls_on_same[measure], measure)}, {_ON_THE_SAME}"
        return None

    @property
    def events(self) -> list[str]:
        """A word for each thing but a fall that sets this run apart."""
        if not self.ids:
            return ["not run"]
        return [*self.changes, "errors"] if self.errors else list(self.changes)

    @property
    def remarks(self) -> Iterator[str]:
        """All that there is to say of it."""
        if self.falls:
            yield "fell: " + ", ".join(f"{measure} by {_amount(fall, measure)}" for measure, fall in self.falls.items())
        if self.falls_on_same:
            falls = [f"{measure} fell by {_amount(fall, measure)}" for measure, fall in self.falls_on_same.items()]
            yield f"{_ON_THE_SAME}, {', '.join(falls)}"
        elif self.falls and self.falls_on_same is not None:
            yield f"{_ON_THE_SAME}, none of these fell"
        for what, how in self.changes.items():
            yield f"{what} changed: {how}"
        if self.warning:
            yield self.warning


def register(commands: Commands) -> None:
    """Add the command."""
    argument = commands.add(history)
    argument("reports", type=Path, nargs="+", metavar="REPORT.json", help="saved JSON reports, or folders of them")
    measure_help = "a measure to show, such as RR@10; repeatable (default: R@1, R@5, R@10 and nDCG@10)"
    argument("-m", "--measure", action="append", default=[], metavar="MEASURE", help=measure_help)
    argument("--out", type=Path, metavar="FILE.html", help="also write a page with plots")


def history(args: argparse.Namespace) -> int:
    """Show each origin's measures over time, where they fell, and where the cases or the corpus changed."""
    if args.out:
        _check_out(args.out)
    wanted = [parse_measure(text, MAX_K) for text in args.measure]
    origins, notes = _read(_report_files(args.reports), wanted)
    for points in origins.values():
        _mark(points)
    say("\n".join(line.text for line in _terminal(origins, notes).lines))
    if args.out:
        write_files({args.out: _page(origins, notes)})
        say(f"wrote {display_path(args.out)}")
    return 0


def _check_out(path: Path) -> None:
    if path.suffix.lower() != ".html":
        raise BadValueError(f"{display_path(path)}: the name of a history must end in .html")
    if path.is_file() and path.stat().st_size and not is_page(path, _TITLE):
        raise OverwriteError(f"{display_path(path)} exists, and is no history; name another file, or delete that one")


def _report_files(paths: Sequence[Path]) -> list[Path]:
    """The files among these paths and in these folders, each once."""
    files = []
    for path in paths:
        inside = sorted(path.rglob("*.[jJ][sS][oO][nN]")) if path.is_dir() else [path]
        if not inside:
            raise MissingError(f"{display_path(path)} has no .json file; write one with --rag-report=FILE.json")
        files += inside
    return list({file.resolve(): file for file in files}.values())


def _read(files: Sequence[Path], wanted: Sequence[Measure]) -> tuple[dict[str, list[_Point]], list[str]]:
    """The points of each origin, oldest first, and notes on what the reports do not tell."""
    points = []
    runs = []
    left_out = []
    for file in files:
        report = Report.read(file)
        if not report.origins:
            left_out.append(display_path(file))
            continue
        runs.append(_Run(display_path(file), report.run, what_was_tested(redacted_report(replace(report, cases=())))))
        points += [_point(report, runs[-1], origin, wanted or _usual_measures(report.k)) for origin in report.origins]
    if not points:
        raise MissingError(f"no report has cases ({first_few(left_out)}); give those of runs with --rag-cases")
    for measure in wanted:
        if not any(measure in point.means for point in points):
            raise MissingError(f"no report has {measure}, or what it takes to work it out; name another measure")
    origins: dict[str, list[_Point]] = {origin: [] for origin in sorted({point.origin for point in points})}
    for point in sorted(points, key=lambda point: point.run.info.time if point.run.info else ""):
        origins[point.origin].append(point)
    return origins, list(_notes(runs, left_out))


def _notes(runs: Sequence[_Run], left_out: Sequence[str]) -> Iterator[str]:
    if left_out:
        yield f"left out, with no cases or no results: {first_few(left_out)}"
    undated = [run.file for run in runs if run.info is None]
    if undated:
        yield f"with no time, and so first, in the order given: {first_few(undated)}"
    unknown = sum(1 for run in runs if run.info is None or run.info.corpus is None)
    if unknown:
        yield f"{unknown} of {count(len(runs), 'run')} had no --rag-corpus, so a change in the corpus may not show"


def _usual_measures(k: int) -> list[Measure]:
    return [Measure("R", 1), headline(k), Measure("R", min(k, 10)), Measure("nDCG", min(k, 10)), ABSTAIN]


def _point(report: ReportData, run: _Run, origin: str, measures: Sequence[Measure]) -> _Point:
    cohort = report.cohorts[origin]
    if report.outage or cohort.not_run:
        why = "the retriever could not answer" if report.outage else f"{count(cohort.not_run, 'case')} did not run"
        return _Point(run, origin, warning=f"{why}, so it has no means")
    cases = [case for case in report.cases if case.origin == origin]
    # Most runs have the same cases, and so share these strings.
    point = _Point(run, origin, [sys.intern(case.id) for case in cases], [sys.intern(case.label) for case in cases])
    point.errors = {case.id for case in cases if case.error}
    if point.errors:
        point.warning = f"{count(len(point.errors), 'case')} met an error, and scored 0"
    for measure in measures:
        values = [_value(case, measure) for case in cases]
        if None not in values and (measure.is_budget or measure.cutoff <= report.k):
            point.values[measure] = array("d", [value or 0.0 for value in values])
            if (mean := _mean(point.values[measure])) is not None:
                point.means[measure] = mean
    return point


def _value(case: CaseReport, measure: Measure) -> float | None:
    """The case's score; NaN if the measure does not count this case, and None if the report does not tell."""
    if bool(case.relevant) == (measure == ABSTAIN):
        return math.nan
    if measure == ABSTAIN:
        return float(not case.hits and not case.error)
    if str(measure) in case.measures:
        return case.measures[str(measure)]
    return measure(case.judged) if case.has_enough_for(measure) and measure.can_score(case.judged) else None


def _mean(values: Sequence[float]) -> float | None:
    counted = [value for value in values if not math.isnan(value)]
    return math.fsum(counted) / len(counted) if counted else None


def _mark(points: Sequence[_Point]) -> None:
    """Give each point its falls and its changes."""
    last: _Point | None = None
    last_with: dict[Measure, _Point] = {}
    scores: dict[Measure, _Scores] = {}
    corpus: RunInfo | None = None
    for point in filter(lambda point: point.ids, points):
        for measure in point.means:
            answered = _scores_of(point, measure)
            if measure in last_with:
                fall_on_same = _mean([scores[measure].get(key, math.nan) - score for key, score in answered.items()])
                _mark_fall(last_with[measure], point, measure, fall_on_same)
            scores.setdefault(measure, {}).update(answered)
            last_with[measure] = point
        if last and (cases := _case_changes(last, point)):
            point.changes["cases"] = cases
        if (info := point.run.info) and info.corpus:
            if corpus and corpus.corpus != info.corpus:
                point.changes["corpus"] = f"{corpus.passages or 0:,} -> {count(info.passages or 0, 'passage')}"
            corpus = info
        if last and last.run.settings != point.run.settings:
            point.changes["settings"] = f"{last.run.settings} -> {point.run.settings}"
        last = point


def _case_changes(old: _Point, new: _Point) -> str:
    before = dict(zip(old.ids, old.labels, strict=True))
    after = dict(zip(new.ids, new.labels, strict=True))
    counts = {
        "added": len(after.keys() - before.keys()),
        "removed": len(before.keys() - after.keys()),
        "relabelled": sum(1 for id, label in after.items() if before.get(id, label) != label),
    }
    return ", ".join(f"{number:,} {word}" for word, number in counts.items() if number)


def _mark_fall(old: _Point, new: _Point, measure: Measure, fall_on_same: float | None) -> None:
    fall = old.means[measure] - new.means[measure]
    if fall > _ROUNDING:
        new.falls[measure] = fall
    if fall_on_same is not None and (old.errors or new.errors or _case_changes(old, new)):
        new.falls_on_same = new.falls_on_same or {}
        if fall_on_same > _ROUNDING:
            new.falls_on_same[measure] = fall_on_same


def _scores_of(point: _Point, measure: Measure) -> _Scores:
    cases = zip(point.ids, point.labels, point.values[measure], strict=True)
    return {(id, label): value for id, label, value in cases if id not in point.errors}


def _amount(fall: float, measure: Measure) -> str:
    least = 10**-measure.digits
    return f"{fall:.{measure.digits}f}" if fall >= least else f"under {least}"


def _measures_of(points: Sequence[_Point]) -> list[Measure]:
    return list(dict.fromkeys(measure for point in reversed(points) for measure in point.means))


def _table(points: Sequence[_Point], fell: str, otherwise: str) -> Rows:
    """A row for each run. Each mean ends in one of two marks."""
    measures = _measures_of(points)
    rows = [["run (UTC)", "commit", "cases", *(f"{measure}{otherwise}" for measure in measures)]]
    for point in points:
        row = [point.run.name, point.run.commit, f"{len(point.ids):,}" if point.ids else "-"]
        for measure in measures:
            mean = f"{point.means[measure]:.{measure.digits}f}" if measure in point.means else "-"
            row.append(mean + (fell if point.fell(measure) else otherwise))
        rows.append(row)
    return rows


def _terminal(origins: dict[str, list[_Point]], notes: Sequence[str]) -> Screen:
    screen = Screen()
    for origin, points in origins.items():
        screen.say(f"{origin}, {count(len(points), 'run')}")
        rows = _table(points, "v", " ")
        if any(point.events for point in points):
            events = ["see below", *(",".join(point.events) for point in points)]
            rows = [[*row, cell] for row, cell in zip(rows, events, strict=True)]
        screen.table(rows)
        for point in points:
            remarks = list(point.remarks)
            if remarks:
                screen.say(f"{point.run.name}  {point.run.commit}".removesuffix("  -"))
            for remark in remarks:
                screen.say(remark, indent=2)
        screen.gap()
    fell = any(point.falls or point.falls_on_same for points in origins.values() for point in points)
    for note in ("v marks a fall since the run before" if fell else "no mean fell", *notes):
        screen.say(note)
    return screen


def _page(origins: dict[str, list[_Point]], notes: Sequence[str]) -> str:
    sections = [
        {
            "origin": origin,
            "plots": [_plot(points, measure) for measure in _measures_of(points)],
            "rows": _table(points, " ▼", ""),
            "remarks": [list(map(printable, point.remarks)) for point in points],
            "falls": sum(1 for point in points if point.falls or point.falls_on_same),
        }
        for origin, points in origins.items()
    ]
    return render_page(_TITLE, {"origins": sections, "notes": notes}, ("history.css", "history.js"))


def _plot(points: Sequence[_Point], measure: Measure) -> Plot:
    labels = [point.run.name.partition(" ")[0] if point.run.info else Path(point.run.file).name for point in points]
    marks = [point.fell(measure) for point in points]
    series = Series(str(measure), [point.means.get(measure) for point in points], marks=marks)
    changes = [Rule(position, ", ".join(point.events)) for position, point in enumerate(points) if point.events]
    return Plot(str(measure), Axis("run", [*range(len(points))], labels), [series], zoom=True, verticals=changes)

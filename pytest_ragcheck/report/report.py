"""The report: what `evaluate()` returns, and what every report file is written from.

Credentials are removed here, so no renderer knows of them. A run's report loses them as it is made, while the run's
secrets are known. Any other, such as a stored one, is kept as it is and loses them as it is drawn.
"""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, cast

from ..core.cases import ALL, cohort_name
from ..core.errors import (
    BadValueError,
    ConflictError,
    FileAccessError,
    MissingError,
    OverwriteError,
    StoredFileError,
    UnknownNameError,
    suggest,
)
from ..core.files import display_path, write_files
from ..core.hits import Hit
from ..core.naming import case_name
from ..core.redaction import MASKS, may_have_a_credential, redact, redact_options, redact_urls
from ..core.verdicts import Status
from ..gold.matching import judge
from ..measures.measures import ABSTAIN, Measure, means, parse_measure
from ..readers.migrations import EARLIER_REPORT_START
from ..readers.records import RUN_MARK
from ..settings.declarations import declared_sections
from .data import CaseReport, CheckReport, ReportData
from .terminal import terminal_lines, title_of


class _Format(NamedTuple):
    """A kind of report file."""

    # "module:name" of the function from a report to the file's text. It is imported only for a run that writes one.
    renderer: str
    # A pattern for how the file begins, which tells an earlier run's report from a file that must not be replaced.
    beginning: str
    # Whether it has only the hits, and no verdict.
    is_a_run: bool = False


_FORMATS = {
    ".json": _Format(
        f"{__package__}.json_writing:render_json", rf'\{{\s*"format":\s*\d+,\s*("passed"|{EARLIER_REPORT_START}):'
    ),
    ".md": _Format(f"{__package__}.markdown:render_markdown", r"## \S+ Retrieval: "),
    ".html": _Format(f"{__package__}.html:render_html", r"(?s)<!doctype html>.*<title>Retrieval report</title>"),
    ".trec": _Format(f"{__package__}.runs:render_trec", r"\S+ Q0 \S+ 1 \d+ ragcheck\S*\n", is_a_run=True),
    ".jsonl": _Format(f"{__package__}.runs:render_jsonl", rf'\{{"{RUN_MARK}": \d+, "id": ', is_a_run=True),
}


@dataclass(frozen=True, repr=False)
class Report(ReportData):
    """The outcome of every case and the verdict of every check. Its attributes are the fields of the JSON report.

    Attributes:
        passed: False if any case or check failed, or the run itself did. `bool(report)` is the same.
        cases: Each case that was retrieved, with its `hits`, `rank`, `measures`, and `fails`.
        checks: Each check's `kind`, `name`, `status`, `message` and `data`.
        cohorts: The means of each origin and tag, and of "all".
        failures: What fails the run apart from its cases and checks.
        notes: What else a reader should know.
        run: Its `time`, `commit` and `version`, and the number and fingerprint of its passages.

    Example:
        report = evaluate("cases.jsonl", search)
        print(report.mean("R@5", cohort="expert"))
        report.write("report.html")
    """

    # This is no field, so a copy that `dataclasses.replace` makes with other text is redacted again.
    _is_redacted = False
    # In a run's report, the cases whose hits would be scored otherwise now that their credentials are masked.
    _masked_cases = cast(tuple[CaseReport, ...], ())

    def __getattr__(self, name: str) -> Any:
        """A feature's section, such as `mutants` or `variants`."""
        if name not in declared_sections():
            raise AttributeError(f"a report has no {name!r}")
        return self.section(declared_sections()[name])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *declared_sections()]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Report":
        """A saved JSON report, of this release or an earlier one."""
        from .json_reading import read_report

        return cls(**vars(read_report(Path(path).expanduser())))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the report as the file's extension says: .json, .md, .html, .jsonl or .trec."""
        file = Path(path).expanduser()
        check_report_path(file, self.has_cases)
        if is_a_run(file):
            self._refuse_masked_gold(needs_texts=file.suffix.lower() != ".trec")
        render = resolve_name(_FORMATS[file.suffix.lower()].renderer)
        write_files({file: render(self._without_credentials())})

    def _refuse_masked_gold(self, needs_texts: bool) -> None:
        """Raise ConflictError if a stored run would miss gold because a credential in its hits is masked.

        A report that was read from a file cannot tell our masks from a text's own, so any in its gold counts.
        """
        for case in self._masked_cases if self._is_redacted else self._without_credentials().cases:
            leaves = [leaf for entry in case.gold for leaf in entry.leaves()]
            names = [name for leaf in leaves for name in (leaf.id, leaf.doc, needs_texts and leaf.quote) if name]
            masked = next(filter(MASKS.search, names), None)
            if masked or (self._is_redacted and needs_texts):
                gold = f"the gold {masked}" if masked else f"the gold of case {case_name(case)}"
                remedy = "use gold with no password, token or value from the environment in it"
                raise ConflictError(f"a stored run would not match {gold}, whose credential is hidden; {remedy}")

    def mean(self, measure: str, cohort: str = ALL) -> float:
        """The mean over the cohort's answerable cases, or the others for Abstain; one that met an error counts as 0."""
        if not self.has_cases:
            raise MissingError("this report holds no cases, so it has no mean; run with cases")
        parsed = parse_measure(measure, self.k)
        name = cohort_name(cohort)
        if name not in self.cohorts:
            raise UnknownNameError(f"no case has the origin or tag {cohort!r}; {suggest(name, self.cohorts)}")
        figures = self.cohorts[name]
        if parsed == ABSTAIN and not figures.unanswerable.n:
            raise MissingError(f"the cohort {name} has no unanswerable cases, so it has no mean of {ABSTAIN}")
        if parsed != ABSTAIN and not figures.n:
            raise MissingError(f"the cohort {name} has no answerable cases, so it has no mean")
        if figures.not_run:
            raise MissingError(f"the cohort {name} has no mean, as {figures.not_run} of its cases did not run")
        if parsed == ABSTAIN:
            return figures.unanswerable.returned_nothing / figures.unanswerable.n
        if str(parsed) in figures.measures:
            return figures.measures[str(parsed)]
        return self._mean_from_cases(parsed, name)

    def _mean_from_cases(self, measure: Measure, cohort: str) -> float:
        rankings = [case.judged for case in self.cases_in(cohort) if case.relevant and case.has_enough_for(measure)]
        if len(rankings) != self.cohorts[cohort].n:
            raise StoredFileError(
                f"this report does not hold {measure}, nor what it takes to work it out; run it again"
            )
        return means([measure], rankings)[0]

    def __bool__(self) -> bool:
        # Or `assert evaluate(...)` could never fail.
        return self.passed

    def __repr__(self) -> str:
        failed = [case.id for case in self.cases if case.fails]
        failed += [check.key for check in (*self.checks, *self.measurements) if check.status is Status.FAILED]
        failed += self.failures
        return f"Report(passed={self.passed}, retriever={self.retriever!r}, k={self.k}, failed={failed[:10]})"

    def summary(self, verbose: bool = False) -> str:
        """The text that pytest ends with, which `print(report)` shows too. `verbose` adds what pytest -v does."""
        lines = [title_of(self, ": passed" if self.passed else ": FAILED"), ""]
        return "\n".join(lines + [line.text for line in terminal_lines(self, verbose)])

    def __str__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from .markdown import render_fragment

        return render_fragment(self._without_credentials())

    def _without_credentials(self) -> ReportData:
        return self if self._is_redacted else _redacted(self)


def redacted_report(data: ReportData) -> Report:
    """A run's report, without credentials."""
    report = Report(**vars(_redacted(data)))
    object.__setattr__(report, "_is_redacted", True)
    masked = [safe for case, safe in zip(data.cases, report.cases, strict=True) if _is_scored_otherwise(case, safe)]
    object.__setattr__(report, "_masked_cases", tuple(masked))
    return report


def _is_scored_otherwise(case: CaseReport, safe: CaseReport) -> bool:
    """Whether the case's gold meets other hits once those are redacted."""
    if safe is case or (safe.hits == case.hits and safe.long_texts == case.long_texts):
        return False
    return judge(case.gold, _whole_hits(case)) != judge(case.gold, _whole_hits(safe))


def _whole_hits(case: CaseReport) -> list[Hit]:
    return [replace(hit, text=case.long_texts.get(rank, hit.text)) for rank, hit in enumerate(case.hits, 1)]


def is_a_report(path: Path) -> bool:
    """Whether there is a file at this path that `Report.write` wrote."""
    kind = _FORMATS.get(path.suffix.lower())
    if kind is None or not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as stream:
        return re.match(kind.beginning, stream.read(10_000)) is not None


def is_a_run(path: Path) -> bool:
    """Whether a report of this name is a stored run."""
    return path.suffix.lower() in _FORMATS and _FORMATS[path.suffix.lower()].is_a_run


def check_report_path(path: Path, has_cases: bool = True) -> None:
    """Raise InputError unless a report can be written to this path, and would replace nothing but a report."""
    if path.suffix.lower() not in _FORMATS:
        raise BadValueError(f"{display_path(path)}: a report's name must end in one of {', '.join(_FORMATS)}")
    if is_a_run(path) and not has_cases:
        remedy = "give --rag-cases, or write .json, .md or .html"
        raise MissingError(f"{display_path(path)}: a stored run needs cases, and there are none; {remedy}")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if path.is_dir() or not nearest.is_dir():
        raise FileAccessError(f"{display_path(path)}: a report cannot be written there; name a file in a folder")
    if path.is_file() and path.stat().st_size and not is_a_report(path):
        raise OverwriteError(f"{display_path(path)} exists, and is not a report; name another file, or delete that one")


def _redacted(report: ReportData) -> ReportData:
    """The report without credentials. Messages lose all that looks like a credential, and other text those in URLs."""
    safe: ReportData = _in_each_text(replace(report, cases=()), redact_urls)
    # Many cases return the same passage.
    redact_long_text = cache(redact_urls)
    return replace(
        safe,
        cases=tuple(_redacted_case(case, redact_long_text) for case in report.cases),
        retriever=redact(report.retriever),
        options=redact_options(report.options),
        checks=tuple(map(_redacted_check, safe.checks)),
        measurements=tuple(map(_redacted_check, safe.measurements)),
        notes=tuple(map(redact, report.notes)),
        failures=tuple(map(redact, report.failures)),
    )


def _redacted_check(check: CheckReport) -> CheckReport:
    return replace(check, message=redact(check.message))


def _redacted_case(case: CaseReport, redact_long_text: Callable[[str], str]) -> CaseReport:
    """The case without credentials. Its id stays, since that is how reports are paired."""
    if may_have_a_credential(_names_and_texts(case)):
        case = replace(_in_each_text(case, redact_urls), id=case.id)
    if case.long_texts:
        case = replace(case, long_texts={rank: redact_long_text(text) for rank, text in case.long_texts.items()})
    if case.error or case.fails or case.faults:
        error, fails, faults = _in_each_text((case.error, case.fails, case.faults), redact)
        case = replace(case, error=error, fails=fails, faults=faults)
    if case.why is not None and case.why.error:
        case = replace(case, why=_in_each_text(case.why, redact))
    if any(ranking.error for ranking in case.variants.values()):
        variants = {
            name: replace(each, error=each.error and redact(each.error)) for name, each in case.variants.items()
        }
        case = replace(case, variants=variants)
    return case


def _names_and_texts(case: CaseReport) -> str:
    parts = [case.query, "" if case.why is None else case.why.message]
    for entry in case.gold:
        parts += [f"{leaf.id}{leaf.doc}{leaf.quote}" for leaf in entry.leaves()]
    hits = [*case.hits, *case.gold_passages]
    for name, ranking in case.variants.items():
        parts.append(name)
        hits += ranking.hits or ()
    for hit in hits:
        if hit is not None:
            parts.append(f"{hit.id}{hit.doc}{hit.collection}{hit.text}{hit.metadata and hit.title}")
    return "".join(parts)


def _in_each_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of the value with each text inside it changed, and with the secrets masked in any field called options."""
    if isinstance(value, str):
        return value if isinstance(value, Enum) else change(value)
    if isinstance(value, list | tuple):
        return type(value)(_in_each_text(item, change) for item in value)
    if isinstance(value, Mapping):
        return {_in_each_text(key, change): _in_each_text(inner, change) for key, inner in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        # What is not compared is in no output, but for the title in a hit's metadata.
        names = [each.name for each in fields(value) if each.compare]
        changed = {name: _in_each_text(getattr(value, name), change) for name in names}
        if isinstance(value, Hit) and value.title:
            changed["metadata"] = {**value.metadata, "title": change(value.title)}
        if "options" in changed:
            changed["options"] = redact_options(changed["options"])
        return replace(value, **changed)
    return value

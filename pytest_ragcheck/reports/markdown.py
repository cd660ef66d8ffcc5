"""A report that fits a GitHub step summary or a comment, and a notebook's cell."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..model.verdicts import Kind, Status
from ..settings.options import format_options
from ..text.wording import clip, first_lines
from .causes import cause_table
from .contents import CaseReport, CheckReport, Contents
from .coverage import coverage_table
from .markdown_cases import case_entry, case_row
from .markdown_text import escaped, escaped_line
from .mutant_table import mutant_table
from .tables import (
    STATUS_WORDS,
    Table,
    cohort_table,
    collection_table,
    heading_of,
    lost_cases,
    remarks,
    verdicts,
    whole_cohorts,
)
from .variant_tables import variant_tables

# A comment holds 65,536 characters.
MAX_LENGTH = 60_000
_MOST_ROWS = 40
_MOST_WHOLE = 8
_MOST_UNREACHED = 10
_MARKS = {Status.FAILED: "❌", Status.ADVISORY: "⚠️", Status.PASSED: "✅", Status.NOT_CHECKED: "➖"}


def render_markdown(report: Contents) -> str:
    """Verdicts first, then as many tables as fit."""
    text = ""
    left_out = 0
    for block in _blocks(report):
        if len(text.encode()) + len(block.encode()) < MAX_LENGTH:
            text += block + "\n\n"
        else:
            left_out += 1
    if left_out:
        text += f"{left_out} more sections do not fit here; see the HTML or JSON report.\n"
    return text


def render_fragment(report: Contents) -> str:
    """The Markdown report as HTML with no script or style, to stand inside another page."""
    from markdown_it import MarkdownIt

    body = MarkdownIt("commonmark").enable("table").render(render_markdown(report))
    # Notebooks would typeset whatever stands between two dollar signs of a query.
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}</div>\n'


def _blocks(report: Contents) -> Iterator[str]:
    yield from _heading(report)
    for failure in report.failures:
        yield _callout(Status.FAILED, "the run", failure)
    quiet_checks = []
    for check in verdicts(report):
        name = f"{check.kind} {heading_of(check)}"
        if check.status in (Status.FAILED, Status.ADVISORY):
            yield _callout(check.status, name, _without_lost_cases(check))
        else:
            quiet_checks.append([name, STATUS_WORDS[check.status], check.message])
    causes = cause_table(report)
    if causes:
        yield _titled(*causes)
    lost = lost_cases(report)
    others = [case for case in report.cases if case.id not in lost.gold and case.id not in lost.abstention]
    yield from _cases("Lost gold against the baseline", [case for case in report.cases if case.id in lost.gold])
    yield from _cases("No longer return nothing", [case for case in report.cases if case.id in lost.abstention])
    yield from _cases("Failed cases", [case for case in others if case.fails])
    yield from _figures(report)
    yield from _cases("Missed cases", [case for case in others if case.missed and not case.fails], is_open=False)
    unreached = coverage_table(report.coverage, _MOST_UNREACHED)
    if unreached:
        yield _titled(*unreached)
    if quiet_checks:
        yield _folded(f"Other checks ({len(quiet_checks)})", [["check", "status", "result"], *quiet_checks])
    notes = [f"- {escaped_line(clip(remark, 400))}" for remark in remarks(report)]
    if notes:
        yield "\n".join(notes)


def _heading(report: Contents) -> Iterator[str]:
    if not report.passed:
        status = Status.FAILED
    elif report.partial:
        status = Status.NOT_CHECKED
    else:
        status = Status.PASSED
    yield f"## {_MARKS[status]} Retrieval: {escaped(report.retriever)}, k={report.k}"
    tally = Counter(STATUS_WORDS[check.status].lower() for check in verdicts(report))
    checks = ", ".join(f"{number} {word}" for word, number in tally.items())
    failing = sum(1 for case in report.cases if case.fails)
    cases = "none"
    if report.has_cases:
        cases = f"{len(report.cases)} ran, {failing} failed"
    counts = f"Cases: {cases}. Checks: {checks or 'none'}."
    if report.options:
        counts += f" Options: {escaped(clip(format_options(report.options), 300))}."
    if report.partial:
        counts = f"**Partial run.** {counts}"
    yield counts


def _without_lost_cases(check: CheckReport) -> str:
    """A baseline's message lists the cases that it lost, which have a section of their own here."""
    if check.kind is not Kind.BASELINE:
        return check.message
    return "\n".join(line for line in check.message.split("\n") if not line.startswith(("lost ", "  ", "... and ")))


def _callout(status: Status, name: str, message: str) -> str:
    # A blank line would end the HTML block.
    lines = [line for line in first_lines(message.split("\n"), 35) if line.strip()]
    body = "\n".join(escaped(clip(line, 300)) for line in lines)
    return f"{_MARKS[status]} **{escaped(name)}**\n\n<pre>{body}</pre>"


def _figures(report: Contents) -> Iterator[str]:
    names = whole_cohorts(report)
    if names:
        yield _table(cohort_table(report, names))
    for table in variant_tables(report):
        yield _titled(*table)
    mutants = mutant_table(report)
    if mutants:
        yield _titled(*mutants)
    collections = collection_table(report)
    if collections:
        rows, slots = collections
        yield f"{_table(rows)}\n\n{slots}."


def _titled(title: str, table: Table, notes: Sequence[str]) -> str:
    return "\n\n".join([f"### {escaped(title)}", _table(table), *map(escaped_line, notes)])


def _cases(title: str, cases: Sequence[CaseReport], is_open: bool = True) -> Iterator[str]:
    """The first few whole, and further ones as rows. Each part is a block, so that what fits is kept."""
    if not cases:
        return
    entries = "\n\n".join(map(case_entry, cases[:_MOST_WHOLE]))
    if is_open:
        yield f"### {title} ({len(cases)})\n\n{entries}"
    else:
        yield f"<details><summary>{title} ({len(cases)})</summary>\n\n{entries}\n\n</details>"
    rows = list(map(case_row, cases[_MOST_WHOLE:]))
    if rows:
        yield _folded(f"{title}: the other {len(rows):,}", [["case", "query", "gold", "why"], *rows])


def _folded(title: str, table: Table) -> str:
    return f"<details><summary>{title}</summary>\n\n{_table(table, alignment='---')}\n\n</details>"


def _table(table: Table, alignment: str = "--:") -> str:
    """`alignment` is that of every column but the first."""
    header, *rows = table
    lines = [_row(header, len(header)), "| ---" + f" | {alignment}" * (len(header) - 1) + " |"]
    for row in rows[:_MOST_ROWS]:
        lines.append(_row(row, len(header)))
    if len(rows) > _MOST_ROWS:
        lines.append(f"\nand {len(rows) - _MOST_ROWS:,} more")
    return "\n".join(lines)


def _row(row: Sequence[str], width: int) -> str:
    cells = [escaped(clip(cell, 160)) for cell in row]
    cells += [""] * (width - len(row))
    return f"| {' | '.join(cells)} |"

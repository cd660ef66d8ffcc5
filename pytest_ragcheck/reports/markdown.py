"""A report that fits a GitHub step summary or a comment, and a notebook's cell."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ..model.verdicts import Status
from ..text.wording import clip, first_lines, printable
from .contents import CaseReport, Contents
from .tables import (
    STATUS_WORDS,
    Table,
    cohort_table,
    collection_table,
    heading_of,
    remarks,
    variant_tables,
    verdicts,
    whole_cohorts,
)

# A comment holds 65,536 characters.
MAX_LENGTH = 60_000
_MOST_ROWS = 40
_MARKS = {Status.FAILED: "❌", Status.ADVISORY: "⚠️", Status.PASSED: "✅", Status.NOT_CHECKED: "➖"}
# Markup, links and mentions. An underscore or @ inside a word does nothing, and names are full of both.
_ACTIVE = re.compile(r"[&<>|`*\[\]\\~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_MENTION = re.compile(r"(?<!\w)@|&#35;(?=\d)")
_LIST_MARK = re.compile(r"^(?:[-+]|\d(?=\d*[.)]))")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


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
            yield _callout(check.status, name, check.message)
        else:
            quiet_checks.append([name, STATUS_WORDS[check.status], check.message])
    yield from _figures(report)
    yield from _cases("Failed cases", [case for case in report.cases if case.fails])
    yield from _cases("Missed cases", [case for case in report.cases if case.missed and not case.fails])
    if quiet_checks:
        yield _folded(f"Other checks ({len(quiet_checks)})", [["check", "status", "result"], *quiet_checks])
    notes = [f"- {_line(clip(remark, 400))}" for remark in remarks(report)]
    if notes:
        yield "\n".join(notes)


def _heading(report: Contents) -> Iterator[str]:
    if not report.passed:
        status = Status.FAILED
    elif report.partial:
        status = Status.NOT_CHECKED
    else:
        status = Status.PASSED
    yield f"## {_MARKS[status]} Retrieval: {_text(report.retriever)}, k={report.k}"
    tally = Counter(STATUS_WORDS[check.status].lower() for check in verdicts(report))
    checks = ", ".join(f"{number} {word}" for word, number in tally.items())
    failing = sum(1 for case in report.cases if case.fails)
    cases = "none"
    if report.has_cases:
        cases = f"{len(report.cases)} ran, {failing} failed"
    counts = f"Cases: {cases}. Checks: {checks or 'none'}."
    if report.partial:
        counts = f"**Partial run.** {counts}"
    yield counts


def _callout(status: Status, name: str, message: str) -> str:
    # A blank line would end the HTML block.
    lines = [line for line in first_lines(message.split("\n"), 35) if line.strip()]
    body = "\n".join(_text(clip(line, 300)) for line in lines)
    return f"{_MARKS[status]} **{_text(name)}**\n\n<pre>{body}</pre>"


def _figures(report: Contents) -> Iterator[str]:
    names = whole_cohorts(report)
    if names:
        yield _table(cohort_table(report, names))
    for title, table, moved in variant_tables(report):
        yield "\n\n".join([f"### {_text(title)}", _table(table), *map(_line, moved)])
    collections = collection_table(report)
    if collections:
        table, slots = collections
        yield f"{_table(table)}\n\n{slots}."


def _cases(title: str, cases: Sequence[CaseReport]) -> Iterator[str]:
    if cases:
        rows = [[case.id, str(case.status), case.query, ", ".join(case.ids[:3])] for case in cases]
        yield _folded(f"{title} ({len(cases)})", [["case", "status", "query", "first hits"], *rows])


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
    cells = [_text(clip(cell, 160)) for cell in row]
    cells += [""] * (width - len(row))
    return f"| {' | '.join(cells)} |"


def _line(text: str) -> str:
    """As `_text`, for the start of a line, where a dash or a number could begin a rule or a list."""
    return _LIST_MARK.sub(_entity, _text(text))


def _text(text: str) -> str:
    escaped = _ACTIVE.sub(_entity, printable(" ".join(text.split())))
    # GitHub finds @names and #numbers after it decodes entities, so only an invisible character stops it.
    return _MENTION.sub(lambda match: f"{match[0]}&#8203;", escaped)


def _entity(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0], f"&#{ord(match[0])};")

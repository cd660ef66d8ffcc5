"""A report as Markdown that fits a GitHub step summary or a comment, and as HTML for a notebook's cell.

The report is a series of parts, the most urgent first, and a part that does not fit is left out. Users' text is
escaped, so that it shows as it is and makes no markup, link or mention.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ..core.verdicts import Status
from ..core.wording import clip, first_lines, printable
from ..settings.options import format_options
from .blocks import Blocks, Cases, Medium, Place, Reworded, Rows, Table
from .data import CaseReport, ReportData
from .evidence import hint_for, missing_gold
from .tables import STATUS_WORDS, cohort_table, collection_table, heading_of, remarks, verdicts, whole_cohorts

# A GitHub comment may have 65,536 characters.
_MOST_BYTES = 60_000
_MOST_ROWS = 40
# Further cases are shown as the rows of a table.
_MOST_CASES_IN_FULL = 8
_MOST_GOLD = 2
_MOST_HITS = 2
_MARKS = {Status.FAILED: "❌", Status.ADVISORY: "⚠️", Status.PASSED: "✅", Status.NOT_CHECKED: "➖"}

# Markup, links and mentions. An underscore or @ inside a word does nothing, and names are full of both.
_ACTIVE = re.compile(r"[&<>|`*\[\]\\~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_MENTION = re.compile(r"(?<!\w)@|&#35;(?=\d)")
_LIST_MARK = re.compile(r"^(?:[-+]|\d(?=\d*[.)]))")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def render_markdown(report: ReportData) -> str:
    """The report as Markdown: verdicts first, and then as many tables as fit."""
    text = ""
    left_out = 0
    for part in _parts(report):
        if len(text.encode()) + len(part.encode()) < _MOST_BYTES:
            text += part + "\n\n"
        else:
            left_out += 1
    if left_out:
        text += f"{left_out} more sections do not fit here; see the HTML or JSON report.\n"
    return text


def render_fragment(report: ReportData) -> str:
    """The Markdown report as HTML with no script or style, to go inside another page."""
    from markdown_it import MarkdownIt

    body = MarkdownIt("commonmark").enable("table").render(render_markdown(report))
    # Notebooks would typeset whatever stands between two dollar signs of a query.
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}</div>\n'


def _parts(report: ReportData) -> Iterator[str]:
    blocks = Blocks(report, Medium.MARKDOWN)
    yield from _heading(report)
    for failure in report.failures:
        yield _callout(Status.FAILED, "the run", failure)
    if report.outage:
        return
    messages = dict(blocks.of(Reworded))
    quiet_checks = []
    for check in verdicts(report):
        name = f"{check.kind} {heading_of(check)}"
        if check.status in (Status.FAILED, Status.ADVISORY):
            yield _callout(check.status, name, messages.get(check.key, check.message))
        else:
            quiet_checks.append([name, STATUS_WORDS[check.status], check.message])
    yield from map(_titled_table, blocks.tables(Place.FIRST))
    others = list(report.cases)
    for title, ids in blocks.of(Cases):
        yield from _cases(title, [case for case in report.cases if case.id in ids])
        others = [case for case in others if case.id not in ids]
    yield from _cases("Failed cases", [case for case in others if case.fails])
    yield from _figures(report, blocks)
    yield from _cases("Missed cases", [case for case in others if case.missed and not case.fails], is_open=False)
    yield from map(_titled_table, blocks.tables(Place.LAST))
    if quiet_checks:
        yield _folded_table(f"Other checks ({len(quiet_checks)})", [["check", "status", "result"], *quiet_checks])
    notes = [f"- {_escaped_line(clip(remark, 400))}" for remark in remarks(report, blocks)]
    if notes:
        yield "\n".join(notes)


def _heading(report: ReportData) -> Iterator[str]:
    if not report.passed:
        status = Status.FAILED
    elif report.partial:
        status = Status.NOT_CHECKED
    else:
        status = Status.PASSED
    yield f"## {_MARKS[status]} Retrieval: {_escaped(report.retriever)}, k={report.k}"
    tally = Counter(STATUS_WORDS[check.status].lower() for check in verdicts(report))
    checks = ", ".join(f"{number} {word}" for word, number in tally.items())
    failing = sum(1 for case in report.cases if case.fails)
    cases = "none"
    if report.has_cases:
        cases = f"{len(report.cases)} ran, {failing} failed"
    counts = f"Cases: {cases}. Checks: {checks or 'none'}."
    if report.options:
        counts += f" Options: {_escaped(clip(format_options(report.options), 300))}."
    if report.partial:
        counts = f"**Partial run.** {counts}"
    yield counts


def _callout(status: Status, name: str, message: str) -> str:
    # A blank line would end the HTML block.
    lines = [line for line in first_lines(message.split("\n"), 35) if line.strip()]
    body = "\n".join(_escaped(clip(line, 300)) for line in lines)
    return f"{_MARKS[status]} **{_escaped(name)}**\n\n<pre>{body}</pre>"


def _figures(report: ReportData, blocks: Blocks) -> Iterator[str]:
    names = whole_cohorts(report)
    if names:
        yield _table(cohort_table(report, names))
    yield from map(_titled_table, blocks.tables(Place.FIGURES))
    collections = collection_table(report)
    if collections:
        rows, slots = collections
        yield f"{_table(rows)}\n\n{slots}."


def _cases(title: str, cases: Sequence[CaseReport], is_open: bool = True) -> Iterator[str]:
    """The first few cases in full, and the others as rows. These are two parts, so that what fits is kept."""
    if not cases:
        return
    entries = "\n\n".join(map(_case_entry, cases[:_MOST_CASES_IN_FULL]))
    if is_open:
        yield f"### {title} ({len(cases)})\n\n{entries}"
    else:
        yield f"<details><summary>{title} ({len(cases)})</summary>\n\n{entries}\n\n</details>"
    rows = list(map(_case_row, cases[_MOST_CASES_IN_FULL:]))
    if rows:
        yield _folded_table(f"{title}: the other {len(rows):,}", [["case", "query", "gold", "why"], *rows])


def _case_entry(case: CaseReport) -> str:
    """A case in full: its query, what failed it, its missing gold, the cause, and what came instead."""
    items = []
    if case.fails and (case.faults or case.why is None):
        items.append(("fails", clip(case.fails, 300)))
    if not case.error:
        items += _gold_items(case)
        items += _why_items(case)
        items += _hit_items(case)
    lines = [f"**{_escaped(clip(case.id, 100))}** ({_escaped(case.origin)}): {_escaped(clip(case.query, 300))}", ""]
    for label, text in items:
        lines.append(f"- {label}: {_escaped(text)}")
    return "\n".join(lines).rstrip()


def _gold_items(case: CaseReport) -> list[tuple[str, str]]:
    if not case.relevant:
        return [("gold", "none; the case is unanswerable")]
    missing = missing_gold(case)
    items = []
    for name, text, place in missing[:_MOST_GOLD]:
        shown = clip(name, 160)
        if text:
            shown = f"“{clip(text, 400)}”"
        if text and place:
            shown = f"{clip(place, 160)}: {shown}"
        items.append(("gold", shown))
    if len(missing) > _MOST_GOLD:
        items.append(("gold", f"and {len(missing) - _MOST_GOLD:,} more that the hits lack"))
    return items


def _why_items(case: CaseReport) -> list[tuple[str, str]]:
    items = []
    if case.why is not None:
        items.append((f"**{_escaped(clip(case.why.heading, 80))}**", clip(case.why.explanation, 300)))
        if case.why.ranks:
            items.append(("ranks", clip(case.why.steps, 300)))
        if case.why.baseline_rank:
            items.append(("in the baseline", f"rank {case.why.baseline_rank}"))
    hint = hint_for(case)
    if hint:
        items.append(("hint", clip(hint, 300)))
    return items


def _hit_items(case: CaseReport) -> list[tuple[str, str]]:
    if not case.hits:
        return [("got", "nothing")]
    items = []
    for rank, hit in enumerate(case.hits[:_MOST_HITS], 1):
        shown = clip(hit.id, 100)
        if hit.score is not None:
            shown += f" ({hit.score:.3g})"
        if hit.text:
            shown += f": “{clip(hit.text, 160)}”"
        items.append((f"hit {rank}", shown))
    return items


def _case_row(case: CaseReport) -> list[str]:
    """A case as a row: its id, query, first missing gold, and cause."""
    gold = ""
    missing = missing_gold(case)
    if missing:
        gold = missing[0].text or missing[0].name
    why = case.fails or str(case.status)
    if case.why is not None:
        why = f"{case.why.heading}; {case.why.steps}".removesuffix("; ")
    return [case.id, case.query, gold, why]


def _titled_table(table: Table) -> str:
    return "\n\n".join([f"### {_escaped(table.title)}", _table(table.rows), *map(_escaped_line, table.notes)])


def _folded_table(title: str, table: Rows) -> str:
    return f"<details><summary>{title}</summary>\n\n{_table(table, alignment='---')}\n\n</details>"


def _table(table: Rows, alignment: str = "--:") -> str:
    """A table of at most `_MOST_ROWS` rows. `alignment` applies to every column but the first."""
    header, *rows = table
    lines = [_row(header, len(header)), "| ---" + f" | {alignment}" * (len(header) - 1) + " |"]
    for row in rows[:_MOST_ROWS]:
        lines.append(_row(row, len(header)))
    if len(rows) > _MOST_ROWS:
        lines.append(f"\nand {len(rows) - _MOST_ROWS:,} more")
    return "\n".join(lines)


def _row(row: Sequence[str], width: int) -> str:
    cells = [_escaped(clip(cell, 160)) for cell in row]
    cells += [""] * (width - len(row))
    return f"| {' | '.join(cells)} |"


def _escaped(text: str) -> str:
    """The text on one line, with no markup, link or mention."""
    inert = _ACTIVE.sub(_entity, printable(" ".join(text.split())))
    # GitHub finds @names and #numbers after it decodes entities, so only an invisible character stops it.
    return _MENTION.sub(lambda match: f"{match[0]}&#8203;", inert)


def _escaped_line(text: str) -> str:
    """The text escaped for the start of a line, where a dash or a number could begin a rule or a list."""
    return _LIST_MARK.sub(_entity, _escaped(text))


def _entity(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0], f"&#{ord(match[0])};")

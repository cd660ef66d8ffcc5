"""A report that fits a GitHub step summary or a comment."""

import re
from collections import Counter
from collections.abc import Iterator

from ..text.wording import clip, first_lines, printable
from .tables import (
    STATUS_WORDS,
    Data,
    Table,
    cohort_table,
    collection_table,
    remarks,
    variant_tables,
    verdicts,
    whole_cohorts,
)

# A comment holds 65,536 characters.
MAX_LENGTH = 60_000
_MOST_ROWS = 40
_MARKS = {"failed": "❌", "advisory": "⚠️", "passed": "✅", "not_checked": "➖"}
# Markup, links and mentions. An underscore or @ inside a word does nothing, and names are full of both.
_ACTIVE = re.compile(r"[&<>|`*\[\]\\~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_MENTION = re.compile(r"(?<!\w)@|&#35;(?=\d)")


def render_markdown(data: Data) -> str:
    text, left_out = "", 0
    for block in _blocks(data):
        if len(text.encode()) + len(block.encode()) < MAX_LENGTH:
            text += block + "\n\n"
        else:
            left_out += 1
    return text + (f"{left_out} more sections do not fit here; see the HTML or JSON report.\n" if left_out else "")


def _blocks(data: Data) -> Iterator[str]:
    checks = verdicts(data)
    tally = Counter(check["status"] for check in checks)
    counts = [f"{n} {STATUS_WORDS[status].lower()}" for status, n in tally.items()]
    failing = [case for case in data["cases"] if case["fails"]]
    mark = _MARKS["failed" if tally["failed"] or failing else "not_checked" if data["partial"] else "passed"]
    yield f"## {mark} Retrieval: {_text(data['retriever'])}, k={data['k']}"
    cases = f"Cases: {len(data['cases'])} ran, {len(failing)} failed."
    yield f"{'**Partial run.** ' if data['partial'] else ''}{cases} Checks: {', '.join(counts) or 'none'}."
    for check in checks:
        if check["status"] in ("failed", "advisory"):
            lines = [_text(clip(line, 300)) for line in first_lines(check["message"].split("\n"), 35)]
            yield f"{_MARKS[check['status']]} **{_name(check)}**\n\n<pre>{chr(10).join(filter(None, lines))}</pre>"
    if names := whole_cohorts(data):
        yield _table(cohort_table(data, names))
    for title, table, moved in variant_tables(data):
        yield "\n\n".join([f"### {_text(title)}", _table(table), *map(_text, moved)])
    if collections := collection_table(data):
        yield f"{_table(collections[0])}\n\n{collections[1]}."
    missed = [case for case in data["cases"] if case["status"] in ("missed", "stale") and not case["fails"]]
    for title, listed in (("Failed cases", failing), ("Missed cases", missed)):
        if listed:
            rows = [[each["id"], each["status"], each["query"], ", ".join(each["hits"][:3])] for each in listed]
            yield _folded(f"{title} ({len(listed)})", [["case", "status", "query", "first hits"], *rows])
    if rest := [check for check in checks if check["status"] in ("passed", "not_checked")]:
        rows = [[f"{each['kind']} {each['name']}", STATUS_WORDS[each["status"]], each["message"]] for each in rest]
        yield _folded(f"Other checks ({len(rest)})", [["check", "status", "result"], *rows])
    if notes := [f"- {_text(clip(remark, 400))}" for remark in remarks(data)]:
        yield "\n".join(notes)


def _name(check: Data) -> str:
    return _text(f"{check['kind']} {check['name']}")


def _folded(title: str, table: Table) -> str:
    return f"<details><summary>{title}</summary>\n\n{_table(table, numbers=False)}\n\n</details>"


def _table(table: Table, numbers: bool = True) -> str:
    width = len(table[0])
    header, *rows = (
        [_text(clip(cell, 160)) for cell in row] + [""] * (width - len(row)) for row in table[: _MOST_ROWS + 1]
    )
    rule = ["---", *(["--:" if numbers else "---"] * (width - 1))]
    more = f"\n\nand {len(table) - 1 - _MOST_ROWS:,} more" if len(table) > _MOST_ROWS + 1 else ""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)) + more


def _text(text: str) -> str:
    named = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
    escaped = _ACTIVE.sub(lambda match: named.get(match[0], f"&#{ord(match[0])};"), printable(" ".join(text.split())))
    # GitHub finds @names and #numbers after it decodes entities, so only an invisible character stops it.
    return _MENTION.sub(lambda match: f"{match[0]}&#8203;", escaped)

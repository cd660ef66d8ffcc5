"""rag-cases compare, report and gates, which work on saved JSON reports."""

import argparse

from ..console.commands import say
from ..errors import InputError, at
from ..files import display_path
from ..reports.compare import NamedReport, comparison
from ..reports.report import Report, check_report_path
from ..reports.suggestions import suggested_gates


def compare(args: argparse.Namespace) -> int:
    """Set two saved JSON reports side by side, with intervals and the cases won and lost."""
    before = NamedReport(display_path(args.before), Report.read(args.before))
    after = NamedReport(display_path(args.after), Report.read(args.after))
    say("\n".join(comparison(before, after)).rstrip())
    return 0


def report(args: argparse.Namespace) -> int:
    """Draw a saved JSON report again, on the terminal or into files. Exits with 1 if the run that it records failed."""
    saved = Report.read(args.saved)
    for path in args.out:
        check_report_path(path, saved.has_cases)
        if path.resolve() == args.saved.resolve():
            raise InputError(f"{display_path(path)} is the report that is read; name another file")
    for path in args.out:
        saved.write(path)
        say(f"wrote {display_path(path)}")
    if not args.out:
        say(str(saved))
    return 0 if saved.passed else 1


def gates(args: argparse.Namespace) -> int:
    """Suggest gates from a saved JSON report, with the reason for each bound and what it would catch."""
    saved = Report.read(args.saved)
    with at(display_path(args.saved)):
        say("\n".join(suggested_gates(saved)))
    return 0

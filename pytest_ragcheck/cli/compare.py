"""rag-cases compare."""

import argparse

from ..console.commands import say
from ..reports.compare import comparison, read_report


def compare(args: argparse.Namespace) -> int:
    """Set two saved JSON reports side by side, with intervals and the cases lost and gained."""
    say("\n".join(comparison(read_report(args.before), read_report(args.after))).rstrip())
    return 0

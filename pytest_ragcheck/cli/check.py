"""rag-cases check."""

import argparse
from dataclasses import replace

from ..checks.leakage import Leakage
from ..checks.plan import Plan
from ..console.commands import say
from ..running.runner import Runner
from ..settings.discovery import find_suite
from ..text.wording import count, first_lines


def check(args: argparse.Namespace) -> int:
    """Validate cases, settings, corpus and term lists without retrieving. Exits with 1 for stale gold or a leak."""
    settings = find_suite(args.cases, args.config)
    runner = Runner(replace(settings, corpus=args.corpus or settings.corpus))
    plan, cohorts = Plan(runner), runner.cohorts
    if not settings.index:
        # An index has collections of its own, which only the retriever can read.
        runner.check_collections()
    sizes = ", ".join(f"{origin} {len(cohorts[origin]):,}" for origin in cohorts.origins)
    say(f"{count(len(cohorts.cases), 'case')} ({sizes}) and {count(len(plan.gates), 'gate')} are well formed")
    stale = [
        f"{case.place}: stale label: the corpus lacks {each}" for case in cohorts.cases for each in runner.stale(case)
    ]
    checked = f"all gold is among the {count(len(runner.corpus), 'passage')}" if runner.corpus else None
    say("\n".join(first_lines(stale, 20)) or checked or "gold was not looked for, as no corpus was given")
    leakage = Leakage(runner, no_boost=None)
    verdicts = [leakage.check(origin) for origin in cohorts.origins] if settings.terms else []
    for verdict in verdicts:
        say(verdict.message)
    return 1 if stale or any(verdict.status == "failed" for verdict in verdicts) else 0

"""A hybrid that is clearly worse than one of its branches alone."""

from collections.abc import Iterator

from ...running.runs import answerable, mean_of
from ...scoring.measures import headline
from ..verdict import Verdict
from .lab import Lab, NotChecked, fault, fine
from .losses import FEWEST_CASES, clear_loss


def check(lab: Lab) -> Iterator[Verdict]:
    lab.need_retriever()
    if not lab.runner.branches:
        raise NotChecked("needs the branches of a hybrid; give --rag-branch NAME:KEY=VALUE for each")
    hybrid, measure = answerable(lab.sample), headline(lab.k)
    if len(hybrid) < FEWEST_CASES:
        raise NotChecked(f"needs {FEWEST_CASES} answerable cases or more to tell a loss from chance")
    yield fine(f"{measure} is {mean_of(measure, hybrid):.3f} on {len(hybrid)} cases")
    for name, options in lab.runner.branches.items():
        branch = lab.rerun(hybrid, options)
        if loss := clear_loss(branch, hybrid, lab.k):
            yield fault(
                f"the {name} branch alone has {loss.measure} {loss.better:.3f}, "
                f"and the hybrid only {loss.worse:.3f} (n={len(hybrid)})",
                loss.example,
                "check that the other branch is alive, and that fusion puts both on one scale, higher being better",
            )
        else:
            yield fine(f"{name} alone {mean_of(measure, branch):.3f}")

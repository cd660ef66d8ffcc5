"""A hybrid that is clearly worse than one of its branches alone."""

from collections.abc import Iterator

from ...model.verdicts import NotChecked, Verdict
from ...running.results import answerable, mean_of
from ...scoring.measures import headline
from .findings import fault, fine
from .inspection import Inspection
from .losses import clear_loss, require_enough


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Compare the hybrid with each branch alone, on the sample's answerable cases."""
    inspection.require_search()
    if not inspection.branches:
        raise NotChecked("needs the branches of a hybrid; give --rag-branch NAME:KEY=VALUE for each")
    hybrid = answerable(inspection.sample)
    require_enough(hybrid)
    measure = headline(inspection.k)
    yield fine(f"{measure} is {mean_of(measure, hybrid):.3f} on {len(hybrid)} cases")

    for name, branch in inspection.branches.items():
        alone = inspection.rerun(hybrid, branch.options)
        loss = clear_loss(alone, hybrid, inspection.k)
        if loss is None:
            yield fine(f"{name} alone {mean_of(measure, alone):.3f}")
        else:
            yield fault(
                f"the {name} branch alone has {loss.measure} {loss.better:.3f}, "
                f"and the hybrid only {loss.worse:.3f} (n={len(hybrid)})",
                loss.example,
                "check that the other branch is alive, and that fusion puts both on one scale, higher being better",
            )

"""The section `mutants` of a report, and its table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...core.naming import case_name
from ...core.wording import clip, count, first_few
from ...measures.measures import ABSTAIN
from ...report.blocks import Block, Medium, Panel, Reworded, Table
from ...report.data import ReportData
from ..gates.bounds import Means, order_measure
from . import MUTANTS, TRIAL

# Each kind of mutant, and the fault that it imitates.
FAULTS = {
    "lose_5pct": "5% of the passages are not indexed",
    "lose_20pct": "20% of the passages are not indexed",
    "swap_top_two": "the first two hits change places",
    "reverse": "the hits come worst first",
    "half_k": "only half of k hits are returned",
    "duplicate": "every passage is indexed twice",
    "empty_10pct": "one query in ten gets no hits",
    "lose_collection": "one collection is not searched",
    "lose_branch": "one branch of a hybrid returns nothing",
    "ignore_scope": "the scope is ignored",
    "never_abstain": "every query gets hits",
}
_MOST_SURVIVORS = 5
_WHOLE_SET = "for a set of gates, add --rag-report=r.json and run: rag-cases gates r.json"


@dataclass(frozen=True)
class MutantReport:
    """What one mutant did to the figures, and what noticed it."""

    name: str
    noticed: bool
    # The keys of the gates and baselines that it fails, and the first few cases, as case[ID].
    by: tuple[str, ...]
    # The collection or the branch that was lost.
    part: str | None = None
    # The cases whose hits it changed.
    changed: int = 0
    # How far each mean of all the cases fell, and the means that it has.
    cost: Mapping[str, float] = field(default_factory=dict)
    means: Means = field(default_factory=dict, repr=False)
    # For a survivor, a gate that would have noticed it; None if no mean fell.
    gate: str | None = None

    @property
    def title(self) -> str:
        """The mutant's name, with its part if it has one, as in lose_branch:vector."""
        return title_of(self.name, self.part)

    def change_in(self, measure: str) -> str:
        """What the mutant does to the mean of all the cases, as in -0.038."""
        return f"{-self.cost.get(measure, 0.0):+z.3f}"


MutantReports = tuple[MutantReport, ...]


def title_of(name: str, part: str | None) -> str:
    """A mutant as reports and `must_notice` name it: reverse, or lose_branch:vector."""
    if part is None:
        return name
    return f"{name}:{part}"


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """A table with the survivors first, each with the gate that would have noticed it. The terminal has the worst."""
    mutants = report.section(MUTANTS)
    if not mutants:
        return
    survivors = [mutant for mutant in mutants if not mutant.noticed]
    noticed = [mutant for mutant in mutants if mutant.noticed]
    title = f"{len(noticed)} of {count(len(mutants), 'mutant')} noticed"
    if medium is Medium.TERMINAL:
        yield from (Reworded(check.key, title) for check in report.checks if check.kind == TRIAL.name)
        if survivors:
            yield Panel("mutants", [_worst_survivors(title, survivors, str(order_measure(report.k)))])
        return
    measures = list(mutants[0].cost)
    if not any(mutant.cost.get(str(ABSTAIN)) for mutant in mutants):
        measures = [measure for measure in measures if measure != str(ABSTAIN)]
    rows = [["mutant", *measures, "noticed by"]]
    for mutant in (*survivors, *noticed):
        changes = map(mutant.change_in, measures)
        rows.append([clip(mutant.title, 40), *changes, _noticed_by(mutant, report)])
    notes = list(map(_remedy, survivors))
    if any(mutant.gate for mutant in survivors):
        notes.append(_WHOLE_SET)
    yield Panel("mutants", [Table(title, rows, notes)])


def _worst_survivors(title: str, survivors: Sequence[MutantReport], measure: str) -> Table:
    worst = sorted(survivors, key=lambda mutant: -mutant.cost.get(measure, 0.0))[:_MOST_SURVIVORS]
    rows = [["survived", measure, "would fail the gate"]]
    rows += [[mutant.title, mutant.change_in(measure), mutant.gate or "none: it lowers no mean"] for mutant in worst]
    notes = []
    if len(survivors) > len(worst):
        notes.append(f"and {len(survivors) - len(worst)} more")
    if any(mutant.gate for mutant in survivors):
        notes.append(_WHOLE_SET)
    return Table(title, rows, notes)


def _noticed_by(mutant: MutantReport, report: ReportData) -> str:
    if not mutant.by:
        return "nothing"
    # The cases among them are only the first few.
    others = [key for key in mutant.by[1:] if not key.startswith("case[")]
    first = mutant.by[0]
    if first.startswith("case["):
        first = next((f"case {case_name(case, 39)}" for case in report.cases if f"case[{case.id}]" == first), first)
    return first_few([clip(first, 46), *others], 1)


def _remedy(mutant: MutantReport) -> str:
    survives = f"{mutant.title} ({FAULTS.get(mutant.name, 'a fault')})"
    if mutant.gate:
        return f'{survives} would fail "{mutant.gate}"'
    return f"{survives} lowers no mean of these cases"

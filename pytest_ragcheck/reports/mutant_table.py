"""The mutants, as a table."""

from ..model.mutants import FAULTS, MutantReport
from ..scoring.measures import ABSTAIN
from ..text.wording import clip, count, first_few
from .causes import TitledTable
from .contents import Contents


def mutant_table(report: Contents) -> TitledTable | None:
    """The survivors first, each with the gate that would have noticed it. None if no mutant was tried."""
    if not report.mutants:
        return None
    survivors = [mutant for mutant in report.mutants if not mutant.noticed]
    noticed = [mutant for mutant in report.mutants if mutant.noticed]
    measures = list(report.mutants[0].cost)
    if not any(mutant.cost.get(str(ABSTAIN)) for mutant in report.mutants):
        measures = [measure for measure in measures if measure != str(ABSTAIN)]
    rows = [["mutant", *measures, "noticed by"]]
    for mutant in (*survivors, *noticed):
        changes = map(mutant.change_in, measures)
        rows.append([clip(mutant.title, 40), *changes, _noticed_by(mutant)])
    notes = list(map(_remedy, survivors))
    if any(mutant.gate for mutant in survivors):
        notes.append(
            "for a whole set of bounds: rag-cases gates REPORT.json, after a run with --rag-report=REPORT.json"
        )
    return TitledTable(f"{len(noticed)} of {count(len(report.mutants), 'mutant')} noticed", rows, notes)


def _noticed_by(mutant: MutantReport) -> str:
    if not mutant.by:
        return "nothing"
    # The cases among them are only the first few.
    others = [key for key in mutant.by[1:] if not key.startswith("case[")]
    return first_few([clip(mutant.by[0], 44), *others], 1)


def _remedy(mutant: MutantReport) -> str:
    survives = f"{mutant.title} ({FAULTS.get(mutant.name, 'a fault')})"
    if mutant.gate:
        return f'{survives} would fail "{mutant.gate}"'
    return f"{survives} lowers no mean of these cases"

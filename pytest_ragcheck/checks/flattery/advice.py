"""The lines on repeated and copied queries, which a run and `rag-cases check` share."""

from collections.abc import Sequence

from ...model.cases import Case
from ...text.wording import clip, count, first_few
from .effects import Effect


def repeats_advice(sets: Sequence[Sequence[Case]], n: int, effect: Effect | None = None) -> str:
    """For the sets of repeats among `n` cases, largest first."""
    surplus = sum(len(members) - 1 for members in sets)
    example = f'"{clip(sets[0][0].query, 50)}" is asked {len(sets[0]):,} times'
    parts = [f"in {surplus:,} of {count(n, 'case')} the query repeats another's, or nearly ({example})"]
    if effect is not None:
        parts.append(_figures(effect, "with each counted once"))
    parts.append("keep one of each, or give them one group if they are meant")
    return f"advice: {'; '.join(parts)}"


def copies_advice(names: Sequence[str], n: int, effect: Effect | None = None) -> str:
    """For the copied queries among `n` cases, each named by its id or place."""
    parts = [f"in {len(names):,} of {count(n, 'case')} the query is copied from its gold ({first_few(names)})"]
    if effect is not None:
        parts.append(_figures(effect, "without them"))
    parts.append("any search by words finds those, so write them as a user would ask")
    return f"advice: {'; '.join(parts)}"


def _figures(effect: Effect, how: str) -> str:
    digits = effect.measure.digits
    text = f"{effect.cohort}: {effect.measure} is {effect.value:.{digits}f}"
    if effect.discounted is None:
        return f"{text}, and rests on them alone"
    text += f", and {effect.discounted:.{digits}f} {how}"
    if effect.breaks:
        text += f", which would break {first_few(f'gate[{gate.name}]' for gate in effect.breaks)}"
    return text

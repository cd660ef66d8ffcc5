"""Gates: bounds on a cohort's mean or on a percentile of latency, such as "expert: R@5 >= 0.4"."""

from collections.abc import Iterable

from ...settings.declarations import Declaration, Flag, Kind, Setting
from ...settings.values import Placed


def _descriptions(gates: Iterable[Placed]) -> list[str]:
    return [f"the gate {gate.text!r} ({gate.place})" for gate in gates]


GATES = Setting[tuple[Placed, ...]](
    "gates",
    (),
    lambda given: given.placed_texts(),
    Flag("--rag-gate", "GATE", 'a bound that must hold, such as "expert: R@5 >= 0.4"', "adds"),
    needs_cases=_descriptions,
)
ADVISORY_GATES = Setting[tuple[Placed, ...]](
    "advisory",
    (),
    lambda given: given.placed_texts(),
    Flag("--rag-advisory", "GATE", "a gate that only warns", "adds"),
    needs_cases=_descriptions,
)
MEASURE_LATENCY = Setting(
    "latency",
    False,
    lambda given: given.switch(),
    Flag("--rag-latency", None, "time the retriever with pytest-benchmark"),
    has_key=False,
    needs_cases=lambda _: ["the measurement of latency (--rag-latency)"],
)

GATE = Kind("gate", "a bound on a cohort's mean", position=10)
LATENCY = Kind("latency", "the retriever's latency", position=200, is_measurement=True)

DECLARATION = Declaration(
    settings=[GATES, ADVISORY_GATES, MEASURE_LATENCY],
    kinds=[GATE, LATENCY],
    feature=f"{__name__}.feature:Gates",
    blocks=f"{__name__}.report:blocks",
)

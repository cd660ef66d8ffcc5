"""The baseline: a file with the rank of each case's gold, against which no case may get worse."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ...settings.declarations import Declaration, Flag, Kind, Setting
from ...settings.values import shown_path

if TYPE_CHECKING:
    from ...settings.parsing import Given


def _drop(given: Given) -> float:
    drop = given.number()
    if drop >= 1:
        raise given.bad_value(f"drop = {drop:g} would allow any loss; it is a fall in mean recall, such as 0.02")
    return drop


def _order(given: Given) -> float:
    order = given.number()
    if order > 1:
        raise given.bad_value(f"order = {order:g} is over 1; it is a fall in mean nDCG, such as 0.02")
    return order


BASELINE_FILE = Setting[Path | None](
    "baseline",
    None,
    lambda given: given.path(),
    Flag("--rag-baseline", "FILE", "the recorded results; no case may do worse than it did there", "is refused"),
    needs_cases=lambda path: [f"the baseline {shown_path(path)} (--rag-baseline, or baseline)"],
    files=lambda path: [path],
)
UPDATE_BASELINE = Setting(
    "update_baseline",
    False,
    lambda given: given.switch(),
    Flag("--rag-update-baseline", None, "record this run's results in the baseline"),
    has_key=False,
    needs_cases=lambda _: ["an update of the baseline (--rag-update-baseline)"],
)
# How many cases may lose gold, and how far mean R@k and mean nDCG@k may fall.
TOLERATED_LOSSES = Setting[int | None]("tolerance.lost", None, lambda given: given.whole_number(0))
TOLERATED_DROP = Setting[float | None]("tolerance.drop", None, _drop)
TOLERATED_ORDER = Setting[float | None]("tolerance.order", None, _order)

BASELINE = Kind("baseline", "cases against their recorded results", position=20)

DECLARATION = Declaration(
    settings=[BASELINE_FILE, UPDATE_BASELINE, TOLERATED_LOSSES, TOLERATED_DROP, TOLERATED_ORDER],
    kinds=[BASELINE],
    feature=f"{__name__}.feature:BaselineFeature",
    is_on=lambda settings: settings[BASELINE_FILE] or settings[UPDATE_BASELINE],
    blocks=f"{__name__}.report:blocks",
)

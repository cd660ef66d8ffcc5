"""How much a long quote and a passage share. Running heads, markup and slips break what they share into runs."""

from dataclasses import dataclass
from itertools import pairwise

from .folded import Folded
from .quotes import disagreements

FEWEST_SHARED_WORDS = 20
# A shorter run is a common phrase. It is counted in bytes as well, which is how a corpus is searched for it.
_FEWEST_WORDS_IN_A_RUN = 4
FEWEST_BYTES_IN_A_RUN = 24
# Text that repeats itself, as a table of zeros does, has more runs than are worth trying. The longest are tried.
_MOST_RUNS = 200
_MOST_TIMES_OVER = 4


@dataclass(frozen=True, slots=True, order=True)
class SharedRun:
    """The quote's letters from `start` to `end`, which the passage has `shift` letters further on."""

    start: int
    end: int
    shift: int


def overlaps(passage: Folded, quote: Folded) -> bool:
    """Whether the two share at least half of the shorter, and 20 words or more."""
    shared = shared_words(passage, quote)
    if shared < FEWEST_SHARED_WORDS:
        return False
    return 2 * shared >= min(quote.words(), passage.words(passage.body))


def shared_words(passage: Folded, quote: Folded) -> float:
    """The most words of the quote that the passage has in runs, in the quote's order, with none counted twice."""
    runs = []
    budget = _MOST_TIMES_OVER * len(quote.letters)
    for run in sorted(_common_runs(passage, quote), key=lambda run: run.start - run.end):
        runs += _where_gaps_agree(run, passage, quote)
        budget -= run.end - run.start
        if budget < 0:
            break
    runs.sort(key=lambda run: run.start - run.end)
    runs = sorted(runs[:_MOST_RUNS])
    totals: list[float] = []
    for run in runs:
        best = quote.words(run.start, run.end)
        for earlier, total in zip(runs, totals, strict=False):
            start = max(run.start, earlier.end, earlier.end + earlier.shift - run.shift)
            if start < run.end:
                best = max(best, total + quote.words(start, run.end))
        totals.append(best)
    return max(totals, default=0.0)


def _common_runs(passage: Folded, quote: Folded) -> list[SharedRun]:
    """The runs of letters that the two share, each as long as it can be."""
    wanted = quote.letters
    letters = passage.letters
    # Any run that is long enough holds one of these seeds whole.
    size = FEWEST_BYTES_IN_A_RUN // 2
    if not wanted.isascii():
        size = FEWEST_BYTES_IN_A_RUN // 6
    runs = []
    reached: dict[int, int] = {}
    for offset in range(0, len(wanted) - size + 1, size):
        seed = wanted[offset : offset + size]
        found = letters.find(seed, passage.body)
        for _ in range(_MOST_RUNS):
            if found < 0:
                break
            shift = found - offset
            if reached.get(shift, 0) <= offset:
                run = _extended(SharedRun(offset, offset + size, shift), passage, wanted)
                reached[shift] = run.end
                runs.append(run)
            found = letters.find(seed, found + 1)
    return runs


def _extended(seed: SharedRun, passage: Folded, wanted: str) -> SharedRun:
    letters = passage.letters
    start, end, shift = seed.start, seed.end, seed.shift
    lowest = max(0, passage.body - shift)
    while start > lowest and wanted[start - 1] == letters[start - 1 + shift]:
        start -= 1
    highest = min(len(wanted), len(letters) - shift)
    for step in (32, 1):
        while end + step <= highest and letters.startswith(wanted[end : end + step], end + shift):
            end += step
    return SharedRun(start, end, shift)


def _where_gaps_agree(run: SharedRun, passage: Folded, quote: Folded) -> list[SharedRun]:
    """The parts of a run that lie between its differing numbers and symbols, and are long enough to count."""
    if not _is_long_enough(quote, run.start, run.end):
        return []
    cuts = [run.start, *disagreements(passage, run.shift, quote, run.start, run.end), run.end]
    parts = []
    for start, end in pairwise(cuts):
        if _is_long_enough(quote, start, end):
            parts.append(SharedRun(start, end, run.shift))
    return parts


def _is_long_enough(quote: Folded, start: int, end: int) -> bool:
    if len(quote.letters[start:end].encode()) < FEWEST_BYTES_IN_A_RUN:
        return False
    return quote.words(start, end) >= _FEWEST_WORDS_IN_A_RUN

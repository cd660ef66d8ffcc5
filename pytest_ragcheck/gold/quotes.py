"""Whether hits hold a quote: whole in one, in pieces or, if it is long, for the most part.

Running heads, markup and slips break what a long quote shares with a passage into runs, which are added up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..model.corpus import Corpus, Passage
from ..model.hits import Hit
from .chunks import Chunk
from .matching import Finding
from .pieces import join
from .readings import Reading, quote_readings
from .text_search import text_search_of
from .tokens import differences, matches_at

# A quote of more words than this is a passage from some other chunking, and not an answer.
LONGEST_ANSWER = 50
FEWEST_SHARED_WORDS = 20
# A shorter run is a common phrase. It is counted in bytes as well, which is how a corpus is searched for it.
_FEWEST_WORDS_IN_A_RUN = 4
FEWEST_BYTES_IN_A_RUN = 24
# Text that repeats itself, as a table of zeros does, has more runs than are worth trying. The longest are tried.
_MOST_RUNS = 200
_MOST_TIMES_OVER = 4
_MARKUP_SIGNS = frozenset("<>]&")


def quote_finding(quote: str, hits: Sequence[Hit | Passage], corpus: Corpus | None = None) -> Finding:
    """Where the hits hold a quote, whatever their documents and pages."""
    chunks = [Chunk(hit, corpus) for hit in hits]
    readings = quote_readings(quote)
    alone: set[int] = set()
    for reading in readings:
        holds = _overlaps if is_long(reading) else holds_whole
        alone.update(index for index, chunk in enumerate(chunks) if holds(chunk, reading))
    found = _with_pieces(alone, readings, chunks, strict=False)
    if corpus is None or not found.together:
        return found
    # If the corpus has the quote whole, that is where it is from. To search it is slow, and seldom makes a difference.
    strictly = _with_pieces(alone, readings, chunks, strict=True)
    if strictly != found and _corpus_holds_whole(quote, corpus):
        return strictly
    return found


def _with_pieces(alone: set[int], readings: Sequence[Reading], chunks: Sequence[Chunk], strict: bool) -> Finding:
    """The chunks that meet the quote alone, and those that hold it together before any of these."""
    earlier = chunks[: min(alone, default=len(chunks))]
    chains = [join(earlier, reading, strict) for reading in readings] if len(earlier) > 1 else []
    return Finding(tuple(sorted(alone)), tuple(min(filter(None, chains), key=max, default=[])))


def _corpus_holds_whole(quote: str, corpus: Corpus) -> bool:
    for reading in quote_readings(quote):
        for position in text_search_of(corpus).holding(reading):
            if holds_whole(Chunk(corpus.passages[position], corpus), reading):
                return True
    return False


def is_long(quote: Reading) -> bool:
    """Whether the quote is a passage, which a hit need only overlap."""
    return quote.has_more_words_than(LONGEST_ANSWER)


def holds_whole(chunk: Chunk, quote: Reading) -> bool:
    """Whether the chunk holds every token of the quote, in a row."""
    size = len(quote.letters)
    if not size:
        return False
    readings = chunk.readings_for(quote)
    if len(readings) > 1 and _MARKUP_SIGNS.isdisjoint(quote.text):
        # Only the page shows where a word or a number starts: "3&ndash;5 days" has no "5 days".
        readings = tuple(text for text in readings if text.is_rendered and quote.letters in text.letters) or readings
    for text in readings:
        # The title alone is not the passage's text.
        start = text.letters.find(quote.letters, max(0, text.body - size + 1))
        while start >= 0:
            if matches_at(text, start, quote, size):
                return True
            start = text.letters.find(quote.letters, start + 1)
    return False


def _overlaps(chunk: Chunk, quote: Reading) -> bool:
    """Whether the two share at least half of the shorter, and 20 words or more."""
    for text in chunk.readings_for(quote):
        shared = _shared_words(text, quote)
        if shared >= FEWEST_SHARED_WORDS and 2 * shared >= min(quote.words(), text.words(text.body)):
            return True
    return False


def shared_words(chunk: Chunk, quote: Reading) -> float:
    """The most words of the quote that the chunk has in runs, in the quote's order, with none counted twice."""
    return max((_shared_words(text, quote) for text in chunk.readings_for(quote)), default=0.0)


@dataclass(frozen=True, slots=True, order=True)
class SharedRun:
    """The quote's letters from `start` to `end`, which the passage has `shift` letters further on."""

    start: int
    end: int
    shift: int


def _shared_words(passage: Reading, quote: Reading) -> float:
    runs = []
    budget = _MOST_TIMES_OVER * len(quote.letters)
    for run in sorted(_common_runs(passage, quote), key=lambda run: run.start - run.end):
        runs += _where_signs_agree(run, passage, quote)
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


def _common_runs(passage: Reading, quote: Reading) -> list[SharedRun]:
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


def _extended(seed: SharedRun, passage: Reading, wanted: str) -> SharedRun:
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


def _where_signs_agree(run: SharedRun, passage: Reading, quote: Reading) -> list[SharedRun]:
    """The parts of a run that lie between its differing numbers and symbols, and are long enough to count."""
    if not _is_long_enough(quote, run.start, run.end):
        return []
    cuts = [run.start, *differences(passage, run.shift, quote, run.start, run.end), run.end]
    parts = []
    for start, end in pairwise(cuts):
        if _is_long_enough(quote, start, end):
            parts.append(SharedRun(start, end, run.shift))
    return parts


def _is_long_enough(quote: Reading, start: int, end: int) -> bool:
    if len(quote.letters[start:end].encode()) < FEWEST_BYTES_IN_A_RUN:
        return False
    return quote.words(start, end) >= _FEWEST_WORDS_IN_A_RUN

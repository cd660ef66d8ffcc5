"""Whether hits contain a quote. There are three ways.

Whole: one chunk has every token of it, in a row.

In pieces: chunk boundaries cut it into the end of one chunk, any whole chunks, and the start of another. Pieces are
chained only if their chunks are neighbours, or if nothing speaks against it and the pieces are too long to be chance.

For the most part, if the quote is as long as a passage: running heads, markup and slips break what the two share into
runs, which are added up.
"""

import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import unescape
from itertools import pairwise

from ..core.corpus import Corpus, Passage
from ..core.hits import Hit
from ..core.words import word_count, words
from .chunks import Chunk, Order, from_different_documents, order_of
from .readings import Reading, is_cut_markup, quote_readings
from .text_search import text_search_of
from .tokens import Tokens, differences, matches_at, normalize

# Any chunk may end in "of the". A piece of fewer words than this is believed only if nothing speaks against it.
_FEWEST_TELLING_WORDS = 4
# In every language the commonest words are short. A piece with no longer word is not believed on its own.
_LONGEST_COMMON_WORD = 4
_MOST_WORDS_IN_A_HEADING = 12
# So many letters on each side of a cut show that a third passage has the same place.
_SEAM = 16
# A chunk that repeats itself fits a quote that does in many ways. The longest pieces are tried.
_MOST_WAYS = 12
_DANGLING_SIGN = re.compile(r"[-\u2212.][0-9]")
_FULL_STOP = re.compile("[.!?。]")
_SPACE = re.compile(r"\s")

# A quote of more words than this is a passage from some other chunking, and not an answer.
_LONGEST_ANSWER = 50
FEWEST_SHARED_WORDS = 20
# A shorter run is a common phrase. It is counted in bytes as well, which is how a corpus is searched for it.
_FEWEST_WORDS_IN_A_RUN = 4
_FEWEST_BYTES_IN_A_RUN = 24
# Text that repeats itself, as a table of zeros does, has more runs than are worth trying. The longest are tried.
_MOST_RUNS = 200
_MOST_TIMES_OVER = 4
_MARKUP_SIGNS = frozenset("<>]&")


@dataclass(frozen=True, slots=True)
class _Piece:
    """The quote's letters from `start` to `end`, which a chunk has from its offset `opening` on."""

    number: int
    chunk: Chunk
    reading: Reading
    opening: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class _Chain:
    """Pieces that contain the start of a quote, and the text that they make together."""

    pieces: tuple[_Piece, ...]
    joined: Tokens


@dataclass(frozen=True, slots=True, order=True)
class _SharedRun:
    """The quote's letters from `start` to `end`, which the passage has `shift` letters further on."""

    start: int
    end: int
    shift: int


def find_quote(quote: str, hits: Sequence[Hit | Passage], corpus: Corpus | None) -> tuple[list[int], list[int]]:
    """The indexes of the hits that meet a quote alone, and of any that contain it together before the first of them."""
    chunks = [Chunk(hit, corpus) for hit in hits]
    readings = quote_readings(quote)
    alone: set[int] = set()
    for reading in readings:
        meets = _overlaps if is_long(reading) else holds_whole
        alone.update(index for index, chunk in enumerate(chunks) if meets(chunk, reading))
    earlier = chunks[: min(alone, default=len(chunks))]
    together = _first_pieces(earlier, readings, strict=False)
    if corpus is not None and together:
        # If the corpus has the quote whole, it is from there. To search it is slow, and seldom makes a difference.
        strictly = _first_pieces(earlier, readings, strict=True)
        if strictly != together and _is_whole_in_corpus(quote, corpus):
            together = strictly
    return sorted(alone), together


def is_long(quote: Reading) -> bool:
    """Whether the quote is a passage, which a hit need only overlap."""
    return quote.has_more_words_than(_LONGEST_ANSWER)


def holds_whole(chunk: Chunk, quote: Reading) -> bool:
    """Whether the chunk contains every token of the quote, in a row."""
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


def shared_words(chunk: Chunk, quote: Reading) -> float:
    """The most words of the quote that the chunk has in runs, in the quote's order, with none counted twice."""
    return max((_shared_words(text, quote) for text in chunk.readings_for(quote)), default=0.0)


def join(chunks: Sequence[Chunk], quote: Reading, strict: bool) -> list[int]:
    """The indexes of chunks that together contain all of the quote, the last as early as can be; empty if none do.

    If `strict`, two passages of the corpus that are not known to be neighbours are taken to be none.
    """
    pieces = [piece for number, chunk in enumerate(chunks) for piece in _heads_in(chunk, quote, number)]
    if not pieces:
        return []
    pieces += [piece for number, chunk in enumerate(chunks) for piece in _continuations_in(chunk, quote, number)]
    # Many chunks fit a letter or two. Only the spans from which others lead on to the quote's end are tried.
    useful: set[tuple[int, int]] = set()
    for start, end in sorted({(piece.start, piece.end) for piece in pieces}, reverse=True):
        if end == len(quote.letters) or any(start < later <= end < further for later, further in useful):
            useful.add((start, end))
    return _earliest_chain([piece for piece in pieces if (piece.start, piece.end) in useful], quote, strict)


def pieces_in(chunk: Chunk, quote: Reading) -> list[_Piece]:
    """The ways in which the chunk starts or ends inside the quote."""
    return _heads_in(chunk, quote) + _continuations_in(chunk, quote)


def _is_whole_in_corpus(quote: str, corpus: Corpus) -> bool:
    for reading in quote_readings(quote):
        for position in text_search_of(corpus).containing(reading):
            if holds_whole(Chunk(corpus.passages[position], corpus), reading):
                return True
    return False


def _first_pieces(chunks: Sequence[Chunk], readings: Sequence[Reading], strict: bool) -> list[int]:
    """The indexes of the chunks that are the first to contain any reading of a quote together."""
    chains = [join(chunks, reading, strict) for reading in readings] if len(chunks) > 1 else []
    return min(filter(None, chains), key=max, default=[])


def _heads_in(chunk: Chunk, quote: Reading, number: int = 0) -> list[_Piece]:
    """The ways in which the chunk ends with the start of the quote."""
    wanted = quote.letters
    pieces = []
    for reading in chunk.readings_for(quote, cut=True):
        if reading.cut_start:
            continue
        letters = reading.letters
        opening = letters.find(wanted[:1], max(0, len(letters) - len(wanted) + 1))
        while 0 <= opening < len(letters):
            if wanted.startswith(letters[opening:]):
                pieces.append(_Piece(number, chunk, reading, opening, 0, len(letters) - opening))
            opening = letters.find(wanted[:1], opening + 1)
    return _longest(pieces)


def _continuations_in(chunk: Chunk, quote: Reading, number: int = 0) -> list[_Piece]:
    """The ways in which the chunk starts inside the quote, and follows it until one of the two ends."""
    wanted = quote.letters
    pieces = []
    for reading in chunk.readings_for(quote, cut=True):
        for opening in reading.openings:
            rest = reading.letters[opening : opening + len(wanted)]
            if not rest:
                continue
            start = wanted.find(rest[0], 1)
            while start >= 0:
                size = min(len(rest), len(wanted) - start)
                if opening + size > reading.body and wanted.startswith(rest[:size], start):
                    pieces.append(_Piece(number, chunk, reading, opening, start, start + size))
                start = wanted.find(rest[0], start + 1)
    return _longest(pieces)


def _longest(pieces: list[_Piece]) -> list[_Piece]:
    return sorted(pieces, key=lambda piece: piece.start - piece.end)[:_MOST_WAYS]


def _earliest_chain(pieces: Sequence[_Piece], quote: Reading, strict: bool) -> list[int]:
    """The indexes of a whole chain's chunks. Chains grow in the order of their last chunk, so it is the earliest."""
    chains = [_Chain((piece,), piece.reading) for piece in pieces if not piece.start]
    later = [piece for piece in pieces if piece.start]
    queue = sorted((chain.pieces[0].number, place) for place, chain in enumerate(chains))
    reached: set[tuple[int, str | None]] = set()
    while queue:
        needed, place = heapq.heappop(queue)
        chain = chains[place]
        if chain.pieces[-1].end == len(quote.letters):
            return [piece.number for piece in chain.pieces]
        document = next(filter(None, (piece.chunk.source.doc for piece in chain.pieces)), None)
        for index, piece in enumerate(later):
            if (index, document) in reached or not _continues(chain.pieces[-1], piece):
                continue
            longer = _longer_chain(chain, piece, quote, strict)
            if longer is not None:
                reached.add((index, document))
                heapq.heappush(queue, (max(needed, piece.number), len(chains)))
                chains.append(longer)
    return []


def _continues(left: _Piece, right: _Piece) -> bool:
    return left.start < right.start <= left.end < right.end


def _longer_chain(chain: _Chain, right: _Piece, quote: Reading, strict: bool) -> _Chain | None:
    """The chain with one more piece, if that follows it and the text that they make still says what the quote does."""
    left = chain.pieces[-1]
    order = order_of(left.chunk, right.chunk)
    if order is Order.APART or any(from_different_documents(each.chunk, right.chunk) for each in chain.pieces):
        return None
    if not _skips_only_titles(left, right):
        return None
    if not _leaves_out_only_markup(left, right, quote):
        return None
    if order is not Order.NEXT and _is_bridged(left, right):
        order = Order.NEXT
    # Hits that are not in the corpus come from another chunking, which may well have cut the quote.
    if order is Order.UNKNOWN and strict and None not in (left.chunk.position, right.chunk.position):
        order = Order.NOT_NEXT
    if order is not Order.NEXT and not _is_believable(left, right, order, quote):
        return None
    for text in _joined_texts(chain, right, order, quote):
        joined = Tokens(text)
        if matches_at(joined, chain.pieces[0].opening, quote, right.end):
            return _Chain((*chain.pieces, right), joined)
    return None


def _joined_texts(chain: _Chain, right: _Piece, order: Order, quote: Reading) -> list[str]:
    """The texts that the two may have been cut from. Chunkers strip spaces, so only an overlap shows the cut."""
    overlap = chain.pieces[-1].end - right.start
    position, _ = right.reading.span_at(right.opening + overlap)
    rest = right.reading.text[position:]
    so_far = chain.joined
    if overlap:
        end, _ = so_far.span_at(len(so_far.letters))
        return [so_far.text[:end] + rest]
    if right.opening:
        rest = rest.partition("\n")[2]
    cut = chain.pieces[-1].reading.cut_end
    if cut.startswith("&"):
        rest = normalize(unescape(cut + right.reading.cut_start)) + rest
    texts = [f"{so_far.text}\n{rest}"]
    if order is Order.NEXT:
        texts.append(f"{so_far.text} {rest}")
        start, end = quote.span_at(right.start)
        # Only neighbours can have been cut inside a number: any other "1" and "5" do not make 15.
        # Where the quote has a space, gluing "to" and "-5" would only hide the minus sign.
        if not _SPACE.search(quote.text, start, end) or not _DANGLING_SIGN.match(rest):
            texts.append(so_far.text + rest)
    return texts


def _leaves_out_only_markup(left: _Piece, right: _Piece, quote: Reading) -> bool:
    """Whether all that the pieces' readings leave out at the cut is a link, a tag or an entity that was cut there."""
    if right.reading.cut_end and right.end == len(quote.letters):
        return False
    start, rest = left.reading.cut_end, right.reading.cut_start
    if rest or (start and right.start == left.end):
        return is_cut_markup(left.chunk.source.text or "", start, rest, right.chunk.source.text or "")
    return True


def _skips_only_titles(left: _Piece, right: _Piece) -> bool:
    """Whether the lines above the right piece are a title, and not text that the quote leaves out."""
    known = {right.chunk.title, right.chunk.source.doc}
    for line, _ in left.reading.top_lines:
        known.add(line)
    is_first = True
    for line, end in right.reading.top_lines:
        if end <= right.reading.body or end > right.opening:
            continue
        if line not in known and not line.startswith("#") and not (is_first and _is_like_a_heading(line)):
            return False
        is_first = False
    return True


def _is_like_a_heading(line: str) -> bool:
    if line[0].islower() or line.endswith((".", ",", ";", "。")):
        return False
    return len(line.split()) <= _MOST_WORDS_IN_A_HEADING


def _is_bridged(left: _Piece, right: _Piece) -> bool:
    """Whether the next passage of the corpus runs from the one chunk on into the other, as when chunks overlap."""
    between = left.chunk.beside(1)
    if between is None or from_different_documents(left.chunk, between):
        return False
    resumes = right.opening + left.end - right.start
    seam = left.reading.letters[-_SEAM:] + right.reading.letters[resumes : resumes + _SEAM]
    return any(seam in reading.letters for reading in between.readings)


def _is_believable(left: _Piece, right: _Piece, order: Order, quote: Reading) -> bool:
    """Whether two pieces join though their chunks are not known to be neighbours."""
    if _ends_a_sentence_that_goes_on(left, right, quote):
        return False
    short = [piece for piece in (left, right) if quote.words(piece.start, piece.end) < _FEWEST_TELLING_WORDS]
    if order is Order.NOT_NEXT:
        return not short and not _has_other_neighbour(left, right, quote)
    if not short:
        return True
    if any(piece.chunk.position is None and _is_common(piece, quote) for piece in short):
        return False
    return not _has_other_neighbour(left, right, quote)


def _is_common(piece: _Piece, quote: Reading) -> bool:
    """Whether the piece is short words alone, such as "of the", with which any chunk may end or start."""
    some = words(quote.text[quote.span_at(piece.start)[1] : quote.span_at(piece.end)[0]])
    if 1 < word_count(some) < len(some):
        # Each character of a script without spaces is among them, so their length tells nothing.
        return False
    return all(len(word) <= _LONGEST_COMMON_WORD and not word.isdigit() for word in some)


def _ends_a_sentence_that_goes_on(left: _Piece, right: _Piece, quote: Reading) -> bool:
    """Whether the left chunk ends in a full stop where the quote has none, and no overlap shows that they meet."""
    if right.start < left.end:
        return False
    tail, _ = left.reading.span_at(len(left.reading.letters))
    start, end = quote.span_at(left.end)
    return bool(_FULL_STOP.search(left.reading.text, tail)) and not _FULL_STOP.search(quote.text, start, end)


def _has_other_neighbour(left: _Piece, right: _Piece, quote: Reading) -> bool:
    """Whether the corpus shows that the quote goes on from one of the two pieces in some other passage."""
    following = left.chunk.beside(1)
    if following and following.source.text != right.chunk.source.text and order_of(left.chunk, following) is Order.NEXT:
        for piece in _continuations_in(following, quote):
            if _continues(left, piece):
                return True
    preceding = right.chunk.beside(-1)
    if preceding and preceding.source.text != left.chunk.source.text and order_of(preceding, right.chunk) is Order.NEXT:
        return any(_continues(piece, right) for piece in pieces_in(preceding, quote))
    return False


def _overlaps(chunk: Chunk, quote: Reading) -> bool:
    """Whether the two share at least half of the shorter, and 20 words or more."""
    for text in chunk.readings_for(quote):
        shared = _shared_words(text, quote)
        if shared >= FEWEST_SHARED_WORDS and 2 * shared >= min(quote.words(), text.words(text.body)):
            return True
    return False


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


def _common_runs(passage: Reading, quote: Reading) -> list[_SharedRun]:
    """The runs of letters that the two share, each as long as it can be."""
    wanted = quote.letters
    letters = passage.letters
    # Any run that is long enough contains one of these seeds whole.
    size = _FEWEST_BYTES_IN_A_RUN // 2
    if not wanted.isascii():
        size = _FEWEST_BYTES_IN_A_RUN // 6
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
                run = _grown_run(_SharedRun(offset, offset + size, shift), passage, wanted)
                reached[shift] = run.end
                runs.append(run)
            found = letters.find(seed, found + 1)
    return runs


def _grown_run(seed: _SharedRun, passage: Reading, wanted: str) -> _SharedRun:
    letters = passage.letters
    start, end, shift = seed.start, seed.end, seed.shift
    lowest = max(0, passage.body - shift)
    while start > lowest and wanted[start - 1] == letters[start - 1 + shift]:
        start -= 1
    highest = min(len(wanted), len(letters) - shift)
    for step in (32, 1):
        while end + step <= highest and letters.startswith(wanted[end : end + step], end + shift):
            end += step
    return _SharedRun(start, end, shift)


def _where_signs_agree(run: _SharedRun, passage: Reading, quote: Reading) -> list[_SharedRun]:
    """The parts of a run that lie between its differing numbers and symbols, and are long enough to count."""
    if not _is_long_enough(quote, run.start, run.end):
        return []
    cuts = [run.start, *differences(passage, run.shift, quote, run.start, run.end), run.end]
    parts = []
    for start, end in pairwise(cuts):
        if _is_long_enough(quote, start, end):
            parts.append(_SharedRun(start, end, run.shift))
    return parts


def _is_long_enough(quote: Reading, start: int, end: int) -> bool:
    if len(quote.letters[start:end].encode()) < _FEWEST_BYTES_IN_A_RUN:
        return False
    return quote.words(start, end) >= _FEWEST_WORDS_IN_A_RUN

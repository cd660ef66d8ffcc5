"""A quote that chunk boundaries cut: the end of one chunk, any whole chunks, and the start of another."""

import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import unescape

from ..text.folding import word_count, words
from .chunks import Chunk, Order, from_different_documents, order_of
from .readings import Reading, is_cut_markup
from .tokens import Tokens, matches_at, normalize

# Any chunk may end in "of the". A piece of fewer words than this is believed only if nothing speaks against it.
_FEWEST_TELLING_WORDS = 4
# In every language the commonest words are short. A piece with no longer word is not believed on its own.
_LONGEST_COMMON_WORD = 4
_MOST_WORDS_IN_A_HEADING = 12
# So many letters on each side of a cut show that a third passage holds the same place.
_SEAM = 16
# A chunk that repeats itself fits a quote that does in many ways. The longest pieces are tried.
_MOST_WAYS = 12
_DANGLING_SIGN = re.compile(r"[-\u2212.][0-9]")
_FULL_STOP = re.compile("[.!?。]")
_SPACE = re.compile(r"\s")


@dataclass(frozen=True, slots=True)
class Piece:
    """The quote's letters from `start` to `end`, which a chunk has from its offset `opening` on."""

    number: int
    chunk: Chunk
    reading: Reading
    opening: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Chain:
    """Pieces that hold the start of a quote, and the text that they make together."""

    pieces: tuple[Piece, ...]
    joined: Tokens


def join(chunks: Sequence[Chunk], quote: Reading, strict: bool) -> list[int]:
    """The indexes of chunks that together hold all of the quote, the last as early as can be; empty if none do.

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


def pieces_in(chunk: Chunk, quote: Reading) -> list[Piece]:
    """The ways in which the chunk starts or ends inside the quote."""
    return _heads_in(chunk, quote) + _continuations_in(chunk, quote)


def _heads_in(chunk: Chunk, quote: Reading, number: int = 0) -> list[Piece]:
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
                pieces.append(Piece(number, chunk, reading, opening, 0, len(letters) - opening))
            opening = letters.find(wanted[:1], opening + 1)
    return _longest(pieces)


def _continuations_in(chunk: Chunk, quote: Reading, number: int = 0) -> list[Piece]:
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
                    pieces.append(Piece(number, chunk, reading, opening, start, start + size))
                start = wanted.find(rest[0], start + 1)
    return _longest(pieces)


def _longest(pieces: list[Piece]) -> list[Piece]:
    return sorted(pieces, key=lambda piece: piece.start - piece.end)[:_MOST_WAYS]


def _earliest_chain(pieces: Sequence[Piece], quote: Reading, strict: bool) -> list[int]:
    """Chains are extended in the order of the last chunk that they need, so the first whole one needs the least."""
    chains = [Chain((piece,), piece.reading) for piece in pieces if not piece.start]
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
            longer = _extended(chain, piece, quote, strict)
            if longer is not None:
                reached.add((index, document))
                heapq.heappush(queue, (max(needed, piece.number), len(chains)))
                chains.append(longer)
    return []


def _continues(left: Piece, right: Piece) -> bool:
    return left.start < right.start <= left.end < right.end


def _extended(chain: Chain, right: Piece, quote: Reading, strict: bool) -> Chain | None:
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
            return Chain((*chain.pieces, right), joined)
    return None


def _joined_texts(chain: Chain, right: Piece, order: Order, quote: Reading) -> list[str]:
    """What the document may have read. Chunkers strip spaces, so only an overlap shows what stood at the cut."""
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


def _leaves_out_only_markup(left: Piece, right: Piece, quote: Reading) -> bool:
    """Whether all that the pieces' readings leave out at the cut is a link, a tag or an entity that was cut there."""
    if right.reading.cut_end and right.end == len(quote.letters):
        return False
    start, rest = left.reading.cut_end, right.reading.cut_start
    if rest or (start and right.start == left.end):
        return is_cut_markup(left.chunk.source.text or "", start, rest, right.chunk.source.text or "")
    return True


def _skips_only_titles(left: Piece, right: Piece) -> bool:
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


def _is_bridged(left: Piece, right: Piece) -> bool:
    """Whether the next passage of the corpus runs from the one chunk on into the other, as when chunks overlap."""
    between = left.chunk.beside(1)
    if between is None or from_different_documents(left.chunk, between):
        return False
    resumes = right.opening + left.end - right.start
    seam = left.reading.letters[-_SEAM:] + right.reading.letters[resumes : resumes + _SEAM]
    return any(seam in reading.letters for reading in between.readings)


def _is_believable(left: Piece, right: Piece, order: Order, quote: Reading) -> bool:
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


def _is_common(piece: Piece, quote: Reading) -> bool:
    """Whether the piece is short words alone, such as "of the", with which any chunk may end or start."""
    some = words(quote.text[quote.span_at(piece.start)[1] : quote.span_at(piece.end)[0]])
    if 1 < word_count(some) < len(some):
        # Each character of a script without spaces is among them, so their length tells nothing.
        return False
    return all(len(word) <= _LONGEST_COMMON_WORD and not word.isdigit() for word in some)


def _ends_a_sentence_that_goes_on(left: Piece, right: Piece, quote: Reading) -> bool:
    """Whether the left chunk ends in a full stop where the quote has none, and no overlap shows that they meet."""
    if right.start < left.end:
        return False
    tail, _ = left.reading.span_at(len(left.reading.letters))
    start, end = quote.span_at(left.end)
    return bool(_FULL_STOP.search(left.reading.text, tail)) and not _FULL_STOP.search(quote.text, start, end)


def _has_other_neighbour(left: Piece, right: Piece, quote: Reading) -> bool:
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

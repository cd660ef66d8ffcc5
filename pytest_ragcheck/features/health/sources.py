"""Text of the source documents that no passage contains.

Both sides are reduced to their letters and digits, so chunk size, spacing, hyphens and case make no difference.
Long shingles that both have are struck out of both, then shorter ones out of what is left, and last a few words in any
order. So text that an ingest has only laid out in another way finds its counterpart, while a common phrase in another
document's passage, which is struck out already, cannot stand in for lost text.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, compress, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.corpus import Corpus
from ...core.errors import FileAccessError, InputError, MissingError
from ...core.files import display_path
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import as_lines, count, excerpt, first_few
from ...core.words import words
from ...readers.documents.folder import read_folder
from . import SOURCES
from .findings import Cause, Finding, proven
from .probes import CheckBroke
from .subjects import Subject

Mask = NDArray[np.bool_]

# Sizes are in UTF-8 bytes of letters and digits, about five to an English word.
# The shortest gap is the longest shingle and its step, so text that a passage has word for word is never one.
_SHORTEST_GAP = 72
_SMALL_LOSS = 250
_LONG_GAP = 1000
_WORDS_IN_ANY_ORDER = 8
_BATCH = 1 << 18
# What one ingest keeps and another strips: HTML, images, the targets of links, and the numbers of a list.
_MARKUP = re.compile(
    r"<!--(?:[^-<]|-(?!->)|<(?!!--))*+-->|</?[a-zA-Z][\w.:-]*+(?:\s[^<>=]*+=[^<>]*+|\s*+/?)>|&#?\w++;"
    r"|!\[[^\[\]]*+(?=\])|\]\([^()]*+\)|\]\[[^\[\]]*+\]|^ *+\[[^\[\]\n]*+\]: *\S+|https?://[!#-&*-;=?-~]+|^ *+\d+\. ",
    re.MULTILINE,
)


class _Page(NamedTuple):
    """A page of a PDF, or a whole document of another kind."""

    doc: str
    number: int | None
    lines: list[str]

    @property
    def name(self) -> str:
        return self.doc if self.number is None else f"{self.doc} page {self.number}"


class _Gap(NamedTuple):
    """A run of text that no passage contains. `start` counts the words of the page before it."""

    page: _Page
    start: int
    n_words: int
    size: int
    ends_page: bool


class _Text:
    """The letters of some texts, and a mask of those that are `left`: the other side is not known to have them."""

    def __init__(self, texts: Iterator[str]) -> None:
        parts = ["".join(words(text)).encode() for text in texts]
        self.letters = np.frombuffer(b"".join(parts), np.uint8)
        self.left = np.ones(len(self.letters), bool)
        # These are views, so they follow `left`.
        self.left_by_text = np.split(self.left, np.cumsum([len(part) for part in parts])[:-1])

    def strike(self, starts: Mask, width: int) -> None:
        """Strike out the shingles that begin at `starts`, which is a mask of the letters that are left."""
        for span in _doublings(width):
            starts[span:] |= starts[:-span]
        self.left[self.left.copy()] = ~starts


def check_source_text(retriever: Subject) -> Iterator[Finding]:
    """Look for the text of the source documents in the corpus."""
    prober = retriever.prober
    corpus = prober.settings.corpus
    if corpus is not None and corpus.is_dir():
        # Our own chunks of the documents would show nothing of the user's ingest.
        raise (CheckBroke if prober.settings[SOURCES] else NotChecked)(
            "needs the chunks that were indexed as the corpus, and not a folder; name that with --rag-sources"
        )
    if not prober.settings[SOURCES]:
        raise NotChecked("needs the documents that the corpus was made from; give --rag-sources")
    try:
        verdict = check_sources(prober.settings[SOURCES], prober.corpus)
    except InputError as error:
        raise CheckBroke(str(error)) from None
    prober.log.missing += verdict.data.get("missing", ())
    if verdict.status is Status.FAILED and "lost_share" in verdict.data:
        yield Verdict(Status.PASSED, "", verdict.data)
        yield proven(retriever, Cause.MISSING_TEXT, *verdict.message.split("\n"))
    else:
        yield verdict


def check_sources(paths: Sequence[Path], corpus: Corpus) -> Verdict:
    """Whether the passages contain the text of the documents in these folders. The message has no remedy.

    `data["missing"]` names the files that could not be read in full. A folder with no text is an InputError.
    """
    pages, unread = _read(paths)
    data: dict[str, Any] = {"missing": unread} if unread else {}
    documents = count(len({page.doc for page in pages}), "source document")
    source = _Text("\n".join(page.lines) for page in pages)
    passages = _Text(_MARKUP.sub(" ", passage.content) for passage in corpus)
    for width in (64, 32):
        _strike_shared(source, passages, width)
    if source.left.mean() > 0.95 and passages.left.sum() >= len(passages.left) / 2:
        found = f"the passages contain {1 - source.left.mean():.1%} of the text of {documents}"
        return Verdict(Status.FAILED, f"the sources do not seem to be those of this corpus: {found}", data)
    _strike_shared(source, passages, 16)
    gaps = sorted(_gaps(pages, source, _words_left(corpus, passages)), key=lambda gap: -gap.size)
    if not gaps and unread:
        return Verdict(Status.ADVISORY, f"the passages contain what could be read of {documents}", data)
    if not gaps:
        return Verdict(Status.PASSED, f"the passages contain the text of {documents}")

    lost = sum(gap.size for gap in gaps)
    data["lost_share"] = share = lost / len(source.letters)
    size = f"{count(sum(gap.n_words for gap in gaps), 'word')} ({share:.2%})"
    lines = [f"text of the sources is in no passage: {size}, in {len({gap.page.doc for gap in gaps}):,} of {documents}"]
    lost_by_page: Counter[str] = Counter()
    for gap in gaps:
        lost_by_page[gap.page.name] += gap.size
    sizes = zip(pages, map(len, source.left_by_text), strict=True)
    gone = dict.fromkeys(page.name for page, page_size in sizes if lost_by_page[page.name] > page_size / 2)
    if gone:
        lines.append(f"most or all is missing of {len(gone):,} of {len(pages):,} documents or pages: {first_few(gone)}")
    ends = sum(gap.ends_page and gap.page.name not in gone for gap in gaps)
    if ends > 1:
        lines.append(f"the end is missing of {ends:,} of {len(pages):,} documents or pages")
    is_large = (share >= 0.01 and lost > _SMALL_LOSS) or gaps[0].size >= _LONG_GAP
    status = Status.FAILED if is_large or gone or ends > max(2, len(pages) / 3) else Status.ADVISORY
    return Verdict(status, as_lines([*lines, *map(_evidence, gaps[:3])]), data)


def _read(folders: Sequence[Path]) -> tuple[list[_Page], list[str]]:
    """The pages without their headings, which an ingest may keep as metadata, and lines on what was not read."""
    pages = []
    unread = []
    for folder in folders:
        name = display_path(folder)
        if not folder.is_dir():
            raise FileAccessError(f"{name}: no such folder; --rag-sources names a folder of documents")
        documents, problems = read_folder(folder)
        unread += [f"{name}: {problem}" for problem in problems]
        if not any(words(section.text) for document in documents.values() for section in document.sections):
            problem = f"{name}: the sources have no Markdown, text, HTML, reST or PDF file with text that can be read"
            raise MissingError(as_lines([problem, *[f"  {line}" for line in problems]]))
        for doc, document in documents.items():
            for number, sections in groupby(document.sections, lambda section: section.page):
                text = _MARKUP.sub(" ", "\n".join(section.text for section in sections))
                lines = [line for line in text.split("\n") if line.strip()]
                pages.append(_Page(f"{name}/{doc}" if len(folders) > 1 else doc, number, lines))
    return pages, unread


def _strike_shared(source: _Text, passages: _Text, width: int) -> None:
    """Strike out of both the shingles of this width that both have in what is left of them."""
    ours, theirs = source.letters[source.left], passages.letters[passages.left]
    if min(len(ours), len(theirs)) < width:
        return
    # Shingles overlap, so on one side a sample of them covers as much, in less memory.
    step = width // 8
    hashes = np.concatenate([batch[::step].copy() for _, batch in _hashes(ours, width)])
    known, places_of_ours = np.unique(hashes, return_inverse=True)
    is_shared = np.zeros(len(known), bool)
    our_starts, their_starts = np.zeros(len(ours), bool), np.zeros(len(theirs), bool)
    for start, batch in _hashes(theirs, width):
        order = batch.argsort()
        places = np.searchsorted(known[:-1], batch[order])
        matches = known[places] == batch[order]
        is_shared[places[matches]] = True
        their_starts[start + order[matches]] = True
    our_starts[: len(hashes) * step : step] = is_shared[places_of_ours]
    source.strike(our_starts, width)
    passages.strike(their_starts, width)


def _hashes(letters: NDArray[np.uint8], width: int) -> Iterator[tuple[int, NDArray[np.uint64]]]:
    """A hash of the shingle at each position, in batches, each with its first position."""
    for start in range(0, len(letters) - width + 1, _BATCH):
        hashes = letters[start : start + _BATCH + width - 1].astype(np.uint64)
        for span in _doublings(width):
            hashes = hashes[:-span] * np.uint64(pow(0x9E3779B97F4A7C15, span, 1 << 64)) + hashes[span:]
        yield start, hashes


def _doublings(width: int) -> list[int]:
    return [1 << power for power in range(width.bit_length() - 1)]


def _touched(text_words: Sequence[str], mask: Mask) -> list[bool]:
    """For each of a text's words, whether the mask is true of any of its letters."""
    starts = np.cumsum([0, *(len(word.encode()) for word in text_words)])[:-1]
    return list(np.logical_or.reduceat(mask, starts).tolist())


def _words_left(corpus: Corpus, passages: _Text) -> dict[str, set[str]]:
    """For each word that is left of the passages, the ids of those that have it."""
    ids = defaultdict(set)
    for passage, left in zip(corpus, passages.left_by_text, strict=True):
        if np.count_nonzero(left) >= _SHORTEST_GAP / 4:
            its_words = words(_MARKUP.sub(" ", passage.content))
            for word in compress(its_words, _touched(its_words, left)):
                ids[word].add(passage.id)
    return ids


def _gaps(pages: Sequence[_Page], source: _Text, ids: Mapping[str, set[str]]) -> Iterator[_Gap]:
    """The runs of words that are left and long enough to be content. Lines that many pages repeat do not count."""
    pages_with = Counter(key for page in pages for key in set(_line_keys(page)))
    many = min(10, max(3, len(pages) / 2))
    for page, left in zip(pages, source.left_by_text, strict=True):
        if b"\1" * _SHORTEST_GAP not in left.tobytes():
            continue
        page_words: list[str] = []
        is_content: list[bool] = []
        for line, key in zip(page.lines, _line_keys(page), strict=True):
            page_words += words(line)
            is_content += [pages_with[key] < many] * (len(page_words) - len(is_content))
        last_words = list(compress(range(len(page_words)), is_content))[-_WORDS_IN_ANY_ORDER:]
        for is_found, places in groupby(range(len(page_words)), _touched(page_words, ~left).__getitem__):
            run = [] if is_found else [place for place in places if is_content[place]]
            lost = _in_no_passage(run, page_words, ids)
            size = sum(len(page_words[place].encode()) for place in lost)
            if size >= _SHORTEST_GAP:
                yield _Gap(page, lost[0], len(lost), size, run[-1] in last_words)


def _in_no_passage(run: list[int], page_words: Sequence[str], ids: Mapping[str, set[str]]) -> list[int]:
    """The run's places, less each few words that one passage has in any order, as it may the cells of a table."""
    lost = []
    for start in range(0, len(run), _WORDS_IN_ANY_ORDER):
        end = start + _WORDS_IN_ANY_ORDER
        # The last piece reaches back, since a word or two alone are in some passage by chance.
        piece = run[max(0, min(end, len(run)) - _WORDS_IN_ANY_ORDER) : end]
        if not set.intersection(*sorted((ids.get(page_words[place], set()) for place in piece), key=len)):
            lost += run[start:end]
    return lost


def _line_keys(page: _Page) -> list[str]:
    """The page's lines. Those at the top and the foot of a PDF's page lose their digits, which may be its number."""
    keys = list(page.lines)
    if page.number is not None:
        for edge in (slice(None, 2), slice(-2, None)):
            keys[edge] = [re.sub(r"\d+", "", line) for line in keys[edge]]
    return keys


def _evidence(gap: _Gap) -> str:
    """The gap's place, its size, and its first words as they are written."""
    lines = gap.page.lines
    before = [0, *accumulate(len(words(line)) for line in lines)]
    number = bisect_right(before, gap.start) - 1
    line = lines[number]
    start = bisect_right(range(len(line)), gap.start - before[number], key=lambda end: len(words(line[: end + 1])))
    text = " ".join(lines[number : number + 20])[start:]
    return f'{gap.page.name}: {count(gap.n_words, "word")} from "{excerpt(text, 60)}"'

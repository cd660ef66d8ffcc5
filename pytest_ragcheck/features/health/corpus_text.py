"""Text that was damaged on its way out of a PDF or a web page, so that no query matches it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...core.corpus import Passage
from ...core.verdicts import Verdict
from ...core.wording import count, excerpt
from .causes import Cause
from .findings import advice, fault, fine
from .prober import Prober
from .shares import is_clearly_over

_MOST_PASSAGES = 2000
# Any large corpus has a few such passages: a gene's sequence, a spelt word, a page about encodings.
_ORDINARY = 0.01
_FEWEST_TO_MENTION = 0.005
_FEWEST_CHARACTERS = 40
# What comes later in an error page, such as a time or a reference, may differ.
_START_OF_PAGE = 100

_LATIN = "A-Za-zÀ-ÖØ-öø-ž"
# The longest words in ordinary German or Finnish have about 25 letters, and are a small part of any text.
_RUN_TOGETHER = re.compile(f"[{_LATIN}]{{24}}[{_LATIN}]*")
_VOWELS = re.compile("[eiou]")
_SPACED_OUT = re.compile(f"(?<![^ ])(?:[{_LATIN}] ){{8,}}")
_MISREAD_UTF_8 = re.compile("[ÃÂÐÑ][\u0080-\u00bf]|â[€\u0080]|\ufffd")
_LOST_GLYPH = re.compile(r"\(cid:\d+\)|[\x00\ue000-\uf8ff]")
_ERROR_PAGE = re.compile(
    r"\b(40[134]|429|50[023])\b|not found|access denied|forbidden|too many requests|enable javascript|captcha|"
    r"(log|sign) in to continue",
    re.IGNORECASE,
)


class _Damage(NamedTuple):
    """One way in which text goes wrong. A passage has it if the matches cover this share of its characters."""

    what: str
    find: Callable[[str], list[str]]
    share: float
    remedy: str


def _run_together(text: str) -> list[str]:
    """Hashes, encoded data and names in code are long too, but have few small vowels or stand among digits."""
    return [run for run in _RUN_TOGETHER.findall(text) if len(_VOWELS.findall(run)) >= len(run) / 6]


_DAMAGES = (
    _Damage("words that run together", _run_together, 0.4, "the extractor dropped the spaces; use another"),
    _Damage("letters that stand apart", _SPACED_OUT.findall, 0.3, "the extractor added spaces; use another"),
    _Damage("text in the wrong encoding", _MISREAD_UTF_8.findall, 0.02, "read the files in their own encoding"),
    _Damage("codes in place of letters", _LOST_GLYPH.findall, 0.1, "the extractor cannot read that font; use OCR"),
)


def check(prober: Prober) -> Iterator[Verdict]:
    """Read passages from all through the corpus."""
    passages = prober.passages.passages
    sample = passages[:: len(passages) // _MOST_PASSAGES + 1]
    for damage in _DAMAGES:
        damaged = []
        for passage in sample:
            found = damage.find(passage.text)
            if found and sum(map(len, found)) >= damage.share * max(len(passage.text), _FEWEST_CHARACTERS):
                damaged.append((passage, found[0]))
        if len(damaged) <= _FEWEST_TO_MENTION * len(sample):
            continue
        passage, first = damaged[0]
        lines = [
            f"{len(damaged):,} of {count(len(sample), 'passage')} have {damage.what}",
            f'e.g. {passage.id}: "{excerpt(passage.text[passage.text.index(first) :], 60)}"',
            f"{damage.remedy}, and ingest them again",
        ]
        if is_clearly_over(len(damaged), len(sample), _ORDINARY):
            yield fault(*lines, causes=[Cause.DAMAGED_TEXT])
        else:
            yield advice(*lines)
    yield from _check_error_pages(sample)
    yield fine(f"the text of {count(len(sample), 'passage')} is readable")


def _check_error_pages(sample: Sequence[Passage]) -> Iterator[Verdict]:
    """A crawler that ignores the status keeps one and the same page in place of many."""
    ((text, copies),) = Counter(passage.text[:_START_OF_PAGE] for passage in sample).most_common(1)
    if _ERROR_PAGE.search(text) and is_clearly_over(copies, len(sample), _ORDINARY):
        yield fault(
            f"{copies:,} of {count(len(sample), 'passage')} are one and the same error page",
            f'e.g. "{excerpt(text, 60)}"',
            "fetch those documents again, and leave out any that cannot be had",
            causes=[Cause.DAMAGED_TEXT],
        )

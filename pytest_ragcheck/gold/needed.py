"""The passages that a suite needs, so that its cases mean the same over a part of the corpus as over all of it."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.cases import Case
from ..core.corpus import Corpus, Passage
from .documents import documents_of
from .forbidden import ForbiddenName
from .locating import Locator


class NeededPassages(NamedTuple):
    """What a part of a corpus must keep for some cases."""

    # The passages that contain gold.
    gold: list[Passage]
    # Those that are forbidden, or whose document shares a gold document's name.
    others: list[Passage]
    # The gold entries that are missing from the corpus, as messages show them.
    stale: list[str]


def needed_passages(corpus: Corpus, cases: Sequence[Case]) -> NeededPassages:
    """The passages without which these cases would be judged differently, and the gold that the corpus is missing."""
    locate = Locator(corpus)
    entries = dict.fromkeys(entry for case in cases for entry in case.relevant)
    needed = NeededPassages([], [], [])
    for entry in entries:
        passages = locate(entry)
        needed.gold.extend(passages)
        if not passages:
            needed.stale.append(str(entry))
    # Left out, a forbidden passage could never be returned, and its case would pass for nothing.
    for name in dict.fromkeys(name for case in cases for name in case.forbidden):
        needed.others.extend(corpus.by_id[id] for id in ForbiddenName(name, corpus).passage_ids())
    # If only one of the documents that fit a name were kept, the name would seem to mean it.
    for name in dict.fromkeys(leaf.doc for entry in entries for leaf in entry.leaves() if leaf.doc):
        documents = documents_of(corpus)
        fitting = documents.fitting(name)
        if len(fitting) > 1:
            for path in fitting:
                needed.others.extend(documents.passages[path])
    return needed

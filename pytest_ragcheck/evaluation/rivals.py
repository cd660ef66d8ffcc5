"""Each rival's system, and its run on the cases."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..model.corpus import Corpus
from ..running.runs import Run
from ..running.systems import System, Variant
from ..scoring.tokens import Tokenizer

if TYPE_CHECKING:
    from ..checks.rivals import Rival


@dataclass(frozen=True)
class RivalSystem:
    """A rival's own system, unless it is the full system under other options, and the corpus that it was given."""

    system: System | None
    corpus: Corpus | None
    # Whether it is the reference retriever like the full system, and so starts from the same options.
    shares_options: bool = False


def rival_run(rival: Rival, made: RivalSystem, full: Run, tokenizer: Tokenizer) -> Run:
    """Its hits are set against its own corpus or, if it has none, against that of the full system."""
    variant = full.variant
    corpus = made.corpus
    if made.system is not None:
        options = full.options if made.shares_options else {}
        variant = Variant(rival.name, made.system, full.k, options)
        profile = made.system.profile
        corpus = profile.corpus or corpus or profile.default_corpus.get()
    dataset = full.dataset
    if corpus is not None:
        dataset = replace(dataset, corpus=corpus)
    if made.system is not None and not made.system.can_search:
        # A TREC file cannot say that a query returned nothing.
        dataset = replace(dataset, cases=[case for case in dataset.cases if not case.unanswerable])
    return Run(dataset, variant.changed(f"the system {rival.name}", rival.options), tokenizer)

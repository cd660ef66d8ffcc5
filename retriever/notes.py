"""The retriever's remarks for the summary of a run."""

from pytest_ragcheck.core.corpus import Corpus
from pytest_ragcheck.core.wording import count, first_few

from .boost import Booster
from .embedding import Embedder
from .options import SearchOptions
from .prompts import missing_prompts_note
from .truncation import measure_truncation, unknown_truncation_note


def term_notes(booster: Booster) -> list[str]:
    """A note on the term lists that can boost nothing, if there are any."""
    names = [term_list.name for term_list in booster.lists_without_passages]
    if not names:
        return []
    return [f"no passage is among the docs of {count(len(names), 'term list')}: {first_few(names)}"]


def embedder_notes(embedder: Embedder | None, corpus: Corpus, options: SearchOptions) -> list[str]:
    """Notes on passages that the embedder cuts, and on prompts that are missing or unused."""
    if embedder is None:
        return []
    if not options.needs_vectors:
        if embedder.prompts:
            return [f"the prompts take no part in mode={options.mode}, which uses no vectors"]
        return []
    notes = []
    truncation = measure_truncation(embedder, corpus, may_download=True)
    if truncation is None:
        notes.append(unknown_truncation_note(embedder))
    elif truncation.cut:
        notes.append(str(truncation))
    if embedder.follows_an_index and embedder.missing_prompts():
        notes.append(missing_prompts_note(embedder.model, embedder.missing_prompts()))
    return notes

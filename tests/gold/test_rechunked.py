"""Quotes from text that others wrote, judged against character offsets."""

import pytest
from rechunking import Rechunked, by_characters, by_words

from pytest_ragcheck.readers.corpus import read_corpus

SPLITS = {
    "100 characters": by_characters(100, 0),
    "500 characters, overlap 50": by_characters(500, 50),
    "12 words": by_words(12, 0),
    "40 words, overlap 20": by_words(40, 20),
}


@pytest.fixture(scope="module", params=["scifact/corpus.jsonl", "mtrag/corpora/passage_level/clapnq.jsonl.zip"])
def documents(request, public_data):
    # ClapNQ's passages of one title overlap, so one of each is taken.
    by_title = {passage.title: passage for passage in read_corpus(public_data / request.param)}
    return {passage.id: passage.text for passage in list(by_title.values())[:500]}


@pytest.mark.parametrize("split", SPLITS)
def test_no_quote_is_stale_and_each_rank_is_right(documents, split):
    chunks = Rechunked(documents, SPLITS[split])
    spans = chunks.quotes(90, 3, 50) + chunks.quotes(30, 51, 200)
    assert chunks.tally(spans) == {"quotes": 120, "stale": 0, "false_hit": 0, "false_miss": 0}

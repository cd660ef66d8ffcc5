from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pytest_ragcheck.core import postings
from pytest_ragcheck.core import words as folding

ODD = "aZ9 _-=<.\n\x1f\x85\xa0\xad\u0301\u0338\u0903\u200b\u200d\ud800’éİıßΣςﬁ½™㈱漢かー가\u1100\u1161กำ\u0e4d\u0e32🚀"
TEXTS = st.text(ODD) | st.text()


def plain_words(text):
    return folding._WORD.findall(folding.fold_text(text))


@given(TEXTS)
@example("".join(map(chr, range(128))))
def test_the_quick_ways_to_split_a_text_give_the_plain_way_s_words(text):
    assert list(folding.words(text)) == plain_words(text)
    assert sorted(folding.unordered_words(text)) == sorted(plain_words(text))


@pytest.mark.parametrize("block", [1, 7, 1000])
def test_the_size_of_a_block_changes_nothing(monkeypatch, block):
    monkeypatch.setattr(postings, "_TERMS_IN_SEGMENT", block)
    texts = ["", "b a B", "!", "Café cafe 漢字", "a " * 70_000, *(f"a w{n % 9} w{n % 4}" for n in range(300)), ""]
    counts = [Counter(plain_words(text)) for text in texts]
    index = postings.WordPostings(map(folding.unordered_words, texts))
    assert index.lengths.tolist() == [each.total() for each in counts]
    for word in {"absent"}.union(*counts):
        rows, times = index.of(word)
        expected = [(row, each[word]) for row, each in enumerate(counts) if word in each]
        assert list(zip(rows.tolist(), times.tolist(), strict=True)) == expected

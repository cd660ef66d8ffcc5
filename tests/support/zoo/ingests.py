"""The passages that reach a store, or that its owner believes are there. Each function takes the data."""

import zlib
from dataclasses import replace
from functools import cache

BATCH = 100


def is_drawn(key, percent, purpose):
    """Whether a key is in a share of all keys that is the same in every process."""
    return zlib.crc32(f"{purpose}:{key}".encode()) % 100 < percent


def whole(data):
    return data.passages


def nothing(data):
    return ()


def twice(data):
    return data.passages + data.passages


@cache
def twice_with_new_ids(data):
    copies = [replace(passage, id=f"{zlib.crc32(passage.id.encode()):08x}-copy") for passage in data.passages]
    return data.passages + tuple(copies)


@cache
def less_scattered_rows(data):
    """All but one passage in twenty."""
    return tuple(passage for passage in data.passages if not is_drawn(passage.id, 5, "lost"))


@cache
def less_whole_batches(data):
    """All but one batch in twenty."""
    kept = []
    for row, passage in enumerate(data.passages):
        if row // BATCH % 20 != 7:
            kept.append(passage)
    return tuple(kept)


@cache
def after_deletions(data):
    """The corpus once a tenth of it, none of it gold, has been deleted."""
    gold = set()
    for case in data.cases:
        gold.update(entry.id for entry in case.gold)
    kept = []
    for passage in data.passages:
        if passage.id in gold or not is_drawn(passage.id, 10, "deleted"):
            kept.append(passage)
    return tuple(kept)


@cache
def after_edits(data):
    """The corpus once a tenth of its passages have had their middle rewritten."""
    passages = []
    for row, passage in enumerate(data.passages):
        if is_drawn(passage.id, 10, "edited"):
            words = passage.text.split(" ")
            start = len(words) * 2 // 5
            end = len(words) * 3 // 5 + 1
            words[start:end] = [f"An earlier statement here was withdrawn after review (correction {row})."]
            passage = replace(passage, text=" ".join(words))
        passages.append(passage)
    return tuple(passages)


@cache
def spaces_dropped(data):
    """The corpus from an extractor that ran the words together in three documents of ten."""
    passages = []
    for passage in data.passages:
        if is_drawn(passage.unit, 30, "spaces"):
            passage = replace(passage, text=passage.text.replace(" ", ""), title=passage.title.replace(" ", ""))
        passages.append(passage)
    return tuple(passages)


@cache
def openings(data):
    """The first 255 characters of each passage."""
    return tuple(replace(passage, text=passage.text[:255]) for passage in data.passages)

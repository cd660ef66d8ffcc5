"""Fewer full garbage collections during a run. Each walks every case and hit, and none of those is garbage."""

import gc

import pytest

# Python's own is 10. Young objects are collected as often as ever, so what a retriever drops after a call is freed.
_YOUNG_COLLECTIONS_BETWEEN = 100


def space_out_full_collections(config: pytest.Config) -> None:
    """Until this run of pytest ends."""
    before = gc.get_threshold()
    youngest, middle, oldest = before
    gc.set_threshold(youngest, middle, max(oldest, _YOUNG_COLLECTIONS_BETWEEN))
    config.add_cleanup(lambda: gc.set_threshold(*before))

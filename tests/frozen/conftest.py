"""Frozen files cannot be given marks, so those that start many processes are put in the slow tier here."""

from pathlib import Path

import pytest

SLOW = {"test_the_flags_and_commands", "test_the_index_opens_and_ranks_as_it_did", "test_the_names"}


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent) and item.originalname in SLOW:
            item.add_marker(pytest.mark.slow)

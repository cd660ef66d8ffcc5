"""Measures and statistics, as pure functions."""

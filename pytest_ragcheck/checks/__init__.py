"""Runs to verdicts."""

"""Retrievers to runs."""

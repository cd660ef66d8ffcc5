"""Asking retrievers, and setting their hits against the gold."""

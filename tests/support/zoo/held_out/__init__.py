"""Retrievers that were written without sight of the health checks. No check is tuned on them."""

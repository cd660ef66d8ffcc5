"""Retrievers written without sight of the health checks, on which the checks are measured once."""

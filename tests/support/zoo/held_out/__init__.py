"""A second held-out set of retrievers, written without sight of the health checks."""

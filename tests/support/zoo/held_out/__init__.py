"""Model-written retrievers, made without sight of the health checks. Whoever writes a check should not read them."""

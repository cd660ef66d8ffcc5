"""Bugs that real packages shipped, each beside its fix. The health checks are held to them."""

"""The pytest session: collection, built-in tests and xdist."""

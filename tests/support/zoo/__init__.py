"""Retrievers on real engines, sound and faulty, on which the health checks are measured."""

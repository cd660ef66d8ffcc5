"""The pytest door to the evaluation: collection, the built-in test items, and xdist."""

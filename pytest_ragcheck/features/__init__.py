"""The features, each in a folder of its own. `FEATURES` in settings/declarations.py lists them.

A feature's `__init__.py` declares its settings, its kinds of check and its sections of the report. Its `feature.py`
makes the checks, and is imported only when the feature is on. Its `report.py` has the types of its sections, and draws
them.
"""

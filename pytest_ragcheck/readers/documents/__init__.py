"""A folder of documents, cut into passages by heading, page and size.

`folder` finds the files and reports what is left out, `kinds` chooses the reader of each, and each gives `sections`.
"""

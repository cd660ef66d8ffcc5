"""rag-cases label: the page on which a person labels queries, and the server behind it."""

"""rag-cases explain, and the manual's entries that it prints."""

"""Files to values: cases, corpora, documents and runs."""

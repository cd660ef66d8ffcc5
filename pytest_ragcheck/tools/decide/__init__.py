"""rag-cases decide: which of two systems is better on a log of queries, from as few labels as will tell."""

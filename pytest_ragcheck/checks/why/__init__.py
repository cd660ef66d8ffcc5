"""Finding the cause of a miss, from what the run knows and, with --rag-why, from a few more calls."""

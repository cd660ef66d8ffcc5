"""Reading what a retriever or a corpus function returned."""

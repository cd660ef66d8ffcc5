"""The rag-cases command."""

"""The commands of rag-cases, each in a module or a package of its own."""

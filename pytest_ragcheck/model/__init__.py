"""The values that everything else passes around. Nothing here reads a file or calls a retriever."""

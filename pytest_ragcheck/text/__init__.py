"""Text: folding it to comparable words, and wording values for messages."""

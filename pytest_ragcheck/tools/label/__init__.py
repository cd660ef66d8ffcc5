"""The page on which a person labels queries, and what stands behind it."""

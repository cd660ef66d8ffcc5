"""rag-cases draft: having the user's own model write queries for passages. Nothing that scores imports it."""

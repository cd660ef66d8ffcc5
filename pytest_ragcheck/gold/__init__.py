"""When a hit meets gold: by its id, its document or a quote."""

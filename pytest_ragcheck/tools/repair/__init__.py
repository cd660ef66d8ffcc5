"""Finding what a stale label should be, and changing it where that is certain."""

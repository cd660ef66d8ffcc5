"""Cases in a shape of their owner's: where each of our fields is kept, and how that is worked out."""

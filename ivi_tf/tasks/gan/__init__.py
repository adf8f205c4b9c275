"""Training a generator of new pictures."""

"""Data sets of synthetic people, for training face recognisers."""

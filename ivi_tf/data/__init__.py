"""Data sets: the stored format, their sources and their labels."""

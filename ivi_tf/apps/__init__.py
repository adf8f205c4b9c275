"""One thing done with a stored model each."""

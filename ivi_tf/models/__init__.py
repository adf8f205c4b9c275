"""Stored models, ready to use."""

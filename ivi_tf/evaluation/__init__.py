"""Measures of quality, control and identity."""

"""A model in a form that runs without this package."""

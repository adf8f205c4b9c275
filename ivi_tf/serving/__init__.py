"""The signatures of each kind of model in a SavedModel."""

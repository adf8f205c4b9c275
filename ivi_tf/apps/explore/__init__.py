"""Local pages: a generator's sliders, and an editor's attributes on a photograph."""

"""A local page with a slider for each parameter."""

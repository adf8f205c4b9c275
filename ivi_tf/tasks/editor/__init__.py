"""Training an editor of photographs."""

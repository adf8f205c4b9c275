"""What the training loop can train, a package for each kind of model."""

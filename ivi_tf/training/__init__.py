"""The one training loop, and the tasks that run on it."""

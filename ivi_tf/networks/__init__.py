"""Keras layers and models. Images are [N, H, W, C] in [-1, 1] unless a docstring says otherwise."""

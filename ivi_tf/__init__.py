"""A progressive GAN that learns continuous sliders from yes/no labels."""

import os

__version__ = "0.1.0"

# TensorFlow reads these once, when it is first imported. oneDNN doubles its speed on a CPU.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

"""Importing TensorFlow without its chatter, and with exact float32 products."""

import importlib
import logging
import os
import sys
from functools import cache


@cache
def import_tensorflow() -> None:
    """Its C++ side writes to standard error on import, before any log level applies."""
    sys.stderr.flush()
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        tf = importlib.import_module("tensorflow")
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)
    # Otherwise an Ampere or later GPU rounds their inputs to 10 bits, which changes pixels and scores.
    tf.config.experimental.enable_tensor_float_32_execution(False)

"""The same as `ivi train`, under the name that NVIDIA's progressive GAN gave it."""

import sys

from ivi_tf.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])

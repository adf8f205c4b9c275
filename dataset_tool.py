"""The same as `ivi dataset`, under the name that NVIDIA's progressive GAN gave it."""

import sys

from ivi_tf.cli.main import main

if __name__ == "__main__":
    main(["dataset", *sys.argv[1:]])

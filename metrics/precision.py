"""The `progan` preset in bfloat16 and in float32, for the same images at 16 px.

Usage: python metrics/precision.py DATA OUT [KIMG]
"""

import sys
from pathlib import Path

from control import print_table
from scaled_paper import SCALED, trained

from ivi_tf.evaluation.evaluate import evaluate


def main(data: str, out: str, kimg: str = "50") -> None:
    rows = []
    for precision in ("float32", "bfloat16"):
        for seed in (1, 2):
            settings = SCALED | {"precision": precision, "seed": seed}
            model = trained("progan", data, Path(out, f"{precision}-{seed}"), float(kimg), settings)
            scores = evaluate(model, data, ["kid", "swd"], count=5000, backbone="resnet18")["summary"]
            rows.append({"precision": precision, "seed": seed, **scores})
    print_table(rows)


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 3 else main(*sys.argv[1:])

"""Learning the direction of light on Extended Yale B from "lit from the front or not", with and without Eq. 8.

Usage: python metrics/yale_lighting.py CroppedYale OUT [KIMG]

The faces are by Georghiades, Belhumeur and Kriegman (2001) and Lee, Ho and Kriegman (2005).
"""

import sys
from pathlib import Path

import numpy as np
from control import print_table
from lighting_auc import lit_pictures
from scaled_paper import trained

from ivi_tf.data.dataset import Dataset
from ivi_tf.data.sources.from_pictures import create_from_images
from ivi_tf.evaluation import control, judges

FRONT_DEGREES = 25


def main(source: str, out: str, kimg: str = "50") -> None:
    data, table = Path(out, "data"), Path(out, "labels.csv")
    if not data.exists():
        rows = [
            f"{file.name},{int(angle > FRONT_DEGREES)},{azimuth},{file.stem[:7]}\n"
            for file, azimuth, angle in lit_pictures(Path(source))
        ]
        table.parent.mkdir(parents=True, exist_ok=True)
        table.write_text("".join(["file,lighting,azimuth,identity\n", *rows]))
        create_from_images(data, Path(source), table, resolution=32, skip_unlabelled=True)
    # Yale's lights are mostly far to one side. At the usual readout weight the generator follows them, and jumps from
    # one side to the other; a higher one makes it sweep through the middle.
    settings = {"data.factors": "lighting:gaussian:2", "loss.readout_weight": 5, "identity.network": "none"}
    models = {
        name: trained(
            "ivi_progressive", str(data), Path(out, name), float(kimg), settings | {"networks.additive": additive}
        )
        for name, additive in (("plain", ""), ("additive", "lighting"))
    }
    dataset = Dataset(data)
    judge, embedder = judges.column_judge(dataset, 32, ["azimuth"]), judges.identity_judge(dataset, 32)
    results = []
    for name, model in models.items():
        people = control.People(model, 500)
        parameters = people.switched_on("lighting")
        lit = people.images("lighting", parameters)
        azimuths, similarities = judge.predict(lit)["azimuth"], embedder.embed(lit) @ embedder.embed(people.images()).T
        results.append(
            {
                "generator": name,
                "azimuth R2": control.explained(parameters, azimuths),
                "azimuth std": float(azimuths.std()),
                "cosine with own front-lit face": float(np.diag(similarities).mean()),
                "with others'": float(similarities.mean()),
                "rank-1 among 500": float(np.mean(similarities.argmax(1) == np.arange(500))),
            }
        )
    print_table(results)


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 3 else main(*sys.argv[1:])

"""The figures of editors.

Usage: python metrics/editing.py score DATA MODEL [MODEL ...]         each attribute, and the means
       python metrics/editing.py ablation DATA OUT [KIMG [SEED]]      weighting on and off, against 1, 2 and 3 stages
       python metrics/editing.py eyes FOLDER [FOLDER ...]             framing for a CelebA model, and its error
       python metrics/editing.py speed MODEL                          each interface, on small and large pictures
"""

import io
import json
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from control import print_table
from PIL import Image
from scaled_paper import trained

import ivi_tf
from ivi_tf.apps.edit import Request, write_edits
from ivi_tf.apps.explore.server import make_app
from ivi_tf.apps.export.export import export
from ivi_tf.data.pictures import list_pictures, read_picture
from ivi_tf.data.sources.celeba import ALIGNED_CROP, ALIGNED_SIZE
from ivi_tf.evaluation.evaluate import evaluate
from ivi_tf.images.alignment import EYES
from ivi_tf.images.eyes import MainFace, by_cascades, main_face
from ivi_tf.images.pixels import as_image
from ivi_tf.models.framing import place

FINDERS = {"default": main_face, "cascades": by_cascades}


def score(data: str, *models: str) -> None:
    for model in models:
        results = evaluate(model, data, backbone="inception-timm")
        rows = results["edit"]["attributes"].items()
        print_table([{"attribute": name, **row, "judge": results["judge"].get(name)} for name, row in rows])
        print_table([{"model": Path(model).name, "pictures": results["edit"]["count"], **results["summary"]}])


def ablation(data: str, out: str, kimg: str = "20", seed: str = "1") -> None:
    rows = []
    for stages in (1, 2, 3):
        for weighting in ("off", "on"):
            settings = {"editing.stages": stages, "editing.weighting": weighting, "seed": seed}
            model = trained("init_progressive", data, Path(out, f"{stages}-{weighting}-{seed}"), float(kimg), settings)
            results = evaluate(model, data, count=1000, backbone="inception-timm")
            rows.append({"stages": stages, "weighting": weighting, **results["summary"]})
    print_table(rows)


def eyes(*folders: str) -> None:
    """How a 64 px CelebA model frames pictures: as they are, and for aligned CelebA also turned, scaled and moved."""
    rows = []
    for folder in folders:
        files = list_pictures(folder)
        pictures = [read_picture(file) for file in files[:: max(1, len(files) // 200)]]
        if pictures[0].size == ALIGNED_SIZE:
            print_table([{"finder": name, **_moved(pictures, find)} for name, find in FINDERS.items()])
            pictures = [picture.resize((356, 436)) for picture in pictures]  # At their own size they are not searched.
        found = [place(as_image(picture), None, "celeba", 64) for picture in pictures]
        refused = sum(bool(each.problem) for each in found)
        as_is = sum(each.eyes is None and not each.problem for each in found)
        counts = {"pictures": len(found), "framed": len(found) - refused - as_is, "as is": as_is, "refused": refused}
        rows.append({"folder": Path(folder).name, **counts})
    print_table(rows)


def _moved(faces: list[Image.Image], find: Callable[[np.ndarray], MainFace | None]) -> dict[str, float]:
    """Each face is turned by up to 15 degrees, scaled by 1 to 3, and put anywhere on a larger, blurred picture."""
    rng, errors = np.random.default_rng(0), []
    top, left, length = ALIGNED_CROP
    aligned = complex(left, top) + length * np.array(EYES["celeba"]).view(complex)
    for face in faces:
        step = np.exp(1j * np.radians(rng.uniform(-15, 15))) / rng.uniform(1, 3)
        origin = aligned.mean() - step * complex(*rng.uniform(300, 600, 2))
        matrix = (step.real, -step.imag, origin.real, step.imag, step.real, origin.imag)
        moved = face.convert("RGBA").transform((900, 900), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
        photo = Image.alpha_composite(face.resize((4, 4)).resize((900, 900)).convert("RGBA"), moved).convert("RGB")
        if seen := find(as_image(photo)):
            found = origin + step * np.array(seen.eyes).view(complex)
            errors.append(np.abs(found - aligned).mean() / abs(aligned[1] - aligned[0]))
    row = {"pictures": len(faces), "found": len(errors) / len(faces), "median error": float(np.median(errors))}
    return row | {"of those, within 0.25": float(np.mean(np.array(errors) < 0.25))}


def speed(model: str) -> None:
    """Milliseconds a picture. The command's include decoding a JPEG and writing a PNG, but not starting up."""
    editor, rows = ivi_tf.load(model, "editor"), []
    asked, client = {editor.attributes.names[:3][-1]: 1}, make_app(editor).test_client()
    setting = json.dumps({"attributes": asked, "strength": 1, "eyes": None})
    with tempfile.TemporaryDirectory() as scratch:
        served = tf.saved_model.load(str(export(editor, Path(scratch, "saved")))).signatures["serving_default"]
        for size, count in (((178, 218), 200), ((1024, 1024), 8), ((4000, 3000), 2)):
            picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)).resize(size)
            photo, changes = as_image(picture), editor.attributes.changes(asked, 1, 1)
            (folder := Path(scratch, str(count))).mkdir()
            for number in range(count):
                picture.save(folder / f"{number}.jpg")
            content = (folder / "0.jpg").read_bytes()

            def move(content: bytes = content) -> None:
                form = {"photo": (io.BytesIO(content), "0.jpg"), "setting": setting}
                assert client.post("/pictures", data=form).status_code == 200

            ways: dict[str, Callable] = {
                "Python": partial(editor.edit, photo, eyes="none", **asked),
                "SavedModel": partial(served, images=tf.constant(photo[None]), changes=tf.constant(changes)),
                "page": move,
            }
            row = {name: 1000 * float(np.median(timeit.repeat(way, number=1, repeat=5))) for name, way in ways.items()}
            command = partial(write_edits, Request(editor, asked, eyes="none"), folder, Path(scratch, f"out{count}"))
            rows.append({"size": list(size), **row, "ivi edit": 1000 * timeit.timeit(command, number=1) / count})
    print_table(rows)


if __name__ == "__main__":
    chosen = {each.__name__: each for each in (score, ablation, eyes, speed)}.get("".join(sys.argv[1:2]))
    sys.exit(__doc__) if not chosen or len(sys.argv) < 3 else chosen(*sys.argv[2:])  # type: ignore[operator]

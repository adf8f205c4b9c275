"""Milliseconds a picture of the features that work on photographs, people and exports, at two sizes of job.

Usage: python metrics/feature_speed.py [COUNT]

It uses the bundled model, on COUNT pictures of its own (default 30) and on ten times as many. Each way is run once
beforehand on a few, so starting Python and tracing are left out. Run it on a quiet machine.
"""

import io
import json
import sys
import tempfile
import timeit
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from control import print_table
from onnxruntime import InferenceSession

import ivi_tf
from ivi_tf.apps import edit
from ivi_tf.apps.explore.server import make_app
from ivi_tf.apps.export.export import export
from ivi_tf.apps.identities.request import Request
from ivi_tf.apps.identities.writing import write_identities
from ivi_tf.images.pixels import as_picture
from ivi_tf.models.gan import Model

PER_PERSON = 5


def ways(model: Model, scratch: Path) -> Callable[[int], dict[str, Callable[[], object]]]:
    """Exports the model once, and gives the ways for any count of pictures."""
    import tensorflow as tf  # After `ivi_tf`, which turns oneDNN on.

    saved = tf.saved_model.load(str(export(model, scratch / "saved")))
    lite = Interpreter(str(export(model, scratch / "tflite", format="tflite") / "model.tflite"))
    session = InferenceSession(export(model, scratch / "onnx", format="onnx") / "model.onnx")
    client, turn = make_app(model).test_client(), {"turn": 0.5}
    setting = json.dumps({"attributes": turn, "strength": 1, "eyes": "none"})

    def for_count(count: int) -> dict[str, Callable[[], object]]:
        photos, folder, people = model.generate(range(count)), scratch / str(count), count // PER_PERSON
        (folder / "photos").mkdir(parents=True)
        for number, photo in enumerate(photos):
            as_picture(photo).save(folder / "photos" / f"{number}.jpg")
        factors = {factor.name: np.full((count, factor.size), 0.5, np.float32) for factor in model.factors}
        inputs, strengths = factors | {"latents": model.latents(range(count))}, tf.ones([count, len(factors)])

        def on_the_page() -> None:
            for file in (folder / "photos").iterdir():
                form = {"photo": (io.BytesIO(file.read_bytes()), file.name), "setting": setting}
                assert client.post("/photograph/pictures", data=form).status_code == 200

        def identities(name: str, **options: object) -> Callable[[], object]:
            return lambda: write_identities(model, Request(people, PER_PERSON, **options), folder / name)  # type: ignore[arg-type]

        return {
            "generate: Python": lambda: model.generate(range(count)),
            "generate: TFLite": lambda: lite.get_signature_runner("serving_default")(**inputs),
            "generate: ONNX": lambda: session.run(None, inputs),
            "create_dataset": lambda: ivi_tf.create_dataset(
                folder / "data", photos, {}, np.arange(count) // PER_PERSON
            ),
            "encode: Python": lambda: model.encode(photos),
            "encode: SavedModel": lambda: saved.signatures["encode"](photographs=photos),
            "edit: Python": lambda: model.edit(photos, eyes="none", turn=0.5),
            "edit: SavedModel": lambda: saved.signatures["edit"](photographs=photos, strengths=strengths, **factors),
            "edit: command": lambda: edit.write_edits(
                edit.Request(model.editor, turn, eyes="none"), folder / "photos", folder / "edited"
            ),
            "edit: page": on_the_page,
            "identities --keep_all": identities("people", keep_all=True),
            "identities --keep_all --arcface": identities("crops", keep_all=True, arcface=True),
            "identities --copies_of": identities("copies", copies_of=str(folder / "data")),
        }

    return for_count


def main(count: str = "30") -> None:
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        for_count, times = ways(Model("demo"), Path(scratch)), {}
        for size in (2 * PER_PERSON, int(count), 10 * int(count)):
            times[size] = {name: 1000 * timeit.timeit(way, number=1) / size for name, way in for_count(size).items()}
    first, *sizes = times
    print_table(
        [{"what": name} | {f"of {size}": round(times[size][name], 2) for size in sizes} for name in times[first]]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

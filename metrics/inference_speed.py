"""Pictures a second through each interface, against the bare generator, and the time for a single picture.

    python metrics/inference_speed.py MODEL

Starting Python and loading the model are left out. Run it on a quiet machine.
"""

import argparse
import statistics
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import ivi_tf

ROUNDS = 5


def median_seconds(ways: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The ways take turns, so that a slow spell falls on all of them. A first round, which traces, is dropped."""
    times = [[timeit.timeit(way, number=1) for way in ways.values()] for _ in range(rounds + 1)][1:]
    return dict(zip(ways, map(statistics.median, zip(*times, strict=True)), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--batches", type=int, default=16, help="in a round (default: 16)")
    flags = parser.parse_args()
    model = ivi_tf.load(flags.model)
    import tensorflow as tf

    from ivi_tf.apps.export.export import export
    from ivi_tf.apps.generate import write_pictures

    def ways(count: int, scratch: Path) -> dict[str, Callable[[], object]]:
        seeds, numbers = range(count), tf.range(count, dtype=tf.int64)
        latents, bare = tf.constant(model.latents(seeds)), tf.function(model.synthesise, autograph=False)
        batches = [
            (part, tf.zeros([len(part), model.layout.rho_size])) for part in tf.split(latents, -(-count // model.batch))
        ]
        zeros = {factor.name: tf.zeros([count, factor.size]) for factor in model.factors}
        return {
            "bare generator": lambda: [bare(*batch).numpy() for batch in batches],
            "model.generate": lambda: model.generate(seeds),
            "ivi generate": lambda: write_pictures(model, seeds, Path(tempfile.mkdtemp(dir=scratch))),
            "SavedModel, serving_default": lambda: saved.signatures["serving_default"](latents=latents, **zeros),
            "SavedModel, png": lambda: saved.signatures["png"](seeds=numbers, **zeros),
        }

    count = flags.batches * model.batch
    with tempfile.TemporaryDirectory() as scratch:
        saved = tf.saved_model.load(str(export(model, Path(scratch) / "saved")))
        many, one = median_seconds(ways(count, Path(scratch)), ROUNDS), median_seconds(ways(1, Path(scratch)), 50)
    print(f"{model.resolution} px, {count} pictures in batches of {model.batch}\n")
    print("| | pictures/s | of bare | one picture, ms |\n|---|---|---|---|")
    for name, seconds in many.items():
        print(f"| {name} | {count / seconds:.0f} | {many['bare generator'] / seconds:.0%} | {one[name] * 1000:.1f} |")


if __name__ == "__main__":
    main()

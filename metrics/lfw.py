"""Verification accuracy of our port of dlib's face network on LFW (Huang, Ramesh, Berg and Learned-Miller 2007).

    python metrics/lfw.py LFW_DIR

LFW_DIR holds pairs.txt and the funnelled images, a folder per person, at any depth. Every image gets the same crop.
dlib's published 99.38% aligns each face by its landmarks and averages jittered copies.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from ivi_tf.networks.dlib_face import dlib_chips, load_dlib
from ivi_tf.networks.face_crops import Box

# Where dlib's own alignment puts its chip in the median funnelled image.
FUNNELLED_BOX = Box(left=0.267, top=0.311, side=0.479)
BATCH = 64


def read_pairs(path: Path) -> list[tuple[int, str, str, bool]]:
    """Each pair's fold, the stems of its two files, and whether they show one person."""
    header, *lines = path.read_text(encoding="utf-8").splitlines()
    per_fold = 2 * int(header.split()[1])
    pairs = []
    for row, line in enumerate(lines):
        person, number, *other_person, other_number = line.split()
        other = other_person[0] if other_person else person
        pairs.append((row // per_fold, f"{person}_{number:0>4}", f"{other}_{other_number:0>4}", other == person))
    return pairs


def embed(files: list[Path]) -> np.ndarray:
    network = load_dlib()
    embeddings = []
    for start in tqdm(range(0, len(files), BATCH), disable=None):
        images = np.array([Image.open(file).convert("RGB") for file in files[start : start + BATCH]])
        embeddings.append(network.predict_on_batch(dlib_chips(images / np.float32(127.5) - 1, FUNNELLED_BOX)))
    return np.concatenate(embeddings)


def fold_accuracies(distances: np.ndarray, same: np.ndarray, folds: np.ndarray) -> list[float]:
    """The accuracy on each fold, at the threshold that is best on the others."""
    correct = (distances <= distances[:, None]) == same  # [threshold, pair]
    accuracies = []
    for fold in np.unique(folds):
        rest = folds != fold
        best = correct[rest][:, rest].mean(axis=1).argmax()
        accuracies.append(float(correct[rest][best, ~rest].mean()))
    return accuracies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lfw_dir", type=Path)
    folder = parser.parse_args().lfw_dir
    files = {file.stem: file for file in folder.rglob("*.jpg")}
    listed = read_pairs(folder / "pairs.txt")
    pairs = [pair for pair in listed if pair[1] in files and pair[2] in files]
    if not pairs:
        parser.error(f"{folder} holds none of the images that pairs.txt names.")
    folds, firsts, seconds, same = map(np.array, zip(*pairs, strict=True))
    stems, rows = np.unique([firsts, seconds], return_inverse=True)
    first, second = embed([files[stem] for stem in stems])[rows.reshape(2, -1)]
    accuracies = fold_accuracies(np.linalg.norm(first - second, axis=1), same, folds)
    print(
        f"LFW accuracy {np.mean(accuracies):.2%}, standard deviation {np.std(accuracies):.2%} over "
        f"{len(accuracies)} folds; {len(pairs)} of {len(listed)} pairs found"
    )


if __name__ == "__main__":
    main()

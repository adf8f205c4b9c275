"""Compare our features and scores with established packages, on the same weights and images.

    pip install torch torchvision timm pytorch-fid torchmetrics prdc
    python metrics/check_fid.py IMAGE_DIR [--backbone resnet18] [--count 1000] [--resolution 32]

The "reals" are the first images in IMAGE_DIR, and the "fakes" are the next ones, blurred. Their side takes timm's
features into pytorch-fid, torchmetrics and prdc, so each row checks the resizing, the network and the arithmetic.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageFilter, ImageOps
from prdc import compute_prdc
from pytorch_fid.fid_score import calculate_frechet_distance
from safetensors.torch import load_file
from torchmetrics.image.inception import InceptionScore
from torchmetrics.image.kid import poly_mmd

from ivi_tf.evaluation import distances
from ivi_tf.evaluation.backbones import fetch_backbone, load_backbone

TIMM_NAMES = {"resnet18": "resnet18.a1_in1k", "inception-timm": "inception_v3.tv_in1k"}


def timm_features(model: torch.nn.Module, images: np.ndarray, side: int) -> np.ndarray:
    mean, deviation = (torch.tensor(model.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    features = []
    for batch in torch.from_numpy(images).permute(0, 3, 1, 2).split(16):
        resized = torch.nn.functional.interpolate(batch / 255, side, mode="bilinear", antialias=True)
        features.append(model.forward_head(model.forward_features((resized - mean) / deviation), pre_logits=True))
    return torch.cat(features).numpy()


def their_scores(reals: np.ndarray, fakes: np.ndarray, classifier: torch.Tensor) -> dict[str, float]:
    x, y = torch.from_numpy(reals).double(), torch.from_numpy(fakes).double()
    moments = [moment.numpy() for features in (x, y) for moment in (features.mean(0), features.T.cov())]
    neighbours = compute_prdc(reals, fakes, nearest_k=distances.NEIGHBOUR)
    split_scores = []
    for logits in (y @ classifier.double().T).tensor_split(distances.SCORE_SPLITS):  # torchmetrics would shuffle
        score = InceptionScore(feature=torch.nn.Identity(), splits=1)
        score.update(logits)
        split_scores.append(float(score.compute()[0]))
    return {
        "FID (pytorch-fid)": float(calculate_frechet_distance(*moments)),
        "KID (torchmetrics)": float(poly_mmd(x, y)),
        "precision (prdc)": neighbours["precision"],
        "recall (prdc)": neighbours["recall"],
        "IS (torchmetrics)": float(np.mean(split_scores)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("image_dir", type=Path)
    parser.add_argument("--backbone", choices=TIMM_NAMES, default="resnet18")
    parser.add_argument("--count", type=int, default=1000, help="per set; above 1,000, our KID draws random subsets")
    parser.add_argument("--resolution", type=int, default=32)
    flags = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # torchmetrics, about its buffers and the deviation of one split
    files = sorted(file for file in flags.image_dir.rglob("*") if file.suffix in (".jpg", ".png"))[: 2 * flags.count]
    if len(files) < 2 * flags.count:
        parser.error(f"{flags.image_dir} holds {len(files)} images, and {2 * flags.count} are needed.")
    images = [ImageOps.fit(Image.open(file).convert("RGB"), (flags.resolution,) * 2) for file in files]
    blur = ImageFilter.GaussianBlur(flags.resolution / 64)
    sets = np.array(images[: flags.count]), np.array([image.filter(blur) for image in images[flags.count :]])

    backbone = load_backbone(flags.backbone, flags.resolution)
    reals, fakes = (backbone.features(images) for images in sets)
    ours = [
        distances.frechet_distance(reals, fakes),
        distances.kernel_distance(reals, fakes),
        *distances.precision_and_recall(reals, fakes),
        distances.inception_score(fakes, backbone.classifier)[0],
    ]
    model = timm.create_model(TIMM_NAMES[flags.backbone]).eval().requires_grad_(False)
    model.load_state_dict(load_file(fetch_backbone(flags.backbone)))
    their_reals, their_fakes = (timm_features(model, images, backbone.side) for images in sets)
    theirs = their_scores(their_reals, their_fakes, model.fc.weight)

    difference = max(np.abs(reals - their_reals).max(), np.abs(fakes - their_fakes).max())
    print(f"{backbone.name}, {flags.count} images a set at {flags.resolution} px")
    print(f"Features differ from timm's by at most {difference:.1e}; the largest is {their_reals.max():.1f}.\n")
    print("| score (package) | ours | theirs | difference |\n|---|---|---|---|")
    for our, (name, their) in zip(ours, theirs.items(), strict=True):
        print(f"| {name} | {our:.6f} | {their:.6f} | {abs(our - their):.1e} |")


if __name__ == "__main__":
    main()

"""Two unconditional GANs in PyTorch, for time_to_quality.py.

Usage: torch_gans.py dcgan|stylegan2 PICTURES.npy OUT MINUTES [--width N] [--rate R] [--batch N] [--penalty W]

PICTURES is uint8 [N, H, H, 3]. OUT gets 1,000 pictures of the averaged generator after each tenth of the time, as
MINUTES_KIMG.npy. Only the steps are timed. `dcgan` follows Radford, Metz and Chintala (2015). `stylegan2` has the
networks of stylegan2-pytorch 1.9. Needs torch, numpy, einops, kornia, tqdm, pillow and
`pip install --no-deps stylegan2-pytorch`.
"""

import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch import nn
from torch.nn.functional import softplus
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

LATENTS, PENALTY_INTERVAL = 128, 16
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DEFAULTS = {
    "dcgan": {"width": 256, "rate": 0.0004, "batch": 32, "penalty": 0.0},
    "stylegan2": {"width": 4, "rate": 0.0004, "batch": 8, "penalty": 1.0},
}


def dcgan(resolution: int, width: int) -> tuple[nn.Module, nn.Module]:
    """`width` is that at 4 px."""
    widths = [width >> level for level in range(resolution.bit_length() - 3)]
    up, down = [nn.Unflatten(1, (LATENTS, 1, 1)), nn.ConvTranspose2d(LATENTS, width, 4)], [nn.Conv2d(width, 1, 4)]
    for wide, narrow in zip(widths, [*widths[1:], 3], strict=True):
        up += [nn.BatchNorm2d(wide), nn.ReLU(), nn.ConvTranspose2d(wide, narrow, 4, 2, 1)]
        norm = nn.Identity() if narrow == 3 else nn.BatchNorm2d(wide)
        down = [nn.Conv2d(narrow, wide, 4, 2, 1), norm, nn.LeakyReLU(0.2), *down]
    for layer in (*up, *down):
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.normal_(layer.weight, std=0.02)
    return nn.Sequential(*up, nn.Tanh()), nn.Sequential(*down).to(memory_format=torch.channels_last)


def stylegan2(resolution: int, width: int) -> tuple[nn.Module, nn.Module]:
    """`width` is the package's network capacity."""
    # Its trainer, which is not used here, insists on a GPU and on these packages.
    sys.modules |= {name: mock.MagicMock() for name in ("aim", "fire", "torchvision", "vector_quantize_pytorch")}
    with mock.patch("torch.cuda.is_available", return_value=True):
        from stylegan2_pytorch import stylegan2_pytorch as package

    class Generator(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.mapping = package.StyleVectorizer(LATENTS, 2)
            self.synthesis = package.Generator(resolution, LATENTS, width, fmap_max=16 * width)

        def forward(self, latents: torch.Tensor) -> torch.Tensor:
            styles = self.mapping(latents)[:, None].expand(-1, self.synthesis.num_layers, -1)
            return self.synthesis(styles, torch.rand(len(latents), resolution, resolution, 1, device=DEVICE))

    discriminator = package.Discriminator(resolution, width, fmap_max=16 * width)
    discriminator.register_forward_hook(lambda _, inputs, outputs: outputs[0])
    return Generator(), discriminator


def train(options: Namespace) -> None:
    pictures = np.load(options.pictures, mmap_mode="r")
    g, d = (each.to(DEVICE) for each in globals()[options.peer](pictures.shape[1], options.width))
    average = AveragedModel(g, multi_avg_fn=get_ema_multi_avg_fn(1 - options.batch / 3000), use_buffers=True)
    g_adam, d_adam = (torch.optim.Adam(each.parameters(), options.rate, (0.5, 0.99), fused=True) for each in (g, d))
    mixed = torch.autocast(DEVICE, torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())

    def step(number: int) -> None:
        reals = torch.from_numpy(pictures[np.random.randint(len(pictures), size=options.batch)]).to(DEVICE)
        reals = (reals.flip(2) if number % 2 else reals).permute(0, 3, 1, 2) / 127.5 - 1
        reals = reals if options.peer == "dcgan" else reals.contiguous()  # With channels last, that package crashes.
        is_penalised = bool(options.penalty) and number % PENALTY_INTERVAL == 0
        with mixed:
            fakes = g(torch.randn(options.batch, LATENTS, device=DEVICE))
            scores = d(reals.requires_grad_(is_penalised))
            loss = softplus(-scores).mean() + softplus(d(fakes.detach())).mean()
        if is_penalised:
            (slopes,) = torch.autograd.grad(scores.sum(), reals, create_graph=True)
            loss += options.penalty * PENALTY_INTERVAL / 2 * slopes.square().sum() / options.batch
        loss.backward()
        d_adam.step()
        d_adam.zero_grad()
        with mixed:
            softplus(-d(fakes)).mean().backward(inputs=list(g.parameters()))
        g_adam.step()
        g_adam.zero_grad()
        average.update_parameters(g)

    options.out.mkdir(parents=True, exist_ok=True)
    steps = 0
    for tenth in range(1, 11):
        end = time.monotonic() + 6 * options.minutes
        while time.monotonic() < end:
            step(steps := steps + 1)
        with torch.no_grad():
            fakes = torch.cat([average(torch.randn(50, LATENTS, device=DEVICE)) for _ in range(20)])
        fakes = (fakes.permute(0, 2, 3, 1) * 127.5 + 127.5).round().clamp(0, 255).byte().cpu().numpy()
        np.save(options.out / f"{options.minutes * tenth / 10:g}_{steps * options.batch / 1000:.0f}.npy", fakes)


if __name__ == "__main__":
    parser = ArgumentParser(usage=__doc__)
    parser.add_argument("peer", choices=DEFAULTS)
    for name, kind in (("pictures", Path), ("out", Path), ("minutes", float)):
        parser.add_argument(name, type=kind)
    for name, value in DEFAULTS["dcgan"].items():
        parser.add_argument(f"--{name}", type=type(value))
    parser.set_defaults(**DEFAULTS[parser.parse_args().peer])
    torch.manual_seed(0)
    np.random.seed(0)
    train(parser.parse_args())

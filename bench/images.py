"""Decoded images into a batch, against torchvision's operations and OpenCV's blobFromImages.

python bench/images.py [--threads N]

Each figure is the other's time over reaxis'. Needs torchvision and opencv-python-headless.
"""

import argparse

import cv2
import numpy as np
import torch
from PIL import Image
from torch.utils.data import default_collate
from torchvision.transforms.v2 import functional as vision

import reaxis
from reaxis.cli.timing import best_seconds, settle
from reaxis.torch import Collate

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
# The count of images, and their side.
BATCHES = (1, 224), (32, 224), (4, 640), (128, 32)


def normalized(images):
    """torchvision's quickest way: once, on the whole batch."""
    floats = vision.to_dtype(images.contiguous(), torch.float32, scale=True)
    return vision.normalize(floats, MEAN, STD, inplace=True)


def planes(images):
    return torch.stack([vision.to_image(image).as_subclass(torch.Tensor) for image in images])


def channels_last(images):
    batch = default_collate(images).permute(0, 3, 1, 2)
    return vision.normalize(vision.to_dtype(batch, scale=True), MEAN, STD, inplace=True)


def cases(pixels):
    """Yield a name, the samples, and both ways to make a batch of them."""
    images, collate = list(pixels), Collate(MEAN, STD)
    yield "HWC arrays", images, collate, lambda x: normalized(planes(x))
    yield "CHW tensors", list(planes(images)), collate, lambda x: normalized(torch.stack(x))
    yield "Pillow", list(map(Image.fromarray, images)), collate, lambda x: normalized(planes(x))
    yield (
        "channels_last",
        images,
        Collate(MEAN, STD, memory_format=torch.channels_last),
        channels_last,
    )
    yield "uint8", images, Collate(dtype=torch.uint8), planes
    yield (
        "BGR",
        images,
        Collate(MEAN, STD, reverse_channels=True),
        lambda x: normalized(planes(x).flip(1)),
    )
    masked, with_mask = (
        [(image, image[..., 0].copy()) for image in images],
        Collate(MEAN, STD, raw=1),
    )
    yield (
        "with a mask",
        masked,
        lambda x: with_mask(x)[0],
        lambda x: (normalized(planes(image for image, _ in x)), default_collate([m for _, m in x]))[
            0
        ],
    )
    yield (
        "a clip",
        [pixels],
        collate,
        lambda x: normalized(default_collate(x).permute(0, 1, 4, 2, 3)),
    )
    yield (
        "OpenCV",
        images,
        lambda x: reaxis.image_batch(x, MEAN, STD[0], reverse_channels=True),
        lambda x: cv2.dnn.blobFromImages(
            x, 1 / (255 * STD[0]), mean=[255 * m for m in MEAN], swapRB=True
        ),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=reaxis.num_threads())
    threads = parser.parse_args().threads
    for set_threads in reaxis.set_num_threads, torch.set_num_threads, cv2.setNumThreads:
        set_threads(threads)
    ratios = {}
    for count, side in BATCHES:
        pixels = np.random.default_rng(0).integers(256, size=(count, side, side, 3), dtype="u1")
        for name, samples, ours, theirs in cases(pixels):
            assert np.allclose(ours(samples), theirs(samples), atol=1e-4), name
            calls = {call: lambda call=call, x=samples: call(x) for call in (ours, theirs)}
            settle(calls[ours])
            seconds = best_seconds(calls, 40 * pixels.nbytes)
            ratios.setdefault(name, []).append(seconds[theirs] / seconds[ours])
    print(f"{'':14}", *(f"{f'{count} x {side}':>10}" for count, side in BATCHES))
    for name, row in ratios.items():
        print(f"{name:14}", *(f"{ratio:10.1f}" for ratio in row))


if __name__ == "__main__":
    main()

import itertools
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader

import reaxis
from helpers import random_array, run_python
from reaxis.torch import Collate, ToTensor

MEAN, STD = np.array([0.4, 0.5, 0.6, 0.1]), np.array([0.2, 0.25, 0.3, 0.5])


def normalised(pixels, order):
    count = len(order)
    return np.moveaxis((pixels[..., order] / 255 - MEAN[:count]) / STD[:count], -1, -3)


@pytest.mark.parametrize("order", [[0], [0, 1, 2], [2, 1, 0], [2, 1, 0, 3]])
@pytest.mark.parametrize("leading", [(3,), (3, 2)])
def test_images_and_clips_in_every_form(order, leading):
    count = len(order)
    pixels = random_array((*leading, 9, 7, count), "u1")
    expected = normalised(pixels, order)
    options = {"mean": MEAN[:count], "std": STD[:count], "reverse_channels": order[0] == 2}
    forms = [list(pixels), list(torch.from_numpy(np.moveaxis(pixels, -1, -3).copy()))]
    if len(leading) == 2:
        forms += [[list(clip) for clip in pixels], [pixels[0], list(pixels[1]), pixels[2]]]
    for images in *forms, pixels:
        np.testing.assert_allclose(reaxis.image_batch(images, **options), expected, atol=1e-5)
        out = np.empty(expected.shape[::-1], "f8").T
        assert reaxis.image_batch(images, dtype="f8", out=out, **options) is out
        np.testing.assert_allclose(out, expected, atol=1e-12)
    for images, layout in itertools.product(forms, [torch.contiguous_format, torch.channels_last]):
        batch = Collate(**options, memory_format=layout, field=None)(images)
        np.testing.assert_allclose(batch, expected, atol=1e-5)
        assert batch.flatten(0, -4).is_contiguous(memory_format=layout)
        one = pickle.loads(pickle.dumps(ToTensor(**options, memory_format=layout)))(images[1])
        assert torch.equal(one, batch[1])
        assert one.stride()[-2:] == batch.stride()[-2:]


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy, Image.fromarray])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_grey_images_and_masks(wrap, layout):
    pixels = random_array((3, 9, 7), "u1")
    samples = [(wrap(image), wrap(image), [wrap(image)] * 2) for image in pixels]
    collate = Collate(MEAN[0], STD[0], field=[0, 2], raw=1, memory_format=layout)
    images, masks, clips = collate(samples)
    np.testing.assert_allclose(images, normalised(pixels[..., None], [0]), atol=1e-5)
    assert torch.equal(masks, torch.from_numpy(pixels))
    assert torch.equal(clips, torch.stack([images] * 2, 1))
    assert torch.equal(ToTensor(MEAN[0], STD[0])(samples[1][2]), clips[1])


def test_an_integer_type_is_only_laid_out():
    pixels = random_array((2, 9, 7, 3), "u1")
    expected = pixels.transpose(0, 3, 1, 2)
    assert np.array_equal(reaxis.image_batch(pixels, dtype="uint8"), expected)
    batch = Collate(dtype=torch.uint8, reverse_channels=True)(list(map(Image.fromarray, pixels)))
    assert batch.dtype == torch.uint8
    assert np.array_equal(batch, expected[:, ::-1])
    with pytest.raises(TypeError, match="mean and std need a floating-point dtype"):
        Collate(0.5, dtype=torch.uint8)


@pytest.mark.parametrize("workers", [0, 1])
def test_images_with_their_masks(workers):
    # Large enough that a worker reuses its memory, of which each field has another size.
    pixels, masks = random_array((6, 2, 600, 300, 3), "u1"), random_array((6, 600, 300), "i4")
    samples = [
        {
            "left": left,
            "right": right,
            "mask": Image.fromarray(mask),
            "edge": Image.fromarray(mask > 0),
            "id": i,
        }
        for i, ((left, right), mask) in enumerate(zip(pixels, masks, strict=True))
    ]
    collate = Collate(
        MEAN[:3],
        STD[:3],
        field=["left", "right", "mask"],
        raw=["mask", "edge"],
        memory_format=torch.channels_last,
    )
    for batch in list(
        DataLoader(samples, 2, collate_fn=collate, num_workers=workers, timeout=60 * workers)
    ):
        own = batch["id"].numpy()
        for side, name in enumerate(["left", "right"]):
            assert np.allclose(batch[name], normalised(pixels[own, side], [0, 1, 2]), atol=1e-5)
            assert batch[name].is_contiguous(memory_format=torch.channels_last)
        assert torch.equal(batch["mask"], torch.from_numpy(masks[own]))
        assert torch.equal(batch["edge"], torch.from_numpy(masks[own] > 0))


def test_errors_name_the_image():
    image = np.zeros((9, 7, 3), "u1")
    with pytest.raises(ValueError, match="image 1 has an image of 8 x 7 x 3 uint8, but image 0"):
        reaxis.image_batch([image, image[1:]])
    with pytest.raises(ValueError, match="frame 1 of sample 0 at field 1 has an image of 8"):
        Collate(raw=1)([(image, [image, image[1:]])])
    with pytest.raises(TypeError, match=r"not shape \(9, 7, 3\)"):
        reaxis.image_batch(image)
    with pytest.raises(ValueError, match="there are no images"):
        reaxis.image_batch([])
    with pytest.raises(ValueError, match="out has shape"):
        reaxis.image_batch([image], out=np.empty((3, 9, 7), "f4"))
    with pytest.raises(ValueError, match="memory_format must be"):
        ToTensor(memory_format=torch.channels_last_3d)


def test_a_batch_needs_no_pytorch():
    program = """import sys, numpy, reaxis
print(reaxis.image_batch([numpy.full((2, 2, 3), 255, "u1")]).sum(), "torch" in sys.modules)"""
    assert run_python(program).stdout == "12.0 False\n"

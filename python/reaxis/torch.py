"""A layer, an image transform and a collate function for PyTorch. Importing this imports it."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch.utils.data import default_collate, get_worker_info

from reaxis import _core
from reaxis._api.permute import permute
from reaxis._api.rearrange import rearrange
from reaxis._arguments import as_text
from reaxis._arrays.numpy_arrays import as_numpy
from reaxis._shared_batches import shared_batch

__all__ = ["Collate", "Rearrange", "ToTensor"]

_MOST_CHANNELS = 4  # RGBA


class Rearrange(torch.nn.Module):  # type: ignore[misc]
    """`reaxis.rearrange` as a layer, with these sizes and options."""

    def __init__(self, pattern: str, /, **options: Any) -> None:
        super().__init__()
        _core.pattern_takes_rank(as_text(pattern, "pattern"), 0)  # refuses a malformed one
        self.pattern, self.options = pattern, options

    def forward(self, x: Any) -> Any:
        return rearrange(x, self.pattern, **self.options)

    def __prepare_scriptable__(self) -> None:
        raise TypeError("torch.jit.script cannot compile reaxis; use jit.trace or torch.export")

    def extra_repr(self) -> str:
        options = (f"{name}={value!r}" for name, value in self.options.items())
        return ", ".join([repr(self.pattern), *options])


class _Normalizer:
    """Writes images as CHW: ``(x / largest - mean) / std``."""

    def __init__(
        self,
        mean: Any = None,
        std: Any = None,
        dtype: Any = torch.float32,
        *,
        channels: Literal["first", "last"] | None = None,
    ) -> None:
        if channels not in ("first", "last", None):
            raise ValueError(f"channels must be 'first' or 'last', not {channels!r}")
        if not isinstance(dtype, torch.dtype) or not dtype.is_floating_point:
            raise TypeError(f"dtype must be a floating-point torch.dtype, not {dtype!r}")
        self.mean, self.std = _per_channel(mean, 0, "mean"), _per_channel(std, 1, "std")
        self.dtype, self.channels = dtype, channels
        if 0 in self.std:
            raise ValueError(f"std is {self.std}, and cannot be divided by")
        if len({len(self.mean), len(self.std)} - {1}) > 1:
            raise ValueError(f"mean has {len(self.mean)} values, but std has {len(self.std)}")

    def __repr__(self) -> str:
        channels = f", channels={self.channels!r}" if self.channels else ""
        settings = f"mean={self.mean}, std={self.std}, dtype={self.dtype}{channels}"
        return f"{type(self).__name__}({settings})"

    def _write(self, images: list[Any], out: Any) -> None:
        channels, given = images[0].shape[2], max(len(self.mean), len(self.std))
        if given not in (1, channels):
            raise ValueError(f"mean and std are for {given} channels, but an image has {channels}")
        mean, std = self.mean * (given // len(self.mean)), self.std * (given // len(self.std))
        element = images[0].dtype
        largest = np.iinfo(element).max if element.kind == "u" else 1
        permute(
            images,
            (0, 3, 1, 2),
            out=out,
            dtype=self.dtype,
            scale=[1 / (largest * spread) for spread in std],
            offset=[-middle / spread for middle, spread in zip(mean, std, strict=True)],
            channel_axis=1,
        )


class ToTensor(_Normalizer):
    """torchvision's ``ToTensor`` and ``Normalize`` in one pass: ``(x / 255 - mean) / std``, as CHW.

    An image is from Pillow, or an array of shape HWC, CHW or HW. 16-bit ones are divided by 65535,
    and floats and signed integers by nothing.

    Args:
        mean: One number, or one for each channel.
        std: Likewise.
        dtype: The element type of the result.
        channels: Where an image has them. By default Pillow's and NumPy's are last, and a tensor's
            at whichever end has at most 4.
    """

    def __call__(self, image: Any) -> Any:
        pixels = _pixels(image, "the image", self.channels)
        height, width, channels = pixels.shape
        out = _empty((channels, height, width), self.dtype)
        self._write([pixels], out[None])
        return out


class Collate(_Normalizer):
    """A ``collate_fn`` that writes each image into the batch as `ToTensor` would.

    A sample is an image, or a tuple, list or dictionary that holds one. Its other fields are
    collated as PyTorch's default does.

    Args:
        field: The position or key of the image in a sample.
    """

    def __init__(
        self,
        mean: Any = None,
        std: Any = None,
        dtype: Any = torch.float32,
        *,
        field: Any = 0,
        channels: Literal["first", "last"] | None = None,
    ) -> None:
        super().__init__(mean, std, dtype, channels=channels)
        self.field = field

    def __call__(self, samples: Sequence[Any]) -> Any:
        if len(samples) == 0:
            raise ValueError("there are no samples to collate")
        if not isinstance(samples[0], tuple | list | Mapping):
            return self._batch(samples)
        images = [self._image_of(sample, index) for index, sample in enumerate(samples)]
        others = default_collate([_replaced(sample, self.field, 0) for sample in samples])
        return _replaced(others, self.field, self._batch(images))

    def _image_of(self, sample: Any, index: int) -> Any:
        try:
            return sample[self.field]
        except (LookupError, TypeError):
            raise ValueError(
                f"sample {index} has no field {self.field!r}; pass the position or key of its "
                "image as field"
            ) from None

    def _batch(self, images: Sequence[Any]) -> Any:
        pixels = [
            _pixels(image, f"the image of sample {i}", self.channels)
            for i, image in enumerate(images)
        ]
        for index, image in enumerate(pixels):
            if (image.shape, image.dtype) != (pixels[0].shape, pixels[0].dtype):
                raise ValueError(
                    f"sample {index} has an image of {_spelled(image)}, but sample 0 has one of "
                    f"{_spelled(pixels[0])}; give them one size and mode first"
                )
        height, width, channels = pixels[0].shape
        shape = len(pixels), channels, height, width
        if get_worker_info() is None:
            out = batch = _empty(shape, self.dtype)
        else:  # a batch in other memory would be copied once more, on its way out
            out, batch = shared_batch(shape, self.dtype)
        self._write(pixels, out)
        return batch


def _per_channel(values: Any, default: float, name: str) -> tuple[float, ...]:
    given = default if values is None else values
    numbers = np.ravel(given.tolist() if hasattr(given, "tolist") else given)
    if numbers.dtype.kind not in "fiu" or numbers.size == 0:
        raise TypeError(f"{name} must be a number, or one for each channel, not {values!r}")
    return tuple(map(float, numbers))


def _pixels(image: Any, name: str, channels: str | None) -> Any:
    """Return the image as a NumPy view of shape HWC."""
    pixels = image.numpy() if isinstance(image, torch.Tensor) else as_numpy(image, name)
    if pixels.ndim not in (2, 3):
        raise ValueError(f"{name} has shape {pixels.shape}, which is neither HWC, CHW nor HW")
    if pixels.dtype.kind == "b" or not pixels.dtype.isnative:  # Pillow's modes 1 and I;16B
        pixels = pixels.astype(np.int8 if pixels.dtype.kind == "b" else pixels.dtype.type)
    if pixels.ndim == 2:
        return pixels[..., None]
    if channels is None and isinstance(image, torch.Tensor):
        channels = _end_with_channels(pixels.shape, name)
    # Pillow's own images say where their channels are.
    is_first = channels == "first" and not hasattr(image, "getbands")
    return pixels.transpose(1, 2, 0) if is_first else pixels


def _end_with_channels(shape: tuple[int, ...], name: str) -> str:
    first, last = shape[0] <= _MOST_CHANNELS, shape[-1] <= _MOST_CHANNELS
    if first == last:
        raise ValueError(
            f"{name} is a tensor of shape {shape}, which could be CHW or HWC; pass "
            "channels='first' or channels='last'"
        )
    return "first" if first else "last"


def _spelled(pixels: Any) -> str:
    return f"{' x '.join(map(str, pixels.shape))} {pixels.dtype}"


def _replaced(sample: Any, field: Any, value: Any) -> Any:
    if isinstance(sample, Mapping):
        changed: Any = copy.copy(sample) if isinstance(sample, dict) else dict(sample)
    else:
        changed = list(sample)
    changed[field] = value
    return type(sample)(*changed) if hasattr(sample, "_fields") else changed


def _empty(shape: tuple[int, ...], dtype: Any) -> Any:
    return _core.new_torch_tensor(shape, dtype)

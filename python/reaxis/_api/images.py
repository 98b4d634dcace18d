"""Decoded images, written as planes and normalised in one pass. PyTorch is not needed for that."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from reaxis import _core
from reaxis._api.permute import permute
from reaxis._backends.numpy import as_numpy
from reaxis._elements import as_element

Channels: TypeAlias = Literal["first", "last"] | None

_MOST_CHANNELS = 4  # RGBA
_COLOURS = 3


@dataclass(slots=True)
class Images:
    """Images of one size and type."""

    # NumPy's views, whose last axes are HWC. Only the first is here where `given` has them all.
    arrays: list[Any]
    # The axes before those, of which the arrays together are the elements.
    leading: tuple[int, ...]
    # The last axes of what the caller gave: "hwc", "chw" or "hw".
    order: str
    # Those arrays or tensors, if they are all alike and need no views.
    given: Sequence[Any] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.leading, *self.arrays[0].shape[-3:]

    def __str__(self) -> str:
        return f"{' x '.join(map(str, self.shape))} {self.arrays[0].dtype}"

    def views(self) -> list[Any]:
        return [_as_hwc(np.asarray(array), self.order) for array in self.given] or self.arrays

    def lay_out(self, out: Any, is_planar: bool, **options: Any) -> None:
        """Write them one after another. Where ``out`` has two axes for the arrays, it is dense."""
        arrays, order = (self.given, self.order) if self.given else (self.arrays, "hwc")
        wanted = "chw" if is_planar else "hwc"
        if order == "hw":
            out, wanted = out.squeeze(wanted.index("c") - 3), order
        first = arrays[0].ndim + 1 - len(order)
        axes = [*range(first), *(first + order.index(axis) for axis in wanted)]
        if out.ndim != len(axes):
            out = out.reshape(len(arrays), *out.shape[1 - len(axes) :])
        if options.get("scale"):
            options["channel_axis"] = -3 if wanted == "chw" else -1
        permute(arrays, axes, out=out, **options)


def _as_hwc(pixels: Any, order: str) -> Any:
    if order == "hwc":
        return pixels
    return pixels[..., None] if order == "hw" else pixels.swapaxes(-3, -2).swapaxes(-2, -1)


def read_image(image: Any, name: str, channels: Channels) -> Images:
    """Take an image, or a clip: an array with a further first axis, or a list of frames."""
    if isinstance(image, list | tuple):
        return read_batch(image, "frame", f" of {name}", channels)
    is_tensor = type(image) is not np.ndarray and isinstance(
        image, getattr(sys.modules.get("torch"), "Tensor", ())
    )
    pixels = image.numpy() if is_tensor else as_numpy(image, name)
    if pixels.ndim not in (2, 3, 4):
        raise ValueError(
            f"{name} has shape {pixels.shape}, which is neither HWC, CHW nor HW, nor a clip"
        )
    if pixels.dtype.kind == "b":  # Pillow's mode 1 has 255 for true
        pixels = pixels.view(np.uint8) != 0
    elif not pixels.dtype.isnative:  # and its I;16B
        pixels = pixels.astype(pixels.dtype.type)
    if channels is None and is_tensor and pixels.ndim > 2:
        channels = _end_with_channels(pixels.shape, name)
    # Pillow's own images say where their channels are.
    is_first = channels == "first" and not hasattr(image, "getbands")
    order = "hw" if pixels.ndim == 2 else "chw" if is_first else "hwc"
    return Images([_as_hwc(pixels, order)], pixels.shape[:-3], order)


def read_batch(images: Sequence[Any], unit: str, whose: str, channels: Channels) -> Images:
    """Take several that are alike. An error calls each a ``unit``."""
    if len(images) == 0:
        raise ValueError(f"there are no {unit}s{whose}")
    first = read_image(images[0], f"{unit} 0{whose}", channels)
    leading, model = (len(images), *first.leading), first.arrays[0]
    if _are_alike(images) and model.dtype.kind != "b":
        return Images([model], leading, first.order, list(images))
    arrays = list(first.views())
    for index, image in enumerate(images[1:], 1):
        own = read_image(image, f"{unit} {index}{whose}", channels)
        if own.shape != first.shape or own.arrays[0].dtype != model.dtype:
            raise ValueError(
                f"{unit} {index}{whose} has an image of {own}, but {unit} 0 has one of {first}; "
                "give them one size and mode first"
            )
        arrays += own.views()
    if any(array.ndim != model.ndim for array in arrays):  # clips as arrays, and as lists
        arrays = [frame for array in arrays for frame in (array if array.ndim == 4 else [array])]
    return Images(arrays, leading, first.order)


def _are_alike(images: Sequence[Any]) -> bool:
    """Whether they are arrays or tensors of one kind, shape and type."""
    kinds = set(map(type, images))
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    return kinds in ({np.ndarray}, {tensor}) and len({(x.shape, x.dtype) for x in images}) == 1


def _end_with_channels(shape: tuple[int, ...], name: str) -> Channels:
    first, last = shape[-3] <= _MOST_CHANNELS, shape[-1] <= _MOST_CHANNELS
    if first == last:
        raise ValueError(
            f"{name} is a tensor of shape {shape}, which could be CHW or HWC; pass "
            "channels='first' or channels='last'"
        )
    return "first" if first else "last"


def planar(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return a shape, or an order of axes, with its HWC as CHW."""
    return *shape[:-3], shape[-1], *shape[-3:-1]


class Normalizer:
    """``(x / largest - mean) / std``; or for an integer type only a cast."""

    def __init__(
        self, mean: Any, std: Any, dtype: Any, channels: Channels, reverse_channels: bool
    ) -> None:
        if channels not in ("first", "last", None):
            raise ValueError(f"channels must be 'first' or 'last', not {channels!r}")
        element = as_element(dtype)
        self._scales = element.kind == "float"
        if not self._scales and not element.is_integer:
            raise TypeError(f"dtype must be a floating-point or integer type, not {dtype!r}")
        if not self._scales and (mean is not None or std is not None):
            raise TypeError(f"mean and std need a floating-point dtype, not {dtype!r}")
        self.mean, self.std = _per_channel(mean, 0, "mean"), _per_channel(std, 1, "std")
        self.dtype, self.channels, self.reverse_channels = dtype, channels, reverse_channels
        if 0 in self.std:
            raise ValueError(f"std is {self.std}, and cannot be divided by")
        if len({len(self.mean), len(self.std)} - {1}) > 1:
            raise ValueError(f"mean has {len(self.mean)} values, but std has {len(self.std)}")

    def _write(self, images: Images, out: Any, is_planar: bool, threads: int | None = None) -> None:
        count = images.shape[-1]
        scale, offset = self._terms(count, images.arrays[0].dtype)

        def write(own: Images, place: Any, part: slice) -> None:
            terms = {"scale": scale[part], "offset": offset[part]} if self._scales else {}
            own.lay_out(place, is_planar, dtype=self.dtype, threads=threads, **terms)

        if not self.reverse_channels or count == 1:
            return write(images, out, slice(None))
        # BGRA keeps its alpha last.
        has_alpha, views = count == _MOST_CHANNELS, images.views()
        for part in [slice(_COLOURS), slice(_COLOURS, None)] if has_alpha else [slice(None)]:
            first, end, _ = part.indices(count)
            backwards = slice(end - 1, first - 1 if first else None, -1)
            own = Images([view[..., backwards] for view in views], images.leading, "hwc")
            write(own, out[..., part, :, :] if is_planar else out[..., part], part)
        return None

    def _terms(self, channels: int, element: Any) -> tuple[list[float], list[float]]:
        given = max(len(self.mean), len(self.std))
        if given not in (1, channels):
            raise ValueError(f"mean and std are for {given} channels, but an image has {channels}")
        mean, std = (own * (channels // len(own)) for own in (self.mean, self.std))
        largest = 2 ** (8 * element.itemsize) - 1 if element.kind == "u" else 1
        return (
            [1 / (largest * spread) for spread in std],
            [-middle / spread for middle, spread in zip(mean, std, strict=True)],
        )


def _per_channel(values: Any, default: float, name: str) -> tuple[float, ...]:
    given = default if values is None else values
    numbers = np.asarray(given.tolist() if hasattr(given, "tolist") else given)
    if numbers.dtype.kind not in "fiu" or numbers.size == 0:
        raise TypeError(f"{name} must be a number, or one for each channel, not {values!r}")
    return tuple(map(float, numbers.ravel().tolist()))


def image_batch(
    images: Any,
    mean: Any = None,
    std: Any = None,
    dtype: Any = "float32",
    *,
    channels: Channels = None,
    reverse_channels: bool = False,
    out: Any = None,
    threads: int | None = None,
) -> Any:
    """Return decoded images as one NumPy array of shape NCHW: ``(x / 255 - mean) / std``.

    16-bit images are divided by 65535, and floats and signed integers by nothing.

    Args:
        images: A list of Pillow's images, or of arrays of shape HWC, CHW or HW; or one array with a
            further first axis. Clips give NTCHW.
        mean: One number, or one for each channel of the result.
        std: Likewise.
        dtype: The element type of the result. An integer type neither divides nor normalises.
        channels: Where an image has them. By default Pillow's and NumPy's are last, and a tensor's
            at whichever end has at most 4.
        reverse_channels: Turns BGR into RGB, or back. A fourth channel stays last.
        out: Where to put the result, instead of a new array.
        threads: The most CPU threads to use.
    """
    normalizer = Normalizer(mean, std, dtype, channels, reverse_channels)
    if getattr(images, "ndim", None) == 4:
        batch = read_image(images, "images", channels)
    elif isinstance(images, Sequence) or getattr(images, "ndim", None) == 5:
        batch = read_batch(images, "image", "", channels)
    else:
        given = (
            f"shape {tuple(images.shape)}" if hasattr(images, "shape") else type(images).__name__
        )
        raise TypeError(f"images must be a list, or an array of shape NHWC or NCHW, not {given}")
    shape = planar(batch.shape)
    if out is None:
        out = _core.new_numpy_array(shape, as_element(dtype).numpy_dtype())
    elif tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has shape {shape}")
    if len(shape) > batch.arrays[0].ndim + 1:  # lists of frames, which a strided out cannot merge
        frames = shape[1]
        for index in range(shape[0]):
            clip = Images(batch.arrays[index * frames : (index + 1) * frames], (frames,), "hwc")
            normalizer._write(clip, out[index], True, threads)
    else:
        normalizer._write(batch, out, True, threads)
    return out

"""Transforms for a data loader."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.utils.data import default_collate, get_worker_info

from reaxis import _core
from reaxis._api.images import Channels, Images, Normalizer, planar, read_batch, read_image
from reaxis._backends.torch import torch_dtype
from reaxis._elements import as_element
from reaxis.torch._shared_batches import shared_batch


class _TensorWriter(Normalizer):
    """Makes tensors of images."""

    def __init__(
        self,
        mean: Any = None,
        std: Any = None,
        dtype: Any = torch.float32,
        *,
        channels: Channels = None,
        memory_format: Any = torch.contiguous_format,
        reverse_channels: bool = False,
    ) -> None:
        if not isinstance(dtype, torch.dtype):
            raise TypeError(f"dtype must be a floating-point or integer torch.dtype, not {dtype!r}")
        if memory_format not in (torch.contiguous_format, torch.channels_last):
            raise ValueError(
                "memory_format must be torch.contiguous_format or torch.channels_last, not "
                f"{memory_format!r}"
            )
        super().__init__(mean, std, dtype, channels, reverse_channels)
        self._is_planar = memory_format is torch.contiguous_format

    def __repr__(self) -> str:
        settings = f"mean={self.mean}, std={self.std}, dtype={self.dtype}"
        settings += f", channels={self.channels!r}" if self.channels else ""
        settings += "" if self._is_planar else f", memory_format={torch.channels_last}"
        settings += ", reverse_channels=True" if self.reverse_channels else ""
        return f"{type(self).__name__}({settings})"

    def _tensor(self, images: Images, is_raw: bool = False, pool: Any = None) -> Any:
        shape = planar(images.shape) if self._is_planar else images.shape
        dtype = torch_dtype(as_element(images.arrays[0].dtype)) if is_raw else self.dtype
        if pool is not None:
            out, result = shared_batch(shape, dtype, pool)
        else:
            out = result = _core.new_torch_tensor(shape, dtype)
        if is_raw:
            images.lay_out(out, self._is_planar)
        else:
            self._write(images, out, self._is_planar)
        result = result if self._is_planar else result.movedim(-1, -3)
        return result.squeeze(-3) if is_raw and images.order == "hw" else result


class ToTensor(_TensorWriter):
    """torchvision's ``ToTensor`` and ``Normalize`` in one pass: ``(x / 255 - mean) / std``, as CHW.

    An image is from Pillow, or an array of shape HWC, CHW or HW. 16-bit ones are divided by 65535,
    and floats and signed integers by nothing. A clip is an array with a further first axis, or a
    list of frames, and becomes TCHW.

    Args:
        mean: One number, or one for each channel of the result.
        std: Likewise.
        dtype: The element type of the result. An integer type neither divides nor normalises.
        channels: Where an image has them. By default Pillow's and NumPy's are last, and a tensor's
            at whichever end has at most 4.
        memory_format: With ``torch.channels_last`` the shape is the same, but each pixel's channels
            lie side by side.
        reverse_channels: Turns BGR into RGB, or back. A fourth channel stays last.
    """

    def __call__(self, image: Any) -> Any:
        return self._tensor(read_image(image, "the image", self.channels))


class Collate(_TensorWriter):
    """A ``collate_fn`` that writes each image into the batch as `ToTensor` would.

    A sample is an image, or a tuple, list or dictionary that holds some. Its other fields are
    collated as PyTorch's default does.

    Args:
        field: The position or key of the image in a sample, or a list of several. With ``None``, a
            sample that is a list is a clip.
        raw: Likewise, for images that keep their values and type, such as a mask. One of shape HW
            gets no axis of channels.
    """

    def __init__(
        self,
        mean: Any = None,
        std: Any = None,
        dtype: Any = torch.float32,
        *,
        field: Any = 0,
        channels: Channels = None,
        memory_format: Any = torch.contiguous_format,
        reverse_channels: bool = False,
        raw: Any = (),
    ) -> None:
        super().__init__(
            mean,
            std,
            dtype,
            channels=channels,
            memory_format=memory_format,
            reverse_channels=reverse_channels,
        )
        self.field, self.raw = field, _listed(raw)

    def __call__(self, samples: Sequence[Any]) -> Any:
        if len(samples) == 0:
            raise ValueError("there are no samples to collate")
        if self.field is None or not isinstance(samples[0], tuple | list | Mapping):
            return self._batch(samples, self.field, "")
        fields = dict.fromkeys([*_listed(self.field), *self.raw], 0)
        batches = {
            field: self._batch(
                [_image_of(sample, index, field) for index, sample in enumerate(samples)],
                field,
                f" at field {field!r}" if len(fields) > 1 else "",
            )
            for field in fields
        }
        return _replaced(default_collate([_replaced(each, fields) for each in samples]), batches)

    def _batch(self, images: Sequence[Any], field: Any, where: str) -> Any:
        batch = read_batch(images, "sample", where, self.channels)
        # A worker's batch in other than shared memory would be copied once more, on its way out.
        pool = None if get_worker_info() is None else where
        return self._tensor(batch, field in self.raw, pool)


def _listed(fields: Any) -> tuple[Any, ...]:
    return tuple(fields) if isinstance(fields, list | tuple) else (fields,)


def _image_of(sample: Any, index: int, field: Any) -> Any:
    try:
        return sample[field]
    except (LookupError, TypeError):
        raise ValueError(
            f"sample {index} has no field {field!r}; pass the position or key of its image as field"
        ) from None


def _replaced(sample: Any, values: dict[Any, Any]) -> Any:
    if isinstance(sample, Mapping):
        changed: Any = copy.copy(sample) if isinstance(sample, dict) else dict(sample)
    else:
        changed = list(sample)
    for field, value in values.items():
        changed[field] = value
    return type(sample)(*changed) if hasattr(sample, "_fields") else changed

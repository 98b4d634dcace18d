"""A layer, an image transform and a collate function for PyTorch. Importing this imports it."""

from reaxis.torch._data import Collate, ToTensor
from reaxis.torch._layers import Rearrange

__all__ = ["Collate", "Rearrange", "ToTensor"]

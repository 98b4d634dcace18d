"""Records with gaps. In ``full[["a", "c"]]``, the gap is where ``full`` keeps its field b."""

from typing import Any

import numpy as np


def gaps_are_padding(array: Any) -> bool:
    """Return whether the gaps in an array's records are known to hold nothing."""
    dtype, owner = array.dtype, array
    while (base := getattr(owner, "base", None)) is not None:
        owner = base
        if getattr(getattr(owner, "dtype", None), "names", None) and owner.dtype != dtype:
            return False
    # Over raw bytes or a file, a dtype may describe only some of each record.
    is_whole_record = isinstance(owner, np.ndarray) and owner.dtype == dtype
    return is_whole_record or bool(dtype == _as_c_struct(dtype))


def _as_c_struct(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.subdtype is not None:
        return np.dtype((_as_c_struct(dtype.subdtype[0]), dtype.subdtype[1]))
    if dtype.names is None:
        return dtype
    return np.dtype([(name, _as_c_struct(dtype[name])) for name in dtype.names], align=True)

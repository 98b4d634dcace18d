"""A checkpoint as a mapping, whose tensors are read when they are asked for."""

import threading
from collections.abc import Iterator, Mapping
from typing import Any

from reaxis.files._diff.sources import named_inputs
from reaxis.files._errors import OptionError, about, nearest_name, quote
from reaxis.files._input.source import Source
from reaxis.files._report import TensorInfo
from reaxis.files._rules.tasks import Input
from reaxis.files._transfer.engine import Engine
from reaxis.files._transfer.reader import Reader


class Checkpoint(Mapping[str, Any]):
    """What `reaxis.files.open` returns. Each array is read anew, and belongs to the caller.

    Attributes:
        notes: What the files hold beside these tensors, and the like.
    """

    def __init__(self, source: Source, engine: Engine) -> None:
        notes: list[str] = []
        self._inputs = named_inputs(source, notes)
        self.notes = tuple(notes)
        self._reader: Reader | None = Reader(engine)
        self._lock = threading.Lock()

    def __enter__(self) -> "Checkpoint":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close all files. Arrays that were read stay valid."""
        with self._lock:
            reader, self._reader = self._reader, None
            if reader is not None:
                reader.close()

    def __len__(self) -> int:
        return len(self._inputs)

    def __iter__(self) -> Iterator[str]:
        return iter(self._inputs)

    def __contains__(self, name: object) -> bool:
        return name in self._inputs

    def __getitem__(self, name: str) -> Any:
        self._input(name)
        return self.get(name)

    def _input(self, name: str) -> Input:
        if name not in self._inputs:
            raise KeyError(f"there is no tensor {quote(name)}{nearest_name(str(name), self)}")
        return self._inputs[name]

    def info(self, name: str) -> TensorInfo:
        """Describe a tensor as it is stored, without reading it."""
        return self._input(name).tensor.info()

    def get(
        self, name: str, default: Any = None, *, stored: bool = False, library: str = "numpy"
    ) -> Any:
        """Return a tensor, dense and in this machine's byte order, or ``default`` if there is none.

        Args:
            stored: Leave it in the layout that its file records, such as FRACTAL_NZ.
            library: ``"numpy"`` or ``"torch"``.
        """
        from reaxis.files._transfer import loading

        if library not in ("numpy", "torch"):
            raise OptionError(f'library must be "numpy" or "torch", not {library!r}')
        if (source := self._inputs.get(name)) is None:
            return default
        with about(f"{source.file.path}: tensor {quote(name)}"):
            with self._lock:
                if self._reader is None:
                    raise ValueError("the checkpoint is closed")
                self._reader.make_room()
                data = loading.read(self._reader, source)
            return loading.as_array(data, source.tensor, library, stored=stored)

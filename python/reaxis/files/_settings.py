"""The options that all commands which write share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from reaxis.files._errors import option
from reaxis.files._formats.storage import Storage
from reaxis.files._report import Progress


@dataclass
class Settings:
    """They have been checked."""

    max_file_size: int | None
    memory: int
    threads: int
    temp_dir: Path | None
    force: bool
    dry_run: bool
    progress: Progress | None
    allow_overflow: bool = False
    no_copy: bool = False
    # Permute, keep or drop, by the name of an attribute.
    attributes: Mapping[str, str] = field(default_factory=dict)
    fortran_order: bool = False
    storage: Storage = field(default_factory=Storage)

    def check_temp_dir(self) -> None:
        """Refuse one that is no folder."""
        if self.temp_dir is not None and not self.temp_dir.is_dir():
            raise NotADirectoryError(f"{option('temp_dir')} {self.temp_dir} is not a folder")

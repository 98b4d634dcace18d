"""Whether an array's memory is a file's."""

from pathlib import Path
from typing import Any

_MAPPINGS = Path("/proc/self/maps")


def _mapped_file(array: Any, address: int) -> str | None:
    if not _MAPPINGS.exists():
        return str(array.filename) if getattr(array, "mode", None) in ("r+", "w+") else None
    with _MAPPINGS.open(errors="surrogateescape") as mappings:
        for mapping in mappings:
            addresses, access, *rest = mapping.rstrip("\n").split(maxsplit=5)
            if address < int(addresses.partition("-")[2], 16):
                path = "".join(rest[3:])
                # Memory that processes share has a name in /dev, or one that is deleted.
                lasts = path.startswith("/") and not path.startswith(("/dev/shm/", "/dev/zero"))
                return path if access[3] == "s" and lasts and Path(path).exists() else None
    return None


def check_is_no_file(array: Any, address: int) -> None:
    """Refuse memory whose writes go to a file."""
    if (path := _mapped_file(array, address)) is not None:
        raise ValueError(
            f"x is mapped from {path}, which a kill would leave half permuted; "
            "reaxis.files.permute replaces a file in one step, and allow_mapped=True takes the risk"
        )

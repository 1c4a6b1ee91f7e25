"""Saving the picture sheets that commands draw."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from fewvos.errors import FewvosError

if TYPE_CHECKING:
    from fewvos.records import Picture

_SEAL_BYTES = 32


def check_sheet_path(path: Path | None) -> None:
    if path and (path.suffix.lower() not in (".jpg", ".jpeg", ".png") or path.is_dir()):
        raise FewvosError(f"The sheet cannot be saved as {path}; name a file that ends in .jpg or .png.")


def save_sheet(path: Path, sheet: "Picture") -> None:
    """Replace only an untouched sheet, which is known by a checksum after the picture's end. Viewers ignore that."""
    from fewvos.files import replacing, set_aside
    from fewvos.media.images import write_picture

    with replacing(path) as draft:
        write_picture(draft, sheet, tagged=True)
        draft.write_bytes(_sealed(draft.read_bytes()))
        if path.exists() and (old := path.read_bytes()) != _sealed(old[:-_SEAL_BYTES]):
            set_aside(path)


def _sealed(content: bytes) -> bytes:
    return content + hashlib.sha256(content).digest()
